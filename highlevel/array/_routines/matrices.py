"""Diagonals and triangles."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from ..._contexts.context import DeviceLike
from ..._values.hints import TypeLike
from .._core.array import Array
from .._core.assign import assign, check_out
from .._core.device import Context
from .._core.dtypes import INT64, promote
from .._core.errors import ArrayValueError
from .._core.nodes import Node, computed, counter, elements, evaluated, number
from .._core.operands import as_array
from .._core.repeating import repeatable
from .._core.shapes import Shape, as_axis, as_integer, as_order, as_shape
from .._core.views import flat, read_only, stretched, with_axes
from .._gather import taken
from .creation import context_and_dtype, ones, zeros
from .elementwise import maximum, minimum, multiply
from .ranges import arange
from .searching import nonzero, searchsorted
from .sums import cumsum, sum

__all__ = [
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "diagonal",
    "eye",
    "fill_diagonal",
    "identity",
    "mask_indices",
    "trace",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "vander",
]


def _beside_diagonal(context: Context, comparison: str, shape: Shape, k: Any) -> Node:
    """Compare each element's diagonal, which is its column less its row, with k."""
    k = max(-shape[-2], min(as_integer(k, "k"), shape[-1]))
    return evaluated(context, comparison, counter((0,) * (len(shape) - 2) + (-1, 1)), number(k, INT64))


@repeatable
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: TypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """A matrix with ones on diagonal k, and zeros elsewhere."""
    (context, dtype), shape = context_and_dtype(device, like, dtype), as_shape((N, N if M is None else M))
    strides = (1, shape[0]) if as_order(order, "CF") == "F" else None
    return computed(context, shape, _beside_diagonal(context, "equal", shape, k).to(dtype), strides)


def identity(n: int, dtype: TypeLike | None = None, *, like: Any = None) -> Array:
    """The square matrix with ones on its diagonal."""
    return eye(n, dtype=dtype, like=like)


@repeatable
def tri(N: int, M: int | None = None, k: int = 0, dtype: TypeLike = float, *, like: Any = None) -> Array:
    """A matrix with ones up to diagonal k, and zeros above it."""
    context, dtype = context_and_dtype(None, like, dtype)
    shape = tuple(max(as_integer(n, "the length of an axis"), 0) for n in (N, N if M is None else M))
    return computed(context, shape, _beside_diagonal(context, "less_equal", shape, k).to(dtype))


def _triangle(m: Any, comparison: str, k: int) -> Array:
    x = as_array(m)
    if x.ndim == 0:
        raise ArrayValueError("a triangle needs a matrix, a stack of them, or a row, not shape ()")
    x = stretched(x, x.shape * 2) if x.ndim == 1 else x
    keep = _beside_diagonal(x.device, comparison, x.shape, k)
    return computed(x.device, x.shape, evaluated(x.device, "where", keep, elements(x), number(0, x.dtype)))


