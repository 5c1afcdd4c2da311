"""From the typed tree's statements to C's."""

from __future__ import annotations

import dataclasses
import functools
import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from ..._codegen.expressions import Value, as_value, call, cast, variable, where
from ..._codegen.printer import Printer
from ..._codegen.statements import Instruction, assign, if_
from ..._codegen.types import INT, LONG, UINT, VOID
from ...array._core.dtypes import FLOAT16, FLOAT32, DType, c_type
from ...array._core.shapes import c_strides
from .._faults import PythonLine
from .._tree import Doubt, Expr, Stmt, Storage
from .expressions import Addressing, ExpressionLowering, Identifiers
from .jumps import END, block, goto

FOREVER = as_value(1, INT)
BARRIER = Instruction("call", (call("barrier", VOID, variable("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE", UINT)),))


def counting(
    counter: Value, start: Value | int, goes_on: Value, step: Value | int, body: Sequence[Instruction]
) -> Instruction:
    return Instruction("for", (goes_on,), ((assign(counter, start),), (assign(counter, step, "+="),), tuple(body)))


def is_remark(statement: Instruction) -> bool:
    return statement.kind == "text" and statement.word.startswith(("//", "#"))


class StatementLowering(ExpressionLowering):
    """`names_lines` gives the compiler the Python lines, for the sanitizer's reports."""

    def __init__(self, doubts: Collection[Doubt], checks: bool, identifiers: Identifiers, names_lines: bool) -> None:
        super().__init__(doubts, checks, identifiers)
        self.own: dict[Storage, Addressing] = {}
        self.conditions: dict[Value, PythonLine] = {}  # the line of each `if`
        self._labels: dict[Stmt | None, str] = {None: END}
        self._line: PythonLine | None = None
        self._names_lines = names_lines

    def addressing(self, storage: Storage) -> Addressing:
        return self.own[storage]

    def statements(self, body: Sequence[Stmt]) -> None:
        for statement in body:
            line = statement.line
            if statement.kind not in ("block", "leave") and not (
                statement.kind == "set" and statement.values[0].kind == "merged"
            ):
                if line != self._line:
                    self.emit(_comment(line))
                if self._names_lines:
                    self.emit(Instruction("text", word=f'#line {line.number} "{_escaped(line.file)}"'))
                self._line = line
            getattr(self, f"_do_{statement.kind}")(statement)

    def lowered(self, body: Sequence[Stmt]) -> list[Instruction]:
        with self.apart() as made:
            self.statements(body)
        return made

    def _do_set(self, statement: Stmt) -> None:
        value = self.value(statement.values[1])
        self.emit(assign(self.variable(statement.values[0]), value))

    def _do_store(self, statement: Stmt) -> None:
        self.store(statement.values[0], self.value(statement.values[1]))

    def _do_evaluate(self, statement: Stmt) -> None:
        for value in statement.values:
            self.value(value)

    def _do_barrier(self, statement: Stmt) -> None:
        self.emit(BARRIER)

    def _do_if(self, statement: Stmt) -> None:
        condition = self.condition(statement.values[0])
        self.conditions[condition] = statement.line
        self.emit(if_(condition, *map(self.lowered, statement.bodies)))

    def _do_block(self, statement: Stmt) -> None:
        label = self._labels[statement] = f"after{len(self._labels)}"
        self.emit(block(label, self.lowered(statement.bodies[0])))

    def _do_leave(self, statement: Stmt) -> None:
        self.emit(goto(self._labels[statement.detail]))

    def _do_loop(self, statement: Stmt) -> None:
        self.emit(Instruction("while", (FOREVER,), (tuple(self.lowered(statement.bodies[0])),)))

    def _do_range(self, statement: Stmt) -> None:
        may_fall, may_be_wide = map(self.is_doubtful, statement.detail)
        type = LONG if may_be_wide else INT
        start, stop, step = (self.simple(cast(type, self.value(one))) for one in statement.values[1:])
        counter = self.variables[statement.values[0]] = self.new_variable(statement.values[0].detail, type)
        if (fixed := statement.values[3]).kind == "constant":
            goes_on, step = (
                counter < stop if fixed.detail > 0 else counter > stop,
                as_value(fixed.detail, LONG if abs(fixed.detail) >> 30 else INT),
            )
        else:
            goes_on = (step > 0) & (counter < stop) | (step < 0) & (counter > stop) if may_fall else counter < stop
        self.emit(counting(counter, start, goes_on, step, self.lowered(statement.bodies[0])))

    def _do_create(self, statement: Stmt) -> None:
        storage = statement.detail
        type, count = c_type(storage.dtype), math.prod(storage.shape)
        if storage.space == "local" and type.size < 4:  # An atomic changes the whole word that an element is in.
            count, type = -(-count // 4) * 4, type._replace(name=f"__attribute__((aligned(4))) {type.name}")
        array = self.new_variable(storage.name, type.array(count, local=storage.space == "local"))
        array = dataclasses.replace(array, type=array.type._replace(target=c_type(storage.dtype)))
        self.own[storage] = Addressing(array, c_strides(storage.shape))
        if storage.space == "private":
            at, zero = self.new_variable("at", INT), self.value(Expr("constant", storage.dtype, detail=0))
            self.emit(counting(at, 0, at < count, 1, [assign(array[at], zero)]))

    def _do_print(self, statement: Stmt) -> None:
        pattern, arguments, exprs = "", list[str](), iter(statement.values)
        for piece in statement.detail:
            if isinstance(piece, str):
                pattern += piece.replace("%", "%%")
                continue
            expr = next(exprs)
            expr = Expr("cast", FLOAT32, (expr,)) if expr.dtype == FLOAT16 else expr
            text, values = _conversion(piece[0], expr.dtype, self.simple(self.value(expr), c_type(expr.dtype)))
            pattern += text
            arguments += map(Printer().text, values)
        listed = ", ".join([f'"{_escaped(pattern)}"', *arguments])
        self.emit(Instruction("text", word=f"printf({listed});"))


def _conversion(specification: str, dtype: DType, value: Value) -> tuple[str, list[Value]]:
    """For `printf`. A float gets the digits that its type always keeps, since C cannot find the shortest."""
    real = f".{np.finfo(dtype).precision}g" if dtype.kind in "fc" else ""
    if dtype.kind == "c":
        return f"(%{real}%+{real}j)", [value.real, value.imag]
    if dtype.kind == "f":
        return f"%{specification or real}", [value]
    if dtype.kind == "b" and not specification:
        # Not every driver prints a string that is chosen at run time. A zero with no digits is nothing.
        letters = [
            where(value != 0, as_value(ord(one), INT), ord(other)) for one, other in zip("Tru", "als", strict=True)
        ]
        return "%.0X%c%c%ce", [where(value != 0, as_value(0, INT), 0xF), *letters]
    letter = specification[-1:] if specification[-1:] in ("x", "X") else "u" if dtype.kind == "u" else "d"
    return f"%{specification[:-1]}l{letter}", [cast(LONG, value)]


def _escaped(text: str) -> str:
    plain = {10: "\\n", 9: "\\t"}
    return "".join(
        plain.get(byte) or (chr(byte) if 32 <= byte < 127 and chr(byte) not in '\\"?' else f"\\{byte:03o}")
        for byte in text.encode(errors="replace")
    )


@functools.lru_cache(maxsize=256)
def _comment(line: PythonLine) -> Instruction:
    """Nothing in it may continue onto the next line, as a backslash or a trigraph would."""
    return Instruction("text", word="// " + re.sub(r"[^ -~]|\\|\?(?=\?)", " ", line.text).rstrip())
