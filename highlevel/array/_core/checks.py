"""Errors that depend on an array's values. A kernel sets a flag, and the host waits for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._codegen.expressions import atomic
from ..._codegen.statements import if_
from ..._streams.runtime import Runtime
from ..._streams.scope import current_recording, diversions
from . import device as _device
from .array import Array, describe_array, routines
from .device import Context
from .dtypes import BOOL, INT64, UINT32, DType
from .graph import Operation
from .nodes import Node, applied, elements, places, pointer, run
from .shapes import overlaps_itself

_FEW_CHECKS = 16
_PER_WAIT = 1 << 14  # Any device reads so many indices in the time of one wait.
_SET = Operation("check", (UINT32, INT64, BOOL), BOOL, lambda p, at, is_bad: if_(is_bad != 0, atomic("or", p + at, 1)))


def set_by(flag: Array, is_bad: Node) -> Node:
    """An effect for the map kernel."""
    return applied(_SET, pointer(flag, written=True), places(flag), is_bad)


class _SpareFlags(list[_device.Allocation]):
    """Flags that were seen to be 0. Clearing a new one takes as long as the rest of a small call."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()

    def release(self) -> None:
        self.clear()


class Alarm:
    """Its `flag` starts as 0, and a replay does not clear it. It serves for one `wait` or `drop`."""

    def __init__(self, context: Context) -> None:
        self.flag = describe_array(context, (), UINT32)
        # A recording keeps its flag, so that one is not shared.
        self._spares = context._runtime.part(_SpareFlags) if current_recording() is None else []
        try:
            self.flag._allocation = self._spares.pop()
        except IndexError:
            self.flag._allocation = _device.Allocation(context._runtime, 4)

    def set_by(self, is_bad: Node) -> Node:
        return set_by(self.flag, is_bad)

    def wait(self, error: Callable[[bool], Exception]) -> None:
        """`error` is told whether it is raised at once. In a recording, the first wait after a replay raises it."""
        flag = self.flag._allocation
        del self.flag._allocation
        _device.raise_if_set(flag, error)
        self._spares.append(flag)

    def drop(self) -> None:
        """In place of `wait`, where the flag is known to stay 0."""
        self._spares.append(self.flag._allocation)


class _Bound(NamedTuple):
    """Some integers in an allocation are from `-length` to below `length`, until that is written again."""

    version: int
    dtype: DType
    start: int
    end: int
    length: int
    checks: int = 0  # how many have passed since the last write


def bound_of(indices: Array, length: int) -> _Bound:
    """What a check of the indices will have shown, if it is launched after this call and passes."""
    version, (start, end) = watched_version(indices._allocation), indices._extent
    has_gaps = end - start != indices.nbytes or overlaps_itself(indices._shape, indices._strides)
    return _Bound(version, indices._dtype, start, start if has_gaps else end, length)


def vouch(indices: Array, length: int) -> None:
    """Note that indices are in range for an axis of this length, which spares their users the wait for a check."""
    indices._allocation.note = bound_of(indices, length)


def note_passed(indices: Array, bound: _Bound) -> None:
    """A loop over the slices of an array of indices would wait for each. So after a while the whole is looked at."""
    allocation, whole = indices._allocation, indices._base
    checks = 1 + (last.checks if type(last := current_note(allocation)) is _Bound else 0)
    if checks >= _FEW_CHECKS and checks & (checks - 1) == 0 and isinstance(whole, Array):
        is_alike = whole._allocation is allocation and whole._dtype == indices._dtype
        if is_alike and whole.size <= checks * _PER_WAIT:
            bound, (highest, lowest) = bound_of(whole, 0), highest_and_lowest(whole)
            bound = bound._replace(length=max(highest + 1, -lowest))
    allocation.note = bound._replace(checks=checks)


def highest_and_lowest(integers: Array) -> list[int]:
    """It waits."""
    found = routines.max(integers), routines.min(integers)
    return [int(_device.download(one._allocation, 0, one.nbytes).view(one._dtype)[0]) for one in found]


def is_vouched_for(indices: Array, length: int) -> bool:
    if type(known := current_note(indices._allocation)) is not _Bound or known.length > length:
        return False
    start, end = indices._extent
    return bool(known.dtype == indices._dtype and known.start <= start and end <= known.end)


def watched_version(allocation: _device.Allocation) -> int:
    """The `version` for a note on what a launch after this call will read."""
    with allocation.runtime.lock:
        allocation.watch_writes()
        return allocation.version


def current_note(allocation: _device.Allocation) -> Any:
    """What was noted of the contents, unless they may have changed since."""
    if (known := allocation.note) is None or known.version != allocation.version:
        return None
    # Writes by work that is put off, by another binding, or by replays to come, have not changed the version.
    if allocation.claims or allocation.is_lent or allocation.is_svm or (diversions and current_recording()):
        return None
    return known


def refuse_where(is_bad: Array, error: Exception) -> None:
    """Raise if any element is true. Unlike `bool(any(...))`, this works in a fused function and in a recording."""
    if is_bad.size:
        alarm = Alarm(is_bad._context)
        run(is_bad._context, is_bad._shape, [], [], [alarm.set_by(elements(is_bad))])
        alarm.wait(lambda _: error)
