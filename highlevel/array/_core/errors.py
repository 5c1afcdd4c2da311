"""The errors of arrays. Each is the class that NumPy raises, and also `highlevel.Error`."""

from __future__ import annotations

import os
import sys
import warnings
from typing import TYPE_CHECKING

import numpy as np

from ..._errors import DeviceError, Error
from .tracing import spoil

if TYPE_CHECKING:
    from numpy.exceptions import AxisError as NumPyAxisError, ComplexWarning as ComplexWarning
else:  # NumPy 1.24 has no `exceptions`.
    NumPyAxisError, ComplexWarning = (
        getattr(getattr(np, "exceptions", np), one) for one in ("AxisError", "ComplexWarning")
    )

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class ArrayTypeError(Error, TypeError):
    """An argument's type or dtype does not fit."""


class ArrayValueError(Error, ValueError):
    """An argument's shape or value does not fit."""


class ZeroStepError(ArrayValueError, ZeroDivisionError):
    """A range has a step of 0."""


class ArrayZeroDivisionError(Error, ZeroDivisionError):
    """Weights add up to 0."""


class ArrayRuntimeError(Error, RuntimeError):
    """Weights do not fit the observations."""


class ArrayIndexError(Error, IndexError):
    """An index is out of range, or is no index."""


class ArrayAttributeError(Error, AttributeError):
    """One of NumPy's names is absent, or an object lacks a protocol."""


class ArrayOverflowError(Error, OverflowError):
    """A Python number does not fit a dtype."""


class ArrayMemoryError(DeviceError, MemoryError):
    """An array is larger than the device's largest allocation."""


class ArrayBufferError(Error, BufferError):
    """An array cannot be exchanged in the way that was asked for."""


class AxisError(Error, NumPyAxisError):
    """An array has no such axis. It is made as `AxisError(axis, ndim)`."""


class Overridden(ArrayTypeError):
    """An operand is another library's array, which has its own way with NumPy's ufuncs."""


def warn(message: str, kind: type[Warning] = RuntimeWarning) -> None:
    """Warn at the user's line."""
    spoil()
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, level)
