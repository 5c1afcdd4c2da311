"""Host data that a kernel can reach during one call."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from rawcl import c

from .._driver import quirks
from .._driver.ownership import Owned, Registry, as_argument, new_life
from .._streams.command import Command
from .._streams.marks import Mark
from .._streams.queue import Queue
from .._streams.runtime import Runtime
from .._values.elements import WIDEST, HostArray
from .._values.layout import Layout
from . import parallel
from .allocation import Allocation
from .blocks import Allocator, create_buffer, move
from .host import host_address, host_bytes
from .pool import Pool, with_room
from .staging import LARGE, Pinned, is_staged

_SCRATCH_BYTES = 32 * LARGE


class _Scratch:
    """A small buffer and its bytes on the host, kept from call to call: making one costs more than copying into it."""

    __slots__ = ("argument", "buffer", "moves", "pinned", "raw")

    def __init__(self, runtime: Runtime, size: int) -> None:
        self.pinned = Pinned(runtime, size) if runtime.is_discrete else None
        self.raw = raw = self.pinned.raw if self.pinned else host_bytes(size)
        if self.pinned:
            self.buffer = create_buffer(runtime, c.CL_MEM_READ_WRITE, size)
        else:
            self.buffer = create_buffer(runtime, c.CL_MEM_USE_HOST_PTR, size, host_address(raw), raw)
        self.argument = as_argument(self.buffer.address)
        self.moves: list[Command] = []  # its last upload and download


class _Range:
    """The bytes of a user's array that a buffer covers. It lasts until that buffer has been released."""

    __slots__ = ("__weakref__", "array", "buffer", "end", "start", "terms")

    def __init__(self, array: HostArray, start: int, end: int, terms: object) -> None:
        self.array, self.start, self.end = array, start, end
        self.terms = start, end, terms  # Where these are equal, one buffer can serve both.
        self.buffer: Callable[[], Owned | None] = type(None)


_wrapped = Registry()  # the ranges of all threads and contexts


class Staged:
    """One argument on the device: in a `buffer` that only this call uses, or in an `allocation`.

    `raw` is where its bytes are on the host. `upload` goes before the launch, and `download` after it for an output.
    """

    __slots__ = ("allocation", "argument", "buffer", "download", "extent", "layout", "raw", "scratch", "upload")

    def __init__(self, layout: Layout, raw: Any, buffer: Owned | None, argument: bytes = b"") -> None:
        self.layout, self.extent, self.raw, self.buffer, self.argument = layout, layout.extent, raw, buffer, argument
        self.allocation: Allocation | None = None
        self.upload: Command | None = None
        self.download: Command | None = None
        self.scratch: object = None  # It keeps a `_Scratch` from the next borrower.

    def start_read(self, queue: Queue) -> tuple[Mark, Callable[[], object] | None]:
        """Bring an output in an allocation to the host, as `Allocation.start_read` does."""
        assert self.allocation is not None
        if self.raw is not None:  # One buffer was given for two parameters.
            return queue.mark(), None
        self.raw = host_bytes(self.layout.nbytes)
        return self.allocation.start_read(queue, 0, self.raw)

    def result(self) -> HostArray:
        """An output, once it has arrived."""
        layout = self.layout
        return layout.typed(self.raw[: layout.nbytes].copy() if self.scratch else self.raw)


