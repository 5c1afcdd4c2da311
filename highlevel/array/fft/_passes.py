"""A transform along one axis, as a chain of passes. Nothing here knows a device.

A pass is one launch. It transforms many lines, each short enough for fast memory, and always forwards: the inverse is
the forward transform between two conjugations. All else, such as padding, scaling and the handling of real data,
happens as a pass reads and writes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from .._algorithms.patches import merged
from .._algorithms.tasks import Axis
from .._core.shapes import Shape, c_strides
from ._factors import fast_length, small_factors
from ._tables import Chirp, ChirpSpectrum

Split = Callable[[int, bool], tuple[int, ...]]  # The lengths of the passes, from the whole and whether it is strided.
_PIECE = 256  # the length of a line in a pass that only reads and writes, if the kernel holds so much


class Reads(IntEnum):
    """What the point at index k is made of. `period` is that of the `Inflow`."""

    COMPLEX = 0
    REAL = 1
    PAIRS = 2  # reals 2k and 2k + 1
    HERMITIAN = 3  # an element of the first half of a symmetric sequence of `period`, or its conjugate
    TANGLED = 4  # elements k and period - k of such a half, so that the transform gives the real result in pairs
    UNTANGLED = 5  # the same two of a transform of pairs, which give twice element k of the transform of the reals


class Writes(IntEnum):
    COMPLEX = 0
    REAL = 1  # the real parts
    HALF = 2  # the first half of the transform of reals, which starts with a real number


class Inflow(NamedTuple):
    how: Reads
    strides: Shape  # of all axes
    limit: int  # Elements from here on are zero.
    sign: int = 1  # of the imaginary parts
    period: int = 0
    factors: Chirp | ChirpSpectrum | None = None  # Each point is multiplied by the one at its index.


class Outflow(NamedTuple):
    """The target is in C order."""

    how: Writes
    limit: int  # the length of the target's axis
    scale: float = 1
    sign: int = 1
    factors: Chirp | None = None  # Before the sign, each point is multiplied by the conjugate of the one at its index.
    untangles: bool = False  # The points are a transform of pairs, and twice that of the reals is written.


class FourierPass(NamedTuple):
    """Position p of a line has the index `first + p * spacing`: in the input for a first pass, else in the output."""

    length: int
    lines: list[Axis]  # with the steps of the source, of the target, and of `first`
    spacing: int
    span: int  # All indices are below this.
    stride: int  # in the source, from one index to the next
    target_step: int  # from one position to the next
    inflow: Inflow
    outflow: Outflow
    new_reals: int  # the size of the target, or 0 if that is the source
    order: int = 1  # of the roots that join it to the earlier passes, or that the real data needs
    is_twiddled: bool = False
    transforms: bool = True

    @property
    def source_step(self) -> int:
        return self.stride * self.spacing

    @property
    def total(self) -> int:
        return math.prod(axis.extent for axis in self.lines)


class Stage(NamedTuple):
    """The transform along one axis, as the user asks for it."""

    kind: str  # "complex"; "real", from reals to half a spectrum; or "hermitian", from that to reals
    axis: int
    n: int
    is_inverse: bool
    scale: float

    def result(self, shape: Shape) -> Shape:
        return _with(shape, self.axis, self.n // 2 + 1 if self.kind == "real" else self.n)


def _with(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def takes_pairs(stage: Stage, shape: Shape, strides: Shape, offset: int) -> bool:
    """Whether real input can be read as complex numbers, which is faster."""
    axis, n = stage.axis, stage.n
    steps = [stride for i, stride in enumerate(strides) if i != axis and shape[i] > 1]
    numbers = [n, min(n, shape[axis]), offset, *steps]
    return stage.kind == "real" and strides[axis] == 1 and not any(number % 2 for number in numbers)


class Chain:
    """It collects the passes of one stage."""

    def __init__(self, stage: Stage, shape: Shape, split: Split) -> None:
        self._stage, self._shape, self._axis, self._split = stage, shape, stage.axis, split
        self.passes: list[FourierPass] = []

    def plan(self, strides: Shape, is_real: bool, as_pairs: bool, is_ours: bool) -> list[FourierPass]:
        """The input may be overwritten if it `is_ours`, and then it is in C order."""
        kind, axis, n, is_inverse, scale = self._stage
        given, half, sign = self._shape[axis], n // 2, -1 if is_inverse else 1
        if kind == "complex":
            inflow = Inflow(Reads.REAL if is_real else Reads.COMPLEX, strides, min(given, n), sign)
            self._transform(n, inflow, Outflow(Writes.COMPLEX, n, scale, sign), is_ours and given == n)
        elif kind == "hermitian" and n % 2 == 0 and math.prod(self._shape[axis + 1 :]) == 1:
            inflow = Inflow(Reads.TANGLED, strides, min(given, half + 1), sign, half)
            self._transform(half, inflow, Outflow(Writes.COMPLEX, half, scale))
        elif kind == "hermitian":
            inflow = Inflow(Reads.HERMITIAN, strides, min(given, half + 1), sign, n)
            self._transform(n, inflow, Outflow(Writes.REAL, n, scale))
        elif n % 2:
            self._transform(n, Inflow(Reads.REAL, strides, min(given, n)), Outflow(Writes.HALF, half + 1, scale, sign))
        else:
            inflow = Inflow(Reads.PAIRS, _with(strides, axis, 2 * strides[axis]), min(given, n))
            if as_pairs:
                inflow = Inflow(Reads.COMPLEX, tuple(step // 2 for step in inflow.strides), inflow.limit // 2)
            self._of_pairs(half, inflow, Outflow(Writes.COMPLEX, half + 1, scale / 2, sign))
        return self.passes

    def _of_pairs(self, half: int, inflow: Inflow, outflow: Outflow) -> None:
        if small_factors(half) is not None and len(self._lengths(half, inflow)) == 1:
            return self._of_small_factors(half, inflow, outflow._replace(untangles=True))
        self._transform(half, inflow, Outflow(Writes.COMPLEX, half))
        # Points k and half - k now lie in different lines, so another pass joins them.
        inflow, target = Inflow(Reads.UNTANGLED, self._strides(half), half, 1, half), self._strides(half + 1)
        piece = self._split(_PIECE, True)[0]
        stride, step, count = inflow.strides[self._axis], target[self._axis], half // piece + 1
        lines = [Axis(count, (piece * stride, piece * step, piece)), *self._batch(inflow.strides, target)]
        layout = piece, lines, 1, count * piece, stride, step
        self.passes.append(FourierPass(*layout, inflow, outflow, self._reals(outflow), 2 * half, transforms=False))

    def _transform(self, n: int, inflow: Inflow, outflow: Outflow, may_overwrite: bool = False) -> None:
        if small_factors(n) is not None:
            return self._of_small_factors(n, inflow, outflow, may_overwrite)
        # Bluestein: between two products with a chirp, the transform is a convolution, which any longer circle holds.
        circle, chirp = fast_length(2 * n - 1), Chirp(n)
        self._of_small_factors(circle, inflow._replace(factors=chirp), Outflow(Writes.COMPLEX, circle))
        spectrum = Inflow(Reads.COMPLEX, self._strides(circle), circle, -1, factors=ChirpSpectrum(chirp, circle))
        self._of_small_factors(circle, spectrum, outflow._replace(sign=-outflow.sign, factors=chirp))

    def _of_small_factors(self, n: int, inflow: Inflow, outflow: Outflow, may_overwrite: bool = False) -> None:
        """The first pass puts its lines where the later ones can work in place, as decimation in time does."""
        lengths, axis = self._lengths(n, inflow), self._axis
        plain = Outflow(Writes.COMPLEX, n)
        order = 2 * inflow.period if inflow.how == Reads.TANGLED else 2 * n if outflow.untangles else 1
        for number, length in enumerate(lengths):
            done, left = math.prod(lengths[:number]), math.prod(lengths[number + 1 :])
            written = outflow if left == 1 else plain
            target = self._strides(written.limit)
            stride, step = inflow.strides[axis], target[axis]
            if number == 0:
                spacing, is_new = left, not (may_overwrite and left == 1)
                digits = [
                    (lengths[i], math.prod(lengths[i + 1 :]), math.prod(lengths[:i])) for i in range(1, len(lengths))
                ]
                lines = [Axis(extent, (index * stride, place * step, index)) for extent, index, place in digits]
            else:
                spacing, order, is_new = done, done * length, (written.how, written.limit) != (Writes.COMPLEX, n)
                lines = [Axis(done, (stride, step, 1)), Axis(left, (order * stride, order * step, 0))]
            lines += self._batch(inflow.strides, target)
            layout = length, lines, spacing, spacing * length, stride, done * step
            self.passes.append(FourierPass(*layout, inflow, written, self._reals(written) * is_new, order, number > 0))
            inflow = Inflow(Reads.COMPLEX, target, n)

    def _lengths(self, n: int, inflow: Inflow) -> tuple[int, ...]:
        step = abs(inflow.strides[self._axis])
        nearer = any(abs(axis.steps[0]) < step for axis in self._batch(inflow.strides, inflow.strides))
        return self._split(n, nearer or self._strides(n)[self._axis] > 1)

    def _strides(self, length: int) -> Shape:
        return c_strides(_with(self._shape, self._axis, length))

    def _reals(self, outflow: Outflow) -> int:
        return math.prod(_with(self._shape, self._axis, outflow.limit)) * (1 if outflow.how == Writes.REAL else 2)

    def _batch(self, source: Shape, target: Shape) -> list[Axis]:
        others = [axis for axis in range(len(self._shape)) if axis != self._axis]
        return merged(self._shape, (source, target, (0,) * len(source)), others)


def in_order_of_nearness(one: FourierPass) -> FourierPass:
    """Lines that are taken together should be neighbours in the source, or else in the target."""
    lines = [axis for axis in one.lines if axis.extent > 1]
    side = 0 if any(abs(axis.steps[0]) < abs(one.source_step) for axis in lines) else 1
    return one._replace(lines=sorted(lines, key=lambda axis: abs(axis.steps[side])))
