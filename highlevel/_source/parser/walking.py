"""Ways through a tree that need no recursion, however long its chains are.

A visitor that does recurse stays within a few times `_limits.SYNTAX_DEPTH` levels if it takes the left operands of
binary operators from `chain`, and else-if ladders from `ladder`, and follows `CConditional.otherwise`,
`CAssignment.source` and the `base` of subscripts and members in loops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from .tree import CBinary, CExpression, CIf, CNode, CStatement

_Result = TypeVar("_Result")


def walk(root: CNode) -> Iterator[CNode]:
    """Each node before those inside it, in the order of the source."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.children()[::-1]


def parents_in(root: CNode) -> dict[CNode, CNode]:
    """For each node but the root, the one that it is directly inside."""
    return {child: node for node in walk(root) for child in node.children()}


def bottom_up(root: CNode, combine: Callable[[CNode, Sequence[_Result]], _Result]) -> _Result:
    """What `combine` makes of the root, given for each node what it made of the children, from left to right."""
    order, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        children = node.children()
        order.append((node, len(children)))
        waiting += children
    results: list[_Result] = []
    for node, count in reversed(order):
        first = len(results) - count
        results[first:] = [combine(node, results[first:])]
    return results[0]


def chain(node: CExpression) -> tuple[CExpression, list[CBinary]]:
    """For `a + b - c`: `a`, and the operations in the order in which they apply, each with its `right` operand."""
    operations = []
    while isinstance(node, CBinary):
        operations.append(node)
        node = node.left
    return node, operations[::-1]


def ladder(node: CIf) -> tuple[list[CIf], CStatement | None]:
    """An `if` with each `else if` after it, and the last `else`."""
    rungs = [node]
    while isinstance(last := rungs[-1].otherwise, CIf):
        rungs.append(last)
    return rungs, last
