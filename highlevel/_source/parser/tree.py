"""The nodes of a parsed source, and the things that its names stand for.

A node covers `tokens[node.start : node.end]`. Parentheses have no node: they belong to the range of the node around
them. A tree can be as deep as its source is long (a sum, an else-if ladder), so visit it with `walking`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..lexing import Unreadable
from .types import CSignature, CType

# The arguments of each attribute, by its name without underscores. Only sizes and alignments have their values.
Attributes = dict[str, list[int | None]]


class CSymbol:
    """What a name stands for. Each is one object, so it can be a key. `at` is the token that first names it."""

    __slots__ = ("at", "name", "type")
    value: int | None = None

    def __init__(self, name: str, type_: CType, at: int) -> None:
        self.name, self.type, self.at = name, type_, at

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.type!r}>"


class CTypedef(CSymbol):
    __slots__ = ()


class CEnumerator(CSymbol):
    __slots__ = ("value",)

    def __init__(self, name: str, type_: CType, at: int, value: int | None) -> None:
        self.name, self.type, self.at, self.value = name, type_, at, value


class CVariable(CSymbol):
    """`storage` is "parameter", "automatic" (also for `__local`), "static" (in a function), "file" or "extern".

    "extern" means that the source has no definition. `value` is that of a const integer with a constant initializer.
    A parameter that is written as an array has the type of a pointer.
    """

    __slots__ = ("initializer", "storage", "value")

    def __init__(self, name: str, type_: CType, at: int, storage: str) -> None:
        self.name, self.type, self.at, self.storage = name, type_, at, storage
        self.value = None
        self.initializer: CExpression | None = None


class CBody(NamedTuple):
    block: CCompound
    # What is named but never run, and so is no node's child: the operands of `sizeof` and `__typeof__`, and the
    # alternatives that `_Generic` rejects. Whoever changes a function's parameters must mend its calls here too.
    unevaluated: list[CExpression]


class CFunction(CSymbol):
    """A function of the source, with all its prototypes. Each overload is one of these."""

    __slots__ = ("_bodies", "_read", "attributes", "definition", "is_kernel", "overloads", "parameters")
    type: CSignature

    def __init__(self, name: str, type_: CSignature, at: int) -> None:
        self.name, self.type, self.at = name, type_, at
        self.is_kernel = False
        self.attributes: Attributes = {}
        self.parameters: list[CVariable] = []  # those of the definition
        self.definition: CDefinition | None = None
        self.overloads = [self]  # all of this name, in one list that they share
        self._bodies: list[CBody] = []

    def define(self, definition: CDefinition, read: Callable[[], CBody]) -> None:
        self.definition, self._read = definition, read

    @property
    def body(self) -> CBody:
        """That of its definition. It is parsed when it is first asked for, so this may raise `Unreadable`."""
        if not self._bodies:
            if not self.definition:
                raise Unreadable(f"{self.name} is not defined")
            self._bodies.append(self._read())
        return self._bodies[0]  # Threads that race get the same one.


class CNode:
    __slots__ = ("end", "start")
    start: int
    end: int

    def children(self) -> Sequence[CNode]:
        """The nodes directly inside that can run, in the order of the source."""
        return ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.start}:{self.end}>"


def _present(*nodes: CNode | None) -> list[CNode]:
    return [node for node in nodes if node is not None]


class CExpression(CNode):
    """`type` is as before any implicit conversion: an object keeps its qualifiers, and an array is still one.

    `value` is that of an integer constant, and None for all else. Where there is one, evaluating has no effect.
    """

    __slots__ = ("type", "value")
    type: CType
    value: int | None


class CLiteral(CExpression):
    """A number, a character, or adjacent strings."""

    __slots__ = ()

    def __init__(self, start: int, end: int, type_: CType, value: int | None) -> None:
        self.start, self.end, self.type, self.value = start, end, type_, value


class CTypeQuery(CLiteral):
    """`sizeof`, `_Alignof`, `vec_step`, `__builtin_offsetof` or `__builtin_types_compatible_p`."""

    __slots__ = ()


class CName(CExpression):
    """`symbol` is None for a name of the driver's, such as `M_PI_F`."""

    __slots__ = ("name", "symbol")

    def __init__(self, start: int, type_: CType, value: int | None, name: str, symbol: CSymbol | None) -> None:
        self.start, self.end, self.type = start, start + 1, type_
        self.value, self.name, self.symbol = value, name, symbol


class CUnary(CExpression):
    """One of `+ - ! ~ * &` before its operand."""

    __slots__ = ("operand", "operator")

    def __init__(
        self, start: int, end: int, type_: CType, value: int | None, operator: str, operand: CExpression
    ) -> None:
        self.start, self.end, self.type, self.value = start, end, type_, value
        self.operator, self.operand = operator, operand

    def children(self) -> Sequence[CNode]:
        return (self.operand,)


class CStep(CExpression):
    """`++` or `--`."""

    __slots__ = ("is_prefix", "operator", "target")

    def __init__(self, start: int, end: int, operator: str, target: CExpression, is_prefix: bool) -> None:
        self.start, self.end, self.type, self.value = start, end, target.type.plain, None
        self.operator, self.target, self.is_prefix = operator, target, is_prefix

    def children(self) -> Sequence[CNode]:
        return (self.target,)


