"""Enough of C's preprocessor to see a source as the compiler will. Its result is only scanned, never compiled."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from .. import _limits
from .constants import evaluate
from .lexing import Unreadable, is_name, mask, split, tokenize

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)", re.DOTALL)
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_DRIVERS_OWN = re.compile(r"__|_[A-Z]|cl_|CL_|FP_")
_ROUNDS = 8
_END = "\0"  # starts the mark that follows a macro's replacement, and never a token

Judge = Callable[[Collection[str]], dict[str, bool] | None]


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


class Reading(NamedTuple):
    tokens: list[str]
    macros: frozenset[str]


def read(text: str, judge: Judge) -> Reading:
    """The tokens that the compiler will see. `judge` asks it about the conditions that test the driver's own macros."""
    code = mask(text.replace("\\\n", ""))
    own = defined_names(code)
    verdicts: dict[str, bool] = {}
    for _ in range(_ROUNDS):  # A verdict can open a branch that has more such conditions.
        preprocessor = _Preprocessor(own, verdicts)
        reading = preprocessor.run(code)
        if not preprocessor.undecided:
            return reading
        answers = judge(preprocessor.undecided)
        if answers is None:
            break
        verdicts |= answers
        if not any(answers.values()):  # They are as this round took them to be.
            return reading
    raise Unreadable


def defined_names(code: str) -> frozenset[str]:
    """The macros that a source defines anywhere."""
    return frozenset(re.findall(r"#[ \t]*define[ \t]+(\w+)", code))


class _Preprocessor:
    def __init__(self, own: frozenset[str], verdicts: dict[str, bool]) -> None:
        self.undecided: set[str] = set()
        self._own, self._verdicts = own, verdicts
        self._macros: dict[str, _Macro] = {}
        self._budget = _limits.SCANNED_TOKENS
        self._branches: list[tuple[bool, bool]] = []  # for each open conditional: in force now; none later can be

    def run(self, code: str) -> Reading:
        tokens: list[str] = []
        waiting: list[str] = []
        for line in code.split("\n"):
            if directive := _DIRECTIVE.match(line):
                if directive[1] in ("define", "undef") and self._live:
                    tokens += self._expand(waiting, set())
                    waiting = []
                self._obey(directive[1], directive[2])
            elif self._live:
                waiting += tokenize(line)
        return Reading(tokens + self._expand(waiting, set()), frozenset(self._macros))

    @property
    def _live(self) -> bool:
        return not self._branches or self._branches[-1][0]

    def _obey(self, word: str, rest: str) -> None:
        if word in ("if", "ifdef", "ifndef"):
            test = {"if": "", "ifdef": "defined ", "ifndef": "!defined "}[word]
            taken = self._live and self._holds(test + (rest if word == "if" else "".join(rest.split()[:1])))
            self._branches.append((taken, taken or not self._live))
        elif word in ("elif", "else", "endif"):
            if not self._branches:
                raise Unreadable
            settled = self._branches.pop()[1]
            if word != "endif":
                taken = not settled and (word == "else" or self._holds(rest))
                self._branches.append((taken, settled or taken))
        elif self._live and word == "undef":
            self._macros.pop(rest.strip(), None)
        elif self._live and word == "define" and (match := _DEFINITION.match(rest)):
            parameters = None if match[2] is None else [name.strip() for name in match[2].split(",")]
            self._macros[match[1]] = _Macro(parameters, self._spend(tokenize(match[3])))

    def _holds(self, condition: str) -> bool:
        def answer(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return " 1 " if name in self._macros else match[0] if self._is_drivers(name) else " 0 "

        condition = re.sub(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))", answer, condition)
        tokens = self._expand(tokenize(condition), set())
        if not any(map(self._is_drivers, tokens)):
            return bool(evaluate([str(int(token == "true")) if is_name(token) else token for token in tokens]))
        condition = " ".join(tokens)
        if condition not in self._verdicts:
            self.undecided.add(condition)
        return self._verdicts.get(condition, False)

    def _is_drivers(self, name: str) -> bool:
        return name not in self._own and _DRIVERS_OWN.match(name) is not None

    def _expand(self, tokens: Sequence[str], active: set[str]) -> list[str]:
        done: list[str] = []
        pending = self._spend(list(reversed(tokens)))
        while pending:
            token = pending.pop()
            macro = self._macros.get(token)
            if token[0] == _END:
                active.discard(token[1:])
            elif macro is None or token in active or (macro.parameters is not None and not _opens(pending, active)):
                done.append(token)
            else:
                given = {} if macro.parameters is None else _bind(macro.parameters, list(_arguments(pending, active)))
                replacement = self._replace(macro.body, given, active)
                active.add(token)
                pending += [_END + token, *reversed(replacement)]
        return done

    def _replace(self, body: list[str], given: dict[str, list[str]], active: set[str]) -> list[str]:
        result: list[str] = []
        for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            if token == "##" or (token == "#" and after in given):
                continue
            if before == "#" and token in given:
                tokens = ['""']
            elif "##" in (before, after):
                tokens = given.get(token, [token]) or [""]
            else:
                tokens = self._expand(given[token], set(active)) if token in given else [token]
            if before == "##" and result and result[-1] != ",":
                tokens = [result.pop() + tokens[0], *tokens[1:]]
                self._budget -= len(tokens[0])
            result += self._spend(tokens)
        return [token for token in result if token]

    def _spend(self, tokens: list[str]) -> list[str]:
        self._budget -= len(tokens)
        if self._budget < 0:
            raise Unreadable
        return tokens


def _opens(pending: list[str], active: set[str]) -> bool:
    while pending and pending[-1][0] == _END:
        active.discard(pending.pop()[1:])
    return bool(pending) and pending[-1] == "("


def _arguments(pending: list[str], active: set[str]) -> Iterator[str]:
    """Take a macro's arguments, with their parentheses, off the pending tokens."""
    pending.pop()
    depth = 1
    while pending:
        token = pending.pop()
        depth += (token == "(") - (token == ")")
        if not depth:
            return
        if token[0] == _END:
            active.discard(token[1:])
        else:
            yield token
    raise Unreadable


def _bind(parameters: list[str], tokens: list[str]) -> dict[str, list[str]]:
    arguments = split(tokens, ",")
    given = dict(zip(parameters, arguments, strict=False))
    if parameters[-1].endswith("..."):
        rest = [token for argument in arguments[len(parameters) - 1 :] for token in (",", *argument)]
        given[parameters[-1][:-3].strip() or "__VA_ARGS__"] = rest[1:]
    return given
