"""The value of an #if."""

from __future__ import annotations

from .lexing import Unreadable
from .parser.tree import CBinary, CExpression
from .parser.unit import parse_expression
from .parser.walking import walk


def holds(tokens: list[str]) -> bool:
    """It raises `Unreadable` for a name, and where the answer could depend on the width of the compiler's numbers."""
    if tokens in (["0"], ["1"]):
        return tokens == ["1"]
    if any(map(str.isidentifier, tokens)):
        raise Unreadable
    condition = parse_expression([f"{token.rstrip('lL')}L" if token[0].isdigit() else token for token in tokens])
    for node in walk(condition):
        is_far = isinstance(node, CBinary) and node.operator in ("<<", ">>") and node.right.value not in range(31)
        if is_far or not isinstance(node, CExpression) or node.value is None or abs(node.value) >= 1 << 31:
            raise Unreadable
    return bool(condition.value)
