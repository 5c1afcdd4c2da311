"""Formulas: real functions of named variables, from text, SymPy or a tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .. import _limits
from .._errors import ArgumentError, show
from . import _algebra
from ._expressions import Expression, fold, variable
from ._parsing import parse

_SYMPY_OPERATORS = {"Add": "+", "Mul": "*", "Equality": "-"}


def formula(source: Any) -> Expression:
    """Text, a SymPy expression or an `Expression`, as a tree of real arithmetic. An equation becomes left - right."""
    return as_real(_tree(source))


def as_real(tree: Expression) -> Expression:
    """The same tree, which will convert the variables that turn out to be integers when it is printed."""
    return fold(tree, lambda node, inner: replace(node, operands=tuple(inner), _is_real=True) if inner else node)


def _tree(source: Any) -> Expression:
    if isinstance(source, str):
        return parse(source)
    if hasattr(source, "free_symbols"):  # SymPy is optional, so it is known by its attributes.
        return _from_sympy(source.as_expr() if getattr(source, "is_Poly", False) else source, {}, 0)
    if isinstance(source, Expression) and source.kind == "binary" and source.value == "==":
        source = source.operands[0] - source.operands[1]
    return fold(source, _from_node)


def _from_node(node: Expression, operands: list[Expression]) -> Expression:
    if node.kind == "variable":
        return node
    if node.kind == "literal":
        return _algebra.number(node.value)
    if node.kind == "binary":
        return _algebra.combine(node.value, *operands)
    if node.kind == "unary" and node.value == "-":
        return _algebra.negative(*operands)
    if node.kind == "call" and not node._helper:
        return _algebra.apply(node.value, operands)
    raise ArgumentError(f"a formula has only arithmetic and built-in functions, and {show(node)} is neither")


def _from_sympy(node: Any, done: dict[int, tuple[Any, Expression]], depth: int) -> Expression:
    if depth > _limits.NESTING:
        raise ArgumentError(f"the formula is nested more than {_limits.NESTING} deep")
    if id(node) not in done:
        operands = [_from_sympy(argument, done, depth + 1) for argument in getattr(node, "args", ())]
        done[id(node)] = node, _sympy_node(node, operands)  # Holding the node keeps its id its own.
    return done[id(node)][1]


def _sympy_node(node: Any, operands: list[Expression]) -> Expression:
    kind = type(node).__name__
    if getattr(node, "is_Symbol", False):
        return variable(node.name)
    if not operands:
        try:
            value = float(node)
        except (TypeError, OverflowError):
            raise ArgumentError(f"SymPy's {kind} is not a real number that a formula can hold") from None
        return _algebra.number(value)
    if kind not in _SYMPY_OPERATORS:
        return _algebra.apply(kind.lower() if kind in ("Pow", "Abs", "Min", "Max") else kind, operands)
    result = operands[0]
    for operand in operands[1:]:
        result = _algebra.combine(_SYMPY_OPERATORS[kind], result, operand)
    return result
