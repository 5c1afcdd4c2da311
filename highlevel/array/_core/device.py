"""All that arrays need of the runtime: memory, transfers and generated kernels."""

from __future__ import annotations

import collections
import ctypes
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rawcl import CL, c

from ..._build.cache import BuildCache
from ..._build.compiler import create_kernel
from ..._contexts.context import Context
from ..._contexts.programs import compile_program, create_program
from ..._contexts.selection import choose_context
from ..._driver import quirks
from ..._driver.commands import OUT_OF_MEMORY, failure, outs_of, pointer
from ..._driver.devices import devices
from ..._driver.ownership import Owned
from ..._errors import BuildError
from ..._memory import parallel
from ..._memory.allocation import READ, WRITE, Allocation
from ..._memory.host import host_address, host_bytes, new_array
from ..._streams.command import Command
from ..._streams.queue import Queue
from ..._streams.runtime import Runtime
from ..._streams.scope import current_recording, diversions, held_back, refuse_in_recording, running_queue
from ..._values.elements import HostArray

if TYPE_CHECKING:
    from ..._streams.future import Future

__all__ = ["Allocation", "Context", "choose_context", "diversions", "held_back", "refuse_in_recording"]

_KEPT_COMMANDS = 256  # of one kernel
_RECYCLED_BYTES, _RECYCLED_SIZES, _RECYCLED_EACH = 1 << 15, 16, 8
_HANDLE_SIZE = pointer(ctypes.sizeof(ctypes.c_void_p))
_BYTE = np.dtype(np.uint8)


class KernelSource(NamedTuple):
    """A kernel whose parameters are some buffers and then, if it has values, one struct of them all."""

    text: str
    name: str  # of the kernel in the text
    label: str  # what a profile calls it
    options: str = ""


