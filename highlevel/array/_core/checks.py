"""Errors that depend on an array's values. A kernel sets a flag, and the host waits for it."""

from __future__ import annotations

from collections.abc import Callable

from ..._codegen.expressions import atomic
from ..._codegen.statements import if_
from ..._streams.runtime import Runtime
from ..._streams.scope import current_recording
from . import device as _device
from .array import Array, describe_array
from .device import Context
from .dtypes import BOOL, UINT32
from .graph import Operation
from .nodes import Node, applied, elements, pointer, run

_SET = Operation("check", (UINT32, BOOL), BOOL, lambda flag, is_bad: if_(is_bad != 0, atomic("or", flag, 1)))


class _SpareFlags(list[_device.Allocation]):
    """Flags that were seen to be 0. Clearing a new one takes as long as the rest of a small call."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()

    def release(self) -> None:
        self.clear()


class Alarm:
    """Its `flag` starts as 0, and a replay does not clear it. It serves for one `wait`."""

    def __init__(self, context: Context) -> None:
        self.flag = describe_array(context, (), UINT32)
        # A recording keeps its flag, so that one is not shared.
        self._spares = context._runtime.part(_SpareFlags) if current_recording() is None else []
        try:
            self.flag._allocation = self._spares.pop()
        except IndexError:
            self.flag._allocation = _device.Allocation(context._runtime, 4)

    def set_by(self, is_bad: Node) -> Node:
        """An effect for the map kernel."""
        return applied(_SET, pointer(self.flag, written=True), is_bad)

    def wait(self, error: Callable[[bool], Exception]) -> None:
        """`error` is told whether it is raised at once. In a recording, the first wait after a replay raises it."""
        flag = self.flag._allocation
        del self.flag._allocation
        _device.raise_if_set(flag, error)
        self._spares.append(flag)


def refuse_where(is_bad: Array, error: Exception) -> None:
    """Raise if any element is true. Unlike `bool(any(...))`, this works in a fused function and in a recording."""
    if is_bad.size:
        alarm = Alarm(is_bad._context)
        run(is_bad._context, is_bad._shape, [], [], [alarm.set_by(elements(is_bad))])
        alarm.wait(lambda _: error)
