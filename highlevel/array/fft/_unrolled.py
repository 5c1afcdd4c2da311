"""A graphics card's kernel for one length and one way to read and write it, which large jobs get.

It is Stockham's algorithm. A work-item keeps its points in registers, and between two radices the work-items of a line
exchange them through local memory: first the real parts and then the imaginary ones, which halves that memory.
"""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ..._codegen.expressions import Value, as_value, builtin, cast, variable, work_item
from ..._codegen.statements import Body, Instructions, assign, barrier, declare, if_, return_
from ..._codegen.types import INT, LONG, UINT, Type
from .._algorithms.kernels import Form, pieces, power_of_two
from .._core.device import KernelSource
from ._butterflies import Point, Working, butterfly
from ._ends import FULL_BARRIER, Ends, Spot, untangled
from ._factors import even_factors
from ._passes import FourierPass, Reads, Writes

_POINTS, _MOST_POINTS = 16, 32  # of a work-item. Only a prime radix is larger than the first.
_SEGMENT, _SECTOR = 128, 32  # The bytes that neighbouring lines should fill, and the least that they must.
_BLOCK = 64  # A work-group takes more lines until it has about so many work-items.
_LONGEST_PART = 1024  # of a transform in several passes, so that a work-group takes enough neighbouring lines
_BANKS = 32


class Side(NamedTuple):
    """How a pass reaches its source, or its target."""

    is_across: bool  # Neighbouring work-items take neighbouring lines, and not neighbouring positions.
    is_dense: bool  # Its positions are neighbours in memory.
    is_limited: bool  # Some indices are beyond its limit.
    has_factors: bool


class Variant(NamedTuple):
    """All that a kernel is written for."""

    length: int
    radices: tuple[int, ...]
    workers: int  # on each line
    lanes: int  # the lines of a work-group
    reads: Reads
    writes: Writes
    source: Side
    target: Side
    is_twiddled: bool
    untangles: bool
    is_whole: bool  # A position is its own index.


