"""Bytes on a device: when they get there, and how work on them is kept in the program's order."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Collection
from threading import get_ident
from typing import Any, Protocol, TypeVar

import numpy as np

from .._driver.ownership import Owned, new_life
from .._errors import Error, UnloadedError
from .._streams.marks import Mark
from .._streams.queue import Queue
from .._streams.recording import Recording
from .._streams.runtime import Runtime
from .._values.elements import WIDEST, HostArray
from . import blocks, parallel
from .blocks import Allocator, Block
from .host import host_address
from .staging import LARGE, PinnedPool, Staging, is_staged

Result = TypeVar("Result")

# What a command does to memory. MAY_WRITE is ordered as a write, and leaves the statuses as they are.
READ, MAY_WRITE, WRITE = range(3)
UNINITIALIZED, SYNCHRONIZED, UNSYNCHRONIZED = "Uninitialized", "Synchronized", "Unsynchronized"
_NOT_READY = (False, False, False)
_is_free_for = Block.is_free_for


class Claimant(Protocol):
    """Work that has been put off. It must be done before other work uses the memory that it claims."""

    runner: int  # the thread that is busy with it, which its claims do not hold up
    written: Collection[Allocation]  # The rest of its memory it only reads.

    def settle(self, allocation: Allocation, writes: bool) -> None:
        """Do the work that must come before that read or write, and drop the claims that it no longer needs."""


class Allocation:
    """Nothing is allocated, zeroed or uploaded before the device needs it. From then on, its contents are there.

    `ready` has, for each kind of access, the span of commands in which that access needs no call of `use`. Any change
    of the allocation's state resets it. The statuses are only labels for OpenCLLink's queries.
    """

    __slots__ = (
        "_life",
        "_read_version",
        "awaits_replay",
        "block",
        "claims",
        "device_status",
        "host_status",
        "is_bound",
        "is_released",
        "is_svm",
        "nbytes",
        "needs_clearing",
        "note",
        "pending",
        "ready",
        "room",
        "runtime",
        "version",
    )

    def __init__(self, runtime: Runtime, nbytes: int) -> None:
        """Zeros, in a buffer of just this size."""
        if nbytes > runtime.device.max_allocation_size:
            blocks.check_size(runtime.device, nbytes)
        self.runtime, self.nbytes = runtime, nbytes
        self.room = nbytes  # the size of its buffer
        self.block: Block | None = None
        self.ready: list[object] = [False, False, False]
        self.pending: list[Any] = []  # host data that is yet to be uploaded: each an offset, and bytes that stay
        self.claims: set[Claimant] | None = None  # work that is put off
        self.host_status = self.device_status = UNINITIALIZED
        self.needs_clearing = True
        self.awaits_replay = False  # It was made in a recording, and has no contents before that has run.
        self.is_bound = False  # The host side is the user's array, which only an explicit copy brings up to date.
        self.is_svm = self.is_released = False
        self.version = self._read_version = 0  # It changes when the contents may, provided that `ready` was emptied.
        self._life: object = None
        self.note: Any = None  # what a higher part knows of the contents at some version

    @classmethod
    def unfilled(cls, runtime: Runtime, nbytes: int, queue: Queue | Recording) -> Allocation:
        """Memory that the next commands on this queue will fill. It may reuse a buffer that is a little larger."""
        made = cls(runtime, nbytes)
        made.needs_clearing = False
        allocator = runtime.part(Allocator)
        made.room = room = allocator.room_for(nbytes)
        span = queue.span
        if span is None:
            made.made_for(queue)
        elif block := allocator.pool.take(room, life := new_life(), _is_free_for, queue):
            made.block, made._life, made.device_status = block, life, SYNCHRONIZED
            if block.write is span:  # Its last owner was written in this very span, so `use` has nothing to order.
                made.ready, made.host_status = [span, span, span], UNSYNCHRONIZED
        return made

    @property
    def is_lent(self) -> bool:
        return self.block is not None and self.block.lent

    @property
    def owned(self) -> Owned:
        """The device's object. The caller holds the lock, and `use` has succeeded."""
        assert self.block is not None
        return self.block.owned

    def made_for(self, queue: Queue | Recording) -> None:
        if isinstance(queue, Recording):
            queue.made.append(self)
            self.awaits_replay = True

    def lose_contents(self) -> None:
        """For memory that should have been filled and was not. Every use raises, until all of it is set."""
        self.awaits_replay, self.pending = True, []
        self.ready[:] = _NOT_READY

    def require(self) -> None:
        if not self.runtime.is_open:
            self.runtime.refuse("this memory's context")
        if self.is_released:
            raise UnloadedError("this memory was unloaded")

    def require_contents(self) -> None:
        self.require()
        if self.awaits_replay:
            raise Error(
                "this was made inside a recording, and has no contents before the graph has been called; "
                "or it was made by a fused function's source(), or by a fused call that failed or was interrupted"
            )

    def watch_writes(self) -> None:
        """Have the next write change the version and the statuses. The caller holds the lock."""
        self.ready[MAY_WRITE] = self.ready[WRITE] = False
        self._read_version = self.version

    def note_host_is_current(self) -> None:
        """Mark the host's side as up to date after a whole download, unless another thread has written since."""
        if self._read_version == self.version:
            self.host_status = SYNCHRONIZED

    def claim(self, claimant: Claimant) -> None:
        """Have later work, from any thread, call `claimant.settle` first, unless both only read."""
        with self.runtime.lock:
            if self.claims is None:
                self.claims = set()
            self.claims.add(claimant)
            self.ready = [self not in claimant.written and self.ready[READ], False, False]

    def unclaim(self, claimant: Claimant) -> None:
        if self.claims:
            self.claims.discard(claimant)

    def settle(self, access: int) -> None:
        """Have the work done that was put off and must come first. The lock is not held."""
        for claimant in self.claims.copy() if self.claims else ():
            if (access or self in claimant.written) and claimant.runner != get_ident():
                claimant.settle(self, access != READ)

    def use(self, queue: Any, access: int) -> bool:
        """Make it ready for the queue's next commands. The caller holds the lock, and has begun the queue.

        This never waits. False means that `prepare`, which may, must come first.
        """
        is_claimed = will_be_written = False
        for claimant in self.claims.copy() if self.claims else ():  # A claim may end at any moment.
            is_claimed, will_be_written = True, will_be_written or self in claimant.written
            if (access or self in claimant.written) and claimant.runner != get_ident():
                return False
        if queue.records:
            self.require()
            queue.note_use(self, access, access == WRITE)
            return self.block is not None
        behind = self.block is None or self.pending or self.needs_clearing or self.awaits_replay
        if behind and not self._catch_up(queue):
            return False
        block: Any = self.block
        if (block.write is queue.span and not block.lent) or queue.use(block, access != READ):
            if not is_claimed:
                self.ready[: access + 1] = (queue.span,) * (access + 1)
            elif not will_be_written:
                self.ready[READ] = queue.span
        if access:
            self.version += 1
            if access == WRITE:
                self.host_status = UNSYNCHRONIZED
        return True

    def prepare(self, queue: Queue | Recording, access: int = READ) -> None:
        """Do what `use` cannot: settle claims, allocate, and make large uploads."""
        self.settle(access)
        runtime, staged = self.runtime, is_staged(self.runtime, self.nbytes)
        if self.block is None:
            self._allocate(queue, staged)
        while self.pending and isinstance(queue, Queue):
            with runtime.lock:
                queue.begin()
                if self._is_large(self.nbytes):
                    runtime.part(Staging).uploading.refuse_endless_wait(self, holds_context=not staged)
                if self._catch_up(queue, in_one_piece=not staged):
                    return
                assert self.block is not None
                runtime.end_span()
                events = [span.ending() for span in self.block.before(writes=True)]
                events += [runtime.default.mark()] if self.block.lent else []
                pending, first, buffer, life = self.pending, self.pending[0], self.owned, self._life
            for event in events:
                event._wait()
            self._upload_large(pending, first, buffer, queue)
            del life  # Until here, the block could not go to another owner.

    def store(self, offset: int, raw: HostArray) -> None:
        """Take host data that nobody will change. It is uploaded at the next use."""
        self.settle(WRITE)
        with self.runtime.lock:
            self.require()
            self.ready[:] = _NOT_READY
            self.version += 1
            if raw.nbytes == self.nbytes:
                self.pending, self.needs_clearing, self.awaits_replay = [(0, raw)], False, False
                self.host_status = SYNCHRONIZED
                if self.device_status == SYNCHRONIZED:
                    self.device_status = UNSYNCHRONIZED
            else:
                self.pending.append((offset, raw))
                self.host_status = UNSYNCHRONIZED

    def start_read(
        self, queue: Queue, offset: int, raw: HostArray, *, later: bool = False
    ) -> tuple[Mark, Callable[[], object] | None]:
        """Start to download into a contiguous array. It gives an event, and what is left to do once that is done.

        The caller keeps the array alive until then. With `later`, it will go on using the memory meanwhile.
        """
        self.settle(READ)
        runtime, nbytes = self.runtime, raw.nbytes
        is_large = is_staged(runtime, nbytes)
        if is_large and later and not self._is_on_host():
            return self.copy_of(queue, offset, nbytes).start_read(queue, 0, raw)
        while True:
            with runtime.lock:
                self.require()
                if (self.pending or self.needs_clearing) and self._is_on_host():
                    self.watch_writes()
                    source = self.pending[0][1] if self.pending else None
                    return queue.mark(), functools.partial(_copy_on_host, raw, source, offset)
                queue.begin()
                if self.use(queue, READ):
                    self.watch_writes()
                    if not nbytes:
                        return queue.mark(), None
                    if is_large:
                        held = self.owned, self._life, self.version
                        return queue.mark(), functools.partial(self._download_large, queue, offset, raw, held)
                    command = blocks.move(runtime, "download", self.owned, offset, nbytes, host_address(raw))
                    try:
                        return queue.enqueue_with_event(command), None
                    except BaseException:
                        queue.hold(raw, nbytes)
                        raise
            self.prepare(queue)

    def read(self, queue: Queue, offset: int, raw: HostArray, *, later: bool = False) -> None:
        """Download, and wait."""
        try:
            if 0 < raw.nbytes < LARGE and self.ready[READ] is queue.span and self._read_at_once(queue, offset, raw):
                return
            event, finish = self.start_read(queue, offset, raw, later=later)
            event._wait()
        except BaseException:  # Ctrl-C, above all: the device may yet write into the array.
            queue.hold(raw, raw.nbytes)
            raise
        if finish:
            finish()

    def fill(self, queue: Queue | Recording, pattern: bytes, offset: int, nbytes: int) -> None:
        """Repeat a pattern of any size."""
        size, runtime = len(pattern), self.runtime

        def commands() -> None:
            buffer = self.owned
            if size <= WIDEST and not size & (size - 1) and not offset % size:
                steps = blocks.fills(runtime, buffer, pattern, offset, nbytes)
            else:  # OpenCL fills only with patterns the size of its own types. So upload one, and double it.
                steps = [blocks.move(runtime, "upload", buffer, offset, size, host_address(first))] if nbytes else []
                for done in (size << step for step in range(max(nbytes // size - 1, 0).bit_length())):
                    steps.append(blocks.copy(runtime, buffer, offset + done, buffer, offset, min(done, nbytes - done)))
            try:
                for step in steps:
                    queue.enqueue(step)
            finally:
                if steps and steps[0].kind == "upload":
                    queue.hold(first)

        first = np.frombuffer(pattern, np.uint8)
        enqueue(queue, [(self, WRITE)], commands)

    def copy_from(
        self, queue: Queue | Recording, target_offset: int, source: Allocation, offset: int, nbytes: int
    ) -> None:
        source = source.as_buffer(queue)
        may_overlap = source is self or (source.is_lent and self.is_lent)  # One buffer may have been adopted twice.
        if may_overlap and (source is not self or abs(offset - target_offset) < nbytes):  # OpenCL refuses an overlap.
            source, offset = source.copy_of(queue, offset, nbytes), 0

        def command() -> None:
            if nbytes:
                queue.enqueue(blocks.copy(self.runtime, self.owned, target_offset, source.owned, offset, nbytes))

        enqueue(queue, [(source, READ), (self, WRITE)], command)

    def copy_of(self, queue: Queue | Recording, offset: int, nbytes: int) -> Allocation:
        made = Allocation.unfilled(self.runtime, nbytes, queue)
        made.copy_from(queue, 0, self, offset, nbytes)
        return made

    def as_buffer(self, queue: Queue | Recording) -> Allocation:
        """The contents in a buffer. An image has to make one."""
        return self

    def adopt(self, owned: Owned) -> None:
        """Stand for another binding's buffer."""
        self.block, self.needs_clearing = Block(self.runtime, owned, self.nbytes), False
        self.block.lent = True
        self.host_status, self.device_status = UNSYNCHRONIZED, SYNCHRONIZED

    def lend(self, queue: Queue) -> Block:
        """Hand the buffer to another binding, whose uses we will not see. It is never reused afterwards."""

        def give_away() -> tuple[Block, bool]:
            block = self.block
            assert block is not None
            was_lent, block.lent = block.lent, True
            self.ready[:] = _NOT_READY
            block.give_away()
            if not was_lent and queue is not self.runtime.default:
                self.runtime.default.follow(queue.mark())
            return block, was_lent

        block, was_lent = enqueue(queue, [(self, READ if self.is_lent else MAY_WRITE)], give_away)
        if not was_lent:
            queue.finish()  # The borrower may use a queue of its own, and must find our work done.
        return block

    def release(self) -> None:
        with self.runtime.lock:
            if self.block is not None and (self._life is None or self.block.lent):
                self.block.release()
            self.is_released, self.block, self._life, self.pending = True, None, None, []
            self.ready[:] = _NOT_READY

    def _read_at_once(self, queue: Queue, offset: int, raw: HostArray) -> bool:
        """The short way of most reads, which are not large, and of what this stream has just made."""
        runtime, nbytes, address = self.runtime, raw.nbytes, host_address(raw)
        life = new_life() if runtime.is_discrete else None
        pinned = None if life is None else runtime.part(PinnedPool).borrow(LARGE, life)
        try:
            with runtime.lock:
                if self.ready[READ] is not queue.span:
                    return False
                self.watch_writes()
                if pinned:
                    wait = queue.enqueue_last(pinned.download(runtime, self.owned, offset, nbytes))
                else:
                    wait = queue.enqueue_last(blocks.move(runtime, "download", self.owned, offset, nbytes, address))
            wait()
        except BaseException:
            queue.hold((pinned, life))
            raise
        if pinned:
            ctypes.memmove(address, pinned.address, nbytes)
        return True

    def _is_large(self, nbytes: int) -> bool:
        return nbytes >= LARGE and self.runtime.is_discrete

    def _is_on_host(self) -> bool:
        """Whether the contents are one snapshot that has not been uploaded, or zeros that have not been written."""
        pending = self.pending.copy()
        if not pending:
            return self.needs_clearing and not self.awaits_replay
        return len(pending) == 1 and pending[0][1].nbytes == self.nbytes

    def _allocate(self, queue: object, staged: bool) -> None:
        runtime, life = self.runtime, None if self.is_svm else new_life()
        self.require()
        allocator = runtime.part(Allocator)
        if self.pending and staged:
            queue = None  # The host would have to wait for a block that is in use, even on this queue.
            runtime.end_span()  # Only a span that has ended can be seen to be done.
        if life is None:
            block = allocator.make_svm(self.room)
        else:
            block = allocator.pool.take(self.room, life, _is_free_for, queue) or allocator.make(self.room, life)
        with runtime.lock:
            self.require()
            if self.block is None:
                self.block, self._life = block, life

    def _catch_up(self, queue: Queue, in_one_piece: bool = False) -> bool:
        """Enqueue what the device lacks, as far as that needs no wait."""
        self.require_contents()
        runtime, block = self.runtime, self.block
        if block is None:
            if self.is_svm or (self.pending and self._is_large(self.nbytes)):
                return False
            life = new_life()
            if (block := runtime.part(Allocator).pool.take(self.room, life, _is_free_for, queue)) is None:
                return False
            self.block, self._life = block, life
        if self.needs_clearing:
            queue.use(block, True)
            if block.clearing is None:
                block.clearing = blocks.fills(runtime, block.owned, b"\0", 0, self.room)
            for command in block.clearing:
                queue.enqueue(command)
            self.needs_clearing = False
        while pending := self.pending:
            offset, raw = first = pending[0]
            if self._is_large(raw.nbytes) and not in_one_piece:
                return False
            if raw.nbytes:
                queue.use(block, True)
                try:
                    queue.enqueue(blocks.move(runtime, "upload", block.owned, offset, raw.nbytes, host_address(raw)))
                finally:
                    queue.hold(raw, raw.nbytes)
            if pending and pending[0] is first:
                del pending[0]
        self.device_status = SYNCHRONIZED
        return True

    def _upload_large(self, pending: list[Any], first: tuple[int, HostArray], buffer: Owned, queue: Queue) -> None:
        staging = self.runtime.part(Staging)
        with staging.uploading:
            if pending is self.pending and pending and pending[0] is first:  # Another thread may have been quicker.
                staging.uploading.run(self, lambda: staging.transfer("upload", buffer, first[0], first[1], queue))
                del pending[0]
                if not self.pending:
                    self.device_status = SYNCHRONIZED

    def _download_large(self, queue: Queue, offset: int, raw: HostArray, held: tuple[Owned, object, int]) -> None:
        self.runtime.part(Staging).transfer("download", held[0], offset, raw, queue)
        if self.version != held[2]:  # Another thread may have written during the transfer. So read a copy instead.
            self.read(queue, offset, raw, later=True)


def enqueue(
    queue: Queue | Recording, uses: Collection[tuple[Allocation, int]], commands: Callable[[], Result]
) -> Result:
    """Make some memory ready, and enqueue commands on it with no other thread's work in between."""
    while True:
        with queue.runtime.lock:
            queue.begin()
            for allocation, access in uses:
                if not allocation.use(queue, access):
                    break
            else:
                return commands()
        for allocation, access in uses:
            allocation.prepare(queue, access)


def _copy_on_host(target: HostArray, source: HostArray | None, offset: int) -> None:
    if source is None:
        ctypes.memset(host_address(target), 0, target.nbytes)
    elif target.nbytes:
        parallel.copy(host_address(target), host_address(source) + offset, target.nbytes)
