"""Moving bytes between the host and a device that shares its memory."""

from __future__ import annotations

import ctypes
from functools import partial
from typing import Any

from rawcl import CL, CLBuffer, CLResultCode, c

from .._errors import DeviceError
from .._values.elements import WIDEST, Array
from .._values.layout import Layout
from . import parallel, quirks
from .driver import checked, failure, pointer
from .ownership import Owned
from .pools import address_of, host_bytes, with_room
from .queue import Queue

_IDLE_SCRATCH = 8  # of each size
_READ_STEP = 256 << 20  # Ctrl-C is noticed between steps.


class Scratch:
    """A small buffer and its bytes on the host, kept from call to call: making one costs more than copying into it."""

    __slots__ = ("address", "buffer", "keeper", "raw")

    def __init__(self, buffer: Owned, raw: Array, keeper: object = None) -> None:
        self.buffer, self.raw, self.address, self.keeper = buffer, raw, address_of(raw), keeper


class Staged:
    """Host data that a kernel can reach during one call, as `buffer`. `raw` is where its bytes are on the host."""

    __slots__ = ("buffer", "layout", "raw", "scratch", "spent")

    def __init__(self, layout: Layout, buffer: Owned, raw: Any, scratch: Scratch | None = None) -> None:
        self.layout, self.buffer, self.raw, self.scratch, self.spent = layout, buffer, raw, scratch, False


