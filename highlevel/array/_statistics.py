"""Sums, extremes, moments and running totals."""

from __future__ import annotations

import math
import numbers
from typing import Any

from .._errors import show
from .._values.hints import TypeLike
from ._algorithms.reduce import reduce_with
from ._algorithms.scan import scan_with
from ._core.array import Array, Axes, new_array, routine
from ._core.assign import assign, converted
from ._core.deferred import deferring
from ._core.dtypes import BOOL, INT64, UINT64, DType, as_dtype
from ._core.errors import ArrayTypeError, ArrayValueError
from ._core.operands import as_array
from ._core.shapes import as_axes, as_axis
from ._core.table import operation
from ._core.traits import traits
from ._elementwise import sqrt, square
from ._manipulation import complex_parts, reshape

_WIDENED = {"b": INT64, "i": INT64, "u": UINT64}


@routine
def sum(x: Array, /, *, axis: Axes = None, dtype: TypeLike | None = None, keepdims: bool = False) -> Array:
    """The sum along some axes, as accurate as a pairwise one. Integers are added in 64 bits."""
    x = as_array(x)
    return _reduce("sum", "add", x, _total_dtype(x, dtype), axis, keepdims, 0)


@routine
def prod(x: Array, /, *, axis: Axes = None, dtype: TypeLike | None = None, keepdims: bool = False) -> Array:
    """The product along some axes. Integers are multiplied in 64 bits."""
    x = as_array(x)
    return _reduce("prod", "multiply", x, _total_dtype(x, dtype), axis, keepdims, 1)


@routine
def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The smallest element along some axes, or NaN if there is one."""
    x = as_array(x)
    return _reduce("min", "minimum", x, x.dtype, axis, keepdims)


@routine
def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest element along some axes, or NaN if there is one."""
    x = as_array(x)
    return _reduce("max", "maximum", x, x.dtype, axis, keepdims)


@routine
def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element along some axes is zero."""
    return _reduce("all", "logical_and", as_array(x), BOOL, axis, keepdims, True)


@routine
def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether some element along some axes is not zero."""
    return _reduce("any", "logical_or", as_array(x), BOOL, axis, keepdims, False)


@routine
def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The arithmetic mean along some axes. That of integers has the default real dtype."""
    x = as_array(x)
    return _reduce("mean", "add", x, _moment_dtype(x), axis, keepdims, 0) / float(_count(x, axis))


@routine
def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The variance along some axes: the squared distances from the mean, summed, over `n - correction`."""
    x = as_array(x)
    if not isinstance(correction, numbers.Real):
        raise ArrayTypeError(f"correction must be a real number, not {show(correction)}")
    if x.dtype.kind == "c":
        real, imaginary = (var(part, axis=axis, correction=correction, keepdims=keepdims) for part in complex_parts(x))
        return real + imaginary
    centre, freedom = mean(x, axis=axis, keepdims=True), _count(x, axis) - float(correction)
    with deferring():
        squares = _reduce("var", "add", square(converted(x, centre.dtype) - centre), centre.dtype, axis, keepdims, 0)
    return squares / (freedom if freedom > 0 else math.nan)


@routine
def std(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The standard deviation along some axes, which is the root of `var`."""
    return sqrt(var(x, axis=axis, correction=correction, keepdims=keepdims))


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: TypeLike | None = None, include_initial: bool = False
) -> Array:
    """The running sums along an axis, after a 0 with `include_initial`."""
    return _accumulate("cumulative_sum", "add", as_array(x), axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: TypeLike | None = None, include_initial: bool = False
) -> Array:
    """The running products along an axis, after a 1 with `include_initial`."""
    return _accumulate("cumulative_prod", "multiply", as_array(x), axis, dtype, 1 if include_initial else None)


@routine
def cumsum(x: Array, /, axis: int | None = None, dtype: TypeLike | None = None) -> Array:
    """NumPy's `cumsum`: like `cumulative_sum`, but without an axis it runs through all elements."""
    x = as_array(x)
    return _accumulate("cumsum", "add", reshape(x, (-1,)) if axis is None else x, axis, dtype, None)


def cumprod(a: Array, axis: int | None = None, dtype: TypeLike | None = None) -> Array:
    """NumPy's `cumprod`, which is reached only through NumPy."""
    return cumulative_prod(reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype)


def _reduce(
    label: str, name: str, x: Array, dtype: DType, axis: Axes, keepdims: bool, identity: int | None = None
) -> Array:
    combine = operation(x.device, name, dtype, dtype)
    return reduce_with(combine, x, as_axes(axis, x.ndim), keepdims, identity, in_order=False, label=label)


def _accumulate(label: str, name: str, x: Array, axis: int | None, dtype: Any, initial: int | None) -> Array:
    if axis is None and x.ndim > 1:
        raise ArrayValueError(f"{label} needs an axis for an array of shape {x.shape}")
    x = x if x.ndim else reshape(x, (1,))
    axis, dtype = as_axis(0 if axis is None else axis, x.ndim), _total_dtype(x, dtype)
    combine = operation(x.device, name, dtype, dtype)
    if initial is None:
        return scan_with(combine, x, axis, in_order=False, label=label)
    result = new_array(x.device, (*x.shape[:axis], x.shape[axis] + 1, *x.shape[axis + 1 :]), dtype)
    before = (slice(None),) * axis
    assign(result[(*before, slice(1), ...)], initial)
    scan_with(combine, x, axis, into=result[(*before, slice(1, None), ...)], in_order=False, label=label)
    return result


def _total_dtype(x: Array, asked: Any) -> DType:
    return _WIDENED.get(x.dtype.kind, x.dtype) if asked is None else as_dtype(asked, x.device)


def _moment_dtype(x: Array) -> DType:
    return x.dtype if x.dtype.kind in "fc" else traits(x.device).real


def _count(x: Array, axis: Axes) -> int:
    return math.prod(x.shape[one] for one in as_axes(axis, x.ndim))
