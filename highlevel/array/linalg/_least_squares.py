"""What follows from the singular values: least squares, the pseudo-inverse, the rank and the condition number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._core.array import Array, new_array, scalar_if_no_axes
from .._core.assign import converted, copied
from .._core.deferred import deferring
from .._core.dtypes import FLOAT32, FLOAT64, INT32, INT64, promote, real_of
from .._core.errors import ArrayValueError
from .._core.operands import as_arrays
from .._core.traits import traits
from .._routines.arithmetic import where
from .._routines.elementwise import conj, isfinite, isnan, square
from . import _factors
from ._decompositions import svd, svdvals
from ._lapack import finite, on_host
from ._norms import Order, norm
from ._stacks import ArrayLinAlgError, check_matrices, inexact, stacked, unstacked


class _NotGiven:
    def __repr__(self) -> str:
        return "<no value>"


_NOT_GIVEN: Any = _NotGiven()


def _epsilon(x: Array) -> float:
    return float(np.finfo(x.dtype).eps)


def _adjoint(x: Array) -> Array:
    return conj(x.mT) if x.dtype.kind == "c" else x.mT


def _resolving(x: Array, cutoff: Any) -> tuple[Array, Any]:
    """Matrices and a relative cutoff that is above their rounding errors, which would else be taken for data.

    NumPy's defaults count on its computing in double precision. A device without that needs a higher cutoff.
    """
    noise = max(x.shape[-2:]) * _epsilon(x)
    if real_of(x.dtype) != FLOAT32 or not isinstance(cutoff, (float, np.floating)) or not 0 < cutoff < noise:
        return x, cutoff
    return (converted(x, promote(x.device, x.dtype, FLOAT64)), cutoff) if traits(x.device).fp64 else (x, noise)


def _per_matrix(tolerance: Any, values: Array) -> Any:
    """A number, or an array with one for each matrix, beside the singular values."""
    return tolerance if isinstance(tolerance, (int, float)) else as_arrays(values, tolerance)[1][..., None]


def _divided(x: Array, values: Array, counts: Array) -> Array:
    """Each row over its singular value, or zero where that does not count."""
    with deferring():
        return where(counts[..., None], x / values[..., None], 0)  # type: ignore[no-any-return]


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> Array:
    """The pseudo-inverse of each matrix. Singular values up to `rcond` or `rtol` times the largest count as zero.

    The default is 1e-15, and `rtol=None` stands for the longer side times epsilon.
    """
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ArrayValueError("pinv takes rtol or rcond, not both")
    (x,) = inexact("pinv", a)
    check_matrices("pinv", x)
    if rcond is None:
        rcond = 1e-15 if rtol is _NOT_GIVEN else max(x.shape[-2:]) * _epsilon(x) if rtol is None else rtol
    if not x.size:
        return copied(x.mT)
    precise, rcond = _resolving(x, rcond)
    u, values, vh = svd(precise, full_matrices=False, hermitian=hermitian)
    counts = values > _per_matrix(rcond, values) * values[..., :1]
    return converted(_adjoint(vh) @ _divided(_adjoint(u), values, counts), x.dtype)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Array:
    """How many singular values of each matrix are above `tol`, or above `rtol` times the largest.

    The default for `rtol` is the longer side times epsilon.
    """
    if tol is not None and rtol is not None:
        raise ArrayValueError("matrix_rank takes tol or rtol, not both")
    (x,) = inexact("matrix_rank", A)
    if x.ndim < 2:
        return scalar_if_no_axes(converted((x != 0).any(), INT64))
    values: Array = svd(x, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        counts: Array = values > _per_matrix(tol, values)
    else:
        rtol = max(x.shape[-2:]) * _epsilon(x) if rtol is None else rtol
        counts = values > _per_matrix(rtol, values) * values[..., :1]
    return counts.sum(-1)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest x that brings `a @ x` nearest to `b`; the squared distances; the rank and singular values of `a`.

    Singular values up to `rcond` times the largest count as zero. The default is the longer side times epsilon. There
    are distances only if `a` is tall and of full rank.
    """
    a, b = inexact("lstsq", a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise ArrayLinAlgError(
            f"lstsq needs a matrix, and a vector or matrix with as many rows. The shapes are {a.shape} and {b.shape}"
        )
    rows, columns = a.shape
    cutoff = max(rows, columns) * _epsilon(a) if rcond is None else float(rcond)
    if not 0 < cutoff < 1:  # LAPACK then takes its own precision.
        cutoff = 2.0**-53
    if a.size and b.size and _factors.is_for_lapack(a):
        x, distances, rank, values = on_host("lstsq", _factors.NO_SVD, lambda a, b: _on_host(a, b, cutoff), a, b)
        return x, distances, rank, values
    right = b[:, None] if b.ndim == 1 else b
    precise, cutoff = _resolving(a, cutoff)
    u, values, vh = svd(precise, full_matrices=False)
    counts = values > cutoff * values[:1]
    projected = _adjoint(u) @ right
    x, rank = _adjoint(vh) @ _divided(projected, values, counts), counts.sum(dtype=INT32)
    if rows > columns and int(rank) == columns:
        distances = square(norm(right - u @ projected, axis=0))
    else:
        distances = new_array(a.device, (0,), real_of(a.dtype))
    x, real = converted(x, a.dtype), real_of(a.dtype)
    return x[:, 0] if b.ndim == 1 else x, converted(distances, real), rank, converted(values, real)


def _on_host(a: Any, b: Any, cutoff: float) -> tuple[Any, ...]:
    x, distances, rank, values = np.linalg.lstsq(finite(a), b, cutoff)
    return x, distances, np.int32(rank), values


def cond(x: Any, p: Order = None) -> Array:
    """The condition number of each matrix in a norm, by default the 2-norm. That of a singular one is infinite."""
    (a,) = inexact("cond", x)
    check_matrices("cond", a, square=p not in (None, 2, -2))
    if 0 in a.shape[-2:]:
        raise ArrayLinAlgError(f"cond is not defined for empty matrices, and the shape is {a.shape}")
    if p in (None, 2, -2):
        values = svdvals(a)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return scalar_if_no_axes(where(isnan(ratio), math.inf, ratio))
    size = norm(a, p, (-2, -1))
    if not a.size:
        return size
    inverse = unstacked(_factors.inverse(stacked(a), raises=False), a.shape[:-2])
    is_singular = ~isfinite(inverse).all((-2, -1))
    ratio = size * norm(where(is_singular[..., None, None], 0, inverse), p, (-2, -1))
    return scalar_if_no_axes(where(is_singular & ~isnan(size), math.inf, ratio))
