"""Memory that is kept for reuse, because fresh pages and fresh device buffers cost more than filling them."""

from __future__ import annotations

import ctypes
import itertools
import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from .. import _limits
from .._errors import DeviceError
from .._values.elements import WIDEST, Array
from .driver import OUT_OF_MEMORY
from .releasing import settle

Item = TypeVar("Item")

LARGE = 1 << 20  # From here on, host memory is pooled and a transfer is split among threads.
_MOST_ITEMS = 64


class Pool(Generic[Item]):
    """Idle items by size, the oldest dropped first.

    It has no lock, since a finalizer may give an item back at any moment. Each step is one atomic operation of a dict.
    """

    def __init__(self, limit: int = _limits.POOL_BYTES) -> None:
        self._limit = limit
        self._idle: dict[int, tuple[int, Item]] = {}
        self._keys = itertools.count()
        _pools.add(self)

    @property
    def nbytes(self) -> int:
        return sum([size for size, _ in self._idle.copy().values()])

    def take(self, size: int) -> Item | None:
        for key, (held, item) in reversed(self._idle.copy().items()):
            if held == size and self._idle.pop(key, None) is not None:
                return item
        return None

    def give(self, size: int, item: Item) -> None:
        if size > self._limit:
            return
        self._idle[next(self._keys)] = (size, item)
        while self.nbytes > self._limit or len(self._idle) > _MOST_ITEMS:
            self._idle.pop(next(iter(self._idle.copy()), -1), None)

    def clear(self) -> None:
        self._idle.clear()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()  # type: ignore[type-arg]
_host: Pool[Array] = Pool()


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type, unused-ignore]
    except (TypeError, ValueError):  # It is read-only or empty. NumPy's own way serves any array, at thrice the cost.
        return int(array.ctypes.data)


def size_class(nbytes: int) -> int:
    """A size that is at most a sixteenth larger, so that similar requests share a block."""
    step = 1 << max(nbytes.bit_length() - 5, 7)
    return max(-(-nbytes // step), 1) * step


def with_room(allocate: Callable[[], Item]) -> Item:
    """Allocate; and where memory runs out, give up what the pools hold and try once more."""
    try:
        return allocate()
    except DeviceError as error:
        if error.code not in OUT_OF_MEMORY:
            raise
    for pool in list(_pools):
        pool.clear()
    settle(60, hurry=True)
    return allocate()


def host_bytes(nbytes: int, *, zeroed: bool = False) -> Array:
    """Bytes that are aligned for any OpenCL type."""
    if nbytes < LARGE:
        return _aligned(nbytes, zeroed)
    size = size_class(nbytes)
    block = _host.take(size)
    if block is None:
        block = with_room(lambda: _aligned(size, zeroed))
    elif zeroed:
        block[:nbytes] = 0
    # NumPy makes this array the base of all views of it, since its own base is no array. So it is the last to go.
    lent = np.frombuffer(block.data, np.uint8, nbytes)
    weakref.finalize(lent, _host.give, size, block).atexit = False
    return lent


def _aligned(nbytes: int, zeroed: bool) -> Array:
    try:
        block = (np.zeros if zeroed else np.empty)(nbytes + WIDEST, np.uint8)
    except MemoryError:
        raise DeviceError(f"the host has no room for {nbytes} more bytes", OUT_OF_MEMORY[-1]) from None
    start = -address_of(block) % WIDEST
    return block[start : start + nbytes]
