"""A context's command queue: its lock, what its commands still need, and waits that Ctrl-C can end."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import os
import sys
import threading
import time
import weakref
from typing import Any, NoReturn

from rawcl import CL

from .._errors import DeviceError, Error, UnloadedError
from . import quirks
from .devices import Device
from .driver import FORKED, Commands, checked, failure, process
from .interrupts import interruptibly
from .ownership import Owned
from .releasing import Gate, is_behind, settle, turnstile

_POLL_SECONDS = {"CPU": 300e-6, "GPU": 2e-3}  # Polling takes a core from a CPU device, so it stops early there.
_HELD_BYTES = 64 << 20
_HELD_OBJECT_BYTES = 1 << 18  # what each object counts as, at least
_MAIN_THREAD = threading.main_thread().ident

queues: weakref.WeakSet[Queue] = weakref.WeakSet()
_holding: set[Queue] = set()  # A queue that holds something outlives its context, until its work is known to be done.


class Queue:
    """An in-order queue.

    `lock` is held from the first argument of a launch to its enqueueing, and while memory changes its state. `epoch`
    changes with any such state, so a launch that finds it unchanged need not look at its memory again.
    """

    def __init__(self, device: Device, context: Owned, queue: Owned) -> None:
        self.device = device
        self.commands = Commands(context.handle)
        self.serial = quirks.runs_while_waited_for(device)
        self.lock = turnstile.lock if self.serial else threading.RLock()
        # For calls that need the lock only where the driver is not safe for threads.
        self.exclusive: Any = self.lock if self.serial else contextlib.nullcontext()
        self.epoch = 0
        self.prints = False
        self._handles: tuple[Owned, Owned] | None = (context, queue)
        self._held: list[object] = []
        self._held_bytes = 0
        self._poll_seconds = 0 if self.serial else _POLL_SECONDS.get(device.type, 0)
        self.gate = context.gate if isinstance(context.gate, Gate) else None
        if self.gate:
            self.gate.watch(queue.address, self.commands, self.lock)
        queues.add(self)

    @property
    def is_open(self) -> bool:
        return self._handles is not None

    @property
    def context(self) -> Owned:
        return (self._handles or self.refuse())[0]

    @property
    def owned(self) -> Owned:
        return (self._handles or self.refuse())[1]

    def refuse(self, what: str = "the context") -> NoReturn:
        if process.forked:
            raise DeviceError(FORKED)
        raise UnloadedError(f"{what} was closed")

    def hold(self, thing: object, nbytes: int = 0) -> None:
        """Keep something alive until the work enqueued so far is done."""
        with self.lock:
            self._held.append([thing])  # In a list of its own, so that each entry is distinct.
            self._held_bytes += max(nbytes, _HELD_OBJECT_BYTES)
            _holding.add(self)

    def make_room(self) -> None:
        """Wait, if a program that never does has let too much be held."""
        if self._held_bytes > _HELD_BYTES and len(self._held) > 2:
            self.finish()

    def finish(self, event: ctypes.c_void_p | None = None) -> None:
        """Wait for the work so far. The event of the caller's last command, which is released, saves a marker."""
        queue, held = self.owned, None
        if not event or self._held:
            if event:
                self.commands.release_event(event)
            event = ctypes.c_void_p()
            with self.lock:
                held = self._held[:]
                code = self.commands.marker(queue.pointer, 0, None, ctypes.byref(event))
            if code:
                raise failure(code, "waiting for the device")
        code = self._wait(queue, event)
        if code:
            raise failure(code, "running a kernel or a transfer")
        if held:
            self._let_go(held)
        if self.prints:  # A driver may print only at clFinish, and through C's buffered streams.
            with self.lock:
                checked(CL.Finish(queue.handle), "waiting for the device")
            c_library().fflush(None)

    def follow(self, other: Owned, event: Owned) -> None:
        """Let later work wait for an event of another queue. The caller holds the lock."""
        if self.serial:
            checked(interruptibly(lambda: CL.Finish(other.handle)), "running a kernel")
        else:
            checked(CL.Flush(other.handle), "starting a kernel")
            checked(CL.EnqueueBarrierWithWaitList(self.owned.handle, [event.handle]), "ordering two queues")

    def drain(self) -> None:
        """Let go of what is held once it is safe, without waiting. The context has gone, so nobody else will."""

        def finish() -> None:
            with contextlib.suppress(Error):
                self.finish()

        if self._held and self.is_open:
            with contextlib.suppress(RuntimeError):
                _thread.start_new_thread(finish, ())  # A finalizer calls this, and `threading` takes locks.

    def close(self) -> None:
        with self.lock:
            self._handles = None
            self.epoch += 1

    def _let_go(self, held: list[object]) -> None:
        done = {id(thing) for thing in held}
        with self.lock:
            self._held = [thing for thing in self._held if id(thing) not in done]
            if not self._held:
                self._held_bytes = 0
                _holding.discard(self)

    def _wait(self, queue: Owned, event: ctypes.c_void_p) -> int:
        commands = self.commands
        if self.serial:
            with self.lock:
                return interruptibly(lambda: self.block(event, queue))
        if threading.get_ident() != _MAIN_THREAD:  # Only the main thread gets a Ctrl-C.
            return self.block(event, queue)
        status: int = commands.flush(queue.pointer) or commands.poll(event, self._poll_seconds)
        if status > 0:
            return interruptibly(lambda: self.block(event, queue))
        commands.release_event(event)
        return status

    def block(self, event: ctypes.c_void_p, keep: object = None) -> int:
        """Wait for an event, deaf to Ctrl-C, and release it. The waiting thread keeps `keep` alive."""
        code: int = self.commands.wait(1, ctypes.byref(event))
        self.commands.release_event(event)
        return code

    def is_idle_within(self, deadline: float) -> bool:
        if self._handles is None or self.serial:
            return not self._held
        event, queue = ctypes.c_void_p(), self.owned.pointer
        if self.commands.marker(queue, 0, None, ctypes.byref(event)) or self.commands.flush(queue):
            return False
        while (status := self.commands.poll(event, 0)) > 0 and time.monotonic() < deadline:
            time.sleep(1e-4)
        return status <= 0


def c_library() -> Any:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def finish_all() -> None:
    for queue in list(queues):
        with contextlib.suppress(UnloadedError):
            queue.finish()
    if is_behind():
        settle(0.05)


def _after_fork() -> None:
    global _MAIN_THREAD
    _MAIN_THREAD = threading.get_ident()
    for queue in queues:
        queue.lock._at_fork_reinit()  # type: ignore[attr-defined]
        queue.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
