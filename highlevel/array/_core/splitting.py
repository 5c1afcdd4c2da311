"""Doubles of the host that meet integers on a device without doubles.

An upload would round them to single precision. So they stay on the host, and go up as an integer and a rest.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .array import Array, HostArray
from .device import Context
from .dtypes import BOOL, DOUBLES, UINT8, DType, common_dtype
from .flat import flatiter
from .operands import as_operand, first_array, host_array, is_data, operand_type, overrides
from .traits import traits


class Split(NamedTuple):
    """A NaN counts as beyond the largest integer, where a sort puts it."""

    whole: HostArray  # the nearest integer that the dtype has
    rest: HostArray
    side: HostArray  # of `whole` that the number is on, as the float32 -0.5, 0, 0.5 or NaN


def split(doubles: HostArray, integers: DType) -> Split:
    dtype = UINT8 if integers == BOOL else integers
    limits = np.iinfo(dtype)
    with np.errstate(all="ignore"):
        nearest, is_nan = np.rint(doubles.real), np.isnan(doubles)
        is_high = is_nan | (nearest >= float(limits.max + 1))
        whole = np.where(is_high, 0, np.maximum(nearest, float(limits.min))).astype(dtype)
        rest = np.where(is_high, doubles - float(limits.max + 1) + 1, doubles - whole)
        side = np.where(is_nan, np.nan, np.sign(np.where(rest.real == 0, rest.imag, rest.real)) / 2)
    return Split(np.where(is_high, dtype.type(limits.max), whole), rest, side.astype(np.float32))


def host_doubles(x: Any) -> HostArray | None:
    """Its values, if it is on the host and has doubles."""
    if isinstance(x, (Array, flatiter)) or not is_data(x) or overrides(x, "__array_function__"):
        return None
    if isinstance(x, (list, tuple)) and first_array(x) is not None:
        return None
    host = host_array(x)
    return host if host.dtype.newbyteorder("=") in DOUBLES else None


def operand_pair(context: Context, a: Any, b: Any) -> tuple[Any, Any]:
    """`as_operand` of both. But doubles that it would round, beside integers, become an array of NumPy's."""
    first, second = (None, None) if traits(context).fp64 else (host_doubles(a), host_doubles(b))
    if first is None:
        a = as_operand(a, context)
    if second is None:
        b = as_operand(b, context)
    if first is not None:
        a = first if second is None and _has_integers(b) else as_operand(a, context)
    if second is not None:
        b = second if first is None and _has_integers(a) else as_operand(b, context)
    return a, b


def _has_integers(x: Any) -> bool:
    return -(1 << 63) <= x < 1 << 63 if type(x) is int else dtype_of(x).kind in "biu"


def dtype_of(x: Any) -> DType:
    """Of an operand, as an array would have it without doubles."""
    return common_dtype((operand_type(x),), False)
