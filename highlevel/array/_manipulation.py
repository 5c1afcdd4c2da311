"""The standard's functions that rearrange arrays. Where NumPy gives a view, so do they."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from .._errors import show
from ._core.array import Array, new_array, routine
from ._core.assign import assign, copied, reshaped
from ._core.dtypes import promote, real_of
from ._core.errors import ArrayTypeError, ArrayValueError
from ._core.operands import as_array, as_arrays
from ._core.shapes import (
    Shape,
    as_axes,
    as_axis,
    as_integer,
    as_integers,
    as_shape,
    broadcast,
    broadcast_strides,
    c_strides,
    reshaped_strides,
)
from ._elementwise import not_equal, subtract


def with_axes(x: Array, axes: Sequence[int]) -> Array:
    """A view with these of the array's axes. Any other stays at index 0."""
    return x._view(tuple(x._shape[axis] for axis in axes), tuple(x._strides[axis] for axis in axes), x._offset)


def section(x: Array, axis: int, start: int, length: int) -> Array:
    """A view of a stretch along an axis."""
    return x._view((*x._shape[:axis], length, *x._shape[axis + 1 :]), x._strides, x._offset + start * x._strides[axis])


def complex_parts(x: Array) -> tuple[Array, Array]:
    """Views of a complex array's parts, for the algorithms that take only real arrays."""
    strides, dtype = tuple(2 * stride for stride in x._strides), real_of(x.dtype)
    return x._view(x.shape, strides, 2 * x._offset, dtype), x._view(x.shape, strides, 2 * x._offset + 1, dtype)


def flat_or_along(x: Array, axis: int | None) -> tuple[Array, int]:
    """The array and the checked axis to work along. None stands for the flattened array."""
    return (reshape(x, -1), 0) if axis is None else (x, as_axis(axis, x.ndim))


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast(*map(as_shape, shapes))


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """A view that repeats `x` to fill a shape. It cannot be written."""
    x, shape = as_array(x), as_shape(shape)
    return x._view(shape, broadcast_strides(x._shape, x._strides, shape), x._offset)


def broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    """Views of the arrays that all have one shape."""
    converted = as_arrays(*arrays)
    shape = broadcast(*(x._shape for x in converted))
    return tuple(broadcast_to(x, shape) for x in converted)


