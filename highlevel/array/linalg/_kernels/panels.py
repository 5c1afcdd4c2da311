"""The steps of a large LU or Cholesky factorisation that work on a panel of a few columns."""

from __future__ import annotations

import math

from ...._codegen.expressions import Value, as_value, builtin, where
from ...._codegen.types import INT
from .entries import Entry, Subscript, either, either_subscript, smaller
from .jobs import SMALL, Job
from .team import Matrix, Team

# What `SUBSTITUTE` finds on the triangle's diagonal.
ONES, DIVISORS, FACTORS = range(3)


def _subtract_column(
    team: Team, tile: Matrix, k: Subscript, top: Subscript, source: Matrix, j: Subscript, factor: Entry
) -> None:
    """From row `top` on, take a multiple of the source's column j from the tile's column k.

    The members who have this k share the rows. Each takes several at a time, and waits for their loads only once.
    """
    across = min(team.form.members, team.form.capacity)
    down = team.form.members // across
    together = min(4, max(team.form.capacity // down, 1))
    own = team.member / across if isinstance(team.member, Value) else 0
    for first in team.steps(top + own, tile.rows, together * down):
        wanted = [first + number * down for number in range(together)]
        rows = [team.let(either_subscript(i < tile.rows, i, first)) for i in wanted]
        entries = [team.let(tile[i, k] - source[i, j] * factor) for i in rows]
        for i, entry in zip(wanted, entries, strict=True):
            with team.when(i < tile.rows):
                tile[i, k] = entry


def _cholesky_panel(team: Team, panel: Matrix, factor: Matrix) -> None:
    """Both come transposed, so that their rows are dealt out. Each team factors the top square for itself.

    The columns are divided by their roots only at the end, which leaves one division and one wait in each step.
    """
    n, across = panel.rows, min(team.form.members, team.form.capacity)
    square, x = team.loaded(panel.transposed().corner(n, n)), team.loaded(team.own_columns(panel).transposed())
    for j in team.steps(0, n):
        team.wait()
        pivot = team.let(square[j, j].real)
        team.fail_if(((pivot <= 0) | (pivot != pivot)) & (team.member == 0))
        for k in team.shared_across(j + 1, n, across):
            multiple = team.let(square[k, j].conjugate() / pivot)
            _subtract_column(team, square, k, j + 1, square, j, multiple)
            _subtract_column(team, x, k, 0, x, j, multiple)
    team.wait()
    factor = team.own_columns(factor).transposed()
    for i, k in team.cells(0, x.rows, 0, n):
        root, below = team.let(builtin("sqrt", square[k, k].real)), team.let(team.chunk * team.form.capacity + i - k)
        factor[i, k] = either(below > 0, x[i, k] / root, either(below == 0, Entry(root), team.constant(0)))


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

    def solved(j: Subscript, k: Subscript) -> Entry:
        """A finished row stays in the tile without this last step, which saves a wait for each."""
        entry = team.accumulator()
        team.set(entry, x[j, k])
        with team.when(diagonal == FACTORS):
            team.set(entry, entry * t[j, j])
        with team.when(diagonal == DIVISORS):
            team.set(entry, team.quotient(entry, t[j, j]))
        return entry

    for j in team.steps(0, n):
        team.wait()
        for k in team.shared_across(0, x.columns, min(team.form.members, team.form.capacity)):
            _subtract_column(team, x, k, j + 1, t, j, solved(j, k))
    team.wait(for_operands=True)
    for i, k in team.cells(0, n, 0, x.columns):
        right[i, k] = solved(i, k)


def _factor_panel(team: Team, a: Matrix, swaps: Matrix) -> None:
    """LU of a few tall columns. `swaps` gets how far below the diagonal each pivot was.

    It is Crout's order, which writes each column only twice. One pass over the rows divides a column by its pivot,
    brings the next up to date, and looks for the pivot of that.
    """
    width, members, search = a.columns, team.form.members, PivotSearch(team)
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


class PivotSearch:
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
                places = [other * readers + (team.member if readers > 1 else 0) for other in range(self.fan)]
                rivals = [(team.let(sizes[at, 0].real), team.let(rows[at, 0].real)) for at in places]
                while len(rivals) > 1:  # In pairs, few comparisons wait for another.
                    rivals = [self._larger(*pair) for pair in zip(rivals[::2], rivals[1::2], strict=True)]
                team.set(self.size, rivals[0][0])
                team.set(self.row, rivals[0][1])
        found = team.let(builtin("max", self.row, least))
        team.set(self.size, team.constant(-1))
        team.set(self.row, as_value(-1, INT))
        return found

    def _larger(self, first: tuple[Value, Value], second: tuple[Value, Value]) -> tuple[Value, Value]:
        size, row = (self.team.let(where(second[0] > first[0], b, a)) for a, b in zip(first, second, strict=True))
        return size, row


def _swap(team: Team, swaps: Matrix, rest: Matrix) -> None:
    """Swap rows as a panel did."""
    rest = team.own_columns(rest)
    for k in team.shared(0, rest.columns):
        for j in team.steps(0, swaps.rows):
            row = team.let(j + swaps[j, 0].real)
            rest[j, k], rest[row, k] = rest[row, k], rest[j, k]


CHOLESKY_PANEL = Job(_cholesky_panel, 1, can_fail=True, chunk=SMALL, is_panel=True)
SUBSTITUTE = Job(_substitute, 1, chunk=SMALL, is_panel=True)
FACTOR_PANEL = Job(_factor_panel, 0, can_fail=True, is_panel=True)
SWAP = Job(_swap, 1, chunk=SMALL, is_panel=True)
