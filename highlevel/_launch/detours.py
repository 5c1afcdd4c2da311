"""Views that start where a device cannot give them to a kernel. They are copied out for the launch, and back.

Other views are too: under the sanitizer, because the simulator knows only where a whole buffer ends, and where their
buffer has no room for another sub-buffer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._data.memory import Memory, over
from .._data.resident import Resident
from .._errors import ArgumentError
from .._memory import blocks
from .._memory.allocation import READ, WRITE, Allocation
from .._streams.command import Command
from .kernel import Kernel
from .slots import BufferSlot, ParameterSlot


class Detour:
    """Some bytes of an allocation, and the memory that stands in for them."""

    def __init__(self, view: Memory, access: int, queue: Any) -> None:
        self.allocation, self.offset, self.nbytes = _place(view)
        self.access = access
        self.stand_in = Allocation.unfilled(self.allocation.runtime, self.nbytes, queue)


def ready(detours: Sequence[Detour], queue: Any) -> bool:
    return all(one.allocation.use(queue, one.access) and one.stand_in.use(queue, WRITE) for one in detours)


def copies_in(detours: Sequence[Detour]) -> list[Command]:
    return [
        blocks.copy(one.stand_in.runtime, one.stand_in.owned, 0, one.allocation.owned, one.offset, one.nbytes)
        for one in detours
    ]


def copies_back(detours: Sequence[Detour]) -> list[Command]:
    return [
        blocks.copy(one.stand_in.runtime, one.allocation.owned, one.offset, one.stand_in.owned, 0, one.nbytes)
        for one in detours
        if one.access != READ
    ]


def with_detours(kernel: Kernel, queue: Any, values: Sequence[Any]) -> tuple[list[Any], list[Detour]]:
    """The values with a stand-in for each unaligned view. Views of the same bytes share one."""
    for slot, value in zip(kernel.slots, values, strict=True):
        if isinstance(value, Resident) and isinstance(slot, ParameterSlot):
            slot.require_here(value)  # Nothing may be prepared on this queue that is unloaded, or in another context.
    memories = [
        (slot, value)
        for slot, value in zip(kernel.slots, values, strict=True)
        if type(slot) is BufferSlot and type(value) is Memory
    ]
    replaced = list(values)
    detours: dict[object, Detour] = {}
    for slot, view in memories:
        is_aligned = view._is_aligned(slot.alignment)
        if is_aligned and not ((kernel.is_sanitized or view._lacks_part()) and _is_apart(view, memories)):
            view._needs_part = True
            continue
        if _place(view) in detours:
            continue
        slot.extent_of(view)  # Its errors come first.
        access = READ
        for other_slot, other in memories:
            if _place(other) == _place(view):
                access = max(access, other_slot.access)
            elif (
                not is_aligned and _overlap(view, other) and (slot.parameter.writable or other_slot.parameter.writable)
            ):
                reason = (
                    f"its view starts at byte {view._offset}, which the device cannot give to a kernel, so it would be "
                    f"copied. But it overlaps '{other_slot.parameter.name}': pass the whole memory and an offset"
                )
                raise slot.parameter.blame(kernel.name, ArgumentError(reason))
        detours[_place(view)] = Detour(view, access, queue)
    for slot, view in memories:
        if detour := detours.get(_place(view)):
            replaced[slot.parameter.index] = over(view._context, detour.stand_in, view._shape, view._dtype)
    return replaced, list(detours.values())


def _is_apart(view: Memory, memories: Sequence[tuple[BufferSlot, Memory]]) -> bool:
    """Whether it is a part of its memory that no other argument overlaps in part."""
    is_part = 0 < view._nbytes < view._allocation.nbytes
    return is_part and not any(_overlap(view, other) and _place(view) != _place(other) for _, other in memories)


def _place(view: Memory) -> tuple[Allocation, int, int]:
    return view._allocation, view._offset, view._nbytes


def _overlap(left: Memory, right: Memory) -> bool:
    start, end = max(left._offset, right._offset), min(left._offset + left._nbytes, right._offset + right._nbytes)
    return left._allocation is right._allocation and start < end
