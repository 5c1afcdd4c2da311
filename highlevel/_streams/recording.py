"""What takes a queue's place inside `with record()`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .._errors import Error
from .command import Command
from .runtime import Runtime


class Recording:
    """It notes commands, with all that they need, and runs none."""

    records = True
    span = mode = None

    def __init__(self, is_dry: bool = False) -> None:
        """A dry one is never replayed, so it may take any context's work."""
        self.is_dry = is_dry
        self.tasks: set[Any] = set()  # the asyncio tasks that have given it work
        self.runtime: Any = None  # that of its first work
        self.steps: list[Command | Callable[[], object]] = []
        self.uses: dict[Any, int] = {}  # each allocation, with the most that any step does to it
        self.written_at: dict[Any, int] = {}  # each allocation, with the last step that writes it
        self.made: list[Any] = []  # the allocations that only a replay gives contents
        self.checks: dict[Callable[[], object], None] = {}  # Each raises if something has been unloaded.
        self.afterwards: list[Callable[[Any], object]] = []  # Each is given the queue, after a call's last replay.
        self.kept: list[object] = []
        self.prints = False

    def within(self, runtime: Runtime) -> Recording:
        self.tasks.add(current_task())
        if self.runtime is None or self.is_dry:
            self.runtime = runtime
            self.kept.append(runtime.context())
        elif self.runtime is not runtime:
            raise Error(
                f"a recording stays in one context, {self.runtime.context()!r}, "
                f"and this work is in another, {runtime.context()!r}"
            )
        return self

    def begin(self, timed: bool = False) -> None:
        self.runtime.require_open()

    def note_use(self, allocation: object, access: int, writes: bool) -> None:
        self.uses[allocation] = max(access, self.uses.get(allocation, 0))
        if writes:
            self.written_at[allocation] = len(self.steps)

    def enqueue(self, command: Command) -> None:
        self.steps.append(command)

    def hold(self, thing: object, nbytes: int = 0) -> None:
        self.kept.append(thing)


def current_task() -> Any:
    try:
        return sys.modules["asyncio"].current_task()
    except (KeyError, RuntimeError):
        return None
