"""Operators and NumPy's functions on numbers. NumPy's table gives the types, and Python's ints add their errors."""

from __future__ import annotations

import ast
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._codegen.operations import COMPARISONS
from ...array._core.dtypes import BOOL, DOUBLES, FLOAT16, FLOAT32, INT64, UINT64, DType, OperandType, as_number, real_of
from ...array._core.graph import Operation
from ...array._core.table import FUNCTIONS
from .._faults import Refused
from .._tree import FALSE, TRUE, Expr, constant
from .choices import Cases, by_cases
from .values import Case, Known, Numeric, Perhaps, Window, describe, distinct, literal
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
# The host and a device agree on these to the last bit.
_EXACT = {*_IN_PYTHON, "sqrt", "square", "maximum", "minimum", "floor", "ceil", "rint", "trunc"} - {"pow"}
_MOST_LITERALS = 4  # of a result, so that those of a loop's variable settle
_LARGEST = (1 << 63) - 1
_MULTIPLIED_POWERS = 8
_OVERFLOW = "this integer needs more than the 64 bits that a Python int has in a kernel. np.int64 and np.uint64 wrap"


def operate(out: Writer, name: str, *operands: Numeric) -> Numeric:
    """One of Python's operators."""
    if any(one.mixture for one in operands):
        return _of_mixtures(out, name, operands, is_operator=True)
    are_weak = all(one.is_weak for one in operands)
    if are_weak and all(one.is_constant for one in operands) and (folded := _folded(out, name, operands)):
        return folded
    if out.typing.is_numbas:
        return _as_numba(out, name, operands)
    if not are_weak:
        return _applied(out, name, operands)
    return Numeric(_of_python_numbers(out, name, list(operands)).expr, True)


def function(out: Writer, name: str, *operands: Numeric) -> Numeric:
    """One of NumPy's."""
    if any(one.mixture for one in operands):
        return _of_mixtures(out, name, operands, is_operator=False)
    return _applied(out, name, operands)


def _of_mixtures(out: Writer, name: str, operands: Sequence[Numeric], is_operator: bool) -> Numeric:
    """Mostly one operation gives the right value for all types, as for a sum that starts as Python's zero."""
    promoted = resolve(out, name, [one.operand_type for one in operands])
    compares_integers = name in COMPARISONS and all(one.dtype.kind in "biu" for one in operands)

    def agrees(cases: Cases) -> Case | None:
        is_pythons = is_operator and all(one.is_weak for one in cases)
        if compares_integers:
            return Case(BOOL, is_pythons)
        try:
            own = None if is_pythons else resolve(out, name, [one.operand_type for one in cases])
            if literals := _agreeing_literals(name, cases, own, promoted):
                dtype = own.dtype if own else out.typing.of_python(type(literals[0]))
                return Case(dtype, is_pythons, literals if len(literals) <= _MOST_LITERALS else None)
            kinds = {one.dtype.kind for one in cases}
            if (kinds <= set("biu") and (is_pythons or name in COMPARISONS)) or (
                is_pythons and name in COMPARISONS and kinds != {"f"}
            ):
                return None  # These have rules of their own.
            own = own or resolve(out, name, [one.operand_type for one in cases])
        except Refused:
            return None
        return Case(own.dtype, is_pythons) if own.inputs == promoted.inputs else None

    compute = functools.partial(operate if is_operator else function, out, name)
    return by_cases(out, compute, operands, lambda *given: _applied(out, name, given), agrees)


def _agreeing_literals(name: str, cases: Cases, own: Operation | None, other: Operation) -> tuple[Any, ...]:
    """The results of an operation, or with None of Python's, if all are known and another operation gives the same."""
    if any(one.literals is None for one in cases):
        return ()
    results = []
    for values in itertools.product(*[one.literals or () for one in cases]):
        if name not in _EXACT and any(values):
            return ()
        try:
            found = _on_host(name, other, values)  # First, since Python's own shift may be huge.
            if name == "bitwise_left_shift" and values[1] > 64:
                return ()
            wanted = _on_host(name, own, values) if own else _IN_PYTHON[name](*values)
        except (ArithmeticError, AttributeError, TypeError, ValueError):
            return ()
        is_widened = type(wanted) is int and type(found) is float and wanted == found
        if repr(float(wanted) if is_widened else wanted) != repr(found):
            return ()
        results.append(wanted)
    return distinct(results)


