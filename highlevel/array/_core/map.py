"""Plans for the map kernel: which axes make its tiles, and which of its few forms runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .device import Context
from .errors import ArrayValueError
from .graph import Dataflow
from .kernels import built
from .map_source import CONSTANT, CONTIGUOUS, READ, STRIDED, WRITTEN, MapForm, map_source
from .shapes import Shape, merge_axes
from .tracing import packing
from .traits import traits

SMALL = 1024  # Below this many elements a launch costs more than the work, so one form serves every layout.
CPU_TILE = 1 << 14
GPU_GROUPS = 1024  # enough to fill a large GPU


class Place(NamedTuple):
    """Where an operand's elements are, for each position of the kernel's shape."""

    strides: Shape
    is_aligned: bool  # whether its offset is a multiple of ALIGNMENT
    role: str = ""  # COUNTER, READ or WRITTEN for an input that is not an array's elements


class MapPlan(NamedTuple):
    launch: Callable[..., object]  # It takes the operands' allocations, and then the values.
    pack: Callable[..., bytes]  # It takes the operands' offsets, with which the values start.
    layout: bytes  # The values go on with these, and end with the graph's numbers.


def plan_map(context: Context, graph: Dataflow, shape: Shape, places: Sequence[Place], label: str = "") -> MapPlan:
    """The launch for a shape that is not empty. `places` has the outputs, then the inputs. `label` is for profiles."""
    known = traits(context)
    placed = [place for place in places if place.role not in (READ, WRITTEN)]
    lengths, strides = _in_memory_order(shape, [place.strides for place in placed])
    small = math.prod(lengths) < SMALL
    width = known.width if graph.vectorizes and not small and len(placed) == len(places) else 1
    flat = len(lengths) == 1
    if width > 1 and flat and all(one[0] in (0, 1) for one in strides):
        width = known.flat_width
    if known.gpu and width > 1 and any(graph.dtypes[result].itemsize == 8 for result in graph.results):
        width = 2  # A GPU stores 16 bytes at a time, and is fastest if neighbours' stores leave no gaps.
    lengths, strides, transposed = _with_tile_axes_last(lengths, strides, known.gpu)
    along = [_access(one, place, width, known.gpu) for one, place in zip(strides, placed, strict=True)]
    if width == 1 or (known.gpu and STRIDED in along[: len(graph.results)]):  # A GPU stores lanes apart slowly.
        width, along = 1, [place.role or STRIDED for place in placed]
    access = tuple(place.role if place.role in (READ, WRITTEN) else along.pop(0) for place in places)
    rank = 1 if flat and width > 1 else -(-len(lengths) // 4) * 4
    block = known.block if known.gpu else 1
    while True:
        layout = MapForm(access, rank, width, block, known.argument_bytes)
        kernel = built(context, (graph, layout), lambda: map_source(graph, layout, known.options), block)  # noqa: B023
        if kernel.fits:
            break
        block //= 2

    rows, columns = lengths[-2:]
    tile_rows, tile_columns, column_bits = _tile(lengths, transposed, layout)
    row_tiles, column_tiles = -(-rows // tile_rows), -(-columns // tile_columns)
    values = [*((1,) * rank + lengths)[-rank:], tile_rows, tile_columns, row_tiles, column_tiles, column_bits]
    for one in strides:
        values += ((0,) * rank + one)[-rank:]
    groups = math.prod(lengths[:-2]) * row_tiles * column_tiles
    if groups >> 32:  # The kernel counts tiles in 32 bits.
        raise ArrayValueError(f"shape {shape} has too many short axes for these strides: work on its halves")
    return MapPlan(kernel.launcher(groups, label), packing(len(placed)), packing(len(values))(*values))


def _permuted(lengths: Shape, strides: list[Shape], order: Sequence[int]) -> tuple[Shape, list[Shape]]:
    return tuple(lengths[axis] for axis in order), [tuple(one[axis] for axis in order) for one in strides]


def _in_memory_order(shape: Shape, strides: list[Shape]) -> tuple[Shape, list[Shape]]:
    """The fewest axes, in the order in which the first operand lies in memory."""
    if len(shape) > 1:
        shape, strides = _permuted(shape, strides, sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis])))
    return merge_axes(shape, strides)


def _with_tile_axes_last(lengths: Shape, strides: list[Shape], gpu: bool) -> tuple[Shape, list[Shape], bool]:
    """Choose the axes of a tile's rows and columns. Also tell whether an operand lies the other way round."""
    if len(lengths) < 2:
        return (1, 1, *lengths)[-2:], [(0, 0, *one)[-2:] for one in strides], False
    axes = list(range(len(lengths)))
    column, row, transposed = axes[-1], axes[-2], False
    longest = max(axes[:-1], key=lengths.__getitem__)
    if not gpu and lengths[column] < 8 and lengths[longest] > lengths[column]:
        column, row = longest, column  # Rows this short would not fill a vector.
    else:
        for one in strides:
            nearest = min(axes, key=lambda axis: abs(one[axis]) or math.inf)
            if one[column] and nearest != column:
                row, transposed = nearest, True
        if lengths[row] * lengths[column] < 256:
            row = longest
    order = [*(axis for axis in axes if axis not in (row, column)), row, column]
    return *_permuted(lengths, strides, order), transposed


def _access(strides: Shape, place: Place, width: int, gpu: bool) -> str:
    """A GPU moves a whole vector only where it is aligned."""
    aligned = not gpu or (place.is_aligned and all(step % width == 0 for step in strides[:-1]))
    return place.role or (CONSTANT if strides[-1] == 0 else CONTIGUOUS if strides[-1] == 1 and aligned else STRIDED)


def _tile(lengths: Shape, transposed: bool, layout: MapForm) -> tuple[int, int, int]:
    """A tile's rows and columns, and the logarithm of the work-items that stand side by side in it."""
    (rows, columns), width, block = lengths[-2:], layout.width, layout.block
    if block == 1:
        # A few rows may be interleaved in memory, so they all go in one tile.
        tile_columns = min(columns, CPU_TILE // rows if rows <= 16 else 64 if transposed else CPU_TILE)
        tile_columns = -(-tile_columns // width) * width
        return max(CPU_TILE // tile_columns, 1), tile_columns, 0
    needed = block if layout.rank == 1 else -(-columns // width)
    across = min(1 << (needed - 1).bit_length(), block)
    if transposed:  # Work-items that run together then read neighbours in both directions.
        across = min(across, max(8, block >> (rows - 1).bit_length()))
    # Finding its tile costs a work-item as much as several elements, so it takes turns, if that leaves enough groups.
    turns = max(min(16 if width == 1 else 2, math.prod(lengths) // (block * width * GPU_GROUPS)), 1)
    sideways = min(turns, -(-columns // (across * width)), 4 if transposed and rows > block else turns)
    return block // across * (turns // sideways), across * width * sideways, across.bit_length() - 1
