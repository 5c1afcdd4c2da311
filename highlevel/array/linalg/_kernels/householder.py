"""QR by Householder's reflections, with LAPACK's signs.

A reflection is I - tau v v^H. The first entry of v is 1, and the others are kept below the diagonal.
"""

from __future__ import annotations

from ...._codegen.expressions import Value, builtin, where
from .entries import Entry, Subscript, either, limits, smaller
from .jobs import SMALL, Job
from .team import Matrix, Team


def _square(team: Team, x: Entry) -> Value:
    """The square of an absolute value, which is zero only for zero."""
    return x.squared() + where(x.is_zero(), team.constant(0).real, limits(team.real)[1])


def _reflection(team: Team, head: Entry, tail_squared: Value) -> tuple[Entry, Entry, Entry]:
    """For a column of a size near 1 or below: what its head becomes, tau, and the factor that makes v of its tail."""
    (epsilon, tiny), zero = limits(team.real), team.constant(0)
    total = team.let(head.squared() + tail_squared)
    is_done = tail_squared == 0 if head.imag is None else (tail_squared == 0) & (head.imag == 0)
    # Where squares underflow, the column is far below the rounding errors of the whole.
    skips = team.let(is_done | (total < tiny / epsilon**2))
    new_head = team.let(Entry(-builtin("copysign", builtin("sqrt", total), head.real)))
    gap = team.let(head - new_head)
    tau, factor = -gap / new_head.real, gap.conjugate() / gap.squared()
    return (
        team.let(either(skips, Entry(head.real), new_head)),
        team.let(either(skips, zero, tau)),
        team.let(either(skips, zero, factor)),
    )


def _reflect(team: Team, packed: Matrix, j: Subscript, tau: Entry, target: Matrix, first: Subscript) -> None:
    """Apply reflection j to a tile's columns from `first` on."""
    for k in team.shared(first, target.columns):
        dot = team.accumulator()
        team.set(dot, target[j, k])
        for i in team.steps(j + 1, target.rows):
            team.set(dot, dot + packed[i, j].conjugate() * target[i, k])
        team.set(dot, dot * tau)
        target[j, k] -= dot
        for i in team.steps(j + 1, target.rows):
            target[i, k] -= packed[i, j] * dot
    team.wait()


def triangularise(team: Team, a: Matrix) -> Matrix:
    """Turn a tile into R with the reflections below it, and give their taus."""
    taus = team.tile(team.let(smaller(a.rows, a.columns)), 1)
    team.wait()
    for j in team.steps(0, taus.rows):
        largest, squares = (team.variable(team.constant(0).real) for _ in range(2))
        for i in team.steps(j, a.rows):
            team.set(largest, builtin("fmax", largest, a[i, j].size()))
        power, inverse, _ = team.binade(largest)
        for i in team.steps(j + 1, a.rows):
            team.set(squares, squares + _square(team, team.let(a[i, j] * inverse)))
        head, tau, factor = _reflection(team, team.let(a[j, j] * inverse), squares)
        team.wait()
        with team.when(team.member == 0):
            a[j, j], taus[j, 0] = head * power, tau
        for i in team.shared(j + 1, a.rows):
            a[i, j] = team.let(a[i, j] * inverse) * factor
        team.wait()
        _reflect(team, a, j, tau.conjugate(), a, j + 1)
    return taus


def multiply_out(team: Team, packed: Matrix, taus: Matrix, q: Matrix) -> None:
    """Fill a tile with the first columns of the reflections' product."""
    team.identity(q)
    team.wait()
    for step in team.steps(0, taus.rows):
        j = team.let(taus.rows - 1 - step)
        _reflect(team, packed, j, team.let(taus[j, 0]), q, j)


def _qr(team: Team, matrix: Matrix, r: Matrix, *q: Matrix) -> None:
    a = team.loaded(matrix)
    taus = triangularise(team, a)
    for i, k in team.cells(0, r.rows, 0, r.columns):
        r[i, k] = either(i <= k, a[i, k], team.constant(0))
    for target in q:
        multiply_out(team, a, taus, tile := team.tile(target.rows, target.columns))
        team.copy(target, tile)


