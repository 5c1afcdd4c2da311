"""Expressions: immutable trees, built with Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from .._codegen.expressions import is_condition
from .._codegen.printer import Printer
from .._errors import ArgumentError, show
from . import _literals
from ._names import identifier, type_name
from ._precision import typed
from ._trees import Tree, results_of

_T = TypeVar("_T")


class Expression(Tree):
    """A node of a tree, made by this package's functions and by operators. `str()` gives its C.

    kind: "variable", "literal", "unary", "binary", "call", "index", "member", "cast", "vector" or "where".
    value: its name, number, operator or type.
    """

    __slots__ = ()
    operands: tuple[Expression, ...]

    def _binary(self, symbol: str, left: Any, right: Any) -> Expression:
        return Expression("binary", symbol, (expression(left), expression(right)))

    def __pow__(self, exponent: Any) -> Expression:
        exponent = expression(exponent)
        whole = exponent.kind == "literal" and isinstance(exponent.value, int) and abs(exponent.value) < 1 << 31
        return call("pown", self, exponent.value) if whole else call("pow", self, _real(exponent))

    def __rpow__(self, base: Any) -> Expression:
        return call("pow", _real(expression(base)), self)

    def __floordiv__(self, other: Any) -> NoReturn:
        raise ArgumentError("C has no //: its / of two integers rounds toward zero, and call('floor', ...) rounds down")

    __rfloordiv__ = __floordiv__

    def __neg__(self) -> Expression:
        return Expression("unary", "-", (self,))

    def __pos__(self) -> Expression:
        return self

    def __invert__(self) -> Expression:
        return Expression("unary", "!" if is_condition(self) else "~", (self,))

    def __getitem__(self, index: Any) -> Expression:
        return Expression("index", None, (self, expression(index)))

    def member(self, name: str) -> Expression:
        """A field of a struct, or components of a vector, such as "x" or "xyz"."""
        return Expression("member", identifier(name), (self,))

    def __deepcopy__(self, memo: object) -> Expression:
        return self

    def __str__(self) -> str:
        return Printer().text(typed(self, {}))

    def __repr__(self) -> str:
        return f"<Expression {self}>" if self._size <= 200 else "<Expression of more than 200 nodes>"


def expression(value: Any) -> Expression:
    return value if isinstance(value, Expression) else literal(value)


def named(value: Any) -> Expression:
    """For the places where a string stands for a variable."""
    return variable(value) if isinstance(value, str) else expression(value)


def name_of(value: Any) -> str:
    return identifier(value.value if isinstance(value, Expression) and value.kind == "variable" else value)


def _real(node: Expression) -> Expression:
    return literal(float(node.value)) if node.kind == "literal" and isinstance(node.value, int) else node


def variable(name: str) -> Expression:
    """A variable, a parameter, or a macro such as CLK_LOCAL_MEM_FENCE."""
    return Expression("variable", identifier(name))


def variables(names: str) -> tuple[Expression, ...]:
    """A variable for each of the names, which spaces or commas divide."""
    if not isinstance(names, str):
        raise ArgumentError(f'the names are one string, such as "x y z", not {show(names)}')
    return tuple(map(variable, names.replace(",", " ").split()))


def literal(value: Any, type: str | None = None) -> Expression:
    """A number, with a scalar type of C if one is named."""
    number, found = _literals.checked(value, type)
    return Expression("literal", number, _literal_type=found)


def call(name: str, *arguments: Any) -> Expression:
    """A call of one of OpenCL's built-in functions. It also serves as a statement."""
    return Expression("call", identifier(name), tuple(map(expression, arguments)))


def cast(type: str, value: Any) -> Expression:
    """`(type)value`."""
    return Expression("cast", type_name(type), (expression(value),))


def vector(type: str, *components: Any) -> Expression:
    """`(type)(components...)`, for a type such as "float4"."""
    if not components:
        raise ArgumentError("a vector needs at least one component")
    return Expression("vector", type_name(type), tuple(map(expression, components)))


def where(condition: Any, then: Any, otherwise: Any) -> Expression:
    """`condition ? then : otherwise`."""
    return Expression("where", None, (expression(condition), expression(then), expression(otherwise)))


def address_of(target: Any) -> Expression:
    """`&target`."""
    return Expression("unary", "&", (place(target),))


def place(target: Any) -> Expression:
    node = named(target)
    if node.kind not in ("variable", "index", "member"):
        raise ArgumentError(f"{show(node)} is not a variable, an element or a member")
    return node


def fold(root: Any, visit: Callable[[Expression, list[_T]], _T]) -> _T:
    """Compute `visit(node, results for its operands)` from the leaves up, once for each node and at any depth."""
    top = expression(root)
    return results_of(top, visit)[id(top)]
