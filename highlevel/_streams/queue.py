"""A context's command queues: the one place that enqueues, and that orders one queue's work against the others'."""

from __future__ import annotations

import ctypes
import functools
import itertools
import time
from collections.abc import Callable
from typing import Any, TypeVar

import rawcl
from rawcl import c

from .._cache import Cache
from .._driver import quirks
from .._driver.commands import failure, outs_of, recent_kernels
from .._driver.devices import Device
from .._driver.ownership import Owned, Registry
from .._driver.sanitizer import SimulatorLog
from .command import NO_COMMAND, Batch, Command
from .handles import Handles
from .marks import WAITING, FaultReports, Mark, Progress
from .timing import Timing, collectors

AnyMark = TypeVar("AnyMark", bound=Mark)

_HELD_BYTES = 64 << 20

# For the pytest plugin. Each set collects the devices that launch a kernel, after `update_mode` of every queue.
launch_watchers: list[set[Device]] = []


class Span:
    """A run of commands on one queue. It ends, with a mark, when its context's work moves to another queue."""

    __slots__ = ("end", "queue")

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.end: Mark | None = None

    def ending(self) -> Mark:
        """Its mark. The caller holds the lock, and the span is over."""
        if self.end is None:
            self.end = self.queue.mark()
        return self.end

    def is_done(self) -> bool:
        return self.end is not None and self.end._poll() == 0


class History:
    """The spans that used a piece of memory, as far as later work must follow them."""

    __slots__ = ("lent", "uses", "write")

    def __init__(self) -> None:
        self.write: Span | None = None
        self.uses: dict[Queue, Span] = {}  # each queue's last, since the last write and including it
        self.lent = False  # Another binding has the handle, and uses it unseen on the context's queue.

    def before(self, writes: bool) -> list[Span]:
        """What a read, or a write, has to wait for."""
        return list(self.uses.values()) if writes else [self.write] if self.write else []

    def is_free_for(self, queue: object) -> bool:
        """Whether a write on this queue would wait for no other queue."""
        uses = self.uses
        return (len(uses) == 1 and queue in uses) or all(s.queue is queue or s.is_done() for s in self.before(True))

    def forget(self) -> None:
        """Drop the earlier uses. The caller knows that all of them have finished."""
        self.write, self.uses = None, {}


class Queues(Handles):
    """The second layer of a context's inside: its queues, of which one at a time has a span."""

    default: Queue

    def __init__(self, device: Device, handle: rawcl.CLContext, reports: SimulatorLog | None) -> None:
        super().__init__(device, handle, reports)
        self.span: Span | None = None
        self.queues: dict[Queue, None] = {}
        self.marks = Registry()  # Closing the context takes their events.
        self.fault_reports = FaultReports()
        self._names = itertools.count()

    def add_queue(self, name: str = "", handle: rawcl.CLCommandQueue | None = None) -> Queue:
        """A queue that lasts until its stream has gone and its work is done. A handle that is given is retained."""
        if handle:
            outs_of(self.commands.CL.RetainCommandQueue(handle), "retaining a queue")
        owned = self.own(handle, "clReleaseCommandQueue") if handle else self.create_queue()
        queue = Queue(self, owned, name or str(next(self._names)))
        with self.lock:
            if self._handle is None:
                self.refuse()
            self.queues[queue] = None
        return queue

    def queue_in_use(self) -> Queue | None:
        """The queue of a call that this thread is in the middle of. It counts on its span, so new work goes there."""
        span = self.span
        return None if span is None or self.lock.may_wait() else span.queue

    def end_span(self) -> None:
        with self.lock:
            if span := self.forget_span():
                span.ending()

    def forget_span(self) -> Span | None:
        span, self.span = self.span, None
        if span is not None:
            span.queue.span = None
        return span


