"""The way to a driver that notices a hung kernel only inside `clWaitForEvents`, and never when it is polled."""

from __future__ import annotations

import ctypes
import time
from typing import Any

import rawcl

from .._cache import Cache
from .commands import Commands
from .interrupts import in_background

_PATIENCE_SECONDS = 0.25
_MOST_WATCHED = 4  # Each takes a thread, which may spin. A hang stops all the context's work, so any of them shows it.


class WatchfulCommands(Commands):
    """Once an event has been polled for a while, a thread waits for it inside the driver."""

    def __init__(self, context: rawcl.CLContext) -> None:
        super().__init__(context)
        self._retain_event = self._function("clRetainEvent")
        self._pending_since: Cache[int, float] = Cache(4096)
        self._watched: dict[int, ctypes.c_void_p] = {}
        self._failure = 0  # of a wait that left its event pending, as it will stay

    def status(self, event: Any) -> int:
        status, address, now = super().status(event), ctypes.cast(event, ctypes.c_void_p).value or 0, time.monotonic()
        if status <= 0:
            self._pending_since.pop(address, None)
            return status
        is_overdue = now - (self._pending_since[address] or self._pending_since.put(address, now)) > _PATIENCE_SECONDS
        if is_overdue and address not in self._watched and len(self._watched) < _MOST_WATCHED:
            handle = ctypes.c_void_p(address)
            if not self._retain_event(handle):  # Whoever polls may give up, and release it.
                in_background(lambda: self._watch(address, handle))
        return self._failure or status

    def _watch(self, address: int, event: ctypes.c_void_p) -> None:
        if self._watched.setdefault(address, event) is event:
            if (code := self.wait(1, ctypes.byref(event))) and super().status(event) > 0:
                self._failure = code
            del self._watched[address]
        self.release_event(event)
