"""Packing truth values into the bits of bytes, and back."""

from __future__ import annotations

import functools
import operator
from typing import Any

from ..._errors import show
from .._core.array import Array, new_array
from .._core.assign import assign, converted, copied, filled, owning
from .._core.deferred import deferring
from .._core.dtypes import BOOL, UINT8
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array
from .._core.shapes import as_integer
from .._core.views import flat_or_along, section
from .ranges import arange

__all__ = ["packbits", "unpackbits"]


def _shifts(bitorder: Any) -> range:
    """The place in a byte of each of eight elements."""
    if bitorder not in ("big", "little"):
        kind = ArrayValueError if isinstance(bitorder, str) else ArrayTypeError
        raise kind(f"bitorder must be 'big' or 'little', not {show(bitorder)}")
    return range(8) if bitorder == "little" else range(7, -1, -1)


def _resized(x: Array, axis: int, length: int) -> Array:
    """Cut, or filled up with zeros."""
    if length <= x._shape[axis]:
        return x if length == x._shape[axis] else copied(section(x, axis, 0, length))
    result = filled(x._context, (*x._shape[:axis], length, *x._shape[axis + 1 :]), 0, x._dtype)
    assign(section(result, axis, 0, x._shape[axis]), x)
    return result


def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """A byte for every eight elements along an axis, with a bit set for each that is not zero."""
    x, shifts = as_array(a), _shifts(bitorder)
    if x._dtype.kind not in "biu":
        raise ArrayTypeError(f"packbits needs booleans or integers, not {x._dtype}")
    x, axis = flat_or_along(x, axis)
    x = _resized(x, axis, -(-x._shape[axis] // 8) * 8)
    eighths = [x[(*(slice(None),) * axis, slice(start, None, 8))] for start in range(8)]
    result = new_array(x._context, eighths[0]._shape, UINT8)
    with deferring():
        bits = (converted(converted(one, BOOL), UINT8) << shift for one, shift in zip(eighths, shifts, strict=True))
        assign(result, functools.reduce(operator.or_, bits))
    return result


def unpackbits(a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Array:
    """A 0 or 1 for each bit of some bytes along an axis. `count` is the length, or if negative what to leave off."""
    x, order = as_array(a), _shifts(bitorder)
    if x._dtype != UINT8:
        raise ArrayTypeError(f"unpackbits needs uint8, not {x._dtype}")
    x, axis = flat_or_along(x, axis)
    before, length, after = x._shape[:axis], 8 * x._shape[axis], x._shape[axis + 1 :]
    count = length if count is None else as_integer(count, "count")
    if count < -length:
        raise ArrayValueError(f"count is {count}, and there are only {length} bits to leave off")
    shifts = arange(order.start, order.stop, order.step, UINT8, device=x._context)[(slice(None), *(None,) * len(after))]
    bits = new_array(x._context, (*before, x._shape[axis], 8, *after), UINT8)
    with deferring():
        assign(bits, x[(*(slice(None),) * (axis + 1), None)] >> shifts & 1)
    return _resized(owning(bits, (*before, length, *after)), axis, count if count >= 0 else length + count)
