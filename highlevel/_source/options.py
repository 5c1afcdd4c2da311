"""Defines, include folders and compiler options, checked so that each stays what it was given as."""

from __future__ import annotations

import math
import numbers
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._codegen.types import ELEMENTS, WIDTHS
from .._errors import ArgumentError, show
from .files import Location, location
from .lexing import mask

_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w ,.]*\))?", re.ASCII)
PLAIN_WORD = re.compile(r"""[^\s"'\\\0]+""")  # what every driver takes as one word of its options


def parse_defines(defines: Any) -> dict[str, str]:
    """Macros by name, from a mapping or from items that are "NAME", "NAME=value" or pairs."""
    parsed = {}
    for item in defines.items() if isinstance(defines, Mapping) else _items(defines, "defines"):
        if isinstance(item, str):
            name, equals, text = item.partition("=")
            item = (name, text if equals else None)
        if not isinstance(item, (tuple, list)) or len(item) != 2:
            raise ArgumentError(f"a define is a name or a (name, value) pair, not {show(item)}")
        name, value = item
        if not isinstance(name, str) or not _MACRO.fullmatch(name):
            raise ArgumentError(f"the name of a define must be a C identifier, and {show(name)} is not")
        parsed[name] = _macro_text(name, value)
    return parsed


def parse_folders(include_dirs: Any) -> list[Location]:
    folders = []
    for item in _items(include_dirs, "include_dirs"):
        folder = location(item)
        if folder is None:
            raise ArgumentError(f"include_dirs holds folders, and {show(item)} is not one")
        folders.append(folder)
    return folders


def parse_options(options: Any) -> tuple[list[str], dict[str, str], list[Path]]:
    """The words for the compiler, and apart from them the defines and folders that drivers would misread."""
    flags: list[str] = []
    defines: dict[str, str] = {}
    folders: list[Path] = []
    words = _words(options)
    for word in words:
        if word in ("-D", "-I"):
            word += next(words, "")
        if word.startswith("-I"):
            folders.append(Path(word[2:]))
        elif word.startswith("-D") and not (parse_defines([word[2:]]) and PLAIN_WORD.fullmatch(word)):
            defines |= parse_defines([word[2:]])
        elif PLAIN_WORD.fullmatch(word):
            flags.append(word)
        else:
            raise ArgumentError(f"the option {show(word)} has a space or a quote in it, which drivers cannot take")
    return flags, defines, folders


def compiler_options(flags: Iterable[str]) -> str:
    return " ".join([*flags, "-cl-kernel-arg-info"])


def asks_for_opencl_2(flags: Iterable[str]) -> bool:
    """Or for a later language. Without such an option, a source is OpenCL C 1.2."""
    return any(flag.startswith("-cl-std=") and not flag.startswith("-cl-std=CL1") for flag in flags)


def defined_by(flags: Iterable[str]) -> dict[str, str]:
    return parse_defines([flag[2:] for flag in flags if flag.startswith("-D")])


def define_lines(defines: Mapping[str, str]) -> str:
    return "".join(f"#define {name} {text}\n" for name, text in defines.items())


def _items(value: Any, what: str) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, (str, os.PathLike)) or hasattr(value, "joinpath"):
        return [value]
    if isinstance(value, bytes) or not isinstance(value, Iterable):
        raise ArgumentError(f"{what} takes a list, not {show(value)}")
    return list(value)


def _words(options: Any) -> Iterator[str]:
    operand = False
    for item in _items(options, "options"):
        if not isinstance(item, str) and not (operand and isinstance(item, os.PathLike)):
            raise ArgumentError(f"an option is a string, not {show(item)}")
        item = os.fspath(item)
        if operand:
            yield item
        elif not isinstance(options, str) and item[:2] in ("-D", "-I") and " -" not in item and '"' not in item[:4]:
            yield item[:2] + item[2:].lstrip()  # An item of a list needs no quotes around its spaces.
        else:
            try:
                yield from shlex.split(item.replace("\\", "\\\\") if os.name == "nt" else item)
            except ValueError as error:
                raise ArgumentError(f"the options {show(item)} cannot be split into words: {error}") from None
        operand = item in ("-D", "-I")


def _type_name(name: str, dtype: Any) -> str:
    scalar = ELEMENTS.get((dtype.base.kind, dtype.base.itemsize))
    if scalar and not dtype.shape:
        return scalar.name
    if scalar and len(dtype.shape) == 1 and dtype.shape[0] in WIDTHS[1:] and scalar.kind != "c":
        return scalar.vector(dtype.shape[0]).name
    raise ArgumentError(f"the define {name} is the type {dtype}, for which OpenCL C has no name")


def _macro_text(name: str, value: Any) -> str:
    numpy = sys.modules.get("numpy")  # Whoever gives one of its types has imported it.
    if numpy and (isinstance(value, numpy.dtype) or (isinstance(value, type) and value in numpy.sctypeDict.values())):
        return _type_name(name, numpy.dtype(value))
    kind = getattr(getattr(value, "dtype", None), "kind", "") if getattr(value, "ndim", 0) == 0 else ""
    if value is None:
        return "1"
    if isinstance(value, numbers.Integral) or kind == "b":
        if not -(1 << 63) <= int(value) < 1 << 64:
            raise ArgumentError(f"the define {name} is {show(value)}, which no OpenCL integer holds")
        return str(int(value))
    if isinstance(value, numbers.Real):
        real = float(value)
        if not math.isfinite(real):
            return "NAN" if math.isnan(real) else "INFINITY" if real > 0 else "(-INFINITY)"
        return repr(real) + ("f" if getattr(value, "itemsize", 8) < 8 else "")
    if not isinstance(value, str):
        raise ArgumentError(f"the define {name} takes a number, text or a NumPy type, not {show(value)}")
    # A line break would start a directive. An open comment or a last backslash would swallow the next line.
    spills = re.search(r"[\n\r\0]|(\\|\?\?/)\s*\Z", value) or not mask(value + "\n;").endswith("\n;")
    if spills:
        raise ArgumentError(f"the define {name} must stay on one line, and {show(value)} would not")
    return value.encode(errors="replace").decode()
