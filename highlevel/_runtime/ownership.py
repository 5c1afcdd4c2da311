"""One reference to an OpenCL object, released when Python's last reference to it goes.

Whoever uses a handle holds its `Owned`, so that no other thread can release it meanwhile. Where a driver's release
waits for the device, a thread makes it, in the order in which the objects went.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

from .driver import command, pointer


class _Release(weakref.ref):  # type: ignore[type-arg]
    """A weak reference that ctypes passes as the handle, so that its callback can be the driver's own function.

    No Python code runs at a release then. If any did, a Ctrl-C that arrived there would be swallowed.
    """

    __slots__ = ("_as_parameter_", "release")
    _as_parameter_: int
    release: Callable[[Any], object]


_live: dict[weakref.ref[Owned], _Release] = {}
_due: queue.SimpleQueue[_Release | threading.Event] = queue.SimpleQueue()
_releasers: list[threading.Thread] = []  # at most one
_starting = threading.Lock()


class Owned:
    __slots__ = ("__weakref__", "address", "deferred", "handle", "parent", "pointer")

    def __init__(
        self, handle: Any, release: Callable[[Any], object], parent: Owned | None, defer: bool = False
    ) -> None:
        """`parent` must outlive the object, which is released in the same way. Only a context has none."""
        self.handle = handle
        self.address = int(handle)
        self.pointer = pointer(self.address)
        self.parent = parent
        self.deferred: bool = parent.deferred if parent else defer and _start_releasing()
        reference = _Release(self, _due.put if self.deferred else release)
        reference._as_parameter_, reference.release = self.address, release
        _live[weakref.ref(self, _live.pop)] = reference


def own(handle: Any, release: str, parent: Owned | None, defer: bool = False) -> Owned:
    """Take over one reference, to be given back by the command of that name."""
    return Owned(handle, command(handle, release, ctypes.c_void_p), parent, defer)


def live_count() -> int:
    return len(_live)


def settle(seconds: float | None = None) -> bool:
    """Wait until all that has gone so far is released. False means that the time ran out."""
    if not any(thread.is_alive() for thread in _releasers):
        return True
    for _ in range(2):  # A release may be the last holder of other objects, which then join the line.
        reached = threading.Event()
        _due.put(reached)
        while not reached.wait(0.1 if seconds is None else seconds):
            if seconds is not None:
                return False
    return True


def abandon() -> None:
    """Release nothing more: at exit the driver may be gone, and in a forked child it would hang."""
    _live.clear()


def _start_releasing() -> bool:
    with _starting, contextlib.suppress(RuntimeError):  # Without a thread, releases are made on the spot.
        if not _releasers:
            thread = threading.Thread(target=_release_in_turn, name="highlevel release", daemon=True)
            thread.start()
            _releasers.append(thread)
    return bool(_releasers)


def _release_in_turn() -> None:
    while True:
        item = _due.get()
        if isinstance(item, threading.Event):
            item.set()
        else:
            item.release(item)
        del item  # It may hold a parent, which must not wait for the next item.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=abandon)
