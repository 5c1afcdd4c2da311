"""Reductions. A pass makes one total of each chunk of each line, and passes follow until one is left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._launch.sequence import Argument, LaunchSequence
from .._core.array import Array, new_array
from .._core.assign import filled
from .._core.device import Context, KernelSource
from .._core.errors import ArrayValueError
from .._core.graph import Operation
from .._core.kernels import planned
from .._core.shapes import Shape
from .._core.traits import traits
from .folds import Fold, fold_source, read
from .kernels import Form, build_fitting, longs, pieces, power_of_two
from .patches import MOST_LINES, Lines, Patches, cut, distance, merged
from .tasks import Axis

_PER_TASK = 1 << 16  # elements, on a processor
_ALONE = 1 << 19  # One core combines so many in less time than a second launch takes.
_PER_LANE = 64  # and for each work-item of a graphics card
_IN_CACHE = 1 << 23  # about as many elements as a graphics card's cache holds
_BATCH = {1: 8, 4: 4}  # how many of its loads are under way at once, by their width
RESULT = Argument(1)


class Operands(NamedTuple):
    """What a pass reads, as the arguments of a `LaunchSequence`."""

    buffers: Sequence[Any]
    offsets: Any = longs(0)  # packed
    numbers: Any = b""

    @staticmethod
    def given(count: int) -> Operands:
        """For a sequence that is called with these numbers, its `RESULT`, these buffers, and their offsets."""
        return Operands([Argument(2 + index) for index in range(count)], Argument(2 + count), Argument(0))


class Pass(NamedTuple):
    """A launch whose result has a row for each line, and a column for each chunk."""

    launch: Callable[..., object]
    patches: Patches
    nbytes: int

    def add_to(self, sequence: LaunchSequence, operands: Operands, into: Any = None) -> Operands:
        totals = sequence.temporary(self.nbytes) if into is None else into
        values = [operands.offsets, longs(0, 0, 0, 0) + self.patches.packed, operands.numbers]
        sequence.add(self.launch, *operands.buffers, totals, values)
        return Operands([totals])


def reduce_with(
    operation: Operation,
    x: Array,
    axes: Sequence[int],
    keepdims: bool = False,
    identity: complex | None = None,
    *,
    in_order: bool = True,
    factor: Array | None = None,
    label: str | None = None,
) -> Array:
    """Combine `x`, converted to the operation's dtype, along some axes. `Fold` and `read` explain the options."""
    context, dtype, label, axes = x._context, operation.dtype, label or f"{operation.name}.reduce", tuple(axes)
    shape = tuple([1 if i in axes else n for i, n in enumerate(x._shape) if keepdims or i not in axes])
    if 0 in x._shape:
        if identity is None and any(x.shape[axis] == 0 for axis in axes):
            raise ArrayValueError(f"{label} of no elements has no value: the shape is {x.shape}, and the axes {axes}")
        return filled(context, shape, identity or 0, dtype)
    graph, strides, inputs = read(x, dtype, factor)
    fold, aligned = Fold(label, operation, graph, in_order), inputs.aligned

    def plan() -> Callable[..., object]:
        sequence, operands = LaunchSequence(context._runtime), Operands.given(len(strides))
        *earlier, last = _passes(context, fold, x._shape, strides, axes, aligned)
        for one in earlier:
            operands = one.add_to(sequence, operands)
        last.add_to(sequence, operands, RESULT)
        return sequence.function(3 + len(strides))

    sequence = planned(traits(context), (fold, x._shape, strides, axes, aligned), plan)
    result = new_array(context, shape, dtype)
    inputs.run(sequence, result)
    return result


def plan_pass(context: Context, fold: Fold, lines: Lines, aligned: tuple[bool, ...], chunk: int | None = None) -> Pass:
    def sources(form: Form) -> list[KernelSource]:
        way, patches = patches_of(form, fold, lines, chunk)
        name, rank = f"reduce_{way}", patches.tasks.rank
        if form.gpu:
            wide = fold.vectorizes and not fold.in_order and patches.chunk % 4 == 0
            width = 4 if wide and _takes_aligned_vectors(lines, aligned) else 1
            return [fold_source(form, fold, "reduce_gpu.cl", name, rank, width, BATCH=_BATCH[width])]
        scalar = not fold.vectorizes or (fold.in_order and way == "along")
        return [fold_source(form, fold, "reduce_cpu.cl", name, rank, 1 if scalar else form.width)]

    form, (kernel,) = build_fitting(context, sources)
    _, patches = patches_of(form, fold, lines, chunk)
    return Pass(
        kernel.launcher(patches.tasks.number), patches, lines.total * patches.chunks * fold.operation.dtype.itemsize
    )


