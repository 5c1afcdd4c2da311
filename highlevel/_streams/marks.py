"""How far a queue has come. A mark is a point in it, and the one way to learn that work is done."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

from .._driver.commands import failure, outs_of
from .._driver.ownership import Owned
from .._driver.process import c_library, process
from .._errors import ArgumentError, show
from .handles import Handles

WAITING = "running a kernel or a transfer"
_UNREAD_REPORTS = 8
_HELD_OBJECT_BYTES = 1 << 18  # what each object counts as, at least


class Progress:
    """The side of a `Queue` that waits see. Its marks are numbered, and are reached in that order."""

    def __init__(self, runtime: Handles, owned: Owned, fault_reports: FaultReports) -> None:
        self.runtime, self.lock, self.commands = runtime, runtime.lock, runtime.commands
        self.fault_reports = fault_reports
        self.stream: Callable[[], Any] = lambda: None  # It gives the user's object.
        self.reached = 0  # the number of the last mark that is known to be done
        self.prints = False  # A kernel that can print has been enqueued since the last wait.
        self.held: collections.deque[_Held] = collections.deque()
        self._own: Owned | None = owned
        self._profiling: Owned | None = None  # Profiling slows every launch, so timed work has a queue of its own.
        self._marks = 0
        self._bytes_ever_held = 0

    def hold(self, thing: object, nbytes: int = 0) -> None:
        """Keep something alive until the work enqueued so far is done. It takes no lock, so a Ctrl-C gets past it."""
        self.held.append(_Held(thing, self._marks + 1, self._bytes_ever_held))
        self._bytes_ever_held += max(nbytes, _HELD_OBJECT_BYTES)
        self.runtime.tend_soon()

    def reach(self, number: int) -> None:
        """Note that a mark is done, and let go of what its work held."""
        if number > self.reached:
            self.reached = number
        if held := self.held:
            with contextlib.suppress(IndexError, ValueError):  # All is gone, or another thread is at it.
                while (first := held[0]).until <= number:
                    held.remove(first)

    def show_prints(self) -> None:
        """A driver may print only at clFinish, and through C's buffered streams."""
        with self.lock:
            handles, self.prints = [owned for owned in (self._own, self._profiling) if owned], False
        for owned in handles:
            code = self.commands.interruptibly(lambda: self.commands.CL.Finish(owned.handle))  # noqa: B023
            outs_of(code, "waiting for the device")
        c_library().fflush(None)


class _Held:
    __slots__ = ("bytes_before", "thing", "until")

    def __init__(self, thing: object, until: int, bytes_before: int) -> None:
        self.thing, self.until, self.bytes_before = thing, until, bytes_before


class Mark:
    """Users get one as an `Event`, which is why its other names start with an underscore."""

    def __init__(self, queue: Progress, owned: Owned | None, number: int) -> None:
        self._queue, self._owned, self._number = queue, owned, number
        self._failure = 0
        self._prints: bool = queue.prints  # whether any of its work can print

    def done(self) -> bool:
        """Whether the work has ended, without waiting. If it has failed, `wait` raises."""
        process.enter()
        if owned := self._pending():
            self._queue.commands.drive(owned)
        return self._poll() <= 0

    def wait(self, timeout: float | None = None) -> None:
        self._wait(seconds_of(timeout))

    def _wait(self, timeout: float = math.inf, for_faults: bool = True) -> None:
        queue = self._queue
        if owned := self._pending():
            queue.commands.drive(owned, then_sweep=True)
            self._note(queue.commands.wait_for(ctypes.c_void_p(owned.address), timeout))
        if self._failure:
            raise failure(self._failure, WAITING)
        if self._prints and queue.prints and timeout == math.inf:
            queue.show_prints()
        if queue.fault_reports and for_faults and queue.lock.may_wait():  # A wait under the lock is none of the user's.
            queue.fault_reports.raise_before(self)

    def _block(self) -> None:
        """Wait inside the driver, where Ctrl-C cannot end the wait."""
        if owned := self._pending():
            self._note(self._queue.commands.wait(1, ctypes.byref(ctypes.c_void_p(owned.address))))

    def _poll(self) -> int:
        """0 if the work is complete, above if not yet, and below for an error."""
        owned = self._pending()
        return self._note(self._queue.commands.status(owned.pointer)) if owned else self._failure

    def _pending(self) -> Owned | None:
        """Its `cl_event`, unless the outcome is known."""
        return None if self._failure or self._number <= self._queue.reached else self._owned

    def _note(self, status: int) -> int:
        if status < 0:
            self._failure = status
        elif not status:
            self._queue.reach(self._number)
        return status


def seconds_of(timeout: float | None) -> float:
    """For a wait that a user begins."""
    if timeout is not None and not (isinstance(timeout, numbers.Real) and timeout == timeout):
        raise ArgumentError(f"a timeout is a number of seconds or None, not {show(timeout)}")
    process.enter()
    return math.inf if timeout is None else timeout


_Report = Callable[[], Exception | None]


class FaultReports(dict[_Report, tuple[Mark, dict[Progress, int]]]):
    """Functions that give the fault that some work has met, if any. Each is asked by the first wait for that work.

    Each has the mark after its work, and for each queue that follows that, the first of its own marks that does.
    """

    def add(self, report: _Report, mark: Mark) -> None:
        self[report] = mark, {mark._queue: mark._number}

    def pass_on(self, followed: Mark, queue: Progress, number: int) -> None:
        for _, firsts in self.copy().values():
            if firsts.get(followed._queue, math.inf) <= followed._number:
                firsts.setdefault(queue, number)

    def raise_before(self, waited: Mark | None) -> None:
        """Raise the first fault of the work that a mark follows, or with None of all that has finished."""
        due = [
            report
            for report, (mark, firsts) in self.copy().items()
            if (firsts.get(waited._queue, math.inf) <= waited._number if waited else mark._poll() <= 0)
        ]
        for error in [report() for report in due if self.pop(report, None) is not None]:
            if error is not None:
                raise error

    def drop_empty(self) -> None:
        """For a program that does not wait. Of finished work, each queue keeps only its first fault."""
        faulty = set()
        for report, place in self.copy().items() if len(self) > _UNREAD_REPORTS else ():
            error = report() if not place[0]._poll() and self.pop(report, None) is not None else None
            if error and place[0]._queue not in faulty:
                faulty.add(place[0]._queue)
                self[functools.partial(_given, error)] = place


def _given(error: Exception) -> Exception:
    return error
