"""Deciding on a launch: which of a program's kernels is proven right for it."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rawcl import c

from ..._bounds.proof import Grid
from ..._cache import Cache
from ..._driver import quirks
from ..._errors import ArgumentError
from ..._launch.geometry import Options, Sizes, block_within
from ..._launch.prepared import PreparedLaunch
from ..._streams.runtime import Runtime
from .._analysis import independence
from .._analysis.following import MOST_LENGTH
from .._analysis.proofs import numbers_behind, unproven
from .._translation import Translation
from .._tree import Storage
from .builds import BuildChoice, PythonBuild
from .placing import Placed
from .work_items import WorkItems

_KEPT = 256
_KEPT_VALUES = 8192  # such as the rows of an elimination
_BOXES = 4  # of values, for launches with the same sizes
_REACHES = (1 << 12, 1 << 8, 1 << 4)
_PAUSE = 16  # new proofs, after even the least reach has failed
Box = dict[int, tuple[int, int]]  # the least and the most of some leaves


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
        self._work_items, self._found = WorkItems(runtime, translation), translation.found
        self._builds: dict[BuildChoice, tuple[PythonBuild, list[int]]] = {}
        self._proven: Cache[object, _Proven] = Cache(_KEPT)
        self._independent: Cache[object, bool] = Cache(_KEPT_VALUES)
        self._launches: Cache[object, tuple[PreparedLaunch, Callable[..., object]]] = Cache(_KEPT)

    def plan(self, leaves: Sequence[Any], options: Options, in_order: bool, builds: bool = True) -> LaunchPlan:
        """`in_order` asks for a grid's steps one after the other. Unless it `builds`, it only chooses the kernel."""
        translation = self._translation
        inputs = {
            key: leaves[key[1]].shape[key[2]] if key[0] == "length" else int(leaves[key[1]])
            for key in self._found.givens
            if key[0] in ("length", "number")
        }
        box = {number: (inputs["number", number],) * 2 for number in translation.deciding}
        try:
            if any(value > MOST_LENGTH for key, value in inputs.items() if key[0] == "length"):
                raise ArgumentError(f"an axis of an array is beyond {MOST_LENGTH}, which is the most")
            lengths = self._work_items.lengths(inputs, options) if translation.grid else ()
            grid = None if translation.grid else self._work_items.by_hand(leaves, options)
            if not all(grid.threads if grid else lengths) and builds and not translation.checks_first:
                return LaunchPlan(None, "", None, None, b"", box)
            self._refuse_dependence(leaves, inputs, lengths)
            proven, is_quick, proven_box = self._prove(leaves, inputs, options.checked, grid)
            in_order |= not all(lengths)
            variant = "quick" if is_quick and not in_order else "careful"
            if translation.grid:
                variant, grid = self._work_items.for_grid(
                    leaves, lengths, proven.build, variant, in_order, options.block
                )
            if not builds:
                return LaunchPlan(proven.build, variant, None, None, b"", {})
            assert grid
            key = proven.build, variant, grid
            launch, call = self._launches[key] or self._launches.put(key, self._launch(*key))
        except ArgumentError as error:
            raise ArgumentError(f"{translation.name}: {error}") from None
        return LaunchPlan(proven.build, variant, launch, call, proven.layout, proven_box | box)

    def _prove(
        self, leaves: Sequence[Any], inputs: dict[Any, int], checked: bool, grid: Grid | None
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
                build = PythonBuild(self._runtime, translation, choice, left)
                self._builds.setdefault(choice, (build, numbers_behind(found, translation.doubts - left)))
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

        is_quick = proven.exact.put(values, left == proven.build.doubts or holds_for(now))
        return proven, is_quick, self._widened(proven, now, holds_for) if is_quick else now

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
        """That test tries values, so unlike a proof it holds for no range of them."""
        translation = self._translation
        if not translation.contested or not all(lengths):
            return
        key = (
            *[inputs["number", at] for at in translation.deciding],
            *[leaves[x.number].shape for x in translation.arrays],
        )
        if not self._independent[key]:
            for storage in translation.contested:
                shape = {("length", storage.number, axis): one for axis, one in enumerate(leaves[storage.number].shape)}
                independence.refuse_dependence(self._found, storage, inputs | shape, lengths)
            self._independent.put(key, True)

    def _launch(self, build: PythonBuild, variant: str, grid: Grid) -> tuple[PreparedLaunch, Callable[..., object]]:
        kernel, (threads, block, offset) = build.kernel(variant), grid
        most = kernel.ask(c.CL_KERNEL_WORK_GROUP_SIZE)
        if block and math.prod(block) > most and not quirks.understates_blocks(self._runtime.device):
            if not self._translation.grid:
                raise ArgumentError(
                    f"the block {block} has {math.prod(block)} threads, and this kernel may have {most}"
                )
            block = block_within(threads, most, self._work_items.limits(most))
        launch = PreparedLaunch(kernel, Options(threads, block, offset))
        return launch, launch.caller()


def _is_unit(storage: Storage, placed: Placed) -> bool:
    unit = storage.dtype.itemsize if storage.has_fields else 1
    return not placed.shape or placed.strides[-1] == unit or placed.shape[-1] <= 1 or 0 in placed.shape


def must_run_in_order(translation: Translation, overlaps: Callable[[Storage, Storage], str]) -> bool:
    """`overlaps` gives "same" for two equal views, "partly" for others that share memory, and else ""."""
    found, in_order = translation.found, False
    for one, other in translation.rivals:
        if not (how := overlaps(one, other)):
            continue
        if not independence.may_alias(one, other):
            raise ArgumentError(
                f"{translation.name}: '{one.name}' and '{other.name}' overlap, as {one.dtype} and as {other.dtype}, "
                "and a compiler need not keep the order of such accesses: pass a copy()"
            )
        in_order |= how != "same" or not independence.are_apart(found, independence.touches_of(found, one, other))
    return in_order
