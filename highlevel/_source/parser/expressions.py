"""Parsing expressions. Each gets its type and its value as it is made."""

from __future__ import annotations

from abc import abstractmethod

from . import library, literals, operators, overloads
from .declarators import TYPE_WORDS, DeclaratorParser
from .tree import (
    CAssignment,
    CBinary,
    CCall,
    CCast,
    CCompound,
    CConditional,
    CExpression,
    CExpressionStatement,
    CFunction,
    CInitializerList,
    CLiteral,
    CMember,
    CName,
    CSelection,
    CStatementExpression,
    CStep,
    CSubscript,
    CTypedef,
    CTypeQuery,
    CUnary,
    CVectorLiteral,
)
from .types import (
    CHAR,
    INT,
    UNKNOWN,
    VOID,
    CArray,
    CPointer,
    CScalar,
    CStruct,
    CType,
    CVector,
    decayed,
    same_type,
    target_of,
)

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_PREFIXES = {"+", "-", "!", "~", "*", "&", "++", "--", "__extension__"}
_SUFFIXES = {"[", "(", ".", "->", "++", "--"}
_ENDS = {",", ";", ")", "]"}
_MEASURES = {"sizeof", "vec_step", "_Alignof", "__alignof", "__alignof__"}
_CONVERSIONS = {"__builtin_astype", "__builtin_convertvector"}
_FORMS = {"_Generic", "__builtin_choose_expr", "__builtin_offsetof", "__builtin_types_compatible_p", *_CONVERSIONS}
_STATEMENT_WORDS = {"if", "else", "for", "while", "do", "switch", "case", "default", "return", "break", "continue"}
_NO_NAMES = {*_MEASURES, *_FORMS, *TYPE_WORDS, *_STATEMENT_WORDS, "goto", "__extension__"}
_UNDECLARED = UNKNOWN, None


