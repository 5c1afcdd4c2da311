"""Finding where values belong in a sorted array."""

from __future__ import annotations

import functools

import numpy as np

from .._core.array import Array, new_array
from .._core.assign import computable, contiguous, converted
from .._core.device import Context, KernelSource
from .._core.dtypes import FLOAT32, INT64, UINT64, DType, c_type, computed_as, promote
from .._core.traits import traits
from .folds import stored
from .kernels import Form, build_fitting, longs, pieces, program

_ITEMS = 32  # for a work-item of a processor
_WIDEST = {"i": INT64, "u": UINT64, "f": FLOAT32}  # without doubles


def would_round(context: Context, a: DType, b: DType) -> bool:
    """Whether two dtypes have only single precision in common, where NumPy would compare their integers as doubles."""
    has_integers = a.kind in "iu" or b.kind in "iu"
    return has_integers and not traits(context).fp64 and np.promote_types(a, b) == np.float64


def search(ordered: Array, wanted: Array, right: bool) -> Array:
    """`ordered` has one axis. The two may differ in dtype."""
    context, dtypes = wanted.device, (ordered.dtype, wanted.dtype)
    places = new_array(context, wanted.shape, INT64)
    if places.size:
        is_mixed = would_round(context, *dtypes)
        compared, other = (_WIDEST[one.kind] if is_mixed else computed_as(promote(context, *dtypes)) for one in dtypes)
        wanted = contiguous(computable(converted(wanted, other)))
        form, (kernel,) = build_fitting(context, lambda form: [_source(form, ordered.dtype, compared, other)])
        values = longs(ordered._offset, ordered._strides[0], ordered.size, wanted._offset, wanted.size, right)
        # An empty array has no memory to pass, and is not read.
        buffers = [(ordered if ordered.size else wanted)._allocation, wanted._allocation, places._allocation]
        kernel.run(pieces(wanted.size, form.block if form.gpu else _ITEMS), *buffers, values)
    return places


@functools.cache
def _source(form: Form, kept: DType, ordered: DType, wanted: DType) -> KernelSource:
    defines = {"Sorted": c_type(ordered), "Wanted": c_type(wanted), "ITEMS": 1 if form.gpu else _ITEMS}
    reading = {"Stored": c_type(kept), "as_sorted": stored(kept, ordered).function("xp_as_sorted")}
    kinds = {"COMPLEX": int(wanted.kind == "c"), "MIXED": int(ordered != wanted)}
    return KernelSource(program(form, defines | reading | kinds, "search.cl"), "search", "searchsorted")
