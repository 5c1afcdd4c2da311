"""Noting the launches of a routine, so that a later call with arrays of the same layouts can just repeat them.

A trace is void if a step touches memory that is neither an argument nor made during the call, if anything but a step
writes such memory, or if the host has a part. Then the routine simply runs each time.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any, NamedTuple

from ..._data.strided import Strided
from ..._memory.allocation import Allocation
from ..._streams.scope import deferred_work

traces: dict[int, Trace] = {}  # by the thread. While there is none, a launch need not look.


class LaunchStep(NamedTuple):
    """A launch that takes some arrays' memory, and then values that start with some offsets."""

    launch: Callable[..., object]
    buffers: Sequence[Strided]
    offsets: Sequence[Strided | int]  # An array stands for its offset.
    rest: bytes

    def run(self) -> None:
        offsets = [x if isinstance(x, int) else x._offset for x in self.offsets]
        trace = traces.get(get_ident()) if traces else None
        if trace is not None:
            trace.before(self)
        self.launch(*[x._allocation for x in self.buffers], packing(len(offsets))(*offsets) + self.rest)
        for x in self.buffers if trace is not None else ():
            trace.watch(x._allocation, is_new=False)  # type: ignore[union-attr]


@functools.cache
def packing(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"={count}q").pack


class Shifted(NamedTuple):
    """An offset that follows from an argument's."""

    argument: int
    scale: int  # The parts of a complex number are half as large as it is.
    shift: int


class Trace:
    """The arguments are views that have no base, so any view of one tells where it came from."""

    def __init__(self, arguments: Sequence[Strided]) -> None:
        self._arguments = arguments
        self._made: dict[int, tuple[int, int]] = {}  # by an allocation's id: its number, and its version
        self.sizes: list[int] = []  # of the memory that was made
        self.steps: list[tuple[Callable[..., object], list[int], list[Shifted | int], bytes]] = []
        self.is_void = False

    def watch(self, allocation: Allocation, is_new: bool) -> None:
        if is_new:
            self.sizes.append(allocation.nbytes)
            allocation.version = len(self.sizes) << 32  # Other memory that gets its id later cannot be taken for it.
        elif id(allocation) not in self._made:
            return
        with allocation.runtime.lock:
            allocation.watch_writes()
        number = len(self.sizes) - 1 if is_new else self._made[id(allocation)][0]
        self._made[id(allocation)] = number, allocation.version

    def number_of(self, x: Strided) -> int:
        """From 0 for the memory that was made, and from -1 downwards for the arguments."""
        root = x if (base := getattr(x, "_base", None)) is None else base
        for index, argument in enumerate(self._arguments):
            if root is argument:
                return ~index
        number, version = self._made.get(id(x._allocation), (0, None))
        self.is_void |= version != x._allocation.version
        return number

    def before(self, step: LaunchStep) -> None:
        buffers, offsets = list(map(self.number_of, step.buffers)), list(map(self._place, step.offsets))
        # Any other way to find an argument's elements has the offset of this call built in.
        placed = [~one.argument for one in offsets if isinstance(one, Shifted)]
        self.is_void |= any(buffers.count(number) > placed.count(number) for number in buffers if number < 0)
        self.steps.append((step.launch, buffers, offsets, step.rest))

    def _place(self, x: Any) -> Shifted | int:
        if isinstance(x, int):
            return x
        if (number := self.number_of(x)) >= 0:
            return int(x._offset)
        argument = self._arguments[~number]
        scale, rest = divmod(argument._dtype.itemsize, x._dtype.itemsize)
        self.is_void |= rest != 0
        return Shifted(~number, scale, x._offset - argument._offset * scale)


def note_new(allocation: Allocation) -> None:
    if (trace := traces.get(get_ident())) is not None:
        trace.watch(allocation, is_new=True)


def spoil() -> None:
    """The host reads a value or warns, which a repeat would not do."""
    if (trace := traces.get(get_ident())) is not None:
        trace.is_void = True
    if (work := deferred_work()) is not None and work.watched is not None:
        work.watched.append(None)
