"""C's preprocessor, to see a source as the compiler will."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import _limits
from .branches import OPENERS, OURS, AskCompiler, Line, is_default, is_guard, lines_of, taken_branches
from .conditions import holds
from .lexing import TOKEN, Reading, Unreadable, quote, tokenize

_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_END = "\0"  # starts the mark that follows a macro's replacement, and never a token
_KEPT = "\2"  # starts a directive that travels among the tokens, until their places are settled
_STRINGIZES = re.compile(r"(?<!#)#(?!#)")
_DYNAMIC = ("__LINE__", "__FILE__", "__COUNTER__")


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


class _Final(str):
    """A macro's name inside its own replacement, which C never replaces again."""


class _Tight(str):
    """A token with no blank before it. Only the operator # cares."""


class _OnlyTheCompilerKnows(Exception):
    pass


class Preprocessor:
    budget = _limits.SCANNED_TOKENS
    deepest = _limits.SYNTAX_DEPTH

    def __init__(self, lines: list[Line], taken: set[int] | None) -> None:
        self._lines, self._taken = lines, taken  # the lines whose branches the compiler takes, if it was asked
        self._macros: dict[str, _Macro] = dict.fromkeys(_DYNAMIC, _Macro(None, []))
        self._undefined: set[str] = set()  # Any other name that is not among the macros may be one of the driver's.
        self.remembered: dict[object, list[str]] = {}  # what a subclass keeps until the next directive
        self._branches: list[tuple[bool, bool]] = []  # for each open conditional: in force now; none later can be
        self._place, self._told_line, self._counter, self._depth = ("", 0), False, 0, 0
        self._tokens: list[str] = []
        self._places: list[tuple[str, int]] = []
        stringizes = any(line.word == "define" and _STRINGIZES.search(line.rest) for line in lines)
        self._tokenize = _tokenize_with_blanks if stringizes else tokenize

    def run(self) -> Reading:
        waiting: list[str] = []
        places: list[tuple[str, int]] = []
        for index, (word, rest, place, is_passed_on) in enumerate(self._lines):
            tokens = []
            if word and not is_passed_on:
                if word in ("define", "undef") and self._live:
                    self._emit(waiting, places)
                    waiting, places = [], []
                    tokens = [f"{_KEPT}#undef {rest.strip()}"] * (word == "undef")  # It may be one of the driver's.
                self._place = place
                self.remembered.clear()
                self._obey(index, word, rest)
            elif self._live:
                tokens = [_KEPT + self._passed_on(word, rest)] if word else self._tokenize(rest)
            waiting += self._spend(tokens)
            places += [place] * len(tokens)
        self._emit(waiting, places)
        return self._reading()

    def _emit(self, tokens: list[str], places: list[tuple[str, int]]) -> None:
        """Add tokens to the result, with the macros among them replaced."""
        macros, first, copied = self._macros, len(self._tokens), 0
        pending = tokens[::-1]
        for at in [at for at, token in enumerate(tokens) if token in macros]:
            if at >= copied:
                del pending[len(tokens) - at :]
                self._place, self._told_line = places[at], False
                replacement = self._rescan(pending, set(), only_first=True)
                self._tokens += tokens[copied:at] + replacement
                self._places += places[copied:at] + [places[at]] * len(replacement)
                copied = len(tokens) - len(pending)
                if self._told_line and places[copied - 1] != places[at]:
                    raise Unreadable("compilers differ on __LINE__ in a macro's use of several lines")
        self._tokens += tokens[copied:]
        self._places += places[copied:]
        if "_Pragma" in self._tokens[first:]:
            self._replace_pragma_operators(first)

    def _replace_pragma_operators(self, first: int) -> None:
        tokens = self._tokens
        for at in range(first, len(tokens) - 3):
            if tokens[at] == "_Pragma" and tokens[at + 1] == "(" and tokens[at + 3] == ")":
                line = self._passed_on("pragma", re.sub(r'\\(["\\])', r"\1", tokens[at + 2][1:-1]))
                tokens[at : at + 4] = _KEPT + line, _KEPT, _KEPT, _KEPT

    def _passed_on(self, word: str, rest: str) -> str:
        """A directive as it must be in a text without our macros."""
        if word == OURS:
            return rest
        if word == "pragma":
            name, *others = tokenize(rest) or [""]
            takes_macros = name in ("unroll", "clang", "pack", "unroll_and_jam")
            return f"#pragma {' '.join([name, *self.expand(others, set())]) if takes_macros else rest.strip()}"
        if word in ("else", "endif"):
            return f"#{word}"
        return f"#{'if' if word in OPENERS else 'elif'} {' '.join(self._condition(word, rest, ()))}"

    def _reading(self) -> Reading:
        tokens: list[str] = []
        places: list[tuple[str, int]] = []
        directives: dict[int, list[str]] = {}
        copied = 0
        for at in [at for at, token in enumerate(self._tokens) if token[0] == _KEPT]:
            tokens += self._tokens[copied:at]
            places += self._places[copied:at]
            copied = at + 1
            if line := self._tokens[at][1:]:
                directives.setdefault(len(tokens), []).append(line)
        macros = frozenset(self._macros).difference(_DYNAMIC)
        return Reading(tokens + self._tokens[copied:], places + self._places[copied:], directives, macros)

    @property
    def _live(self) -> bool:
        return not self._branches or self._branches[-1][0]

    def _obey(self, index: int, word: str, rest: str) -> None:
        if word in OPENERS:
            taken = self._live and self._holds(index)
            self._branches.append((taken, taken or not self._live))
        elif word.startswith("el") or word == "endif":
            if not self._branches:
                raise Unreadable
            settled = self._branches.pop()[1]
            if word != "endif":
                taken = not settled and (word == "else" or self._holds(index))
                self._branches.append((taken, settled or taken))
        elif not self._live:
            return
        elif word == "undef":
            self._macros.pop(rest.strip(), None)
            self._undefined.add(rest.strip())
        elif word == "define" and (match := _DEFINITION.match(rest)):
            parameters = None if match[2] is None else [name.strip() for name in match[2].split(",")]
            self._macros[match[1]] = _Macro(parameters, self._spend(self._tokenize(match[3])))
        else:  # A header that only the compiler has found, for one.
            raise Unreadable(f"#{word}{rest[:80]} is not followed")

    def _holds(self, index: int) -> bool:
        if self._taken is not None:
            return index in self._taken
        word, rest, _, _ = self._lines[index]
        try:
            return holds(self._condition(word, rest, self._lines[index + 1 : index + 3]))
        except Unreadable:
            raise _OnlyTheCompilerKnows from None

    def _condition(self, word: str, rest: str, after: Sequence[Line]) -> list[str]:
        """The tokens of a condition, in which only those names are left that the driver may have defined."""
        if word not in ("if", "elif"):
            rest = f"{'!' * word.endswith('ndef')}defined {rest}"

        def answer(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            if name in self._macros:
                return " 1 "
            return " 0 " if name in self._undefined or is_guard(name, after) or is_default(name, after) else match[0]

        tokens = self.expand(tokenize(_DEFINED.sub(answer, rest)), set())
        return ["0" if token in self._undefined else token for token in tokens]

    def expand(self, tokens: list[str], active: set[str]) -> list[str]:
        if self._macros.keys().isdisjoint(tokens):
            return tokens
        self._depth += 1
        if self._depth > self.deepest:
            raise Unreadable(f"macros are nested deeper than {self.deepest}")
        done = self._rescan(self._spend(tokens[::-1]), set(active))
        self._depth -= 1
        return done

    def _rescan(self, pending: list[str], active: set[str], only_first: bool = False) -> list[str]:
        """Take tokens off the end of `pending`, and replace macros. `active` are those whose replacement is there."""
        done: list[str] = []
        while pending:
            token = pending.pop()
            macro = self._macros.get(token)
            if token[0] == _END:
                active.discard(token[1:])
            elif macro is None:
                done.append(token)
            elif token in active or isinstance(token, _Final):
                done.append(_Final(token))
            elif token in _DYNAMIC:
                done.append(self._dynamic(token))
            elif macro.parameters is not None and not _opens(pending, active):
                done.append(token)
            else:
                given = {} if macro.parameters is None else _bind(macro.parameters, list(_arguments(pending, active)))
                replacement = self.replace(macro.body, given, active)
                active.add(token)
                pending += [_END + token, *reversed(_spaced_as(token, replacement))]
            if only_first and not active:
                break
        return done

    def _dynamic(self, name: str) -> str:
        if name == "__COUNTER__":
            self._counter += 1
            return str(self._counter - 1)
        self._told_line |= name == "__LINE__"
        return str(self._place[1]) if name == "__LINE__" else quote(self._place[0])

    def replace(self, body: list[str], given: dict[str, list[str]], active: set[str]) -> list[str]:
        self.budget -= len(body) + 1
        if not given and "##" not in body:
            self._spend([])
            return body
        result: list[str] = []
        expanded: dict[str, list[str]] = {}
        for at, token in enumerate(body):
            before, after = body[at - 1] if at else "", body[at + 1] if at + 1 < len(body) else ""
            if token == "##" or (token == "#" and after in given):
                continue
            if before == "#" and token in given:
                tokens = [_stringized(given[token])]
                self.budget -= len(tokens[0])
            elif "##" in (before, after):
                tokens = given.get(token, [token]) or [""]
            elif token in given:
                if token not in expanded:
                    expanded[token] = self.expand(given[token], active)
                tokens = expanded[token]
            else:
                tokens = [token]
            if before != "##" or not result:
                tokens = _spaced_as(token, tokens)
            elif result[-1] != ",":
                left = result.pop()
                tokens = _spaced_as(left, [left + tokens[0], *tokens[1:]])
                self.budget -= len(tokens[0])
            elif tokens == [""]:  # GNU C drops the comma of `, ## __VA_ARGS__` where there are none.
                result.pop()
            result += self._spend(tokens) if token in given else tokens
        self._spend([])
        return [token for token in result if token]

    def _spend(self, tokens: list[str]) -> list[str]:
        self.budget -= len(tokens)
        if self.budget < 0:
            raise Unreadable(f"it has more than {_limits.SCANNED_TOKENS} tokens")
        return tokens


def read(text: str, ask_compiler: AskCompiler | None, kind: type[Preprocessor] = Preprocessor) -> Reading:
    """The tokens that the compiler will see. Where a condition may depend on its own macros, `ask_compiler` asks it."""
    if _END in text or _KEPT in text:
        raise Unreadable("it has control characters")
    lines = lines_of(text)
    try:
        return kind(lines, None).run()
    except _OnlyTheCompilerKnows:
        if ask_compiler is None:
            raise Unreadable("an #if depends on the compiler") from None
        return kind(lines, taken_branches(lines, ask_compiler)).run()


def _tokenize_with_blanks(code: str) -> list[str]:
    matches = TOKEN.finditer(code)
    return [_Tight(one[0]) if one.start() and not code[one.start() - 1].isspace() else one[0] for one in matches]


def _spaced_as(replaced: str, tokens: list[str]) -> list[str]:
    """The first token of a replacement has a blank before it if what it replaces had one."""
    if not tokens or type(tokens[0]) is type(replaced) or isinstance(tokens[0], _Final):
        return tokens
    return [_Tight(tokens[0]) if isinstance(replaced, _Tight) else str(tokens[0]), *tokens[1:]]


def _stringized(tokens: list[str]) -> str:
    text = "".join(token if isinstance(token, _Tight) else f" {token}" for token in tokens).lstrip()
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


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
    raise Unreadable("the arguments of a macro are not closed")


def _bind(parameters: list[str], tokens: list[str]) -> dict[str, list[str]]:
    arguments: list[list[str]] = [[]]
    is_variadic, depth = parameters[-1].endswith("..."), 0
    for token in tokens:  # Only parentheses protect a comma.
        depth += (token == "(") - (token == ")")
        if token == "," and not depth and not (is_variadic and len(arguments) == len(parameters)):
            arguments.append([])
        else:
            arguments[-1].append(token)
    if is_variadic:
        parameters = [*parameters[:-1], parameters[-1][:-3].strip() or "__VA_ARGS__"]
    return dict(zip(parameters, [*arguments, []], strict=False))
