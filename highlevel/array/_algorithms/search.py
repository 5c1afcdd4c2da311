"""Finding where values belong in a sorted array."""

from __future__ import annotations

import functools

import numpy as np

from .._core.array import Array, HostArray, new_array, routines
from .._core.assign import computable, contiguous, converted
from .._core.device import Context, KernelSource
from .._core.dtypes import COMPLEX64, DOUBLES, FLOAT32, INT64, UINT64, DType, c_type, computed_as, promote
from .._core.operands import array_in
from .._core.splitting import split
from .._core.traits import traits
from .folds import stored
from .kernels import Form, build_fitting, longs, pieces, program

_ITEMS = 32  # for a work-item of a processor
_WIDEST = {"i": INT64, "u": UINT64, "f": FLOAT32, "c": COMPLEX64}  # without doubles


def would_round(context: Context, a: DType, b: DType) -> bool:
    """Whether two dtypes have only single precision in common, where NumPy would compare their integers as doubles."""
    has_integers = a.kind in "iu" or b.kind in "iu"
    return has_integers and not traits(context).fp64 and np.promote_types(a, b) in DOUBLES


def search(ordered: Array | HostArray, wanted: Array | HostArray, right: bool) -> Array:
    """`ordered` has one axis. The two may differ in dtype. Beside integers, one may have doubles on the host."""
    if not isinstance(ordered, Array):
        assert isinstance(wanted, Array)
        whole, is_before = _as_integers(ordered, wanted.dtype, ties_go_up=not right)
        below, above = (array_in(wanted.device, whole[part]) for part in (is_before, ~is_before))
        return _search(below, wanted, True) + _search(above, wanted, False)
    if isinstance(wanted, Array):
        return _search(ordered, wanted, right)
    whole, is_before = _as_integers(wanted, ordered.dtype, ties_go_up=right)
    integers = array_in(ordered.device, whole)
    if is_before.all() or not is_before.any():
        return _search(ordered, integers, not is_before.all())
    return routines.where(is_before, _search(ordered, integers, False), _search(ordered, integers, True))


def _as_integers(doubles: HostArray, dtype: DType, ties_go_up: bool) -> tuple[HostArray, HostArray]:
    """The nearest integers, and which of the numbers come before theirs."""
    whole, _, side = split(doubles, dtype)
    return whole, side < 0 if ties_go_up else side <= 0


def _search(ordered: Array, wanted: Array, right: bool) -> Array:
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
    kinds = {"COMPLEX_SORTED": int(ordered.kind == "c"), "COMPLEX_WANTED": int(wanted.kind == "c")}
    kinds["MIXED"] = int(ordered != wanted)
    return KernelSource(program(form, defines | reading | kinds, "search.cl"), "search", "searchsorted")
