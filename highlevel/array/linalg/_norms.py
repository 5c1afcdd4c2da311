"""Norms of vectors and matrices."""

from __future__ import annotations

import math
import numbers
from typing import Any

from ..._errors import show
from .._core.array import Array, Axes, scalar_if_no_axes
from .._core.assign import as_inexact, converted, filled, reshaped
from .._core.deferred import deferring
from .._core.dtypes import real_of
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array
from .._core.repeating import repeatable_fold
from .._core.shapes import Shape, as_axes
from .._core.views import complex_parts
from .._routines.elementwise import abs as absolute, sqrt, square
from .._routines.reshaping import moveaxis
from ._decompositions import svdvals

Order = float | str | None


@repeatable_fold
def norm(x: Any, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """The norm of vectors along one axis, or of matrices along two. By default it is the 2-norm of all elements."""
    x = as_inexact(as_array(x))
    axes = as_axes(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _kept(_of_vectors(x, 2 if ord is None else ord, axes), x, axes, keepdims)
    if len(axes) != 2:
        raise ArrayValueError(f"norm takes one axis or two, not {len(axes)}: vector_norm takes any number")
    return _kept(_of_matrices(x, "fro" if ord is None else ord, axes), x, axes, keepdims)


@repeatable_fold
def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norm of the vectors that some axes make together, by default all of them."""
    x = as_inexact(as_array(x))
    axes = as_axes(axis, x.ndim)
    return _kept(_of_vectors(x, 2 if ord is None else ord, axes), x, axes, keepdims)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """The norm of each matrix: "fro", "nuc", or that which the vector norm 1, 2 or `inf` induces, or its negative."""
    return norm(x, ord, (-2, -1), keepdims)


def _kept(result: Array, x: Array, axes: Shape, keepdims: bool) -> Array:
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape))
    return scalar_if_no_axes(reshaped(result, shape) if keepdims else result)


def _extreme(sizes: Array, axes: Shape, sign: float) -> Array:
    """The largest of no sizes is 0. The smallest of none is an error."""
    if sign > 0 and not sizes.size:
        return filled(sizes.device, tuple(n for i, n in enumerate(sizes.shape) if i not in axes), 0, sizes.dtype)
    return sizes.max(axes) if sign > 0 else sizes.min(axes)


def _of_vectors(x: Array, order: Any, axes: Shape) -> Array:
    if not isinstance(order, (numbers.Real, Array)):
        kind = ArrayValueError if isinstance(order, str) else ArrayTypeError
        raise kind(f"the order of a vector norm is a real number, not {show(order)}")
    power = float(order)
    with deferring():
        if power == 2:
            real, *imaginary = complex_parts(x) if x.dtype.kind == "c" else [x]
            return sqrt(sum(map(square, imaginary), square(real)).sum(axes))
        if power == 0:
            return converted(x != 0, real_of(x.dtype)).sum(axes)
        if math.isinf(power):
            return _extreme(absolute(x), axes, power)
        return absolute(x).sum(axes) if power == 1 else (absolute(x) ** power).sum(axes) ** (1 / power)


def _of_matrices(x: Array, order: Any, axes: Shape) -> Array:
    if order in ("fro", "f"):
        return _of_vectors(x, 2, axes)
    if order in ("nuc", 2, -2):
        values = svdvals(moveaxis(x, axes, (-2, -1)))
        return values.sum(-1) if order == "nuc" else _extreme(values, (values.ndim - 1,), order)
    if order not in (1, -1, math.inf, -math.inf):
        raise ArrayValueError(f"the order of a matrix norm is 'fro', 'nuc', or ±1, ±2 or ±inf, not {show(order)}")
    summed, other = axes if abs(order) == 1 else axes[::-1]
    return _extreme(_of_vectors(x, 1, (summed,)), (other - (other > summed),), order)
