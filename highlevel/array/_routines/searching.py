"""Finding elements: the extreme ones, those that are not zero, and places in a sorted array."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from ..._errors import show
from .._algorithms.compact import coordinates
from .._algorithms.extremes import first_extremes
from .._algorithms.search import search
from .._core.array import Array, Axes, context_of, new_array, scalar_if_no_axes
from .._core.assign import assign, check_out, converted, delivered, owning
from .._core.checks import refuse_where
from .._core.deferred import deferring
from .._core.device import Context
from .._core.dtypes import BOOL, INT64, check_cast
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_array
from .._core.repeating import repeatable_fold
from .._core.splitting import dtype_of, operand_pair
from .._core.views import flat, flat_or_along
from .._gather import taken
from .elementwise import isnan, maximum, minimum
from .sums import sum

__all__ = ["argmax", "argmin", "argwhere", "count_nonzero", "flatnonzero", "nonzero", "searchsorted"]


@repeatable_fold
def argmin(a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Where the first smallest element, or the first NaN, is along an axis, or else in the flattened array."""
    return first_extreme("argmin", "minimum", a, axis, out, keepdims)


@repeatable_fold
def argmax(a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """Where the first largest element, or the first NaN, is along an axis, or else in the flattened array."""
    return first_extreme("argmax", "maximum", a, axis, out, keepdims)


def first_extreme(label: str, name: str, a: Any, axis: int | None, out: Any, keepdims: bool) -> Array:
    """The first place that has what a named ufunc leaves of all elements."""
    given = as_array(a)
    x, along = flat_or_along(given, axis)
    if out is not None:
        check_cast(check_out(out).dtype, INT64, "safe", "out")
    extremes, places = first_extremes(label, name, x, along, keepdims)
    if x.dtype.kind in "fc" and name in ("fmin", "fmax"):
        refuse_where(isnan(extremes), ArrayValueError(f"All-NaN slice encountered: {label} has no answer for it"))
    return delivered(owning(places, (1,) * given.ndim) if keepdims and x is not given else places, out, "unsafe")


def nonzero(a: Any) -> tuple[Array, ...]:
    """For each axis, the coordinates of the elements that are not zero. It waits for their number."""
    x = as_array(a)
    if x.ndim == 0:
        raise ArrayValueError("nonzero needs an array with at least one axis, and this one has the shape ()")
    return coordinates(x)


def flatnonzero(a: Any) -> Array:
    """The flat indices of the elements that are not zero. It waits for their number."""
    return coordinates(flat(converted(as_array(a), BOOL)))[0]


def argwhere(a: Any) -> Array:
    """A row of coordinates for each element that is not zero. It waits for their number."""
    x = as_array(a)
    columns = coordinates(x if x.ndim else flat(x))
    count = columns[0].size
    rows = new_array(x.device, (count, x.ndim), INT64, (1, count or 1))
    for axis in range(x.ndim):
        assign(rows[:, axis], columns[axis])
    return rows


@repeatable_fold
def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements along some axes are not zero."""
    x = as_array(a)
    with deferring():
        return sum(converted(x, BOOL), axis=axis, keepdims=keepdims)


def comparable(context: Context, a: Any, b: Any) -> tuple[Any, Any]:
    """Two arrays for `search`, of which one may be NumPy's. As in NumPy, a Python number has its full width."""
    a, b = operand_pair(context, a, b)
    return _in_full(context, a, b), _in_full(context, b, a)


def _in_full(context: Context, x: Any, other: Any) -> Any:
    if type(x) is int and not -(1 << 63) <= x < 1 << 64:
        x = math.inf * (1 if x > 0 else -1) if dtype_of(other).kind in "biu" or abs(x) >> 1023 else float(x)
    return x if isinstance(x, np.ndarray) else array_in(context, x)


def searchsorted(a: Any, v: Any, side: Literal["left", "right"] = "left", sorter: Any = None) -> Array:
    """Where each of `v` belongs in `a`, which is sorted, or is so in the order of the indices `sorter`."""
    if not isinstance(side, str) or side not in ("left", "right"):
        kind = ArrayValueError if isinstance(side, str) else ArrayTypeError
        raise kind(f"side must be 'left' or 'right', not {show(side)}")
    context = context_of([a, v, sorter])
    x, wanted = comparable(context, a, v)
    if x.ndim != 1:
        raise ArrayValueError(f"searchsorted searches an array with one axis, not one of shape {x.shape}")
    if sorter is not None:
        sorter = array_in(context, sorter)
        if sorter.dtype.kind not in "iu" or sorter.ndim != 1:
            raise ArrayTypeError(f"sorter must be a vector of integers, not {sorter.dtype} of shape {sorter.shape}")
        if sorter.shape != x.shape:
            raise ArrayValueError(f"sorter has the shape {sorter.shape}, and the array that it sorts {x.shape}")
        sorter = converted(sorter, INT64)
        in_range = minimum(maximum(sorter, 0), x.size - 1)  # A replay goes on after a bad index.
        refuse_where(sorter != in_range, ArrayValueError(f"an index of sorter is not in [0, {x.size})"))
        x = taken(x, in_range) if isinstance(x, Array) else x[in_range.get()]
    return scalar_if_no_axes(search(x, wanted, side == "right"))
