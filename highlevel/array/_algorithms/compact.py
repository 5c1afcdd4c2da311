"""Reading and writing what a mask selects. How much that is, only the device knows, so these wait at its first use."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from ..._codegen.types import unsigned
from ..._launch.sequence import LaunchSequence
from ..._streams.scope import current_recording
from .._core.array import Array, new_array
from .._core.assign import contiguous, converted, fitted
from .._core.checks import current_note, watched_version
from .._core.device import Allocation, Context, KernelSource, allocate, download
from .._core.dtypes import BOOL, INT64
from .._core.kernels import planned
from .._core.shapes import ALIGNMENT
from .._core.table import operation
from .._core.tracing import packing, spoil
from .._core.traits import traits
from .._core.views import flat
from .folds import Fold, stored
from .kernels import Form, build_fitting, longs, pieces, program
from .patches import Lines
from .reduce import RESULT, Operands, plan_pass
from .scan import plan_scan
from .tasks import Axis

_PER_TASK = 1 << 16  # elements, on a processor
_ITEMS = 31  # A work-item of a graphics card notes its elements in the bits of a uint.
_VALUES = packing(9)


class _MaskCount(NamedTuple):
    """What a mask selects. It is noted on the mask's memory, since programs often use one mask for several arrays."""

    version: int
    key: tuple[int, int, int]  # the mask's offset and size, and a chunk's length
    ends: Allocation  # how many are selected up to the end of each chunk
    total: int


def compress(x: Array, mask: Array) -> Array:
    """The elements of `x` where a mask of the same shape is true, in C order."""
    context, dtype = x._context, x._dtype
    if 0 in mask._shape:
        return new_array(context, (0,), dtype)
    x, mask = flat(x), contiguous(mask, BOOL)
    launch, chunk = _launcher(context, dtype.itemsize, "KEEP", n := x._shape[0])
    _, _, ends, total = _count(mask, n, chunk, "mask")
    kept = new_array(context, (total,), dtype)
    if total:
        values = _VALUES(n, chunk, mask._offset, x._offset, x._strides[0], 0, 1, 0, 0)
        launch(x._allocation, mask._allocation, ends, kept._allocation, values)
    return kept


def expand(x: Array, mask: Array, given: Array) -> None:
    """`x[mask] = given` for a vector that is not empty, and a mask of its size. No other array shares its memory."""
    mask = contiguous(mask, BOOL)
    launch, chunk = _launcher(x._context, x._dtype.itemsize, "EXPAND", n := x._shape[0])
    _, _, ends, total = _count(mask, n, chunk, "mask")
    kept = converted(fitted(given, (total,)), x._dtype)
    if total:
        step = kept._strides[0] if kept._shape == (total,) else 0
        values = _VALUES(n, chunk, mask._offset, x._offset, x._strides[0], kept._offset, step, 0, 0)
        launch(x._allocation, mask._allocation, ends, kept._allocation, values)


def coordinates(mask: Array) -> tuple[Array, ...]:
    """For each axis, the coordinates of the elements that are not zero, in C order."""
    context, shape = mask._context, mask._shape
    if 0 in shape:
        return tuple(new_array(context, (0,), INT64) for _ in shape)
    mask = contiguous(mask, BOOL)
    launch, chunk = _launcher(context, INT64.itemsize, "COORDINATES", n := mask.size)
    _, _, ends, total = _count(mask, n, chunk, "nonzero")
    found = tuple(new_array(context, (total,), INT64) for _ in shape)
    for axis, kept in enumerate(found if total else ()):
        values = _VALUES(n, chunk, mask._offset, 0, 0, 0, 1, math.prod(shape[axis + 1 :]), shape[axis])
        launch(mask._allocation, ends, kept._allocation, values)
    return found


def _launcher(context: Context, itemsize: int, way: str, n: int) -> tuple[Callable[..., object], int]:
    """The launch for a mask of n elements, and a chunk's length."""

    def plan() -> tuple[Callable[..., object], int]:
        form, (kernel,) = build_fitting(context, lambda form: [_source(form, itemsize, way)])
        chunk = form.block * _ITEMS if form.gpu else _PER_TASK
        return kernel.launcher(pieces(n, chunk)), chunk

    return planned(traits(context), (way, itemsize, n), plan)


def _count(mask: Array, n: int, chunk: int, label: str) -> _MaskCount:
    context, memory, offset = mask._context, mask._allocation, mask._offset
    if type(known := current_note(memory)) is _MaskCount and known.key == (offset, n, chunk):
        spoil()  # Another call's mask will have other values.
        return known
    key, chunks = (label, n, chunk, offset % ALIGNMENT == 0), pieces(n, chunk)
    version, ends = watched_version(memory), allocate(context, 8 * chunks)
    planned(traits(context), key, lambda: _plan(context, *key))(b"", ends, memory, longs(offset))
    known = _MaskCount(version, (offset, n, chunk), ends, download(ends, 8 * chunks - 8, 8).view(INT64).item())
    if current_recording() is None:  # In a recording no kernel has run.
        memory.note = known
    return known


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
def _source(form: Form, itemsize: int, way: str) -> KernelSource:
    defines = {"Kept": unsigned(itemsize), "ITEMS": _ITEMS, way: 1}
    text = program(form, defines, *["block_sum.cl"] * form.gpu, "compact.cl")
    return KernelSource(text, "compact", "nonzero" if way == "COORDINATES" else "mask")
