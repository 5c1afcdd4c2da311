"""What work that is put off consists of, without its memory and its numbers.

A sketch never changes: each new array or operation leads to another. Those steps are kept among the plans, and so are
the launches that follow from a sketch. So a function that is called again with the same layouts only looks them up.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._launch.written_out import compiled
from ..._memory.spares import supply_of
from .array import Array, checked_nbytes, describe_array
from .device import Context
from .dtypes import DType, packer
from .graph import Dataflow, Layout, Operation
from .map import MapPlan, Place, plan_map
from .shapes import ALIGNMENT, Shape, broadcast_strides
from .table import cast
from .traits import traits

# Of one kernel, whose build should stay short. One more operation may pass each by a few.
MAX_OPERATIONS, MAX_NUMBERS, MAX_INPUTS, MAX_OUTPUTS = 128, 64, 24, 24
_SMALL_BYTES = 16 << 20
_TEMPLATE = """
def make(launch, pack, layout, {slots}):
    def run(given, alive, queue, store):
        {allocate}launch({buffers}, pack({offsets}) + layout{numbers}){store}

    return run
"""


class SketchValue(NamedTuple):
    """The elements of an array in memory, the result of an operation on earlier values, or else a number."""

    dtype: DType
    shape: Shape = ()
    strides: Shape = ()
    operation: Operation | None = None
    operands: tuple[int, ...] = ()
    memory: int | None = None  # Arrays of one allocation have the same.
    is_aligned: bool = True

    def place(self, shape: Shape) -> Place:
        return Place(broadcast_strides(self.shape, self.strides, shape), self.is_aligned)


@dataclass(slots=True)
class SketchStep:
    """An operation that is added to a sketch."""

    sketch: Sketch
    result: int  # its value
    dtype: DType
    shape: Shape
    strides: Shape
    numbers: tuple[tuple[int, int, Callable[[Any], bytes]], ...]  # each one's place among the operands, and its value
    # Pairs of arrays in one allocation. The step is right only if they do not overlap, which depends on their offsets.
    after_updates: tuple[tuple[int, int], ...]  # an operand, and what an earlier update writes
    in_updates: tuple[tuple[int, int], ...]  # what the kernel of all updates reads, and what it writes
    fits: bool  # That kernel has one shape.


class FusedLaunch(NamedTuple):
    """A launch whose operands are some new arrays, and then arrays in memory."""

    plan: MapPlan | None  # None for no elements
    results: tuple[int, ...]  # places in the list of the deferred arrays
    arrays: tuple[int, ...]
    numbers: tuple[int, ...]
    run: Callable[..., object] | None  # all of that, written out


class Schedule(NamedTuple):
    """How some of the work is carried out, and what is left of it."""

    kernels: list[FusedLaunch]
    rest: Sketch | None
    arrays: dict[int, int]  # for each array that the rest reads, the value that it was so far


class Derivation(NamedTuple):
    """How a kernel can compute a value as it needs it."""

    graph: Dataflow
    arrays: tuple[int, ...]
    numbers: tuple[int, ...]
    strides: tuple[Shape, ...]  # of those arrays, broadcast to the value's shape


class Sketch:
    """Values, which are known by their places. Each reads the memory as it is before any of the updates."""

    __slots__ = ("arrays", "is_full", "is_worth_pruning", "label", "most_outputs", "updates", "values")

    def __init__(
        self,
        label: str,
        most_outputs: int,
        values: Sequence[SketchValue],
        arrays: Sequence[int],
        updates: Mapping[int, int],
    ) -> None:
        self.label, self.most_outputs, self.values = label, most_outputs, tuple(values)
        self.arrays = tuple(arrays)  # the values in memory that may still be read
        self.updates = updates  # for some of those, the value that goes there
        steps = [value for value in values if value.operation is not None and value.operation.name != "astype"]
        read = {operand for value in values for operand in value.operands}
        # It may hold arrays that only an earlier reduction needed. For small ones it is not worth finding out.
        nbytes = sum(math.prod(values[index].shape) * values[index].dtype.itemsize for index in arrays)
        self.is_worth_pruning = nbytes > _SMALL_BYTES or not read.issuperset(arrays)
        self.is_full = (
            len(steps) >= MAX_OPERATIONS
            or sum(value.operation is None and value.memory is None for value in values) > MAX_NUMBERS
            or len(read.intersection(arrays)) > MAX_INPUTS
            or len(updates) >= most_outputs
            or len(values) > 4 * MAX_OPERATIONS
        )

    @staticmethod
    def empty(context: Context, label: str) -> Sketch:
        room = traits(context).argument_bytes // 8 - MAX_INPUTS - 5  # Each array takes 8 bytes of a kernel's arguments.
        return Sketch(label, max(min(MAX_OUTPUTS, room), 1), (), (), {})

    def with_array(self, x: Array, memory: int) -> Sketch:
        value = SketchValue(x._dtype, x._shape, x._strides, None, (), memory, x._offset % ALIGNMENT == 0)
        return self._changed((*self.values, value), (*self.arrays, len(self.values)), self.updates)

    def with_operation(
        self, operation: Operation, layout: Layout, operands: Sequence[Any], target: int | None
    ) -> SketchStep:
        """Each operand is a value, or the type of a number. The result is new, or takes the place of a value."""
        values, inputs, numbers = [*self.values], [], []

        def converted(index: int, dtype: DType) -> int:
            if values[index].dtype == dtype:
                return index
            values.append(SketchValue(dtype, operation=cast(values[index].dtype, dtype), operands=(index,)))
            return len(values) - 1

        for place, (operand, dtype) in enumerate(zip(operands, operation.inputs, strict=True)):
            if isinstance(operand, int):
                inputs.append(converted(self.updates.get(operand, operand), dtype))
            else:
                inputs.append(len(values))
                numbers.append((place, len(values), bytes if operand is bytes else packer(dtype)))
                values.append(SketchValue(dtype))
        values.append(SketchValue(operation.dtype, *layout, operation, tuple(inputs)))
        updates, fits = self.updates, True
        if target is not None:
            old = values[target]
            converted(len(values) - 1, old.dtype)
            values[-1] = values[-1]._replace(shape=old.shape, strides=old.strides)
            if old.memory is not None:
                fits = all(values[other].shape == old.shape for other in updates)
                updates = {**updates, target: len(values) - 1}
        sketch = self._changed(values, self.arrays, updates)
        after_updates = self._neighbours([one for one in (*operands, target) if isinstance(one, int)])
        in_updates = () if updates is self.updates else sketch._neighbours(sketch._reached(updates.values()))
        return SketchStep(sketch, len(values) - 1, *values[-1][:3], tuple(numbers), after_updates, in_updates, fits)

    def derivation(self, index: int, dtype: DType) -> Derivation:
        shape = self.values[index].shape
        step = self.with_operation(cast(self.values[index].dtype, dtype), (shape, ()), [index], None)
        graph, arrays, numbers = step.sketch._dataflow([index if self.values[index].dtype == dtype else step.result])
        return Derivation(graph, arrays, numbers, tuple(self.values[one].place(shape).strides for one in arrays))

    def schedule(
        self, context: Context, alive: Sequence[int], wanted: Collection[int], changed: int | None
    ) -> Schedule:
        """Make the updates, and store the wanted ones among the values of the deferred arrays.

        So are those that need memory as it is now: what the updates write, and what will be `changed` afterwards.
        """
        values, updates, updated = self.values, self.updates, set(self.updates.values())
        written = {values[target].memory for target in updates} | {changed} - {None}
        outdated = {index for index in self.arrays if values[index].memory in written}
        outdated |= {new for target, new in updates.items() if values[target].memory == changed}
        known = updated | {*wanted}
        stored = [
            place
            for place, index in enumerate(alive)
            if index in wanted or not outdated.isdisjoint(self._reached([index], known))
        ]
        # The updates come last. Their kernel also makes the results of its shape that read nothing near what it writes.
        shape = values[next(iter(updates))].shape if updates else None
        joined = [
            place
            for place in stored
            if values[alive[place]].shape == shape and not self._neighbours(self._reached([alive[place]]))
        ][: self.most_outputs - len(updates)]
        groups: dict[tuple[Shape, int], list[int]] = {}
        for count, place in enumerate(place for place in stored if place not in joined):
            groups.setdefault((values[alive[place]].shape, count // self.most_outputs), []).append(place)
        kernels = [self._kernel(context, alive, places, {}) for places in groups.values()]
        kernels += [self._kernel(context, alive, joined, updates)] if updates else []

        after, origins = [*values], {new: target for target, new in updates.items()}
        for new, target in origins.items():
            after[new] = values[target]
        for index in (alive[place] for place in stored):
            after[index] = values[index]._replace(operation=None, operands=(), memory=index)
        if not (left := [index for place, index in enumerate(alive) if place not in stored]):
            return Schedule(kernels, None, {})
        reached = self._changed(after, (), {})._reached(left)
        arrays = sorted(index for index in reached if after[index].memory is not None)
        return Schedule(
            kernels, self._changed(after, arrays, {}), {index: origins.get(index, index) for index in arrays}
        )

    def _changed(self, values: Sequence[SketchValue], arrays: Sequence[int], updates: Mapping[int, int]) -> Sketch:
        return Sketch(self.label, self.most_outputs, values, arrays, updates)

    def _neighbours(self, read: Iterable[int]) -> tuple[tuple[int, int], ...]:
        """Those of these values that are in the allocation of an update, each with the array that it writes."""
        return tuple(
            (index, target)
            for index in dict.fromkeys(read)
            for target in self.updates
            if index != target and self.values[index].memory == self.values[target].memory
        )

    def _reached(self, roots: Iterable[int], ends: Collection[int] = ()) -> set[int]:
        """These values, and all that they need. What one of the `ends` needs is left out."""
        found, waiting = set(), [*roots]
        for index in waiting:
            if index not in found:
                found.add(index)
                waiting += () if index in ends else self.values[index].operands
        return found

    def _dataflow(self, results: Sequence[int]) -> tuple[Dataflow, tuple[int, ...], tuple[int, ...]]:
        """The graph of some values, its arrays and its numbers."""
        values, needed = self.values, sorted(self._reached(results))
        arrays = tuple(index for index in needed if values[index].memory is not None)
        steps = {index: operation for index in needed if (operation := values[index].operation) is not None}
        numbers = tuple(index for index in needed if index not in steps and values[index].memory is None)
        place = {index: count for count, index in enumerate((*arrays, *numbers, *steps))}.__getitem__
        graph = Dataflow(
            tuple(values[index].dtype for index in arrays),
            tuple(values[index].dtype for index in numbers),
            tuple((operation, tuple(map(place, values[index].operands))) for index, operation in steps.items()),
            tuple(map(place, results)),
        )
        return graph, arrays, numbers

    def _kernel(
        self, context: Context, alive: Sequence[int], places: list[int], updates: Mapping[int, int]
    ) -> FusedLaunch:
        results = [alive[place] for place in places]
        new = [self.values[index] for index in results]
        sizes = [checked_nbytes(describe_array(context, value.shape, value.dtype)) for value in new]
        graph, arrays, numbers = self._dataflow([*results, *updates.values()])
        operands = [self.values[index] for index in (*results, *updates, *arrays)]
        shape = operands[0].shape
        arrays = (*updates, *arrays)
        if 0 in shape:
            return FusedLaunch(None, tuple(places), arrays, numbers, None)
        plan = plan_map(context, graph, shape, [x.place(shape) for x in operands], self.label)
        supplies = [supply_of(context._runtime, nbytes) for nbytes in sizes]
        return FusedLaunch(
            plan, tuple(places), arrays, numbers, _written_out(places, arrays, numbers)(*plan, *supplies)
        )


def _written_out(results: Sequence[int], arrays: Sequence[int], numbers: Sequence[int]) -> Callable[..., Any]:
    made, read = [f"made{place}" for place in results], [f"given[{value}]" for value in arrays]
    return compiled(
        _TEMPLATE,
        len(results),
        allocate="".join(f"{name} = slot{index}(queue); " for index, name in enumerate(made)),
        buffers=", ".join([*made, *[f"{x}._allocation" for x in read]]),
        offsets=", ".join([*["0" for _ in made], *[f"{x}._offset" for x in read]]),
        numbers="".join(f" + given[{value}]" for value in numbers),
        store="".join(f"; store(alive[{place}], made{place})" for place in results),
    )