def _passes(
    context: Context, fold: Fold, shape: Shape, strides: tuple[Shape, ...], axes: Shape, aligned: tuple[bool, ...]
) -> list[Pass]:
    """The first pass takes as many of the axes as can be joined. Its totals are contiguous, so then all can."""
    strides = (*strides, (0,) * len(shape))
    kept = merged(shape, strides, [axis for axis in range(len(shape)) if axis not in axes])
    order = sorted(axes) if fold.in_order else sorted(axes, key=lambda axis: -sum(abs(one[axis]) for one in strides))
    reduced = merged(shape, strides, order) or [Axis(1, (0,) * len(strides))]
    # A short axis would leave nearly as much as there was.
    along = reduced[-1] if fold.in_order else min(reduced, key=lambda axis: (-min(axis.extent, 64), distance(axis)))
    del reduced[-1 if fold.in_order else reduced.index(along)]
    lines, outputs = Lines.of(along, [*kept, *reduced]), Lines.of(along, kept).total
    first = plan_pass(context, fold, lines, aligned)
    left = lines.total * first.patches.chunks // outputs
    if left == 1:
        return [first]
    return [first, *_passes(context, fold.of_totals(), (outputs, left), ((left, 1),), (1,), (True,))]


def _takes_aligned_vectors(lines: Lines, aligned: tuple[bool, ...]) -> bool:
    """Short lines would gain too little for another build."""
    return lines.along.extent >= 8192 and all(
        step == 0 or (step == 1 and aligned[i] and all(axis.steps[i] % 4 == 0 for axis in lines.others))
        for i, step in enumerate(lines.along.steps[:-1])
    )


def patches_of(form: Form, fold: Fold, lines: Lines, chunk: int | None = None) -> tuple[str, Patches]:
    """The end of the kernel's name, and its patches."""
    count, near, in_order = lines.across.extent, lines.are_near, fold.in_order
    span = min(lines.along.extent, chunk or lines.along.extent)
    if form.gpu:
        # Lanes that keep the order read a stretch each, and stay near to each other only if that is short.
        is_large = lines.total * lines.along.extent > _IN_CACHE
        per_lane = 8 if in_order and not near else _PER_LANE * (2 if is_large and not near else 1)
        lanes = power_of_two(pieces(span, per_lane))
        if near:
            # With fewer lines abreast, memory is read less well. That is worth it where it saves the second pass.
            abreast = 8 if 8 * lanes <= form.block and not (is_large or chunk) else 32
            lanes = min(lanes, form.block // min(power_of_two(count), abreast))
        else:  # Eight lanes read a whole sector of memory. More are better than idle ones.
            useful = min(power_of_two(pieces(span, 4)), max(8, form.block // power_of_two(count)))
            lanes = min(max(lanes, useful), form.block)
        chunk = chunk or lanes * per_lane
        # A block takes short lines in several turns, once there are blocks enough to fill the device.
        blocks = lines.total * pieces(lines.along.extent, chunk) * lanes // form.block
        turns = max(1, min(32 // pieces(min(span, chunk), lanes), blocks // (8 * form.compute_units)))
        return "patch", cut(lines, form.block // lanes * turns, chunk, near, lanes=lanes, in_order=in_order)
    if count >= 16 and (near or span < 32):
        even = pieces(pieces(count, pieces(count, MOST_LINES)), 16) * 16
        return "across", cut(lines, even, chunk or 256, near)
    if not (near or chunk) and lines.total * lines.along.extent <= _ALONE and fold.is_cheap:
        chunk = span
    # Lines that lie among each other are read one after the other, so all of a patch must stay in the cache.
    chunk = chunk or (4096 // min(count, 16) if near else _PER_TASK)
    return "along", cut(lines, max(1, _PER_TASK // min(span, chunk)), chunk, near)
