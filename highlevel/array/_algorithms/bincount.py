"""Counts and sums by bin, in one pass."""

from __future__ import annotations

import functools

from .._core.array import Array, new_array
from .._core.assign import filled, owning
from .._core.device import Context, KernelSource
from .._core.dtypes import FLOAT32, FLOAT64, INT64, DType, c_type
from .._core.table import operation
from .kernels import Form, build_fitting, forms_of, longs, pieces, program
from .reduce import reduce_with

_LOCAL_BINS = 8  # of weights, for each work-item of a graphics card


def takes_weights(context: Context, bins: int) -> bool:
    """A graphics card needs room for all bins in local memory."""
    best = forms_of(context)[0]
    return not best.gpu or bins <= _LOCAL_BINS * best.block


def add_to_bins(x: Array, edges: Array | None, weights: Array | None, bins: int) -> Array:
    """`x` is a vector that is not empty, and edges have no gaps."""
    context, n, dtype = x.device, x.size, INT64 if weights is None else weights.dtype
    dtypes = [None if one is None else one.dtype for one in (edges, weights)]
    local_bins = _LOCAL_BINS * forms_of(context)[0].block  # Weights need as many in a form with a smaller block.
    form, (kernel,) = build_fitting(context, lambda form: [_source(form, local_bins, x.dtype, *dtypes)])
    if form.gpu:  # A block's table must not cost more than filling it does.
        even = pieces(n, 4 * form.compute_units * form.block) * form.block
        chunk = min(max(even, min(2 * bins, 16 * form.block)), 128 * form.block)
    else:
        chunk = max(1 << 16, 4 * bins)
    tables = 1 if form.gpu and weights is None else pieces(n, chunk)
    is_written_whole = form.gpu and weights is not None
    counts = (
        new_array(context, (tables, bins), dtype) if is_written_whole else filled(context, (tables, bins), 0, dtype)
    )
    values = longs(x._strides[0], 0 if weights is None else weights._strides[0], n, chunk, bins)
    buffers = [one for one in (x, edges, weights, counts) if one is not None]
    kernel.step(pieces(n, chunk), buffers, [0 if one is None else one for one in (x, edges, weights)], values)
    if tables == 1:
        return owning(counts, (bins,))
    return reduce_with(operation(context, "add", dtype, dtype), counts, (0,), in_order=False, label="bincount")


@functools.cache
def _source(form: Form, local_bins: int, element: DType, edge: DType | None, weight: DType | None) -> KernelSource:
    defines: dict[str, object] = {"Element": c_type(element), "Count": c_type(INT64 if weight is None else weight)}
    defines["LOCAL_BINS"] = 16 * form.block if weight is None else local_bins
    if edge is not None:
        defines |= {"Edge": c_type(edge), "Real": c_type(FLOAT64 if edge == FLOAT64 else FLOAT32)}
    text = program(form, defines | {"EDGES": int(edge is not None), "WEIGHTED": int(weight is not None)}, "bincount.cl")
    return KernelSource(text, "bincount", "bincount" if edge is None else "histogram")
