"""Checked mode: a kernel runs on copies of its buffers, each between two zones of known bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rawcl import CL, CLBuffer, c

from .._data.memory import Memory
from .._errors import DeviceError
from .._kernels.signature import Parameter
from .._runtime.driver import checked
from .._runtime.ownership import Owned, own
from .._runtime.pools import host_bytes, with_room
from .._runtime.transfer import Staged, Transfer
from .._values.declarations import Direction
from .._values.elements import Array
from .geometry import Range
from .kernel import Enqueue, Kernel

_LEAST, _MOST = 64 << 10, 64 << 20  # bytes in a zone


def launch(kernel: Kernel, sizes: Range, enqueue: Enqueue, values: Sequence[Any]) -> None:
    """Launch with the arguments that were sent, and wait. After a stray write, no buffer has changed."""
    threads = math.prod(sizes.threads)
    copies: dict[int, _Guarded] = {}  # A buffer that is given twice is guarded once.
    for slot, value in zip(kernel.slots, values, strict=True):
        if isinstance(value, Staged):
            buffer, nbytes = value.buffer, value.layout.nbytes
        elif isinstance(value, Memory) and not value._storage.svm:  # A copy of SVM would have other addresses.
            buffer, nbytes = value._buffer(), value.nbytes
        else:
            continue
        if buffer.address not in copies:
            # A kernel that overruns does so mostly by its own length, or by the threads that it was given.
            reach = max(nbytes, threads * _element_size(slot.parameter))
            copies[buffer.address] = _Guarded(kernel.context._transfer, buffer, nbytes, reach, len(copies))
        copies[buffer.address].parameters.append(slot.parameter)
        slot.set_object(copies[buffer.address].inner)
    if code := enqueue(None):
        raise kernel.failure(code)
    for copy in copies.values():
        copy.verify(kernel.name)
    for copy in copies.values():
        copy.commit()


class _Guarded:
    def __init__(self, transfer: Transfer, buffer: Owned, nbytes: int, reach: int, number: int) -> None:
        self.parameters: list[Parameter] = []
        self._transfer, self._buffer, self._nbytes = transfer, buffer, nbytes
        room = transfer.queue.device.max_allocation_size - nbytes - _LEAST
        self._before, self._after = (
            _pattern(_LEAST, 2 * number),
            _pattern(min(max(reach, _LEAST), _MOST, max(room, 2)), 2 * number + 1),
        )
        self._whole = with_room(lambda: transfer.allocate(_LEAST + nbytes + len(self._after)))
        transfer.write(self._whole, 0, self._before)
        transfer.copy(self._whole, _LEAST, buffer, 0, nbytes)
        transfer.write(self._whole, _LEAST + nbytes, self._after)
        region = c.cl_buffer_region(_LEAST, nbytes or 1)
        inner = CL.CreateSubBuffer(CLBuffer(self._whole.address), 0, c.CL_BUFFER_CREATE_TYPE_REGION, region)
        self.inner = own(checked(inner, "making a guarded buffer"), "clReleaseMemObject", self._whole)

    def verify(self, kernel: str) -> None:
        """Raise for the write that lies nearest to the data."""
        parameter, size = self.parameters[0], self._nbytes
        zones = [("past the end of", size, self._after, 0), ("before the start of", -_LEAST, self._before, -1)]
        if self._is_input:
            zones.append(("into its input,", 0, self._read(self._buffer, 0, size), 0))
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
            self._transfer.copy(self._buffer, 0, self._whole, _LEAST, self._nbytes)

    @property
    def _is_input(self) -> bool:
        return all(parameter.direction is Direction.Input or not parameter.writable for parameter in self.parameters)

    def _read(self, buffer: Owned, offset: int, nbytes: int) -> Array:
        raw = host_bytes(nbytes)
        self._transfer.read(buffer, offset, raw)
        return raw


def _element_size(parameter: Parameter) -> int:
    return parameter.element.size if parameter.element else 1


def _pattern(nbytes: int, number: int) -> Array:
    """Bytes that differ from zone to zone, so that copying one into another shows.

    Read as reals they are of moderate size, so that adding to one or scaling it shows too.
    """
    period = np.full(2 * 251, 0x40, np.uint8)
    period[::2] = 1 + (np.arange(251) * 97 + 89 * number) % 251
    return np.tile(period, nbytes // len(period) + 1)[:nbytes]
