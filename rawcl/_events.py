"""Event callbacks that run once, with the true status.

Left to themselves, PoCL 3 never calls back for an event that fails, later PoCLs call back with CL_COMPLETE, and
Oclgrind forgets a callback that is set after the event has ended.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _callbacks
from ._generated import constants as c
from ._generated.enums import CommandExecutionStatus
from ._generated.objects import CLEvent


class _Watch(NamedTuple):
    api: Any
    event: CLEvent
    awaited: int


_watched: dict[int, _Watch] = {}
# Releasing an event inside its own callback could free it under the driver, so the next call does that.
_ended: deque[_Watch] = deque()
_releasing = threading.RLock()


def status_of(api: Any, event: Any) -> int:
    status = ctypes.c_int32(c.CL_QUEUED)
    api.clGetEventInfo(event, c.CL_EVENT_COMMAND_EXECUTION_STATUS, ctypes.sizeof(status), ctypes.byref(status), None)
    return status.value


def watch(api: Any, event: CLEvent, awaited: int, function: Callable[..., object]) -> int:
    """Register a callback, and return its number. The event is retained until the callback has run."""

    def notify(event: CLEvent, status: CommandExecutionStatus) -> None:
        try:
            if status == c.CL_COMPLETE:
                status = CommandExecutionStatus(min(status_of(api, event), status))
            function(event, status)
        finally:
            unwatch(number)

    api.clRetainEvent(event)
    number = _callbacks.register(notify)
    _watched[number] = _Watch(api, CLEvent(event), awaited)
    return number


def unwatch(number: int) -> None:
    if (ended := _watched.pop(number, None)) is not None:
        _ended.append(ended)


def notify_overdue(only: int | None = None) -> None:
    """Run the callbacks of events that have failed, or the `only` one if its event has ended at all."""
    for number in list(_watched) if only is None else [only]:
        with _releasing:
            watched = _watched.get(number)
            status = status_of(watched.api, watched.event) if watched else c.CL_QUEUED
        if watched and (status < 0 or (status == c.CL_COMPLETE and only)):
            # Through C, so that an exception is reported as it is from any other callback.
            _callbacks.trampoline("clSetEventCallback")(watched.event, status or watched.awaited, number)


def release_ended() -> None:
    if _ended and _releasing.acquire(blocking=False):
        ended = [_ended.popleft() for _ in range(len(_ended))]
        _releasing.release()
        for each in ended:
            each.api.clReleaseEvent(each.event)
