"""Parsing types: the specifiers that a declaration starts with, and the declarators after them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from .cursor import Cursor
from .layout import lay_out
from .tree import Attributes, CDeclarator, CEnumerator, CExpression, CTypedef, CVariable
from .types import (
    BOOL,
    INT,
    NUMBERS,
    UINT,
    UNKNOWN,
    VOID,
    CArray,
    CPointer,
    CSignature,
    CStruct,
    CType,
    vector_of,
)


def _spellings(words: str, forms: tuple[str, ...]) -> dict[str, str]:
    return {form.format(word): word for word in words.split() for form in forms}


_SPACES = _spellings("global local constant private generic", ("{}", "__{}"))
_QUALIFIERS = _spellings("const volatile restrict", ("{}", "__{}", "__{}__"))
_QUALIFIERS |= _spellings("read_only write_only read_write", ("{}", "__{}"))
_STORAGE = _spellings("typedef extern static auto register _Noreturn __extension__", ("{}",))
_STORAGE |= _spellings("inline", ("{}", "__{}", "__{}__")) | _spellings("kernel", ("{}", "__{}"))
_BASIC = _spellings("void bool char short int long half float double unsigned signed", ("{}",))
_BASIC |= {"_Bool": "bool", "__signed": "signed", "__signed__": "signed"}
_SINGLE: dict[str, CType] = {"void": VOID, "bool": BOOL, "signed": INT, "unsigned": UINT, **NUMBERS}
_TYPEOF = {"typeof", "__typeof", "__typeof__"}
ATTRIBUTE = {"__attribute__", "__attribute"}
ASM = {"asm", "__asm", "__asm__"}
_LIKE_ATTRIBUTES = {*ATTRIBUTE, "_Alignas", "__kernel_exec", "kernel_exec"}
_TAGGED = {"struct", "union", "enum"}
# `typeof` is left out, since a source may use it as a name.
TYPE_WORDS = {*_SPACES, *_QUALIFIERS, *_STORAGE, *_BASIC, *_LIKE_ATTRIBUTES, *_TAGGED, *_TYPEOF, "__auto_type"}
TYPE_WORDS -= {"typeof", "__extension__"}
_WITH_NUMBERS = {"aligned", "ext_vector_type", "vector_size", "reqd_work_group_size"}
# These would make the program do what its tree does not say.
_NOT_FOLLOWED = ("cleanup", "alias", "address_space", "opencl_global", "opencl_local", "opencl_constant")


class Specifiers:
    """What a declaration says before its first declarator. `words` are `typedef`, `static`, `kernel` and their like."""

    __slots__ = ("attributes", "type", "words")

    def __init__(self, type_: CType, words: list[str], attributes: Attributes) -> None:
        self.type, self.words, self.attributes = type_, words, attributes


class Declared:
    """What a declarator says. The name is empty where it has none, as in a cast."""

    __slots__ = ("at", "attributes", "name", "parameters", "parentheses", "type")

    def __init__(self, type_: CType, at: int, attributes: Attributes) -> None:
        self.name, self.type, self.at, self.attributes = "", type_, at, attributes
        self.parameters: list[CDeclarator] = []
        self.parentheses: tuple[int, int] | None = None


class DeclaratorParser(Cursor, ABC):
    @abstractmethod
    def _assignment(self) -> CExpression: ...

    @abstractmethod
    def _expression(self) -> CExpression: ...

    def _starts_type(self, at: int) -> bool:
        token = self.tokens[at]
        if token in TYPE_WORDS:
            return True
        symbol = self._inner.get(token) or self._outer.get(token)
        if symbol is not None:
            return type(symbol) is CTypedef
        return token == "typeof" or (token.isidentifier() and self._is_drivers_type(at))

    def _is_drivers_type(self, at: int) -> bool:
        """Whether a name that nothing declares stands where only a type can."""
        first, second, third = self.tokens[at + 1 : at + 4]
        if self.tokens[at] in ("sizeof", "__extension__", "vec_step", "__alignof__", "__real__", "__imag__"):
            return False
        return first.isidentifier() or (first == "*" and (second == ")" or (second.isidentifier() and third == "=")))

    def _type_name(self) -> CType:
        declared = self._declarator(self._specifiers())
        if declared.name:
            self._fail()
        return declared.type

    def _specifiers(self) -> Specifiers:
        tokens = self.tokens
        start, space, is_pipe = self.at, "", False
        basic: list[str] = []
        words: list[str] = []
        attributes: Attributes = {}
        type_: CType | None = None
        while True:
            token = tokens[self.at]
            if token in _BASIC:
                basic.append(_BASIC[token])
            elif token in _SPACES:
                space = _SPACES[token]
            elif token in _QUALIFIERS or token in _STORAGE:
                words.append(_QUALIFIERS.get(token) or _STORAGE[token])
            elif token in _LIKE_ATTRIBUTES:
                words += ["kernel"] * token.endswith("exec")
                self._attributes(attributes)
                continue
            elif type_ is not None or basic or not token.isidentifier():
                break
            elif token in _TAGGED:
                type_ = self._tagged()
                continue
            elif symbol := self._find(token):
                if type(symbol) is not CTypedef:
                    break
                type_ = symbol.type
            elif token in _TYPEOF:
                type_ = self._typeof()
                continue
            elif token == "pipe" and self._starts_type(self.at + 1):
                is_pipe = True
            elif self.at == start or tokens[self.at + 1] == "*" or tokens[self.at + 1].isidentifier():
                type_ = UNKNOWN  # One that only the driver knows, or `__auto_type`.
                words.append(token)
            else:
                break
            self.at += 1
        if self.at == start:
            self._fail()
        type_ = UNKNOWN if is_pipe else type_ or _basic_type(basic)
        if words or space:
            type_ = type_.qualified("const" in words, "volatile" in words, space)
        return Specifiers(type_, words, attributes)

    def _typeof(self) -> CType:
        self.at += 1
        self._expect("(")
        type_ = self._type_or_expression()
        self._expect(")")
        return type_

    def _type_or_expression(self) -> CType:
        self._descend()
        type_ = self._type_name() if self._starts_type(self.at) else self._not_run(self._expression()).type
        self._depth -= 1
        return type_

    def _not_run(self, expression: CExpression) -> CExpression:
        self.unevaluated.append(expression)
        return expression

    def _constant(self) -> int | None:
        expression = self._assignment()
        return expression.value if expression.value is not None else self._not_run(expression).value

    def _attributes(self, found: Attributes) -> Attributes:
        """Add those that stand here, if any."""
        while (token := self.tokens[self.at]) in _LIKE_ATTRIBUTES:
            self.at += 1
            if token not in ATTRIBUTE:
                found |= {"aligned": [None]} if token == "_Alignas" else {}
                self._skip("(", ")")
                continue
            self._expect("(")
            self._expect("(")
            while not self._accept(")"):
                if not self._accept(","):
                    self._attribute(found)
            self._expect(")")
        return found

    def _attribute(self, found: Attributes) -> None:
        name = self._name().strip("_")
        if name.startswith(_NOT_FOLLOWED):
            self._fail(f"the attribute {name} is not followed")
        values = found[name] = list(found.get(name, ()))
        if name in _WITH_NUMBERS and self._accept("("):
            while not self._accept(")"):
                values.append(self._constant())
                self._accept(",")
        elif self.tokens[self.at] == "(":
            self._skip("(", ")")

    def _tagged(self) -> CType:
        keyword = self._name()
        attributes = self._attributes({})
        at = self.at
        tag = self._name() if self.tokens[at] != "{" else ""
        key, has_body = f"{keyword} {tag}", self.tokens[self.at] == "{"
        symbol = (self._find_here if has_body or self.tokens[self.at] == ";" else self._find)(key) if tag else None
        if symbol is None:
            symbol = CTypedef(key, UNKNOWN if keyword == "enum" else CStruct(tag, keyword == "union"), at)
            self._declare(symbol)
        if has_body:
            self._descend()
            self.at += 1
            if isinstance(symbol.type, CStruct):
                self._members(symbol.type, attributes)
            else:
                symbol.type = self._enumerators(attributes)
            self._depth -= 1
        return symbol.type

    def _members(self, struct: CStruct, attributes: Attributes) -> None:
        members: list[tuple[str, CType, Attributes]] = []
        is_plain = self.file.has_plain_layouts
        while not self._accept("}"):
            if self._accept(";") or self._static_assertion():
                continue
            specifiers = self._specifiers()
            inner = specifiers.type
            if self.tokens[self.at] == ";" and isinstance(inner, CStruct) and not inner.tag:
                is_anonymous = self.tokens[self.at - 1] in ("}", ")")  # and not the name of a typedef
                members += [("", inner, specifiers.attributes)] * is_anonymous
            while self.tokens[self.at] not in (";", "}"):
                declared = self._declarator(specifiers)
                if self._accept(":"):
                    self._constant()
                    is_plain = False
                members.append((declared.name, declared.type, declared.attributes))
                if self.tokens[self.at] not in (";", "}"):
                    self._expect(",")
        if struct.fields is not None:
            self._fail(f"{struct!r} is defined twice")
        lay_out(struct, members, self._attributes(attributes), is_plain)

    def _enumerators(self, attributes: Attributes) -> CType:
        values: list[int | None] = []
        value: int | None = -1
        while not self._accept("}"):
            at, name = self.at, self._name()
            self._attributes({})
            value = self._constant() if self._accept("=") else None if value is None else value + 1
            values.append(value)
            # The type of one beyond an int changes at the closing brace, and compilers differ on it.
            fits = value is not None and INT.least <= value <= INT.most
            self._declare(CEnumerator(name, INT if fits else UNKNOWN, at, value if fits else None))
            if self.tokens[self.at] != "}":
                self._expect(",")
        known = [one for one in values if one is not None and INT.least <= one <= INT.most]
        if self._attributes(attributes) or len(known) < len(values):
            return UNKNOWN
        return INT if min(known, default=0) < 0 else UINT

    def _static_assertion(self) -> bool:
        if not self._accept("_Static_assert"):
            return False
        self._expect("(")
        self._constant()
        if self._accept(","):
            self._assignment()
        self._expect(")")
        return True

    def _declarator(self, specifiers: Specifiers) -> Declared:
        tokens, at = self.tokens, self.at
        declared = Declared(specifiers.type, at, specifiers.attributes)
        if tokens[at + 1] in ("=", ",", ";", ")") and tokens[at].isidentifier():  # By far the most are this plain.
            declared.name, self.at = tokens[at], at + 1
        else:
            declared.attributes = dict(specifiers.attributes)
            for derive in self._derivations(declared):
                declared.type = derive(declared.type)
            if tokens[self.at] in ASM:
                self._fail("a name for the linker is not followed")
            self._attributes(declared.attributes)
        if declared.attributes:
            declared.type = _with_attributes(declared.type, declared.attributes)
        return declared

    def _derivations(self, declared: Declared) -> list[Callable[[CType], CType]]:
        """The steps from the specifiers' type to the declared one, in the order in which they apply."""
        self._descend()
        tokens = self.tokens
        steps: list[Callable[[CType], CType]] = []
        self._attributes(declared.attributes)
        while self._accept("*"):
            steps.append(partial(_pointer, self._pointer_qualifiers(declared)))
        inner = []
        if tokens[self.at].isidentifier():
            declared.at = self.at
            declared.name = self._name()
        elif tokens[self.at] == "(" and tokens[self.at + 1] != ")" and not self._starts_parameter(self.at + 1):
            self.at += 1
            inner = self._derivations(declared)
            self._expect(")")
        suffixes: list[Callable[[CType], CType]] = []
        while tokens[self.at] in ("[", "("):
            if self._accept("["):
                while tokens[self.at] in _QUALIFIERS or tokens[self.at] == "static":
                    self.at += 1
                suffixes.append(partial(CArray, length=None if tokens[self.at] == "]" else self._constant()))
                self._expect("]")
            else:
                suffixes.append(self._parameters(declared))
        self._depth -= 1
        return steps + suffixes[::-1] + inner

    def _starts_parameter(self, at: int) -> bool:
        return self.tokens[at] not in ATTRIBUTE and self._starts_type(at)

    def _pointer_qualifiers(self, declared: Declared) -> list[str]:
        words: list[str] = []
        while True:
            self._attributes(declared.attributes)
            word = _QUALIFIERS.get(self.tokens[self.at]) or _SPACES.get(self.tokens[self.at])
            if not word:
                return words
            words.append(word)
            self.at += 1

    def _parameters(self, declared: Declared) -> Callable[[CType], CType]:
        opening, is_variadic = self.at, False
        self.at += 1
        parameters: list[CDeclarator] = []
        self._open_scope()
        while not self._accept(")"):
            if self.at > opening + 1:
                self._expect(",")
            if self._accept("..."):
                is_variadic = True
                continue
            start = self.at
            one = self._declarator(self._specifiers())
            if one.name or one.type is not VOID:
                type_ = CPointer(one.type.item) if isinstance(one.type, CArray) else one.type
                variable = CVariable(one.name, type_.qualified(space="private"), one.at, "parameter")
                self._declare(variable)
                parameters.append(CDeclarator(start, self.at, variable))
        self._close_scope()
        if declared.parentheses is None:
            declared.parameters, declared.parentheses = parameters, (opening, self.at - 1)
        return partial(CSignature, parameters=[one.symbol.type.plain for one in parameters], is_variadic=is_variadic)


def _basic_type(words: list[str]) -> CType:
    if len(words) == 1:
        return _SINGLE[words[0]]
    sizes = [word for word in words if word not in ("signed", "unsigned", "int")] or ["int"]
    # Drivers differ on `long long` and `long double`.
    return NUMBERS.get("u" * ("unsigned" in words) + sizes[0], UNKNOWN) if len(sizes) == 1 else UNKNOWN


def _pointer(words: list[str], target: CType) -> CType:
    if not words:
        return CPointer(target)
    space = next((word for word in words if word in _SPACES), "")
    return CPointer(target).qualified("const" in words, "volatile" in words, space)


def _with_attributes(type_: CType, attributes: Attributes) -> CType:
    if "mode" in attributes:
        return UNKNOWN
    for name, unit in (("ext_vector_type", 1), ("vector_size", type_.size)):
        for count in attributes.get(name, ()):
            vector = vector_of(type_, count // unit if count and unit and count > unit else None)
            return vector.qualified(type_.const, type_.volatile, type_.space)
    return type_
