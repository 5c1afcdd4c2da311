"""Indexing and assignment, by NumPy's rules."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import Error, show
from .._streams.scope import current_recording
from ._algorithms.compact import compress, coordinates, expand
from ._core.apply import apply
from ._core.array import Array, Scalar, routine, scalar_if_no_axes
from ._core.assign import assign, check_writable, filled, fitted, operate, reshaped
from ._core.checks import vouch
from ._core.deferred import current_work
from ._core.device import download
from ._core.dtypes import BOOL, INT64, NUMBERS
from ._core.elements import element_at, is_seen_by
from ._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError
from ._core.nodes import overlap
from ._core.operands import as_arrays, as_operand, context_of, first_array, host_array, is_data, uploaded
from ._core.shapes import Shape, broadcast, reshaped_strides
from ._core.table import COPY, operation
from ._core.views import stretched, with_axes
from ._gather import Index, Selection, gather, rows_at
from ._scatter import put_at, scatter


class _Key(NamedTuple):
    """A key, with all but its arrays applied."""

    view: Array
    arrays: list[tuple[Array, int, int]]  # each with its first axis in the view, and in the indexed array
    items: Sequence[Any]
    skipped: int | None  # the axes that its ellipsis stands for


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
            indices = as_arrays(x, host)[1]
            if host.dtype.kind != "b" and host.size:
                vouch(indices, max(int(host.max()) + 1, -int(host.min())))
            return indices
        raise ArrayIndexError(f"an array used as an index must hold integers or booleans, not {host.dtype}")
    if isinstance(item, Array):
        context_of([x, item])
        if isinstance(item, Scalar) and item._dtype.kind in "iu" and current_recording() is None:
            if current_work() is None:
                return item._number()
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
    return _Key(*_applied(x, key))


def _applied(
    x: Array, key: Any, is_read: bool = False
) -> tuple[Array, list[tuple[Array, int, int]], Sequence[Any], int | None]:
    """Loops index at every step, so only a key with more than integers, slices and None is read item by item first."""
    items: Sequence[Any] = key if isinstance(key, tuple) else (key,)
    lengths, steps, offset = x._shape, x._strides, x._offset
    shape: Shape = ()
    strides: Shape = ()
    arrays, axis, skipped = [], 0, None
    try:
        for item in items:
            if type(item) is int:
                length = lengths[axis]
                if not -length <= item < length:
                    raise ArrayIndexError(f"index {show(item)} is out of bounds for axis {axis} with size {length}")
                offset += item % length * steps[axis]
                axis += 1
            elif type(item) is slice:
                start, stop, step = item.indices(lengths[axis])
                length = stop - start if step == 1 else len(range(start, stop, step))
                shape += (length if length > 0 else 0,)
                strides += (steps[axis] * step if length > 1 else steps[axis],)
                offset += start * steps[axis] if length > 0 else 0
                axis += 1
            elif item is None:
                shape, strides = (*shape, 1), (*strides, 0)
            elif not is_read:
                break
            else:
                if item is not Ellipsis:
                    arrays.append((item, len(shape), axis))
                    kept = _axes_taken(item)
                elif skipped is None:
                    kept = skipped = len(lengths) - sum(map(_axes_taken, items))
                else:
                    raise ArrayIndexError("an index can have only one ellipsis (...)")
                if not 0 <= kept <= len(lengths) - axis:
                    raise IndexError
                if item is not Ellipsis and item._dtype.kind == "b":
                    _check_mask(item, x, axis)
                shape, strides = shape + lengths[axis : axis + kept], strides + steps[axis : axis + kept]
                axis += kept
        else:
            return x._view(shape + lengths[axis:], strides + steps[axis:], offset), arrays, items, skipped
    except (IndexError, TypeError, ValueError) as error:
        raise (error if isinstance(error, Error) else _explained(error, x, items, item)) from None
    return _applied(x, tuple([_item(x, item) for item in items]), is_read=True)


def _explained(error: Exception, x: Array, items: Sequence[Any], item: Any) -> Exception:
    if isinstance(error, IndexError):
        return ArrayIndexError(
            f"too many indices for an array of shape {x._shape}: {sum(map(_axes_taken, items))} were given"
        )
    if isinstance(error, TypeError):
        return ArrayTypeError(f"the parts of a slice must be integers or None, not {show(item)}")
    return ArrayValueError("the step of a slice cannot be zero")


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
    # If the arrays and the integers stand together, their axes take their place. Otherwise those come first.
    advanced = [position for position, item in enumerate(key.items) if type(item) is int or isinstance(item, Array)]
    before = key.items[: advanced[0]] if advanced[-1] - advanced[0] < len(advanced) else ()
    place = sum(key.skipped or 0 if item is Ellipsis else 1 for item in before)
    shape = (*rest._shape[:place], *together, *rest._shape[place:])
    strides = (*rest._strides[:place], *(0,) * len(together), *rest._strides[place:])
    placed = []
    for index in indices:
        front, back = (1,) * (place + len(together) - index.values.ndim), (1,) * (rest.ndim - place)
        values = reshaped(index.values, (*front, *index.values._shape, *back))
        # A mask's indices repeat if they are broadcast.
        placed.append(index._replace(values=values, from_mask=index.from_mask and index.values._shape == together))
    return Selection(view._view(shape, strides, view._offset), placed)


def _is_mask_of(key: Any, x: Array) -> bool:
    return type(key) is Array and key._dtype.kind == "b" and key._shape == x._shape != () and key._context is x._context


@routine
def get_item(x: Array, key: Any) -> Array:
    if type(key) is Array and key._dtype.kind in "iu" and key._shape and x._shape and key._context is x._context:
        return rows_at(x, key)
    if _is_mask_of(key, x):
        return compress(x, key)
    view, arrays, items, skipped = _applied(x, key)
    if not arrays:
        if view._shape or skipped is not None:
            return view
        element = element_at(view)  # It keeps its value, so `x[0], x[1] = x[1], x[0]` swaps.
        return apply(COPY, view) if element is None else element
    mask = arrays[0][0]
    if len(arrays) == 1 and mask._dtype.kind == "b" and mask._shape == view._shape != ():
        return compress(view, mask)
    found = gather(selection_of(_Key(view, arrays, items, skipped)))
    if found._shape and all(isinstance(one, Scalar) and one._dtype.kind != "b" for one, _, _ in arrays):
        return _Chosen(found, x, key)
    return scalar_if_no_axes(found) if skipped is None else found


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
    context = x._context
    if not (type(value) in NUMBERS or (isinstance(value, Array) and value._context is context)):
        if isinstance(value, (list, tuple, range)) and first_array(value) is None:
            value = uploaded(context, host_array(value, x._dtype), x._dtype)
        context_of([x, value := as_operand(value, context, x._dtype)])
    if isinstance(x, Scalar) and isinstance(key, Array) and key._dtype.kind == "b":
        # Libraries that are written to the standard, which has no scalars, mend their results through a mask.
        x = Array._view(x, (), (), x._offset)
        x._writable = True
    if not x._writable:
        check_writable(x)
    if _suits_put_at(x, given := key if type(key) is tuple else (key,), value):
        put_at(x, given, value)
        return
    view, arrays, items, skipped = _applied(x, key)
    if not arrays:
        if isinstance(value, Array):
            if value._shape and not view._shape and skipped is None:
                raise ArrayValueError(f"one element cannot be set to a sequence, of shape {value.shape}")
            if is_seen_by(value, view):  # `x[1:] += 1` ends by assigning a view to itself.
                return
        assign(view, value)
        return
    parsed, (mask, first, _) = _Key(view, arrays, items, skipped), arrays[0]
    if len(parsed.arrays) == 1 and mask._dtype.kind == "b" and mask.size and not np.ndim(value):
        # One value for all that a mask selects needs no count, and so no wait.
        if extra := view.ndim - first - mask.ndim:
            mask = reshaped(mask, (*mask._shape, *(1,) * extra))
        choice = operation(context, "where", BOOL, x._dtype, x._dtype)
        operate(choice, [mask, value, view], context, view._shape, view)
        return
    if len(arrays) == 1 and _is_mask_of(mask, view) and _can_expand(view, mask, value):
        expand(reshaped(view, (view.size,)), mask, value)
        return
    selection = selection_of(parsed)
    if isinstance(value, Array):
        value = stretched(fitted(value, selection.view._shape), selection.view._shape)
    scatter(selection, value, x)


def _can_expand(x: Array, mask: Array, value: Array) -> bool:
    is_a_vector = x.size > 0 and reshaped_strides(x._shape, x._strides, (x.size,)) is not None
    return is_a_vector and not overlap(value, x) and not overlap(mask, x)


def _suits_put_at(x: Array, key: tuple[Any, ...], value: Any) -> bool:
    if not (key and type(first := key[0]) is Array and len(key) <= len(x._shape)):
        return False
    for one in key:
        if not (type(one) is Array and one._dtype.kind in "iu" and one._shape == first._shape):
            return False
        if one._context is not x._context or one._allocation is x._allocation:
            return False
    is_apart = not isinstance(value, Array) or value._allocation is not x._allocation
    return is_apart and first._shape != () and 0 not in first._shape and 0 not in x._shape
