"""How many work-items a launch has, and in which blocks: from a grid's shape, or else from the call."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._bounds.proof import OF_GROUPS, Grid
from ..._driver import quirks, sanitizer
from ..._errors import ArgumentError
from ..._launch.geometry import Limits, Options, Sizes, block_within, geometry_of
from ..._streams.runtime import Runtime
from ...array._core.traits import Traits
from .._analysis.evaluation import Evaluation
from .._analysis.following import MOST_LENGTH, Touch
from .._lowering.kernels import tally_length
from .._translation import Translation
from .builds import PythonBuild, needs_of

_RUNS = 32  # for each core, so that steps of unequal length even out
_FEW_STEPS = 1024  # Without loops in them, these take less time than waking another core.
_GROUPS = 8  # for each compute unit, of a kernel whose work-items take several steps
_STACK_BYTES = 4 << 20  # for the private arrays of a group, where they lie on one stack
_ASK = "so say how many work-items to run with threads="


class WorkItems:
    def __init__(self, runtime: Runtime, translation: Translation) -> None:
        self._runtime, self._translation = runtime, translation
        self._device, self._found = needs_of(runtime), translation.found

    def lengths(self, inputs: dict[Any, int], options: Options) -> Sizes:
        assert self._translation.grid
        if options.threads or options.offset:
            raise ArgumentError("its grid says how many work-items it has, so it takes neither threads nor an offset")
        found = list(map(Evaluation(inputs, divisions=self._found.divisions), self._found.lengths or (0,)))
        if None in found:
            raise self._translation.grid.line.refusal(
                "the shape of grid is needed before the kernel starts, so it must follow from integer arguments and "
                "shapes, by integer arithmetic: compute it outside, and pass it in"
            )
        if math.prod(lengths := tuple(max(one, 0) for one in found)) >> 62:
            raise ArgumentError(f"its grid of {lengths} is beyond what OpenCL can count")
        return lengths

    def for_grid(
        self,
        leaves: Sequence[Any],
        lengths: Sizes,
        build: PythonBuild,
        variant: str,
        in_order: bool,
        block: Sizes | None,
    ) -> tuple[str, Grid]:
        """It may also choose another variant of the kernel."""
        translation, device, total = self._translation, self._runtime.device, math.prod(lengths)
        total, units = max(total, 1), device.compute_units
        if block:
            geometry_of(block, Options(block=block), self.limits(device.max_work_group_size))
        if in_order:
            return variant, Grid((1,), (1,), None)
        sizes = {one: math.prod(leaves[one.number].shape) for one in translation.summed}
        fits = all(size <= tally_length(translation, one, self._device) for one, size in sizes.items())
        if variant == "quick" and sizes and fits and total >= 4 * device.compute_units * sum(sizes.values()):
            variant = "tallying"
        if self._device.loops:
            # Each run of a tallying kernel ends by adding its whole tally.
            least = 512 * sum(sizes.values()) if variant == "tallying" else build.texts[variant].least_run
            if not translation.has_loops and total <= _FEW_STEPS:
                return variant, Grid((1,), (1,), None)
            runs = min(max(1 << total.bit_length() - 1 >> (least - 1).bit_length(), units), _RUNS * units)
            return variant, Grid((min(runs, 1 << (total - 1).bit_length()),), (1,), None)
        axes = [*lengths[::-1][:2], *([math.prod(lengths[:-2])] if len(lengths) > 2 else [])]
        block = (*(block or self._block_for(axes)), 1, 1)[: len(axes)]
        groups = [-(-length // size) for length, size in zip(axes, block, strict=True)]
        if math.prod(groups) * math.prod(block) > quirks.MOST_WORK_ITEMS and variant == "quick":
            variant = "careful"
        room = _GROUPS * device.compute_units * (1 if variant == "tallying" else 8)
        for axis in range(len(axes)) if variant != "quick" else ():
            groups[axis] = min(groups[axis], room)
            room = max(room // groups[axis], 1)
        return variant, Grid(tuple(count * size for count, size in zip(groups, block, strict=True)), block, None)

    def _block_for(self, axes: Sequence[int]) -> Sizes:
        """As wide as the rows allow without leaving many work-items idle at their ends."""
        room = min(self._runtime.part(Traits).block, self._private_room())
        if len(axes) == 1:
            return (room,)
        block = []
        for number, (length, most) in enumerate(zip(axes, self._runtime.device.max_work_item_sizes, strict=False)):
            rest = 1 << (math.prod(axes[number + 1 :]) - 1).bit_length()
            block.append(
                min(1 << (length - 1).bit_length(), max(room // rest, 32, 1 << length.bit_length() >> 4), room, most)
            )
            room //= block[-1]
        return tuple(block)

    def _private_room(self) -> int:
        """How many work-items a group can have, as far as their private arrays go."""
        size = self._translation.bytes_in("private") if quirks.stacks_private_data(self._runtime.device) else 0
        return 1 << max(_STACK_BYTES // max(size, 1), 1).bit_length() - 1

    def limits(self, most: int) -> Limits:
        return Limits(min(most, self._private_room()), self._runtime.device.max_work_item_sizes, None)

    def by_hand(self, leaves: Sequence[Any], options: Options) -> Grid:
        translation, device = self._translation, self._runtime.device
        limits = self.limits(device.max_work_group_size)
        if not options.block and (translation.needs_block or any(key[0] in OF_GROUPS for key in self._found.givens)):
            raise ArgumentError("it works in groups, so say how large one is with block=")
        if (needed := translation.bytes_in("local")) > device.local_memory_size - 64:
            raise ArgumentError(
                f"it needs {needed} bytes of local memory, and the device has {device.local_memory_size}"
            )
        threads = options.threads or ((1,) if translation.is_for_one else self._default_threads(leaves))
        threads, block, offset, _ = geometry_of(threads, options, limits)
        if max(threads) + max(offset or (0,)) > MOST_LENGTH:
            raise ArgumentError(f"its ids would go beyond {MOST_LENGTH}, which is the most")
        if (
            not block
            and all(threads)
            and (self._device.atomics.is_sanitized or limits.total < device.max_work_group_size)
        ):
            block = block_within(threads, min(sanitizer.BLOCK, limits.total), limits)
        return Grid(threads, block, offset)

    def _default_threads(self, leaves: Sequence[Any]) -> Sizes:
        """Where each id is plainly an index of what the kernel writes, and all such arrays agree."""
        found, threads = self._found, []
        ids = {key[1]: given for key, given in found.givens.items() if key[0] == "global_id"}
        writes = [one for one in found.touches if one.how == "store"]
        # An atomic has no say only where some store runs whenever it does.
        writes += [
            one
            for one in found.touches
            if one.how == "atomic" and not any(one.facts.shared_with(x.facts) is x.facts for x in writes)
        ]
        for axis in range(max(ids, default=0) + 1):
            lengths = {self._length_along(one, ids.get(axis), leaves) for one in writes}
            if len(lengths) != 1 or -1 in lengths:
                raise ArgumentError(f"its ids and its arrays do not settle the thread count, {_ASK}")
            threads.append(lengths.pop())
        return tuple(threads)

    def _length_along(self, touch: Touch, index: object, leaves: Sequence[Any]) -> int:
        """That of the axis on which an access has this index, or -1."""
        pairs = zip(touch.indices, leaves[touch.location.storage.number].shape, strict=False)
        return next((length for one, length in pairs if index and self._found.counted_from.get(one) is index), -1)
