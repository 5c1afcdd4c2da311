"""Running neighbouring steps of a grid side by side, in a processor's vectors.

A compiler makes vectors only of an innermost loop. So where all steps make the same rounds of a loop, that loop is put
outside, and each stretch of statements in and around it becomes a loop over some steps, which are called lanes here.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..._codegen.expressions import Value, variable, where
from ..._codegen.statements import Instruction, declare, if_
from .jumps import END, walk
from .statements import is_remark

LANES = 64
_Stretch = list[Instruction]


def in_lanes(
    body: Sequence[Instruction],
    step: Value,
    lane: Value,
    each_lane: Callable[[Sequence[Instruction]], Iterable[Instruction]],
    declarations: list[Instruction],
) -> list[Instruction] | None:
    """One step's statements for all lanes, or None where that would gain nothing. `step` is the index that differs."""
    body, varying, count = _unblocked(body), {step.value}, 0
    while count != (count := len(varying)):
        stretches: list[tuple[_Stretch, bool]] = []
        plan = _split(body, varying, stretches, False)
        if not any(is_repeated for _, is_repeated in stretches):
            return None
    repeated = [one for stretch, is_repeated in stretches if is_repeated for one in walk(stretch)]
    if any(_is_unsuited(one, varying) for one in repeated):
        return None
    for stretch, _ in stretches:
        labels = {END, *(one.word for one in walk(stretch) if one.kind == "block")}
        if any(one.kind == "goto" and one.word not in labels for one in walk(stretch)):
            return None
    uses = collections.Counter(name for stretch, _ in stretches for name in _names_in(walk(stretch)) & varying)
    kept = {name for name, times in uses.items() if times > 1 and name != step.value}  # from one stretch to another
    kept &= {one.values[0].value for one in declarations}  # What a failure notes is the work-item's, and ends it.
    for place, (one, *_) in enumerate(statement.values for statement in declarations):
        if one.value in kept:
            declarations[place] = declare(variable(one.value, one.type.array(LANES)))

    def own(value: Value) -> Value:
        if value.kind == "variable" and value.value in kept:
            return variable(value.value, value.type.array(LANES))[lane]
        return dataclasses.replace(value, operands=tuple(map(own, value.operands))) if value.operands else value

    def rewritten(statement: Instruction) -> Instruction:
        bodies = tuple(tuple(map(rewritten, part)) for part in statement.bodies)
        return statement._replace(values=tuple(map(own, statement.values)), bodies=bodies)

    def assembled(parts: Iterable[Instruction]) -> Iterator[Instruction]:
        for one in parts:
            if one.kind == "stretch":
                yield from each_lane(list(map(rewritten, stretches[int(one.word)][0])))
            else:
                yield one._replace(bodies=(*one.bodies[:2], tuple(assembled(one.bodies[2])))) if one.bodies else one

    return list(assembled(plan))


def without_guard(
    body: Sequence[Instruction], step: Value, start: Value, end: Value
) -> tuple[Value | None, Value, Value, Sequence[Instruction]]:
    """Where a step is one `if`, as a stencil's is, its limits on the step become those of the loop over the steps.

    It gives what all steps of the loop need, or None; the new start and end; and the rest of the step.
    """
    statements = [one for one in _unblocked(body) if not is_remark(one)]
    if len(statements) != 1 or statements[0].kind != "if" or statements[0].bodies[1]:
        return None, start, end, body
    waiting, common, rest = [statements[0].values[0]], list[Value](), list[Value]()
    while waiting:
        test = waiting.pop()
        varies = [any(_may_vary(x, {step.value}) for x in _parts([one])) for one in test.operands]
        if test.value == "&&":
            waiting += test.operands[::-1]
        elif rest or any(one.value in ("/", "%") for one in _parts([test])):  # It may count on the tests before it.
            rest.append(test)
        elif not any(varies):
            common.append(test)
        elif test.value in ("<", "<=", ">", ">=") and not all(varies) and test.operands[varies.index(True)] is step:
            limit = test.operands[varies.index(False)]
            if limit.type != step.type:
                rest.append(test)
            elif varies[0] == test.value.startswith("<"):
                end = where(limit < end, limit + 1 if "=" in test.value else limit, end)
            else:
                first = limit if "=" in test.value else where(limit < end, limit + 1, end)
                start = where(first > start, first, start)
        else:
            rest.append(test)
    inner = [if_(functools.reduce(operator.and_, rest), statements[0].bodies[0])] if rest else statements[0].bodies[0]
    return functools.reduce(operator.and_, common) if common else None, start, end, inner


def _unblocked(body: Iterable[Instruction]) -> list[Instruction]:
    """Without the blocks that are left only at their end."""
    made = []
    for one in body:
        inner = one.bodies[-1] if one.bodies else ()
        jumps = [x for x in walk(inner) if x.kind == "goto" and x.word == one.word] if one.kind == "block" else []
        if len(jumps) == 1 and jumps[0] is inner[-1]:
            made += _unblocked(inner[:-1])
        else:
            made.append(one._replace(bodies=(*one.bodies[:2], tuple(_unblocked(inner)))) if one.kind == "for" else one)
    return made


def _split(
    body: Sequence[Instruction], varying: set[str], stretches: list[tuple[_Stretch, bool]], is_repeated: bool
) -> list[Instruction]:
    """What all lanes have in common, with a "stretch" in place of the rest."""
    made: list[Instruction] = []
    stretch: _Stretch = []

    def end_stretch() -> None:
        if not all(map(is_remark, stretch)):
            made.append(Instruction("stretch", word=str(len(stretches))))
            stretches.append((stretch.copy(), is_repeated))
            stretch.clear()

    for one in body:
        head = [one, *one.bodies[0], *one.bodies[1]] if one.kind == "for" else [one]
        is_common = one.kind in ("for", "assign") and not any(_may_vary(x, varying) for x in _values_in(head))
        if is_common and one.kind == "for":
            end_stretch()
            made.append(one._replace(bodies=(*one.bodies[:2], tuple(_split(one.bodies[2], varying, stretches, True)))))
        elif is_common:
            if one.values[0].value in _names_in(walk(stretch)):
                end_stretch()
            made.append(one)
        else:
            stretch.append(one)
            varying.update(x.values[0].value for x in walk([one]) if x.kind == "assign" and not x.values[0].operands)
    end_stretch()
    return made


def _is_unsuited(statement: Instruction, varying: set[str]) -> bool:
    """Whether it would keep the loop over the lanes from becoming vectors, or make the lanes read far apart."""
    if statement.kind in ("for", "while", "call") or (statement.kind == "goto" and statement.word == END):
        return True
    for index in [one.operands[1] for one in _values_in([statement]) if one.kind == "index"]:
        products = [one for one in _parts([index]) if one.kind == "binary" and one.value == "*"]
        if any(one.kind == "variable" and one.value in varying for one in _parts(products)):
            return True
    return False


def _may_vary(value: Value, varying: set[str]) -> bool:
    is_effect = value.kind == "call" and value.value.startswith("hl_")
    return is_effect or value.kind == "index" or (value.kind == "variable" and value.value in varying)


def _parts(roots: Iterable[Value]) -> Iterator[Value]:
    waiting = list(roots)
    while waiting:
        yield (value := waiting.pop())
        waiting += value.operands


def _values_in(statements: Iterable[Instruction]) -> Iterator[Value]:
    return _parts(value for one in statements for value in one.values)


def _names_in(statements: Iterable[Instruction]) -> set[str]:
    return {one.value for one in _values_in(statements) if one.kind == "variable"}
