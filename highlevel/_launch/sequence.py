"""Several prepared launches that run as one, such as the passes of a reduction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._memory.allocation import Allocation
from .._streams.runtime import Runtime
from .._streams.scope import current_queue


class Argument(NamedTuple):
    """It stands for one of the values that the sequence will be called with."""

    position: int


class Temporary:
    """It stands for memory that each run allocates, to pass from one launch to a later one."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes


class LaunchSequence:
    """It is planned once, with `add`, and then called with the values that change from run to run."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._steps: list[tuple[Callable[..., object], tuple[Any, ...]]] = []
        self._temporaries: list[Temporary] = []

    def temporary(self, nbytes: int) -> Temporary:
        self._temporaries.append(Temporary(nbytes))
        return self._temporaries[-1]

    def add(self, launch: Callable[..., object], *arguments: Any) -> None:
        """Each argument is an `Argument`, a `Temporary`, bytes, or a list of bytes and `Argument`s to be joined."""
        self._steps.append((launch, tuple(map(_joined_where_known, arguments))))

    def __call__(self, *given: Any) -> None:
        runtime, made = self._runtime, {}
        for temporary in self._temporaries:
            made[temporary] = Allocation.unfilled(runtime, temporary.nbytes, current_queue(runtime))
        for launch, arguments in self._steps:
            values = []
            for one in arguments:
                kind = type(one)
                if kind is list:
                    one = b"".join([part if type(part) is bytes else given[part.position] for part in one])
                values.append(given[one.position] if kind is Argument else made[one] if kind is Temporary else one)
            launch(*values)


def _joined_where_known(argument: Any) -> Any:
    return b"".join(argument) if type(argument) is list and all(type(part) is bytes for part in argument) else argument
