"""Where one platform's functions are: in its dispatch table, behind a loader, or exported."""

import ctypes
import re
from collections.abc import Callable

from .._core.native import file_of, word_at
from .._faults import pocl, pocl_wheel
from .._generated import constants as c
from .._generated.commands import COMMANDS, SLOTS
from .._generated.objects import (
    CLCommandQueue,
    CLContext,
    CLDevice,
    CLEvent,
    CLKernel,
    CLMemoryObject as CLMemory,
    CLPlatform,
    CLProgram,
    CLSampler,
)
from .library import Library, prototype

_ORDER = [(name, version) for version, names in SLOTS.items() for name in names]
_SLOT = {name: (index, version) for index, (name, version) in enumerate(_ORDER)}

# For each kind of handle, the query that leads one step towards its platform, and the kind that it gives.
_PARENT: dict[type, tuple[str, int, type]] = {
    CLDevice: ("clGetDeviceInfo", c.CL_DEVICE_PLATFORM, CLPlatform),
    CLContext: ("clGetContextInfo", c.CL_CONTEXT_DEVICES, CLDevice),
    CLCommandQueue: ("clGetCommandQueueInfo", c.CL_QUEUE_DEVICE, CLDevice),
    CLMemory: ("clGetMemObjectInfo", c.CL_MEM_CONTEXT, CLContext),
    CLProgram: ("clGetProgramInfo", c.CL_PROGRAM_CONTEXT, CLContext),
    CLKernel: ("clGetKernelInfo", c.CL_KERNEL_CONTEXT, CLContext),
    CLEvent: ("clGetEventInfo", c.CL_EVENT_CONTEXT, CLContext),
    CLSampler: ("clGetSamplerInfo", c.CL_SAMPLER_CONTEXT, CLContext),
}
CORE_KINDS = frozenset([CLPlatform, *_PARENT])


def slot(table: int, name: str) -> int:
    """What a dispatch table holds for a command. The caller knows that the table is long enough."""
    entry = word_at(table, _SLOT[name][0])
    return 0 if entry == c.CL_ICD2_TAG_KHR else entry


def ask(function: int, name: str, handle: int, query: int) -> bytes:
    """The reply of a clGet*Info function, or nothing."""
    size = ctypes.c_size_t()
    if not function or prototype(name)(function)(handle, query, 0, None, size):
        return b""
    reply = ctypes.create_string_buffer(size.value)
    return b"" if prototype(name)(function)(handle, query, size, reply, None) else reply.raw


def walk_to_platform(address: int, kind: type, locate: Callable[[str], int]) -> int:
    """The address of the platform that an object belongs to, or 0."""
    while address and kind is not CLPlatform:
        name, query, kind = _PARENT[kind]
        reply = ask(locate(name), name, address, query)
        address = ctypes.c_size_t.from_buffer_copy(reply).value if len(reply) >= ctypes.sizeof(CLPlatform) else 0
    return address


class Platform:
    def __init__(self, address: int, library: Library | None = None) -> None:
        """`library` is the one that listed the platform. A platform that came from another binding has none."""
        self.address = address
        self.library = library
        self._through = None if library is None or library.is_icd else library
        self.table = word_at(address) if self._has_table() else 0
        self.is_icd2 = bool(self.table) and word_at(self.table) == c.CL_ICD2_TAG_KHR
        self._icd2_getter = self._find_icd2_getter() if self.is_icd2 else 0
        self.version = (1, 0)
        reply = ask(self.locate_query("clGetPlatformInfo"), "clGetPlatformInfo", address, c.CL_PLATFORM_VERSION)
        if match := re.match(rb"OpenCL (\d+)\.(\d+)", reply):
            self.version = (int(match[1]), int(match[2]))
        self.version_text = reply
        self.is_old_pocl = pocl.is_old(reply)
        self.is_nvidia = b" CUDA " in reply
        self.file = file_of(self.table) or (library.name if library else "")
        self.is_pocl_wheel = pocl_wheel.is_wheel(self.file)

    def _has_table(self) -> bool:
        # Apple's handles are not even pointers, so look inside one only if the library says that it is an ICD's.
        if self._through is None:
            return True
        function = self._through.symbol("clGetPlatformInfo")
        extensions = ask(function, "clGetPlatformInfo", self.address, c.CL_PLATFORM_EXTENSIONS)
        return b"cl_khr_icd" in extensions.rstrip(b"\0").split()

    def _find_icd2_getter(self) -> int:
        name = "clIcdGetFunctionAddressForPlatformKHR"
        if self.library and not self._through:
            return self.library.lookup(name)
        getter = slot(self.table, "clGetExtensionFunctionAddress")
        return (getter and prototype("clGetExtensionFunctionAddress")(getter)(name.encode())) or 0

    def locate_query(self, name: str) -> int:
        """The address of a command that every driver has."""
        return (self._through and self._through.symbol(name)) or self._own(name)

    def locate(self, name: str) -> int:
        """The address to call for a command, or 0."""
        if self.is_old_pocl and name in pocl.FATAL_COMMANDS:
            return 0
        if self.library and COMMANDS[name].owner is None and (address := self.library.lookup(name)):
            return address
        core = COMMANDS[name].core
        if self._through is None:
            return self._own(name) if core else self._extension(name, self._own) or self._own(name)
        # A loader jumps through the driver's slot without looking, unless it keeps a table of its own for ICD 2.
        has_slot = self.table and name in _SLOT and not (self.is_icd2 and not self._icd2_getter)
        if has_slot and not self._own(name):
            return 0 if core else self._extension(name, self._own)
        if core:
            return self._through.symbol(name) or (0 if self._through.is_resolver else self._own(name))
        return self._through.symbol(name) or self._extension(name, self.locate) or self._own(name)

    def devices(self, device_type: int = c.CL_DEVICE_TYPE_ALL) -> list[int]:
        address, count = self.locate("clGetDeviceIDs"), ctypes.c_uint32()
        function = prototype("clGetDeviceIDs")(address)
        if not address or function(self.address, device_type, 0, None, count) or not count.value:
            return []
        devices = (CLDevice * count.value)()
        return [] if function(self.address, device_type, count, devices, None) else [int(each) for each in devices]

    def _own(self, name: str) -> int:
        """The driver's own function, past any loader."""
        if self._icd2_getter:
            getter = prototype("clIcdGetFunctionAddressForPlatformKHR")(self._icd2_getter)
            return getter(self.address, name.encode()) or 0
        # A table ends where its version ends.
        return slot(self.table, name) if self.table and name in _SLOT and _SLOT[name][1] <= self.version else 0

    def _extension(self, name: str, locate: Callable[[str], int]) -> int:
        for getter, platform in [
            ("clGetExtensionFunctionAddressForPlatform", [self.address]),
            ("clGetExtensionFunctionAddress", []),
        ]:
            if address := locate(getter):
                return prototype(getter)(address)(*platform, name.encode()) or 0
        return 0
