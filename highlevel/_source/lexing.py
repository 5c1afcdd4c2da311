"""The lexical rules of C that the rest of the text handling shares."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# Closing marks are optional, so that no input makes a match start over.
_LITERAL = r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
CONTINUATION = re.compile(r"\\[ \t]*\n")  # Compilers overlook blanks after the backslash.
_NOT_CODE = re.compile(
    rf"//(?:{CONTINUATION.pattern}|[^\n])*|/\*.*?(?:\*/|\Z)|{CONTINUATION.pattern}|{_LITERAL}", re.DOTALL
)
TOKEN = re.compile(
    rf"[^\W\d]\w*|[][(),;]|\.?\d(?:[eEpP][+-]|[\w.])*|{_LITERAL}|\.\.\.|##|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S"
)


class Unreadable(Exception):
    """We cannot follow this source. That is no error: only the compiler judges a source."""


class Reading(NamedTuple):
    """A source after the preprocessor. The driver's own macros are still names."""

    tokens: list[str]
    places: list[tuple[str, int]]  # each token's file and line; for one from a macro, where that was used
    directives: dict[int, list[str]]  # the lines that the compiler still needs, by the token that they stand before
    macros: frozenset[str]  # those that are defined at the end

    def text(self, tokens: Sequence[str] | None = None) -> str:
        """A source that compiles to the same program, with the same files and lines.

        To change it, give a copy of the tokens in which some are replaced by any text, or by none. A directive comes
        before all the text of its token, so put nothing before a loop that has a `#pragma unroll`.
        """
        parts: list[str] = []
        file, line = "", 0
        for at, (token, place) in enumerate(zip(self.tokens if tokens is None else tokens, self.places, strict=True)):
            if at in self.directives:
                parts += [f"\n{directive}" for directive in self.directives[at]]
                file = ""
            if place != (file, line):
                is_near = place[0] == file and 0 < place[1] - line < 8
                parts.append("\n" * (place[1] - line) if is_near else f"\n#line {place[1]} {quote(place[0])}\n")
                file, line = place
            parts.append(token)
        return " ".join(parts) + "\n" + "".join(f"{one}\n" for one in self.directives.get(len(self.tokens), ()))


def mask(text: str) -> str:
    """The text with blanks for comments and line continuations. Offsets stay, and each line is a logical one."""
    return _NOT_CODE.sub(lambda match: match[0] if match[0][0] in "\"'" else " " * len(match[0]), text)


def logical_lines(text: str) -> list[str]:
    """The lines without comments and continuations. Each line end that was within one is a carriage return."""
    text = text.replace("\r", " ")
    if "\\" in text:  # A continuation may be in the middle of a token, so its mark goes to the end of the line.
        lines = CONTINUATION.sub("\r", text).split("\n")
        text = "\n".join(line.replace("\r", "") + "\r" * line.count("\r") for line in lines)
    return _NOT_CODE.sub(_without_comment, text).split("\n")


def _without_comment(match: re.Match[str]) -> str:
    found = match[0]
    return found if found[0] in "\"'" else " " + "\r" * (found.count("\n") + found.count("\r"))


def tokenize(code: str) -> list[str]:
    return TOKEN.findall(code)


def quote(name: str) -> str:
    """A file name as a C string that can hold nothing but a name."""
    printable = "".join(letter if letter.isprintable() else "_" for letter in name)
    return '"' + re.sub(r'([\\"?])', r"\\\1", printable) + '"'
