"""Reductions that leave NaNs out. None warns of a line that has only NaNs, since that would take a wait."""

from __future__ import annotations

from typing import Any

from ..._values.hints import TypeLike
from .._core.array import Array, Axes
from .._core.deferred import deferring
from .._core.operands import as_array
from .._core.repeating import repeatable_fold
from .._core.views import flat_or_along
from .._ufuncs.ufunc import accumulated, reduced
from .arithmetic import where as choose
from .elementwise import add, fmax, fmin, multiply
from .searching import first_extreme
from .statistics import Sample

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def _replaced(x: Array, value: int) -> Array:
    return choose(x == x, x, value) if x.dtype.kind in "fc" else x


@repeatable_fold
def nansum(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """`sum`, in which a NaN counts as 0."""
    with deferring():
        return reduced(add, "nansum", _replaced(as_array(a), 0), axis, dtype, out, keepdims, initial, where)


def nanprod(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """`prod`, in which a NaN counts as 1."""
    with deferring():
        return reduced(multiply, "nanprod", _replaced(as_array(a), 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(a: Any, axis: int | None = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
    """`cumsum`, in which a NaN counts as 0."""
    x, axis = flat_or_along(as_array(a), axis)
    with deferring():
        return accumulated(add, "nancumsum", _replaced(x, 0), axis, dtype, out)


def nancumprod(a: Any, axis: int | None = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
    """`cumprod`, in which a NaN counts as 1."""
    x, axis = flat_or_along(as_array(a), axis)
    with deferring():
        return accumulated(multiply, "nancumprod", _replaced(x, 1), axis, dtype, out)


@repeatable_fold
def nanmin(
    a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The smallest element along some axes. It is NaN only if all are."""
    return reduced(fmin, "nanmin", a, axis, None, out, keepdims, initial, where)


@repeatable_fold
def nanmax(
    a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The largest element along some axes. It is NaN only if all are."""
    return reduced(fmax, "nanmax", a, axis, None, out, keepdims, initial, where)


def nanargmin(a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """`argmin` of the elements that are not NaN. It waits to see that each line has one."""
    return first_extreme("nanargmin", "fmin", a, axis, out, keepdims)


def nanargmax(a: Any, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
    """`argmax` of the elements that are not NaN. It waits to see that each line has one."""
    return first_extreme("nanargmax", "fmax", a, axis, out, keepdims)


@repeatable_fold
def nanmean(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """`mean` of the elements that are not NaN."""
    return Sample("nanmean", a, axis, where, skips_nans=True).mean(dtype, out, keepdims)


def nanvar(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """`var` of the elements that are not NaN. It is NaN where they are no more than `ddof`."""
    return Sample("nanvar", a, axis, where, skips_nans=True).spread(dtype, out, ddof, keepdims, mean, correction)


def nanstd(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """The root of `nanvar`."""
    sample = Sample("nanstd", a, axis, where, skips_nans=True)
    return sample.spread(dtype, out, ddof, keepdims, mean, correction, root=True)
