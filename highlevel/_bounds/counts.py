"""The thread count that a kernel means: what its guards say, or else what fits the arrays that its ids index.

These are estimates, and prove nothing. Whatever count comes of them, the launch is proven or checked like any other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._codegen.inequalities import Linear, constant, scaled, summed
from .._codegen.ranges import Region
from .._codegen.terms import Carried, Formula, Given, Rounds, Unknown, Whole, unknowns_in
from .accesses import LOST, Access, Arguments, Survey
from .proof import Grid, Sizes, give_axis, is_plain, places, region_for, uses_groups

_FAR = 1 << 40  # No launch has so many work-items along an axis.
_SIZES = ("global_size", "num_groups")
_OF_ITEMS = ("global_id", "local_id", "global_linear_id")
_WASTEFUL = 1 << 16  # idle work-items, which a count from guards saves
_HALO = 8  # elements before a row's start that an index may mean


class Count(NamedTuple):
    """`threads` is None where only the user can tell. With `fitting`, the arrays disagree: so many fit them all."""

    threads: Sizes | None
    fitting: Sizes | None = None


class CountQuestion(NamedTuple):
    """`by_shape` is the count that the largest argument's shape gives, and `shapes` are those of the arrays."""

    axes: int
    by_shape: Sizes | None
    shapes: dict[int, Sizes]
    block: Sizes | None
    offset: Sizes | None
    has_images: bool


@dataclass
class _AxisFindings:
    """What the accesses say of one axis."""

    guard: int | None = None  # From this id on, no work-item makes a guarded access.
    guards_an_index: bool = False
    guard_of_writes: int | None = None
    writes_by_id: bool = False  # Some write has a place for each work-item, and a guard or a fit.
    fits: dict[int, int] = field(default_factory=dict)  # for each array that can be overrun, the most that stay inside
    limits: set[int] = field(default_factory=set)  # the fit or the guard of each access
    exact: set[int] = field(default_factory=set)  # the fits of accesses that go through an array from its start
    sure: set[int] = field(default_factory=set)  # those of accesses under no condition that we have left out
    by_items: bool = False  # Some fit is not that of an array with an element for each group.
    is_open: bool = False  # Some write has neither a guard nor a fit.
    is_lost: bool = False  # Some access that cannot be followed has no guard.
    strides_up_to: int | None = None  # A loop steps by the thread count, so any will do. More than these are idle.


