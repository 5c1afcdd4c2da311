"""NumPy's float16. Few devices compute with halves, so one is kept as the bits of a ushort and computed as a float."""

from __future__ import annotations

from functools import cache

from .expressions import Value, as_value, builtin, convert, variable, where
from .printer import Definition, define
from .statements import Body, return_
from .types import INT, SCALARS, Type

HALF, _FLOAT = SCALARS["ushort"], SCALARS["float"]
_BIAS = (127 - 15) << 23  # between the exponents of the two formats
_HALF_INFINITY, _FLOAT_INFINITY = 0x7C00, 0x7F800000


def from_half(bits: Value) -> Value:
    return _widening(bits.type.width)(bits)


def to_half(value: Value) -> Value:
    """The nearest half, and of two the even one."""
    if value.type.lane.name == "double":
        value = _rounding_to_odd(value.type)(value)
    return _narrowing(value.type.width)(convert(_FLOAT, value))


def next_half(a: Value, b: Value) -> Value:
    """NumPy's `nextafter`. Neighbouring halves of one sign have neighbouring bits."""
    x, y, bits, towards = from_half(a), from_half(b), convert(INT, a), convert(INT, b)
    moved = where(x == 0, towards & 0x8000 | 1, where((x < y) == (x > 0), bits + 1, bits - 1))
    return convert(HALF, where((x != x) | (y != y), 0x7E00, where(x == y, towards, moved)))


def _bits(value: Value) -> Value:
    return convert(INT, value, "as_{}")


def _float(bits: Value) -> Value:
    return convert(_FLOAT, bits, "as_{}")


@cache
def _widening(width: int) -> Definition:
    given, body = variable("given", HALF.vector(width)), Body()
    size = body.let("size", convert(INT, given) & 0x7FFF)
    large = where(size >= _HALF_INFINITY, size << 13 | _FLOAT_INFINITY, (size << 13) + _BIAS)
    value = body.let("value", where(size < 0x400, convert(_FLOAT, size) * 2.0**-24, _float(large)))
    body.append(return_(where(convert(INT, given) >= 0x8000, -value, value)))
    return define(f"xp_from_half{width}", value.type, [given], body, "static inline ")


@cache
def _narrowing(width: int) -> Definition:
    given, body = variable("given", _FLOAT.vector(width)), Body()
    size = body.let("size", _bits(given) & 0x7FFFFFFF)
    # Floats near 0.5 are as far apart as the smallest halves are, so the addition rounds to those.
    small = _bits(builtin("fabs", given) + 0.5) - 0x3F000000
    normal = builtin("min", (size - _BIAS + 0xFFF + (size >> 13 & 1)) >> 13, _HALF_INFINITY)
    bits = where(size > _FLOAT_INFINITY, 0x7E00, where(size < _BIAS + (1 << 23), small, normal))
    body.append(return_(convert(HALF, bits | _bits(given) >> 16 & 0x8000)))
    return define(f"xp_to_half{width}", HALF.vector(width), [given], body, "static inline ")


@cache
def _rounding_to_odd(type: Type) -> Definition:
    """A float whose last bit is set if it is not exact. Rounding that once more is like rounding only once."""
    given, body = variable("given", type), Body()
    near = body.let("nearest", convert(_FLOAT, given))
    error = body.let("error", builtin("fabs", given) - builtin("fabs", convert(type, near)))
    step = where(
        convert(INT, error > 0) != 0, 1, where(convert(INT, error < 0) != 0, -1, as_value(0, _bits(near).type))
    )
    body.append(return_(_float(_bits(near) + where((_bits(near) & 1) == 0, step, 0))))
    return define(f"xp_odd_{type.name}", near.type, [given], body, "static inline ")
