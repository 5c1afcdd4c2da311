"""OpenCLLink's lists of argument types."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._codegen.types import ELEMENTS, WIDTHS
from .._errors import ArgumentError, show
from .elements import SCALARS, DType, Element, leaves

_NAMED = {"Byte": "char", "Bit16": "short", "Short": "short", "Integer32": "int", "Integer64": "long"}
_NAMED |= {f"Unsigned{name}": f"u{scalar}" for name, scalar in _NAMED.items()} | {"Float": "float", "Double": "double"}
_WORDS = ("Integer", "UnsignedInteger", "Real", "Complex", *_NAMED)
_WITH_WIDTH = re.compile(r"(\w+)\[([0-9]{1,2})\]")
_LOCAL = ("Local", "Shared")


class Direction(str, enum.Enum):
    """Which way an argument's data goes."""

    Input = "Input"
    Output = "Output"
    InputOutput = "InputOutput"


@dataclass(frozen=True)
class Declaration:
    """One entry of a list of types. Local memory that is counted in bytes has no element."""

    form: str  # "value", "buffer" or "local"
    element: Element | None
    rank: int | None = None
    direction: Direction | None = None


@dataclass(frozen=True)
class Defaults:
    """What `mint` and `Real_t` are."""

    integer: DType
    real: DType

    @classmethod
    def of(cls, double: bool) -> Defaults:
        return cls(SCALARS["long"], SCALARS["double" if double else "float"])


def parse_declaration(entry: Any, defaults: Defaults) -> Declaration:
    if isinstance(entry, str) and entry in _LOCAL:
        return Declaration("local", None)
    if not isinstance(entry, (tuple, list)):
        return Declaration("value", parse_type(entry, defaults))
    if not 1 <= len(entry) <= 3:
        raise ArgumentError(f"a buffer is (type[, rank][, direction]), not {show(entry)}")
    first, *rest = entry
    if isinstance(first, str) and first in _LOCAL:
        if len(rest) > 1:
            raise ArgumentError(f'local memory is "Local" or ("Local", type), not {show(entry)}')
        return Declaration("local", parse_type(rest[0], defaults) if rest else None)
    direction = _direction(rest.pop()) if len(rest) == 2 or (rest and isinstance(rest[0], str)) else None
    rank = rest[0] if rest else None
    if rank is not None and (isinstance(rank, bool) or not isinstance(rank, (int, np.integer)) or rank < 0):
        raise ArgumentError(f"a rank is a whole number or None, not {show(rank)}")
    return Declaration("buffer", parse_type(first, defaults), None if rank is None else int(rank), direction)


def parse_type(spelling: Any, defaults: Defaults) -> Element:
    """An element from a Python type, one of OpenCLLink's names, or a NumPy dtype."""
    if isinstance(spelling, Element):
        return spelling
    for python_type, word in ((int, "Integer"), (float, "Real"), (complex, "Complex")):
        if spelling is python_type:
            spelling = word
    width = 1
    if isinstance(spelling, str) and (match := _WITH_WIDTH.fullmatch(spelling)):
        spelling, width = match[1], int(match[2])
    dtype = _named(spelling, defaults) if isinstance(spelling, str) and spelling in _WORDS else _numpy(spelling)
    if dtype.shape:
        dtype, width = dtype.base, dtype.shape[0] if len(dtype.shape) == 1 else 0
    if width not in WIDTHS or (width > 1 and dtype.kind not in "iuf"):
        raise ArgumentError(
            f"there is no such vector of {show(spelling)}: they hold 2, 3, 4, 8 or 16 integers or reals"
        )
    return Element(native(dtype), width)


def native(dtype: DType) -> DType:
    """The dtype in the host's byte order. It must be one that a device can hold."""
    for _, leaf in leaves(dtype):
        if not (0 < leaf.itemsize <= 1 << 31 if leaf.kind in "VS" else (leaf.kind, leaf.itemsize) in ELEMENTS):
            raise ArgumentError(f"OpenCL has no type for NumPy's {leaf}")
    return dtype.newbyteorder("=")


def _named(word: str, defaults: Defaults) -> DType:
    if word in _NAMED:
        return SCALARS[_NAMED[word]]
    unsigned, complex_ = f"u{defaults.integer.itemsize}", f"c{2 * defaults.real.itemsize}"
    meanings: dict[str, Any] = {"Integer": defaults.integer, "UnsignedInteger": unsigned, "Real": defaults.real}
    dtype: DType = np.dtype(meanings.get(word, complex_))
    return dtype


def _numpy(spelling: Any) -> DType:
    try:
        if spelling is not None:  # NumPy would take it for float64.
            dtype: DType = np.dtype(spelling)
            return dtype
    except (TypeError, ValueError, SyntaxError, OverflowError, RecursionError):
        pass
    raise ArgumentError(
        f"{show(spelling)} is not a type: give int, float, complex, a NumPy dtype or {', '.join(_WORDS)}"
    )


def _direction(word: Any) -> Direction:
    if not isinstance(word, str) or word not in Direction.__members__:
        raise ArgumentError(f'a direction is "Input", "Output" or "InputOutput", not {show(word)}')
    return Direction(word)
