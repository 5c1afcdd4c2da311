"""Comparing arrays as wholes, and tests of their elements."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.strided import outline
from .._core.apply import apply
from .._core.array import Array, Scalar, context_of, scalar_if_no_axes
from .._core.assign import converted, filled
from .._core.deferred import deferring
from .._core.device import Context
from .._core.differences import DIFFERENCE, is_wide
from .._core.dtypes import BOOL, INT64, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_array, as_operand, first_array, has_numbers
from .._core.shapes import broadcast
from .._core.splitting import dtype_of, operand_pair, split
from .._core.traits import traits
from .elementwise import absolute, equal, isfinite, subtract
from .searching import comparable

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
    (a, b), rtol, atol = operand_pair(context, a, b), as_operand(rtol, context), as_operand(atol, context)
    with deferring():
        difference = None if traits(context).fp64 else _difference(context, a, b)
        a, b = as_operand(a, context), as_operand(b, context)
        b = converted(b, promote(context, b.dtype, float)) if isinstance(b, Array) else b * 1.0
        is_finite = isfinite(b) if isinstance(b, Array) else bool(np.isfinite(b))
        is_same = equal(a, b) if difference is None else difference == 0
        distance = absolute(subtract(a, b) if difference is None else difference)
        close: Array = (distance <= atol + rtol * abs(b)) & is_finite | is_same
        return close | (a != a) & (b != b) if equal_nan else close


def _difference(context: Context, a: Any, b: Any) -> Array | None:
    """Up to its sign. It is None unless single precision would lose digits of integers before subtracting them."""
    for x, other in [(a, b), (b, a)]:
        if isinstance(other, np.ndarray):
            whole, rest, _ = split(other, INT64 if dtype_of(x).itemsize < 8 else dtype_of(x))
            return apply(DIFFERENCE, converted(array_in(context, x), whole.dtype), whole) - rest
    for x, other in [(a, b), (b, a)]:
        if is_wide(dtype_of(x)) and (type(x) is not int or type(other) is int):
            is_huge = type(other) is int and not -(1 << 63) <= other < 1 << 64
            return apply(DIFFERENCE, array_in(context, x), float(other) if is_huge else array_in(context, other))
    return None


def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. It waits for the answer."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements. It waits for the answer."""
    if (pair := _compared(a1, a2)) is None:
        return _equal_objects(functools.partial(np.array_equal, equal_nan=equal_nan), a1, a2)
    a, b = pair
    if a.shape != b.shape:
        return False
    with deferring():
        same = equal(a, b) | (a != a) & (b != b) if equal_nan else equal(a, b)
        return bool(same.all())


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether two arrays broadcast to the same elements. It waits for the answer."""
    if (pair := _compared(a1, a2)) is None:
        return _equal_objects(np.array_equiv, a1, a2)
    try:
        broadcast(*[one.shape for one in pair])
    except ValueError:
        return False
    return bool(equal(*pair).all())


def _compared(a1: Any, a2: Any) -> tuple[Any, Any] | None:
    """Both as arrays, or None if one has what a device cannot hold, such as text."""
    context = context_of([a1, a2])
    try:
        return comparable(context, a1, a2)
    except (ArrayTypeError, ArrayValueError):
        if all(map(has_numbers, (a1, a2))):
            raise
        return None


def _equal_objects(test: Callable[[Any, Any], Any], a1: Any, a2: Any) -> bool:
    """An object such as a `Fraction` may equal a number, and only Python can tell. Text and None never do."""
    for x, other in [(a1, a2), (a2, a1)]:
        if isinstance(x, Array) and x.size and (other is None or isinstance(other, (str, bytes))):
            return False
    return bool(test(*[x.get() if isinstance(x, Array) else x for x in (a1, a2)]))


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
