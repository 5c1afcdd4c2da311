"""The inside of a context. This top layer ends things: what was dropped, the queues of lost streams, and itself."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import rawcl

from .._driver.devices import Device
from .._driver.interrupts import in_background
from .._driver.process import process
from .._driver.reentry import Lock
from .._driver.sanitizer import SimulatorLog
from .._errors import Error
from . import service
from .marks import Mark
from .queue import Queue, Queues

Kept = TypeVar("Kept")

_SWEEP_SECONDS = 0.02  # Nor does the service wait longer for the lock: a launch into a full queue holds it for long.
_MOST_DROPPED = 64  # Beyond this many, a context that is never idle is made to pause, so that its memory comes back.

runtimes: dict[Runtime, None] = {}  # all that still own a handle


class _Sweep(NamedTuple):
    """A mark on every queue, and what can go once those are done."""

    marks: list[Mark]
    releases: int  # counted from the context's first
    everything: bool


class Runtime(Queues):
    """All that a `Context` stands for. It does not keep that object alive, and closes itself when that has gone."""

    def __init__(
        self, device: Device, handle: rawcl.CLContext, queue: rawcl.CLCommandQueue | None, reports: SimulatorLog | None
    ) -> None:
        """It takes over one reference to the context. A queue that is given is retained."""
        super().__init__(device, handle, reports)
        self.owner_gone: Callable[[], object] = lambda: self  # It gives None once the `Context` has gone.
        self._parts: dict[Any, Any] = {}
        self._next_sweep = 0.0
        self._sweep: _Sweep | None = None
        self._last_marks: dict[Queue, tuple[Mark, bool]] = {}  # the service's, and whether the stream had gone by then
        self._is_busy = False
        self._tending = Lock()  # The service and a close take turns, since each holds handles while it works.
        self._released = 0  # how many of the releases that were put off have been made
        self._waits_sweep = self.commands.sweep_in_waits(lambda: self.lock.between_calls(self._sweep_here))
        runtimes[self] = None
        service.start()
        try:
            self.default = self.add_queue(handle=queue)
        except BaseException:
            self.close(wait=False)
            raise

    def part(self, make: Callable[[Runtime], Kept]) -> Kept:
        """What a layer above keeps for this context, made at its first use. It has a `release`."""
        try:
            found: Kept = self._parts[make]
        except KeyError:
            with self.lock:
                if self._handle is None or process.forked:
                    self.refuse()
                found = self._parts.setdefault(make, make(self))
        return found

    def finish(self) -> None:
        """Wait for the work of all streams, complete its futures, and release what waited for it."""
        futures = list(self.futures)
        if self._dropped or not self.is_open:
            self.lock.between_calls(self.end_span)  # A new span will tell that the context is no longer idle.
        sweep = self._mark_all()
        for mark in sweep.marks:
            mark._wait(for_faults=False)
        for complete in futures:
            self.lock.between_calls(complete)
        self._release_dropped(sweep.releases)
        if self.fault_reports:
            self.lock.between_calls(lambda: self.fault_reports.raise_before(None))

    def release_now(self) -> None:
        """Wait and release, with other threads' launches paused, so that the context does become idle."""
        self.lock.between_calls(self.end_span)
        with self.lock:
            self.finish()
            self._release_dropped(self._released + len(self._dropped), even_if_busy=True)

    def close(self, wait: bool = True) -> None:
        """Refuse new work, and release everything once the work is done: now, or without `wait` in the background."""
        if process.forked:
            return
        self.is_open = False
        self.lock.if_free_within(-1 if wait else _SWEEP_SECONDS, self.forget_span)
        try:
            if wait and self._handle is not None:
                with self._tending if self.lock.may_wait() else contextlib.nullcontext():
                    self.finish()
                    self.lock.between_calls(self._release_all)
        finally:
            service.remind(self)

    def tend(self) -> float | None:
        """The service's chore: now and then, sweep up what finished work has left. A close reminds it when it ends."""
        return self._tending.if_free_within(0, self._take_turn)

    def _take_turn(self) -> float | None:
        self._is_tended, now = False, time.monotonic()
        if self._is_ending() or not self._waits_sweep:
            if now >= self._next_sweep:
                self._next_sweep = now + _SWEEP_SECONDS
                with contextlib.suppress(Error):  # Nobody could be told. The user's next wait meets the same failure.
                    self._tend_queues()
                    self._sweep_on()
            if self._needs_sweep() or any(q.held or q.stream_gone() is None for q in self.queues.copy()):
                self._is_tended = True
                return _SWEEP_SECONDS
        if self._handle_gone() is None:
            runtimes.pop(self, None)
        return None

    def _sweep_here(self) -> None:
        with self.lock, contextlib.suppress(Error):
            self._tend_queues()
            if self._dropped:
                self.release_now()

    def _is_ending(self) -> bool:
        return not self.is_open or self.owner_gone() is None

    def _needs_sweep(self) -> bool:
        if self._handle is None:  # Another thread may have held a handle while the context was closed.
            return bool(self._dropped or self.commands.left_over)
        return self._is_ending() or bool(self._dropped)

    def _tend_queues(self) -> None:
        """Learn how far each queue has come that holds something, and release one whose stream has gone."""
        for queue in self.queues.copy():
            has_gone = queue.stream_gone() is None
            needs_mark = (queue.held or has_gone) and queue not in self._last_marks
            if needs_mark and (new := self.lock.if_free_within(_SWEEP_SECONDS, queue.mark)):
                self._last_marks[queue] = new, has_gone
        for queue, (mark, had_gone) in self._last_marks.copy().items():
            if mark.done():
                self._last_marks.pop(queue, None)
                if had_gone:
                    self.queues.pop(queue, None)
                    queue.release()

    def _sweep_on(self) -> None:
        if self._sweep is None and self._needs_sweep() and not self._is_busy:
            if self.owner_gone() is None:
                self.is_open = False
            self._sweep = self.lock.if_free_within(_SWEEP_SECONDS, self._start_sweep)
        sweep = self._sweep
        if sweep is not None and all(mark.done() for mark in sweep.marks):
            self._sweep = None
            if sweep.everything or sweep.releases > self._released:
                self._is_busy = True
                in_background(lambda: self._end_sweep(sweep))  # A release may block.

    def _start_sweep(self) -> _Sweep:
        self.end_span()
        return self._mark_all()

    def _mark_all(self) -> _Sweep:
        with self.lock:
            queues, releases = [*self.queues], self._released + len(self._dropped)
            return _Sweep([queue.mark() for queue in queues if not queue.is_known_idle], releases, not self.is_open)

    def _end_sweep(self, sweep: _Sweep) -> None:
        try:
            if sweep.everything:
                self._release_all()
            self._release_dropped(sweep.releases)
            if self._releases_wait and len(self._dropped) > _MOST_DROPPED:
                with contextlib.suppress(Error):
                    self.release_now()
        finally:
            self._is_busy = False

    def _release_dropped(self, count: int, even_if_busy: bool = False) -> None:
        with self.lock:
            if even_if_busy or self.span is None or not self._releases_wait:
                while self._released < count and self._dropped:
                    self._release_next()

    def _release_next(self) -> None:
        self._released += 1
        self.commands.release(self._dropped.popleft())

    def _release_all(self) -> None:
        for complete in self.futures.copy():
            complete()
        with self.lock:
            for resource in [*self.resources.items(), *self._parts.values(), *self.queues]:
                resource.release()
            for mark in self.marks.items():
                mark._owned = None
            self._parts.clear()
            self.fault_reports.clear()
            self.queues.clear()
            self._handle = self._spare_queue = None
            while True:  # A release may be the last holder of other objects, which then join the line.
                self.commands.catch_up()
                if not self._dropped:
                    break
                self._release_next()


def _after_fork() -> None:
    for runtime in runtimes:
        runtime.lock._at_fork_reinit()  # type: ignore[attr-defined]
        runtime.is_open = False
        runtime.forget_span()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
