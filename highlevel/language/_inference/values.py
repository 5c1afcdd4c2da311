"""What a Python expression stands for while a kernel is compiled, and what becomes of it where ways meet.

A value is a `Numeric`, a `Perhaps`, a `Window`, a `Series`, a `Known`, or a tuple of values.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...array._core.dtypes import BOOL, INT64, UINT64, DType, OperandType, common_dtype
from .._faults import Refused
from .._tree import Expr, Storage, constant

PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Typing(NamedTuple):
    """The rules by which numbers get their types."""

    fp64: bool  # The device has doubles.
    real: DType  # of Python's float
    is_numbas: bool = False

    def of_python(self, kind: type) -> DType:
        return {bool: BOOL, int: INT64, float: self.real}.get(kind) or np.dtype(f"c{2 * self.real.itemsize}")


@dataclass(frozen=True, eq=False)
class Numeric:
    """A NumPy scalar, or a Python number, which `is_weak`: it adapts to what it is combined with.

    One that is a Python number on some ways and a NumPy scalar on others is weak, and `meets` the latter's dtype.
    It is held as the Python number. `literals` are all the values that a weak one can have, if they are known.
    """

    expr: Expr
    is_weak: bool = False
    meets: DType | None = None
    literals: frozenset[Any] | None = None

    @property
    def dtype(self) -> DType:
        return self.expr.dtype

    @property
    def is_constant(self) -> bool:
        return self.expr.kind == "constant"

    @property
    def operand_type(self) -> OperandType:
        return self.meets if self.meets is not None else PYTHON_TYPES[self.dtype.kind] if self.is_weak else self.dtype

    def being(self, expr: Expr) -> Numeric:
        return Numeric(expr, self.is_weak, self.meets, self.literals)


def literal(value: Any, typing: Typing) -> Numeric:
    """A Python number or a NumPy scalar. An integer may be too large for its dtype until it is converted."""
    if isinstance(value, np.generic):
        return Numeric(constant(value.item(), value.dtype))
    kind = next(one for one in PYTHON_TYPES.values() if isinstance(value, one))
    if typing.is_numbas and kind is int and value >= 1 << 63:
        return Numeric(constant(value, UINT64))
    return Numeric(constant(kind(value), typing.of_python(kind)), True, None, frozenset([kind(value)]))


def integer(expr: Expr) -> Numeric:
    return Numeric(expr, True, None, frozenset([expr.detail]) if expr.kind == "constant" else None)


@dataclass(frozen=True, eq=False)
class Perhaps:
    """A number on some ways, and None on the others."""

    is_there: Numeric
    number: Numeric


class Run(NamedTuple):
    """The positions that a window has along one axis of its storage. With no length, that axis has been indexed."""

    start: Expr
    step: int
    length: Expr | None


@dataclass(frozen=True, eq=False)
class Window:
    """An array or a part of one. With no axis left, it is one element, or one record."""

    storage: Storage
    dtype: DType
    runs: tuple[Run, ...]
    byte: int = 0
    strides: tuple[int, ...] = ()  # as in `ElementPlace`

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(run.length for run in self.runs if run.length is not None)


@dataclass(frozen=True, eq=False)
class Series:
    """What a loop can run over: a range, and what each of its numbers stands for."""

    start: Expr
    stop: Expr
    step: Expr
    item: Callable[[Expr], Any] = integer


@dataclass(frozen=True, eq=False)
class Known:
    """An object that is fixed while the kernel is built, such as a function, a module, a dtype or None."""

    value: Any


NONE = Known(None)


@dataclass(frozen=True, eq=False)
class Unusable:
    """In place of a variable's value: why it must not be read."""

    reason: str


def as_perhaps(value: Any) -> Any:
    """It leaves alone what is neither a number nor None."""
    if not isinstance(value, Numeric) and not is_none(value):
        return value
    no, yes = (Numeric(constant(one, BOOL), True, None, frozenset([one])) for one in (False, True))
    return Perhaps(no, no) if is_none(value) else Perhaps(yes, value)


def is_none(value: Any) -> bool:
    return isinstance(value, Known) and value.value is None


