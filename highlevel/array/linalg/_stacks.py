"""Checking the arguments, and the errors. The algorithms see a stack of matrices, with exactly one batch axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._errors import Error
from ..._streams.runtime import Runtime
from ..._streams.scope import current_recording
from .._core import device as _device
from .._core.array import Array, describe_array
from .._core.assign import contiguous, converted, reshaped
from .._core.device import Allocation, Context
from .._core.dtypes import UINT32, DType, promote
from .._core.errors import ArrayTypeError
from .._core.operands import as_arrays
from .._core.shapes import Shape
from .._core.traits import traits


class ArrayLinAlgError(Error, np.linalg.LinAlgError):
    """A matrix has no such shape or such values as a function needs."""


def inexact(name: str, *operands: Any) -> list[Array]:
    """Arrays of the one dtype that the work is done in. As in NumPy, integers count as the widest reals."""
    arrays = as_arrays(*operands)
    context = arrays[0].device
    if any(x.dtype.kind == "f" and x.dtype.itemsize < 4 for x in arrays):
        raise ArrayTypeError(f"{name} does not take float16, here as in NumPy: convert with astype(xp.float32)")
    dtypes: list[DType] = [x.dtype if x.dtype.kind in "fc" else traits(context).real for x in arrays]
    dtype = dtypes[0] if len(set(dtypes)) == 1 else promote(context, *dtypes)
    return [converted(x, dtype) for x in arrays]


def check_matrices(name: str, x: Array, square: bool = False) -> None:
    if x.ndim < 2:
        raise ArrayLinAlgError(f"{name} needs at least two dimensions, and the shape is {x.shape}")
    if square and x.shape[-1] != x.shape[-2]:
        raise ArrayLinAlgError(f"{name} needs the last two dimensions to be square, and the shape is {x.shape}")


def stack_of(name: str, operand: Any, square: bool = False) -> tuple[Array, Shape]:
    """A user's matrices as a stack, and the shape of their batch."""
    (x,) = inexact(name, operand)
    check_matrices(name, x, square)
    return stacked(x), x.shape[:-2]


def stacked(x: Array) -> Array:
    return x if x.ndim == 3 else reshaped(x, (math.prod(x.shape[:-2]), *x.shape[-2:]))


def unstacked(x: Array, batch: Shape) -> Array:
    """A result, in C order."""
    return contiguous(x) if len(batch) == 1 else reshaped(contiguous(x), (*batch, *x.shape[1:]))


class _SpareFlags(list[Allocation]):
    """Flags that were seen to be 0. Clearing a new one takes as long as the rest of a small call."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()

    def release(self) -> None:
        self.clear()


def new_flag(context: Context) -> Array:
    """It starts as 0, and a kernel sets it when it fails."""
    flag = describe_array(context, (), UINT32)
    try:  # A recording keeps its flag, so it gets one of its own.
        flag._allocation = (context._runtime.part(_SpareFlags) if current_recording() is None else []).pop()
    except IndexError:
        flag._allocation = Allocation(context._runtime, 4)
    return flag


def raise_if_set(flag: Array, message: str) -> None:
    """Wait for the verdict. In a recording, the first wait after a replay raises."""
    _device.raise_if_set(flag._allocation, lambda _: ArrayLinAlgError(message))
    if current_recording() is None:
        flag.device._runtime.part(_SpareFlags).append(flag._allocation)
