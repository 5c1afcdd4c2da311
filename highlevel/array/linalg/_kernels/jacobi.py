"""Jacobi's methods for eigenvalues and singular values.

A sweep pairs each column with each other, in the rounds of a tournament. The rotations of one round are independent.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...._codegen.expressions import Value, as_value, builtin, where
from ...._codegen.types import INT
from .entries import Entry, Subscript, either, either_subscript, limits, smaller
from .householder import multiply_out, triangularise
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
        largest, bad = (team.variable(team.constant(0).real) for _ in range(2))
        for k in team.steps(0, a.columns):
            team.set(largest, builtin("fmax", largest, a[i, k].size()))
            for part in a[i, k].parts:
                team.set(bad, where(builtin("isfinite", part), bad, 1))
        team.fail_if(bad > 0)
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
    """The rotations of one round after another. With an odd number of columns, pair 0 has one that does not exist."""

    def __init__(self, team: Team, n: Subscript) -> None:
        self.team, self.first, self.pairs = team, team.let(n & 1), team.let((n + 1) >> 1)
        self.rounds = team.let(2 * self.pairs - 1)
        self.across = _members_per_pair(team)
        self.cosines, self.sines = team.tile(self.pairs, 1, team.real), team.tile(self.pairs, 1)
        self.round: Subscript = 0
        with team.when(team.member == 0):  # Then it is never rotated.
            self.cosines[0, 0], self.sines[0, 0] = team.constant(1), team.constant(0)

    def play(self, one_round: Callable[[], None], unrest: Callable[[], Value]) -> None:
        """Sweep until no member sees any `unrest`, which is positive or zero. Only the first few are asked."""
        team, seen = self.team, self.team.tile(min(self.team.form.members, self.team.form.capacity), 1, self.team.real)
        end, goes_on = team.variable(as_value(_MOST_SWEEPS, INT)), team.variable(as_value(0, INT))
        for _ in team.steps(0, end):
            for self.round in team.steps(0, self.rounds):  # noqa: B020
                one_round()
            own = unrest()
            with team.when(team.member < seen.rows):
                seen[team.member, 0] = Entry(own)
            team.wait()
            total = team.variable(team.constant(0).real)
            for member in team.steps(0, seen.rows):
                team.set(total, total + seen[member, 0].real)
            team.set(goes_on, team.in_any_lane(total > 0))
            team.set(end, where(goes_on, end, 0))
        team.fail_if(goes_on)

    def columns(self, pair: Subscript) -> tuple[Subscript, Subscript]:
        up, down = self.round + pair, self.round - pair
        up = either_subscript(up >= self.rounds, up - self.rounds, up)
        down = either_subscript(pair == 0, self.rounds, either_subscript(down < 0, down + self.rounds, down))
        return self.team.let(up), self.team.let(down)

    def choose(self, pair: Subscript, upper: Value, lower: Value, corner: Entry, is_needed: Value) -> Value:
        """Set the rotation that makes a Hermitian 2 by 2 matrix diagonal. Give what `upper` loses to `lower`."""
        team = self.team
        square, gap = team.let(corner.squared()), team.let((lower - upper) * 0.5)
        # The square is raised where it does not count, since a GPU's root and quotient are slow at zero.
        root = builtin("copysign", builtin("sqrt", gap * gap + where(is_needed, square, 1)), gap)
        ratio = team.let(where(is_needed, 1 / (gap + root), 0))  # the tangent, over the corner
        shift = team.let(ratio * square)
        # The reciprocal of the secant would round upwards for small angles, and so lengthen the vectors.
        squared = team.let(ratio * shift)
        cosine = team.let(1 - squared / (1 + squared + builtin("sqrt", 1 + squared)))
        self.cosines[pair, 0], self.sines[pair, 0] = Entry(cosine), corner * (cosine * ratio)
        return shift

    def rotation(self, pair: Subscript, conjugated: bool = False) -> Callable[[Entry, Entry], tuple[Entry, Entry]]:
        """What a pair's rotation makes of two entries of a row; or if it is conjugated, of a column."""
        let = self.team.let
        cosine, sine = let(self.cosines[pair, 0]), let(self.sines[pair, 0])
        sine = sine.conjugate() if conjugated else sine
        return lambda x, y: (let(x * cosine - y * sine.conjugate()), let(y * cosine + x * sine))

    def rotate_columns(self, tiles: Sequence[Matrix]) -> None:
        team = self.team
        for pair in team.shared_down(self.first, self.pairs, self.across) if tiles else ():
            (p, q), rotate = self.columns(pair), self.rotation(pair)
            for tile in tiles:
                for i in team.shared_across(0, tile.rows, self.across):
                    tile[i, p], tile[i, q] = rotate(team.let(tile[i, p]), team.let(tile[i, q]))

    def rotate_both_sides(self, a: Matrix) -> None:
        """Rotate the four entries where two pairs cross. Each pair takes the half of the others that follow it."""
        team = self.team
        for pair in team.shared_down(0, self.pairs, self.across):
            (p, q), rotate_rows = self.columns(pair), self.rotation(pair, conjugated=True)
            others = team.let((self.pairs - either_subscript(2 * pair < self.pairs, 0, 1)) >> 1)
            for step in team.shared_across(0, others, self.across):
                other = pair + 1 + step
                other = team.let(either_subscript(other >= self.pairs, other - self.pairs, other))
                (r, s), rotate = self.columns(other), self.rotation(other)
                (pr, ps), (qr, qs) = (rotate(team.let(a[i, r]), team.let(a[i, s])) for i in (p, q))
                (a[p, r], a[q, r]), (a[p, s], a[q, s]) = rotate_rows(pr, qr), rotate_rows(ps, qs)


