"""What a context has built lately."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from .._cache import Cache
from .._driver.reentry import Lock
from .._streams.runtime import Runtime

Made = TypeVar("Made")


class BuildCache:
    """Threads that ask for one key share one build, and hold up no other."""

    def __init__(self, runtime: Runtime) -> None:
        self._commands = runtime.commands
        self._loaded: Cache[Hashable, Any] = Cache(64)  # A user's program may be large. Those that we write are small.
        self._generated: Cache[Hashable, Any] = Cache(2048)  # A kernel and its program have an entry each.
        self._building: dict[Hashable, Lock] = {}

    def get(self, key: Hashable, make: Callable[[], Made], loaded: bool = False) -> Made:
        builds = self._loaded if loaded else self._generated
        made: Made | None = builds.get(key)
        if made is None:
            with self._commands.turn_at(self._building.setdefault(key, Lock())):
                try:
                    if (made := builds[key]) is None:
                        made = builds.put(key, make())
                finally:
                    self._building.pop(key, None)
        return made

    def release(self) -> None:
        self._loaded.clear()
        self._generated.clear()
