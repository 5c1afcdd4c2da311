"""Deciding on a launch: which of a program's kernels may run it, and with how many work-items."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rawcl import c

from .._bounds.proof import OF_GROUPS, Grid
from .._cache import Cache
from .._driver import quirks, sanitizer
from .._errors import ArgumentError
from .._launch.geometry import Limits, Options, Sizes, block_within, geometry_of
from .._launch.prepared import PreparedLaunch
from .._memory.allocation import Allocation
from .._streams.runtime import Runtime
from ..array._core.traits import Traits
from . import _independence as independence
from ._builds import BuildChoice, PythonBuild, needs_of
from ._following import Touch
from ._kernels import tally_length
from ._proofs import numbers_behind, unproven
from ._translation import Translation
from ._tree import Storage

_KEPT = 256
_BOXES = 4  # of values, for launches with the same sizes
_REACHES = (1 << 12, 1 << 8, 1 << 4)
_PAUSE = 16  # new proofs, after even the least reach has failed
_RUNS = 32  # for each core, so that steps of unequal length even out
_FEW_STEPS = 1024  # Without loops in them, these take less time than waking another core.
_GROUPS = 8  # for each compute unit, of a kernel whose work-items take several steps
_STACK_BYTES = 4 << 20  # for the private arrays of a group, where they lie on one stack
_ASK = "so say how many work-items to run with threads="
Box = dict[int, tuple[int, int]]  # the least and the most of some leaves


class Placed(NamedTuple):
    """An array on the device. The offset and the strides count elements, or for records bytes."""

    allocation: Allocation | None  # None where only a kernel's text is wanted
    offset: int
    shape: Sizes
    strides: Sizes


class LaunchPlan(NamedTuple):
    """It holds for the same shapes and strides, while the numbers are in its box. An empty grid has no launch."""

    build: PythonBuild | None
    variant: str
    launch: PreparedLaunch | None
    call: Callable[..., object] | None
    layout: bytes  # the end of the struct
    box: Box


class _Proven:
    """What is known of launches with the same sizes: for some boxes, whether the quick kernel may run them."""

    def __init__(self, layout: bytes, build: PythonBuild, watched: list[int]) -> None:
        self.layout, self.build, self.watched, self.pause = layout, build, watched, 0
        self.wide: list[Box] = []
        self.exact: Cache[tuple[int, ...], bool] = Cache(_KEPT)
        self.last: Box = {}


class LaunchPlanner:
    """For one translation in one context, which it does not keep alive."""

    def __init__(self, runtime: Runtime, translation: Translation, flags: str) -> None:
        self._runtime, self._translation, self._flags = runtime, translation, flags
        self._device, self._found = needs_of(runtime), translation.found
        self._builds: dict[BuildChoice, tuple[PythonBuild, list[int]]] = {}
        self._proven: Cache[object, _Proven] = Cache(_KEPT)
        self._launches: Cache[object, tuple[PreparedLaunch, Callable[..., object]]] = Cache(_KEPT)

    def plan(self, leaves: Sequence[Any], options: Options, in_order: bool, builds: bool = True) -> LaunchPlan:
        """`in_order` asks for a grid's steps one after the other. Unless it `builds`, it only chooses the kernel."""
        translation = self._translation
        inputs = {
            key: leaves[key[1]].shape[key[2]] if key[0] == "length" else int(leaves[key[1]])
            for key in self._found.givens
            if key[0] in ("length", "number")
        }
        box = {number: (inputs["number", number],) * 2 for number in translation.counting}
        try:
            lengths, grid = (
                (self._lengths(inputs, options), None) if translation.grid else ((), self._by_hand(leaves, options))
            )
            if not all(grid.threads if grid else lengths) and builds and not translation.checks_first:
                return LaunchPlan(None, "", None, None, b"", box)
            proven, is_quick, proven_box = self._prove(leaves, inputs, options.checked, lengths, grid)
            in_order |= not all(lengths)
            variant = "quick" if is_quick and not in_order else "careful"
            if translation.grid:
                variant, grid = self._for_grid(leaves, lengths, proven.build, variant, in_order, options.block)
            if not builds:
                return LaunchPlan(proven.build, variant, None, None, b"", {})
            assert grid
            key = proven.build, variant, grid
            launch, call = self._launches[key] or self._launches.put(key, self._launch(*key))
        except ArgumentError as error:
            raise ArgumentError(f"{translation.name}: {error}") from None
        return LaunchPlan(proven.build, variant, launch, call, proven.layout, proven_box | box)

    # Proofs

    def _prove(
        self, leaves: Sequence[Any], inputs: dict[Any, int], checked: bool, lengths: Sizes, grid: Grid | None
    ) -> tuple[_Proven, bool, Box]:
        translation, found = self._translation, self._found
        known = {key: (value, value) for key, value in inputs.items()}
        key = checked, grid, *[leaves[one.number][2:] for one in translation.arrays]
        left = None
        if (proven := self._proven[key]) is None:
            placed = [leaves[one.number] for one in translation.arrays]
            numbers = [number for one in placed for number in (*one.shape, *one.strides)]
            units = frozenset(one.number for one in translation.arrays if _is_unit(one, leaves[one.number]))
            if (choice := BuildChoice(units, checked, self._flags)) not in self._builds:
                left = unproven(found, translation.doubts, known, grid)
                self._refuse_dependence(leaves, inputs, lengths)
                build = PythonBuild(self._runtime, translation, choice, left)
                self._builds.setdefault(choice, (build, self._watched(build)))
            proven = self._proven.put(key, _Proven(struct.pack(f"{len(numbers)}q", *numbers), *self._builds[choice]))
        now = {number: known["number", number] for number in proven.watched}
        for box in proven.wide:
            if all(box[at][0] <= value <= box[at][1] for at, (value, _) in now.items()):
                return proven, True, box
        if (is_quick := proven.exact[values := tuple(value for value, _ in now.values())]) is not None:
            return proven, is_quick, now
        trusted = translation.doubts - proven.build.doubts

        def holds_for(box: Box) -> bool:
            return not trusted or not unproven(found, trusted, known | {("number", x): y for x, y in box.items()}, grid)

        if left is None:
            self._refuse_dependence(leaves, inputs, lengths)
        is_quick = proven.exact.put(values, left == proven.build.doubts or holds_for(now))
        return proven, is_quick, self._widened(proven, now, holds_for) if is_quick else now

    def _watched(self, build: PythonBuild) -> list[int]:
        """The leaves whose values may decide which kernel can run, or whether the steps are independent."""
        numbers = [key[1] for key in self._found.givens if key[0] == "number"]
        return (
            numbers
            if self._translation.contested
            else numbers_behind(self._found, self._translation.doubts - build.doubts)
        )

    def _widened(self, proven: _Proven, now: Box, holds_for: Callable[[Box], bool]) -> Box:
        """For a number that changes from call to call, such as a row or a seed, prove a whole range at once."""
        last, proven.last, proven.pause = proven.last or now, now, max(proven.pause - 1, 0)
        changed = [at for at, (value, _) in now.items() if not last[at][0] <= value <= last[at][1]]
        if proven.pause or not changed:
            return now
        for reach in (1 << 64, 1 << 30, *_REACHES):
            box = dict(last)
            for at in changed:
                given, value = self._found.givens["number", at], now[at][0]
                floor = given.least if value < 0 or reach >> 64 else 0
                falls, rises = (value < last[at][0], value > last[at][1]) if reach in _REACHES else (True, True)
                box[at] = max(value - reach * falls, floor), min(value + reach * rises, given.most)
            if holds_for(box):
                proven.last, proven.wide = box, [box, *proven.wide[: _BOXES - 1]]
                return box
        proven.pause = _PAUSE
        return now

    def _refuse_dependence(self, leaves: Sequence[Any], inputs: dict[Any, int], lengths: Sizes) -> None:
        for storage in self._translation.contested if all(lengths) else ():
            shape = {("length", storage.number, axis): one for axis, one in enumerate(leaves[storage.number].shape)}
            independence.refuse_dependence(self._found, storage, inputs | shape, lengths)

    # Work-items

    def _lengths(self, inputs: dict[Any, int], options: Options) -> Sizes:
        assert self._translation.grid
        if options.threads or options.offset:
            raise ArgumentError("its grid says how many work-items it has, so it takes neither threads nor an offset")
        found = list(map(independence.Evaluation(inputs), self._found.lengths or (0,)))
        if None in found:
            raise self._translation.grid.line.refusal(
                "the shape of grid is needed before the kernel starts, so it must follow from integer arguments and "
                "shapes, by integer arithmetic: compute it outside, and pass it in"
            )
        if math.prod(lengths := tuple(max(one, 0) for one in found)) >> 62:
            raise ArgumentError(f"its grid of {lengths} is beyond what OpenCL can count")
        return lengths

    def _for_grid(
        self,
        leaves: Sequence[Any],
        lengths: Sizes,
        build: PythonBuild,
        variant: str,
        in_order: bool,
        block: Sizes | None,
    ) -> tuple[str, Grid]:
        translation, device, total = self._translation, self._runtime.device, math.prod(lengths)
        total, units = max(total, 1), device.compute_units
        if block:
            geometry_of(block, Options(block=block), self._limits(device.max_work_group_size))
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

    def _limits(self, most: int) -> Limits:
        return Limits(min(most, self._private_room()), self._runtime.device.max_work_item_sizes, None)

    def _by_hand(self, leaves: Sequence[Any], options: Options) -> Grid:
        translation, device = self._translation, self._runtime.device
        limits = self._limits(device.max_work_group_size)
        if not options.block and (translation.needs_block or any(key[0] in OF_GROUPS for key in self._found.givens)):
            raise ArgumentError("it works in groups, so say how large one is with block=")
        if (needed := translation.bytes_in("local")) > device.local_memory_size - 64:
            raise ArgumentError(
                f"it needs {needed} bytes of local memory, and the device has {device.local_memory_size}"
            )
        threads = options.threads or ((1,) if translation.is_for_one else self._default_threads(leaves))
        threads, block, offset, _ = geometry_of(threads, options, limits)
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

    def _launch(self, build: PythonBuild, variant: str, grid: Grid) -> tuple[PreparedLaunch, Callable[..., object]]:
        kernel, (threads, block, offset) = build.kernel(variant), grid
        most = kernel.ask(c.CL_KERNEL_WORK_GROUP_SIZE)
        if block and math.prod(block) > most and not quirks.understates_blocks(self._runtime.device):
            if not self._translation.grid:
                raise ArgumentError(
                    f"the block {block} has {math.prod(block)} threads, and this kernel may have {most}"
                )
            block = block_within(threads, most, self._limits(most))
        launch = PreparedLaunch(kernel, Options(threads, block, offset))
        return launch, launch.caller()


def _is_unit(storage: Storage, placed: Placed) -> bool:
    unit = storage.dtype.itemsize if storage.has_fields else 1
    return not placed.shape or placed.strides[-1] == unit or placed.shape[-1] <= 1 or 0 in placed.shape


def must_run_in_order(translation: Translation, overlaps: Callable[[Storage, Storage], str]) -> bool:
    """`overlaps` gives "same" for two equal views, "partly" for others that share memory, and else ""."""
    found = translation.found
    for one, other in itertools.combinations(translation.arrays, 2) if translation.grid else ():
        if (one in found.written or other in found.written) and (how := overlaps(one, other)):
            touches = independence.touches_of(found, one, other)
            if len({touch.location.storage for touch in touches}) == 2 and (
                how != "same" or not independence.are_apart(found, touches)
            ):
                return True
    return False
