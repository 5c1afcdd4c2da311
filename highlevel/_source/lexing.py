"""The lexical rules of C that the rest of the text handling shares."""

from __future__ import annotations

import re
from collections.abc import Sequence

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# Closing marks are optional, so that no input makes a match start over.
_LITERAL = r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
CONTINUATION = re.compile(r"\\[ \t]*\n")  # Compilers overlook blanks after the backslash.
_NOT_CODE = re.compile(
    rf"//(?:{CONTINUATION.pattern}|[^\n])*|/\*.*?(?:\*/|\Z)|{CONTINUATION.pattern}|{_LITERAL}", re.DOTALL
)
_TOKEN = re.compile(rf"[^\W\d]\w*|\.?\d(?:[eEpP][+-]|[\w.])*|{_LITERAL}|\.\.\.|##|->|\+\+|--|<<|>>|&&|\|\||[<>=!]=|\S")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Unreadable(Exception):
    """The scanner cannot follow this source. That is no error: only the compiler judges a source."""


def mask(text: str) -> str:
    """The text with blanks for comments and line continuations. Offsets stay, and each line is a logical one."""
    return _NOT_CODE.sub(lambda match: match[0] if match[0][0] in "\"'" else " " * len(match[0]), text)


def tokenize(code: str) -> list[str]:
    return _TOKEN.findall(code)


def is_name(token: str) -> bool:
    return token.isidentifier()


def closing(tokens: Sequence[str], start: int) -> int:
    """The index of the bracket that closes the one at `start`."""
    opener, closer, depth = tokens[start], _CLOSERS[tokens[start]], 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] == opener) - (tokens[index] == closer)
        if not depth:
            return index
    raise Unreadable


def split(tokens: Sequence[str], separator: str) -> list[list[str]]:
    """The runs between those separators that stand outside all brackets."""
    runs: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        if token == separator and not depth:
            runs.append([])
        else:
            depth += (token in _CLOSERS) - (token in (")", "]", "}"))
            runs[-1].append(token)
    return runs


def quote(name: str) -> str:
    """A file name as a C string that can hold nothing but a name."""
    printable = "".join(letter if letter.isprintable() else "_" for letter in name)
    return '"' + re.sub(r'([\\"?])', r"\\\1", printable) + '"'
