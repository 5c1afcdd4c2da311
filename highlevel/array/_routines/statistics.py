"""Means and moments."""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any

import numpy as np

from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, Axes, context_of, scalar_if_no_axes
from .._core.assign import check_out, converted, copied, delivered, filled, operate
from .._core.checks import refuse_where
from .._core.deferred import deferring
from .._core.dtypes import INT64, UINT64, DType, as_dtype, check_cast, computed_as, promote, real_of
from .._core.errors import ArrayTypeError, ArrayValueError, ArrayZeroDivisionError, warn
from .._core.graph import Operation
from .._core.operands import array_in, as_array, as_arrays
from .._core.repeating import repeatable_fold
from .._core.shapes import Shape, as_axes
from .._core.traits import traits
from .._core.views import stretched, with_axes
from .._ufuncs.calling import as_mask
from .._ufuncs.ufunc import reduced
from .arithmetic import where as choose
from .elementwise import add, fmod, sqrt, square, subtract
from .sums import max, min, sum

__all__ = ["average", "mean", "ptp", "std", "var"]


class Sample:
    """The elements along some axes that a statistic takes in: those where a mask is true, and perhaps no NaNs."""

    def __init__(self, label: str, a: Any, axis: Axes, where: Any = True, skips_nans: bool = False) -> None:
        self.label, self.x = label, array_in(context_of([a, where]), a)
        self.skips_nans = skips_nans and self.x.dtype.kind in "fc"
        # NumPy makes these of sums, which let an array with no axes have one.
        self.axes = () if self.skips_nans and not self.x.ndim and axis in (0, -1) else as_axes(axis, self.x.ndim)
        self.mask = None if (mask := as_mask(where, self.x.device)) is None else stretched(mask, self.x.shape)
        self.length = math.prod(self.x.shape[one] for one in self.axes)

    def _kept(self) -> Array | None:
        if not self.skips_nans:
            return self.mask
        return self.x == self.x if self.mask is None else (self.x == self.x) & self.mask

    def total(self, values: Array, dtype: DType, keepdims: bool) -> Array:
        """The sum of a value for each element."""
        kept = self._kept()
        values = values if kept is None else choose(kept, values, False)
        return reduced(add, self.label, values, self.axes, dtype, None, keepdims)

    def count(self, keepdims: bool) -> Array | int:
        kept = self._kept()
        return self.length if kept is None else reduced(add, self.label, kept, self.axes, INT64, None, keepdims)

    def dtypes(self, dtype: Any, out: Any, natural: DType) -> tuple[DType, DType]:
        """That of the sums and that of the result. `natural` is the latter for floats, if nothing is asked for."""
        context = self.x.device
        given = [] if out is None else [check_out(out).dtype]
        wanted = None if dtype is None else as_dtype(dtype, context)
        if self.skips_nans and any(one is not None and one.kind not in "fc" for one in (wanted, *given)):
            raise ArrayTypeError(
                f"{self.label} of {self.x.dtype} may be NaN, so dtype and out must be able to hold that"
            )
        if wanted is not None:
            return wanted, wanted
        result = promote(context, natural, *given) if natural.kind in "fc" else traits(context).real
        return computed_as(result), result

    def mean(self, dtype: Any, out: Any, keepdims: bool) -> Array:
        wide, result = self.dtypes(dtype, out, self.x.dtype)
        if self.length == 0:
            warn("Mean of empty slice")
        with deferring():
            return delivered(ratio(self.total(self.x, wide, keepdims), self.count(keepdims), result), out, "unsafe")

    def spread(
        self, dtype: Any, out: Any, ddof: Any, keepdims: bool, mean: Any, correction: Any, root: bool = False
    ) -> Array:
        """The variance, or its root."""
        ddof = self._ddof(ddof, correction)
        wide, result = self.dtypes(dtype, out, real_of(self.x.dtype))
        if mean is not None:
            mean = mean if type(mean) in (int, float, complex) else as_arrays(self.x, mean)[1]
            if isinstance(mean, Array):
                stretched(mean, self.x.shape)  # It checks the shape.
                if dtype is None and out is None and self.x.dtype.kind in "fc" and not self.skips_nans:
                    wide, result = self.dtypes(None, None, real_of(promote(mean.device, self.x.dtype, mean.dtype)))
        if root and (out is not None or keepdims or len(self.axes) < self.x.ndim):
            check_cast(promote(self.x.device, wide, float), result if out is None else out.dtype, "same_kind", "a root")
        if self.length <= ddof:
            warn("Degrees of freedom <= 0 for slice")

        def variance() -> Array:
            count, centre = self.count(True), mean
            x = near_zero(self.x, self.axes, self.mask) if mean is None else self.x
            if centre is None:
                inner = self.dtypes(dtype, None, self.x.dtype)[0]
                centre = ratio(self.total(x, inner, True), count, inner)
            squares = self.total(_squared(converted(x, computed_as(x.dtype)) - centre), wide, keepdims)
            if not isinstance(count, Array):
                return ratio(squares, count - ddof if count > ddof else 0, wide)
            freedom = count.reshape(squares.shape) - ddof
            return ratio(squares, choose(freedom > 0, freedom, math.nan if self.skips_nans else 0), wide)

        with deferring():
            return delivered(converted(sqrt(variance()) if root else variance(), result), out, "unsafe")

    @staticmethod
    def _ddof(ddof: Any, correction: Any) -> Any:
        if correction is not None and ddof != 0:
            raise ArrayValueError("ddof and correction are two names of one thing: give only one")
        given = ddof if correction is None else correction
        given = given.item() if getattr(given, "shape", None) == () else given
        if not isinstance(given, numbers.Real):
            raise ArrayTypeError(f"ddof or correction must be a real number, not {show(given)}")
        return given if isinstance(given, int) else float(given)


