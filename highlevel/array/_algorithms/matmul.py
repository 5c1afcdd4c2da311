"""The product of real matrices, in tiles."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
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
from .matmul_tensor import tensor_source, with_tensor_cores
from .matmul_tiles import Product, Tile, part_length, product_tile, update_tile
from .patches import merged
from .reduce import reduce_with
from .tasks import Axis, Tasks, grid, task_defines


class _Tiling(NamedTuple):
    tile: Tile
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

    def plan(form: Form, cores: int) -> _Tiling:
        return _plan(form, cores, dtype, shape, a.shape[-1], a._strides, b._strides)

    kernel, (_, parts, tasks, packed) = _fitting(a, b, plan, updates=False)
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

    def plan(form: Form, cores: int) -> _Tiling:
        tile = update_tile(form, Product(c.dtype.itemsize, batches * parts.extent, rows, columns, cores))
        height, width = tile.height, tile.width
        axes = [
            Axis(pieces(columns, width), (0, width * b_column, width * c_column, 0, width, 0)),
            Axis(pieces(rows, height), (height * a_row, 0, height * c_row, height, 0, 0)),
            parts,
            Axis(batches, (a_batch, b_batch, c_batch, 0, 0, 0)),
        ]
        tasks = grid(axes, 6)
        strides = a_row, a_inner, b_inner, b_column, c_row, c_column
        sizes = longs(rows, columns, inner, height, part, *strides, sign, keeps)
        return _Tiling(tile, parts.extent, tasks, tasks.packed + sizes)

    kernel, tiling = _fitting(a, b, plan, updates=True)
    return kernel, tiling.tasks.number, longs(a._offset, b._offset, c._offset, 0, 0, 0) + tiling.packed


def _fitting(a: Array, b: Array, plan: Callable[[Form, int], _Tiling], updates: bool) -> tuple[Built, _Tiling]:
    """The best kernel that the device can run. `plan` is given a form, and the generation of the tensor cores."""

    def source(form: Form, tiling: _Tiling) -> KernelSource:
        tile, rank = tiling.tile, tiling.tasks.rank
        if not tile.tensor_cores:
            return _source(form, a.dtype, tile, rank, updates)
        return tensor_source(form, tile, rank, updates, a, b)

    def build(cores: int) -> tuple[Built, _Tiling]:
        form, (kernel,) = build_fitting(
            a.device, lambda form: [source(form, plan(form, cores))], lambda form: plan(form, cores).tile.block
        )
        return kernel, plan(form, cores)

    return with_tensor_cores(a.device, a.dtype, build)


@functools.lru_cache(256)
def _plan(form: Form, cores: int, dtype: DType, shape: Shape, inner: int, a: Shape, b: Shape) -> _Tiling:
    rows, columns = shape[-2:]
    c, product = c_strides(shape), Product(max(dtype.itemsize, 4), math.prod(shape[:-2]), rows, columns, cores)
    tile = product_tile(form, product)
    height, width, part = tile.height, tile.width, part_length(form, product, tile, inner)
    axes = [
        Axis(pieces(columns, width), (0, width * b[-1], width, 0, width, 0)),
        Axis(pieces(rows, height), (height * a[-2], 0, height * columns, height, 0, 0)),
        Axis(pieces(inner, part), (part * a[-1], part * b[-2], math.prod(shape), 0, 0, part)),
        *(Axis(extent, (*steps, 0, 0, 0)) for extent, steps in merged(shape, (a, b, c), range(len(shape) - 2))[::-1]),
    ]
    tasks = grid(axes, 6)
    return _Tiling(
        tile, pieces(inner, part), tasks, tasks.packed + longs(rows, columns, inner, height, part, *a[-2:], *b[-2:])
    )


@functools.cache
def _source(form: Form, dtype: DType, tile: Tile, rank: int, updates: bool = False) -> KernelSource:
    size = max(dtype.itemsize, 4)
    element, total = (c_type(dtype),) * 2 if dtype.kind == "f" else (unsigned(dtype.itemsize), unsigned(size))
    defines: dict[str, object] = {
        "Element": element,
        "Sum": total,
        "BOOLEAN": int(dtype == BOOL),
        "UPDATE": int(updates),
        "SLAB": tile.slab,
        **task_defines(form, rank, 6, 16 if updates else 12),
    }
    if form.gpu:
        defines |= {"Run": total.vector(16 // size), "RUN": 16 // size, "BLOCK": tile.block}
        defines |= {"DOWN": tile.down, "ACROSS": tile.across, "ROWS": tile.rows, "COLUMNS": tile.columns}
    else:
        # Processors with registers of 16 floats have 32 of them, and the others 16.
        width = max(2, form.width * 4 // size)
        defines |= vector_defines(width) | {"Vector": total.vector(width), "STRIP": 8 if form.width == 16 else 6}
        defines |= {"TO_VECTOR": f"convert_{total.name}{width}", "TO_ELEMENTS": f"convert_{element.name}{width}"}
        defines["TILE_COLUMNS"] = tile.width
    file = "matmul_gpu.cl" if form.gpu else "matmul_cpu.cl"
    text = program(form, defines, "tasks.cl", "matmul.cl", file)
    return KernelSource(text, "matmul", "matmul")