class CBinary(CExpression):
    """Arithmetic, a comparison, `&&`, `||` or the comma. `operators.common_type` gives what a comparison compares."""

    __slots__ = ("left", "operator", "right")

    def __init__(
        self, start: int, end: int, type_: CType, value: int | None, sign: str, left: CExpression, right: CExpression
    ) -> None:
        self.start, self.end, self.type = start, end, type_
        self.value, self.operator = value, sign
        self.left, self.right = left, right

    def children(self) -> Sequence[CNode]:
        return self.left, self.right


class CAssignment(CExpression):
    """`operator` is `=`, `+=` and so on."""

    __slots__ = ("operator", "source", "target")

    def __init__(self, start: int, end: int, operator: str, target: CExpression, source: CExpression) -> None:
        self.start, self.end, self.type, self.value = start, end, target.type.plain, None
        self.operator, self.target, self.source = operator, target, source

    def children(self) -> Sequence[CNode]:
        return self.target, self.source


class CConditional(CExpression):
    """`then` is None in `a ?: b`. With a vector for its condition, both sides are evaluated."""

    __slots__ = ("condition", "otherwise", "then")

    def __init__(
        self, start: int, end: int, type_: CType, condition: CExpression, then: CExpression | None, other: CExpression
    ) -> None:
        self.start, self.end, self.type, self.value = start, end, type_, None
        self.condition, self.then, self.otherwise = condition, then, other

    def children(self) -> Sequence[CNode]:
        return _present(self.condition, self.then, self.otherwise)


class CCast(CExpression):
    __slots__ = ("operand",)

    def __init__(self, start: int, end: int, type_: CType, value: int | None, operand: CExpression) -> None:
        self.start, self.end, self.type, self.value, self.operand = start, end, type_, value, operand

    def children(self) -> Sequence[CNode]:
        return (self.operand,)


class CCall(CExpression):
    """`candidates` are the source's functions that it may call: none for a built-in one.

    `function` is set where it surely calls that one. `name_at` is the name's token, and the last token is the `)`.
    `__builtin_astype` and `__builtin_convertvector` are calls with one argument.
    """

    __slots__ = ("arguments", "candidates", "function", "name", "name_at")

    def __init__(self, start: int, end: int, type_: CType, name: str, at: int, arguments: list[CExpression]) -> None:
        self.start, self.end, self.type, self.value = start, end, type_, None
        self.name, self.name_at, self.arguments = name, at, arguments
        self.candidates: Sequence[CFunction] = ()
        self.function: CFunction | None = None

    def children(self) -> Sequence[CNode]:
        return self.arguments


class CSubscript(CExpression):
    """`base` is the pointer, array or vector, also in `2[p]`. `bracket` is the token `[`."""

    __slots__ = ("base", "bracket", "index")

    def __init__(self, start: int, end: int, type_: CType, base: CExpression, index: CExpression, bracket: int) -> None:
        self.start, self.end, self.type = start, end, type_
        self.value = None
        self.base, self.index, self.bracket = base, index, bracket

    def children(self) -> Sequence[CNode]:
        return (self.base, self.index) if self.base.start < self.bracket else (self.index, self.base)


class CMember(CExpression):
    """A struct's member or a vector's components, after `.` or, with `is_arrow`, after `->`."""

    __slots__ = ("base", "is_arrow", "name")

    def __init__(self, start: int, end: int, type_: CType, base: CExpression, name: str, is_arrow: bool) -> None:
        self.start, self.end, self.type, self.value = start, end, type_, None
        self.base, self.name, self.is_arrow = base, name, is_arrow

    def children(self) -> Sequence[CNode]:
        return (self.base,)


class _Items(CExpression):
    __slots__ = ("items",)

    def __init__(self, start: int, end: int, type_: CType, items: list[CExpression]) -> None:
        self.start, self.end, self.type, self.value, self.items = start, end, type_, None, items

    def children(self) -> Sequence[CNode]:
        return self.items


class CVectorLiteral(_Items):
    """`(float4)(a, b.xy, c)`, or with one item for all components."""

    __slots__ = ()


class CInitializerList(_Items):
    """Values in braces, without their designators. A compound literal is one too, and starts at its `(type)`.

    Only the outermost list has a type. `is_designated` says that the items may not be in the order of their places.
    """

    __slots__ = ("is_designated",)
    is_designated: bool


class CSelection(_Items):
    """`_Generic` or `__builtin_choose_expr`. `items` has the chosen expression, or all that may be the one."""

    __slots__ = ()


class CStatementExpression(CExpression):
    """`({ ... })`. `result` is the expression of its last statement, if that is one."""

    __slots__ = ("block", "result")

    def __init__(self, start: int, end: int, type_: CType, block: CCompound, result: CExpression | None) -> None:
        self.start, self.end, self.type, self.value, self.block, self.result = start, end, type_, None, block, result

    def children(self) -> Sequence[CNode]:
        return (self.block,)


