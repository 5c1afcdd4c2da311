"""Long convolutions through transforms, as accurate as direct sums.

A transform's error is relative to the whole vector, so it would drown a small output, and spread one NaN over all.
But the convolution of small whole numbers can be rounded to its exact value. So each vector is cut into planes of
digits, and those are convolved. Integers then are exact. Reals lose the digits far below their vector's largest
element, and direct sums make the outputs for which that could matter.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._streams.scope import current_recording
from .._algorithms import convolve as direct
from .._algorithms.kernels import pieces
from .._core.array import Array, new_array
from .._core.assign import assign, computable, converted, filled
from .._core.deferred import deferring
from .._core.device import download
from .._core.dtypes import BOOL, FLOAT64, UINT64, DType, promote
from .._core.traits import traits
from .._core.views import complex_parts
from .._routines.elementwise import rint, trunc
from ._factors import fast_length
from ._transforms import irfft, rfft

# On a processor and on a graphics card, with fewer products in all, or for each input and output, sums are faster.
LEAST_PRODUCTS = (1 << 31, 1 << 36)
LEAST_PRODUCTS_EACH = (8192, 16384)
BLOCK = (1 << 18, 1 << 22)  # A longer signal is taken in pieces, which bounds the memory.
_ERROR = 1e-13  # of an output, over the product of the inputs' norms. That is a bound, and the usual is far less.
_SPARE_BITS = 16  # Reals keep so many digits beyond their own, for outputs that are smaller than the largest.
_ROUNDINGS = 4  # what the lost digits may cost, relative to the sum of the magnitudes of an output's products
_LARGEST_EXPONENT = 400  # Within this, no intermediate result can overflow.


class _Digits(NamedTuple):
    bits: int
    planes: int
    circle: int  # the length of the transforms


def convolved(a: Array, b: Array, start: int, count: int) -> Array:
    """A stretch of the full convolution of two vectors, which are not empty, by the faster way."""
    signal, taps = (a, b) if a.size >= b.size else (b, a)
    known, products = traits(a._context), count * taps.size
    if not known.fp64 or products < max(
        LEAST_PRODUCTS[known.gpu], LEAST_PRODUCTS_EACH[known.gpu] * (count + taps.size)
    ):
        return direct.convolved(a, b, start, count)
    dtype = promote(a._context, a._dtype, b._dtype)
    digits = _digits_for(dtype, taps.size, min(count + taps.size - 1, max(4 * taps.size, BLOCK[known.gpu])))
    # Which outputs of reals need direct sums depends on their values, and a recording cannot wait for those.
    is_blind = dtype.kind in "fc" and current_recording() is not None
    if (
        digits is None
        or is_blind
        or 8 * digits.circle * (2 * digits.planes + 8) > a.device.device.global_memory_size / 4
    ):
        return direct.convolved(a, b, start, count)
    signal, taps = (computable(converted(x, dtype)) for x in (signal, taps))
    if dtype.kind != "c":
        return converted((_of_reals if dtype.kind == "f" else _of_integers)(signal, taps, start, count, digits), dtype)
    result = new_array(a._context, (count,), dtype)
    (rr, ri), (ir, ii) = (
        [_of_reals(x, y, start, count, digits) for y in complex_parts(taps)] for x in complex_parts(signal)
    )
    with deferring():
        assign(complex_parts(result)[0], rr - ii)
        assign(complex_parts(result)[1], ri + ir)
    return result


def _digits_for(dtype: DType, taps: int, span: int) -> _Digits | None:
    """The widest digits for which no sum of convolutions of planes can be off by a half."""
    needed = np.finfo(dtype).nmant + _SPARE_BITS if dtype.kind in "fc" else 1 if dtype == BOOL else 8 * dtype.itemsize
    circle = 2 * fast_length(pieces(span, 2))
    for bits in range(min(needed, 16), 0, -1):
        if (planes := pieces(needed, bits)) * 4**bits * math.sqrt(taps * circle) * _ERROR < 0.5:
            return _Digits(bits, planes, circle)
    return None


def _of_integers(signal: Array, taps: Array, start: int, count: int, digits: _Digits) -> Array:
    """The lowest digits come first. What is beyond the last plane would wrap around anyway."""
    bits, result = digits.bits, new_array(signal._context, (count,), signal._dtype)

    def plane(x: Array, number: int) -> Array:
        return converted((converted(x, UINT64) >> bits * number) & ((1 << bits) - 1), FLOAT64)

    for outputs, level in _blocks(signal, taps, start, count, digits, [plane, plane], digits.planes):
        total = filled(signal._context, result[outputs].shape, 0, UINT64)
        for number in reversed(range(digits.planes)):
            sums = level(0, number)
            with deferring():
                total = (total << bits) + converted(rint(sums), UINT64)
        assign(result[outputs], total)
    return result


def _of_reals(signal: Array, taps: Array, start: int, count: int, digits: _Digits) -> Array:
    """The highest digits come first, each with its number's sign. One more plane has the magnitudes of the first."""
    (bits, planes, _), context, dtype = digits, signal._context, signal._dtype
    peaks = [float(_on_host(abs(x).max())[0]) for x in (signal, taps)]
    exponents = [math.frexp(peak)[1] for peak in peaks]
    if not all(0 < peak < math.inf for peak in peaks) or max(map(abs, exponents)) > _LARGEST_EXPONENT:
        return direct.convolved(signal, taps, start, count)

    def planes_below(exponent: int) -> Callable[[Array, int], Array]:
        def plane(x: Array, number: int) -> Array:
            scaled = converted(x, FLOAT64) * 2.0 ** (bits * (number % planes) - exponent)
            digit: Array = trunc(scaled * 2.0**bits) - trunc(scaled) * 2.0**bits
            return abs(digit) if number == planes else digit

        return plane

    # Each product is short of the digits beyond the last plane, and of the products of planes that lie beyond it.
    lost = taps.size * (planes + 3) * 2.0 ** (bits * (2 - planes))
    least = lost / (_ROUNDINGS * float(np.finfo(dtype).eps)) + 0.5
    stretch = pieces(count, min(max(16 * count * taps.size // LEAST_PRODUCTS[traits(context).gpu], 32), 1024))
    result, is_sure = new_array(context, (count,), dtype), filled(context, (pieces(count, stretch) * stretch,), 1, BOOL)
    for outputs, level in _blocks(signal, taps, start, count, digits, list(map(planes_below, exponents)), planes + 1):
        total = filled(context, result[outputs].shape, 0, FLOAT64)
        for number in reversed(range(planes)):
            sums = level(0, number)
            with deferring():
                total = total * 2.0**-bits + rint(sums)
        magnitudes = level(planes, planes)
        with deferring():
            assign(result[outputs], total * 2.0 ** (sum(exponents) - 2 * bits))
            assign(is_sure[outputs], magnitudes >= least)
    is_settled = _on_host(is_sure.reshape(-1, stretch).all(axis=1)) != 0
    for first, end in (stretch * np.flatnonzero(np.diff(np.r_[True, is_settled, True])).reshape(-1, 2)).tolist():
        assign(result[first:end], direct.convolved(signal, taps, start + first, min(end, count) - first))
    return result


def _blocks(
    signal: Array,
    taps: Array,
    start: int,
    count: int,
    digits: _Digits,
    cuts: list[Callable[[Array, int], Array]],
    planes: int,
) -> Iterator[tuple[slice, Callable[[int, int], Array]]]:
    """Each block's outputs, and what convolves a range of the signal's planes with the taps' in reverse, and adds."""
    circle, step = digits.circle, digits.circle - taps.size + 1

    def spectra(x: Array, cut: Callable[[Array, int], Array]) -> Iterator[Array]:
        for number in range(planes):
            with deferring():
                plane = cut(x, number)
            yield rfft(plane, circle)

    def level(outputs: slice, low: int, high: int) -> Array:
        total = of_signal[low] * of_taps[high]
        for number in range(low + 1, high + 1):
            with deferring():
                total += of_signal[number] * of_taps[low + high - number]
        return irfft(total, circle)[outputs]

    of_taps = list(spectra(taps, cuts[1]))
    for first in range(start, start + count, step):
        end, earliest = min(first + step, start + count), max(first - taps.size + 1, 0)
        of_signal: list[Array] = []  # The last block's memory is free before this one's is taken.
        of_signal += spectra(signal[earliest:end], cuts[0])
        yield slice(first - start, end - start), functools.partial(level, slice(first - earliest, end - earliest))


def _on_host(x: Array) -> Any:
    """Unlike `get()`, this may wait inside a fused function."""
    return download(x._allocation, x._extent[0], x.nbytes).view(x._dtype)
