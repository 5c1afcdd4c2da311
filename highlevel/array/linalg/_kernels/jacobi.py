"""Jacobi's methods for eigenvalues and singular values.

A sweep pairs each column with each other, in the rounds of a tournament. The rotations of one round are independent.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...._codegen.expressions import Value, as_value, builtin, where
from ...._codegen.types import INT
from .entries import Entry, Subscript, either, either_subscript, limits
from .householder import multiply_out, set_identity, triangularise
from .jobs import Job
from .team import Matrix, Team

_MOST_SWEEPS = 60  # Few matrices take more than 10.
# A matrix is scaled to this size. Then fourth powers neither overflow nor, of entries that matter, underflow.
_SIZE = 2.0**20


def _normalise(team: Team, a: Matrix) -> Callable[[Value], Value]:
    """Scale a tile, and give the function that scales a result back. NaN and infinity are a failure."""
    sizes = team.tile(a.rows, 1, team.real)
    team.wait()
    for i in team.shared(0, a.rows):
        largest, zeros = (team.variable(team.constant(0).real) for _ in range(2))
        for k in team.steps(0, a.columns):
            team.set(largest, builtin("fmax", largest, a[i, k].size()))
            team.set(zeros, zeros + (a[i, k] * 0).squared())
        team.fail_if(zeros != 0)
        sizes[i, 0] = Entry(largest)
    team.wait()
    largest = team.variable(team.constant(0).real)
    for i in team.steps(0, a.rows):
        team.set(largest, builtin("fmax", largest, sizes[i, 0].real))
    power, inverse, _ = team.binade(largest)
    for i, k in team.cells(0, a.rows, 0, a.columns):
        a[i, k] = a[i, k] * inverse * _SIZE
    team.wait()
    return lambda value: value * (1 / _SIZE) * power


class _Tournament:
    """The rotations of one round after another. With an odd number of columns, one sits out in each: pair 0 is none."""

    def __init__(self, team: Team, n: Subscript) -> None:
        self.team, self.first, self.pairs = team, team.let(n & 1), team.let((n + 1) >> 1)
        self.rounds = team.let(2 * self.pairs - 1)
        self.cosines, self.sines = team.tile(self.pairs, 1, team.real), team.tile(self.pairs, 1)
        self.moved = team.tile(self.pairs, 1, team.real)
        self.round: Subscript = 0

    def play(self, one_round: Callable[[], None]) -> None:
        """Sweep until nothing is rotated."""
        team = self.team
        end, is_moving = team.variable(as_value(_MOST_SWEEPS, INT)), team.variable(as_value(0, INT))
        for _ in team.steps(0, end):
            for pair in team.shared(self.first, self.pairs):
                self.moved[pair, 0] = team.constant(0)
            for self.round in team.steps(0, self.rounds):  # noqa: B020
                one_round()
            total = team.variable(team.constant(0).real)
            for pair in team.steps(self.first, self.pairs):
                team.set(total, total + self.moved[pair, 0].real)
            team.set(is_moving, team.in_any_lane(total > 0))
            team.set(end, where(is_moving, end, 0))
            team.wait()
        team.fail_if(is_moving)

    def columns(self, pair: Subscript) -> tuple[Subscript, Subscript]:
        up, down = self.round + pair, self.round - pair
        up = either_subscript(up >= self.rounds, up - self.rounds, up)
        down = either_subscript(pair == 0, self.rounds, either_subscript(down < 0, down + self.rounds, down))
        return self.team.let(up), self.team.let(down)

    def choose(self, pair: Subscript, upper: Value, lower: Value, corner: Entry, is_needed: Value) -> Value:
        """Set the rotation that makes a Hermitian 2 by 2 matrix diagonal. Give what `upper` loses to `lower`."""
        team = self.team
        square, gap, is_needed = team.let(corner.squared()), team.let((lower - upper) * 0.5), team.let(is_needed)
        root = builtin("copysign", builtin("sqrt", gap * gap + square), gap)
        ratio = team.let(where(is_needed, 1 / (gap + root), 0))  # the tangent, over the corner
        shift = team.let(ratio * square)
        cosine = team.let(1 / builtin("sqrt", 1 + ratio * shift))
        self.cosines[pair, 0], self.sines[pair, 0] = Entry(cosine), corner * (cosine * ratio)
        self.moved[pair, 0] = either(is_needed, team.constant(1), self.moved[pair, 0])
        return shift

    def rotate(self, tiles: Sequence[Matrix], conjugated: bool = False) -> None:
        team = self.team
        for tile in tiles:
            for pair in team.shared_down(self.first, self.pairs):
                (p, q), cosine, sine = (
                    self.columns(pair),
                    team.let(self.cosines[pair, 0]),
                    team.let(self.sines[pair, 0]),
                )
                sine = sine.conjugate() if conjugated else sine
                for i in team.shared_across(0, tile.rows):
                    x, y = team.let(tile[i, p]), team.let(tile[i, q])
                    tile[i, p], tile[i, q] = x * cosine - y * sine.conjugate(), y * cosine + x * sine
        team.wait()


def _sort(team: Team, keys: Matrix, tiles: Sequence[Matrix], descending: bool) -> None:
    """Sort a column of keys by exchanges between neighbours, and the tiles' columns with them."""
    n = keys.rows

    def is_disordered(p: Subscript) -> Value:
        left, right = keys[p, 0].real, keys[p + 1, 0].real
        return team.let(left < right if descending else left > right)

    def exchange(tile: Matrix, i: Subscript, p: Subscript, swaps: Value) -> None:
        x, y = team.let(tile[i, p]), team.let(tile[i, p + 1])
        tile[i, p], tile[i, p + 1] = either(swaps, y, x), either(swaps, x, y)

    for step in team.steps(0, n):
        odd = team.let(step & 1)
        pairs = team.let((n - odd) >> 1)
        for tile in tiles:
            for pair in team.shared_down(0, pairs):
                p = team.let(2 * pair + odd)
                swaps = is_disordered(p)
                for i in team.shared_across(0, tile.rows):
                    exchange(tile, i, p, swaps)
        team.wait()
        for pair in team.shared(0, pairs):
            p = team.let(2 * pair + odd)
            exchange(keys.transposed(), 0, p, is_disordered(p))
        team.wait()


