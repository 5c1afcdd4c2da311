"""Contexts: a device, its queue, and all that was made there."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from typing import Any

import rawcl
from rawcl import CL, c

from .._errors import ArgumentError, Error, show
from . import quirks
from .devices import Device, address_in, adopt_device
from .driver import checked, process
from .exiting import at_exit
from .ownership import Owned, own
from .queue import Queue
from .releasing import new_gate, settle, turnstile
from .staging import StagingTransfer
from .transfer import Transfer


class _Entered(threading.local):
    def __init__(self) -> None:
        self.stack: list[Context] = []


entered = _Entered()
atexit.register(at_exit)


class Context:
    """A device with one in-order queue, and the programs and memory made there.

    Inside `with` it is its thread's current context. The end of the block, like `close()`, releases all that it owns.
    """

    __module__ = "highlevel"

    def __init__(self, device: Any = None) -> None:
        from .selection import choose_device  # Choosing tries devices out, in contexts.

        chosen = choose_device(device)
        process.enter()
        properties = {c.CL_CONTEXT_PLATFORM: int(chosen.platform.handle)}
        context = _own_context(checked(CL.CreateContext(properties, [chosen.handle]), "creating a context"), chosen)
        self._open(chosen, context, create_queue(context, chosen, 0))

    @classmethod
    def from_handles(cls, context: Any, queue: Any) -> Context:
        """Adopt another binding's context and in-order queue, by address. Both are retained."""
        process.enter()
        for name, handle in (("context", context), ("queue", queue)):
            if not address_in(handle):
                raise ArgumentError(f"the {name} must be an OpenCL handle or its address, not {show(handle)}")
        context, queue = rawcl.CLContext(address_in(context)), rawcl.CLCommandQueue(address_in(queue))

        def ask(query: int) -> Any:
            return checked(CL.GetCommandQueueInfo(queue, query), "describing a queue")

        if ask(c.CL_QUEUE_CONTEXT) != context:
            raise ArgumentError("the queue belongs to another context")
        if ask(c.CL_QUEUE_PROPERTIES) & c.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise ArgumentError("the queue is out-of-order, and a context's work must run in order")
        device = adopt_device(ask(c.CL_QUEUE_DEVICE))
        checked(CL.RetainContext(context), "retaining a context")
        owned = _own_context(context, device)
        checked(CL.RetainCommandQueue(queue), "retaining a queue")
        adopted = cls.__new__(cls)
        adopted._open(device, owned, own(queue, "clReleaseCommandQueue", owned))
        return adopted

    def _open(self, device: Device, context: Owned, queue: Owned) -> None:
        self.device = device
        self._queue = Queue(device, context, queue)
        shared = device.type == "CPU" or CL.GetDeviceInfo(device.handle, c.CL_DEVICE_HOST_UNIFIED_MEMORY)[1]
        self._transfer = (Transfer if shared and not _as_discrete() else StagingTransfer)(self._queue)
        weakref.finalize(self, self._queue.drain).atexit = False
        self._resources: Registry = Registry()  # all that holds a handle
        self._programs: Registry = Registry()
        self._memories: Registry = Registry()
        self._builds: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()
        self._conditions: dict[tuple[str, ...], dict[str, bool]] = {}  # the compiler's verdicts, by options
        self._building = threading.RLock()
        self._kept: dict[Any, Owned] = {}  # samplers, and the queue that times launches

    @property
    def handle(self) -> rawcl.CLContext:
        """The `cl_context`, lent: retain it to keep it beyond this object."""
        return rawcl.CLContext(self._queue.context.address)

    @property
    def queue(self) -> rawcl.CLCommandQueue:
        """The `cl_command_queue`, lent like `handle`."""
        return rawcl.CLCommandQueue(self._queue.owned.address)

    @property
    def _as_parameter_(self) -> rawcl.CLContext:
        return self.handle

    @property
    def programs(self) -> list[Any]:
        """The live programs, oldest first."""
        return self._programs.items() if self._queue.is_open else []

    @property
    def memories(self) -> list[Any]:
        """The live `Memory` and `Image` objects, oldest first."""
        return [memory for memory in self._memories.items() if memory._is_loaded]

    @property
    def memory_usage(self) -> int:
        """The bytes of `memories`. What several views share counts once."""
        return sum(storage.nbytes for storage in {memory._storage for memory in self.memories})

    def close(self) -> None:
        """Wait for the work so far, and release everything. A second call does nothing."""
        self._close(wait=True)

    def _close(self, wait: bool) -> None:
        try:
            if wait and self._queue.is_open:
                self._queue.finish()
        except Error:
            if self._queue.is_open:
                raise
        finally:
            with self._queue.lock:
                for resource in self._resources.items():
                    resource.release()
                self._transfer.close()
                self._kept.clear()
                self._queue.close()
        if wait and self._queue.gate:
            settle(10, self._queue.gate, hurry=True)

    def __enter__(self) -> Context:
        if not self._queue.is_open:
            self._queue.refuse()
        entered.stack.append(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self in entered.stack:
            del entered.stack[-1 - entered.stack[::-1].index(self)]
        if self not in entered.stack:
            self._close(wait=kind is not KeyboardInterrupt)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Context cannot be pickled or copied: make one in each process")

    def __repr__(self) -> str:
        state = f"{len(self.programs)} programs, {self.memory_usage} bytes" if self._queue.is_open else "closed"
        return f"<Context on {self.device.name!r}, {state}>"


class Registry:
    """Objects in the order of their making, not kept alive. No Python code runs when one goes."""

    def __init__(self) -> None:
        self._references: dict[weakref.ref[Any], None] = {}

    def add(self, item: object) -> None:
        self._references[weakref.ref(item, self._references.pop)] = None

    def items(self) -> list[Any]:
        return [item for reference in self._references.copy() if (item := reference()) is not None]


def create_queue(context: Owned, device: Device, properties: int) -> Owned:
    queue = checked(CL.CreateCommandQueue(context.handle, device.handle, properties), "creating a queue")
    return own(queue, "clReleaseCommandQueue", context)


def _as_discrete() -> bool:
    """Tests set this variable to take the paths of a discrete GPU on a CPU device."""
    return bool(os.environ.get("_HIGHLEVEL_STAGE"))


def _own_context(handle: rawcl.CLContext, device: Device) -> Owned:
    if quirks.runs_while_waited_for(device):
        return own(handle, "clReleaseContext", turnstile)
    at_once = quirks.releases_at_once(device) and not _as_discrete()
    return own(handle, "clReleaseContext", None if at_once else new_gate())
