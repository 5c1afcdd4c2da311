"""The times of commands and builds, for whoever collects them."""

from __future__ import annotations

from collections.abc import Callable

from rawcl import CL, CLEvent, c

from .._driver import quirks
from .._driver.commands import outs_of
from .._driver.ownership import Owned
from .marks import Mark, Progress
from .with_blocks import WithBlock

_MOMENTS = (c.CL_PROFILING_COMMAND_QUEUED, c.CL_PROFILING_COMMAND_START, c.CL_PROFILING_COMMAND_END)

collectors: set[WithBlock[Callable[[Timing], None] | None]] = set()  # the blocks of the open profiles


class Timing:
    """One kernel, transfer or build. A transfer in chunks has a command for each, and may be on a stream's behalf.

    `start` and `end` are seconds by the device's clock, which `lead` turns into the host's. A build's are the host's.
    """

    def __init__(
        self, name: str, kind: str, queue: Progress | None = None, on_behalf_of: Progress | None = None
    ) -> None:
        self.name, self.kind, self.queue = name, kind, queue
        self.stream = (on_behalf_of or queue).stream() if queue and collectors else None
        self.nbytes = 0
        self.start, self.end, self.lead = float("inf"), float("-inf"), float("-inf")
        self._commands: list[tuple[Mark, Owned | None, float]] = []

    def add(self, event: Mark, nbytes: int, enqueued: float) -> None:
        is_first = not self._commands and self.end < self.start
        self._commands.append((event, event._owned, enqueued))
        self.nbytes += nbytes
        if is_first:
            self.report()

    def report(self) -> None:
        for block in collectors.copy():
            if collect := block.value:
                collect(self)

    def is_done(self) -> bool:
        return all(event._poll() == 0 for event, _, _ in self._commands.copy())

    def read(self) -> None:
        """Wait for the commands, take their times, and let go of their events."""
        for command in self._commands.copy():
            event, owned, enqueued = command
            assert owned is not None
            event._wait()
            tick, handle = quirks.seconds_per_tick(event._queue.runtime.device), CLEvent(owned.address)
            queued, start, end = (
                outs_of(CL.GetEventProfilingInfo(handle, moment), "timing a command") * tick for moment in _MOMENTS
            )
            self.start, self.end = min(self.start, start), max(self.end, end)
            self.lead = max(self.lead, enqueued - queued)  # It was queued just after the host read its own clock.
            self._commands = [other for other in self._commands if other is not command]
