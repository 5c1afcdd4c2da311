"""How a length is cut into passes, and a pass into radices."""

from __future__ import annotations

import itertools

LARGEST_RADIX = 31  # A length with a larger prime factor takes Bluestein's way.


def small_factors(n: int) -> list[int] | None:
    """The prime factors, the largest first, or None if one is too large for a radix."""
    found = []
    for divisor in range(2, LARGEST_RADIX + 1):
        while n % divisor == 0:
            found.append(divisor)
            n //= divisor
    return found[::-1] if n == 1 else None


def even_factors(n: int, most: int) -> tuple[int, ...]:
    """Few factors of about one size, the largest first. Only a prime may be larger than `most`."""
    primes = small_factors(n) or []
    for count in itertools.count(1):
        factors = [1] * count
        for prime in primes:
            factors[factors.index(min(factors))] *= prime
        if all(factor <= most or factor in primes for factor in factors):
            break
    return tuple(sorted(factors, reverse=True))


def fast_length(at_least: int) -> int:
    """A length of small radices that is at most a quarter longer."""
    return min(odd << (-(-at_least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))
