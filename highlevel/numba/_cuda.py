"""What `numba.cuda` has. Inside a kernel these are plain functions over `highlevel.language`, compiled with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from .. import language as kl
from .._contexts.selection import available as is_available, synchronize
from .._errors import BuildError
from . import _random as random, types as types
from ._arrays import device_array, device_array_like, stream, to_device
from ._kernels import jit, reduce
from .types import *  # noqa: F403

__all__ = [
    "atomic", "blockDim", "blockIdx", "const", "device_array", "device_array_like", "grid", "gridDim", "gridsize",
    "is_available", "jit", "local", "random", "reduce", "shared", "stream", "synchronize", "syncthreads",
    "syncthreads_and", "syncthreads_count", "syncthreads_or", "threadIdx", "to_device",
]  # fmt: skip


class _Dim3:
    """A number for each axis of the threads."""

    def __init__(self, along: Callable[[int], int]) -> None:
        self.along = along

    @property
    def x(self) -> int:
        return self.along(0)

    @property
    def y(self) -> int:
        return self.along(1)

    @property
    def z(self) -> int:
        return self.along(2)


threadIdx, blockIdx = _Dim3(kl.local_id), _Dim3(kl.group_id)
blockDim, gridDim = _Dim3(kl.local_size), _Dim3(kl.group_count)


def grid(ndim: int) -> Any:
    """This thread's position among all: an integer for one axis, and a tuple for two or three."""
    return _along(kl.global_id, ndim)


def gridsize(ndim: int) -> Any:
    """The number of all threads: an integer for one axis, and a tuple for two or three."""
    return _along(kl.global_size, ndim)


def _along(function: Callable[[int], int], ndim: int) -> Any:
    if ndim == 1:
        return function(0)
    return (function(0), function(1)) if ndim == 2 else (function(0), function(1), function(ndim - 1))


def syncthreads() -> None:
    """Wait for the block's other threads."""
    kl.barrier()


def syncthreads_count(predicate: Any) -> Any:
    """Wait for the block's other threads, and count those for which this is true."""
    count = kl.local_array(1, np.int32)
    kl.barrier()
    kl.atomic_exchange(count, 0, 0)
    kl.barrier()
    kl.atomic_add(count, 0, 1 if predicate else 0)
    kl.barrier()
    return count[0]


def syncthreads_and(predicate: Any) -> Any:
    """Wait for the block's other threads, and give 1 if this is true for all."""
    return np.int32(syncthreads_count(not predicate) == 0)


def syncthreads_or(predicate: Any) -> Any:
    """Wait for the block's other threads, and give 1 if this is true for any."""
    return np.int32(syncthreads_count(predicate) != 0)


class shared:
    """Memory that a block shares."""

    array = staticmethod(kl.local_array)


class local:
    """Memory of one thread."""

    array = staticmethod(kl.private_array)


class const:
    """Memory that a kernel only reads."""

    @staticmethod
    def array_like(ndarray: Any) -> Any:
        """An array from outside the kernel. It has the values of the time of each launch."""
        return ndarray


class atomic:
    """Each changes an element in one step, and returns its old value."""

    add, sub = staticmethod(kl.atomic_add), staticmethod(kl.atomic_sub)
    min, max = staticmethod(kl.atomic_min), staticmethod(kl.atomic_max)
    and_, or_, xor = staticmethod(kl.atomic_and), staticmethod(kl.atomic_or), staticmethod(kl.atomic_xor)
    exch, cas = staticmethod(kl.atomic_exchange), staticmethod(kl.atomic_compare_exchange)

    @staticmethod
    def compare_and_swap(ary: Any, old: Any, val: Any) -> Any:
        """`cas` on the first element."""
        return kl.atomic_compare_exchange(ary, 0, old, val)

    @staticmethod
    def nanmin(ary: Any, idx: Any, val: Any) -> Any:
        """`min`, for which a NaN counts as no value."""
        return kl._atomic_fmin(ary, idx, val)

    @staticmethod
    def nanmax(ary: Any, idx: Any, val: Any) -> Any:
        """`max`, for which a NaN counts as no value."""
        return kl._atomic_fmax(ary, idx, val)

    @staticmethod
    def inc(ary: Any, idx: Any, val: Any) -> Any:
        """Count up, and from `val` back to 0."""
        while True:
            old = kl.atomic_add(ary, idx, 0)
            if kl.atomic_compare_exchange(ary, idx, old, 0 if old >= val else np.int64(old) + 1) == old:
                return old

    @staticmethod
    def dec(ary: Any, idx: Any, val: Any) -> Any:
        """Count down, and from 0 back to `val`."""
        while True:
            old = kl.atomic_add(ary, idx, 0)
            new = np.int64(val) if old == 0 or old > val else np.int64(old) - 1
            if kl.atomic_compare_exchange(ary, idx, old, new) == old:
                return old


_WARPS = "activemask all_sync any_sync ballot_sync eq_sync laneid lanemask_lt match_all_sync match_any_sync"
_WARPS += " shfl_down_sync shfl_sync shfl_up_sync shfl_xor_sync syncwarp warpsize"
_REASONS = dict.fromkeys(_WARPS.split(), "OpenCL has no warps: share values through cuda.shared.array")
_REASONS |= dict.fromkeys(
    ["cg", "threadfence", "threadfence_block", "threadfence_system"],
    "OpenCL cannot order the threads of different blocks: end the kernel there, and launch another",
)
_OF_PTX = "compile compile_ptx compile_ptx_for_current_device declare_device inline_ptx libdevice CUSource"
_REASONS |= dict.fromkeys(_OF_PTX.split(), "it needs PTX, and this is OpenCL: write that part in Python")


class _Unsupported:
    """It can be imported, so that only the kernels that use it fail. The compiler shows its `_refusal_`."""

    def __init__(self, name: str) -> None:
        self._refusal_ = f"cuda.{name} is not supported, since {_REASONS[name]}"

    def __call__(self, *arguments: Any, **named: Any) -> NoReturn:
        raise BuildError(self._refusal_)


globals().update({name: _Unsupported(name) for name in _REASONS})
