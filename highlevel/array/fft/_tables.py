"""The constants that the kernels look up. The host computes them in double precision, and rounds them once."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._core.array import HostArray

_ONE_LEVEL = 16384  # Up to this order, each root has an entry of its own.


def roots(exponents: HostArray, order: int) -> HostArray:
    """exp(-2 pi i k / order). Whole quarter turns are taken out first, which keeps them exact and the rest accurate."""
    quarters = (8 * exponents + order) // (2 * order)
    angles = (4 * exponents - quarters * order) * (-math.pi / 2 / order)
    turned: HostArray = np.exp(1j * angles) * np.array([1, -1j, -1, 1j])[quarters & 3]
    return turned


def low_bits(order: int) -> int:
    """A root of a large order is the product of two entries: one for these bits of its exponent, one for the rest."""
    return order.bit_length() if order <= _ONE_LEVEL else (order.bit_length() + 1) // 2


class Twiddles(NamedTuple):
    """The table of a pass: the entries of its stages, then the low and the high entries of the roots of `order`."""

    radices: tuple[int, ...]
    size: int  # of a line
    order: int
    is_unrolled: bool

    @property
    def starts(self) -> tuple[int, int]:
        """Where the low and the high entries are."""
        low = self.size if self.is_unrolled else 2 * self.size + 1
        return low, low + min(1 << low_bits(self.order), self.order)

    def values(self) -> HostArray:
        step = 1 << low_bits(self.order)
        exponents = np.concatenate([np.arange(min(step, self.order)), np.arange(0, self.order, step)])
        stages = self._by_stage() if self.is_unrolled else self._with_slots()
        return np.concatenate([stages, roots(exponents.astype(np.int64), self.order)])

    def _by_stage(self) -> HostArray:
        """Where `done` points are already joined, input q of a butterfly at point a finds its own at q * done + a."""
        table, done = np.ones(self.size, complex), 1
        for radix in self.radices:
            exponents = np.outer(np.arange(1, radix), np.arange(done)).ravel()
            table[done : done * radix] = roots(exponents, done * radix)
            done *= radix
        return table

    def _with_slots(self) -> HostArray:
        """The roots of the length, then each position's slot, with the digits in reverse. Real data takes one more."""
        slots = np.arange(self.size).reshape(self.radices[::-1] or -1).T.ravel()
        return np.concatenate([roots(np.arange(self.size), self.size), slots, [self.size]])


class Chirp(NamedTuple):
    """Bluestein's factors, exp(-pi i k^2 / size)."""

    size: int

    def values(self) -> HostArray:
        n = self.size
        k = np.arange(n // 2 + 1, dtype=np.int64)
        half = roots(k * k % (2 * n), 2 * n)
        return np.concatenate([half, (-1) ** n * half[(n - 1) // 2 : 0 : -1]])


class ChirpSpectrum(NamedTuple):
    """The transform of a chirp that runs both ways round a longer circle. The device computes it."""

    chirp: Chirp
    size: int

    def signal(self) -> HostArray:
        chirp = self.chirp.values() / self.size
        return np.concatenate([chirp, np.zeros(self.size - 2 * len(chirp) + 1), chirp[:0:-1]])


Table = Twiddles | Chirp | ChirpSpectrum
