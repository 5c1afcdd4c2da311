"""Counts and sums by bin, with the same bits on every run."""

from __future__ import annotations

import functools

from ..._codegen.types import unsigned
from .._core.array import Array
from .._core.assign import computable, filled
from .._core.device import KernelSource
from .._core.dtypes import INT64, DType, c_type
from .._core.table import operation
from .kernels import Form, build_fitting, longs, pieces, program
from .reduce import reduce_with


def count_bins(names: Array, weights: Array | None, bins: int) -> Array:
    """`names` has one axis, is not empty, and is below `bins`. Only a processor's algorithm takes weights."""
    names = computable(names)
    context, n, dtype = names.device, names.size, INT64 if weights is None else weights.dtype
    form, (kernel,) = build_fitting(context, lambda form: [_source(form, names.dtype.itemsize, dtype)])
    if form.gpu:
        chunk, tables = form.block * 128, 1
    else:  # Clearing and adding the tables must not cost more than filling them.
        chunk = max(1 << 16, 4 * bins)
        tables = pieces(n, chunk)
    counts = filled(context, (tables, bins), 0, dtype)
    given = [names] if weights is None else [names, weights]
    values = longs(names._offset, names._strides[0], n, chunk, bins, given[-1]._offset, given[-1]._strides[0])
    kernel.run(pieces(n, chunk), *[one._allocation for one in (*given, counts)], values)
    if tables == 1:
        return counts[0, :]
    return reduce_with(operation(context, "add", dtype, dtype), counts, (0,), in_order=False, label="bincount")


@functools.cache
def _source(form: Form, name_size: int, dtype: DType) -> KernelSource:
    weighted = dtype != INT64
    defines = {"Name": unsigned(name_size), "Count": c_type(dtype), "WEIGHTED": int(weighted)}
    text = program(form, defines, "bincount.cl")
    return KernelSource(text, "bincount", "bincount")
