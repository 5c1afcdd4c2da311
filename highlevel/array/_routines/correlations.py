"""Covariance and correlation."""

from __future__ import annotations

from typing import Any

from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, context_of
from .._core.assign import converted, filled, owning
from .._core.checks import refuse_where
from .._core.deferred import deferring
from .._core.dtypes import as_dtype, check_cast, computed_as, promote
from .._core.errors import ArrayRuntimeError, ArrayTypeError, ArrayValueError, warn
from .._core.operands import array_in, as_arrays
from .._core.traits import traits
from .._core.views import complex_parts
from .arithmetic import clip
from .elementwise import conjugate, maximum, rint, sqrt
from .joining import concatenate
from .products import matmul
from .statistics import average, mean, near_zero, ratio
from .sums import sum

__all__ = ["corrcoef", "cov"]


def _variables(x: Array, name: str, is_transposed: bool) -> Array:
    """A row for each variable."""
    if x.ndim > 2:
        raise ArrayValueError(f"{name} must have at most two axes, not shape {x.shape}")
    return x.reshape(1, x.size) if x.ndim < 2 else x.T if is_transposed else x


def _observation_weights(rows: Array, given: Any, name: str) -> Array:
    weights = converted(as_arrays(rows, given)[1], traits(rows.device).real)
    if name == "fweights":
        refuse_where(weights != rint(weights), ArrayTypeError("fweights must be whole numbers"))
    if weights.shape != rows.shape[1:]:
        raise ArrayRuntimeError(f"{name} has shape {weights.shape}, and there are {rows.shape[1]} observations")
    refuse_where(weights < 0, ArrayValueError(f"{name} must not be negative"))
    return weights


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: TypeLike | None = None,
) -> Array:
    """The covariance of each pair of rows of `m` and `y`, or of columns. It waits to check any weights."""
    if ddof is not None and ddof != int(ddof):
        raise ArrayValueError(f"ddof must be a whole number, not {show(ddof)}")
    context, lost = context_of([m, y, fweights, aweights]), int(not bias if ddof is None else ddof)
    parts = [_variables(array_in(context, m), "m", not rowvar)]
    if y is not None:
        y = array_in(context, y)
        parts.append(_variables(y, "y", not rowvar and y.shape[:1] != (1,)))
    real = traits(context).real
    if len(parts[0]) == 0:
        return filled(context, (0, 0), 0, real)
    wanted = promote(context, real, *[one.dtype for one in parts]) if dtype is None else as_dtype(dtype, context)
    check_cast(float, wanted, "same_kind", "a covariance")
    wide = computed_as(wanted)
    parts = [near_zero(one, (1,)) for one in parts]
    rows = parts[0] if y is None else concatenate(parts, dtype=wide, casting="unsafe")
    given = {"fweights": fweights, "aweights": aweights}
    factors = [_observation_weights(rows, one, name) for name, one in given.items() if one is not None]
    if factors:
        weights = factors[0] if len(factors) == 1 else factors[0] * factors[1]
        total, centre = sum(weights), average(converted(rows, wide), 1, weights, keepdims=True)
        rows = converted(converted(rows, wide) - centre, wide)
        freedom: Any = maximum(total - (lost if aweights is None else lost * sum(weights * factors[-1]) / total), 0)
        weighted = rows * weights
    else:
        if (freedom := max(rows.shape[1] - lost, 0)) == 0:
            warn("Degrees of freedom <= 0 for slice")
        centre = mean(rows, 1, wide, keepdims=True)
        with deferring():
            rows = weighted = converted(rows, wide) - centre
    products = matmul(rows, (conjugate(weighted) if wide.kind == "c" else weighted).T)
    result = ratio(products, freedom, promote(context, wanted, real) if factors else wanted)
    return owning(result, ()) if len(rows) == 1 else result


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: TypeLike | None = None) -> Array:
    """Pearson's correlation of each pair of rows of `x` and `y`, or of columns."""
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = sqrt(c.diagonal().real)
    with deferring():
        c = c / deviations[:, None] / deviations
    for part in complex_parts(c) if c.dtype.kind == "c" else [c]:  # Rounding may have gone beyond 1.
        clip(part, -1, 1, part)
    return c
