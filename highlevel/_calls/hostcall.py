"""A call in general: convert and stage the arguments, launch, and collect the outputs, now or in a future."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.image import Image
from .._data.memory import Memory
from .._errors import ArgumentError, NoRoomError, show
from .._launch.checks import Report, raise_faults
from .._launch.prepared import PreparedLaunch
from .._memory.host import host_address
from .._memory.transfer import Transfer
from .._streams.queue import Queue
from .._streams.scope import current_queue, host_queue
from .._values.elements import WIDEST
from . import repeat
from .arrays import as_memory, share_memory, write_back
from .hostdata import HostBuffer, HostImage, Read
from .kernel import UserKernel
from .outputs import Outputs

if TYPE_CHECKING:
    from .._streams.future import Future

_SNAPSHOT_BYTES = 1 << 16  # Inputs this small are copied where that saves the call from waiting.


def call(kernel: UserKernel, launch: PreparedLaunch, values: Sequence[Any]) -> Outputs:
    try:
        prepared: repeat.Repeat | None = kernel.repeats.pop()
    except IndexError:  # An error of the call must not be raised in here, or its traceback would show this one.
        prepared = None
    if prepared is None:
        return _call_afresh(kernel, launch, values)
    outputs = prepared.run(kernel, launch, values)
    if not kernel.repeats and kernel.owned:
        kernel.repeats.append(prepared)
    return _call_afresh(kernel, launch, values) if outputs is None else outputs


def _call_afresh(kernel: UserKernel, launch: PreparedLaunch, values: Sequence[Any]) -> Outputs:
    kernel.require()
    queue, inplace, given = current_queue(kernel.runtime), launch.options.inplace, values
    values, copies = as_memory(kernel, given)
    if not isinstance(queue, Queue):
        _refuse_host_data(kernel, values)
        launch.run(kernel.convert(values), queue)
        write_back(copies)
        return kernel.outputs(kernel.pick(given))
    work = _Call(kernel, values, given, inplace)
    # Where all the outputs stay on the device, nothing needs the call to wait.
    waits = work.returned or (
        work.arguments and (not kernel.returned or kernel.prints or work.size() > _SNAPSHOT_BYTES)
    )
    if not waits:
        work.start(launch, queue, waits=False, with_event=False)
        if work.arguments:
            queue.hold(work.arguments)
            queue.make_room()
        write_back(copies)
        return kernel.outputs(kernel.pick(given))
    if work.returned and kernel.is_plain and not inplace:
        repeat.keep_if_repeated(kernel, work.arguments)
    reads = work.start(launch, queue, waits=True, with_event=True)
    try:
        write_back(copies)
        reads[-1][0]._wait()
        for _, rest in reads:
            if rest:
                rest()
    except BaseException:  # Ctrl-C, above all: the device may still be using what was staged.
        queue.hold(work.arguments, work.size())
        raise
    return work.collect()


def submit(kernel: UserKernel, launch: PreparedLaunch, values: Sequence[Any], keep: object) -> Future[Outputs]:
    from .._streams.future import read_later  # Importing concurrent.futures would delay every program's start.

    kernel.require()
    if launch.options.inplace:
        raise ArgumentError(f"{kernel.name}: inplace=True needs a call that waits, or your arrays would change later")
    queue = host_queue(kernel.runtime, "submit()")
    memories, copies = as_memory(kernel, values)
    work = _Call(kernel, memories, values, inplace=False)
    reads = work.start(launch, queue, waits=False, with_event=True)
    try:
        write_back(copies)
        return read_later(reads, work.collect, keep)
    except BaseException:
        queue.hold(work.arguments, work.size())
        raise


class _Call:
    """The arguments of one call, from the user's values to its outputs."""

    __slots__ = (
        "_buffers",
        "_given",
        "_inplace",
        "_kernel",
        "_reports",
        "_transfer",
        "_values",
        "arguments",
        "returned",
    )

    def __init__(self, kernel: UserKernel, values: Sequence[Any], given: Sequence[Any], inplace: bool) -> None:
        self._kernel, self._inplace, self._given, self._values = kernel, inplace, given, kernel.convert(values)
        self._transfer = kernel.runtime.part(Transfer)
        self.arguments: list[Any] = []  # those that are host data
        self.returned: list[Any] = []  # the outputs among them
        self._buffers: list[HostBuffer] = []  # those for pointers
        self._reports: list[Report] = []
        for parameter in kernel.arrays:
            value = values[parameter.index]
            if value is None or type(value) is Memory:
                continue
            argument: HostBuffer | HostImage
            try:
                if parameter.form == "buffer":
                    self._buffers.append(argument := HostBuffer(parameter, value, kernel.runtime, inplace))
                elif type(value) is Image:
                    continue
                else:
                    used = kernel.image_functions[parameter.index]
                    argument = HostImage(parameter, value, kernel.runtime, inplace, used)
            except ArgumentError as error:
                raise parameter.blame(kernel.name, error) from None
            except MemoryError as error:
                raise NoRoomError(f"{kernel.name} cannot take '{parameter.name}'", error) from None
            self.arguments.append(argument)
            if argument.returned:
                self.returned.append(argument)

    def size(self) -> int:
        return sum(argument.layout.nbytes for argument in self._buffers)

    def start(self, launch: PreparedLaunch, queue: Queue, waits: bool, with_event: bool) -> list[Read]:
        """Stage, launch, and start the downloads. Only a call that `waits` may use the caller's arrays in place."""
        values, downloads = self._values, []
        try:
            self._stage(queue, waits)
            for argument in self.arguments:
                staged = values[argument.parameter.index] = argument.staged
                download = type(argument) is HostBuffer and argument.returned and staged.download
                if download and download not in downloads:
                    downloads.append(download)
            last, reports = (queue.enqueue_with_event, self._reports) if with_event else (None, None)
            event = launch.run(values, queue, (), downloads, last, None, reports)
            reads: list[Read] = [(event or queue.mark(), None)] if with_event else []
            for argument in self.returned:
                if read := argument.start_read(queue):
                    reads.append(read)
            return reads
        except ArgumentError:  # Nothing has been enqueued but uploads.
            if uploaded := [buffer.staged for buffer in self._buffers if buffer.staged and buffer.staged.upload]:
                queue.hold(uploaded)
            self._unwrap()
            raise
        except BaseException:
            queue.hold(self.arguments, self.size())
            raise

    def collect(self) -> Outputs:
        """The outputs, once the device has finished."""
        kernel, results = self._kernel, list(self._given)
        self._unwrap()
        for buffer in self._buffers:
            if buffer.staged.allocation:
                buffer.staged.allocation.block.forget()
        if self._reports:
            raise_faults(self._reports)
        for argument in self.returned:
            try:
                results[argument.parameter.index] = argument.result()
            except ArgumentError as error:
                raise argument.parameter.blame(kernel.name, error) from None
            except MemoryError as error:
                raise NoRoomError(f"{kernel.name} cannot return '{argument.parameter.name}'", error) from None
        for argument in self.returned if self._inplace else ():  # Only now, when nothing can fail, is an array set.
            if argument.target is not None:
                if results[argument.parameter.index] is not argument.target:
                    np.copyto(argument.target, results[argument.parameter.index])
                results[argument.parameter.index] = argument.given
        return kernel.outputs(kernel.pick(results))

    def _unwrap(self) -> None:
        """A buffer over the caller's array must not outlive the call, even in a traceback."""
        for buffer in self._buffers:
            if buffer.staged and not buffer.staged.scratch:
                buffer.staged.buffer = None

    def _stage(self, queue: Queue, waits: bool) -> None:
        kernel, transfer = self._kernel, self._transfer
        call = object()
        targets: list[HostBuffer] = []
        # What is written in place goes first, so that an input that overlaps it is the one to be copied.
        for buffer in sorted(self._buffers, key=lambda one: one.target is None) if self._inplace else self._buffers:
            try:
                if targets and (other := _written_with(buffer, targets)):
                    buffer.staged = other.staged
                    continue
                if buffer.target is not None:
                    targets.append(buffer)
                may_wrap = waits and transfer.shares_memory and buffer.layout.ready
                if not (may_wrap and self._may_expose(buffer) and self._wrap(buffer, queue, call)):
                    buffer.staged = transfer.stage(buffer.layout, queue, waits)
            except ArgumentError as error:
                raise buffer.parameter.blame(kernel.name, error) from None

    def _may_expose(self, buffer: HostBuffer) -> bool:
        """Whether the kernel is meant to change this array, or surely leaves it as it is."""
        build = self._kernel.build
        if buffer.layout.nbytes <= _SNAPSHOT_BYTES and not build.quick_outline:  # A copy costs less than asking.
            return False
        is_written = buffer.parameter.writable or buffer.returned
        return buffer.target is not None or not (is_written or build.casts.drops_const)

    def _wrap(self, buffer: HostBuffer, queue: Queue, call: object) -> bool:
        """Let the kernel use the caller's array where it lies, if that is safe."""
        layout, element = buffer.layout, buffer.parameter.element
        assert layout.source is not None
        start = host_address(layout.source)
        # A driver uses the address as it is, and may crash if it is not aligned for the types that are read there.
        if start % (WIDEST if self._kernel.build.casts.widens or not element else element.alignment):
            return False
        buffer.staged = self._transfer.wrap(layout, start, buffer.target is not None, queue, call)
        return buffer.staged is not None


