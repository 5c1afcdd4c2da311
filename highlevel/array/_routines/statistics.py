"""Means and moments."""

from __future__ import annotations

import math
import numbers
from typing import Any

from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, Axes
from .._core.assign import converted
from .._core.deferred import deferring
from .._core.errors import ArrayTypeError
from .._core.operands import as_array
from .._core.shapes import as_axes
from .._core.traits import traits
from .._core.views import complex_parts
from .._ufuncs.ufunc import reduced
from .elementwise import add, sqrt, square

__all__ = ["mean", "std", "var"]


def mean(a: Any, axis: Axes = None, dtype: TypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The arithmetic mean along some axes. That of integers has the default real dtype."""
    x = as_array(a)
    wide = dtype or (x.dtype if x.dtype.kind in "fc" else traits(x.device).real)
    total = reduced(add, "mean", x, axis, wide, None, keepdims)
    return (total / float(_count(x, axis))).astype(total.dtype, copy=False)


def var(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: float = 0
) -> Array:
    """The variance along some axes: the squared distances from the mean, summed, over `n - ddof`."""
    x, correction = as_array(a), ddof or correction
    if not isinstance(correction, numbers.Real):
        raise ArrayTypeError(f"correction must be a real number, not {show(correction)}")
    if x.dtype.kind == "c":
        real, imaginary = (var(part, axis=axis, correction=correction, keepdims=keepdims) for part in complex_parts(x))
        return real + imaginary
    centre, freedom = mean(x, axis, dtype, keepdims=True), _count(x, axis) - float(correction)
    with deferring():
        squares = reduced(add, "var", square(converted(x, centre.dtype) - centre), axis, None, None, keepdims)
    return squares / (freedom if freedom > 0 else math.nan)


def std(
    a: Any, axis: Axes = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: float = 0
) -> Array:
    """The standard deviation along some axes, which is the root of `var`."""
    return sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims, correction=correction))


def _count(x: Array, axis: Axes) -> int:
    return math.prod(x.shape[one] for one in as_axes(axis, x.ndim))
