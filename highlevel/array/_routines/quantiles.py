"""Medians and quantiles. They never change their input, whatever `overwrite_input` allows."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms.scan import scan_with
from .._core.array import Array, Axes, context_of, new_array
from .._core.assign import assign, converted, delivered, filled, owning
from .._core.checks import refuse_where
from .._core.deferred import deferring
from .._core.dtypes import FLOAT64, INT64, DType, computed_as, known_dtype, promote
from .._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_array, uploaded
from .._core.repeating import repeatable
from .._core.shapes import Shape, as_axes
from .._core.table import operation
from .._core.traits import traits
from .._core.views import stretched, with_last
from .arithmetic import where
from .elementwise import isfinite, isnan, maximum
from .parameters import on_either_side, refuse_if
from .sorting import at_ranks, few_integers, sorted_rows, taken_from_rows
from .statistics import Sample, weights_for
from .sums import cumsum, max, sum

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Hyndman and Fan's continuous methods, by their alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")  # Their results are elements.
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_PLOTTING_POSITIONS, *_PICKING)


@repeatable
def median(
    a: Any, axis: Axes = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle element along some axes, or the mean of the two. It is NaN if there is one."""
    return _median(as_array(a), axis, out, keepdims, False)


@repeatable
def nanmedian(
    a: Any, axis: Axes = None, out: Array | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """`median` of the elements that are not NaN."""
    return _median(as_array(a), axis, out, keepdims, True)


def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """The values below which the shares `q` of the elements lie, by any of NumPy's methods. The axes of `q` come first.

    It waits to check weights, and a `q` that is on the device.
    """
    return _quantile(a, q, 1, axis, out, method, keepdims, weights, False)


def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """`quantile`, with `q` from 0 to 100."""
    return _quantile(a, q, 100, axis, out, method, keepdims, weights, False)


def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """`quantile` of the elements that are not NaN."""
    return _quantile(a, q, 1, axis, out, method, keepdims, weights, True)


def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """`percentile` of the elements that are not NaN."""
    return _quantile(a, q, 100, axis, out, method, keepdims, weights, True)


def _rows(x: Array, axes: Shape) -> Array:
    """A matrix with a row for each result."""
    rows = with_last(x, sorted(axes))
    return rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1])


def _shape(x: Array, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if axis in axes else n for axis, n in enumerate(x.shape) if keepdims or axis not in axes)


def _lengths(rows: Array, skips_nans: bool) -> Any:
    """How many elements count: a number, or a column. A row of NaNs keeps one, which is then its result."""
    if not (skips_nans and rows.dtype.kind in "fc"):
        return rows.shape[1]
    with deferring():
        return maximum(sum(rows == rows, 1, keepdims=True), 1)


def _spoiled(rows: Array, values: Array, skips_nans: bool) -> Array:
    """The values, but NaN for each row that has one."""
    if skips_nans or rows.dtype.kind not in "fc":
        return values
    return where(isnan(max(rows, 1, keepdims=True)), math.nan, values)  # type: ignore[no-any-return]


def _neighbours(rows: Array, lower: Any, upper: Any) -> tuple[Array, Array]:
    """The elements of two ranks: numbers, or matrices on either side."""
    if isinstance(lower, Array):
        ranks = new_array(rows.device, (*lower.shape, 2), INT64)
        assign(ranks[..., 0], lower)
        assign(ranks[..., 1], upper)
        ranks = ranks.reshape(len(lower), 2 * lower.shape[1])
    elif np.ndim(lower):
        ranks = uploaded(rows.device, np.stack([lower, upper], -1).reshape(1, -1), INT64)
    else:
        ranks = few_integers(rows.device, [int(lower), int(upper)])[None]
    found = at_ranks(rows, ranks)
    return found[:, ::2], found[:, 1::2]


