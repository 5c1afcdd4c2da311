"""Moving bytes between the host and a device that has memory of its own."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

import numpy as np

import rawcl
from rawcl import CL, CLBuffer, c

from .._values.elements import Array
from .._values.layout import Layout
from . import parallel
from .driver import checked, failure
from .ownership import Owned
from .pools import LARGE, Pool, host_bytes, size_class, with_room
from .queue import Queue
from .transfer import Scratch, Staged, Transfer

_PINNED_BYTES = 128 << 20


class _Pinned:
    """Host memory that the device can reach directly. It is never handed to the user: a forked child cannot read it."""

    __slots__ = ("_mapping", "address", "raw")

    def __init__(self, buffer: Owned, queue: Owned, nbytes: int) -> None:
        both, handle = c.CL_MAP_READ | c.CL_MAP_WRITE, CLBuffer(buffer.address)
        address = checked(CL.EnqueueMapBuffer(queue.handle, handle, True, both, 0, nbytes), "mapping pinned memory")
        self._mapping = Owned(
            address, lambda _: CL.EnqueueUnmapMemObject(queue.handle, CLBuffer(buffer.address), address), buffer
        )
        self.address: int = address
        self.raw = np.frombuffer(rawcl.view(address, nbytes), np.uint8)


class StagingTransfer(Transfer):
    """Everything passes through pinned memory: small data in one piece, large data in chunks, by several threads."""

    shares_memory = False

    def __init__(self, queue: Queue) -> None:
        super().__init__(queue)
        self.needs_fetch = True
        self._small = LARGE
        self._chunks: Pool[_Pinned] = Pool(_PINNED_BYTES)
        self._buffers: Pool[Owned] = Pool()

    def write(self, buffer: Owned, offset: int, raw: Array) -> None:
        if raw.nbytes < LARGE:
            super().write(buffer, offset, raw)
        else:
            self._stream(buffer, offset, raw, upload=True)

    def read(self, buffer: Owned, offset: int, raw: Array) -> None:
        if raw.nbytes < LARGE:
            super().read(buffer, offset, raw)
        else:
            self._stream(buffer, offset, raw, upload=False)

    def stage(self, layout: Layout) -> Staged:
        return with_room(lambda: self._upload(layout))

    def collect(self, staged: Staged) -> Array:
        if staged.scratch:
            return super().collect(staged)
        raw = host_bytes(staged.layout.nbytes)
        self._stream(staged.buffer, 0, raw, upload=False)
        return staged.layout.typed(raw)

    def recycle(self, staged: Staged) -> None:
        if not staged.scratch and not staged.spent and self.queue.is_open:
            self._buffers.give(self._size(staged.layout), staged.buffer)
        super().recycle(staged)

    def close(self) -> None:
        super().close()
        self._chunks.clear()
        self._buffers.clear()

    def _upload(self, layout: Layout) -> Staged:
        staged = super().stage(layout)
        if staged.scratch and layout.nbytes:
            with self.queue.lock:
                self._move(self._commands.write, staged.buffer, 0, layout.nbytes, staged.scratch.address, False)
        return staged

    def _make_scratch(self, size: int) -> Scratch:
        pinned = self._pin(size)
        return Scratch(self.allocate(size), pinned.raw, pinned)

    def _size(self, layout: Layout) -> int:
        return min(size_class(layout.nbytes), self.queue.device.max_allocation_size)

    def _stage_large(self, layout: Layout) -> Staged:
        size = self._size(layout)
        buffer = self._buffers.take(size) or self.allocate(size)
        if layout.source is None:
            self.fill(buffer, bytes(4), 0, size - size % 4)
        elif layout.ready:
            self._stream(buffer, 0, layout.source, upload=True)
        else:
            raw = host_bytes(layout.nbytes)
            layout.fill(raw)
            self._stream(buffer, 0, raw, upload=True)
        return Staged(layout, buffer, None)

    def _pin(self, nbytes: int) -> _Pinned:
        self.queue.finish()  # The map below waits too, but Ctrl-C could not end that.
        with self.queue.lock:
            return _Pinned(self._create(c.CL_MEM_ALLOC_HOST_PTR, nbytes, None), self.queue.owned, nbytes)

    def _stream(self, buffer: Owned, offset: int, array: Array, upload: bool) -> None:
        address, commands = array.ctypes.data, self._commands
        count = min(1 if self.queue.serial else parallel.THREADS, -(-array.nbytes // LARGE))
        self.queue.finish()
        free = [self._chunks.take(parallel.CHUNK) or self._pin(parallel.CHUNK) for _ in range(count)]

        enqueueing = threading.Lock()

        def carry(command: Any, start: int, size: int, pinned: _Pinned) -> None:
            done = ctypes.c_void_p()
            with enqueueing:  # PoCL can crash if two threads enqueue on one buffer at once.
                self._move(command, buffer, offset + start, size, pinned.address, False, ctypes.byref(done))
            if code := self.queue.block(done):
                raise failure(code, f"transferring {size} bytes")

        def move(start: int, size: int) -> None:
            pinned = free.pop()
            try:
                if upload:
                    ctypes.memmove(pinned.address, address + start, size)
                    carry(commands.write, start, size, pinned)
                else:
                    carry(commands.read, start, size, pinned)
                    ctypes.memmove(address + start, pinned.address, size)
            finally:
                free.append(pinned)

        with self.queue.lock:  # No other thread's kernel may come between two chunks.
            try:
                parallel.in_chunks(array.nbytes, move, count)
            except BaseException:  # A chunk may have been enqueued, and not waited for.
                self.queue.hold(free)
                raise
        for pinned in free if self.queue.is_open else ():
            self._chunks.give(parallel.CHUNK, pinned)
