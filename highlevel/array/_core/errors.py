"""The errors of arrays. Each is the class that NumPy raises, and also `highlevel.Error`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._errors import DeviceError, Error

if TYPE_CHECKING:
    from numpy.exceptions import AxisError as NumPyAxisError
else:
    NumPyAxisError = getattr(np, "exceptions", np).AxisError  # NumPy 1.24 has no `exceptions`.


class ArrayTypeError(Error, TypeError):
    """An argument's type or dtype does not fit."""


class ArrayValueError(Error, ValueError):
    """An argument's shape or value does not fit."""


class ArrayIndexError(Error, IndexError):
    """An index is out of range, or is no index."""


class ArrayOverflowError(Error, OverflowError):
    """A Python number does not fit a dtype."""


class ArrayMemoryError(DeviceError, MemoryError):
    """An array is larger than the device's largest allocation."""


class ArrayBufferError(Error, BufferError):
    """An array cannot be exchanged in the way that was asked for."""


class AxisError(Error, NumPyAxisError):
    """An array has no such axis. It is made as `AxisError(axis, ndim)`."""
