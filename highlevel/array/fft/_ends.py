"""What all kernels of a pass share: their parameters, and how they read and write a point."""

from __future__ import annotations

import struct
from typing import NamedTuple

from ..._codegen.expressions import Value, as_value, builtin, call, cast, variable, vector, where
from ..._codegen.printer import define
from ..._codegen.statements import Instructions, assign, if_
from ..._codegen.types import ELEMENTS, INT, LONG, UINT, VOID, Type
from .._algorithms.kernels import Form, longs, pieces, program
from .._algorithms.tasks import Tasks
from .._core.device import KernelSource
from ._butterflies import Point, Working
from ._passes import FourierPass, Reads, Writes
from ._tables import Twiddles, low_bits

_LONGS = "count spacing stride source_step target_step source_limit target_limit period last_before radices"
# Only the general kernel reads those after the first three.
_INTS = "low high low_bits length stages lane_bits reads writes is_twiddled tangles untangles"
_INTS += " plain_reads plain_writes befores afters outputs"  # so many of a line's positions
_REALS = "sign real_scale imaginary_scale padding"
RADIX_BITS = 5

# Oclgrind takes a line's reads and writes in place for a race, unless a barrier between them orders global memory too.
FULL_BARRIER = call("barrier", VOID, variable("CLK_LOCAL_MEM_FENCE", UINT) | variable("CLK_GLOBAL_MEM_FENCE", UINT))


