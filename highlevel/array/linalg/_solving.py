"""Linear systems, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.array import Array, new_array
from .._core.assign import copied, filled, reshaped
from .._core.dtypes import real_of
from .._core.errors import ArrayValueError
from .._core.operands import as_array, as_arrays
from .._core.shapes import as_axes, as_integer, broadcast
from .._routines.matrices import eye
from .._routines.reshaping import broadcast_to, permute_dims
from . import _factors
from ._stacks import ArrayLinAlgError, check_matrices, inexact, stack_of, stacked, unstacked


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def solve(a: Any, b: Any) -> Array:
    """The x with `a @ x == b`. `b` is a vector if it has one axis, and otherwise matrices. Batches broadcast."""
    a, b = inexact("solve", a, b)
    check_matrices("solve", a, square=True)
    right, n = b[:, None] if b.ndim == 1 else b, a.shape[-1]
    if right.shape[-2:-1] != (n,):
        raise ArrayValueError(f"solve needs a right side with {n} rows for the shape {a.shape}, not one of {b.shape}")
    batch, columns = broadcast(a.shape[:-2], right.shape[:-2]), right.shape[-1]
    shape = (*batch, n) if b.ndim == 1 else (*batch, n, columns)
    if 0 in shape:
        return new_array(a.device, shape, a.dtype)
    if a.size == n * n and math.prod(batch) > 1 and not _factors.is_small(a):  # It is factored only once.
        side_by_side = reshaped(permute_dims(stacked(right), (1, 0, 2)), (1, n, right.size // n))
        x = reshaped(_factors.solve(stacked(a), side_by_side), (n, math.prod(batch), columns))
        return reshaped(copied(permute_dims(x, (1, 0, 2))), shape)
    a, right = (stacked(x if x.shape[:-2] == batch else broadcast_to(x, (*batch, *x.shape[-2:]))) for x in (a, right))
    return reshaped(_factors.solve(a, right), shape)


def inv(a: Any) -> Array:
    """The inverse of each matrix."""
    x, batch = stack_of("inv", a, square=True)
    return unstacked(_factors.inverse(x) if x.size else copied(x), batch)


def det(a: Any) -> Array:
    """The determinant of each matrix."""
    x, batch = stack_of("det", a, square=True)
    return unstacked(_factors.determinant(x, False)[0] if x.size else filled(x.device, x.shape[:1], 1, x.dtype), batch)


def slogdet(a: Any) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size, which neither overflows nor underflows."""
    x, batch = stack_of("slogdet", a, square=True)
    if not x.size:
        found = [filled(x.device, x.shape[:1], 1, x.dtype), filled(x.device, x.shape[:1], 0, real_of(x.dtype))]
    else:
        found = _factors.determinant(x, True)
    return SlogdetResult(*[unstacked(one, batch) for one in found])


def matrix_power(a: Any, n: int) -> Array:
    """Each matrix multiplied by itself n times. A negative n does that to the inverse."""
    x, n = as_array(a), as_integer(n, "the exponent")
    check_matrices("matrix_power", x, square=True)
    if n == 0:
        return copied(broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape))
    result = base = inv(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None = None) -> Array:
    """The x with `tensordot(a, x, x.ndim) == b`, after these `axes` of `a` have been moved to its end."""
    a, b = as_arrays(a, b)
    if axes is not None:
        last = as_axes(axes, a.ndim)
        a = permute_dims(a, (*(axis for axis in range(a.ndim) if axis not in last), *last))
    shape = a.shape[b.ndim :]
    if a.size != (n := math.prod(shape)) ** 2 or b.size != n:
        raise ArrayLinAlgError(
            f"tensorsolve needs as many equations as unknowns, and the shapes are {a.shape} and {b.shape}"
        )
    return reshaped(solve(reshaped(a, (n, n)), reshaped(b, (n,))), shape)


def tensorinv(a: Any, ind: int = 2) -> Array:
    """The inverse for `tensordot` over `ind` axes. The first `ind` axes of `a` are its rows."""
    x, ind = as_array(a), as_integer(ind, "ind")
    if ind <= 0:
        raise ArrayValueError(f"ind must be positive, not {ind}")
    rows, columns = x.shape[:ind], x.shape[ind:]
    return reshaped(inv(reshaped(x, (math.prod(rows), math.prod(columns)))), (*columns, *rows))
