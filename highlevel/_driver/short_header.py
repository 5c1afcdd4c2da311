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
_RENAME = re.compile(r"^#define +(\w+) +\w+", re.MULTILINE)
_WIDTH = re.compile(r"(?:char|short|int|long|half|float|double|vload|vstore)(16|[2348])")
# These can make a vector of a width that the source does not name.
_OTHER_WIDTHS = re.compile(r"##|image|\.\s*(?:lo|hi|even|odd|[xyzw]{2,4}|[rgba]{2,4}|[sS][\da-fA-F]{2,})\b")
_DECLARING, _RENAMING = "opencl-c.h", "_builtin_renames.h"  # The second gives the names in the driver's library.
_ALWAYS = ""  # in place of a name, for the header's macros and pragmas

# Its place in the header, the directives that lead to its branch of each `#if` around it, and its text.
_Excerpt = tuple[int, tuple[str, ...], str]


def shortened(text: str) -> str:
    """A source that the wheel builds with `options()`, unless its macros paste a function's name together."""
    words = {_ALWAYS, *_WORD.findall(text)}
    widths = None if _OTHER_WIDTHS.search(text) else frozenset(_WIDTH.findall(" ".join(words)))
    lines = [_renames()[name] for name in sorted(_renames().keys() & words)]
    excerpts = sorted(one for name in _header().keys() & words for one in _excerpts(name, widths))
    for conditions, run in itertools.groupby(excerpts, lambda one: one[1]):
        lines += [*conditions, *[one[2] for one in run], *["#endif"] * len(conditions)]
    return "\n".join([*lines, '#line 1 "<source>"', text])


@functools.cache
def options() -> str:
    """The header's guard. Just skipping its megabyte is a third of a warm build, so a short file stands in for it."""
    if (folder := _folder()) is None:
        return ""
    if re.search(r"""[\s;"'\\]""", str(folder)):  # An option cannot hold these.
        return "-D_OPENCL_H_"
    pairs = [("-remap-file", f"{folder / name};{folder / 'pocl_types.h'}") for name in (_DECLARING, _RENAMING)]
    return "-D_OPENCL_H_ " + quirks.clang_options(*itertools.chain(*pairs))


@functools.cache
def _folder() -> Path | None:
    package = importlib.util.find_spec("pocl_binary_distribution")
    folder = package and Path(package.origin or "").parent / ".libs/share/pocl/include"
    return folder if folder and (folder / _DECLARING).is_file() and (folder / _RENAMING).is_file() else None


def _read(name: str) -> str:
    return _COMMENT.sub("", (folder / name).read_text(encoding="utf-8")) if (folder := _folder()) else ""


@functools.cache
def _renames() -> dict[str, str]:
    return {found[1]: found[0] for found in _RENAME.finditer(_read(_RENAMING))}


@functools.cache
def _excerpts(name: str, widths: frozenset[str] | None) -> list[_Excerpt]:
    """Those of a name, for scalars and for vectors of these widths. Clang compares each overload with all others."""
    if widths is None or name == _ALWAYS:
        return _header()[name]
    return [
        (place, conditions, "".join(f"{one};" for one in text.split(";")[:-1] if widths >= set(_WIDTH.findall(one))))
        for place, conditions, text in _header()[name]
    ]


@functools.cache
def _header() -> dict[str, list[_Excerpt]]:
    """The declarations of each name. The types are in another header, which the driver still reads."""
    found: dict[str, list[_Excerpt]] = {}
    places, branches = itertools.count(), list[str]()
    _, *pieces = _DIRECTIVE.split(_read(_DECLARING))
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
