"""Several prepared launches that run as one, such as the passes of a reduction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._memory.spares import supply_of
from .._streams.runtime import Runtime
from .written_out import compiled

_TEMPLATE = """
def make(runtime, {slots}):
    def run({parameters}):
        {body}

    return run
"""


class Argument(NamedTuple):
    """It stands for one of the values that a sequence is called with."""

    position: int


class Temporary(NamedTuple):
    """It stands for memory that each run allocates, to pass from one launch to a later one."""

    number: int


class LaunchSequence:
    """It is planned once, with `add`, and then written out as a function of the values that change from run to run."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lines: list[str] = []
        self._fixed: list[object] = []  # the launches, supplies and bytes that the lines name

    def temporary(self, nbytes: int) -> Temporary:
        made = Temporary(len(self._lines))
        supply = self._name(supply_of(self._runtime, nbytes))
        self._lines.append(f"{self._name(made)} = {supply}(current_queue(runtime) if diversions else runtime.default)")
        return made

    def add(self, launch: Callable[..., object], *arguments: Any) -> None:
        """Each argument is an `Argument`, a `Temporary`, bytes, or a list of bytes and `Argument`s to be joined."""
        self._lines.append(f"{self._name(launch)}({', '.join(map(self._name, arguments))})")

    def function(self, count: int) -> Callable[..., object]:
        """The sequence, as a function of so many arguments."""
        parameters = ", ".join(self._name(Argument(position)) for position in range(count))
        make = compiled(_TEMPLATE, len(self._fixed), parameters=parameters, body="; ".join(self._lines))
        return make(self._runtime, *self._fixed)

    def _name(self, thing: Any) -> str:
        if type(thing) is list:
            return " + ".join(map(self._name, thing))
        if type(thing) in (Argument, Temporary):
            return f"{type(thing).__name__}{thing[0]}"
        self._fixed.append(thing)
        return f"slot{len(self._fixed) - 1}"
