"""What a node of an expression holds, and walking over such nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .. import _limits
from .._codegen.expressions import Operand
from .._codegen.printer import Definition

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Tree(Operand):
    """Unlike a `Value`, it has no type until it is printed, since that depends on the declarations around it."""

    kind: str
    value: Any
    operands: tuple[Tree, ...] = ()
    _literal_type: str | None = None
    _helper: Definition | None = None
    _is_real: bool = False  # It is part of a formula, so its operands count as reals whatever their types.
    _deepest: int = 0  # the greatest depth in it, or in a function that it calls
    _size: int = field(init=False)
    _depth: int = field(init=False)

    def __post_init__(self) -> None:
        size = 1 + sum(operand._size for operand in self.operands)
        object.__setattr__(self, "_size", min(size, _limits.PRINTED_NODES + 1))
        depths = [operand._depth + _limits.NESTED_COST for operand in self.operands]
        if self.kind == "binary" and self.operands[0].kind == "binary":
            run = {self.value, self.operands[0].value}
            if len(run) == 1 or run == {"+", "-"} or run == {"*", "/"}:
                depths[0] = self.operands[0]._depth + 1
        object.__setattr__(self, "_depth", max(depths, default=0))
        object.__setattr__(self, "_deepest", max(self._deepest, self._depth, *(one._deepest for one in self.operands)))


def results_of(root: Tree, visit: Callable[[Any, list[_T]], _T]) -> dict[int, _T]:
    """What `fold` computes for each node, by `id`."""
    results: dict[int, _T] = {}
    stack = [(root, False)]
    while stack:
        node, ready = stack.pop()
        if ready:
            results[id(node)] = visit(node, [results[id(operand)] for operand in node.operands])
        elif id(node) not in results:
            stack.append((node, True))
            stack.extend((operand, False) for operand in reversed(node.operands))
    return results
