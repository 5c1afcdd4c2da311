"""Operators and NumPy's functions on numbers. NumPy's table gives the types, and Python's ints add their errors."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._codegen.operations import COMPARISONS
from ...array._core.dtypes import BOOL, DOUBLES, FLOAT16, FLOAT32, INT64, UINT64, OperandType
from ...array._core.graph import Operation
from ...array._core.table import FUNCTIONS
from .._faults import Refused
from .._tree import FALSE, TRUE, Expr, constant
from .values import PYTHON_TYPES, Known, Numeric, Perhaps, Window, describe, literal, merged
from .writer import Writer, cast

OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("bitwise_left_shift", operator.lshift),
    ast.RShift: ("bitwise_right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Invert: ("bitwise_invert", operator.invert),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
}
_IN_PYTHON = dict(OPERATORS.values()) | {"abs": abs}
_LOGICAL = ("bitwise_and", "bitwise_or", "bitwise_xor")
_RING = ("add", "subtract", "multiply")
_LARGEST = (1 << 63) - 1
_MULTIPLIED_POWERS = 8
_OVERFLOW = "this integer needs more than the 64 bits that a Python int has in a kernel. np.int64 and np.uint64 wrap"


def operate(out: Writer, name: str, *operands: Numeric) -> Numeric:
    """One of Python's operators."""
    are_weak = all(one.is_weak for one in operands)
    if are_weak and all(one.is_constant for one in operands) and (folded := _folded(out, name, operands)):
        return folded
    if out.typing.is_numbas:
        return _as_numba(out, name, operands)
    mixed = [one.meets for one in operands if one.meets is not None]
    if not are_weak or any(one.kind in "fc" for one in mixed):
        return function(out, name, *operands)
    made = _of_python_numbers(out, name, [Numeric(one.expr, True) for one in operands])
    return Numeric(made.expr, True, np.result_type(*mixed) if mixed and made.dtype == INT64 else None)


def function(out: Writer, name: str, *operands: Numeric) -> Numeric:
    """One of NumPy's."""
    deciding = operands[1:] if name == "where" else operands
    if any(one.meets is not None for one in deciding) and all(one.is_weak for one in deciding):
        return _of_either_kind(out, name, operands)
    return _applied(out, name, operands)


def _of_either_kind(out: Writer, name: str, operands: Sequence[Numeric]) -> Numeric:
    """Of variables that are NumPy scalars on some ways. A value that no such scalar can have is Python's number."""
    operands = [out.reusable(one) for one in operands]
    tests = [
        _applied(out, "equal", [Numeric(one.expr), Numeric(cast(cast(one.expr, one.meets), one.dtype))])
        for one in operands
        if one.meets is not None
    ]

    def in_python() -> Numeric:
        made = _applied(out, name, [Numeric(one.expr, one.is_weak, None, one.literals) for one in operands])
        return Numeric(made.expr, made.dtype in map(out.typing.of_python, PYTHON_TYPES.values()))

    fit = functools.reduce(functools.partial(function, out, "logical_and"), tests)
    chosen: Numeric = choose(out, fit.expr, lambda: _applied(out, name, operands), in_python)
    return chosen


def _applied(out: Writer, name: str, operands: Sequence[Numeric]) -> Numeric:
    types: list[OperandType] = [one.dtype if out.typing.is_numbas else one.operand_type for one in operands]
    if name in COMPARISONS and all(one.dtype.kind in "biu" for one in operands):  # NumPy compares any integers exactly.
        types = [_for_comparing(one, other) for one, other in zip(operands, operands[::-1], strict=True)]
    operation = resolve(out, name, types)
    if out.typing.is_numbas and operation.dtype == FLOAT16 and FLOAT16 not in types:  # Numba makes no halves.
        operation = resolve(out, name, [FLOAT32] * len(types))
    exprs = [out.converted(one, dtype) for one, dtype in zip(operands, operation.inputs, strict=True)]
    if name == "pow" and operation.dtype.kind == "i" and not out.typing.is_numbas:
        exprs[1] = _within(out, exprs[1], 0, _LARGEST, ValueError, "an integer cannot have the negative power {value}")
    is_doubtful = name in ("floor_divide", "remainder") or (name in _RING and operation.dtype == INT64)
    doubts = (out.doubt(),) if is_doubtful and operation.dtype.kind in "iu" else ()
    return Numeric(Expr("apply", operation.dtype, tuple(exprs), operation, doubts))


