"""A kernel's parameters: a pointer for each array, and one struct with all numbers, offsets, lengths and strides."""

from __future__ import annotations

from collections.abc import Collection

from ..._codegen.expressions import Value, cast, variable, vector, work_item
from ..._codegen.statements import declare
from ..._codegen.types import BOOLEAN, LONG, Type
from ...array._core.dtypes import c_type
from .._translation import Translation
from .._tree import Doubt, Expr, Storage
from .expressions import Addressing, Identifiers
from .statements import StatementLowering


class ArgumentLowering(StatementLowering):
    """`units` are the arrays whose last axis has no gaps. A struct beyond the `argument_bytes` comes in a buffer."""

    def __init__(
        self,
        translation: Translation,
        doubts: Collection[Doubt],
        units: Collection[int],
        checked: bool,
        argument_bytes: int,
        names_lines: bool,
    ) -> None:
        super().__init__(doubts, checked, Identifiers(), names_lines)
        self._translation, self._units = translation, units
        self._inputs: dict[str, Value] = {}
        self._addressings: dict[Storage, Addressing] = {}
        self._names = [self.identifiers.new(x.name if isinstance(x, Storage) else x[0]) for x in translation.leaves]
        self._pointers = {one: self._pointer(one) for one in translation.arrays}
        type = Type("hl_arguments", members=tuple(self._members()))
        by_value = _struct_size(translation) + 8 * len(translation.arrays) + 16 <= argument_bytes
        struct = variable("hl", type if by_value else type.pointer(const=True))
        self._values = struct if by_value else struct[0]
        self.parameters = [*self._pointers.values(), struct]

    def _pointer(self, storage: Storage) -> Value:
        type = BOOLEAN._replace(kind="u") if storage.has_fields else c_type(storage.dtype)
        return variable(self._names[storage.number], type.pointer(const=storage not in self._translation.found.written))

    def _members(self) -> list[tuple[str, Type]]:
        """What changes from call to call comes first. Each member fills whole words."""
        first, rest = list[tuple[str, Type]](), list[tuple[str, Type]]()
        for name, leaf in zip(self._names, self._translation.leaves, strict=True):
            if isinstance(leaf, Storage):
                first.append((f"{name}offset", LONG))
                rest += [(f"{name}{what}{axis}", LONG) for what in ("length", "stride") for axis in range(leaf.rank)]
            else:
                type = c_type(leaf[1])
                is_word = type.size == type.part.size == 8
                first.append((name, type if is_word else type.part.array(max(type.size, 8) // type.part.size)))
        return [*first, *rest] or [("nothing", LONG)]

    def _named(self, name: str, value: Value) -> Value:
        if name not in self._inputs:
            self._inputs[name] = variable(name, value.type)
            self.declarations.insert(len(self._inputs) - 1, declare(self._inputs[name], value, const=True))
        return self._inputs[name]

    def member(self, number: int, what: str) -> Value:
        name = self._names[number] + what
        return self._inputs[name] if name in self._inputs else self._named(name, self._values.member(name))

    def input(self, expr: Expr) -> Value:
        what, number, *axis = expr.detail
        if what == "length":
            return self.member(number, f"length{axis[0]}")
        if what != "number":
            return cast(LONG, work_item(what, number))
        member, type = self._values.member(self._names[number]), c_type(expr.dtype)
        value = vector(type, member[0], member[1]) if type.kind == "c" else member[0] if member.type.length else member
        return self._named(self._names[number], value)

    def addressing(self, storage: Storage) -> Addressing:
        if storage.space != "global":
            return super().addressing(storage)
        if storage not in self._addressings:
            self._addressings[storage] = self._addressing(storage)
        return self._addressings[storage]

    def _addressing(self, storage: Storage) -> Addressing:
        is_unit, number = storage.number in self._units and storage.rank > 0, storage.number
        strides: list[Value | int] = [self.member(number, f"stride{axis}") for axis in range(storage.rank - is_unit)]
        strides += [storage.dtype.itemsize if storage.has_fields else 1] * is_unit
        name = self._names[number]
        start = self._named(f"{name}at", self._pointers[storage] + self._values.member(f"{name}offset"))
        return Addressing(start, tuple(strides))


def _struct_size(translation: Translation) -> int:
    sizes = [8 + 16 * one.rank if isinstance(one, Storage) else max(one[1].itemsize, 8) for one in translation.leaves]
    return max(sum(sizes), 8)
