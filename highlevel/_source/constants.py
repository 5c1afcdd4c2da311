"""The value of an integer constant expression of C."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence

from .lexing import Unreadable


def _quotient(left: int, right: int) -> int:
    # A division by zero is legal in a branch that && or ?: does not take.
    return 0 if not right else abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda left, right: left << (right & 63), ">>": lambda left, right: left >> (right & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - right * _quotient(left, right)},
]
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}
PRECEDENCE = {sign: level for sign, (level, _) in _BINARY.items()}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv, "!": operator.not_}
_INTEGER = re.compile(r"(?:0[xX]([0-9a-fA-F]{1,16})|(0[0-7]{0,22})|([1-9][0-9]{0,19}))[uUlL]*")


def evaluate(tokens: Sequence[str]) -> int:
    """It raises `Unreadable` for a name, and wherever the value could depend on the width or sign of a type."""
    if {"-", "~"} & {*tokens} and any(token[0].isdigit() and "u" in token.lower() for token in tokens):
        raise Unreadable
    pending = ["", *reversed(tokens)]
    value = _conditional(pending)
    if pending != [""]:
        raise Unreadable
    return value


def _conditional(pending: list[str]) -> int:
    condition = _binary(pending, 0)
    if pending[-1] != "?":
        return condition
    pending.pop()
    chosen = _conditional(pending)
    _expect(pending, ":")
    otherwise = _conditional(pending)
    return chosen if condition else otherwise


def _binary(pending: list[str], lowest: int) -> int:
    value = _operand(pending)
    while pending[-1] in _BINARY and _BINARY[pending[-1]][0] >= lowest:
        level, apply = _BINARY[pending.pop()]
        value = _small(apply(value, _binary(pending, level + 1)))
    return value


def _operand(pending: list[str]) -> int:
    token = pending.pop()
    if token in _UNARY:
        return int(_UNARY[token](_operand(pending)))
    if token == "(":
        value = _conditional(pending)
        _expect(pending, ")")
        return value
    if len(token) == 3 and token[0] == token[2] == "'":
        return ord(token[1])
    match = _INTEGER.fullmatch(token)
    if not match:
        raise Unreadable
    return _small(int(match[1], 16) if match[1] else int(match[2], 8) if match[2] else int(match[3]))


def _small(value: int) -> int:
    if abs(value) >= 1 << 31:
        raise Unreadable
    return value


def _expect(pending: list[str], token: str) -> None:
    if pending.pop() != token:
        raise Unreadable