def packed_values(one: FourierPass, tasks: Tasks, table: Twiddles, real: Type, lanes: int) -> bytes:
    """A kernel's struct, but for its first number, which is the source's offset."""
    inflow, outflow, length, spacing = one.inflow, one.outflow, one.length, one.spacing
    radices = sum(radix << RADIX_BITS * number for number, radix in enumerate(table.radices))
    factors = inflow.factors.size if inflow.factors else 0
    steps = spacing, one.stride, one.source_step, one.target_step
    wide = longs(tasks.number, *steps, inflow.limit, outflow.limit, inflow.period, factors - 1, radices)

    tangles = inflow.how == Reads.TANGLED and length == inflow.period
    reads = Reads.COMPLEX if tangles else inflow.how
    outputs = min(length + outflow.untangles, pieces(outflow.limit, spacing))
    plain_reads = min(length + tangles, inflow.limit // spacing) * (reads == Reads.COMPLEX)
    plain_writes = min(outputs, outflow.limit // spacing) * (outflow.how == Writes.COMPLEX and one.transforms)
    ints = [*table.starts, low_bits(one.order), length, len(table.radices), lanes.bit_length() - 1]
    ints += [reads, outflow.how, one.is_twiddled, tangles, outflow.untangles, plain_reads, plain_writes]
    ints += [min(length, pieces(factors, spacing)), outputs * bool(outflow.factors), outputs]

    reals = inflow.sign, outflow.scale, outflow.scale * outflow.sign, 0
    return longs(0, 0) + tasks.packed + wide + struct.pack(f"16i4{'f' if real.size == 4 else 'd'}", *ints, *reals)


class Spot(NamedTuple):
    """A point's offsets in the source and the target, and its index."""

    source: Value
    target: Value
    number: Value


class Ends:
    """The parameters of a kernel, and the expressions that use them."""

    def __init__(self, real: Type) -> None:
        self.real, self.complex = real, ELEMENTS["c", 2 * real.size]
        members = [("tasks", Type("Tasks")), *((name, LONG) for name in _LONGS.split())]
        members += [*((name, INT) for name in _INTS.split()), *((name, real) for name in _REALS.split())]
        self._values = variable("v", Type("Values", members=tuple(members)))
        self._source, self._target = variable("source", real.pointer(const=True)), variable("target", real.pointer())
        self._complex_source = cast(self.complex.pointer(const=True), self._source)
        self.table, self._before, self._after = (
            variable(name, self.complex.pointer(const=True)) for name in ("table", "before", "after")
        )

    def __getitem__(self, name: str) -> Value:
        return self._values.member(name)

    def source(self, form: Form, rank: int, body: Instructions) -> KernelSource:
        parameters = [self._source, self._target, self.table, self._before, self._after, self._values]
        head = program(form, {"RANK": rank, "PLACES": 3, "VALUES_IN_MEMORY": 0}, "tasks.cl")
        kernel = define("fft", VOID, parameters, body, "__kernel ")
        return KernelSource(f"{head}\n#pragma OPENCL FP_CONTRACT ON\n\n{kernel}\n", "fft", "fft")

    def line(self, body: Working, number: Value) -> Spot:
        """A line's first point. Lines beyond the last repeat it."""
        places = call("places_of", Type("Places"), self["tasks"], builtin("min", number, self["count"] - 1))
        at = Value("member", "at", LONG.array(3), (body.value(places, "places"),))
        return Spot(*(body.value(at[place], name) for place, name in enumerate(["from", "to", "first"])))

    def root(self, body: Working, exponent: Value, is_low: bool = False) -> Point:
        """Of the pass's order. `is_low` says that the order has only one level of entries."""
        if is_low:
            return body.parts(self.table[self["low"] + exponent])
        exponent, bits = body.value(exponent, "exponent"), self["low_bits"]
        low = self.table[self["low"] + (cast(INT, exponent) & ((1 << bits) - 1))]
        return body.point(body.parts(low) * body.parts(self.table[self["high"] + cast(INT, exponent >> bits)]))

    def element(self, body: Working, spot: Spot) -> Point:
        return body.parts(self._complex_source[spot.source])

    def read(self, body: Working, how: Reads, spot: Spot, is_padded: bool = True, is_low: bool = False) -> Point:
        """`is_padded` says that an index may be beyond the source's limit, or beyond the period."""
        at, k = body.value(spot.source, "at"), body.value(spot.number, "k")
        limit, period, sign, zero = self["source_limit"], self["period"], self["sign"], as_value(0, self.real)

        def guarded(element: Value, is_inside: Value) -> Value:
            return body.value(where(is_inside, element, 0) if is_padded else element, "x")

        def element(index: Value, is_inside: Value) -> Point:
            offset = at if index is k else at + (index - k) * self["stride"]
            return body.parts(guarded(self._complex_source[offset], is_inside))

        if how == Reads.COMPLEX:
            z = element(k, k < limit)
            return body.point(Point(z.re, z.im * sign))
        if how == Reads.REAL:
            return Point(guarded(self._source[at], k < limit), zero)
        if how == Reads.PAIRS:
            second = self._source[at + self["stride"] / 2]
            return Point(guarded(self._source[at], 2 * k < limit), guarded(second, 2 * k + 1 < limit))
        mirror = body.value(period - k, "mirror")
        if how == Reads.HERMITIAN:
            index = body.value(builtin("min", k, mirror), "k")
            z = element(index, (mirror > 0) & (index < limit))
            return body.point(Point(z.re, where((k == 0) | (k == mirror), 0, z.im * where(k < mirror, sign, -sign))))
        w = self.root(body, builtin("min", k, period) if is_padded else k, is_low)
        if how == Reads.TANGLED:
            a, b = element(k, (mirror > 0) & (k < limit)), element(mirror, (mirror > 0) & (mirror < limit))
            a = body.point(Point(a.re, where(k == 0, 0, a.im * sign)))
            b = body.point(Point(b.re, where(k == 0, 0, b.im * -sign)))
            return body.point(a + b + (body.point(a - b) * w).times_i())
        is_end = body.value((k == 0) | (mirror <= 0), "is_end")
        a, b = (element(where(is_end, 0, index), mirror >= 0) for index in (k, mirror))
        return untangled(body, a, b, body.point(Point(where(mirror == 0, -1, w.re), where(mirror == 0, 0, w.im))))

    def before(self, body: Working, index: Value) -> Point:
        """What a point is multiplied by as it is read."""
        return body.parts(self._before[builtin("min", index, self["last_before"])])

    def after(self, body: Working, index: Value) -> Point:
        """The same as it is written."""
        return body.parts(self._after[builtin("min", index, self["target_limit"] - 1)]).conjugate()

    def scaled(self, z: Point) -> Point:
        """As it is written. Adding zero removes the sign that a conjugation gives to a zero."""
        return Point(z.re * self["real_scale"], z.im * self["imaginary_scale"] + 0)

    def write(self, how: Writes, spot: Spot, z: Point, is_cut: bool = True) -> Instructions:
        if how == Writes.REAL:
            stored = assign(self._target[spot.target], z.re)
        else:
            number = vector(self.complex, z.re, where(spot.number == 0, 0, z.im) if how == Writes.HALF else z.im)
            stored = assign(cast(self.complex.pointer(), self._target)[spot.target], number)
        return if_(spot.number < self["target_limit"], stored) if is_cut else stored


def untangled(body: Working, z: Point, mirrored: Point, root: Point) -> Point:
    """Twice point k of the transform of reals, from points k and -k of the transform of their pairs."""
    mirrored = mirrored.conjugate()
    return body.point(z + mirrored - (body.point(z - mirrored) * root).times_i())