class Counter:
    """It keeps what is the same for all launches of a kernel."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        local = {at for at, _ in enumerate(survey.kernel.function.parameters) if survey.space_of(at) == "local"}
        self._accesses = [one for one in survey.accesses if not one.pointer.origins <= local]
        self._written = {origin for one in self._accesses if one.writes for origin in one.pointer.origins}
        self._unknowns: dict[Whole, set[Unknown]] = {}
        self._is_plain: dict[Whole, bool] = {}
        self._reads_sizes = any(key[0] in _SIZES for key in survey.givens)
        conditions = {step.condition for one in self._accesses for step in one.facts.since(None)}
        used = unknowns_in([*conditions, *(one.pointer.offset for one in self._accesses)])
        self._needs_sizes = bool(_axes_of(used, _SIZES))

    def count(self, question: CountQuestion, arguments: Arguments) -> Count:
        ones = (1,) * question.axes
        first, reader = self._answer(question, arguments, question.by_shape or ones)
        if not self._needs_sizes:
            return first
        # The indices depend on the count itself. It must lead to itself, at best with the arrays' own rows.
        rows = [shape[: question.axes] for shape in question.shapes.values() if len(shape) >= question.axes]
        guarded = tuple(axis.guard or 0 for axis in reader.axes)
        tried = [question.by_shape, first.threads, guarded, *(shape[::-1] for shape in rows), *rows]
        stable = []
        for sizes in dict.fromkeys(tried):
            if sizes and all(sizes):
                found, its_reader = (first, reader) if sizes == tried[0] else self._answer(question, arguments, sizes)
                if found == Count(sizes):
                    if its_reader.matches_rows:
                        return found
                    stable.append(found)
        return stable[0] if stable else first if first.fitting or first.threads == tried[0] else Count(None)

    def _answer(self, question: CountQuestion, arguments: Arguments, sizes: Sizes) -> tuple[Count, _AccessReader]:
        with region_for(self.survey, arguments) as launch:
            launch.wraps, launch.ignores = False, lambda condition: self.is_ignored(condition, arguments)
            reader = _AccessReader(self, launch, question, arguments, sizes)
            live = [(access, region) for access, region in places(launch, self._accesses) if not region.is_empty]
            for access, region in live:
                reader.read(access, region)
        for axis in reader.axes:
            if axis.writes_by_id:  # A guard on reading a neighbour lets more work-items through than have work.
                axis.guard = axis.guard_of_writes
        if self._accesses and not live:  # Its guards let no work-item do anything.
            return Count(question.by_shape or sizes), reader
        return self._decide(question, reader.axes), reader

    def unknowns(self, term: Whole) -> set[Unknown]:
        if term not in self._unknowns:
            self._unknowns[term] = unknowns_in([term])
        return self._unknowns[term]

    def is_ignored(self, condition: Whole, arguments: Arguments) -> bool:
        """A condition on data says nothing of the count."""
        if condition not in self._is_plain:
            self._is_plain[condition] = is_plain(condition) and not _has_data(self.unknowns(condition))
        keys = [one.key for one in self.unknowns(condition) if isinstance(one, Given)]
        return not self._is_plain[condition] or any(
            key[0] == "argument" and key[1] not in arguments.values for key in keys
        )

    def _decide(self, question: CountQuestion, axes: list[_AxisFindings]) -> Count:
        old, is_flat = question.by_shape, all(len(shape) <= 1 for shape in question.shapes.values())
        if old and all(set(axis.fits.values()) == {count} for axis, count in zip(axes, old, strict=True)):
            return Count(old)  # It goes through every array, whatever a guard would allow beyond that.
        told = [_told(axis) for axis in axes]
        unclear = [at for at, axis in enumerate(axes) if told[at] is None and not axis.fits and not axis.strides_up_to]
        is_lost = any(axes[at].is_lost for at in unclear) and len(set(question.shapes.values())) > 1
        if is_lost or (is_flat and max(unclear, default=0) > 0):
            return Count(None)
        if old and all(_serves(axis, count, question.has_images) for axis, count in zip(axes, old, strict=True)):
            guarded = [axis.guard or 0 for axis in axes if not (axis.fits or axis.is_open or axis.strides_up_to)]
            is_wasteful = len(guarded) == len(axes) and 0 < 16 * math.prod(guarded) < math.prod(old) - _WASTEFUL
            is_seen = self._reads_sizes or question.has_images or not all(axis.guards_an_index for axis in axes)
            return Count(tuple(guarded) if is_wasteful and not is_seen else old)
        counts, fitting = [], []
        for at, (axis, count) in enumerate(zip(axes, told, strict=True)):
            shaped = old[at] if old else 1
            if count is None and axis.fits:
                least, most = min(axis.fits.values()), max(shaped, *axis.fits.values(), axis.guard or 0)
                needed = max([axis.guard or 0, *(axis.fits[array] for array in axis.fits.keys() & self._written)])
                if old and shaped in axis.limits and (shaped >= needed or shaped == least >= (axis.guard or 0)):
                    most = shaped  # It goes through all that is written.
                elif most == least or len(axes) > 1:  # Too many along one of several axes need not overrun anything.
                    return Count(None)
                counts.append(most)
                fitting.append(min(least, most))
                continue
            if count is None and at in unclear and (len(axes) > 1 or not old):
                return Count(None)
            counts.append(max(min(shaped, axis.strides_up_to or _FAR), axis.guard or 0) if count is None else count)
            fitting.append(counts[-1])
        return Count(tuple(counts), None if fitting == counts else tuple(fitting))


def _told(axis: _AxisFindings) -> int | None:
    """The count, where the guards and the arrays leave no doubt."""
    if not axis.fits:
        return None if axis.is_open or axis.strides_up_to else axis.guard
    fit = min(axis.fits.values())
    if (axis.guard or 0) > fit:
        return None
    if axis.guards_an_index and not axis.by_items:
        return axis.guard
    return fit if fit in axis.exact & axis.sure and fit == max(axis.fits.values()) else None


def _serves(axis: _AxisFindings, count: int, has_images: bool) -> bool:
    """Whether a count does the whole job, and stays inside."""
    fit = min(axis.fits.values(), default=_FAR)
    may_be_less = (
        not axis.fits or has_images or (not axis.by_items and bool(axis.guards_an_index or axis.strides_up_to))
    )
    return (axis.guard or 0) <= count and (count == fit or (count < fit and may_be_less))


class _AccessReader:
    """It reads each access of a launch that has no end along any axis."""

    def __init__(
        self, counter: Counter, launch: Region, question: CountQuestion, arguments: Arguments, sizes: Sizes
    ) -> None:
        self._counter, self._question, self._arguments = counter, question, arguments
        self.axes = [_AxisFindings() for _ in range(question.axes)]
        self.matches_rows = True  # Each stride is that of an axis of its array.
        self._items: list[Linear] = []  # along each axis: a work-item's number, from 0
        self._grid, survey, linear = Grid(sizes, question.block, question.offset), counter.survey, constant(0)
        for axis in range(3):
            count, block, offset = self._grid.along(axis)
            block = (block or 1) if uses_groups(survey, axis) else 1
            group = launch.new(0, 16 * _FAR) if axis < question.axes else constant(0)
            local = launch.new(0, block - 1) if block > 1 else constant(0)
            self._items.append(item := summed(local, group, block))
            give_axis(launch, survey, axis, global_id=scaled(item, 1, offset), local_id=local, group_id=group)
            give_axis(launch, survey, axis, global_size=constant(count), num_groups=constant(-(-count // block)))
            give_axis(launch, survey, axis, local_size=constant(block), global_offset=constant(offset))
            linear = summed(linear, item, math.prod(sizes[:axis]))
        give_axis(launch, survey, 0, global_linear_id=linear)

    def read(self, access: Access, region: Region) -> None:
        unknowns, conditions = self._counter.unknowns, [step.condition for step in access.facts.since(None)[-64:]]
        used = unknowns(access.pointer.offset)
        striding = self._striding(used.union(*map(unknowns, conditions)))
        indexing = _axes_of(used, ("global_id", "group_id", "global_linear_id")) & set(range(len(self.axes)))
        guards = {at: most + 1 for at in range(len(self.axes)) if (most := region.most(self._items[at])) < _FAR}
        fits: dict[int, int] = {}
        if not self._depends_on_the_driver(used):
            is_sure = not any(self._counter.is_ignored(one, self._arguments) for one in conditions)
            for origin in access.pointer.origins:
                if (room := self._arguments.sizes.get(origin)) is not None and (
                    axes := indexing - self._striding(used)
                ):
                    for at, fit, is_exact in self._fits(access, region, origin, room, axes, guards):
                        axis, fits[at] = self.axes[at], fit
                        axis.fits[origin] = min(fit, axis.fits.get(origin, fit))
                        axis.limits.add(fit)
                        axis.exact |= {fit} if is_exact else set()
                        axis.sure |= {fit} if is_sure else set()
                        axis.by_items |= at in _axes_of(used, _OF_ITEMS)
        for at, axis in enumerate(self.axes):
            if access.writes and at in indexing - striding and (at in guards or at in fits):
                axis.writes_by_id |= at in _axes_of(used, _OF_ITEMS)
            if access.writes and at in guards.keys() - striding:
                axis.guard_of_writes = max(axis.guard_of_writes or 0, guards[at])
            if at in striding:
                axis.strides_up_to = max(axis.strides_up_to or 1, guards.get(at, _FAR))
            elif at in guards:
                axis.guard = max(axis.guard or 0, guards[at])
                axis.limits.add(guards[at])
                axis.guards_an_index |= at in indexing
            elif LOST in access.pointer.origins:
                axis.is_open = axis.is_lost = True
            elif at not in fits and access.writes and (at in indexing or _has_data(used)):
                axis.is_open = True

    def _striding(self, used: set[Unknown]) -> set[int]:
        """The axes by whose thread counts some of these variables step."""
        steps = [one.step for one in used if isinstance(one, Carried) and one.step is not None]
        return _axes_of(set().union(*map(self._counter.unknowns, steps)), _SIZES)

    def _depends_on_the_driver(self, used: set[Unknown]) -> bool:
        """Without a block we reckon with groups of one. That is right for an index that works with any block."""
        kinds = {one.key[0] for one in used if isinstance(one, Given)} & {"group_id", "local_id", "local_size"}
        return self._question.block is None and len(kinds) in (1, 2)

    def _fits(
        self, access: Access, region: Region, origin: int, room: int, axes: set[int], guards: dict[int, int]
    ) -> list[tuple[int, int, bool]]:
        """For each axis along which the array can be overrun: how many stay inside, and whether from its start.

        An inner axis ends where the next one's stride begins. A guard that lies beyond that is taken out of `guards`.
        """
        form, size = region.form(access.pointer.offset), region.form(access.size)
        strides = {}
        for at in axes:
            group = min(self._items[at].keys() - {0})
            strides[at] = form.get(group, 0) // self._items[at][group]
        ranks = {at: (abs(strides[at]), _factors(access.pointer.offset, at, {})) for at in axes}
        if len(axes) > 1 and (0 in strides.values() or len(set(ranks.values())) < len(axes)):
            return []
        order, found = sorted(axes, key=ranks.__getitem__), []
        region = region.copy()
        for place, at in enumerate(order):
            item, stride, part, start, length = self._items[at], strides[at], form, 0, room
            if outer := order[place + 1 :]:
                length, others = abs(strides[outer[0]]), {one for axis in outer for one in self._items[axis] if one}
                self._note_row(origin, room, length)
                if guards.get(at, _FAR) <= -(-length // abs(stride)):
                    continue
                guards.pop(at, None)
                part = {x: own for x, own in form.items() if x in item or (abs(own) < length and x not in others)}
            rest = {unknown: own for unknown, own in part.items() if not unknown or unknown not in item}
            first = region.least(rest) if stride >= 0 else region.most(rest)
            if outer:
                start = first // length * length
                if stride > 0 and start + length - first <= min(_HALO * stride, (length - 1) // 2):
                    start += length
            beyond = region.copy()
            beyond.require(summed(part, size, 1, -start - length - 1) if stride >= 0 else scaled(part, -1, start - 1))
            if beyond.is_empty:
                continue
            fit = beyond.least(item)
            if fit < _FAR and (fit > 0 or not (room or _has_data(self._counter.unknowns(access.pointer.offset)))):
                found.append((at, fit, stride <= 0 or first - start < stride * (1 + self._grid.along(at)[2])))
                region.require(scaled(item, -1, max(fit, 1) - 1))
            elif outer:
                break
        return found

    def _note_row(self, origin: int, room: int, length: int) -> None:
        shape = self._question.shapes.get(origin, ())
        if len(shape) > 1 and room:
            self.matches_rows &= any(length * math.prod(shape[:axes]) == room for axes in range(1, len(shape) + 1))


def _axes_of(unknowns: set[Unknown], kinds: Sequence[str]) -> set[int]:
    return {one.key[1] for one in unknowns if isinstance(one, Given) and one.key[0] in kinds}


def _has_data(unknowns: set[Unknown]) -> bool:
    return not all(isinstance(one, (Given, Carried, Rounds)) for one in unknowns)


def _factors(term: Whole, axis: int, seen: dict[Formula, int]) -> int:
    """By how many variables an axis's id is multiplied, or -1. It tells a row from a column where the width is 1."""
    if isinstance(term, Given):
        return 0 if term.key in (("global_id", axis), ("group_id", axis)) else -1
    if not isinstance(term, Formula):
        return -1
    if term not in seen:
        most = max((_factors(one, axis, seen) for one in term.operands), default=-1)
        seen[term] = most + (most >= 0 and term.operator == "*" and all(isinstance(x, Formula) for x in term.operands))
    return seen[term]
