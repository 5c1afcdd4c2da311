"""The standard's elementwise functions. `_codegen.operations` has their arithmetic."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ._core.apply import apply
from ._core.array import Array
from ._core.assign import converted, copied
from ._core.deferred import deferring
from ._core.dtypes import casts_within_kind
from ._core.operands import as_array
from ._core.table import FUNCTIONS

if not TYPE_CHECKING:  # A type checker cannot read this list, and takes the names that are defined here.
    __all__ = [*FUNCTIONS, "clip"]


class _Unary(Protocol):
    def __call__(self, x: Any, /) -> Array: ...


class _Binary(Protocol):
    def __call__(self, x1: Any, x2: Any, /) -> Array: ...


def _unary(name: str, summary: str) -> _Unary:
    function = FUNCTIONS[name]

    def call(x: Any, /) -> Array:
        return apply(function, x)

    call.__name__, call.__qualname__, call.__doc__ = name, name, summary
    return call


def _binary(name: str, summary: str) -> _Binary:
    function = FUNCTIONS[name]

    def call(x1: Any, x2: Any, /) -> Array:
        return apply(function, x1, x2)

    call.__name__, call.__qualname__, call.__doc__ = name, name, summary
    return call


abs = _unary("abs", "The absolute value, which is real for a complex number.")
acos = _unary("acos", "The inverse cosine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
asin = _unary("asin", "The inverse sine.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
atan = _unary("atan", "The inverse tangent.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
bitwise_invert = _unary("bitwise_invert", "`~x`")
ceil = _unary("ceil", "The least whole number that is not less.")
conj = _unary("conj", "The complex conjugate.")
cos = _unary("cos", "The cosine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
exp = _unary("exp", "`e ** x`")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
floor = _unary("floor", "The greatest whole number that is not greater.")
imag = _unary("imag", "The imaginary part, as a new array.")
isfinite = _unary("isfinite", "Whether a number is neither infinite nor NaN.")
isinf = _unary("isinf", "Whether a number is infinite.")
isnan = _unary("isnan", "Whether a number is NaN.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
logical_not = _unary("logical_not", "`not x`")
negative = _unary("negative", "`-x`")
positive = _unary("positive", "`+x`")
real = _unary("real", "The real part, as a new array.")
reciprocal = _unary("reciprocal", "`1 / x`, in the dtype of `x`.")
round = _unary("round", "The nearest whole number. Halves go to the even one.")
sign = _unary("sign", "`x / abs(x)`, and 0 for 0.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
sin = _unary("sin", "The sine.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The square root.")
square = _unary("square", "`x * x`")
tan = _unary("tan", "The tangent.")
tanh = _unary("tanh", "The hyperbolic tangent.")
trunc = _unary("trunc", "The whole part.")

add = _binary("add", "`x1 + x2`")
atan2 = _binary("atan2", "The angle of the point with y = x1 and x = x2.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`")
bitwise_or = _binary("bitwise_or", "`x1 | x2`")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`")
copysign = _binary("copysign", "The magnitude of x1 with the sign of x2.")
divide = _binary("divide", "`x1 / x2`")
equal = _binary("equal", "`x1 == x2`")
floor_divide = _binary("floor_divide", "`x1 // x2`")
greater = _binary("greater", "`x1 > x2`")
greater_equal = _binary("greater_equal", "`x1 >= x2`")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow on the way.")
less = _binary("less", "`x1 < x2`")
less_equal = _binary("less_equal", "`x1 <= x2`")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow on the way.")
logical_and = _binary("logical_and", "`x1 and x2`")
logical_or = _binary("logical_or", "`x1 or x2`")
logical_xor = _binary("logical_xor", "Whether exactly one is true.")
maximum = _binary("maximum", "The greater one, or NaN if either is.")
minimum = _binary("minimum", "The lesser one, or NaN if either is.")
multiply = _binary("multiply", "`x1 * x2`")
nextafter = _binary("nextafter", "The next floating-point number after x1 towards x2.")
not_equal = _binary("not_equal", "`x1 != x2`")
pow = _binary("pow", "`x1 ** x2`")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of x2.")
subtract = _binary("subtract", "`x1 - x2`")


def where(condition: Any, x1: Any, x2: Any, /) -> Array:
    """x1 where the condition holds, and x2 elsewhere."""
    return apply(FUNCTIONS["where"], condition, x1, x2)


def clip(x: Any, /, min: Any = None, max: Any = None) -> Array:
    """`x` kept between two bounds, in its own dtype unless a bound is of a higher kind. None is no bound."""
    x = as_array(x)
    if x.dtype.kind in "iu":  # A bound that the dtype cannot reach is none.
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None and max is None:
        return copied(x)
    with deferring():
        result = x if min is None else maximum(x, min)
        result = result if max is None else minimum(result, max)
        if casts_within_kind(result.dtype, x.dtype) or (result.dtype.kind, x.dtype.kind) == ("i", "u"):
            result = converted(result, x.dtype)
    return result
