"""DLPack. NumPy makes each capsule, since its deleter is compiled code, and we correct the fields."""

from __future__ import annotations

import ctypes
import enum
from typing import Any

import numpy as np

from .._driver.devices import devices
from .._errors import show
from ._core import device as _device
from ._core.array import Array, HostArray, Scalar, routine
from ._core.assign import copied
from ._core.errors import ArrayAttributeError, ArrayBufferError, ArrayValueError

_VERSIONED = np.lib.NumpyVersion(np.__version__) >= "2.1.0"  # Older ones make only capsules without flags.
_READ_ONLY, _IS_COPIED, _BOOL_CODE = 1, 2, 6


class DeviceType(enum.IntEnum):
    CPU = 1
    OPENCL = 4


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _ArrayInterface:
    """Shows NumPy an array's shape and strides, and keeps the array alive. Its one element is never read."""

    def __init__(self, x: Array) -> None:
        self.array, self.element = x, np.empty(1, x.dtype)
        strides = tuple(stride * x.dtype.itemsize for stride in x._strides)
        self.__array_interface__ = {**self.element.__array_interface__, "shape": x.shape, "strides": strides}


@routine
def dlpack_device(x: Array) -> tuple[DeviceType, int]:
    """The number is the device's place in `highlevel.devices()`. A sub-device has none, and counts as the first."""
    return DeviceType.OPENCL, devices().index(x.device.device) if x.device.device in devices() else 0


@routine
def dlpack_capsule(x: Array, stream: Any, max_version: Any, device: Any, copy: bool | None) -> Any:
    if stream is not None:
        raise ArrayValueError("DLPack defines no streams for OpenCL, so stream must be None")
    versioned = _VERSIONED and max_version is not None and max_version[0] >= 1
    if device is not None and tuple(device) == (DeviceType.CPU, 0):
        if copy is False:
            raise ArrayBufferError("the array is on an OpenCL device, so the host cannot have it without a copy")
        return _capsule(x.get(), versioned, _IS_COPIED)[0]
    if device is not None and tuple(device) != dlpack_device(x):
        raise ArrayBufferError(
            f"the array cannot be exported to the device {show(device)}: only to its own or the host"
        )
    x = copied(x) if copy or (isinstance(x, Scalar) and copy is None) else x
    if not x._writable and not versioned:
        raise ArrayBufferError("the array is read-only, which DLPack can say only from version 1.0 on")
    handle = _device.lend(x._allocation) if x.size else None
    flags = _IS_COPIED * bool(copy) | _READ_ONLY * (not x._writable)
    capsule, tensor = _capsule(np.asarray(_ArrayInterface(x)), versioned, flags)
    tensor.data, tensor.byte_offset = handle, x._offset * x.dtype.itemsize if x.size else 0
    tensor.device_type, tensor.device_id = dlpack_device(x)
    return capsule


def _capsule(host: HostArray, versioned: bool, flags: int) -> tuple[Any, _Tensor]:
    boolean = host.dtype.kind == "b"
    host = host.view(np.uint8) if boolean else host  # NumPy 1.24 exports no booleans.
    if versioned:
        capsule = host.__dlpack__(max_version=(1, 0))
        managed = _VersionedTensor.from_address(_contents(capsule, b"dltensor_versioned"))
        managed.flags, tensor = flags, managed.tensor
    else:
        capsule = host.__dlpack__()
        tensor = _Tensor.from_address(_contents(capsule, b"dltensor"))
    if boolean:
        tensor.code = _BOOL_CODE
    return capsule, tensor


def imported(x: Any, device: Any, copy: bool | None) -> Array | HostArray:
    """One of our arrays as it is, and another library's on the host."""
    if not hasattr(x, "__dlpack__"):
        raise ArrayAttributeError(f"{show(x)} does not support DLPack: it has no __dlpack__")
    if isinstance(x, Array) and (device is None or _device.choose_context(device) is x.device):
        return x
    if copy is False:
        raise ArrayBufferError(f"{show(x)} cannot reach the device without a copy")
    if isinstance(x, (Array, np.ndarray)):
        return x
    try:
        return np.from_dlpack(x) if x.__dlpack_device__()[0] == DeviceType.CPU else np.from_dlpack(x, device="cpu")
    except (BufferError, RuntimeError, TypeError) as error:
        raise ArrayBufferError(f"{show(x)} does not give its data to the host: {error}") from error
