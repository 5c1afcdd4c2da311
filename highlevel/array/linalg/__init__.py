"""Linear algebra: all of `numpy.linalg`, and the array API standard's extension."""

from numpy.linalg import LinAlgError as LinAlgError

from ._decompositions import (
    cholesky as cholesky,
    eig as eig,
    eigh as eigh,
    eigvals as eigvals,
    eigvalsh as eigvalsh,
    qr as qr,
    svd as svd,
    svdvals as svdvals,
)
from ._least_squares import cond as cond, lstsq as lstsq, matrix_rank as matrix_rank, pinv as pinv
from ._norms import matrix_norm as matrix_norm, norm as norm, vector_norm as vector_norm
from ._products import (
    cross as cross,
    diagonal as diagonal,
    matmul as matmul,
    matrix_transpose as matrix_transpose,
    multi_dot as multi_dot,
    outer as outer,
    tensordot as tensordot,
    trace as trace,
    vecdot as vecdot,
)
from ._solving import (
    det as det,
    inv as inv,
    matrix_power as matrix_power,
    slogdet as slogdet,
    solve as solve,
    tensorinv as tensorinv,
    tensorsolve as tensorsolve,
)

__all__ = [name for name in dir() if name[0].isalpha()]
