"""Which device a selector names. Where there is a choice, devices are tried out."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from typing import Any

import rawcl
from rawcl import CL, c

from .._driver import quirks, sanitizer
from .._driver.commands import outs_of
from .._driver.devices import Device, by_selector, devices, faults, platforms
from .._driver.process import process
from .._errors import Error, NoDeviceError, show
from .._streams import scope
from .._streams.runtime import Runtime
from .programs import compile_program, create_program

INSTALL = (
    "Install an OpenCL driver: your GPU's own, or for the processor pocl-opencl-icd (Debian, Ubuntu), pocl-cpu "
    "(conda-forge) or pocl-binary-distribution (pip, Linux x86-64). `python -m highlevel doctor` says more."
)
_INDICES = re.compile(r"([0-9]{1,9}):([0-9]{1,9})")
_TRIAL = "__kernel void trial(__global int *out) { out[0] = 1; }"


class ContextBase:
    """A `Context`, as far as choosing needs to know it."""

    device: Device


in_use: Device | ContextBase | None = None  # as `use` has set it
_lock = threading.RLock()
_defaults: dict[Device, Runtime] = {}
_chosen: dict[str, Device] = {}  # by selector
_working: set[Device] = set()


def choose_device(selector: Any) -> Device:
    chosen = resolve(selector)
    return chosen.device if isinstance(chosen, ContextBase) else chosen


def open_runtime(device: Device) -> Runtime:
    process.enter()
    properties = {c.CL_CONTEXT_PLATFORM: int(device.platform.handle)}
    reports = sanitizer.SimulatorLog() if device._sanitizes else None
    with reports.opened() if reports else contextlib.nullcontext():
        handle = outs_of(CL.CreateContext(properties, [device.handle]), "creating a context")
    return Runtime(device, handle, None, reports)


def default_runtime(device: Device) -> Runtime:
    """That of a device's default context. Trials run there too, since a GPU's context is slow to make."""
    with _lock:
        if device not in _defaults or not _defaults[device].is_open:
            _defaults[device] = open_runtime(device)
        return _defaults[device]


def fault_of(device: Device) -> str:
    """Why a device does not work, or nothing if it builds a kernel."""
    if device in _working:
        return ""
    try:
        runtime = default_runtime(device)
        program = create_program(runtime, _TRIAL)
        if code := compile_program(runtime, program, "", "a trial of the device"):
            log = str(CL.GetProgramBuildInfo(program.handle, device.handle, c.CL_PROGRAM_BUILD_LOG)[1] or "").strip()
            return f"it builds no kernel ({log.splitlines()[0] if log else code.name}). {quirks.remedy(log, device)}"
    except Error as error:
        return str(error)
    _working.add(device)
    return ""


def matching(selector: str) -> list[Device]:
    """The devices that a selector names, the best first. The empty one names all."""
    if sanitizer.is_on():  # A program that asks for a GPU is the very one to be checked.
        return devices()
    wanted = selector.strip().lower()
    if indices := _INDICES.fullmatch(wanted):
        platform, device = int(indices[1]), int(indices[2])
        return [one for found in platforms()[platform : platform + 1] for one in found.devices[device : device + 1]]
    if wanted in ("cpu", "gpu", "accelerator"):
        found = [device for device in devices() if device.type.lower() == wanted]
    else:
        found = [
            device for device in devices() if wanted in device.name.lower() or wanted in device.platform.name.lower()
        ]
    return sorted(found, key=lambda device: (device._simulated, ["GPU", "Accelerator", "CPU"].index(device.type)))


def resolve(selector: Any) -> Device | ContextBase:
    """What a `device=` stands for."""
    process.enter()
    origin = ""
    if selector is None:
        selector = queue.runtime.context() if (queue := scope.selected_queue()) else in_use
    if selector is None:
        selector, origin = os.environ.get("HIGHLEVEL_DEVICE", ""), " (from HIGHLEVEL_DEVICE)"
    elif isinstance(selector, (Device, ContextBase)):
        return selector
    elif not isinstance(selector, str) or not selector.strip():
        raise NoDeviceError(
            f'{show(selector)} names no device: give a Device, a Context, "cpu", "gpu", "0:0" or part of a name'
        )
    if selector not in _chosen:
        _chosen[selector] = _best(selector, origin)
    return _chosen[selector]


def _best(selector: str, origin: str) -> Device:
    candidates = matching(selector)
    if len(candidates) == 1:  # With no choice to make, a trial would only delay the real build.
        return candidates[0]
    reasons = []
    for device in candidates:
        if not (fault := fault_of(device)):
            return device
        reasons.append(f"  {device.name}: {fault}")
    if reasons:
        raise NoDeviceError("\n".join(["no device works:", *reasons, INSTALL]))
    if not devices():
        raise NoDeviceError("\n".join(["no OpenCL device was found.", *_searched(), INSTALL]))
    listing = [f"  {key}  {one.name} ({one.type}, {one.platform.name})" for key, one in by_selector().items()]
    raise NoDeviceError("\n".join([f"no device matches {show(selector)}{origin}. These were found:", *listing]))


def _searched() -> list[str]:
    places = "the system's OpenCL loader, .icd files, driver wheels and NVIDIA's library"
    lines = [f"Searched: {'only what RAWCL_DRIVERS names' if os.environ.get('RAWCL_DRIVERS') else places}."]
    lines += [f"  {driver.library}: {driver.skipped or 'it lists no device'}" for driver in rawcl.drivers()]
    return lines + [f"  {fault}" for fault in faults.values()]
