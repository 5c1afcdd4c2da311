"""The main namespace's products as the standard has them here, and chains of products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._values.hints import TypeLike
from .._core.array import Array
from .._core.assign import delivered
from .._core.errors import ArrayValueError
from .._core.operands import as_arrays
from .._core.shapes import as_axis
from .._routines import matrices, products, reshaping
from ._stacks import ArrayLinAlgError


def matmul(x1: Any, x2: Any, /) -> Array:
    """The matrix product, as in the main namespace."""
    return products.matmul(x1, x2)


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis, with those of `x1` conjugated."""
    return products.vecdot(x1, x2, axis=axis)


def tensordot(x1: Any, x2: Any, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """Sum the products over pairs of axes, as in the main namespace."""
    return products.tensordot(x1, x2, axes=axes)


def matrix_transpose(x: Any, /) -> Array:
    """A view with the last two axes swapped."""
    return reshaping.matrix_transpose(x)


def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix. Unlike the main namespace's, it takes the last two axes."""
    return matrices.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: TypeLike | None = None) -> Array:
    """The sum of a diagonal of each matrix. Unlike the main namespace's, it takes the last two axes."""
    return matrices.trace(x, offset, -2, -1, dtype)


def outer(x1: Any, x2: Any, /) -> Array:
    """The matrix of each element of one vector times each of another."""
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ArrayValueError(f"linalg.outer needs two vectors, not the shapes {a.shape} and {b.shape}")
    return products.outer(a, b)


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along an axis."""
    a, b = as_arrays(x1, x2)
    if any(x.shape[as_axis(axis, x.ndim)] != 3 for x in (a, b)):
        raise ArrayValueError(f"linalg.cross needs a length of 3 along axis {axis}, not {a.shape} and {b.shape}")
    return products.cross(a, b, axis=axis)


def multi_dot(arrays: Sequence[Any], *, out: Array | None = None) -> Array:
    """The product of several matrices, in the order that takes the least work. The first and last may be vectors."""
    chain = as_arrays(*arrays)
    if len(chain) < 2:
        raise ArrayValueError(f"multi_dot needs at least two arrays, not {len(chain)}")
    if len(chain) == 2:
        return delivered(products.dot(*chain), out)
    first, *inner, last = chain
    if any(x.ndim != 2 for x in inner) or any(x.ndim not in (1, 2) for x in (first, last)):
        shapes = ", ".join(str(x.shape) for x in chain)
        raise ArrayLinAlgError(f"multi_dot needs matrices, with vectors only at the ends, not the shapes {shapes}")
    sides = [len(first) if first.ndim == 2 else 1, *map(len, chain[1:]), last.shape[1] if last.ndim == 2 else 1]
    # For each stretch of the chain, the fewest multiplications, and where it is cut for those.
    best = {(start, start + 1): (0, 0) for start in range(len(chain))}
    for length in range(2, len(chain) + 1):
        for start in range(len(chain) - length + 1):
            end = start + length
            best[start, end] = min(
                (best[start, cut][0] + best[cut, end][0] + sides[start] * sides[cut] * sides[end], cut)
                for cut in range(start + 1, end)
            )

    def product(start: int, end: int) -> Array:
        cut = best[start, end][1]
        return chain[start] if end == start + 1 else product(start, cut) @ product(cut, end)

    return delivered(product(0, len(chain)), out)
