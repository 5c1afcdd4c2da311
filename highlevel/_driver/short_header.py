"""The PoCL wheel reads its 18,000 declarations of built-in functions in every build, which takes most of the time.

So our own kernels switch that header off, and start with just those of its declarations that they name.
"""

from __future__ import annotations

import functools
import importlib.util
import itertools
import re
from pathlib import Path

from . import quirks

_COMMENT = re.compile(r"/(?:\*[^*]*\*+(?:[^/*][^*]*\*+)*/|/.*)")
_DIRECTIVE = re.compile(r"\n(#(?:.*\\\n)*.*)")
_WORD = re.compile(r"\w+")
_ALWAYS = ""  # in place of a name, for the header's macros and pragmas

# Its place in the header, the directives that lead to its branch of each `#if` around it, and its text.
_Excerpt = tuple[int, tuple[str, ...], str]


def shortened(device: quirks.DeviceFacts, text: str) -> str | None:
    """A source that builds with `options()`, unless its macros paste a function's name together. Elsewhere None."""
    if not quirks.is_the_wheel(device) or not (header := _header()):
        return None
    names = header.keys() & {_ALWAYS, *_WORD.findall(text)}
    lines: list[str] = []
    for conditions, run in itertools.groupby(sorted(one for name in names for one in header[name]), lambda one: one[1]):
        lines += [*conditions, *[one[2] for one in run], *["#endif"] * len(conditions)]
    return "\n".join([*lines, '#line 1 "<source>"', text])


@functools.cache
def options() -> str:
    """The header's guard. Just skipping its megabyte is a third of a warm build, so a short file stands in for it."""
    path = _path()
    if path is None or re.search(r"""[\s;"'\\]""", str(path)):  # An option cannot hold these.
        return "-D_OPENCL_H_"
    return "-D_OPENCL_H_ " + quirks.clang_options("-remap-file", f"{path};{path.with_name('pocl_types.h')}")


@functools.cache
def _path() -> Path | None:
    package = importlib.util.find_spec("pocl_binary_distribution")
    path = package and Path(package.origin or "").parent / ".libs/share/pocl/include/opencl-c.h"
    return path if path and path.is_file() else None


@functools.cache
def _header() -> dict[str, list[_Excerpt]]:
    """The declarations of each name. The types are in another header, which the driver still reads."""
    if (path := _path()) is None:
        return {}
    found: dict[str, list[_Excerpt]] = {}
    places, branches = itertools.count(), list[str]()
    _, *pieces = _DIRECTIVE.split(_COMMENT.sub("", path.read_text(encoding="utf-8")))
    for directive, code in zip(pieces[::2], pieces[1::2], strict=True):
        setting = False
        if directive.startswith("#if"):
            branches.append(directive)
        elif directive.startswith("#el"):
            branches[-1] += f"\n{directive}"
        elif directive.startswith("#endif"):
            branches.pop()
        else:
            setting = not directive.startswith(("#include", "#define _OPENCL_H_"))
        conditions = tuple(branches[1:])  # The outermost is the guard.
        if setting:
            found.setdefault(_ALWAYS, []).append((next(places), conditions, directive))
        for name, run in itertools.groupby(code.split(";")[:-1], _declared_name):
            found.setdefault(name, []).append((next(places), conditions, f"{';'.join(run)};"))
    return found


def _declared_name(declaration: str) -> str:
    return declaration.partition("(")[0].rsplit(None, 1)[-1]
