"""From the typed tree's expressions to C's, with a check or a slower way for each doubt that is left."""

from __future__ import annotations

import contextlib
import functools
import operator
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._codegen.expressions import Value, as_value, call, cast, is_condition, variable, vector, where
from ..._codegen.operations import COMPARISONS
from ..._codegen.statements import Instruction, assign, declare, flat, if_
from ..._codegen.types import BOOLEAN, INT, LONG, SCALARS, ULONG, Type, unsigned
from ...array._core import table
from ...array._core.dtypes import FLOAT16, FLOAT32, as_number, c_type
from ...array._core.graph import Operation
from .._tree import Doubt, ElementPlace, Expr, Stmt, Storage

_PLAIN = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
_OF_REALS = {**_PLAIN, "divide": operator.truediv, "negative": operator.neg}
_OF_BITS = {"bitwise_and": operator.and_, "bitwise_or": operator.or_, "bitwise_xor": operator.xor}
_INSTRUCTIONS = ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign")  # A processor has one for each.
_UCHAR = SCALARS["uchar"]


class Addressing(NamedTuple):
    """How C reaches an array's elements."""

    pointer: Value
    strides: tuple[Value | int, ...]


class Identifiers:
    """C's names for Python's. The underscore keeps them apart from all that OpenCL C defines."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def new(self, wanted: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "", wanted).strip("_")[:40] or "t"
        stem = f"v{stem}" if re.match(r"\d|M_|CL|cl_|hl_", stem) else stem
        while True:
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            if (name := f"{stem}_{count if count > 1 else ''}") not in self._taken:
                self._taken.add(name)
                return name


class ExpressionLowering:
    """Each kind of `Expr` has a method of its name. A subclass knows the inputs, the arrays and how checks fail."""

    takes_clangs_builtins = False

    def __init__(self, doubts: Collection[Doubt], checks: bool, identifiers: Identifiers) -> None:
        self._doubts, self._checks, self.identifiers = doubts, checks, identifiers
        self.body: list[Instruction] = []
        self.declarations: list[Instruction] = []
        self.variables: dict[Expr, Value] = {}
        self.narrow: Collection[Expr] = ()  # the variables and comparisons for which 32 bits do

    def input(self, expr: Expr) -> Value:
        raise NotImplementedError

    def addressing(self, storage: Storage) -> Addressing:
        raise NotImplementedError

    def failure(self, doubt: Doubt, value: Value | int, limit: Value | int) -> list[Instruction]:
        raise NotImplementedError

    def statements(self, body: Sequence[Stmt]) -> None:
        raise NotImplementedError

    def emit(self, *statements: Any) -> None:
        self.body += flat(statements)

    @contextlib.contextmanager
    def apart(self) -> Iterator[list[Instruction]]:
        outer, self.body = self.body, []
        try:
            yield self.body
        finally:
            self.body = outer

    def new_variable(self, name: str, type: Type) -> Value:
        """All are declared at the start, so that any jump may pass over where they are set."""
        self.declarations.append(declare(made := variable(self.identifiers.new(name), type)))
        return made

    def variable(self, expr: Expr) -> Value:
        if expr not in self.variables:
            self.variables[expr] = self.new_variable(expr.detail, INT if expr in self.narrow else c_type(expr.dtype))
        return self.variables[expr]

    def simple(self, value: Value, type: Type | None = None) -> Value:
        """In a form that may be repeated."""
        type = type or value.type
        if (value.operands[0] if value.kind == "cast" else value).kind in ("variable", "literal"):
            return cast(type, value)
        self.emit(assign(made := self.new_variable("t", type), value))
        return made

    def is_doubtful(self, doubt: Doubt) -> bool:
        return doubt in self._doubts

    def is_checked(self, doubt: Doubt) -> bool:
        return self._checks and doubt.error is not None and doubt in self._doubts

    def check(self, fails: Value, doubt: Doubt, value: Value | int = 0, limit: Value | int = 0) -> None:
        self.emit(if_(fails, self.failure(doubt, value, limit)))

    def value(self, expr: Expr) -> Value:
        if expr.is_variable:
            made = self.variable(expr)
            return cast(LONG, made) if made.type is INT and expr.dtype.itemsize == 8 else made
        made = self.input(expr) if expr.kind == "input" else getattr(self, f"_{expr.kind}")(expr)
        return made

    def condition(self, expr: Expr) -> Value:
        value = self.value(expr)
        return value if is_condition(value) else value != 0

    def typed(self, expr: Expr) -> Value:
        """C widens what is narrow, and its conditions are ints."""
        return cast(c_type(expr.dtype), self.value(expr))

    def ruled(self, operation: Operation, *operands: Value) -> Value:
        """The operands may be repeated."""
        made = operation.rule(*operands)
        assert isinstance(made, Value)
        return self._without_calls(made)

    def _without_calls(self, value: Value) -> Value:
        """The PoCL wheel never puts a built-in function in place, and a loop that calls one cannot become vectors."""
        if not value.operands:
            return value
        operands, type = tuple(map(self._without_calls, value.operands)), value.type
        name, first = value.value if value.kind == "call" else "", operands[0]
        if name and first.type.width == 1 and "c" not in (type.kind, first.type.kind):
            if name == f"convert_{type.name}":
                return cast(type, first)
            if name in ("min", "max") and type.kind != "f":
                return cast(type, where(first < operands[1] if name == "min" else first > operands[1], *operands))
            if name == "isnan":
                return first != first
            if name in _INSTRUCTIONS and self.takes_clangs_builtins:
                return call(f"__builtin_{name}{'f' * (type.size == 4)}", type, *operands)
        return Value(value.kind, value.value, type, operands, value.needs)

    def _constant(self, expr: Expr) -> Value:
        dtype, type = expr.dtype, c_type(expr.dtype)
        number: Any = expr.detail if dtype.kind in "iu" else as_number(expr.detail, dtype)
        if dtype == FLOAT16:
            return Value("literal", int(np.float16(number).view(np.uint16)), type)
        return vector(type, number.real, number.imag) if dtype.kind == "c" else as_value(number, type)

    def _cast(self, expr: Expr) -> Value:
        [operand], target = expr.operands, expr.dtype
        source = operand.dtype
        if FLOAT16 not in (source, target) and "c" not in (source.kind, target.kind):
            if target.kind == "b":
                return self.value(operand) != 0
            if source.kind != "f" or target.kind == "f":
                return cast(c_type(target), self.value(operand))
        return self.ruled(table.cast(source, target), self.simple(self.value(operand), c_type(source)))

    def _after(self, expr: Expr) -> Value:
        self.statements(expr.detail)
        return self.value(expr.operands[0])

    def _choice(self, expr: Expr) -> Value:
        condition, bodies, values = self.condition(expr.operands[0]), [], []
        is_boolean = expr.dtype.kind == "b"
        for side in expr.operands[1:]:
            with self.apart() as body:
                values.append(self.condition(side) if is_boolean else self.typed(side))
            bodies.append(body)
        if any(bodies):
            made = self.new_variable("t", c_type(expr.dtype))
            self.emit(
                if_(condition, *[[body, assign(made, value)] for body, value in zip(bodies, values, strict=True)])
            )
            return made
        then, otherwise = (one.detail if is_boolean and one.kind == "constant" else None for one in expr.operands[1:])
        if otherwise is False or then is True:
            return condition & values[0] if otherwise is False else condition | values[1]
        return where(condition, *values)

    def _provided(self, expr: Expr) -> Value:
        if self.is_checked(expr.doubts[0]) or _has_checks(expr.operands[1]):
            holds = self.condition(expr.operands[1])
            if self.is_checked(expr.doubts[0]):
                self.check(~holds, expr.doubts[0])
        return self.value(expr.operands[0])

    def _shortcut(self, expr: Expr) -> Value:
        return self.value(expr.operands[2 if self.is_doubtful(expr.doubts[0]) else 1])

    def _within(self, expr: Expr) -> Value:
        value, (least, most), dtype = self.value(expr.operands[0]), expr.detail, expr.dtype
        if not self.is_checked(expr.doubts[0]):
            return value
        value = self.simple(value, c_type(dtype))
        if dtype.kind == "f":
            real = self.simple(self.ruled(table.cast(dtype, FLOAT32), value)) if dtype == FLOAT16 else value
            whole = self.simple(self._without_calls(call("trunc", real.type, real)))
            self.check(~((whole >= float(least)) & (whole < float(most + 1))), expr.doubts[0])
        else:
            limits = np.iinfo(dtype)
            tests = [value < least] if least > limits.min else []
            tests += [value > most] if most < limits.max else []
            self.check(
                tests[0] | tests[-1] if len(tests) > 1 else tests[0], expr.doubts[0], value, -(dtype.kind == "u")
            )
        return value

    def _index(self, expr: Expr) -> Value:
        may_be_negative = self.is_doubtful(expr.doubts[0]) and expr.operands[0].dtype.kind == "i"
        index = cast(LONG, self.value(expr.operands[0]))
        if not may_be_negative and not self.is_checked(expr.doubts[1]):
            return index
        index, length = self.simple(index), self.simple(self.value(expr.operands[1]))
        counted = where(index < 0, index + length, index) if may_be_negative else index
        if self.is_checked(expr.doubts[1]):
            counted = self.simple(counted)
            self.check(cast(ULONG, counted) >= cast(ULONG, length), expr.doubts[1], index, length)
        return counted

    def _apply(self, expr: Expr) -> Value:
        operation = expr.detail
        name, dtype = operation.name, operation.inputs[0]
        values = [self.value(one) for one in expr.operands]
        is_c_like = dtype != FLOAT16 and dtype.kind != "c" and len(set(operation.inputs)) == 1
        if is_c_like and name in COMPARISONS:
            return COMPARISONS[name](*[cast(INT, one) if expr in self.narrow else one for one in values])
        if is_c_like and dtype.kind == "f" and name in _OF_REALS:
            return _OF_REALS[name](*values)  # type: ignore[no-any-return, operator]
        if name == "logical_not":
            return ~values[0] if is_condition(values[0]) else values[0] == 0
        if dtype.kind in "iu" and dtype.itemsize >= 4 and (made := self._of_integers(expr, *values)) is not None:
            return made
        operands = [self.simple(value, c_type(one)) for value, one in zip(values, operation.inputs, strict=True)]
        made = self.ruled(operation, *operands)
        if expr.doubts and self.is_checked(expr.doubts[0]):
            made = self.simple(made)
            self.check(_overflows(name, made, *operands), expr.doubts[0])
        return cast(c_type(expr.dtype), made) if expr.dtype.kind in "iu" else made

    def _of_integers(self, expr: Expr, a: Value, b: Value | None = None) -> Value | None:
        """With C's own operators, where these are right."""
        name, type = expr.detail.name, c_type(expr.dtype)
        if b is None or expr.dtype != expr.detail.inputs[0]:
            return None
        a, b, is_sure = cast(type, a), cast(type, b), not any(map(self.is_doubtful, expr.doubts))
        if name in _OF_BITS or (name in _PLAIN and (type.kind == "u" or (is_sure and type == LONG))):
            return (_OF_BITS | _PLAIN)[name](a, b)  # type: ignore[no-any-return]
        fixed = b.value if b.kind == "literal" else -1
        if name in ("floor_divide", "remainder") and fixed > 0 and not fixed & (fixed - 1):
            return a >> fixed.bit_length() - 1 if name == "floor_divide" else a & as_value(fixed - 1, type)
        if name in ("floor_divide", "remainder") and is_sure:
            return a / b if name == "floor_divide" else a % b
        if name.endswith("_shift") and 0 <= fixed < 8 * type.size:
            return a << fixed if "left" in name else a >> fixed
        return None

    # Elements

    def place(self, element: Expr) -> tuple[Value, Value]:
        """A pointer, and the index from there. For a field, these count bytes."""
        location: ElementPlace = element.detail
        pointer, strides = self.addressing(location.storage)
        terms: list[Value | int] = [location.byte]
        for index, stride in zip(element.operands, (*strides, *location.strides), strict=True):
            value = self.value(index)
            is_fixed = isinstance(stride, int) and value.kind == "literal"
            terms.append(value.value * stride if is_fixed else value if _is_one(stride) else value * stride)
        total = sum(one for one in terms if isinstance(one, int))
        parts = [one for one in terms if not isinstance(one, int)]
        parts += [as_value(total, LONG)] if total or not parts else []
        return pointer, sum(parts[1:], parts[0])

    def pointer_to(self, element: Expr) -> Value | None:
        """None if it may not be aligned."""
        storage, size = element.detail.storage, element.dtype.itemsize
        if storage.has_fields and any(
            x % size for x in (storage.dtype.itemsize, element.detail.byte, *element.detail.strides)
        ):
            return None
        pointer, index = self.place(element)
        type = c_type(element.dtype).pointer(storage.space, "const" in pointer.type.name)
        return cast(type, pointer + index) if storage.has_fields else Value("binary", "+", type, (pointer, index))

    def _element(self, expr: Expr) -> Value:
        type = c_type(expr.dtype)
        if not expr.detail.storage.has_fields:
            pointer, index = self.place(expr)
            value = pointer[index]
        elif (aligned := self.pointer_to(expr)) is not None:
            value = aligned[0]
        else:
            words = [
                functools.reduce(operator.or_, [cast(ULONG, x) << 8 * at for at, x in enumerate(one)])
                for one in self._bytes(expr)
            ]
            parts = [call(f"as_{type.part.name}", type.part, cast(unsigned(type.part.size), one)) for one in words]
            value = vector(type, *parts) if type.kind == "c" else parts[0]
        return value != 0 if type == BOOLEAN else value

    def store(self, element: Expr, value: Value) -> None:
        if not element.detail.storage.has_fields:
            pointer, index = self.place(element)
            self.emit(assign(pointer[index], value))
        elif (aligned := self.pointer_to(element)) is not None:
            self.emit(assign(aligned[0], value))
        else:
            value = self.simple(value, c_type(element.dtype))
            parts = [value.real, value.imag] if element.dtype.kind == "c" else [value]
            for part, places in zip(parts, self._bytes(element), strict=True):
                word = call(f"as_{unsigned(part.type.size).name}", unsigned(part.type.size), part)
                self.emit([assign(place, cast(_UCHAR, word >> 8 * at)) for at, place in enumerate(places)])

    def _bytes(self, field: Expr) -> list[list[Value]]:
        """Those of an unaligned number, or of each of its parts. Mesa's compiler aborts over vectors of them."""
        (pointer, index), size = self.place(field), c_type(field.dtype).part.size
        index = self.simple(index)
        return [[pointer[index + (start + at)] for at in range(size)] for start in range(0, field.dtype.itemsize, size)]


def _is_one(stride: Value | int) -> bool:
    return isinstance(stride, int) and stride == 1


def _has_checks(expr: Expr) -> bool:
    return expr.kind == "after" or any(one.error for one in expr.doubts) or any(map(_has_checks, expr.operands))


def _overflows(name: str, result: Value, a: Value, b: Value) -> Value:
    if name == "multiply":
        return call("mul_hi", LONG, a, b) != result >> 63
    return ((a ^ result) & ((b ^ result) if name == "add" else (a ^ b))) < 0
