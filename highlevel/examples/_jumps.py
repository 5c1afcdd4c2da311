"""The polynomials with which MT19937 jumps ahead. They are over GF(2): bit k of an integer is the factor of t^k."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

WORDS = 624  # in a state
_MIDDLE, _MATRIX, _DEGREE = 397, 0x9908B0DF, 19937


@functools.cache
def jump_taps(doublings: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The `taps` and `ends` with which the kernel `jump` moves a state on by 2^doublings words."""
    taps = _exponents(_power_of_t(doublings))
    return taps, np.searchsorted(taps, WORDS * np.arange(1, 33)).astype(np.int32)


@functools.cache
def _power_of_t(doublings: int) -> int:
    """t^(2^doublings), modulo the characteristic polynomial."""
    if not doublings:
        return 0b10
    # Squaring doubles each exponent, since the cross terms cancel in pairs.
    remainder = int(f"{_power_of_t(doublings - 1):b}", 4)
    terms = _characteristic()
    gap = _DEGREE - terms[-2]
    # No other term comes near the leading one, so a whole run of the quotient's bits is known at once.
    while (excess := remainder.bit_length() - _DEGREE) > 0:
        shift = max(excess - gap, 0)
        quotient, product = remainder >> (_DEGREE + shift), 0
        for exponent in terms:
            product ^= quotient << exponent
        remainder ^= product << shift
    return remainder


@functools.cache
def _characteristic() -> list[int]:
    """The exponents of the recurrence's characteristic polynomial.

    Each bit of a word feeds the next lower one, and the lowest feeds those that are set in the matrix's row. Putting
    the 32 equations into each other, from the lowest bit up, is Horner's rule.
    """
    polynomial = 1
    for bit in range(32):
        lag = 0 if bit == 31 else 1  # The top bit comes from x[k], and the others from x[k + 1].
        polynomial = (polynomial << WORDS - lag) ^ (polynomial << _MIDDLE - lag) ^ (_MATRIX >> bit & 1)
    return [int(exponent) for exponent in _exponents(polynomial)]


def _exponents(polynomial: int) -> NDArray[np.int32]:
    data = np.frombuffer(polynomial.to_bytes(_DEGREE // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(data, bitorder="little")).astype(np.int32)
