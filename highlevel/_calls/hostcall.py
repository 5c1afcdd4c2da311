"""A call with host data: stage the arguments, launch, wait, and collect the outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.image import Image
from .._data.memory import Memory
from .._errors import ArgumentError
from .._values.elements import WIDEST, Array
from . import guards
from .hostdata import HostBuffer, HostImage
from .kernel import Kernel, Plan
from .outputs import Outputs

_SNAPSHOT_BYTES = 1 << 16  # Inputs this small are copied where that saves the call from waiting.


def call(kernel: Kernel, plan: Plan, values: Sequence[Any]) -> Outputs:
    queue, transfer = kernel.queue, kernel.context._transfer
    arguments = _host_arguments(kernel, values, plan.options.inplace)
    buffers = [argument for argument in arguments if type(argument) is HostBuffer]
    returned = [argument for argument in arguments if argument.returned]
    # Where all the outputs stay on the device, nothing needs the call to wait.
    waits = bool(returned) or not kernel.returned or queue.prints
    waits = waits or sum(argument.layout.nbytes for argument in buffers) > _SNAPSHOT_BYTES
    results = list(values)
    try:
        _stage(kernel, buffers, may_wrap=waits and transfer.shares_memory, inplace=plan.options.inplace)
        for argument in arguments:
            results[argument.parameter.index] = argument.staged
        with kernel.lock:
            kernel.send(results)
            if not kernel.unchecked:
                guards.launch(kernel, kernel.range(plan.options), plan.update(kernel), results)
            elif code := plan.update(kernel)():
                raise kernel.failure(code)
            if transfer.needs_fetch:
                for argument in buffers:
                    if argument.returned:
                        transfer.fetch(argument.staged)
        if not waits:
            queue.hold(arguments)
            queue.make_room()
            return kernel.outputs(kernel.pick(values))
        queue.finish()
    except BaseException:  # Ctrl-C, above all: the device may still be using what was staged.
        queue.hold([argument.staged for argument in arguments], sum(argument.layout.nbytes for argument in buffers))
        raise
    for argument in returned:
        results[argument.parameter.index] = argument.result(transfer)
    for staged in {argument.staged for argument in buffers}:
        transfer.recycle(staged)
    for argument in returned:  # Only now, when nothing can fail any more, is a caller's array changed.
        if argument.target is not None:
            if results[argument.parameter.index] is not argument.target:
                np.copyto(argument.target, results[argument.parameter.index])
            results[argument.parameter.index] = argument.given
    return kernel.outputs(kernel.pick(results))


def _host_arguments(kernel: Kernel, values: Sequence[Any], inplace: bool) -> list[HostBuffer | HostImage]:
    arguments: list[HostBuffer | HostImage] = []
    for parameter, value in zip(kernel.parameters, values):  # noqa: B905
        try:
            if parameter.form == "buffer" and value is not None and type(value) is not Memory:
                arguments.append(HostBuffer(parameter, value, kernel.context, inplace))
            elif parameter.form == "image" and value is not None and not isinstance(value, (Image, Memory)):
                arguments.append(HostImage(parameter, value, kernel.context, inplace))
        except ArgumentError as error:
            raise kernel.blame(parameter, error) from None
    return arguments


def _stage(kernel: Kernel, arguments: list[HostBuffer], may_wrap: bool, inplace: bool) -> None:
    transfer = kernel.context._transfer
    wrapped: list[tuple[int, int, HostBuffer]] = []
    targets: list[HostBuffer] = []
    # What is written in place goes first, so that an input that overlaps it is the one to be copied.
    for argument in sorted(arguments, key=lambda one: one.target is None) if inplace else arguments:
        layout, parameter = argument.layout, argument.parameter
        try:
            if targets and (twin := _twin(argument, targets)):
                argument.staged = twin.staged
                continue
            if argument.target is not None:
                targets.append(argument)
            if (
                may_wrap
                and layout.ready
                and (argument.target is not None or not (parameter.writable or argument.returned))
            ):
                assert layout.source is not None
                start = layout.source.ctypes.data
                end = start + layout.nbytes
                # A driver uses the address as it is, and may crash if it is not aligned for the types read there.
                alignment = (
                    WIDEST if kernel.build.casts_pointers or not parameter.element else parameter.element.alignment
                )
                overlapping = [other for low, high, other in wrapped if low < end and start < high]
                if not start % alignment and not overlapping:
                    wrapped.append((start, end, argument))
                    argument.staged = transfer.wrap(layout, layout.source, start)
                    continue
                if not start % alignment and _same(overlapping[0], argument):
                    argument.staged = overlapping[0].staged
                    continue
            argument.staged = transfer.stage(layout)
        except ArgumentError as error:
            raise kernel.blame(parameter, error) from None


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
