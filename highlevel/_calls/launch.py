"""A call that is prepared once and repeated."""

from __future__ import annotations

import copy
import ctypes
import functools
from typing import Any

import rawcl
from rawcl import CL, c

from .._errors import ArgumentError, show
from .._runtime.context import create_queue
from .._runtime.driver import checked
from .._runtime.ownership import own
from . import guards
from .arguments import changed, place_of
from .geometry import Options
from .kernel import Kernel, Plan
from .outputs import Outputs
from .slots import IMMUTABLE


class Launch:
    """A kernel with its arguments in place, from `Function.bind`. It keeps their memory alive."""

    __module__ = "highlevel"

    def __init__(self, kernel: Kernel, values: list[Any], options: Options, program: object) -> None:
        # It has a `cl_kernel` of its own, whose arguments no other call changes.
        self._kernel = Kernel(kernel.build, kernel.name, kernel.parameters)
        self._kernel.unchecked = kernel.unchecked
        self._lock, self._queue, self._program = kernel.lock, kernel.queue, program
        self._plan = Plan(options)
        with self._lock:
            self._prepare(values, self._plan)

    def __call__(self) -> Outputs:
        """Launch, without waiting."""
        with self._lock:
            if self._epoch != self._queue.epoch:
                self._prepare(self._values, self._plan)
            if code := self._enqueue(None):
                raise self._kernel.failure(code)
            return self._outputs

    def set(self, /, **named: Any) -> Launch:
        """Change arguments or launch options, by name. After an error nothing has changed."""
        with self._lock:
            values, options = list(self._values), {}
            for name, value in named.items():
                if (index := place_of(self._kernel, name)) is None:
                    options[name] = value
                else:
                    values[index] = value
            self._prepare(values, Plan(changed(self._kernel, self._plan.options, options)) if options else self._plan)
        return self

    def time(self) -> float:
        """Launch, wait, and return the seconds that the kernel took by the device's clock."""
        kernel, queue, kept = self._kernel, self._queue, self._kernel.context._kept
        with self._lock:
            self._prepare(self._values, self._plan)
            sizes = kernel.range(self._plan.options)
            if not all(sizes.threads):
                return 0.0
            # Profiling slows every launch of a queue, so it has one of its own, whose work is kept in order by hand.
            if "timing" not in kept:
                kept["timing"] = create_queue(queue.context, queue.device, c.CL_QUEUE_PROFILING_ENABLE)
            timing, handle = kept["timing"], rawcl.CLEvent()
            events = []

            def enqueue(_: None) -> int:
                queue.finish()
                if not (code := kernel.enqueuer(sizes, timing)(ctypes.byref(handle))):
                    events.append(own(handle, "clReleaseEvent", timing))
                    queue.follow(timing, events[0])
                return code

            if not kernel.unchecked:
                guards.launch(kernel, sizes, enqueue, self._values)
            elif code := enqueue(None):
                raise kernel.failure(code)
        queue.finish()
        moments = (c.CL_PROFILING_COMMAND_START, c.CL_PROFILING_COMMAND_END)
        start, end = (checked(CL.GetEventProfilingInfo(handle, moment), "timing a kernel") for moment in moments)
        return float(end - start) * 1e-9

    def _prepare(self, values: list[Any], plan: Plan) -> None:
        kernel = self._kernel
        self._epoch = -1  # If this fails part of the way, the next launch sends the earlier values again.
        kernel.refresh()
        if not kernel.send(values):
            slot, value = next(pair for pair in zip(kernel.slots, values, strict=True) if not pair[0].send(pair[1]))
            reason = f"a bound launch takes data that is on the device, not {show(value)}: see Memory.load"
            raise slot.parameter.blame(kernel.name, ArgumentError(reason))
        self._enqueue = plan.update(kernel)
        # A struct or a vector may be changed by its owner later, and must not change the launch then.
        self._values = [
            _frozen(value) if slot.parameter.form == "value" else value
            for slot, value in zip(kernel.slots, values, strict=True)
        ]
        if not kernel.unchecked:
            self._enqueue = functools.partial(_checked, kernel, plan, self._values)
        self._plan, self._outputs, self._epoch = plan, kernel.outputs(kernel.pick(values)), self._queue.epoch

    def __repr__(self) -> str:
        return f"<Launch of {self._kernel.name} on {self._queue.device.name!r}>"


def _frozen(value: Any) -> Any:
    return value if type(value) in IMMUTABLE else copy.deepcopy(value)


def _checked(kernel: Kernel, plan: Plan, values: list[Any], _: None) -> int:
    kernel.send(values)
    guards.launch(kernel, kernel.range(plan.options), plan.update(kernel), values)
    return 0
