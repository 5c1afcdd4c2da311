"""The names of the package. `highlevel` imports this at the first use of one."""

from . import opencllink
from ._calls.function import Function
from ._calls.launch import Launch
from ._calls.markers import local, out
from ._calls.outputs import Outputs
from ._calls.program import Program, load, prepare_program
from ._data.image import Image
from ._data.memory import Memory
from ._data.sampler import Sampler
from ._errors import ArgumentError, BuildError, DeviceError, Error, NoDeviceError, UnloadedError
from ._kernels.reflection import AccessQualifier, AddressQualifier, TypeQualifier
from ._kernels.signature import ArgType, KernelArg
from ._runtime.context import Context
from ._runtime.devices import Device, Platform, device_by_id, devices, platforms
from ._runtime.selection import available, current_device, synchronize, use
from ._values.declarations import Direction
from .opencllink import *  # noqa: F403

__all__ = [
    "AccessQualifier",
    "AddressQualifier",
    "ArgType",
    "ArgumentError",
    "BuildError",
    "Context",
    "Device",
    "DeviceError",
    "Direction",
    "Error",
    "Function",
    "Image",
    "KernelArg",
    "Launch",
    "Memory",
    "NoDeviceError",
    "Outputs",
    "Platform",
    "Program",
    "Sampler",
    "TypeQualifier",
    "UnloadedError",
    "available",
    "current_device",
    "device_by_id",
    "devices",
    "load",
    "local",
    "out",
    "platforms",
    "prepare_program",
    "synchronize",
    "use",
]
__all__ += opencllink.__all__
