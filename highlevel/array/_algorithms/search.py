"""Finding where values belong in a sorted array."""

from __future__ import annotations

import functools

from .._core.array import Array, new_array
from .._core.assign import computable, contiguous
from .._core.device import KernelSource
from .._core.dtypes import INT64, DType, c_type
from .kernels import Form, build_fitting, longs, pieces, program

_ITEMS = 32  # for a work-item of a processor


def search(ordered: Array, wanted: Array, right: bool) -> Array:
    """Both have the same dtype, and `ordered` has one axis."""
    places = new_array(wanted.device, wanted.shape, INT64)
    if places.size:
        ordered, wanted = computable(ordered), contiguous(computable(wanted))
        form, (kernel,) = build_fitting(wanted.device, lambda form: [_source(form, wanted.dtype)])
        values = longs(ordered._offset, ordered._strides[0], ordered.size, wanted._offset, wanted.size, right)
        # An empty array has no memory to pass, and is not read.
        buffers = [(ordered if ordered.size else wanted)._allocation, wanted._allocation, places._allocation]
        kernel.run(pieces(wanted.size, form.block if form.gpu else _ITEMS), *buffers, values)
    return places


@functools.cache
def _source(form: Form, dtype: DType) -> KernelSource:
    defines = {"Element": c_type(dtype), "COMPLEX": int(dtype.kind == "c"), "ITEMS": 1 if form.gpu else _ITEMS}
    text = program(form, defines, "search.cl")
    return KernelSource(text, "search", "searchsorted")
