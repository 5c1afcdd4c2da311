"""Large copies, split among threads. One thread moves a fraction of what the memory and the bus can."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._values.elements import Array
from .._values.layout import Layout
from .pools import LARGE

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

CHUNK = 4 << 20
THREADS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@functools.cache
def _executor() -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(THREADS, "highlevel copy")


def in_chunks(nbytes: int, work: Callable[[int, int], object]) -> None:
    """Call `work(start, size)` for each chunk. However this ends, no chunk is still in work afterwards."""
    size = min(max(-(-nbytes // THREADS // 4096) * 4096, LARGE), CHUNK)
    waiting = list(reversed(range(0, nbytes, size)))

    def drain() -> None:
        while True:
            try:
                start = waiting.pop()
            except IndexError:
                return
            work(start, min(size, nbytes - start))

    helpers: list[Future[None]] = []
    try:
        with contextlib.suppress(RuntimeError):  # No thread can start, so this one does it all.
            for _ in range(min(THREADS, len(waiting)) - 1):
                helpers.append(_executor().submit(drain))
        drain()
    finally:
        waiting.clear()
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error


def copy(target: int, source: int, nbytes: int) -> None:
    """Copy between two addresses."""
    in_chunks(nbytes, lambda start, size: ctypes.memmove(target + start, source + start, size))


def fill(layout: Layout, raw: Array) -> None:
    """`layout.fill`, in threads where it is a large plain copy."""
    if layout.nbytes >= 2 * CHUNK and layout.ready and layout.source is not None:
        copy(raw.ctypes.data, layout.source.ctypes.data, layout.nbytes)
    else:
        layout.fill(raw)