@routine
def reshape(x: Array, /, shape: int | Shape, *, copy: bool | None = None) -> Array:
    """The same elements in another shape, of which one length may be -1. It is a view where the strides allow."""
    x = as_array(x)
    wanted = given = as_integers(shape, "the length of an axis")
    if given.count(-1) == 1 and (known := -math.prod(given)) > 0:
        wanted = tuple(x.size // known if length == -1 else length for length in given)
    if math.prod(wanted) != x.size or min(wanted, default=0) < 0:
        raise ArrayValueError(f"cannot reshape an array of shape {x._shape} into shape {given}")
    if copy is False and reshaped_strides(x._shape, x._strides, wanted) is None:
        raise ArrayValueError(f"this view of shape {x._shape} cannot take shape {wanted} without a copy")
    return reshaped(copied(x) if copy else x, wanted)


def permute_dims(x: Array, /, axes: Shape) -> Array:
    """A view with the axes in another order."""
    x = as_array(x)
    order = as_axes(as_integers(axes, "an axis"), x.ndim)
    if len(order) != x.ndim:
        raise ArrayValueError(f"the axes {show(axes)} do not match an array of shape {x._shape}")
    return with_axes(x, order)


@routine
def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    x = as_array(x)
    if x.ndim < 2:
        raise ArrayValueError(f"a transpose needs a matrix or a stack of them, not shape {x._shape}")
    return with_axes(x, [*range(x.ndim - 2), -1, -2])


def moveaxis(x: Array, source: int | Shape, destination: int | Shape, /) -> Array:
    """A view with some axes in new places, and the others in their order."""
    x = as_array(x)
    sources, destinations = (as_axes(as_integers(axes, "an axis"), x.ndim) for axes in (source, destination))
    if len(sources) != len(destinations):
        raise ArrayValueError(f"the axes {show(source)} and their destinations {show(destination)} differ in number")
    moved = dict(zip(destinations, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return with_axes(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def expand_dims(x: Array, /, axis: int | Shape = 0) -> Array:
    """A view with new axes of length 1 at these places of the result."""
    x, given = as_array(x), as_integers(axis, "an axis")
    shape, strides = list(x._shape), list(x._strides)
    for new in sorted(as_axes(given, x.ndim + len(given))):
        shape.insert(new, 1)
        strides.insert(new, 0)
    return x._view(tuple(shape), tuple(strides), x._offset)


def squeeze(x: Array, /, axis: int | Shape | None) -> Array:
    """A view without some axes of length 1. None is all such axes."""
    x = as_array(x)
    axes = [one for one in range(x.ndim) if x._shape[one] == 1] if axis is None else as_axes(axis, x.ndim)
    if any(x._shape[one] != 1 for one in axes):
        raise ArrayValueError(f"cannot squeeze axis {axis} of shape {x._shape}, because its length is not 1")
    return with_axes(x, [one for one in range(x.ndim) if one not in axes])


def flip(x: Array, /, *, axis: int | Shape | None = None) -> Array:
    """A view in reverse order along some axes. None is all."""
    x = as_array(x)
    strides, offset = list(x._strides), x._offset
    for one in as_axes(axis, x.ndim):
        offset += max(x._shape[one] - 1, 0) * strides[one]
        strides[one] *= -1
    return x._view(x._shape, tuple(strides), offset)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index along an axis."""
    return tuple(moveaxis(x, axis, 0))


def _several(arrays: Any, name: str) -> list[Array]:
    if not isinstance(arrays, (list, tuple, Array)):
        raise ArrayTypeError(f"{name} takes a list or tuple of arrays, not {show(arrays)}")
    if not len(arrays):
        raise ArrayValueError(f"{name} needs at least one array")
    return as_arrays(*arrays)


def concat(arrays: Sequence[Any], /, *, axis: int | None = 0) -> Array:
    """The arrays joined along an axis. With None they are flattened first."""
    parts = _several(arrays, "concat")
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    first = parts[0]
    axis = as_axis(axis, first.ndim)
    before, after = first._shape[:axis], first._shape[axis + 1 :]
    for part in parts:
        if (part.ndim, part._shape[:axis], part._shape[axis + 1 :]) != (first.ndim, before, after):
            raise ArrayValueError(f"shapes {first._shape} and {part._shape} cannot be joined along axis {axis}")
    dtype = promote(first._context, *{part._dtype for part in parts})
    result, start = new_array(first._context, (*before, sum(part._shape[axis] for part in parts), *after), dtype), 0
    for part in parts:
        assign(section(result, axis, start, part._shape[axis]), part)
        start += part._shape[axis]
    return result


def stack(arrays: Sequence[Any], /, *, axis: int = 0) -> Array:
    """Arrays of one shape joined along a new axis."""
    parts = _several(arrays, "stack")
    for part in parts:
        if part._shape != parts[0]._shape:
            raise ArrayValueError(f"arrays of shapes {parts[0]._shape} and {part._shape} cannot be stacked")
    axis = as_axis(axis, parts[0].ndim + 1)
    return concat([expand_dims(part, axis) for part in parts], axis=axis)


def roll(x: Array, /, shift: int | Shape, *, axis: int | Shape | None = None) -> Array:
    """The elements shifted along some axes, and wrapped round. With None they shift in the flattened array."""
    x = as_array(x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, axis=0), x._shape)
    shifts, axes = as_integers(shift, "a shift"), as_integers(axis, "an axis")
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ArrayValueError(f"the shifts {shifts} and the axes {axes} differ in number")
    total = [0] * x.ndim
    for amount, one in zip(shifts * len(axes) if len(shifts) == 1 else shifts, itertools.cycle(axes), strict=False):
        total[as_axis(one, x.ndim)] += amount
    result = new_array(x._context, x._shape, x._dtype)
    pieces = [(result, x)]
    for one, (amount, length) in enumerate(zip(total, x._shape, strict=True)):
        if wrapped := amount % (length or 1):
            pieces = [
                (section(target, one, to, count), section(source, one, start, count))
                for target, source in pieces
                for to, start, count in [(0, length - wrapped, wrapped), (wrapped, 0, length - wrapped)]
            ]
    for target, source in pieces:
        assign(target, source)
    return result


def repeated(x: Array, outer: Shape, inner: Shape) -> Array:
    """A new array in which, along each axis, the whole is there `outer` times and each element `inner` times."""
    shape = tuple(map(math.prod, zip(outer, x._shape, inner, strict=True)))
    axes = [
        pair
        for copies, length, stride, each in zip(outer, x._shape, x._strides, inner, strict=True)
        for pair in [(copies, 0), (length, stride), (each, 0)]
        if pair[0] != 1
    ]
    view = x._view(tuple(length for length, _ in axes), tuple(stride for _, stride in axes), x._offset)
    return copied(view)._view(shape, c_strides(shape), 0)


def _at_least(ndim: int, x: Array) -> Array:
    return expand_dims(x, tuple(range(ndim - x.ndim)))


def tile(x: Array, repetitions: Shape, /) -> Array:
    """Copies of the array side by side, so many along each axis."""
    x, counts = as_array(x), as_shape(repetitions)
    x = _at_least(len(counts), x)
    return repeated(x, (1,) * (x.ndim - len(counts)) + counts, (1,) * x.ndim)


def diff(x: Array, /, *, axis: int = -1, n: int = 1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along an axis, taken n times."""
    x, n = as_array(x), as_integer(n, "n")
    axis = as_axis(axis, x.ndim)
    if n < 0:
        raise ArrayValueError(f"the order n must not be negative, and is {n}")
    if prepend is not None or append is not None:
        edge = (*x._shape[:axis], 1, *x._shape[axis + 1 :])
        parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
        x = concat([part if part.ndim else broadcast_to(part, edge) for part in parts], axis=axis)
    if n == 0:
        return copied(x)
    difference = not_equal if x._dtype.kind == "b" else subtract
    for _ in range(min(n, x._shape[axis] + 1)):
        length = max(x._shape[axis] - 1, 0)
        x = difference(section(x, axis, 1, length), section(x, axis, 0, length))
    return x


def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """NumPy's `swapaxes`. Like the functions below, it is reached only through NumPy."""
    axes, first, second = list(range(a.ndim)), as_axis(axis1, a.ndim), as_axis(axis2, a.ndim)
    axes[first], axes[second] = second, first
    return with_axes(a, axes)


def hstack(tup: Any) -> Array:
    parts = [_at_least(1, x) for x in as_arrays(*tup)]
    return concat(parts, axis=min(parts[0].ndim - 1, 1))


def vstack(tup: Any) -> Array:
    return concat([_at_least(2, x) for x in as_arrays(*tup)])
