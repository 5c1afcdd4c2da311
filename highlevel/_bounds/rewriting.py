"""Printing a kernel with checks at some of its accesses.

A check wraps the address and leaves the expression around it as it is, so the compiler contracts the same operations.
A stray access goes to spare memory, and is reported when its work-item ends. Each function that needs a check is copied
for the calls that need it, with one more parameter, so the source's own functions stay as they are.
"""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Collection
from typing import NamedTuple

from .._limits import CHECKED_BYTES, REPORT_BYTES
from .._source.lexing import Reading
from .._source.parser import tree
from .._source.parser.tree import CDefinition, CFunction, CNode
from .._source.parser.walking import walk
from .accesses import Access, Survey, Visit

_STATE = "__private highlevel_state *highlevel"
_LINKAGE = {"inline", "__inline", "__inline__", "static", "extern", "kernel", "__kernel"}
_KERNEL = "highlevel_kernel"


class Site(NamedTuple):
    """A check, as an error tells of it."""

    place: str
    parameter: int
    writes: bool


class Rewritten(NamedTuple):
    """The kernel has further parameters: the report, the launch's number, and the bytes of each one in `measured`."""

    text: str
    name: str
    sites: dict[int, Site]
    measured: list[int]


class _Copy:
    """Some tokens of the source, with changes."""

    def __init__(self, reading: Reading, start: int, end: int) -> None:
        self.start, self.end, self.tokens = start, end, reading.tokens[start:end]
        self.callees: list[_Copy] = []
        self.name = self.prototype = ""
        self.moved: list[tuple[int, str]] = []  # directives that are now among the tokens

    def replace(self, at: int, text: str) -> None:
        self.tokens[at - self.start] = text

    def surround(self, start: int, end: int, before: str, after: str) -> None:
        """What is done later goes further out."""
        self.replace(start, f"{before} {self.tokens[start - self.start]}")
        self.replace(end - 1, f"{self.tokens[end - 1 - self.start]} {after}")


def rewrite(survey: Survey, checked: Collection[Access], block: tuple[int, ...] | None = None) -> Rewritten:
    """With a `block`, the kernel requires that one, which keeps a compiler from using too many registers for it."""
    return _Rewriter(survey, checked).rewritten(block)


@functools.lru_cache(maxsize=1)
def _helpers() -> str:
    import importlib.resources

    return (importlib.resources.files(__package__) / "checks.cl").read_text(encoding="utf-8")


