"""Keeping the program's signal handlers, which drivers built on LLVM replace as they start."""

import ctypes
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ._native import system_function

# Not the signals of faults: PoCL needs its SIGFPE handler to survive a kernel's division by zero.
_NAMES = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGPIPE", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGXFSZ")
_ROOM = 256  # for a struct sigaction, which stays opaque


@contextmanager
def handlers_preserved() -> Iterator[None]:
    # The signal module works in the main thread only, and does not see handlers that C code installed.
    sigaction = system_function("sigaction")
    saved = {int(getattr(signal, name)): ctypes.create_string_buffer(_ROOM) for name in _NAMES if sigaction}
    saved = {number: action for number, action in saved.items() if sigaction(number, None, action) == 0}
    try:
        yield
    finally:
        for number, action in saved.items():
            sigaction(number, action, None)