def _most_points(form: Form, real: Type) -> int:
    """Of a work-group. Local memory holds one part of each, and some padding."""
    room = form.local_bytes * form.block // real.size * 3 // 4
    return min(power_of_two(room + 1) // 2, form.block * _MOST_POINTS * 4 // real.size)


def split(form: Form, real: Type, n: int, is_strided: bool) -> tuple[int, ...]:
    most, side_by_side = _most_points(form, real), _SECTOR // (2 * real.size)
    if n <= (most // side_by_side if is_strided else most):
        return (n,)
    return even_factors(n, min(_LONGEST_PART, most // side_by_side))


def variant_of(form: Form, real: Type, one: FourierPass) -> Variant:
    length, inflow, outflow = one.length, one.inflow, one.outflow
    nearest = one.lines[0].steps if one.lines else (one.source_step, one.target_step)
    needed = {Reads.PAIRS: 2 * one.span, Reads.HERMITIAN: one.span // 2 + 1, Reads.TANGLED: one.span + 1}
    is_padded = inflow.limit < needed.get(inflow.how, one.span)
    source = Side(abs(nearest[0]) < abs(one.source_step), one.source_step == 1, is_padded, bool(inflow.factors))
    target = Side(nearest[1] < one.target_step, one.target_step == 1, outflow.limit < one.span, bool(outflow.factors))
    is_across = source.is_across or target.is_across
    # A large radix would leave a short line so few workers that they read it in scraps.
    is_short = length <= 128 and not is_across
    radices = even_factors(length, 8 if length > 16 else 4) if is_short else even_factors(length, _POINTS)[::-1]
    radices, aim = radices if one.transforms else (1,), _POINTS // 2 if is_short else _POINTS

    most = _most_points(form, real) // length
    lanes = min(power_of_two(most + 1) // 2, _SEGMENT // (2 * real.size), power_of_two(one.total)) if is_across else 1
    while lanes > _SECTOR // (2 * real.size) * 2 and lanes * length > form.block * _POINTS:
        lanes //= 2

    def cost(workers: int) -> tuple[float, int]:
        """Workers with no butterfly in a round idle, many points take many registers, and few workers read scraps."""
        points = [pieces(length // radix, workers) * radix for radix in radices]
        scraps = 1 if source.is_across and target.is_across else max(1, 2 * _SECTOR / (2 * real.size * workers))
        return sum(points) * workers * (max(1, max(points) / aim) * scraps) ** 0.5, abs(max(points) - aim)

    counts = {pieces(length // radix, rounds) for radix in radices for rounds in range(1, _MOST_POINTS + 1)}
    workers = min(sorted(count for count in counts if count * lanes <= form.block) or [form.block // lanes], key=cost)
    while 2 * lanes * workers <= min(_BLOCK, form.block) and 2 * lanes <= most:
        lanes *= 2
    is_whole = not any(axis.steps[2] for axis in one.lines)
    flags = one.is_twiddled, outflow.untangles, is_whole
    return Variant(length, radices, workers, lanes, inflow.how, outflow.how, source, target, *flags)


@functools.lru_cache(256)
def source(form: Form, real: Type, rank: int, variant: Variant) -> KernelSource:
    writer = _KernelWriter(Ends(real), variant)
    return writer.ends.source(form._replace(block=variant.workers * variant.lanes), rank, writer.statements())


class _Seat(NamedTuple):
    """A work-item's line in the group, and its number among that line's workers."""

    lane: Any
    worker: Any
    is_across: bool


def _seat(variant: Variant, item: Any, is_across: bool, divide: Callable[[Any, int], Any]) -> _Seat:
    if is_across:
        return _Seat(item % variant.lanes, divide(item, variant.lanes), True)
    return _Seat(divide(item, variant.workers), item % variant.workers, False)


def _slot(variant: Variant, is_across: bool, lane: Any, number: Any, count: int) -> Any:
    """Where a line has one of `count` things, so that neighbouring work-items write neighbouring slots."""
    return number * variant.lanes + lane if is_across else lane * _room(variant, is_across, count) + number


def _room(variant: Variant, is_across: bool, count: int) -> int:
    """A line's slots. Where the workers of several lines run together, each line must start in other banks."""
    collides = not is_across and variant.workers < _BANKS and count % (2 * variant.workers) == 0
    return count + variant.workers * collides


class _KernelWriter:
    """A stage has `length / radix` butterflies, which a line's workers do in rounds. Its points are by round."""

    def __init__(self, ends: Ends, variant: Variant) -> None:
        self.ends, self._variant, self._body = ends, variant, Working()
        self._shared, self._slots = variable("shared", ends.real.array(1, local=True)), 0
        self._item = self._body.let("item", cast(UINT, work_item("local_id")))

    def statements(self) -> Instructions:
        variant, body, done = self._variant, self._body, 1
        exchanges = len(variant.radices) > 1
        self._sit(variant.source.is_across or (variant.target.is_across and not exchanges))
        if not exchanges and not variant.untangles:  # No barrier keeps a spare lane's reads from the writes in place.
            body.append(if_(~self._exists, return_()))
        points = self._read()
        for stage, radix in enumerate(variant.radices):
            if stage:
                points = self._exchanged(points, done, radix)
            points = [butterfly(body, self._twiddled(one, turn, done, radix)) for turn, one in enumerate(points)]
            done *= radix
        self._write(points)
        shared = variable("shared", self.ends.real.array(self._slots, local=True))
        return [[declare(shared)] * (self._slots > 0), body]

    def _sit(self, is_across: bool) -> None:
        body, (lane, worker, _) = self._body, _seat(self._variant, self._item, is_across, operator.truediv)
        self._seat = _Seat(body.value(lane, "lane"), body.value(worker, "worker"), is_across)
        line = body.value(cast(LONG, variable("TASK", UINT)) * self._variant.lanes + self._seat.lane, "line")
        self._line, self._exists = self.ends.line(body, line), line < self.ends["count"]

    def _number(self, turn: int, count: int) -> Value:
        """Of a work-item's butterfly in a round. One that has none repeats the last, and stores nothing."""
        workers = self._variant.workers
        number: Value = self._seat.worker + turn * workers if turn else self._seat.worker
        return builtin("min", number, count - 1) if (turn + 1) * workers > count else number

    def _if_real(self, turn: int, count: int, stores: Instructions) -> Instructions:
        left = count - turn * self._variant.workers
        return if_(self._seat.worker < left, stores) if left < self._variant.workers else stores

    def _spots(self, turn: int, count: int, radix: int) -> list[Spot]:
        """The points of a butterfly of the first or the last stage. They differ by what all work-items share."""
        variant, ends, line = self._variant, self.ends, self._line
        number = self._body.value(cast(LONG, self._number(turn, count)), "position")

        def along(start: Value | int, step: Value | int) -> list[Value]:
            first = self._body.value(start + number * step, "at")
            return [first + q * count * step for q in range(radix)]

        sources = along(line.source, 1 if variant.source.is_dense else ends["source_step"])
        targets = along(line.target, 1 if variant.target.is_dense else ends["target_step"])
        indices = along(0, 1) if variant.is_whole else along(line.number, ends["spacing"])
        return list(map(Spot, sources, targets, indices))

    def _read(self) -> list[list[Point]]:
        variant, ends, body, radix = self._variant, self.ends, self._body, self._variant.radices[0]
        count, first, rounds = variant.length // radix, self._line.number, []
        for turn in range(pieces(count, variant.workers)):
            spots = self._spots(turn, count, radix)
            is_low = variant.is_whole and variant.reads != Reads.UNTANGLED
            points = [ends.read(body, variant.reads, spot, variant.source.is_limited, is_low) for spot in spots]
            if variant.source.has_factors:
                points = [body.point(z * ends.before(body, at.number)) for z, at in zip(points, spots, strict=True)]
            rounds.append(points)
        if variant.is_twiddled:
            steps = {1 << bit: ends.root(body, first * (count << bit)) for bit in range((radix - 1).bit_length())}
            for turn, points in enumerate(rounds):
                roots = [ends.root(body, first * self._number(turn, count))]
                for q in range(1, radix):
                    roots.append(body.point(roots[q - (q & -q)] * steps[q & -q]))
                points[:] = [body.point(z * root) for z, root in zip(points, roots, strict=True)]
        return rounds

    def _twiddled(self, points: list[Point], turn: int, done: int, radix: int) -> list[Point]:
        """A product of two roots is cheaper than a load of a third."""
        if done == 1:
            return points
        body = self._body
        roots: dict[int, Point] = {}
        table = body.value(self.ends.table + self._number(turn, self._variant.length // radix) % done, "twiddles")
        for q in range(1, radix):
            low = q & -q
            roots[q] = body.parts(table[q * done]) if q == low else body.point(roots[q - low] * roots[low])
        return [points[0], *(body.point(points[q] * roots[q]) for q in roots)]

    def _exchanged(self, points: list[list[Point]], done: int, radix: int) -> list[list[Point]]:
        """The inputs of the next stage. Output q of all butterflies fills row q of the local memory."""
        variant, body, writer, last = self._variant, self._body, self._seat, len(points[0])
        written, count, before = variant.length // last, variant.length // radix, done // last

        def slot(lane: Any, number: Any, row: int, divide: Callable[[Any, int], Any]) -> Any:
            """That of a butterfly's first input."""
            origin = divide(number, done) * before + number % before
            return divide(number, before) % last * row + _slot(variant, writer.is_across, lane, origin, written)

        def conflicts(row: int) -> int:
            """The most work-items that would wait for one bank."""
            banks = _BANKS * 4 // self.ends.real.size
            seats = [_seat(variant, item, variant.target.is_across, operator.floordiv) for item in range(banks)]
            found = {slot(lane, worker, row, operator.floordiv) for lane, worker, _ in seats}
            return max(collections.Counter(one % banks for one in found).values())

        least = _room(variant, writer.is_across, written) * variant.lanes
        row = min(range(least, least + _BANKS), key=conflicts)
        stores = []
        for turn in range(len(points)):
            at = body.value(_slot(variant, writer.is_across, writer.lane, self._number(turn, written), written), "slot")
            stores.append([cast(INT, at) + q * row for q in range(last)])
        if variant.target.is_across != writer.is_across:
            self._sit(variant.target.is_across)
        loads, step = [], _slot(variant, writer.is_across, 0, count // last, written)
        for turn in range(pieces(count, variant.workers)):
            at = body.value(slot(self._seat.lane, self._number(turn, count), row, operator.truediv), "slot")
            loads.append([cast(INT, at) + q * step for q in range(radix)])
        return self._through_memory(points, stores, loads, writer.worker, row * last)

    def _through_memory(
        self, points: list[list[Point]], stores: list[list[Value]], loads: list[list[Value]], worker: Value, slots: int
    ) -> list[list[Point]]:
        body, shared, workers, parts = self._body, self._shared, self._variant.workers, []
        count = self._variant.length // len(points[0])
        for part in ("re", "im"):
            body += [barrier()] * (self._slots > 0)
            for turn, (outputs, places) in enumerate(zip(points, stores, strict=True)):
                puts = [assign(shared[at], getattr(z, part)) for z, at in zip(outputs, places, strict=True)]
                body.append(if_(worker < count - turn * workers, puts) if (turn + 1) * workers > count else puts)
            body.append(barrier() if self._slots else FULL_BARRIER)
            parts.append([[body.value(shared[at], part) for at in places] for places in loads])
            self._slots = max(self._slots, slots)
        return [list(map(Point, re, im)) for re, im in zip(*parts, strict=True)]

    def _write(self, points: list[list[Point]]) -> None:
        variant, ends, body, radix = self._variant, self.ends, self._body, len(points[0])
        count, stores = variant.length // radix, Body()
        spots = [self._spots(turn, count, radix) for turn in range(len(points))]
        if variant.untangles:
            z, line = points[0][0], self._line
            end = Spot(line.source, line.target + variant.length * ends["target_step"], line.number)
            highest = ends.scaled(Point((z.re - z.im) * 2, as_value(0, ends.real)))
            stores.append(if_(self._seat.worker == 0, ends.write(Writes.COMPLEX, end, highest, is_cut=False)))
            points = self._untangled(points, spots)
        for turn, (outputs, places) in enumerate(zip(points, spots, strict=True)):
            puts = []
            for z, at in zip(outputs, places, strict=True):
                z = body.point(z * ends.after(body, at.number)) if variant.target.has_factors else z
                puts.append(ends.write(variant.writes, at, ends.scaled(z), variant.target.is_limited))
            stores.append(self._if_real(turn, count, puts))
        body.append(if_(self._exists, stores))

    def _untangled(self, points: list[list[Point]], spots: list[list[Spot]]) -> list[list[Point]]:
        variant, body, (lane, worker, is_across) = self._variant, self._body, self._seat
        length = variant.length
        indices = [[body.value(cast(INT, spot.number), "k") for spot in some] for some in spots]
        stores = [[_slot(variant, is_across, cast(INT, lane), k, length) for k in some] for some in indices]
        mirrors = [
            [length - k if turn or q else (length - k) % length for q, k in enumerate(some)]
            for turn, some in enumerate(indices)
        ]
        loads = [[_slot(variant, is_across, cast(INT, lane), k, length) for k in some] for some in mirrors]
        mirrored = self._through_memory(
            points, stores, loads, worker, _room(variant, is_across, length) * variant.lanes
        )
        return [
            [untangled(body, z, other, self.ends.root(body, k, is_low=True)) for z, other, k in zip(*some, strict=True)]
            for some in zip(points, mirrored, indices, strict=True)
        ]
