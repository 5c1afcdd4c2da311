"""Parsing statements and declarations."""

from __future__ import annotations

from .cursor import FileScope
from .declarators import ASM, ATTRIBUTE, Declared, Specifiers
from .expressions import ExpressionParser
from .operators import converted
from .tree import (
    CAssembly,
    CBody,
    CCase,
    CCompound,
    CDeclaration,
    CDeclarator,
    CExpression,
    CExpressionStatement,
    CFunction,
    CIf,
    CJump,
    CLabel,
    CLoop,
    CReturn,
    CStatement,
    CSwitch,
    CTypedef,
    CVariable,
)
from .types import CArray, CSignature, decayed, same_type

_KEYWORDS = {"if", "for", "while", "do", "switch", "return", "break", "continue", "goto", "{", ";", "_Static_assert"}
_KEYWORDS |= {*ASM, *ATTRIBUTE, "__extension__"}


class StatementParser(ExpressionParser):
    def __init__(self, file: FileScope, at: int) -> None:
        super().__init__(file, at)
        self._cases: list[CCase] = []  # of the innermost switch

    def body(self, function: CFunction) -> CBody:
        self._open_scope()
        for parameter in function.parameters:
            self._declare(parameter)
        return CBody(self._block(), self.unevaluated)

    def _block(self) -> CCompound:
        tokens, start = self.tokens, self.at
        self._expect("{")
        self._descend()
        self._open_scope()
        items = []
        while tokens[self.at] != "}":
            items.append(self._item())
        self.at += 1
        self._close_scope()
        self._depth -= 1
        return CCompound(start, self.at, items)

    def _item(self) -> CStatement:
        """A statement, a declaration or a label."""
        tokens, start = self.tokens, self.at
        token = tokens[start]
        if token in _KEYWORDS and (token != "asm" or not self._find(token)):
            return self._keyword(token)
        if token == "case" or (tokens[start + 1] == ":" and token.isidentifier()):
            return self._label()
        if self._starts_type(start):
            return self._declaration(start, self._specifiers())
        expression = self._expression()
        self._expect(";")
        return CExpressionStatement(start, self.at, expression)

    def _statement(self) -> CStatement:
        """The one that an `if` or a loop governs."""
        if self.tokens[self.at] == "{":
            return self._block()
        self._descend()
        items = [self._item()]
        while isinstance(items[-1], (CLabel, CCase)):
            items.append(self._item())
        self._depth -= 1
        return items[0] if len(items) == 1 else CCompound(items[0].start, self.at, items)

    def _label(self) -> CStatement:
        start, word = self.at, self._name()
        low = high = self._assignment() if word == "case" else None
        if low and self._accept("..."):
            high = self._assignment()
        self._expect(":")
        if word not in ("case", "default"):
            return CLabel(start, self.at, word)
        self._cases.append(CCase(start, self.at, low, high))
        return self._cases[-1]

    def _keyword(self, word: str) -> CStatement:
        start = self.at
        if word == "{":
            return self._block()
        if word == "if":
            return self._if()
        if word in ("for", "while", "do"):
            return self._loop(word)
        if word in ATTRIBUTE or word == "__extension__":
            return self._with_prefix()
        if self._static_assertion():
            self._expect(";")
            return CDeclaration(start, self.at, [])
        self.at += 1
        if word == ";":
            return CExpressionStatement(start, self.at, None)
        if word == "switch":
            subject, outer, self._cases = self._condition(), self._cases, []
            body = self._statement()
            cases, self._cases = self._cases, outer
            return CSwitch(start, self.at, subject, body, cases)
        if word in ASM:
            return self._assembly(start)
        if word == "return":
            result = self._optional(";")
            return CReturn(start, self.at, result)
        label = self._name() if word == "goto" else ""
        self._expect(";")
        return CJump(start, self.at, word, label)

    def _with_prefix(self) -> CStatement:
        """What follows attributes. They are part of its range, so that nothing is put between the two."""
        start = self.at
        self._accept("__extension__")
        attributes = self._attributes({})
        if self.tokens[self.at] not in _KEYWORDS and self._starts_type(self.at):
            specifiers = self._specifiers()
            specifiers.attributes |= attributes
            return self._declaration(start, specifiers)
        statement = self._statement()
        statement.start = start
        return statement

    def _condition(self) -> CExpression:
        self._expect("(")
        condition = self._expression()
        self._expect(")")
        return condition

    def _optional(self, end: str) -> CExpression | None:
        expression = None if self.tokens[self.at] == end else self._expression()
        self._expect(end)
        return expression

    def _if(self) -> CStatement:
        rungs = []
        last = None
        while True:
            start = self.at
            self.at += 1
            rungs.append((start, self._condition(), self._statement()))
            if not self._accept("else"):
                break
            if self.tokens[self.at] != "if":
                last = self._statement()
                break
        for start, condition, then in reversed(rungs):
            last = CIf(start, self.at, condition, then, last)
        assert last
        return last

    def _loop(self, word: str) -> CStatement:
        start = self.at
        self.at += 1
        first = step = None
        condition: CExpression | None
        self._open_scope()
        if word == "do":
            body = self._statement()
            self._expect("while")
            condition = self._condition()
            self._expect(";")
        elif word == "while":
            condition, body = self._condition(), self._statement()
        else:
            self._expect("(")
            first = self._statement()
            condition, step, body = self._optional(";"), self._optional(")"), self._statement()
        self._close_scope()
        loop = CLoop(start, self.at, word, condition, body)
        loop.first, loop.step = first, step
        return loop

    def _assembly(self, start: int) -> CStatement:
        while not self._accept("("):
            if self._name() == "goto":
                self._fail("a jump out of assembly is not followed")
        sections: list[list[CExpression]] = [[], [], []]
        section = 0
        while not self._accept(")"):
            token = self.tokens[self.at]
            if token == "(" and 0 < section < 3:
                sections[section].append(self._condition())
            elif token == "[":
                self._skip("[", "]")
            elif token in (":", ",") or token[:1] == '"':
                section += token == ":"
                self.at += 1
            else:
                self._fail()
        self._expect(";")
        return CAssembly(start, self.at, sections[1], sections[2])

    def _declaration(self, start: int, specifiers: Specifiers, first: CDeclarator | None = None) -> CDeclaration:
        declarators = [first] if first else [] if self.tokens[self.at] == ";" else [self._named(specifiers)]
        while self._accept(","):
            declarators.append(self._named(specifiers))
        self._expect(";")
        return CDeclaration(start, self.at, declarators)

    def _named(self, specifiers: Specifiers) -> CDeclarator:
        """One declarator with its initializer. Its name is in scope from here on."""
        start = self.at
        declared = self._declarator(specifiers)
        if not declared.name:
            self._fail()
        type_ = declared.type
        if "typedef" in specifiers.words:
            type_ = type_.with_unknown_alignment() if "aligned" in declared.attributes else type_
            self._declare(typedef := CTypedef(declared.name, type_, declared.at))
            return CDeclarator(start, self.at, typedef)
        if isinstance(type_, CSignature):
            node = CDeclarator(start, self.at, self._function(specifiers, declared, type_))
            node.parameters, node.parentheses = declared.parameters, declared.parentheses
            return node
        variable = self._variable(specifiers.words, declared)
        if not self._accept("="):
            return CDeclarator(start, self.at, variable)
        initializer = variable.initializer = self._initializer(variable.type)
        type_, given = variable.type, initializer.type
        if "__auto_type" in specifiers.words:
            type_ = variable.type = decayed(given).qualified(type_.const, type_.volatile, type_.space)
        elif isinstance(type_, CArray) and type_.length is None and isinstance(given, CArray):
            variable.type = CArray(type_.item, given.length)
        if (type_.const or type_.space == "constant") and not type_.volatile:
            variable.value = converted(initializer.value, type_)
        if variable.storage == "extern":
            variable.storage = "file"
        return CDeclarator(start, self.at, variable, initializer)

    def _variable(self, words: list[str], declared: Declared) -> CVariable:
        in_function, type_ = bool(self._hidden), declared.type
        storage = "automatic" if in_function else "file"
        if "extern" in words or (in_function and "static" in words):
            storage = "extern" if "extern" in words else "static"
        if not type_.space:
            type_ = type_.qualified(space="private" if storage == "automatic" else "global")
        variable = self._outer.get(declared.name) if storage in ("file", "extern") else None
        if not isinstance(variable, CVariable):
            variable = CVariable(declared.name, type_, declared.at, storage)
        elif storage == "file":
            variable.storage, variable.type = storage, type_ if variable.type.size is None else variable.type
        self._declare(variable)
        return variable

    def _function(self, specifiers: Specifiers, declared: Declared, signature: CSignature) -> CFunction:
        """The function that a prototype or a definition is of."""
        earlier = self._outer.get(declared.name)
        overloads = earlier.overloads if isinstance(earlier, CFunction) else []
        same = overloads
        if "overloadable" in declared.attributes or any("overloadable" in one.attributes for one in overloads):
            same = [one for one in overloads if _same_parameters(one.type, signature)]
        function = same[0] if same else CFunction(declared.name, signature, declared.at)
        if not self._hidden:
            if not same:
                overloads.append(function)
                function.overloads = overloads
            function.attributes |= declared.attributes
            function.is_kernel |= "kernel" in specifiers.words
        self._declare(function)
        return function


def _same_parameters(one: CSignature, other: CSignature) -> bool:
    return len(one.parameters) == len(other.parameters) and all(map(same_type, one.parameters, other.parameters))
