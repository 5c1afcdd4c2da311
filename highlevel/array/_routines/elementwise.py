"""NumPy's ufuncs. `_codegen.operations` has their arithmetic."""

import math
from typing import Any

from .._ufuncs.ufunc import numpys, ufunc

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "gcd",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "lcm",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "spacing",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
    "ufunc",
]

absolute = abs = numpys("absolute", 1, "The absolute value, which is real for a complex number.", "abs")
arccos = acos = numpys("arccos", 1, "The inverse cosine.", "acos")
arccosh = acosh = numpys("arccosh", 1, "The inverse hyperbolic cosine.", "acosh")
arcsin = asin = numpys("arcsin", 1, "The inverse sine.", "asin")
arcsinh = asinh = numpys("arcsinh", 1, "The inverse hyperbolic sine.", "asinh")
arctan = atan = numpys("arctan", 1, "The inverse tangent.", "atan")
arctanh = atanh = numpys("arctanh", 1, "The inverse hyperbolic tangent.", "atanh")
bitwise_count = numpys("bitwise_count", 1, "How many bits of the absolute value are set.")
cbrt = numpys("cbrt", 1, "The cube root.")
ceil = numpys("ceil", 1, "The least whole number that is not less.")
conjugate = conj = numpys("conjugate", 1, "The complex conjugate.", "conj")
cos = numpys("cos", 1, "The cosine.")
cosh = numpys("cosh", 1, "The hyperbolic cosine.")
deg2rad = numpys("deg2rad", 1, "An angle in degrees, as radians.")
degrees = numpys("degrees", 1, "An angle in radians, as degrees.", "rad2deg")
exp = numpys("exp", 1, "`e ** x`")
exp2 = numpys("exp2", 1, "`2 ** x`")
expm1 = numpys("expm1", 1, "`exp(x) - 1`, accurate near 0.")
fabs = numpys("fabs", 1, "The absolute value of a real number, as a float.")
floor = numpys("floor", 1, "The greatest whole number that is not greater.")
frexp: Any = numpys(
    "frexp", 1, "A mantissa from 0.5 to 1, and the power of two that scales it to x.", "mantissa", "exponent"
)
invert = bitwise_invert = bitwise_not = numpys("invert", 1, "`~x`", "bitwise_invert")
isfinite = numpys("isfinite", 1, "Whether a number is neither infinite nor NaN.")
isinf = numpys("isinf", 1, "Whether a number is infinite.")
isnan = numpys("isnan", 1, "Whether a number is NaN.")
log = numpys("log", 1, "The natural logarithm.")
log10 = numpys("log10", 1, "The logarithm to base 10.")
log1p = numpys("log1p", 1, "`log(1 + x)`, accurate near 0.")
log2 = numpys("log2", 1, "The logarithm to base 2.")
logical_not = numpys("logical_not", 1, "`not x`")
modf: Any = numpys("modf", 1, "The fraction and the whole part, both with the sign of x.", "fraction", "whole")
negative = numpys("negative", 1, "`-x`")
positive = numpys("positive", 1, "`+x`")
rad2deg = numpys("rad2deg", 1, "An angle in radians, as degrees.")
radians = numpys("radians", 1, "An angle in degrees, as radians.", "deg2rad")
reciprocal = numpys("reciprocal", 1, "`1 / x`, in the dtype of `x`.")
rint = numpys("rint", 1, "The nearest whole number, as a float. Halves go to the even one.")
sign = numpys("sign", 1, "`x / abs(x)`, and 0 for 0.")
signbit = numpys("signbit", 1, "Whether the sign bit is set, as it is in -0.0.")
sin = numpys("sin", 1, "The sine.")
sinh = numpys("sinh", 1, "The hyperbolic sine.")
spacing = numpys("spacing", 1, "The distance to the next floating-point number away from zero.")
sqrt = numpys("sqrt", 1, "The square root.")
square = numpys("square", 1, "`x * x`")
tan = numpys("tan", 1, "The tangent.")
tanh = numpys("tanh", 1, "The hyperbolic tangent.")
trunc = numpys("trunc", 1, "The whole part.")

add = numpys("add", 2, "`x1 + x2`", identity=0, associative=True)
arctan2 = atan2 = numpys("arctan2", 2, "The angle of the point with y = x1 and x = x2.", "atan2")
bitwise_and = numpys("bitwise_and", 2, "`x1 & x2`", identity=-1, associative=True)
bitwise_or = numpys("bitwise_or", 2, "`x1 | x2`", identity=0, associative=True)
bitwise_xor = numpys("bitwise_xor", 2, "`x1 ^ x2`", identity=0, associative=True)
copysign = numpys("copysign", 2, "The magnitude of x1 with the sign of x2.")
divide = true_divide = numpys("divide", 2, "`x1 / x2`")
divmod: Any = numpys("divmod", 2, "`x1 // x2` and `x1 % x2`", "floor_divide", "remainder")
equal = numpys("equal", 2, "`x1 == x2`")
float_power = numpys("float_power", 2, "`x1 ** x2` in double precision.")
floor_divide = numpys("floor_divide", 2, "`x1 // x2`")
fmax = numpys("fmax", 2, "The greater one. A NaN is passed over.", associative=True)
fmin = numpys("fmin", 2, "The lesser one. A NaN is passed over.", associative=True)
fmod = numpys("fmod", 2, "The remainder with the sign of x1, as in C.")
gcd = numpys("gcd", 2, "The greatest common divisor.", identity=0, associative=True)
greater = numpys("greater", 2, "`x1 > x2`")
greater_equal = numpys("greater_equal", 2, "`x1 >= x2`")
heaviside = numpys("heaviside", 2, "0 below zero, 1 above it, and x2 at zero.")
hypot = numpys("hypot", 2, "`sqrt(x1**2 + x2**2)`, without overflow on the way.", identity=0, associative=True)
lcm = numpys("lcm", 2, "The least common multiple.")
ldexp = numpys("ldexp", 2, "`x1 * 2**x2`")
left_shift = bitwise_left_shift = numpys("left_shift", 2, "`x1 << x2`", "bitwise_left_shift")
less = numpys("less", 2, "`x1 < x2`")
less_equal = numpys("less_equal", 2, "`x1 <= x2`")
logaddexp = numpys(
    "logaddexp", 2, "`log(exp(x1) + exp(x2))`, without overflow on the way.", identity=-math.inf, associative=True
)
logaddexp2 = numpys(
    "logaddexp2", 2, "`log2(2**x1 + 2**x2)`, without overflow on the way.", identity=-math.inf, associative=True
)
logical_and = numpys("logical_and", 2, "`x1 and x2`", identity=True, associative=True)
logical_or = numpys("logical_or", 2, "`x1 or x2`", identity=False, associative=True)
logical_xor = numpys("logical_xor", 2, "Whether exactly one is true.", identity=False, associative=True)
maximum = numpys("maximum", 2, "The greater one, or NaN if either is.", associative=True)
minimum = numpys("minimum", 2, "The lesser one, or NaN if either is.", associative=True)
multiply = numpys("multiply", 2, "`x1 * x2`", identity=1, associative=True)
nextafter = numpys("nextafter", 2, "The next floating-point number after x1 towards x2.")
not_equal = numpys("not_equal", 2, "`x1 != x2`")
power = pow = numpys("power", 2, "`x1 ** x2`", "pow")
remainder = mod = numpys("remainder", 2, "`x1 % x2`, which has the sign of x2.")
right_shift = bitwise_right_shift = numpys("right_shift", 2, "`x1 >> x2`", "bitwise_right_shift")
subtract = numpys("subtract", 2, "`x1 - x2`")
