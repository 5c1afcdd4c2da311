"""Ending the process while a device is still at work."""

from __future__ import annotations

import contextlib
import ctypes
import time

from .._driver import quirks
from .._driver.interrupts import running
from .._driver.ownership import abandon
from .._driver.process import c_library, process
from .._errors import Error
from . import service
from .marks import Mark
from .runtime import Runtime, runtimes

_EXIT_SECONDS = 1.0


def at_exit() -> None:
    """Give queued work a moment. If it runs on, leave it all that it uses: our arrays and the driver's own state."""
    abandon()
    if process.forked or not runtimes:
        return
    deadline, kept = time.monotonic() + _EXIT_SECONDS, list(runtimes)
    with contextlib.suppress(Error, KeyboardInterrupt, TimeoutError):
        if service.stop(_EXIT_SECONDS / 2) and all(_finishes(runtime, deadline) for runtime in kept) and not running:
            return
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))
    library = c_library()
    if hasattr(library, "on_exit"):
        # This runs first among C's exit handlers and is given the status. The rest would destroy the driver's
        # compiler under a thread that is still using it.
        library.fflush(None)
        library.on_exit(library._exit, None)


def _finishes(runtime: Runtime, deadline: float) -> bool:
    if quirks.runs_while_waited_for(runtime.device):
        return True
    seconds = max(deadline - time.monotonic(), 0)
    marks: list[Mark] | None = runtime.lock.if_free_within(
        seconds, lambda: [queue.mark() for queue in runtime.queues.copy()]
    )
    for mark in marks or ():
        mark._wait(deadline - time.monotonic())
    return marks is not None
