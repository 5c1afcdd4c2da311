"""Products of matrices, vectors and tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._errors import show
from ..._values.hints import TypeLike
from .._algorithms.contraction import matrix_product, sum_of_products
from .._core.array import Array, new_array, scalar_if_no_axes
from .._core.assign import assign, check_out, converted, delivered, owning
from .._core.deferred import deferring
from .._core.dtypes import promote
from .._core.errors import ArrayTypeError, ArrayValueError, AxisError, warn
from .._core.operands import as_arrays
from .._core.repeating import repeatable, repeatable_fold
from .._core.shapes import Shape, as_axes, as_axis, as_integer, as_integers, broadcast
from .._core.views import flat, with_axes, with_last
from .._ufuncs.core_axes import call_on_core_axes
from .elementwise import conj, multiply
from .reshaping import moveaxis

__all__ = ["cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "vdot", "vecdot", "vecmat"]


@repeatable_fold
def matmul(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axes: list[Any] | None = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: TypeLike | None = None,
    subok: bool = True,
    signature: None = None,
) -> Array:
    """The matrix product. Axes before the last two are batches, and broadcast. A vector acts as a row or a column."""
    _refuse_axis("matmul", axis, keepdims)
    return call_on_core_axes("matmul", _matmul, _ranks, (x1, x2), out, axes, False, casting, order, dtype, signature)


@repeatable
def matvec(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axes: list[Any] | None = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: TypeLike | None = None,
    subok: bool = True,
    signature: None = None,
) -> Array:
    """The products of matrices with vectors. The axes before those broadcast."""
    _refuse_axis("matvec", axis, keepdims)
    return call_on_core_axes(
        "matvec", _matvec, lambda *_: (2, 1, 1), (x1, x2), out, axes, False, casting, order, dtype, signature
    )


@repeatable
def vecmat(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axes: list[Any] | None = None,
    axis: None = None,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: TypeLike | None = None,
    subok: bool = True,
    signature: None = None,
) -> Array:
    """The products of conjugated vectors with matrices. The axes before those broadcast."""
    _refuse_axis("vecmat", axis, keepdims)
    return call_on_core_axes(
        "vecmat", _vecmat, lambda *_: (1, 2, 1), (x1, x2), out, axes, False, casting, order, dtype, signature
    )


@repeatable_fold
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Array | None = None,
    *,
    axes: list[Any] | None = None,
    axis: int = -1,
    keepdims: bool = False,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: TypeLike | None = None,
    subok: bool = True,
    signature: None = None,
) -> Array:
    """The dot products of the vectors along an axis, with those of `x1` conjugated. The other axes broadcast."""
    if as_integer(axis, "axis") != -1:
        if axes is not None:
            raise ArrayTypeError("give axis or axes, not both")
        axes = [axis] * (3 if keepdims else 2)
    return call_on_core_axes(
        "vecdot", _vecdot, lambda *_: (1, 1, 0), (x1, x2), out, axes, keepdims, casting, order, dtype, signature
    )


def _refuse_axis(name: str, axis: Any, keepdims: Any) -> None:
    if axis is not None or keepdims:
        raise ArrayTypeError(f"{name} works on matrices, so it takes neither axis nor keepdims: give axes")


def _ranks(x1: Array, x2: Array) -> tuple[int, int, int]:
    first, second = 1 + (x1.ndim > 1), 1 + (x2.ndim > 1)
    return first, second, first + second - 2


def _batch(name: str, x1: Array, x2: Array, core1: int, core2: int) -> Shape:
    """The shape of the axes before the core ones. It checks that the summed axes match."""
    if (length1 := x1._shape[-1]) != (length2 := x2._shape[-core2]):
        raise ArrayValueError(
            f"{name} needs equal lengths to join the shapes {x1.shape} and {x2.shape}: {length1} is not {length2}"
        )
    try:
        return broadcast(x1._shape[:-core1], x2._shape[:-core2])
    except ValueError:
        raise ArrayValueError(
            f"{name} cannot broadcast the other axes of the shapes {x1.shape} and {x2.shape}"
        ) from None


def _matmul(x1: Array, x2: Array, name: str = "matmul") -> Array:
    batch = _batch(name, x1, x2, *_ranks(x1, x2)[:2])
    if x2.ndim == 1:
        return sum_of_products(name, x1, x2)
    if x1.ndim == 1:
        return sum_of_products(name, x1, x2.mT)
    return matrix_product(x1, x2, batch)


def _matvec(matrices: Array, vectors: Array) -> Array:
    _batch("matvec", matrices, vectors, 2, 1)
    return _each_vector("matvec", vectors, matrices.mT)


def _vecmat(vectors: Array, matrices: Array) -> Array:
    _batch("vecmat", vectors, matrices, 1, 2)
    return _each_vector("vecmat", conj(vectors) if vectors._dtype.kind == "c" else vectors, matrices)


def _each_vector(name: str, vectors: Array, matrices: Array) -> Array:
    """Vectors that share one matrix are the rows of another, and that product is far faster."""
    if matrices.ndim == 2:
        return _matmul(vectors, matrices, name)
    return sum_of_products(name, vectors[..., None, :], matrices.mT)


def _vecdot(x1: Array, x2: Array, name: str = "vecdot") -> Array:
    _batch(name, x1, x2, 1, 1)
    if x1._dtype.kind != "c":
        return sum_of_products(name, x1, x2)
    with deferring():
        return sum_of_products(name, conj(x1), x2)


@repeatable_fold
def dot(a: Any, b: Any, out: Array | None = None) -> Array:
    """The sum of products over the last axis of `a` and the last but one of `b`, or its only one."""
    a, b = as_arrays(a, b)
    if not (a.ndim and b.ndim):
        return delivered(a * b, out)
    result = _matmul(a, b, "dot") if b.ndim <= 2 else _contracted("dot", a, b, [a.ndim - 1], [b.ndim - 2])
    if out is not None and not (check_out(out)._dtype == result._dtype and out._is_contiguous):
        raise ArrayValueError(f"the out of dot must be of dtype {result.dtype}, in C order and without gaps")
    return delivered(result, out)


@repeatable_fold
def vdot(a: Any, b: Any, /) -> Array:
    """The dot product of two flattened arrays, the first of them conjugated."""
    a, b = as_arrays(a, b)
    return scalar_if_no_axes(_vecdot(flat(a), flat(b), "vdot"))


@repeatable_fold
def inner(a: Any, b: Any, /) -> Array:
    """The sum of products over the last axis of both arrays."""
    a, b = as_arrays(a, b)
    return scalar_if_no_axes(_contracted("inner", a, b, [a.ndim - 1], [b.ndim - 1]) if a.ndim and b.ndim else a * b)


@repeatable
def outer(a: Any, b: Any, out: Array | None = None) -> Array:
    """The matrix of the products of each element of `a` with each of `b`."""
    a, b = as_arrays(a, b)
    return multiply(flat(a)[:, None], flat(b)[None, :], out)


@repeatable
def tensordot(a: Any, b: Any, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """Sum the products over pairs of axes: so many at the end of `a` and the start of `b`, or those listed."""
    a, b = as_arrays(a, b)
    if isinstance(axes, (tuple, list)) or getattr(axes, "shape", None):
        if len(pair := list(axes)) != 2:  # type: ignore[arg-type]
            raise ArrayValueError(f"axes must be a number or a pair of sequences, not {show(axes)}")
        first, second = (as_integers(some, "an axis") for some in pair)
        if len(set(first)) < len(first) or len(set(second)) < len(second):
            raise ArrayValueError(f"axes names one axis twice: {show(axes)}")
        return _contracted("tensordot", a, b, as_axes(first, a.ndim), as_axes(second, b.ndim))
    if not 0 <= (count := as_integer(axes, "axes")) <= min(a.ndim, b.ndim):
        raise AxisError(f"tensordot cannot sum over {count} axes of the shapes {a.shape} and {b.shape}")
    return _contracted("tensordot", a, b, range(a.ndim - count, a.ndim), range(count))


def _contracted(name: str, a: Array, b: Array, summed_a: Sequence[int], summed_b: Sequence[int]) -> Array:
    if [a._shape[axis] for axis in summed_a] != [b._shape[axis] for axis in summed_b]:
        raise ArrayValueError(
            f"in {name}, the axes {list(summed_a)} of the shape {a.shape} do not match the axes {list(summed_b)} of "
            f"{b.shape}"
        )
    a, b = with_last(a, summed_a), with_last(b, summed_b)
    left, right = with_last(a, range(a.ndim - 1)).T, with_last(b, range(b.ndim - 1))
    return owning(matrix_product(left, right, ()), (*a._shape[:-1], *b._shape[:-1]))


@repeatable
def kron(a: Any, b: Any) -> Array:
    """The Kronecker product: a block for each element of `a`, which is `b` times that element."""
    a, b = as_arrays(a, b)
    if not (a.ndim and b.ndim):
        return multiply(a, b)
    a, b = a[(None,) * (b.ndim - a.ndim)], b[(None,) * (a.ndim - b.ndim)]
    shape = tuple(map(math.prod, zip(a._shape, b._shape, strict=True)))
    # Axes of length 1 are left out, since the others are doubled.
    axes = [axis for axis, length in enumerate(shape) if length != 1] or [0]
    blocks, within = with_axes(a, axes)[(slice(None), None) * len(axes)], with_axes(b, axes)
    return owning(multiply(blocks, within[(None, slice(None)) * len(axes)], order="C"), shape)


@repeatable
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Array:
    """The cross products of the vectors along an axis of each array. `axis` stands for all three of the others."""
    a, b = as_arrays(a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = moveaxis(a, as_axis(axisa, a.ndim), -1), moveaxis(b, as_axis(axisb, b.ndim), -1)
    lengths = {a._shape[-1], b._shape[-1]}
    if not lengths <= {2, 3}:
        raise ArrayValueError(f"cross needs vectors of 3 elements, not of {a.shape[-1]} and {b.shape[-1]}")
    if 2 in lengths:
        warn("vectors of 2 elements are deprecated in NumPy's cross: give them a third", DeprecationWarning)
    batch, dtype = broadcast(a._shape[:-1], b._shape[:-1]), promote(a._context, a._dtype, b._dtype)
    u, v = ([x[..., index] for index in range(x._shape[-1])] for x in (a, b))

    def component(i: int, j: int) -> Array:
        """An element that a vector of two lacks is left out of the sum."""
        plus, minus = (
            converted(u[m], dtype) * v[n] if m < len(u) and n < len(v) else None for m, n in [(i, j), (j, i)]
        )
        return plus if minus is None else -minus if plus is None else plus - minus  # type: ignore[return-value]

    result = new_array(a._context, (*batch, 3) if 3 in lengths else batch, dtype)
    axisc = as_axis(axisc, result.ndim) if 3 in lengths else -1
    with deferring():
        if 3 not in lengths:
            assign(result, component(0, 1))
            return result
        for index in range(3):
            assign(result[..., index], component((index + 1) % 3, (index + 2) % 3))
    return result if axisc == len(batch) else moveaxis(result, -1, axisc)