def _on_host(name: str, operation: Operation, values: Sequence[Any]) -> Any:
    scalars = [dtype.type(as_number(one, dtype)) for one, dtype in zip(values, operation.inputs, strict=True)]
    with np.errstate(all="ignore"):
        return operation.dtype.type((_IN_PYTHON.get(name) or getattr(np, name))(*scalars)).item()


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
    return Numeric(_application(out, operation, tuple(exprs)))


def _application(out: Writer, operation: Operation, operands: tuple[Expr, ...]) -> Expr:
    name, dtype = operation.name, operation.dtype
    is_doubtful = name in ("floor_divide", "remainder") or (name in _RING and dtype == INT64)
    return Expr("apply", dtype, operands, operation, (out.doubt(),) if is_doubtful and dtype.kind in "iu" else ())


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


def may_overflow(out: Writer, operation: Operation, dtype: DType) -> bool:
    """Whether NumPy raises if the result does not fit an element. Within one type, or unsigned, it wraps."""
    return dtype.kind == "i" and not np.can_cast(operation.dtype, dtype) and not out.typing.is_numbas


def checked_result(out: Writer, operation: Operation, old: Expr, operand: Expr) -> Expr:
    """What an atomic has stored, computed again from the old value, for the sake of the check that it fits."""
    result = _application(out, operation, (cast(old, operation.inputs[0]), operand))
    checked = out.fitted(Numeric(result), old.dtype).operands[0]
    checked.doubts[0].message = f"the result does not fit {old.dtype}"  # Its value depends on the order.
    return checked


def _of_python_numbers(out: Writer, name: str, operands: list[Numeric]) -> Numeric:
    zero = literal(0, out.typing)
    if all(one.dtype == BOOL for one in operands) and name in _LOGICAL:
        return function(out, name, *operands)
    operands = [Numeric(cast(one.expr, INT64), True) if one.dtype == BOOL else one for one in operands]
    if name not in ("equal", "not_equal") and name in COMPARISONS and any(one.dtype.kind == "c" for one in operands):
        raise Refused("complex numbers have no order: compare their abs() or their parts")
    if name in COMPARISONS and sum(one.dtype.kind == "i" for one in operands) == 1:
        return _compared_exactly(out, name, operands)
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


def _compared_exactly(out: Writer, name: str, operands: list[Numeric]) -> Numeric:
    """A Python int and a Python float. Rounding the int misleads only where it makes the two equal."""
    place = int(operands[1].dtype.kind == "i")
    whole, other, real = operands[place], operands[1 - place], out.typing.real
    exact = 1 << np.finfo(real).nmant + 1  # Each integer up to here is a float too.
    if any(one.is_constant and abs(one.expr.detail) < exact for one in operands):
        return function(out, name, *operands)
    whole, other = out.reusable(whole), out.reusable(other)
    rounded = Numeric(out.converted(whole, real_of(other.dtype)))

    def compared(left: Any, right: Any) -> list[Any]:
        return [right, left] if place else [left, right]

    if whole.is_constant:
        tied = constant(_IN_PYTHON[name](*compared(whole.expr.detail, rounded.expr.detail)), BOOL)
    else:  # The largest ints round to 2**63, which is none of them.
        again = function(out, name, *compared(whole, Numeric(cast(rounded.expr, INT64)))).expr
        fits = function(out, "less", rounded, literal(2.0**63, out.typing)).expr
        tied = Expr("choice", BOOL, (fits, again, constant(_IN_PYTHON[name](*compared(0, 1)), BOOL)))
    quick = function(out, name, *compared(rounded, other)).expr
    careful = Expr("choice", BOOL, (function(out, "equal", rounded, other).expr, tied, quick))
    if whole.is_constant:
        return Numeric(careful)
    return Numeric(Expr("shortcut", BOOL, (whole.expr, quick, careful), (-exact, exact), (out.doubt(),)))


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