class Kernel:
    """A generated kernel. It knows its signature, so nothing is scanned, converted or checked."""

    def __init__(self, runtime: Runtime, source: KernelSource, program: Owned) -> None:
        self._runtime, self._source = runtime, source
        self._program: Owned | None = program
        owned = create_kernel(runtime, program, source.name)
        self._owned: Owned | None = owned
        self._handle, self._set_argument = owned.pointer, runtime.commands.set_argument

        def ask(index: int, query: int) -> int:
            return int(outs_of(CL.GetKernelArgInfo(owned.handle, index, query), f"describing {source.label}"))

        count = outs_of(CL.GetKernelInfo(owned.handle, c.CL_KERNEL_NUM_ARGS), f"describing {source.label}")
        self._writes = [
            not ask(i, c.CL_KERNEL_ARG_TYPE_QUALIFIER) & c.CL_KERNEL_ARG_TYPE_CONST for i in range(count - 1)
        ]
        self._accesses = [(index, WRITE if writes else READ) for index, writes in enumerate(self._writes)]
        self._in_memory = ask(count - 1, c.CL_KERNEL_ARG_ADDRESS_QUALIFIER) == c.CL_KERNEL_ARG_ADDRESS_GLOBAL
        self._accesses += [(count - 1, READ)] * self._in_memory
        self._sent: list[object] = [None] * count  # the arguments that the driver has
        self._commands: dict[object, Command] = {}
        self._is_free = True  # False during a launch, which a signal handler may interrupt with another.
        asked = CL.GetKernelWorkGroupInfo(owned.handle, runtime.device.handle, c.CL_KERNEL_WORK_GROUP_SIZE)
        self.max_block: int = outs_of(asked, f"describing {source.label}")
        runtime.resources.add(self)

    def launch(
        self, threads: tuple[int, ...], block: tuple[int, ...], buffers: Sequence[Allocation], values: bytes = b""
    ) -> None:
        """Run on the current stream, or record. `threads` is a multiple of `block`, and no axis is 0."""
        runtime, kernel, label = self._runtime, self, self._source.label
        queue: Any = runtime.default
        if self._in_memory:
            stored = Allocation(runtime, len(values))
            stored.store(0, np.frombuffer(values, _BYTE))
            buffers, values = [*buffers, stored], b""
        if diversions:
            if (work := held_back.get()) is not None:
                work.before(buffers, self._writes)
                if work.sources is not None:
                    work.sources.append(self._source)
                    return
                label = work.label(label)
            queue = _queue(runtime)
            if queue.records:
                queue.hold(kernel := self._twin())  # It keeps these arguments for every replay.
        while True:
            with runtime.lock:
                if queue.span is None:
                    queue.begin()
                if not kernel._is_free:
                    kernel = self._twin()
                try:
                    kernel._is_free, sent, span = False, kernel._sent, queue.span
                    for index, access in self._accesses:
                        buffer = buffers[index]
                        if buffer.ready[access] is not span and not buffer.use(queue, access):
                            break
                        if (argument := buffer.block.argument) is not sent[index]:  # type: ignore[union-attr]
                            kernel._send(index, _HANDLE_SIZE, argument)
                    else:
                        if values != sent[-1] and values:
                            kernel._send(len(buffers), pointer(len(values)), values)
                        key = threads, block, label
                        queue.enqueue(kernel._commands.get(key) or kernel._command(key))
                        return
                finally:
                    kernel._is_free = True
            for buffer in buffers:
                buffer.prepare(queue)

    def release(self) -> None:
        self._owned = self._program = None

    def _twin(self) -> Kernel:
        return Kernel(self._runtime, self._source, self._program or self._runtime.refuse())

    def _send(self, index: int, size: object, data: bytes) -> None:
        self._sent[index] = None
        if code := self._set_argument(self._handle, index, size, data):
            raise failure(code, f"setting argument {index} of {self._source.label}")
        self._sent[index] = data

    def _command(self, key: tuple[tuple[int, ...], tuple[int, ...], str]) -> Command:
        if len(self._commands) >= _KEPT_COMMANDS:
            self._commands.clear()
        quirks.require_linker(self._runtime.device)
        threads, block, label = key
        sizes = [ctypes.byref((ctypes.c_size_t * len(axes))(*axes)) for axes in (threads, block)]
        arguments = self._handle, len(threads), None, *sizes
        made = self._commands[key] = Command(self._runtime.commands.launch, arguments, "kernel", kernel=label)
        return made


def kernel(context: Context, key: Hashable, write: Callable[[], KernelSource]) -> Kernel:
    """The kernel for a key, from the context's cache. `write` is called only if it is not there."""
    runtime = context._runtime
    return runtime.part(BuildCache).get(key, lambda: _build(runtime, write()))


def _build(runtime: Runtime, source: KernelSource) -> Kernel:
    program = create_program(runtime, source.text)
    # PoCL counts its warnings on stderr, and has one for each use of a vector that is wider than the processor's.
    if code := compile_program(runtime, program, f"{source.options} -w -cl-kernel-arg-info", source.label):
        if code in OUT_OF_MEMORY:
            raise failure(code, f"building {source.label}")
        log = CL.GetProgramBuildInfo(program.handle, runtime.device.handle, c.CL_PROGRAM_BUILD_LOG)[1] or ""
        raise BuildError(f"the kernel for {source.label} does not build on {runtime.device.name}\n{log}", log)
    return Kernel(runtime, source, program)


def _queue(runtime: Runtime) -> Any:
    """Like `current_queue`, but work that has been put off stays so."""
    recording = current_recording()
    return running_queue(runtime) if recording is None else recording.within(runtime)


def _host_queue(allocation: Allocation, what: str) -> Queue:
    refuse_in_recording(what)
    if (work := held_back.get()) is not None:
        work.before([allocation], [False])
    return running_queue(allocation.runtime)


class _Recent(dict[int, collections.deque[Allocation]]):
    """The latest small allocations, by size. One that nothing else refers to any more is used again as it is.

    A trip through the allocator would cost more than all the rest of a small operation.
    """

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()

    def release(self) -> None:
        self.clear()


