"""Small results of repeated launches are used again whole, since a new `Allocation` costs a third of such a call.

The last few of each size are kept. One that nothing else refers to any more is free, which its reference count tells.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from sys import getrefcount
from typing import Any

from .._streams.runtime import Runtime
from .allocation import READ, Allocation
from .blocks import Allocator
from .pool import pools

Supply = Callable[[Any], Allocation]  # It takes the queue whose next commands will fill the memory.

_KEPT = 4  # of each size
_LARGEST = 1 << 20
_SHARE = 128  # All sizes together take less than so many times the largest.


def _count_of_unused() -> int:
    """What `supply` will see for an object that only its list holds. That depends on the version of Python."""
    recent = [object()]
    for made in recent:
        count = getrefcount(made)
    return min(count, 3)  # the list, the variable and the argument. A debugger may hold it too, and be gone later.


_UNUSED = _count_of_unused()
_HAS_EXACT_COUNTS = getattr(sys, "_is_gil_enabled", lambda: True)()


class Spares:
    """One context's. To its pool they are still lent, so they stay far below what that may keep idle."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._allocator = runtime, runtime.part(Allocator)
        self._largest = min(_LARGEST, self._allocator.pool.limit // _SHARE) * _HAS_EXACT_COUNTS
        self._by_room: dict[int, list[Allocation]] = {}
        pools.add(self)

    def supply_of(self, nbytes: int) -> Supply:
        """Like `Allocation.unfilled`, for one size."""
        runtime, room, unfilled = self._runtime, self._allocator.room_for(nbytes), Allocation.unfilled
        if room > self._largest or runtime.device._simulated:  # There each size has a room of its own.
            return lambda queue: unfilled(runtime, nbytes, queue)
        recent = self._by_room.setdefault(room, [])

        def supply(queue: Any) -> Allocation:
            for made in recent:
                if getrefcount(made) == _UNUSED and made.ready[READ] is queue.span and made.block.is_reusable:  # type: ignore[union-attr]
                    made.nbytes, made.note = nbytes, None
                    return made
            made = unfilled(runtime, nbytes, queue)
            recent[:] = made, *recent[: _KEPT - 1]
            return made

        return supply

    def trim(self, everything: bool = True) -> None:
        for recent in self._by_room.copy().values():
            recent.clear()

    release = trim


def supply_of(runtime: Runtime, nbytes: int) -> Supply:
    return runtime.part(Spares).supply_of(nbytes)
