"""The factorisations of a stack. Each chooses between a small kernel, a blocked algorithm and LAPACK.

No matrix here is empty, and neither is the batch.
"""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np

from .._algorithms.kernels import pieces
from .._core.array import Array, new_array
from .._core.assign import assign, copied, filled, reshaped
from .._core.checks import Alarm
from .._core.deferred import deferring
from .._core.dtypes import BOOL, INT32, real_of
from .._core.repeating import repeatable
from .._core.shapes import Shape
from .._core.traits import traits
from .._routines.arithmetic import where
from .._routines.elementwise import abs as absolute, conj
from .._routines.matrices import eye, triu
from .._routines.sums import max as largest
from ._kernels import blocked
from ._kernels.elimination import CHOLESKY, DETERMINANT, DETERMINANT_OF_FACTORS, INVERT, SOLVE
from ._kernels.householder import BINADES, QR, RAW_QR
from ._kernels.jacobi import EIGH, SVD
from ._kernels.jobs import SMALL, Job, panel_width, run, run_all
from ._lapack import finite, on_host
from ._stacks import raise_if_set

_LEAST_PART, _MOST_PARTS = 2048, 256  # of the rows of a very tall matrix
_SINGULAR = "Singular matrix"
_INDEFINITE = "Matrix is not positive definite"
_NO_EIGENVALUES = "Eigenvalues did not converge: the matrix holds NaN or infinity"
NO_SVD = "SVD did not converge: the matrix holds NaN or infinity"


def is_small(a: Array) -> bool:
    return max(a.shape[-2:]) <= SMALL


def is_for_lapack(a: Array) -> bool:
    """On a processor, LAPACK has the same cores and far better kernels for large matrices."""
    return not is_small(a) and not traits(a.device).gpu


def _new(a: Array, *shape: int, real: bool = False) -> Array:
    return new_array(a.device, (a.shape[0], *shape), real_of(a.dtype) if real else a.dtype)


def _run(job: Job, name: str, failure: str, *operands: Array) -> None:
    """Launch a small kernel. If a `failure` is given, wait, and raise it if the kernel failed."""
    alarms = [Alarm(operands[0].device)] if job.can_fail else []
    run(job, f"linalg.{name}", *operands, *[alarm.flag for alarm in alarms])
    if failure:
        raise_if_set(alarms[0], failure)


@repeatable
def _working_copy(a: Array, right: Array | None = None) -> Array:
    count, n, _ = a.shape
    work = blocked.by_columns(a.device, count, n, n + (0 if right is None else right.shape[2]), a.dtype)
    assign(work[:, :, :n], a)
    if right is not None:
        assign(work[:, :, n:], right)
    return work


def solve(a: Array, b: Array, raises: bool = True) -> Array:
    """Unless it `raises`, a singular matrix gives infinities or NaN, and then it must not be for LAPACK."""
    (count, n, _), failure = a.shape, _SINGULAR if raises else ""
    if is_small(a):
        _run(SOLVE, "solve", failure, a, b, x := _new(a, *b.shape[1:]))
        return x
    if is_for_lapack(a):
        return on_host("solve", failure, np.linalg.solve, a, b)[0]
    work, alarm = _working_copy(a, b), Alarm(a.device)
    if blocked.suits_middle(a, b.shape[2]):
        run_all(
            blocked.solve_middle, work, _new(a, n, panel_width(a.dtype)), solution := _new(b, *b.shape[1:]), alarm.flag
        )
    else:
        run_all(blocked.solve, work, new_array(a.device, (count, n, 1), INT32), alarm.flag)
        solution = copied(work[:, :, n:])
    if raises:
        raise_if_set(alarm, failure)
    return solution


def inverse(a: Array, raises: bool = True) -> Array:
    if is_small(a):
        _run(INVERT, "inv", _SINGULAR if raises else "", a, x := _new(a, *a.shape[1:]))
        return x
    if is_for_lapack(a):
        return on_host("inv", _SINGULAR, np.linalg.inv if raises else _inverses_or_nan, a)[0]
    n = a.shape[1]
    return solve(a, eye(n, dtype=a.dtype, device=a.device)._view(a.shape, (0, n, 1), 0), raises)


def _inverses_or_nan(stack: Any) -> Any:
    inverses = np.full_like(stack, np.nan)
    for index, matrix in enumerate(stack):
        with contextlib.suppress(np.linalg.LinAlgError):
            inverses[index] = np.linalg.inv(matrix)
    return inverses


def determinant(a: Array, as_logarithm: bool) -> list[Array]:
    name, (count, n, _) = "slogdet" if as_logarithm else "det", a.shape
    if is_for_lapack(a):
        return on_host(name, "", np.linalg.slogdet if as_logarithm else np.linalg.det, a)
    results = [_new(a), _new(a, real=True)] if as_logarithm else [_new(a)]
    if is_small(a):
        _run(DETERMINANT, name, "", a, *results)
    else:
        work, swaps = _working_copy(a), new_array(a.device, (count, n, 1), INT32)
        run_all(blocked.eliminate, work, swaps, Alarm(a.device).flag)
        _run(DETERMINANT_OF_FACTORS, name, "", work, swaps, *results)
    return results


def cholesky(a: Array) -> Array:
    """The lower factor, from the lower triangle."""
    if is_small(a):
        _run(CHOLESKY, "cholesky", _INDEFINITE, a, factor := _new(a, *a.shape[1:]))
        return factor
    if is_for_lapack(a):
        return on_host("cholesky", _INDEFINITE, _cholesky_on_host, a)[0]
    factor, alarm = filled(a.device, a.shape, 0, a.dtype), Alarm(a.device)
    run_all(blocked.cholesky, copied(a), factor, alarm.flag)
    raise_if_set(alarm, _INDEFINITE)
    return factor


