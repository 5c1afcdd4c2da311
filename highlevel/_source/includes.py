"""Putting headers in place of their #include lines.

Drivers mishandle folders with spaces, and their caches miss edited headers. One self-contained text avoids both, and
can be sent to another process. Conditions are left to the compiler, so a fault found here becomes an #error line,
which counts only if the compiler reaches it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import _limits
from .._errors import BuildError
from . import files
from .files import Location
from .include_guards import DIRECTIVE, Definitions, guard_of
from .lexing import mask, quote

_HEADER = re.compile(r'"([^"]+)"|<([^>]+)>')
_HAS_INCLUDE = re.compile(rf"\b__has_include(_next)?\s*\(\s*({_HEADER.pattern}|\w+)\s*\)")
_COMPUTED = re.compile(r'^[ \t]*#[ \t]*include\b(?!\s*["<])|\b__has_include\s*\((?!\s*["<])', re.MULTILINE)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)


class _File(NamedTuple):
    key: str  # the same for every way to name it
    name: str
    folder: Location | None
    text: str
    code: str  # the text without its comments
    guard: str
    once: str  # the macro that stands for its `#pragma once`


def inline(text: str, name: str, path: Location | None, folders: Sequence[Location], defines: Mapping[str, str]) -> str:
    """The text with its headers in place, and #line directives that say where each part came from."""
    beside = files.folder_of(path) if path else None
    choosers: set[str] = set()
    while True:  # Only an #include shows that a macro which was defined before it chooses between headers.
        inliner = _Inliner([*folders, beside] if beside else folders, defines, frozenset(choosers))
        inliner.add(inliner.file(text, name, path))
        if inliner.choosers <= choosers:
            return "".join(inliner.parts)
        choosers |= inliner.choosers


def has_computed_include(text: str) -> bool:
    """Whether a header is left that only the compiler can name."""
    return "include" in text and _COMPUTED.search(mask(text)) is not None


