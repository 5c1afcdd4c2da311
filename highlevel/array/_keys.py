"""Indexing and assignment, by NumPy's rules."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._errors import show
from .._streams.scope import current_recording
from ._algorithms.compact import compress, coordinates
from ._core.array import Array, Scalar, routine, scalar_if_no_axes
from ._core.assign import assign, check_writable, copied, filled, fitted, operate, reshaped
from ._core.device import download
from ._core.dtypes import BOOL, INT64, NUMBERS
from ._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError
from ._core.nodes import same_view
from ._core.operands import as_arrays, as_operand, context_of, first_array, host_array, is_data, uploaded
from ._core.shapes import broadcast
from ._core.table import operation
from ._core.views import stretched, with_axes
from ._gather import Index, Selection, gather, scatter


class _Key(NamedTuple):
    """A key, with all but its arrays applied."""

    view: Array
    arrays: list[tuple[Array, int, int]]  # each with its first axis in the view, and in the indexed array
    adjacent: bool  # whether the arrays and integers stand together, so that their axes take their place
    place: int  # the view's axis at the first of them
    element: bool  # whether a result with no axes is a scalar


def _item(x: Array, item: Any) -> Any:
    """One part of a key as an int, a slice, None, Ellipsis, or an array of integers or booleans."""
    if type(item) in (int, slice) or item is None or item is Ellipsis:
        return item
    if isinstance(item, (bool, np.bool_)):
        return filled(x._context, (), item, BOOL)
    if isinstance(item, (list, tuple)) and first_array(item) is not None:
        item = as_operand(item, x._context)
    if not isinstance(item, (Array, np.generic, *NUMBERS)) and is_data(item):
        host = host_array(item)
        if host.size == 0 and not isinstance(item, np.ndarray):
            host = host.astype(INT64)
        if host.dtype.kind in "biu":
            return as_arrays(x, host)[1]
        raise ArrayIndexError(f"an array used as an index must hold integers or booleans, not {host.dtype}")
    if isinstance(item, Array):
        context_of([x, item])
        if isinstance(item, Scalar) and item._dtype.kind in "iu" and current_recording() is None:
            return download(item._allocation, item._extent[0], item.nbytes).view(item._dtype).item()
        if item._dtype.kind in "biu":
            return item
        raise ArrayIndexError(f"an array used as an index must hold integers or booleans, not {item._dtype}")
    try:
        return operator.index(item)
    except TypeError:
        raise ArrayIndexError(
            f"{show(item)} is no index: only integers, slices, ..., None, and arrays of integers or booleans are"
        ) from None


def _axes_taken(item: Any) -> int:
    if isinstance(item, Array):
        return item.ndim if item._dtype.kind == "b" else 1
    return 0 if item is None or item is Ellipsis else 1


def parse_key(x: Array, key: Any) -> _Key:
    items = [_item(x, item) for item in key] if isinstance(key, tuple) else [_item(x, key)]
    spare = x.ndim - sum(map(_axes_taken, items))
    if spare < 0:
        raise ArrayIndexError(f"too many indices for an array of shape {x._shape}: {x.ndim - spare} were given")
    shape: list[int] = []
    strides: list[int] = []
    arrays, advanced = [], []
    offset, axis, ellipsis = x._offset, 0, False
    for position, item in enumerate(items):
        kept = 0
        if type(item) is int:
            if not -x._shape[axis] <= item < x._shape[axis]:
                raise ArrayIndexError(f"index {show(item)} is out of bounds for axis {axis} with size {x._shape[axis]}")
            offset += item % x._shape[axis] * x._strides[axis]
            advanced.append((position, len(shape)))
            axis += 1
        elif type(item) is slice:
            chosen = _range(item, x._shape[axis])
            shape.append(len(chosen))
            strides.append(x._strides[axis] * (chosen.step if len(chosen) > 1 else 1))
            offset += chosen.start * x._strides[axis] if chosen else 0
            axis += 1
        elif item is None:
            shape.append(1)
            strides.append(0)
        elif item is Ellipsis:
            if ellipsis:
                raise ArrayIndexError("an index can have only one ellipsis (...)")
            kept, ellipsis = spare, True
        else:
            kept = _axes_taken(item)
            if item._dtype.kind == "b":
                _check_mask(item, x, axis)
            arrays.append((item, len(shape), axis))
            advanced.append((position, len(shape)))
        if kept:
            shape += x._shape[axis : axis + kept]
            strides += x._strides[axis : axis + kept]
            axis += kept
    view = x._view((*shape, *x._shape[axis:]), (*strides, *x._strides[axis:]), offset)
    if not arrays:
        return _Key(view, [], True, 0, not view._shape and not ellipsis)
    return _Key(view, arrays, advanced[-1][0] - advanced[0][0] < len(advanced), advanced[0][1], not ellipsis)


def _range(item: slice, length: int) -> range:
    try:
        return range(*item.indices(length))
    except TypeError:
        raise ArrayTypeError(f"the parts of a slice must be integers or None, not {show(item)}") from None
    except ValueError:
        raise ArrayValueError("the step of a slice cannot be zero") from None


def _check_mask(mask: Array, x: Array, axis: int) -> None:
    # The standard lets a mask's axis have length 0 whatever the array's.
    if any(length not in (0, wanted) for length, wanted in zip(mask._shape, x._shape[axis:], strict=False)):
        raise ArrayIndexError(f"a mask of shape {mask._shape} does not match shape {x._shape} from axis {axis} on")


def selection_of(key: _Key) -> Selection:
    view, indices, taken = key.view, [], set()
    for array, first, axis in key.arrays:
        if array._dtype.kind != "b":
            indices.append(Index(array, view._shape[first], view._strides[first], axis))
            taken.add(first)
        elif array.ndim == 0:  # It is a mask for a new axis of length 1.
            indices.append(Index(coordinates(reshaped(array, (1,)))[0], 1, 0, axis, from_mask=True))
        else:
            for step, values in enumerate(coordinates(array)):
                indices.append(Index(values, view._shape[first + step], view._strides[first + step], axis + step, True))
                taken.add(first + step)
    shapes = [index.values._shape for index in indices]
    try:
        together = broadcast(*shapes)
    except ArrayValueError:
        raise ArrayIndexError(f"the indices' shapes {' '.join(map(str, shapes))} do not broadcast") from None
    rest = with_axes(view, [axis for axis in range(view.ndim) if axis not in taken])
    place = key.place if key.adjacent else 0
    shape = (*rest._shape[:place], *together, *rest._shape[place:])
    strides = (*rest._strides[:place], *(0,) * len(together), *rest._strides[place:])
    placed = []
    for index in indices:
        before, after = (1,) * (place + len(together) - index.values.ndim), (1,) * (rest.ndim - place)
        values = reshaped(index.values, (*before, *index.values._shape, *after))
        # A mask's indices repeat if they are broadcast.
        placed.append(index._replace(values=values, from_mask=index.from_mask and index.values._shape == together))
    return Selection(view._view(shape, strides, view._offset), placed)


@routine
def get_item(x: Array, key: Any) -> Array:
    parsed = parse_key(x, key)
    if not parsed.arrays:  # An element is a copy, so `x[0], x[1] = x[1], x[0]` swaps.
        return scalar_if_no_axes(copied(parsed.view)) if parsed.element else parsed.view
    mask = parsed.arrays[0][0]
    if len(parsed.arrays) == 1 and mask._dtype.kind == "b" and mask._shape == parsed.view._shape != ():
        return compress(parsed.view, mask)
    found = gather(selection_of(parsed))
    if found._shape and all(isinstance(one, Scalar) and one._dtype.kind != "b" for one, _, _ in parsed.arrays):
        return _Chosen(found, x, key)
    return scalar_if_no_axes(found) if parsed.element else found


class _Chosen(Array):
    """A row that a scalar chooses in a recording. It cannot be a view, so it passes its updates on to the array."""

    __slots__ = ("_array", "_key")

    def __init__(self, values: Array, array: Array, key: Any) -> None:
        self._become(values)
        self._array, self._key, self._writable = array, key, False

    def _update(self, name: str, other: Any) -> Array:
        self._change(lambda values: values._update(name, other))
        return self

    def __setitem__(self, key: Any, value: Any, /) -> None:
        self._change(lambda values: set_item(values, key, value))

    def _change(self, change: Callable[[Array], object]) -> None:
        values = self[...]
        values._writable = self._array._writable
        assign(values, self._array[self._key])
        change(values)
        set_item(self._array, self._key, values)


@routine
def set_item(x: Array, key: Any, value: Any) -> None:
    context = context_of([x, value])
    if isinstance(value, (list, tuple, range)) and first_array(value) is None:
        value = uploaded(context, host_array(value, x._dtype), x._dtype)
    value = as_operand(value, context)
    check_writable(x)
    parsed = parse_key(x, key)
    view = parsed.view
    if parsed.element and not parsed.arrays and isinstance(value, Array) and value._shape:
        raise ArrayValueError(f"one element cannot be set to a sequence, of shape {value.shape}")
    if not parsed.arrays:
        # `x[1:] += 1` ends by assigning a view to itself.
        if not (isinstance(value, Array) and not value._is_deferred and same_view(value, view)):
            assign(view, value)
        return
    mask, first, _ = parsed.arrays[0]
    if len(parsed.arrays) == 1 and mask._dtype.kind == "b" and mask.size and not np.ndim(value):
        # One value for all that a mask selects needs no count, and so no wait.
        if extra := view.ndim - first - mask.ndim:
            mask = reshaped(mask, (*mask._shape, *(1,) * extra))
        choice = operation(context, "where", BOOL, x._dtype, x._dtype)
        operate(choice, [mask, value, view], context, view._shape, view)
        return
    selection = selection_of(parsed)
    if isinstance(value, Array):
        value = stretched(fitted(value, selection.view._shape), selection.view._shape)
    scatter(selection, value, x)
