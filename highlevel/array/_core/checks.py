"""Errors that depend on an array's values. A kernel sets a flag, and the host waits for it."""

from __future__ import annotations

from collections.abc import Callable

from ..._codegen.expressions import atomic
from ..._codegen.statements import if_
from . import device as _device
from .array import Array, describe_array
from .device import Context
from .dtypes import BOOL, UINT32
from .graph import Operation
from .nodes import Node, applied, elements, pointer, run

_SET = Operation("check", (UINT32, BOOL), BOOL, lambda flag, is_bad: if_(is_bad != 0, atomic("or", flag, 1)))


class Alarm:
    def __init__(self, context: Context) -> None:
        self._flag = describe_array(context, (), UINT32)
        self._flag._allocation = _device.Allocation(context._runtime, 4)  # It starts as 0. A replay does not clear it.

    def set_by(self, is_bad: Node) -> Node:
        """An effect for the map kernel."""
        return applied(_SET, pointer(self._flag, written=True), is_bad)

    def wait(self, error: Callable[[bool], Exception]) -> None:
        """`error` is told whether it is raised at once. In a recording, the first wait after a replay raises it."""
        _device.raise_if_set(self._flag._allocation, error)


def refuse_where(is_bad: Array, error: Exception) -> None:
    """Raise if any element is true. Unlike `bool(any(...))`, this works in a fused function and in a recording."""
    if is_bad.size:
        alarm = Alarm(is_bad._context)
        run(is_bad._context, is_bad._shape, [], [], [alarm.set_by(elements(is_bad))])
        alarm.wait(lambda _: error)
