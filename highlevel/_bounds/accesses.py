"""What is known of a kernel's accesses before any launch."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._codegen.terms import Facts, Given, Whole
from .._source.parser.tree import CCall, CExpression, CFunction, CStatement
from .._source.parser.types import UNKNOWN, CType, target_of
from .._source.parser.unit import CUnit

OWN, LOST = -1, -2  # origins that are no parameter: the source's own variables, and anywhere


class Pointer(NamedTuple):
    """`origins` has the index of each parameter that it may come from, and `offset` counts bytes from there."""

    origins: frozenset[int]
    offset: Whole


@dataclass(eq=False)
class Access:
    """A read or a write, in one chain of calls.

    `node` is an "object" in memory, an "unaligned" one, an "element" that is counted from a buffer's very start, a
    "pointer" to an object, or the call of a "vector" load or store or of a "copy".
    `obstacle` says why it cannot be checked, if so.
    """

    node: CExpression
    form: str
    pointer: Pointer
    size: Whole
    writes: bool
    facts: Facts
    obstacle: str = ""
    is_repeated: bool = False  # It is inside a loop.
    argument: int = 0  # of a call: which one is the pointer
    stride: int = 0  # of a vector: the elements from one to the next. Of a copy: 1 if it has a stride on this side.


@dataclass(eq=False)
class Visit:
    """A function, as one call reaches it. The same function may need other checks for another call."""

    function: CFunction
    accesses: list[Access] = field(default_factory=list)
    calls: dict[CCall, Visit] = field(default_factory=dict)
    # The loops and backward jumps that a stray read might keep from ending, and whether a group runs each together.
    open_ended: dict[CStatement, bool] = field(default_factory=dict)
    has_barriers: bool = False
    is_shared: bool = False  # It is given no parameter's pointer, and stands for all such calls.


@dataclass(eq=False)
class Survey:
    """All that following a kernel has found."""

    unit: CUnit
    kernel: Visit
    start: Facts
    accesses: list[Access]
    # By key: ("argument", index, offset, size, is_signed), ("is_null", index), or a function's name and an axis.
    givens: dict[tuple[Any, ...], Given]
    computes_axes: bool  # It asks for an id or a size along an axis that is no constant.
    has_atomics: bool  # or accesses that are volatile. With those, one work-item may wait for another.

    def place_of(self, access: Access) -> str:
        file, line = self.unit.reading.places[access.node.start]
        return f"{file}:{line}"

    def space_of(self, parameter: int) -> str:
        return self.target_of(parameter).space

    def target_of(self, parameter: int) -> CType:
        return target_of(self.kernel.function.parameters[parameter].type) or UNKNOWN


class Arguments(NamedTuple):
    """Those of one launch, by the parameter's index."""

    sizes: dict[int, int | None]  # of what pointers point to, in bytes; None for a null pointer
    values: dict[int, bytes]  # Any other may have any value.
    ranges: dict[int, tuple[int, int]]  # of integers among those, in place of their values


class Site(NamedTuple):
    """A check, as an error tells of it."""

    place: str
    parameter: int
    writes: bool


class Limit(NamedTuple):
    """A number that a check compares with: at how many places so many bytes fit into a parameter's buffer."""

    parameter: int
    size: int
    step: int  # the bytes from one place to the next

    @property
    def name(self) -> str:
        return f"limit{self.parameter}_{self.size}_{self.step}"

    def within(self, room: int) -> int:
        return max((room - self.size) // self.step + 1, 0)
