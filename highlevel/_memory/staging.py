"""Transfers for a device that has memory of its own, through pinned memory where that is faster."""

from __future__ import annotations

import ctypes

import numpy as np

import rawcl
from rawcl import CLBuffer, c

from .._cache import Cache
from .._driver.commands import outs_of
from .._driver.ownership import Owned, new_life
from .._driver.reentry import Lock, UploadLock
from .._streams.command import Command
from .._streams.queue import Queue
from .._streams.runtime import Runtime
from .._streams.timing import Timing, collectors
from .._values.elements import HostArray
from . import parallel
from .blocks import create_buffer, move
from .pool import Pool

LARGE = 2 << 20  # A smaller transfer stays on its stream's queue.
_CHUNKED_BYTES = 16 << 20  # Below this, the driver's own staging is faster than waking threads.
_PINNED_BYTES = 128 << 20


def is_staged(runtime: Runtime, nbytes: int) -> bool:
    """Whether a transfer that this thread starts now goes through `Staging`, which waits for other threads."""
    return nbytes >= LARGE and runtime.is_discrete and runtime.lock.may_wait()


class Pinned:
    """Host memory that the device can reach directly. It is never handed to the user: a forked child cannot read it."""

    __slots__ = ("_downloads", "_mapping", "address", "raw")

    def __init__(self, runtime: Runtime, nbytes: int) -> None:
        buffer = create_buffer(runtime, c.CL_MEM_ALLOC_HOST_PTR, nbytes)
        queue, CL = runtime.spare_queue(), runtime.commands.CL
        handle, both = CLBuffer(buffer.address), c.CL_MAP_READ | c.CL_MAP_WRITE
        address = outs_of(CL.EnqueueMapBuffer(queue.handle, handle, True, both, 0, nbytes), "mapping pinned memory")

        def unmap(_: object) -> None:
            CL.EnqueueUnmapMemObject(queue.handle, handle, address)
            CL.Finish(queue.handle)

        self._mapping = runtime.own(address, unmap, (buffer, queue), after_work=True)
        self.address: int = address
        self.raw = np.frombuffer(rawcl.view(address, nbytes), np.uint8)
        self._downloads: Cache[tuple[int, int, int], Command] = Cache(16)

    def download(self, runtime: Runtime, buffer: Owned, offset: int, nbytes: int) -> Command:
        """The command that reads some bytes of a buffer into this memory. Loops read the same ones again and again."""
        key = buffer.address, offset, nbytes
        return self._downloads[key] or self._downloads.put(
            key, move(runtime, "download", buffer, offset, nbytes, self.address)
        )


class PinnedPool(Pool[Pinned]):
    """For the chunks of large transfers, and for small reads, which take up to twice as long into other memory."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(_PINNED_BYTES)
        self._runtime = runtime

    def borrow(self, size: int, life: object) -> Pinned:
        return self.take(size, life) or self.make(size, life, lambda: Pinned(self._runtime, size))


class Staging:
    """Large transfers. Each direction has a queue, so they overlap each other and kernels.

    A transfer starts when the host has waited for the work that it must follow, and is over when it returns. So those
    queues never wait for another, and no other waits for them.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._queues = {kind: runtime.add_queue(kind) for kind in ("upload", "download")}
        for queue in self._queues.values():
            queue.marks_each_command = True
        self.uploading = UploadLock()
        self._locks = {"upload": self.uploading, "download": Lock()}  # Two at once would only pin more.

    def transfer(self, kind: str, buffer: Owned, offset: int, array: HostArray, on_behalf_of: Queue) -> None:
        """An "upload" of a contiguous array, or a "download" into it."""
        runtime, queue, address = self._runtime, self._queues[kind], array.ctypes.data
        timing, timed = Timing(kind, kind, queue, on_behalf_of), bool(collectors)
        in_chunks = array.nbytes >= _CHUNKED_BYTES

        def carry(start: int, size: int, place: int) -> None:
            command = move(runtime, kind, buffer, offset + start, size, place)
            with runtime.lock:  # PoCL can crash if two threads enqueue on one buffer at once.
                queue.set_timed(timed)
                wait = queue.enqueue_last(command, timing, deaf=in_chunks)  # Polling keeps the GIL from the others.
            wait()

        def move_chunk(start: int, size: int) -> None:
            pinned = free.pop()
            if kind == "upload":
                ctypes.memmove(pinned.address, address + start, size)
                carry(start, size, pinned.address)
            else:
                carry(start, size, pinned.address)
                ctypes.memmove(address + start, pinned.address, size)
            free.append(pinned)

        with self._locks[kind]:
            lives = [new_life() for _ in range(parallel.THREADS if in_chunks else 0)]
            free = [runtime.part(PinnedPool).borrow(parallel.CHUNK, life) for life in lives]
            try:
                if in_chunks:
                    parallel.in_chunks(array.nbytes, move_chunk)
                else:
                    carry(0, array.nbytes, address)
            except BaseException:  # A command may have been enqueued, and not waited for.
                queue.hold((lives, buffer, array))
                queue.mark()._block()
                raise

    def release(self) -> None:
        """Its queues go with the context's others."""
