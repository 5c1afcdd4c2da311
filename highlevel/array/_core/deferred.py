"""Putting elementwise work off, so that one kernel can do several operations.

Inside `deferring()`, a new array is only a value of a sketch, and an update is only noted. Both are carried out at the
end of the block. Until then the work has a claim on the memory concerned, so that anything else that uses it, in any
thread, has the work done first. So the results are always those of the program's order.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import get_ident
from typing import Any

from ..._cache import Cache
from ..._errors import Error
from ..._memory.allocation import READ, WRITE
from ..._streams import scope
from ..._streams.scope import current_queue, current_recording, deferral, diversions
from ..._streams.with_blocks import WithBlock, watched
from .array import Array, context_of, new_array
from .deferred_arrays import Deferred, DeferredScalar, lock, store
from .device import Allocation, Context, note_empty_work
from .dtypes import PLAIN_NUMBERS
from .errors import ArrayOverflowError
from .graph import Choose, Layout
from .nodes import apart_from, overlap, same_view
from .shapes import ALIGNMENT
from .sketches import Schedule, Sketch, SketchStep
from .table import warns
from .tracing import LaunchStep, spoil, traces
from .traits import Traits

_VALUE = operator.attrgetter("_node")
_NUMBERS = {*PLAIN_NUMBERS, bytes}
_new, _reference = object.__new__, weakref.ref


class Work:
    """All that has been put off: a sketch, with the arrays and numbers of this call. It is in one context at a time.

    While a thread is inside one of its methods, it is the `runner`. A signal handler or a finalizer that interrupts it
    there has its own operations run at once, as if it had come before all that is put off.
    """

    __slots__ = (
        "_claims", "_context", "_given", "_is_urgent", "_outer", "_plans", "_recording", "_results",
        "_values", "blocks", "evaluations", "function", "runner", "sketch", "thread", "watched", "written",
    )  # fmt: skip

    # These are set while there is a context.
    _plans: Cache[Any, Any]
    sketch: Sketch
    _recording: Any  # where the kernels go
    _results: list[weakref.ref[Array]]
    _given: dict[int, Any]  # by its value, each array in memory and each packed number
    _is_urgent: bool  # Another binding has some of that memory, and its work would not wait for ours.

    def __init__(self, function: str = "") -> None:
        self.function = function  # the name of the user's fused function
        self.blocks: set[Any] = set()  # It takes its thread's operations while this is not empty.
        self.thread, self.runner = get_ident(), 0
        self.written: Collection[Allocation] = ()  # the memory of the updates
        self.evaluations = 0  # how often a deferred array has been asked for its memory
        # While a routine is watched: each reduction that it launches, and a None for anything that a repeat would miss.
        self.watched: list[Any] | None = None
        self._context: Context | None = None
        self._values: dict[int, int] = {}  # of the arrays in memory, by their ids
        self._claims: dict[Allocation, Any] = {}  # what the sketch calls each memory

    def __enter__(self) -> None:
        WithBlock.start(self, None, self.blocks)
        self._outer = deferral.get()
        deferral.set(self)

    @watched
    def __exit__(self, *_: object) -> None:
        self.blocks.clear()
        deferral.set(self._outer)
        self.finish()

    def add(
        self,
        choose: Choose,
        function: Any,
        operands: Sequence[Any],
        target: Array | None,
        context: Context | None,
        layout: Layout | None,
    ) -> Array | None:
        """Like `quickly`, which it puts off. Numbers may be packed already."""
        if self.thread != get_ident() or self.runner == self.thread or not self.blocks:
            return None
        if target is not None and not target._writable:
            return None
        with lock:
            try:
                self.runner = self.thread
                if context is not None and context is not self._context:
                    self._move_to(context)
                while True:
                    if (values := self._values_of(operands if target is None else (*operands, target))) is None:
                        return None
                    key = self.sketch, function, layout, target is None, values
                    if (step := self._plans[key] or self._plan_step(choose, key, operands, target)) is None:
                        return None
                    if not step.fits or (step.after_updates and self._overlap(step.after_updates)):
                        self._carry_out(())
                    elif target is not None and step.in_updates and self._overlap(step.in_updates):
                        self._carry_out(values)
                        operands = [apart_from(target, x) for x in operands]
                    else:
                        break
                for place, number, pack in step.numbers:
                    self._given[number] = pack(operands[place])
                if target is not None and not target._is_deferred and target._allocation not in self.written:
                    self._claim_to_write(target._allocation)
                self.sketch = sketch = step.sketch
                if target is None:
                    is_array = layout is not None or step.shape != ()
                    target = _new(Deferred if is_array else DeferredScalar)
                    target._context, target._dtype, target._offset = self._context, step.dtype, 0  # type: ignore[assignment]
                    target._shape, target._strides, target._node = step.shape, step.strides, step.result
                    target._writable, target._base, target._work = is_array, None, self
                    self._results.append(_reference(target))
                elif target._is_deferred:
                    target._node = step.result
                if sketch.is_full or self._is_urgent:
                    self._carry_out()
                return target
            except ArrayOverflowError:
                return None
            finally:
                self.runner = 0

    def finish(self) -> None:
        if self._context is not None and self.runner != (thread := get_ident()):
            with lock:
                try:
                    self.runner = thread
                    self._carry_out()
                finally:
                    self.runner = 0

    def evaluate(self, x: Array) -> None:
        if self.runner == get_ident():
            raise Error("a signal handler or a finalizer used a result of the fused call that it had interrupted")
        self.evaluations += 1
        self._as_runner(lambda: self._carry_out((x._node,)) if x._is_deferred else None)

    def settle(self, allocation: Allocation, writes: bool) -> None:
        def settle() -> None:
            if allocation in self._claims:
                self._carry_out((), self._claims[allocation] if writes else None)
            if allocation not in self._claims:  # A Ctrl-C may have come between the claim and our note of it.
                allocation.unclaim(self)

        self._as_runner(settle)

    def read(self, arrays: Sequence[Array]) -> tuple[Cache[Any, Any], Sketch, tuple[Any, ...], dict[int, Any]]:
        """Make the updates, for a kernel that will compute some arrays as it reads them.

        It gives the plans, the sketch, the arrays' values in it, and what its other values stand for in this call.
        """
        with lock:
            try:
                self.runner = self.thread
                if self._context is not None:
                    if self.sketch.is_full:
                        self._carry_out()
                    elif self.written or (self.sketch.is_worth_pruning and self.watched is None):
                        self._carry_out(())  # This also lets go of the arrays that nothing needs any more.
                values = self._values_of(arrays)
                assert values is not None
                return self._plans, self.sketch, values, self._given
            finally:
                self.runner = 0

    def go_on(self, before: Sketch, run: Callable[..., Any], after: Sketch, result: Any) -> Array | None:
        """Repeat what led from one sketch to another. None if another thread has carried some work out meanwhile.

        `run` launches what that takes, and gives the result, unless `result` has its value and whether it is an array.
        """
        with lock:
            try:
                self.runner = self.thread
                if self._context is None or self.sketch is not before:
                    return None
                x = run(self._context, self._given)
                self.sketch = after
                if result is not None:
                    x = _new(Deferred if result[1] else DeferredScalar)
                    x._dtype, x._shape, x._strides = after.values[result[0]][:3]
                    x._node, x._writable = result
                    x._context, x._offset, x._base, x._work = self._context, 0, None, self
                    self._results.append(_reference(x))
                return x  # type: ignore[no-any-return]
            finally:
                self.runner = 0

    def _as_runner(self, action: Callable[[], object]) -> None:
        if self.runner != get_ident():
            with lock:
                try:
                    self.runner = get_ident()
                    action()
                finally:
                    self.runner = 0

    def _move_to(self, context: Context) -> None:
        if self._context is not None:
            self._carry_out()
        plans = self._plans = context._runtime.part(Traits).plans
        key = Sketch, self.function
        self.sketch = plans[key] or plans.put(key, Sketch.empty(context, self.function))
        self._recording = current_recording() if diversions else None
        self._context, self._results, self._given, self._is_urgent = context, [], {}, False

    def _values_of(self, operands: Sequence[Any]) -> tuple[Any, ...] | None:
        """Each array's value, and each number's type. None if there is anything else, or nothing to tell a context."""
        found: tuple[Any, ...] = ()
        for x in operands:
            kind = type(x)
            if (kind is Deferred or kind is DeferredScalar) and x._work is self:
                found += (x._node,)
            elif kind in _NUMBERS:
                found += (kind,)
            elif (value := self._values.get(id(x))) is not None:
                found += (value,)
            elif not isinstance(x, Array):
                return None
            elif (value := self._take(x, operands)) is not None:
                found += (value,)
            else:  # What was found so far is outdated.
                return self._values_of(operands)
        return None if self._context is None else found

    def _take(self, x: Array, operands: Sequence[Any]) -> int | None:
        """The value of an array that is new to the work, or None if work in another context was carried out first."""
        if x._context is not self._context:
            if self._context is not None:
                context_of(operands)
                self._move_to(x._context)
                return None
            self._move_to(x._context)
        allocation, sketch = x._allocation, self.sketch
        value = len(sketch.values)
        if (memory := self._claims.get(allocation)) is None:
            if allocation.claims or not allocation.ready[READ] or allocation.block.lent:  # type: ignore[union-attr]
                self._prepare(allocation)
            allocation.claim(self)
            memory = self._claims[allocation] = value
        else:
            for known in sketch.arrays:
                if (other := self._given[known])._offset == x._offset and same_view(other, x):
                    # Two arguments may be one in this call alone.
                    if self.watched is not None or (traces and _root(other) is not _root(x)):
                        spoil()
                    return known
        key = sketch, memory, x._dtype, x._shape, x._strides, x._offset % ALIGNMENT == 0
        following = self._plans[key] or self._plans.put(key, sketch.with_array(x, memory))
        self._given[value], address = x, id(x)
        self._values[address], self.sketch = value, following
        return value

    def _plan_step(self, choose: Choose, key: Any, operands: Sequence[Any], target: Array | None) -> SketchStep | None:
        sketch, function, layout, _, values = key
        if (chosen := choose(self._context, function, operands, target, layout)) is None:
            return None
        step: SketchStep = sketch.with_operation(
            *chosen, values[: len(operands)], None if target is None else values[-1]
        )
        return step if warns(chosen[0], operands, target) else self._plans.put(key, step)

    def _overlap(self, pairs: Sequence[tuple[int, int]]) -> bool:
        return any(overlap(self._given[one], self._given[other]) for one, other in pairs)

    def _claim_to_write(self, allocation: Allocation) -> None:
        if len(allocation.claims or ()) > 1:
            allocation.settle(WRITE)
        self.written = (*self.written, allocation)
        allocation.claim(self)

    def _prepare(self, allocation: Allocation) -> None:
        allocation.settle(READ)
        # An error belongs to this operation, and not to the whole kernel.
        allocation.require() if self._recording else allocation.require_contents()
        if allocation.block is not None and allocation.block.lent and self.function:
            self._is_urgent = True

    def _carry_out(self, wanted: tuple[int, ...] | None = None, changed: int | None = None) -> None:
        """As `Sketch.schedule` says. By default all deferred arrays are wanted."""
        if (context := self._context) is None:
            return None
        if self.watched is not None:
            self.watched.append(None)
        alive = [x for reference in self._results if (x := reference()) is not None and x._is_deferred]
        sketch = self.sketch
        if not (alive or sketch.updates) or not context._runtime.is_open:  # Unfused, they would have no values either.
            return self._give_up(alive)
        values = tuple(map(_VALUE, alive))
        try:
            if (schedule := self._plans[key := (sketch, values, wanted, changed)]) is None:
                schedule = self._plans.put(
                    key, sketch.schedule(context, values, values if wanted is None else wanted, changed)
                )
        except Exception:  # It would only fail again. The results are lost, and the updates get a try without them.
            for x in alive:
                store(x, None)
            with suppress(Error):
                if alive:
                    self._carry_out()
            self._give_up([])
            raise
        # So far nothing has changed, so after a Ctrl-C in a build the work is done when it is needed.
        try:
            if (current_recording() if diversions else None) is self._recording:
                self._launch(context, schedule, alive)
            else:
                scope.run_inside(self._recording, lambda: self._launch(context, schedule, alive))
            self._keep(schedule, alive) if schedule.rest else self._give_up([])
        except BaseException as error:
            # Updates cannot be made twice, and the memory as it was may have gone. Other work outlasts a Ctrl-C.
            if sketch.updates or isinstance(error, Exception):
                self._give_up(alive)
            raise
        return None

    def _launch(self, context: Context, schedule: Schedule, alive: list[Array]) -> None:
        runtime = context._runtime
        queue = current_queue(runtime) if diversions else runtime.default
        for kernel in schedule.kernels:
            if kernel.run is not None and not traces:
                kernel.run(self._given, alive, queue, store)
                continue
            results = [alive[place] for place in kernel.results]
            made = [new_array(context, x._shape, x._dtype, x._strides) for x in results]
            if kernel.plan is None:
                note_empty_work(context)
            else:
                arrays = [*made, *map(self._given.__getitem__, kernel.arrays)]
                numbers = b"".join(map(self._given.__getitem__, kernel.numbers))
                LaunchStep(kernel.plan.launch, arrays, arrays, kernel.plan.layout + numbers).run()
            for x, values in zip(results, made, strict=True):
                store(x, values._allocation)

    def _keep(self, schedule: Schedule, alive: list[Array]) -> None:
        """Go on with just the arrays and the claims that the rest of the work needs."""
        sketch = schedule.rest
        assert sketch is not None
        known = self._given | {x._node: x for x in alive}
        arrays = {value: known[origin] for value, origin in schedule.arrays.items()}
        claims = {x._allocation: sketch.values[value].memory for value, x in arrays.items()}
        given = {value: x for value, x in self._given.items() if type(x) is bytes} | arrays
        values = {id(x): value for value, x in arrays.items()}
        results, old = [_reference(x) for x in alive if x._is_deferred], self._claims
        self.written = ()
        for allocation in claims.keys() - old.keys():
            allocation.claim(self)
        # In one step, for a Ctrl-C. A claim too many does no harm, but a missing one would.
        self.sketch, self._claims, self._given, self._values, self._results = sketch, claims, given, values, results
        for allocation in old.keys() - claims.keys():
            allocation.unclaim(self)

    def _give_up(self, lost: list[Array]) -> None:
        """Forget all that is still put off."""
        for x in lost:
            if x._is_deferred:
                store(x, None)
        old = self._claims
        self._context, self.written, self._given = None, (), {}
        self._values, self._claims = {}, {}
        for allocation in old:
            allocation.unclaim(self)


def _root(x: Array) -> Array:
    return x if x._base is None else x._base


def current_work() -> Work | None:
    """What takes this thread's array operations."""
    work: Work | None = scope.deferred_work()
    return None if work is None or work.runner == get_ident() else work


def deferring() -> AbstractContextManager[object]:
    """An inner block joins the outer one."""
    return Work() if current_work() is None else nullcontext()
