"""A user's kernel: its slots, its outputs, and the sizes of its launches."""

from __future__ import annotations

import functools
import math
import operator
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rawcl import CLResultCode, c

from .._build import state
from .._build.build import Build
from .._build.private_data import largest_block
from .._build.reflection import AddressQualifier
from .._build.signature import Parameter
from .._driver import quirks, sanitizer
from .._driver.commands import failure
from .._driver.ownership import Owned
from .._errors import ArgumentError, DeviceError
from .._launch.checks import CheckedKernel, Checks
from .._launch.geometry import Geometry, Limits, Options, block_within
from .._launch.kernel import Kernel
from .._launch.slots import IMMUTABLE, BufferSlot, ImageSlot, LocalSlot, ParameterSlot, SamplerSlot, ValueSlot
from .._source.image_accesses import accesses
from .._source.outline import Usage
from .._values.declarations import Direction
from .outputs import outputs_class

if TYPE_CHECKING:
    from .planning import Planner

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class UserKernel(Kernel):
    slots: Sequence[ParameterSlot]

    def __init__(self, build: Build, name: str, parameters: Sequence[Parameter]) -> None:
        self.build, self.parameters, self.device = build, tuple(parameters), build.device
        self.arity = len(parameters)
        self.indices = {parameter.name: parameter.index for parameter in parameters}
        self.is_sanitized = build.runtime.commands.sanitizes
        # Guard zones would hide the ends of the buffers from the simulator.
        self.is_checked = os.environ.get("HIGHLEVEL_CHECK", "") not in ("", "0") and not self.is_sanitized
        self.prints = build.can_print(name)
        self._warned: set[str] = set()  # what has been pointed out
        has_const = any(parameter.form == "buffer" and not parameter.writable for parameter in parameters)
        # Ordering an input as a write costs little, so that is not worth another build.
        self.may_write_const = has_const and (not build.quick_outline or build.casts.drops_const)
        self.image_functions = {
            one.index: accesses(build.outline, name, one.index) for one in parameters if one.form == "image"
        }
        super().__init__(build.runtime, name)
        self.arrays = [parameter for parameter in parameters if parameter.form in ("buffer", "image")]
        self._planners: list[Planner] = []  # at most one, in a list so that copies share it
        self.numbers = [
            (one.index, self.slots[one.index], IMMUTABLE if one.form == "value" else ())
            for one in parameters
            if one.form in ("value", "local")
        ]
        self.last_forms: object = None  # of the arrays of its last call
        self.repeats: list[Any] = []  # at most one `Repeat`, in a list so that a thread can take it in one step
        self.returned = [parameter.index for parameter in parameters if parameter.direction is not Direction.Input]
        self.outputs = outputs_class(tuple(parameters[index].name for index in self.returned))
        first = self.returned[0] if self.returned else 0
        # With one index, itemgetter would return the item and not a tuple.
        picked = self.returned if len(self.returned) > 1 else [slice(first, first + len(self.returned))]
        self.pick: Callable[[Sequence[Any]], Sequence[Any]] = operator.itemgetter(*picked)
        self.promised_block: int = self.ask(c.CL_KERNEL_WORK_GROUP_SIZE)
        most = self.device.max_work_group_size if quirks.understates_blocks(self.device) else self.promised_block
        required = tuple(self.ask(c.CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
        self.limits = Limits(most, self.device.max_work_item_sizes, required if any(required) else None)
        self.own_local_bytes: int = self.ask(c.CL_KERNEL_LOCAL_MEM_SIZE)
        self.runtime.commands.before_launches(lambda: build.outline)

    @functools.cached_property
    def usage(self) -> Usage:
        return self.build.outline.usage(self.name) if self.build.outline else Usage()

    def convert(self, values: Sequence[Any]) -> list[Any]:
        """The values with their numbers converted. That may run the user's code, so the lock is not held."""
        converted = list(values)
        for index, slot, plain in self.numbers:
            if type(values[index]) not in plain:
                converted[index] = slot.convert(values[index])
        return converted

    def plan(self, options: Options) -> tuple[Geometry, Checks | None]:
        return self._planner.plan(self.slots, options, self._dimensions, self._suited)

    def with_checks(self, checks: Checks) -> CheckedKernel:
        key = checks.build.key
        if key not in self.checked_kernels:
            self.require()
            owned = self._planner.bounds.create_kernel(checks.build)
            self.checked_kernels[key] = CheckedKernel(self.runtime, owned, self.arity)
        return self.checked_kernels[key]

    def unchecked_accesses(self) -> list[str]:
        bounds = self._planner.bounds
        return bounds.gaps if bounds.survey or any(one.form in ("buffer", "local") for one in self.parameters) else []

    def _dimensions(self) -> int | None:
        return self.usage.dimensions

    def _suited(self, found: Geometry) -> Geometry:
        """With the block that this driver needs."""
        if found.threads != found.asked and not self._warned and self.usage.reads_global_size:
            _warn(
                f"{self.name}: the threads {found.asked} were rounded up to {found.threads} to fit the block "
                f"{found.block}, so get_global_size, which the kernel reads, gives the larger numbers"
            )
            self._warned.add("rounded")
        if most := largest_block(self.build, self.name, found.threads, found.block, self.limits.total):
            found = found._replace(block=block_within(found.threads, most, self.limits))
        if not found.block and self.is_sanitized:
            found = found._replace(block=block_within(found.threads, sanitizer.BLOCK, self.limits))
        if self._launch_check:
            self._launch_check(quirks.specialization(found.threads, found.block, found.offset))
        return found

    def explain(self, code: int, geometry: Geometry) -> Exception | None:
        threads = math.prod(geometry.block or ())
        if threads > self.promised_block and code in (CLResultCode.InvalidWorkGroupSize, CLResultCode.OutOfResources):
            return ArgumentError(
                f"{self.name}: the block {geometry.block} has {threads} threads, which {self.device.name} refuses for "
                f"this kernel ({CLResultCode(code).name}). This kernel may have {self.promised_block}"
            )
        if any(parameter.reflected.address is AddressQualifier.Constant for parameter in self.parameters):
            limit = self.device._ask(c.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)
            error = failure(code, f"launching {self.name}")
            return DeviceError(f"{error}. A __constant argument may have {limit} bytes on this device", error.code)
        return None

    def release(self) -> None:
        super().release()
        self.repeats.clear()

    @property
    def _planner(self) -> Planner:
        if not self._planners:
            from .planning import Planner  # A program that uses only arrays starts sooner without it.

            self._planners.append(Planner(self))
        return self._planners[0]

    @functools.cached_property
    def _launch_check(self) -> Callable[[object], None] | None:
        return state.launch_check(self.build, self.name)

    def _create(self) -> Owned:
        return self.build.create_kernel(self.name)

    def _make_slots(self) -> list[ParameterSlot]:
        return [self._slot_for(parameter) for parameter in self.parameters]

    def _slot_for(self, parameter: Parameter) -> ParameterSlot:
        if parameter.form == "buffer":
            return BufferSlot(self.state, parameter, self.may_write_const)
        if parameter.form == "image":
            return ImageSlot(self.state, parameter, self.image_functions[parameter.index])
        kind = {"value": ValueSlot, "local": LocalSlot, "sampler": SamplerSlot}.get(parameter.form, ParameterSlot)
        return kind(self.state, parameter)


def _warn(message: str) -> None:
    """Warn at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
