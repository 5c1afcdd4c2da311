"""The typed tree that inference makes of a kernel, with its helpers in place.

Each variable is set in one place, but for a `merged` one, which is set at the end of each way that leads to a meeting.
An expression has no effects, but for its checks and for the statements of an "after".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..array._core.dtypes import BOOL, INT64, DType
from ._faults import PythonLine


@dataclass(eq=False)
class Doubt:
    """Something that holds in most launches. Where it is not proven, the kernel takes care at run time.

    With an `error` it is a check, whose `message` may show a `{value}` and a `{limit}`. Without, it only
    allows quicker code.
    """

    line: PythonLine
    error: type[Exception] | None = None
    message: str = ""


@dataclass(eq=False)
class Storage:
    """An array: an argument, which has its `number` among them, or one of the kernel's own, which has a `shape`."""

    name: str
    dtype: DType
    rank: int
    space: str = "global"
    number: int = -1
    shape: tuple[int, ...] = ()
    row_line: PythonLine | None = None  # the first that takes a row or a column of it

    @property
    def has_fields(self) -> bool:
        """If so, its strides count bytes and not elements."""
        return self.dtype.names is not None


class ElementPlace(NamedTuple):
    """Where an element is, given an index for each axis of the storage and then of a field."""

    storage: Storage
    byte: int = 0  # where the field starts
    strides: tuple[int, ...] = ()  # of the field's own axes, in bytes


@dataclass(eq=False, slots=True)
class Expr:
    """An expression. For each kind, its operands and its `detail` are these.

    constant: none; the number.
    variable, merged: none; the name in Python.
    input: none; ("number", n) or ("length", n, axis) of an argument, or ("global_id", axis) and its like.
    apply: the operands; an `Operation`. A doubt says that plain C computes the mathematical result.
    cast: the value.
    choice: a condition, and two values, of which one is evaluated.
    after: the value; the statements that come first.
    element: the indices; an `ElementPlace`.
    index: an index and a length. The doubts are that it is not negative, and that it is in range.
    within: the value; its least and its most, which are in doubt.
    provided: the value, and a condition that is in doubt.
    shortcut: an integer, a quick value and a careful one; the least and the most for the quick one, in doubt.
    """

    kind: str
    dtype: DType
    operands: tuple[Expr, ...] = ()
    detail: Any = None
    doubts: tuple[Doubt, ...] = ()

    @property
    def is_variable(self) -> bool:
        return self.kind in ("variable", "merged")


@dataclass(eq=False, slots=True)
class Stmt:
    """A statement. For each kind, its expressions, its bodies and its `detail` are these.

    set: a variable and its value.
    store: an element and its value.
    update: an element and an operand; the same as a plain store; the `Operation`. It is `+=` or the like in a grid.
        If the result must fit, a variable for the old value and the checked result follow the operand.
    atomic: an element, its operands, and the variable for the old value; none; the `Operation`.
    evaluate: values, for the sake of their checks.
    print: the values; none; the format.
    if: the condition; two bodies.
    range: a counter, its start, stop and step; the body; the doubts that the step is positive, and that 32 bits do.
    loop: none; a body that is repeated until it is left.
    block: none; a body.
    leave: none; none; the block at whose end it goes on, or None to end the work-item.
    grid: the lengths; the body; the variables of a step's indices.
    create: none; none; a `Storage` of the kernel's own.
    barrier: nothing.
    """

    kind: str
    line: PythonLine
    values: tuple[Expr, ...] = ()
    bodies: tuple[list[Stmt], ...] = ()
    detail: Any = field(default=None, repr=False)


def constant(value: Any, dtype: DType = INT64) -> Expr:
    return Expr("constant", dtype, detail=value)


TRUE, FALSE, ZERO = constant(True, BOOL), constant(False, BOOL), constant(0)


def parts_of(roots: Iterable[Expr]) -> Iterator[Expr]:
    waiting = list(roots)
    while waiting:
        yield (one := waiting.pop())
        waiting += one.operands


def bodies_of(statement: Stmt) -> list[list[Stmt]]:
    return [*statement.bodies, *(one.detail for one in parts_of(statement.values) if one.kind == "after")]


def statements_in(body: Iterable[Stmt]) -> Iterator[Stmt]:
    for statement in body:
        yield statement
        for inner in bodies_of(statement):
            yield from statements_in(inner)


def drop_unused(body: list[Stmt]) -> None:
    """Inference merges every variable where ways meet, though most are never read again."""
    everything = list(statements_in(body))
    sets: dict[Expr, list[Stmt]] = {}
    needed: list[Stmt] = []
    for one in everything:
        is_idle = one.kind == "set" and not any(_may_act(part) for part in parts_of(one.values))
        (sets.setdefault(one.values[0], []) if is_idle else needed).append(one)
    for one in needed:  # The list grows.
        for part in parts_of(one.values):
            needed += sets.pop(part, ())
    unused = {one for group in sets.values() for one in group}
    for inner in [body, *(inner for one in everything for inner in bodies_of(one))]:
        inner[:] = [one for one in inner if one not in unused]


def _may_act(part: Expr) -> bool:
    return part.kind == "after" or any(doubt.error for doubt in part.doubts)
