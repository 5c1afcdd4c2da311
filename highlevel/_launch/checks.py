"""Launches of a kernel's checked build, and the reports in which they tell of a stray access."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rawcl import c

from .._driver import quirks
from .._driver.commands import failure, pointer
from .._driver.ownership import Owned, as_argument
from .._errors import BoundsError
from .._limits import CHECKED_BYTES, REPORT_BYTES
from .._memory.blocks import create_buffer, move
from .._memory.host import host_address, host_bytes
from .._streams.runtime import Runtime

if TYPE_CHECKING:
    from .._build.bounds import CheckedBuild
    from .._build.signature import Parameter

_BUFFER_BYTES = (
    REPORT_BYTES + 2 * CHECKED_BYTES
)  # Spare memory follows the report: zeros to read, and some to write into.
_IDLE_REPORTS = 16
_as_ulong: Callable[[int], bytes] = struct.Struct("Q").pack
launch_numbers = itertools.count(1)


class Checks:
    """What launches with one set of sizes need for their checks and their errors. It holds no OpenCL object."""

    def __init__(
        self,
        build: CheckedBuild,
        kernel: str,
        parameters: Sequence[Parameter],
        sizes: dict[int, int | None],
        axes: int,
        advice: str,
    ) -> None:
        self.build, self._kernel, self._parameters = build, kernel, parameters
        self._sizes, self._axes, self._advice = sizes, axes, advice
        self.number = next(launch_numbers)
        limits = [limit.within(sizes[limit.parameter] or 0) for limit in build.limits]
        self.arguments = [_as_ulong(one) for one in (self.number, *limits)]

    def error(self, records: Sequence[Sequence[int]]) -> BoundsError:
        lines = [self._told(site, offset, item) for site, _, offset, *item in records]
        return BoundsError("\n".join([*lines, self._advice]).strip())

    def _told(self, site_number: int, offset: int, item: Sequence[int]) -> str:
        site = self.build.sites[site_number]
        parameter, size = self._parameters[site.parameter], self._sizes[site.parameter]
        step = parameter.element.size if parameter.element else 1
        if 0 <= offset < (size or 0):  # It starts inside, and is wider than what is left.
            offset = size or 0
        what = f"{'wrote' if site.writes else 'read'} {'before the start' if offset < 0 else 'past the end'}"
        has = "it is None" if size is None else f"it has {size // step} elements ({size} bytes)"
        return (
            f"{self._kernel} {what} of parameter {parameter.index + 1} '{parameter.name}', at index {offset // step} "
            f"(byte offset {offset}); {has}\n"
            f"{site.place}: work-item {tuple(item[: self._axes]) if self._axes > 1 else item[0]}"
        )


class Report:
    """Where the first stray access of some launches is noted. It is read once, after them all."""

    def __init__(self, runtime: Runtime, idle: list[Report]) -> None:
        self._idle, self._raw = idle, host_bytes(_BUFFER_BYTES, zeroed=True)
        self._header = self._raw[:REPORT_BYTES].view(np.int64)
        address, is_shared = host_address(self._raw), is_read_in_place(runtime)
        flags = c.CL_MEM_USE_HOST_PTR if is_shared else c.CL_MEM_COPY_HOST_PTR
        self.buffer: Owned | None = create_buffer(runtime, flags, _BUFFER_BYTES, address, self._raw)
        self.argument = as_argument(self.buffer.address)
        self.download = None if is_shared else move(runtime, "download", self.buffer, 0, REPORT_BYTES, address)
        self.launches: dict[int, Checks] = {}
        runtime.resources.add(self)

    def __call__(self) -> BoundsError | None:
        """For after its download. A report that is still empty serves again."""
        if self._header[0] or self._header[8]:
            records = [record for record in self._header.reshape(2, 8)[::-1].tolist() if record[0]]  # the write first
            if checks := self.launches.get(records[0][1]):
                return checks.error([one for one in records if one[1] == records[0][1]])
            return BoundsError("a kernel reached outside a buffer, in a launch that a signal handler interrupted")
        self.launches.clear()
        if len(self._idle) < _IDLE_REPORTS:
            self._idle.append(self)
        return None

    def release(self) -> None:
        self.buffer = None


class _IdleReports:
    """A context's idle reports."""

    def __init__(self, runtime: Runtime) -> None:
        self.idle: list[Report] = []
        self.are_shared = quirks.writes_through(runtime.device) and not runtime.is_discrete

    def release(self) -> None:
        self.idle.clear()


class CheckedKernel:
    """A `cl_kernel` of a checked build. It remembers the arguments that follow the user's own."""

    def __init__(self, runtime: Runtime, owned: Owned, first: int) -> None:
        self._runtime, self._first = runtime, first
        self.owned: Owned | None = owned
        self._checks: Checks | None = None
        self._report = b""

    def arm(self, checks: Checks, queue: Any) -> None:
        """Have the next launch write into the queue's open report. The caller holds the lock."""
        if (report := queue.report) is None:
            report = queue.report = self._new_report()
        report.launches[checks.number] = checks
        if report.argument is not self._report:
            self._report = b""
            self._set(0, report.argument)
            self._report = report.argument
        if checks is not self._checks:
            self._checks = None
            for index, data in enumerate(checks.arguments, 1):
                self._set(index, data)
            self._checks = checks

    def _new_report(self) -> Report:
        runtime = self._runtime
        idle = runtime.part(_IdleReports).idle
        if not idle:
            runtime.fault_reports.drop_empty()
        return idle.pop() if idle else Report(runtime, idle)

    def _set(self, index: int, data: bytes) -> None:
        owned = self.owned or self._runtime.refuse()
        if code := self._runtime.commands.set_argument(owned.pointer, self._first + index, pointer(len(data)), data):
            raise failure(code, "setting the arguments of a kernel's checks")


def is_read_in_place(runtime: Runtime) -> bool:
    """Whether a report needs no download."""
    return runtime.part(_IdleReports).are_shared


def raise_faults(reports: Sequence[Report]) -> None:
    """For after the wait for their launches."""
    for report in reports:
        if error := report():
            raise error
