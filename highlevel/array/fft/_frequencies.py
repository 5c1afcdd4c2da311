"""The frequencies of a transform's elements, and their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._contexts.context import DeviceLike
from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array
from .._core.deferred import deferring
from .._core.dtypes import as_dtype
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array
from .._core.shapes import as_axis, as_integers
from .._routines.arithmetic import where
from .._routines.ranges import arange
from .._routines.rearranging import roll


def fftfreq(n: int, d: Any = 1.0, device: DeviceLike | None = None, *, dtype: TypeLike | None = None) -> Array:
    """The frequency of each element of `fft`, for `n` samples that are `d` apart: zero, the positive ones, the rest."""
    return _frequencies(n, d, device, dtype, is_half=False)


def rfftfreq(n: int, d: Any = 1.0, device: DeviceLike | None = None, *, dtype: TypeLike | None = None) -> Array:
    """The frequency of each element of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies(n, d, device, dtype, is_half=True)


def fftshift(x: Any, axes: int | Sequence[int] | None = None) -> Array:
    """A spectrum with its zero frequency moved to the middle of these axes, by default all."""
    return _shifted(as_array(x), axes, 1)


def ifftshift(x: Any, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shifted(as_array(x), axes, -1)


def _frequencies(n: Any, d: Any, device: DeviceLike | None, dtype: TypeLike | None, is_half: bool) -> Array:
    if not isinstance(n, (int, np.integer)) or n < 0:
        raise ArrayValueError(f"n should be an integer that is not negative, not {show(n)}")
    n = int(n)
    step = 1.0 / (n * d)
    with deferring():
        k = arange(n // 2 + 1 if is_half else n, device=d.device if device is None and isinstance(d, Array) else device)
        if dtype is not None and as_dtype(dtype, k.device).kind != "f":
            raise ArrayTypeError(f"frequencies need a real floating-point dtype, not {show(dtype)}")
        k = k if is_half else where(k < (n + 1) // 2, k, k - n)
        frequencies: Array = k * step
        return frequencies if dtype is None else frequencies.astype(dtype, copy=False)


def _shifted(x: Array, axes: Any, direction: int) -> Array:
    listed = range(x.ndim) if axes is None else [as_axis(one, x.ndim) for one in as_integers(axes, "an axis")]
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in listed), axis=tuple(listed))
