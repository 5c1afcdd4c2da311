"""The names of the package, but for OpenCLLink's. `highlevel` imports this at the first use of one."""

from typing import TYPE_CHECKING

from ._build.reflection import AccessQualifier, AddressQualifier, TypeQualifier
from ._build.signature import ArgType, KernelArg
from ._calls import pickling  # noqa: F401  # It tells pickle how to send a function.
from ._calls.bound import Launch
from ._calls.function import Function
from ._calls.graph import Graph, record
from ._calls.markers import local, out
from ._calls.outputs import Outputs
from ._calls.portable import kernel
from ._calls.program import Program, load, prepare_program
from ._contexts.context import Context, Stream
from ._contexts.selection import available, current_context, current_device, synchronize, use
from ._data.image import Image
from ._data.memory import Memory
from ._data.sampler import Sampler
from ._driver.devices import Device, Platform, device_by_id, devices, platforms
from ._errors import ArgumentError, BuildError, DeviceError, Error, NoDeviceError, UnloadedError
from ._streams.event import Event
from ._streams.profile import Profile, profile
from ._values.declarations import Direction

if TYPE_CHECKING:  # `highlevel` imports it at its first use: concurrent.futures would delay every program's start.
    from ._streams.future import Future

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
    "Event",
    "Function",
    "Future",
    "Graph",
    "Image",
    "KernelArg",
    "Launch",
    "Memory",
    "NoDeviceError",
    "Outputs",
    "Platform",
    "Profile",
    "Program",
    "Sampler",
    "Stream",
    "TypeQualifier",
    "UnloadedError",
    "available",
    "current_context",
    "current_device",
    "device_by_id",
    "devices",
    "kernel",
    "load",
    "local",
    "out",
    "platforms",
    "prepare_program",
    "profile",
    "record",
    "synchronize",
    "use",
]
