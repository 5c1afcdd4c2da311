"""A call that is prepared once and repeated."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._data.strided import Strided
from .._errors import ArgumentError, show
from .._launch.geometry import Options
from .._launch.prepared import PreparedLaunch
from .._memory.allocation import WRITE
from .._streams.scope import current_queue, host_queue
from .._streams.timing import Timing
from .arguments import changed, index_of_keyword
from .arrays import as_memory, write_back
from .kernel import UserKernel
from .outputs import Outputs


class Launch:
    """A kernel with its arguments in place, from `Function.bind`. Calling it launches, without waiting.

    It keeps their memory alive.
    """

    __module__ = "highlevel"
    # As a slot, `__call__` can be each launch's own, and no method stands between the user and it.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Outputs]

    def __init__(self, kernel: UserKernel, values: list[Any], options: Options, function: object) -> None:
        self._kernel = kernel.copy()  # No other call changes its arguments.
        self._runtime, self._lock = kernel.runtime, kernel.runtime.lock
        self._function = function  # It keeps the context alive.
        values = kernel.convert(values)
        with self._lock:
            self._take(values, PreparedLaunch(self._kernel, options))

    def set(self, /, **named: Any) -> Launch:
        """Change arguments or launch options, by name. After an error nothing has changed."""
        kernel, arguments, options = self._kernel, {}, {}
        for name, value in named.items():
            if (index := index_of_keyword(kernel, name)) is None:
                options[name] = value
            else:
                arguments[index] = kernel.slots[index].convert(value)
        launch = PreparedLaunch(kernel, changed(kernel, self._launch.options, options)) if options else None
        with self._lock:
            self._take([arguments.get(index, old) for index, old in enumerate(self._values)], launch or self._launch)
        return self

    def time(self) -> float:
        """Launch, wait, and return the seconds that the kernel took by the device's clock."""
        queue = host_queue(self._runtime, "time()")
        timing = Timing(self._kernel.name, "kernel", queue)
        with self._lock:
            launch, values = self._launch, self._values
        _run(self._kernel, launch, None, values, timing)
        if queue.report or queue.fault_reports:  # A stray access is this call's to raise.
            queue.finish()
        timing.read()
        return max(timing.end - timing.start, 0.0)

    def __copy__(self) -> Launch:
        """A launch on the same memory, which `set` changes apart from this one."""
        with self._lock:
            return Launch(self._kernel, self._values, self._launch.options, self._function)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Launch cannot be pickled or deeply copied: send its function")

    def __repr__(self) -> str:
        return f"<Launch of {self._kernel.name} on {self._runtime.device.name!r}>"

    def _take(self, values: list[Any], launch: PreparedLaunch) -> None:
        kernel = self._kernel
        kernel.require()
        kernel.state.values = None
        for slot, value in zip(kernel.slots, values, strict=True):
            if not slot.check(value):
                reason = f"a bound launch takes data that is on the device, not {show(value)}: see Memory.load"
                raise slot.parameter.blame(kernel.name, ArgumentError(reason))
        launch.update()
        outputs = kernel.outputs(kernel.pick(values))
        in_place = [
            memory if isinstance(x, Strided) and (memory := x._in_place(slot.access == WRITE)) is not None else x
            for slot, x in zip(kernel.slots, values, strict=True)
        ]
        self._values, self._launch = values, launch
        self.__call__ = launch.bound(in_place, functools.partial(_run, kernel, launch, outputs), outputs)


def _run(
    kernel: UserKernel, launch: PreparedLaunch, outputs: Any, values: Sequence[Any], timing: Timing | None = None
) -> Any:
    memories, copies = as_memory(kernel, values)
    launch.run(memories, current_queue(kernel.runtime), timing=timing)
    write_back(copies)
    return outputs
