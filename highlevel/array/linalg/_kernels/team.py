"""Writing a kernel in which a team of work-items works on one matrix of a batch.

An algorithm says which of its loops the team may share, and where the team must wait. It then takes three forms:

- On a GPU the team is a work-group, and the matrix is in local memory.
- For very many tiny matrices the team is one work-item. The sizes are constants and the loops are written out, so the
  matrix is in registers.
- On a processor the team is one work-item too, and each number is a vector with a lane for each of several matrices.

So an algorithm never branches on a matrix's values. It chooses between values instead.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from ...._codegen.expressions import Value, as_value, atomic, builtin, call, cast, convert, variable, vector, work_item
from ...._codegen.statements import Body, Instructions, assign, declare, if_, loop
from ...._codegen.types import INT, UINT, VOID, Type, signed
from .entries import Entry, Subscript, either

_Named = TypeVar("_Named", Entry, Value, Value | int)
FLAG = variable("failed", UINT.pointer())
_LOCAL_FENCE, _GLOBAL_FENCE = (variable(f"CLK_{space}_MEM_FENCE", UINT) for space in ("LOCAL", "GLOBAL"))


class TeamForm(NamedTuple):
    """All that a kernel is specialised by, besides its dtypes."""

    members: int  # the work-items of a team
    block: int
    lanes: int
    capacity: int  # the most rows and columns of a tile
    shapes: tuple[tuple[int, ...], ...] = ()  # those of the operands, if they are constants


@dataclass(frozen=True, eq=False)
class Matrix:
    """A matrix in a kernel, wherever it lies. `matrix[i, j]` reads and writes an entry."""

    rows: Subscript
    columns: Subscript
    read: Callable[[Subscript, Subscript], Entry]
    write: Callable[[Subscript, Subscript, Entry], None]

    def __getitem__(self, at: tuple[Subscript, Subscript]) -> Entry:
        return self.read(*at)

    def __setitem__(self, at: tuple[Subscript, Subscript], value: Entry) -> None:
        self.write(*at, value)

    def corner(self, rows: Subscript, columns: Subscript) -> Matrix:
        return Matrix(rows, columns, self.read, self.write)

    def transposed(self) -> Matrix:
        return Matrix(self.columns, self.rows, lambda i, j: self.read(j, i), lambda i, j, x: self.write(j, i, x))


class Team:
    """The body of a kernel. A Python loop over `steps`, `shared` or `cells` writes a loop."""

    def __init__(self, form: TeamForm, element: Type, settings: Value) -> None:
        self.form, self.settings = form, settings
        self.is_complex, self.real = element.kind == "c", element.part.vector(form.lanes)
        self.local_bytes = 0
        self.declarations, self.body = Body(), Body()
        self._numbers = itertools.count()
        self.member: Subscript = self.let(cast(INT, work_item("local_id"))) if form.members > 1 else 0
        self.chunk: Subscript = 0  # which of the chunks of a wide operand's columns is this team's

    # Values

    def constant(self, number: float) -> Entry:
        return Entry(as_value(number, self.real))

    def let(self, value: _Named) -> _Named:
        """Compute something once, at this point."""
        if isinstance(value, Entry):
            return Entry(*[self.let(part) for part in value.parts])
        return self.body.let(f"v{next(self._numbers)}", value) if isinstance(value, Value) else value

    def variable(self, first: Value) -> Value:
        return self.body.let(f"v{next(self._numbers)}", first, const=False)

    def accumulator(self, first: float = 0) -> Entry:
        """A variable for an entry."""
        return Entry(*[self.variable(as_value(part, self.real)) for part in (first, 0)[: 1 + self.is_complex]])

    def set(self, target: Entry | Value, value: Entry | Value) -> None:
        target, value = (one if isinstance(one, Entry) else Entry(one) for one in (target, value))
        parts = (self.let(value) if value.imag is not None else value).like(target).parts  # One may use the other.
        self.body += [assign(*pair) for pair in zip(target.parts, parts, strict=True)]

    def as_real(self, index: Subscript) -> Value:
        """An index that can differ from lane to lane."""
        if not isinstance(index, Value):
            return as_value(index, self.real)
        return vector(self.real, cast(self.real.lane, index)) if self.form.lanes > 1 else cast(self.real, index)

    def binade(self, size: Value) -> tuple[Value, Value, Value]:
        """A power of two near a size, its reciprocal and its exponent. Both are normal numbers, so scaling is exact."""
        digits, bias = (23, 127) if self.real.size == 4 else (52, 1023)
        bits = convert(signed(self.real.size), size, "as_{}")
        biased = self.let(builtin("clamp", bits >> digits, 1, 2 * bias - 1))
        power, inverse = (self.let(convert(self.real, one << digits, "as_{}")) for one in (biased, 2 * bias - biased))
        return power, inverse, biased - bias

    def quotient(self, a: Entry, b: Entry) -> Entry:
        """It is exactly 1 for equal numbers, so that equal rows make a matrix exactly singular."""
        if b.imag is None:
            return self.let(a / b.real)
        inverse = self.binade(b.size())[1]
        top, bottom = self.let(a.like(b) * inverse), self.let(b * inverse)
        # Each product is rounded by itself.
        (rr, ri), (ir, ii), (br, _), (_, bi) = (
            [self.let(x * y) for y in bottom.parts] for x in (*top.parts, *bottom.parts)
        )
        return self.let(Entry(rr + ii, ir - ri) / self.let(br + bi))

    def tile(self, rows: Subscript, columns: Subscript, type: Type | None = None, padding: int = 1) -> Matrix:
        """A matrix in fast memory that the team shares. It holds entries, unless another type is given."""
        height, width = (self.form.capacity if isinstance(one, Value) else one for one in (rows, columns))
        # The padding spreads a column over the memory's banks.
        pitch = width if self.form.shapes or width == 1 else width + padding
        kind = (type or self.real).array(height * pitch, local=self.form.members > 1)
        arrays = [variable(f"tile{next(self._numbers)}", kind) for _ in range(1 + (self.is_complex and not type))]
        self.declarations += map(declare, arrays)
        self.local_bytes += len(arrays) * kind.length * (type or self.real).size * (self.form.members > 1)

        def place(i: Subscript, j: Subscript) -> Entry:
            return Entry(*[array[i * pitch + j] for array in arrays])

        return Matrix(rows, columns, place, lambda i, j, value: self.set(place(i, j), value))

    def copy(self, target: Matrix, source: Matrix) -> None:
        for i, j in self.cells(0, target.rows, 0, target.columns):
            target[i, j] = source[i, j]

    def loaded(self, source: Matrix) -> Matrix:
        self.copy(tile := self.tile(source.rows, source.columns), source)
        return tile

    def identity(self, tile: Matrix) -> Matrix:
        for i, j in self.cells(0, tile.rows, 0, tile.columns):
            tile[i, j] = either(i == j, self.constant(1), self.constant(0))
        return tile

    def own_columns(self, wide: Matrix, most: int = 0) -> Matrix:
        """This team's chunk of an operand with any number of columns. By default it fills a tile."""
        if self.form.shapes:
            return wide
        most = most or self.form.capacity
        first = self.let(self.chunk * most)
        count = self.let(builtin("min", wide.columns - first, most))
        return Matrix(wide.rows, count, lambda i, j: wide[i, first + j], lambda i, j, x: wide.write(i, first + j, x))

    # Control

    @contextmanager
    def _inside(self, statement: Callable[[Body], Instructions]) -> Iterator[None]:
        outer, self.body = self.body, Body()
        yield
        outer.append(statement(self.body))
        self.body = outer

    def steps(self, start: Subscript, end: Subscript, step: Subscript = 1) -> Iterator[Subscript]:
        """A loop that each member runs whole."""
        if self.form.shapes and isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
            yield from range(start, end, step)
            return
        counter = variable(f"i{next(self._numbers)}", INT)
        with self._inside(lambda body: loop(counter, start, end, step, body)):
            yield counter

    def shared(self, start: Subscript, end: Subscript) -> Iterator[Subscript]:
        """A loop whose steps are independent, and are dealt out to the members."""
        return self.steps(start + self.member, end, self.form.members)

    def shared_down(self, start: Subscript, end: Subscript, across: int) -> Iterator[Subscript]:
        """The outer of two shared loops, for which the members stand in rows of `across`."""
        row = self.member / across if isinstance(self.member, Value) else 0
        return self.steps(start + row, end, self.form.members // across)

    def shared_across(self, start: Subscript, end: Subscript, across: int) -> Iterator[Subscript]:
        """The inner one."""
        return self.steps(start + self.member % across, end, across)

    def cells(
        self, top: Subscript, bottom: Subscript, left: Subscript, right: Subscript
    ) -> Iterator[tuple[Subscript, Subscript]]:
        """Both at once."""
        across = min(self.form.members, self.form.capacity)
        return ((i, j) for i in self.shared_down(top, bottom, across) for j in self.shared_across(left, right, across))

    @contextmanager
    def when(self, condition: Value | bool) -> Iterator[None]:
        """A branch on indices. It must hold no `wait`."""
        if isinstance(condition, Value):
            with self._inside(lambda body: if_(condition, body)):
                yield
        else:
            with self._inside(lambda body: body if condition else ()):
                yield

    def wait(self, *, for_operands: bool = False) -> None:
        """Let all members see what the others wrote to tiles, and to the operands if that is asked for."""
        if self.form.members > 1:
            self.body.append(call("barrier", VOID, _LOCAL_FENCE | _GLOBAL_FENCE if for_operands else _LOCAL_FENCE))

    def in_any_lane(self, condition: Value) -> Value:
        return call("any", INT, condition) if condition.type.width > 1 else condition

    def fail_if(self, condition: Value) -> None:
        """Tell the host to raise an error. The kernel goes on."""
        self.body.append(if_(self.in_any_lane(condition), atomic("or", FLAG, 1)))

    def setting(self, number: int) -> Value:
        """An integer that the host gives with the launch."""
        return cast(INT, self.settings[number])
