"""A `cl_kernel` with its arguments as they were last sent, and the launches that are prepared for it."""

from __future__ import annotations

import ctypes
import functools
import operator
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from rawcl import CL, c

from .._errors import ArgumentError, DeviceError
from .._kernels.build import Build
from .._kernels.signature import Parameter
from .._runtime.driver import checked, failure
from .._runtime.ownership import Owned
from .._text.outline import Usage
from .._values.declarations import Direction
from .geometry import Limits, Options, Range, launch_range
from .outputs import outputs_class
from .slots import SLOTS, Shared
from .unrolled import specialize

Enqueue = Callable[[Any], int]  # It takes the place for an event, or None, and gives the result code.

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Kernel:
    """Everything here is used under `lock`."""

    def __init__(self, build: Build, name: str, parameters: Sequence[Parameter]) -> None:
        self.build, self.name, self.parameters = build, name, tuple(parameters)
        self.context, self.queue, self.lock = build.context, build.context._queue, build.context._queue.lock
        self.arity = len(parameters)
        self.indices = {parameter.name: parameter.index for parameter in parameters}
        self.unchecked = os.environ.get("HIGHLEVEL_CHECK", "") in ("", "0")
        owned = build.create_kernel(name)
        self.owned: Owned | None = owned
        self.shared = Shared(name, owned, self.context)
        self.slots = tuple(SLOTS[parameter.form](parameter, self.shared) for parameter in parameters)
        self.arrays = [parameter for parameter in parameters if parameter.form in ("buffer", "image")]
        self.returned = [parameter.index for parameter in parameters if parameter.direction is not Direction.Input]
        self.send, self.make_call = specialize(self.slots, self.returned)
        self.outputs = outputs_class(tuple(parameters[index].name for index in self.returned))
        first = self.returned[0] if self.returned else 0
        # With one index, itemgetter would return the item and not a tuple.
        picked = self.returned if len(self.returned) > 1 else [slice(first, first + len(self.returned))]
        self.pick: Callable[[Sequence[Any]], Sequence[Any]] = operator.itemgetter(*picked)
        required = tuple(self.ask(c.CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
        axes = self.context.device.max_work_item_sizes
        self.limits = Limits(self.ask(c.CL_KERNEL_WORK_GROUP_SIZE), axes, required if any(required) else None)
        self.own_local_bytes: int = self.ask(c.CL_KERNEL_LOCAL_MEM_SIZE)
        self.epoch = -1
        self.context._resources.add(self)

    @functools.cached_property
    def usage(self) -> Usage:
        return self.build.outline.usage(self.name) if self.build.outline else Usage()

    def ask(self, query: int) -> Any:
        owned = self._require()
        return checked(
            CL.GetKernelWorkGroupInfo(owned.handle, self.context.device.handle, query), f"describing {self.name}"
        )

    def refresh(self) -> None:
        """Come before `send`: if any memory has changed its state, every argument must be looked at again."""
        if self.epoch != self.queue.epoch:
            self._require()
            for slot in self.slots:
                slot.forget()
            self.epoch = self.queue.epoch

    def range(self, options: Options) -> Range:
        """The sizes of a launch with the arguments that were last sent."""
        device = self.context.device
        local_bytes = self.own_local_bytes + sum(extent[0] for extent in self._extents("local"))
        try:
            if local_bytes > device.local_memory_size:
                raise ArgumentError(
                    f"it needs {local_bytes} bytes of local memory, and the device has {device.local_memory_size}"
                )
            found = launch_range(options, self.limits, self._extents("buffer", "image"), lambda: self.usage.dimensions)
        except ArgumentError as error:
            raise ArgumentError(f"{self.name}: {error}") from None
        if (
            found.threads != found.asked
            and all(found.threads)
            and self.name not in self.build.warned
            and self.usage.reads_global_size
        ):
            _warn(
                f"{self.name}: the threads {found.asked} were rounded up to {found.threads} to fit the block "
                f"{found.block}, so get_global_size, which the kernel reads, gives the larger numbers"
            )
            self.build.warned.add(self.name)
        return found

    def enqueuer(self, sizes: Range, queue: Owned) -> Enqueue:
        """The call that launches the kernel, with all its arguments but the event converted beforehand."""
        if not all(sizes.threads):
            return _launch_nothing
        arrays = [
            None if axes is None else ctypes.byref((ctypes.c_size_t * len(axes))(*axes))
            for axes in (sizes.offset, sizes.threads, sizes.block)
        ]
        launch, kernel = self.queue.commands.launch, self._require().pointer
        return functools.partial(launch, queue.pointer, kernel, len(sizes.threads), *arrays, 0, None)

    def failure(self, code: int) -> DeviceError:
        error = failure(code, f"launching {self.name}")
        limit = self.context.device._ask(c.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)
        if any(parameter.reflected.address.name == "Constant" for parameter in self.parameters):
            error.args = (f"{error}. A __constant argument may have {limit} bytes on this device",)
        return error

    def release(self) -> None:
        self.owned = None

    def _require(self) -> Owned:
        if self.owned is None or not self.queue.is_open:
            self.queue.refuse(f"the context of {self.name}")
        return self.owned

    def _extents(self, *forms: str) -> list[tuple[int, ...]]:
        return [slot.extent for slot in self.slots if slot.extent is not None and slot.parameter.form in forms]


class Plan:
    """The launch for one set of options. It holds while the extents of the kernel's arguments stay the same."""

    __slots__ = ("enqueue", "extents", "last_forms", "options", "repeats")

    def __init__(self, options: Options) -> None:
        self.options = options
        self.extents: object = None
        self.enqueue: Enqueue = _launch_nothing
        self.last_forms: object = None  # of the arrays of its last call
        self.repeats: list[Any] = []  # at most one `Repeat`, in a list so that a thread can take it in one step

    def update(self, kernel: Kernel) -> Enqueue:
        if self.extents is not kernel.shared.extents:
            self.enqueue = kernel.enqueuer(kernel.range(self.options), kernel.queue.owned)
            self.extents = kernel.shared.extents
        return self.enqueue


def _launch_nothing(event: object) -> int:
    return 0


def _warn(message: str) -> None:
    """Warn at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
