"""The shapes of a source's types: which members and levels there are. Sizes and kinds are the compiler's to say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .lexing import Unreadable, closing, is_name, split

_QUALIFIERS = {"const", "volatile", "restrict", "static", "extern", "typedef"}
_QUALIFIERS |= {"global", "local", "constant", "private", "generic", "read_only", "write_only", "read_write"}
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}


@dataclass(frozen=True)
class Leaf:
    name: str


@dataclass(frozen=True)
class Pointer:
    target: TypeShape


@dataclass(frozen=True)
class ArrayOf:
    item: TypeShape


@dataclass(eq=False)
class StructOf:
    """A struct or union. It has no members while it is only declared."""

    members: dict[str, TypeShape] | None = None


TypeShape = Leaf | Pointer | ArrayOf | StructOf


class TypeShapes:
    """The typedefs and tags of one source."""

    def __init__(self) -> None:
        self.typedefs: dict[str, TypeShape] = {}
        self._tags: dict[str, StructOf] = {}

    def declare(self, tokens: Sequence[str]) -> None:
        """Take note of one declaration at file scope."""
        declared = self._declaration(tokens)
        if "typedef" in tokens:
            self.typedefs |= declared

    def of(self, tokens: Sequence[str]) -> TypeShape:
        """The shape of a type's name."""
        return self._specifier(_unqualified(tokens))[0]

    def _declaration(self, tokens: Sequence[str]) -> dict[str, TypeShape]:
        base, rest = self._specifier(_unqualified(tokens))
        if not rest:  # The members of an anonymous struct or union belong to the enclosing one.
            return dict(base.members or {}) if isinstance(base, StructOf) and "{" in tokens[:2] else {}
        return dict(_declarator(base, declarator) for declarator in split(rest, ","))

    def _specifier(self, tokens: list[str]) -> tuple[TypeShape, list[str]]:
        if not tokens:
            raise Unreadable
        first, *rest = tokens
        if first not in ("struct", "union", "enum"):
            while first in _INTEGER_WORDS and rest and rest[0] in _INTEGER_WORDS:
                del rest[0]
            return self.typedefs.get(first) or self._tags.get(first) or Leaf(first), rest
        tag = rest.pop(0) if rest and is_name(rest[0]) else ""
        end = closing(rest, 0) + 1 if rest[:1] == ["{"] else 0
        if first == "enum":
            return Leaf("enum"), rest[end:]
        record = self._tags.setdefault(tag, StructOf()) if tag else StructOf()
        if end:
            lines = [self._declaration(line) for line in split(rest[1 : end - 1], ";") if line]
            record.members = {name: shape for line in lines for name, shape in line.items()}
        return record, rest[end:]


def _unqualified(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token.removeprefix("__") not in _QUALIFIERS]


def _declarator(shape: TypeShape, tokens: list[str]) -> tuple[str, TypeShape]:
    index = 0
    while tokens[index : index + 1] == ["*"]:
        shape, index = Pointer(shape), index + 1
    if index == len(tokens) or not is_name(tokens[index]):
        raise Unreadable
    name, index = tokens[index], index + 1
    while tokens[index : index + 1] == ["["]:
        shape, index = ArrayOf(shape), closing(tokens, index) + 1
    return name, shape
