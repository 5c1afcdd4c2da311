"""The parser's place among the tokens, and the names that are in scope there."""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from ... import _limits
from ..lexing import Reading, Unreadable
from .library import typedefs
from .tree import CExpression, CSymbol
from .types import CScalar, integer_of


class Dialect(NamedTuple):
    """What types depend on besides the source."""

    address_bits: int = 64
    has_doubles: bool = True  # whether `1.0` is one: not without cl_khr_fp64, or with -cl-single-precision-constant


class FileScope:
    """What the parsers of all the bodies of one source share. They do not change it."""

    def __init__(self, reading: Reading, dialect: Dialect) -> None:
        self.reading, self.dialect = reading, dialect
        self.tokens = [*reading.tokens, "", "", "", ""]  # so that looking ahead needs no test
        self.size_t: CScalar = integer_of(dialect.address_bits // 8, False)
        self.names = dict(typedefs(self.size_t))  # A tag is here as "struct name".
        self.has_plain_layouts = not any("pack" in line for lines in reading.directives.values() for line in lines)


class Cursor:
    def __init__(self, file: FileScope, at: int) -> None:
        self.file, self.tokens, self.at = file, file.tokens, at
        self.unevaluated: list[CExpression] = []
        self._outer = file.names
        self._inner: dict[str, CSymbol | None] = {}  # the innermost meaning of each name that a block has declared
        self._hidden: list[dict[str, CSymbol | None]] = []  # for each open block, what its names meant before
        self._difference = integer_of(file.size_t.size, True)
        self._depth = 0

    def _fail(self, reason: str = "") -> NoReturn:
        places, token = self.file.reading.places, self.tokens[self.at]
        file, line = places[min(self.at, len(places) - 1)] if places else ("<source>", 1)
        reason = reason or (f"{token[:40]} is not understood here" if token else "the source ends too soon")
        raise Unreadable(f"{file}:{line}: {reason}")

    def _accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def _expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            self._fail()
        self.at += 1

    def _name(self) -> str:
        name = self.tokens[self.at]
        if not name.isidentifier():
            self._fail()
        self.at += 1
        return name

    def _skip(self, opener: str, closer: str) -> None:
        """Pass the bracket that opens here, with all that is in it."""
        self._expect(opener)
        tokens, depth = self.tokens, 1
        while depth:
            try:
                end = tokens.index(closer, self.at)
            except ValueError:
                self._fail(f"a {opener} is not closed")
            depth += tokens[self.at : end].count(opener) - 1
            self.at = end + 1

    def _descend(self) -> None:
        """Go one level into something nested. The caller takes one off `_depth` when it is through."""
        self._depth += 1
        if self._depth > _limits.SYNTAX_DEPTH:
            self._fail(f"nested deeper than {_limits.SYNTAX_DEPTH}")

    def _find(self, name: str) -> CSymbol | None:
        return self._inner.get(name) or self._outer.get(name)

    def _find_here(self, name: str) -> CSymbol | None:
        """What the innermost scope itself has declared."""
        if not self._hidden:
            return self._outer.get(name)
        return self._inner[name] if name in self._hidden[-1] else None

    def _declare(self, symbol: CSymbol) -> None:
        if self._hidden:
            self._hidden[-1].setdefault(symbol.name, self._inner.get(symbol.name))
            self._inner[symbol.name] = symbol
        else:
            self._outer[symbol.name] = symbol

    def _open_scope(self) -> None:
        self._hidden.append({})

    def _close_scope(self) -> None:
        self._inner.update(self._hidden.pop())
