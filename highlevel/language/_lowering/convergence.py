"""Making every work-item of a group reach each barrier, also where Python's would pass it by.

Such a work-item does not jump. It notes the label that it is bound for, and does nothing until it is there.
A loop with barriers whose rounds differ among work-items goes on until a vote finds that all have left it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..._codegen.expressions import Value, as_value, atomic, variable, work_item
from ..._codegen.statements import Instruction, assign, declare, flat, if_
from ..._codegen.types import INT
from .._faults import PythonLine
from .jumps import block, goto, walk
from .statements import BARRIER, FOREVER, is_remark

_SKIPPING, _VOTES = variable("hl_skipping", INT), variable("hl_votes", INT.array(1, local=True))
_OF_THE_GROUP = ("get_group_id", "get_local_size", "get_global_size", "get_num_groups", "get_global_offset")


def converged(
    body: Sequence[Instruction], declarations: list[Instruction], varying: set[str], lines: Mapping[Value, PythonLine]
) -> Sequence[Instruction]:
    """The statements of the outermost block. It adds to the declarations. Only the work-items that take part may set
    the `varying` variables.
    """
    if not _has_barrier(body):
        return body
    rewriting, known = _Converging(varying, lines), (-1, -1)
    while known != (known := (len(rewriting.varying), len(rewriting.skipped_to))):
        rewriting.serial = 0
        made = rewriting.run(body, is_divided=False)
    if not rewriting.skipped_to:
        return body
    declarations += [declare(_SKIPPING, 0), declare(_VOTES)]
    return made


class _Converging:
    """Both sets only grow, and it is run until they no longer do."""

    def __init__(self, varying: set[str], lines: Mapping[Value, PythonLine]) -> None:
        self._lines = lines
        self.varying = varying  # the variables that may differ within a group
        self.skipped_to: dict[str, int] = {}  # the labels that only some work-items are bound for, with their numbers
        self.serial = 0

    def run(self, body: Sequence[Instruction], is_divided: bool) -> list[Instruction]:
        """A group `is_divided` where some work-items skip that will take part again later."""
        made: list[Instruction] = []
        waiting: list[Instruction] = []
        for statement in body:
            if _has_barrier([statement]):
                made += [*self._guarded(waiting), *self._with_barriers(statement, is_divided)]
            elif is_remark(statement) and waiting:
                waiting.append(statement)
                continue
            elif is_remark(statement) or (not is_divided and self._is_common([statement])):
                made += [*self._guarded(waiting), statement]
            else:
                self.varying.update(_assigned_in([statement]))
                waiting.append(statement)
                continue
            waiting = []
        return made + self._guarded(waiting)

    def _with_barriers(self, statement: Instruction, is_divided: bool) -> list[Instruction]:
        kind, values, bodies, label = statement
        if kind == "call":
            return [statement]
        if kind == "block":
            inner = block(label, self.run(bodies[0], is_divided or label in self.skipped_to))
            return [inner, *self._arrival(label)]
        is_common = not is_divided and self._are_common(values)
        if kind == "if" and is_common:
            return [if_(values[0], *[self.run(one, False) for one in bodies])]
        if kind == "if":
            if all(map(_has_barrier, bodies)):
                raise self._lines[values[0]].refusal(
                    "both sides of an `if` have a barrier, and its condition may differ within a group: "
                    "end the `if` before the barrier, and start another after it"
                )
            otherwise, end = self._label(), self._label()
            first = block(otherwise, [if_(~values[0], goto(otherwise)), *bodies[0], goto(end)])
            self.skipped_to.setdefault(otherwise, len(self.skipped_to) + 1)
            return self.run([block(end, [first, *bodies[1]])], True)
        # If work-items have ended, a loop might wait for ever for one of them to end it.
        is_bounded = kind == "for" and bodies[1][0].values[1].kind == "literal"
        if (
            is_common
            and self._is_common([one for part in bodies[:-1] for one in part])
            and (is_bounded or not self.skipped_to)
        ):
            return [statement._replace(bodies=(*bodies[:-1], tuple(self.run(bodies[-1], False))))]
        first_step, next_step = bodies[:2] if kind == "for" else ((), ())
        end = self._label()
        test = [] if values[0] is FOREVER else [if_(~values[0], goto(end))]
        start, rest = self.run(first_step, True), self.run([*bodies[-1], *next_step], True)
        loop = Instruction("while", (FOREVER,), ((*self.run(test, True), *_vote(f"{end}_voted"), *rest),))
        self.skipped_to.setdefault(end, len(self.skipped_to) + 1)
        return [*start, block(f"{end}_voted", [loop]), *self._arrival(end)]

    def _label(self) -> str:
        self.serial += 1
        return f"joined{self.serial}"

    def _arrival(self, label: str) -> list[Instruction]:
        number = self.skipped_to.get(label)
        return [if_(_SKIPPING == number, assign(_SKIPPING, 0))] if number else []  # noqa: SIM300

    def _guarded(self, body: Sequence[Instruction]) -> list[Instruction]:
        """For the work-items that take part. A jump out of these statements ends just them."""
        if not body:
            return []
        end, inner = self._label(), {one.word for one in walk(body) if one.kind == "block"}

        def rewritten(statement: Instruction) -> Iterable[Instruction]:
            if statement.kind == "goto" and statement.word not in inner:
                number = self.skipped_to.setdefault(statement.word, len(self.skipped_to) + 1)
                return assign(_SKIPPING, number), goto(end)
            return [statement._replace(bodies=tuple(flat(map(rewritten, part)) for part in statement.bodies))]

        return [if_(_SKIPPING == 0, block(end, flat(map(rewritten, body))))]

    def _is_common(self, body: Sequence[Instruction]) -> bool:
        """Whether all work-items do the same in it, and it does no harm if those that have ended do that too."""
        for one in walk(body):
            is_open_ended = one.kind == "while" or (one.kind == "for" and one.bodies[1][0].values[1].kind != "literal")
            if (one.kind in ("call", "text") and not is_remark(one)) or (is_open_ended and self.skipped_to):
                return False
            if not self._are_common(one.values):
                return False
        return True

    def _are_common(self, values: Iterable[Value]) -> bool:
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            name = value.value if value.kind in ("call", "binary") else ""
            if value.kind == "index" or (value.kind == "variable" and value.value in self.varying):
                return False
            if name.startswith(("get_", "hl_")) and name not in _OF_THE_GROUP:
                return False
            if name in ("/", "%") and self.skipped_to and value.operands[1].kind != "literal":
                return False
            waiting += value.operands
        return True


def _vote(end: str) -> list[Instruction]:
    is_first = (work_item("local_id", 0) | work_item("local_id", 1) | work_item("local_id", 2)) == 0
    clearing, voting = if_(is_first, assign(_VOTES[0], 0)), if_(_SKIPPING == 0, atomic("or", _VOTES, as_value(1, INT)))
    return [BARRIER, clearing, BARRIER, voting, BARRIER, if_(_VOTES[0] == 0, goto(end))]


def _has_barrier(body: Iterable[Instruction]) -> bool:
    return any(one is BARRIER for one in walk(body))


def _assigned_in(body: Sequence[Instruction]) -> list[str]:
    return [one.values[0].value for one in walk(body) if one.kind == "assign" and one.values[0].kind == "variable"]
