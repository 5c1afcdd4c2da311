"""Whether kernels treat their pointers as other than they are declared. In doubt, they do.

Each pointer that a kernel is given is followed through casts, variables and helpers to the elements that it reaches. A
use that is not known here counts as the worst. The compiler's warnings cannot serve: they take another build, and they
miss a union, an integer and a `void *`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from .._codegen.types import NUMBER_NAME
from .lexing import Unreadable, is_name, split
from .outline import Outline
from .syntax import Code, FunctionCode, declared_name

_QUALIFIERS = {"const", "volatile", "restrict", "global", "constant", "generic", "typedef"}
_OWN_MEMORY = {"local", "private"}
_BUILTIN_TYPE = re.compile(rf"{NUMBER_NAME}|unsigned|bool|void|\w+_t")
_ONLY_LOOK = re.compile(r"if|while|for|switch|sizeof|printf|prefetch|vload(?:_half)?\d*")
_WRITE = re.compile(r"vstore(?:_half)?\d*(?:_rt.)?|atom(?:ic)?_\w+|sincos|modf|fract|frexp|remquo|lgamma_r")
_COPY = re.compile(r"async_work_group_(?:strided_)?copy")
_STEPS = {"++", "--"}
_COMPARISONS = {"==", "!=", "<", ">", "<=", ">=", "&&", "||"}


class Casts(NamedTuple):
    widens: bool = True  # It may read through a type that needs more alignment.
    drops_const: bool = True  # It may write through a pointer to const.


class _ScannedType(NamedTuple):
    base: tuple[str, ...]
    const: bool  # of what it points to, or pointed to before a conversion
    stars: int
    rows: int = 0  # the subscripts that an element takes. With fewer, it is a pointer again.


def casts_in(outline: Outline | None, kernels: Sequence[str]) -> Casts:
    if outline is None or not outline.functions.keys() >= {*kernels}:
        return Casts()
    try:
        return _Flow(outline, kernels).casts
    except (Unreadable, RecursionError):
        return Casts()


class _Flow:
    def __init__(self, outline: Outline, kernels: Sequence[str]) -> None:
        self.casts = Casts(False, False)
        self._functions, self._declarations = outline.functions, outline.declarations
        self._typedefs: dict[str, _ScannedType] = {}
        self._ranks: dict[str, int] = {}  # the most subscripts that a member of each name takes
        self._followed: set[tuple[FunctionCode, str, _ScannedType]] = set()
        for tokens in outline.declarations:
            if "{" in tokens and "=" not in tokens:
                self._note_members(tokens)
            if "typedef" in tokens:
                self._note_typedef(tokens)
        for kernel in (one for name in kernels for one in outline.functions[name]):
            for tokens, name in zip(kernel.parameters, kernel.parameter_names, strict=True):
                type_ = self._parameter(tokens)
                if type_.stars and not _OWN_MEMORY & {*type_.base}:
                    self._follow(kernel, name, type_)

    def _note_members(self, tokens: list[str]) -> None:
        for line in split([token for token in tokens if token not in ("{", "}")], ";"):
            of_type = max((self._typedefs[token].rows for token in line if token in self._typedefs), default=0)
            for declarator in split(line, ","):
                name = declared_name(declarator)
                self._ranks[name] = max(self._ranks.get(name, 0), of_type + declarator.count("["))

    def _note_typedef(self, tokens: list[str]) -> None:
        if "{" in tokens:  # Its place tells a struct from others.
            start = tokens.index("{")
            tokens = [*tokens[:start], f"at_{len(self._typedefs)}", *tokens[Code(tokens).partner[start] + 1 :]]
        first, *others = split(tokens, ",")
        shared = list(takewhile(lambda token: token not in ("*", "(", declared_name(first)), first))
        for one in (first, *([*shared, *other] for other in others)):
            self._typedefs[declared_name(one)] = self._type([token for token in one if token != declared_name(one)])

    def _parameter(self, tokens: Sequence[str]) -> _ScannedType:
        type_ = self._type([token for token in tokens if token != declared_name(tokens)])
        return type_._replace(stars=1, rows=type_.rows - 1) if type_.rows and not type_.stars else type_

    def _type(self, tokens: Sequence[str]) -> _ScannedType:
        words = list(takewhile(is_name, tokens))
        named = next((self._typedefs[word] for word in words if word in self._typedefs), _ScannedType((), False, 0))
        own = [word.strip("_") for word in words if word not in self._typedefs]
        if "typeof" in own:
            raise Unreadable
        const = named.const or (not named.stars and bool({"const", "constant"} & {*own}))
        stars = list(takewhile(lambda token: token != "[", tokens)).count("*")
        base = (*named.base, *(word for word in own if word not in _QUALIFIERS))
        return _ScannedType(base, const, named.stars + stars, named.rows + tokens.count("["))

    def _follow(self, function: FunctionCode, name: str, type_: _ScannedType) -> None:
        if (function, name, type_) in self._followed:
            return
        self._followed.add((function, name, type_))
        for at in (at for word in ("struct", "union") for at in function.places.get(word, ())):
            for brace in (index for index in (at + 1, at + 2) if function[index] == "{"):
                self._note_members(function.tokens[brace : function.partner[brace]])
        if "typedef" in function.places or type_.stars > 1:
            self._lose(type_)
        for index in function.places.get(name, ()):
            if not self._declaration_at(function, index):
                self._use(function, index, index, type_)

    def _lose(self, type_: _ScannedType) -> None:
        """Anything may become of a pointer of this type."""
        self.casts = Casts(True, self.casts.drops_const or type_.const)

    def _write(self, type_: _ScannedType) -> None:
        self.casts = Casts(self.casts.widens, self.casts.drops_const or type_.const)

    def _converted(self, type_: _ScannedType, into: _ScannedType) -> _ScannedType:
        if into.stars != 1:
            self._lose(type_)
        if into.base != type_.base and into.base not in (("char",), ("uchar",), ("void",)):
            self.casts = Casts(True, self.casts.drops_const)
        return into._replace(const=type_.const)

    def _use(self, code: FunctionCode, start: int, end: int, type_: _ScannedType) -> None:
        """Follow the value of the pointer that these tokens give, outwards through its expression."""
        start, end = start - (code[start - 1] in _STEPS), end + (code[end + 1] in _STEPS)
        before, after = code[start - 1], code[end + 1]
        if after in ("[", "->"):
            self._element(code, start, end, type_, type_.rows + 1)
        elif before == "*":
            self._element(code, start - 1, end, type_, type_.rows)
        elif before == "&":  # the address of the variable itself
            self._lose(type_)
        elif before == ")" and code.is_group(opening := code.partner[start - 1]):
            cast = self._type(code.tokens[opening + 1 : start - 1])
            if cast.stars or not (cast.base == ("void",) or self._only_reports(code, opening, end)):
                self._use(code, opening, end, self._converted(type_, cast))
        elif not (before == "!" or (after == "?" and code[end + 2] != ":") or _COMPARISONS & {before, after}):
            self._destination(code, start, end, type_)

    def _only_reports(self, code: FunctionCode, start: int, end: int) -> bool:
        """Whether an address, as a number, goes to the host, in a source that has no way to make a pointer of one."""
        is_stored = code[start - 1] == "=" and code[end + 1] == ";"
        target = code.partner[start - 2] - 1 if code[start - 2] == "]" else start - 2
        is_result = code[target] in code.parameter_names and (code[start - 2] == "]" or code[target - 1] == "*")
        types = [token for tokens in self._declarations for token in tokens]
        bodies = [function for overloads in self._functions.values() for function in overloads]
        has_casts = any(("*", ")") in pairwise(one.tokens) or "union" in one.places for one in bodies)
        return is_stored and is_result and not has_casts and "*" not in types

    def _element(self, code: FunctionCode, start: int, end: int, type_: _ScannedType, lacking: int) -> None:
        """`lacking` is the number of subscripts after `end` that lead to a value."""
        start, last = code.whole_object(start, end)
        while end < last:
            end += 1
            if code[end] == "[":
                end, lacking = code.partner[end], lacking - 1
            elif code[end] in (".", "->"):
                type_, lacking = type_._replace(base=("a member",)), self._ranks.get(code[end + 1], 0)
        if code.takes_address(start - 1):
            self._use(code, start - 1, last, type_._replace(rows=max(lacking, 0)))
        elif lacking > 0:
            self._use(code, start, last, type_._replace(rows=lacking - 1))
        elif code.is_set(start, last):
            self._write(type_)

    def _destination(self, code: FunctionCode, start: int, end: int, type_: _ScannedType) -> None:
        at, commas = start - 1, 0
        while code[at] not in ("(", "[", "{", "}", ";", "", "return") and (commas or code[at] != "="):
            commas += code[at] == ","
            at = (code.partner[at] if code[at] in (")", "]") else at) - 1
        is_set = code.is_set(start, end) or bool(_STEPS & {code[start], code[end]})
        if code[at] == "=":
            self._assign(code, at - 1, type_)
        elif code.is_group(at):
            self._use(code, at, code.partner[at], type_)
        elif code[at] == "(":
            self._pass(code[at - 1], commas, type_)
        elif not is_set or code[at] in ("[", "return") or code[at - 1] == "=":
            self._lose(type_)

    def _assign(self, code: FunctionCode, target: int, type_: _ScannedType) -> None:
        declared = self._declaration_at(code, target)
        if not declared and is_name(code[target]) and code[target - 1] in (";", "{", "}", ")", "else", "(", ""):
            declared = self._variable(code, code[target])
        if declared:
            self._follow(code, code[target], self._converted(type_, declared))
        else:
            self._lose(type_)

    def _variable(self, code: FunctionCode, name: str) -> _ScannedType | None:
        """The type of a pointer variable, if all that have this name have the same."""
        types = {self._declaration_at(code, at) for at in code.places.get(name, ())} - {None}
        if name in code.parameter_names:
            types.add(self._parameter(code.parameters[code.parameter_names.index(name)]))
        # One that follows a comma or a parenthesis may be declared in a way that we do not read.
        unread = any(code[at - 1] == "*" and code[at - 2] in (",", "(") for at in code.places.get(name, ()))
        return types.pop() if len(types) == 1 and not unread else None

    def _declaration_at(self, code: Code, index: int) -> _ScannedType | None:
        """The type of the pointer whose declaration names it here."""
        start = index
        while is_name(code[start - 1]) or code[start - 1] == "*":
            start -= 1
        tokens = code.tokens[start:index]
        first = tokens[0] if tokens else ""
        if not (first.strip("_") in _QUALIFIERS or first in self._typedefs or _BUILTIN_TYPE.fullmatch(first)):
            return None
        type_ = self._type(tokens)
        return type_ if type_.stars and is_name(code[index]) and code[index + 1] in ("=", ";", ",") else None

    def _pass(self, callee: str, position: int, type_: _ScannedType) -> None:
        if callee in self._functions:
            for function in self._functions[callee]:
                for tokens in function.parameters[position : position + 1]:
                    self._follow(function, declared_name(tokens), self._converted(type_, self._parameter(tokens)))
        elif _WRITE.fullmatch(callee) or (_COPY.fullmatch(callee) and not position):
            self._write(type_)
        elif not (_ONLY_LOOK.fullmatch(callee) or _COPY.fullmatch(callee)):
            self._lose(type_)