def _refuse_host_data(kernel: UserKernel, values: Sequence[Any]) -> None:
    for parameter in kernel.arrays:
        value = values[parameter.index]
        if value is not None and type(value) not in (Memory, Image):
            reason = f"a recording takes data that is on the device, not host data like {show(value)}: see Memory.load"
            raise parameter.blame(kernel.name, ArgumentError(reason))
        if type(value) is Image and parameter.form == "buffer":
            raise parameter.blame(kernel.name, ArgumentError(f"it takes Memory, not {value!r}"))


def _written_with(argument: HostBuffer, targets: list[HostBuffer]) -> HostBuffer | None:
    """The argument that is written in place into the very array that this one was given."""
    for other in targets:
        if _same(other, argument) and (argument.target is not None or not argument.parameter.writable):
            return other
        if argument.target is not None and other.target is not None and share_memory(argument.target, other.target):
            raise ArgumentError(
                f"its array overlaps that of '{other.parameter.name}', so both cannot be written in place"
            )
    return None


def _same(left: HostBuffer, right: HostBuffer) -> bool:
    """Whether both were given the same elements, and lay them out alike."""
    first, second = left.layout, right.layout
    if first.source is None or second.source is None or (first.dtype, first.extent) != (second.dtype, second.extent):
        return False
    keys = ("data", "shape", "strides", "typestr")
    return all(first.source.__array_interface__[key] == second.source.__array_interface__[key] for key in keys)
