"""Derivatives of formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ._algebra import negative, power
from ._expressions import Expression, call, fold, literal, name_of, where
from ._formulas import as_real, formula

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


class _Term(NamedTuple):
    """What is known of one node of a formula."""

    slope: Expression
    has_cut: bool  # A min or a max may hold it still, even where the function around it is infinitely steep.
    has_pole: bool  # Its slope is not finite everywhere.


def derivative(source: Any, by: Any) -> Expression:
    """The partial derivative of what `formula` takes, by a variable or its name."""
    name = name_of(by)

    def visit(node: Expression, parts: list[_Term]) -> _Term:
        has_cut = node.value in ("fmin", "fmax") or any(part.has_cut for part in parts)
        if all(part.slope is _ZERO for part in parts):
            return _Term(_ONE if node.kind == "variable" and node.value == name else _ZERO, has_cut, False)
        return _Term(_slope(node, parts), has_cut, _is_steep(node) or any(part.has_pole for part in parts))

    return as_real(fold(formula(source), visit).slope)


def _is_steep(node: Expression) -> bool:
    divides = node.value == "/" and node.operands[1].kind != "literal"
    return divides or node.value in ("sqrt", "log", "pow") or (node.value == "pown" and node.operands[1].value < 0)


def _slope(node: Expression, parts: list[_Term]) -> Expression:
    """Zero times infinity is NaN, so where the two could meet, a slope is chosen and not multiplied."""
    slopes = [part.slope for part in parts]
    if node.value in ("fmin", "fmax") and any(part.has_pole for part in parts):
        a, b = node.operands
        takes_a = a <= b if node.value == "fmin" else a >= b
        return where(takes_a if b.kind == "literal" else takes_a | (b != b), *slopes)
    slope = _chain(node, *slopes)
    if node.kind == "call" and _is_steep(node) and parts[0].has_cut:
        flat = slopes[0] == 0.0 if slopes[0] is not _ZERO else node == 0.0
        return where(flat if slopes[-1] is _ZERO or len(slopes) == 1 else flat & (node == 0.0), _ZERO, slope)
    return slope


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
