"""What the `with` blocks around the running code select: a context, a queue, a recording, and work that is put off."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .._errors import ArgumentError, Error
from .queue import Queue
from .recording import Recording
from .runtime import Runtime
from .with_blocks import Inside, Nesting, WithBlock

Result = TypeVar("Result")

# The open blocks of all threads that take work from a default stream. While there is none, a call need not look.
diversions: set[object] = set()
_other_blocks: set[object] = set()

_queues: Nesting[Queue] = Nesting("highlevel queue")
recordings: Nesting[Recording | None] = Nesting("highlevel recording")
# What array operations are put off in, as `fuse` does. While it is None, an operation need not look further.
deferral: contextvars.ContextVar[Any] = contextvars.ContextVar("highlevel deferral", default=None)


def enter(manager: object, queue: Queue, opened: list[WithBlock[Queue]]) -> None:
    """Start a block of a context or a stream. `opened` are that object's blocks."""
    _drop_abandoned(opened)
    opened.append(_queues.enter(manager, queue, _other_blocks if queue is queue.runtime.default else diversions))


def leave(opened: list[WithBlock[Queue]]) -> None:
    """End one of an object's blocks: this task's innermost, or, for a generator that another one closes, the latest."""
    _drop_abandoned(opened)
    block = _queues.innermost()
    while block is not None and block not in opened:
        block = block.outer
    if opened:
        opened.remove(block := opened[-1] if block is None else block)
        _queues.leave(block)


def _drop_abandoned(opened: list[WithBlock[Queue]]) -> None:
    for block in opened.copy():
        if not block.is_open:
            with contextlib.suppress(ValueError):  # Another thread was quicker.
                opened.remove(block)


def selected_queue() -> Queue | None:
    """That of the innermost block of a context or a stream. A thread inherits none."""
    block = _queues.innermost()
    return block.value if block is not None and block.thread == threading.get_ident() else None


def deferred_work() -> Any:
    """What takes this thread's array operations, or None."""
    if (work := deferral.get()) is not None and not work.blocks:  # A task has outlived it, or a Ctrl-C has ended it.
        deferral.set(work := None)
    return work if work is not None and work.thread == threading.get_ident() else None


def current_recording() -> Recording | None:
    block = recordings.innermost()
    if block is not None and block.thread != threading.get_ident():
        raise Error("a thread that `with hl.record()` has started cannot be recorded: do its work in the block itself")
    return None if block is None else block.value


def run_inside(recording: Recording | None, function: Callable[[], Result]) -> Result:
    """Call a function inside this recording, or outside any, whichever blocks are open here."""

    def run() -> Result:
        deferral.set(None)
        with Inside(recordings, recording, diversions):
            return function()

    return contextvars.copy_context().run(run)


def refuse_in_recording(what: str) -> None:
    if diversions and (recording := current_recording()):
        if recording.is_dry:
            raise ArgumentError(f"source() runs nothing, so the function must not ask for {what}")
        raise Error(f"{what} needs the host, so it cannot be recorded: do it before or after `with hl.record()`")


def current_queue(runtime: Runtime) -> Queue | Recording:
    """Where this task's work in a context goes."""
    if diversions and (recording := current_recording()):
        return recording.within(runtime)
    return running_queue(runtime)


def host_queue(runtime: Runtime, what: str) -> Queue:
    """The same for work that needs the host."""
    if diversions:
        refuse_in_recording(what)
    return running_queue(runtime)


def running_queue(runtime: Runtime) -> Queue:
    """The same, whether or not this task is recording."""
    span = runtime.span
    if not diversions and (span is None or span.queue is runtime.default):
        return runtime.default
    if in_use := runtime.queue_in_use():
        return in_use
    queue = selected_queue() if diversions else None
    return queue if queue is not None and queue.runtime is runtime else runtime.default