class _Inliner:
    def __init__(self, folders: Sequence[Location], defines: Mapping[str, str], followed: frozenset[str]) -> None:
        self.parts: list[str] = []
        self.choosers: set[str] = set()  # the macros that an #include names, and that have several definitions
        self._folders = folders
        self._size = 0
        self._count = 0
        self._open: list[_File] = []
        self._files: dict[str, _File] = {}
        self._once: dict[str, str] = {}
        self._defined = Definitions(defines, followed)

    def file(self, text: str, name: str, path: Location | None) -> _File:
        key, code = files.identity(path) if path else "", mask(text)
        once = self._once.setdefault(key, f"HIGHLEVEL_ONCE_{len(self._once)}") if _ONCE.search(code) else ""
        return _File(key, name, files.folder_of(path) if path else None, text, code, guard_of(code), once)

    def add(self, file: _File) -> None:
        self._open.append(file)
        if file.once:
            self._emit(f"#ifndef {file.once}\n")
            self._defined.enter(file.once, file.key)
        self._add_lines(file)
        if file.once:
            self._emit("#endif\n")
            self._defined.leave()
        self._open.pop()

    def _add_lines(self, file: _File) -> None:
        text = file.text
        self._emit(f"#line 1 {quote(file.name)}\n")
        done, line, parts, depth = 0, 1, len(self.parts), self._defined.depth
        for index, match in enumerate(DIRECTIVE.finditer(file.code)):
            word, rest = match[2], match[3].strip()
            ends_branch = word.startswith("el") or word == "endif"
            if file.guard and not index:
                self._defined.enter(file.guard, file.key)
            elif not ends_branch or self._defined.depth > depth:
                self._defined.obey(word, rest, file.key)
            headers = self._headers(rest, word == "include_next") if word in ("include", "include_next") else {}
            written = self._rewritten(match[1], word, rest)
            if headers or written != match[1]:
                start = match.start(1)
            elif ends_branch and len(self.parts) > parts:
                start, written = match.end(), ""  # A branch that is skipped takes its #line directives with it.
            else:
                continue
            self._emit(text[done:start])
            line += text.count("\n", done, match.end())
            place = f"#line {line} {quote(file.name)}\n"
            self._emit("\n" if headers else f"{written}\n")
            self._include_one_of(headers, rest, place)
            self._emit(place)
            done = match.end()
        self._emit(text[done:] + "\n\n")  # Two, in case the text ends in a backslash.

    def _rewritten(self, directive: str, word: str, rest: str) -> str:
        """What a directive must be in a text that has no files around it."""
        file = self._open[-1]
        if (word, rest) == ("pragma", "once"):
            self._defined.obey("define", file.once, file.key)
            return f"#define {file.once}"
        if word in ("if", "elif", "define") and "__has_include" in rest:
            directive = _HAS_INCLUDE.sub(self._has_include, directive)
        name, value = [*rest.split(None, 1), "", ""][:2]
        if word == "define" and name in self._defined.in_force:
            choice = self._defined.meanings[name].index(value)
            directive += f"\n#undef HIGHLEVEL_CHOICE_{name}\n#define HIGHLEVEL_CHOICE_{name} {choice}"
        return directive

    def _has_include(self, match: re.Match[str]) -> str:
        headers = self._headers(match[2], bool(match[1]))
        if not headers:
            return match[0]  # The compiler may have such a header of its own.
        if len(headers) == 1:
            return "1"
        return f"({' || '.join(self._means(match[2], meaning) for meaning, path in headers.items() if path)})"

    def _headers(self, spelling: str, further: bool) -> dict[str, Location | None]:
        """Each header that this may mean, with its file. Nothing, where all is left to the compiler."""
        meanings = self._defined.meanings.get(spelling, [spelling])
        if len(meanings) > 1:
            self.choosers.add(spelling)
            meanings = [one for one in meanings if one in self._defined.in_force.get(spelling, ())]
        headers = {meaning: self._find(meaning, further) for meaning in meanings}
        return headers if any(headers.values()) else {}

    def _means(self, macro: str, meaning: str) -> str:
        """A condition for the compiler. The mark is undefined, and so 0, for a first meaning that the host gave."""
        return f"HIGHLEVEL_CHOICE_{macro} == {self._defined.meanings[macro].index(meaning)}"

    def _find(self, spelling: str, further: bool) -> Location | None:
        match, file = _HEADER.match(spelling), self._open[-1]
        if not match:
            return None
        own = [file.folder] if file.folder else []
        name = (match[1] or match[2]).replace("\\", "/")
        folders = [*own, *self._folders] if match[1] and not further else [*self._folders, *own]
        found = [one for folder in [*folders, Path()] if (one := files.find(folder, name))]
        keys = [files.identity(one) for one in found] if further else []
        if file.key in keys:  # `#include_next` goes on after the file that it is in.
            found = [one for one, key in list(zip(found, keys, strict=True))[keys.index(file.key) :] if key != file.key]
        return found[0] if found else None

    def _include_one_of(self, headers: dict[str, Location | None], macro: str, place: str) -> None:
        for index, (meaning, path) in enumerate(headers.items()):
            if len(headers) > 1:
                self._emit(f"#{'elif' if index else 'if'} {self._means(macro, meaning)}\n")
                self._defined.obey("elif" if index else "if", "", "")
            if path:
                self._include(path, place)
            else:
                self._emit(f"{place}#include {meaning}\n")
        if len(headers) > 1:
            self._emit("#endif\n")
            self._defined.leave()

    def _include(self, path: Location, place: str) -> None:
        name = str(path)
        self._count += 1
        if self._count > _limits.INCLUDES:
            raise BuildError(f"{self._open[0].name} includes more than {_limits.INCLUDES} headers, which is the limit")
        if name not in self._files:
            self._files[name] = self.file(files.decode(files.read(path, _limits.SOURCE_BYTES), name), name, path)
        file = self._files[name]
        if guard := next(filter(self._defined.is_certain, (file.once, file.guard)), ""):
            # Leaving it out keeps the text from doubling with each level of headers. The compiler checks that we may.
            advice = quote(f"{name} is needed again, since {guard} is not defined: put #undef {guard} before this line")
            self._emit(f"#ifndef {guard}\n{place}#error {advice}\n#endif\n")
        elif [opened.key for opened in self._open].count(file.key) > 1:  # Once is a template that includes itself.
            chain = " -> ".join([*(opened.name for opened in self._open), name])
            self._emit(f"{place}#error {quote(f'include cycle without a guard: {chain}')}\n")
        elif len(self._open) > _limits.INCLUDE_DEPTH:
            raise BuildError(f"{path}: includes are nested deeper than {_limits.INCLUDE_DEPTH}, which is the limit")
        else:
            self.add(file)

    def _emit(self, text: str) -> None:
        self._size += len(text)
        if self._size > _limits.SOURCE_BYTES:
            raise BuildError(f"{self._open[0].name} with its headers is over the limit of {_limits.SOURCE_BYTES} bytes")
        self.parts.append(text)