def allocate(context: Context, nbytes: int) -> Allocation:
    """Memory whose contents are undefined. It starts at a multiple of 128 bytes, and has no room beyond `nbytes`."""
    runtime = context._runtime
    queue = _queue(runtime) if diversions else runtime.default
    if nbytes > _RECYCLED_BYTES or queue is not runtime.default:
        return Allocation.unfilled(runtime, nbytes, queue)
    recent = runtime.part(_Recent)
    if line := recent.get(nbytes):
        try:
            oldest = [line.popleft()]  # Out of the line, no other thread can find it.
        except IndexError:
            oldest = [Allocation.unfilled(runtime, nbytes, queue)]
        is_free = sys.getrefcount(oldest[0]) == 2 and not oldest[0].is_lent  # The list and the argument are the two.
        line.append(oldest[0])
        if is_free:
            return oldest[0]
    elif len(recent) >= _RECYCLED_SIZES:
        recent.clear()
    made = Allocation.unfilled(runtime, nbytes, queue)
    recent.setdefault(nbytes, collections.deque(maxlen=_RECYCLED_EACH)).append(made)
    return made


def upload(context: Context, array: HostArray) -> Allocation:
    """The bytes of a C-contiguous array, which the caller may change at once."""
    made = Allocation(context._runtime, array.nbytes)
    _host_queue(made, "making an array of host data").make_room()
    snapshot = host_bytes(array.nbytes)
    parallel.copy(host_address(snapshot), host_address(array), array.nbytes)
    made.store(0, snapshot)
    return made


def download(allocation: Allocation, offset: int, nbytes: int) -> HostArray:
    """Wait, and return some bytes as a new array of uint8."""
    queue = _host_queue(allocation, "a shape that depends on an array's values")
    if (work := held_back.get()) is not None and work.sources is not None:
        return np.zeros(nbytes, _BYTE)  # No kernel has run.
    allocation.read(queue, offset, data := new_array((nbytes,), _BYTE, nbytes))
    return data


def fetch(context: Context, allocation: Allocation, offset: int, shape: tuple[int, ...], dtype: Any) -> Future[Any]:
    from ..._streams.future import read_later  # Importing concurrent.futures would delay every program's start.

    array = new_array(shape, dtype, int(np.prod(shape)) * dtype.itemsize)
    started = allocation.start_read(_host_queue(allocation, "fetch()"), offset, array, later=True)
    return read_later([started], lambda: array, context)


def new_flag(context: Context) -> Allocation:
    """A uint32 that is 0, for kernels to set when they meet a fault. A replay does not clear it."""
    return Allocation(context._runtime, 4)


def raise_if_set(flag: Allocation, error: Callable[[bool], Exception]) -> None:
    """Wait for a flag, or in a recording have the first wait after a replay look at it. `error` is told which."""
    recording = current_recording()
    if recording is None:
        if download(flag, 0, 4).any():
            raise error(True)
        return
    seen, late = np.zeros(4, _BYTE), error(False)

    def report() -> Exception | None:
        if not seen.any():
            return None
        flag.store(0, np.zeros(4, _BYTE))
        return type(late)(*late.args)

    def after_replay(queue: Queue) -> None:
        event, _ = flag.start_read(queue, 0, seen)
        queue.hold(seen)
        queue.runtime.fault_reports[report] = event

    recording.afterwards.append(after_replay)


def lend(allocation: Allocation) -> int:
    """Wait for the work on some memory, and return its `cl_mem` for another library."""
    queue = _host_queue(allocation, "an export through DLPack")
    address = allocation.lend(queue).owned.address
    queue.finish()
    return address


def all_contexts() -> list[Context]:
    """The default context of each device."""
    return [choose_context(device) for device in devices()]


def device_number(context: Context) -> int:
    """The device's place in `highlevel.devices()`. A sub-device has none, and counts as the first."""
    return devices().index(context.device) if context.device in devices() else 0
