"""Differences and comparisons of wide integers with floats, in kernels that have only single precision."""

from __future__ import annotations

from functools import cache

from ..._codegen.expressions import Value, as_value, builtin, convert, vector, where
from ..._codegen.operations import ROWS
from ..._codegen.types import LONG, SCALARS, ULONG, signed, unsigned, values_of
from .dtypes import BOOL, COMPLEX64, FLOAT32, DType, OperandType, c_type, common_dtype
from .graph import Operation

_FLOAT = SCALARS["float"]


def is_wide(one: OperandType) -> bool:
    """Whether it has integers that a float32 cannot hold."""
    return not isinstance(one, type) and one.kind in "iu" and one.itemsize > 2


def _minus(a: Value, b: Value) -> Value:
    """An integer less any number. The result is rounded, but its sign is right, and it is 0 only if they are equal."""
    rounded = convert(_FLOAT, a)
    if b.type.kind == "c":
        return vector(b.type, _minus(a, b.real), -b.imag)
    if b.type.kind != "f":
        rough, wrapped = rounded - convert(_FLOAT, b), convert(LONG, convert(ULONG, a) - convert(ULONG, b), "as_{}")
        return where(builtin("fabs", rough) < 2.0**62, convert(_FLOAT, wrapped), rough)
    # The largest integers round to a float just beyond their type, which wraps around to the smallest.
    limits, bits = values_of(a.type.lane), unsigned(a.type.lane.size)
    back = convert(a.type.lane, where(rounded < float(limits.stop), rounded, float(limits.start)))
    lost = convert(signed(bits.size), convert(bits, a, "as_{}") - convert(bits, back, "as_{}"), "as_{}")
    return (rounded - b) + convert(_FLOAT, lost)


def _taken(other: OperandType) -> DType:
    """The dtype in which `_minus` takes its second operand."""
    return other if is_wide(other) else common_dtype((other, FLOAT32), False)  # type: ignore[return-value]


@cache
def _difference(whole: DType, other: DType) -> Operation:
    return Operation("subtract", (whole, other), COMPLEX64 if other.kind == "c" else FLOAT32, _minus)


class Difference:
    """Wide integers less any numbers, in single precision. Only the result is rounded."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        return _difference(types[0], _taken(types[1]))


DIFFERENCE = Difference()


def comparison(name: str, first: OperandType, second: OperandType) -> Operation:
    """One operand is of wide integers, and the other is real or complex."""
    return _comparison(name, _taken(first), _taken(second))


@cache
def _comparison(name: str, first: DType, second: DType) -> Operation:
    other = second if is_wide(first) else first
    compare, zero = ROWS[name].rule(other.kind), as_value(0, c_type(other))
    assert compare is not None

    def rule(a: Value, b: Value) -> Value:
        return compare(_minus(a, b), zero) if other is second else compare(zero, _minus(b, a))

    return Operation(name, (first, second), BOOL, rule)


class SplitComparison:
    """Its operands are integers, and the two parts of other numbers: an integer, and a rest of less than 1."""

    def __init__(self, name: str, is_mirrored: bool) -> None:
        self._name, self._is_mirrored = name, is_mirrored

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        return _split_comparison(self._name, self._is_mirrored, types[1])


@cache
def _split_comparison(name: str, is_mirrored: bool, dtype: DType) -> Operation:
    compare, greater = ROWS[name].real, ROWS["greater"].integer
    assert compare is not None
    assert greater is not None

    def rule(a: Value, whole: Value, rest: Value) -> Value:
        sign = convert(_FLOAT, greater(a, whole)) - convert(_FLOAT, greater(whole, a))
        return compare(rest, sign) if is_mirrored else compare(sign, rest)

    return Operation(name, (dtype, dtype, FLOAT32), BOOL, rule)
