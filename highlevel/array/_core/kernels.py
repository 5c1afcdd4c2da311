"""Building the kernels of arrays, and keeping the plans of their launches."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from ..._build.cache import BuildCache
from ..._contexts.context import Context
from ..._data.strided import Strided
from ..._launch.generated import GeneratedKernel, KernelSource
from ..._streams.scope import deferral, deferred_work
from .tracing import LaunchStep
from .traits import Traits

Planned = TypeVar("Planned")


class Built(NamedTuple):
    """A kernel, with the size of work-group that it was written for."""

    kernel: GeneratedKernel
    block: int

    @property
    def fits(self) -> bool:
        """Whether the device can run it. That is known only once it is built."""
        kernel = self.kernel
        return self.block <= kernel.max_block and kernel.local_bytes <= kernel.runtime.device.local_memory_size

    def launcher(self, groups: int, label: str = "") -> Callable[..., object]:
        """A function of the kernel's allocations and packed values, which launches so many work-groups."""
        if not label:
            work, label = deferred_work(), self.kernel.name
            label = f"{work.function}: {label}" if work is not None and work.function else label
        return self.kernel.launcher(groups, self.block, label)

    def run(self, groups: int, *arguments: object) -> None:
        planned(self.kernel.runtime.part(Traits), (self, groups), lambda: self.launcher(groups))(*arguments)

    def step(self, groups: int, buffers: Sequence[Strided], offsets: Sequence[Strided | int], rest: bytes) -> None:
        """Like `run`, for values that start with some arrays' offsets. A trace can repeat this one."""
        launch = planned(self.kernel.runtime.part(Traits), (self, groups), lambda: self.launcher(groups))
        LaunchStep(launch, buffers, offsets, rest).run()


def built(context: Context, key: Hashable, write: Callable[[], KernelSource], block: int) -> Built:
    """The kernel for a key, from the context's cache. `write` is called only if it is not there."""
    runtime = context._runtime
    return Built(
        runtime.part(BuildCache).get(key, lambda: GeneratedKernel(runtime, write()._replace(lone_items=block == 1))),
        block,
    )


def planned(known: Traits, key: Hashable, plan: Callable[[], Planned]) -> Planned:
    """A plan is kept, since making it takes far longer than a launch. Inside a fused function it has other labels."""
    if deferral.get() is not None and (work := deferred_work()) is not None:
        key = key, work.function
    found: Planned | None = known.plans[key]
    return known.plans.put(key, plan()) if found is None else found
