"""What C's conversions, operators and integer functions make of values that are formulas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

from .._codegen.terms import Formula, Unknown, Whole, apply, both, choice, either, negation, truth, wrap
from .._source.parser.operators import COMPARISONS, common_type, promoted
from .._source.parser.types import BOOL, LONG, CPointer, CScalar, CType, CVector, target_of
from .accesses import LOST, Pointer


class ArgumentPart(NamedTuple):
    """A struct that is an argument of the kernel, or lies at this offset in one."""

    parameter: int
    offset: int


class Lanes(NamedTuple):
    """A short vector of integers, as coordinates are."""

    items: tuple[Whole, ...]


Value = Whole | Pointer | ArgumentPart | Lanes | None  # None is anything else, such as a real


def is_integer(type_: CType) -> TypeGuard[CScalar]:
    return isinstance(type_, CScalar) and type_.is_integer


def has_lanes(type_: CType) -> TypeGuard[CVector]:
    return isinstance(type_, CVector) and type_.item.is_integer and type_.item.size >= 4 and type_.width <= 4


def whole(value: Value, type_: CScalar) -> Whole:
    """A value, converted to an integer type."""
    if not isinstance(value, (int, Formula)):
        return Unknown(type_.least, type_.most)
    return truth(value) if type_.plain is BOOL else wrap(value, type_.least, type_.most)


def pointer(value: Value) -> Pointer:
    if isinstance(value, Pointer):
        return value
    return Pointer(frozenset() if value == 0 else frozenset([LOST]), Unknown())


def converted(value: Value, type_: CType) -> Value:
    """With None for the value, it is any of that type."""
    if is_integer(type_):
        return whole(value, type_)
    if isinstance(type_, CPointer):
        return pointer(value)
    if has_lanes(type_):
        given = isinstance(value, Lanes) and len(value.items) == type_.width
        items: Sequence[Value] = value.items if isinstance(value, Lanes) and given else [value] * type_.width
        return Lanes(tuple(whole(item, type_.item) for item in items))
    is_kept = (
        isinstance(value, (ArgumentPart, Pointer)) or value == 0
    )  # With a type that we do not know, 0 may be null.
    return value if is_kept and not isinstance(type_, (CScalar, CVector)) else None


def merged(condition: Whole, value: Value, other_condition: Whole, other: Value) -> Value:
    """The value where two ways meet."""
    if isinstance(value, (int, Formula)) and isinstance(other, (int, Formula)):
        return either(condition, value, other_condition, other)
    if isinstance(value, Pointer) or isinstance(other, Pointer):
        value, other = pointer(value), pointer(other)
        return Pointer(value.origins | other.origins, either(condition, value.offset, other_condition, other.offset))
    if isinstance(value, Lanes) and isinstance(other, Lanes):
        pairs = zip(value.items, other.items, strict=False)
        return Lanes(tuple(either(condition, one, other_condition, two) for one, two in pairs))
    return value if value == other else None


def moved(start: Value, count: Value, size: int | None) -> Pointer:
    """A pointer, so many elements of this size further on."""
    origins, offset = pointer(start)
    if size is None or not isinstance(count, (int, Formula)):
        return Pointer(origins, Unknown())
    # Addresses wrap around too, so a huge unsigned count is a step back.
    return Pointer(origins, apply("+", offset, apply("*", whole(count, LONG), size)))


def binary(sign: str, left: Value, right: Value, left_type: CType, right_type: CType) -> Value:
    """Any operator but `&&`, `||` and the comma."""
    if isinstance(left, Pointer) or isinstance(right, Pointer):
        return _of_pointers(sign, left, right, target_of(left_type) or target_of(right_type))
    type_ = promoted(left_type) if sign in ("<<", ">>") else common_type(left_type, right_type)
    if has_lanes(type_) and sign not in COMPARISONS:
        left, right = converted(left, type_), converted(right, type_)
        assert isinstance(left, Lanes) and isinstance(right, Lanes)
        pairs = zip(left.items, right.items, strict=True)
        return Lanes(tuple(_arithmetic(sign, one, other, type_.item) for one, other in pairs))
    if not is_integer(type_):
        return Unknown(0, 1) if sign in COMPARISONS and isinstance(type_, CScalar) else None
    if sign in COMPARISONS:
        return _compared(sign, whole(left, type_), whole(right, type_))
    return _arithmetic(sign, whole(left, type_), whole(right, type_), type_)


def _arithmetic(sign: str, left: Whole, right: Whole, type_: CScalar) -> Whole:
    if sign in ("<<", ">>"):  # OpenCL takes the count modulo the width.
        right = apply("&", right, 8 * type_.size - 1)
    return whole(apply(sign, left, right), type_)


def _compared(sign: str, left: Whole, right: Whole) -> Whole:
    if sign in (">=", "<"):
        left, right = right, left
    holds = apply("==" if sign in ("==", "!=") else "<=", left, right)
    return negation(holds) if sign in ("!=", "<", ">") else holds


def _of_pointers(sign: str, left: Value, right: Value, target: CType | None) -> Value:
    size = target.size if target else None
    if sign == "+":
        return moved(left, right, size) if isinstance(left, Pointer) else moved(right, left, size)
    if sign == "-" and not isinstance(right, Pointer):
        return moved(left, right, size and -size)
    left, right = pointer(left), pointer(right)
    if left.origins == right.origins and len(left.origins) == 1 and min(left.origins) >= 0:
        distance = whole(apply("-", left.offset, right.offset), LONG)
        if sign in COMPARISONS:
            return _compared(sign, distance, 0)
        if size:
            return apply("/", distance, size)
    return Unknown(0, 1) if sign in COMPARISONS else None


def lanes_named(name: str) -> list[int] | None:
    """The places of `xy` or `s01`."""
    if name[0] in "sS":
        return [int(digit, 16) for digit in name[1:]]
    letters = next((one for one in ("xyzw", "rgba") if set(name) <= set(one)), None)
    return [letters.index(letter) for letter in name] if letters else None


def builtin(name: str, arguments: Sequence[Value], type_: CType) -> Value:
    """The result of a built-in function that takes no pointer."""
    if has_lanes(type_) and name in ("min", "max", "clamp"):
        columns = zip(*[getattr(converted(one, type_), "items", ()) for one in arguments], strict=True)
        return Lanes(tuple(whole(builtin(name, column, type_.item), type_.item) for column in columns))
    numbers = [one for one in arguments if isinstance(one, (int, Formula))]
    if not is_integer(type_) or not numbers or len(numbers) < len(arguments):
        return converted(None, type_)
    if name.startswith("convert_") and "_sat" in name:
        return apply("min", apply("max", numbers[0], type_.least), type_.most)
    if name.startswith(("convert_", "as_")) or name == "__builtin_expect":
        return whole(numbers[0], type_)
    if name == "abs":
        return whole(apply("max", numbers[0], apply("-", 0, numbers[0])), type_)
    if name == "select" and len(numbers) == 3:
        return whole(choice(truth(numbers[2]), numbers[1], numbers[0]), type_)
    if name in ("popcount", "clz", "ctz"):
        return Unknown(0, 8 * type_.size)
    first, *others = [whole(one, type_) for one in numbers]
    anything = Unknown(type_.least, type_.most)
    if name in ("min", "max") and others:
        return apply(name, first, others[0])
    if name == "clamp" and len(others) == 2:
        return choice(apply("<=", *others), apply("min", apply("max", first, others[0]), others[1]), anything)
    if name in ("mul24", "mad24") and others:
        least, most = type_.least >> 8, type_.most >> 8
        fits = [both(apply("<=", least, one), apply("<=", one, most)) for one in (first, others[0])]
        result = apply("+", apply("*", first, others[0]), others[1] if len(others) > 1 else 0)
        return choice(both(*fits), whole(result, type_), anything)
    return anything
