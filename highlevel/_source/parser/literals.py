"""The types and values of numbers and characters as they are written."""

from __future__ import annotations

import re
from functools import lru_cache

from ..lexing import Unreadable
from .types import CHAR, DOUBLE, FLOAT, HALF, INT, LONG, UINT, ULONG, UNKNOWN, CType

_INTEGER = r"(?:0x([0-9a-f]+)|0b([01]+)|(0[0-7]*)|([1-9][0-9]{0,30}))(u?l{0,2}|l{1,2}u)"
_REAL = r"(?:0x[0-9a-f.]+p[+-]?\d+|(?=\d*[.e])[\d.]+(?:e[+-]?\d+)?)([fhl]?|f16)"
_ESCAPES = dict(zip("abtnvfre\\'\"?", b"\a\b\t\n\v\f\r\x1b\\'\"?", strict=True))


@lru_cache(maxsize=1024)
def number(token: str, has_doubles: bool) -> tuple[CType, int | None]:
    if len(token) < 10 and token.isdecimal() and (token[0] != "0" or token == "0"):
        return INT, int(token)
    if match := re.fullmatch(_INTEGER, token.lower()):
        *digits, suffix = match.groups()
        value = next(int(text, base) for text, base in zip(digits, (16, 2, 8, 10), strict=True) if text)
        for type_ in (INT, UINT, LONG, ULONG)[2 * ("l" in suffix) :]:
            allowed = "u" not in suffix if type_.is_signed else "u" in suffix or not match[4]
            if allowed and value <= type_.most and "ll" not in suffix:  # Drivers differ on the width of long long.
                return type_, value
        return UNKNOWN, None
    if match := re.fullmatch(_REAL, token.lower()):
        return {"f": FLOAT, "h": HALF, "": DOUBLE if has_doubles else FLOAT}.get(match[1], UNKNOWN), None
    raise Unreadable(f"{token[:40]} is no number")


def character(token: str) -> int | None:
    """The value of one character in single quotes."""
    inside = token[1:-1]
    if len(inside) == 1 and inside.isascii():
        return ord(inside)
    if match := re.fullmatch(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2}))", inside):
        return CHAR.wrap(int(match[1], 8) if match[1] else int(match[2], 16))
    return _ESCAPES.get(inside[1:]) if inside.startswith("\\") else None


def string_bytes(tokens: list[str]) -> int | None:
    """The size of adjacent strings, with the zero at their end."""
    if any("\\u" in token or "\\U" in token for token in tokens):
        return None
    plain = (re.sub(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]+|.)", "_", token[1:-1]) for token in tokens)
    return 1 + sum(len(text.encode(errors="replace")) for text in plain)
