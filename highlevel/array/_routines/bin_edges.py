"""Choosing the edges of a histogram's bins. They have NumPy's very bits, since they decide where a value belongs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._errors import show
from ..._streams.scope import current_recording
from .._algorithms.compact import compress
from .._algorithms.search import would_round
from .._core.array import Array, context_of
from .._core.assign import converted
from .._core.device import Context
from .._core.dtypes import DOUBLES, INT64, UINT8, DType, common_dtype, promote
from .._core.errors import ArrayMemoryError, ArrayTypeError, ArrayValueError, warn
from .._core.nodes import computed, counter, evaluated, number
from .._core.operands import array_in, host_array, operand_type, uploaded
from .._core.repeating import repeatable
from .._core.traits import traits
from .._core.views import flat
from .bin_totals import bin_totals
from .joining import stack
from .parameters import on_either_side, refuse_if
from .quantiles import percentile
from .statistics import mean, std
from .sums import max as largest, min as smallest, sum as total

__all__ = ["histogram_bin_edges"]

_FEW_BINS = 4096  # The host makes and sends so many edges sooner than a kernel is planned.
_ESTIMATORS = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges that `histogram` uses. It waits where they depend on the elements."""
    x, weights = values_and_weights(a, bins, weights)
    return edges_for(x, bins, range, weights is not None)[0]


def values_and_weights(a: Any, bins: Any, weights: Any) -> tuple[Array, Array | None]:
    """Both with one axis."""
    x = array_in(context_of([a, bins, weights]), a)
    if x.dtype.kind == "b":
        warn("a histogram takes booleans as uint8")
        x = converted(x, UINT8)
    if weights is not None and (weights := array_in(x.device, weights)).shape != x.shape:
        raise ArrayValueError(f"the weights have the shape {weights.shape}, and the values {x.shape}")
    return flat(x), None if weights is None else flat(weights)


def edges_for(x: Array, bins: Any, span: Any, is_weighted: bool = False, alone: bool = True) -> tuple[Array, Any]:
    """The edges for a vector, and what its integers must be compared with if the edges cannot hold that exactly.

    That is two outer bounds, or NumPy's array of all edges.
    A vector that is not `alone` is a coordinate of points, for which NumPy has no estimators, and other dtypes.
    """
    if x.dtype.kind == "c":
        raise ArrayTypeError(f"a histogram is one of real numbers, not of {x.dtype}")
    if isinstance(bins, str) and alone:
        if bins not in _ESTIMATORS:
            raise ArrayValueError(f"an estimator of bins is one of {', '.join(map(repr, _ESTIMATORS))}, not {bins!r}")
        if is_weighted:
            raise ArrayTypeError("the number of bins cannot be estimated for weighted values")
    elif (given := on_either_side(x.device, bins)).ndim:
        is_rounded = x.dtype.kind in "iu" and given.dtype in DOUBLES and not traits(x.device).fp64
        return _given_edges(x.device, given), given if is_rounded else None
    elif given.dtype.kind not in "biu":
        raise ArrayTypeError(f"bins must be an integer, the edges, or the name of an estimator, not {show(bins)}")
    elif (bins := int(given)) < 1:
        raise ArrayValueError(f"there must be at least one bin, not {bins}")
    first, last = _outer_edges(x, span)
    if isinstance(bins, str):
        bins = _estimate(x if span is None else compress(x, (x >= first) & (x <= last)), bins, first, last)
    types = operand_type(first), operand_type(last)
    dtype = common_dtype((*types, *[x.dtype] * alone, float), True)
    return _even_edges(x, first, last, bins, common_dtype((*types, float), True), dtype, alone)


def _given_edges(context: Context, edges: Any) -> Array:
    if edges.ndim != 1:
        raise ArrayValueError(f"the edges of bins must have one axis, not shape {edges.shape}")
    if edges.dtype.kind == "c":
        raise ArrayTypeError("the edges of bins must be real")
    refuse_if(~(edges[:-1] <= edges[1:]), ArrayValueError("the edges of bins must increase monotonically"))
    return array_in(context, edges)


def extremes(x: Array) -> Any:
    """The smallest and the largest element, on the host. It waits once."""
    return _both_ends(x).get()


@repeatable
def _both_ends(x: Array) -> Array:
    return stack([smallest(x), largest(x)])


def _outer_edges(x: Array, span: Any) -> tuple[Any, Any]:
    """Numbers of Python or of NumPy, whose types count for the dtype of the edges."""
    if span is None:
        first, last = extremes(x) if x.size else (0, 1)
    else:
        ends = [one if type(one) in (int, float) else host_array(one)[()] for one in span]
        if len(ends) != 2 or any(np.ndim(one) for one in ends):
            raise ArrayValueError(f"a range is two numbers, not {show(span)}")
        if not all(isinstance(one, (int, float, np.integer, np.floating, np.bool_)) for one in ends):
            raise ArrayTypeError(f"a range is two real numbers, not {show(span)}")
        first, last = ends
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ArrayValueError(f"the range {'of the values ' * (span is None)}is not finite: [{first}, {last}]")
    if first > last:
        raise ArrayValueError(f"the range ends before it begins: [{first}, {last}]")
    if first != last:
        return first, last
    half = type(first)(0.5) if isinstance(first, np.floating) else 0.5
    return first - half, last + half


