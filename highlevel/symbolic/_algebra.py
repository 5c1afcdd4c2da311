"""The nodes that a formula may have. Those whose operands are all numbers are computed at once."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from .. import _limits
from .._errors import ArgumentError, show
from ._expressions import Expression, call, literal

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_OF_ONE: dict[str, Callable[[float], float]] = {
    name: getattr(math, name) for name in ("sqrt", "exp", "log", "sin", "cos", "atan", "tanh", "fabs")
}
_OF_MANY: dict[str, Callable[[float, float], float]] = {"fmin": min, "fmax": max}
_SPELLINGS = {"abs": "fabs", "min": "fmin", "max": "fmax"}


def number(value: Any) -> Expression:
    node = literal(float(literal(value, "double").value))
    if not math.isfinite(node.value):
        raise ArgumentError(f"the numbers of a formula must be finite, and one is {node.value}")
    return node


def negative(operand: Expression) -> Expression:
    return number(-operand.value) if operand.kind == "literal" else -operand


def combine(symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol not in _OPERATORS:
        raise ArgumentError(f"a formula has no operator {symbol}; it has + - * / and powers, which Python writes **")
    if symbol == "/" and right.kind == "literal" and not right.value:
        raise ArgumentError("the formula divides by zero")
    if left.kind == right.kind == "literal":
        return _computed(_OPERATORS[symbol], symbol, left, right)
    return Expression("binary", symbol, (left, right))


def power(base: Expression, exponent: Expression) -> Expression:
    if exponent.kind != "literal":
        return base**exponent
    if base.kind == "literal":
        return _computed(math.pow, "a power", base, exponent)
    if abs(exponent.value) > _limits.FORMULA_EXPONENT:
        raise ArgumentError(f"the exponent {exponent.value:g} is beyond the limit of {_limits.FORMULA_EXPONENT}")
    if exponent.value == 0.5:
        return call("sqrt", base)
    return base ** (int(exponent.value) if exponent.value.is_integer() else exponent)


def apply(name: str, arguments: list[Expression]) -> Expression:
    function = _SPELLINGS.get(name, name)
    constant = all(argument.kind == "literal" for argument in arguments)
    if function in _OF_ONE and len(arguments) == 1:
        return _computed(_OF_ONE[function], name, *arguments) if constant else call(function, *arguments)
    if function in ("pow", "pown") and len(arguments) == 2:
        return power(*arguments)
    if function in _OF_MANY and len(arguments) >= 2:
        if constant:
            return _computed(_OF_MANY[function], name, *arguments)
        result = arguments[0]
        for argument in arguments[1:]:
            result = call(function, result, argument)
        return result
    raise ArgumentError(
        f"a formula has no function {show(name)} of {len(arguments)} arguments; it has sqrt, exp, log, sin, cos, "
        "atan, tanh and abs of one, pow of two, and min and max of several"
    )


def _computed(function: Callable[..., float], name: str, *operands: Expression) -> Expression:
    values = [operand.value for operand in operands]
    try:
        return number(function(*values))
    except (ArithmeticError, ValueError):
        raise ArgumentError(f"in the formula, {name} of {show(values)} is not a finite real number") from None
