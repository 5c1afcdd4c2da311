"""Running totals. Long lines are cut into chunks: a reduction finds their totals, which are scanned in turn.

That reads the data twice. In one pass, the timing of the blocks would group floats differently in each run.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._launch.sequence import LaunchSequence
from .._core.array import Array, new_array
from .._core.device import Context, KernelSource
from .._core.dtypes import DType
from .._core.graph import Operation
from .._core.kernels import planned
from .._core.shapes import Shape
from .._core.traits import traits
from .folds import Fold, fold_source, read
from .kernels import Form, build_fitting, longs, pieces
from .patches import MOST_LINES, Lines, Patches, cut, merged
from .reduce import RESULT, Operands, Pass, plan_pass
from .tasks import Axis

_PER_TASK = 1 << 16  # elements, on a processor
_TILES_PER_TASK = 4  # on a graphics card
_TILES_ALONE = 8  # One block goes through so many in less time than a second launch takes.
_FEW_CHUNKS = 64
_MOST_ITEMS = 11


class Scan(NamedTuple):
    launch: Callable[..., object]
    patches: Patches
    of_chunks: tuple[Pass, Scan | None] | None  # for the carries, if there are several chunks

    def add_to(self, sequence: LaunchSequence, operands: Operands, result: Any) -> None:
        carries = result  # With one chunk, it is not read.
        if self.of_chunks is not None:
            totals, scan = self.of_chunks
            carries = sequence.temporary(totals.nbytes)
            found = totals.add_to(sequence, operands, carries if scan is None else None)
            if scan is not None:
                scan.add_to(sequence, found, carries)
        values = [operands.offsets, longs(0, 0, 0, 0) + self.patches.packed, operands.numbers]
        sequence.add(self.launch, *operands.buffers, carries, result, values)


def scan_with(
    operation: Operation,
    x: Array,
    axis: int,
    *,
    in_order: bool = True,
    label: str | None = None,
) -> Array:
    """The running totals of `x`, converted to the operation's dtype."""
    context, shape = x._context, x._shape
    result = new_array(context, shape, operation.dtype)
    if 0 not in shape:
        graph, strides, inputs = read(x, operation.dtype)
        fold = Fold(label or f"{operation.name}.accumulate", operation, graph, in_order)
        key = (fold, shape, (*strides, result._strides), axis, inputs.aligned)

        def plan() -> Callable[..., object]:
            sequence, count = LaunchSequence(context._runtime), len(strides)
            plan_scan(context, *key).add_to(sequence, Operands.given(count), RESULT)
            return sequence.function(3 + count)

        inputs.run(planned(traits(context), key, plan), result)
    return result


def plan_scan(
    context: Context, fold: Fold, shape: Shape, strides: tuple[Shape, ...], axis: int, aligned: tuple[bool, ...]
) -> Scan:
    """`strides` has those of the inputs, and then those of the result."""
    others = merged(shape, strides, [other for other in range(len(shape)) if other != axis])
    lines, dtype = Lines.of(Axis(shape[axis], tuple(one[axis] for one in strides)), others), fold.operation.dtype

    def sources(form: Form) -> list[KernelSource]:
        rank = _patches(form, lines, dtype).tasks.rank
        if form.gpu:
            flat = {"FLAT": 1} if _is_flat(lines, form.block * _items(form, dtype)) else {}
            sizes = {"ITEMS": _items(form, dtype), "FEW_CHUNKS": _FEW_CHUNKS}
            return [fold_source(form, fold, "scan_gpu.cl", "scan_patch", rank, 1, **sizes, **flat)]
        width = 8 if fold.vectorizes and not fold.in_order else 1
        return [fold_source(form, fold, "scan_cpu.cl", "scan_patch", rank, width)]

    form, (kernel,) = build_fitting(context, sources)
    patches = _patches(form, lines, dtype)
    if patches.chunks == 1:
        return Scan(kernel.launcher(patches.tasks.number), patches, None)
    totals = plan_pass(context, fold, lines, aligned, patches.chunk)
    if form.gpu and patches.chunks <= _FEW_CHUNKS:
        return Scan(kernel.launcher(patches.tasks.number), patches, (totals, None))
    inner = plan_scan(context, fold.of_totals(), (lines.total, patches.chunks), ((patches.chunks, 1),) * 2, 1, (True,))
    return Scan(kernel.launcher(patches.tasks.number), patches, (totals, inner))


def _items(form: Form, dtype: DType) -> int:
    """Wider elements take more registers."""
    return form.items(min(_MOST_ITEMS, 4 * _MOST_ITEMS // dtype.itemsize + 2), dtype.itemsize, 4 * dtype.itemsize)


def _is_flat(lines: Lines, tile: int) -> bool:
    n, across = lines.along.extent, lines.across
    one_line = across.extent == 1 or 2 * n > tile
    return set(lines.along.steps) == {1} and not lines.are_near and (one_line or set(across.steps) == {n})


def _patches(form: Form, lines: Lines, dtype: DType) -> Patches:
    n, count, near = lines.along.extent, lines.across.extent, lines.are_near
    if form.gpu:
        tile = form.block * _items(form, dtype)
        abreast, pitch = (min(count, 32), n | 1) if near else (1, n)
        if abreast * pitch <= tile:
            return cut(lines, tile // pitch // abreast * abreast, n, near, tile_span=n)
        span = (tile // abreast - 1) | 1 if near else tile
        # Where the lines alone keep the device busy, more tiles in a chunk may spare the second reading.
        busy = lines.total // abreast >= 8 * form.compute_units
        tiles = 64 if busy else _TILES_ALONE if n <= span * _TILES_ALONE else _TILES_PER_TASK
        return cut(lines, abreast, span * tiles, near, tile_span=span)
    if count >= 8 and not near and n < 32:  # Vectors across short lines, in patches that fit the first cache.
        return cut(lines, min(4096 // n // 8 * 8, MOST_LINES), n, True)
    if count >= 8 and near:
        wanted = 2 * form.compute_units
        abreast = min(count, MOST_LINES, max(256, pieces(pieces(lines.total, wanted), 16) * 16))
        enough = lines.total // abreast >= form.compute_units
        return cut(lines, abreast, _PER_TASK if enough else max(256, _PER_TASK // abreast), True)
    chunk = 4096 // count if near else _PER_TASK
    return cut(lines, max(1, _PER_TASK // min(n, chunk)), chunk, False)