def resolve(out: Writer, name: str, types: Sequence[OperandType]) -> Operation:
    # With precision="single", doubles come only from operands that are doubles.
    has_doubles = out.typing.real.itemsize == 8 or any(isinstance(one, np.dtype) and one in DOUBLES for one in types)
    try:
        return FUNCTIONS[name].resolve(tuple(types), out.typing.fp64 and has_doubles)
    except TypeError as error:
        raise Refused(str(error)) from None


def _for_comparing(number: Numeric, other: Numeric) -> OperandType:
    if number.is_weak and number.is_constant and number.dtype.kind == "i":
        limits = np.iinfo(other.dtype if other.dtype.kind in "iu" else INT64)
        fits = limits.min <= number.expr.detail <= limits.max
        return limits.dtype if fits else UINT64 if number.expr.detail > _LARGEST else INT64
    return number.dtype


def _folded(out: Writer, name: str, operands: Sequence[Numeric]) -> Numeric | None:
    values = [one.expr.detail for one in operands]
    if name in ("pow", "bitwise_left_shift") and isinstance(values[1], int) and values[1] > 4096:
        return None
    try:
        return literal(_IN_PYTHON[name](*values), out.typing)
    except TypeError as error:
        raise Refused(str(error)) from None
    except (ArithmeticError, ValueError):  # It is an error only if the kernel gets there.
        return None


def _within(out: Writer, expr: Expr, least: int, most: int, error: type[Exception], message: str) -> Expr:
    if expr.kind == "constant" and least <= expr.detail <= most:
        return expr
    return Expr("within", expr.dtype, (expr,), (least, most), (out.doubt(error, message),))


def provided(out: Writer, value: Expr, condition: Numeric, error: type[Exception], message: str) -> Expr:
    if condition.is_constant and condition.expr.detail:
        return value
    return Expr("provided", value.dtype, (value, condition.expr), None, (out.doubt(error, message),))


def _of_python_numbers(out: Writer, name: str, operands: list[Numeric]) -> Numeric:
    zero = literal(0, out.typing)
    if all(one.dtype == BOOL for one in operands) and name in _LOGICAL:
        return function(out, name, *operands)
    operands = [Numeric(cast(one.expr, INT64), True) if one.dtype == BOOL else one for one in operands]
    if name not in ("equal", "not_equal") and name in COMPARISONS and any(one.dtype.kind == "c" for one in operands):
        raise Refused("complex numbers have no order: compare their abs() or their parts")
    if any(one.dtype.kind != "i" for one in operands) or name in COMPARISONS:
        return function(out, name, *operands)
    left, right = operands[0], operands[-1]
    if name == "negative":
        return _of_python_numbers(out, "subtract", [zero, left])
    if name == "abs":
        operands = [left.being(_within(out, left.expr, -_LARGEST, _LARGEST, OverflowError, _OVERFLOW))]
    elif name in ("divide", "floor_divide", "remainder"):
        right = out.reusable(right)
        is_safe = operate(out, "not_equal", right, zero)
        operands[1] = right.being(provided(out, right.expr, is_safe, ZeroDivisionError, "integer division by zero"))
        if name == "floor_divide" and not (right.is_constant and right.expr.detail != -1):
            left = out.reusable(left)
            apart = [function(out, "not_equal", x, literal(y, out.typing)) for x, y in ((left, ~_LARGEST), (right, -1))]
            operands[0] = left.being(
                provided(out, left.expr, function(out, "logical_or", *apart), OverflowError, _OVERFLOW)
            )
    elif name == "pow":
        return _power(out, left, right)
    elif name.endswith("_shift"):
        operands[1] = right.being(_within(out, right.expr, 0, _LARGEST, ValueError, "the shift {value} is negative"))
        if name == "bitwise_left_shift":
            return _shifted(out, left, operands[1])
    made = function(out, name, *operands)
    if name in _RING:
        made.expr.doubts = (out.doubt(OverflowError, _OVERFLOW),)
    return made


def _shifted(out: Writer, value: Numeric, count: Numeric) -> Numeric:
    if count.is_constant and count.expr.detail < 63:
        return operate(out, "multiply", value, literal(1 << count.expr.detail, out.typing))
    if value.is_constant and value.expr.detail > 0:
        most = 63 - value.expr.detail.bit_length()
        return function(
            out, "bitwise_left_shift", value, count.being(_within(out, count.expr, 0, most, OverflowError, _OVERFLOW))
        )
    value, count = out.reusable(value), out.reusable(count)
    made = out.reusable(function(out, "bitwise_left_shift", value, count))
    is_kept = function(out, "equal", function(out, "bitwise_right_shift", made, count), value)
    return made.being(provided(out, made.expr, is_kept, OverflowError, _OVERFLOW))


