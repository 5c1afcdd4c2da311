"""Contexts and their streams. Each kind hands out the other, so they share a file."""

from __future__ import annotations

import atexit
import threading
import weakref
from typing import Any, TypeAlias, cast

import rawcl
from rawcl import CL, c

from .._driver.commands import outs_of
from .._driver.devices import Device, address_in, adopt_device
from .._driver.ownership import Registry, new_life
from .._driver.process import process
from .._errors import ArgumentError, show
from .._streams import scope
from .._streams.event import Event
from .._streams.exiting import at_exit
from .._streams.queue import Queue
from .._streams.runtime import Runtime
from .._streams.with_blocks import WithBlock, watched
from .choosing import ContextBase, choose_device, default_runtime, open_runtime, resolve

_lock = threading.RLock()
_defaults: dict[Device, Context] = {}

atexit.register(at_exit)


class Context(ContextBase):
    """A device with its streams, and the programs and memory made there.

    Inside `with` it is the current context. The end of its last block, like `close()`, releases all that it owns.
    """

    __module__ = "highlevel"

    def __init__(self, device: Device | Context | str | None = None) -> None:
        self._open(open_runtime(choose_device(device)))

    @classmethod
    def _choose(cls, selector: Any) -> Context:
        """The context that a `device=` stands for. A device stands for its default one."""
        context: Any = resolve(selector)
        if isinstance(device := context, Device):
            context = _defaults.get(device)
            if context is None or not context._runtime.is_open:
                with _lock:
                    if _defaults.get(device) is context:
                        _defaults[device] = cls._over(default_runtime(device), is_default=True)
            return _defaults[device]
        context._runtime.require_open()
        return cast(Context, context)

    @classmethod
    def _over(cls, runtime: Runtime, is_default: bool = False) -> Context:
        context = cls.__new__(cls)
        context._open(runtime, is_default)
        return context

    @classmethod
    def from_handles(cls, context: Any, queue: Any) -> Context:
        """Adopt another binding's context and in-order queue, by address. Both are retained."""
        process.enter()
        for name, handle in (("context", context), ("queue", queue)):
            if not address_in(handle):
                raise ArgumentError(f"the {name} must be an OpenCL handle or its address, not {show(handle)}")
        context, queue = rawcl.CLContext(address_in(context)), rawcl.CLCommandQueue(address_in(queue))

        def ask(query: int) -> Any:
            return outs_of(CL.GetCommandQueueInfo(queue, query), "describing a queue")

        if ask(c.CL_QUEUE_CONTEXT) != context:
            raise ArgumentError("the queue belongs to another context")
        if ask(c.CL_QUEUE_PROPERTIES) & c.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise ArgumentError("the queue is out-of-order, and a context's work must run in order")
        device = adopt_device(ask(c.CL_QUEUE_DEVICE))
        outs_of(CL.RetainContext(context), "retaining a context")
        return cls._over(Runtime(device, context, queue, None))

    def _open(self, runtime: Runtime, is_default: bool = False) -> None:
        self.device: Device = runtime.device
        self._runtime, self._life = runtime, new_life()
        self._programs, self._memories = Registry(), Registry()
        self._scopes: list[WithBlock[Queue]] = []
        self._is_default = is_default
        self._stream: Any = lambda: None
        runtime.context = reference = weakref.ref(self)
        runtime.default.stream = lambda: (context := reference()) and context.stream
        runtime.owner_gone = runtime.tend_after(self._life)

    @property
    def handle(self) -> rawcl.CLContext:
        """The `cl_context`, lent: retain it to keep it beyond this object."""
        self._runtime.require_open()
        return rawcl.CLContext(self._runtime.handle.address)

    @property
    def queue(self) -> rawcl.CLCommandQueue:
        """The default stream's `cl_command_queue`, lent like `handle`."""
        self._runtime.require_open()
        return rawcl.CLCommandQueue(self._runtime.default.owned.address)

    @property
    def stream(self) -> Stream:
        """The default stream. `with context.stream:` makes this the current context, and does not close it."""
        with self._runtime.lock:
            stream: Stream | None = self._stream()
            if stream is None:
                stream = Stream._of(self, self._runtime.default)
                self._stream = weakref.ref(stream)  # Weak, because a stream keeps its context alive.
            return stream

    @property
    def _as_parameter_(self) -> rawcl.CLContext:
        return self.handle

    @property
    def programs(self) -> list[Any]:
        """The live programs, oldest first."""
        return self._programs.items() if self._runtime.is_open else []

    @property
    def memories(self) -> list[Any]:
        """The live `Memory` and `Image` objects, oldest first."""
        return [memory for memory in self._memories.items() if memory._is_loaded]

    @property
    def memory_usage(self) -> int:
        """The bytes of `memories`. What several views share counts once."""
        return sum(allocation.nbytes for allocation in {memory._allocation for memory in self.memories})

    def close(self) -> None:
        """Wait for the work of all its streams, and release everything. A second call does nothing."""
        self._close(wait=True)

    def _close(self, wait: bool) -> None:
        runtime = self._runtime
        if runtime.is_open:
            try:
                runtime.close(wait)
            finally:
                for memory in self._memories.items() if wait else ():
                    runtime.lock.between_calls(memory.unload)

    def __enter__(self) -> Context:
        self._runtime.require_open()
        scope.enter(self, self._runtime.default, self._scopes)
        return self

    @watched
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        scope.leave(self._scopes)
        if not self._scopes and not self._is_default:
            self._close(wait=kind is not KeyboardInterrupt)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Context cannot be pickled or copied: make one in each process")

    def __repr__(self) -> str:
        state = f"{len(self.programs)} programs, {self.memory_usage} bytes" if self._runtime.is_open else "closed"
        return f"<Context on {self.device.name!r}, {state}>"


