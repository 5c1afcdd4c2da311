"""Complex arithmetic in a kernel, and short transforms that are written out. Parts may be scalars or vectors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._codegen.expressions import Value
from ..._codegen.statements import Body
from ._factors import small_factors
from ._tables import roots


@dataclass(frozen=True)
class Point:
    """A complex number, as its two parts."""

    re: Value
    im: Value

    def __add__(self, other: Point) -> Point:
        return Point(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Point) -> Point:
        return Point(self.re - other.re, self.im - other.im)

    def __mul__(self, other: Point) -> Point:
        return Point(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)

    def scaled(self, factor: Value | float) -> Point:
        return Point(self.re * factor, self.im * factor)

    def conjugate(self) -> Point:
        return Point(self.re, -self.im)

    def times_i(self) -> Point:
        return Point(-self.im, self.re)


class Working(Body):
    """Statements that name their intermediate results."""

    def __init__(self, outer: Working | None = None) -> None:
        self._numbers: Iterator[int] = itertools.count() if outer is None else outer._numbers

    def value(self, value: Value, name: str = "t") -> Value:
        return value if value.kind in ("variable", "literal") else self.let(f"{name}{next(self._numbers)}", value)

    def point(self, z: Point) -> Point:
        return Point(self.value(z.re, "re"), self.value(z.im, "im"))

    def parts(self, number: Value) -> Point:
        """Of a value of a complex type."""
        number = self.value(number, "z")
        return Point(number.real, number.imag)


def butterfly(body: Working, points: Sequence[Point]) -> list[Point]:
    """The forward transform of a few points."""
    n = len(points)
    if n <= 2:
        return list(points) if n == 1 else [body.point(points[0] + points[1]), body.point(points[0] - points[1])]
    radix = 4 if n % 4 == 0 and n > 4 else (small_factors(n) or [n])[-1]
    if radix == n:
        return _of_odd_prime(body, points)
    inner = [butterfly(body, points[start::radix]) for start in range(radix)]
    outer = [butterfly(body, [_turned(body, inner[q][k], q * k, n) for q in range(radix)]) for k in range(n // radix)]
    return [outer[k][q] for q in range(radix) for k in range(n // radix)]


def _root(exponent: int, order: int) -> complex:
    return complex(roots(np.array(exponent % order), order))


def _turned(body: Working, z: Point, exponent: int, order: int) -> Point:
    """A point times a root. Quarter turns cost nothing, and eighths half as much as others."""
    if 8 * exponent % order:
        w = _root(exponent, order)
        return body.point(z.scaled(w.real) + z.times_i().scaled(w.imag))
    quarters, eighth = divmod(8 * exponent // order, 2)
    z = (z - z.times_i()).scaled(math.sqrt(0.5)) if eighth else z
    return body.point([z, Point(z.im, -z.re), Point(-z.re, -z.im), z.times_i()][quarters % 4])


def _of_odd_prime(body: Working, points: Sequence[Point]) -> list[Point]:
    """Outputs k and n - k share their products, since their roots are conjugates."""
    n, half = len(points), range(1, len(points) // 2 + 1)
    sums = {q: body.point(points[q] + points[n - q]) for q in half}
    differences = {q: body.point(points[q] - points[n - q]) for q in half}
    results = [body.point(sum(sums.values(), points[0]))] * n
    for k in half:
        even = body.point(sum((sums[q].scaled(_root(q * k, n).real) for q in half), points[0]))
        first, *rest = (differences[q].scaled(_root(q * k, n).imag) for q in half)
        odd = body.point(sum(rest, first)).times_i()
        results[k], results[n - k] = body.point(even + odd), body.point(even - odd)
    return results
