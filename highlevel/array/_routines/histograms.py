"""Counting and summing by bin. Sums have the same bits on every run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._algorithms.search import search, would_round
from .._core.array import Array, context_of, scalar_if_no_axes
from .._core.assign import converted, filled, owning
from .._core.deferred import deferring
from .._core.dtypes import INT64, UINT64, check_cast, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_arrays
from .._core.shapes import as_integer
from .._core.traits import traits
from .arithmetic import where
from .bin_edges import edges_for, extremes, values_and_weights
from .bin_totals import bin_numbers, bin_totals
from .parameters import on_either_side, refuse_if
from .searching import comparable
from .sums import sum

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogramdd"]


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """For each number from 0 to the largest in `x`, how often it occurs, or the sum of its weights.

    It waits for the largest number. Sums have the default real dtype.
    """
    numbers, minlength = array_in(context_of([x, weights]), x), as_integer(minlength, "minlength")
    if numbers.ndim != 1:
        raise ArrayValueError(f"bincount needs an array with one axis, not one of shape {numbers.shape}")
    if numbers.dtype.kind not in "biu" and (numbers.size or hasattr(x, "dtype")):
        raise ArrayTypeError(f"bincount counts integers, not {numbers.dtype}")
    if minlength < 0:
        raise ArrayValueError(f"minlength must not be negative, and is {minlength}")
    if numbers.size == 0:
        return filled(numbers.device, (minlength,), 0, INT64)
    weights = _real_weights(numbers, weights)
    smallest, largest = map(int, extremes(numbers))
    if smallest < 0:
        raise ArrayValueError(f"bincount cannot count negative numbers, such as {smallest}")
    totals = bin_totals(numbers, weights, max(largest + 1, minlength))
    return totals if weights is None else converted(totals, traits(totals.device).real)


def _real_weights(x: Array, given: Any) -> Array | None:
    """One for each element of a vector. Without doubles, integers stay such until they have been added."""
    if given is None:
        return None
    weights, known = array_in(x.device, given), traits(x.device)
    check_cast(weights.dtype, known.real, "same_kind", "a weight")
    if weights.shape != x.shape:
        raise ArrayValueError(f"the weights have the shape {weights.shape}, and the values {x.shape}")
    return converted(weights, known.real) if known.fp64 and weights.dtype.kind != "f" else weights


def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The number of each element's bin, among edges that rise or fall. It waits to check edges on the device."""
    context = context_of([x, bins])
    given = on_either_side(context, bins)
    if given.ndim != 1:
        raise ArrayValueError(f"the edges of bins must have one axis, not shape {given.shape}")
    edges, values = comparable(context, given, x)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise ArrayTypeError("digitize takes real numbers, not complex ones")
    rises, falls = (given[1:] > given[:-1]).any(), (given[1:] < given[:-1]).any()
    refuse_if(rises & falls, ArrayValueError("the edges of bins must increase or decrease monotonically"))
    if not isinstance(falls, Array) and not falls:
        return scalar_if_no_axes(search(edges, values, not right))
    places = search(where(falls, edges[::-1], edges) if isinstance(falls, Array) else edges[::-1], values, not right)
    with deferring():
        return scalar_if_no_axes(where(falls, edges.size - places, places))


def _numbers(x: Array, edges: Array, bounds: Any) -> Array:
    if isinstance(bounds, np.ndarray):
        return bin_numbers(x, bounds)
    numbers = bin_numbers(x, edges)
    with deferring():
        return numbers if bounds is None else where((x >= bounds[0]) & (x <= bounds[1]), numbers, -1)


def _widths(edges: Array) -> Array:
    """Those of integers do not overflow, and are rounded only once."""
    if edges.dtype.kind != "f":
        edges = converted(edges, UINT64)
    return converted(edges[1:] - edges[:-1], traits(edges.device).real)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """How many elements each bin has, or the sum of their weights, and the edges. The last bin has both of its own.

    `bins` is their number, their edges, or an estimator's name. With a number and a `range`, it does not wait.
    """
    x, weights = values_and_weights(a, bins, weights)
    edges, bounds = edges_for(x, bins, range, weights is not None)
    count = max(edges.size - 1, 0)
    totals = (
        bin_totals(x, weights, count, edges)
        if bounds is None
        else bin_totals(_numbers(x, edges, bounds), weights, count)
    )
    if density:
        return totals / _widths(edges) / sum(totals), edges
    return totals if weights is None else converted(totals, weights.dtype), edges


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """The histogram of points, as floats, and the edges along each axis.

    The points are the rows of a matrix, or a sequence has a vector for each coordinate.
    """
    columns = _coordinates(sample, weights)
    count, context = len(columns), columns[0].device
    each = list(bins) if _length(bins) is not None else [bins] * count
    spans = [None] * count if range is None else list(range)
    if len(each) != count or len(spans) != count:
        raise ArrayValueError(
            f"points of {count} coordinates need as many bins and ranges, not {len(each)} and {len(spans)}"
        )
    weights = _real_weights(columns[0], weights)
    axes = [edges_for(*given, alone=False) for given in zip(columns, each, spans, strict=True)]
    if any(edges.size == 0 for edges, _ in axes):
        raise ArrayValueError("each axis needs at least one edge")
    shape = tuple(edges.size - 1 for edges, _ in axes)
    cells = _numbers(columns[0], *axes[0])
    for column, axis, length in zip(columns[1:], axes[1:], shape[1:], strict=True):
        numbers = _numbers(column, *axis)
        with deferring():
            cells = where((cells >= 0) & (numbers >= 0), cells * length + numbers, -1)
    totals = owning(converted(bin_totals(cells, weights, math.prod(shape)), traits(context).real), shape)
    if density:
        whole = sum(totals)
        for number, (edges, _) in enumerate(axes):
            totals /= _widths(edges)[(..., *[None] * (count - number - 1))]
        totals /= whole
    return totals, [edges for edges, _ in axes]


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array, Array]:
    """`histogramdd` of points in a plane, with the edges along x and along y. Both may be given as one vector."""
    totals, edges = histogramdd(
        as_arrays(x, y), bins if _length(bins) in (None, 1, 2) else [bins, bins], range, density, weights
    )
    return totals, edges[0], edges[1]


def _length(bins: Any) -> int | None:
    return len(bins) if isinstance(bins, Sequence) or getattr(bins, "shape", None) else None


def _coordinates(sample: Any, weights: Any) -> list[Array]:
    """A vector for each, of their common dtype unless that would round integers to single precision."""
    if isinstance(sample, (list, tuple)) and sample and all(getattr(one, "ndim", 0) == 1 for one in sample):
        context = context_of([*sample, weights])
        columns = [array_in(context, one) for one in sample]
        if len({one.size for one in columns}) > 1:
            raise ArrayValueError(f"the coordinates differ in length: {[one.size for one in columns]}")
        dtype = promote(context, *[one.dtype for one in columns])
        return [one if would_round(context, one.dtype, dtype) else converted(one, dtype) for one in columns]
    points = array_in(context_of([sample, weights]), sample)
    rows = points.reshape(1, points.size) if points.ndim < 2 else points.T if hasattr(sample, "shape") else points
    if points.ndim > 2 or len(rows) == 0:
        raise ArrayValueError(f"a sample is a matrix of points that have coordinates, not of shape {points.shape}")
    return list(rows)
