"""Work that is recorded once and replayed."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

from .._errors import ArgumentError, Error
from .._memory.allocation import READ, Allocation, enqueue
from .._streams import scope
from .._streams.command import Batch, Command
from .._streams.recording import Recording, current_task
from .._streams.with_blocks import watched
from .._values.counts import whole_number
from .rebinding import Bindings

_COMMANDS_AT_ONCE = 1024  # Other threads and Ctrl-C get their turn after this many, or after one replay.
_REBOUND = (
    "the recorded block binds {} to other data, and a replay runs no Python, so each would repeat the first step. "
    "Write in place, as in `x += 1` or `x[...] = f(x)`, or record two steps of a swap. "
    "A scalar, such as a sum, cannot be written: before the block, make an array of it with xp.array()"
)


class Graph:
    """The launches, copies and fills of a `with record()` block. Calling it runs them."""

    __module__ = "highlevel"

    def __init__(self) -> None:
        self._recording = Recording()
        self._batch: Batch | None = None
        self._obstacle = "nothing has been recorded: use `with hl.record() as graph:`"  # to a replay
        self._was_entered = False
        self._rebound: dict[str, Allocation] = {}  # by name, the data that a replay wrongly starts from again
        self._versions: list[object] = []  # theirs after the last replay

    def __enter__(self) -> Graph:
        if scope.current_recording():
            raise Error("recordings cannot be nested: this task is inside `with hl.record()` already")
        if self._was_entered:
            raise Error("a graph is recorded once: hl.record() makes another")
        _finish_deferred_work()
        self._was_entered, self._obstacle = True, "its `with` block has not ended"
        self._block = scope.recordings.enter(self, self._recording, scope.diversions)
        self._bindings: Bindings | None = Bindings()
        return self

    @watched
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        recording, bindings, self._bindings = self._recording, self._bindings, None
        self._recording = Recording()  # until the block has succeeded
        try:
            _finish_deferred_work()
        finally:
            scope.recordings.leave(self._block)
        if kind is not None:
            self._obstacle = f"its `with` block failed with {kind.__name__}"
            return
        if recording.runtime is None:
            self._refuse("its `with` block had no work for a device. Another thread's work is not recorded")
        if any(not task.done() for task in recording.tasks - {None, current_task()}):
            self._refuse("its `with` block ended before a task that it had started, whose work it has only in part")
        assert bindings is not None
        recording.tasks.clear()
        self._recording, self._rebound = recording, bindings.rebound(recording)
        commands = [step for step in recording.steps if isinstance(step, Command)]
        if commands and len(commands) == len(recording.steps):
            self._batch = Batch(commands)
        self._uses, self._obstacle = list(recording.uses.items()), ""

    def __call__(self, times: int = 1) -> None:
        """Run the work this many times on the current stream, without waiting."""
        left, recording = whole_number(times, "times"), self._recording
        if scope.current_recording():
            raise Error("recordings cannot be nested: a graph cannot be replayed inside `with hl.record()`")
        if self._obstacle:
            raise Error(f"the graph cannot be replayed, since {self._obstacle}")
        for check in recording.checks:
            check()
        if not left or recording.runtime is None:
            return
        if self._rebound and (left > 1 or not set(self._versions).isdisjoint(self._input_versions())):
            raise Error(_REBOUND.format(" and ".join(self._rebound)))
        queue, unfilled = scope.running_queue(recording.runtime), []
        if recording.made:
            for allocation in recording.uses.keys() - recording.made:
                allocation.require_contents()
            unfilled, recording.made = recording.made, []
        for allocation in unfilled:
            allocation.awaits_replay = False
        at_once = max(_COMMANDS_AT_ONCE // max(len(recording.steps), 1), 1)
        while left > 0:
            if self._batch:
                enqueue(queue, self._uses, functools.partial(self._enqueue, queue, min(left, at_once)))
            else:
                self._step_by_step(queue, min(left, at_once))
            left -= at_once
        for after in recording.afterwards:
            after(queue)
        if self._rebound:
            self._versions = self._input_versions()

    def __reduce__(self) -> Any:
        raise ArgumentError("a Graph cannot be pickled or copied: record one in each process")

    def __repr__(self) -> str:
        return f"<Graph of {len(self._recording.steps)} steps>"

    def _refuse(self, obstacle: str) -> NoReturn:
        self._obstacle = obstacle
        raise Error(f"the graph cannot be recorded, since {obstacle}")

    def _input_versions(self) -> list[object]:
        """A program that writes new input into the old data before each replay knows what a replay reads."""
        for allocation in self._rebound.values():
            allocation.settle(READ)
            with allocation.runtime.lock:
                allocation.watch_writes()
        return [object() if one.is_lent else (one, one.version) for one in self._rebound.values()]

    def _enqueue(self, queue: Any, times: int) -> None:
        queue.prints |= self._recording.prints
        queue.enqueue_all(self._batch, times)

    def _step_by_step(self, queue: Any, times: int) -> None:
        """For checked mode, where a launch is more than a command."""
        for step in self._recording.steps * times:
            if isinstance(step, Command):
                enqueue(queue, self._uses, functools.partial(queue.enqueue, step))
            else:
                step()


def _finish_deferred_work() -> None:
    """Inside a fused function, what has been put off belongs to this side of the block's edge."""
    if (work := scope.deferred_work()) is not None:
        work.finish()


def record() -> Graph:
    """Inside `with`, this task's launches, copies and fills on device data are checked and recorded, not run."""
    return Graph()
