"""Gaussian elimination with partial pivoting, Cholesky's factorisation, and substitution."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...._codegen.expressions import Value, as_value, builtin, call, cast, convert, where
from ...._codegen.types import INT, signed
from .entries import Entry, Subscript, either, either_subscript, smaller
from .jobs import Job
from .team import Matrix, Team

# What `SUBSTITUTE` finds on the triangle's diagonal.
ONES, DIVISORS, FACTORS = range(3)


def _eliminate(team: Team, a: Matrix, *others: Matrix) -> Value:
    """Make a tile upper triangular, and do the same to the rows of others. Give the sign of the permutation."""
    n, sign = a.rows, team.variable(team.constant(1).real)
    for j in team.steps(0, n):
        team.wait()
        largest, row = team.variable(a[j, j].size()), team.variable(team.as_real(j))
        for i in team.steps(j + 1, n):
            size = team.let(a[i, j].size())
            team.set(row, where(size > largest, team.as_real(i), row))
            team.set(largest, where(size > largest, size, largest))
        team.set(sign, where(row == team.as_real(j), sign, -sign))
        team.wait()
        for tile in (a, *others):
            _swap_rows(team, tile, j, row, j if tile is a else 0)
        team.wait()
        pivot = team.let(either(a[j, j].is_zero(), team.constant(1), a[j, j]))
        for i in team.shared(j + 1, n):
            a[i, j] = team.quotient(a[i, j], pivot)
        team.wait()
        for tile in (a, *others):
            for i, k in team.cells(j + 1, n, j + 1 if tile is a else 0, tile.columns):
                tile[i, k] -= a[i, j] * tile[j, k]
    team.wait()
    return sign


def _swap_rows(team: Team, tile: Matrix, j: Subscript, row: Value, first: Subscript) -> None:
    if team.form.lanes == 1 and not team.form.shapes:
        other = team.let(cast(INT, row))
        for k in team.shared(first, tile.columns):
            tile[j, k], tile[other, k] = team.let(tile[other, k]), team.let(tile[j, k])
        return
    # Lanes have different rows, and registers cannot be indexed. So each row is offered the swap.
    for i in team.steps(j + 1, tile.rows):
        is_it = team.let(row == team.as_real(i))
        for k in team.steps(first, tile.columns):
            upper, lower = team.let(tile[j, k]), team.let(tile[i, k])
            tile[j, k], tile[i, k] = either(is_it, lower, upper), either(is_it, upper, lower)


def _solve(team: Team, matrix: Matrix, right: Matrix, solution: Matrix) -> None:
    _solve_tiles(team, team.loaded(matrix), x := team.loaded(team.own_columns(right)))
    team.copy(team.own_columns(solution), x)


def _invert(team: Team, matrix: Matrix, inverse: Matrix) -> None:
    _solve_tiles(team, team.loaded(matrix), x := team.identity(team.tile(matrix.rows, matrix.rows)))
    team.copy(inverse, x)


def _solve_tiles(team: Team, a: Matrix, x: Matrix) -> None:
    _eliminate(team, a, x)
    for step in team.steps(0, a.rows):
        j = team.let(a.rows - 1 - step)
        team.fail_if(a[j, j].is_zero())
        for k in team.shared(0, x.columns):
            x[j, k] = team.quotient(x[j, k], a[j, j])
        team.wait()
        for i, k in team.cells(0, j, 0, x.columns):
            x[i, k] -= a[i, j] * x[j, k]
        team.wait()


def _multiply_pivots(
    team: Team, n: Subscript, pivot: Callable[[Subscript], Entry], results: tuple[Matrix, ...]
) -> None:
    """The determinant, or its sign and logarithm. The exponent is kept apart, so nothing overflows on the way."""
    product = team.accumulator(1)
    exponent = team.variable(as_value(0, signed(team.real.size, team.form.lanes)))
    for j in team.steps(0, n):
        factor = team.let(pivot(j))
        _, inverse, first = team.binade(factor.size())
        team.set(product, product * team.let(factor * inverse))
        _, inverse, second = team.binade(product.size())
        team.set(product, product * inverse)
        team.set(exponent, exponent + first + second)
    is_zero, zero = team.let(product.is_zero()), team.constant(0)
    with team.when(team.member == 0):
        if len(results) == 1:
            shift = team.let(convert(INT, builtin("clamp", exponent, -4096, 4096)))
            whole = Entry(*[call("ldexp", team.real, part, shift) for part in product.parts])
            results[0][0, 0] = either(is_zero, zero, whole)
        else:
            size = team.let(builtin("sqrt", product.squared()) if team.is_complex else product.size())
            sign = product / size if team.is_complex else Entry(builtin("copysign", 1, product.real))
            results[0][0, 0] = either(is_zero, zero, either(size == size, sign, Entry(size)))
            results[1][0, 0] = Entry(builtin("log", size) + convert(team.real, exponent) * math.log(2))


def _determinant(team: Team, matrix: Matrix, *results: Matrix) -> None:
    a = team.loaded(matrix)
    sign = _eliminate(team, a)
    _multiply_pivots(team, a.rows, lambda j: either(j == 0, a[j, j] * sign, a[j, j]), results)


def _determinant_of_factors(team: Team, factors: Matrix, swaps: Matrix, *results: Matrix) -> None:
    def pivot(j: Subscript) -> Entry:
        entry = factors[j, j]
        return either(swaps[j, 0].real == 0, entry, -entry)

    _multiply_pivots(team, factors.rows, pivot, results)


def _cholesky(team: Team, matrix: Matrix, factor: Matrix) -> None:
    """Only the lower triangle counts. Both operands may be the same."""
    a, n = team.loaded(matrix), matrix.rows
    for j in team.steps(0, n):
        team.wait()
        square = team.let(a[j, j].real)
        team.fail_if((square <= 0) | (square != square))
        root = team.let(builtin("sqrt", square))
        team.wait()
        for i in team.shared(j, n):
            a[i, j] = either(i == j, Entry(root), a[i, j] / root)
        team.wait()
        for i, k in team.cells(j + 1, n, j + 1, n):
            with team.when(k <= i):
                a[i, k] -= a[i, j] * a[k, j].conjugate()
    team.wait()
    for i, k in team.cells(0, n, 0, n):
        factor[i, k] = either(k <= i, a[i, k], team.constant(0))


def _substitute(team: Team, triangle: Matrix, right: Matrix) -> None:
    """Solve in place with a lower triangle. The settings say what its diagonal holds, and whether to conjugate it.

    A right side with more rows than the triangle is a stack of terms. Their sum is solved for, into the first.
    """
    n, diagonal, right = triangle.rows, team.setting(0), team.own_columns(right)
    t, x = team.tile(n, n), team.tile(n, right.columns)
    for i, k in team.cells(0, n, 0, n):
        with team.when(k <= i):
            entry = triangle[i, k]
            t[i, k] = either(team.setting(1) != 0, entry.conjugate(), entry)
    for i, k in team.cells(0, n, 0, x.columns):
        total = team.accumulator()
        for row in team.steps(i, right.rows, n):
            team.set(total, total + right[row, k])
        x[i, k] = total
    team.wait()
    for j in team.steps(0, n):
        for k in team.shared(0, either_subscript(diagonal == ONES, 0, x.columns)):
            x[j, k] = either(diagonal == FACTORS, x[j, k] * t[j, j], team.quotient(x[j, k], t[j, j]))
        team.wait()
        for i, k in team.cells(j + 1, n, 0, x.columns):
            x[i, k] -= t[i, j] * x[j, k]
        team.wait()
    team.copy(right.corner(n, right.columns), x)


def _factor_panel(team: Team, a: Matrix, swaps: Matrix) -> None:
    """LU of a few tall columns. `swaps` gets how far below the diagonal each pivot was.

    It is Crout's order, which writes each column only twice. One pass over the rows divides a column by its pivot,
    brings the next up to date, and looks for the pivot of that.
    """
    width, members, search = a.columns, team.form.members, _PivotSearch(team)
    pivot_row, upper = team.tile(width, 1), team.tile(width, width)
    # A member takes several rows and several columns at a time, so that it waits for their loads only once.
    together, depth = 4 if team.is_complex else 8, 4
    for i in team.shared(0, a.rows):
        search.offer(a[i, 0].size(), i)
    for j in team.steps(0, width):
        row = search.finish(j)
        for k in team.shared(0, width):
            displaced, pivot_row[k, 0] = a[j, k], a[row, k]
            a[row, k] = displaced
        with team.when(team.member == 0):
            swaps[j, 0] = Entry(row - j)
        team.wait(for_operands=True)
        for k in team.shared(0, width):
            entry = team.accumulator()
            team.set(entry, pivot_row[k, 0])
            for earlier in team.steps(0, either_subscript(k > j, j, 0)):
                team.set(entry, entry - pivot_row[earlier, 0] * upper[earlier, k])
            a[j, k] = upper[j, k] = entry
        team.wait(for_operands=True)
        is_zero, following = team.let(upper[j, j].is_zero()), team.let(smaller(j + 1, width - 1))
        team.fail_if(is_zero & (team.member == 0))
        pivot = team.let(either(is_zero, team.constant(1), upper[j, j]))
        for first in team.steps(team.member, a.rows, together * members):
            wanted = [first + number * members for number in range(together)]
            rows = [team.let(either_subscript((i > j) & (i < a.rows), i, j)) for i in wanted]
            below, entries = [a[i, j] for i in rows], [team.accumulator() for _ in rows]
            for i, entry in zip(rows, entries, strict=True):
                team.set(entry, a[i, following])
            for start in team.steps(0, j, depth):
                columns = [team.let(smaller(start + number, j - 1)) for number in range(depth)]
                loaded = [[a[i, k] for i in rows] for k in columns]
                for number, (k, factors) in enumerate(zip(columns, loaded, strict=True)):
                    weight = team.let(either(start + number < j, upper[k, following], team.constant(0)))
                    for factor, entry in zip(factors, entries, strict=True):
                        team.set(entry, entry - factor * weight)
            for i, numerator, entry in zip(wanted, below, entries, strict=True):
                with team.when((i > j) & (i < a.rows)):
                    a[i, j] = factor = team.quotient(numerator, pivot)
                    with team.when(following > j):
                        a[i, following] = candidate = team.let(entry - factor * upper[j, following])
                        search.offer(candidate.size(), i)


class _PivotSearch:
    """The row of the largest entry that any member has been offered."""

    def __init__(self, team: Team) -> None:
        self.team, self.fan = team, math.isqrt(team.form.members)
        self.size, self.row = team.variable(team.constant(-1).real), team.variable(as_value(-1, INT))
        self.levels = [(team.tile(n, 1, team.real), team.tile(n, 1, INT)) for n in (team.form.members, self.fan)]

    def offer(self, size: Value, row: Subscript) -> None:
        size = self.team.let(size)
        self.team.set(self.row, where(size > self.size, row, self.row))
        self.team.set(self.size, where(size > self.size, size, self.size))

    def finish(self, least: Subscript) -> Value:
        """Give all members the row, and start anew. Where all were NaN, it is `least`."""
        team = self.team
        for (sizes, rows), readers in zip(self.levels, (self.fan, 1), strict=True):
            with team.when(team.member < sizes.rows):
                sizes[team.member, 0], rows[team.member, 0] = Entry(self.size), Entry(self.row)
            team.wait(for_operands=True)
            with team.when(team.member < self.fan if readers > 1 else True):
                for other in range(self.fan):
                    at = other * readers + (team.member if readers > 1 else 0)
                    self.offer(sizes[at, 0].real, rows[at, 0].real)
        found = team.let(builtin("max", self.row, least))
        team.set(self.size, team.constant(-1))
        team.set(self.row, as_value(-1, INT))
        return found


def _swap(team: Team, swaps: Matrix, rest: Matrix) -> None:
    """Swap rows as a panel did."""
    rest = team.own_columns(rest)
    for k in team.shared(0, rest.columns):
        for j in team.steps(0, swaps.rows):
            row = team.let(j + swaps[j, 0].real)
            rest[j, k], rest[row, k] = rest[row, k], rest[j, k]


# A product that is not rounded keeps its factor's error, and would leave [[1, 2], [3, 6]] a pivot that is not zero.
SOLVE = Job(_solve, 2, can_fail=True, unrolls_to=8, is_chunked=True, contracts=False)
INVERT = Job(_invert, 1, can_fail=True, unrolls_to=8, contracts=False)
DETERMINANT = Job(_determinant, 1, unrolls_to=8, contracts=False)
DETERMINANT_OF_FACTORS = Job(_determinant_of_factors, 2, is_panel=True)
CHOLESKY = Job(_cholesky, 1, can_fail=True, unrolls_to=8)
SUBSTITUTE = Job(_substitute, 1, is_chunked=True, is_panel=True)
FACTOR_PANEL = Job(_factor_panel, 0, can_fail=True, is_panel=True)
SWAP = Job(_swap, 1, is_chunked=True, is_panel=True)
