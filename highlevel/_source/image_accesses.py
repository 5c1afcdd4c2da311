"""The functions by which a kernel reads and writes each of its images."""

from __future__ import annotations

import re

from .lexing import Unreadable
from .outline import Outline
from .syntax import FunctionCode

_ACCESS = re.compile(r"(?:read|write)_image(?:f|h|i|ui)")


def accesses(outline: Outline | None, kernel: str, index: int) -> frozenset[str]:
    """Those that a parameter reaches, such as `read_imagef`. Nothing, where that cannot be told."""
    found: set[str] = set()
    waiting: list[tuple[FunctionCode, int]] = (
        [(one, index) for one in outline.functions.get(kernel, ())] if outline else []
    )
    try:
        for function, position in waiting:  # The list grows meanwhile.
            assert outline
            code, image = outline.live(function), "".join(function.parameter_names[position : position + 1])
            for name in (name for name in code.places if name in outline.functions or _ACCESS.fullmatch(name)):
                for arguments in map(code.arguments, code.places[name]):
                    for at in (at for at, one in enumerate(arguments) if {*one} - {"(", ")"} == {image}):
                        waiting += [(one, at) for one in outline.functions.get(name, ()) if (one, at) not in waiting]
                        found |= set() if name in outline.functions else {name}
    except (Unreadable, RecursionError):
        return frozenset()
    return frozenset(found)
