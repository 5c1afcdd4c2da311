"""A call with host data: stage the arguments, launch, wait, and collect the outputs."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.image import Image
from .._data.memory import Memory
from .._errors import ArgumentError
from .._runtime.pools import address_of
from .._values.elements import WIDEST, Array
from . import guards, repeat
from .hostdata import HostBuffer, HostImage
from .kernel import Kernel, Plan
from .outputs import Outputs

_SNAPSHOT_BYTES = 1 << 16  # Inputs this small are copied where that saves the call from waiting.


def call(kernel: Kernel, plan: Plan, values: Sequence[Any]) -> Outputs:
    try:
        prepared: repeat.Repeat = plan.repeats.pop()
    except IndexError:
        return _call_afresh(kernel, plan, values)
    outputs = prepared.run(kernel, plan, values)
    if not plan.repeats:
        plan.repeats.append(prepared)
    return _call_afresh(kernel, plan, values) if outputs is None else outputs


def _call_afresh(kernel: Kernel, plan: Plan, values: Sequence[Any]) -> Outputs:
    queue, transfer, inplace = kernel.queue, kernel.context._transfer, plan.options.inplace
    buffers, images = _host_arguments(kernel, values, inplace)
    arguments: tuple[HostBuffer | HostImage, ...] = (*buffers, *images)
    returned = [argument for argument in arguments if argument.returned]
    # Where all the outputs stay on the device, nothing needs the call to wait.
    waits = bool(returned) or not kernel.returned or queue.prints or _size(buffers) > _SNAPSHOT_BYTES
    if returned and kernel.unchecked and not (images or inplace):
        repeat.consider(kernel, plan, buffers)
    results, done = list(values), ctypes.c_void_p()
    try:
        _stage(kernel, buffers, waits and transfer.shares_memory, inplace)
        for argument in arguments:
            results[argument.parameter.index] = argument.staged
        fetched = [*{one.staged: None for one in buffers if one.returned}] if transfer.needs_fetch else []
        with kernel.lock:
            kernel.refresh()
            kernel.send(results)
            if not kernel.unchecked:
                guards.launch(kernel, kernel.range(plan.options), plan.update(kernel), results)
            elif code := plan.update(kernel)(ctypes.byref(done) if waits and not fetched else None):
                raise kernel.failure(code)
            for staged in fetched:
                transfer.fetch(staged, ctypes.byref(done) if staged is fetched[-1] else None)
        if not waits:
            queue.hold(arguments)
            queue.make_room()
            return kernel.outputs(kernel.pick(values))
        queue.finish(done)
    except BaseException:  # Ctrl-C, above all: the device may still be using what was staged.
        queue.hold([argument.staged for argument in arguments], _size(buffers))
        raise
    for argument in returned:
        results[argument.parameter.index] = argument.result(transfer)
    for buffer in reversed(buffers):  # In this order the next call gets each again, and need not set the argument.
        transfer.recycle(buffer.staged)
    for argument in returned if inplace else ():  # Only now, when nothing can fail any more, is a caller's array set.
        if argument.target is not None:
            if results[argument.parameter.index] is not argument.target:
                np.copyto(argument.target, results[argument.parameter.index])
            results[argument.parameter.index] = argument.given
    return kernel.outputs(kernel.pick(results))


def _size(buffers: list[HostBuffer]) -> int:
    return sum(buffer.layout.nbytes for buffer in buffers)


def _host_arguments(kernel: Kernel, values: Sequence[Any], inplace: bool) -> tuple[list[HostBuffer], list[HostImage]]:
    buffers, images = [], []
    for parameter in kernel.arrays:
        value = values[parameter.index]
        if value is None or type(value) is Memory:
            continue
        try:
            if parameter.form == "buffer":
                buffers.append(HostBuffer(parameter, value, kernel.context, inplace))
            elif type(value) is not Image:
                images.append(HostImage(parameter, value, kernel.context, inplace))
        except ArgumentError as error:
            raise parameter.blame(kernel.name, error) from None
    return buffers, images


def _stage(kernel: Kernel, buffers: list[HostBuffer], may_wrap: bool, inplace: bool) -> None:
    wrapped: list[tuple[int, int, HostBuffer]] = []
    targets: list[HostBuffer] = []
    # What is written in place goes first, so that an input that overlaps it is the one to be copied.
    for buffer in sorted(buffers, key=lambda one: one.target is None) if inplace else buffers:
        try:
            if targets and (twin := _twin(buffer, targets)):
                buffer.staged = twin.staged
                continue
            if buffer.target is not None:
                targets.append(buffer)
            changed = buffer.parameter.writable or buffer.returned or kernel.build.casts.drops_const
            exposed = buffer.target is not None or not changed
            if not (may_wrap and exposed and buffer.layout.ready and _wrap(kernel, buffer, wrapped)):
                buffer.staged = kernel.context._transfer.stage(buffer.layout)
        except ArgumentError as error:
            raise buffer.parameter.blame(kernel.name, error) from None


def _wrap(kernel: Kernel, buffer: HostBuffer, wrapped: list[tuple[int, int, HostBuffer]]) -> bool:
    """Let the kernel use the caller's array where it lies, if that is safe."""
    layout, element = buffer.layout, buffer.parameter.element
    assert layout.source is not None
    start = address_of(layout.source)
    end = start + layout.nbytes
    # A driver uses the address as it is, and may crash if it is not aligned for the types that are read there.
    if start % (WIDEST if kernel.build.casts.widens or not element else element.alignment):
        return False
    for low, high, other in wrapped:
        if low < end and start < high:  # OpenCL leaves two buffers over one range undefined.
            buffer.staged = other.staged
            return _same(other, buffer)
    wrapped.append((start, end, buffer))
    buffer.staged = kernel.context._transfer.wrap(layout, layout.source, start)
    return True


def _twin(argument: HostBuffer, targets: list[HostBuffer]) -> HostBuffer | None:
    """The argument that is written in place into the very array that this one was given."""
    for other in targets:
        if _same(other, argument) and (argument.target is not None or not argument.parameter.writable):
            return other
        if argument.target is not None and other.target is not None and _overlap(argument.target, other.target):
            raise ArgumentError(
                f"its array overlaps that of '{other.parameter.name}', so both cannot be written in place"
            )
    return None


def _same(left: HostBuffer, right: HostBuffer) -> bool:
    """Whether both were given the same elements, and lay them out alike."""
    ours, theirs = left.layout, right.layout
    if ours.source is None or theirs.source is None or (ours.dtype, ours.extent) != (theirs.dtype, theirs.extent):
        return False
    keys = ("data", "shape", "strides", "typestr")
    return all(ours.source.__array_interface__[key] == theirs.source.__array_interface__[key] for key in keys)


def _overlap(left: Array, right: Array) -> bool:
    try:
        return bool(np.shares_memory(left, right, max_work=1 << 20))  # type: ignore[arg-type, unused-ignore]
    except RuntimeError:  # NumPy gave up, so they may.
        return True
