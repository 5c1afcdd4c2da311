"""Keeping what a mask selects. Its size is known only on the device, so these wait."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from ..._codegen.types import unsigned
from ..._launch.sequence import LaunchSequence
from .._core.array import Array, new_array
from .._core.assign import contiguous, reshaped
from .._core.device import Allocation, Context, KernelSource, allocate, download
from .._core.dtypes import BOOL, INT64
from .._core.kernels import planned
from .._core.shapes import ALIGNMENT
from .._core.table import operation
from .._core.traits import traits
from .folds import Fold, stored
from .kernels import Form, build_fitting, longs, pieces, program
from .patches import Lines
from .reduce import RESULT, Operands, plan_pass
from .scan import plan_scan
from .tasks import Axis

_PER_TASK = 1 << 16  # elements, on a processor
_ITEMS = 31  # A work-item of a graphics card notes its elements in the bits of a uint.


def compress(x: Array, mask: Array) -> Array:
    """The elements of `x` where a mask of the same shape is true, in C order."""
    if mask.size == 0:
        return new_array(x.device, (0,), x.dtype)
    x, mask = x if x.ndim == 1 else reshaped(x, (x.size,)), contiguous(mask, BOOL)
    form, (kernel,) = build_fitting(x.device, lambda form: [_source(form, x.dtype.itemsize, False)])
    chunk, chunks, ends, total = _count(form, mask, "mask")
    kept = new_array(x.device, (total,), x.dtype)
    if total:
        values = longs(mask.size, chunk, mask._offset, x._offset, x._strides[0], 0, 0)
        kernel.run(chunks, x._allocation, mask._allocation, ends, kept._allocation, values)
    return kept


def coordinates(mask: Array) -> tuple[Array, ...]:
    """For each axis, the coordinates of the elements that are not zero, in C order."""
    if mask.size == 0:
        return tuple(new_array(mask.device, (0,), INT64) for _ in mask.shape)
    mask = contiguous(mask, BOOL)
    form, (kernel,) = build_fitting(mask.device, lambda form: [_source(form, INT64.itemsize, True)])
    chunk, chunks, ends, total = _count(form, mask, "nonzero")
    found = tuple(new_array(mask.device, (total,), INT64) for _ in mask.shape)
    for axis, kept in enumerate(found if total else ()):
        values = longs(mask.size, chunk, mask._offset, 0, 0, math.prod(mask.shape[axis + 1 :]), mask.shape[axis])
        kernel.run(chunks, mask._allocation, ends, kept._allocation, values)
    return found


def _count(form: Form, mask: Array, label: str) -> tuple[int, int, Allocation, int]:
    """A chunk's length, the number of chunks, how many are selected up to the end of each, and how many in all."""
    context, chunk = mask.device, form.block * _ITEMS if form.gpu else _PER_TASK
    key, chunks = (label, mask.size, chunk, mask._offset % ALIGNMENT == 0), pieces(mask.size, chunk)
    ends = allocate(context, 8 * chunks)
    planned(traits(context), key, lambda: _plan(context, *key))(b"", ends, mask._allocation, longs(mask._offset))
    return chunk, chunks, ends, download(ends, 8 * chunks - 8, 8).view(INT64).item()


def _plan(context: Context, label: str, n: int, chunk: int, aligned: bool) -> Callable[..., object]:
    fold = Fold(label, operation(context, "add", INT64, INT64), stored(BOOL, INT64), False)
    sequence = LaunchSequence(context._runtime)
    counting = plan_pass(context, fold, Lines.of(Axis(n, (1, 0)), []), (aligned,), chunk)
    counts = counting.add_to(sequence, Operands.given(1), RESULT if n <= chunk else None)
    if n > chunk:
        scan = plan_scan(context, fold.of_totals(), (counting.patches.chunks,), ((1,), (1,)), 0, (True,))
        scan.add_to(sequence, counts, RESULT)
    return sequence.function(4)


@functools.cache
def _source(form: Form, itemsize: int, coordinates: bool) -> KernelSource:
    defines = {"Kept": unsigned(itemsize), "COORDINATES": int(coordinates), "ITEMS": _ITEMS}
    text = program(form, defines, *["block_sum.cl"] * form.gpu, "compact.cl")
    return KernelSource(text, "compact", "nonzero" if coordinates else "mask")
