"""Differences."""

from __future__ import annotations

from typing import Any

from .._core.array import Array
from .._core.errors import ArrayValueError
from .._core.operands import as_array, as_arrays
from .._core.shapes import as_axis, as_integer
from .._core.views import section, stretched
from .elementwise import not_equal, subtract
from .joining import concatenate

__all__ = ["diff"]


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along an axis, taken n times."""
    x, n = as_array(a), as_integer(n, "n")
    if n < 0:
        raise ArrayValueError(f"the order n must not be negative, and is {n}")
    if n == 0:
        return x
    axis = as_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x._shape[:axis], 1, *x._shape[axis + 1 :])
        parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
        x = concatenate([part if part.ndim else stretched(part, edge) for part in parts], axis)
    difference = not_equal if x._dtype.kind == "b" else subtract
    for _ in range(min(n, x._shape[axis] + 1)):
        length = max(x._shape[axis] - 1, 0)
        x = difference(section(x, axis, 1, length), section(x, axis, 0, length))
    return x
