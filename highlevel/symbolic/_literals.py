"""Numbers as C spells them."""

from __future__ import annotations

import math
import numbers
import struct
from typing import Any

from .._errors import ArgumentError, show

REALS = ("half", "float", "Real_t", "double")  # from the narrowest to the widest
_SIGNED = {"char": 8, "short": 16, "int": 32, "long": 64, "mint": 64}
_INTEGERS = {name: range(-(1 << bits - 1), 1 << bits - 1) for name, bits in _SIGNED.items()}
_INTEGERS |= {f"u{name}": range(1 << bits) for name, bits in _SIGNED.items() if name != "mint"}
_SUFFIXES = {"int": "", "uint": "u", "long": "L", "mint": "L", "ulong": "UL"}
_OF_NUMPY = {"b1": "int", "f2": "half", "f4": "float", "f8": "double", "i1": "char", "i2": "short", "i4": "int"}
_OF_NUMPY |= {"i8": "long", "u1": "uchar", "u2": "ushort", "u4": "uint", "u8": "ulong"}


def typed(value: Any, type: object) -> tuple[int | float, str | None]:
    """A number as Python's own, and its type. A Python float has none until it is printed."""
    if getattr(value, "shape", None) == () and (own := _OF_NUMPY.get(getattr(value.dtype, "str", "")[1:])):
        value, type = value.item(), own if type is None else type
    if not isinstance(value, numbers.Real):
        hint = "; a name becomes one through variable()" if isinstance(value, str) else ""
        raise ArgumentError(f"{show(value)} is neither an expression nor a real number{hint}")
    if type is not None and not (isinstance(type, str) and (type in REALS or type in _INTEGERS)):
        raise ArgumentError(f"the type of a literal is one of {', '.join([*_INTEGERS, *REALS])}, not {show(type)}")
    if type in REALS or (type is None and not isinstance(value, numbers.Integral)):
        try:
            real = float(value)
        except OverflowError:
            raise ArgumentError(f"{show(value)} does not fit a double") from None
        spell(real, type or "double")
        return real, type
    for candidate in [type] if type else ["int", "long", "ulong"]:
        if isinstance(value, numbers.Integral) and int(value) in _INTEGERS[candidate]:
            return int(value), candidate
    raise ArgumentError(f"{show(value)} does not fit {type or 'any integer type'}")


def spell(value: int | float, type: str) -> str:
    """The text is a primary expression, or starts with a sign or a cast."""
    if type in REALS:
        return _spell_real(value, type)
    if type not in _SUFFIXES:
        return f"({type}){value}"
    if value < 0 and value == _INTEGERS[type].start:  # Without its sign it would be of a wider type.
        return f"({value + 1}{_SUFFIXES[type]} - 1)"
    return f"{value}{_SUFFIXES[type]}"


def _spell_real(value: float, type: str) -> str:
    if not math.isfinite(value):
        text = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return text if type == "float" else f"({type}){text}"
    if type in ("double", "Real_t"):
        return repr(value) if type == "double" else f"(Real_t){value!r}"
    code = "<f" if type == "float" else "<e"
    bits = _packed(value, code)
    if bits is None:
        raise ArgumentError(f"{value!r} does not fit a {type}")
    rounded = (float(f"{value:.{digits}e}") for digits in range(17))
    shortest = next(candidate for candidate in rounded if _packed(candidate, code) == bits)
    if not struct.unpack(code, bits)[0]:  # Compilers warn of a literal that underflows.
        shortest = math.copysign(0.0, value)
    return f"{shortest!r}f" if type == "float" else f"(half){shortest!r}f"


def _packed(value: float, code: str) -> bytes | None:
    try:
        return struct.pack(code, value)
    except OverflowError:
        return None
