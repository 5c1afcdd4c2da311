"""Sums of products for every dtype and size: in tiles where that pays, and otherwise as a reduction."""

from __future__ import annotations

from .._core.array import Array, new_array
from .._core.assign import assign, computable, converted, filled, owning
from .._core.deferred import deferring
from .._core.dtypes import computed_as, promote
from .._core.shapes import Shape, broadcast, reshaped_strides
from .._core.table import operation
from .._core.views import complex_parts, stretched
from .matmul import multiply, suits
from .matvec import matvec, suits_matvec
from .reduce import reduce_with


def sum_of_products(label: str, a: Array, b: Array, axes: int = 1) -> Array:
    """Over so many axes at the end. The arrays broadcast, and their products are never stored."""
    for matrix, vector in [(a, b), (b, a)] if axes == 1 else ():
        if suits_matvec(matrix, vector):
            return matvec(label, matrix, vector)
    dtype = promote(a._context, a._dtype, b._dtype)
    add = operation(a._context, "add", *[computed_as(dtype)] * 2)
    if a._shape != b._shape:
        shape = broadcast(a._shape, b._shape)
        a, b = (x if x._shape == shape else stretched(x, shape) for x in (a, b))
    summed = range(a.ndim - axes, a.ndim)
    return converted(reduce_with(add, a, summed, False, 0, in_order=False, factor=b, label=label), dtype)


def matrix_product(a: Array, b: Array, batch: Shape) -> Array:
    """A new array in C order. `batch` is the shape to which the axes before the matrices broadcast."""
    context, dtype = a._context, promote(a._context, a._dtype, b._dtype)
    shape = (*batch, a._shape[-2], b._shape[-1])
    if 0 in shape or a._shape[-1] == 0:
        return filled(context, shape, 0, dtype)
    if batch and b.ndim == 2:  # One tall matrix fills more of its tiles than many low ones do.
        tall = (a.size // a._shape[-1], a._shape[-1])
        if (strides := reshaped_strides(a._shape, a._strides, tall)) is not None:
            return owning(matrix_product(a._view(tall, strides, a._offset), b, ()), shape)
    if not batch and 1 in shape:
        return owning(sum_of_products("matmul", *((a, b[:, 0]) if shape[1] == 1 else (a[0], b.T))), shape)
    if not suits(context, *shape[-2:]):
        return sum_of_products("matmul", a[..., None, :], b.mT[..., None, :, :])
    a, b = (computable(converted(x, dtype)) for x in (a, b))
    a, b = (x if x._shape[:-2] == batch else stretched(x, (*batch, *x._shape[-2:])) for x in (a, b))
    if dtype.kind != "c":
        return converted(multiply(a, b), dtype)
    product = new_array(context, shape, dtype)
    (a_real, a_imaginary), (b_real, b_imaginary), (real, imaginary) = map(complex_parts, (a, b, product))
    with deferring():
        assign(real, multiply(a_real, b_real) - multiply(a_imaginary, b_imaginary))
        assign(imaginary, multiply(a_real, b_imaginary) + multiply(a_imaginary, b_real))
    return product
