"""Counts and sums by bin, in one pass."""

from __future__ import annotations

import functools

from .._core.array import Array
from .._core.assign import filled, owning
from .._core.device import KernelSource
from .._core.dtypes import FLOAT32, FLOAT64, INT64, DType, c_type
from .._core.table import operation
from .kernels import Form, build_fitting, longs, pieces, program
from .reduce import reduce_with


def add_to_bins(x: Array, edges: Array | None, weights: Array | None, bins: int) -> Array:
    """`x` is a vector that is not empty, and edges are a new one. Only a processor's algorithm takes weights."""
    context, n, dtype = x.device, x.size, INT64 if weights is None else weights.dtype
    dtypes = [None if one is None else one.dtype for one in (edges, weights)]
    form, (kernel,) = build_fitting(context, lambda form: [_source(form, x.dtype, *dtypes)])
    if form.gpu:
        chunk, tables = form.block * 128, 1
    else:  # Clearing and adding the tables must not cost more than filling them.
        chunk = max(1 << 16, 4 * bins)
        tables = pieces(n, chunk)
    counts, last = filled(context, (tables, bins), 0, dtype), x if weights is None else weights
    values = longs(x._offset, x._strides[0], n, chunk, bins, last._offset, last._strides[0])
    kernel.run(pieces(n, chunk), *[one._allocation for one in (x, edges, weights, counts) if one is not None], values)
    if tables == 1:
        return owning(counts, (bins,))
    return reduce_with(operation(context, "add", dtype, dtype), counts, (0,), in_order=False, label="bincount")


@functools.cache
def _source(form: Form, element: DType, edge: DType | None, weight: DType | None) -> KernelSource:
    defines = {"Element": c_type(element), "Count": c_type(INT64 if weight is None else weight)}
    if edge is not None:
        defines |= {"Edge": c_type(edge), "Real": c_type(FLOAT64 if edge == FLOAT64 else FLOAT32)}
    text = program(form, defines | {"EDGES": int(edge is not None), "WEIGHTED": int(weight is not None)}, "bincount.cl")
    return KernelSource(text, "bincount", "bincount" if edge is None else "histogram")
