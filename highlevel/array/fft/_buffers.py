"""Where the general kernel keeps its lines, and who works on which part of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..._codegen.expressions import Value, as_value, builtin, cast, variable, vector, where, work_item
from ..._codegen.statements import Instructions, assign, barrier, declare, if_, loop
from ..._codegen.types import INT, LONG, Type
from .._algorithms.kernels import Form, power_of_two
from ._butterflies import Point, Working
from ._ends import FULL_BARRIER, Ends, Spot

_BUFFER_BYTES = 256 << 10  # On a processor, this stays in the second cache.
_STRETCH = 16

PointWork = Callable[[Working, Spot, Value, Value], None]  # It gets a point's spot, its position and its lane.
SlotWork = Callable[[Working, Sequence[Spot], Value], None]  # It gets the spot of each lane, and their position.


def longest(form: Form, real: Type) -> int:
    """The longest line that the buffer holds."""
    if form.gpu:
        return power_of_two((form.local_bytes // (2 * real.size) - 1) * form.block + 1) // 2
    return _BUFFER_BYTES // (2 * real.size * width_of(form, real)) if form.has_stacks else 64


def width_of(form: Form, real: Type) -> int:
    return form.width * 4 // real.size if form.has_stacks else 1


class PrivateBuffer:
    """A slot is a vector of real parts and one of imaginary parts."""

    def __init__(self, form: Form, ends: Ends, body: Working) -> None:
        self._ends, self._width = ends, width_of(form, ends.real)
        self.type = ends.real.vector(self._width)
        self._data = variable("data", self.type.array(2 * longest(form, ends.real) + 2))
        self._lines = [variable(name, LONG.array(self._width)) for name in ("sources", "targets", "firsts")]
        body += map(declare, [self._data, *self._lines])
        self._reals = body.let("reals", cast(ends.real.pointer("private"), self._data))
        first = body.let("line", cast(LONG, work_item("global_id")) * self._width)
        self._lanes = body.let("lanes", cast(INT, builtin("min", ends["count"] - first, self._width)))
        self._all_lanes = 1 << ends["lane_bits"]  # A constant would have long loops unrolled, for a slower build.
        inner, lane, slot = Working(body), variable("lane", INT), variable("slot", INT)
        inner += [assign(all[lane], one) for all, one in zip(self._lines, ends.line(inner, first + lane), strict=True)]
        clearing = loop(slot, 0, 2 * ends["length"] + 2, 1, assign(self._data[slot], 0))
        body += [loop(lane, 0, self._all_lanes, 1, inner), if_(self._lanes < self._width, clearing)]

    def each_slot(self, body: Working, count: Value, work: SlotWork) -> Instructions:
        inner, position = Working(body), variable("position", INT)
        lines = [Spot(*(all[lane] for all in self._lines)) for lane in range(self._width)]
        work(inner, [_spot(self._ends, line, position) for line in lines], position)
        return loop(position, 0, count, 1, inner)

    def if_full(self, count: Value) -> Value:
        """So many positions go faster by slots than by points, unless lanes are idle."""
        return where(self._lanes == self._width, count, 0)

    def joined(self, points: Sequence[Point]) -> Point:
        if self._width == 1:
            return points[0]
        return Point(vector(self.type, *[z.re for z in points]), vector(self.type, *[z.im for z in points]))

    def each_point(self, body: Working, start: Value, count: Value, work: PointWork) -> Instructions:
        inner, position, lane = Working(body), variable("position", INT), variable("lane", INT)
        work(inner, _spot(self._ends, Spot(*(all[lane] for all in self._lines)), position), position, lane)
        return loop(position, start, count, 1, loop(lane, 0, self._lanes, 1, inner))

    def each(self, counter: Value, count: Value, work: Instructions) -> Instructions:
        return loop(counter, 0, count, 1, work)

    def each_butterfly(self, first: Value, point: Value, done: Value, radix: Value, work: Instructions) -> Instructions:
        start = variable("start", INT)
        inner = loop(point, 0, done, 1, [declare(first, start + point, const=True), work])
        return loop(start, 0, self._ends["length"], done * radix, inner)

    def twiddle(self, body: Working) -> Instructions:
        """Lanes look roots up one by one, so they take only those of the first stretch, and the first of each other."""
        ends, length = self._ends, self._ends["length"]
        start, step, lane = (variable(name, INT) for name in ("start", "offset", "lane"))
        roots = variable("roots", self.type.array(2 * _STRETCH + 2))

        def look_up(entry: Value | int, position: Value) -> Instructions:
            inner, reals = Working(body), cast(ends.real.pointer("private"), roots)
            place = Point(*(reals[(2 * entry + part) * self._width + lane] for part in (0, 1)))
            inner.append(put(place, ends.root(inner, self._lines[2][lane] * position)))
            return loop(lane, 0, self._all_lanes, 1, inner)

        inner = Working(body)
        root = inner.point(
            Point(roots[2 * step], roots[2 * step + 1]) * Point(roots[2 * _STRETCH], roots[2 * _STRETCH + 1])
        )
        z = self[slot_of(ends, inner, start + step)]
        inner.append(put(z, inner.point(z * root)))
        stretch = [look_up(_STRETCH, start), loop(step, 0, builtin("min", length - start, _STRETCH), 1, inner)]
        near = loop(step, 0, builtin("min", length, _STRETCH), 1, look_up(step, step))
        return [declare(roots), near, loop(start, 0, length, _STRETCH, stretch)]

    def __getitem__(self, slot: Value) -> Point:
        return Point(self._data[2 * slot], self._data[2 * slot + 1])

    def of_lane(self, slot: Value, lane: Value) -> Point:
        return Point(*(self._reals[(2 * slot + part) * self._width + lane] for part in (0, 1)))

    def wait(self, is_first: bool = False) -> Instructions:
        return ()


class SharedBuffer:
    """Each work-item keeps to one line, and shares that line's work with others."""

    def __init__(self, form: Form, ends: Ends, body: Working) -> None:
        self._ends, self.type, bits = ends, ends.real, ends["lane_bits"]
        self._data = variable("data", ends.complex.array(longest(form, ends.real) + form.block, local=True))
        body.append(declare(self._data))
        item = body.let("item", cast(INT, work_item("local_id")))
        self._lane, self._worker = body.let("lane", item & ((1 << bits) - 1)), body.let("worker", item >> bits)
        self._workers = body.let("workers", form.block >> bits)
        line = body.let("line", (variable("TASK", LONG) << bits) + self._lane, LONG)
        self._line, self._exists = ends.line(body, line), body.let("exists", line < ends["count"])

    def each_slot(self, body: Working, count: Value, work: SlotWork) -> Instructions:
        inner, position = Working(body), variable("position", INT)
        work(inner, [_spot(self._ends, self._line, position)], position)
        return self.each(position, count, inner)

    def if_full(self, count: Value) -> Value:
        """A slot is one point, so nothing goes faster by slots."""
        return as_value(0, INT)

    def joined(self, points: Sequence[Point]) -> Point:
        return points[0]

    def each_point(self, body: Working, start: Value, count: Value, work: PointWork) -> Instructions:
        return self.each_slot(body, count, lambda inner, spots, position: work(inner, spots[0], position, self._lane))

    def each(self, counter: Value, count: Value, work: Instructions) -> Instructions:
        return loop(counter, self._worker, where(self._exists, count, 0), self._workers, work)

    def each_butterfly(self, first: Value, point: Value, done: Value, radix: Value, work: Instructions) -> Instructions:
        number = variable("number", INT)
        places = [declare(point, number % done, True), declare(first, (number - point) * radix + point, True)]
        return self.each(number, self._ends["length"] / radix, [places, work])

    def twiddle(self, body: Working) -> Instructions:
        inner, position = Working(body), variable("position", INT)
        z = self[slot_of(self._ends, inner, position)]
        inner.append(put(z, inner.point(z * self._ends.root(inner, self._line.number * position))))
        return self.each(position, self._ends["length"], inner)

    def __getitem__(self, slot: Value) -> Point:
        number = self._data[(slot << self._ends["lane_bits"]) + self._lane]
        return Point(number.real, number.imag)

    def of_lane(self, slot: Value, lane: Value) -> Point:
        return self[slot]

    def wait(self, is_first: bool = False) -> Instructions:
        return FULL_BARRIER if is_first else barrier()


LineBuffer = PrivateBuffer | SharedBuffer


def _spot(ends: Ends, line: Spot, position: Value) -> Spot:
    steps = ends["source_step"], ends["target_step"], ends["spacing"]
    return Spot(*(start + position * step for start, step in zip(line, steps, strict=True)))


def put(place: Point, z: Point) -> Instructions:
    return [assign(place.re, z.re), assign(place.im, z.im)]


def slot_of(ends: Ends, body: Working, position: Value) -> Value:
    return body.value(cast(INT, ends.table[ends["length"] + position].real), "slot")
