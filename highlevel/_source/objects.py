"""What an expression does to the object that it names."""

from __future__ import annotations

from collections.abc import Mapping

from .parser.tree import CAssembly, CAssignment, CExpression, CMember, CNode, CSelection, CStep, CSubscript, CUnary
from .parser.types import UNKNOWN, CArray, CVector

Parents = Mapping[CNode, CNode]


def part_used(node: CExpression, parents: Parents) -> CExpression:
    """The member, component or item of an object that the expression around it takes, or else the object itself."""
    while True:
        parent = parents[node]
        if isinstance(parent, CMember):
            is_part = not parent.is_arrow or isinstance(node.type, CArray)
        elif isinstance(parent, CSubscript):
            is_part = parent.base is node and isinstance(node.type, (CArray, CVector))
        else:
            is_part = isinstance(parent, CSelection)
        if not is_part:
            return node
        assert isinstance(parent, CExpression)
        node = parent


def is_set(node: CExpression, parents: Parents) -> bool:
    parent = parents[node]
    return (isinstance(parent, (CAssignment, CStep)) and parent.target is node) or isinstance(parent, CAssembly)


def has_address_taken(node: CExpression, parents: Parents) -> bool:
    parent = parents[node]
    return isinstance(parent, CUnary) and parent.operator == "&"


def may_change(node: CExpression, parents: Parents) -> bool:
    """Whether any of an object is set here, or a pointer into it is made. What is of unknown type may be an array."""
    part = part_used(node, parents)
    may_be_array = isinstance(part.type, CArray) or part.type.plain is UNKNOWN
    return may_be_array or is_set(part, parents) or has_address_taken(part, parents)
