"""Releases that a background thread makes, once their context is idle.

NVIDIA's release of a buffer or a program returns only when the context has no work left, and stalls every launch
meanwhile, where Ctrl-C cannot reach it.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

from .driver import Commands

_RETRY_SECONDS = 0.01
_LEAST_PATIENCE, _MOST_PATIENCE = 0.0005, 0.064  # seconds for which launches are held while the queue empties
_MOST_WAITING = 64  # Beyond this many, a context that is never idle is made to pause, so that its memory comes back.

due: queue.SimpleQueue[Any] = queue.SimpleQueue()  # releases, and the events of those who wait for a pass
_gates: set[Gate] = set()  # those with releases waiting
_threads: list[threading.Thread] = []  # at most one
_starting, _working = threading.Lock(), threading.Lock()
_stopped = threading.Event()


class Gate:
    """The releases of one context, in the order in which their objects went."""

    def __init__(self) -> None:
        self.waiting: collections.deque[Any] = collections.deque()
        self.hurried = False
        self._watched: tuple[int, Commands, Any] | None = None
        self._marker = ctypes.c_void_p()
        self._patience = _LEAST_PATIENCE
        self.put: Callable[[Any], None] = due.put

    def watch(self, address: int, commands: Commands, lock: Any) -> None:
        """Name the context's queue. It is not retained: this gate is what will release it."""
        self._watched = address, commands, lock

    def attempt(self) -> None:
        if self._watched is None:
            self._release()
            return
        address, commands, lock = self._watched
        insist = self.hurried or len(self.waiting) > _MOST_WAITING
        if self._marker and not insist and commands.poll(self._marker, 0) > 0:
            return
        locked = lock.acquire(timeout=_RETRY_SECONDS)
        try:
            # Whoever is short of memory may hold the lock while it waits for this.
            if (locked or self.hurried) and self._is_idle(ctypes.c_void_p(address), commands, insist):
                self._release()
        finally:
            if locked:
                lock.release()

    def _is_idle(self, handle: ctypes.c_void_p, commands: Commands, insist: bool) -> bool:
        self._drop_marker(commands)
        if commands.marker(handle, 0, None, ctypes.byref(self._marker)) or commands.flush(handle):
            insist = False  # A queue that has failed runs nothing more.
        elif not insist and commands.poll(self._marker, self._patience) > 0:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)  # On a shared GPU even an idle queue is slow.
            return False
        if insist:
            commands.wait(1, ctypes.byref(self._marker))
        self._drop_marker(commands)
        return True

    def _drop_marker(self, commands: Commands) -> None:
        if self._marker:
            commands.release_event(self._marker)
            self._marker = ctypes.c_void_p()

    def _release(self) -> None:
        self.hurried, self._patience = False, _LEAST_PATIENCE
        while self.waiting:
            item = self.waiting[0]
            if self._watched and item._as_parameter_ == self._watched[0]:
                # Earlier releases may have enqueued an unmap or a free.
                self._is_idle(ctypes.c_void_p(self._watched[0]), self._watched[1], insist=True)
                self._watched = None
            item.release(item)
            self.waiting.popleft()


class Turnstile:
    """For a driver whose calls must not meet. A release that finds the lock taken is left for the next one to make."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._waiting: collections.deque[Any] = collections.deque()

    def put(self, item: Any) -> None:
        self._waiting.append(item)
        if self.lock.acquire(blocking=False):
            try:
                while self._waiting:
                    item = self._waiting.popleft()
                    item.release(item)
            finally:
                self.lock.release()


turnstile = Turnstile()  # One for all, since Oclgrind's contexts share tables that it does not lock.


def new_gate() -> Gate | None:
    """None where no thread can be started. Releases are then made on the spot."""
    with _starting, contextlib.suppress(RuntimeError):
        if not _threads:
            thread = threading.Thread(target=_release_in_turn, name="highlevel release", daemon=True)
            thread.start()
            _threads.append(thread)
    return Gate() if _threads else None


def settle(seconds: float, gate: Gate | None = None, *, hurry: bool = False) -> None:
    """Wait, at most this long, until what has gone so far is released: in one context, or in all."""
    deadline, passes = time.monotonic() + seconds, 0
    while _threads and _threads[0].is_alive() and not _stopped.is_set() and time.monotonic() < deadline:
        reached = threading.Event()
        due.put(reached)
        while not reached.wait(min(seconds, 0.1)) and time.monotonic() < deadline:
            pass
        behind = [one for one in _gates.copy() if gate in (None, one)]
        for one in behind:
            one.hurried |= hurry
        passes += 1
        if not behind and passes > 1:  # A release may be the last holder of other objects, which then join the line.
            return


def is_behind() -> bool:
    return bool(_gates) or not due.empty()


def stop(seconds: float) -> bool:
    """End the releases for good. False means that the thread is still inside the driver."""
    _stopped.set()
    return _working.acquire(timeout=seconds)


def _release_in_turn() -> None:
    while True:
        arrived = []
        with contextlib.suppress(queue.Empty):
            arrived.append(due.get(timeout=_RETRY_SECONDS if _gates else None))
            while True:
                arrived.append(due.get_nowait())
        events = [item for item in arrived if isinstance(item, threading.Event)]
        with _working:
            _line_up(arrived)
            for gate in () if _stopped.is_set() else _gates.copy():
                gate.attempt()
                if not gate.waiting:
                    _gates.discard(gate)
        for event in events:
            event.set()


def _line_up(arrived: list[Any]) -> None:
    for item in arrived:
        if not isinstance(item, threading.Event):
            item.gate.waiting.append(item)
            _gates.add(item.gate)
    arrived.clear()  # An item may hold its parent, which must not wait for the next pass.
