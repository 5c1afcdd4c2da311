"""Keeping the program's signal handlers, which drivers built on LLVM replace as they start, and PoCL's own."""

import ctypes
import functools
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._core.native import file_of, system_function, word_at
from .pocl import is_pocl

# Not the signals of faults: PoCL needs its SIGFPE handler to survive a kernel's division by zero.
_NAMES = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGPIPE", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGXFSZ")
_ROOM = 256  # for a struct sigaction, whose first field is the handler


@contextmanager
def handlers_preserved() -> Iterator[None]:
    # The signal module works in the main thread only, and does not see handlers that C code installed.
    sigaction = system_function("sigaction")
    saved = {int(getattr(signal, name)): ctypes.create_string_buffer(_ROOM) for name in _NAMES if sigaction}
    saved = {number: action for number, action in saved.items() if sigaction(number, None, action) == 0}
    try:
        yield
    finally:
        current = ctypes.create_string_buffer(_ROOM)
        for number, action in saved.items():
            sigaction(number, None, current)
            if _handler(current) != _handler(action) and not _is_the_programs(_handler(current)):
                sigaction(number, action, None)


@functools.cache
def keep_division_handler() -> None:
    """Have `faulthandler` leave PoCL's handler of SIGFPE in place, which steps over a kernel's division by zero.

    `enable` would replace it, and `disable` would put back what was there before PoCL. Nothing announces either, and
    a look before each launch would slow them all, so the two functions are wrapped.
    """
    if sigaction := system_function("sigaction"):
        import faulthandler

        for name in ("enable", "disable"):
            setattr(faulthandler, name, _keeping_division_handler(getattr(faulthandler, name), sigaction))


def _keeping_division_handler(function: Callable[..., Any], sigaction: Any) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        action = ctypes.create_string_buffer(_ROOM)
        sigaction(signal.SIGFPE, None, action)
        is_pocls = is_pocl(file_of(_handler(action)) or "")
        try:
            return function(*arguments, **options)
        finally:
            if is_pocls:
                sigaction(signal.SIGFPE, action, None)

    return wrapper


def _handler(action: "ctypes.Array[ctypes.c_char]") -> int:
    return word_at(ctypes.addressof(action))


def _is_the_programs(handler: int) -> bool:
    """Whether Python set this handler, as another thread may have done meanwhile."""
    interpreter = ctypes.cast(ctypes.pythonapi.Py_IncRef, ctypes.c_void_p).value or 0
    return handler in (signal.SIG_DFL, signal.SIG_IGN) or file_of(handler) == file_of(interpreter)
