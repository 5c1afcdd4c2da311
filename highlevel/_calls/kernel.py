"""A `cl_kernel` with its arguments as they were last sent, and the launches that are prepared for it."""

from __future__ import annotations

import ctypes
import functools
import math
import operator
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from rawcl import CL, c

from .._build import state
from .._build.build import Build
from .._build.reflection import AddressQualifier
from .._build.signature import Parameter
from .._driver import quirks, sanitizer
from .._driver.commands import outs_of
from .._driver.ownership import Owned
from .._errors import ArgumentError
from .._source.image_accesses import accesses
from .._source.outline import Usage, may_use_rows
from .._source.private import may_have_arrays, private_bytes
from .._streams.command import NO_COMMAND, Command
from .._streams.queue import Queue
from .._values.declarations import Direction
from .geometry import Limits, Options, Range, block_within, launch_range
from .outputs import outputs_class
from .slots import SLOTS, Target
from .unrolled import specialize

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PRIVATE_BYTES = 4 << 20  # of one work-group: half of an ordinary stack


class Kernel:
    """Its arguments are set and used under `lock`. `is_free` tells a call that interrupts another to keep off them."""

    def __init__(self, build: Build, name: str, parameters: Sequence[Parameter], like: Kernel | None = None) -> None:
        self.build, self.name, self.parameters = build, name, tuple(parameters)
        self.runtime, self.lock, self.device = build.runtime, build.runtime.lock, build.device
        self.arity = len(parameters)
        self.indices = {parameter.name: parameter.index for parameter in parameters}
        self.is_free = True
        self.is_sanitized = self.runtime.commands.sanitizes
        self.is_checked: bool = like.is_checked if like else os.environ.get("HIGHLEVEL_CHECK", "") not in ("", "0")
        self.is_checked &= not self.is_sanitized  # Its zones would hide the ends of the buffers from the simulator.
        self.prints: bool = like.prints if like else build.can_print(name)
        self.is_plain = not (self.is_checked or self.is_sanitized or self.prints)  # A launch is just one command.
        self._warned: set[str] = like._warned if like else set()  # what has been pointed out
        owned = build.create_kernel(name)
        self.owned: Owned | None = owned
        has_const = any(parameter.form == "buffer" and not parameter.writable for parameter in parameters)
        # Ordering an input as a write costs little, so that is not worth another build.
        may_write_const = has_const and (not build.quick_outline or build.casts.drops_const)
        self.target = Target(name, owned, self.runtime, may_write_const, functools.partial(_accesses, build, name))
        self.slots = tuple(SLOTS[parameter.form](parameter, self.target) for parameter in parameters)
        self.arrays = [parameter for parameter in parameters if parameter.form in ("buffer", "image")]
        self.vector_outputs = [one for one in self.arrays if one.writable and one.element and one.element.width > 1]
        self.numbers = [slot for slot in self.slots if slot.parameter.form in ("value", "local")]
        self.last_forms: object = None  # of the arrays of its last call
        self.repeats: list[Any] = []  # at most one `Repeat`, in a list so that a thread can take it in one step
        self.returned = [parameter.index for parameter in parameters if parameter.direction is not Direction.Input]
        self.send, self.make_call = specialize(self.slots, self.returned)
        self.outputs = outputs_class(tuple(parameters[index].name for index in self.returned))
        first = self.returned[0] if self.returned else 0
        # With one index, itemgetter would return the item and not a tuple.
        picked = self.returned if len(self.returned) > 1 else [slice(first, first + len(self.returned))]
        self.pick: Callable[[Sequence[Any]], Sequence[Any]] = operator.itemgetter(*picked)
        self.limits: Limits = like.limits if like else self._limits()
        self.own_local_bytes: int = like.own_local_bytes if like else self.ask(c.CL_KERNEL_LOCAL_MEM_SIZE)
        self.runtime.commands.before_launches(lambda: build.outline)
        self.runtime.resources.add(self)

    def twin(self) -> Kernel:
        """The same kernel with arguments of its own."""
        return Kernel(self.build, self.name, self.parameters, like=self)

    @functools.cached_property
    def usage(self) -> Usage:
        return self.build.outline.usage(self.name) if self.build.outline else Usage()

    def ask(self, query: int) -> Any:
        reply = CL.GetKernelWorkGroupInfo(self.require().handle, self.device.handle, query)
        return outs_of(reply, f"describing {self.name}")

    def convert(self, values: Sequence[Any]) -> list[Any]:
        """The values with their numbers converted. That may run the user's code, so the lock is not held."""
        converted = list(values)
        for slot in self.numbers:
            index = slot.parameter.index
            converted[index] = slot.convert(values[index])
        return converted

    def range(self, options: Options) -> Range:
        """The sizes of a launch with the arguments that were last sent."""
        device = self.device
        local_bytes = self.own_local_bytes + sum(extent[0] for extent in self._extents("local"))
        try:
            if local_bytes > device.local_memory_size:
                raise ArgumentError(
                    f"it needs {local_bytes} bytes of local memory, and the device has {device.local_memory_size}"
                )
            found = launch_range(options, self.limits, self._extents("buffer", "image"), lambda: self.usage.dimensions)
        except ArgumentError as error:
            raise ArgumentError(f"{self.name}: {error}") from None
        if not all(found.threads):
            return found
        if found.threads != found.asked and "rounded" not in self._warned and self.usage.reads_global_size:
            _warn(
                f"{self.name}: the threads {found.asked} were rounded up to {found.threads} to fit the block "
                f"{found.block}, so get_global_size, which the kernel reads, gives the larger numbers"
            )
            self._warned.add("rounded")
        is_flat = not options.threads and all(len(extent) <= 1 for extent in self._extents("buffer", "image"))
        if is_flat and found.asked[0] > 1 and "flat" not in self._warned and self._uses_rows:
            _warn(
                f"{self.name} uses axis 1, and its arrays are flat, so it runs as one row of {found.asked[0]} "
                "work-items. Give the arrays their shape, or say what is meant with threads=(width, height)"
            )
            self._warned.add("flat")
        if not found.block and 0 < self._largest_block < math.prod(found.threads):
            found = found._replace(block=block_within(found.threads, self._largest_block, self.limits))
        if not found.block and self.is_sanitized and all(found.threads):
            found = found._replace(block=block_within(found.threads, sanitizer.BLOCK, self.limits))
        if self._launch_check:
            self._launch_check(quirks.specialization(found.threads, found.block, found.offset))
        return found

    def command(self, sizes: Range) -> Command:
        if not all(sizes.threads):
            return NO_COMMAND
        quirks.require_linker(self.device)
        arrays = [
            None if axes is None else ctypes.byref((ctypes.c_size_t * len(axes))(*axes))
            for axes in (sizes.offset, sizes.threads, sizes.block)
        ]
        arguments = self.require().pointer, len(sizes.threads), *arrays
        command = Command(self.runtime.commands.launch, arguments, "kernel", kernel=self.name)
        command.advice = self._advice
        return command

    def require(self) -> Owned:
        if self.owned is None or not self.runtime.is_open:
            self.runtime.refuse(f"the context of {self.name}")
        return self.owned

    def release(self) -> None:
        self.owned = None
        self.repeats.clear()

    @functools.cached_property
    def _uses_rows(self) -> bool:
        return may_use_rows(self.build.scanned) and (self.usage.dimensions or 1) > 1

    @functools.cached_property
    def _largest_block(self) -> int:
        """For a launch that gives none: the most work-items whose private data surely fits, or 0 for any number."""
        build = self.build
        if not (quirks.stacks_private_data(self.device) and may_have_arrays(build.scanned) and build.outline):
            return 0
        most = _PRIVATE_BYTES // max(private_bytes(build.outline, self.name), 1)
        return max(most, 1) if most < self.limits.total else 0

    @functools.cached_property
    def _launch_check(self) -> Callable[[object], None] | None:
        return state.launch_check(self.build, self.name)

    def _limits(self) -> Limits:
        required, axes = tuple(self.ask(c.CL_KERNEL_COMPILE_WORK_GROUP_SIZE)), self.device.max_work_item_sizes
        return Limits(self.ask(c.CL_KERNEL_WORK_GROUP_SIZE), axes, required if any(required) else None)

    @functools.cached_property
    def _advice(self) -> str:
        if not any(parameter.reflected.address is AddressQualifier.Constant for parameter in self.parameters):
            return ""
        limit = self.device._ask(c.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)
        return f". A __constant argument may have {limit} bytes on this device"

    def _extents(self, *forms: str) -> list[tuple[int, ...]]:
        return [slot.extent for slot in self.slots if slot.extent is not None and slot.parameter.form in forms]


class Plan:
    """The launch for one set of options. It holds while the extents of the kernel's arguments stay the same."""

    __slots__ = ("command", "enqueue", "extents", "mode", "options")

    def __init__(self, options: Options) -> None:
        self.options = options
        self.extents: object = None
        self.command = NO_COMMAND
        self.mode: object = None  # that of the queue for which `enqueue` was made
        self.enqueue: Callable[[], int | None] = int

    def update(self, kernel: Kernel) -> Command:
        if self.extents is not kernel.target.extents:
            self.command, self.mode = kernel.command(kernel.range(self.options)), None
            self.extents = kernel.target.extents
        return self.command

    def prepare(self, kernel: Kernel, queue: Queue) -> None:
        self.enqueue = queue.enqueuer(self.update(kernel))
        self.mode = queue.mode


def _accesses(build: Build, kernel: str, index: int) -> frozenset[str]:
    return accesses(build.outline, kernel, index)


def _warn(message: str) -> None:
    """Warn at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
