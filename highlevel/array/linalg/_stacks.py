"""Checking the arguments, and the errors. The algorithms see a stack of matrices, with exactly one batch axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._errors import Error
from .._core.array import Array, scalar_if_no_axes
from .._core.assign import contiguous, converted, copied, owning, reshaped
from .._core.checks import Alarm
from .._core.dtypes import DType, promote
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
    """A new result with the user's batch, in C order."""
    x = contiguous(x)
    return (
        x if len(batch) == 1 else scalar_if_no_axes(owning(x if not x._offset else copied(x), (*batch, *x.shape[1:])))
    )


def raise_if_set(alarm: Alarm, message: str) -> None:
    alarm.wait(lambda _: ArrayLinAlgError(message))
