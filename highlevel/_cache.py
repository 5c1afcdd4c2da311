"""The one bounded cache of the package."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Cache(dict[Key, Value]):
    """A dictionary that forgets what has not been used lately. Read it with `cache[key]`, which gives None for a miss.

    It has two generations, so that a hit costs no more than in a plain dictionary. When the young one is full it
    becomes the old one, and an entry of the old one survives only by being read. So the `capacity` entries that were
    used last are always there, and never more than twice as many. Any thread may use it: a race can only lose an entry.
    """

    __slots__ = ("_capacity", "_old")

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._old: dict[Key, Value] = {}

    if TYPE_CHECKING:

        def __getitem__(self, key: Key) -> Value | None: ...  # type: ignore[override]

    def __missing__(self, key: Key) -> Value | None:
        value = self._old.pop(key, None)
        return None if value is None else self.put(key, value)

    def put(self, key: Key, value: Value) -> Value:
        """Keep a value, and return it; or return the one that another thread has put there meanwhile."""
        if len(self) >= self._capacity:
            self._old = self.copy()
            super().clear()
        return self.setdefault(key, value)

    def clear(self) -> None:
        self._old = {}
        super().clear()
