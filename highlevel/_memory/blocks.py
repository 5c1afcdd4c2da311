"""Objects in a device's memory, and the allocator that keeps buffers for reuse."""

from __future__ import annotations

import ctypes
import functools
import math
import os
from typing import Any

from rawcl import CL, CLBuffer, CLResultCode, c

from .. import _limits
from .._driver import quirks
from .._driver.commands import failure, outs_of, pointer
from .._driver.devices import Device
from .._driver.ownership import Owned, as_argument
from .._errors import ArgumentError, DeviceError
from .._streams.command import Command
from .._streams.queue import History
from .._streams.runtime import Runtime
from .._values.elements import WIDEST
from .huge_pages import ask_for_huge_pages
from .parts import Part, Parts
from .pool import Pool, size_class, with_room

_LIMIT_VARIABLE = "HIGHLEVEL_IDLE_MEMORY_MB"


class Block(History):
    """A buffer or an image, with the work that has used it. That outlasts any one owner, so reuse is in order too."""

    def __init__(self, runtime: Runtime, owned: Owned, nbytes: int, svm_address: int = 0) -> None:
        super().__init__()
        self.runtime, self.nbytes, self.svm_address = runtime, nbytes, svm_address
        self.argument = as_argument(owned.address)
        self.clearing: list[Command] | None = None  # the commands that zero it
        self._owned: Owned | None = owned
        self._parts: Parts | None = None
        self.is_reusable = True
        runtime.resources.add(self)

    @property
    def owned(self) -> Owned:
        return self._owned or self.runtime.refuse("this memory's context")

    def part(self, offset: int, nbytes: int) -> Part:
        """For a kernel, under the lock. The offset is a multiple of the device's alignment, except in SVM."""
        if self.svm_address:  # Intel's CPU driver gives a kernel no sub-buffer of SVM.
            return Part(self.svm_address + offset, None, is_svm=True)
        parts = self._parts or self._start_parts()
        part = parts.get(offset, nbytes)
        if parts.is_full:  # It is not reused, since its next owner could make no more sub-buffers.
            self.give_away()
        return part

    def give_away(self) -> None:
        self.is_reusable = False
        self.runtime.part(Allocator).pool.give_away(self)

    def lent_part(self, offset: int, nbytes: int) -> Part:
        """A sub-buffer that lasts as long as the block."""
        return (self._parts or self._start_parts()).lend(offset, nbytes)

    def lacks_room_for_part(self, offset: int, nbytes: int) -> bool:
        return self._parts is not None and self._parts.is_full and not self._parts.has(offset, nbytes)

    def release(self) -> None:
        if self._parts is not None:
            self._parts.release()
        self._owned = self._parts = None

    def _start_parts(self) -> Parts:
        whole = self.owned
        # An adopted sub-buffer cannot have its own.
        outer = int(memory_info(whole.address, c.CL_MEM_ASSOCIATED_MEMOBJECT) or 0) if self.lent else 0
        start = memory_info(whole.address, c.CL_MEM_OFFSET) if outer else 0
        self._parts = Parts(self.runtime, whole, outer or whole.address, start)
        return self._parts


