"""Rarer elementwise functions, and the windows of signal processing."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._codegen.expressions import Value
from ..._errors import show
from .._core.array import Array, Scalar, context_of, scalar_if_no_axes
from .._core.assign import assign, check_writable, converted, copied, filled, operate, strides_for
from .._core.deferred import deferring
from .._core.dtypes import FLOAT32, DType, computed_as
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.graph import Operation
from .._core.operands import array_in, as_array
from .._core.traits import traits
from .._core.views import complex_parts, stretched
from .arithmetic import where
from .elementwise import arctan2, cos, exp, isnan, sin, sqrt, trunc
from .ranges import arange
from .sums import all

__all__ = [
    "angle",
    "bartlett",
    "blackman",
    "fix",
    "hamming",
    "hanning",
    "i0",
    "kaiser",
    "nan_to_num",
    "real_if_close",
    "sinc",
]


def angle(z: Any, deg: bool = False) -> Array:
    """The angle of a complex number from the positive real axis, in radians or degrees."""
    x = as_array(z)
    real, imaginary = complex_parts(x) if x._dtype.kind == "c" else (x, 0)
    with deferring():
        return arctan2(imaginary, real) * (180 / math.pi) if deg else arctan2(imaginary, real)


def fix(x: Any, out: Array | None = None) -> Array:
    """Rounded towards zero."""
    return trunc(x, out=out)


def sinc(x: Any) -> Array:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""

    def quotient(turned: Array) -> Array:
        return scalar_if_no_axes(where(turned == 0, 1, sin(turned) / turned))

    with deferring():
        return quotient(as_array(x) * math.pi)


def i0(x: Any) -> Array:
    """The modified Bessel function of the first kind and of order 0."""
    x = as_array(x)
    if x._dtype.kind == "c":
        raise ArrayTypeError(f"i0 is not defined for {x._dtype}")
    dtype = x._dtype if x._dtype.kind == "f" else traits(x._context).real
    with deferring():
        return copied(_bessel(abs(converted(x, computed_as(dtype))), 0.0), dtype, "K")


def _bessel(x: Array, less: float) -> Array:
    """`i0(x) * exp(-less)` of x >= 0: by its power series up to where its asymptotic series reaches full precision."""
    power_series, asymptotic, limit = _bessel_series(x._dtype)

    def of(series: Operation, variable: Array) -> Array:
        return operate(series, [variable], x._context, x._shape, None, strides_for(x, "K"))

    small, large = of(power_series, x * x / 256) * math.exp(-less), of(asymptotic, 1 / x) / sqrt(2 * math.pi * x)
    return where(x <= limit, small, large * exp(x - less))  # type: ignore[no-any-return]


@functools.cache
def _bessel_series(dtype: DType) -> tuple[Operation, Operation, float]:
    """The first is in powers of (x / 16)^2, which keeps its coefficients in range, and the second in those of 1 / x."""
    near, far, limit = (20, 12, 10.0) if dtype == FLOAT32 else (37, 27, 20.0)

    def polynomial(coefficients: list[float]) -> Operation:
        def horner(x: Value) -> Value:
            return functools.reduce(lambda total, one: total * x + one, coefficients[::-1])  # type: ignore[arg-type, return-value]

        return Operation("i0", (dtype,), dtype, horner)

    factorial = math.factorial
    power_series = polynomial([64**k / factorial(k) ** 2 for k in range(near)])
    return power_series, polynomial([factorial(2 * k) ** 2 / (factorial(k) ** 3 * 32**k) for k in range(far)]), limit


def nan_to_num(x: Any, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """NaNs and infinities replaced, the latter by default by the largest finite numbers. Without `copy`, in place."""
    given, x = x, as_array(x)
    if not copy and isinstance(given, np.ndarray):
        raise ArrayTypeError("nan_to_num cannot change a NumPy array in place: xp.asarray() makes one of ours of it")
    result = copied(x, None, "K") if copy or isinstance(x, Scalar) else x
    if x._dtype.kind in "fc":
        check_writable(result)
        parts, largest = complex_parts(result) if x._dtype.kind == "c" else [result], float(np.finfo(x._dtype).max)
        values = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
        nan, high, low = (_replacement(value, parts[0]) for value in values)
        with deferring():
            for part in parts:
                assign(
                    part, where(isnan(part), nan, where(part == math.inf, high, where(part == -math.inf, low, part)))
                )
    return result if result.ndim else result[()]


def _replacement(value: Any, x: Array) -> Any:
    if type(value) in (bool, int, float):
        return value
    if (array := array_in(x._context, value))._dtype.kind == "c":
        raise ArrayTypeError(f"nan_to_num replaces each part of a number by a real one, not by {show(value)}")
    return stretched(converted(array, x._dtype), x._shape)


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real parts if all imaginary ones are below `tol`, which above 1 counts roundings. It waits to know that."""
    x = as_array(a)
    x = x if x.ndim else x[...]
    if x._dtype.kind != "c":
        return x
    real, imaginary = complex_parts(x)
    with deferring():
        is_real = all(abs(imaginary) < (tol * float(np.finfo(x._dtype).eps) if tol > 1 else tol))
    return real if is_real else x


def _real_number(value: Any, name: str) -> float:
    if isinstance(value, (Array, np.ndarray, np.generic)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise ArrayTypeError(f"{name} must be a real number, not {show(value)}")
    return float(value)


def _window(M: Any, shape: Callable[[Array], Array]) -> Array:
    """`shape` is a function of the position, which runs from -1 to 1."""
    context, count = context_of([M]), _real_number(M, "the length of a window")
    if not math.isfinite(count):
        raise ArrayValueError(f"a window cannot have {count} points")
    if count <= 1:
        return filled(context, (int(count == 1),), 1, traits(context).real)
    steps = arange(1 - count, count, 2, device=context)
    with deferring():
        return shape(steps / (count - 1))


def bartlett(M: int) -> Array:
    """The triangular window of M points."""
    return _window(M, lambda x: 1 - abs(x))


def blackman(M: int) -> Array:
    """Blackman's window of M points."""
    return _window(M, lambda x: 0.42 + 0.5 * cos(math.pi * x) + 0.08 * cos(2 * math.pi * x))


def hamming(M: int) -> Array:
    """Hamming's window of M points."""
    return _window(M, lambda x: 0.54 + 0.46 * cos(math.pi * x))


def hanning(M: int) -> Array:
    """Hann's window of M points."""
    return _window(M, lambda x: 0.5 + 0.5 * cos(math.pi * x))


def kaiser(M: int, beta: float) -> Array:
    """Kaiser's window of M points. It narrows as `beta` grows."""
    peak = abs(_real_number(beta, "beta"))

    def shape(x: Array) -> Array:
        """Both values are scaled down, since single precision overflows from a beta of 90."""
        return _bessel(peak * sqrt(1 - x * x), peak) / _bessel(filled(x._context, (), peak, x._dtype), peak)

    return _window(M, shape)
