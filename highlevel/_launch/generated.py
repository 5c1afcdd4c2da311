"""Kernels that we write ourselves. Their arguments are allocations and packed values, and nothing is converted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rawcl import CL, c

from .._build.cache import BuildCache
from .._build.compiler import create_kernel
from .._contexts.programs import build_generated
from .._driver import quirks
from .._driver.commands import OUT_OF_MEMORY, failure, outs_of, pointer
from .._driver.ownership import Owned
from .._errors import BuildError
from .._memory.allocation import READ, WRITE, Allocation
from .._streams.runtime import Runtime
from .geometry import Options
from .kernel import NOTHING, Kernel, Slot
from .prepared import PreparedLaunch
from .sequence import Argument, LaunchSequence


class KernelSource(NamedTuple):
    """A kernel whose parameters are some buffers, and then one struct of values or a pointer to that.

    A buffer that it does not write must be `const`. Its work-groups count from `get_global_offset(0)` on.
    """

    text: str
    name: str  # of the kernel in the text
    label: str  # what a profile calls it
    options: str = ""
    lone_items: bool = False  # whether each work-group is one work-item


class _AllocationSlot(Slot):
    __slots__ = ()
    IS_SENT = "{value}.ready[{access}] is span and {value}.block.argument is {slot}.sent"

    def send(self, value: Allocation, queue: Any) -> bool:
        if value.ready[self.access] is not queue.span and not value.use(queue, self.access):
            return False
        self.set_object(value.block.argument)  # type: ignore[union-attr]
        return True

    def prepare(self, value: Allocation, queue: Any) -> None:
        value.prepare(queue, self.access)


class _StructSlot(Slot):
    __slots__ = ()
    IS_SENT = "{value} == {slot}.sent"

    def send(self, value: bytes, queue: Any) -> bool:
        self.size = pointer(len(value))
        self._store(value, value)
        return True


class _StructInMemorySlot(_AllocationSlot):
    """For more values than the device allows among a kernel's arguments."""

    __slots__ = ("_stored",)
    IS_SENT = "False"

    def forget(self) -> None:
        super().forget()
        self._stored: tuple[object, Any] = NOTHING, None

    def send(self, value: Any, queue: Any) -> bool:
        if value != self._stored[0]:
            allocation = Allocation(self._state.runtime, len(value))
            allocation.store(0, np.frombuffer(value, np.uint8))
            allocation.prepare(queue, READ)  # It is small, so this does not wait.
            self._stored = value, allocation
        return super().send(self._stored[1], queue)

    def prepare(self, value: Any, queue: Any) -> None:
        pass


class GeneratedKernel(Kernel):
    unslotted = 0  # the parameters that follow the struct, which are those of a kernel's checks

    def __init__(self, runtime: Runtime, source: KernelSource) -> None:
        self.source = source
        self._program: Owned | None = _program_of(runtime, source)
        self._parameters: list[tuple[type[Slot], int]] = []
        super().__init__(runtime, source.label)
        self.max_block: int = self.ask(c.CL_KERNEL_WORK_GROUP_SIZE)
        self.local_bytes: int = self.ask(c.CL_KERNEL_LOCAL_MEM_SIZE)

    def launcher(self, groups: int, block: int, label: str) -> Callable[..., object]:
        """A function of the kernel's arguments that launches so many work-groups, in parts if they are very many."""
        most = quirks.MOST_WORK_ITEMS // block
        parts = [
            PreparedLaunch(self, Options((min(most, groups - first) * block,), (block,), (first * block,)), label)
            for first in range(0, groups, most)
        ]
        is_simple = self.is_plain and type(self.slots[-1]) is _StructSlot
        calls = [part.own_caller() if is_simple else part.caller() for part in parts]
        if len(calls) == 1:
            return calls[0]
        sequence = LaunchSequence(self.runtime)
        for call in calls:
            sequence.add(call, *map(Argument, range(len(self.slots))))
        return sequence.function(len(self.slots))

    def release(self) -> None:
        self.owned = self._program = None

    def _create(self) -> Owned:
        return create_kernel(self.runtime, self._program or self.runtime.refuse(), self.source.name)

    def _make_slots(self) -> list[Slot]:
        self._parameters = self._parameters or self._read_signature()
        return [kind(self.state, index, access) for index, (kind, access) in enumerate(self._parameters)]

    def _read_signature(self) -> list[tuple[type[Slot], int]]:
        handle, doing = self.require().handle, f"describing {self.name}"
        *buffers, last = range(outs_of(CL.GetKernelInfo(handle, c.CL_KERNEL_NUM_ARGS), doing) - self.unslotted)
        found: list[tuple[type[Slot], int]] = []
        for index in buffers:
            qualifiers = outs_of(CL.GetKernelArgInfo(handle, index, c.CL_KERNEL_ARG_TYPE_QUALIFIER), doing)
            found.append((_AllocationSlot, READ if qualifiers & c.CL_KERNEL_ARG_TYPE_CONST else WRITE))
        address = outs_of(CL.GetKernelArgInfo(handle, last, c.CL_KERNEL_ARG_ADDRESS_QUALIFIER), doing)
        return [*found, (_StructSlot if address == c.CL_KERNEL_ARG_ADDRESS_PRIVATE else _StructInMemorySlot, READ)]


def _program_of(runtime: Runtime, source: KernelSource) -> Owned:
    """Kernels of one text share its build, whatever their names and labels."""
    return runtime.part(BuildCache).get(
        (source.text, source.options, source.lone_items), lambda: _built(runtime, source)
    )


def _built(runtime: Runtime, source: KernelSource) -> Owned:
    # PoCL counts its warnings on stderr, and has one for each use of a vector that is wider than the processor's.
    options = f"{source.options} -w -cl-kernel-arg-info"
    program, code = build_generated(runtime, source.text, options, source.label, source.lone_items)
    if code:
        if code in OUT_OF_MEMORY:
            raise failure(code, f"building {source.label}")
        log = CL.GetProgramBuildInfo(program.handle, runtime.device.handle, c.CL_PROGRAM_BUILD_LOG)[1] or ""
        raise BuildError(f"the kernel for {source.label} does not build on {runtime.device.name}\n{log}", log)
    return program
