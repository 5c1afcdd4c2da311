"""Finding elements: the extreme ones, those that are not zero, and places in a sorted array."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..._errors import show
from .._algorithms.compact import coordinates
from .._algorithms.reduce import reduce_with
from .._algorithms.search import search
from .._core.array import Array, Axes, scalar_if_no_axes
from .._core.assign import converted
from .._core.deferred import deferring
from .._core.dtypes import BOOL, INT64, DType, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays
from .._core.shapes import as_axis
from .._core.table import operation
from .creation import asarray
from .elementwise import isnan
from .reshaping import reshape
from .sums import sum

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted"]


def argmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Where the first smallest element, or the first NaN, is along an axis, or else in the flattened array."""
    return scalar_if_no_axes(_first_extreme("argmin", "minimum", as_array(x), axis, keepdims))


def argmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Where the first largest element, or the first NaN, is along an axis, or else in the flattened array."""
    return scalar_if_no_axes(_first_extreme("argmax", "maximum", as_array(x), axis, keepdims))


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """For each axis, the coordinates of the elements that are not zero. It waits for their number."""
    x = as_array(x)
    if x.ndim == 0:
        raise ArrayValueError("nonzero needs an array with at least one axis, and this one has the shape ()")
    return coordinates(x)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """How many elements along some axes are not zero."""
    x = as_array(x)
    with deferring():
        return sum(x if x.dtype == BOOL else x != 0, axis=axis, keepdims=keepdims)


def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each of `x2` belongs in `x1`, which is sorted, or is so in the order of the indices `sorter`."""
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ArrayValueError(f"side must be 'left' or 'right', not {show(side)}")
    if type(x2) in (bool, int, float, complex):
        x1 = as_array(x1)
        x2 = asarray(x2, dtype=x1.dtype if _holds(x1.dtype, x2) else None, device=x1.device)
    x1, x2 = as_arrays(x1, x2)
    if x1.ndim != 1:
        raise ArrayValueError(f"searchsorted searches an array with one axis, not one of shape {x1.shape}")
    if sorter is not None:
        x1, sorter = as_arrays(x1, sorter)
        if sorter.dtype.kind not in "iu":
            raise ArrayTypeError(f"sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != x1.shape:
            raise ArrayValueError(f"sorter has the shape {sorter.shape}, and the array that it sorts {x1.shape}")
        x1 = x1[sorter]
    dtype = promote(x1.device, x1.dtype, x2.dtype)
    return search(converted(x1, dtype), converted(x2, dtype), side == "right")


def _holds(dtype: DType, number: object) -> bool:
    if isinstance(number, int) and dtype.kind in "iu":
        return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
    return dtype.kind == "c" or (dtype.kind == "f" and not isinstance(number, complex))


def _first_extreme(label: str, name: str, x: Array, axis: int | None, keepdims: bool) -> Array:
    """Two plain reductions, which work in vectors: the extreme, and then the first position that has it."""
    if axis is None:
        place = _first_extreme(label, name, reshape(x, (-1,)), 0, False)
        return reshape(place, (1,) * x.ndim) if keepdims else place
    axes, earliest = (as_axis(axis, x.ndim),), operation(x.device, "minimum", INT64, INT64)
    extreme = reduce_with(operation(x.device, name, x.dtype, x.dtype), x, axes, True, in_order=False, label=label)

    def found() -> Array:
        return (x == extreme) | isnan(x) if x.dtype.kind in "fc" else x == extreme

    with deferring():
        return reduce_with(earliest, found(), axes, keepdims, in_order=False, positions=True, label=label)
