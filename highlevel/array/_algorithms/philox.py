"""Filling arrays from a stream of random words, whose state stays on the device."""

from __future__ import annotations

import functools
import struct
import threading
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..._codegen.types import unsigned
from .._core.array import Array
from .._core.device import KernelSource
from .._core.dtypes import FLOAT32, UINT8, UINT64, DType, c_type
from .._core.kernels import Built
from .kernels import Form, build_fitting, longs, pieces, program, vector_defines

Distribution = Literal["UNIFORM", "NORMAL", "INTEGERS"]

STATE_WORDS = 5
_CPU_GROUPS, _GPU_GROUPS = 1024, 4  # for a work-item
# Between a draw and its advance, another thread would draw the same numbers.
_lock = threading.RLock()


def store_state(state: Array, words: Sequence[int]) -> None:
    """Set the fields of the kernels' `State`, in place. A recording does not repeat this."""
    with _lock:
        state._allocation.store(0, np.array(words, UINT64).view(UINT8))


def fill_reals(state: Array, result: Array, distribution: Distribution, low: float, width: float, label: str) -> None:
    """`result` is contiguous, and gets `low` plus `width` times a standard number."""
    bounds = struct.pack(f"2{result.dtype.char}", low, width)  # In its native mode, too large a float becomes inf.
    _draw(state, [result], distribution, bounds, label)


def fill_integers(state: Array, result: Array, low: int, largest: int | Array) -> None:
    """`result` gets `low` plus 0 to `largest`. As an array, that is a new one of uint64 with the same shape."""
    arrays, common = ([largest, result], 0) if isinstance(largest, Array) else ([result], largest)
    _draw(state, arrays, "INTEGERS", struct.pack("2Q", low % 2**64, common), "integers")


def _draw(state: Array, arrays: list[Array], distribution: Distribution, bounds: bytes, label: str) -> None:
    result = arrays[-1]
    if result.size == 0:
        return
    form, (draw,) = build_fitting(
        state.device, lambda form: [_source(form, distribution, result.dtype, len(arrays) > 1, label)]
    )
    values = longs(result._offset, result.size, result.dtype == FLOAT32, distribution != "UNIFORM")
    groups = pieces(result.size, _per_group(result.dtype)) + 1  # The first may be partly used.
    draw_and_advance(state, draw, pieces(groups, form.block * _groups(form)), arrays, values, bounds)


def draw_and_advance(state: Array, draw: Built, tasks: int, arrays: list[Array], values: bytes, more: bytes) -> None:
    """Run a kernel that reads the stream, and move past what it took. `values` tell that, and it also gets `more`."""
    _, (advance,) = build_fitting(state.device, lambda form: [_advance(form._replace(block=1))])
    buffers = [one._allocation for one in (state, *arrays)]
    with _lock:
        draw.run(tasks, *buffers, values + more)
        advance._replace(block=1).run(1, buffers[0], values)


def _groups(form: Form) -> int:
    return _GPU_GROUPS if form.gpu else _CPU_GROUPS


def _per_group(dtype: DType) -> int:
    return 8 if dtype == FLOAT32 else 4


@functools.cache
def _source(form: Form, distribution: Distribution, dtype: DType, own_bounds: bool, label: str) -> KernelSource:
    name, count = c_type(dtype) if dtype.kind == "f" else unsigned(dtype.itemsize), _per_group(dtype)
    defines = {
        distribution: 1,
        "Result": name,
        "Results": name.vector(count),
        "PER_GROUP": count,
        **vector_defines(count),
    }
    defines |= {"GROUPS": _groups(form), "OWN_BOUNDS": int(own_bounds)}
    text = program(form, defines, "philox.cl")
    return KernelSource(text, "draw", f"random.{label}", form.options)


@functools.cache
def _advance(form: Form) -> KernelSource:
    return KernelSource(program(form, {"ADVANCE": 1}, "philox.cl"), "advance", "random.advance")
