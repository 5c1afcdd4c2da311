"""What a Python expression stands for while a kernel is compiled.

A value is a `Numeric`, a `Perhaps`, a `Window`, a `Series`, a `Known`, or a tuple of values.
"""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...array._core.dtypes import BOOL, INT32, INT64, UINT64, DType, OperandType
from .._tree import Expr, Storage, constant

PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}
Literals = tuple[Any, ...] | None  # all the values that a number can have, if they are known


class Typing(NamedTuple):
    """The rules by which numbers get their types."""

    fp64: bool  # The device has doubles.
    real: DType  # of Python's float
    is_numbas: bool = False

    def of_python(self, kind: type) -> DType:
        return {bool: BOOL, int: INT64, float: self.real}.get(kind) or np.dtype(f"c{2 * self.real.itemsize}")


class Case(NamedTuple):
    """One of the types that a number may have."""

    dtype: DType
    is_weak: bool
    literals: Literals = None

    @property
    def operand_type(self) -> OperandType:
        return PYTHON_TYPES[self.dtype.kind] if self.is_weak else self.dtype

    @property
    def code(self) -> Expr:
        """What a tag holds for this type."""
        return constant(100 * self.dtype.itemsize + 10 * "biufc".index(self.dtype.kind) + self.is_weak, INT32)

    def fits(self, dtype: DType) -> bool:
        """Whether each of its values is known, and is one of that dtype's."""
        if self.literals is None:
            return False
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            return self.dtype.kind in "biu" and all(limits.min <= one <= limits.max for one in self.literals)
        with np.errstate(over="ignore"), contextlib.suppress(OverflowError):
            return all(dtype.type(one).item() == one or one != one for one in self.literals)
        return False


@dataclass(frozen=True, eq=False)
class Mixture:
    """The types of a number that has come by one of several ways. At run time, `tag` has the `code` of its own."""

    cases: tuple[Case, ...]
    tag: Expr
    promoted: OperandType  # the type in which one computation may do for all cases
    whole: Expr | None = None  # its value if it is an integer, where the float that holds the others would round that


@dataclass(frozen=True, eq=False)
class Numeric:
    """A NumPy scalar, or a Python number, which `is_weak`: it adapts to what it is combined with.

    With a `mixture`, its type depends on the way that it came, and `expr` has a dtype that holds the values of all.
    It is then weak only if all are.
    """

    expr: Expr
    is_weak: bool = False
    literals: Literals = None
    mixture: Mixture | None = None

    @property
    def dtype(self) -> DType:
        return self.expr.dtype

    @property
    def is_constant(self) -> bool:
        return self.expr.kind == "constant"

    @property
    def operand_type(self) -> OperandType:
        if self.mixture:
            return self.mixture.promoted
        return PYTHON_TYPES[self.dtype.kind] if self.is_weak else self.dtype

    @property
    def cases(self) -> tuple[Case, ...]:
        if self.mixture:
            return self.mixture.cases
        is_any_truth = self.literals is None and self.is_weak and self.dtype.kind == "b"
        return (Case(self.dtype, self.is_weak, (False, True) if is_any_truth else self.literals),)

    @property
    def whole(self) -> Expr | None:
        return self.mixture.whole if self.mixture else None

    def being(self, expr: Expr) -> Numeric:
        return Numeric(expr, self.is_weak, self.literals, self.mixture)

    def with_parts(self, replace: Callable[[Expr], Expr]) -> Numeric:
        """With another expression for each of those that it has."""
        expr, mixture = replace(self.expr), self.mixture
        if mixture:
            mixture = Mixture(
                mixture.cases, replace(mixture.tag), mixture.promoted, mixture.whole and replace(mixture.whole)
            )
        return Numeric(expr, self.is_weak, self.literals, mixture)


def distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    """In a fixed order. Unlike a set, it tells the two zeros apart and takes each NaN for the same."""
    by_text = {repr(one): one for one in values}
    return tuple(by_text[text] for text in sorted(by_text))


def literal(value: Any, typing: Typing) -> Numeric:
    """A Python number or a NumPy scalar. An integer may be too large for its dtype until it is converted."""
    if isinstance(value, np.generic):
        return Numeric(constant(value.item(), value.dtype))
    kind = next(one for one in PYTHON_TYPES.values() if isinstance(value, one))
    if typing.is_numbas and kind is int and value >= 1 << 63:
        return Numeric(constant(value, UINT64))
    return Numeric(constant(kind(value), typing.of_python(kind)), True, (kind(value),))


def beside_floats(number: Numeric, typing: Typing) -> Numeric:
    """A variable that may hold a float takes a constant beyond 64 bits, such as a first `best = 10**30`, as one."""
    value = number.expr.detail
    is_huge = number.is_constant and number.dtype == INT64 and not -(1 << 63) <= value < 1 << 63
    return literal(float(value), typing) if is_huge and abs(value) <= sys.float_info.max else number


def integer(expr: Expr) -> Numeric:
    return Numeric(expr, True, (expr.detail,) if expr.kind == "constant" else None)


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
    given: DType | None = None  # its dtype in the byte order that Python sees

    @property
    def python_dtype(self) -> DType:
        return self.dtype if self.given is None else self.given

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
    is_iterator: bool = False  # In Python, a loop uses it up.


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
    no, yes = (Numeric(constant(one, BOOL), True, (one,)) for one in (False, True))
    return Perhaps(no, Numeric(no.expr, True, ())) if is_none(value) else Perhaps(yes, value)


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


def iterators_in(value: Any) -> list[Series]:
    if isinstance(value, tuple):
        return [one for item in value for one in iterators_in(item)]
    return [value] if isinstance(value, Series) and value.is_iterator else []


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
    """Its literals are text, since a NaN equals nothing."""
    return form_of(value), [
        (one.dtype, one.whole is None, [(x.dtype, x.is_weak, repr(x.literals)) for x in one.cases])
        for one in numbers_in(value)
    ]
