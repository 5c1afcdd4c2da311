"""How deep the operators of a source's expressions nest. A compiler recurses once for each level."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from .branches import AskCompiler
from .lexing import IDENTIFIER, Unreadable, mask
from .parser.expressions import PRECEDENCE
from .preprocessor import Preprocessor, read

_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)(?:\(([^)\n]*)\))?(.*)")
_BRACKET, _STATEMENT, _COMMA, _TIGHTEST = -4, -3, -2, 11
_LEVELS = PRECEDENCE | {";": _STATEMENT, ",": _COMMA, "=": -1, "?": -1, ".": _TIGHTEST, "->": _TIGHTEST}
_LEVELS |= {f"{sign}=": -1 for sign in ("<<", ">>", *"+-*/%&|^")}
_PREFIXES = {"-", "+", "!", "~", "*", "&", "++", "--", "sizeof"}
_PREFIX_TERMS, _CAST_TERMS = 4, 7  # These take as much of Clang's stack as so many terms of a sum.
_SUMMARY = "\1"  # starts a token that stands for a macro's long replacement


def depth_of(text: str, ask_compiler: AskCompiler | None, harmless: int) -> int:
    """The terms of the sum that is as deep as the deepest expression.

    It is 0 where no statement can have more than `harmless` characters, which is quickly seen.
    """
    with suppress(Unreadable, RecursionError):
        if (len(text) > harmless or "define" in text) and _longest_statement(mask(text)) > harmless:
            return _measure(read(text, ask_compiler, _Summarizing).tokens)[1] + 1
    return 0


def _longest_statement(code: str) -> int:
    """A quick and generous bound on its characters, with macros expanded."""
    definitions: dict[str, list[tuple[str, str]]] = {}
    for name, parameters, body in _DEFINITION.findall(code):
        definitions.setdefault(name, []).append((parameters, body))
    known: dict[str, tuple[int, int]] = {}

    def bound(part: str, parameters: str = "") -> tuple[int, int]:
        """Its length, and how many copies it may make of an argument."""
        words = IDENTIFIER.findall(part)
        names = [word for word in words if word in definitions]
        for name in names:
            if name not in known:
                known[name] = 0, 1  # A macro is not replaced inside itself.
                known[name] = max(bound(body, own) for own, body in definitions[name])
        copies = min(math.prod(known[name][1] for name in names), 1 << 30)
        uses = max([1, *map(words.count, IDENTIFIER.findall(parameters))])
        return (len(part) + sum(known[name][0] for name in names)) * copies, uses * copies if parameters else 1

    return max(bound(part)[0] for part in re.split(r";|#[ \t]*define[ \t]+\w+", code))


class _Summarizing(Preprocessor):
    """Forty lines of macros can make 10**12 terms, so each replacement is made once, and a long one is summed up."""

    budget = 20_000_000
    deepest = 1000

    def replace(self, body: list[str], given: dict[str, list[str]], active: set[str]) -> list[str]:
        key = id(body), *map(tuple, given.values())
        if key not in self.remembered:
            self.remembered[key] = super().replace(body, given, active)
            with suppress(Unreadable):  # It may leave a bracket open.
                tokens = self.expand(self.remembered[key], set(active))
                if len(tokens) > 500 or any(token[0] == _SUMMARY for token in tokens):
                    self.remembered[key] = ["{}{} {}".format(_SUMMARY, *_measure(tokens))]
        return self.remembered[key]


def _measure(tokens: list[str]) -> tuple[int, int]:
    """The level of the loosest operator outside all brackets, and the height of the highest expression's tree."""
    waiting = [(_BRACKET, 0, 0)]  # operators that lack their right operand: level, cost, and the left one's height
    is_list = [False]  # for each open bracket, whether it starts an initializer
    height, loosest, before = 0, _TIGHTEST, "("
    for token in [*tokens, ")"]:
        if token in _PREFIXES and (before in _LEVELS or before in _PREFIXES or before in "([{"):
            level, cost = _TIGHTEST, _PREFIX_TERMS
        elif token in _LEVELS:
            level, cost = _LEVELS[token], int(token != ";")
        elif token in ")]}":
            level, cost = _STATEMENT, 0
        elif token[0] == _SUMMARY:
            level, cost = map(int, token[1:].split())
        elif before == ")" and token != "{":
            level, cost = _TIGHTEST, _CAST_TERMS
        elif token in "([{":
            level, cost = _TIGHTEST, int(before == "]")
        else:
            before = token
            continue
        if not waiting:
            raise Unreadable
        while waiting[-1][0] >= level:
            _, added, left = waiting.pop()
            height = max(left, height) + added
        if level == _STATEMENT or (level == _COMMA and is_list[-1]):  # These only stand between expressions.
            height, cost = max(height, cost * (level == _STATEMENT)), 0
        if token in ")]}":
            waiting.pop()
            is_list.pop()
        else:
            loosest = min(loosest, level) if len(is_list) == 1 else loosest
            waiting.append((level, cost, height))
            height = 0
        if token in "([{":
            waiting.append((_BRACKET, 0, 0))
            is_list.append(token == "{" and (before == "=" or is_list[-1]))
        before = token
    if waiting:
        raise Unreadable
    return loosest, height
