"""Copies and conversions on the device. Inside `deferring()` they are put off like any elementwise work."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..._data.strided import is_packed
from ..._errors import show
from ..._streams.scope import current_recording
from .array import Array, Scalar, context_of, scalar_if_no_axes
from .deferred import current_work
from .device import Context
from .dtypes import BOOL, FLOAT16, DType, check_cast, computed_as, pack_number
from .errors import ArrayTypeError, ArrayValueError
from .graph import Operation
from .nodes import apart_from, applied_to, computed, run
from .shapes import Shape, broadcast_strides, c_strides, reshaped_strides, strides_in_order
from .shortcuts import as_chosen, quickly
from .table import cast, copy_of
from .traits import traits


def operate(
    operation: Operation,
    operands: Sequence[Any],
    context: Context,
    shape: Shape,
    target: Array | None = None,
    strides: Shape | None = None,
) -> Array:
    """An operation on arrays and numbers, into `target`, or into a new array that is by default in C order."""
    layout = shape, strides or c_strides(shape)
    if (result := quickly(as_chosen, operation, operands, target, context, layout)) is not None:
        return result
    pairs = zip(operands, operation.inputs, strict=True)
    packed = [x if isinstance(x, Array) else pack_number(dtype, x) for x, dtype in pairs]
    if (work := current_work()) is not None:
        return work.add(as_chosen, operation, packed, target, context, layout)  # type: ignore[return-value]
    if target is None:
        return computed(context, shape, applied_to(operation, packed), strides)
    node = applied_to(operation, [apart_from(target, x) for x in packed])
    run(context, target._shape, [target], [node.to(target._dtype)])
    return target


def check_writable(target: Array) -> None:
    if isinstance(target, Scalar):
        raise ArrayTypeError("a scalar cannot be changed: xp.array() makes an array of it, which can")
    if not target._writable:
        advice = "as a broadcast view or a diagonal is: write to a copy()"
        if current_recording() is not None:
            advice += ". In a recording, write to what a scalar chooses through one index, as in `m[i, 1:] += 1`"
        raise ArrayValueError(f"the array of shape {target._shape} is read-only, {advice}")


def check_out(out: Any, shape: Shape | None = None) -> Array:
    """What a user gave as `out`, which must be an array of ours that can be written."""
    if not isinstance(out, Array):
        advice = ". For NumPy to do this on the host, pass it array.get()" if isinstance(out, np.ndarray) else ""
        raise ArrayTypeError(f"out must be an array on the device, not {show(out)}{advice}")
    check_writable(out)
    if shape is not None and out._shape != shape:
        raise ArrayValueError(f"the result has shape {shape}, and out has shape {out._shape}")
    return out


def delivered(result: Array, out: Any = None, casting: str = "same_kind") -> Array:
    """A function's new result: written to `out` if there is one, and otherwise a scalar if it has no axes."""
    if out is None:
        return scalar_if_no_axes(result)
    check_out(out, result._shape)
    context_of([result, out])
    check_cast(result._dtype, out._dtype, casting, "the result")
    assign(out, result)
    return out  # type: ignore[no-any-return]


def fitted(value: Array, shape: Shape) -> Array:
    """A value that can be assigned to a shape. NumPy lets it have more axes, if they come first and have length 1."""
    extra = value.ndim - len(shape)
    if extra > 0 and value._shape[:extra] == (1,) * extra:
        value = value._view(value._shape[extra:], value._strides[extra:], value._offset)
    broadcast_strides(value._shape, value._strides, shape)
    return value


def assign(target: Array, value: Any) -> None:
    """Copy an array of the same context, or a number, to all of `target`."""
    if not target._writable:
        check_writable(target)
    if isinstance(value, Array) and value._shape and value._shape != target._shape:
        value = fitted(value, target._shape)
    copy = copy_of(target._dtype)
    if quickly(as_chosen, copy, (value,), target, None, None) is None:
        operate(copy, [value], target._context, target._shape, target)


def copied(x: Array, dtype: DType | None = None, order: str = "C") -> Array:
    """A new array, in one of NumPy's orders."""
    strides = None if order == "C" else strides_for(x, order)
    return operate(cast(x._dtype, x._dtype if dtype is None else dtype), [x], x._context, x._shape, None, strides)


def memory_order(x: Array, order: str) -> list[int]:
    """The axes from the slowest to the fastest, in order "C" or "F", or by "A" or "K" from how `x` lies."""
    return list(_memory_order(x._shape, x._strides, order))


def _memory_order(shape: Shape, strides: Shape, order: str) -> Sequence[int]:
    axes = range(len(shape))
    if order == "C" or (order != "F" and is_packed(shape, strides)):
        return axes
    if order == "F" or is_packed(shape[::-1], strides[::-1]):
        return axes[::-1]
    return axes if order == "A" else sorted(axes, key=lambda axis: -abs(strides[axis]))


def strides_for(x: Array, order: str) -> Shape:
    return _strides_for(x._shape, x._strides, order)


@lru_cache(maxsize=1024)
def _strides_for(shape: Shape, strides: Shape, order: str) -> Shape:
    return strides_in_order(shape, _memory_order(shape, strides, order))


def computable(x: Array) -> Array:
    """For an algorithm that reads the memory itself: halves as floats, and booleans as just 0 and 1."""
    return copied(x, computed_as(x._dtype)) if x._dtype in (BOOL, FLOAT16) else x


def converted(x: Array, dtype: DType) -> Array:
    return x if x._dtype == dtype else copied(x, dtype)


def as_inexact(x: Array) -> Array:
    """Integers and booleans as the device's widest reals."""
    return x if x._dtype.kind in "fc" else copied(x, traits(x._context).real)


def contiguous(x: Array, dtype: DType | None = None) -> Array:
    return x if x._is_contiguous and (dtype is None or x._dtype == dtype) else copied(x, dtype)


def reshaped(x: Array, shape: Shape) -> Array:
    """The same elements in a shape of the same size: a view where the strides allow that."""
    strides = reshaped_strides(x._shape, x._strides, shape)
    return owning(copied(x), shape) if strides is None else x._view(shape, strides, x._offset)


def owning(new: Array, shape: Shape, strides: Shape | None = None) -> Array:
    """A new array's memory in another shape, as an array that is no view."""
    result = new._view(shape, strides or c_strides(shape), 0)
    result._base = None
    return result


def filled(context: Context, shape: Shape, value: Any, dtype: DType, strides: Shape | None = None) -> Array:
    return operate(cast(dtype, dtype), [value], context, shape, None, strides)
