"""Elementwise functions that are no ufuncs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core.apply import apply
from .._core.array import Array, Scalar, new_array, routines, scalar_if_no_axes
from .._core.assign import check_out, converted, copied, delivered, filled, strides_for
from .._core.deferred import deferring
from .._core.dtypes import INT64, UINT64
from .._core.errors import ArrayTypeError, ArrayValueError, Overridden
from .._core.operands import as_array, as_arrays, as_operand, context_of
from .._core.repeating import repeatable
from .._core.shapes import as_integer
from .._core.table import FUNCTIONS
from .._core.views import complex_parts, read_only
from .elementwise import maximum, minimum, positive, rint

__all__ = ["around", "clip", "imag", "real", "round", "where"]


def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    """x where the condition holds, and y elsewhere. Without those, it is `nonzero`."""
    if x is None and y is None:
        return routines.nonzero(condition)
    if x is None or y is None:
        raise ArrayValueError("where takes both x and y, or neither. For a missing value there is nan, and not None")
    try:
        chosen = apply(FUNCTIONS["where"], condition, x, y)
    except Overridden:  # This is no ufunc, so what has its own way only with those, as a pandas Series has, is data.
        context = context_of(given := (condition, x, y))
        chosen = apply(FUNCTIONS["where"], *[as_operand(one, context) for one in given])
    return chosen if chosen._shape else copied(chosen)


def _part(val: Any, which: int) -> Array:
    x = as_array(val)
    if x.dtype.kind == "c":
        part = complex_parts(x)[which]
    else:
        part = read_only(filled(x.device, x.shape, 0, x.dtype)) if which else x
    is_number = isinstance(x, Scalar) or np.isscalar(val)
    return scalar_if_no_axes(part) if is_number else part


def real(val: Any) -> Array:
    """A view of the real parts. A real array is its own."""
    return _part(val, 0)


def imag(val: Any) -> Array:
    """A view of the imaginary parts. Those of a real array are zeros, which cannot be written."""
    return _part(val, 1)


def clip(
    a: Any,
    min: Any = None,
    max: Any = None,
    out: Array | None = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
    **kwargs: Any,
) -> Array:
    """The values kept between two bounds. None is no bound. Further keywords are those of a ufunc."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ArrayValueError("a bound is given twice: min and max are other names of a_min and a_max")
    low, high = a_min if min is None else min, a_max if max is None else max
    x = as_arrays(a, *[bound for bound in (low, high) if isinstance(bound, Array)])[0]
    if x.dtype.kind in "iu":  # A bound that the dtype cannot reach is none.
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    options = kwargs if out is None else {**kwargs, "out": out}
    if low is None or high is None:
        return (
            positive(x, **options)
            if low is high
            else maximum(x, low, **options)
            if high is None
            else minimum(x, high, **options)
        )
    if not kwargs:
        return apply(FUNCTIONS["clip"], x, low, high, target=None if out is None else check_out(out))
    with deferring():
        return minimum(maximum(x, low), high, **options)


@repeatable
def round(a: Any, decimals: int = 0, out: Array | None = None) -> Array:
    """Rounded to so many decimal places. Halves go to the even digit."""
    x, decimals = as_array(a), as_integer(decimals, "decimals")
    if x.dtype.kind == "b" and decimals:
        raise ArrayTypeError("booleans have no decimal places to round to")
    if x.dtype.kind == "c" and decimals:
        result = new_array(x.device, x.shape, x.dtype, strides_for(x, "K"))
        for target, part in zip(complex_parts(result), complex_parts(x), strict=True):
            round(part, decimals, target)
        return delivered(result, out)
    with deferring():
        return delivered((_round_integers if x.dtype.kind in "iu" else _round_reals)(x, decimals), out)


around = round


def _round_reals(x: Array, decimals: int) -> Any:
    scale = 10.0 ** abs(decimals) if abs(decimals) < 309 else math.inf
    return rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale if decimals else rint(x)


def _round_integers(x: Array, decimals: int) -> Array:
    """Without floats, which on some devices are only single."""
    wide = INT64 if x.dtype.kind == "i" else UINT64
    if decimals >= 0:
        return copied(x, None, "K")
    if decimals < -19 or (scale := 10**-decimals) > np.iinfo(wide).max:
        return x * 0
    steps, rest = divmod(converted(x, wide), scale)
    goes_up = (rest > scale // 2) | (rest == scale // 2) & (steps & 1 == 1)
    return converted((steps + goes_up) * scale, x.dtype)