def _members_per_pair(team: Team) -> int:
    return max(2 * team.form.members // team.form.capacity, 1)


def _tile_of_columns(team: Team, rows: Subscript, columns: Subscript) -> Matrix:
    """A tile in which the members that rotate several pairs of columns meet different banks of memory."""
    return team.tile(columns, rows, padding=_members_per_pair(team)).transposed()


def _hermitian(lower: Matrix) -> Matrix:
    """The matrix of which a tile holds the lower triangle."""

    def place(i: Subscript, j: Subscript) -> tuple[Subscript, Subscript]:
        return either_subscript(i < j, j, i), smaller(i, j)

    def oriented(i: Subscript, j: Subscript, x: Entry) -> Entry:
        return x if x.imag is None else either(i < j, x.conjugate(), x)

    return Matrix(
        lower.rows,
        lower.columns,
        lambda i, j: oriented(i, j, lower[place(i, j)]),
        lambda i, j, x: lower.write(*place(i, j), oriented(i, j, x)),
    )


def _sort(team: Team, keys: Matrix, tiles: Sequence[Matrix], descending: bool) -> None:
    """Sort a column of keys by exchanges between neighbours, and the tiles' columns with them."""
    n, across = keys.rows, _members_per_pair(team)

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
            for pair in team.shared_down(0, pairs, across):
                p = team.let(2 * pair + odd)
                swaps = is_disordered(p)
                for i in team.shared_across(0, tile.rows, across):
                    exchange(tile, i, p, swaps)
        team.wait()
        for pair in team.shared(0, pairs):
            p = team.let(2 * pair + odd)
            exchange(keys.transposed(), 0, p, is_disordered(p))
        team.wait()


def _eigh(team: Team, matrix: Matrix, values: Matrix, *vectors: Matrix) -> None:
    """Only the lower triangle is read."""
    n, (epsilon, _), zero = matrix.rows, limits(team.real), team.constant(0)
    tournament = _Tournament(team, n)
    even = team.let(2 * tournament.pairs)
    lower, diagonal = team.tile(even, even), team.tile(n, 1, team.real)
    a, found = _hermitian(lower), [team.identity(_tile_of_columns(team, n, n)) for _ in vectors]
    for i, k in team.cells(0, even, 0, even):
        lower[i, k] = zero
        with team.when((k <= i) & (i < n)):
            entry = matrix[i, k]
            lower[i, k] = either(k == i, Entry(entry.real), entry)
    restore = _normalise(team, lower.corner(n, n))
    for i in team.shared(0, n):
        diagonal[i, 0] = Entry(lower[i, i].real)
    team.wait()

    def matters(entry: Entry, p: Subscript, q: Subscript) -> Value:
        beside = builtin("fabs", diagonal[p, 0].real * diagonal[q, 0].real)
        return team.let(entry.squared() > beside * (epsilon**2 / 4) + (_SIZE * epsilon**2) ** 2)

    def one_round() -> None:
        for pair in team.shared(tournament.first, tournament.pairs):
            p, q = tournament.columns(pair)
            first, second, corner = team.let(diagonal[p, 0].real), team.let(diagonal[q, 0].real), team.let(a[p, q])
            shift = tournament.choose(pair, first, second, corner, matters(corner, p, q))
            # So a small rotation changes the diagonal by a small term, and adds next to no error.
            diagonal[p, 0], diagonal[q, 0], a[p, q] = Entry(first - shift), Entry(second + shift), zero
        team.wait()
        tournament.rotate_both_sides(a)
        tournament.rotate_columns(found)
        team.wait()

    def unrest() -> Value:
        seen = team.variable(zero.real)
        for i in team.shared(1, n):
            for k in team.steps(0, i):
                team.set(seen, where(matters(lower[i, k], i, k), 1, seen))
        return seen

    tournament.play(one_round, unrest)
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
        team.identity(tile)
    restore, tournament = _normalise(team, a), _Tournament(team, n)
    floor = _SIZE**2 * epsilon**3  # A shorter column is only rounding errors.
    has_rotated = team.variable(team.constant(0).real)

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
            is_needed = team.let(is_oblique & (builtin("fmin", upper, lower) > floor))
            tournament.choose(pair, upper, lower, corner, is_needed)
            team.set(has_rotated, where(is_needed, 1, has_rotated))
        team.wait()
        tournament.rotate_columns(rotated)
        team.wait()

    def unrest() -> Value:
        seen = team.let(has_rotated)
        team.set(has_rotated, team.constant(0))
        return seen

    tournament.play(one_round, unrest)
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