class Transfer:
    """Where the device shares the host's memory, arrays are wrapped where they lie, or copied and wrapped there.

    Otherwise small ones pass through pinned memory in one piece, and the rest is uploaded like any memory.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.shares_memory = not runtime.is_discrete
        self._writes_through = self.shares_memory and quirks.writes_through(runtime.device)
        self._small = LARGE if runtime.is_discrete else 32 << 10 if self._writes_through else 0
        self._scratch: Pool[_Scratch] = Pool(_SCRATCH_BYTES)

    def stage(self, layout: Layout, queue: Queue, waits: bool) -> Staged:
        """A private copy, or zeros. Pinned memory is slow to make, so only a call that `waits` borrows any."""
        if self.keeps(layout.nbytes) and (waits or self.shares_memory):
            staged = self.keep(layout)
            layout.fill(staged.raw)
            if staged.upload:  # It crosses the bus while the host copies the next argument.
                with self._runtime.lock:
                    queue.begin()
                    queue.enqueue(staged.upload)
            return staged
        if self.shares_memory:
            raw = _private_copy(layout)
            address = host_address(raw)
            return self._over(layout, raw, self._cover(address, layout.nbytes, True, raw), address)
        staged = Staged(layout, None, None)
        allocation = staged.allocation = Allocation(self._runtime, layout.nbytes)
        allocation.room = self._runtime.part(Allocator).room_for(layout.nbytes)
        if layout.source is not None:
            # A large upload is over when `prepare` returns, so it can read the caller's array.
            direct = layout.ready and is_staged(self._runtime, layout.nbytes)
            allocation.store(0, layout.source if direct else _private_copy(layout))
        allocation.prepare(queue)
        return staged

    def keeps(self, nbytes: int) -> bool:
        """Whether data of this size passes through a buffer that is kept."""
        return nbytes < self._small

    def keep(self, layout: Layout) -> Staged:
        runtime, nbytes, life = self._runtime, layout.nbytes, new_life()
        size = 1 << (max(nbytes - 1, 0) | 4095).bit_length()
        scratch = self._scratch.take(size, life) or self._scratch.make(size, life, lambda: _Scratch(runtime, size))
        staged = Staged(layout, scratch.raw, scratch.buffer, scratch.argument)
        staged.scratch = scratch, life
        if scratch.pinned and nbytes:
            if not scratch.moves or scratch.moves[0].nbytes != nbytes:
                place = scratch.buffer, 0, nbytes, scratch.pinned.address
                scratch.moves = [move(runtime, kind, *place) for kind in ("upload", "download")]
            staged.upload, staged.download = scratch.moves
        return staged

    def wrap(self, layout: Layout, address: int, writable: bool, queue: Queue, call: object) -> Staged | None:
        """The user's array itself, `layout.source`. `call` is a token that is the same for all arguments of one call.

        OpenCL leaves two buffers over overlapping memory undefined. So this gives None, and the caller copies, while
        any other buffer of the process covers some of these bytes and cannot serve here too.
        """
        array = layout.source
        assert array is not None
        # Writers need one queue to keep them in order. A driver's own copy may be out of date for another call.
        terms = self, queue if writable else None, None if self._writes_through else call
        ours = _Range(array, address, address + layout.nbytes, terms)
        _wrapped.add(ours)  # Before looking, so that of two threads at least one sees the other.
        others = [one for one in _wrapped.items() if one.start < ours.end and address < one.end and one is not ours]
        for other in others:
            if other.terms == ours.terms and (buffer := other.buffer()):
                return self._over(layout, array, buffer, address)
        if others:
            return None
        ours.buffer = weakref.ref(buffer := self._cover(address, layout.nbytes, writable, ours))
        return self._over(layout, array, buffer, address)

    def release(self) -> None:
        self._scratch.release()

    def _cover(self, address: int, nbytes: int, writable: bool, keep: object) -> Owned:
        """A buffer over host memory. It is released as soon as it is dropped, which frees that memory for another."""
        if not nbytes:  # OpenCL has no empty buffer.
            return create_buffer(self._runtime, c.CL_MEM_READ_WRITE, WIDEST)
        # Intel's GPUs cannot pin read-only pages for writing.
        flags = c.CL_MEM_USE_HOST_PTR | (c.CL_MEM_READ_WRITE if writable else c.CL_MEM_READ_ONLY)
        return with_room(lambda: create_buffer(self._runtime, flags, nbytes, address, keep, after_work=False))

    def _over(self, layout: Layout, array: HostArray, buffer: Owned, address: int) -> Staged:
        staged = Staged(layout, array, buffer, as_argument(buffer.address))
        if layout.nbytes and not self._writes_through:  # Even here, only a read brings the writes to the host.
            staged.download = move(self._runtime, "download", buffer, 0, layout.nbytes, address)
        return staged


def _private_copy(layout: Layout) -> HostArray:
    raw = host_bytes(layout.nbytes, zeroed=layout.source is None)
    if layout.source is not None:
        parallel.fill(layout, raw)
    return raw
