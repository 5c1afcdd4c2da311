"""Numba's arrays on a device, and its streams."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import array as xp
from .._contexts.context import Stream
from .._data.memory import Memory
from .._data.strided import Strided
from .._errors import ArgumentError, show
from .._values.elements import DType, HostArray
from ..array._core.shapes import c_strides


class NumbaStream:
    """An in-order queue. Work on one array keeps the program's order across streams."""

    def __init__(self) -> None:
        self.queue = Stream()

    def synchronize(self) -> None:
        """Wait for its work."""
        self.queue.synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[NumbaStream]:
        """A block at whose end its work is waited for."""
        yield self
        self.synchronize()


def on(stream: Any) -> contextlib.AbstractContextManager[Any]:
    """0 is the current stream."""
    if isinstance(stream, (NumbaStream, Stream)):
        return stream.queue if isinstance(stream, NumbaStream) else stream
    if stream is not None and not (isinstance(stream, (int, np.integer)) and stream == 0):
        raise ArgumentError(f"a stream is 0 or comes from cuda.stream(), and this is {show(stream)}")
    return contextlib.nullcontext()


class DeviceNDArray(Strided):
    """An array on the device. It holds an array of `highlevel.array`, or for records a `Memory`."""

    __slots__ = ("_data",)

    def __init__(self, data: Any) -> None:
        self._data, self._allocation, self._context = data, data._allocation, data._context
        self._dtype, self._shape, self._writable = data._dtype, data._shape, True
        if isinstance(data, Memory):
            self._offset = data._offset // data._dtype.itemsize
            self._strides = c_strides(data._shape)
        else:
            self._offset, self._strides = data._offset, data._strides

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        return tuple(one * self._dtype.itemsize for one in self._strides)

    @property
    def dtype(self) -> DType:
        """That of the elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return self.size * self._dtype.itemsize

    @property
    def T(self) -> DeviceNDArray:
        """A view with the axes reversed."""
        return DeviceNDArray(self._data.T)

    def copy_to_host(self, ary: HostArray | None = None, stream: Any = 0) -> HostArray:
        """Wait, and return the values: as a new array, or in one of this shape and dtype."""
        with on(stream):
            values: HostArray = self._data.get()
        if ary is None:
            return values
        self._require_like(ary)
        np.copyto(ary, values)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Take the values of an array of this shape and dtype, on the host or on the device."""
        self._require_like(ary)
        with on(stream):
            self[...] = ary

    def reshape(self, *shape: Any) -> DeviceNDArray:
        """The same elements in another shape."""
        return DeviceNDArray(self._data.reshape(*shape))

    def ravel(self) -> DeviceNDArray:
        """The same elements along one axis."""
        return self.reshape(-1)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, key: Any) -> Any:
        part = self._data[key]
        return DeviceNDArray(part) if part.shape else part.get()[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        value = value._data if isinstance(value, DeviceNDArray) else value
        if isinstance(self._data, Memory):
            (self._data if key is ... else self._data[key]).set(value)
        else:
            self._data[key] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        values: HostArray = self._data.__array__(dtype, copy)
        return values

    def __repr__(self) -> str:
        return f"<DeviceNDArray {self._dtype} {self._shape} on {self._context.device.name!r}>"

    def _packed(self) -> Strided:
        return DeviceNDArray(self._data.copy())

    def _unpack(self, packed: Strided) -> None:
        self[...] = packed

    def _require_like(self, other: Any) -> None:
        if (getattr(other, "shape", None), getattr(other, "dtype", None)) != (self._shape, self._dtype):
            raise ArgumentError(
                f"a copy needs an array of {self._dtype} with the shape {self._shape}, not {show(other)}"
            )


def stream() -> NumbaStream:
    """A new stream."""
    return NumbaStream()


def device_array(shape: Any, dtype: Any = np.float64, *, order: str = "C", stream: Any = 0) -> DeviceNDArray:
    """A new array on the device, of zeros."""
    dtype = np.dtype(dtype)
    if order not in ("C", "F") or (dtype.names and order != "C"):
        raise ArgumentError(f"order is 'C', or for numbers 'F', not {show(order)}")
    with on(stream):
        if dtype.names:
            return DeviceNDArray(Memory.allocate(shape, dtype))
        lengths = tuple(np.atleast_1d(shape).tolist())
        return DeviceNDArray(xp.zeros(lengths, dtype=dtype) if order == "C" else xp.zeros(lengths[::-1], dtype=dtype).T)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    """A new array on the device with the shape and the dtype of another."""
    return device_array(ary.shape, ary.dtype, stream=stream)


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: DeviceNDArray | None = None) -> DeviceNDArray:
    """An array on the device with these values: a new one, or `to`. Without `copy`, only with their form."""
    if isinstance(obj, DeviceNDArray) and to is None:
        return obj
    values = obj if isinstance(obj, Strided) else np.asarray(obj)
    made = device_array_like(values, stream) if to is None else to
    if copy:
        made.copy_to_device(values, stream)
    return made
