"""Copies and conversions on the device. Inside `deferring()` they are put off like any elementwise work."""

from __future__ import annotations

import contextlib
from typing import Any

from .array import Array
from .deferred import lock
from .device import Context, deferred_work
from .dtypes import DType
from .errors import ArrayValueError
from .nodes import Node, computed, elements, launches_of, number, own
from .shapes import Shape, broadcast_strides, c_strides, reshaped_strides


def nodes_of(operands: list[Any], dtypes: tuple[DType, ...], target: Array | None = None) -> list[Node]:
    """The present values of arrays and numbers, as these dtypes. They are for `created`, or for `store` to `target`."""
    work = deferred_work()
    with lock if work is not None else contextlib.nullcontext():
        if work is not None:
            work.prepare(operands if target is None else [*operands, target])
        read = elements if work is None else work.node
        return [
            read(x).to(dtype) if isinstance(x, Array) else number(x, dtype)
            for x, dtype in zip(operands, dtypes, strict=True)
        ]


def created(context: Context, shape: Shape, node: Node) -> Array:
    if (work := deferred_work()) is None:
        return computed(context, shape, node)
    with lock:
        return work.new(context, shape, c_strides(shape), own(node))  # type: ignore[no-any-return]


def store(target: Array, node: Node) -> None:
    if (work := deferred_work()) is None:
        launches_of([(target, node)])[0]()
    else:
        with lock:
            work.update(target, own(node))


def check_writable(target: Array) -> None:
    if target._is_broadcast:
        raise ArrayValueError(
            f"the array of shape {target._shape} is a broadcast view, whose elements share memory, so it is "
            "read-only: write to a copy()"
        )


def fitted(value: Array, shape: Shape) -> Array:
    """A value that can be assigned to a shape. NumPy lets it have more axes, if they come first and have length 1."""
    extra = value.ndim - len(shape)
    if extra > 0 and value._shape[:extra] == (1,) * extra:
        value = value._view(value._shape[extra:], value._strides[extra:], value._offset)
    broadcast_strides(value._shape, value._strides, shape)
    return value


def assign(target: Array, value: Any) -> None:
    """Copy an array of the same context, or a number, to all of `target`."""
    check_writable(target)
    if isinstance(value, Array):
        value = fitted(value, target._shape)
    store(target, *nodes_of([value], (target._dtype,), target))


def copied(x: Array, dtype: DType | None = None) -> Array:
    """A new array in C order."""
    return created(x._context, x._shape, *nodes_of([x], (x._dtype if dtype is None else dtype,)))


def converted(x: Array, dtype: DType) -> Array:
    return x if x._dtype == dtype else copied(x, dtype)


def contiguous(x: Array, dtype: DType | None = None) -> Array:
    return x if x._is_contiguous and (dtype is None or x._dtype == dtype) else copied(x, dtype)


def reshaped(x: Array, shape: Shape) -> Array:
    """The same elements in a shape of the same size: a view where the strides allow that."""
    strides = reshaped_strides(x._shape, x._strides, shape)
    return copied(x)._view(shape, c_strides(shape), 0) if strides is None else x._view(shape, strides, x._offset)


def filled(context: Context, shape: Shape, value: Any, dtype: DType) -> Array:
    return created(context, shape, *nodes_of([value], (dtype,)))
