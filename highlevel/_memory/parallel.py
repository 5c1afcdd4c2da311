"""Large copies, split among threads. One thread moves a fraction of what the memory and the bus can."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._values.elements import HostArray
from .._values.layout import Layout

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
    size = min(-(-nbytes // THREADS // 4096) * 4096, CHUNK)
    # The threads get at `work` only through this list, so that none keeps its buffers alive once that is empty.
    waiting = [functools.partial(work, start, min(size, nbytes - start)) for start in range(0, nbytes, size)][::-1]
    errors: list[Exception] = []
    helpers: list[Future[None]] = []
    try:
        with contextlib.suppress(RuntimeError):  # No thread can start, so this one does it all.
            for _ in range(min(THREADS, len(waiting)) - 1):
                helpers.append(_executor().submit(_drain, waiting, errors))
        _drain(waiting, errors)
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if errors:
        del errors[1:]
        raise errors.pop()


def _drain(waiting: list[functools.partial[object]], errors: list[Exception]) -> None:
    while not errors:
        try:
            chunk = waiting.pop()
        except IndexError:
            return
        try:
            chunk()
        except Exception as error:
            errors.append(error)


def copy(target: int, source: int, nbytes: int) -> None:
    """Copy between two addresses."""
    if nbytes < 2 * CHUNK:
        ctypes.memmove(target, source, nbytes)
    else:
        in_chunks(nbytes, lambda start, size: ctypes.memmove(target + start, source + start, size))


def fill(layout: Layout, raw: HostArray) -> None:
    """`layout.fill`, in threads where it is a large plain copy."""
    if layout.nbytes >= 2 * CHUNK and layout.ready and layout.source is not None:
        copy(raw.ctypes.data, layout.source.ctypes.data, layout.nbytes)
    else:
        layout.fill(raw)