def _eigh(team: Team, matrix: Matrix, values: Matrix, *vectors: Matrix) -> None:
    """Only the lower triangle is read."""
    n, (epsilon, _), zero = matrix.rows, limits(team.real), team.constant(0)
    a, diagonal, found = team.tile(n, n), team.tile(n, 1, team.real), [team.tile(n, n) for _ in vectors]
    for i, k in team.cells(0, n, 0, n):
        with team.when(k < i):
            entry = matrix[i, k]
            a[i, k], a[k, i] = entry, entry.conjugate()
        with team.when(k == i):
            a[i, i] = Entry(matrix[i, i].real)
    for tile in found:
        set_identity(team, tile)
    restore = _normalise(team, a)
    # The diagonal is kept apart, where a small rotation changes it by a small term and so adds next to no error.
    for i in team.shared(0, n):
        diagonal[i, 0] = Entry(a[i, i].real)
    team.wait()
    tournament = _Tournament(team, n)

    def one_round() -> None:
        for pair in team.shared(tournament.first, tournament.pairs):
            p, q = tournament.columns(pair)
            upper, lower, corner = team.let(diagonal[p, 0].real), team.let(diagonal[q, 0].real), team.let(a[p, q])
            negligible = builtin("fabs", upper * lower) * (epsilon**2 / 4) + (_SIZE * epsilon**2) ** 2
            shift = tournament.choose(pair, upper, lower, corner, corner.squared() > negligible)
            diagonal[p, 0], diagonal[q, 0] = Entry(upper - shift), Entry(lower + shift)
            # The rotation settles these four entries, and mixes them with no others.
            a[p, p] = a[p, q] = a[q, p] = a[q, q] = zero
        team.wait()
        tournament.rotate([a, *found])
        tournament.rotate([a.transposed()], conjugated=True)

    tournament.play(one_round)
    _sort(team, diagonal, found, descending=False)
    for i in team.shared(0, n):
        values[i, 0] = Entry(restore(diagonal[i, 0].real))
    for target, tile in zip(vectors, found, strict=True):
        team.copy(target, tile)


def _svd(team: Team, matrix: Matrix, values: Matrix, *vectors: Matrix) -> None:
    """Of a matrix that is not wide. The vectors are U and V^H.

    Rotations make the columns orthogonal. U is then their Q, which is orthogonal and complete whatever the rank.
    """
    n, (epsilon, _) = matrix.columns, limits(team.real)
    a, lengths = team.loaded(matrix), team.tile(n, 1, team.real)
    spare = [team.tile(a.rows, a.rows) for _ in vectors[:1]]  # It holds V, and later U.
    rotated = [a, *[tile.corner(n, n) for tile in spare]]
    for tile in rotated[1:]:
        set_identity(team, tile)
    restore, tournament = _normalise(team, a), _Tournament(team, n)
    floor = _SIZE**2 * epsilon**3  # A shorter column is only rounding errors.

    def one_round() -> None:
        for pair in team.shared(tournament.first, tournament.pairs):
            (p, q), corner = tournament.columns(pair), team.accumulator()
            upper, lower = (team.variable(team.constant(0).real) for _ in range(2))
            for i in team.steps(0, a.rows):
                x, y = team.let(a[i, p]), team.let(a[i, q])
                team.set(upper, upper + x.squared())
                team.set(lower, lower + y.squared())
                team.set(corner, corner + x.conjugate() * y)
            is_oblique = corner.squared() > upper * lower * (3 * epsilon) ** 2
            tournament.choose(pair, upper, lower, corner, is_oblique & (builtin("fmin", upper, lower) > floor))
        team.wait()
        tournament.rotate(rotated)

    tournament.play(one_round)
    for k in team.shared(0, n):
        squares = team.variable(team.constant(0).real)
        for i in team.steps(0, a.rows):
            team.set(squares, squares + a[i, k].squared())
        lengths[k, 0] = Entry(builtin("sqrt", squares))
    team.wait()
    _sort(team, lengths, rotated if vectors else [], descending=True)
    for k in team.shared(0, n):
        values[k, 0] = Entry(restore(lengths[k, 0].real))
    if vectors:
        u, vh = vectors
        for i, k in team.cells(0, n, 0, n):
            vh[i, k] = rotated[1][k, i].conjugate()
        q = spare[0].corner(u.rows, u.columns)
        multiply_out(team, a, triangularise(team, a), q)
        for k in team.shared(0, n):
            for i in team.steps(0, q.rows):
                q[i, k] = either(a[k, k].real < 0, -q[i, k], q[i, k])
        team.wait()
        team.copy(u, q)


EIGH = Job(_eigh, 1, can_fail=True, unrolls_to=5)
SVD = Job(_svd, 1, can_fail=True, unrolls_to=5)
