"""Sorting and partitioning along an axis. A sort is always stable, and NaNs come last in both directions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms.select import beats_sorting, select_rows
from .._algorithms.sort import sort_rows
from .._core.array import Array, new_array, scalar_if_no_axes
from .._core.assign import assign, converted, filled, operate, strides_for
from .._core.deferred import deferring
from .._core.device import Context
from .._core.dtypes import COMPLEX64, INT64, UINT8
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays, host_array
from .._core.repeating import repeatable
from .._core.shapes import as_axis
from .._core.table import cast
from .._core.traits import traits
from .._core.views import complex_parts, flat_or_along, with_last
from .._gather import along_axis, gather
from .elementwise import isnan
from .reshaping import moveaxis

__all__ = ["argpartition", "argsort", "lexsort", "partition", "sort", "sort_complex"]


@repeatable
def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """A sorted copy. Every `kind` is the same stable sort."""
    _check_kind(kind, order, stable)
    x, axis = _line(as_array(a), axis)
    return _put_back(sorted_rows(with_last(x, [axis]), bool(descending))[0], axis, x)


@repeatable
def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """The indices that sort an array. Equal elements keep their order, with every `kind`."""
    _check_kind(kind, order, stable)
    x, axis = flat_or_along(as_array(a), axis)
    return _put_back(sorted_rows(with_last(x, [axis]), bool(descending), True)[1], axis)


def sort_complex(a: Any) -> Array:
    """Complex numbers, sorted along the last axis by their real parts and then by their imaginary ones."""
    x = sort(a)
    is_short = x.dtype.kind in "iu" and x.itemsize <= 2
    return x if x.dtype.kind == "c" else converted(x, COMPLEX64 if is_short else traits(x.device).complex)


def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indices that sort by the last key, then where that is equal by the one before, and so on."""
    if not isinstance(keys, (Sequence, Array, np.ndarray)) or getattr(keys, "ndim", 1) == 0 or len(keys) == 0:
        raise ArrayTypeError(f"lexsort needs a sequence of at least one key, not {show(keys)}")
    first, *others = arrays = as_arrays(*keys)
    if any(key.shape != first.shape for key in others):
        raise ArrayValueError(f"the keys must have one shape, not {sorted({key.shape for key in arrays})}")
    axis = as_axis(axis, first.ndim or 1)
    if first.ndim == 0:
        return scalar_if_no_axes(filled(first.device, (), 0, INT64))
    return _put_back(order_by([with_last(key, [axis]) for key in arrays]), axis)


def partition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None) -> Array:
    """A copy that has at each index `kth` what a sort puts there, with nothing larger before it or smaller after."""
    x, axis = _line(as_array(a), axis)
    rows = with_last(x, [axis])
    ranks = _ranks(rows, kth, kind, order)
    if _selects(rows, ranks):
        return _put_back(taken_from_rows(rows, _parting_order(rows, ranks)), axis, x)
    return _put_back(sorted_rows(rows)[0], axis, x)


def argpartition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None) -> Array:
    """The indices that partition an array."""
    x, axis = flat_or_along(as_array(a), axis)
    rows = with_last(x, [axis])
    ranks = _ranks(rows, kth, kind, order)
    if _selects(rows, ranks):
        return _put_back(_parting_order(rows, ranks), axis)
    return _put_back(sorted_rows(rows, with_indices=True)[1], axis)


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
        order = taken_from_rows(order, sort_rows(taken_from_rows(key, order), falling, True)[1])
    return [taken_from_rows(x, order), order]


def order_by(keys: Sequence[Array]) -> Array:
    """The indices that sort along the last axis. The last key counts most."""
    order = sorted_rows(keys[0], with_indices=True)[1]
    for key in keys[1:]:
        order = taken_from_rows(order, sorted_rows(taken_from_rows(key, order), with_indices=True)[1])
    return order