def _cholesky_on_host(a: Any) -> Any:
    """Not every LAPACK takes NaN for a failure."""
    factor = np.linalg.cholesky(a)
    if np.isnan(factor.diagonal(axis1=1, axis2=2)).any():
        raise np.linalg.LinAlgError
    return factor


def qr(a: Array, mode: str) -> list[Array]:
    """What NumPy's function gives in this mode."""
    count, rows, columns = a.shape
    if is_for_lapack(a):
        return on_host("qr", "", lambda host: np.linalg.qr(host, mode), a)  # type: ignore[call-overload, unused-ignore]
    least = min(rows, columns)
    inner = rows if mode == "complete" else least
    if is_small(a):
        if mode == "raw":
            _run(RAW_QR, "qr", "", a, (h := _new(a, columns, rows)).mT, taus := _new(a, least))
            return [h, taus]
        r, qs = _new(a, inner, columns), [] if mode == "r" else [_new(a, rows, inner)]
        _run(QR, "qr", "", a, r, *qs)
        return [*qs, r]

    # Each column is brought to a size near 1, so that no square overflows. That changes only R.
    with deferring():
        sizes = largest(absolute(a), axis=1, keepdims=True)
    _run(BINADES, "qr", "", sizes, powers := _new(sizes, 1, columns), inverses := _new(sizes, 1, columns))
    work, v = (blocked.by_columns(a.device, count, rows, width, a.dtype) for width in (columns, least))
    with deferring():
        assign(work, a * inverses)
    assign(v, 0)
    width = min(panel_width(a.dtype), least)
    triangles = _new(a, least, width)
    scratch = _new(a, pieces(rows, blocked.part_length(rows)) * width, max(inner, columns))
    run_all(blocked.triangularise, work, v, triangles, scratch)
    if mode == "raw":
        is_r = triu(filled(a.device, (rows, columns), True, BOOL))
        return [where(is_r, work * powers, work).mT, conj(_diagonals(triangles))]
    r = triu(work[:, :inner] * powers)
    if mode == "r":
        return [r]
    q = _new(a, rows, inner)
    assign(q, eye(rows, inner, dtype=a.dtype, device=a.device))
    run_all(blocked.multiply_out, q, v, triangles, scratch)
    return [q, r]


def _diagonals(triangles: Array) -> Array:
    """Those of some squares that lie one below the other, end to end."""
    count, length, width = triangles.shape
    joined = _new(triangles, length)
    for start in range(0, length, width):
        shape: Shape = count, min(width, length - start)
        assign(joined[:, start : start + width], triangles._view(shape, (length * width, width + 1), start * width))
    return joined


def eigh(a: Array, with_vectors: bool) -> list[Array]:
    """From the lower triangle."""
    name, n = "eigh" if with_vectors else "eigvalsh", a.shape[1]
    if not is_small(a):
        function = np.linalg.eigh if with_vectors else np.linalg.eigvalsh
        return on_host(name, _NO_EIGENVALUES, lambda host: function(_finite_triangle(host)), a)
    results = [_new(a, n, real=True), _new(a, n, n)] if with_vectors else [_new(a, n, real=True)]
    _run(EIGH, name, _NO_EIGENVALUES, a, *results)
    return results


def _finite_triangle(host: Any) -> Any:
    if not np.isfinite(host).all():
        finite(np.tril(host, -1)), finite(host.diagonal(axis1=1, axis2=2).real)
    return host


def svd(a: Array, full: bool, with_vectors: bool) -> list[Array]:
    """U, S and V^H, or only S."""
    _, rows, columns = a.shape
    least, most = sorted((rows, columns))
    # A GPU takes a long matrix down to its square R, which is small or at least far less to move.
    reduces = traits(a.device).gpu and (least <= SMALL or most >= 2 * least)
    if not is_small(a) and not reduces:
        decompose: Any = np.linalg.svd
        return on_host("svd", NO_SVD, lambda host: decompose(finite(host), full, with_vectors), a)
    if rows < columns:
        return [x.mT if x.ndim == 3 else x for x in reversed(svd(a.mT, full, with_vectors))]
    if is_small(a):
        s = _new(a, columns, real=True)
        vectors = [_new(a, rows, rows if full else columns), _new(a, columns, columns)] if with_vectors else []
        _run(SVD, "svd", NO_SVD, a, s, *vectors)
        return [vectors[0], s, vectors[1]] if with_vectors else [s]
    if not (full and with_vectors) and (parts := min(rows // max(_LEAST_PART, 8 * columns), _MOST_PARTS)) > 1:
        return _svd_in_parts(a, parts, with_vectors)
    if not with_vectors:
        return svd(qr(a, "r")[0], False, False)
    q, r = qr(a, "complete" if full else "reduced")
    u, s, vh = svd(r[:, :columns], False, True)
    if not full:
        return [q @ u, s, vh]
    assign(q[:, :, :columns], q[:, :, :columns] @ u)
    return [q, s, vh]


def _svd_in_parts(a: Array, parts: int, with_vectors: bool) -> list[Array]:
    """One work-group does a panel's QR. So a very tall matrix is cut up, and the parts' Rs are taken together."""
    count, rows, columns = a.shape
    height = pieces(rows, parts)
    padded = filled(a.device, (count, parts * height, columns), 0, a.dtype)  # Q is zero in these further rows too.
    assign(padded[:, :rows], a)
    *q, r = qr(reshaped(padded, (count * parts, height, columns)), "reduced" if with_vectors else "r")
    found = svd(reshaped(r, (count, parts * columns, columns)), False, with_vectors)
    if with_vectors:
        found[0] = reshaped(q[0] @ reshaped(found[0], r.shape), padded.shape)[:, :rows]
    return found
