"""What kernel calls know of `highlevel.array`, which they must not import."""

from __future__ import annotations

import numpy as np

from .._contexts.context import Context
from .._memory.allocation import Allocation
from .._memory.blocks import Allocator
from .._values.elements import DType, HostArray
from .._values.layout import Shape
from .memory import Memory, unlisted


class Strided:
    """The base of `highlevel.array.Array`: a view of an allocation. The offset and the strides count elements."""

    __slots__ = ("_allocation", "_context", "_dtype", "_memory", "_offset", "_shape", "_strides", "_writable")

    _allocation: Allocation
    _context: Context
    _dtype: DType
    _memory: Memory | None  # It is set at the first use.
    _offset: int
    _shape: Shape
    _strides: Shape
    _writable: bool
    _awaits_memory = False  # Then reading `_allocation` does work, which must not start under a context's lock.

    @property
    def _is_contiguous(self) -> bool:
        return is_packed(self._shape, self._strides)

    def _in_place(self, writes: bool) -> Memory | None:
        """The same elements as `Memory`, if a kernel can be given them where they lie."""
        if writes and not self._writable:
            return None
        try:
            return self._memory
        except AttributeError:
            offset = 0 if 0 in self._shape else self._offset * self._dtype.itemsize
            fits = self._is_contiguous and not (offset and offset % self._context._runtime.part(Allocator).alignment)
            self._memory = unlisted(self._context, self._allocation, self._shape, self._dtype, offset) if fits else None
            return self._memory

    def _packed(self) -> Strided:
        """A copy in C order."""
        raise NotImplementedError

    def _unpack(self, packed: Strided) -> None:
        """Take the values of such a copy."""
        raise NotImplementedError


def is_packed(shape: Shape, strides: Shape) -> bool:
    """Whether the elements follow each other in C order."""
    step = 1
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        if length != 1 and stride != step:
            return 0 in shape
        step *= length
    return True


def outline(data: Strided | Memory) -> HostArray:
    """An array whose addresses are the data's offsets, for NumPy to reason about. It must never be read."""
    size = data._dtype.itemsize
    offset, strides = data._offset, None
    if isinstance(data, Strided):
        offset, strides = offset * size, tuple(stride * size for stride in data._strides)
    interface = {"data": (4096 + offset, True), "shape": data._shape, "strides": strides, "typestr": f"|V{size}"}
    return np.asarray(type("Outline", (), {"__array_interface__": {**interface, "version": 3}})())