class Allocator:
    """One context's buffers. Each is lent for the life of an object, and then serves the next request of its size."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, device = runtime, runtime.device
        self.alignment = max(device._ask(c.CL_DEVICE_MEM_BASE_ADDR_ALIGN) // 8, 1)
        self.pool: Pool[Block] = Pool(*_idle_limits(device), discard=Block.release)
        # The size of the buffer for a result. A simulator checks accesses against it, so there it has nothing to spare.
        most = 0 if device._simulated else device.max_allocation_size
        self.room_for = functools.lru_cache(256)(lambda nbytes: max(min(size_class(nbytes), most), nbytes))

    def make(self, nbytes: int, life: object) -> Block:
        return self.pool.make(nbytes, life, lambda: self._create(nbytes))

    def make_svm(self, nbytes: int) -> Block:
        return with_room(lambda: self._create_svm(nbytes or WIDEST))

    def release(self) -> None:
        self.pool.release()

    def _create(self, nbytes: int) -> Block:
        runtime = self._runtime
        # Drivers allocate at first use, where a CPU's has no way to report a failure, and a GPU's reports it too late
        # for us to make room. So a CPU's is asked for host memory, and a GPU's buffer is used at once.
        on_cpu = runtime.device.type == "CPU"
        block = Block(runtime, create_buffer(runtime, c.CL_MEM_ALLOC_HOST_PTR * on_cpu, nbytes or WIDEST), nbytes)
        ask_for_huge_pages(runtime, block.owned, nbytes)
        if not runtime.device._shares_host_memory:
            written = CL.EnqueueWriteBuffer(runtime.spare_queue().handle, CLBuffer(block.owned.address), True, 0, b"\0")
            outs_of(written, f"allocating {nbytes} bytes")
        return block

    def _create_svm(self, nbytes: int) -> Block:
        runtime = self._runtime
        context = runtime.handle
        address = CL.SVMAlloc(context.handle, c.CL_MEM_READ_WRITE, nbytes, 0)
        if not address:
            raise DeviceError(f"there is no room for {nbytes} bytes of SVM", CLResultCode.MemObjectAllocationFailure)
        # clSVMFree does not wait for the kernels that use the memory.
        shared = runtime.own(address, lambda _: CL.SVMFree(context.handle, address), after_work=True)
        return Block(runtime, create_buffer(runtime, c.CL_MEM_USE_HOST_PTR, nbytes, address, shared), nbytes, address)


def create_buffer(
    runtime: Runtime, flags: int, nbytes: int, address: int | None = None, parent: object = None, **when: Any
) -> Owned:
    code, context = ctypes.c_int32(), runtime.handle
    handle = runtime.commands.create_buffer(
        context.pointer, pointer(flags), pointer(nbytes), pointer(address), ctypes.byref(code)
    )
    if not handle:
        raise failure(code.value, f"allocating {nbytes} bytes")
    return runtime.own(handle, "clReleaseMemObject", parent, **when)


def check_size(device: Device, nbytes: int) -> None:
    if nbytes > device.max_allocation_size:
        raise DeviceError(
            f"{nbytes} bytes are needed in one piece, and {device.name} allows {device.max_allocation_size}",
            CLResultCode.InvalidBufferSize,
        )


def memory_info(address: int, query: int) -> Any:
    return outs_of(CL.GetMemObjectInfo(CLBuffer(address), query), "describing memory")


def fills(runtime: Runtime, buffer: Owned, pattern: bytes, offset: int, nbytes: int) -> list[Command]:
    """The commands that repeat a pattern, whose size is a power of two that divides the offset."""
    pattern *= max(math.gcd(offset, nbytes, quirks.FILL_PATTERN_BYTES) // len(pattern), 1)
    commands = []
    for start in range(0, nbytes, quirks.FILL_STEP_BYTES):
        size = min(quirks.FILL_STEP_BYTES, nbytes - start)
        arguments = buffer.pointer, pattern, pointer(len(pattern)), pointer(offset + start), pointer(size)
        commands.append(Command(runtime.commands.fill, arguments, "fill", size))
    return commands


def copy(runtime: Runtime, target: Owned, target_offset: int, source: Owned, offset: int, nbytes: int) -> Command:
    arguments = source.pointer, target.pointer, pointer(offset), pointer(target_offset), pointer(nbytes)
    return Command(runtime.commands.copy, arguments, "copy", nbytes)


def move(runtime: Runtime, kind: str, buffer: Owned, offset: int, nbytes: int, address: int) -> Command:
    """An "upload" or a "download" that does not block."""
    function = runtime.commands.write if kind == "upload" else runtime.commands.read
    return Command(function, (buffer.pointer, 0, pointer(offset), pointer(nbytes), pointer(address)), kind, nbytes)


def _idle_limits(device: Device) -> tuple[int, int]:
    """The bytes that may always lie idle, and the most that may while as much is in use."""
    if device._sanitizes:  # After every launch, the search for races goes through every byte of every buffer.
        return 1 << 16, 0
    if text := os.environ.get(_LIMIT_VARIABLE, "").strip():
        if not text.isdecimal():
            raise ArgumentError(f"{_LIMIT_VARIABLE} is a whole number of mebibytes, not {text!r}")
        return int(text) << 20, 0
    share = device.global_memory_size // _limits.IDLE_SHARE
    return (min(_limits.POOL_BYTES, share) if device._shares_host_memory else share), share
