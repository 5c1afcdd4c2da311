"""The host's side of patch.cl: an array seen as lines, and cut into patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._core.shapes import Shape, c_strides, merge_axes
from .kernels import longs, pieces
from .tasks import Axis, Tasks, grid

MOST_LINES = 2048  # in the patch of a processor, which keeps a total for each on its stack


def merged(shape: Shape, strides: Sequence[Shape], axes: Sequence[int]) -> list[Axis]:
    """Some axes of several arrays, joined where all the arrays allow it."""
    extents, steps = merge_axes(tuple(shape[i] for i in axes), [tuple(one[i] for i in axes) for one in strides])
    return [Axis(extent, tuple(one[i] for one in steps)) for i, extent in enumerate(extents) if extent > 1]


def distance(axis: Axis) -> tuple[int, int]:
    """How costly a step along an axis is. Beyond a cache line, it matters little how far it goes."""
    return sum(min(abs(step), 16) for step in axis.steps), sum(map(abs, axis.steps))


class Lines(NamedTuple):
    """Lines that run `along` one axis. All steps are those of the inputs, and then that of the result."""

    along: Axis
    others: tuple[Axis, ...]  # in the order of the totals, and at least one
    neighbours: int  # which of the others a patch spreads over

    @classmethod
    def of(cls, along: Axis, others: Sequence[Axis]) -> Lines:
        others = others or [Axis(1, (0,) * len(along.steps))]
        # A short axis would make patches too small to be worth a task.
        long = [axis for axis in others if axis.extent >= 16 or axis.extent * along.extent >= 1024]
        return cls(along, tuple(others), others.index(min(long, key=distance) if long else max(others)))

    @property
    def across(self) -> Axis:
        return self.others[self.neighbours]

    @property
    def total(self) -> int:
        return math.prod(axis.extent for axis in self.others)

    @property
    def are_near(self) -> bool:
        """Whether neighbouring lines are nearer in memory than the elements of one line."""
        return self.across.extent > 1 and distance(self.across) < distance(self.along)


class Patches(NamedTuple):
    tasks: Tasks
    chunk: int
    chunks: int  # in a line
    packed: bytes  # the values between `tasks.start` and the numbers


def cut(
    lines: Lines,
    patch_lines: int,
    chunk: int,
    near: bool,
    *,
    lanes: int = 0,
    in_order: bool = False,
    tile_span: int = 0,
) -> Patches:
    n, chunks = lines.along.extent, pieces(lines.along.extent, chunk)
    in_totals = c_strides((*(axis.extent for axis in lines.others), chunks))
    axes = [Axis(axis.extent, (*axis.steps, step, 0, 0)) for axis, step in zip(lines.others, in_totals, strict=False)]
    count, across = axes[lines.neighbours].extent, axes[lines.neighbours].steps[:-2]
    axes[lines.neighbours] = Axis(pieces(count, patch_lines), (*(s * patch_lines for s in across), patch_lines, 0))
    axes.append(Axis(chunks, (*(step * chunk for step in lines.along.steps), 1, 0, chunk)))
    # Tasks that run at the same time should be near in memory.
    tasks = grid(sorted(axes, key=lambda axis: sum(map(abs, axis.steps[:-3]))), len(across) + 2)
    sizes = longs(count, n, patch_lines, chunk, near, lanes, in_order, tile_span, *across, *lines.along.steps, 0)
    return Patches(tasks, chunk, chunks, tasks.packed + sizes)