class CDeclarator(CNode):
    """One name of a declaration, with its initializer. That of a parameter includes the type before it.

    That of a function has `parameters`, and `parentheses` are the tokens around them.
    """

    __slots__ = ("initializer", "parameters", "parentheses", "symbol")

    def __init__(self, start: int, end: int, symbol: CSymbol, initializer: CExpression | None = None) -> None:
        self.start, self.end, self.symbol, self.initializer = start, end, symbol, initializer
        self.parameters: Sequence[CDeclarator] = ()
        self.parentheses: tuple[int, int] | None = None

    def children(self) -> Sequence[CNode]:
        return () if self.initializer is None else (self.initializer,)


class CDefinition(CNode):
    """A function from its first word to its last brace. `brace` is the first. The rest is in `declarator.symbol`."""

    __slots__ = ("brace", "declarator")

    def __init__(self, start: int, end: int, declarator: CDeclarator, brace: int) -> None:
        self.start, self.end, self.declarator, self.brace = start, end, declarator, brace


class CStatement(CNode):
    """Its range includes its semicolon."""

    __slots__ = ()

    def __init__(self, start: int, end: int) -> None:
        self.start, self.end = start, end


class CDeclaration(CStatement):
    """Of variables, typedefs or prototypes. One of only a struct or an enum has no declarators."""

    __slots__ = ("declarators",)

    def __init__(self, start: int, end: int, declarators: list[CDeclarator]) -> None:
        self.start, self.end, self.declarators = start, end, declarators

    def children(self) -> Sequence[CNode]:
        return self.declarators


class CCompound(CStatement):
    """A block. Labels are items of their own, so `if (a) here: b;` has one of these too, without braces."""

    __slots__ = ("items",)

    def __init__(self, start: int, end: int, items: list[CStatement]) -> None:
        self.start, self.end, self.items = start, end, items

    def children(self) -> Sequence[CNode]:
        return self.items


class _WithExpression(CStatement):
    __slots__ = ("expression",)

    def __init__(self, start: int, end: int, expression: CExpression | None) -> None:
        self.start, self.end, self.expression = start, end, expression

    def children(self) -> Sequence[CNode]:
        return () if self.expression is None else (self.expression,)


class CExpressionStatement(_WithExpression):
    """A lone semicolon has no expression."""

    __slots__ = ()


class CReturn(_WithExpression):
    __slots__ = ()


class CIf(CStatement):
    __slots__ = ("condition", "otherwise", "then")

    def __init__(self, start: int, end: int, condition: CExpression, then: CStatement, other: CStatement | None):
        self.start, self.end, self.condition, self.then, self.otherwise = start, end, condition, then, other

    def children(self) -> Sequence[CNode]:
        return _present(self.condition, self.then, self.otherwise)


class CLoop(CStatement):
    """`keyword` is "for", "while" or "do". Only the first has a `first` statement and a `step`."""

    __slots__ = ("body", "condition", "first", "keyword", "step")

    def __init__(self, start: int, end: int, keyword: str, condition: CExpression | None, body: CStatement) -> None:
        self.start, self.end, self.keyword, self.condition, self.body = start, end, keyword, condition, body
        self.first: CStatement | None = None
        self.step: CExpression | None = None

    def children(self) -> Sequence[CNode]:
        if self.keyword == "do":
            return _present(self.body, self.condition)
        return _present(self.first, self.condition, self.step, self.body)


class CSwitch(CStatement):
    """`cases` are its labels, wherever they are in its body."""

    __slots__ = ("body", "cases", "subject")

    def __init__(self, start: int, end: int, subject: CExpression, body: CStatement, cases: list[CCase]) -> None:
        self.start, self.end, self.subject, self.body, self.cases = start, end, subject, body, cases

    def children(self) -> Sequence[CNode]:
        return self.subject, self.body


class CCase(CStatement):
    """`case low ... high:`. For a single value the two are one node, and for `default:` they are None."""

    __slots__ = ("high", "low")

    def __init__(self, start: int, end: int, low: CExpression | None, high: CExpression | None) -> None:
        self.start, self.end, self.low, self.high = start, end, low, high


class CLabel(CStatement):
    __slots__ = ("name",)

    def __init__(self, start: int, end: int, name: str) -> None:
        self.start, self.end, self.name = start, end, name


class CJump(CStatement):
    """`keyword` is "break", "continue", or "goto" with a `label`."""

    __slots__ = ("keyword", "label")

    def __init__(self, start: int, end: int, keyword: str, label: str) -> None:
        self.start, self.end, self.keyword, self.label = start, end, keyword, label


class CAssembly(CStatement):
    """`asm`. It sets its `outputs`, and may do anything with any operand."""

    __slots__ = ("inputs", "outputs")

    def __init__(self, start: int, end: int, outputs: list[CExpression], inputs: list[CExpression]) -> None:
        self.start, self.end, self.outputs, self.inputs = start, end, outputs, inputs

    def children(self) -> Sequence[CNode]:
        return *self.outputs, *self.inputs
