"""Distributions of vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms.distributions import LOG_UNIT
from .._core.apply import apply
from .._core.array import Array, new_array
from .._core.assign import assign, converted
from .._core.deferred import deferring
from .._core.dtypes import INT64
from .._core.errors import ArrayTypeError, ArrayValueError, warn
from .._core.operands import host_array
from .._core.shapes import Shape, as_shape
from .._core.table import FUNCTIONS
from .._core.traits import traits
from ._drawing import draw, scaled
from ._parameters import NOT_NEGATIVE, PROBABILITY, Domain, Size, count, on_device, real, require, shape_for

URN = Domain("be at least 0 and below 10**9", 0, 10**9, excluded=10**9)


def _batch(size: Size) -> Shape:
    return () if size is None else as_shape(size)


def _check_vector(name: str, value: Any) -> None:
    if np.ndim(value) != 1:
        raise ArrayValueError(f"{name} must have one axis, and has the shape {np.shape(value)}")


def dirichlet(state: Array, alpha: Any, size: Size) -> Array:
    alpha = real(state, "alpha", alpha, NOT_NEGATIVE)
    if np.ndim(alpha) == 0:
        raise ArrayTypeError(f"alpha must be a sequence, not {show(alpha)}")
    _check_vector("alpha", alpha)
    # Gamma numbers over their sum. With tiny shapes only their logarithms can be told apart.
    logs = draw(state, "LOG_GAMMA", (*_batch(size), len(alpha)), alpha)
    if logs.size == 0:
        return logs
    largest, at_least = logs.max(axis=-1, keepdims=True), FUNCTIONS["maximum"]
    with deferring():  # The two bounds matter only where all of alpha is 0, and so are the shares.
        largest = apply(at_least, largest, float(np.finfo(logs.dtype).min))
        shares = apply(FUNCTIONS["exp"], (logs - largest) * LOG_UNIT)
    total = shares.sum(axis=-1, keepdims=True)
    with deferring():
        return shares / apply(at_least, total, 1)


def multinomial(state: Array, n: Any, pvals: Any, size: Size) -> Array:
    n, p = count(state, "n", n), real(state, "pvals", pvals, PROBABILITY)
    if np.ndim(p) == 0 or p.shape[-1] == 0:
        raise ArrayValueError(f"pvals must have a last axis with some outcomes, and has the shape {np.shape(p)}")
    batch, last = shape_for(size, n, p[..., 0]), p[..., -1:]
    left = 1 - p[..., :-1].sum(axis=-1, keepdims=True)
    # What is left by rounding alone must neither be refused, nor let an impossible outcome come.
    slack = max(1e-12, 16 * rounding_of(pvals, p))
    require("1 - sum(pvals[:-1])", left, Domain(NOT_NEGATIVE.demand, -slack))
    p, is_rounding = p.copy(), abs(left - last) <= slack
    p[..., -1:] = is_rounding * last + (~is_rounding & (left > 0)) * left
    return _shared_out(state, batch, n, on_device(state, p), lambda n, a, b: draw(state, "BINOMIAL", None, n, a, b))


def rounding_of(given: Any, probabilities: Any) -> float:
    """The precision in which the user has computed some probabilities."""
    dtype = getattr(given, "dtype", None)
    return float(np.finfo(dtype if isinstance(dtype, np.dtype) and dtype.kind == "f" else probabilities.dtype).eps)


def multivariate_hypergeometric(state: Array, colors: Any, nsample: Any, size: Size, method: str) -> Array:
    if method not in ("marginals", "count"):
        raise ArrayValueError(f"method must be 'marginals' or 'count', not {show(method)}")
    for name, value, axes in [("colors", colors, 1), ("nsample", nsample, 0)]:
        array = value if isinstance(value, Array) else host_array(value)
        if array.ndim != axes or (array.size and array.dtype.kind not in "iu"):
            raise ArrayValueError(f"{name} must be {'a sequence of integers' if axes else 'an integer'}: {show(value)}")
    colors, sample = count(state, "colors", colors, URN), count(state, "nsample", nsample)
    require("sum(colors)", total := colors.sum(), URN)
    require("sum(colors) - nsample", total - sample, NOT_NEGATIVE)
    if len(colors) == 0:
        return new_array(state.device, (*_batch(size), 0), INT64)
    colors = on_device(state, colors)
    return _shared_out(
        state, _batch(size), sample, colors, lambda n, a, b: draw(state, "HYPERGEOMETRIC", None, a, b, n)
    )


def _shared_out(state: Array, batch: Shape, n: Any, weights: Array, first_of_two: Callable[..., Array]) -> Array:
    """`n` items among the outcomes of the last axis. These are joined in pairs, which get their items first.

    So the steps grow as the logarithm of the outcomes, and no weight is found by a subtraction, which would cancel.
    """
    outcomes = weights.shape[-1]
    pairs, joined = outcomes // 2, outcomes - outcomes // 2
    result = new_array(state.device, (*batch, outcomes), INT64)
    if outcomes == 1:
        assign(result, n[..., None] if isinstance(n := on_device(state, n), Array) else n)
        return result
    sums = weights[..., :joined].copy()
    sums[..., :pairs] += weights[..., joined:]
    shares = _shared_out(state, batch, n, sums, first_of_two)
    result[..., :joined] = shares
    result[..., joined:] = first_of_two(shares[..., :pairs], weights[..., joined:], weights[..., :pairs])
    result[..., :pairs] -= result[..., joined:]
    return result


def multivariate_normal(
    state: Array, mean: Any, cov: Any, size: Size, check_valid: str, tol: float, method: str
) -> Array:
    if method not in ("svd", "eigh", "cholesky"):
        raise ArrayValueError(f"method must be 'svd', 'eigh' or 'cholesky', not {show(method)}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ArrayValueError(f"check_valid must be 'warn', 'raise' or 'ignore', not {show(check_valid)}")
    mean, given, cov = real(state, "mean", mean), cov, real(state, "cov", cov)
    _check_vector("mean", mean)
    if (n := len(mean)) == 0 or np.shape(cov) != (n, n):
        raise ArrayValueError(f"cov must be square, with a row for each of the {n} means, not of shape {np.shape(cov)}")
    batch, dtype, rounding = _batch(size), traits(state.device).real, rounding_of(given, cov)
    mean, cov = (converted(on_device(state, one), dtype) for one in (mean, cov))
    factor = _factor(cov, method)
    if check_valid != "ignore" and method != "cholesky":  # That has raised its own error.
        # The factor is that of the nearest valid matrix. It cannot be nearer than rounding allows.
        allowed = tol + tol * abs(cov) + 30 * n * max(rounding, float(np.finfo(dtype).eps)) * abs(cov).max()
        is_valid, demand = (abs(factor @ factor.T - cov) <= allowed).all(), "be symmetric and positive-semidefinite"
        if check_valid == "raise":
            require("cov", is_valid, Domain(demand, 1))
        elif not is_valid:
            warn(f"cov must {demand}, and is not")
    result = scaled(state, "NORMAL", 0.0, 1.0, (math.prod(batch), n)) @ factor.T
    result += mean
    return result.reshape((*batch, n))


def _factor(cov: Array, method: str) -> Array:
    """A matrix that gives `cov` when it is multiplied by its transpose."""
    from ..linalg import cholesky, eigh, svd  # Most programs that draw numbers need not load them.

    if method == "cholesky":
        return cholesky(cov)
    if method == "eigh":
        values, vectors = eigh(cov)
    else:
        vectors, values, _ = svd(cov)
    return vectors * abs(values) ** 0.5
