"""Shapes and the order of axes. Where NumPy gives a view, so do these."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._errors import show
from .._core.array import Array, Scalar
from .._core.assign import copied, owning, reshaped
from .._core.errors import ArrayValueError, AxisError
from .._core.flat import flatiter
from .._core.operands import array_in, as_array, as_arrays, context_of, first_array, has_numbers, host_array
from .._core.shapes import (
    Shape,
    as_axes,
    as_axis,
    as_integer,
    as_integers,
    as_order,
    as_shape,
    broadcast as common_shape,
    reshaped_strides,
)
from .._core.views import seen_in_order, stretched, with_axes

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "flatiter",
    "flip",
    "fliplr",
    "flipud",
    "matrix_transpose",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "shape",
    "size",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
]


def shape(a: Any) -> Shape:
    """The length of each axis."""
    if isinstance(a, (list, tuple)) and first_array(a) is not None:
        a = as_array(a)
    return a._shape if isinstance(a, Array) else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: int | Shape | None = None) -> int:
    """The number of elements, or of those along some axes."""
    lengths = shape(a)
    return math.prod(lengths[one] for one in as_axes(axis, len(lengths)))


def reshape(a: Any, /, shape: int | Shape, order: str | None = "C", *, copy: bool | None = None) -> Array:
    """The same elements in another shape, of which one length may be -1. It is a view where the strides allow."""
    x = as_array(a)
    wanted = given = as_integers(shape, "the length of an axis")
    if given and (unknown := min(given)) < 0 and (known := math.prod(given) // unknown) > 0:
        place = given.index(unknown)  # NumPy takes any negative length for -1.
        wanted = (*given[:place], x.size // known, *given[place + 1 :])
    if math.prod(wanted) != x.size or min(wanted, default=0) < 0:
        raise ArrayValueError(f"cannot reshape an array of shape {x._shape} into shape {given}")
    order = order if order == "C" else as_order(order, "CFA")
    if order == "F" or (order == "A" and x._is_fortran and not x._is_contiguous):
        return reshape(x.T, wanted[::-1], copy=copy).T
    if copy is False and reshaped_strides(x._shape, x._strides, wanted) is None:
        raise ArrayValueError(f"this view of shape {x._shape} cannot take shape {wanted} without a copy")
    return x if isinstance(x, Scalar) and not wanted else owning(copied(x), wanted) if copy else reshaped(x, wanted)


def ravel(a: Any, order: str | None = "C") -> Array:
    """The elements along one axis, without gaps. It is a view if they already lie so."""
    x = as_array(a)
    x = x if order == "C" else seen_in_order(x, as_order(order))
    return x._view((x.size,), (1,), x._offset) if x._is_contiguous else owning(copied(x), (x.size,))


def _rearranged(x: Array, axes: Any) -> Array:
    return x if isinstance(x, Scalar) else with_axes(x, axes)


def transpose(a: Any, axes: Shape | None = None) -> Array:
    """A view with the axes in another order, by default the reverse one."""
    x = as_array(a)
    if axes is None:
        return x.T
    if len(given := as_integers(axes, "an axis")) != x.ndim:
        raise ArrayValueError(f"the axes {show(axes)} do not match an array of shape {x._shape}")
    return _rearranged(x, as_axes(given, x.ndim))


permute_dims = transpose


def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two axes swapped."""
    x = as_array(x)
    if x.ndim < 2:
        raise ArrayValueError(f"a transpose needs a matrix or a stack of them, not shape {x._shape}")
    return with_axes(x, [*range(x.ndim - 2), -1, -2])


