"""A routine of reductions and elementwise work is repeated, without its Python, when it meets the same sketch again.

Its first call in a fused function is watched. A repeat launches the same reductions, and goes on to the same sketch.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ..._memory.spares import supply_of
from ..._streams.scope import current_queue, diversions
from .array import Array
from .deferred import Work, current_work
from .sketches import Derivation, Sketch
from .tracing import packing

_ALLOCATION, _OFFSET = operator.attrgetter("_allocation"), operator.attrgetter("_offset")
Given = dict[int, Any]  # what the values of a sketch stand for in one call


class _FoldLaunch(NamedTuple):
    launch: Callable[..., object]  # It takes the derivation's numbers, the results, its arrays and their offsets.
    derivation: Derivation
    results: Sequence[Array]  # Any but the first, such as the maxima of an `argmax`, are dropped.


def note_fold(launch: Callable[..., object], derivation: Derivation, results: Sequence[Array]) -> None:
    if (work := current_work()) is not None and work.watched is not None:
        work.watched.append(_FoldLaunch(launch, derivation, results))


def folded(
    work: Work, call: Hashable, arrays: Sequence[Array], routine: Callable[..., Array], arguments: Any, options: Any
) -> Array:
    """The result of a routine that reads these arrays. `call` tells which routine it is, and with what settings."""
    plans, sketch, values, given = work.read(arrays)
    if (repeat := plans[key := (sketch, values, call)]) and (result := work.go_on(sketch, *repeat)) is not None:
        return result
    try:
        events = work.watched = []
        result = routine(*arguments, **options)
    finally:
        work.watched = None
    if events and None not in events and (repeat := _repeat_of(events, sketch, work.sketch, given, result)):
        plans.put(key, repeat)
    return result


def _repeat_of(
    folds: list[_FoldLaunch], before: Sketch, after: Sketch, given: Given, result: Array
) -> tuple[Callable[[Any, Given], Array | None], Sketch, Any] | None:
    """The arguments of `Work.go_on`. None if the routine has read any array but its own and its reductions' results."""
    new = {value: x for value, x in given.items() if len(before.values) <= value < len(after.values)}
    numbers = {value: x for value, x in new.items() if not isinstance(x, Array)}
    made = {value: x for value, x in new.items() if value not in numbers} | (
        {} if result._is_deferred else {-1: result}
    )
    places = {x._allocation: value for value, x in made.items()}
    if after.updates or len(places) < len(made) or places.keys() != {fold.results[0]._allocation for fold in folds}:
        return None
    steps = [(value := places[fold.results[0]._allocation], _repeater(fold, made[value])) for fold in folds]

    def run(context: Any, given: Given) -> Array | None:
        given.update(numbers)
        for value, step in steps:
            given[value] = step(context, given.__getitem__)
        return given.pop(-1, None)  # type: ignore[no-any-return]

    if result._is_deferred:
        return run, after, (result._node, result._writable)
    return run, after if new else before, None


def _repeater(fold: _FoldLaunch, result: Array) -> Callable[..., Array]:
    kind, layout = type(result), (result._dtype, result._shape, result._strides, result._offset, result._writable)
    launch, runtime = fold.launch, result._context._runtime
    values, numbers = fold.derivation.arrays, fold.derivation.numbers
    supply, *supplies = [supply_of(runtime, one._allocation.nbytes) for one in fold.results]
    pack = packing(len(values))

    def repeat(context: Any, given: Callable[[int], Any]) -> Array:
        arrays, x = [*map(given, values)], object.__new__(kind)
        x._dtype, x._shape, x._strides, x._offset, x._writable = layout
        x._context, x._base = context, None
        queue = current_queue(runtime) if diversions else runtime.default
        x._allocation = memory = supply(queue)
        others = [one(queue) for one in supplies] if supplies else ()
        launch(b"".join(map(given, numbers)), memory, *others, *map(_ALLOCATION, arrays), pack(*map(_OFFSET, arrays)))
        return x

    return repeat
