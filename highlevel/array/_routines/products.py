"""Products of matrices, vectors and tensors."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

from ..._errors import show
from .._algorithms.matmul import multiply, suits
from .._algorithms.reduce import reduce_with
from .._core.array import Array, new_array
from .._core.assign import assign, computable, converted, delivered
from .._core.deferred import deferring
from .._core.dtypes import computed_as, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays
from .._core.shapes import Shape, as_axis, as_integers, broadcast
from .._core.table import operation
from .._core.views import complex_parts
from .creation import full
from .elementwise import conj
from .reshaping import broadcast_arrays, broadcast_to, moveaxis, permute_dims, reshape

__all__ = ["dot", "matmul", "tensordot", "vecdot"]


def matmul(x1: Any, x2: Any, /, out: Array | None = None) -> Array:
    """The matrix product. Axes before the last two are batches, and broadcast. A vector acts as a row or a column."""
    return delivered(_matmul(*as_arrays(x1, x2)), out)


def _matmul(x1: Array, x2: Array) -> Array:
    if x1.ndim == 0 or x2.ndim == 0:
        raise ArrayValueError(
            f"matmul needs at least one axis on each side, and the shapes are {x1.shape} and {x2.shape}"
        )
    if x2.ndim == 1 and x1.shape[-1:] == x2.shape:
        return _sum_of_products("matmul", x1, x2)
    a, b = (x1[None, :] if x1.ndim == 1 else x1), (x2[:, None] if x2.ndim == 1 else x2)
    if a.shape[-1] != b.shape[-2]:
        raise ArrayValueError(
            f"matmul cannot join the shapes {x1.shape} and {x2.shape}: {a.shape[-1]} is not {b.shape[-2]}"
        )
    batch = _batch("matmul", x1, x2, a.shape[:-2], b.shape[:-2])
    product = _matrix_product(a, b, batch)
    if x1.ndim > 1 and x2.ndim > 1:
        return product
    return reshape(product, (*batch, *x1.shape[-2:-1], *x2.shape[1:][-1:]))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis, with those of `x1` conjugated. The other axes broadcast."""
    x1, x2 = as_arrays(x1, x2)
    a, b = (x if as_axis(axis, x.ndim) == x.ndim - 1 else moveaxis(x, axis, -1) for x in (x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ArrayValueError(
            f"vecdot needs equal lengths along axis {axis}, and the shapes are {x1.shape} and {x2.shape}"
        )
    _batch("vecdot", x1, x2, a.shape[:-1], b.shape[:-1])
    if a.dtype.kind != "c":
        return _sum_of_products("vecdot", a, b)
    with deferring():
        return _sum_of_products("vecdot", conj(a), b)


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """Sum the products over pairs of axes: so many at the end of `x1` and the start of `x2`, or those listed."""
    x1, x2 = as_arrays(x1, x2)
    summed1, summed2 = _pairs(axes, x1, x2)
    if [x1.shape[axis] for axis in summed1] != [x2.shape[axis] for axis in summed2]:
        raise ArrayValueError(
            f"the axes {summed1} of the shape {x1.shape} do not match the axes {summed2} of {x2.shape}"
        )
    kept1, kept2 = (
        [axis for axis in range(x.ndim) if axis not in summed] for x, summed in ((x1, summed1), (x2, summed2))
    )
    shape1, shape2 = [x1.shape[axis] for axis in kept1], [x2.shape[axis] for axis in kept2]
    inner = math.prod(x1.shape[axis] for axis in summed1)
    a = reshape(permute_dims(x1, (*kept1, *summed1)), (math.prod(shape1), inner))
    b = reshape(permute_dims(x2, (*summed2, *kept2)), (inner, math.prod(shape2)))
    return reshape(_matrix_product(a, b, ()), (*shape1, *shape2))


def dot(a: Array | complex, b: Array | complex, /) -> Array:
    """NumPy's `dot`: the sum of products over the last axis of `a` and the last but one of `b`, or its only one."""
    if isinstance(a, numbers.Number):
        return a * as_array(b)
    if isinstance(b, numbers.Number):
        return as_array(a) * b
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, axes=([-1], [-2]))


def _batch(name: str, x1: Array, x2: Array, *shapes: Shape) -> Shape:
    try:
        return broadcast(*shapes)
    except ValueError:
        raise ArrayValueError(
            f"{name} cannot broadcast the other axes of the shapes {x1.shape} and {x2.shape}"
        ) from None


def _pairs(axes: object, x1: Array, x2: Array) -> tuple[list[int], list[int]]:
    if isinstance(axes, numbers.Integral):
        count = int(axes)
        if not 0 <= count <= min(x1.ndim, x2.ndim):
            raise ArrayValueError(f"tensordot cannot sum over {count} axes of the shapes {x1.shape} and {x2.shape}")
        return list(range(x1.ndim - count, x1.ndim)), list(range(count))
    if not isinstance(axes, Sequence) or len(axes) != 2:
        raise ArrayTypeError(f"axes must be a number or a pair of sequences, not {show(axes)}")
    first, second = (
        [as_axis(axis, x.ndim) for axis in as_integers(some, "an axis")] for some, x in zip(axes, (x1, x2), strict=True)
    )
    if len(set(first)) < len(first) or len(set(second)) < len(second):
        raise ArrayValueError(f"axes names one axis twice: {show(axes)}")
    return first, second


def _sum_of_products(label: str, a: Array, b: Array) -> Array:
    dtype = promote(a.device, a.dtype, b.dtype)
    add = operation(a.device, "add", *[computed_as(dtype)] * 2)
    if a.shape != b.shape:
        a, b = broadcast_arrays(a, b)
    return converted(reduce_with(add, a, (a.ndim - 1,), False, 0, in_order=False, factor=b, label=label), dtype)


def _matrix_product(a: Array, b: Array, batch: Shape) -> Array:
    context, dtype = a.device, promote(a.device, a.dtype, b.dtype)
    shape = (*batch, a.shape[-2], b.shape[-1])
    if 0 in shape or a.shape[-1] == 0:
        return full(shape, 0, dtype=dtype, device=context)
    if not suits(context, *shape[-2:]):
        return _sum_of_products("matmul", a[..., None, :], b.mT[..., None, :, :])
    a, b = (computable(converted(x, dtype)) for x in (a, b))
    a, b = (x if x.shape[:-2] == batch else broadcast_to(x, (*batch, *x.shape[-2:])) for x in (a, b))
    if dtype.kind != "c":
        return converted(multiply(a, b), dtype)
    product = new_array(context, shape, dtype)
    (a_real, a_imaginary), (b_real, b_imaginary), (real, imaginary) = map(complex_parts, (a, b, product))
    with deferring():
        assign(real, multiply(a_real, b_real) - multiply(a_imaginary, b_imaginary))
        assign(imaginary, multiply(a_real, b_imaginary) + multiply(a_imaginary, b_real))
    return product
