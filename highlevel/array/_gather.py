"""Checking arrays of indices, and reading the elements at their places. Nearly all is done by the map kernel."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

from .._codegen.expressions import Value, convert, where
from .._codegen.types import LONG
from .._streams.scope import current_recording
from ._algorithms.take import suits_take, take
from ._core.array import Array, new_array
from ._core.checks import Alarm, bound_of, highest_and_lowest, is_vouched_for, note_passed, set_by
from ._core.device import Context
from ._core.dtypes import BOOL, INT64, UINT64, DType
from ._core.errors import ArrayIndexError, ArrayValueError
from ._core.graph import Operation
from ._core.nodes import Node, applied, elements, number, places, pointer, run
from ._core.repeating import repeatable
from ._core.shapes import Shape, broadcast, broadcast_strides


def _outside(index: Value, length: Value) -> Value:
    return (index < -length) | (index >= length)


def _shift(index: Value, length: Value, stride: Value) -> Value:
    """A bad index adds so much less than nothing that the position is negative, whatever the other indices add."""
    return where(_outside(index, length), -(1 << 56), where(index < 0, index + length, index) * stride)


_LOCATE = Operation("index", (INT64, INT64, INT64), INT64, _shift)
_SATURATE = Operation("index", (UINT64,), INT64, lambda index: convert(LONG, index, "convert_{}_sat"))
_OUTSIDE = Operation("index", (INT64, INT64), BOOL, _outside)
_ADD = Operation("index", (INT64, INT64), INT64, operator.add)


@cache
def _read(dtype: DType) -> Operation:
    return Operation("take", (dtype, INT64), dtype, lambda p, at: where(at >= 0, p[at], 0))


class Index(NamedTuple):
    """Indices along one axis of an array."""

    values: Array  # with as many axes as the selection, and broadcastable to it
    length: int
    stride: int
    axis: int  # for messages
    from_mask: bool = False  # Then all are in range, and none repeats.

    def node(self) -> Node:
        values = elements(self.values)
        return applied(_SATURATE, values) if values.dtype == UINT64 else values.to(INT64)


class Selection(NamedTuple):
    """Elements of an array: a view, with the place of each element shifted by the indices."""

    view: Array
    indices: Sequence[Index]

    @property
    def index_shape(self) -> Shape:
        return broadcast(*(index.values._shape for index in self.indices))

    def positions(self) -> Node:
        start = places(self.view)
        return located(self.indices, [index.stride for index in self.indices], start)


def located(indices: Sequence[Index], strides: Sequence[int], *start: Node) -> Node:
    shifts = [
        applied(_LOCATE, index.node(), number(index.length, INT64), number(stride, INT64))
        for index, stride in zip(indices, strides, strict=True)
    ]
    return reduce(lambda a, b: applied(_ADD, a, b), [*start, *shifts])


class _Check:
    """Nodes that look for an index out of range, and the wait for their verdict. Indices that passed once need none."""

    def __init__(self, context: Context, indices: Sequence[Index]) -> None:
        self.indices = [one for one in indices if not one.from_mask]
        self._doubted = [
            (one.values, bound_of(one.values, one.length))
            for one in self.indices
            if not is_vouched_for(one.values, one.length)
        ]
        self.alarm = Alarm(context) if self.indices else None

    def is_needed(self) -> bool:
        return bool(self._doubted)

    def wait(self) -> None:
        if self.alarm is None:
            return
        if not self._doubted:
            self.alarm.drop()
            return
        self.alarm.wait(self.error)
        if current_recording() is None:  # A recording has checked nothing yet.
            for values, bound in self._doubted:
                note_passed(values, bound)

    def error(self, at_once: bool) -> Exception:
        """In a replay the indices may have changed since, so their values are not quoted."""
        for index in self.indices if at_once else ():
            for value in highest_and_lowest(index.values):
                if not -index.length <= value < index.length:
                    return ArrayIndexError(
                        f"index {value} is out of bounds for axis {index.axis} with size {index.length}"
                    )
        axes = " or ".join(f"axis {index.axis} with size {index.length}" for index in self.indices)
        return ArrayIndexError(f"a recorded index was out of bounds for {axes}, and was skipped")


def _checking(indices: Sequence[Index], flag: Array) -> list[Node]:
    doubted = [index for index in indices if not index.from_mask]
    return [set_by(flag, applied(_OUTSIDE, index.node(), number(index.length, INT64))) for index in doubted]


def apart(indices: Sequence[Index]) -> list[Any]:
    """As a routine takes them that is to be repeated: a tuple of all their numbers, and then each one's array."""
    return [tuple([int(n) for index in indices for n in index[1:]]), *[index.values for index in indices]]


