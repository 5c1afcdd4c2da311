"""Whether a source treats its pointers as other than they are declared. In doubt, it does."""

from __future__ import annotations

import re
from typing import NamedTuple

from .lexing import mask

_QUALIFIERS = r"(?:\s*(?:const|volatile|_*restrict_*)\b)*"
# Each gives the words of a pointer type: in a cast, in a typedef or a macro, or of a vector that takes another's value.
_POINTER_TYPES = re.compile(
    rf"\(([\w\s]{{1,200}})\*{_QUALIFIERS}\s*\)"
    r"|\btypedef\b([^;{*]{0,200})\*"
    rf"|#\s*define\b([^\n*]{{0,200}})\*{_QUALIFIERS}[ \t]*\n"
    r"|\b((?:\w+\s+){0,3}(?:\w+(?:2|3|4|8|16)|void))\s*\*[\w\s]{1,80}=(?!=)"
)
_HARMLESS = re.compile(r"\b_*(?:local|private)\b")
_READ_ONLY = re.compile(r"\b_*const(?:ant)?\b")


class Casts(NamedTuple):
    widens: bool = True  # It may read through a type that needs more alignment.
    drops_const: bool = True  # It may write through a pointer to const.


def casts_in(text: str) -> Casts:
    types = [match[match.lastindex or 0] for match in _POINTER_TYPES.finditer(mask(text))]
    types = [words for words in types if not _HARMLESS.search(words)]
    return Casts(bool(types), not all(_READ_ONLY.search(words) for words in types))
