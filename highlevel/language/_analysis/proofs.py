"""Which doubts can be settled for some launches."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable

from ..._bounds.proof import Grid, give_ids
from ..._codegen.inequalities import constant
from ..._codegen.ranges import Region, TooHard
from ..._codegen.terms import Facts, Given, Whole, unknowns_behind, unknowns_in
from .._tree import Doubt
from .following import Findings
from .spans import Bounds, Spans

_WORK = 8_000  # for one attempt, in terms that are evaluated
_ATTEMPTS = 3  # Each goes on after the doubt that was too hard for the one before.


def unproven(found: Findings, doubts: Collection[Doubt], known: Bounds, grid: Grid | None) -> frozenset[Doubt]:
    spans = Spans(found.counters, {**known, **(_ids_in(grid) if grid else {})})
    needs = {one: [x for x in found.needs[one] if spans(x[1])[0] < 0] for one in found.needs if one in doubts}
    left = {doubt for doubt in needs if needs[doubt]}
    waiting = [doubt for doubt in needs if needs[doubt] and all(term != -1 for _, term in needs[doubt])][::-1]
    for _ in range(_ATTEMPTS):
        if not waiting:
            break
        launch, regions = Region(found.start, work=_WORK), dict[Facts, Region]()
        with contextlib.suppress(TooHard, RecursionError):
            _give(launch, found, known, grid)
            while waiting:
                for facts, term in needs[doubt := waiting.pop()]:
                    region = regions.get(facts) or regions.setdefault(facts, launch.where(facts).copy())
                    if not region.is_empty and region.least(region.form(term), 0) < 0:
                        break
                else:
                    left.remove(doubt)
        launch.release()
    return frozenset(left)


def _ids_in(grid: Grid) -> Bounds:
    known: dict[tuple[str, int], tuple[int, int]] = {}
    for axis in range(3):
        count, block, offset = grid.along(axis)
        known |= {("global_id", axis): (offset, offset + max(count - 1, 0)), ("global_size", axis): (count, count)}
        if block and count:
            known |= {("local_id", axis): (0, block - 1), ("local_size", axis): (block, block)}
            known |= {("group_id", axis): (0, count // block - 1), ("num_groups", axis): (count // block,) * 2}
    return known


def _give(launch: Region, found: Findings, known: Bounds, grid: Grid | None) -> None:
    """The ids come last, since the analysis finds the bounds of newer unknowns in terms of older ones."""
    for key, given in found.givens.items():
        if key[0] in ("number", "length"):
            least, most = known.get(key, (given.least, given.most))
            launch.give(given, launch.new(least, most) if least < most else constant(least))
    if grid:
        give_ids(launch, found, grid)


def numbers_behind(found: Findings, doubts: Collection[Doubt]) -> list[int]:
    """The leaves whose values may matter to the proofs of some doubts."""
    needs = [need for doubt in doubts for need in found.needs[doubt]]
    roots = [term for _, term in needs]
    roots += [step.condition for facts in {facts for facts, _ in needs} for step in facts.since(None)]
    return numbers_among(unknowns_behind(roots))


def numbers_among(roots: Iterable[Whole]) -> list[int]:
    return sorted(one.key[1] for one in unknowns_in(roots) if isinstance(one, Given) and one.key[0] == "number")
