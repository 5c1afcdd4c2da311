"""Counts and sums by bin, with the same bits on every run. Nothing here waits."""

from __future__ import annotations

import functools

import numpy as np

from ..._codegen.expressions import Value, builtin, vector, where
from .._algorithms.bincount import add_to_bins, takes_weights
from .._algorithms.scan import scan_with
from .._algorithms.search import search, would_round
from .._algorithms.sort import sort_rows
from .._core.apply import apply
from .._core.array import Array, HostArray, new_array
from .._core.assign import assign, computable, contiguous, converted, filled
from .._core.deferred import deferring
from .._core.dtypes import INT64, UINT64, DType, promote
from .._core.graph import Operation
from .._core.nodes import computed, counter
from .._core.repeating import repeatable
from .._core.table import FUNCTIONS, operation
from .._core.traits import traits
from .._core.views import complex_parts
from .._gather import taken

__all__: list[str] = []


@repeatable
def bin_totals(x: Array, weights: Array | None, bins: int, edges: Array | None = None) -> Array:
    """How many elements of a vector each bin has, or the sum of their weights in the widest dtype of that kind.

    An element is the number of its bin, or lies between two of the edges. If it has no bin, it is left out.
    """
    context, known = x.device, traits(x.device)
    kind = "i" if weights is None else weights.dtype.kind
    dtype = {"u": UINT64, "f": known.real, "c": known.complex}.get(kind, INT64)
    if x.size == 0 or bins == 0:
        return filled(context, (bins,), 0, dtype)
    if weights is not None and kind == "c":
        totals = new_array(context, (bins,), dtype)
        for target, part in zip(complex_parts(totals), complex_parts(weights), strict=True):
            assign(target, bin_totals(x, part, bins, edges))
        return totals
    sorts = weights is not None and not takes_weights(context, bins)
    if edges is not None and (sorts or would_round(context, x.dtype, edges.dtype)):
        x, edges = bin_numbers(x, edges), None
    if weights is not None and sorts:
        return _sums_by_sorting(x, weights, bins, dtype)
    if edges is not None:
        edges = computable(contiguous(edges, promote(context, x.dtype, edges.dtype)))
    return add_to_bins(computable(x), edges, None if weights is None else converted(weights, dtype), bins)


def bin_numbers(x: Array, edges: Array | HostArray) -> Array:
    """The bin of each element, or a negative number if it has none. The last bin has both of its edges."""
    inner, beyond = search(edges[:-1], x, True), search(edges[-1:], x, False)
    with deferring():
        return apply(FUNCTIONS["where"], beyond == 0, inner - 1, -1)


def _sums_by_sorting(x: Array, weights: Array, bins: int, dtype: DType) -> Array:
    """Atomic additions of floats would round differently in each run, and those of 64 bits are not everywhere."""
    context, narrow = x.device, np.min_scalar_type(bins)
    with deferring():
        keys = converted(apply(FUNCTIONS["minimum"], converted(x, UINT64), bins), narrow)
    ordered, order = sort_rows(keys, False, True)
    starts = search(ordered, computed(context, (bins + 1,), counter((1,)).to(narrow)), False)
    if dtype.kind != "f":  # The running totals of integers lose nothing.
        running = filled(context, (x.size + 1,), 0, dtype)
        add = operation(context, "add", dtype, dtype)
        assign(running[1:], scan_with(add, taken(weights, order), 0, in_order=False, label="bincount"))
        before = taken(running, starts)
        return before[1:] - before[:-1]
    pairs = new_array(context, x.shape, traits(context).complex)
    flags, values = complex_parts(pairs)
    assign(flags[:1], 1)
    with deferring():
        assign(flags[1:], ordered[1:] != ordered[:-1])
    assign(values, taken(weights, order))
    _, running = complex_parts(scan_with(_restarting_add(pairs.dtype), pairs, 0, label="bincount"))
    return apply(FUNCTIONS["where"], starts[1:] > starts[:-1], taken(running, starts[1:] - 1), 0)


@functools.cache
def _restarting_add(dtype: DType) -> Operation:
    """On pairs of a flag and a sum: a sum starts again where the flag is set."""

    def add(a: Value, b: Value) -> Value:
        return vector(a.type, builtin("fmax", a.real, b.real), where(b.real != 0, b.imag, a.imag + b.imag))

    return Operation("add", (dtype, dtype), dtype, add)
