"""Gaussian elimination with partial pivoting, and Cholesky's factorisation, of small matrices."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...._codegen.expressions import Value, as_value, builtin, call, cast, convert, where
from ...._codegen.types import INT, signed
from .entries import Entry, Subscript, either
from .jobs import SMALL, Job
from .team import Matrix, Team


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
    """Only the lower triangle counts."""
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


# A product that is not rounded keeps its factor's error, and would leave [[1, 2], [3, 6]] a pivot that is not zero.
SOLVE = Job(_solve, 2, can_fail=True, unrolls_to=8, chunk=SMALL, contracts=False)
INVERT = Job(_invert, 1, can_fail=True, unrolls_to=8, contracts=False)
DETERMINANT = Job(_determinant, 1, unrolls_to=8, contracts=False)
DETERMINANT_OF_FACTORS = Job(_determinant_of_factors, 2, is_panel=True)
CHOLESKY = Job(_cholesky, 1, can_fail=True, unrolls_to=8)
