"""A result that the device has yet to finish."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from .._driver.interrupts import in_background
from .._errors import ArgumentError, DeviceError
from . import service
from .marks import Mark, Progress, seconds_of
from .scope import refuse_in_recording

Result = TypeVar("Result")

_SOONEST_POLL, _LATEST_POLL, _POLL_SHARE = 5e-5, 2e-3, 1 / 8  # a share of the time since a future was made or done


class Future(concurrent.futures.Future[Result]):
    """A `concurrent.futures.Future` that can also be awaited. Its work is enqueued, so it cannot be cancelled."""

    __module__ = "highlevel"

    def __init__(self, mark: Mark, collect: Callable[[], Result], slow: bool = False) -> None:
        """`collect` makes the result once the mark is done. A `slow` one gets a thread, so as to delay no other."""
        super().__init__()
        self.set_running_or_notify_cancel()
        self._work: tuple[Mark, Callable[[], Result]] | None = mark, collect
        self._slow = slow or mark._prints
        self._completing = threading.RLock()
        self._for_callbacks: concurrent.futures.Future[None] | None = None
        mark._queue.runtime.futures[self._complete] = None
        _poller.arrivals.append((mark, self))
        service.remind(_poller)

    def result(self, timeout: float | None = None) -> Result:
        """Wait at most `timeout` seconds, and return the result or raise the device's error."""
        return super().result(self._wait(timeout))

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """Wait at most `timeout` seconds, and return the device's error or None."""
        return super().exception(self._wait(timeout))

    def add_done_callback(self, fn: Callable[[concurrent.futures.Future[Result]], object]) -> None:
        """Call `fn(future)` when it is done. Each future calls back in a thread of its own, so `fn` may block."""
        if getattr(fn, "__module__", "") == "asyncio.tasks":  # From another thread it would never wake its loop.
            raise ArgumentError("asyncio.wait takes asyncio's own futures: give it asyncio.ensure_future(future)")
        with self._condition:
            is_done = self.done()
            if not is_done:
                if self._for_callbacks is None:
                    self._for_callbacks = concurrent.futures.Future()
                    super().add_done_callback(Future._start_callbacks)  # type: ignore[arg-type]
                self._for_callbacks.add_done_callback(lambda _: fn(self))
        if is_done:
            super().add_done_callback(fn)

    def __await__(self) -> Generator[Any, None, Result]:
        import asyncio

        return asyncio.wrap_future(self).__await__()

    def _wait(self, timeout: float | None) -> float | None:
        """Wait on the device itself, which is quicker than to hear from the service. It gives the time left."""
        start, work = time.monotonic(), self._work
        if work is not None:
            refuse_in_recording("waiting for an event")
            with contextlib.suppress(TimeoutError, DeviceError):
                work[0]._wait(seconds_of(timeout), for_faults=False)  # A fault is the future's, below.
            if work[0].done() and (timeout is None or not self._slow):
                self._complete()
        return None if timeout is None else max(start + timeout - time.monotonic(), 0)

    def _complete(self) -> None:
        with self._completing:
            if self._work is None or self.done():
                return
            mark, collect = self._work
            try:
                mark._wait()
                self.set_result(collect())
            except Exception as error:
                self.set_exception(error)
            self._work = None
            mark._queue.runtime.futures.pop(self._complete, None)

    def _start_callbacks(self) -> None:
        callbacks, self._for_callbacks = self._for_callbacks, None
        if callbacks is not None:
            threading.Thread(target=callbacks.set_result, args=(None,), name="highlevel callback", daemon=False).start()


class _Poller:
    """The service's chore of completing futures. Of each queue's, it asks the driver only about the oldest."""

    def __init__(self) -> None:
        self.arrivals: collections.deque[tuple[Mark, Future[Any]]] = collections.deque()
        self._lines: dict[Progress, collections.deque[tuple[Mark, Future[Any]]]] = {}
        self._last_change = 0.0

    def tend(self) -> float | None:
        now = time.monotonic()
        while self.arrivals:
            self._last_change, arrival = now, self.arrivals.popleft()
            self._lines.setdefault(arrival[0]._queue, collections.deque()).append(arrival)
        for line in self._lines.values():
            while line and (line[0][1].done() or line[0][0].done()):
                self._last_change, future = now, line.popleft()[1]
                in_background(future._complete) if future._slow else future._complete()
        self._lines = {queue: line for queue, line in self._lines.items() if line}
        return min(max((now - self._last_change) * _POLL_SHARE, _SOONEST_POLL), _LATEST_POLL) if self._lines else None


_poller = _Poller()


def read_later(
    reads: Sequence[tuple[Mark, Callable[[], object] | None]], collect: Callable[[], Result], keep: object
) -> Future[Result]:
    """A result of downloads on one queue: each a mark, and what is left to do after it. `keep` lasts until then."""

    def finish(keep: object = keep) -> Result:
        for _, rest in reads:
            if rest:
                rest()
        return collect()

    return Future(reads[-1][0], finish, slow=any(rest for _, rest in reads))
