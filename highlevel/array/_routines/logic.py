"""Comparing arrays as wholes, and tests of their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._data.strided import outline
from .._core.array import Array, Scalar, context_of, scalar_if_no_axes
from .._core.assign import converted, filled
from .._core.deferred import deferring
from .._core.dtypes import BOOL, promote
from .._core.errors import ArrayTypeError
from .._core.operands import as_array, as_arrays, as_operand, first_array
from .._core.shapes import broadcast
from .elementwise import absolute, equal, isfinite, isnan, subtract

__all__ = [
    "allclose",
    "array_equal",
    "array_equiv",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isfortran",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "isscalar",
    "iterable",
    "may_share_memory",
    "shares_memory",
]


def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, or both are the same infinity."""
    context = context_of([a, b, rtol, atol])
    a, b, rtol, atol = (as_operand(one, context) for one in (a, b, rtol, atol))
    with deferring():
        return _is_close(
            a,
            converted(b, promote(context, b.dtype, float)) if isinstance(b, Array) else b * 1.0,
            rtol,
            atol,
            equal_nan,
        )


def _is_close(a: Any, b: Any, rtol: Any, atol: Any, equal_nan: bool) -> Array:
    is_finite = isfinite(b) if isinstance(b, Array) else bool(np.isfinite(b))
    close: Array = (absolute(subtract(a, b)) <= atol + rtol * abs(b)) & is_finite | equal(a, b)
    return close | (a != a) & (b != b) if equal_nan else close


def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. It waits for the answer."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements. It waits for the answer."""
    if a1 is None or a2 is None:
        return a1 is a2
    a, b = as_arrays(a1, a2)
    return a.shape == b.shape and bool(((a == b) | isnan(a) & isnan(b) if equal_nan else a == b).all())


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether two arrays broadcast to the same elements. It waits for the answer."""
    a, b = as_arrays(a1, a2)
    try:
        broadcast(a.shape, b.shape)
    except ValueError:
        return False
    return bool((a == b).all())


def _is_infinity(x: Any, sign: int, out: Array | None) -> Array:
    if (x := as_array(x)).dtype.kind == "c":
        raise ArrayTypeError(f"the infinities of {x.dtype} have no sign")
    return equal(x, sign * np.inf, out=out)


def isposinf(x: Any, out: Array | None = None) -> Array:
    """Whether a number is positive infinity."""
    return _is_infinity(x, 1, out)


def isneginf(x: Any, out: Array | None = None) -> Array:
    """Whether a number is negative infinity."""
    return _is_infinity(x, -1, out)


def iscomplex(x: Any) -> Array:
    """Whether a number's imaginary part is not zero."""
    x = as_array(x)
    return x.imag != 0 if x.dtype.kind == "c" else scalar_if_no_axes(filled(x.device, x.shape, False, BOOL))


def isreal(x: Any) -> Array:
    """Whether a number's imaginary part is zero."""
    return ~iscomplex(x)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is a complex one."""
    return as_array(x).dtype.kind == "c" if isinstance(x, Array) or _holds_arrays(x) else bool(np.iscomplexobj(x))


def _holds_arrays(x: Any) -> bool:
    return isinstance(x, (list, tuple)) and first_array(x) is not None


def isrealobj(x: Any) -> bool:
    """Whether the dtype is no complex one."""
    return not iscomplexobj(x)


def isscalar(element: Any) -> bool:
    """Whether it is a number, on the host or on a device. An array with no axes is none."""
    return isinstance(element, Scalar) or np.isscalar(element)


iterable = np.iterable


def isfortran(a: Array) -> bool:
    """Whether an array is in Fortran order, and not in C order."""
    return bool(a.flags.fnc)


def _overlap(test: Any, a: Any, b: Any, max_work: int) -> bool:
    if not isinstance(a, Array) and not isinstance(b, Array):
        return bool(test(a, b, max_work))
    is_same = isinstance(a, Array) and isinstance(b, Array) and a._allocation is b._allocation
    return is_same and not isinstance(a, Scalar) and bool(test(outline(a), outline(b), max_work))


def shares_memory(a: Any, b: Any, /, max_work: int = -1) -> bool:
    """Whether two arrays have an element's memory in common."""
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: int = 0) -> bool:
    """Whether the stretches of memory in which two arrays lie overlap."""
    # `numpy.asarray` of our array stands for its memory, and is read-only. Libraries ask this to see if they must copy.
    for ours, other in [(a, b), (b, a)]:
        if isinstance(ours, Array) and isinstance(other, np.ndarray) and not other.flags.writeable:
            return True
    return _overlap(np.may_share_memory, a, b, max_work)
