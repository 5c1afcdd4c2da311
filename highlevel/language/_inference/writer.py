"""The statements that inference is writing, and the conversions between types of numbers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._errors import show
from ...array._core.dtypes import BOOL, DOUBLES, INT32, INT64, DType, as_number, known_dtype
from ...array._core.table import FUNCTIONS
from .._faults import PythonLine, Refused
from .._tree import ZERO, Doubt, Expr, Stmt, Storage, constant, parts_of
from .values import (
    PYTHON_TYPES,
    Case,
    Known,
    Numeric,
    Perhaps,
    Typing,
    Window,
    as_perhaps,
    beside_floats,
    describe,
    numbers_in,
    with_numbers,
)
from .windows import element_of


class Writer:
    def __init__(self, typing: Typing, line: PythonLine, is_kernel: bool) -> None:
        self.typing, self.line, self.is_kernel = typing, line, is_kernel  # If it is no kernel, it is a ufunc.
        self.body: list[Stmt] = []
        self.calls: list[object] = []  # the functions that are being read
        self.statements = 0  # of Python, that have been read
        self.effects = 0  # how many statements so far may have changed memory, or printed
        self.has_grid = self.in_grid = False
        self._before_grid: set[Storage] = set()  # the kernel's own arrays that are made outside the steps
        self.hand_written = ""  # the first function that tells of work-items and groups

    def by_hand(self, name: str, in_grid: bool = False) -> None:
        if not self.is_kernel:
            raise Refused(f"a ufunc has no work-items of its own, so it cannot use {name}: use hl.kernel")
        if self.has_grid or in_grid:
            raise Refused(
                f"{name} cannot be used with grid, which arranges the work-items itself: "
                "take the indices from global_id, and call the kernel with threads= and block="
            )
        self.hand_written = self.hand_written or name

    def emit(self, kind: str, *values: Expr, bodies: tuple[list[Stmt], ...] = (), detail: Any = None) -> Stmt:
        if kind == "create" and not self.in_grid:
            self._before_grid.add(detail)
        if kind in ("store", "atomic") and self.in_grid and (storage := values[0].detail.storage) in self._before_grid:
            raise Refused(
                f"'{storage.name}' would carry values from one step of grid to the next, and the steps run at once: "
                "make it inside the step"
            )
        self.effects += kind in ("store", "update", "atomic", "barrier", "print")
        self.body.append(made := Stmt(kind, self.line, values, bodies, detail))
        return made

    @contextlib.contextmanager
    def inside(self, body: list[Stmt]) -> Iterator[list[Stmt]]:
        outer, self.body = self.body, body
        try:
            yield body
        finally:
            self.body = outer

    def doubt(self, error: type[Exception] | None = None, message: str = "") -> Doubt:
        return Doubt(self.line, error, message)

    def held(self, expr: Expr, name: str = "") -> Expr:
        """The value as it is now, in a form that may be used any number of times."""
        if expr.kind in ("constant", "input", "variable"):
            return expr
        self.emit("set", made := Expr("variable", expr.dtype, detail=name), expr)
        return made

    def hold(self, value: Any, name: str = "") -> Any:
        return with_numbers(value, lambda one: one.with_parts(lambda part: self.held(part, name)))

    def reusable(self, number: Numeric) -> Numeric:
        """For several uses in one expression, during which no variable changes."""
        return number if number.expr.is_variable else number.being(self.held(number.expr))

    def hold_loads(self, value: Any) -> Any:
        """Before something that may write to memory."""
        reads = any(one.kind in ("element", "after") for one in parts_of(one.expr for one in numbers_in(value)))
        return self.hold(value) if reads else value

    def move(self, target: Any, value: Any) -> None:
        """At the end of a way: give a value to the variables of what `merged` has made of it."""
        value = as_perhaps(value) if isinstance(target, Perhaps) else value
        for variable, number in zip(numbers_in(target), numbers_in(value), strict=True):
            if variable.expr.kind == "merged" and variable.expr is not number.expr:
                number = beside_floats(number, self.typing) if variable.dtype.kind in "fc" else number
                number = self.reusable(number) if variable.whole else number
                self.emit("set", variable.expr, self.converted(number, variable.dtype))
                if variable.mixture:
                    self.emit(
                        "set", variable.mixture.tag, number.mixture.tag if number.mixture else number.cases[0].code
                    )
                if variable.whole:
                    may_be_whole = any(one.dtype.kind in "iu" for one in number.cases)
                    self.emit(
                        "set", variable.whole, number.whole or (cast(number.expr, INT64) if may_be_whole else ZERO)
                    )

    def narrowed(self, number: Numeric, case: Case) -> Numeric:
        """The number, for where it is known to have this type."""
        if not number.mixture:
            return number
        expr = number.whole if number.whole and case.dtype.kind in "iu" else number.expr
        is_unsure = case.is_weak and case.dtype == INT64 and expr.dtype.kind == "u"
        made = self.fitted(Numeric(expr), INT64) if is_unsure else cast(expr, case.dtype)
        return Numeric(made, case.is_weak, case.literals)

    def from_mixture(self, number: Numeric, dtype: DType, convert: Callable[[Numeric, DType], Expr]) -> Expr:
        """Convert it from the type that it has. Mostly that makes no difference, and the tag is not read."""
        may_not_fit = dtype.kind in "iu" and any(
            one.is_weak and not one.fits(dtype) and not np.can_cast(one.dtype, dtype) for one in number.cases
        )
        if dtype == number.dtype or not (
            number.whole or may_not_fit or (dtype.kind in "iu" and number.dtype.kind == "f")
        ):
            return convert(Numeric(number.expr), dtype)
        number = self.reusable(number)
        *sides, made = [convert(self.narrowed(number, case), dtype) for case in number.cases]
        for case, side in zip(number.cases, sides, strict=False):
            made = Expr("choice", dtype, (has_case(number, case), side, made))
        return made

    def number(self, value: Any, use: str = "arithmetic") -> Numeric:
        if isinstance(value, Window) and not value.shape and value.dtype.names is None:
            return Numeric(element_of(value))
        if isinstance(value, Perhaps):
            operands, doubt = (value.number.expr, value.is_there.expr), self.doubt(TypeError, f"{use} is given None")
            return value.number.being(Expr("provided", value.number.dtype, operands, None, (doubt,)))
        if not isinstance(value, Numeric):
            advice = ": loop over its elements" * (isinstance(value, Window) and bool(value.shape))
            raise Refused(f"{use} in a kernel takes numbers, and this is {describe(value)}{advice}")
        return value

    def index(self, value: Any, use: str) -> Expr:
        """An integer, as a Python int holds it."""
        number = self.number(value, use)
        if number.dtype.kind not in "iu" and not (number.is_weak and number.dtype == BOOL):
            raise Refused(f"{use} takes integers, and this is {describe(number)}: use // or int()")
        return self.fitted(number, INT64)

    def fixed_integer(self, value: Any, what: str) -> int:
        if (expr := self.index(value, what)).kind != "constant":
            raise Refused(
                f"{what} must be known when the kernel is built, which is not for each argument's value: "
                "write a number, or use a global or a closure's variable"
            )
        return int(expr.detail)

    def dtype(self, value: Any) -> DType:
        given: Any = value.value if isinstance(value, Known) else None
        if is_numbas_type(given):
            given = given.name
        if isinstance(given, type) and given in PYTHON_TYPES.values():
            return self.typing.of_python(given)
        try:
            found = known_dtype(given)
        except TypeError:
            raise Refused(f"{describe(value)} is no dtype of numbers that a kernel can have") from None
        return self.available(found)

    def available(self, dtype: DType) -> DType:
        if dtype in DOUBLES and not self.typing.fp64:
            raise Refused(f"this device has no double precision, so it cannot hold {dtype}: use {DOUBLES[dtype]}")
        return dtype

    def converted(self, number: Numeric, dtype: DType) -> Expr:
        """As an operand: a Python integer must fit, and a NumPy scalar is converted as by `astype`."""
        expr = number.expr
        if number.mixture:
            return self.from_mixture(number, dtype, self.converted)
        if number.is_weak and not self.typing.is_numbas:
            if number.is_constant:
                return self._checked_constant(expr.detail, dtype)
            if dtype.kind in "iu" and dtype != expr.dtype and not number.cases[0].fits(dtype):
                return self.fitted(number, dtype)
        return cast(expr, dtype)

    def stored(self, number: Numeric, dtype: DType) -> Expr:
        """As NumPy converts for an element. Only its own scalars wrap, and only into unsigned types."""
        if number.dtype.kind == "c" and dtype.kind not in "bc":
            raise Refused(f"{describe(number)} cannot become {dtype}, which would drop its imaginary part: take .real")
        if number.mixture:
            return self.from_mixture(number, dtype, self.stored)
        wraps = self.typing.is_numbas or (dtype.kind == "u" and not number.is_weak)
        return cast(number.expr, dtype) if wraps else self.fitted(number, dtype)

    def fitted(self, number: Numeric, dtype: DType) -> Expr:
        """With an error where an integer type cannot hold the value's whole part."""
        expr = number.expr
        if number.whole:
            return self.from_mixture(number, dtype, self.fitted)
        if number.is_constant:
            return self._checked_constant(expr.detail, dtype)
        if dtype.kind in "iu" and not np.can_cast(expr.dtype, dtype) and not self.typing.is_numbas:
            what = "{value}" if expr.dtype.kind in "iu" else "a NaN, an infinity or a large number"
            doubt = self.doubt(OverflowError, f"{what} does not fit {dtype}")
            expr = Expr("within", expr.dtype, (expr,), (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)), (doubt,))
        return cast(expr, dtype)

    def _checked_constant(self, value: Any, dtype: DType) -> Expr:
        if dtype is INT64 and type(value) is int and -(1 << 63) <= value < 1 << 63:
            return constant(value)
        try:
            return constant(as_number(value, dtype), dtype)
        except (OverflowError, ValueError):
            advice = ". A Python int has 64 bits in a kernel: np.uint64 goes further, and wraps" * (dtype == INT64)
            raise Refused(f"{show(value)} does not fit {dtype}{advice}") from None


def has_case(number: Numeric, case: Case) -> Expr:
    assert number.mixture
    return Expr("apply", BOOL, (number.mixture.tag, case.code), FUNCTIONS["equal"].resolve((INT32, INT32), True))


def cast(expr: Expr, dtype: DType) -> Expr:
    """As by `astype`."""
    if expr.kind == "constant" and dtype.kind in "iu" and expr.dtype.kind in "biu":
        limits = np.iinfo(dtype)
        return constant((int(expr.detail) - int(limits.min)) % (1 << limits.bits) + int(limits.min), dtype)
    if expr.kind == "constant" and dtype.kind in "bfc" and (expr.dtype.kind != "c" or dtype.kind != "f"):
        return constant(as_number(expr.detail, dtype), dtype)
    return expr if expr.dtype == dtype else Expr("cast", dtype, (expr,))


def is_numbas_type(value: Any) -> bool:
    """Whether it is like Numba's `float32`, or is that."""
    return type(value).__module__.endswith(("numba._types", "types.scalars")) and hasattr(value, "name")
