"""Keeping what a mask selects. Its size is known only on the device, so these wait."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.assign import contiguous
from .._core.device import Allocation, Context, KernelSource, allocate, download
from .._core.dtypes import BOOL, INT64
from .._core.table import operation
from .._manipulation import reshape
from .folds import Fold, Inputs, stored
from .kernels import Form, build, longs, planned, program
from .patches import Lines
from .reduce import Pass, plan_pass
from .scan import Scan, plan_scan
from .tasks import Axis

_PER_TASK = 1 << 16  # elements, on a processor
_ITEMS = 31  # A work-item of a graphics card notes its elements in the bits of a uint.


class _Counted(NamedTuple):
    chunk: int
    chunks: int
    ends: Allocation  # how many are selected up to the end of each chunk
    total: int


def compress(x: Array, mask: Array) -> Array:
    """The elements of `x` where a mask of the same shape is true, in C order."""
    if mask.size == 0:
        return new_array(x.device, (0,), x.dtype)
    x, mask = x if x.ndim == 1 else reshape(x, (-1,)), contiguous(mask, BOOL)
    form, (kernel,) = build(x.device, lambda form: [_source(form, x.dtype.itemsize, False)])
    chunk, chunks, ends, total = _count(form, mask, "mask")
    kept = new_array(x.device, (total,), x.dtype)
    if total:
        values = longs(mask.size, chunk, mask._offset, x._offset, x._strides[0], 0, 0)
        kernel.run(chunks, [x._allocation, mask._allocation, ends, kept._allocation], values)
    return kept


def coordinates(mask: Array) -> tuple[Array, ...]:
    """For each axis, the coordinates of the elements that are not zero, in C order."""
    if mask.size == 0:
        return tuple(new_array(mask.device, (0,), INT64) for _ in mask.shape)
    mask = contiguous(mask, BOOL)
    form, (kernel,) = build(mask.device, lambda form: [_source(form, INT64.itemsize, True)])
    chunk, chunks, ends, total = _count(form, mask, "nonzero")
    found = tuple(new_array(mask.device, (total,), INT64) for _ in mask.shape)
    for axis, kept in enumerate(found if total else ()):
        values = longs(mask.size, chunk, mask._offset, 0, 0, math.prod(mask.shape[axis + 1 :]), mask.shape[axis])
        kernel.run(chunks, [mask._allocation, ends, kept._allocation], values)
    return found


def _count(form: Form, mask: Array, label: str) -> _Counted:
    context, inputs = mask.device, Inputs([mask._allocation], [mask._offset])
    key = (label, mask.size, form.block * _ITEMS if form.gpu else _PER_TASK, inputs.aligned)
    counting, scan = planned(context, key, lambda: _plan(context, *key))
    counts = counting.run(context, inputs)
    ends = counts.buffers[0]
    if scan is not None:
        scan.run(context, counts, ends := allocate(context, counting.nbytes))
    total = download(ends, counting.nbytes - 8, 8).view(INT64).item()
    return _Counted(counting.patches.chunk, counting.patches.chunks, ends, total)


def _plan(context: Context, label: str, n: int, chunk: int, aligned: tuple[bool, ...]) -> tuple[Pass, Scan | None]:
    fold = Fold(label, operation(context, "add", INT64, INT64), stored(BOOL, INT64), False)
    counting = plan_pass(context, fold, Lines.of(Axis(n, (1, 0)), []), aligned, chunk)
    if n <= chunk:
        return counting, None
    return counting, plan_scan(context, fold.of_totals(), (counting.patches.chunks,), ((1,), (1,)), 0, (True,))


@functools.cache
def _source(form: Form, itemsize: int, coordinates: bool) -> KernelSource:
    defines = {"Kept": unsigned(itemsize), "COORDINATES": int(coordinates), "ITEMS": _ITEMS}
    text = program(form, defines, *["block_sum.cl"] * form.gpu, "compact.cl")
    return KernelSource(text, "compact", "nonzero" if coordinates else "mask")
