"""Views that the routines are built from. Their arguments have been checked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .array import Array
from .assign import memory_order, reshaped
from .dtypes import real_of
from .shapes import Shape, as_axis, broadcast_strides, strides_like


def with_axes(x: Array, axes: Sequence[int]) -> Array:
    """A view with these of the array's axes. Any other stays at index 0."""
    return x._view(tuple(x._shape[axis] for axis in axes), tuple(x._strides[axis] for axis in axes), x._offset)


def seen_in_order(x: Array, order: str) -> Array:
    """A view whose C order is one of NumPy's orders of `x`. By "K", an axis that repeats does not become the last."""
    if order != "K":
        return with_axes(x, memory_order(x, order))
    strides = strides_like(x._shape, [x._strides])
    return with_axes(x, sorted(range(x.ndim), key=lambda axis: -strides[axis]))


def with_last(x: Array, axes: Sequence[int]) -> Array:
    """These axes joined into one, in C order, which comes after the others. It is a view where that can be."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    moved = with_axes(x, [*kept, *axes])
    return reshaped(moved, (*moved._shape[: len(kept)], math.prod(moved._shape[len(kept) :])))


def section(x: Array, axis: int, start: int, length: int) -> Array:
    """A view of a stretch along an axis."""
    return x._view((*x._shape[:axis], length, *x._shape[axis + 1 :]), x._strides, x._offset + start * x._strides[axis])


def stretched(x: Array, shape: Shape) -> Array:
    """A read-only view that repeats `x` to fill a shape."""
    return read_only(Array._view(x, shape, broadcast_strides(x._shape, x._strides, shape), x._offset))


def read_only(view: Array) -> Array:
    view._writable = False
    return view


def complex_parts(x: Array) -> tuple[Array, Array]:
    """Views of a complex array's parts."""
    strides, dtype = tuple(2 * stride for stride in x._strides), real_of(x.dtype)
    return x._view(x.shape, strides, 2 * x._offset, dtype), x._view(x.shape, strides, 2 * x._offset + 1, dtype)


def flat(x: Array) -> Array:
    """The elements in C order, as a view where that can be."""
    return x if x.ndim == 1 else reshaped(x, (x.size,))


def flat_or_along(x: Array, axis: Any) -> tuple[Array, int]:
    """The array and the checked axis to work along. None stands for the flattened array, and no axes count as one."""
    return (flat(x), 0) if axis is None else (x if x._shape else flat(x), as_axis(axis, x.ndim or 1))