def _power(out: Writer, base: Numeric, exponent: Numeric) -> Numeric:
    typing = out.typing
    if exponent.is_constant and exponent.expr.detail < 0:
        return function(out, "pow", base, literal(float(exponent.expr.detail), typing))
    if exponent.is_constant and 0 < exponent.expr.detail <= _MULTIPLIED_POWERS:
        made = base = out.reusable(base)
        for _ in range(exponent.expr.detail - 1):
            made = operate(out, "multiply", made, base)
        return made
    message = "the negative power {value} would make a float of an int: write the base as a float"
    exponent = exponent.being(_within(out, exponent.expr, 0, _LARGEST, ValueError, message))
    if base.is_constant and base.expr.detail == 2:
        return _shifted(out, literal(1, typing), exponent)
    base, exponent = out.reusable(base), out.reusable(exponent)
    size = function(out, "pow", function(out, "abs", Numeric(cast(base.expr, typing.real))), exponent)
    fits = function(out, "less", size, literal(2.0**63, typing))
    return Numeric(provided(out, function(out, "pow", base, exponent).expr, fits, OverflowError, _OVERFLOW))


def _as_numba(out: Writer, name: str, operands: Sequence[Numeric]) -> Numeric:
    """Numba's literals have 64 bits, and so has all its arithmetic on integers."""
    kinds = [one.dtype.kind for one in operands]
    if name == "pow" and kinds[0] in "fc" and kinds[1] in "biu":
        return function(out, name, operands[0], Numeric(cast(operands[1].expr, operands[0].dtype)))
    if name == "bitwise_invert" and kinds == ["b"]:
        return function(out, name, *operands)
    if name in ("bitwise_invert", "negative") and kinds == ["u"]:  # These wrap before they are widened.
        return Numeric(cast(function(out, name, *operands).expr, UINT64))
    if set(kinds) <= set("biu") and name not in COMPARISONS and not (set(kinds) == {"b"} and name in _LOGICAL):
        deciding = kinds[:1] if name.endswith("_shift") else kinds
        dtype = out.typing.real if name == "divide" else UINT64 if set(deciding) == {"u"} else INT64
        operands = [Numeric(cast(one.expr, dtype)) for one in operands]
    return function(out, name, *operands)


def truth(out: Writer, value: Any) -> Expr:
    if isinstance(value, tuple):
        out.hold(value)
        return TRUE if value else FALSE
    if isinstance(value, Known) and isinstance(value.value, (str, type(None))):
        return TRUE if value.value else FALSE
    if isinstance(value, Perhaps):
        return Expr("choice", BOOL, (value.is_there.expr, truth(out, value.number), FALSE))
    if isinstance(value, Window) and value.shape:
        raise Refused(f"the truth of {describe(value)} is ambiguous: test its elements, or its len()")
    return cast(out.number(value, "a condition").expr, BOOL)


def negation(condition: Expr) -> Expr:
    if condition.kind == "constant":
        return constant(not condition.detail, BOOL)
    return Expr("apply", BOOL, (condition,), FUNCTIONS["logical_not"].resolve((BOOL,), True))


def choose(out: Writer, condition: Expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The value of one of two expressions. Only that one is evaluated."""
    if condition.kind == "constant":
        return then() if condition.detail else otherwise()
    ways, effects = [], out.effects
    for side in (then, otherwise):
        with out.inside([]) as body:
            ways.append((body, side()))
    try:
        made = merged("", [value for _, value in ways], out.typing, keeps=False)
    except Refused as error:
        raise Refused(f"this {error}") from None
    if isinstance(made, Numeric) and effects == out.effects:
        sides = [(body, out.converted(value, made.dtype)) for body, value in ways]
        exprs = [Expr("after", expr.dtype, (expr,), body) if body else expr for body, expr in sides]
        return made.being(Expr("choice", made.dtype, (condition, *exprs)))
    for body, value in ways:
        with out.inside(body):
            out.move(made, value)
    out.emit("if", condition, bodies=(ways[0][0], ways[1][0]))
    return made
