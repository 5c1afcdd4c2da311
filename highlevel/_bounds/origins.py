"""Telling, as a kernel runs, which parameter a pointer has come from. Only one that may come from several needs this.

Each pointer variable, and each place that uses a pointer, has a number beside it. Wherever a variable's value is taken
for such a place, its number goes there too. The compiler removes what no check reads.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._source.parser import tree
from .._source.parser.tree import CExpression, CSymbol
from .._source.parser.types import UNKNOWN, CArray, CPointer, CType, CVector, may_hold_pointers
from .._source.parser.walking import walk
from .accesses import Access, Visit
from .checking import origin_of

Mark = tuple[CExpression, str, str]  # with the text before it and after it


class OriginWriter:
    """No function calls itself, so all the numbers can be fields of the one state."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self._fields: dict[str, None] = {}

    def fields(self) -> str:
        return " ".join(f"int {name.removeprefix('highlevel->')};" for name in self._fields)

    def entry(self, visit: Visit, call: tree.CCall | None) -> str:
        """The first statements of a function. Without a call, it is the kernel."""
        return "".join(
            f" {self._of(one)} = {self._of_argument(call, at) if call else at};"
            for at, one in enumerate(visit.function.parameters)
            if _is_pointer(one) and not visit.is_shared
        )

    def marks(self, visit: Visit, checked: Sequence[Access]) -> Iterator[Mark]:
        """Of two for one expression, the first goes further in."""
        for access in checked:
            if len(access.pointer.origins) > 1:
                node, number = access.node, self._field(origin_of(access))
                if isinstance(node, tree.CCall) and access.form in ("vector", "copy"):
                    node = node.arguments[access.argument]
                is_object = access.form in ("object", "unaligned")
                yield from (self._of_object if is_object else self._of_value)(node, number)
        for inner in walk(visit.function.body.block) if not visit.is_shared else ():
            if isinstance(inner, tree.CDeclarator) and inner.initializer and _is_pointer(inner.symbol):
                yield from self._of_value(inner.initializer, self._of(inner.symbol))
            elif isinstance(inner, tree.CAssignment) and inner.operator == "=" and (variable := _named(inner.target)):
                # The variable's old number may be needed until its new value has been computed.
                number = self._field(f"highlevel->assigned{inner.start}")
                yield from self._of_value(inner.source, number)
                yield inner, "(", f", {self._of(variable)} = {number}, {variable.name})"
            elif isinstance(inner, tree.CReturn) and inner.expression and _is_pointer(visit.function.type.result):
                yield from self._of_value(inner.expression, self._of(visit.function))
            elif isinstance(inner, tree.CCall) and inner in visit.calls and not visit.calls[inner].is_shared:
                for at, argument in enumerate(inner.arguments):
                    yield from self._of_value(argument, self._of_argument(inner, at))

    def _field(self, name: str) -> str:
        self._fields[name] = None
        return name

    def _of(self, symbol: CSymbol) -> str:
        return self._field(f"highlevel->origin{symbol.at}")

    def _of_argument(self, call: tree.CCall, at: int) -> str:
        return self._field(f"highlevel->argument{call.start}_{at}")

    def _of_value(self, node: CExpression, number: str) -> Iterator[Mark]:
        """Have a number set to the origin of a pointer, when that is computed."""
        if isinstance(node.type, CArray):
            yield from self._of_object(node, number)
        elif not may_hold_pointers(node.type):
            return
        elif variable := _named(node.target if isinstance(node, (tree.CAssignment, tree.CStep)) else node):
            if isinstance(node, tree.CAssignment) and node.operator == "=":
                yield from self._of_value(node.source, number)
            else:
                yield node, f"({number} = {self._of(variable)},", ")"
        elif isinstance(node, tree.CUnary) and node.operator == "&":
            yield from self._of_object(node.operand, number)
        elif isinstance(node, tree.CCall) and node.function and node.function.definition:
            name = f"highlevel_result{node.start}"
            declared = f"__typeof__({' '.join(self._tokens[node.start : node.end])}) {name}"
            yield node, f"({{ {declared} =", f"; {number} = {self._of(node.function)}; {name}; }})"
        else:
            for part in _parts_of(node):
                yield from self._of_value(part, number)

    def _of_object(self, node: CExpression, number: str) -> Iterator[Mark]:
        if isinstance(node, (tree.CMember, tree.CSubscript)):
            is_inside = isinstance(node.base.type, CVector) or (isinstance(node, tree.CMember) and not node.is_arrow)
            yield from (self._of_object if is_inside else self._of_value)(node.base, number)
        elif isinstance(node, tree.CUnary):
            yield from self._of_value(node.operand, number)
        elif isinstance(node, tree.CSelection):
            yield from self._of_object(node.items[0], number)


def _is_pointer(what: object) -> bool:
    type_ = what.type if isinstance(what, tree.CVariable) else what
    return isinstance(type_, CPointer) or (isinstance(type_, CType) and type_.plain is UNKNOWN)


def _named(node: CExpression) -> CSymbol | None:
    return node.symbol if isinstance(node, tree.CName) and _is_pointer(node.symbol) else None


def _parts_of(node: CExpression) -> Sequence[CExpression]:
    """Those whose pointer may become its own."""
    if isinstance(node, tree.CConditional):
        return node.then or node.condition, node.otherwise
    if isinstance(node, tree.CBinary):
        return (node.right,) if node.operator == "," else (node.left, node.right)
    if isinstance(node, tree.CStatementExpression):
        return [node.result] if node.result else []
    if isinstance(node, tree.CAssignment):
        return (node.source,)
    if isinstance(node, tree.CCall):
        return node.arguments if node.name.startswith("to_") else []
    if isinstance(node, (tree.CSelection, tree.CInitializerList)):
        return node.items
    return [node.operand] if isinstance(node, tree.CCast) else []
