"""Where a work-item is. Axes count from 0, as in OpenCL."""

from __future__ import annotations

import numbers
from typing import Any

from .._errors import ArgumentError, show
from ._expressions import Expression, call, named, variables
from ._statements import Statement, declare, sequence


def local_id(axis: int = 0) -> Expression:
    """`get_local_id(axis)`."""
    return _query("get_local_id", axis)


def group_id(axis: int = 0) -> Expression:
    """`get_group_id(axis)`."""
    return _query("get_group_id", axis)


def local_size(axis: int = 0) -> Expression:
    """`get_local_size(axis)`."""
    return _query("get_local_size", axis)


def global_id(axis: int = 0) -> Expression:
    """`get_global_id(axis)`."""
    return _query("get_global_id", axis)


def flat_index(dimensions: int, pitch: Any = 1, depth: Any = 1) -> Expression:
    """`g0`, `g0 + pitch * g1` or `g0 + pitch * (g1 + depth * g2)`, of the global ids."""
    return _flattened([global_id(axis) for axis in range(one_of(dimensions, 1, "dimensions"))], pitch, depth)


def declare_index(dimensions: int, pitch: Any = "width", depth: Any = "height") -> Statement:
    """Declare `mint index` as `flat_index` computes it: in 2 or 3 dimensions, after `xIndex`, `yIndex` and `zIndex`."""
    if one_of(dimensions, 1, "dimensions") == 1:
        return declare("mint", "index", _flattened([global_id(0)], pitch, depth))
    names = list(variables("xIndex yIndex zIndex")[:dimensions])
    axes = [declare("mint", name, global_id(axis)) for axis, name in enumerate(names)]
    return sequence([axes, declare("mint", "index", _flattened(names, pitch, depth))])


def one_of(number: Any, first: int, what: str) -> int:
    if isinstance(number, bool) or not isinstance(number, numbers.Integral) or not 0 <= int(number) - first < 3:
        raise ArgumentError(f"{what} must be {first}, {first + 1} or {first + 2}, not {show(number)}")
    return int(number)


def _query(name: str, axis: int) -> Expression:
    return call(name, one_of(axis, 0, "the axis"))


def _flattened(ids: list[Expression], pitch: Any, depth: Any) -> Expression:
    index = ids[-1]
    for inner, stride in reversed(list(zip(ids[:-1], [named(pitch), named(depth)], strict=False))):
        index = inner + (index if stride.kind == "literal" and stride.value == 1 else stride * index)
    return index
