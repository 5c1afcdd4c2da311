"""The text of a translation's kernels: how work-items share the steps of a grid, their sums and their failures."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..._codegen.expressions import Value, as_value, builtin, call, cast, variable, work_item
from ..._codegen.printer import PREAMBLE, Definition, Printer, define
from ..._codegen.statements import Instruction, assign, declare, if_
from ..._codegen.types import INT, LONG, ULONG, VOID
from ...array._core import table
from ...array._core.dtypes import INT64, c_type
from ...array._core.graph import Operation
from .._analysis.independence import touches_of
from .._faults import Refused
from .._inference.windows import whole
from .._translation import Translation
from .._tree import Doubt, ElementPlace, Expr, Stmt, Storage
from .arguments import ArgumentLowering
from .atomics import AtomicTraits, atomic
from .convergence import converged
from .expressions import Identifiers
from .jumps import END, block, goto, tidied
from .lanes import LANES, in_lanes, without_guard
from .statements import BARRIER, counting

# The first work-item to fail fills in the report, which `_launch.checks` reads.
_FAIL = """void hl_fail(__global long *report, ulong launch, int n, long value, long limit, long i, long j, long k) {
    if (atomic_cmpxchg((volatile __global int *)report, 0, n)) return;
    report[1] = launch, report[2] = value, report[3] = limit, report[4] = i, report[5] = j, report[6] = k;
}"""
_REPORT, _LAUNCH = variable("hl_report", LONG.pointer()), variable("hl_launch", ULONG)
_FAILURE = variable("hl_check", INT), variable("hl_value", LONG), variable("hl_limit", LONG)
_INDEPENDENT = Instruction("text", word="#pragma clang loop vectorize(assume_safety)")


class DeviceNeeds(NamedTuple):
    """What the text depends on, of a device."""

    loops: bool  # Each work-item takes a run of neighbouring steps, in groups of one.
    atomics: AtomicTraits
    argument_bytes: int
    tally_bytes: int  # the local memory in which a group may add up


class KernelVariant(NamedTuple):
    """One kernel of a program.

    "quick" has only the doubts that the first launch left, and "tallying" also adds up within each group first.
    "careful" serves any other launch, with any number of work-items. One alone runs the steps in order.
    """

    name: str
    doubts: Collection[Doubt]


class KernelText(NamedTuple):
    definition: Definition
    checks: list[Doubt]  # A report tells of one by its place here, from 1 on.
    least_run: int  # the steps that a work-item needs in order to be quick


def program_text(kernels: Sequence[KernelText]) -> str:
    printer = Printer()
    for one in kernels:
        printer.need(one.definition.needs)
    return PREAMBLE + "\n" + "\n\n".join(printer.needs.values()) + "\n"


def tally_length(translation: Translation, storage: Storage, device: DeviceNeeds) -> int:
    return device.tally_bytes // len(translation.summed) // storage.dtype.itemsize


def write(
    translation: Translation, variant: KernelVariant, units: Collection[int], checked: bool, device: DeviceNeeds
) -> KernelText:
    """`units` are the arrays whose neighbours along the last axis are neighbours in memory."""
    return _KernelLowering(translation, variant, units, checked, device).written()


class _KernelLowering(ArgumentLowering):
    def __init__(
        self,
        translation: Translation,
        variant: KernelVariant,
        units: Collection[int],
        checked: bool,
        device: DeviceNeeds,
    ) -> None:
        super().__init__(
            translation, variant.doubts, units, checked, device.argument_bytes, device.atomics.is_sanitized
        )
        self._variant, self._device = variant.name, device
        self._checked: dict[Doubt, int] = {}
        self._steps: list[Value] = []
        self.narrow = {expr for expr, doubt in translation.found.narrow.items() if doubt not in variant.doubts}
        self.takes_clangs_builtins = device.loops
        self.has_lanes = False
        self._tallies: dict[Storage, Value] = {}
        # Each work-item's own: the array, the index, the sum, and if that is checked, whether an amount was too large.
        self._sums: list[tuple[Storage, Value, Value, Value | None]] = []

    def written(self) -> KernelText:
        translation = self._translation
        self._labels[translation.whole] = END
        try:
            body: Sequence[Instruction] = self.lowered(translation.whole.bodies[0])
            if not translation.grid:
                body = converged(body, self.declarations, {one.value for one in _FAILURE}, self.conditions)
        except Refused as error:
            raise (self._line or translation.line).refusal(str(error)) from None
        body = [block(END, body), *(self._reporting() if self._checked else [])]
        parameters = [*self.parameters, *([_REPORT, _LAUNCH] if self._checked else [])]
        name = Identifiers().new(translation.name).rstrip("_") + f"_{self._variant}"
        return KernelText(
            define(name, VOID, parameters, [self.declarations, tidied(body)], "__kernel "),
            list(self._checked),
            LANES if self.has_lanes else 1,
        )

    def failure(self, doubt: Doubt, value: Value | int, limit: Value | int) -> list[Instruction]:
        number = self._checked.setdefault(doubt, len(self._checked) + 1)
        noted = map(assign, _FAILURE, (number, value, limit))
        return [*noted, goto(self._labels[None])]

    def _reporting(self) -> list[Instruction]:
        """One place reports for all checks, which keeps each of them small."""
        ids = [cast(LONG, work_item("global_id", axis)) for axis in range(3)]
        position = [*self._steps, -1, -1][:3] if self._steps else ids
        self.declarations += [declare(one, 0) for one in _FAILURE]
        report = call("hl_fail", VOID, _REPORT, _LAUNCH, *_FAILURE, *position, needs=(("hl_fail", _FAIL),))
        return [if_(_FAILURE[0] != 0, report)]

    # Atomics

    def _atomic(self, element: Expr, operation: Operation, operands: Sequence[Value], needs_old: bool) -> Value:
        if (pointer := self.pointer_to(element)) is None:
            raise Refused("an atomic needs an aligned field: make the dtype with align=True")
        space = element.detail.storage.space
        return atomic(operation, element.dtype, space, self._device.atomics, needs_old)(pointer, *operands)

    def _do_atomic(self, statement: Stmt) -> None:
        element, *operands, old = statement.values
        made = self._atomic(element, statement.detail, list(map(self.typed, operands)), old in self._translation.read)
        if old in self._translation.read:
            self.emit(assign(self.variable(old), made != 0 if old.dtype.kind == "b" else made))
        else:
            self.emit(made)

    def _do_update(self, statement: Stmt) -> None:
        element, operand = statement.values[:2]
        storage, check = element.detail.storage, self._check_of(statement)
        if statement not in self._translation.shared_updates:
            self.statements(statement.bodies[0])
        elif storage not in self._tallies:
            old = self._atomic(element, statement.detail, [self.typed(operand)], needs_old=bool(check))
            self._check_result(statement, old) if check else self.emit(old)
        else:
            type, index = c_type(storage.dtype), self._flat(storage, list(map(self.value, element.operands)))
            is_steady = statement in self._translation.steady_updates
            type = LONG if check and is_steady else type
            amount = cast(type, self.value(operand))
            amount = -amount if statement.detail.name == "subtract" else amount
            if not is_steady:
                self._tally(storage, index, amount, functools.partial(self._check_result, statement) if check else None)
                return
            at, total = self.new_variable("at", LONG), self.new_variable("sum", type)
            excess = self.new_variable("excess", ULONG) if check else None
            self._sums.append((storage, at, total, excess))
            if excess is None:
                self.emit(assign(at, index), assign(total, self._plus(storage, total, amount)))
            else:  # It is checked after the loop, which can then become vectors. No int32 can take 2**32.
                bits = self.simple(amount, ULONG)
                self.emit(assign(at, index), assign(total, cast(LONG, cast(ULONG, total) + bits)))
                self.emit(assign(excess, excess | (bits + (1 << 32)) >> 33))

    def _check_of(self, update: Stmt) -> Doubt | None:
        """That its result fits the element, if the kernel must look."""
        doubt = update.values[3].doubts[0] if len(update.values) > 2 else None
        return doubt if doubt and self.is_checked(doubt) else None

    def _check_result(self, update: Stmt, old: Value) -> None:
        self.emit(assign(self.variable(update.values[2]), old))
        self.value(update.values[3])

    def _watching(self, storage: Storage, amount: Value) -> Callable[[Value], None] | None:
        """The check for adding up partial sums. It does not leave, since barriers may follow."""
        touches = touches_of(self._translation.found, storage)
        if not (checks := [check for one in touches if (check := self._check_of(one.statement))]):
            return None

        def watch(old: Value) -> None:
            total, limits = self.simple(cast(LONG, old) + cast(LONG, amount)), np.iinfo(storage.dtype)
            fails = (_FAILURE[0] == 0) & ((total < int(limits.min)) | (total > int(limits.max)))
            self.emit(if_(fails, [*self.failure(checks[0], 0, 0)[:-1], assign(self._steps[0], -1)]))

        return watch

    def _flat(self, storage: Storage, indices: Sequence[Value]) -> Value:
        made = indices[0] if indices else as_value(0, LONG)
        for axis, index in enumerate(indices[1:], 1):
            made = made * self.member(storage.number, f"length{axis}") + index
        return made

    def _plus(self, storage: Storage, left: Value, right: Value) -> Value:
        return self.ruled(_addition(storage), left, right)

    def _tally(self, storage: Storage, index: Value, amount: Value, watch: Callable[[Value], None] | None) -> None:
        """`watch` gets the old value."""
        tally = self._tallies[storage]
        if self._device.loops:
            index = self.simple(index)
            watch(tally[index]) if watch else None
            self.emit(assign(tally[index], self._plus(storage, tally[index], amount)))
        else:
            add = atomic(_addition(storage), storage.dtype, "local", self._device.atomics, needs_old=bool(watch))
            (watch or self.emit)(add(tally + index, amount))

    # The grid

    def _do_grid(self, statement: Stmt) -> None:
        lengths = [self.simple(self.typed(one)) for one in statement.values]
        self._steps = [self.variable(one) for one in statement.detail]
        if self._checked:  # One that fails before the grid is in no step.
            self.body.insert(0, assign(self._steps[0], -1))
        if self._variant == "tallying":
            self._labels[None] = "summed"
            for storage in self._translation.summed:
                type = c_type(storage.dtype).array(tally_length(self._translation, storage, self._device), local=True)
                self._tallies[storage] = self.new_variable(f"{storage.name}_tally", type)
        body = self.lowered(statement.bodies[0])
        steps = (self._in_runs if self._device.loops else self._spread)(lengths, body)
        if self._variant == "careful":
            steps = [if_(functools.reduce(operator.and_, [length > 0 for length in lengths]), steps)]
        self._tallying(steps) if self._tallies else self.emit(steps)

    def _unfolded(self, flat_index: Value, lengths: Sequence[Value], indices: Sequence[Value]) -> list[Instruction]:
        """Several axes' indices, from a position among all of theirs."""
        made = []
        for axis, index in enumerate(indices):
            position = flat_index / _product(lengths[axis + 1 :]) if axis + 1 < len(indices) else flat_index
            made += [assign(index, position % lengths[axis] if axis else position)] * (index is not flat_index)
        return made

    def _spread(self, lengths: Sequence[Value], body: list[Instruction]) -> list[Instruction]:
        """The last axis goes along the work-items' first. Their third takes all axes that are left."""
        steps, folded = self._steps, max(len(lengths) - 2, 1)
        outer = steps[0] if folded == 1 else self.new_variable("outer", LONG)
        axes = [(outer, _product(lengths[:folded])), *zip(steps[folded:], lengths[folded:], strict=True)][::-1]
        body = [*self._unfolded(outer, lengths[:folded], steps[:folded]), *body]
        ids = [cast(LONG, work_item("global_id", number)) for number in range(len(axes))]
        if self._variant == "quick":
            inside = functools.reduce(operator.and_, [index < length for index, length in axes])
            return [*(assign(index, own) for (index, _), own in zip(axes, ids, strict=True)), if_(inside, body)]
        for number, (index, length) in enumerate(axes):
            body = [counting(index, ids[number], index < length, cast(LONG, work_item("global_size", number)), body)]
        return body

    def _in_runs(self, lengths: Sequence[Value], body: list[Instruction]) -> list[Instruction]:
        """A processor is quickest in a plain loop over neighbouring elements."""
        share, start, end = (self.new_variable(name, LONG) for name in ("share", "start", "end"))
        total, (*outer, inner), width = _product(lengths), self._steps, lengths[-1]
        made = [assign(share, (total - 1) / cast(LONG, work_item("global_size")) + 1)]
        made += [
            assign(start, share * cast(LONG, work_item("global_id"))),
            assign(end, builtin("min", start + share, total)),
        ]
        if not outer:
            return [*made, *self._run(inner, (start, end), body)]
        row = outer[0] if len(outer) == 1 else self.new_variable("row", LONG)
        run = self._unfolded(row, lengths[:-1], outer)
        run += self._run(
            inner, (builtin("max", start - row * width, 0), builtin("min", end - row * width, width)), body
        )
        return [*made, counting(row, start / width, row * width < end, 1, run)]

    def _run(self, step: Value, ends: tuple[Value, Value], body: Sequence[Instruction]) -> list[Instruction]:
        """Some steps along the last axis."""
        start, end = self.new_variable("first", LONG), self.new_variable("beyond", LONG)
        common, first, beyond, body = without_guard(body, step, start, end)
        run = [assign(start, ends[0]), assign(end, ends[1])]
        run += [assign(old, new) for old, new in ((start, first), (end, beyond)) if new is not old]
        run += self._looping(step, start, end, body)
        return run if common is None else [if_(common, run)]

    def _looping(self, step: Value, start: Value, end: Value, body: Sequence[Instruction]) -> list[Instruction]:
        translation = self._translation
        are_independent = self._variant == "quick" and not translation.own and not translation.prints
        if are_independent and translation.has_loops:
            first, count, lane = (variable(f"hl_{name}", LONG) for name in ("first", "count", "lane"))

            def each_lane(stretch: Sequence[Instruction]) -> list[Instruction]:
                return [counting(lane, 0, lane < count, 1, [assign(step, first + lane), *stretch])]

            if lanes := in_lanes(body, step, lane, each_lane, self.declarations):
                self.declarations += map(declare, (first, count, lane))
                self.has_lanes = True
                counted = assign(count, builtin("min", end - first, LANES))
                return [counting(first, start, first < end, LANES, [counted, *lanes])]
        hint = [_INDEPENDENT] * (are_independent and not translation.has_loops)
        return [*hint, counting(step, start, step < end, 1, body)]

    def _tallying(self, steps: list[Instruction]) -> None:
        sync, at = [] if self._device.loops else [BARRIER], self.new_variable("at", LONG)
        ids, sizes = ([cast(LONG, work_item(what, axis)) for axis in range(3)] for what in ("local_id", "local_size"))
        first, step = (ids[2] * sizes[1] + ids[1]) * sizes[0] + ids[0], _product(sizes)
        shapes = {one: [self.value(length) for length in whole(one).shape] for one in self._tallies}
        for storage, tally in self._tallies.items():
            self.emit(counting(at, first, at < _product(shapes[storage]), step, [assign(tally[at], 0)]))
        self.emit([assign(one, 0) for _, *own in self._sums for one in own if one is not None])
        self.emit(sync, block("summed", steps))
        for storage, index, total, excess in self._sums:
            if excess is not None:
                self.emit(if_(excess != 0, assign(total, 1 << 32)))
            with self.apart() as adding:
                self._tally(storage, index, cast(c_type(storage.dtype), total), self._watching(storage, total))
            self.emit(if_(total != 0, adding))
        self.emit(sync)
        for storage, tally in self._tallies.items():
            indices = [Expr("variable", INT64, detail="index") for _ in range(storage.rank)]
            element = Expr("element", storage.dtype, tuple(indices), ElementPlace(storage))
            with self.apart() as adding:
                self.emit(self._unfolded(at, shapes[storage], list(map(self.variable, indices))))
                watch = self._watching(storage, tally[at])
                (watch or self.emit)(self._atomic(element, _addition(storage), [tally[at]], needs_old=bool(watch)))
            self.emit(counting(at, first, at < _product(shapes[storage]), step, [if_(tally[at] != 0, adding)]))


def _addition(storage: Storage) -> Operation:
    return table.FUNCTIONS["add"].resolve((storage.dtype, storage.dtype), True)


def _product(values: Sequence[Value]) -> Value:
    return math.prod(values[1:], start=values[0]) if values else as_value(1, LONG)