def together(numbers: tuple[Any, ...], *arrays: Array) -> list[Index]:
    return [Index(values, *numbers[4 * i : 4 * i + 4]) for i, values in enumerate(arrays)]


def no_result(context: Context) -> Array:
    """The result of a routine that only writes. Without one it could not be repeated."""
    return new_array(context, (0,), BOOL)


def gather(selection: Selection) -> Array:
    view = selection.view
    if 0 in view._shape:
        check_indices(selection)
        return new_array(view._context, view._shape, view._dtype)
    check = _Check(view._context, selection.indices)
    result = _gathered(view, None if check.alarm is None else check.alarm.flag, *apart(selection.indices))
    check.wait()
    return result


@repeatable
def _gathered(view: Array, flag: Array | None, *parts: Any) -> Array:
    result, indices = new_array(view._context, view._shape, view._dtype), together(*parts)
    values = applied(_read(view._dtype), pointer(view), Selection(view, indices).positions())
    run(view._context, view._shape, [result], [values], [] if flag is None else _checking(indices, flag))
    return result


def rows_at(x: Array, indices: Array) -> Array:
    """`x[indices]`, the commonest gather, by a way that can be repeated."""
    if 0 in x._shape or 0 in indices._shape:
        return gather(_along(x, indices, 0, False))
    check = _Check(x._context, [Index(indices, x._shape[0], 0, 0)])
    result = _rows_at(x, indices, check.alarm.flag)  # type: ignore[union-attr]
    check.wait()
    return result


@repeatable
def _rows_at(x: Array, indices: Array, flag: Array) -> Array:
    if suits_take(x, indices):
        return take(x, indices, flag)
    view, placed = _along(x, indices, 0, False)
    return _gathered(view, flag, *apart(placed))


@repeatable
def taken(x: Array, indices: Array, axis: int = 0) -> Array:
    """NumPy's `take` for indices that are known to be in range, so it does not wait."""
    return gather(_along(x, indices, axis, True))


def _along(x: Array, indices: Array, axis: int, in_range: bool) -> Selection:
    (before, after), count = (x._shape[:axis], x._shape[axis + 1 :]), indices.ndim
    strides = (*x._strides[:axis], *(0,) * count, *x._strides[axis + 1 :])
    view = Array._view(x, (*before, *indices._shape, *after), strides, x._offset)
    values = indices[(*(None,) * len(before), ..., *(None,) * len(after))]
    return Selection(view, [Index(values, x._shape[axis], x._strides[axis], axis, in_range)])


def along_axis(x: Array, indices: Array, axis: int, in_range: bool = False) -> Selection:
    """For each line along an axis, its elements at the indices in the matching line. Trusted ones are only read."""
    if indices.ndim != x.ndim:
        raise ArrayValueError(f"indices of shape {indices._shape} need as many axes as the array of shape {x._shape}")
    lines = (*x._shape[:axis], 1, *x._shape[axis + 1 :])
    try:
        shape = broadcast(lines, indices._shape)
    except ArrayValueError:
        raise ArrayIndexError(f"indices of shape {indices._shape} do not match shape {x._shape}") from None
    strides = broadcast_strides(lines, (*x._strides[:axis], 0, *x._strides[axis + 1 :]), shape)
    return Selection(
        x._view(shape, strides, x._offset), [Index(indices, x._shape[axis], x._strides[axis], axis, in_range)]
    )


def check_indices(selection: Selection) -> None:
    check_all(selection.view._context, selection.index_shape, selection.indices)


def check_all(context: Context, shape: Shape, indices: Sequence[Index]) -> None:
    """Raise if one is out of range. They broadcast to the shape."""
    check = _Check(context, () if 0 in shape else indices)
    if check.is_needed():
        _look_at(check.alarm.flag, shape, *apart(check.indices))  # type: ignore[union-attr]
    check.wait()


@repeatable
def _look_at(flag: Array, shape: Shape, *parts: Any) -> Array:
    run(flag._context, shape, [], [], _checking(together(*parts), flag))
    return no_result(flag._context)
