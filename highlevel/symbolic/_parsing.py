"""Formulas from text. The text is read by this grammar alone, and never reaches Python's parser.

equation = sum [("=" | "==") sum]          signed = {"+" | "-"} atom [("^" | "**") signed]
sum = product {("+" | "-") product}        atom = number | name ["(" sum {"," sum} ")"] | "(" sum ")"
product = signed {("*" | "/") signed}
"""

from __future__ import annotations

import math
import re
from typing import NoReturn

from .. import _limits
from .._errors import ArgumentError, show
from . import _algebra
from ._expressions import Expression, variable

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[A-Za-z_][A-Za-z0-9_]*)|\*\*|==|\S"
)


def parse(text: str) -> Expression:
    if len(text) > _limits.FORMULA_CHARACTERS:
        raise ArgumentError(f"the formula has {len(text)} characters, and the limit is {_limits.FORMULA_CHARACTERS}")
    return _Parser(text).equation()


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.finditer(text)
        self._next = next(self._tokens, None)
        self._depth = -1

    def equation(self) -> Expression:
        result = self._sum()
        if self._take("=", "=="):
            result = _algebra.combine("-", result, self._sum())
        if self._next:
            self._fail("an operator")
        return result

    def _sum(self) -> Expression:
        result = self._product()
        while symbol := self._take("+", "-"):
            result = _algebra.combine(symbol, result, self._product())
        return result

    def _product(self) -> Expression:
        result = self._signed()
        while symbol := self._take("*", "/"):
            result = _algebra.combine(symbol, result, self._signed())
        return result

    def _signed(self) -> Expression:
        self._depth += 1
        if self._depth > _limits.NESTING:
            raise ArgumentError(f"the formula is nested more than {_limits.NESTING} deep")
        negated = False
        while sign := self._take("+", "-"):
            negated ^= sign == "-"
        result = self._atom()
        if self._take("^", "**"):
            result = _algebra.power(result, self._signed())
        self._depth -= 1
        return _algebra.negative(result) if negated else result

    def _atom(self) -> Expression:
        if self._take("("):
            return self._closed(self._sum())
        token = self._next
        if not token or not token.lastgroup:
            self._fail("a number, a name or '('")
        self._take(token[0])
        if token.lastgroup == "number":
            return _algebra.number(float(token[0]))
        if not self._take("("):
            return _algebra.number(math.pi) if token[0] == "pi" else variable(token[0])
        arguments = [self._sum()]
        while self._take(","):
            arguments.append(self._sum())
        return self._closed(_algebra.apply(token[0], arguments))

    def _closed(self, result: Expression) -> Expression:
        if not self._take(")"):
            self._fail("an operator or ')'")
        return result

    def _take(self, *wanted: str) -> str:
        token = self._next
        if not token or token[0] not in wanted:
            return ""
        self._next = next(self._tokens, None)
        return token[0]

    def _fail(self, wanted: str) -> NoReturn:
        if not self._next:
            raise ArgumentError(f"the formula ends where it needs {wanted}")
        found, column = show(self._next[0]), self._next.start() + 1
        raise ArgumentError(f"the formula has {found} at character {column}, where it needs {wanted}")
