"""Typed statements."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from .expressions import Value, as_value, call, cast, target_of, variable
from .types import UINT, VOID, Type


class Instruction(NamedTuple):
    """A statement. One of the kind "break" or "continue" has nothing else, and the functions below make the others."""

    kind: str
    values: tuple[Value, ...] = ()
    bodies: tuple[tuple[Instruction, ...], ...] = ()
    word: str = ""  # an assignment's operator, "const " for a declaration, or the whole line of a "text"


Instructions: TypeAlias = "Instruction | Value | Iterable[Instructions]"  # A value is a call, whose result is dropped.


class Body(list[Instructions]):
    """Statements that are being written."""

    def let(self, name: str, value: Value, type: Type | None = None, const: bool = True) -> Value:
        """Declare a variable, by default of its value's type, and give it."""
        self.append(declare(made := variable(name, type or value.type), value, const))
        return made


def flat(body: Instructions) -> tuple[Instruction, ...]:
    if isinstance(body, Value):
        return (Instruction("call", (body,)),)
    return (body,) if isinstance(body, Instruction) else tuple([one for part in body for one in flat(part)])


def declare(name: Value, value: Value | float | None = None, const: bool = False) -> Instruction:
    values = (name,) if value is None else (name, _fitted(value, name.type))
    return Instruction("declare", values, word="const " * (const and not name.type.target))


def assign(target: Value, value: Value | float, operator: str = "=") -> Instruction:
    """To a variable, a member, or an element in memory."""
    return Instruction("assign", (target, _fitted(value, target.type)), word=operator)


def _fitted(value: Value | float, type: Type) -> Value:
    """C converts a scalar, and copies it to all lanes, but converts no vector."""
    value = as_value(value, type)
    if value.type.width > 1 and value.type.name != type.name:
        raise TypeError(f"{value.type.name} cannot be assigned to {type.name}")
    return value


def store(pointer: Value, value: Value, aligned: bool = False) -> Instructions:
    """The reverse of `load`."""
    type = target_of(pointer).vector(value.type.width)
    if aligned:
        return assign(cast(type.pointer(), pointer)[0], value)
    return call(f"vstore{type.width}", VOID, _fitted(value, type), 0, pointer)


def if_(condition: Value, then: Instructions, otherwise: Instructions = ()) -> Instruction:
    return Instruction("if", (condition,), (flat(then), flat(otherwise)))


def loop(counter: Value, start: Value | int, end: Value | int, step: Value | int, body: Instructions) -> Instruction:
    """Declare a counter, and run the body for each of its values below `end`."""
    first, following = declare(counter, start), assign(counter, step, "+=")
    return Instruction("for", (counter < end,), ((first,), (following,), flat(body)))


def return_(*value: Value) -> Instruction:
    return Instruction("return", value)


def barrier(space: str = "local") -> Value:
    return call("barrier", VOID, variable(f"CLK_{space.upper()}_MEM_FENCE", UINT))
