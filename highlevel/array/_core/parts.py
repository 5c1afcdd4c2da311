"""Complex arrays as pairs of real ones, for the algorithms that take only those."""

from __future__ import annotations

from .array import Array
from .dtypes import real_of


def parts(x: Array) -> tuple[Array, Array]:
    """Views of the real and the imaginary parts."""
    strides, dtype = tuple(2 * stride for stride in x._strides), real_of(x.dtype)
    return x._view(x.shape, strides, 2 * x._offset, dtype), x._view(x.shape, strides, 2 * x._offset + 1, dtype)
