"""Trees as OpenCL C. An expression is printed without recursion, so it may be of any depth."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._errors import ArgumentError
from .expressions import Needs, Value, as_value, call, is_condition
from .statements import Instruction, Instructions, flat
from .types import Type, values_of

_LEVELS = ("?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "prefix", "postfix")
_RANK = {symbol: rank for rank, level in enumerate(_LEVELS) for symbol in level.split()}
_BITWISE = ("|", "^", "&", "<<", ">>")
_INDENT, _WIDTH = "    ", 100
# The start of a program. Contraction is off, so that a fused expression rounds like the unfused one.
PREAMBLE = "#pragma OPENCL FP_CONTRACT OFF\n#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"


class Definition(NamedTuple):
    """A function or a kernel. A call of it brings its text into the caller's, and `str()` is a whole program."""

    name: str
    returns: Type
    parameters: tuple[Value, ...]
    needs: Needs  # The last is itself.

    def __call__(self, *arguments: Value | float) -> Value:
        values = [as_value(one, wanted.type) for one, wanted in zip(arguments, self.parameters, strict=True)]
        return call(self.name, self.returns, *values, needs=self.needs)

    def __str__(self) -> str:
        return "\n\n".join(text for _, text in self.needs)


def define(
    name: str, returns: Type, parameters: Sequence[Value], body: Instructions | None, how: str = ""
) -> Definition:
    """`how` is "__kernel ", "static " or the like. No body gives a prototype."""
    printer = Printer()
    listed = ", ".join(printer.declaration(one.type, one.value) for one in parameters) or "void"
    head = f"{how}{printer.declaration(returns, name)}({listed})"
    lines = _wrapped(f"{head};") if body is None else [*_wrapped(f"{head} {{"), *printer.lines(body, _INDENT), "}"]
    printer.need([(name, "\n".join(lines))])
    return Definition(name, returns, tuple(parameters), tuple(printer.needs.items()))


def with_macros(macros: Mapping[str, object], texts: Iterable[str], end_them: bool = False) -> str:
    """Handwritten C after its macros, and before those the definitions that they need. `Printer.macro` prints each."""
    printer = Printer()
    lines = [f"#define {head} {printer.macro(value)}" for head, value in macros.items()]
    ends = [f"#undef {head.partition('(')[0]}" for head in macros if end_them]
    return "\n".join([*printer.needs.values(), *lines, *texts, *ends])


class Printer:
    """It notes the definitions that its text needs."""

    def __init__(self) -> None:
        self.needs: dict[str, str] = {}

    def need(self, definitions: Iterable[tuple[str, str]]) -> None:
        for name, text in definitions:
            if self.needs.setdefault(name, text) != text:
                raise ArgumentError(f"two different functions are named {name}")

    def macro(self, value: object) -> str:
        """A macro's text. A type or a function gives its name, and a number or a string stands for itself."""
        if isinstance(value, list):  # Parameters, before others that are written out.
            return "".join(f"{self.declaration(one.type, one.value)}, " for one in value)
        if isinstance(value, dict):  # The members of a struct.
            return " ".join(f"{self.declaration(type, name)};" for name, type in value.items())
        if isinstance(value, Definition):
            self.need(value.needs)
        if isinstance(value, Value):
            return self.text(value) if _rank(value) == _RANK["postfix"] else f"({self.text(value)})"
        return value.name if isinstance(value, (Type, Definition)) else str(value)

    def declaration(self, type: Type, name: str) -> str:
        if (inner := type.target or type).members:
            members = "".join(f"{_INDENT}{self.declaration(one, key)};\n" for key, one in inner.members)
            self.need([(inner.name, f"typedef struct {{\n{members}}} {inner.name};")])
        return f"{type.name}{'' if type.name.endswith('*') else ' '}{name}{f'[{type.length}]' if type.length else ''}"

    def lines(self, body: Instructions, indent: str = "") -> list[str]:
        return [line for statement in flat(body) for line in self._statement(statement, indent)]

    def _statement(self, statement: Instruction, indent: str, lead: str = "") -> list[str]:
        kind, values, bodies, word = statement
        if kind == "text":
            return [indent + word]
        if not bodies:
            return _wrapped(f"{self._simple(statement)};", indent)
        head = "".join(map(self.text, values))
        if kind == "for":
            head = "; ".join(["".join(map(self._simple, bodies[0])), head, "".join(map(self._simple, bodies[1]))])
        lines = _wrapped(f"{lead}{kind} ({head}) {{", indent)
        lines += self.lines(bodies[2 if kind == "for" else 0], indent + _INDENT)
        otherwise = bodies[1] if kind == "if" else ()
        if len(otherwise) == 1 and otherwise[0].kind == "if":
            return lines + self._statement(otherwise[0], indent, "} else ")
        if otherwise:
            lines += [indent + "} else {", *self.lines(otherwise, indent + _INDENT)]
        return [*lines, indent + "}"]

    def _simple(self, statement: Instruction) -> str:
        kind, values, _, word = statement
        texts = list(map(self.text, values))
        if kind == "declare":
            return " = ".join([word + self.declaration(values[0].type, texts[0]), *texts[1:]])
        return f" {word} ".join(texts) if kind in ("assign", "call") else " ".join([kind, *texts])

    def text(self, root: Value) -> str:
        pieces: list[str] = []
        stack: list[str | Value] = [root]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                pieces.append(item)
            elif item.kind in ("variable", "literal"):
                pieces.append(item.value if item.kind == "variable" else spell(item.value, item.type))
            else:
                self.need(item.needs)
                stack += reversed(_layout(item))
        return "".join(pieces)


