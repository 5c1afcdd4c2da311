"""NumPy's elementwise functions that take several of the standard's. They are reached only through NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _elementwise
from ._core.array import Array
from ._core.deferred import deferring
from ._core.operands import as_arrays
from ._datatypes import result_type
from ._elementwise import isfinite, isnan


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    a, b = as_arrays(a, b)
    with deferring():
        b = b * 1.0 if b.dtype.kind in "biu" else b
        close: Array = (abs(a - b) <= atol + rtol * abs(b)) & isfinite(b) | (a == b)
        close = close | isnan(a) & isnan(b) if equal_nan else close
    return close


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = as_arrays(a1, a2)
    return a.shape == b.shape and bool(((a == b) | isnan(a) & isnan(b) if equal_nan else a == b).all())


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Array:
    """NumPy's result has the dtype of all three, and the standard's has that of `a`."""
    low, high = a_min if min is None else min, a_max if max is None else max
    a, *bounds = as_arrays(a, *(bound for bound in (low, high) if hasattr(bound, "dtype") or np.ndim(bound)))
    return _elementwise.clip(a.astype(result_type(a, *bounds), copy=False), low, high)


def round(a: Array, decimals: int = 0) -> Array:
    if decimals == 0 or (decimals > 0 and a.dtype.kind in "iu"):
        return _elementwise.round(a)
    scale, rounded = 10.0 ** abs(decimals), _elementwise.round
    with deferring():
        result: Array = (rounded(a * scale) / scale if decimals > 0 else rounded(a / scale) * scale).astype(a.dtype)
    return result
