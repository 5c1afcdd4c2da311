"""Which accesses surely stay in range in one launch."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from .._codegen.inequalities import Linear, constant, scaled, summed
from .._codegen.ranges import Region, TooHard
from .._codegen.terms import Facts, Formula, Given, Rounds, Unknown, Whole, unknowns_behind, unknowns_in
from .accesses import Access, Arguments, Survey

Sizes = tuple[int, ...]
OF_GROUPS = ("local_id", "group_id", "local_size", "num_groups", "local_linear_id")
_WORK = 40_000  # for one launch, in terms that are evaluated


class HasGivens(Protocol):
    """What following a kernel has found, whatever its language."""

    givens: dict[tuple[Any, ...], Given]


class Grid(NamedTuple):
    """The work-items of a launch. Without a block, the driver chooses one."""

    threads: Sizes
    block: Sizes | None
    offset: Sizes | None

    def along(self, axis: int) -> tuple[int, int | None, int]:
        if axis >= len(self.threads):
            return 1, 1, 0
        return self.threads[axis], self.block[axis] if self.block else None, self.offset[axis] if self.offset else 0


def unproven(survey: Survey, grid: Grid, arguments: Arguments, hopeless: Collection[Access] = ()) -> frozenset[Access]:
    """The `hopeless` ones are among them without a try."""
    left = set(survey.accesses)
    tried = [one for one in survey.accesses if min(one.pointer.origins) >= 0 and one not in hopeless]
    with contextlib.suppress(TooHard, RecursionError), region_for(survey, arguments) as launch:
        give_ids(launch, survey, grid)
        for access, region in places(launch, tried):
            if region.is_empty:
                left.remove(access)
                continue
            start, size = region.form(access.pointer.offset), region.form(access.size)
            room = min(arguments.sizes[origin] or 0 for origin in access.pointer.origins)
            if region.least(start, 0) >= 0 and region.most(summed(start, size), room) <= room:
                left.remove(access)
    return frozenset(left)


@contextlib.contextmanager
def region_for(survey: Survey, arguments: Arguments) -> Iterator[Region]:
    """One that knows the arguments, and nothing yet of the ids."""
    region = Region(survey.start, work=_WORK)
    for key, given in survey.givens.items():
        if key[0] == "is_null":
            region.give(given, constant(arguments.sizes[key[1]] is None))
        elif key[0] == "argument" and key[1] in arguments.ranges:
            least, most = arguments.ranges[key[1]]
            if given.least <= least and most <= given.most:  # The driver may take an enum for another type than we do.
                region.give(given, region.new(least, most) if least < most else constant(least))
        elif key[0] == "argument" and len(data := arguments.values.get(key[1], b"")[key[2] :][: key[3]]) == key[3]:
            region.give(given, constant(int.from_bytes(data, "little", signed=key[4])))
    try:
        yield region
    finally:
        region.release()


def places(launch: Region, accesses: Iterable[Access]) -> Iterator[tuple[Access, Region]]:
    """Each access, with the region in which it is made."""
    regions: dict[Facts, Region] = {}
    for access in accesses:
        if access.facts not in regions:
            regions[access.facts] = launch.where(access.facts).copy()
        yield access, regions[access.facts]


def give_axis(region: Region, survey: HasGivens, axis: int, **forms: Linear) -> None:
    for what, form in forms.items():
        if given := survey.givens.get((what, axis)):
            region.give(given, form)


def uses_groups(survey: HasGivens, axis: int) -> bool:
    return any((what, axis) in survey.givens for what in OF_GROUPS) or ("local_linear_id", 0) in survey.givens


def give_ids(region: Region, survey: HasGivens, grid: Grid) -> None:
    linear, local_linear = constant(0), constant(0)
    for axis in (2, 1, 0):
        count, block, offset = grid.along(axis)
        if not uses_groups(survey, axis):
            item = region.new(0, count - 1) if count > 1 else constant(0)
        else:
            if block or count == 1:
                size, groups = constant(block or 1), constant(count // (block or 1))
            else:
                size, groups = region.new(1, count), region.new(1, count)
            group, local = (region.new(0, region.most(limit) - 1) for limit in (groups, size))
            item = summed(region.operation("*", group, size), local)
            for less, more in ((local, size), (group, groups), (item, constant(count))):
                region.require(summed(more, less, -1, -1))
            give_axis(region, survey, axis, local_id=local, group_id=group, local_size=size, num_groups=groups)
            local_linear = summed(region.operation("*", local_linear, size), local)
        give_axis(region, survey, axis, global_id=scaled(item, 1, offset))
        give_axis(region, survey, axis, global_size=constant(count), global_offset=constant(offset))
        linear = summed(item, linear, count)
    give_axis(region, survey, 0, global_linear_id=linear, local_linear_id=local_linear)


def telling_arguments(survey: Survey) -> tuple[frozenset[int], frozenset[int]]:
    """The arguments that indices and their guards are made of; and all on which any access depends.

    A proof that needs only the first holds while others change, such as a seed or a number of steps.
    """
    indexing = unknowns_in(term for one in survey.accesses for term in (one.pointer.offset, one.size))
    steps = {step for facts in {one.facts for one in survey.accesses} for step in facts.since(None)}
    steps |= {step for one in indexing if isinstance(one, Rounds) for step in one.again.since(one.entry)}
    conditions = {step.condition: unknowns_in([step.condition]) for step in steps}
    varying = {one for one in indexing if not _is_argument(one)}
    varying |= {given for key, given in survey.givens.items() if key[0].endswith("_id")}
    guards = [used for condition, used in conditions.items() if used & varying and is_plain(condition)]
    return _arguments_among(indexing.union(*guards)), _arguments_among(unknowns_behind([*indexing, *conditions]))


def is_plain(condition: Whole) -> bool:
    """Whether it is made with no operation that scrambles its operands, as a hash does."""
    waiting = [condition]
    seen = set(waiting)
    while waiting:
        if isinstance(term := waiting.pop(), Formula):
            if term.operator in ("^", "|", "%"):
                return False
            waiting += set(term.operands) - seen
            seen.update(term.operands)
    return True


def _is_argument(unknown: Unknown) -> bool:
    return isinstance(unknown, Given) and unknown.key[0] == "argument"


def _arguments_among(unknowns: set[Unknown]) -> frozenset[int]:
    return frozenset(one.key[1] for one in unknowns if isinstance(one, Given) and _is_argument(one))
