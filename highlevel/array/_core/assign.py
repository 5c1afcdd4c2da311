"""Copies and conversions on the device. Inside `deferring()` they are put off like any elementwise work."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .array import Array
from .deferred import current_work
from .device import Context
from .dtypes import DType, pack_number
from .errors import ArrayValueError
from .graph import Operation
from .nodes import applied_to, computed, launches_of
from .shapes import Shape, broadcast_strides, c_strides, reshaped_strides
from .table import cast


def operate(
    operation: Operation, operands: Sequence[Any], context: Context, shape: Shape, target: Array | None = None
) -> Array:
    """An operation on arrays and numbers, into a new array or into `target`."""
    pairs = zip(operands, operation.inputs, strict=True)
    packed = [x if isinstance(x, Array) else pack_number(dtype, x) for x, dtype in pairs]
    if (work := current_work()) is not None:
        return work.add(operation, packed, context, shape, target)
    if target is None:
        return computed(context, shape, applied_to(operation, packed))
    launches_of([(target, applied_to(operation, packed).to(target._dtype))])[0]()
    return target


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
    operate(cast(target._dtype, target._dtype), [value], target._context, target._shape, target)


def copied(x: Array, dtype: DType | None = None) -> Array:
    """A new array in C order."""
    return operate(cast(x._dtype, x._dtype if dtype is None else dtype), [x], x._context, x._shape)


def converted(x: Array, dtype: DType) -> Array:
    return x if x._dtype == dtype else copied(x, dtype)


def contiguous(x: Array, dtype: DType | None = None) -> Array:
    return x if x._is_contiguous and (dtype is None or x._dtype == dtype) else copied(x, dtype)


def reshaped(x: Array, shape: Shape) -> Array:
    """The same elements in a shape of the same size: a view where the strides allow that."""
    strides = reshaped_strides(x._shape, x._strides, shape)
    return copied(x)._view(shape, c_strides(shape), 0) if strides is None else x._view(shape, strides, x._offset)


def filled(context: Context, shape: Shape, value: Any, dtype: DType) -> Array:
    return operate(cast(dtype, dtype), [value], context, shape)