def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped."""
    x = as_array(a)
    axes, first, second = list(range(x.ndim)), as_axis(axis1, x.ndim), as_axis(axis2, x.ndim)
    axes[first], axes[second] = second, first
    return with_axes(x, axes)


def moveaxis(a: Any, source: int | Shape, destination: int | Shape) -> Array:
    """A view with some axes in new places, and the others in their order."""
    x = as_array(a)
    sources, destinations = (as_axes(as_integers(axes, "an axis"), x.ndim) for axes in (source, destination))
    if len(sources) != len(destinations):
        raise ArrayValueError(f"the axes {show(source)} and their destinations {show(destination)} differ in number")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _rearranged(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """A view with an axis moved to just before another."""
    x = as_array(a)
    axis, place = as_axis(axis, x.ndim), as_integer(start, "start") + x.ndim * (start < 0)
    if not 0 <= place <= x.ndim:
        raise AxisError(start, x.ndim + 1)
    return moveaxis(x, axis, place - (axis < place))


def expand_dims(a: Any, axis: int | Shape = 0) -> Array:
    """A view with new axes of length 1 at these places of the result."""
    x, given = as_array(a), as_integers(axis, "an axis")
    shape, strides = list(x._shape), list(x._strides)
    for new in sorted(as_axes(given, x.ndim + len(given))):
        shape.insert(new, 1)
        strides.insert(new, 0)
    return x._view(tuple(shape), tuple(strides), x._offset)


def squeeze(a: Any, axis: int | Shape | None = None) -> Array:
    """A view without some axes of length 1. None is all such axes."""
    x = as_array(a)
    if not x.ndim and axis in (None, 0, -1):
        return x
    axes = [one for one in range(x.ndim) if x._shape[one] == 1] if axis is None else as_axes(axis, x.ndim)
    if any(x._shape[one] != 1 for one in axes):
        raise ArrayValueError(f"cannot squeeze axis {axis} of shape {x._shape}, because its length is not 1")
    return _rearranged(x, [one for one in range(x.ndim) if one not in axes])


def with_at_least(ndim: int, x: Array) -> Array:
    """With axes of length 1 in front, as many as it takes."""
    return x if x.ndim >= ndim else expand_dims(x, tuple(range(ndim - x.ndim)))


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arys: Any) -> Any:
    """Each as an array with at least one axis."""
    return _one_or_all([with_at_least(1, x) for x in as_arrays(*arys)])


def atleast_2d(*arys: Any) -> Any:
    """Each as an array with at least two axes. A vector becomes a row."""
    return _one_or_all([with_at_least(2, x) for x in as_arrays(*arys)])


def atleast_3d(*arys: Any) -> Any:
    """Each as an array with at least three axes. A row or a matrix gets a last one."""
    return _one_or_all([x if x.ndim > 2 else with_at_least(2, x)[..., None] for x in as_arrays(*arys)])


def flip(m: Any, axis: int | Shape | None = None) -> Array:
    """A view in reverse order along some axes. None is all."""
    x = as_array(m)
    axes = as_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if one in axes else 1) for one in range(x.ndim))]


def fliplr(m: Any) -> Array:
    """A view with the columns in reverse order."""
    return flip(m, 1)


def flipud(m: Any) -> Array:
    """A view with the rows in reverse order."""
    return flip(m, 0)


def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view turned k times by a right angle, from the first of two axes towards the second."""
    x, turns = as_array(m), as_integer(k, "k") % 4
    if len(plane := as_axes(tuple(axes), x.ndim)) != 2:
        raise ArrayValueError(f"a rotation needs two axes, not {show(axes)}")
    flipped = flip(x, [(), plane[1:], plane, plane[:1]][turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along an axis."""
    return tuple(moveaxis(x, axis, 0))


def broadcast_shapes(*args: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return common_shape(*map(as_shape, args))


def broadcast_to(array: Any, shape: int | Shape, subok: bool = False) -> Array:
    """A read-only view that repeats an array to fill a shape."""
    return stretched(as_array(array), as_shape(shape))


def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Array, ...]:
    """The arrays in one shape. Those that repeat for it are read-only views. Text and None become NumPy's arrays."""
    context = context_of(args)
    arrays: list[Any] = [array_in(context, x) if has_numbers(x) else host_array(x) for x in args]
    shape = common_shape(*(x.shape for x in arrays))
    return tuple(_stretched(x[...] if isinstance(x, Scalar) else x, shape) for x in arrays)


def _stretched(x: Any, shape: Shape) -> Any:
    """Matplotlib broadcasts its settings together with the data."""
    return x if x.shape == shape else stretched(x, shape) if isinstance(x, Array) else np.broadcast_to(x, shape)


class broadcast:
    """The shape that some arrays broadcast to, and an iterator over their elements side by side."""

    __module__ = "highlevel.array"

    def __init__(self, *arrays: Any) -> None:
        stretched = broadcast_arrays(*arrays)
        self.iters = tuple(map(flatiter, stretched))
        self.shape: Shape = stretched[0].shape if arrays else ()
        self.size, self.numiter = math.prod(self.shape), len(arrays)
        self.nd = self.ndim = len(self.shape)

    @property
    def index(self) -> int:
        """How many elements have been iterated."""
        return self.iters[0].index if self.iters else 0

    def reset(self) -> None:
        """Start the iteration again."""
        for one in self.iters:
            one.index = 0

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        return self

    def __next__(self) -> tuple[Array, ...]:
        if not self.iters:
            raise StopIteration
        return tuple([next(one) for one in self.iters])
