"""The `with` blocks around the running code, and the queue that they choose for a piece of work."""

from __future__ import annotations

import contextvars
import sys
import threading
from typing import TYPE_CHECKING, Any

from .._errors import Error

if TYPE_CHECKING:
    from .queue import Queue
    from .recording import Recording
    from .runtime import Runtime

# The open blocks of all threads that take work from a default stream. While there is none, a call need not look.
diversions: list[object] = []


class Scope:
    """One `with` block of a context or a stream. A task inherits it until it ends, and a thread does not."""

    __slots__ = ("context", "outer", "queue", "stream", "thread")

    def __init__(self, context: Any, queue: Queue, stream: object = None) -> None:
        self.context, self.queue, self.stream = context, queue, stream
        self.outer, self.thread = innermost(), threading.get_ident()
        if queue is not queue.runtime.default:
            diversions.append(self)
        _scope.set(self)


_scope: contextvars.ContextVar[Scope | None] = contextvars.ContextVar("highlevel scope", default=None)
_recording: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("highlevel recording", default=None)
# The array operations that this task has put off, inside `fuse`. Such a block is one of the diversions.
held_back: contextvars.ContextVar[Any] = contextvars.ContextVar("highlevel held back", default=None)


def innermost() -> Scope | None:
    scope = _scope.get()
    while scope is not None and scope.context is None:
        scope = scope.outer
    return scope if scope is not None and scope.thread == threading.get_ident() else None


def leave(opened: list[Scope]) -> None:
    """End one of an object's blocks: this task's innermost, or, for a generator that another one closes, the latest."""
    scope = _scope.get()
    while scope is not None and scope not in opened:
        scope = scope.outer
    if opened:
        scope = scope or opened[-1]
        opened.remove(scope)
        scope.context = scope.stream = None
        if scope in diversions:
            diversions.remove(scope)


def start_recording(recording: Recording) -> None:
    _make_way()
    recording.task = _task()
    diversions.append(recording)
    _recording.set(recording)


def stop_recording(recording: Recording) -> None:
    _make_way()
    recording.task = None
    diversions.remove(recording)
    if _recording.get() is recording:
        _recording.set(None)


def current_recording() -> Recording | None:
    recording = _recording.get()
    return recording if recording is not None and recording.task == _task() else None


def refuse_in_recording(what: str) -> None:
    if diversions and current_recording():
        raise Error(f"{what} needs the host, so it cannot be recorded: do it before or after `with hl.record()`")


def current_queue(runtime: Runtime) -> Queue | Recording:
    """Where this task's work in a context goes."""
    if diversions:
        _make_way()
        if recording := current_recording():
            return recording.within(runtime)
    return running_queue(runtime)


def host_queue(runtime: Runtime, what: str) -> Queue:
    """The same for work that needs the host."""
    if diversions:
        refuse_in_recording(what)
        _make_way()
    return running_queue(runtime)


def running_queue(runtime: Runtime) -> Queue:
    """The same, whether or not this task is recording."""
    span = runtime.span
    if not diversions and (span is None or span.queue is runtime.default):
        return runtime.default
    if queue := runtime.queue_in_use():
        return queue
    if diversions and (scope := innermost()) and scope.queue.runtime is runtime:
        return scope.queue
    return runtime.default


def _make_way() -> None:
    """Other work is coming, which may use any memory."""
    if (work := held_back.get()) is not None:
        work.make_way()


def _task() -> tuple[int, object]:
    try:
        task = sys.modules["asyncio"].current_task()
    except (KeyError, RuntimeError):
        task = None
    return threading.get_ident(), task
