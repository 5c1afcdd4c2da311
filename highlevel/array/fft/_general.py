"""The kernel that does any pass, so that a new length needs no build.

It reads some lines into a buffer, with the digits of each position reversed, and joins their points there in place,
one radix after another. On a processor one work-item does that, with a line in each lane of its vectors. On a graphics
card a work-group does, in local memory.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from ..._codegen.expressions import Value, as_value, cast, variable, where
from ..._codegen.statements import Instructions, assign, declare, if_, loop
from ..._codegen.types import INT, Type
from .._algorithms.kernels import Form, power_of_two
from .._core.device import KernelSource
from ._buffers import LineBuffer, PrivateBuffer, SharedBuffer, longest, put, slot_of, width_of
from ._butterflies import Point, Working, butterfly
from ._ends import RADIX_BITS, Ends, Spot, untangled
from ._factors import LARGEST_RADIX, small_factors
from ._passes import FourierPass, Reads, Writes

_WRITTEN_OUT = (2, 3, 4, 5, 8)  # Other radices are loops, which keeps the build short.
_POINTS_PER_ITEM = 4  # on a graphics card, where the kernel serves small jobs and should spread them out


def lanes_of(form: Form, real: Type, one: FourierPass) -> int:
    """How many lines a work-group takes."""
    if not form.gpu:
        return width_of(form, real)
    points = min(_POINTS_PER_ITEM * form.block, longest(form, real))
    return min(max(points // power_of_two(one.length), 1), form.block, power_of_two(one.total))


def radices_of(length: int) -> tuple[int, ...]:
    odd = [prime for prime in small_factors(length) or () if prime > 2]
    twos = (length & -length).bit_length() - 1
    return (*odd, *[8] * (twos // 3), *[1 << twos % 3] * bool(twos % 3))


@functools.cache
def source(form: Form, real: Type, rank: int) -> KernelSource:
    ends, body = Ends(real), Working()
    buffer = (SharedBuffer if form.gpu else PrivateBuffer)(form, ends, body)
    _read(ends, buffer, body)
    _join(ends, buffer, body)
    _write(ends, buffer, body)
    return ends.source(form, rank, body)


def _switch(value: Value, cases: dict[int, Instructions], otherwise: Instructions = ()) -> Instructions:
    for case, body in reversed(cases.items()):
        otherwise = if_(value == case, body, otherwise)
    return otherwise


def _read(ends: Ends, buffer: LineBuffer, body: Working) -> None:
    length, tangles = ends["length"], ends["tangles"]

    def load(how: Reads, inner: Working, spot: Spot, position: Value, lane: Value) -> None:
        inner.append(put(buffer.of_lane(slot_of(ends, inner, position), lane), ends.read(inner, how, spot)))

    def load_plainly(inner: Working, spots: Sequence[Spot], position: Value) -> None:
        z = buffer.joined([ends.element(inner, spot) for spot in spots])
        inner.append(put(buffer[slot_of(ends, inner, position)], Point(z.re, z.im * ends["sign"])))

    def multiply(inner: Working, spots: Sequence[Spot], position: Value) -> None:
        z = buffer[slot_of(ends, inner, position)]
        inner.append(
            put(z, inner.point(z * inner.point(buffer.joined([ends.before(inner, at.number) for at in spots]))))
        )

    plain = body.value(buffer.if_full(ends["plain_reads"]), "plain")
    loads = {int(how): buffer.each_point(body, plain, length + tangles, functools.partial(load, how)) for how in Reads}
    body += [buffer.each_slot(body, plain, load_plainly), _switch(ends["reads"], loads), buffer.wait(is_first=True)]

    # Where a line is the whole transform, its points are tangled here, all lanes at once.
    inner, k = Working(body), variable("k", INT)
    low, high = buffer[slot_of(ends, inner, k)], buffer[slot_of(ends, inner, length - k)]
    a, b = (inner.point(Point(z.re, where(k == 0, 0, z.im))) for z in (low, high))
    w = ends.root(inner, k, is_low=True)
    inner += [put(high, untangled(inner, b, a, w.conjugate())), put(low, untangled(inner, a, b, w.scaled(-1)))]
    body.append(buffer.each(k, where(tangles, length / 2 + 1, 0), inner))
    body.append(buffer.each_slot(body, ends["befores"], multiply))
    body += [if_(ends["is_twiddled"], buffer.twiddle(body)), buffer.wait()]


def _join(ends: Ends, buffer: LineBuffer, body: Working) -> None:
    """Each stage joins `radix` transforms of `done` points into one."""
    done, radices = body.let("done", as_value(1, INT), const=False), body.let("radices", ends["radices"], const=False)
    stage, first, point = Working(body), variable("first", INT), variable("point", INT)
    radix = stage.let("radix", cast(INT, radices & ((1 << RADIX_BITS) - 1)))
    turn = stage.let("turn", ends["length"] / (done * radix))

    def twiddled(inner: Working, q: Value | int) -> Point:
        return inner.point(inner.point(buffer[first + q * done]) * inner.parts(ends.table[q * point * turn]))

    def written_out(count: int) -> Instructions:
        inner = Working(stage)
        points = butterfly(inner, [inner.point(buffer[first]), *(twiddled(inner, q) for q in range(1, count))])
        inner += [put(buffer[first + q * done], z) for q, z in enumerate(points)]
        return buffer.each_butterfly(first, point, done, radix, inner)

    others = _any_odd_radix(ends, buffer, Working(stage), first, done, radix, twiddled)
    others = buffer.each_butterfly(first, point, done, radix, others)
    stage += [_switch(radix, {count: written_out(count) for count in _WRITTEN_OUT}, others), buffer.wait()]
    stage += [assign(done, radix, "*="), assign(radices, RADIX_BITS, ">>=")]
    body.append(loop(variable("stage", INT), 0, ends["stages"], 1, stage))


def _any_odd_radix(
    ends: Ends,
    buffer: LineBuffer,
    body: Working,
    first: Value,
    done: Value,
    radix: Value,
    twiddled: Callable[[Working, Value], Point],
) -> Instructions:
    """As a written-out one does it, from the sums and the differences of opposite inputs."""
    q, k, half = variable("q", INT), variable("k", INT), body.let("half_radix", radix / 2 + 1)
    kept = variable("kept", buffer.type.array(2 * LARGEST_RADIX + 2))
    sums, differences = (Point(kept[4 * q - 4 + part], kept[4 * q - 3 + part]) for part in (0, 2))

    def total(within: Working, name: str, start: Point) -> Point:
        return Point(*(within.let(f"{name}_{i}", part, const=False) for i, part in enumerate([start.re, start.im])))

    start, unit = body.point(buffer[first]), body.let("unit", ends["length"] / radix)
    whole, pairing, output, term = total(body, "whole", start), Working(body), Working(body), Working(body)
    a, b = twiddled(pairing, q), twiddled(pairing, radix - q)
    pairing += [put(sums, a + b), put(differences, a - b), put(whole, whole + sums)]
    body += [declare(kept), loop(q, 1, half, 1, pairing), put(buffer[first], whole)]

    zero = as_value(0, buffer.type)
    even, odd = total(output, "even", start), total(output, "odd", Point(zero, zero))
    exponent = output.let("exponent", as_value(0, INT), const=False)
    term.append(assign(exponent, where(exponent + k < radix, k, k - radix), "+="))
    w = term.parts(ends.table[exponent * unit])
    term += [put(even, even + sums.scaled(w.re)), put(odd, odd + differences.scaled(w.im))]
    output += [loop(q, 1, half, 1, term), put(buffer[first + k * done], even + odd.times_i())]
    output.append(put(buffer[first + (radix - k) * done], even - odd.times_i()))
    return [body, loop(k, 1, half, 1, output)]


def _write(ends: Ends, buffer: LineBuffer, body: Working) -> None:
    length, inner, k = ends["length"], Working(body), variable("k", INT)
    a, b = inner.point(buffer[k]), inner.point(buffer[where(k == 0, 0, length - k)])
    w = ends.root(inner, k, is_low=True)
    inner.append(put(buffer[k], untangled(inner, a, b, w)))
    inner.append(put(buffer[length - k], untangled(inner, b, a, Point(-w.re, w.im))))
    body += [buffer.each(k, where(ends["untangles"], length / 2 + 1, 0), inner), buffer.wait()]

    def multiply(inner: Working, spots: Sequence[Spot], position: Value) -> None:
        factor = inner.point(buffer.joined([ends.after(inner, spot.number) for spot in spots]))
        inner.append(put(buffer[position], inner.point(buffer[position] * factor)))

    def store_plainly(inner: Working, spots: Sequence[Spot], position: Value) -> None:
        z = inner.point(ends.scaled(buffer[position]))
        lanes = [Point(z.re.lane(i), z.im.lane(i)) for i in range(len(spots))] if len(spots) > 1 else [z]
        inner += [ends.write(Writes.COMPLEX, *pair, is_cut=False) for pair in zip(spots, lanes, strict=True)]

    def store(how: Writes, inner: Working, spot: Spot, position: Value, lane: Value) -> None:
        inner.append(ends.write(how, spot, ends.scaled(buffer.of_lane(position, lane))))

    plain = body.value(buffer.if_full(ends["plain_writes"]), "plain")
    stores = {
        int(how): buffer.each_point(body, plain, ends["outputs"], functools.partial(store, how)) for how in Writes
    }
    body += [buffer.each_slot(body, ends["afters"], multiply), buffer.each_slot(body, plain, store_plainly)]
    body.append(_switch(ends["writes"], stores))
