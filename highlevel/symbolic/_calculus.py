"""Derivatives of formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._algebra import negative, power
from ._expressions import Expression, call, fold, literal, name_of
from ._formulas import formula

_ZERO, _ONE = literal(0.0), literal(1.0)
# The slope of each function, from its argument and its value.
_SLOPES: dict[str, Callable[[Expression, Expression], Expression]] = {
    "sqrt": lambda x, y: 0.5 / y,
    "exp": lambda x, y: y,
    "log": lambda x, y: 1.0 / x,
    "sin": lambda x, y: call("cos", x),
    "cos": lambda x, y: -call("sin", x),
    "atan": lambda x, y: 1.0 / (1.0 + x * x),
    "tanh": lambda x, y: 1.0 - y * y,
    "fabs": lambda x, y: call("sign", x),
}


def derivative(source: Any, by: Any) -> Expression:
    """The partial derivative of what `formula` takes, by a variable or its name."""
    name = name_of(by)

    def visit(node: Expression, slopes: list[Expression]) -> Expression:
        if node.kind == "variable" and node.value == name:
            return _ONE
        return _ZERO if all(slope is _ZERO for slope in slopes) else _chain(node, *slopes)

    return fold(formula(source), visit)


def _chain(node: Expression, da: Expression, db: Expression = _ZERO) -> Expression:
    a, b = node.operands[0], node.operands[-1]
    if node.kind == "unary":
        return negative(da)
    if node.value == "+":
        return _plus(da, db)
    if node.value == "-":
        return _minus(da, db)
    if node.value == "*":
        return _plus(_times(da, b), _times(a, db))
    if node.value == "/":
        return _minus(da, _times(node, db)) / b
    if node.value == "pown":
        lower = a if b.value == 2 else _ONE if b.value == 1 else a ** (b.value - 1)
        return _times(_times(literal(float(b.value)), lower), da) if b.value else _ZERO
    if node.value == "pow":
        lower = a ** (b.value - 1) if b.kind == "literal" else power(a, b - 1.0)
        return _plus(_times(b * lower, da), _times(node * call("log", a), db))
    if node.value in ("fmin", "fmax"):
        takes_a = call("step", a, b) if node.value == "fmin" else call("step", b, a)
        return _plus(_times(takes_a, da), _times(1.0 - takes_a, db))
    return _times(_SLOPES[node.value](a, node), da)


def _plus(a: Expression, b: Expression) -> Expression:
    return b if a is _ZERO else a if b is _ZERO else a + b


def _minus(a: Expression, b: Expression) -> Expression:
    return a if b is _ZERO else negative(b) if a is _ZERO else a - b


def _times(a: Expression, b: Expression) -> Expression:
    return _ZERO if a is _ZERO or b is _ZERO else b if a is _ONE else a if b is _ONE else a * b
