"""The host's side of matmul_tensor.cl: whether a device has tensor cores for doubles, and that kernel's source."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar

from rawcl import CL, c

from ..._driver import quirks
from ..._errors import BuildError
from ..._streams.runtime import Runtime
from .._core.array import Array
from .._core.device import Context, KernelSource
from .._core.dtypes import FLOAT64, DType
from .kernels import Form, program
from .matmul_tiles import Tile
from .tasks import task_defines

Result = TypeVar("Result")
# The compute capabilities of the A100 and the H100. Only these are known to gain by the instruction.
_FAST = [(8, 0), (9, 0)]
_LOCAL_BYTES = 47 << 10  # The driver allows 48 KiB, and takes a little of that itself.


class _TensorCores:
    def __init__(self, runtime: Runtime) -> None:
        device, self.generation = runtime.device, 0
        if quirks.takes_ptx(device):
            queries = c.CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, c.CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV
            major, minor = (CL.GetDeviceInfo(device.handle, query)[1] for query in queries)
            self.generation = major if (major, minor) in _FAST else 0

    def release(self) -> None:
        pass


def with_tensor_cores(context: Context, dtype: DType, build: Callable[[int], Result]) -> Result:
    """`build` is given their generation. That is 0 where there are none, or the driver refuses our kernel for them."""
    cores = context._runtime.part(_TensorCores)
    if cores.generation and dtype == FLOAT64:
        try:
            return build(cores.generation)
        except BuildError:
            cores.generation = 0
    return build(0)


def tensor_source(form: Form, tile: Tile, rank: int, updates: bool, a: Array, b: Array) -> KernelSource:
    (a_row, a_inner), (b_inner, b_column) = a._strides[-2:], b._strides[-2:]
    along_inner = abs(a_inner) < abs(a_row), abs(b_inner) < abs(b_column)
    has_vectors = _has_vectors(a, -1 if along_inner[0] else -2) and _has_vectors(b, -2 if along_inner[1] else -1)
    return _source(form, tile, rank, updates, along_inner, has_vectors)


def _has_vectors(x: Array, axis: int) -> bool:
    others = [x._offset, *x._strides]
    return others.pop(axis) == 1 and all(one % 2 == 0 for one in others)


@functools.cache
def _source(
    form: Form, tile: Tile, rank: int, updates: bool, along_inner: tuple[bool, bool], has_vectors: bool
) -> KernelSource:
    defines = {
        "BLOCK": tile.block,
        "DOWN": tile.down,
        "ACROSS": tile.across,
        "ROWS": tile.rows,
        "COLUMNS": tile.columns,
        "STAGES": min(4, _LOCAL_BYTES // (8 * tile.slab * (tile.height + tile.width + 8))),
        "GENERATION": tile.tensor_cores,
        "A_ALONG_INNER": int(along_inner[0]),
        "B_ALONG_INNER": int(along_inner[1]),
        "HAS_VECTORS": int(has_vectors),
        "BOOLEAN": 0,
        "UPDATE": int(updates),
        **task_defines(form, rank, 6, 16 if updates else 12),
    }
    return KernelSource(program(form, defines, "tasks.cl", "matmul.cl", "matmul_tensor.cl"), "matmul", "matmul")
