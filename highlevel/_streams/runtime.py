"""The inside of a context: its handle, its lock, its queues, and the end of all that it owns."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import itertools
import os
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import rawcl

from .._driver import quirks
from .._driver.commands import Commands, outs_of, serial_lock
from .._driver.devices import Device
from .._driver.interrupts import in_background, is_held
from .._driver.ownership import Owned, Registry, Release, Watch
from .._driver.process import FORKED, process
from .._driver.sanitizer import Reports
from .._errors import DeviceError, Error, UnloadedError
from . import service
from .command import Span
from .event import Event
from .queue import Queue

if TYPE_CHECKING:
    from .future import Future

Part = TypeVar("Part")

_SWEEP_SECONDS = 0.02
_SOONEST_POLL, _LATEST_POLL, _POLL_SHARE = 5e-5, 2e-3, 1 / 8  # for futures: a share of the time since one was done
_MOST_DROPPED = 64  # Beyond this many, a context that is never idle is made to pause, so that its memory comes back.

runtimes: dict[Runtime, None] = {}  # all that still own a handle


class _Sweep(NamedTuple):
    """An event on every queue, and what can go once those are done."""

    events: list[Event]
    releases: int  # counted from the context's first
    everything: bool


class Runtime:
    """All that a `Context` stands for. It does not keep that object alive, and closes itself when that has gone.

    `lock` is held from the first argument of a command to its enqueueing. Work waits for nothing while it has it.
    """

    def __init__(
        self,
        device: Device,
        handle: rawcl.CLContext,
        queue: rawcl.CLCommandQueue | None,
        reports: Reports | None = None,
    ) -> None:
        """It takes over one reference to the context. A queue that is given is retained."""
        self.device = device
        # Tests set this variable to take the paths of a discrete GPU on a CPU device.
        self.is_discrete = bool(os.environ.get("_HIGHLEVEL_STAGE")) or not device._shares_host_memory
        self.commands = Commands(handle, quirks.runs_while_waited_for(device), reports)
        self.lock = serial_lock if self.commands.serial else threading.RLock()
        self.context: Callable[[], Any] = lambda: None  # It gives the `Context`, while that lives.
        self.is_open = True
        self.span: Span | None = None
        self.queues: dict[Queue, None] = {}
        self.futures: dict[Future[Any], None] = {}  # those that are not done
        self.fault_reports: dict[Callable[[], Exception | None], Event] = {}  # for the first wait after each event
        self.events = Registry()
        self.resources = Registry()  # all else that holds a handle, and gives it up in `release`
        if reports is not None:
            self.resources.add(reports)
        self._parts: dict[Any, Any] = {}
        self._names = itertools.count(1)
        self._awaited: dict[Queue, collections.deque[tuple[Event, Future[Any]]]] = {}
        self._last_completion = self._next_sweep = 0.0
        self._sweep: _Sweep | None = None
        self._marks: dict[Queue, tuple[Event, bool]] = {}  # the service's own, and whether the stream had gone by then
        self._is_tended = self._is_busy = False
        self._dropped: collections.deque[Release] = collections.deque()  # releases that wait for the work so far
        self._released = 0  # how many of those have been made
        self._reminders: dict[Watch, service.Reminder] = {}
        self._releases_wait = self.is_discrete or not (quirks.releases_at_once(device) or self.commands.serial)
        self._release_event = self.commands.release_function("clReleaseEvent")
        self._spare_queue: Owned | None = None
        self._handle: Owned | None = None
        self._handle = self.own(handle, "clReleaseContext")
        self._handle_gone = self._remind_after(self._handle.life)
        self._owner_gone: Callable[[], object] = lambda: self
        runtimes[self] = None
        service.start()
        try:
            if queue:
                outs_of(self.commands.CL.RetainCommandQueue(queue), "retaining a queue")
            self.default = Queue(self, self.own(queue, "clReleaseCommandQueue") if queue else self.create_queue(), "0")
        except BaseException:
            self.close(wait=False)
            raise
        self.queues[self.default] = None

    @property
    def handle(self) -> Owned:
        return self._handle or self.refuse()

    def belong_to(self, life: object) -> None:
        self._owner_gone = self._remind_after(life)

    def require_open(self, what: str = "the context") -> None:
        if not self.is_open:
            self.refuse(what)

    def refuse(self, what: str = "the context") -> NoReturn:
        if process.forked:
            raise DeviceError(FORKED)
        raise UnloadedError(f"{what} was closed")

    def part(self, make: Callable[[Runtime], Part]) -> Part:
        """What a layer above keeps for this context, made at its first use. It has a `release`."""
        try:
            found: Part = self._parts[make]
        except KeyError:
            with self.lock:
                if self._handle is None or process.forked:
                    self.refuse()
                found = self._parts.setdefault(make, make(self))
        return found

    def own(self, handle: Any, release: Any, parent: object = None, *, after_work: bool | None = None) -> Owned:
        """Take over one reference, to be given back by the command of that name, or by a function.

        With `after_work` that is put off until the work so far is done. By default it is where a release would wait.
        """
        function = self.commands.release_function(release) if isinstance(release, str) else release
        waits = self._releases_wait if after_work is None else after_work
        when_dropped = self._dropped.append if waits else self.commands.finalizer(function)
        owned = Owned(handle, function, (parent, self._handle), when_dropped)
        if when_dropped is not function:  # The release is put off, and the context may make no further call.
            self._remind_after(owned.life)
        return owned

    def own_event(self, handle: ctypes.c_void_p) -> Owned:
        if self.commands.serial:
            return self.own(handle.value, self._release_event, after_work=False)
        return Owned(handle.value, self._release_event, self._handle, self._release_event)

    def create_queue(self, properties: int = 0) -> Owned:
        created = self.commands.CL.CreateCommandQueue(self.handle.handle, self.device.handle, properties)
        return self.own(outs_of(created, "creating a queue"), "clReleaseCommandQueue")

    def spare_queue(self) -> Owned:
        """A queue that is always idle, for the blocking commands that set up new memory."""
        with self.lock:
            self._spare_queue = self._spare_queue or self.create_queue()
            return self._spare_queue

    def add_queue(self, name: str = "") -> Queue:
        """A queue that lasts until its stream has gone and its work is done."""
        queue = Queue(self, self.create_queue(), name or str(next(self._names)))
        with self.lock:
            if self._handle is None:
                self.refuse()
            self.queues[queue] = None
        return queue

    def drop_queue_after(self, queue: Queue, life: object) -> None:
        queue.stream_gone = self._remind_after(life)

    def end_span(self) -> None:
        """The caller holds the lock."""
        span, self.span = self.span, None
        if span is not None:
            span.queue.span = None
            span.ending()

    def finish(self) -> None:
        """Wait for the work of all streams, complete its futures, and release what waited for it."""
        interrupted = is_held(self.lock)
        futures = [] if interrupted else list(self.futures)
        with self.lock:
            sweep = self._start_sweep(interrupted)
        for event in sweep.events:
            event._wait()
        for future in futures:
            future._complete()
        self._release_dropped(sweep.releases)

    def release_now(self) -> None:
        """Wait and release, with other threads' launches paused, so that the context does become idle."""
        interrupted = is_held(self.lock)
        with self.lock:
            if not interrupted:
                self.end_span()
            self.finish()
            self._release_dropped(self._released + len(self._dropped), even_if_busy=True)

    def raise_reported_faults(self) -> None:
        """Raise a fault that finished work has reported. A wait under the lock is none of the user's."""
        finished = (
            []
            if is_held(self.lock)
            else [one for one, event in self.fault_reports.copy().items() if event._poll() <= 0]
        )
        for error in [report() for report in finished if self.fault_reports.pop(report, None) is not None]:
            if error is not None:
                raise error

    def complete_later(self, event: Event, future: Future[Any]) -> None:
        self.futures[future] = None
        with self.lock:
            self._awaited.setdefault(event._queue, collections.deque()).append((event, future))
        self._last_completion = time.monotonic()
        service.remind(self)

    def close(self, wait: bool = True) -> None:
        """Refuse new work, and release everything once the work is done: now, or without `wait` in the background."""
        interrupted = is_held(self.lock)  # The call that was interrupted still needs its handles.
        if process.forked:
            return
        self.is_open = False
        if self.lock.acquire(timeout=-1 if wait else _SWEEP_SECONDS):  # A simulator has it while its kernel runs.
            try:
                if self.span is not None:
                    self.span.queue.span = None
                self.span = None
            finally:
                self.lock.release()
        try:
            if wait and self._handle is not None:
                self.finish()
                if not interrupted:
                    self._release_all()
        finally:
            service.remind(self)

    def tend_soon(self) -> None:
        if not self._is_tended:
            self._is_tended = True
            service.remind(self)

    def tend(self) -> float | None:
        """The service's chore: complete futures, and now and then sweep up what finished work has left."""
        self._is_tended, now = False, time.monotonic()
        for queue, waiting in self._awaited.copy().items():
            while waiting and (waiting[0][1].done() or waiting[0][0].done()):
                self._last_completion = now
                waiting.popleft()[1]._complete_soon()
            if not waiting and queue not in self.queues:
                del self._awaited[queue]
        # The program may be inside a simulator through a lent handle, unseen by our lock. Its waits call `tidy`.
        may_sweep = not self.commands.serial or self._is_ending()
        if may_sweep and now >= self._next_sweep:
            self._next_sweep = now + _SWEEP_SECONDS
            with contextlib.suppress(Error):  # Nobody could be told. The user's next wait meets the same failure.
                self._tend_queues()
                self._sweep_on()
        if any(self._awaited.copy().values()):
            self._is_tended = True
            return min(max((now - self._last_completion) * _POLL_SHARE, _SOONEST_POLL), _LATEST_POLL)
        if may_sweep and (self._needs_sweep() or any(q.held or q.stream_gone() is None for q in self.queues.copy())):
            self._is_tended = True
            return _SWEEP_SECONDS
        if self._handle_gone() is None:
            runtimes.pop(self, None)
        return None

    def tidy(self) -> None:
        """Sweep up in the caller's thread, as the service would."""
        if not is_held(self.lock):
            with self.lock, contextlib.suppress(Error):
                self._tend_queues()
                if self._dropped:
                    self.release_now()

    def _is_ending(self) -> bool:
        return not self.is_open or self._owner_gone() is None

    def _needs_sweep(self) -> bool:
        if self._handle is None:  # Another thread may have held a handle while the context was closed.
            return bool(self._dropped or self.commands.waiting_releases)
        return self._is_ending() or bool(self._dropped)

    def _tend_queues(self) -> None:
        """Learn how far each queue has come that holds something, and release one whose stream has gone."""
        for queue in self.queues.copy():
            has_gone = queue.stream_gone() is None
            if (queue.held or has_gone) and queue not in self._marks and self.lock.acquire(timeout=_SWEEP_SECONDS):
                try:
                    self._marks[queue] = queue.mark(), has_gone
                finally:
                    self.lock.release()
        for queue, (event, had_gone) in self._marks.copy().items():
            if event.done():
                self._marks.pop(queue, None)
                if had_gone:
                    self.queues.pop(queue, None)
                    queue.release()

    def _sweep_on(self) -> None:
        if self._sweep is None and self._needs_sweep() and not self._is_busy:
            if self._owner_gone() is None:
                self.is_open = False
            if self.lock.acquire(timeout=_SWEEP_SECONDS):  # A launch that finds the driver's queue full holds it long.
                try:
                    self._sweep = self._start_sweep()
                finally:
                    self.lock.release()
        sweep = self._sweep
        if sweep is not None and all(event.done() for event in sweep.events):
            self._sweep = None
            if sweep.everything or sweep.releases > self._released:
                self._is_busy = True
                in_background(lambda: self._end_sweep(sweep))  # A release may block.

    def _start_sweep(self, interrupted: bool = False) -> _Sweep:
        if (self._dropped or not self.is_open) and not interrupted:
            self.end_span()  # A new span will tell that the context is no longer idle.
        queues, releases = [*self.queues], self._released + len(self._dropped)
        return _Sweep([queue.mark() for queue in queues], releases, not self.is_open)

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
        for future in self.futures.copy():
            future._complete()
        with self.lock:
            for resource in [*self.resources.items(), *self._parts.values(), *self.queues]:
                resource.release()
            for event in self.events.items():
                event._release()
            self._parts.clear()
            self.fault_reports.clear()
            self.queues.clear()
            self._handle = self._spare_queue = None
            while True:  # A release may be the last holder of other objects, which then join the line.
                self.commands.make_waiting_releases()
                if not self._dropped:
                    break
                self._release_next()

    def _remind_after(self, life: object) -> service.Reminder:
        reminder = service.Reminder(life, service.remind)
        reminder.tend = self.tend
        self._reminders[Watch(life, self._reminders.pop)] = reminder
        return reminder


def _after_fork() -> None:
    for runtime in runtimes:
        runtime.lock._at_fork_reinit()  # type: ignore[attr-defined]
        runtime.is_open, runtime.span = False, None
        for queue in runtime.queues:
            queue.span = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
