"""An estimate of the private data of one work-item. PoCL, which needs it, reports the same number for every kernel."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from .lexing import Unreadable
from .outline import Outline, calls_among
from .parser.tree import CDeclarator, CVariable
from .parser.types import CArray, CStruct, CType

_GROUP_FUNCTIONS = {"barrier", "work_group_barrier", "get_local_id", "get_local_size", "get_group_id", "get_num_groups"}
_SMALL_BYTES = 80  # A compiler keeps smaller arrays in registers.
_UNKNOWN_BYTES = 8  # a pointer's


class Estimate(NamedTuple):
    """In bytes. The three differ where an array's length cannot be read."""

    least: int = 0
    likely: int = 0
    most: int = 0
    uses_its_group: bool = False


def estimate(outline: Outline, kernel: str) -> Estimate:
    """The sum over the variables of a kernel, and of a helper at each place that calls it, if any is a large one."""
    try:
        reached = outline.reached(kernel)
        calls = [call for function in reached for call in calls_among(outline.nodes(function))]
        copies = Counter(callee for call in calls for callee in call.candidates)
        variables = [
            (node.symbol.type, copies[function] or 1)
            for function in reached
            for node in outline.nodes(function)
            if type(node) is CDeclarator and isinstance(node.symbol, CVariable) and node.symbol.type.space == "private"
        ]
        sizes = [_Sizes(length) for length in (1, 4096, 1 << 31)]
        if not any(isinstance(one, (CArray, CStruct)) and sizes[-1][one] >= _SMALL_BYTES for one, _ in variables):
            return Estimate()
        least, likely, most = (sum(of[type_] * count for type_, count in variables) for of in sizes)
    except (Unreadable, RecursionError):
        return Estimate()
    return Estimate(least, likely, most, any(call.name in _GROUP_FUNCTIONS for call in calls))


class _Sizes(dict[CType, int]):
    """The bytes of each type, with this length for an array whose own is not known."""

    def __init__(self, unknown_length: int) -> None:
        self._unknown_length = unknown_length

    def __missing__(self, type_: CType) -> int:
        size = type_.size
        if size is None and isinstance(type_, CArray):
            size = self[type_.item] * (self._unknown_length if type_.length is None else type_.length)
        elif size is None and isinstance(type_, CStruct):
            members = [self[field.type] for field in (type_.fields or {}).values()]
            size = max(members, default=0) if type_.is_union else sum(members)
        return self.setdefault(type_, _UNKNOWN_BYTES if size is None else size)
