"""Streams: lines of work that run beside each other."""

from __future__ import annotations

import weakref
from typing import Any

import rawcl

from .._driver.ownership import new_life
from .._errors import ArgumentError, show
from .._streams import scope
from .._streams.event import Event
from .._streams.queue import Queue
from .context import Context, DeviceLike
from .selection import choose_context


class Stream:
    """One more in-order queue in a context. Inside `with`, that context is the current one, and its work goes here.

    Work on one piece of memory is ordered across streams by itself, so results are always those of the program's order.
    """

    __module__ = "highlevel"

    def __init__(self, device: DeviceLike = None) -> None:
        context = choose_context(device)
        self._open(context, context._runtime.add_queue())
        self._life = new_life()
        self._queue.stream = weakref.ref(self)
        context._runtime.drop_queue_after(self._queue, self._life)

    @classmethod
    def _of(cls, context: Context, queue: Queue) -> Stream:
        stream = cls.__new__(cls)
        stream._open(context, queue)
        return stream

    def _open(self, context: Context, queue: Queue) -> None:
        self._context, self._queue = context, queue
        self._name = "default stream" if queue is queue.runtime.default else f"stream {queue.name}"
        self._scopes: list[scope.Scope] = []

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def handle(self) -> rawcl.CLCommandQueue:
        """The `cl_command_queue`, lent: retain it to keep it beyond this object."""
        return rawcl.CLCommandQueue(self._live().owned.address)

    @property
    def _as_parameter_(self) -> rawcl.CLCommandQueue:
        return self.handle

    def synchronize(self) -> None:
        """Wait for this stream's work so far."""
        self.mark().wait()

    def mark(self) -> Event:
        """An event that is done when this stream's work so far is."""
        scope.refuse_in_recording("an event, or a wait for a stream,")
        return self._live().mark()

    def after(self, event: Event) -> Stream:
        """Let this stream's later work wait for an event of its context. The host does not wait."""
        if not isinstance(event, Event):
            raise ArgumentError(f"a stream waits for an Event, from Stream.mark(), not for {show(event)}")
        scope.refuse_in_recording("waiting for an event")
        queue = self._live()
        if event._queue.runtime is not queue.runtime:
            raise ArgumentError("the event belongs to another context, which only the host can wait for: event.wait()")
        with queue.lock:
            queue.follow(event)
        return self

    def __enter__(self) -> Stream:
        self._scopes.append(scope.Scope(self._context, self._live(), self))
        return self

    def __exit__(self, *_: object) -> None:
        scope.leave(self._scopes)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Stream cannot be pickled or copied: make one in each process")

    def __repr__(self) -> str:
        return f"<Stream: {self._name} on {self._context.device.name!r}>"

    def _live(self) -> Queue:
        self._queue.runtime.require_open("this stream's context")
        return self._queue
