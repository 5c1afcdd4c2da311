"""A point in a stream, as users see it."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import rawcl

from .._driver.process import process
from .._errors import ArgumentError
from .marks import Mark
from .scope import refuse_in_recording


class Event(Mark):
    """The moment at which a stream's work so far is done. `Stream.mark()` makes one."""

    __module__ = "highlevel"

    @property
    def handle(self) -> rawcl.CLEvent:
        """The `cl_event`, lent: retain it to keep it beyond this object."""
        return rawcl.CLEvent((self._owned or self._queue.runtime.refuse("this event's context")).address)

    @property
    def _as_parameter_(self) -> rawcl.CLEvent:
        return self.handle

    def wait(self, timeout: float | None = None) -> None:
        """Wait for the work, at most `timeout` seconds. Ctrl-C ends the wait, and not the work."""
        refuse_in_recording("waiting for an event")
        super().wait(timeout)

    def __await__(self) -> Generator[Any, None, None]:
        from .future import Future  # Importing concurrent.futures would delay every program's start.

        refuse_in_recording("waiting for an event")
        yield from Future(self, lambda: None).__await__()

    def __reduce__(self) -> Any:
        raise ArgumentError("an Event cannot be pickled or copied")

    def __repr__(self) -> str:
        return f"<Event, {'pending' if process.forked or self._poll() > 0 else 'done'}>"
