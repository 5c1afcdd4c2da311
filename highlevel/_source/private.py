"""An estimate of the private data of one work-item. PoCL, which needs it, reports the same number for every kernel."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from .._codegen.types import SCALARS, SIZE_T
from .constants import evaluate
from .lexing import Unreadable, is_name, mask
from .outline import Outline
from .syntax import Code, declared_name

_PARENTHESES = re.compile(r"\([^()]*\)")
# After a type, or after a comma that follows a type and a name. One of fewer than 20 elements does not count.
_DECLARED_ARRAY = re.compile(r"\b(?!return\b|else\b)\w+\s+(?:\w[^;]{0,500}?,\s*)?\w+\s*\[(?!\s*1?\d\s*\]\s*(?:=|\Z))")
_BYTES = {one.name: one.size for one in (*SCALARS.values(), SIZE_T)} | {"bool": 1, "unsigned": 4}
_BUILTIN = re.compile(rf"({'|'.join(_BYTES)})(\d*)")
_SHARED = {"local", "constant", "global", "static"}
_GROUP_FUNCTIONS = {"barrier", "work_group_barrier", "get_local_id", "get_local_size", "get_group_id", "get_num_groups"}


def may_have_arrays(text: str) -> bool:
    """A quick look for the declaration of a private array that is not plainly small."""
    parts = (_PARENTHESES.sub("()", part) for part in re.split("[;{}]", mask(text)) if "[" in part)
    return any(_DECLARED_ARRAY.search(part) and not re.match(r"\s*_*(?:local|constant)\b", part) for part in parts)


class Estimate(NamedTuple):
    """In bytes. The three differ where an array's length cannot be read."""

    least: int = 0
    likely: int = 0
    most: int = 0
    uses_its_group: bool = False


def estimate(outline: Outline, kernel: str) -> Estimate:
    least, likely, most = (private_bytes(outline, kernel, length) for length in (1, 4096, 1 << 31))
    grouped = most > 0 and any(_GROUP_FUNCTIONS & function.places.keys() for function in outline.reached(kernel))
    return Estimate(least, likely, most, grouped)


def private_bytes(outline: Outline, kernel: str, unknown_length: int = 4096) -> int:
    """The sum over the variables of a kernel, and of a helper at each place that calls it."""
    try:
        reached, counter = outline.reached(kernel), _Counter(unknown_length)
        for tokens in outline.declarations:
            counter.declare(tokens)
        calls = [sum(len(caller.places.get(function.name, ())) for caller in reached) for function in reached]
        return sum(counter.bytes_in(function) * max(count, 1) for function, count in zip(reached, calls, strict=True))
    except Unreadable:
        return 0


class _Counter:
    def __init__(self, unknown_length: int) -> None:
        self._unknown_length = unknown_length
        self._sizes: dict[str, int] = {}  # of the source's own types
        self._constants: dict[str, str] = {}

    def declare(self, tokens: list[str]) -> None:
        code = Code(tokens)
        if "{" in tokens and "=" not in tokens:
            start = tokens.index("{")
            names = [code[start - 1], declared_name(tokens[code.partner[start] :])]
            size = self.bytes_in(Code(tokens[start + 1 : code.partner[start]]))
            self._sizes |= {name: size for name in names if name not in ("struct", "union", "enum")}
        elif "typedef" in tokens:
            self._sizes[declared_name(tokens)] = self.bytes_in(code)
        else:
            self._note_constants(code)

    def bytes_in(self, code: Code) -> int:
        self._note_constants(code)
        total = 0
        for name, places in code.places.items():
            size = self._sizes.get(name, 0)
            if builtin := _BUILTIN.fullmatch(name):
                size = _BYTES.get(builtin[1].removeprefix("u"), 4) * int(builtin[2] or 1)
            for at in places if size else ():
                if is_name(code[at + 1]) and _SHARED.isdisjoint(code[at - back].strip("_") for back in (1, 2, 3)):
                    total += size * self._elements(code, at + 1)
        return total

    def _note_constants(self, code: Code) -> None:
        for name, (at, *_) in code.places.items():
            if code[at + 1] == "=":
                with suppress(Unreadable):
                    value = takewhile(lambda token: token not in ",;}", code.tokens[at + 2 : at + 66])
                    self._constants[name] = str(self._value(value))

    def _value(self, tokens: Iterable[str]) -> int:
        return evaluate([self._constants.get(token, token) for token in tokens] or ["1"])

    def _elements(self, code: Code, at: int) -> int:
        """Those of all the declarators that start here."""
        total, count, has_value = 0, 1, False
        while code[at] not in (";", ")", "}", ""):
            if code[at] == ",":
                total, count, has_value = total + count, 1, False
            elif code[at] == "[" and not has_value:
                try:
                    count *= self._value(code.tokens[at + 1 : code.partner[at]])
                except Unreadable:
                    count *= self._unknown_length
            has_value |= code[at] == "="
            at = (code.partner[at] if code[at] in ("(", "[", "{") else at) + 1
        return total + count
