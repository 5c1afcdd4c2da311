"""Enough of C's preprocessor to see a source as the compiler will. Its result is only scanned, never compiled."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import _limits
from .branches import OPENERS, AskCompiler, Line, is_default, is_guard, lines_of, taken_branches
from .constants import evaluate
from .lexing import Unreadable, is_name, split, tokenize

_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_END = "\0"  # starts the mark that follows a macro's replacement, and never a token


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[str]


class _Final(str):
    """A macro's name inside its own replacement, which C never replaces again."""


class _OnlyTheCompilerKnows(Exception):
    pass


class Reading(NamedTuple):
    tokens: list[str]
    macros: frozenset[str]


class Preprocessor:
    budget = _limits.SCANNED_TOKENS

    def __init__(self, lines: list[Line], taken: set[int] | None) -> None:
        self._lines, self._taken = lines, taken  # the lines whose branches the compiler takes, if it was asked
        self._macros: dict[str, _Macro] = {}
        self._undefined: set[str] = set()  # Any other name that is not among the macros may be one of the driver's.
        self.remembered: dict[object, list[str]] = {}  # what a subclass keeps until the next directive
        self._branches: list[tuple[bool, bool]] = []  # for each open conditional: in force now; none later can be

    def run(self) -> Reading:
        tokens: list[str] = []
        waiting: list[str] = []
        for index, (word, rest) in enumerate(self._lines):
            if word in ("define", "undef") and self._live:
                tokens += self.expand(waiting, set())
                waiting = []
            if word:
                self.remembered.clear()
                self._obey(index, word, rest)
            elif self._live:
                waiting += tokenize(rest)
        return Reading(tokens + self.expand(waiting, set()), frozenset(self._macros))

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
            self._macros[match[1]] = _Macro(parameters, self._spend(tokenize(match[3])))
        else:  # A header that only the compiler has found, for one.
            raise Unreadable

    def _holds(self, index: int) -> bool:
        if self._taken is not None:
            return index in self._taken
        word, rest = self._lines[index]
        if word not in ("if", "elif"):
            rest = f"{'!' * word.endswith('ndef')}defined {rest}"

        def answer(match: re.Match[str]) -> str:
            name, after = match[1] or match[2], self._lines[index + 1 : index + 3]
            if name in self._macros:
                return " 1 "
            return " 0 " if name in self._undefined or is_guard(name, after) or is_default(name, after) else match[0]

        tokens = self.expand(tokenize(_DEFINED.sub(answer, rest)), set())
        try:
            return bool(evaluate(["0" if is_name(token) and token in self._undefined else token for token in tokens]))
        except Unreadable:
            raise _OnlyTheCompilerKnows from None

    def expand(self, tokens: Sequence[str], active: set[str]) -> list[str]:
        if self._macros.keys().isdisjoint(tokens):
            return self._spend(list(tokens))
        done: list[str] = []
        pending = self._spend(list(reversed(tokens)))
        while pending:
            token = pending.pop()
            macro = self._macros.get(token)
            if token[0] == _END:
                active.discard(token[1:])
            elif macro is None:
                done.append(token)
            elif token in active or isinstance(token, _Final):
                done.append(_Final(token))
            elif macro.parameters is not None and not _opens(pending, active):
                done.append(token)
            else:
                given = {} if macro.parameters is None else _bind(macro.parameters, list(_arguments(pending, active)))
                replacement = self.replace(macro.body, given, active)
                active.add(token)
                pending += [_END + token, *reversed(replacement)]
        return done

    def replace(self, body: list[str], given: dict[str, list[str]], active: set[str]) -> list[str]:
        result: list[str] = []
        for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            if token == "##" or (token == "#" and after in given):
                continue
            if before == "#" and token in given:
                tokens = ['""']
            elif "##" in (before, after):
                tokens = given.get(token, [token]) or [""]
            else:
                tokens = self.expand(given[token], set(active)) if token in given else [token]
            if before == "##" and result and result[-1] != ",":
                tokens = [result.pop() + tokens[0], *tokens[1:]]
                self.budget -= len(tokens[0])
            result += self._spend(tokens)
        return [token for token in result if token]

    def _spend(self, tokens: list[str]) -> list[str]:
        self.budget -= len(tokens)
        if self.budget < 0:
            raise Unreadable
        return tokens


def read(text: str, ask_compiler: AskCompiler | None, kind: type[Preprocessor] = Preprocessor) -> Reading:
    """The tokens that the compiler will see. Where a condition may depend on its own macros, `ask_compiler` asks it."""
    lines = lines_of(text)
    try:
        return kind(lines, None).run()
    except _OnlyTheCompilerKnows:
        if ask_compiler is None:
            raise Unreadable from None
        return kind(lines, taken_branches(lines, ask_compiler)).run()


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
