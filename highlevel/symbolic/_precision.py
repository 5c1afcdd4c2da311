"""Trees as typed values. A Python float gets the real type of what it is combined with, as in NumPy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .. import _limits
from .._codegen.expressions import Value, as_value, call, cast, is_condition
from .._codegen.types import Type
from .._errors import ArgumentError
from ._literals import REALS, TYPES
from ._trees import Tree, results_of

DeclaredTypes = Mapping[str, str]  # the declared type of each variable

_REAL = re.compile(rf"\b({'|'.join(REALS)})\d*\b")
_INTEGER = re.compile(rf"\b(?:{'|'.join(TYPES.keys() - REALS)}|size_t|bool|unsigned)(\d*)\b")
_CONVERSION = re.compile(r"(?:as|convert)_([a-z]+)\d*(?:_\w+)?")
_LOAD_OF_FLOATS = re.compile(r"vloada?_half\d*|read_imagef")
_UNKNOWN = Type("")  # Beyond its numbers, a tree's types are the compiler's to find.


def real_in(type: str) -> str | None:
    """The real type that a scalar, vector or pointer type is made of, if any."""
    found = _REAL.search(type)
    return found[1] if found else None


def precisions(root: Tree, scope: DeclaredTypes) -> dict[int, str | None]:
    """The real type of each node that has one of its own, by `id`."""
    return results_of(root, lambda node, operands: _own(node, operands, scope))


def check_printable(size: int) -> None:
    if size > _limits.PRINTED_NODES:
        raise ArgumentError(
            f"the text would have more than {_limits.PRINTED_NODES} nodes: declare variables for the parts that repeat"
        )


def typed(root: Tree, scope: DeclaredTypes, real: str | None = None) -> Value:
    """`real` is the type of the place that the value goes to, if that is a real one. Nothing here recurses."""
    check_printable(root._size)
    own, order, waiting = precisions(root, scope), [], [(root, real, False)]
    while waiting:  # Each node is offered a type from above, and is then made from below.
        order.append(waiting.pop())
        node, real, _ = order[-1]
        offers = _offered(node, real, own)
        has_a_real = node.kind == "binary" and (own[id(node)] or any(one.kind == "literal" for one in node.operands))
        wants_reals = bool(node._is_real and scope and offers[0] and not has_a_real)
        waiting += [(operand, offer, wants_reals) for operand, offer in zip(node.operands, offers, strict=True)]
    done: list[Value] = []
    for node, real, must_be_real in reversed(order):
        operands = tuple([done.pop() for _ in node.operands][::-1])
        type = TYPES[node._literal_type or real or "float"] if node.kind == "literal" else _UNKNOWN
        made = Value(node.kind, node.value, type, operands, node._helper.needs if node._helper else ())
        if must_be_real and real and node.kind == "variable" and not own[id(node)]:
            made = _as_real(made, scope.get(node.value, ""), TYPES[real])
        done.append(made)
    return done[0]


def _offered(node: Tree, outer: str | None, own: Mapping[int, str | None]) -> list[str | None]:
    """The real type for each operand to take if it has none, given the one that this node is offered."""
    if node._helper:
        return [real_in(one.type.name) for one in node._helper.parameters]
    if is_condition(node) or (node.kind == "call" and _CONVERSION.fullmatch(node.value)):
        return [_widest(own[id(operand)] for operand in node.operands)] * len(node.operands)
    shared = own[id(node)] or outer
    if node._is_real and (node.kind == "call" or node.value == "/"):  # Sums and products of integers may stay so.
        shared = shared or "float"
    if node.kind == "where":
        return [None, shared, shared]
    return [shared, None] if node.kind == "index" else [shared] * len(node.operands)


def _as_real(variable: Value, declared: str, real: Type) -> Value:
    """A variable of a formula, which C might leave as an integer."""
    if not (integer := _INTEGER.search(declared)):  # A macro or a typedef, which a cast could narrow.
        return as_value(1.0, real) * variable
    return call(f"convert_{real.name}{integer[1]}", _UNKNOWN, variable) if integer[1] else cast(real, variable)


def _own(node: Tree, operands: list[str | None], scope: DeclaredTypes) -> str | None:
    if node.kind == "variable":
        return real_in(scope.get(node.value, ""))
    if node.kind == "literal":
        return real_in(node._literal_type or "")
    if node.kind in ("cast", "vector"):
        return real_in(node.value)
    if node._helper:
        return real_in(node._helper.returns.name)
    if node.kind == "call" and (conversion := _CONVERSION.fullmatch(node.value)):
        return real_in(conversion[1])
    if node.kind == "call" and _LOAD_OF_FLOATS.fullmatch(node.value):
        return "float"
    if is_condition(node):
        return None
    return _widest(operands[1:] if node.kind == "where" else operands[:1] if node.kind == "index" else operands)


def _widest(types: Iterable[str | None]) -> str | None:
    return max(filter(None, types), key=REALS.index, default=None)
