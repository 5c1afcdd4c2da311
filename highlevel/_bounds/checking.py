"""The text of the checks.

A check wraps the address and leaves the expression around it as it is, so the compiler contracts the same operations.
A stray access goes to spare memory instead.
"""

from __future__ import annotations

import functools
from collections.abc import Collection

from .._limits import CHECKED_BYTES, REPORT_BYTES
from .._source.parser import tree
from .._source.parser.operators import promoted
from .._source.parser.types import INT, UINT
from .._source.parser.walking import walk
from .accesses import Access, Limit, Site, Survey, Visit
from .excerpts import Excerpt

_BRANCHES = 32  # Each repeats the code that reports, so more would slow the build.
_STRIP = 256  # rounds of a loop on a GPU between two looks for a stray access
# With a read in 32 bits, `site` also has the element's bytes from this bit on, and in its top bit whether it is signed.
_SIZE_BIT = 20
_EFFECTS = (tree.CAssignment, tree.CStep, tree.CCall, tree.CStatementExpression)
_OF_UNKNOWN_SIZE = 256  # bytes of spare memory for a type whose size only the compiler knows


class CheckWriter:
    """It writes the checks of one kernel, and then what they need.

    On a processor each is a branch, which reports at once unless there are many. On a GPU it only selects, and the
    work-item reports at its end: there, branches cost more, and change which operations the compiler fuses.
    """

    def __init__(self, survey: Survey, checked: Collection[Access], on_a_processor: bool) -> None:
        self._survey, self._on_a_processor = survey, on_a_processor
        self.reports_at_the_end = not on_a_processor or len(checked) > _BRANCHES
        self._checks_writes = any(one.writes for one in checked)
        self.sites: dict[Site, int] = {}
        self.limits: dict[Limit, None] = {}  # The host gives these.
        self._spare = {"local": 0, "constant": 0}  # the bytes that are needed
        visits = [survey.kernel]
        for visit in visits:
            visits += [one for one in dict.fromkeys(visit.calls.values()) if one.has_barriers]
        self._ends_together = any(together for visit in visits for together in visit.open_ended.values())
        # A work-item may just end, if no other can be waiting for it. Then a loop has nothing to remember.
        self._may_return = not (self.reports_at_the_end or survey.kernel.has_barriers or survey.has_atomics)

    def prelude(self, further_fields: str) -> str:
        fields = [f"__{self._survey.space_of(at)} const char *start{at};" for at in self._parameters()]
        fields += [f"ulong {limit.name};" for limit in self.limits]
        fields += ["__local char *local_spare;"] * bool(self._spare["local"])
        fields += ["uint round; volatile __local uint *first_round;"] * self._ends_together
        text = _helpers().replace("HIGHLEVEL_FIELDS", " ".join([*fields, further_fields]))
        if size := self._spare["constant"]:
            text += f"__constant char highlevel_zeros[{size}] __attribute__((aligned(128))) = {{0}};\n"
        return text

    def further_parameters(self) -> str:
        limits = "".join(f", ulong highlevel_{limit.name}" for limit in self.limits)
        return f"__global ulong *highlevel_report, ulong highlevel_launch{limits}"

    def first_statements(self) -> str:
        fields = {"site": "0", "offset": "0", "index": "0", "report": "highlevel_report", "launch": "highlevel_launch"}
        fields |= {limit.name: f"highlevel_{limit.name}" for limit in self.limits}
        for at in self._parameters():
            name = self._survey.kernel.function.parameters[at].name
            fields[f"start{at}"] = f"(__{self._survey.space_of(at)} const char *){name}"
        text = "highlevel_state highlevel_own; __private highlevel_state *highlevel = &highlevel_own;"
        if size := self._spare["local"]:
            text += f" __local char highlevel_spare[{size}] __attribute__((aligned({min(size & -size, 128)})));"
            fields["local_spare"] = "highlevel_spare"
        if self._ends_together:
            text += " __local uint highlevel_round; highlevel_round = ~0u; barrier(CLK_LOCAL_MEM_FENCE);"
            fields |= {"first_round": "&highlevel_round", "round": "1"}
        return text + "".join(f" highlevel->{name} = {value};" for name, value in fields.items())

    def last_statement(self) -> str:
        """Where the work-items report at their end."""
        index = "(highlevel->site >> 31 ? (long)(int)highlevel->index : (long)highlevel->index)"
        return (
            f"if (highlevel->site) {{ uint highlevel_size = highlevel->site << 1 >> {_SIZE_BIT + 1}; "
            f"if (highlevel_size) highlevel->offset = {index} * highlevel_size; "
            f"highlevel->site &= {(1 << _SIZE_BIT) - 1}; highlevel_report_it() }}"
        )

    def check(self, excerpt: Excerpt, visit: Visit, accesses: list[Access]) -> None:
        """Those of one node. Only a copy makes two."""
        access, node = accesses[0], accesses[0].node
        returns = self._may_return and visit is self._survey.kernel
        returns &= access.is_repeated or access.writes or not self._checks_writes  # A stray write tells more.
        if isinstance(node, tree.CCall) and access.form == "copy":
            self._check_copy(excerpt, node, accesses)
        elif access.form == "vector":
            self._check_vector(excerpt, access, returns)
        elif self._is_narrow_read(access):
            self._check_narrow_read(excerpt, access)
        else:
            self._check_object(excerpt, access, returns)

    def add_exit(self, excerpt: Excerpt, node: tree.CStatement, is_together: bool) -> None:
        """Have a loop or a backward jump end after a stray access."""
        goes_on = "highlevel_group_goes_on()" if is_together else "!highlevel->site"
        if not isinstance(node, tree.CLoop):
            excerpt.surround(node.start, node.end, f"{{ if ({goes_on})", "}")
        elif not self._on_a_processor and not is_together and _can_run_in_strips(excerpt, node):
            assert node.first and node.condition and node.step
            # An exit that depends on what a round has read would keep a GPU from starting the next rounds' reads.
            strips = f"for (uint highlevel_left = 0; !highlevel_left && {goes_on};) for (highlevel_left = {_STRIP};"
            excerpt.replace(node.start, "{")
            excerpt.replace(node.start + 1, "")
            excerpt.surround(node.first.end - 1, node.first.end, "", strips)
            excerpt.surround(node.condition.start, node.condition.end, "(highlevel_left != 0) & !!(", ")")
            excerpt.surround(node.step.start, node.step.end, "highlevel_left--,", "")
            excerpt.surround(node.end - 1, node.end, "", "}")
        elif node.condition:
            excerpt.surround(node.condition.start, node.condition.end, f"({goes_on} && (", "))")
        else:
            assert node.first
            excerpt.surround(node.first.end - 1, node.first.end, "", goes_on)

    def _parameters(self) -> list[int]:
        return sorted({limit.parameter for limit in self.limits})

    def _check_object(self, excerpt: Excerpt, access: Access, returns: bool) -> None:
        node, name = access.node, f"highlevel_at{access.node.start}"
        text, check = excerpt.original(node.start, node.end), self._redirect(access, name, f"sizeof(*{name})", returns)
        if access.form == "pointer":
            excerpt.surround(node.start, node.end, f"({{ __typeof__(({text}) + 0) {name} = (", f"); {check} }})")
            return
        declared = f"__typeof__(&({text})) {name}"
        if access.form == "element" and isinstance(node, tree.CSubscript):  # To compare its index saves a step or two.
            base = excerpt.original(node.start, node.bracket)
            after = f"); {declared} = {base} + {name}_index; {check} }}))"
            _replace_around_index(excerpt, node, f"(*({{ long {name}_index = (", after)
            return
        if access.form == "unaligned":
            declared = f"typedef __typeof__({text}) {name}_t __attribute__((aligned(1))); {name}_t *{name}"
        excerpt.surround(node.start, node.end, f"(*({{ {declared} = &(", f"); {check} }}))")

    def _is_narrow_read(self, access: Access) -> bool:
        node, origins = access.node, access.pointer.origins
        if self._on_a_processor or self._ends_together or access.writes or access.form != "element":
            return False
        assert isinstance(node, tree.CSubscript) and isinstance(access.size, int)
        is_global = len(origins) == 1 and self._survey.space_of(min(origins)) == "global"
        return is_global and access.size <= REPORT_BYTES and promoted(node.index.type) in (INT, UINT)

    def _check_narrow_read(self, excerpt: Excerpt, access: Access) -> None:
        """A GPU takes two steps for 64 bits. So this checks the index alone, and a stray one reads element 0."""
        node, (at,), size = access.node, access.pointer.origins, access.size
        assert isinstance(node, tree.CSubscript) and isinstance(size, int)
        is_signed, name = promoted(node.index.type) is INT, f"highlevel_at{node.start}"
        self.limits[limit := Limit(at, size, size)] = None
        number, count = self._number_of(access, at) | size << _SIZE_BIT | is_signed << 31, f"highlevel->{limit.name}"
        base, most = excerpt.original(node.start, node.bracket), 2 ** (32 - is_signed) - 1
        last = f"(uint)({count} - 1 < {most}UL ? {count} - 1 : {most}UL)"
        spare = f"(__typeof__({base} + 0))((__global char *)highlevel->report + {REPORT_BYTES})"
        _replace_around_index(
            excerpt,
            node,
            f"(*({{ uint {name} = (",
            f"); (void)sizeof(char[sizeof(*{base}) == {size} ? 1 : -1]); "
            f"if (({name} > {last}) | !{count}) {{ "
            f"if (!highlevel->site) {{ highlevel->site = {number}u; highlevel->index = {name}; }} {name} = 0; }} "
            f"({count} ? {base} : {spare}) + {name}; }}))",
        )

    def _check_vector(self, excerpt: Excerpt, access: Access, returns: bool) -> None:
        """`vload4(i, p)` becomes `vload4(0, p + i * 4)`, with that pointer checked."""
        name = f"highlevel_at{access.node.start}"
        before, between, end = excerpt.separators(access.node.end)[-3:]
        check = self._redirect(access, name, str(access.size), returns)
        excerpt.surround(before, before + 1, "", f"0, ({{ size_t {name}_count = (")
        excerpt.replace(between, f"); __typeof__(({excerpt.original(between + 1, end)}) + 0) {name} = (")
        excerpt.replace(end, f") + {name}_count * {access.stride}; {check} }}))")

    def _check_copy(self, excerpt: Excerpt, call: tree.CCall, accesses: list[Access]) -> None:
        """A stray copy copies nothing. Its arguments are the same for the whole group, so all agree on that."""
        marks, name = excerpt.separators(call.end), f"highlevel_at{call.start}_"
        types = [f"__typeof__(({excerpt.original(marks[at] + 1, marks[at + 1])}) + 0)" for at in (0, 1)]
        types += ["size_t"] * (len(marks) - 4) + ["event_t"]
        count, checks = f"{name}2", []
        for access in accesses:
            at, step = f"{name}{access.argument}", f"{name}3" if access.stride else "1"
            is_sane = f"{count} - 1 <= (1UL << 48) / ({step} + !{step})"  # The product must not wrap around.
            size = f"({is_sane} ? (({count} - 1) * (ulong){step} + 1) * sizeof(*{at}) : 1UL << 62)"
            test, note = self._test(access, at, size, 0)
            checks.append(f"if ({count} && !({test})) {{ {note} {count} = 0; }}")
        for index in range(call.start, marks[0]):
            excerpt.replace(index, "")
        for index, type_ in enumerate(types):
            excerpt.replace(marks[index], f"{';' if index else '({'} {type_} {name}{index} =")
        arguments = ", ".join(f"{name}{index}" for index in range(len(types)))
        excerpt.replace(marks[-1], f"; {' '.join(checks)} {call.name}({arguments}); }})")

    def _number_of(self, access: Access, parameter: int) -> int:
        site = Site(self._survey.place_of(access), parameter, access.writes)
        return self.sites.setdefault(site, 2 * len(self.sites) + 2 + access.writes)

    def _test(self, access: Access, name: str, size: str, known_size: int) -> tuple[str, str]:
        """Whether the bytes at a pointer are in range, and the statement that notes that they are not."""
        tests, note = [], ""
        for at in sorted(access.pointer.origins):
            number = self._number_of(access, at)
            self.limits[limit := Limit(at, known_size, known_size if access.form == "element" else 1)] = None
            offset = f"(long)((__{self._survey.space_of(at)} const char *){name} - highlevel->start{at})"
            place = f"{name}_index" if access.form == "element" else offset
            test = f"(ulong){place} < highlevel->{limit.name}"
            test += f" && (ulong){place} + {size} < highlevel->{limit.name}" * (not known_size)
            is_meant = f"{origin_of(access)} == {at}"
            tests.append(f"({is_meant} && {test})" if len(access.pointer.origins) > 1 else test)
            note += (
                f"if ({is_meant})" * bool(note) + f" {{ highlevel->site = {number}; highlevel->offset = {offset}; }}"
            )
        note += " atomic_min(highlevel->first_round, highlevel->round);" * self._ends_together
        note += " highlevel_report_it()" * (not self.reports_at_the_end)
        return " || ".join(tests), f"if (!(highlevel->site{' & 1' * access.writes})) {{ {note} }}"

    def _redirect(self, access: Access, name: str, size: str, returns: bool) -> str:
        """The statements that end with a pointer, or with one to spare memory in its place."""
        known = access.size if isinstance(access.size, int) else 0
        test, note = self._test(access, name, size, known)
        space = self._survey.space_of(min(access.pointer.origins))
        spare = f"((__global char *)highlevel->report + {REPORT_BYTES + CHECKED_BYTES * access.writes})"
        if space in self._spare and not returns:
            self._spare[space] = max(self._spare[space], 1 << ((known or _OF_UNKNOWN_SIZE) - 1).bit_length())
            spare = "highlevel_zeros" if space == "constant" else "highlevel->local_spare"
            if space == "local":  # It may hold what another kernel has left there.
                note += f" for (uint highlevel_i = 0; highlevel_i < {size}; highlevel_i++) {spare}[highlevel_i] = 0;"
        instead = "return;" if returns else f"{name} = (__typeof__({name})){spare};"
        strays = f"__builtin_expect(!({test}), 0)" if self._on_a_processor else f"!({test})"
        is_as_we_think = f"{size} == {known}" if known else f"{size} <= {_OF_UNKNOWN_SIZE}"  # Or the build fails.
        return f"(void)sizeof(char[{is_as_we_think} ? 1 : -1]); if ({strays}) {{ {note} {instead} }} {name};"


def _replace_around_index(excerpt: Excerpt, node: tree.CSubscript, before: str, after: str) -> None:
    """`base[index]` keeps only its index, with any checks inside that, between these two texts."""
    for at in range(node.start, node.bracket):
        excerpt.replace(at, "")
    excerpt.replace(node.bracket, before)
    excerpt.replace(node.end - 1, after)


def _can_run_in_strips(excerpt: Excerpt, node: tree.CLoop) -> bool:
    """Its condition is then tested twice between two strips. A hint for unrolling must stay right before its loop."""
    is_plain = excerpt.original(node.start, node.start + 1) == "for" and node.start not in excerpt.directives
    if not (is_plain and node.condition and node.step):
        return False
    has_effects = any(isinstance(one, _EFFECTS) for one in walk(node.condition))
    return not has_effects and not any(isinstance(one, tree.CLabel) for one in walk(node.body))


def origin_of(access: Access) -> str:
    """The variable that tells which parameter the pointer of an access has come from."""
    return f"highlevel->origin{access.node.start}_{access.node.end}_{access.argument}"


@functools.lru_cache(maxsize=1)
def _helpers() -> str:
    import importlib.resources

    return (importlib.resources.files(__package__) / "checks.cl").read_text(encoding="utf-8")
