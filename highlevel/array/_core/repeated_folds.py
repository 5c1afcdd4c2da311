"""A reduction of work that is put off is repeated, without its Python, when it meets the same sketch again."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ..._memory.spares import supply_of
from ..._streams.scope import current_queue, diversions
from .array import Array
from .deferred import Work, current_work
from .sketches import Derivation
from .tracing import packing

_ALLOCATION, _OFFSET = operator.attrgetter("_allocation"), operator.attrgetter("_offset")


def note_fold(launch: Callable[..., object], derivation: Derivation, results: Sequence[Array]) -> None:
    """`launch` has taken the derivation's numbers, the results, its arrays and their offsets."""
    if (work := current_work()) is not None and work.folds is not None:
        work.folds.append((launch, derivation, results))


def folded(work: Work, run: Callable[[], Array], call: Hashable, arrays: Sequence[Array]) -> Array:
    """The result of a routine that reads these arrays. `call` tells which routine it is, and with what settings."""
    if not arrays or work.folds is not None:
        return run()
    plans, sketch, values, given = work.read(arrays)
    if repeat := plans[frozen := (sketch, values, call)]:
        return repeat(arrays[0]._context, given.__getitem__)  # type: ignore[no-any-return]
    try:
        folds = work.folds = []
        result = run()
    finally:
        work.folds = None
    # Complex numbers that give a real result may have warned, which a repeat would not do.
    if len(folds) == 1 and folds[0] and not result._is_deferred and all(x._dtype.kind != "c" for x in arrays):
        launch, derivation, (first, *unused) = folds[0]
        is_its_result = first._allocation is result._allocation
        if is_its_result and max((*derivation.arrays, *derivation.numbers), default=0) < len(sketch.values):
            plans.put(frozen, _repeater(launch, derivation, result, unused))
    return result


def _repeater(
    launch: Callable[..., object], derivation: Derivation, result: Array, unused: Sequence[Array]
) -> Callable[..., Array]:
    """`unused` are the launch's further results, such as the maxima of an `argmax`."""
    kind, layout = type(result), (result._dtype, result._shape, result._strides, result._offset, result._writable)
    runtime, values, numbers = result._context._runtime, derivation.arrays, derivation.numbers
    supply, pack = supply_of(runtime, result._allocation.nbytes), packing(len(values))
    supplies = [supply_of(runtime, one._allocation.nbytes) for one in unused]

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
