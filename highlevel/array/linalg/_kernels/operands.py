"""How a team's kernel reaches the arrays that it is given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...._codegen.expressions import Value, builtin, cast, target_of, variable, vector, where, work_item
from ...._codegen.statements import assign, barrier, declare
from ...._codegen.types import INT, UINT, Type
from .entries import Entry, Subscript
from .team import Matrix, Team


class StridedOperand(NamedTuple):
    start: Value
    batch_stride: Value
    row_stride: Value
    column_stride: Value
    rows: Value
    columns: Value


def _parts(element: Value) -> tuple[Value, ...]:
    return (element.real, element.imag) if element.type.kind == "c" else (element,)


def _joined(type: Type, parts: Sequence[Value]) -> Value:
    return vector(type, parts[0], parts[1] if len(parts) > 1 else 0) if type.kind == "c" else parts[0]


def in_memory(team: Team, operands: Sequence[StridedOperand], first: Value, count: Value) -> list[Matrix]:
    """The matrices where they lie, one for each lane. Lanes beyond the batch repeat its last."""
    numbers = [team.let(builtin("min", first + lane, count - 1)) for lane in range(team.form.lanes)]
    return [_in_memory(team, x, [team.let(x.start + one * x.batch_stride) for one in numbers]) for x in operands]


def _in_memory(team: Team, operand: StridedOperand, starts: list[Value]) -> Matrix:
    element, lanes = target_of(operand.start), len(starts)

    def places(i: Subscript, j: Subscript) -> list[Value]:
        at = i * operand.row_stride + j * operand.column_stride
        at = team.let(at) if lanes > 1 else at
        return [start[at] for start in starts]

    def read(i: Subscript, j: Subscript) -> Entry:
        parts = zip(*map(_parts, places(i, j)), strict=True)
        return team.let(Entry(*[vector(element.part.vector(lanes), *one) if lanes > 1 else one[0] for one in parts]))

    def write(i: Subscript, j: Subscript, value: Entry) -> None:
        parts = team.let(value).parts
        for lane, place in enumerate(places(i, j)):
            team.body.append(assign(place, _joined(element, [one.lane(lane) if lanes > 1 else one for one in parts])))

    # PoCL builds twice as fast when it can see that the loops around barriers run at least once.
    rows, columns = (cast(INT, one) for one in (operand.rows, operand.columns))
    return Matrix(team.let(where(rows > 1, rows, 1)), team.let(where(columns > 1, columns, 1)), read, write)


@contextmanager
def in_registers(
    team: Team, operands: Sequence[StridedOperand], reads: int, first: Value, count: Value
) -> Iterator[list[Matrix]]:
    """Each work-item's own matrices. The first `reads` are loaded before the block, and the others stored after it.

    They pass through local memory, so that neighbouring work-items touch neighbouring addresses of the arrays.
    """
    block, shapes, item = team.form.block, team.form.shapes, team.let(cast(UINT, work_item("local_id")))
    last = team.let(cast(UINT, builtin("min", count - first, block) - 1))
    # One place serves all operands in turn. A real one takes only the first parts of its entries.
    pitch = max(rows * columns for rows, columns in shapes) | 1
    stage = [
        variable(f"stage{part}", team.real.array(block * pitch, local=True)) for part in range(1 + team.is_complex)
    ]
    team.declarations += map(declare, stage)
    team.local_bytes += len(stage) * block * pitch * team.real.size
    kinds = [None if target_of(x.start).kind == "c" else team.real for x in operands]
    tiles = [team.tile(rows, columns, kind) for (rows, columns), kind in zip(shapes, kinds, strict=True)]

    def shares(number: int) -> Iterator[tuple[Value, Value, Entry]]:
        """This work-item's elements of the group's: whether each exists, its place in the array, and on the stage."""
        operand, (rows, columns) = operands[number], shapes[number]
        start = team.let(operand.start + first * operand.batch_stride)
        for step in range(rows * columns):
            whole, rest = divmod(step * block, rows * columns)
            owner, at = team.let((item + rest) / (rows * columns) + whole), team.let((item + rest) % (rows * columns))
            offset = at / columns * operand.row_stride + at % columns * operand.column_stride
            place = start[builtin("min", owner, last) * operand.batch_stride + offset]
            yield owner <= last, place, staged(number, owner, at)

    def staged(number: int, owner: Value, at: Subscript) -> Entry:
        rows, columns = shapes[number]
        return Entry(*[part[owner * (rows * columns | 1) + at] for part in stage[: 1 if kinds[number] else 2]])

    def own(number: int) -> Matrix:
        rows, columns = shapes[number]
        return Matrix(
            rows,
            columns,
            lambda i, j: staged(number, item, i * columns + j),
            lambda i, j, x: team.set(staged(number, item, i * columns + j), x),
        )

    for number in range(reads):
        for _, place, entry in shares(number):
            team.set(entry, Entry(*_parts(team.let(place))))
        team.body.append(barrier())
        team.copy(tiles[number], own(number))
        team.body.append(barrier())
    yield tiles
    for number in range(reads, len(operands)):
        team.copy(own(number), tiles[number])
        team.body.append(barrier())
        for exists, place, entry in shares(number):
            with team.when(exists):
                team.body.append(assign(place, _joined(place.type, entry.parts)))
        team.body.append(barrier())