def taken_from_rows(x: Array, indices: Array) -> Array:
    """`take_along_axis` on the last axis, for indices that are in range. It does not wait."""
    return gather(along_axis(x, indices, x.ndim - 1, in_range=True))


def at_ranks(rows: Array, ranks: Array) -> Array:
    """What a sort of the rows would put at some indices. `ranks` has the same number of axes."""
    if beats_sorting(rows, ranks.shape[-1]):
        return select_rows(rows, ranks)
    return taken_from_rows(sorted_rows(rows)[0], ranks)


def few_integers(context: Context, values: Sequence[int]) -> Array:
    """A vector that kernels fill, since an upload cannot be recorded."""
    made = new_array(context, (len(values),), INT64)
    for index, value in enumerate(values):
        assign(made[index : index + 1], value)
    return made


def _selects(rows: Array, ranks: list[int]) -> bool:
    """Narrow elements are sorted in so few passes that a partition would gain nothing."""
    return rows.itemsize > 2 and beats_sorting(rows, len(ranks))


def _parting_order(rows: Array, ranks: list[int]) -> Array:
    """A sort of one byte for each element, which says between which pivots it lies, or which one it equals."""
    found = select_rows(rows, few_integers(rows.device, ranks))
    pivots = [found[..., index : index + 1] for index in range(len(ranks))]

    def side(pivot: Array) -> Array:
        if rows.dtype.kind != "f":
            return converted(rows >= pivot, UINT8) + (rows > pivot)
        return converted((rows >= pivot) | isnan(rows), UINT8) + ~((rows <= pivot) | isnan(pivot))

    with deferring():
        sides = sum(map(side, pivots[1:]), side(pivots[0]))
    return sort_rows(sides, False, True)[1]


def _ranks(rows: Array, kth: Any, kind: Any, order: Any) -> list[int]:
    """An array as `kth` is waited for."""
    _check_kind(None, order, None)
    if kind != "introselect":
        raise (ArrayValueError if isinstance(kind, str) else ArrayTypeError)(
            f"kind must be 'introselect', not {show(kind)}"
        )
    given, n = host_array(kth), rows.shape[-1]
    if given.dtype.kind not in "iu" or given.ndim > 1:
        error = ArrayValueError if given.dtype.kind in "biu" else ArrayTypeError
        raise error(f"kth must be an integer or a vector of integers, not {show(kth)}")
    if rows.size == 0:
        return []
    ranks = given.ravel().tolist()
    if bad := [rank for rank in ranks if not -n <= rank < n]:
        raise ArrayValueError(f"kth(={bad[0]}) is out of bounds for an axis of length {n}")
    return sorted({rank % n for rank in ranks})


def _check_kind(kind: Any, order: Any, stable: Any) -> None:
    if order is not None:
        raise ArrayValueError(f"order names fields, such as {show(order)}, and arrays have none: see lexsort")
    if kind is not None and not (isinstance(kind, str) and kind[:1].lower() in ("q", "h", "m", "s")):
        error = ArrayValueError if isinstance(kind, str) else ArrayTypeError
        raise error(f"kind must be 'quicksort', 'heapsort', 'mergesort' or 'stable', not {show(kind)}")
    if kind is not None and stable is False:
        raise ArrayValueError("give kind or stable, not both")


def _line(x: Array, axis: int | None) -> tuple[Array, int]:
    """Unlike their indices, the elements of an array with no axes cannot be sorted along one."""
    return flat_or_along(x, None) if axis is None else (x, as_axis(axis, x.ndim))


def _put_back(rows: Array, axis: int, like: Array | None = None) -> Array:
    """New rows as lines along an axis. They lie in memory as another array does, or else in C order."""
    if axis == rows.ndim - 1 and (like is None or like._is_contiguous):
        return rows
    lines, strides = moveaxis(rows, -1, axis), None if like is None else strides_for(like, "K")
    return operate(cast(rows.dtype, rows.dtype), [lines], rows.device, lines.shape, None, strides)