def near_zero(x: Array, axes: Shape, mask: Array | None = None) -> Array:
    """Values with the same spread. In single precision, large integers would lose their differences."""
    if x.dtype.kind not in "iu" or x.itemsize < 4 or traits(x.device).fp64:
        return x
    least = min(x, axes, keepdims=True, initial=np.iinfo(x.dtype).max, where=True if mask is None else mask)
    return converted(converted(x, UINT64) - converted(least, UINT64), traits(x.device).real)


def _squared(x: Array) -> Array:
    """The square of the magnitude."""
    return operate(_squared_magnitude(x.dtype), [x], x.device, x.shape) if x.dtype.kind == "c" else square(x)


@functools.cache
def _squared_magnitude(dtype: DType) -> Operation:
    return Operation("square", (dtype,), real_of(dtype), lambda z: z.real * z.real + z.imag * z.imag)


def ratio(total: Array, count: Any, dtype: DType) -> Array:
    """A sum over a count, which may be too large for the dtype."""
    context = total.device
    is_whole = count.dtype == INT64 if isinstance(count, Array) else isinstance(count, int)
    if total.dtype.kind in "iu" and is_whole and not traits(context).fp64:  # Single precision would round it.
        total = converted(total, INT64 if total.dtype.kind == "i" else UINT64)
        count = converted(count, total.dtype) if isinstance(count, Array) else count
        return converted((total - fmod(total, count)) // count, dtype)
    wide = computed_as(promote(context, total.dtype, float))
    count = converted(count, real_of(wide)) if isinstance(count, Array) else float(count)
    return converted(converted(total, wide) / count, dtype)


@repeatable_fold
def mean(
    a: Any,
    axis: Axes = None,
    dtype: TypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The arithmetic mean along some axes. That of integers has the default real dtype."""
    return Sample("mean", a, axis, where).mean(dtype, out, keepdims)


@repeatable_fold
def var(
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
    """The variance along some axes: the squared distances from the mean, summed, over `n - ddof`."""
    return Sample("var", a, axis, where).spread(dtype, out, ddof, keepdims, mean, correction)


@repeatable_fold
def std(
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
    """The standard deviation along some axes, which is the root of `var`."""
    return Sample("std", a, axis, where).spread(dtype, out, ddof, keepdims, mean, correction, root=True)


@repeatable_fold
def ptp(a: Any, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The largest element along some axes minus the smallest."""
    x = as_array(a)
    return delivered(subtract(max(x, axis, keepdims=keepdims), min(x, axis, keepdims=keepdims)), out)


def weights_for(x: Array, weights: Array, axis: Axes) -> Array:
    """Weights for all of `x`, or for just the axes in the order given, as a view with the axes of `x`."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise ArrayTypeError(f"weights of shape {weights.shape} need an axis of the array of shape {x.shape}")
    axes = as_axes(axis, x.ndim)
    if weights.shape != tuple(x.shape[one] for one in axes):
        raise ArrayValueError(f"weights of shape {weights.shape} do not fit the axes {axes} of shape {x.shape}")
    in_order = with_axes(weights, [axes.index(one) for one in sorted(axes)])
    return in_order[(*[slice(None) if one in axes else None for one in range(x.ndim)], ...)]


def average(a: Any, axis: Axes = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    """The weighted mean, and with `returned` also the sum of the weights. It waits to see that no such sum is 0."""
    if weights is None:
        sample = Sample("average", a, axis)
        result = sample.mean(None, None, keepdims)
        if not returned:
            return result
        return result, scalar_if_no_axes(filled(result.device, result.shape, sample.length, result.dtype))
    x, weights = as_arrays(a, weights)
    weights, axes = weights_for(x, weights, axis), as_axes(axis, x.ndim)
    dtype = promote(x.device, x.dtype, weights.dtype, *[traits(x.device).real] * (x.dtype.kind in "biu"))
    wide = computed_as(dtype)
    scale = sum(weights, axes, wide, keepdims=keepdims)
    refuse_where(scale == 0, ArrayZeroDivisionError("the weights add up to 0, so they give no average"))
    with deferring():
        result = converted(sum(converted(x, wide) * converted(weights, wide), axes, keepdims=keepdims) / scale, dtype)
    result = scalar_if_no_axes(result)
    return (result, scalar_if_no_axes(copied(stretched(scale, result.shape), dtype))) if returned else result
