"""Solving a system of middle size, whose time on a GPU goes to launches and waits and hardly to arithmetic.

A team has a member for each row, who keeps some of its entries in registers. The right sides and the columns that are
yet to come are dealt out to the teams. Each factors the current panel for itself, so a panel takes one launch.
"""

from __future__ import annotations

from ...._codegen.expressions import as_value, where
from ...._codegen.types import INT
from .entries import Entry, Subscript, either, smaller
from .jobs import Job
from .panels import PivotSearch
from .team import Matrix, Team

_CHUNK = 8


def _own_row(team: Team, matrix: Matrix, count: int) -> list[Entry]:
    """Variables with this member's entries. Beyond the matrix's edges, its last row and column are repeated."""
    row, entries = team.let(smaller(team.member, matrix.rows - 1)), [team.accumulator() for _ in range(count)]
    for k, entry in enumerate(entries):
        team.set(entry, matrix[row, smaller(k, matrix.columns - 1)])
    return entries


def _eliminate(team: Team, panel: Matrix, triangle: Matrix, rest: Matrix) -> None:
    """The panel stays as it is, since other teams read it. What would be its upper triangle goes to `triangle`.

    No row moves before the end: a member only notes the place of its own. The panel's entries move up by one after
    each step, so that the current column is always in the first variable.
    """
    rest, width, search = team.own_columns(rest, _CHUNK), team.form.capacity, PivotSearch(team)
    row = _own_row(team, panel, width) + _own_row(team, rest, _CHUNK)
    pivot_row, place = team.tile(len(row), 1), team.variable(as_value(team.member, INT))
    for j in team.steps(0, panel.columns):
        with team.when((place >= j) & (place < panel.rows)):
            search.offer(row[0].size(), place)
        chosen = search.finish(j)
        team.set(place, where(place == chosen, j, where(place == j, chosen, place)))
        with team.when(place == j):
            for k, entry in enumerate(row):
                pivot_row[k, 0] = entry
        team.wait()
        is_zero = team.let(pivot_row[0, 0].is_zero())
        with team.when((team.chunk == 0) & (team.member < panel.columns - j)):
            triangle[j, j + team.member] = pivot_row[team.member, 0]
            team.fail_if(is_zero)
        with team.when((place > j) & (place < panel.rows)):
            factor = team.quotient(row[0], team.let(either(is_zero, team.constant(1), pivot_row[0, 0])))
            for k in range(1, len(row)):
                team.set(row[k - (k < width)], row[k] - factor * team.let(pivot_row[k, 0]))
    team.wait(for_operands=True)
    for k, entry in enumerate(row[width:]):
        with team.when((place < rest.rows) & (k < rest.columns)):
            rest[place, k] = entry


def _substitute_back(team: Team, upper: Matrix, triangles: Matrix, right: Matrix, solution: Matrix) -> None:
    """`upper` is U, but for the panels' triangles, which lie one below the other in `triangles`."""
    n, width, solution = upper.rows, team.form.capacity, team.own_columns(solution, _CHUNK)
    row, own = _own_row(team, team.own_columns(right, _CHUNK), _CHUNK), team.let(smaller(team.member, n - 1))
    remainders, found = team.tile(_CHUNK + 1, 1), team.tile(_CHUNK, 1)
    coming = team.accumulator()

    def fetch(j: Subscript) -> None:
        """A column of U is read a step before it is needed."""
        with team.when(own < j - j % width):
            team.set(coming, upper[own, j])
        with team.when((own >= j - j % width) & (own <= j)):
            team.set(coming, triangles[own, j % width])

    fetch(team.let(n - 1))
    for step in team.steps(0, n):
        j, entry = team.let(n - 1 - step), team.let(coming)
        with team.when(j > 0):
            fetch(team.let(j - 1))
        with team.when(team.member == j):
            for k, one in enumerate([*row, entry]):
                remainders[k, 0] = one
        team.wait()
        for column in team.shared(0, _CHUNK):
            found[column, 0] = x = team.quotient(remainders[column, 0], remainders[_CHUNK, 0])
            with team.when(column < solution.columns):
                solution[j, column] = x
        team.wait()
        with team.when(team.member < j):
            for k, one in enumerate(row):
                team.set(one, one - entry * team.let(found[k, 0]))


ELIMINATE = Job(_eliminate, 1, can_fail=True, chunk=_CHUNK, is_panel=True)
SUBSTITUTE_BACK = Job(_substitute_back, 3, chunk=_CHUNK, is_panel=True)