class _Rewriter:
    def __init__(self, survey: Survey, checked: Collection[Access]) -> None:
        self._survey, self._checked, self._reading = survey, checked, survey.unit.reading
        self._sites: dict[Site, int] = {}
        self._measured = sorted({origin for one in checked for origin in one.pointer.origins})
        self._copies: dict[CFunction, dict[tuple[str, ...], _Copy]] = collections.defaultdict(dict)
        self._made: dict[Visit, _Copy | None] = {}
        self._spare = {"local": 0, "constant": 0}  # the bytes that are needed
        self._names = 0
        visits = [survey.kernel]
        for visit in visits:
            visits += [one for one in dict.fromkeys(visit.calls.values()) if one.has_barriers]
        self._ends_together = any(together for visit in visits for together in visit.open_ended.values())

    def rewritten(self, block: tuple[int, ...] | None) -> Rewritten:
        function, reading = self._survey.kernel.function, self._reading
        kernel = self._kernel(block)
        uses = collections.Counter(reading.tokens)
        result = Reading([], [], {}, frozenset())
        declared: set[_Copy] = set()
        done = 0
        for item in self._survey.unit.items:
            self._append(result, _Copy(reading, done, item.start))  # Even a lone semicolon may have directives.
            done = item.end
            symbol = item.declarator.symbol if isinstance(item, CDefinition) else None
            is_unused = isinstance(symbol, CFunction) and symbol.is_kernel and uses[symbol.name] == 1
            self._append(result, _Copy(reading, item.start, item.end), is_left_out=is_unused)
            copies = [*self._copies.get(symbol, {}).values()] if isinstance(symbol, CFunction) else []
            for copy in copies + [kernel] * (symbol is function):
                prototypes = " ".join(one.prototype for one in copy.callees if one not in declared)
                copy.surround(copy.start, copy.end, prototypes, "")
                self._append(result, copy, is_copy=True)
                declared.add(copy)
        return Rewritten(
            self._prelude() + result.text(),
            _KERNEL,
            {number: site for site, number in self._sites.items()},
            self._measured,
        )

    def _append(self, result: Reading, part: _Copy, is_left_out: bool = False, is_copy: bool = False) -> None:
        reading, shift = self._reading, len(result.tokens) - part.start
        for at in range(part.start + is_copy, part.end) if reading.directives else ():
            lines = [line for line in reading.directives.get(at, ()) if (at, line) not in part.moved]
            if is_left_out and at > part.start:  # Those about its loops and its arithmetic go with it.
                lines = [line for line in lines if not line.startswith("#pragma") or "EXTENSION" in line]
            if lines:
                result.directives[at + shift] = lines
        result.tokens.extend([""] * len(part.tokens) if is_left_out else part.tokens)
        result.places.extend(reading.places[part.start : part.end])

    def _prelude(self) -> str:
        fields = [f"__{self._survey.space_of(at)} const char *start{at}; ulong room{at};" for at in self._measured]
        fields += ["__local char *local_spare;"] * bool(self._spare["local"])
        fields += ["uint round; volatile __local uint *first_round;"] * self._ends_together
        text = _helpers().replace("HIGHLEVEL_FIELDS", " ".join(fields))
        if size := self._spare["constant"]:
            text += f"__constant char highlevel_zeros[{size}] __attribute__((aligned(128))) = {{0}};\n"
        return text

    def _kernel(self, block: tuple[int, ...] | None) -> _Copy:
        visit = self._survey.kernel
        copy, definition = self._changed(visit), visit.function.definition
        assert definition
        for node in walk(visit.function.body.block):
            if isinstance(node, tree.CReturn):
                copy.replace(node.start, "{")
                copy.surround(node.end - 1, node.end, "", "highlevel_finish() return; }")
        start = [
            f"highlevel_state highlevel_own; {_STATE} = &highlevel_own; highlevel->site = 0; highlevel->offset = 0;"
        ]
        start += [f"highlevel->spare = (__global char *)highlevel_report + {REPORT_BYTES};"]
        for at in self._measured:
            name, space = visit.function.parameters[at].name, self._survey.space_of(at)
            start += [
                f"highlevel->start{at} = (__{space} const char *){name}; highlevel->room{at} = highlevel_room{at};"
            ]
        if size := self._spare["local"]:
            aligned = min(1 << (size - 1).bit_length(), 128)
            start += [f"__local char highlevel_spare[{size}] __attribute__((aligned({aligned})));"]
            start += ["highlevel->local_spare = highlevel_spare;"]
        if self._ends_together:
            start += ["__local uint highlevel_round; highlevel->first_round = &highlevel_round; highlevel->round = 1;"]
            start += ["highlevel_round = ~0u; barrier(CLK_LOCAL_MEM_FENCE);"]
        # A pragma about arithmetic must stay the first thing in its block.
        first = self._reading.directives.get(definition.brace + 1, ())
        copy.moved = [(definition.brace + 1, line) for line in first if re.search(r"FP_CONTRACT|FENV|\bfp\b", line)]
        pragmas = "".join(f"\n{line}\n" for _, line in copy.moved)
        copy.surround(definition.brace, definition.brace + 1, "", pragmas + " ".join(start))
        copy.surround(definition.end - 1, definition.end, "; highlevel_finish()", "")
        added = ["__global ulong *highlevel_report", "ulong highlevel_launch"]
        self._rename(
            copy, definition, _KERNEL, ", ".join(added + [f"ulong highlevel_room{at}" for at in self._measured])
        )
        before = "__kernel" * (
            not {"kernel", "__kernel"} & {*self._reading.tokens[definition.start : definition.brace]}
        )
        if block:
            before += f" __attribute__((reqd_work_group_size({', '.join(map(str, (*block, 1, 1)[:3]))})))"
        copy.surround(copy.start, copy.end, before, "")
        return copy

    def _helper(self, visit: Visit) -> _Copy | None:
        """The copy of a function for one call, or None if the function itself will do."""
        if visit not in self._made:
            copy, definition = self._changed(visit), visit.function.definition
            assert definition
            copies, key = self._copies[visit.function], tuple(copy.tokens)
            if copy.tokens != self._reading.tokens[copy.start : copy.end] and key not in copies:
                self._names += 1
                self._rename(copy, definition, f"highlevel_{self._names}_{visit.function.name}", _STATE)
                for at in range(copy.start, definition.brace):
                    if self._reading.tokens[at] in _LINKAGE and at < (definition.declarator.parentheses or (0,))[0]:
                        copy.replace(at, "")
                copy.surround(copy.start, copy.end, "__attribute__((always_inline))", "")
                copy.prototype = " ".join(copy.tokens[: definition.brace - copy.start]) + ";"
                copies[key] = copy
            self._made[visit] = copies.get(key)
        return self._made[visit]

    def _rename(self, copy: _Copy, definition: CDefinition, name: str, added: str) -> None:
        declarator, tokens = definition.declarator, self._reading.tokens
        assert declarator.parentheses
        copy.name, (opening, end) = name, declarator.parentheses
        copy.replace(
            next(at for at in range(opening, copy.start - 1, -1) if tokens[at] == declarator.symbol.name), name
        )
        if tokens[opening + 1 : end] == ["void"]:
            copy.replace(opening + 1, "")
        copy.replace(end, f"{',' * bool(declarator.parameters)} {added})")

    def _changed(self, visit: Visit) -> _Copy:
        definition = visit.function.definition
        assert definition
        copy = _Copy(self._reading, definition.start, definition.end)
        for call, inner in visit.calls.items():
            if callee := self._helper(inner):
                copy.callees.append(callee)
                copy.replace(call.name_at, callee.name)
                copy.replace(call.end - 1, f"{',' * bool(call.arguments)} highlevel)")
        groups: dict[tuple[CNode, str], list[Access]] = {}
        for access in visit.accesses:
            if access in self._checked:
                groups.setdefault((access.node, access.form), []).append(access)
        for (node, form), accesses in sorted(groups.items(), key=lambda group: _depth_order(*group[0])):
            if isinstance(node, tree.CCall) and form in ("vector", "copy"):
                (self._check_vector if form == "vector" else self._check_copy)(copy, node, accesses)
            else:
                self._check_object(copy, accesses[0])
        for statement, together in visit.open_ended.items():
            self._add_exit(copy, statement, "highlevel_group_goes_on()" if together else "!highlevel->site")
        return copy

    def _source(self, start: int, end: int) -> str:
        return " ".join(self._reading.tokens[start:end])

    def _check_object(self, copy: _Copy, access: Access) -> None:
        node, name = access.node, f"highlevel_at{access.node.start}"
        text, check = self._source(node.start, node.end), self._redirect(access, name, f"sizeof(*{name})")
        if access.form == "pointer":
            copy.surround(node.start, node.end, f"({{ __typeof__(({text}) + 0) {name} = (", f"); {check} }})")
            return
        declared = f"__typeof__(&({text})) {name}"
        if access.form == "unaligned":
            declared = f"typedef __typeof__({text}) {name}_t __attribute__((aligned(1))); {name}_t *{name}"
        copy.surround(node.start, node.end, f"(*({{ {declared} = &(", f"); {check} }}))")

    def _check_vector(self, copy: _Copy, call: tree.CCall, accesses: list[Access]) -> None:
        access, name, limits = accesses[0], f"highlevel_at{call.start}", self._separators(call)
        before, between, end = limits[access.argument - 1 : access.argument + 2]
        assert isinstance(access.size, int)
        copy.surround(before, before + 1, "", f"0, ({{ size_t {name}_count = (")
        copy.replace(between, f"); __typeof__(({self._source(between + 1, end)}) + 0) {name} = (")
        copy.replace(end, f") + {name}_count * {access.stride}; {self._redirect(access, name, str(access.size))} }}))")

    def _check_copy(self, copy: _Copy, call: tree.CCall, accesses: list[Access]) -> None:
        """A stray copy copies nothing. Its arguments are the same for the whole group, so all agree on that."""
        limits, name = self._separators(call), f"highlevel_at{call.start}_"
        count, types = (
            f"{name}2",
            [f"__typeof__(({self._source(limits[at] + 1, limits[at + 1])}) + 0)" for at in (0, 1)],
        )
        types += ["size_t"] * (len(limits) - 4) + ["event_t"]
        checks = []
        for access in accesses:
            at, step = f"{name}{access.argument}", f"{name}3" if access.stride else "1"
            fits = f"({count} - 1 <= (1UL << 48) / max((ulong){step}, 1UL))"  # The product must not wrap around.
            size = f"({fits} ? (({count} - 1) * (ulong){step} + 1) * sizeof(*{at}) : 1UL << 62)"
            test, note = self._test(access, at, size)
            checks.append(f"if ({count} && !({test})) {{ {note} {count} = 0; }}")
        for at in range(call.start, limits[0]):
            copy.replace(at, "")
        for at, type_ in enumerate(types):
            copy.replace(limits[at], f"{';' if at else '({'} {type_} {name}{at} =")
        arguments = ", ".join(f"{name}{at}" for at in range(len(types)))
        copy.replace(limits[-1], f"; {' '.join(checks)} {call.name}({arguments}); }})")

    def _separators(self, call: tree.CCall) -> list[int]:
        """The tokens of a call's parentheses, and of the commas between its arguments."""
        tokens, found, depth = self._reading.tokens, [call.end - 1], 0
        for at in range(call.end - 2, call.start, -1):
            depth += (tokens[at] in (")", "]", "}")) - (tokens[at] in ("(", "[", "{"))
            if depth < 0 or (not depth and tokens[at] == ","):
                found.append(at)
            if depth < 0:
                break
        return found[::-1]

    def _test(self, access: Access, name: str, size: str) -> tuple[str, str]:
        """Whether the bytes at a pointer are in range, and the statement that notes that they are not."""
        tests, note = [], ""
        for at in sorted(access.pointer.origins):
            site = Site(self._survey.place_of(access), at, access.writes)
            number = self._sites.setdefault(site, 2 * len(self._sites) + 2 + access.writes)
            offset = f"(long)((__{self._survey.space_of(at)} const char *){name} - highlevel->start{at})"
            tests.append(f"highlevel_fits({offset}, {size}, highlevel->room{at})")
            note += f" if (abs({offset}) < abs(highlevel->offset))" * bool(note)  # The nearest parameter is meant.
            note += f" {{ highlevel->site = {number}; highlevel->offset = {offset}; }}"
        note += " atomic_min(highlevel->first_round, highlevel->round);" * self._ends_together
        return " | ".join(tests), f"if (!(highlevel->site{' & 1' * access.writes})) {{ {note} }}"

    def _redirect(self, access: Access, name: str, size: str) -> str:
        """The statements that end with a pointer, or with one to spare memory in its place."""
        test, note = self._test(access, name, size)
        space = self._survey.space_of(min(access.pointer.origins))
        most = access.size if isinstance(access.size, int) else CHECKED_BYTES // 16
        spare = f"(highlevel->spare + {CHECKED_BYTES * access.writes})"
        if space in self._spare:
            self._spare[space] = max(self._spare[space], most)
            spare = "highlevel_zeros" if space == "constant" else "highlevel->local_spare"
        if space == "local":  # It may hold what another kernel has left there.
            note += f" for (uint highlevel_byte = 0; highlevel_byte < {size}; highlevel_byte++) {spare}[highlevel_byte] = 0;"
        assertion = f"(void)sizeof(char[{size} <= {most} ? 1 : -1]);"  # The build fails if we have a size wrong.
        return f"{assertion} if (!({test})) {{ {note} {name} = (__typeof__({name})){spare}; }} {name};"

    def _add_exit(self, copy: _Copy, node: tree.CStatement, goes_on: str) -> None:
        if not isinstance(node, tree.CLoop):
            copy.surround(node.start, node.end, f"{{ if ({goes_on})", "}")
        elif node.condition:
            copy.surround(node.condition.start, node.condition.end, f"({goes_on} && (", "))")
        else:
            assert node.first
            copy.surround(node.first.end - 1, node.first.end, "", goes_on)


def _depth_order(node: CNode, form: str) -> tuple[bool, int, bool]:
    """Calls have tokens replaced, so they come first. The rest goes from the inside out."""
    return form not in ("vector", "copy"), node.end - node.start, form == "pointer"