class Transfer:
    """Arrays are wrapped where they lie, and copied only where purity or alignment needs it."""

    shares_memory = True

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self._commands = queue.commands
        self.needs_fetch = not quirks.writes_through(queue.device)
        self._small = 0 if self.needs_fetch else 32 << 10
        self._scratch: dict[int, list[Scratch]] = {}
        # A CPU driver that allocates only at first use has no way to report a failure then.
        self._eager = c.CL_MEM_ALLOC_HOST_PTR if queue.device.type == "CPU" else 0

    def check_size(self, nbytes: int) -> None:
        device = self.queue.device
        if nbytes > device.max_allocation_size:
            raise DeviceError(
                f"{nbytes} bytes are needed in one piece, and {device.name} allows {device.max_allocation_size}",
                CLResultCode.InvalidBufferSize,
            )

    def allocate(self, nbytes: int) -> Owned:
        return self._create(self._eager, nbytes or WIDEST, None)  # OpenCL has no empty buffer.

    def fill(self, buffer: Owned, pattern: bytes, offset: int, nbytes: int) -> None:
        """Repeat a pattern, whose size is a power of two that divides the offset."""
        queue = self.queue.owned
        if nbytes:
            with self.queue.lock:
                result = CL.EnqueueFillBuffer(queue.handle, CLBuffer(buffer.address), pattern, offset, nbytes)
            checked(result, "filling memory")

    def copy(self, target: Owned, target_offset: int, source: Owned, source_offset: int, nbytes: int) -> None:
        queue = self.queue.owned
        if nbytes:
            buffers = CLBuffer(source.address), CLBuffer(target.address)
            with self.queue.lock:
                result = CL.EnqueueCopyBuffer(queue.handle, *buffers, source_offset, target_offset, nbytes)
            checked(result, "copying memory")

    def write(self, buffer: Owned, offset: int, raw: Array) -> None:
        """Upload bytes that nobody will change. It may return before they have arrived."""
        if raw.nbytes:
            with self.queue.lock:
                self.queue.make_room()
                try:
                    self._move(self._commands.write, buffer, offset, raw.nbytes, raw.ctypes.data, wait=False)
                finally:
                    self.queue.hold(raw, raw.nbytes)

    def read(self, buffer: Owned, offset: int, raw: Array) -> None:
        """Download, after the work so far."""
        self.queue.finish()
        with self.queue.lock:
            for start in range(0, raw.nbytes, _READ_STEP):
                size = min(_READ_STEP, raw.nbytes - start)
                self._move(self._commands.read, buffer, offset + start, size, raw.ctypes.data + start, wait=True)

    def stage(self, layout: Layout) -> Staged:
        """A private copy for one call."""
        if not self.keeps(layout.nbytes):
            return self._stage_large(layout)
        staged = self.keep(layout)
        layout.fill(staged.raw)
        return staged

    def keeps(self, nbytes: int) -> bool:
        """Whether data of this size passes through a `Scratch`."""
        return nbytes < self._small

    def keep(self, layout: Layout) -> Staged:
        size = 1 << (max(layout.nbytes - 1, 0) | 4095).bit_length()
        try:
            scratch = self._scratch[size].pop()
        except (KeyError, IndexError):
            scratch = with_room(lambda: self._make_scratch(size))
        return Staged(layout, scratch.buffer, scratch.raw, scratch)

    def prepared_moves(self, staged: Staged) -> tuple[Any, Any]:
        """The upload and the download of a `Scratch`, where it needs them. Each takes the place for an event."""
        if self.shares_memory or not staged.scratch:
            return None, None
        place = (self.queue.owned.pointer, staged.buffer.pointer, False, None)
        rest = (pointer(staged.layout.nbytes), pointer(staged.scratch.address), 0, None)
        return partial(self._commands.write, *place, *rest), partial(self._commands.read, *place, *rest)

    def wrap(self, layout: Layout, array: Array, address: int) -> Staged:
        """The array itself for one call."""
        nbytes = layout.nbytes
        return Staged(
            layout, self._create(c.CL_MEM_USE_HOST_PTR, nbytes, address) if nbytes else self.allocate(0), array
        )

    def fetch(self, staged: Staged, event: Any) -> None:
        """Enqueue what brings a kernel's writes to the host. For a wrapped array too, that is a read into it."""
        if staged.layout.nbytes and staged.raw is not None:
            address = staged.scratch.address if staged.scratch else address_of(staged.raw)
            self._move(self._commands.read, staged.buffer, 0, staged.layout.nbytes, address, False, event)

    def collect(self, staged: Staged) -> Array:
        """An output, once the fetch is done."""
        layout = staged.layout
        return layout.typed(staged.raw[: layout.nbytes].copy() if staged.scratch else staged.raw)

    def recycle(self, staged: Staged) -> None:
        """Take back what the device has finished with."""
        if staged.scratch and not staged.spent and self.queue.is_open:
            idle = self._scratch.setdefault(len(staged.raw), [])
            if len(idle) < _IDLE_SCRATCH:
                idle.append(staged.scratch)
        staged.spent = True

    def close(self) -> None:
        """Give up what is kept for reuse."""
        self._scratch.clear()

    def _make_scratch(self, size: int) -> Scratch:
        raw = host_bytes(size)
        return Scratch(self._create(c.CL_MEM_USE_HOST_PTR, size, address_of(raw)), raw)

    def _stage_large(self, layout: Layout) -> Staged:
        raw = host_bytes(layout.nbytes, zeroed=layout.source is None)
        if layout.source is not None:
            parallel.fill(layout, raw)
        return self.wrap(layout, raw, address_of(raw))

    def _create(self, flags: int, nbytes: int, address: int | None) -> Owned:
        code, context = ctypes.c_int32(), self.queue.context
        with self.queue.exclusive:
            handle = self._commands.create_buffer(
                context.pointer, pointer(flags), pointer(nbytes), pointer(address), ctypes.byref(code)
            )
        if not handle:
            raise failure(code.value, f"allocating {nbytes} bytes")
        return Owned(handle, self._commands.release_memory, context)

    def _move(
        self, command: Any, buffer: Owned, offset: int, size: int, address: int, wait: bool, event: Any = None
    ) -> None:
        queue = self.queue.owned
        if code := command(
            queue.pointer, buffer.pointer, wait, pointer(offset), pointer(size), pointer(address), 0, None, event
        ):
            raise failure(code, f"transferring {size} bytes")
