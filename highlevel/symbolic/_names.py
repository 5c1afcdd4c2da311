"""Checks on the only text that gets into a tree: names and types."""

from __future__ import annotations

import re

from .._codegen.types import NUMBER_NAME
from .._errors import ArgumentError, show

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,254}")
_RESERVED = re.compile(
    r"auto|break|case|const|continue|default|do|else|enum|extern|for|goto|if|inline|register|restrict|return|signed"
    r"|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while|bool|true|false|size_t|mint|Real_t"
    r"|(?:__)?(?:global|local|constant|private|kernel|read_only|write_only|read_write)|" + NUMBER_NAME
)


def identifier(name: object) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise ArgumentError(f"{show(name)} is not an identifier of C")
    if _RESERVED.fullmatch(name):
        raise ArgumentError(f"{show(name)} is a reserved word of OpenCL C, and cannot be a name")
    return str(name)


def type_name(text: object) -> str:
    """A type is words and stars, so it cannot carry other code."""
    if isinstance(text, str) and len(text) <= 255:
        words = re.findall(r"[^ *]+|\*", text)
        if words and words[0] != "*" and all(word == "*" or _IDENTIFIER.fullmatch(word) for word in words):
            return " ".join(words).replace("* ", "*")
    raise ArgumentError(f'{show(text)} is not a type, such as "int" or "__global const float *"')
