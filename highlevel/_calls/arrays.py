"""Arrays as a kernel's arguments. One that is not in C order, or is unaligned, is copied for the launch, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.memory import Memory
from .._data.strided import Strided, outline
from .._errors import ArgumentError
from .._launch.slots import BufferSlot, ParameterSlot
from .._memory.allocation import READ, WRITE
from .._values.elements import HostArray
from .kernel import UserKernel

Copies = list[tuple[Strided, Strided]]  # each array that the kernel may write, with the copy that it is given


def as_memory(kernel: UserKernel, values: Sequence[Any]) -> tuple[Sequence[Any], Copies]:
    """The values with `Memory` in place of each array that is given for a pointer."""
    for parameter in kernel.arrays:
        if isinstance(values[parameter.index], Strided):
            break
    else:
        return values, []
    pointers = [
        (slot, value)
        for slot, value in zip(kernel.slots, values, strict=True)
        if type(slot) is BufferSlot and isinstance(value, (Strided, Memory))
    ]
    arrays = [(slot, value) for slot, value in pointers if isinstance(value, Strided)]
    for slot, array in arrays:
        slot.extent_of(array)  # All errors come before any copy.
        if array._in_place(slot.access == WRITE) is None:
            _check_copyable(kernel, slot, array, pointers)
    replaced = list(values)
    copies: dict[object, Strided] = {}  # Arguments that are the same view share one.
    written: dict[object, tuple[Strided, Strided]] = {}
    for slot, array in arrays:
        if array._in_place(slot.access == WRITE) is None:
            place = _place(array)
            if place not in copies:
                copies[place] = array._packed()
            if slot.access != READ and array._writable:
                written[place] = array, copies[place]
            array = copies[place]
        replaced[slot.parameter.index] = array._in_place(slot.access == WRITE)
    return replaced, list(written.values())


def write_back(copies: Copies) -> None:
    for array, copy in copies:
        array._unpack(copy)


def _place(array: Strided) -> tuple[Any, ...]:
    return array._allocation, array._offset, array._shape, array._strides, array._dtype


def _check_copyable(
    kernel: UserKernel, slot: ParameterSlot, array: Strided, pointers: Sequence[tuple[ParameterSlot, Any]]
) -> None:
    if not array._writable:
        if slot.parameter.index in kernel.returned:
            reason = (
                "it is an output, and a scalar or a read-only view, such as a broadcast one, cannot be written: "
                "pass xp.array() of it, or make the pointer const"
            )
            raise slot.parameter.blame(kernel.name, ArgumentError(reason))
        return
    for other_slot, other in pointers if slot.access != READ else ():
        if other_slot.access == READ or other._allocation is not array._allocation:
            continue
        is_same = isinstance(other, Strided) and _place(other) == _place(array)
        if not is_same and share_memory(outline(array), outline(other)):
            reason = (
                f"its view is copied for the kernel and written back, which would undo the writes to "
                f"'{other_slot.parameter.name}' that overlap it: make one of the pointers const, or pass a copy()"
            )
            raise slot.parameter.blame(kernel.name, ArgumentError(reason))


def share_memory(left: HostArray, right: HostArray) -> bool:
    try:
        return bool(np.shares_memory(left, right, max_work=1 << 20))  # type: ignore[arg-type, unused-ignore]
    except RuntimeError:  # NumPy gave up, so they may.
        return True
