"""Telling a user at a terminal why the program stands still."""

from __future__ import annotations

import _thread  # `threading` takes locks in Python code, which a Ctrl-C can leave held.
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PATIENCE_SECONDS = 3.0
_PAUSE_SECONDS = 10.0  # Builds with less between them count together, and are told of once.


class _Stretch:
    """Builds that follow one another. A program of arrays waits for many short ones."""

    seconds = 0.0
    ended = -_PAUSE_SECONDS
    is_told = False


_stretch = _Stretch()


@contextmanager
def told_if_slow(what: str, device: str) -> Iterator[None]:
    """Around a build. Once the builds of a stretch have taken a few seconds, a line on stderr says so."""
    global _stretch
    if not _is_at_a_terminal():
        yield
        return
    start, done = time.monotonic(), _thread.allocate_lock()
    if start - _stretch.ended > _PAUSE_SECONDS:
        _stretch = _Stretch()
    stretch = _stretch
    stretch.ended = start

    def watch() -> None:
        if not done.acquire(timeout=max(PATIENCE_SECONDS - stretch.seconds, 0)) and not stretch.is_told:
            stretch.is_told = True
            with suppress(AttributeError, OSError, ValueError):
                sys.stderr.write(f"highlevel: compiling kernels for {device}, now {what}\n")
                sys.stderr.flush()

    done.acquire()
    try:
        with suppress(RuntimeError):  # No thread can start while Python exits.
            _thread.start_new_thread(watch, ())
        yield
    finally:
        done.release()
        stretch.ended = time.monotonic()
        stretch.seconds += stretch.ended - start


def _is_at_a_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # There is no stderr, or it is closed.
        return False
