"""A command that is ready for any queue."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from .._driver.commands import failure
from .._errors import DeviceError

_DOING = {"upload": "uploading", "download": "downloading", "copy": "copying", "fill": "filling"}


class Command:
    """A driver's function, with all its arguments between the queue and the event converted beforehand.

    It holds none of the objects that they stand for.
    """

    __slots__ = ("arguments", "arm", "function", "kernel", "kind", "nbytes")

    def __init__(self, function: Any, arguments: tuple[Any, ...], kind: str, nbytes: int = 0, kernel: str = "") -> None:
        self.function, self.arguments = function, (*arguments, 0, None)  # with an empty list of events to wait for
        self.kind, self.nbytes, self.kernel = kind, nbytes, kernel
        self.arm: Callable[[Any], None] | None = None  # A kernel with checks must first be told its queue.

    def failure(self, code: int) -> DeviceError:
        doing = f"launching {self.kernel}" if self.kernel else f"{_DOING[self.kind]} {self.nbytes} bytes"
        return failure(code, doing)


NO_COMMAND = Command(lambda *arguments: 0, (), "kernel")  # for a launch of no threads


class Batch:
    """Commands that are enqueued together, with no Python code between two that have the same function."""

    def __init__(self, commands: list[Command]) -> None:
        self.commands = commands
        self.kernels = [*dict.fromkeys(command.kernel for command in commands)]
        self.arms = [command.arm for command in commands if command.arm]
        self._groups = [list(group) for _, group in itertools.groupby(commands, lambda command: command.function)]
        self._prepared: tuple[object, list[list[tuple[Any, ...]]]] = None, []

    def enqueue(self, queue: Any, times: int) -> None:
        if self._prepared[0] is not queue:
            self._prepared = queue, [[(queue, *one.arguments, None) for one in group] for group in self._groups]
        runs = list(zip(self._groups, self._prepared[1], strict=True))
        for group, calls in [(runs[0][0], runs[0][1] * times)] if len(runs) == 1 else runs * times:
            left = iter(calls)
            if code := next(filter(None, itertools.starmap(group[0].function, left)), 0):
                raise group[(-1 - len(list(left))) % len(group)].failure(code)
