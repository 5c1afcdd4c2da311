"""Which context a piece of work goes to."""

from __future__ import annotations

from .._driver.devices import Device
from .._driver.process import process
from .._streams import scope
from .._streams.runtime import runtimes
from . import choosing
from .choosing import choose_device, fault_of, resolve
from .context import Context, DeviceLike

choose_context = Context._choose


def available() -> bool:
    """Whether there is a device to run on, as things are set now. It never raises."""
    try:
        return not fault_of(choose_device(None))
    except Exception:
        return False


def current_device() -> Device:
    """The device that work goes to where none is named."""
    return choose_device(None)


def current_context() -> Context:
    """The context that work goes to where none is named."""
    return choose_context(None)


def use(device: DeviceLike) -> None:
    """Send the work of all threads to this device or context, where nothing nearer names one. None undoes it."""
    choosing.in_use = None if device is None else resolve(device)


def synchronize() -> None:
    """Wait for the work of every stream of every context."""
    if process.used:
        process.enter()
    scope.refuse_in_recording("synchronize()")
    for runtime in runtimes.copy():
        runtime.finish()
