"""What `doctor` asks of the drivers. Each function runs in a child process, and reports as it goes.

`barred` maps each library that brought an earlier child down to the reason.
"""

from __future__ import annotations

import importlib.util
import os
import secrets
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import rawcl

from .._contexts import choosing
from .._driver import quirks, sanitizer
from .._driver.devices import Platform, by_selector, faults, platforms
from .._errors import DeviceError
from .._loading import load
from .child import Report

_KERNEL = "__kernel void check(__global int *a) { a[get_global_id(0)] *= FACTOR; }"


def survey(report: Report, barred: dict[str, str]) -> None:
    """Report `drivers`, each with its devices."""
    drivers: list[dict[str, Any]] = []
    records = _search(report, barred)
    devices = by_selector()
    for record in records:
        own = {selector: device for selector, device in devices.items() if device.platform.handle in record.platforms}
        broken = [f"{faults[int(one)]}. Reinstall that driver." for one in record.platforms if int(one) in faults]
        drivers.append(
            {
                "library": record.library,
                "origin": record.origin,
                "skipped": record.skipped or " ".join(broken),
                "notes": list(_notes([one for one in platforms() if one.handle in record.platforms])),
                "devices": {selector: f"{device.name} ({device.type})" for selector, device in own.items()},
            }
        )
    report(drivers=drivers)


def choose(report: Report, barred: dict[str, str], wanted: str | None) -> None:
    """Report `chosen`, the selector of the device that a program would get."""
    _search(report, barred)
    chosen = choosing.choose_device(wanted)
    report(chosen=next(selector for selector, device in by_selector().items() if device is chosen))


def trial(report: Report, barred: dict[str, str], selector: str) -> None:
    """Build and run a kernel, and report the `step` that is under way."""
    _search(report, barred)
    # A new text each time, or the driver's cache would hide a compiler or linker that no longer works.
    factor, values = 2 + secrets.randbelow(1 << 20), np.arange(256, dtype=np.int32)
    report(step="building a kernel")
    function = load(_KERNEL, device=selector, defines={"FACTOR": factor})
    report(step="running a kernel")
    if not np.array_equal(function(values).a, values * factor):
        raise DeviceError("the kernel ran, and its results are wrong")
    report(step="shutting down")


def _search(report: Report, barred: dict[str, str]) -> list[Any]:
    """The usual search, reporting the `library` that it is busy with, so that a crash can be blamed on one."""
    os.environ.pop(sanitizer.VARIABLE, None)  # It would hide the machine's own drivers.
    searching = True

    def watch(event: str, details: tuple[Any, ...]) -> None:
        if searching and event == "ctypes.dlopen" and details[0]:
            if str(details[0]) in barred:
                raise OSError(barred[str(details[0])])
            report(library=str(details[0]))

    sys.addaudithook(watch)
    records = rawcl.drivers()
    searching = False
    report(library=None)
    return records


def _notes(own: list[Platform]) -> Iterator[str]:
    """Faults that are a driver's own, although its trial may pass. docs/troubleshooting.md has a row for each."""
    for platform in own:
        if not platform.devices and quirks.hides_devices(platform):
            yield "rusticl lists only what RUSTICL_ENABLE names: llvmpipe for the processor, or iris or radeonsi."
        if any(map(quirks.was_renamed, platform.devices)) and importlib.util.find_spec("pyopencl"):
            yield 'If PyOpenCL fails here with "unknown target CPU", call highlevel.devices() before it builds.'
