"""What becomes of values where ways meet."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ...array._core.dtypes import INT32, INT64, DType, OperandType, common_dtype, real_of
from .._faults import Refused
from .._tree import Expr
from .values import (
    PYTHON_TYPES,
    Case,
    Mixture,
    Numeric,
    Perhaps,
    Typing,
    Window,
    as_perhaps,
    beside_floats,
    describe,
    distinct,
    form_of,
    is_none,
    numbers_in,
    with_numbers,
)

_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def merged(name: str, values: Sequence[Any], typing: Typing, keeps: bool = True) -> Any:
    """A value that can stand for each of these, with new variables. What is the same in all, it `keeps`."""
    if any(isinstance(one, Perhaps) for one in values) or (any(map(is_none, values)) and not all(map(is_none, values))):
        values = list(map(as_perhaps, values))
    first = values[0]
    for other in values[1:]:
        if form_of(other) != form_of(first):
            advice = "give each its own name, or choose between their elements"
            if not isinstance(first, Window) or not isinstance(other, Window):
                advice = "let each way give the same kind of value"
            raise Refused(f"is {describe(first)} on one way and {describe(other)} on another: {advice}")
    columns = zip(*map(numbers_in, values), strict=True)

    def merge(_: Numeric) -> Numeric:
        numbers: Sequence[Numeric] = next(columns)
        if keeps and all(_is_same(one, numbers[0]) for one in numbers):
            return numbers[0]
        return _holding(name, numbers, typing)

    return with_numbers(first, merge)


def _is_same(left: Numeric, right: Numeric) -> bool:
    if left.mixture is not right.mixture:
        return False
    if left.is_constant and right.is_constant:
        forms = [(one.dtype, one.is_weak, repr(one.expr.detail), one.literals == ()) for one in (left, right)]
        return forms[0] == forms[1]
    return left.expr is right.expr and left.is_weak == right.is_weak


def united(cases: Iterable[Case]) -> tuple[Case, ...]:
    """One for each type, in a fixed order."""
    found: dict[tuple[int, int, str, bool], Case] = {}
    for case in cases:
        key = _LEVELS[case.dtype.kind], case.dtype.itemsize, case.dtype.kind, case.is_weak
        if (other := found.get(key)) is not None:
            literals = (
                None if case.literals is None or other.literals is None else distinct(case.literals + other.literals)
            )
            case = Case(case.dtype, case.is_weak, literals)
        found[key] = case
    return tuple(found[key] for key in sorted(found))


def _holding(name: str, numbers: Sequence[Numeric], typing: Typing) -> Numeric:
    """A variable that holds them all, and knows the type of each."""
    if any(one.dtype.kind in "fc" for one in numbers):
        numbers = [beside_floats(one, typing) for one in numbers]
    cases = united(case for one in numbers for case in one.cases if case.literals != ()) or numbers[0].cases
    are_weak, last = all(one.is_weak for one in cases), cases[-1]
    if len(cases) == 1 or (typing.is_numbas and are_weak):
        return Numeric(Expr("merged", last.dtype, detail=name), last.is_weak, None if len(cases) > 1 else last.literals)
    if typing.is_numbas:
        return Numeric(Expr("merged", common_dtype(tuple(one.dtype for one in cases), typing.fp64), detail=name))
    promoted: OperandType = last.operand_type
    holder = last.dtype
    if not are_weak:
        promoted = holder = _promoted(cases, typing)
        pythons = typing.of_python(PYTHON_TYPES[holder.kind.replace("u", "i")])
        if holder.itemsize < pythons.itemsize and not all(one.fits(holder) for one in cases if one.is_weak):
            holder = pythons
    rounds = holder.kind in "fc" and any(
        one.dtype.kind in "iu" and one.dtype.itemsize >= real_of(holder).itemsize and not one.fits(holder)
        for one in cases
    )
    whole = Expr("merged", INT64, detail=f"{name}_whole") if rounds else None
    mixture = Mixture(cases, Expr("merged", INT32, detail=f"{name}_type"), promoted, whole)
    return Numeric(Expr("merged", holder, detail=name), are_weak, None, mixture)


def _promoted(cases: Sequence[Case], typing: Typing) -> DType:
    """By NumPy's rule. A scalar whose few values the others' type holds, such as `np.sqrt(0.0)`, has no say."""
    deciding = [one for one in cases if one.is_weak or one.literals is None]
    dtype = common_dtype(tuple(one.operand_type for one in deciding), typing.fp64)
    others = [one for one in cases if not one.is_weak and one.literals is not None]
    if all(one.is_weak for one in deciding) or not all(
        _LEVELS[one.dtype.kind] <= _LEVELS[dtype.kind] and one.fits(dtype) for one in others
    ):
        dtype = common_dtype(tuple(one.operand_type for one in cases), typing.fp64)
    if dtype.kind == "f" and all(one.dtype.kind in "biu" for one in cases):
        signed, unsigned = (
            next(one.dtype for one in cases[::-1] if one.dtype.kind == kind and not one.is_weak) for kind in "iu"
        )
        raise Refused(
            f"is a number of {signed} on one way and a number of {unsigned} on another, "
            "and no type holds both: convert one"
        )
    return dtype
