"""Writing elements at places that arrays of indices give, with the map kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from .._codegen.expressions import Value, atomic, where
from .._codegen.statements import assign, if_
from ._core.array import Array, new_array
from ._core.assign import copied, filled, fitted
from ._core.dtypes import BOOL, INT64, UINT32, DType
from ._core.graph import Operation
from ._core.nodes import applied, counter, elements, overlap, pointer, run
from ._core.repeating import repeatable
from ._core.shapes import c_strides
from ._core.views import section, stretched
from ._gather import Index, Selection, apart, check_all, check_indices, located, no_result, together


def _if_claimed(claims: Value, at: Value, ordinal: Value, position: Value) -> Value:
    return where((at >= 0) & (claims[at] == ordinal), position, -1)


_CLEAR = Operation("index", (UINT32, INT64), BOOL, lambda p, at: if_(at >= 0, assign(p[at], 0)))
_CLAIM = Operation("index", (UINT32, INT64, UINT32), BOOL, lambda p, at, x: if_(at >= 0, atomic("max", p + at, x)))
_IF_CLAIMED = Operation("index", (UINT32, INT64, UINT32, INT64), INT64, _if_claimed)


@cache
def _write(dtype: DType) -> Operation:
    return Operation("put", (dtype, INT64, dtype), BOOL, lambda p, at, x: if_(at >= 0, assign(p[at], x)))


def scatter(selection: Selection, value: Any, whole: Array) -> None:
    """Write a number, or an array of the selection's shape. `whole` is the array that was indexed."""
    view = selection.view
    if not isinstance(value, Array):
        value = stretched(filled(view._context, (), value, view._dtype), view._shape)
    elements(value).to(view._dtype)  # A value that does not convert is refused before the array is touched.
    check_indices(selection)
    if overlap(value, whole):
        value = copied(value)
    indices = [
        one._replace(values=copied(one.values)) if overlap(one.values, whole) else one for one in selection.indices
    ]
    if view.size:
        _scattered(view, value, *apart(indices))


@repeatable
def _scattered(view: Array, value: Array, *parts: Any) -> Array:
    _scatter(Selection(view, together(*parts)), value)
    return no_result(view._context)


def put_at(x: Array, arrays: Sequence[Array], value: Any) -> None:
    """`x[i, j] = value`, the commonest scatter, by a short way. The arrays are of one shape, and none is empty.

    They are for the first axes of `x`, and neither they nor the value share its memory.
    """
    shape = (*arrays[0]._shape, *x._shape[len(arrays) :])
    if not isinstance(value, Array):
        value = filled(x._context, (), value, x._dtype)
    elif value._shape != shape:
        value = fitted(value, shape)
    check_all(x._context, arrays[0]._shape, [Index(one, x._shape[axis], 0, axis) for axis, one in enumerate(arrays)])
    _put_at(x, value, *arrays)


@repeatable
def _put_at(x: Array, value: Array, *arrays: Array) -> Array:
    first, rest = arrays[0]._shape, x._shape[len(arrays) :]
    view = x._view((*first, *rest), (*(0,) * len(first), *x._strides[len(arrays) :]), x._offset)
    widened = [one[(..., *(None,) * len(rest))] for one in arrays]
    indices = [Index(one, x._shape[axis], x._strides[axis], axis) for axis, one in enumerate(widened)]
    return _scattered(view, stretched(value, view._shape), *apart(indices))


def _scatter(selection: Selection, value: Array) -> None:
    view, indices = selection
    context, shape, positions = view._context, selection.index_shape, selection.positions()
    differs = any(n > 1 and s for n, s in zip(shape, value._strides, strict=True))
    if differs and not any(index.from_mask for index in indices):
        if math.prod(shape) > 1 << 32:
            return _scatter_halves(selection, value)
        # Where an index repeats, the last value counts, as in NumPy: each place goes to the highest ordinal.
        lengths = tuple(index.length for index in indices)
        claims = new_array(context, lengths, UINT32)
        place = located(indices, c_strides(lengths))
        ordinal = counter(tuple(stride * (n > 1) for n, stride in zip(shape, c_strides(shape), strict=True)))
        run(context, shape, [], [], [applied(_CLEAR, pointer(claims, written=True), place)])
        run(context, shape, [], [], [applied(_CLAIM, pointer(claims, written=True), place, ordinal)])
        positions = applied(_IF_CLAIMED, pointer(claims), place, ordinal, positions)
    write = applied(_write(view._dtype), pointer(view, written=True), positions, elements(value))
    return run(context, view._shape, [], [], [write])


def _scatter_halves(selection: Selection, value: Array) -> None:
    """An ordinal has 32 bits, as atomic functions do."""
    axis, length = next((axis, length) for axis, length in enumerate(selection.index_shape) if length > 1)
    for start, count in [(0, length // 2), (length // 2, length - length // 2)]:
        indices = [
            one._replace(values=section(one.values, axis, start, count)) if one.values._shape[axis] > 1 else one
            for one in selection.indices
        ]
        _scatter(Selection(section(selection.view, axis, start, count), indices), section(value, axis, start, count))
