"""Platforms and their devices."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import Any

import rawcl
from rawcl import CL, CLResultCode, c

from .._errors import DeviceError, NoDeviceError, show
from . import sanitizer
from .commands import outs_of
from .process import FORKED, process


def _information(query: Any, handle: Any, names: Any) -> dict[str, Any]:
    process.enter()
    replies = {name.name: query(handle, name) for name in names}
    return {name: value for name, (code, value) in replies.items() if code == CLResultCode.Success}


class Platform:
    """One driver. `platforms()` lists them."""

    __module__ = "highlevel"

    def __init__(self, handle: rawcl.CLPlatform) -> None:
        def ask(query: int) -> str:
            return str(outs_of(CL.GetPlatformInfo(handle, query), "describing a platform")).strip()

        self.handle = self._as_parameter_ = handle
        self.name = ask(c.CL_PLATFORM_NAME)
        self.vendor = ask(c.CL_PLATFORM_VENDOR)
        self.version = ask(c.CL_PLATFORM_VERSION)
        self.profile = ask(c.CL_PLATFORM_PROFILE)
        self.extensions = tuple(ask(c.CL_PLATFORM_EXTENSIONS).split())
        code, handles = CL.GetDeviceIds(handle, c.CL_DEVICE_TYPE_ALL)
        found = [] if code == CLResultCode.DeviceNotFound else outs_of((code, handles), f"listing {self.name}")
        self.devices = tuple(Device(device, self) for device in found)

    @property
    def information(self) -> dict[str, Any]:
        """Every query that the platform answers, under the names of `rawcl.PlatformInfo`."""
        return _information(CL.GetPlatformInfo, self.handle, rawcl.PlatformInfo)

    def __repr__(self) -> str:
        return f"<Platform {self.name!r}, {' '.join(self.version.split()[:2])}, devices: {len(self.devices)}>"


class Device:
    """Something that runs kernels. `devices()` lists them."""

    __module__ = "highlevel"

    def __init__(self, handle: rawcl.CLDevice, platform: Platform) -> None:
        self.handle = self._as_parameter_ = handle
        self.platform = platform
        self.name: str = self._ask(c.CL_DEVICE_NAME).strip()
        self.vendor: str = self._ask(c.CL_DEVICE_VENDOR).strip()
        self.version: str = self._ask(c.CL_DEVICE_VERSION).strip()
        self.driver_version: str = self._ask(c.CL_DRIVER_VERSION).strip()
        self.extensions = tuple(str(self._ask(c.CL_DEVICE_EXTENSIONS)).split())
        self.compute_units: int = self._ask(c.CL_DEVICE_MAX_COMPUTE_UNITS)
        self.global_memory_size: int = self._ask(c.CL_DEVICE_GLOBAL_MEM_SIZE)
        self.local_memory_size: int = self._ask(c.CL_DEVICE_LOCAL_MEM_SIZE)
        self.max_allocation_size: int = self._ask(c.CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        self.max_work_group_size: int = self._ask(c.CL_DEVICE_MAX_WORK_GROUP_SIZE)
        self.max_work_item_sizes: tuple[int, ...] = tuple(self._ask(c.CL_DEVICE_MAX_WORK_ITEM_SIZES))
        self.supports_double = "cl_khr_fp64" in self.extensions
        self.supports_images = bool(self._ask(c.CL_DEVICE_IMAGE_SUPPORT))
        kinds = int(self._ask(c.CL_DEVICE_TYPE))
        # A simulator claims to be of every type. It runs on the processor.
        self._simulated = bool(kinds & c.CL_DEVICE_TYPE_CPU and kinds & c.CL_DEVICE_TYPE_GPU)
        self.type = "CPU" if kinds & c.CL_DEVICE_TYPE_CPU else "GPU" if kinds & c.CL_DEVICE_TYPE_GPU else "Accelerator"

    @cached_property
    def _sanitizes(self) -> bool:
        return sanitizer.is_on() and self.platform.handle == sanitizer.platform()

    @cached_property
    def _shares_host_memory(self) -> bool:
        return self.type == "CPU" or bool(CL.GetDeviceInfo(self.handle, c.CL_DEVICE_HOST_UNIFIED_MEMORY)[1])

    @cached_property
    def supports_svm(self) -> bool:
        """Whether `Memory.allocate(..., svm=True)` works."""
        if self.version.startswith("OpenCL 1."):
            return False
        return bool(CL.GetDeviceInfo(self.handle, c.CL_DEVICE_SVM_CAPABILITIES)[1])

    @property
    def information(self) -> dict[str, Any]:
        """Every query that the device answers, under the names of `rawcl.DeviceInfo`."""
        return _information(CL.GetDeviceInfo, self.handle, rawcl.DeviceInfo)

    def _ask(self, query: int) -> Any:
        return outs_of(CL.GetDeviceInfo(self.handle, query), "describing a device")

    def __repr__(self) -> str:
        size = f"{self.compute_units} compute units, {self.global_memory_size / 2**30:.1f} GiB"
        return f"<Device {self.name!r}, {self.type} of {self.platform.name!r}, {size}>"


_lock = threading.RLock()
_platforms: dict[int, Platform] = {}
_parts: dict[int, Device] = {}  # sub-devices that another binding made
faults: dict[int, str] = {}  # why a platform is left out


def platforms() -> list[Platform]:
    """Every platform that was found. The list is empty where there is no driver."""
    process.enter()
    try:
        code, handles = (0, [sanitizer.platform()]) if sanitizer.is_on() else CL.GetPlatformIds()
    except RuntimeError:  # The parent used `rawcl` alone.
        raise DeviceError(FORKED) from None
    found = []
    for handle in [] if code == CLResultCode.PlatformNotFoundKhr else outs_of((code, handles), "listing platforms"):
        try:
            found.append(_platform(handle))
        except DeviceError as error:  # One broken driver must not hide the others.
            faults[int(handle)] = str(error)
    return found


def devices() -> list[Device]:
    """The devices of all platforms."""
    return [device for platform in platforms() for device in platform.devices]


def by_selector() -> dict[str, Device]:
    """Every device, under its "platform:device" indices."""
    return {f"{p}:{d}": device for p, platform in enumerate(platforms()) for d, device in enumerate(platform.devices)}


def device_by_id(handle: Any) -> Device:
    """The device with this `cl_device_id`, given as a handle or an address."""
    address = address_in(handle)
    for device in [*devices(), *_parts.values()]:
        if int(device.handle) == address:
            return device
    raise NoDeviceError(f"no device has the handle {show(handle)}; devices() lists them")


def adopt_device(handle: rawcl.CLDevice) -> Device:
    """The device of another binding's queue, which may be one that our own search does not find."""
    platform = _platform(outs_of(CL.GetDeviceInfo(handle, c.CL_DEVICE_PLATFORM), "describing a device"))
    known = [device for device in platform.devices if device.handle == handle]
    if known:
        return known[0]
    _parts[int(handle)] = Device(handle, platform)  # Its address may have been another sub-device's before.
    return _parts[int(handle)]


def address_in(handle: Any) -> int:
    """The address in an integer, a ctypes handle or a PyOpenCL object. It is 0 for anything else."""
    handle = getattr(handle, "int_ptr", getattr(handle, "_as_parameter_", handle))
    address = getattr(handle, "value", handle)
    valid = hasattr(address, "__index__") and not isinstance(address, bool) and getattr(address, "ndim", 0) == 0
    return int(address) if valid and 4096 <= int(address) < 1 << 64 else 0


def _platform(handle: rawcl.CLPlatform) -> Platform:
    with _lock:
        if int(handle) not in _platforms:
            _platforms[int(handle)] = Platform(handle)
        return _platforms[int(handle)]
