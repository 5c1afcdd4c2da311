"""From the typed tree's statements to C's. A jump is a "goto" out of a "block" until `tidied` finds better."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from .._codegen.expressions import Value, as_value, call, cast, variable, where
from .._codegen.printer import Printer
from .._codegen.statements import Instruction, assign, if_
from .._codegen.types import INT, LONG, UINT, VOID
from ..array._core.dtypes import FLOAT16, FLOAT32, DType, c_type
from ._faults import PythonLine
from ._lowering import Addressing, ExpressionLowering, Identifiers, comment, packed_strides
from ._tree import Doubt, Expr, Stmt, Storage

END = "done"  # the label of the outermost block
_RETURN = "the end of the function"
FOREVER = as_value(1, INT)
BARRIER = Instruction("call", (call("barrier", VOID, variable("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE", UINT)),))


def goto(label: str) -> Instruction:
    return Instruction("goto", word=label)


def block(label: str, body: Sequence[Instruction]) -> Instruction:
    return Instruction("block", (), (tuple(body),), label)


def counting(
    counter: Value, start: Value | int, goes_on: Value, step: Value | int, body: Sequence[Instruction]
) -> Instruction:
    return Instruction("for", (goes_on,), ((assign(counter, start),), (assign(counter, step, "+="),), tuple(body)))


def walk(body: Iterable[Instruction]) -> Iterator[Instruction]:
    for statement in body:
        yield statement
        for part in statement.bodies:
            yield from walk(part)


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
                    self.emit(comment(line))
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
        self.own[storage] = Addressing(array, 0, packed_strides(storage.shape))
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


def tidied(body: Sequence[Instruction]) -> list[Instruction]:
    """The statements of a function, with `break`, `continue` and `return` for the jumps that these can make."""
    return _Tidying().run(body, {_RETURN}, set(), set())


class _Tidying:
    def __init__(self) -> None:
        self._used: set[str] = set()
        self._same: dict[str, set[str]] = {}  # for each label, those that are at the same place

    def run(
        self, body: Sequence[Instruction], ends: set[str], breaks: set[str], continues: set[str]
    ) -> list[Instruction]:
        """Each set has the labels that are reached that way: by running off the end, by `break`, and by `continue`."""
        made: list[Instruction] = []
        for position, statement in enumerate(body):
            following = body[position + 1] if position + 1 < len(body) else None
            after = ends if following is None else self._at(following.word) if following.kind == "goto" else set()
            kind, word = statement.kind, statement.word
            if kind == "block":
                self._same[word] = {word, *after}
                made += self.run(statement.bodies[0], self._same[word], breaks, continues)
                made += [Instruction("text", word=f"{word}:;")] * (word in self._used)
            elif kind == "goto":
                labels = self._at(word)
                if labels & ends:
                    break
                plain = (
                    "return"
                    if _RETURN in labels
                    else "break"
                    if labels & breaks
                    else "continue"
                    if labels & continues
                    else ""
                )
                self._used |= set() if plain else {word}
                made.append(Instruction(plain) if plain else Instruction("goto", (variable(word, VOID),)))
                break
            elif kind == "if":
                then, otherwise = (self.run(one, after, breaks, continues) for one in statement.bodies)
                condition = statement.values[0]
                made += [if_(condition, then, otherwise)] if then else [if_(~condition, otherwise)] if otherwise else []
            elif kind in ("for", "while"):
                made.append(self._loop(statement, after))
            else:
                made.append(statement)
        return made

    def _at(self, label: str) -> set[str]:
        return self._same.get(label, {label})

    def _loop(self, loop: Instruction, after: set[str]) -> Instruction:
        again = {f"again{id(loop)}"}
        body, values = self.run(loop.bodies[-1], again, after, again), loop.values
        if loop.kind == "while" and body and [[x.kind for x in part] for part in body[0].bodies] == [["break"], []]:
            leaves = body.pop(0).values[0]
            values = (leaves.operands[0] if leaves.kind == "unary" else ~leaves,)
        return loop._replace(values=values, bodies=(*loop.bodies[:-1], tuple(body)))