def _raw_qr(team: Team, matrix: Matrix, packed: Matrix, taus: Matrix) -> None:
    a = team.loaded(matrix)
    team.copy(taus, triangularise(team, a))
    team.copy(packed, a)


def _reflect_panel(team: Team, a: Matrix, v: Matrix, triangle: Matrix) -> None:
    """QR of a few tall columns, each of a size near 1 or below.

    `v` holds zeros, and gets the whole vectors. `triangle` gets V^H V below its diagonal, and the conjugated taus
    on it. A column takes one pass over the rows, which also multiplies the next column with all of them.
    """
    width, capacity, zero = a.columns, team.form.capacity, team.constant(0)
    lanes = max(team.form.members // 4, 1)
    terms, dots, weights = team.tile(capacity, lanes), team.tile(capacity, 1), team.tile(capacity, 1)
    sums, squares = [team.accumulator() for _ in range(capacity)], team.variable(zero.real)

    def row_of(i: Subscript) -> list[Entry]:
        return [a[i, smaller(k, width - 1)] for k in range(capacity)]

    def add_products(x: Entry, row: list[Entry]) -> None:
        team.set(squares, squares + _square(team, x))
        for total, entry in zip(sums, row, strict=True):
            team.set(total, total + x.conjugate() * entry)

    for i in team.shared(1, a.rows):
        row = row_of(i)
        add_products(row[0], row)
    for j in team.steps(0, width):
        # The members take turns, since local memory cannot hold the sums of all.
        for first in team.steps(0, team.form.members, lanes):
            lane = team.let(team.member - first)
            with team.when((lane >= 0) & (lane < lanes)):
                earlier = [team.let(either(first == 0, zero, terms[k, lane])) for k in range(capacity)]
                for k, total in enumerate(sums):
                    terms[k, lane] = earlier[k] + either(k == j, Entry(squares), total)
                    team.set(total, zero)
                team.set(squares, zero)
            team.wait(for_operands=True)
        head = a[j, j]
        for column in team.shared(0, capacity):
            total = team.accumulator()
            for lane in team.steps(0, lanes):
                team.set(total, total + terms[column, lane])
            dots[column, 0] = total
        team.wait(for_operands=True)
        head, tau, factor = _reflection(team, head, team.let(dots[j, 0].real))
        for column in team.shared(0, capacity):
            weights[column, 0] = zero
            with team.when(column < width):
                top = a[j, column]
                dot = team.let(top + factor.conjugate() * dots[column, 0])
                with team.when(column < j):
                    triangle[j, column] = dot
                with team.when(column == j):
                    a[j, j], v[j, j], triangle[j, j] = head, team.constant(1), tau.conjugate()
                with team.when(column > j):
                    weights[column, 0] = weight = team.let(tau.conjugate() * dot)
                    a[j, column] = top - weight
        team.wait()
        following = team.let(smaller(j + 1, width - 1))
        for i in team.shared(j + 1, a.rows):
            row, own, x = row_of(i), team.let(a[i, j] * factor), a[i, following]
            row = [team.let(either(k == j, own, entry - own * weights[k, 0])) for k, entry in enumerate(row)]
            v[i, j] = own
            for k, entry in enumerate(row):
                with team.when((k >= j) & (k < width)):
                    a[i, k] = entry
            with team.when(i > j + 1):
                add_products(team.let(x - own * weights[following, 0]), row)


def _binades(team: Team, sizes: Matrix, powers: Matrix, inverses: Matrix) -> None:
    sizes, powers, inverses = map(team.own_columns, (sizes, powers, inverses))
    for k in team.shared(0, sizes.columns):
        powers[0, k], inverses[0, k] = map(Entry, team.binade(sizes[0, k].size())[:2])


QR = Job(_qr, 1, unrolls_to=5)
RAW_QR = Job(_raw_qr, 1)
REFLECT_PANEL = Job(_reflect_panel, 0, is_panel=True)
BINADES = Job(_binades, 1, chunk=SMALL, is_panel=True)
