"""The functions by which a kernel reads and writes each of its images."""

from __future__ import annotations

import re

from .lexing import Unreadable
from .outline import Outline, calls_among
from .parser.tree import CName

_ACCESS = re.compile(r"(?:read|write)_image(?:f|h|i|ui)")


def accesses(outline: Outline | None, kernel: str, index: int) -> frozenset[str]:
    """Those that a parameter reaches, such as `read_imagef`. Nothing, where that cannot be told."""
    if outline is None:
        return frozenset()
    found: set[str] = set()
    waiting = [(one, index) for one in outline.functions.get(kernel, ())]
    try:
        for function, position in waiting:  # The list grows meanwhile.
            images = function.parameters[position : position + 1]
            for call in calls_among(outline.live(function)) if images else ():
                for at, argument in enumerate(call.arguments):
                    if isinstance(argument, CName) and argument.symbol is images[0]:
                        waiting += [(one, at) for one in call.candidates if (one, at) not in waiting]
                        if not call.candidates and _ACCESS.fullmatch(call.name):
                            found.add(call.name)
    except (Unreadable, RecursionError):
        return frozenset()
    return frozenset(found)
