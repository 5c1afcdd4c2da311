"""The first extreme element of each line, and its place, in one reading. It has passes, as a reduction has."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..._launch.sequence import LaunchSequence
from .._core.array import Array, new_array
from .._core.device import Context, KernelSource
from .._core.dtypes import INT64, computed_as
from .._core.errors import ArrayValueError
from .._core.graph import Dataflow, Operation
from .._core.kernels import Built, planned
from .._core.nodes import Node, applied, flatten
from .._core.shapes import Shape
from .._core.table import FUNCTIONS, operation
from .._core.traits import traits
from .folds import Fold, fold_source, read
from .kernels import Form, build_fitting, longs
from .patches import Lines, Patches, merged
from .reduce import RESULT, Operands, patches_of
from .tasks import Axis


def first_extremes(label: str, name: str, x: Array, axis: int, keepdims: bool) -> tuple[Array, Array]:
    """What a ufunc such as `maximum` leaves of each line along an axis, and where that is first found."""
    context, dtype = x._context, computed_as(x._dtype)
    if x._shape[axis] == 0:
        raise ArrayValueError(f"{label} of no elements has no value: the shape is {x.shape}, and the axis {axis}")
    shape = (*x._shape[:axis], *(1,) * bool(keepdims), *x._shape[axis + 1 :])
    extremes, places = new_array(context, shape, dtype), new_array(context, shape, INT64)
    if 0 not in shape:
        graph, strides, inputs = read(x, dtype)
        key = Fold(label, operation(context, name, dtype, dtype), graph, False), x._shape, strides, axis
        inputs.run(planned(traits(context), ("extremes", *key), lambda: _plan(context, *key)), places, extremes)
    return extremes, places


def _plan(context: Context, fold: Fold, shape: Shape, strides: tuple[Shape, ...], axis: int) -> Callable[..., object]:
    sequence, count = LaunchSequence(context._runtime), len(strides)
    given = Operands.given(1 + count)  # A second result comes before the inputs.
    operands = given._replace(buffers=given.buffers[1:])
    strides = (*strides, (0,) * len(shape))
    others = merged(shape, strides, [other for other in range(len(shape)) if other != axis])
    lines = Lines.of(Axis(shape[axis], tuple(one[axis] for one in strides)), others)
    earlier: Any = None
    while True:
        kernel, patches = _pass(context, fold, lines)
        extremes: Any = given.buffers[0]
        places: Any = RESULT
        if patches.chunks > 1:
            sizes = fold.operation.dtype.itemsize, INT64.itemsize
            extremes, places = (sequence.temporary(lines.total * patches.chunks * size) for size in sizes)
        values = [operands.offsets, longs(earlier is not None, 0, 0, 0) + patches.packed, operands.numbers]
        launch = kernel.launcher(patches.tasks.number)
        sequence.add(launch, *operands.buffers, places if earlier is None else earlier, extremes, places, values)
        if patches.chunks == 1:
            return sequence.function(4 + count)
        lines = Lines.of(Axis(patches.chunks, (1, 0)), [Axis(lines.total, (patches.chunks, 0))])
        fold, operands, earlier = fold.of_totals(), Operands([extremes]), places


def _pass(context: Context, fold: Fold, lines: Lines) -> tuple[Built, Patches]:
    def sources(form: Form) -> list[KernelSource]:
        way, patches = patches_of(form, fold, lines)
        return [_source(form, fold, f"extremes_{way}", patches.tasks.rank)]

    form, (kernel,) = build_fitting(context, sources)
    return kernel, patches_of(form, fold, lines)[1]


@functools.lru_cache(256)
def _source(form: Form, fold: Fold, name: str, rank: int) -> KernelSource:
    width, beats = form.width if fold.vectorizes and not form.gpu else 1, _beats(fold.operation)
    lanes = str(width) * (width > 1)
    defines = {
        "is_beaten": beats.function("xp_is_beaten1"),
        "are_beaten": beats.function(f"xp_is_beaten{width}", width),
        "Ints": f"int{lanes}",
        "TO_INTS": f"convert_int{lanes}",
    }
    return fold_source(form, fold, "extremes.cl", name, rank, width, **defines)


def _beats(choose: Operation) -> Dataflow:
    """Whether an operation prefers its second operand to the first. Of two equal ones, or two NaNs, it does not."""

    def call(name: str, *operands: Node) -> Node:
        return applied(FUNCTIONS[name].resolve(tuple(one.dtype for one in operands), True), *operands)

    first, second = (Node(choose.dtype, "an array") for _ in range(2))
    chosen = applied(choose, first, second)
    differs = call("not_equal", chosen, first)
    if choose.dtype.kind in "fc":
        differs = call("logical_and", differs, call("logical_or", *[call("equal", x, x) for x in (chosen, first)]))
    return flatten([differs])[0]
