"""The product of real matrices, in tiles."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.device import Context, KernelSource
from .._core.dtypes import BOOL, DType, c_type
from .._core.kernels import Built
from .._core.shapes import Shape, c_strides
from .._core.table import operation
from .._core.traits import traits
from .kernels import Form, build_fitting, longs, pieces, program, vector_defines
from .patches import merged
from .reduce import reduce_with
from .tasks import Axis, Tasks, grid, task_defines

_GPU_SLAB = 8
# Within a part, products are added one after the other. Short parts keep the rounding errors small.
_LONGEST_PART = 1 << 14


class _Tiling(NamedTuple):
    quads: int
    parts: int
    tasks: Tasks
    packed: bytes


def suits(context: Context, rows: int, columns: int) -> bool:
    """Whether a result of this size fills enough of a tile. A thinner one is faster as a reduction."""
    thinnest, least = (5, 257) if traits(context).gpu else (2, 17)
    return min(rows, columns) >= thinnest and rows * columns >= least


def multiply(a: Array, b: Array) -> Array:
    """Both have the same dtype and the same batch axes, and neither is empty."""
    context, dtype, shape = a.device, a.dtype, (*a.shape[:-1], b.shape[-1])

    def plan(form: Form) -> _Tiling:
        return _plan(form, dtype, shape, a.shape[-1], a._strides, b._strides)

    form, (kernel,) = build_fitting(
        context, lambda form: [_source(form, dtype, plan(form).quads, plan(form).tasks.rank)]
    )
    _, parts, tasks, packed = plan(form)
    c = new_array(context, (parts, *shape) if parts > 1 else shape, dtype)
    kernel.step(tasks.number, [a, b, c], [a, b], longs(0, 0, 0, 0) + packed)
    if parts == 1:
        return c
    return reduce_with(operation(context, "add", dtype, dtype), c, (0,), in_order=False, label="matmul")


def update(c: Array, a: Array, b: Array, sign: int, keeps: bool, part: int) -> tuple[Built, int, bytes]:
    """The kernel, the work-groups and the values for `c += sign * (a @ b)`. Unless it `keeps`, c counts as zero.

    All are of one floating-point dtype, and have one batch axis. Each `part` of the inner axis has its own product,
    and c holds these one below the other.
    """
    (batches, rows, inner), columns = a.shape, b.shape[-1]
    (a_batch, a_row, a_inner), (b_batch, b_inner, b_column), (c_batch, c_row, c_column) = (
        x._strides for x in (a, b, c)
    )
    parts = Axis(pieces(inner, part), (part * a_inner, part * b_inner, rows * c_row, 0, 0, part))

    def tile(form: Form) -> tuple[int, int, int]:
        return _tile(form, c.dtype, batches * parts.extent, rows, columns)

    form, (kernel,) = build_fitting(c.device, lambda form: [_source(form, c.dtype, tile(form)[0], 4, updates=True)])
    _, height, width = tile(form)
    axes = [
        Axis(pieces(columns, width), (0, width * b_column, width * c_column, 0, width, 0)),
        Axis(pieces(rows, height), (height * a_row, 0, height * c_row, height, 0, 0)),
        parts,
        Axis(batches, (a_batch, b_batch, c_batch, 0, 0, 0)),
    ]
    tasks = grid(axes, 6)
    sizes = longs(rows, columns, inner, height, part, a_row, a_inner, b_inner, b_column, c_row, c_column, sign, keeps)
    return kernel, tasks.number, longs(a._offset, b._offset, c._offset, 0, 0, 0) + tasks.packed + sizes


def _side(form: Form) -> int:
    return 16 if form.block == 256 else 8


def _cpu_tile(form: Form) -> tuple[int, int, int]:
    """Rows, columns, and the bytes of a slab's column. A GPU would set a slab aside for each work-item it can hold."""
    return (512, 256, 1024) if form.has_stacks else (32, 32, 64)


def _tile(form: Form, dtype: DType, batches: int, rows: int, columns: int) -> tuple[int, int, int]:
    """The squares that a GPU's work-item has along each side, and a tile's height and width."""
    quads = 1

    def tiles(height: int, width: int) -> int:
        return batches * pieces(rows, height) * pieces(columns, width)

    if form.gpu:
        # Large tiles need fewer loads, but more registers, and there must be enough of them.
        large = 8 * _side(form)
        if dtype.itemsize <= 4 and min(rows, columns) > large // 2 and tiles(large, large) >= form.compute_units:
            quads = 2
        height = width = 4 * _side(form) * quads
    else:
        height, width, _ = _cpu_tile(form)
        while height > 32 and tiles(height, width) < 2 * form.compute_units:
            height //= 2
    return quads, height, width


@functools.lru_cache(256)
def _plan(form: Form, dtype: DType, shape: Shape, inner: int, a: Shape, b: Shape) -> _Tiling:
    rows, columns = shape[-2:]
    c, batches = c_strides(shape), math.prod(shape[:-2])
    quads, height, width = _tile(form, dtype, batches, rows, columns)
    tiles = batches * pieces(rows, height) * pieces(columns, width)
    wanted = pieces(2 * form.compute_units, tiles) if tiles < form.compute_units else 1
    part = min(max(256, pieces(pieces(inner, wanted), 32) * 32), _LONGEST_PART)
    # The parts' results must not take much more memory than the operands do.
    part = max(part, min(rows, columns))
    axes = [
        Axis(pieces(columns, width), (0, width * b[-1], width, 0, width, 0)),
        Axis(pieces(rows, height), (height * a[-2], 0, height * columns, height, 0, 0)),
        Axis(pieces(inner, part), (part * a[-1], part * b[-2], math.prod(shape), 0, 0, part)),
        *(Axis(extent, (*steps, 0, 0, 0)) for extent, steps in merged(shape, (a, b, c), range(len(shape) - 2))[::-1]),
    ]
    tasks = grid(axes, 6)
    return _Tiling(
        quads, pieces(inner, part), tasks, tasks.packed + longs(rows, columns, inner, height, part, *a[-2:], *b[-2:])
    )


@functools.cache
def _source(form: Form, dtype: DType, quads: int, rank: int, updates: bool = False) -> KernelSource:
    size = max(dtype.itemsize, 4)
    element, total = (c_type(dtype),) * 2 if dtype.kind == "f" else (unsigned(dtype.itemsize), unsigned(size))
    defines: dict[str, object] = {
        "Element": element,
        "Sum": total,
        "BOOLEAN": int(dtype == BOOL),
        "UPDATE": int(updates),
        **task_defines(form, rank, 6, 16 if updates else 12),
    }
    if form.gpu:
        defines |= {"Sum4": total.vector(4), "SIDE": _side(form), "QUADS": quads, "SLAB": _GPU_SLAB}
    else:
        # Processors with registers of 16 floats have 32 of them, and the others 16.
        width = max(2, form.width * 4 // size)
        defines |= vector_defines(width) | {"Vector": total.vector(width), "STRIP": 8 if form.width == 16 else 6}
        defines |= {"TO_VECTOR": f"convert_{total.name}{width}", "TO_ELEMENTS": f"convert_{element.name}{width}"}
        _, columns, slab_bytes = _cpu_tile(form)
        defines |= {"TILE_COLUMNS": columns, "SLAB": slab_bytes // size}
    file = "matmul_gpu.cl" if form.gpu else "matmul_cpu.cl"
    text = program(form, defines, "tasks.cl", "matmul.cl", file)
    return KernelSource(text, "matmul", "matmul")
