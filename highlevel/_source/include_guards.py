"""Include guards, and which macros are defined whichever branches the compiler takes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from .branches import OPENERS, is_reserved

DIRECTIVE = re.compile(r"^[ \t\f\v]*(#[ \t]*(\w+)([^\n]*))", re.MULTILINE)
_GUARD = re.compile(r"\s*#\s*(?:ifndef\s+|if\s*!\s*defined\b[\s(]*)(\w+)[\s)]*#\s*define\s+\1\b")


def guard_of(code: str) -> str:
    """The macro of an include guard around the whole file, if there is one."""
    guard = _GUARD.match(code)
    if not guard:
        return ""
    depth = 0
    for match in DIRECTIVE.finditer(code):
        depth += match[2].startswith("if") - (match[2] == "endif")
        if depth == 1 and match[2].startswith("el"):
            break
        if not depth:
            return "" if code[match.end() :].strip() else guard[1]
    return ""


_InForce = dict[str, frozenset[str]]  # the definitions that each of some macros may have


@dataclass
class _Level:
    """The text itself, or a conditional that is open."""

    before: _InForce
    guard: str = ""
    is_own_guard: bool = False  # Nothing but its own file sets it.
    defined: set[str] = field(default_factory=set)  # in the branch that is being read
    outcomes: list[_InForce] = field(default_factory=list)  # of the earlier branches
    has_else: bool = False


class Definitions:
    """It is told the directives of a text in their order. Of the `followed` macros it knows what they may mean."""

    def __init__(self, given: Mapping[str, str], followed: Collection[str]) -> None:
        self.meanings = {name: [value] for name, value in given.items()}  # all so far, in any branch
        self.in_force = {name: frozenset(self.meanings.get(name, ())) for name in followed}
        self._definers = {name: {"the host"} for name in given}
        self._undefined: set[str] = set()
        self._levels = [_Level({}, defined=set(given))]

    @property
    def depth(self) -> int:
        return len(self._levels)

    def is_certain(self, name: str) -> bool:
        return any(name in level.defined for level in self._levels)

    def enter(self, guard: str = "", file: str = "") -> None:
        """A conditional starts, which may be a file's guard."""
        own = bool(guard) and self._definers.get(guard, set()) <= {file} and not is_reserved(guard)
        self._levels.append(_Level(dict(self.in_force), guard, own and guard not in self._undefined))

    def leave(self) -> None:
        level = self._levels.pop()
        # If nothing else sets the guard, the compiler has been through the file by now: here, or before.
        certain = level.defined - self._undefined if level.is_own_guard else set()
        self._levels[-1].defined |= certain | (level.defined & {level.guard})
        for outcome in level.outcomes if level.has_else else [*level.outcomes, level.before]:
            self.in_force = {name: meanings | outcome[name] for name, meanings in self.in_force.items()}

    def obey(self, word: str, rest: str, file: str) -> None:
        name, value = [*rest.split(None, 1), "", ""][:2]
        level = self._levels[-1]
        if word in OPENERS:
            self.enter()
        elif word == "endif":
            self.leave()
        elif word.startswith("el"):
            self._levels[-1] = _Level(level.before, outcomes=[*level.outcomes, self.in_force], has_else=word == "else")
            self.in_force = dict(level.before)
        elif word == "undef":
            self._undefined.add(name)
            for level in self._levels:
                level.defined.discard(name)
        elif word == "define":
            level.defined.add(name.partition("(")[0])
            self._definers.setdefault(name.partition("(")[0], set()).add(file)
            if value not in self.meanings.setdefault(name, []):
                self.meanings[name].append(value)
        if word in ("define", "undef") and name in self.in_force:
            self.in_force[name] = frozenset([value] if word == "define" else [])
