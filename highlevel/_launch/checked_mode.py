"""Checked mode: a kernel runs on copies of its buffers, each between two zones of known bytes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._build.signature import Parameter
from .._data.memory import Memory
from .._driver.ownership import Owned
from .._errors import DeviceError
from .._memory import blocks
from .._memory.allocation import WRITE, Allocation, enqueue
from .._memory.host import host_bytes
from .._memory.transfer import Staged
from .._streams.queue import Queue
from .._streams.runtime import Runtime
from .._values.declarations import Direction
from .._values.elements import HostArray
from .geometry import Geometry
from .kernel import Kernel
from .slots import BufferSlot

_LEAST, _MOST = 64 << 10, 64 << 20  # bytes in a zone


def between_guards(
    launch: Callable[[], object], kernel: Kernel, sizes: Geometry, queue: Queue, values: Sequence[Any], timed: bool
) -> None:
    """Launch with the arguments that were sent, and wait. After a stray write, no buffer has changed.

    The caller holds the lock throughout, or another thread's work between the copies would be lost.
    """
    threads = math.prod(sizes.threads)
    copies: dict[object, _Guarded] = {}  # A buffer that is given twice is guarded once.
    originals = []
    for slot, value in zip(kernel.slots, values, strict=True):
        if not isinstance(slot, BufferSlot):
            continue
        if isinstance(value, Staged):
            allocation, nbytes = value.allocation, value.layout.nbytes
            place = allocation.owned if allocation else value.buffer, 0, nbytes
        elif isinstance(value, Memory) and not value._allocation.is_svm:  # A copy of SVM would have other addresses.
            allocation, nbytes = value._allocation, value.nbytes
            place = allocation.owned, value._offset, nbytes
        else:
            continue
        originals += [(allocation, slot.access)] if allocation else []
        if place not in copies:
            # A kernel that overruns does so mostly by its own length, or by the threads that it was given.
            reach = max(nbytes, threads * _element_size(slot.parameter))
            copies[place] = _Guarded(kernel.runtime, queue, *place, reach, len(copies))
        copies[place].parameters.append(slot.parameter)
        slot.set_object(copies[place].inner.argument)
    queue.begin(timed)
    launch()
    for copy in copies.values():
        copy.verify(kernel.name)
    for copy in copies.values():
        enqueue(queue, originals, copy.commit)
    queue.finish()


class _Guarded:
    def __init__(
        self, runtime: Runtime, queue: Queue, buffer: Any, offset: int, nbytes: int, reach: int, number: int
    ) -> None:
        self._runtime = runtime
        self.parameters: list[Parameter] = []
        self._queue, self._buffer, self._offset, self._nbytes = queue, buffer, offset, nbytes
        room = queue.runtime.device.max_allocation_size - nbytes - _LEAST
        self._before, self._after = (
            _pattern(_LEAST, 2 * number),
            _pattern(min(max(reach, _LEAST), _MOST, max(room, 2)), 2 * number + 1),
        )
        whole = self._whole = Allocation.unfilled(runtime, _LEAST + nbytes + len(self._after), queue)
        whole.store(0, self._before)
        whole.store(_LEAST + nbytes, self._after)
        self._copy_original(whole, _LEAST)
        assert whole.block is not None
        self.inner = whole.block.part(_LEAST, nbytes or 1)

    def verify(self, kernel: str) -> None:
        """Raise for the write that lies nearest to the data."""
        parameter, size = self.parameters[0], self._nbytes
        zones = [("past the end of", size, self._after, 0), ("before the start of", -_LEAST, self._before, -1)]
        if self._is_input:
            original = self._copy_original(Allocation.unfilled(self._runtime, size, self._queue), 0)
            zones.append(("into its input,", 0, self._read(original, 0, size), 0))
        for where, start, expected, nearest in zones:
            changed = np.flatnonzero(self._read(self._whole, _LEAST + start, len(expected)) != expected)
            if len(changed):
                step = _element_size(parameter)
                index = (start + int(changed[nearest])) // step
                raise DeviceError(
                    f"{kernel} wrote {where} parameter {parameter.index + 1} '{parameter.name}', at index {index} "
                    f"(byte offset {index * step}); it has {size // step} elements ({size} bytes)"
                )

    def commit(self) -> None:
        if not self._is_input:
            self._copy(self._buffer, self._offset, self._whole.owned, _LEAST)

    @property
    def _is_input(self) -> bool:
        return all(parameter.direction is Direction.Input or not parameter.writable for parameter in self.parameters)

    def _copy(self, target: Owned, target_offset: int, source: Owned, offset: int) -> None:
        if self._nbytes:
            self._queue.enqueue(blocks.copy(self._runtime, target, target_offset, source, offset, self._nbytes))

    def _copy_original(self, target: Allocation, offset: int) -> Allocation:
        enqueue(self._queue, [(target, WRITE)], lambda: self._copy(target.owned, offset, self._buffer, self._offset))
        return target

    def _read(self, allocation: Allocation, offset: int, nbytes: int) -> HostArray:
        raw = host_bytes(nbytes)
        allocation.read(self._queue, offset, raw)
        return raw


def _element_size(parameter: Parameter) -> int:
    return parameter.element.size if parameter.element else 1


def _pattern(nbytes: int, number: int) -> HostArray:
    """Bytes that differ from zone to zone, so that copying one into another shows.

    Read as reals they are of moderate size, so that adding to one or scaling it shows too.
    """
    period = np.full(2 * 251, 0x40, np.uint8)
    period[::2] = 1 + (np.arange(251) * 97 + 89 * number) % 251
    return np.tile(period, nbytes // len(period) + 1)[:nbytes]