def _even_edges(
    x: Array, first: Any, last: Any, bins: int, wide: DType, dtype: DType, distinct: bool
) -> tuple[Array, Any]:
    """Edges that are computed in one dtype, and then rounded to another."""
    context, ours = x.device, promote(x.device, dtype)
    with np.errstate(all="ignore"):
        start, stop = wide.type(first), wide.type(last)
        step = (stop - start) / wide.type(bins)
        is_fine = not all(step > 8 * np.spacing(one.type(max(abs(start), abs(stop)))) for one in (wide, ours))
    if not np.isfinite(step):
        raise ArrayValueError(f"the range [{first}, {last}] is too wide for bins of {wide}")
    if (bins + 1) * ours.itemsize > context.device.max_allocation_size:
        raise ArrayMemoryError(f"{bins} bins are too many for the memory of {context.device.name}")
    rounds = would_round(context, x.dtype, dtype)
    is_for_a_kernel = bins > _FEW_BINS or current_recording() is not None  # An upload cannot be recorded.
    if is_for_a_kernel and not (is_fine or rounds or promote(context, wide) != wide):
        index = counter((1,))
        line = evaluated(context, "multiply", index.to(wide), number(step, wide))
        line = evaluated(context, "add", line, number(start, wide))
        line = evaluated(
            context, "where", evaluated(context, "equal", index, number(bins, INT64)), number(stop, wide), line
        )
        return computed(context, (bins + 1,), line.to(ours)), None
    # Here they are few, or the device lacks the doubles for them, or they have to be checked.
    with np.errstate(all="ignore"):
        edges = np.append(np.arange(bins).astype(wide) * step + start, stop).astype(ours)
    if distinct and not (edges[:-1] < edges[1:]).all():
        raise ArrayValueError(f"Too many bins for data range: {ours} cannot tell {bins} apart in [{first}, {last}]")
    bounds = None
    if rounds:  # The outer edges go outwards, so as to lose no integer.
        low, high = bounds = math.ceil(np.asarray(first).item()), math.floor(np.asarray(last).item())
        edges[0] = np.nextafter(edges[0], ours.type(-np.inf)) if float(edges[0]) > low else edges[0]
        edges[-1] = np.nextafter(edges[-1], ours.type(np.inf)) if float(edges[-1]) < high else edges[-1]
        bounds = bounds if float(edges[0]) <= low - 1 or float(edges[-1]) >= high + 1 else None
    return uploaded(context, edges, ours), bounds


def _difference(first: Any, last: Any) -> Any:
    """That of integers does not overflow."""
    is_whole = all(isinstance(one, (int, np.integer)) for one in (first, last))
    return np.float64(int(last) - int(first)) if is_whole else np.subtract(last, first)


def _estimate(x: Array, name: str, first: Any, last: Any) -> int:
    """The number of bins for values that are all in the range."""
    width = _width(x, name, _difference(*extremes(x)), (first, last)) if x.size else 0
    if not width:
        return 1
    return int(np.ceil(_difference(first, last) / (max(width, 1) if x.dtype.kind in "iu" else width)))


def _width(x: Array, name: str, extent: Any, span: Any) -> Any:
    """That of a bin, by an estimator. `extent` is from the smallest value to the largest."""
    n = x.size
    if name == "auto":  # Freedman and Diaconis's, but neither coarser than Sturges's nor very fine.
        fd, root, sturges = (_width(x, one, extent, span) for one in ("fd", "sqrt", "sturges"))
        return min(max(fd, root / 2), sturges)
    if name == "fd":
        low, high = percentile(x, [25, 75]).get()
        return 2.0 * (high - low) * n ** (-1 / 3)
    if name == "scott":
        return (24 * math.sqrt(math.pi) / n) ** (1 / 3) * std(x).get()[()]
    if name == "doane":
        if n <= 2 or not (deviation := std(x)):
            return 0
        skew, error = float(mean(((x - mean(x)) / deviation) ** 3)), math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return extent / (1 + np.log2(n) + np.log2(1 + abs(skew) / error))
    if name == "stone":
        return extent / _least_risk(x, extent, span) if n > 1 and extent else 0
    return extent / {"sqrt": np.sqrt(n), "sturges": np.log2(n) + 1, "rice": 2 * n ** (1 / 3)}[name]


def _least_risk(x: Array, extent: Any, span: Any) -> int:
    """The number of bins with the least squared error, as estimated by leaving one value out."""
    n, most = x.size, max(100, math.isqrt(x.size))
    counts = (bin_totals(x, None, bins, edges_for(x, bins, span)[0]) for bins in range(1, most + 1))
    squares = stack([total(one * one) for one in counts]).tolist()
    risks = [(2 - (n + 1) * square / n**2) / float(extent / bins) for bins, square in enumerate(squares, 1)]
    if (best := 1 + risks.index(min(risks))) == most:
        warn("The number of bins estimated may be suboptimal.")
    return best
