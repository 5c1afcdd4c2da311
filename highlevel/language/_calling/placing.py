"""Where a call's arrays are on the device. NumPy's get there for the call, and what the kernel writes gets back."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..._calls.arrays import share_memory
from ..._calls.hostdata import Read
from ..._data.memory import Memory
from ..._data.strided import Strided, outline
from ..._driver import quirks
from ..._errors import ArgumentError, UnloadedError
from ..._launch.geometry import Sizes
from ..._memory.allocation import Allocation
from ..._memory.blocks import Allocator
from ..._memory.host import host_bytes
from ..._memory.transfer import Transfer
from ..._streams.queue import Queue
from ..._streams.runtime import Runtime
from ..._values.elements import SCALARS, DType, Element, HostArray
from ..._values.layout import Layout
from ...array._core.shapes import c_strides, overlaps_itself
from .._tree import Storage

_BYTE = Element(SCALARS["uchar"])
_SNAPSHOT_BYTES = 1 << 16  # Inputs this small are copied where that saves the call from waiting.


class Placed(NamedTuple):
    """An array on the device. The offset and the strides count elements, or for records bytes."""

    allocation: Allocation | None  # None where only a kernel's text is wanted
    offset: int
    shape: Sizes
    strides: Sizes


def unit_of(storage: Storage) -> int:
    """The bytes that its offset and its strides count."""
    return 1 if storage.has_fields else storage.dtype.itemsize


def alignment_of(dtype: DType) -> int:
    """That which the kernel counts on, for the start of each element."""
    if dtype.names is None:
        return dtype.base.itemsize
    sizes = [alignment_of(dtype[name].base) for name in dtype.names]
    return max([one for one in (1, 2, 4, 8, 16) if one <= max(sizes, default=1) and not dtype.itemsize % one])


def on_device(runtime: Runtime, storage: Storage, array: Strided | Memory, is_written: bool) -> Placed:
    allocation, unit = array._allocation, unit_of(storage)
    try:
        allocation.require()
    except UnloadedError as error:
        raise UnloadedError(f"'{storage.name}': {error}") from None
    if allocation.runtime is not runtime:
        raise ArgumentError(
            f"'{storage.name}' belongs to another context than the call, which is in {runtime.context()!r}: "
            "copy it over with to_device() or set()"
        )
    if isinstance(array, Memory):
        if array._offset % alignment_of(storage.dtype):
            raise ArgumentError(f"'{storage.name}' starts at byte {array._offset}, which is not aligned: pass a copy()")
        strides = tuple(one * storage.dtype.itemsize // unit for one in c_strides(array._shape))
        return Placed(allocation, array._offset // unit, array._shape, strides)
    if is_written and not array._writable:
        raise ArgumentError(
            f"the kernel writes to '{storage.name}', which is a scalar or a read-only view: pass xp.array() of it"
        )
    scale = storage.dtype.itemsize // unit
    return Placed(allocation, array._offset * scale, array._shape, tuple(one * scale for one in array._strides))


def overlap(left: Any, right: Any) -> str:
    """ "same", "partly" or "", as `must_run_in_order` asks."""
    if isinstance(left, np.ndarray) != isinstance(right, np.ndarray):
        return ""
    if not isinstance(left, np.ndarray):
        if left._allocation is not right._allocation:
            return ""
        left, right = outline(left), outline(right)
    if not share_memory(left, right):
        return ""
    keys = [(one.__array_interface__["data"][0], one.shape, one.strides, one.itemsize) for one in (left, right)]
    return "same" if keys[0] == keys[1] else "partly"


class HostArrays:
    """Those of one call. Only a call that `waits` may let the device use them where they lie."""

    def __init__(
        self, runtime: Runtime, queue: Queue, arrays: dict[Storage, HostArray], written: Sequence[Storage], waits: bool
    ) -> None:
        self._runtime, self._queue, self._arrays = runtime, queue, arrays
        self._written = [one for one in arrays if one in written]
        for storage in self._written:
            array = arrays[storage]
            if not array.flags.writeable or overlaps_itself(array.shape, array.strides):
                raise ArgumentError(
                    f"the kernel writes to '{storage.name}', which is read-only or has elements that overlap: "
                    "pass a copy()"
                )
        self.nbytes = sum(one.nbytes for one in arrays.values())
        self.must_wait = waits and (bool(self._written) or self.nbytes > _SNAPSHOT_BYTES)
        self.placed: dict[Storage, Placed] = {}
        self._downloads: list[tuple[Allocation, HostArray]] = []
        self._copies: list[tuple[HostArray, HostArray]] = []  # each of the user's arrays, and where its result arrives
        for group in self._groups():
            self._place(group)

    def start_reads(self) -> list[Read]:
        return [allocation.start_read(self._queue, 0, raw) for allocation, raw in self._downloads]

    def finish(self) -> None:
        for array, result in self._copies:
            np.copyto(array, result)

    def _groups(self) -> list[list[Storage]]:
        """Arrays that share memory with one that is written must do so on the device too."""
        groups = {one: [one] for one in self._arrays}
        for one, other in itertools.combinations(self._arrays, 2):
            is_written = one in self._written or other in self._written
            if is_written and groups[one] is not groups[other] and share_memory(self._arrays[one], self._arrays[other]):
                joined = groups[one] + groups[other]
                groups |= dict.fromkeys(joined, joined)
        return list({id(group): group for group in groups.values()}.values())

    def _place(self, group: list[Storage]) -> None:
        arrays, is_written = [self._arrays[one] for one in group], any(one in self._written for one in group)
        is_usable = all(_is_usable(one, array) for one, array in zip(group, arrays, strict=True))
        if len(group) > 1 and not is_usable:
            names = " and ".join(f"'{one.name}'" for one in group)
            raise ArgumentError(f"{names} overlap, and one is unaligned or byte-swapped: pass a copy()")
        if is_usable and arrays[0].size:
            low, raw = _span(arrays, max(alignment_of(one.dtype) for one in group))
            allocation = self._wrapped(low, raw, is_written)
            if allocation or len(group) > 1 or arrays[0].flags.c_contiguous:
                is_direct = self.must_wait and len(group) == 1 and not group[0].has_fields
                result = raw if is_direct or allocation or not is_written else host_bytes(raw.nbytes)
                if not allocation:
                    allocation = self._uploaded(raw if self.must_wait else raw.copy())
                    self._downloads += [(allocation, result)] * is_written
                for storage, array in zip(group, arrays, strict=True):
                    start, unit = array.__array_interface__["data"][0] - low, unit_of(storage)
                    self.placed[storage] = Placed(
                        allocation, start // unit, array.shape, tuple(x // unit for x in array.strides)
                    )
                    if storage in self._written and result is not raw:
                        self._copies.append((array, np.ndarray(array.shape, array.dtype, result, start, array.strides)))
                return
        [storage], [array] = group, arrays
        raw = host_bytes(array.nbytes)
        np.copyto(packed := np.ndarray(array.shape, storage.dtype, raw), array)
        strides = tuple(one * array.itemsize // unit_of(storage) for one in c_strides(array.shape))
        self.placed[storage] = Placed(allocation := self._uploaded(raw), 0, array.shape, strides)
        if is_written and array.size:
            self._downloads.append((allocation, raw))
            self._copies.append((array, packed))

    def _wrapped(self, address: int, raw: HostArray, is_written: bool) -> Allocation | None:
        runtime, transfer = self._runtime, self._runtime.part(Transfer)
        is_shared = transfer.shares_memory and quirks.writes_through(runtime.device)
        if not (self.must_wait and is_shared and raw.nbytes <= runtime.device.max_allocation_size):
            return None
        staged = transfer.wrap(Layout(raw.shape, _BYTE, raw), address, is_written, self._queue, self)
        if staged is None or staged.buffer is None:
            return None
        allocation = Allocation(runtime, raw.nbytes)
        allocation.adopt(staged.buffer)
        return allocation

    def _uploaded(self, raw: HostArray) -> Allocation:
        allocation = Allocation(self._runtime, raw.nbytes)
        allocation.room = self._runtime.part(Allocator).room_for(-(-raw.nbytes // 4) * 4)  # An atomic takes a word.
        allocation.store(0, raw)
        return allocation


def _is_usable(storage: Storage, array: HostArray) -> bool:
    """Whether a kernel can read its bytes as they are."""
    places = array.__array_interface__["data"][0], *array.strides
    return array.dtype == storage.dtype and not any(one % alignment_of(storage.dtype) for one in places)


def _span(arrays: Sequence[HostArray], alignment: int) -> tuple[int, HostArray]:
    """The address of the bytes that hold them all, and those bytes."""
    lows, highs = [], []
    for array in arrays:
        reaches = [(length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)]
        lows.append(array.__array_interface__["data"][0] + sum(one for one in reaches if one < 0))
        highs.append(lows[-1] + sum(map(abs, reaches)) + array.itemsize)
    low = min(lows) // alignment * alignment
    interface = {"data": (low, False), "shape": (max(highs) - low,), "typestr": "|u1", "version": 3}
    return low, np.asarray(SimpleNamespace(__array_interface__=interface, arrays=arrays))
