"""Cholesky's factor, QR, eigenvalues and singular values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._errors import show
from .._core.array import Array, new_array
from .._core.assign import copied
from .._core.dtypes import real_of
from .._core.errors import ArrayValueError
from .._routines.arithmetic import where
from .._routines.elementwise import abs as absolute, conj
from .._routines.indexing import take_along_axis
from .._routines.matrices import eye
from .._routines.reshaping import broadcast_to
from .._routines.sorting import argsort, sort
from . import _factors
from ._lapack import on_host
from ._stacks import stack_of, unstacked


class QRResult(NamedTuple):
    Q: Array
    R: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _identities(x: Array, rows: int, columns: int) -> Array:
    """The factors of matrices that are empty."""
    return copied(broadcast_to(eye(rows, columns, dtype=x.dtype, device=x.device), (len(x), rows, columns)))


def _no_values(x: Array) -> Array:
    return new_array(x.device, (len(x), min(x.shape[1:])), real_of(x.dtype))


def cholesky(a: Any, /, *, upper: bool = False) -> Array:
    """The lower L with `L @ L.conj().mT == a`, from the lower triangle; or its conjugate transpose, from the upper."""
    x, batch = stack_of("cholesky", a, square=True)
    if not x.size:
        return unstacked(copied(x), batch)
    return unstacked(_factors.cholesky(x.mT).mT if upper else _factors.cholesky(x), batch)


def qr(a: Any, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and the upper triangle R, with LAPACK's signs.

    The mode "complete" makes Q square, "r" gives only R, and "raw" gives LAPACK's reflections and their factors.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ArrayValueError(f"the mode of qr is 'reduced', 'complete', 'r' or 'raw', not {show(mode)}")
    x, batch = stack_of("qr", a)
    count, rows, columns = x.shape
    inner = rows if mode == "complete" else min(rows, columns)
    if x.size:
        found = _factors.qr(x, mode)
    elif mode == "raw":
        found = [copied(x.mT), new_array(x.device, (count, inner), x.dtype)]
    else:
        found = [_identities(x, rows, inner), _identities(x, inner, columns)]
    results = [unstacked(one, batch) for one in found]
    return results[-1] if mode == "r" else tuple(results) if mode == "raw" else QRResult(*results)


def _hermitian(name: str, a: Any, triangle: str) -> list[Array]:
    if not isinstance(triangle, str) or triangle.upper() not in ("L", "U"):
        raise ArrayValueError(f"UPLO must be 'L' or 'U', not {show(triangle)}")
    x, batch = stack_of(name, a, square=True)
    if triangle.upper() == "U":
        x = conj(x.mT) if x.dtype.kind == "c" else x.mT
    found = _factors.eigh(x, name == "eigh") if x.size else [_no_values(x), copied(x)]
    return [unstacked(one, batch) for one in found]


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of Hermitian matrices, and the eigenvectors as columns. From triangle `UPLO`."""
    return EighResult(*_hermitian("eigh", a, UPLO))


def eigvalsh(a: Any, UPLO: str = "L") -> Array:
    """The eigenvalues of `eigh` alone."""
    return _hermitian("eigvalsh", a, UPLO)[0]


def _general(name: str, a: Any) -> list[Array]:
    x, batch = stack_of(name, a, square=True)

    def compute(host: Any) -> tuple[Any, ...]:
        found = np.linalg.eig(host) if name == "eig" else [np.linalg.eigvals(host)]
        return tuple(one.astype(np.result_type(host, np.complex64), copy=False) for one in found)

    failure = "Eigenvalues did not converge, or the matrix holds NaN or infinity"
    return [unstacked(one, batch) for one in on_host(name, failure, compute, x)]


def eig(a: Any) -> EigResult:
    """The eigenvalues of any square matrices, and their eigenvectors as columns. Both are always complex."""
    return EigResult(*_general("eig", a))


def eigvals(a: Any) -> Array:
    """The eigenvalues of `eig` alone."""
    return _general("eigvals", a)[0]


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """U, the descending singular values S, and Vh, with `(U * S) @ Vh == a`; or without `compute_uv` only S.

    With `full_matrices`, U and Vh are square. `hermitian` promises such matrices, and reads only the lower triangle.
    """
    if hermitian:
        return _hermitian_svd(a) if compute_uv else sort(absolute(eigvalsh(a)), descending=True)
    x, batch = stack_of("svd", a)
    if x.size:
        found = _factors.svd(x, bool(full_matrices), bool(compute_uv))
    elif compute_uv:
        _, rows, columns = x.shape
        left, right = (rows, columns) if full_matrices else (min(rows, columns),) * 2
        found = [_identities(x, rows, left), _no_values(x), _identities(x, right, columns)]
    else:
        found = [_no_values(x)]
    results = [unstacked(one, batch) for one in found]
    return SVDResult(*results) if compute_uv else results[0]


def _hermitian_svd(a: Any) -> SVDResult:
    values, vectors = eigh(a)
    order = argsort(absolute(values), descending=True)
    values = take_along_axis(values, order, axis=-1)
    u = take_along_axis(vectors, order[..., None, :], axis=-1)
    return SVDResult(u, absolute(values), conj(where(values[..., None] < 0, -u.mT, u.mT)))


def svdvals(x: Any, /) -> Array:
    """The descending singular values of each matrix."""
    values: Array = svd(x, compute_uv=False)
    return values