def _wrapped(text: str, indent: str = "") -> list[str]:
    """No token holds a space, so a long line may break at any."""
    first, *words = text.split(" ") if len(indent + text) > _WIDTH else [text]
    lines = [indent + first]
    for word in words:
        if len(lines[-1]) + len(word) < _WIDTH or word == "{":
            lines[-1] += f" {word}"
        else:
            lines.append(indent + 2 * _INDENT + word)
    return lines


def _layout(node: Value) -> list[str | Value]:
    """A node's text around its operands, with the parentheses that they need."""

    def operand(position: int, least: int) -> list[str | Value]:
        inner = node.operands[position]
        enclosed = inner.kind != "variable" and (_rank(inner) < least or _misleads(node, inner))
        return ["(", inner, ")"] if enclosed else [inner]

    rank = _rank(node)
    if node.kind == "binary":
        return [*operand(0, rank), f" {node.value} ", *operand(1, rank + 1)]
    if node.kind == "member":
        return [*operand(0, rank), f".{node.value}"]
    if node.kind == "index":
        return [*operand(0, rank), "[", node.operands[1], "]"]
    if node.kind == "unary":
        return [node.value, *operand(0, rank + 1)]  # Two signs in a row would be a decrement.
    if node.kind == "cast":
        return [f"({node.value})", *operand(0, rank)]
    if node.kind == "where":
        return [*operand(0, rank + 1), " ? ", *operand(1, rank + 1), " : ", *operand(2, rank)]
    listed = [piece for argument in node.operands for piece in (", ", argument)][1:]
    return [f"({node.value})(" if node.kind == "vector" else f"{node.value}(", *listed, ")"]


def _rank(node: Value) -> int:
    if node.kind in ("binary", "where"):
        return _RANK[node.value or "?"]
    signed = node.kind == "literal" and str(node.value).startswith("-")
    return _RANK["prefix" if signed or node.kind in ("unary", "cast", "vector") else "postfix"]


def _misleads(outer: Value, inner: Value) -> bool:
    """Whether C's precedence is right here but surprising, so that compilers ask for parentheses."""
    if outer.kind == "where":
        return inner is outer.operands[0] and inner.kind == "binary" and not is_condition(inner)
    if outer.kind != "binary" or inner.kind not in ("binary", "unary"):
        return False
    if outer.value in ("&&", "||"):
        return bool(inner.value == "&&" and outer.value == "||")
    return is_condition(inner) or (inner.kind == "binary" and outer.value in _BITWISE and inner.value != outer.value)


def spell(value: float, type: Type) -> str:
    """A number. The text is a primary expression, or starts with a sign or a cast."""
    if type.kind == "f":
        text = _digits(value, type)
        is_plain = type.name == "float" or (type.name == "double" and math.isfinite(value))
        return text if is_plain else f"({type.name}){text}"
    if type.size < 4:
        return f"({type.name}){value}"
    suffix = {("u", 4): "u", ("i", 8): "L", ("u", 8): "UL"}.get((type.kind, type.size), "")
    if value < 0 and value == values_of(type).start:  # Without its sign it would be of a wider type.
        return f"({value + 1}{suffix} - 1)"
    return f"{value}{suffix}"


def _digits(value: float, type: Type) -> str:
    """The fewest that give the same bits."""
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    if type.size == 8:
        return repr(value)
    code = "<f" if type.size == 4 else "<e"
    if (bits := _packed(value, code)) is None:
        raise ArgumentError(f"{value!r} does not fit a {type.name}")
    if not struct.unpack(code, bits)[0]:  # Compilers warn of a literal that underflows.
        return f"{math.copysign(0.0, value)!r}f"
    rounded = (float(f"{value:.{digits}e}") for digits in range(17))
    return f"{next(candidate for candidate in rounded if _packed(candidate, code) == bits)!r}f"


def _packed(value: float, code: str) -> bytes | None:
    try:
        return struct.pack(code, value)
    except OverflowError:
        return None