# What a `device=` takes. Text is "cpu", "gpu", "platform:device" or part of a name, and None is the current one.
DeviceLike: TypeAlias = Device | Context | str | None


class Stream:
    """One more in-order queue in a context. Inside `with`, that context is the current one, and its work goes here.

    Work on one piece of memory is ordered across streams by itself, so results are always those of the program's order.
    """

    __module__ = "highlevel"

    def __init__(self, device: DeviceLike = None) -> None:
        context = Context._choose(device)
        self._open(context, context._runtime.add_queue())
        self._life = new_life()
        self._queue.stream = weakref.ref(self)
        self._queue.stream_gone = context._runtime.tend_after(self._life)

    @classmethod
    def _of(cls, context: Context, queue: Queue) -> Stream:
        stream = cls.__new__(cls)
        stream._open(context, queue)
        return stream

    def _open(self, context: Context, queue: Queue) -> None:
        self._context, self._queue = context, queue
        self._name = "default stream" if queue is queue.runtime.default else f"stream {queue.name}"
        self._scopes: list[WithBlock[Queue]] = []

    @property
    def context(self) -> Context:
        """The context that it belongs to."""
        return self._context

    @property
    def handle(self) -> rawcl.CLCommandQueue:
        """The `cl_command_queue`, lent: retain it to keep it beyond this object."""
        return rawcl.CLCommandQueue(self._live().owned.address)

    @property
    def _as_parameter_(self) -> rawcl.CLCommandQueue:
        return self.handle

    def synchronize(self) -> None:
        """Wait for this stream's work so far."""
        self.mark().wait()

    def mark(self) -> Event:
        """An event that is done when this stream's work so far is."""
        scope.refuse_in_recording("an event, or a wait for a stream,")
        return self._live().mark(Event)

    def after(self, event: Event) -> Stream:
        """Let this stream's later work wait for an event of its context. The host does not wait."""
        if not isinstance(event, Event):
            raise ArgumentError(f"a stream waits for an Event, from Stream.mark(), not for {show(event)}")
        scope.refuse_in_recording("waiting for an event")
        queue = self._live()
        if event._queue.runtime is not queue.runtime:
            raise ArgumentError("the event belongs to another context, which only the host can wait for: event.wait()")
        with queue.lock:
            queue.follow(event)
        return self

    def __enter__(self) -> Stream:
        scope.enter(self, self._live(), self._scopes)
        return self

    @watched
    def __exit__(self, *_: object) -> None:
        scope.leave(self._scopes)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Stream cannot be pickled or copied: make one in each process")

    def __repr__(self) -> str:
        return f"<Stream: {self._name} on {self._context.device.name!r}>"

    def _live(self) -> Queue:
        self._queue.runtime.require_open("this stream's context")
        return self._queue
