"""New arrays of another's elements: repeated, shifted, with some more or with some fewer."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms.compact import coordinates
from .._core.array import Array, new_array
from .._core.assign import assign, converted, copied, owning, strides_for
from .._core.checks import refuse_where
from .._core.dtypes import BOOL, INT64
from .._core.errors import ArrayIndexError, ArrayValueError
from .._core.operands import as_array, as_arrays, as_indices
from .._core.repeating import repeatable
from .._core.shapes import Shape, as_axes, as_axis, as_integer, as_integers, as_shape
from .._core.views import flat, flat_or_along, section
from .._gather import taken
from .creation import array, asarray, ones, zeros
from .joining import concatenate
from .ranges import arange
from .reshaping import moveaxis, ndim, with_at_least
from .searching import searchsorted
from .sorting import argsort
from .sums import cumsum

__all__ = ["delete", "insert", "repeat", "resize", "roll", "tile", "trim_zeros"]


@repeatable
def roll(a: Any, shift: int | Shape, axis: int | Shape | None = None) -> Array:
    """The elements shifted along some axes, and wrapped round. With None they shift in the flattened array."""
    x = as_array(a)
    if axis is None:
        return owning(roll(flat(x), shift, 0), x._shape)
    shifts, axes = as_integers(shift, "a shift"), as_integers(axis, "an axis")
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ArrayValueError(f"the shifts {shifts} and the axes {axes} differ in number")
    total = [0] * x.ndim
    for amount, one in zip(shifts * len(axes) if len(shifts) == 1 else shifts, itertools.cycle(axes), strict=False):
        total[as_axis(one, x.ndim)] += amount
    result = new_array(x._context, x._shape, x._dtype, strides_for(x, "K"))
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


def _repeated(x: Array, outer: Shape, inner: Shape) -> Array:
    """A new array in which, along each axis, the whole is there `outer` times and each element `inner` times."""
    shape = tuple(map(math.prod, zip(outer, x._shape, inner, strict=True)))
    axes = [
        pair
        for copies, length, stride, each in zip(outer, x._shape, x._strides, inner, strict=True)
        for pair in [(copies, 0), (length, stride), (each, 0)]
        if pair[0] != 1
    ]
    return owning(copied(x._view(tuple(n for n, _ in axes), tuple(stride for _, stride in axes), x._offset)), shape)


@repeatable
def tile(A: Any, reps: int | Shape) -> Array:
    """Copies of the array side by side, so many along each axis."""
    counts = as_shape(reps)
    x = with_at_least(len(counts), as_array(A))
    return _repeated(x, (1,) * (x.ndim - len(counts)) + counts, (1,) * x.ndim)


@repeatable
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Array:
    """Each element along an axis, so many times. With None the array is flattened first."""
    x, axis = flat_or_along(as_array(a) if np.isscalar(repeats) else as_arrays(a, repeats)[0], axis)
    if not np.isscalar(repeats):
        x, repeats = as_indices(x, repeats, "repeat")
        if repeats.ndim > 1 or repeats.size not in (1, x._shape[axis]):
            raise ArrayValueError(f"repeats of shape {repeats._shape} do not match axis {axis} of shape {x._shape}")
        if repeats.size != 1:
            return _repeat_each(x, converted(repeats, INT64), axis)
        repeats = repeats.item()
    return _repeated(x, (1,) * x.ndim, as_shape([int(repeats) if one == axis else 1 for one in range(x.ndim)]))


def _repeat_each(x: Array, repeats: Array, axis: int) -> Array:
    if repeats.size == 0:
        return copied(x)
    if (least := int(repeats.min())) < 0:
        raise ArrayValueError(f"repeats must not be negative, and one is {least}")
    ends = cumsum(repeats)
    return taken(x, searchsorted(ends, arange(int(ends[-1]), device=x.device), side="right"), axis)


def resize(a: Any, new_shape: int | Shape) -> Array:
    """An array of another size, filled with the elements again and again."""
    x, shape = flat(as_array(a)), as_shape(new_shape)
    if x.size == 0:
        return zeros(shape, x.dtype, device=x.device)
    count = math.prod(shape)
    return owning(tile(x[:count], -(-count // x.size)), shape)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """A new array without the elements at some indices, a slice or a mask along an axis."""
    x = as_array(arr)
    x, axis = (flat(x), 0) if axis is None else (x, as_axis(axis, x.ndim))
    length, before = x._shape[axis], (slice(None),) * axis
    if isinstance(obj, (int, np.integer)) and not isinstance(obj, bool):
        if not -length <= obj < length:
            raise ArrayIndexError(f"index {obj} is out of bounds for axis {axis} with size {length}")
        obj = slice(obj % length, obj % length + 1)
    if isinstance(obj, slice):
        if len(span := range(*obj.indices(length))) > 1 and abs(span.step) > 1:
            return taken(x, asarray(np.delete(np.arange(length), obj), device=x.device), axis)
        start = min(span[0], span[-1]) if span else 0
        return concatenate([x[(*before, slice(start))], x[(*before, slice(start + len(span), None))]], axis)
    kept, gone = ones(length, BOOL, device=x.device), as_arrays(x, obj)[1]
    if gone.dtype == BOOL and gone.shape != (length,):
        raise ArrayValueError(f"a mask of shape {gone.shape} does not match axis {axis} with size {length}")
    if gone.size:
        kept[gone] = False
    return taken(x, coordinates(kept)[0], axis)


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A new array with values before the elements at some indices along an axis."""
    x = as_array(arr)
    x, axis = (flat(x), 0) if axis is None else (x, as_axis(axis, x.ndim))
    length, before = x._shape[axis], (slice(None),) * axis
    if isinstance(obj, slice):
        obj = range(*obj.indices(length))
    elif not isinstance(obj, (int, np.integer)) and as_arrays(x, obj)[1].dtype == BOOL:
        obj = coordinates(flat(as_arrays(x, obj)[1]))[0]
    if ndim(obj) > 1:
        raise ArrayValueError(f"the places of insert must be a number, a slice or a vector, not {show(obj)}")
    if ndim(obj) == 0 or len(obj) == 1:
        if not -length <= (place := as_integer(obj[0] if ndim(obj) else obj, "an index")) <= length:
            raise ArrayIndexError(f"index {place} is out of bounds for axis {axis} with size {length}")
        new = array(values, x.dtype, copy=None, ndmin=x.ndim, device=x.device)
        new = new if ndim(obj) else moveaxis(new, 0, axis)
        middle = new_array(x.device, (*x._shape[:axis], new._shape[axis], *x._shape[axis + 1 :]), x.dtype)
        assign(middle, new)
        return concatenate([x[(*before, slice(place))], middle, x[(*before, slice(place, None))]], axis)
    places = converted(as_indices(x, obj, "insert")[1], INT64)
    refuse_where(abs(places) > length, ArrayIndexError(f"an index is out of bounds for axis {axis} with size {length}"))
    new = new_array(x.device, (*x._shape[:axis], places.size, *x._shape[axis + 1 :]), x.dtype)
    new[...] = values
    # A stable sort puts each new element before the old one at its place, and after earlier new ones.
    order = argsort(concatenate([places + length * (places < 0), arange(length, device=x.device)]))
    return taken(concatenate([new, x], axis), order, axis)


def trim_zeros(filt: Any, trim: str = "fb", axis: int | Shape | None = None) -> Any:
    """A view without the zeros at the front and the back, along some axes. It waits for where they end."""
    x, trim = as_array(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ArrayValueError(f"trim must be 'f', 'b' or both, not {show(trim)}")
    key = [slice(None)] * x.ndim
    for one in as_axes(axis, x.ndim):
        (used,) = coordinates(x.any(tuple(other for other in range(x.ndim) if other != one)))
        key[one] = (
            slice(int(used[0]) if "f" in trim else None, int(used[-1]) + 1 if "b" in trim else None)
            if used.size
            else slice(0)
        )
    return filt[key[0]] if x.ndim == 1 and isinstance(filt, (list, tuple)) else x[(*key, ...)]
