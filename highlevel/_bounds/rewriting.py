"""Printing a kernel with checks at some of its accesses.

Each function that needs a check is copied for the calls that need it, with one more parameter. So the source's own
functions stay as they are, and a check knows which of the kernel's parameters a pointer has come from.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from .._source.lexing import Reading
from .._source.parser import tree
from .._source.parser.tree import CDefinition, CFunction, CNode
from .._source.parser.walking import walk
from .accesses import Access, Limit, Site, Survey, Visit
from .checking import CheckWriter
from .excerpts import Excerpt
from .origins import OriginWriter

_LINKAGE = {"inline", "__inline", "__inline__", "static", "extern", "kernel", "__kernel"}
_KERNEL = "highlevel_kernel"


class Rewritten(NamedTuple):
    """The kernel has further parameters: the report, the launch's number, and the limits."""

    text: str
    name: str
    sites: dict[int, Site]
    limits: list[Limit]


class _FunctionCopy(Excerpt):
    """That of a function."""

    def __init__(self, reading: Reading, function: CFunction) -> None:
        assert function.definition
        self.definition = definition = function.definition
        super().__init__(reading, definition.start, definition.end)
        self.directives.pop(self.start, None)  # They stay before the original.
        self.callees: list[_FunctionCopy] = []
        self.name = self.prototype = ""

    def rename(self, name: str, further_parameters: str) -> None:
        declarator = self.definition.declarator
        assert declarator.parentheses
        self.name, (opening, closing) = name, declarator.parentheses
        for at in range(self.start, opening):
            word = self.original(at, at + 1)
            if word in _LINKAGE or (word == declarator.symbol.name and at >= declarator.start):
                self.replace(at, "" if word in _LINKAGE else name)
        if self.original(opening + 1, closing) == "void":
            self.replace(opening + 1, "")
        self.replace(closing, f"{',' * bool(declarator.parameters)} {further_parameters})")

    def begin_with(self, statements: str) -> None:
        """A pragma about arithmetic must stay the first thing in its block."""
        first = self.definition.brace + 1
        lines = self.directives.get(first, [])
        pragmas = [line for line in lines if re.search(r"FP_CONTRACT|FENV|\bfp\b", line)]
        self.directives[first] = [line for line in lines if line not in pragmas]
        self.surround(first - 1, first, "", "".join(f"\n{line}\n" for line in pragmas) + statements)


def rewrite(
    survey: Survey, checked: Collection[Access], on_a_processor: bool, block: tuple[int, ...] | None
) -> Rewritten:
    """With a `block`, the kernel requires that one, which keeps a compiler from using too many registers for it."""
    return _Rewriter(survey, checked, on_a_processor).rewritten(block)


class _Rewriter:
    def __init__(self, survey: Survey, checked: Collection[Access], on_a_processor: bool) -> None:
        self._survey, self._checked, self._reading = survey, checked, survey.unit.reading
        self._checks = CheckWriter(survey, checked, on_a_processor)
        has_choices = any(len(one.pointer.origins) > 1 for one in checked)
        self._origins = OriginWriter(self._reading.tokens) if has_choices else None
        self._copies: dict[CFunction, dict[tuple[str, ...], _FunctionCopy]] = collections.defaultdict(dict)
        self._made: dict[Visit, _FunctionCopy | None] = {}

    def rewritten(self, block: tuple[int, ...] | None) -> Rewritten:
        self._copies[self._survey.kernel.function][()] = self._kernel(block)
        reading, result, done = self._reading, Reading([], [], {}, frozenset()), 0
        uses, declared = collections.Counter(reading.tokens), set()
        for item in self._survey.unit.items:
            Excerpt(reading, done, item.start).append_to(result)  # Even a lone semicolon may have directives.
            original, done = Excerpt(reading, item.start, item.end), item.end
            function = item.declarator.symbol if isinstance(item, CDefinition) else None
            if isinstance(function, CFunction) and function.is_kernel and uses[function.name] == 1:
                original.clear()
            original.append_to(result)
            for copy in self._copies[function].values() if isinstance(function, CFunction) else ():
                prototypes = " ".join(one.prototype for one in copy.callees if one not in declared)
                copy.surround(copy.start, copy.end, prototypes, "")
                copy.append_to(result)
                declared.add(copy)
        prelude = self._checks.prelude(self._origins.fields() if self._origins else "")
        sites = {number: site for site, number in self._checks.sites.items()}
        return Rewritten(prelude + result.text(), _KERNEL, sites, list(self._checks.limits))

    def _kernel(self, block: tuple[int, ...] | None) -> _FunctionCopy:
        visit = self._survey.kernel
        copy = self._changed(visit)
        if self._checks.reports_at_the_end:
            last = self._checks.last_statement()
            for node in walk(visit.function.body.block):
                if isinstance(node, tree.CReturn):
                    copy.replace(node.start, "{")
                    copy.surround(node.end - 1, node.end, "", f"{last} return; }}")
            copy.surround(copy.end - 1, copy.end, f"; {last}", "")
        copy.begin_with(self._checks.first_statements() + (self._origins.entry(visit, None) if self._origins else ""))
        copy.rename(_KERNEL, self._checks.further_parameters())
        required = f"__attribute__((reqd_work_group_size{(*block, 1, 1)[:3]}))" if block else ""
        copy.surround(copy.start, copy.end, f"__kernel {required}", "")
        return copy

    def _helper(self, visit: Visit, call: tree.CCall) -> _FunctionCopy | None:
        """The copy of a function for one call, or None if the function itself will do."""
        if visit not in self._made:
            copy = self._changed(visit)
            if self._origins and (entry := self._origins.entry(visit, call)):
                copy.begin_with(entry)
            copies, key = self._copies[visit.function], tuple(copy.tokens)
            if copy.is_changed and key not in copies:
                copy.rename(
                    f"highlevel_{len(self._made)}_{visit.function.name}", "__private highlevel_state *highlevel"
                )
                copy.surround(copy.start, copy.end, "__attribute__((always_inline))", "")
                copy.prototype = " ".join(copy.tokens[: copy.definition.brace - copy.start]) + ";"
                copies[key] = copy
            self._made[visit] = copies.get(key)
        return self._made[visit]

    def _changed(self, visit: Visit) -> _FunctionCopy:
        copy = _FunctionCopy(self._reading, visit.function)
        for inner_call, inner in visit.calls.items():
            if callee := self._helper(inner, inner_call):
                copy.callees.append(callee)
                copy.replace(inner_call.name_at, callee.name)
                copy.replace(inner_call.end - 1, f"{',' * bool(inner_call.arguments)} highlevel)")
        groups: dict[tuple[CNode, str], list[Access]] = {}
        for access in visit.accesses:
            if access in self._checked:
                groups.setdefault((access.node, access.form), []).append(access)
        # A call has tokens replaced, so it comes first. The rest goes from the inside out.
        edits: list[tuple[int, int, Callable[[], None]]] = []
        for (node, form), accesses in groups.items():
            length = 0 if form in ("vector", "copy") else node.end - node.start
            edits.append((length, 2 if form == "pointer" else 0, partial(self._checks.check, copy, visit, accesses)))
        if self._origins:
            marks = self._origins.marks(visit, [one for group in groups.values() for one in group])
            edits += [
                (one.end - one.start, 1, partial(copy.surround, one.start, one.end, *text)) for one, *text in marks
            ]
        for *_, edit in sorted(edits, key=lambda edit: edit[:2]):
            edit()
        for statement, is_together in visit.open_ended.items():
            self._checks.add_exit(copy, statement, is_together)
        return copy