def describe(value: Any) -> str:
    if isinstance(value, Perhaps):
        return "a number or None"
    if isinstance(value, Numeric):
        return f"a Python {PYTHON_TYPES[value.dtype.kind].__name__}" if value.is_weak else f"a number of {value.dtype}"
    if isinstance(value, Window):
        return f"an array in '{value.storage.name}'" if value.shape else f"an element of '{value.storage.name}'"
    if isinstance(value, Known):
        name = getattr(value.value, "__name__", None)
        return "None" if value.value is None else name or f"a {type(value.value).__name__}"
    return f"a tuple of {len(value)}" if isinstance(value, tuple) else "a range"


def like(model: tuple[Any, ...], items: Sequence[Any]) -> tuple[Any, ...]:
    """A tuple of the same class, which may have names for its items."""
    return tuple.__new__(type(model), items)


def numbers_in(value: Any) -> Iterator[Numeric]:
    """All that is known of a value only at run time."""
    if isinstance(value, Numeric):
        yield value
    elif isinstance(value, Perhaps):
        yield from (value.is_there, value.number)
    elif isinstance(value, tuple):
        for item in value:
            yield from numbers_in(item)
    elif isinstance(value, Window):
        yield from (integer(one) for run in value.runs for one in (run.start, run.length) if one is not None)


def with_numbers(value: Any, replace: Callable[[Numeric], Numeric]) -> Any:
    """In the order of `numbers_in`."""
    if isinstance(value, Numeric):
        return replace(value)
    if isinstance(value, Perhaps):
        return Perhaps(replace(value.is_there), replace(value.number))
    if isinstance(value, tuple):
        return like(value, [with_numbers(item, replace) for item in value])
    if isinstance(value, Window):
        runs = [
            Run(replace(integer(start)).expr, step, length and replace(integer(length)).expr)
            for start, step, length in value.runs
        ]
        return dataclasses.replace(value, runs=tuple(runs))
    return value


def form_of(value: Any) -> object:
    """What two values must share for one variable to hold either."""
    if isinstance(value, tuple):
        return type(value), *map(form_of, value)
    if isinstance(value, Window):
        runs = [(run.step, run.length is None) for run in value.runs]
        return value.storage, value.dtype, value.byte, value.strides, runs
    if isinstance(value, Known):
        return id(value.value)
    return type(value) if isinstance(value, (Numeric, Perhaps)) else value


def type_of(value: Any) -> object:
    return form_of(value), [(one.dtype, one.is_weak, str(one.meets), one.literals) for one in numbers_in(value)]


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
    if left.is_constant and right.is_constant:
        forms = [(one.dtype, one.is_weak, repr(one.expr.detail)) for one in (left, right)]
        return forms[0] == forms[1]
    return left.expr is right.expr and left.is_weak == right.is_weak


def _holding(name: str, numbers: Sequence[Numeric], typing: Typing) -> Numeric:
    """A variable of a type that holds them all."""
    weak = [one for one in numbers if one.is_weak]
    wide = max((one.dtype for one in weak), key=lambda dtype: _LEVELS[dtype.kind], default=BOOL)
    known = [one.literals for one in weak if one.literals is not None]
    literals = frozenset().union(*known) if len(known) == len(weak) else None
    types = tuple(one.operand_type for one in numbers)
    if not any(isinstance(one, np.dtype) for one in types):
        return Numeric(Expr("merged", wide, detail=name), True, None, literals)
    if typing.is_numbas:
        return Numeric(Expr("merged", common_dtype(tuple(one.dtype for one in numbers), typing.fp64), detail=name))
    dtype = common_dtype(types, typing.fp64)
    if dtype.kind == "f" and all(one.dtype.kind in "biu" for one in numbers):
        signed, unsigned = (next(one for one in numbers if one.dtype.kind == kind) for kind in "iu")
        raise Refused(
            f"is {describe(signed)} on one way and {describe(unsigned)} on another, and no type holds both: convert one"
        )
    holder = typing.of_python(PYTHON_TYPES[dtype.kind.replace("u", "i")])
    if dtype.itemsize >= holder.itemsize or (literals is not None and all(_holds(dtype, one) for one in literals)):
        return Numeric(Expr("merged", dtype, detail=name))
    return Numeric(Expr("merged", holder, detail=name), True, dtype)


def _holds(dtype: DType, number: Any) -> bool:
    if dtype.kind in "iu":
        return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)
    with np.errstate(over="ignore"):
        return bool(dtype.type(number).item() == number or math.isnan(abs(number)))
