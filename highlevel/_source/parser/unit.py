"""A whole source, parsed."""

from __future__ import annotations

from functools import partial

from ..lexing import Reading, Unreadable
from .cursor import Dialect, FileScope
from .statements import StatementParser
from .tree import CBody, CDeclaration, CDeclarator, CDefinition, CExpression, CFunction, CSymbol, CVariable
from .types import CSignature, CType

_TOO_DEEP = "it is nested too deeply for what is left of Python's stack"


class CUnit:
    """`items` are the declarations and definitions at file scope, and `names` what each name there stands for.

    `functions` has those that are defined, overloads together. `unevaluated` is as in a `CBody`.
    """

    def __init__(self, file: FileScope, items: list[CDeclaration | CDefinition], unevaluated: list[CExpression]):
        self._file, self.items, self.unevaluated = file, items, unevaluated
        self.reading, self.size_t = file.reading, file.size_t
        self.names: dict[str, CSymbol] = file.names
        self.functions: dict[str, list[CFunction]] = {}
        for item in items:
            if isinstance(item, CDefinition) and isinstance(function := item.declarator.symbol, CFunction):
                self.functions.setdefault(function.name, []).append(function)

    def type_named(self, tokens: list[str]) -> CType:
        """The type that these tokens would name at the end of the source."""
        file = FileScope(Reading(tokens, [], {}, frozenset()), self._file.dialect)
        file.names = self.names
        return _FileParser(file, 0).lone_type()


def parse(reading: Reading, dialect: Dialect = Dialect()) -> CUnit:  # noqa: B008
    """All but the bodies of functions, each of which is parsed when it is first asked for."""
    parser = _FileParser(FileScope(reading, dialect), 0)
    try:
        return CUnit(parser.file, parser.items(), parser.unevaluated)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None


def parse_expression(tokens: list[str]) -> CExpression:
    """One that stands alone, outside any source."""
    return _FileParser(FileScope(Reading(tokens, [], {}, frozenset()), Dialect()), 0).lone_expression()


def _read_body(file: FileScope, function: CFunction, brace: int) -> CBody:
    try:
        return StatementParser(file, brace).body(function)
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None


class _FileParser(StatementParser):
    def items(self) -> list[CDeclaration | CDefinition]:
        items: list[CDeclaration | CDefinition] = []
        while self.tokens[self.at]:
            if self._accept(";") or self._static_assertion():
                continue
            start, specifiers = self.at, self._specifiers()
            first = None if self.tokens[self.at] == ";" else self._named(specifiers)
            if first and self.tokens[self.at] == "{":
                items.append(self._definition(start, first))
            else:
                items.append(self._declaration(start, specifiers, first))
        return items

    def lone_type(self) -> CType:
        self._open_scope()  # A tag that is new must not join the source's.
        type_ = self._type_name()
        self._expect("")
        return type_

    def lone_expression(self) -> CExpression:
        expression = self._expression()
        self._expect("")
        return expression

    def _definition(self, start: int, declarator: CDeclarator) -> CDefinition:
        function, brace = declarator.symbol, self.at
        if not isinstance(function, CFunction) or function.definition:
            self._fail()
        self._skip("{", "}")
        function.parameters = [one.symbol for one in declarator.parameters if isinstance(one.symbol, CVariable)]
        types = [one.type.plain for one in function.parameters]  # A prototype may have left them out.
        function.type = CSignature(function.type.result, types, function.type.is_variadic)
        definition = CDefinition(start, self.at, declarator, brace)
        function.define(definition, partial(_read_body, self.file, function, brace))
        return definition