@repeatable
def tril(m: Any, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal k."""
    return _triangle(m, "less_equal", k)


@repeatable
def triu(m: Any, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal k."""
    return _triangle(m, "greater_equal", k)


def _diagonal(x: Array, k: Any, axis1: int = 0, axis2: int = 1) -> Array:
    if x.ndim < 2:
        raise ArrayValueError(f"a diagonal needs at least two axes, not shape {x.shape}")
    k, rows, columns = as_integer(k, "the offset"), as_axis(axis1, x.ndim), as_axis(axis2, x.ndim)
    if rows == columns:
        raise ArrayValueError(f"a diagonal needs two axes, and both are {rows}")
    length = max(min(x._shape[rows] + min(k, 0), x._shape[columns] - max(k, 0)), 0)
    shift = (k * x._strides[columns] if k > 0 else -k * x._strides[rows]) if length else 0
    rest = with_axes(x, [axis for axis in range(x.ndim) if axis not in (rows, columns)])
    return x._view((*rest._shape, length), (*rest._strides, x._strides[rows] + x._strides[columns]), x._offset + shift)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of the diagonals in two axes, along a last axis that takes their place."""
    return read_only(_diagonal(as_array(a), offset, axis1, axis2))


@repeatable
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: TypeLike | None = None, out: Array | None = None
) -> Array:
    """The sum of each such diagonal."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


def diag(v: Any, k: int = 0) -> Array:
    """Diagonal k of a matrix, or of a vector the matrix that has it there."""
    x = as_array(v)
    if x.ndim not in (1, 2):
        raise ArrayValueError(f"diag needs a vector or a matrix, not shape {x.shape}")
    return diagonal(x, k) if x.ndim == 2 else diagflat(x, k)


def diagflat(v: Any, k: int = 0) -> Array:
    """The square matrix with all these elements on diagonal k."""
    x = flat(as_array(v))
    result = zeros((x.size + abs(as_integer(k, "k")),) * 2, x.dtype, device=x.device)
    assign(_diagonal(result, k), x)
    return result


def _check_cube(x: Array) -> None:
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ArrayValueError(f"this needs at least two axes, all of one length, not shape {x.shape}")


def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    """Write the values, repeated as needed, to the diagonal. With `wrap` it starts again in a tall matrix."""
    x = check_out(a)
    if x.ndim != 2:
        _check_cube(x)
    elif wrap and x.shape[0] > x.shape[1]:
        x.flat[:: x.shape[1] + 1] = val
        return
    x._view((min(x.shape),), (builtins.sum(x._strides),), x._offset).flat[:] = val


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The index of the diagonal of an array whose axes all have length n."""
    return (arange(n),) * ndim


def diag_indices_from(arr: Any) -> tuple[Array, ...]:
    """`diag_indices` for an array."""
    _check_cube(x := as_array(arr))
    return (arange(x.shape[0], device=x.device),) * x.ndim


def mask_indices(n: int, mask_func: Callable[..., Any], k: Any = 0) -> tuple[Array, ...]:
    """The index of what a function such as `triu` keeps of a square matrix."""
    return nonzero(mask_func(ones((n, n), INT64), k))


def _triangle_indices(rows: Any, k: Any, columns: Any, upper: bool, device: DeviceLike = None) -> tuple[Array, Array]:
    rows, columns, k = (as_integer(one, "a size or k") for one in (rows, rows if columns is None else columns, k))
    rows, columns = max(rows, 0), max(columns, 0)
    k = max(-rows, min(k, columns + 1)) + (not upper)
    before = minimum(maximum(arange(k, k + rows, device=device), 0), columns)  # each row's columns left of the boundary

    def area(n: int) -> int:
        """What `before` adds up to for all rows whose boundary is less than n."""
        slope = max(min(n, columns), 0)
        return int(slope * (slope - 1) // 2 + max(n - columns, 0) * columns)

    total = area(k + rows) - area(k)
    ends, places = (
        cumsum(columns - before if upper else before),
        arange(rows * columns - total if upper else total, device=device),
    )
    row = searchsorted(ends, places, side="right")
    return row, places - taken(ends - (columns if upper else before), row)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The index of the elements up to diagonal k in a matrix of n rows and m columns."""
    return _triangle_indices(n, k, m, False)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The index of the elements from diagonal k on in a matrix of n rows and m columns."""
    return _triangle_indices(n, k, m, True)


def _indices_from(arr: Any, k: int, upper: bool) -> tuple[Array, Array]:
    if (x := as_array(arr)).ndim != 2:
        raise ArrayValueError(f"this needs a matrix, not shape {x.shape}")
    return _triangle_indices(x.shape[0], k, x.shape[1], upper, x.device)


def tril_indices_from(arr: Any, k: int = 0) -> tuple[Array, Array]:
    """`tril_indices` for a matrix."""
    return _indices_from(arr, k, False)


def triu_indices_from(arr: Any, k: int = 0) -> tuple[Array, Array]:
    """`triu_indices` for a matrix."""
    return _indices_from(arr, k, True)


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Array:
    """For each element a row of its N lowest powers, by default from the highest down."""
    if (x := as_array(x)).ndim != 1:
        raise ArrayValueError(f"vander needs a vector, not shape {x.shape}")
    result = ones((x.size, x.size if N is None else N), promote(x.device, x.dtype, INT64), device=x.device)
    powers = (result if increasing else result[:, ::-1])[:, 1:]
    multiply.accumulate(stretched(x[:, None], powers.shape), 1, result.dtype, powers)
    return result
