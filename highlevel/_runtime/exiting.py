"""Ending the process while a device is still at work."""

from __future__ import annotations

import contextlib
import ctypes
import time

from .._errors import Error
from .driver import process
from .interrupts import running
from .ownership import abandon
from .queue import c_library, queues
from .releasing import stop

_EXIT_SECONDS = 1.0


def at_exit() -> None:
    """Give queued work a moment. If it runs on, leave it all that it uses: our arrays and the driver's own state."""
    deadline = time.monotonic() + _EXIT_SECONDS
    busy = list(queues)
    abandon()
    releasing = True
    with contextlib.suppress(Error, KeyboardInterrupt):
        releasing = not process.forked and not stop(_EXIT_SECONDS / 2)
        busy = [queue for queue in busy if not queue.is_idle_within(deadline)]
    if not (busy or running or releasing) or process.forked:
        return
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(busy))
    library = c_library()
    if hasattr(library, "on_exit"):
        # This runs first among C's exit handlers and is given the status. The rest would destroy the driver's
        # compiler under a thread that is still using it.
        library.fflush(None)
        library.on_exit(library._exit, None)