class ExpressionParser(DeclaratorParser):
    @abstractmethod
    def _block(self) -> CCompound: ...

    def _expression(self) -> CExpression:
        start = self.at
        left = self._assignment()
        while self.tokens[self.at] == ",":
            self.at += 1
            right = self._assignment()
            left = CBinary(start, self.at, decayed(right.type), None, ",", left, right)
        return left

    def _assignment(self) -> CExpression:
        """An expression without a comma. `a = b = c` and `a ? b : c ? d : e` are loops here, like all chains."""
        tokens, start = self.tokens, self.at
        self._descend()
        last = self._operand()
        if tokens[self.at] in _ENDS:
            self._depth -= 1
            return last
        waiting: list[tuple[int, str, CExpression, CExpression | None]] = []
        while True:
            if tokens[self.at] in PRECEDENCE:
                last = self._binary(start, last)
            sign, then = tokens[self.at], None
            if sign != "?" and sign not in _ASSIGNMENTS:
                break
            self.at += 1
            if sign == "?":
                then = None if tokens[self.at] == ":" else self._expression()
                self._expect(":")
            waiting.append((start, sign, last, then))
            start = self.at
            last = self._operand()
        while waiting:
            start, sign, first, then = waiting.pop()
            if sign == "?":
                type_ = operators.conditional_type(first.type, then or first, last)
                chosen = None if first.value is None else (then or first).value if first.value else last.value
                last = CConditional(start, self.at, type_, first, then, last)
                last.value = operators.converted(chosen, type_)
            else:
                last = CAssignment(start, self.at, sign, first, last)
        self._depth -= 1
        return last

    def _binary(self, start: int, right: CExpression) -> CExpression:
        tokens = self.tokens
        waiting: list[tuple[int, str, int, CExpression]] = []  # operators that lack their right operand
        while True:
            following = tokens[self.at]
            level = PRECEDENCE.get(following, 0)
            while waiting and waiting[-1][0] >= level:
                _, sign, start, left = waiting.pop()
                type_: CType = INT
                if left.type.plain is not INT or right.type.plain is not INT:
                    type_ = operators.binary_type(sign, left.type, right.type, self._difference)
                value = None if left.value is None else operators.binary_value(sign, left, right, type_)
                right = CBinary(start, self.at, type_, value, sign, left, right)
            if not level:
                return right
            waiting.append((level, following, start, right))
            start = self.at = self.at + 1
            right = self._operand()

    def _operand(self) -> CExpression:
        """All that binds more tightly than a binary operator."""
        tokens, start = self.tokens, self.at
        token = tokens[start]
        node: CExpression
        if token.isidentifier() and token not in _NO_NAMES:
            self.at = start + 1
            symbol = self._inner.get(token) or self._outer.get(token)
            if symbol is None:
                node = CName(start, *library.CONSTANTS.get(token, _UNDECLARED), token, None)
            elif type(symbol) is CTypedef:
                self._fail(f"{token} is a type")
            else:
                node = CName(start, symbol.type, symbol.value, token, symbol)
        elif token == "(":
            node = self._parenthesis()
        elif token in _PREFIXES:
            return self._prefixed()
        elif token in _MEASURES:
            return self._measure()
        else:
            node = self._form() if token in _FORMS else self._literal()
        return self._suffixed(start, node) if tokens[self.at] in _SUFFIXES else node

    def _inner_operand(self) -> CExpression:
        self._descend()
        operand = self._operand()
        self._depth -= 1
        return operand

    def _literal(self) -> CExpression:
        tokens, start = self.tokens, self.at
        token = tokens[start]
        if token[:1].isdigit() or (token[:1] == "." and token[1:2].isdigit()):
            self.at += 1
            return CLiteral(start, start + 1, *literals.number(token, self.file.dialect.has_doubles))
        if token[:1] == "'":
            self.at += 1
            return CLiteral(start, start + 1, INT, literals.character(token))
        while tokens[self.at][:1] == '"':
            self.at += 1
        if self.at == start:
            self._fail()
        length = literals.string_bytes(tokens[start : self.at])
        return CLiteral(start, self.at, CArray(CHAR.qualified(space="constant"), length), None)

    def _prefixed(self) -> CExpression:
        start, sign = self.at, self.tokens[self.at]
        self.at += 1
        operand = self._inner_operand()
        if sign in ("++", "--"):
            return CStep(start, self.at, sign, operand, True)
        if sign == "__extension__":
            return operand
        return CUnary(start, self.at, *operators.unary(sign, operand), sign, operand)

    def _suffixed(self, start: int, node: CExpression) -> CExpression:
        tokens = self.tokens
        while (sign := tokens[self.at]) in _SUFFIXES:
            at = self.at
            self.at += 1
            if sign == "[":
                index = self._expression()
                self._expect("]")
                if isinstance(index.type, (CPointer, CArray)):
                    node, index = index, node
                node = CSubscript(start, self.at, operators.element_type(node.type), node, index, at)
            elif sign == "(":
                node = self._call(start, node)
            elif sign in (".", "->"):
                name, owner = self._name(), node.type if sign == "." else target_of(node.type) or UNKNOWN
                node = CMember(start, self.at, operators.member_type(owner, name), node, name, sign == "->")
            else:
                node = CStep(start, self.at, sign, node, False)
        return node

    def _arguments(self) -> list[CExpression]:
        """Those up to a closing parenthesis, and that too."""
        arguments = [] if self.tokens[self.at] == ")" else [self._assignment()]
        while self._accept(","):
            arguments.append(self._assignment())
        self._expect(")")
        return arguments

    def _call(self, start: int, callee: CExpression) -> CExpression:
        while isinstance(callee, CSelection) and len(callee.items) == 1:
            callee = callee.items[0]
        if not isinstance(callee, CName) or not isinstance(callee.symbol, (CFunction, type(None))):
            self._fail("it is not known which function is called")
        arguments = self._arguments()
        type_ = library.result_type(callee.name, [one.type for one in arguments], self.file.size_t)
        call = CCall(start, self.at, type_, callee.name, callee.start, arguments)
        if callee.symbol:
            overloads.resolve(call, callee.symbol)
        return call

    def _parenthesis(self) -> CExpression:
        tokens, start = self.tokens, self.at
        self.at += 1
        if tokens[self.at] == "{":
            block = self._block()
            self._expect(")")
            last = block.items[-1] if block.items else None
            result = last.expression if isinstance(last, CExpressionStatement) else None
            return CStatementExpression(start, self.at, decayed(result.type) if result else VOID, block, result)
        if not self._starts_type(self.at) and not self._is_cast_to_drivers_type():
            inside = self._expression()
            self._expect(")")
            return inside
        self._descend()
        type_ = self._type_name()
        self._depth -= 1
        self._expect(")")
        if tokens[self.at] == "{":
            literal = self._initializer(type_ if type_.space or not self._hidden else type_.qualified(space="private"))
            literal.start = start
            return literal
        has_items = isinstance(type_, CVector) and tokens[self.at] == "(" and tokens[self.at + 1] != "{"
        if has_items and not self._starts_type(self.at + 1):
            self.at += 1
            items = self._arguments()
            return CVectorLiteral(start, self.at, type_.plain, items)
        operand = self._inner_operand()
        return CCast(start, self.at, type_.plain, operators.converted(operand.value, type_), operand)

    def _is_cast_to_drivers_type(self) -> bool:
        name, closer, operand = self.tokens[self.at : self.at + 3]
        return closer == ")" and name.isidentifier() and not self._find(name) and operand.replace(".", "").isalnum()

    def _initializer(self, type_: CType) -> CExpression:
        """The type of a list is the given one, with the length that the list gives to an array without one."""
        tokens, start = self.tokens, self.at
        if not self._accept("{"):
            return self._assignment()
        self._descend()
        items: list[CExpression] = []
        is_designated = False
        place: int | None = 0
        length: int | None = 0
        while not self._accept("}"):
            if tokens[self.at] in (".", "[") or tokens[self.at + 1] == ":":
                is_designated, place = True, self._designators()
            items.append(self._initializer(UNKNOWN) if tokens[self.at] == "{" else self._assignment())
            place = None if place is None else place + 1
            length = None if place is None or length is None else max(length, place)
            if tokens[self.at] != "}":
                self._expect(",")
        self._depth -= 1
        if isinstance(type_, CArray) and type_.length is None and all(_fills(one, type_.item) for one in items):
            type_ = CArray(type_.item, length)
        node = CInitializerList(start, self.at, type_, items)
        node.is_designated = is_designated
        return node

    def _designators(self) -> int | None:
        """The index that they name, if they are just one index or one range."""
        if self.tokens[self.at + 1] == ":":
            self.at += 2
            return None
        places: list[int | None] = []
        while self.tokens[self.at] in (".", "["):
            if self._accept("."):
                self._name()
                places.append(None)
            else:
                self.at += 1
                first = self._constant()
                places.append(self._constant() if self._accept("...") else first)
                self._expect("]")
        self._accept("=")
        return places[0] if len(places) == 1 else None

    def _measure(self) -> CExpression:
        start, word = self.at, self._name()
        if self.tokens[self.at] == "(" and self._starts_type(self.at + 1):
            self.at += 1
            type_, is_type = self._type_or_expression(), True
            self._expect(")")
            if self.tokens[self.at] == "{":
                type_ = self._not_run(self._suffixed(start + 1, self._initializer(type_))).type
        else:
            type_, is_type = self._not_run(self._inner_operand()).type, False
        if word == "vec_step":
            steps = type_.width + (type_.width == 3) if isinstance(type_, CVector) else None
            return CTypeQuery(start, self.at, INT, 1 if isinstance(type_, CScalar) else steps)
        size = self.file.size_t.size if isinstance(type_, CPointer) and type_.target.space == "global" else type_.size
        value = size if word == "sizeof" else type_.alignment if is_type else None  # A variable may have its own.
        return CTypeQuery(start, self.at, self.file.size_t, value)

    def _form(self) -> CExpression:
        """One of those that look like calls, and take types or choose among their arguments."""
        start, word = self.at, self._name()
        self._expect("(")
        if word == "_Generic":
            return self._generic(start)
        if word == "__builtin_choose_expr":
            arguments = self._arguments()
            if len(arguments) != 3:
                self._fail()
            choice = self._not_run(arguments[0]).value
            options = arguments[1:]
            return self._selection(start, options, options if choice is None else [options[not choice]])
        if word in _CONVERSIONS:
            operand = self._assignment()
            self._expect(",")
            type_ = self._type_or_expression()
            self._expect(")")
            return CCall(start, self.at, type_.plain, word, start, [operand])
        type_ = self._type_or_expression()
        self._expect(",")
        if word == "__builtin_offsetof":
            offset = self._offset(type_)
            return CTypeQuery(start, self.at, self.file.size_t, offset)
        same = _compatible(type_, self._type_or_expression())
        self._expect(")")
        return CTypeQuery(start, self.at, INT, None if same is None else int(same))

    def _offset(self, type_: CType) -> int | None:
        offset: int | None = 0
        while not self._accept(")"):
            if self._accept("["):
                index, type_ = self._constant(), operators.element_type(type_)
                step = None if index is None or type_.size is None else index * type_.size
                self._expect("]")
            else:
                self._accept(".")
                fields = type_.fields if isinstance(type_, CStruct) else None
                type_, step = (fields or {}).get(self._name(), _UNDECLARED)
            offset = None if offset is None or step is None else offset + step
        return offset

    def _generic(self, start: int) -> CExpression:
        """A type that fits is never sure to be chosen: NVIDIA's compiler keeps an address space in the subject's."""
        subject = decayed(self._not_run(self._assignment()).type)
        options, possible = [], []
        while self._accept(","):
            type_ = None if self._accept("default") else self._type_or_expression()
            self._expect(":")
            options.append(option := self._assignment())
            if type_ is None or _compatible(subject, type_) is not False:
                possible.append(option)
        self._expect(")")
        return self._selection(start, options, possible)

    def _selection(self, start: int, options: list[CExpression], possible: list[CExpression]) -> CExpression:
        if not possible:
            self._fail("no alternative fits")
        kept = set(possible)
        self.unevaluated += [option for option in options if option not in kept]
        node = CSelection(start, self.at, possible[0].type if len(possible) == 1 else UNKNOWN, possible)
        node.value = possible[0].value if len(possible) == 1 else None
        return node


def _compatible(left: CType, right: CType) -> bool | None:
    """C tells `char` from `signed char`, and our types do not."""
    same, inner = same_type(left, right), left
    while target := target_of(inner):
        inner = target
    return None if same and inner.plain is CHAR else same


def _fills(item: CExpression, element: CType) -> bool:
    """Whether an item of a list is one whole element of an array. Braces may be left out, and then it is not."""
    if isinstance(element, (CScalar, CPointer)):
        return isinstance(element, CPointer) or not isinstance(item.type, CArray)
    return isinstance(item, CInitializerList) or same_type(item.type, element) is True
