"""Convolution and correlation of vectors."""

from __future__ import annotations

from typing import Any

from ..._errors import show
from .._core.array import Array
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_arrays
from .elementwise import conj

__all__ = ["convolve", "correlate"]

_MODES = ("valid", "same", "full")


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    """The convolution: at every overlap, the "same" length as the longer vector, or only where both are "valid"."""
    a, v = (x if x.ndim else x[None] for x in as_arrays(a, v))
    return _convolved(a, v, *_stretch("convolve", a, v, mode, leans_late=False))


def correlate(a: Any, v: Any, mode: str = "valid") -> Array:
    """The sums of `a[n + k] * conj(v[n])` for the shifts k that `mode` chooses, as in `convolve`."""
    a, v = as_arrays(a, v)
    start, count = _stretch("correlate", a, v, mode, leans_late=v.size > a.size)
    return _convolved(a, (conj(v) if v._dtype.kind == "c" else v)[::-1], start, count)


def _convolved(a: Array, v: Array, start: int, count: int) -> Array:
    from ..fft._convolution import convolved  # Loading it would delay each program that has no use for it.

    return convolved(a, v, start, count)


def _stretch(name: str, a: Array, v: Array, mode: Any, leans_late: bool) -> tuple[int, int]:
    """The start and length of a mode's part of the full result. That of "same" cannot always be just in the middle."""
    if a.ndim != 1 or v.ndim != 1 or not (a.size and v.size):
        raise ArrayValueError(f"{name} needs two vectors that are not empty, not the shapes {a.shape} and {v.shape}")
    if type(mode) is int and 0 <= mode < len(_MODES):
        mode = _MODES[mode]
    if not isinstance(mode, str) or mode not in _MODES:
        kind = ArrayValueError if isinstance(mode, (str, int)) else ArrayTypeError
        raise kind(f"mode must be 'valid', 'same' or 'full', not {show(mode)}")
    short, long = sorted((a.size, v.size))
    if mode == "same":
        return (short - 1 + leans_late) // 2, long
    return (0, long + short - 1) if mode == "full" else (short - 1, long - short + 1)
