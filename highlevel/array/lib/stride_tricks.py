"""Views with strides of your own. Unlike NumPy's, they cannot reach outside the array's memory."""

from __future__ import annotations

from typing import Any

from .._core.array import Array
from .._core.errors import ArrayValueError
from .._core.operands import as_array
from .._core.shapes import Shape, as_axis, as_integers, as_shape, c_strides, overlaps_itself
from .._routines.reshaping import broadcast_arrays, broadcast_shapes, broadcast_to

__all__ = ["as_strided", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "sliding_window_view"]


def as_strided(
    x: Any, shape: Shape | None = None, strides: Shape | None = None, subok: bool = False, writeable: bool = True
) -> Array:
    """A view with any shape, and strides in bytes. It is read-only if its elements may overlap."""
    x = as_array(x)
    shape, size = x.shape if shape is None else as_shape(shape), x.itemsize
    if strides is None:
        strides = tuple(size * step for step in c_strides(shape)) if x._is_contiguous else x.strides
    strides = as_integers(strides, "a stride")
    if len(strides) != len(shape) or any(stride % size for stride in strides):
        raise ArrayValueError(
            f"shape {shape} needs a stride for each axis, in multiples of {size} bytes, not {strides}"
        )
    view: Array = x._view(shape, tuple(stride // size for stride in strides), x._offset)
    start, end = view._extent
    if start < 0 or end > view._allocation.nbytes:
        raise ArrayValueError(
            f"that view reaches from byte {start} to {end}, and the memory has {view._allocation.nbytes}"
        )
    view._writable = view._writable and writeable and not overlaps_itself(shape, view._strides)
    return view


def sliding_window_view(
    x: Any, window_shape: int | Shape, axis: int | Shape | None = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """A view of all windows of a shape along some axes. The windows' own axes come last."""
    x, window = as_array(x), as_shape(window_shape)
    axes = range(x.ndim) if axis is None else [as_axis(one, x.ndim) for one in as_integers(axis, "an axis")]
    if len(axes) != len(window):
        raise ArrayValueError(f"a window of shape {window} needs as many axes, not {len(axes)}")
    places = list(x.shape)
    for one, length in zip(axes, window, strict=True):
        if places[one] < length:
            raise ArrayValueError(f"a window of shape {window} is larger than the array of shape {x.shape}")
        places[one] -= length - 1
    view = as_strided(x, (*places, *window), (*x.strides, *(x.strides[one] for one in axes)), writeable=writeable)
    if writeable and not view._writable:
        raise ArrayValueError("windows that overlap cannot be written, since a device writes all elements at once")
    return view
