"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._algorithms.compact import coordinates
from .._core.array import Array, context_of
from .._core.assign import assign, converted, copied, filled, strides_for
from .._core.deferred import deferring
from .._core.dtypes import INT64, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_array, as_arrays, first_array, host_array
from .._core.shapes import as_integer
from .._core.traits import traits
from .convolution import convolve
from .joining import concatenate
from .ranges import arange

__all__ = ["polyadd", "polyder", "polydiv", "polyint", "polymul", "polysub", "polyval"]

_COEFFICIENTS_PER_KERNEL = 16


def polyval(p: Any, x: Any) -> Array:
    """The polynomial's values at x, by Horner's rule."""
    if isinstance(x, np.poly1d):
        raise ArrayTypeError("polyval takes numbers for x, not a poly1d")
    context = context_of([p, x])
    # Coefficients on the host go to the kernel as numbers, so there is no upload and the call can be recorded.
    if not (isinstance(p, (list, tuple, np.ndarray)) and first_array([p]) is None and (p := host_array(p)).ndim == 1):
        p = array_in(context, p)
    if not p.ndim:
        raise ArrayTypeError("polyval needs a sequence of coefficients, not one number")
    x, total = array_in(context, x), None
    for start in range(0, max(len(p), 1), _COEFFICIENTS_PER_KERNEL):
        with deferring():
            total = filled(context, x._shape, 0, x._dtype, strides_for(x, "K")) if total is None else total
            for place in range(start, min(start + _COEFFICIENTS_PER_KERNEL, len(p))):
                total = total * x + (p[place, ...] if isinstance(p, Array) else p[place])
    return total  # type: ignore[return-value]


def _vectors(name: str, *given: Any) -> list[Array]:
    arrays = [x if x.ndim else x[None] for x in as_arrays(*given)]
    if any(x.ndim > 1 for x in arrays):
        raise ArrayValueError(f"{name} needs vectors, not the shapes {' and '.join(str(x.shape) for x in arrays)}")
    return arrays


def _aligned(a1: Any, a2: Any) -> list[Array]:
    """The shorter one has zeros put before it."""
    arrays = [x if x.ndim else x[None] for x in as_arrays(a1, a2)]
    length = max(map(len, arrays))
    return [
        x if len(x) == length else concatenate([filled(x._context, (length - len(x),), 0, x._dtype), x]) for x in arrays
    ]


def polyadd(a1: Any, a2: Any) -> Array:
    """The sum of two polynomials."""
    first, second = _aligned(a1, a2)
    return first + second


def polysub(a1: Any, a2: Any) -> Array:
    """The difference of two polynomials."""
    first, second = _aligned(a1, a2)
    return first - second


def _from_first(x: Array, counts: Array) -> Array:
    """The coefficients from the first that counts, or else just the last. It waits."""
    (places,) = coordinates(counts)
    return x[int(places[0]) if places.size else -1 :]


def polymul(a1: Any, a2: Any) -> Array:
    """The product of two polynomials. It waits, since their leading zeros are dropped."""
    first, second = (
        _from_first(x, x != 0) if x.size else filled(x._context, (1,), 0, x._dtype) for x in _vectors("polymul", a1, a2)
    )
    return convolve(first, second)


def polydiv(u: Any, v: Any) -> tuple[Array, Array]:
    """The quotient and the remainder. It waits, since the remainder's leading zeros, within 1e-8, are dropped."""
    u, v = _vectors("polydiv", u, v)
    if not (u.size and v.size):
        raise ArrayValueError("a polynomial needs at least one coefficient")
    dtype = promote(u._context, *(promote(x._context, x._dtype, float) for x in (u, v)))
    rest, v = copied(u, dtype), converted(v, dtype)
    quotient, scale = filled(u._context, (max(len(u) - len(v) + 1, 1),), 0, dtype), 1.0 / v[:1]
    for place in range(len(u) - len(v) + 1):
        with deferring():
            assign(quotient[place : place + 1], scale * rest[place : place + 1])
        with deferring():
            rest[place : place + len(v)] -= quotient[place : place + 1] * v
    return quotient, _from_first(rest, ~(abs(rest) <= 1e-8))


def _order(m: Any, other: str) -> int:
    if (order := as_integer(int(m) if isinstance(m, float) else m, "the order m")) < 0:
        raise ArrayValueError(f"the order m must not be negative, and is {order}: see {other}")
    return order


def _coefficients(p: Any) -> Array:
    if not (x := as_array(p)).ndim:
        raise ArrayTypeError("a polynomial is a sequence of coefficients, not one number")
    return x


def polyder(p: Any, m: int = 1) -> Array:
    """The m-th derivative of a polynomial."""
    order, x = _order(m, "polyint"), _coefficients(p)
    for _ in range(min(order, len(x) + 1)):
        x = x[:-1] * arange(len(x) - 1, 0, -1, INT64, device=x._context)
    return x


def polyint(p: Any, m: int = 1, k: Any = None) -> Array:
    """The m-th antiderivative of a polynomial. `k` is one constant of integration, or one for each time."""
    order, x = _order(m, "polyder"), _coefficients(p)
    constants = filled(x._context, (1,), 0, traits(x._context).real) if k is None else _vectors("polyint", k, x)[0]
    if len(constants) != 1 and len(constants) < order:
        raise ArrayValueError(f"k must be one constant or at least {order}, not {len(constants)}")
    for step in range(order):
        x = concatenate([x / arange(len(x), 0, -1, device=x._context), constants[step % len(constants)][None]])
    return x
