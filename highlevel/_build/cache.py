"""What a context has built lately."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from .._driver.commands import serial_lock
from .._driver.interrupts import is_held
from .._streams.runtime import Runtime

Made = TypeVar("Made")

_CAPACITY = 1024
LOADED_WEIGHT = 16  # A user's program may be large, so it counts as this many of the small ones that we write.


class _Entry:
    __slots__ = ("lock", "made", "weight")

    def __init__(self, weight: int) -> None:
        self.lock, self.weight = threading.RLock(), weight
        self.made: Any = None


class BuildCache:
    """The least recently used goes first. Threads that ask for one key share one build, and hold up no other."""

    def __init__(self, runtime: Runtime) -> None:
        self._entries: collections.OrderedDict[Hashable, _Entry] = collections.OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Made], weight: int = 1) -> Made:
        entries = self._entries
        try:
            entry = entries[key]
            entries.move_to_end(key)
        except KeyError:
            entry = entries.setdefault(key, _Entry(weight))
            self._trim()
        if entry.made is None:
            # Another thread's build needs a simulator's lock, so whoever holds that must not wait for it.
            with contextlib.nullcontext() if is_held(serial_lock) else entry.lock:
                if entry.made is None:
                    entry.made = make()
        made: Made = entry.made
        return made

    def release(self) -> None:
        self._entries.clear()

    def _trim(self) -> None:
        # Another thread's change to the table ends this early, and the next new entry takes it up again.
        with contextlib.suppress(KeyError, RuntimeError):
            excess = sum([entry.weight for entry in [*self._entries.values()]]) - _CAPACITY
            while excess > 0:
                excess -= self._entries.popitem(last=False)[1].weight