class Queue(Progress):
    """An in-order queue.

    Work is enqueued under the context's lock, in three steps: `begin`, `use` for each piece of memory, and `enqueue`.
    """

    records = False
    marks_each_command = False  # Then it is idle whenever its last mark is done.
    runtime: Queues

    def __init__(self, runtime: Queues, owned: Owned, name: str) -> None:
        super().__init__(runtime, owned, runtime.fault_reports)
        self.name = name
        self.stream_gone: Callable[[], object] = lambda: self  # It gives None once no more work can come.
        self.span: Span | None = None  # set while this is the queue that the context used last
        self.report: Any = None  # Kernels with checks note a stray access there, until the next mark has it read.
        self._timed = False
        self._pointer = owned.pointer  # of the one that work goes to
        self._followed: Cache[Progress, int] = Cache(16)  # the last mark of another queue that this one waits for
        self._lent_to: list[Any] = []  # Once a span has used lent memory, the queues that follow each of its commands.
        self._flushes = not quirks.starts_unasked(runtime.device)
        self._needs_events = quirks.needs_events(runtime.device)
        self._release_event = self.commands.release_function("clReleaseEvent")
        self.update_mode()

    @property
    def owned(self) -> Owned:
        return self._own or self.runtime.refuse()

    @property
    def is_known_idle(self) -> bool:
        return self.marks_each_command and self.reached >= self._marks

    def begin(self, timed: bool = False) -> None:
        """Make this the queue that the context's work goes to."""
        runtime, timed = self.runtime, timed or bool(collectors)
        if self.span is None or timed != self._timed:
            runtime.require_open()
            runtime.end_span()
            self.set_timed(timed)
            if self._lent_to:
                self._lent_to = []
                self.update_mode()
            self.span = runtime.span = Span(self)

    def use(self, history: History, writes: bool) -> bool:
        """Order the next commands after other queues' work on some memory. True if that holds for the whole span."""
        span, uses = self.span, history.uses
        assert span is not None
        if len(uses) != 1 or self not in uses:
            for earlier in history.before(writes):
                if earlier.queue is not self:
                    self.follow(earlier.ending())
            if writes or self not in uses:
                history.uses = {} if writes else {queue: old for queue, old in uses.items() if not old.is_done()}
        history.uses[self] = span
        if writes:
            history.write = span
        if history.lent and (self._timed or self is not self.runtime.default):
            handles = {self.runtime.default.owned.pointer, self.owned.pointer} - {self._pointer}
            for handle in handles:
                self._join(self._pointer, handle)
            self._lent_to = list(handles)
            self.update_mode()
            return False
        return True

    def enqueue(self, command: Command) -> None:
        if self._plain:
            if command.arm:
                command.arm(self)
            recent_kernels.append(command.kernel)
            if code := command.function(self._pointer, *command.arguments, None):
                raise command.failure(code)
        elif command is not NO_COMMAND:
            self.enqueue_all(Batch([command]))

    def enqueuer(self, command: Command) -> Callable[[], int | None]:
        """What enqueues a command at the least cost, while `mode` stays the same. It gives a code, or raises."""
        if self._plain and not command.arm:
            return functools.partial(command.function, self._pointer, *command.arguments, None)
        return functools.partial(self.enqueue, command)

    def enqueue_all(self, batch: Batch, times: int = 1) -> None:
        if self._timed or self._needs_events:
            for command in batch.commands * times:
                self.enqueue_with_event(command)
        else:
            for arm in batch.arms:
                arm(self)
            recent_kernels.extend(batch.kernels)
            batch.enqueue(self._pointer, times)
            self._after_enqueueing(self._flushes, any(batch.kernels))

    def enqueue_with_event(self, command: Command, timing: Timing | None = None) -> Mark:
        """`timing` is where its time goes, if that is not a new record of the open profiles."""
        handle, started = ctypes.c_void_p(), time.perf_counter()
        if command.arm:
            command.arm(self)
        elif self.report:
            self._start_report(self.report)
        recent_kernels.append(command.kernel)
        if code := command.function(self._pointer, *command.arguments, ctypes.byref(handle)):
            raise command.failure(code)
        try:
            self._after_enqueueing(True, bool(command.kernel))
        finally:
            self._marks += 1
            mark = Mark(self, self._own_event(handle), self._marks)
        if self.report and not command.arm:
            self._close_report(mark)
        if self._timed:
            (timing or Timing(command.kernel or command.kind, command.kind, self)).add(mark, command.nbytes, started)
        return mark

    def enqueue_last(self, command: Command, timing: Timing | None = None, deaf: bool = False) -> Callable[[], None]:
        """Enqueue, and give the wait for it, which the caller makes as soon as it has left the lock.

        No `Mark` is made for that, since one costs a fifth of a small call. A `deaf` wait is inside the driver.
        """
        if not self._plain or self.prints or self.fault_reports or self.report:
            return self.enqueue_with_event(command, timing)._wait
        if command.arm:
            command.arm(self)
        handle = ctypes.c_void_p()
        recent_kernels.append(command.kernel)
        if code := command.function(self._pointer, *command.arguments, ctypes.byref(handle)):
            raise command.failure(code)
        self._marks += 1
        return functools.partial(self._wait_and_release, handle, self._marks, self.owned, deaf)

    def mark(self, kind: type[AnyMark] = Mark) -> AnyMark:  # type: ignore[assignment]
        """A mark after the work so far, the user's own on the lent handle included."""
        with self.lock:
            if self._own is None:  # A queue is released only when its work is done.
                return kind(self, None, self.reached)
            if self.report:
                self._start_report(self.report)
            if self._timed:
                self._join(self._pointer, self._own.pointer)
            owned = self._marker(self._pointer)
            self._marks += 1
            self.runtime.marks.add(mark := kind(self, owned, self._marks))
            if self.report:
                self._close_report(mark)
            return mark

    def with_own_report(self, launch: Callable[[], Any], reports: list[Any]) -> Any:
        """Launch a kernel with checks, and add to these its report, which no wait reads. The caller has the lock."""
        others, self.report = self.report, None
        try:
            result = launch()
            self._start_report(self.report)
            reports.append(self.report)
        finally:
            self.report = others
        return result

    def finish(self) -> None:
        self.mark()._wait()

    def follow(self, mark: Mark) -> None:
        """Let later work wait for a mark of another queue. The caller holds the lock."""
        other, owned = mark._queue, mark._owned
        if self.fault_reports:
            self.fault_reports.pass_on(mark, self, self._marks + 1)
        if owned and other is not self and mark._number > max(other.reached, self._followed[other] or 0):
            self._barrier(self._pointer, owned)
            if self._timed:  # The user's own commands on the lent handle are later work too.
                self._barrier(self.owned.pointer, owned)
            self._followed.pop(other, None)
            self._followed.put(other, mark._number)

    def set_timed(self, timed: bool) -> None:
        """Send later work to the queue that profiles, or back. The caller holds the lock."""
        target = self.owned
        if timed != self._timed:
            if timed:
                target = self._profiling = self._profiling or self.runtime.create_queue(c.CL_QUEUE_PROFILING_ENABLE)
            self._join(target.pointer, self._pointer)
            self._pointer, self._timed = target.pointer, timed
            self.update_mode()

    def make_room(self) -> None:
        """Wait for the work if it keeps too much host memory alive, as in a program that never waits."""
        try:
            is_full = len(self.held) > 2 and self._bytes_ever_held - self.held[0].bytes_before > _HELD_BYTES
        except IndexError:  # Another thread has just let go of it all.
            return
        if is_full:
            self.finish()

    def release(self) -> None:
        """Release the handles. The caller knows that all its work is done, and that no more can come."""
        self._own = self._profiling = self.report = None
        self._followed.clear()
        self.reach(self._marks + 1)

    def _start_report(self, report: Any) -> None:
        if (read := report.download) and (code := read.function(self._pointer, *read.arguments, None)):
            raise read.failure(code)

    def _close_report(self, mark: Mark) -> None:
        report, self.report = self.report, None
        self.fault_reports.add(report, mark)

    def _wait_and_release(self, event: ctypes.c_void_p, number: int, queue: Owned, deaf: bool) -> None:
        try:
            if deaf:
                code = self.commands.wait(1, ctypes.byref(event))
            else:
                code = self.commands.flush(queue.pointer) or self.commands.wait_for(event)
        finally:
            self.commands.release_event(event)
        if code:
            raise failure(code, WAITING)
        self.reach(number)

    def update_mode(self) -> None:
        self._is_watched = any(self.runtime.device not in devices for devices in launch_watchers)
        # Whether enqueueing is just the driver's call, with no timing, flush or other step after it.
        self._plain = not (self._timed or self._flushes or self._lent_to or self._is_watched)
        self.mode = object()

    def _after_enqueueing(self, flush: bool, launched: bool) -> None:
        if launched and self._is_watched:
            for devices in launch_watchers:
                devices.add(self.runtime.device)
            self.update_mode()
        for handle in self._lent_to:
            self._join(handle, self._pointer)
        if flush:
            self._flush(self._pointer)

    def _join(self, waiting: Any, other: Any) -> None:
        """Let the later work on one `cl_command_queue` wait for the work so far on another."""
        self._barrier(waiting, self._marker(other))

    def _marker(self, queue: Any) -> Owned:
        handle = ctypes.c_void_p()
        if code := self.commands.marker(queue, 0, None, ctypes.byref(handle)):
            raise failure(code, "waiting for the device")
        owned = self._own_event(handle)
        self._flush(queue)
        return owned

    def _barrier(self, queue: Any, event: Owned) -> None:
        if code := self.commands.barrier(queue, 1, ctypes.byref(ctypes.c_void_p(event.address)), None):
            raise failure(code, "ordering two streams")

    def _own_event(self, handle: ctypes.c_void_p) -> Owned:
        return self.runtime.own(handle.value, self._release_event, after_work=False)

    def _flush(self, queue: Any) -> None:
        if code := self.commands.flush(queue):
            raise failure(code, "starting the device's work")
