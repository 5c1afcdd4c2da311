"""Sorting along an axis. It is always stable, and NaNs come last in both directions."""

from __future__ import annotations

from .._algorithms.sort import sort_rows
from .._core.array import Array
from .._core.assign import converted
from .._core.deferred import deferring
from .._core.dtypes import UINT8
from .._core.operands import as_array
from .._core.views import complex_parts, flat_or_along
from .._gather import along_axis, gather
from .elementwise import isnan
from .reshaping import moveaxis

__all__ = ["argsort", "sort"]


def sort(
    x: Array, /, axis: int = -1, kind: None = None, order: None = None, *, descending: bool = False, stable: bool = True
) -> Array:
    """A sorted copy."""
    return _along(as_array(x), axis, descending, False)


def argsort(
    x: Array, /, axis: int = -1, kind: None = None, order: None = None, *, descending: bool = False, stable: bool = True
) -> Array:
    """The indices that sort an array. Equal elements keep their order."""
    return _along(as_array(x), axis, descending, True)


def sorted_rows(x: Array, descending: bool = False, with_indices: bool = False) -> list[Array]:
    """An array sorted along its last axis, and where each element was, at least if that is asked for."""
    if x.dtype.kind != "c":
        return sort_rows(x, descending, with_indices)
    # NumPy's order: by the parts that are NaN, then by the real part, then by the imaginary one.
    real, imaginary = complex_parts(x)
    with deferring():
        nans = 2 * converted(isnan(real), UINT8) + isnan(imaginary)
    _, order = sort_rows(imaginary, descending, True)
    for key, falling in ((real, descending), (nans, False)):
        order = _taken(order, sort_rows(_taken(key, order), falling, True)[1])
    return [_taken(x, order), order]


def _taken(x: Array, order: Array) -> Array:
    return gather(along_axis(x, order, x.ndim - 1, in_range=True))


def _along(x: Array, axis: int | None, descending: bool, indices: bool) -> Array:
    x, axis = flat_or_along(x, axis)
    if axis == x.ndim - 1:
        return sorted_rows(x, bool(descending), indices)[indices]
    return moveaxis(sorted_rows(moveaxis(x, axis, -1), bool(descending), indices)[indices], -1, axis)