def _median(x: Array, axis: Axes, out: Any, keepdims: bool, skips_nans: bool) -> Array:
    if x.size == 0:
        return Sample("median", x, axis).mean(None, out, keepdims)
    axes, dtype = as_axes(axis, x.ndim), promote(x.device, x.dtype, float)
    rows = _rows(x, axes)
    n = _lengths(rows, skips_nans)
    neighbours = _neighbours(rows, (n - 1) // 2, n // 2)

    def middle() -> Array:
        wide = dtype if out is None else promote(x.device, dtype, getattr(out, "dtype", dtype))
        low, high = (converted(one, computed_as(wide)) for one in neighbours)
        return converted(where(low == high, low, low / 2 + high / 2), wide)  # Their sum might overflow.

    with deferring():
        return delivered(owning(_spoiled(rows, middle(), skips_nans), _shape(x, axes, keepdims)), out, "unsafe")


def _shares(x: Array, q: Any, whole: int) -> Any:
    """`q` as shares of 1. It stays on the host if it is there."""
    shares = on_either_side(x.device, q)
    if shares.dtype.kind == "c":
        raise ArrayTypeError("q must be real")
    if shares.ndim > 2:
        raise ArrayValueError(f"q has too many axes: its shape is {shares.shape}")
    refuse_if(~((shares >= 0) & (shares <= whole)), ArrayValueError(f"q must be in the range [0, {whole}]"))
    return shares if whole == 1 else shares / (shares.dtype.type(whole) if shares.dtype.kind == "f" else whole)


def _quantile(
    a: Any, q: Any, whole: int, axis: Axes, out: Any, method: Any, keepdims: bool, weights: Any, skips_nans: bool
) -> Array:
    x = array_in(context_of([a, q, weights]), a)
    if x.dtype.kind == "c":
        raise ArrayTypeError(f"quantiles are those of real numbers, not of {x.dtype}")
    if not isinstance(method, str) or method not in _METHODS:
        raise ArrayValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, not {show(method)}")
    shares, axes = _shares(x, q, whole), as_axes(axis, x.ndim)
    if weights is not None:
        if method != "inverted_cdf":
            raise ArrayValueError(f"only the method 'inverted_cdf' takes weights, not {method!r}")
        weights = weights_for(x, array_in(x.device, weights), axis)
    if skips_nans and x.size == 0:  # As in NumPy, the axes of `q` are then absent.
        return Sample("nanquantile", x, axis).mean(None, out, keepdims)
    rows = _rows(x, axes)
    if rows.shape[1] == 0:
        raise ArrayIndexError(f"there is no quantile of no elements: the shape is {x.shape}, and the axes {axes}")
    if method == "linear" and shares.dtype.kind != "f":  # Of 0 and 1, which are elements.
        method = "lower"
    if method not in _PICKING and x.dtype.kind == "b":
        raise ArrayTypeError(f"the method {method!r} subtracts elements, and booleans cannot be subtracted")
    exact = known_dtype(shares.dtype) if shares.dtype.kind == "f" else FLOAT64
    dtype = promote(x.device, x.dtype, float if type(q) in (int, float) else exact)

    if weights is None:
        found = _unweighted(rows, shares, exact, _lengths(rows, skips_nans), method, dtype)
    else:
        found = _weighted(rows, _rows(stretched(weights, x.shape), axes), _row(x, shares, exact), skips_nans)
    with deferring():
        found = _spoiled(rows, found, skips_nans)
    by_share = found.T.copy() if min(found.shape) > 1 else found
    return delivered(owning(by_share, (*shares.shape, *_shape(x, axes, keepdims))), out)


def _row(x: Array, values: Any, dtype: DType) -> Array:
    """Numbers from either side, as a matrix of one row beside `x`."""
    dtype = computed_as(promote(x.device, dtype))
    if isinstance(values, Array):
        return converted(values, dtype).reshape(1, values.size)
    if np.ndim(values) == 0:
        return filled(x.device, (1, 1), float(values), dtype)
    return uploaded(x.device, values.reshape(1, values.size), dtype)


def _place(lib: Any, method: str, n: Any, q: Any) -> tuple[Any, Any]:
    """The rank at or below a quantile, and how far on towards the next it lies. `lib` is the namespace of `q`."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        place = n * q + (alpha + q * (1 - alpha - beta)) - 1
    elif method in ("inverted_cdf", "averaged_inverted_cdf", "closest_observation"):
        place = n * q - 1 - (0.5 if method == "closest_observation" else 0)
    else:
        place = (n - 1) * q
    below = lib.floor(place)
    rest = place - below
    if method in ("inverted_cdf", "higher"):
        return lib.ceil(place), None
    if method == "closest_observation":
        return below + ((rest != 0) | (below % 2 == 0)), None
    if method in ("lower", "nearest"):
        return below if method == "lower" else lib.rint(place), None
    if method == "averaged_inverted_cdf":
        return below, lib.ceil(rest) / 2 + 0.5
    return below, lib.ceil(rest) / 2 if method == "midpoint" else rest


def _unweighted(rows: Array, shares: Any, exact: DType, n: Any, method: str, dtype: DType) -> Array:
    """A column for each share. The host finds the ranks if it can, since it always has doubles."""
    if isinstance(n, Array) or isinstance(shares, Array):
        lib, q = sys.modules[Array.__module__], _row(rows, shares, exact)
        count = converted(n, q.dtype) if isinstance(n, Array) else n
    else:
        lib, q = np, shares.astype(computed_as(exact))
        count = q.dtype.type(n)

    def ranks() -> tuple[Any, Any, Any]:
        below, rest = _place(lib, method, count, q)
        lower, upper = (
            lib.minimum(lib.maximum(below.astype(INT64) + step, 0), n - 1) for step in (0, rest is not None)
        )
        return lower, upper, rest

    with deferring():
        lower, upper, rest = ranks()
    if rest is None and isinstance(lower, Array):
        return at_ranks(rows, lower)
    low, high = _neighbours(rows, lower, upper)
    if rest is None:
        return low.copy()
    wide = computed_as(dtype)
    parts = [converted(one, wide) if lib is not np else _row(rows, one, wide) for one in (rest, 1 - rest)]
    with deferring():
        return converted(_between(converted(low, wide), converted(high, wide), *parts), dtype)


def _between(low: Array, high: Array, gone: Array, left: Array) -> Array:
    """From the nearer end, so that both ends are exact."""
    gap = high - low
    return where(gone < 0.5, low + gap * gone, high - gap * left)  # type: ignore[no-any-return]


def _weighted(rows: Array, weights: Array, q: Array, skips_nans: bool) -> Array:
    """The first element of each sorted row at which the weights so far reach a share of all."""
    context, n, real = rows.device, rows.shape[1], traits(rows.device).real
    if weights.dtype.kind == "c":
        raise ArrayTypeError("the weights must be real")
    refuse_where(weights < 0, ArrayValueError("the weights must not be negative"))
    ordered, order = sorted_rows(rows, with_indices=True)
    weights = taken_from_rows(weights, order)
    if skips_nans:  # A row of NaNs keeps a weight, and so gives NaN.
        weights = where(isnan(ordered), isnan(ordered[:, :1]), weights)
    sums = converted(cumsum(weights, 1, real if weights.dtype.kind == "f" or real == FLOAT64 else None), real)
    # Sums that are grouped in different ways may fall, or rise at a weight of 0, whose element must not be chosen.
    with deferring():
        sums = scan_with(operation(context, "maximum", real, real), where(weights != 0, sums, -1), 1, in_order=False)
    total = sums[:, -1:]
    refuse_where(~(isfinite(total) & (total > 0)), ArrayValueError("the weights must be finite, and not all 0"))
    reached, first = converted(sums / total, q.dtype), filled(context, (len(rows), q.size), 0, INT64)
    while n > 1:  # A binary search in all rows at once.
        half = n // 2
        met = taken_from_rows(reached, first + (half - 1))
        with deferring():
            first, n = where(met < q, first + half, first), n - half
    return taken_from_rows(ordered, first)
