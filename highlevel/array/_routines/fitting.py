"""Polynomials from samples and from roots, and their roots. The highest power's coefficient comes first.

`linalg` is imported at the first call, so that the other routines load without it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.array import Array
from .._core.assign import as_inexact, converted, copied, filled
from .._core.dtypes import FLOAT16
from .._core.errors import ArrayTypeError, ArrayValueError, warn
from .._core.operands import as_array, as_arrays
from .._core.traits import traits
from .._core.views import complex_parts
from .elementwise import conj
from .matrices import vander
from .reshaping import atleast_1d
from .sorting import sort

__all__ = ["poly", "polyfit", "roots"]

_RankWarning = getattr(getattr(np, "exceptions", None), "RankWarning", None) or vars(np)["RankWarning"]  # NumPy 1's


def polyfit(
    x: Any, y: Any, deg: int, rcond: float | None = None, full: bool = False, w: Any = None, cov: bool | str = False
) -> Any:
    """The polynomial of a degree that is nearest to the points, or one for each column of `y`. `w` weights the errors.

    `full` also gives the further results of `linalg.lstsq`, and `rcond`. Otherwise `cov` also gives the coefficients'
    covariance, scaled by the fit's own errors unless it is "unscaled".
    """
    from .. import linalg

    x, y, *weights = map(as_inexact, as_arrays(x, y, *[] if w is None else [w]))
    if (terms := int(deg) + 1) < 1 or deg < 0:
        raise ArrayValueError(f"the degree cannot be negative, and is {deg}")
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise ArrayTypeError(f"polyfit needs a vector x, and a y with as many rows, not {x.shape} and {y.shape}")
    if weights and weights[0].shape != x.shape:
        raise ArrayTypeError(f"the weights must have the shape of x, {x.shape}, and not {weights[0].shape}")
    cutoff = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    powers, right = vander(x, terms), y if y.ndim == 2 else y[:, None]
    for weight in weights:
        powers, right = powers * weight[:, None], right * weight[:, None]
    # Columns of one length make the problem far better conditioned.
    lengths = linalg.norm(powers, axis=0)
    powers = powers / lengths
    scaled, distances, rank, values = linalg.lstsq(powers, right, float(cutoff))
    coefficients = scaled / lengths[:, None]
    coefficients = coefficients if y.ndim == 2 else coefficients[:, 0]
    if full:
        return coefficients, distances, rank, values, cutoff
    if int(rank) < terms:
        warn("Polyfit may be poorly conditioned", _RankWarning)
    if not cov:
        return coefficients
    covariance = linalg.inv(powers.T @ powers) / (lengths[:, None] * lengths)
    if cov == "unscaled":
        return coefficients, covariance if y.ndim == 1 else covariance[:, :, None]
    if len(x) <= terms:
        raise ArrayValueError(f"scaling the covariance needs more points than the {terms} coefficients, not {len(x)}")
    return coefficients, (covariance if y.ndim == 1 else covariance[:, :, None]) * (distances / (len(x) - terms))


def roots(p: Any) -> Array:
    """The roots of a polynomial. They are eigenvalues, which LAPACK finds on the host."""
    from ..linalg._lapack import on_host
    from ..linalg._stacks import inexact

    if (coefficients := as_array(p)).ndim != 1:
        raise ArrayValueError(f"roots needs a vector of coefficients, not the shape {coefficients.shape}")
    failure = "the coefficients hold NaN or infinity, or the eigenvalues did not converge"
    return on_host("roots", failure, np.roots, *inexact("roots", coefficients))[0]


def poly(seq_of_zeros: Any) -> Any:
    """The polynomial that starts with 1 and has these roots, or the characteristic polynomial of a matrix."""
    from .. import linalg

    given = atleast_1d(seq_of_zeros)
    given = converted(given, traits(given.device).real) if given.dtype == FLOAT16 else as_inexact(given)
    if given.ndim == 2 and given.shape[0] == given.shape[1] > 0:
        given = linalg.eigvals(given)
    if given.ndim != 1:
        raise ArrayValueError(f"poly needs a vector of roots or a square matrix, not the shape {given.shape}")
    if not given.size:
        return 1.0
    coefficients = filled(given.device, (given.size + 1,), 0, given.dtype)
    coefficients[0] = 1
    for degree, root in enumerate(given, 1):
        coefficients[1 : degree + 1] -= root * coefficients[:degree]
    # Roots in conjugate pairs give real coefficients.
    is_real = given.dtype.kind == "c" and bool((sort(given) == sort(conj(given))).all())
    return copied(complex_parts(coefficients)[0]) if is_real else coefficients
