"""Sums, products, extremes and running totals: the reductions of ufuncs, under their usual names."""

from __future__ import annotations

from typing import Any

from ..._values.hints import TypeLike
from .._core.array import Array, Axes, new_array
from .._core.assign import assign, check_out
from .._core.dtypes import BOOL
from .._core.errors import ArrayValueError
from .._core.operands import as_array
from .._core.repeating import repeatable, repeatable_fold
from .._core.views import flat_or_along, section
from .._ufuncs.ufunc import accumulated, reduced, ufunc
from .elementwise import add, logical_and, logical_or, maximum, minimum, multiply

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "min",
    "prod",
    "sum",
]


@repeatable_fold
def sum(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The sum along some axes, as accurate as a pairwise one. Integers are added in 64 bits."""
    return reduced(add, "sum", a, axis, dtype, out, keepdims, initial, where)


@repeatable_fold
def prod(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The product along some axes, with no overflow on the way. Integers are multiplied in 64 bits."""
    return reduced(multiply, "prod", a, axis, dtype, out, keepdims, initial, where)


@repeatable_fold
def min(
    a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The smallest element along some axes, or NaN if there is one."""
    return reduced(minimum, "min", a, axis, None, out, keepdims, initial, where)


@repeatable_fold
def max(
    a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The largest element along some axes, or NaN if there is one."""
    return reduced(maximum, "max", a, axis, None, out, keepdims, initial, where)


amin, amax = min, max


@repeatable_fold
def all(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, *, where: Any = True) -> Array:
    """Whether no element along some axes is zero."""
    return reduced(logical_and, "all", a, axis, BOOL, out, keepdims, None, where)


@repeatable_fold
def any(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, *, where: Any = True) -> Array:
    """Whether some element along some axes is not zero."""
    return reduced(logical_or, "any", a, axis, BOOL, out, keepdims, None, where)


@repeatable_fold
def cumsum(a: Any, axis: int | None = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
    """The running sums along an axis. With None they run through all elements."""
    return accumulated(add, "cumsum", *flat_or_along(as_array(a), axis), dtype, out)


@repeatable
def cumprod(a: Any, axis: int | None = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
    """The running products along an axis. With None they run through all elements."""
    return accumulated(multiply, "cumprod", *flat_or_along(as_array(a), axis), dtype, out)


@repeatable
def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along an axis, after a 0 with `include_initial`."""
    return _cumulative(add, "cumulative_sum", as_array(x), axis, dtype, out, include_initial)


@repeatable
def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along an axis, after a 1 with `include_initial`."""
    return _cumulative(multiply, "cumulative_prod", as_array(x), axis, dtype, out, include_initial)


def _cumulative(function: ufunc, label: str, x: Array, axis: Any, dtype: Any, out: Any, with_initial: bool) -> Array:
    if axis is None and x.ndim > 1:
        raise ArrayValueError(f"{label} needs an axis for an array of shape {x.shape}")
    x, axis = flat_or_along(x, axis)
    if not with_initial:
        return accumulated(function, label, x, axis, dtype, out)
    length = x.shape[axis]
    shape = (*x.shape[:axis], length + 1, *x.shape[axis + 1 :])
    if out is None:
        totals = accumulated(function, label, x, axis, dtype, None)
        assign(section(out := new_array(x.device, shape, totals.dtype), axis, 1, length), totals)
    else:
        accumulated(function, label, x, axis, dtype, section(check_out(out, shape), axis, 1, length))
    assign(section(out, axis, 0, 1), function.identity)
    return out  # type: ignore[no-any-return]
