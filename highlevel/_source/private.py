"""An estimate of the private data of one work-item. PoCL, which needs it, reports the same number for every kernel."""

from __future__ import annotations

import re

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
_UNKNOWN_LENGTH = 4096


def may_have_arrays(text: str) -> bool:
    """A quick look for the declaration of a private array that is not plainly small."""
    parts = (_PARENTHESES.sub("()", part) for part in re.split("[;{}]", mask(text)) if "[" in part)
    return any(_DECLARED_ARRAY.search(part) and not re.match(r"\s*_*(?:local|constant)\b", part) for part in parts)


def private_bytes(outline: Outline, kernel: str) -> int:
    """The sum over the variables of a kernel and its helpers. It is 0 for one that cares how it is grouped."""
    try:
        reached = outline.reached(kernel)
        if any(not _GROUP_FUNCTIONS.isdisjoint(function.places) for function in reached):
            return 0
        sizes = _sizes_of_types(outline)
        return sum(_declared_bytes(function, sizes) for function in reached)
    except Unreadable:
        return 0


def _sizes_of_types(outline: Outline) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for tokens in outline.declarations:
        code = Code(tokens)
        if "{" in tokens and "=" not in tokens:
            start = tokens.index("{")
            names = [code[start - 1], declared_name(tokens[code.partner[start] :])]
            size = _declared_bytes(Code(tokens[start + 1 : code.partner[start]]), sizes)
            sizes |= {name: size for name in names if name not in ("struct", "union", "enum")}
        elif "typedef" in tokens:
            sizes[declared_name(tokens)] = _declared_bytes(code, sizes)
    return sizes


def _declared_bytes(code: Code, sizes: dict[str, int]) -> int:
    total = 0
    for name, places in code.places.items():
        builtin = _BUILTIN.fullmatch(name)
        size = _BYTES[builtin[1]] * int(builtin[2] or 1) if builtin else sizes.get(name, 0)
        for at in places if size else ():
            if is_name(code[at + 1]) and _SHARED.isdisjoint(code[at - back].strip("_") for back in (1, 2, 3)):
                total += size * _elements(code, at + 1)
    return total


def _elements(code: Code, at: int) -> int:
    """Those of all the declarators that start here."""
    total, count, has_value = 0, 1, False
    while code[at] not in (";", ")", "}", ""):
        if code[at] == ",":
            total, count, has_value = total + count, 1, False
        elif code[at] == "[" and not has_value:
            try:
                count *= evaluate(code.tokens[at + 1 : code.partner[at]] or ["1"])
            except Unreadable:
                count *= _UNKNOWN_LENGTH
        has_value |= code[at] == "="
        at = (code.partner[at] if code[at] in ("(", "[", "{") else at) + 1
    return total + count
