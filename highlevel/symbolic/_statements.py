"""Statements, and the functions that make them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .. import _limits
from .._codegen.printer import Printer
from .._codegen.statements import Instruction
from .._codegen.types import Type
from .._errors import ArgumentError, show
from ._expressions import Expression, expression, name_of, place, variable
from ._names import type_name
from ._precision import check_printable, precisions, real_in, typed

_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Statement:
    """One statement or a run of them, made by this package's functions. `str()` gives its C."""

    _kind: str
    _expressions: tuple[Expression, ...] = ()
    _parts: tuple[Statement, ...] = ()
    _word: str = ""  # a declaration's type, or an assignment's operator
    _size: int = field(init=False)
    _depth: int = field(init=False)
    _deepest: int = field(init=False)  # of its expressions

    def __post_init__(self) -> None:
        inner: list[Expression | Statement] = [*self._expressions, *self._parts]
        depth = max((part._depth for part in self._parts), default=0) + (self._kind in ("if", "for", "while"))
        if depth > _limits.NESTING:
            raise ArgumentError(f"statements are nested more than {_limits.NESTING} deep")
        object.__setattr__(self, "_size", min(1 + sum(one._size for one in inner), _limits.PRINTED_NODES + 1))
        object.__setattr__(self, "_depth", depth)
        object.__setattr__(self, "_deepest", max((one._deepest for one in inner), default=0))

    def __deepcopy__(self, memo: object) -> Statement:
        return self

    def __str__(self) -> str:
        return "\n".join(Printer().lines(instructions(self, {}, "void")))

    def __repr__(self) -> str:
        return f"<Statement {' '.join(str(self).split())}>" if self._size <= 200 else f"<Statement {self._kind} ...>"


def instructions(statement: Statement, scope: dict[str, str], returns: str) -> tuple[Instruction, ...]:
    """Its typed form. What it declares is added to `scope`."""
    check_printable(statement._size)
    kind, roots, parts, word = statement._kind, statement._expressions, statement._parts, statement._word
    if kind == "sequence":
        return tuple([one for part in parts for one in instructions(part, scope, returns)])
    real, shared = real_in(returns) if kind == "return" else None, 2 * (kind == "for")
    if kind == "declare":
        scope[(roots[0].operands or roots)[0].value], real = word, real_in(word)
    elif kind == "assign":
        real = precisions(roots[0], scope)[id(roots[0])]
    scope = dict(scope) if shared else scope  # A loop's start and step share its scope, and a body has its own.
    bodies = [instructions(part, scope if i < shared else dict(scope), returns) for i, part in enumerate(parts)]
    values = [typed(root, scope, real if i or kind == "return" else None) for i, root in enumerate(roots)]
    if kind == "declare":
        values[0], word = replace(values[0], type=Type(word)), ""
    return (Instruction(kind, tuple(values), tuple(bodies), word),)


def sequence(body: Any) -> Statement:
    """A statement, a call, or lists of them within lists, as one flat run."""
    found: list[Statement] = []
    stack, seen = [(body, 0)], 0
    while stack:
        item, depth = stack.pop()
        seen += 1
        if depth > _limits.NESTING or seen > _limits.PRINTED_NODES:
            raise ArgumentError(f"a body has lists {_limits.NESTING} deep and {_limits.PRINTED_NODES} items at most")
        if isinstance(item, Statement) and item._kind == "sequence":
            item = item._parts
        if isinstance(item, (list, tuple)):
            stack.extend((inner, depth + 1) for inner in reversed(item))
        elif isinstance(item, Expression) and item.kind == "call":
            found.append(Statement("call", (item,)))
        elif isinstance(item, Statement):
            found.append(item)
        else:
            raise ArgumentError(f"a body holds statements, calls and lists of them, not {show(item)}")
    return Statement("sequence", _parts=tuple(found))


def declare(type: str, name: Any, value: Any = None, *, length: Any = None) -> Statement:
    """`type name = value;`, or with a length the array `type name[length];`."""
    if value is not None and length is not None:
        raise ArgumentError("an array is declared without a value: assign to its elements")
    type, target = type_name(type), variable(name_of(name))
    return Statement("declare", (target if length is None else target[length], *_optional(value)), _word=type)


def assign(target: Any, value: Any, operator: str = "=") -> Statement:
    """`target = value;`, or with another operator such as "+="."""
    if not isinstance(operator, str) or operator not in _ASSIGNMENTS:
        raise ArgumentError(f"the operator of an assignment is one of {' '.join(_ASSIGNMENTS)}, not {show(operator)}")
    return Statement("assign", (place(target), expression(value)), _word=operator)


def if_(condition: Any, then: Any, otherwise: Any = ()) -> Statement:
    """`if (condition) { then } else { otherwise }`."""
    return Statement("if", (expression(condition),), (sequence(then), sequence(otherwise)))


def for_(start: Statement | None, condition: Any, step: Statement | None, body: Any) -> Statement:
    """`for (start; condition; step) { body }`. Any of the first three may be None."""
    for what, part, kinds in (("start", start, ("declare", "assign")), ("step", step, ("assign",))):
        if part is not None and not (isinstance(part, Statement) and part._kind in kinds):
            raise ArgumentError(f"the {what} of a loop comes from {'() or '.join(kinds)}(), and is not {show(part)}")
    return Statement("for", _optional(condition), (sequence(start or ()), sequence(step or ()), sequence(body)))


def while_(condition: Any, body: Any) -> Statement:
    """`while (condition) { body }`."""
    return Statement("while", (expression(condition),), (sequence(body),))


def return_(value: Any = None) -> Statement:
    """`return value;`."""
    return Statement("return", _optional(value))


def break_() -> Statement:
    """`break;`."""
    return Statement("break")


def continue_() -> Statement:
    """`continue;`."""
    return Statement("continue")


def _optional(value: Any) -> tuple[Expression, ...]:
    return () if value is None else (expression(value),)
