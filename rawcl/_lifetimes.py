"""Keeping host data alive for as long as a driver may use it."""

import ctypes
import threading
from collections import deque
from typing import Any, NamedTuple

from . import _callbacks
from ._generated import constants as c
from ._native import immortalize


class _Transfer(NamedTuple):
    api: Any
    event: Any
    data: object


# Unfinished transfers, oldest first, by queue. They are polled, since a callback for each would have the driver's
# threads wait for the GIL, and some drivers never call back for a command that failed.
transfers: dict[int, deque[_Transfer]] = {}
_for_ever: list[object] = []
_lock = threading.Lock()
_arrivals: deque[tuple[int, _Transfer]] = deque()
immortalize((transfers, _for_ever, _arrivals))


def hold_until_done(api: Any, queue: int, event: Any, data: object) -> None:
    """Takes over one reference to the event."""
    # Not under the lock, which this thread may hold already if a finalizer or a callback brought it here.
    _arrivals.append((queue, _Transfer(api, event, data)))


def release_finished() -> None:
    if not (transfers or _arrivals) or not _lock.acquire(blocking=False):
        return
    finished = []
    try:
        while _arrivals:
            queue, transfer = _arrivals[0]
            transfers.setdefault(queue, deque()).append(transfer)
            _arrivals.popleft()
        for queue, waiting in list(transfers.items()):
            while waiting and _is_over(waiting[0]):
                finished.append(waiting.popleft())
            if not waiting:
                del transfers[queue]
    finally:
        _lock.release()
    for transfer in finished:
        transfer.api.clReleaseEvent(transfer.event)


def _is_over(transfer: _Transfer) -> bool:
    status = ctypes.c_int32(c.CL_QUEUED)
    transfer.api.clGetEventInfo(transfer.event, c.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, ctypes.byref(status), None)
    return status.value <= c.CL_COMPLETE


def hold_until_destroyed(api: Any, memory: Any, data: object) -> None:
    command = "clSetMemObjectDestructorCallback"
    number = _callbacks.register(lambda _, data=data: None)
    if getattr(api, command)(memory, _callbacks.trampoline(command), number):
        _for_ever.append(data)
        _callbacks.forget(number)


def forget_with_context(api: Any, context: Any, callback: int) -> None:
    """Let a context's callback go when the context does. Before OpenCL 3.0 nothing tells when that is."""
    command = "clSetContextDestructorCallback"
    number = _callbacks.register(lambda _: _callbacks.forget(callback))
    if getattr(api, command)(context, _callbacks.trampoline(command), number):
        _callbacks.forget(number)
