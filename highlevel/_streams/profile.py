"""Profiles: what ran, where, and for how long."""

from __future__ import annotations

import collections
import contextlib
import os
import time
from typing import Any, NamedTuple

from .._errors import ArgumentError, Error, show
from .runtime import runtimes
from .timing import Timing, collectors
from .with_blocks import WithBlock, watched

_UNREAD = 2048  # Beyond this many, the finished ones are read at once, which frees their events.
_COLUMNS = ("name", "kind", "count", "total", "mean", "share", "bytes", "GB/s")


class Record(NamedTuple):
    """One kernel, transfer or build. `start` and `end` are seconds since the profile began. A build has no stream."""

    name: str
    kind: str
    stream: Any  # a `Stream`, which comes after this module
    start: float
    end: float
    nbytes: int


class Profile:
    """The kernels, transfers and builds of the whole process during a `with` block. `profile()` makes one."""

    __module__ = "highlevel"

    def __init__(self) -> None:
        self._timings: list[Timing] = []
        self._unread: collections.deque[Timing] = collections.deque()
        self._start: float | None = None
        self._block: Any = None

    def __enter__(self) -> Profile:
        if self._block in collectors:
            raise Error("this profile is running already: hl.profile() makes another")
        self._start = self._start or time.perf_counter()
        self._block = WithBlock.start(self, self._collect, collectors)
        try:
            _switch_queues()
        except BaseException:
            self._block.end()
            raise
        return self

    @watched
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            for runtime in runtimes.copy() if kind is None else ():
                for complete in runtime.futures.copy():  # A large download is enqueued only when its turn has come.
                    complete()
        finally:
            self._block.end()
            _switch_queues()
        if kind is None:
            self._read()

    @property
    def records(self) -> list[Record]:
        """All so far, in the order of their start. It waits for those that have not finished."""
        timings = self._timings.copy()
        self._read()
        leads: dict[object, float] = {}  # One for each context, so that the device's own intervals are kept.
        for timing in timings:
            if timing.queue:
                leads[timing.queue.runtime] = max(timing.lead, leads.get(timing.queue.runtime, timing.lead))
        records = []
        for one in timings:
            shift = (leads[one.queue.runtime] if one.queue else 0) - (self._start or 0)
            records.append(Record(one.name, one.kind, one.stream, one.start + shift, one.end + shift, one.nbytes))
        return sorted(records, key=lambda record: record.start)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the records in Chrome's trace format, which Perfetto opens."""
        from .trace import write_trace

        if not isinstance(path, (str, os.PathLike)):
            raise ArgumentError(f"a trace is saved to a path, not to {show(path)}")
        write_trace(self.records, path)

    def __repr__(self) -> str:
        rows = [_COLUMNS, *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.ljust(width) if index < 2 else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        )

    def _repr_html_(self) -> str:
        import html

        head = "".join(f"<th>{name}</th>" for name in _COLUMNS)
        body = "".join(f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>" for row in self._rows())
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def _rows(self) -> list[tuple[str, ...]]:
        """One for each name and kind, the longest in total first."""
        groups: dict[tuple[str, str], list[Record]] = {}
        for record in self.records:
            groups.setdefault((record.name, record.kind), []).append(record)
        totals = {key: sum(one.end - one.start for one in group) for key, group in groups.items()}
        whole = sum(totals.values()) or 1
        rows: list[tuple[str, ...]] = []
        for key in sorted(totals, key=totals.__getitem__, reverse=True):
            total, count, nbytes = totals[key], len(groups[key]), sum(one.nbytes for one in groups[key])
            moved = (f"{nbytes:,}", f"{nbytes / total / 1e9:.3g}") if nbytes and total else ("", "")
            rows.append((*key, str(count), _duration(total), _duration(total / count), f"{total / whole:.0%}", *moved))
        return rows

    def _collect(self, timing: Timing) -> None:
        self._timings.append(timing)
        self._unread.append(timing)
        with contextlib.suppress(IndexError):  # Another thread was quicker.
            while len(self._unread) > _UNREAD and self._unread[0].is_done():
                self._unread.popleft().read()

    def _read(self) -> None:
        for timing in self._timings.copy():
            timing.read()
        self._unread.clear()


def profile() -> Profile:
    """Inside `with`, time all kernels, transfers and builds of the process. The end of the block waits for them."""
    return Profile()


def _switch_queues() -> None:
    for runtime in runtimes.copy():
        with runtime.lock:
            if runtime.is_open:
                runtime.end_span()
                for queue in () if collectors else runtime.queues.copy():
                    queue.set_timed(False)


def _duration(seconds: float) -> str:
    scale, unit = (1e6, "us") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.1f} {unit}"
