"""The PoCL wheel reads its 18,000 declarations of built-in functions in every build, which takes most of the time.

So our own kernels switch that header off, and start with just those of its declarations that they name.
"""

from __future__ import annotations

import functools
import importlib.util
import re
from pathlib import Path

from . import quirks

OPTION = " -D_OPENCL_H_"  # the header's guard
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DIRECTIVE = re.compile(r"^(#(?:[^\n\\]|\\.)*)", re.MULTILINE | re.DOTALL)
_WORD = re.compile(r"\w+")


def shortened(device: quirks.DeviceFacts, text: str) -> str | None:
    """A source that builds with `OPTION`, unless its macros paste a function's name together. Elsewhere None."""
    if not quirks.is_the_wheel(device) or not (parts := _header()):
        return None
    words = set(_WORD.findall(text))
    lines = [
        part if isinstance(part, str) else "".join([part[name] for name in sorted(words & part.keys())])
        for part in parts
    ]
    return "\n".join(["#undef _OPENCL_H_", *filter(None, lines), '#line 1 "<source>"', text])


@functools.cache
def _header() -> list[str | dict[str, str]]:
    """Its types, its directives, and between them the declarations of each name."""
    package = importlib.util.find_spec("pocl_binary_distribution")
    if package is None or not (folder := Path(package.origin or "").parent / ".libs/share/pocl/include").is_dir():
        return []
    types, functions = (
        _COMMENT.sub("", (folder / name).read_text(encoding="utf-8")) for name in ("opencl-c-base.h", "opencl-c.h")
    )
    parts: list[str | dict[str, str]] = [types]
    for number, piece in enumerate(_DIRECTIVE.split(functions.replace('#include "opencl-c-base.h"', ""))):
        declared: dict[str, str] = {}
        for line in () if number % 2 else piece.split(";"):
            name = line.partition("(")[0].rstrip().rpartition(" ")[2]
            declared[name] = f"{declared.get(name, '')}{line};"
        parts.append(piece if number % 2 else declared)
    return parts
