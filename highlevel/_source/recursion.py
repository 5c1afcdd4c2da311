"""Functions that call themselves. OpenCL C forbids that, and not every driver says so."""

from __future__ import annotations

from collections.abc import Iterator

from .objects import Parents
from .outline import Outline, calls_among
from .parser.tree import CConditional, CFunction, CNode, CReturn


def cycle_in(outline: Outline, kernel: str, only_certain: bool) -> list[CFunction]:
    """One cycle of calls that a kernel reaches, with its first function again at the end.

    `only_certain` leaves out the calls of which it is not known which overload they mean.
    """

    def callees(function: CFunction) -> Iterator[CFunction]:
        for call in calls_among(outline.nodes(function)):
            yield from (one for one in call.candidates if one.definition and (call.function or not only_certain))

    done: set[CFunction] = set()
    path = {function: callees(function) for function in outline.functions.get(kernel, [])[:1]}
    while path:
        callee = next(path[next(reversed(path))], None)
        if callee is None:
            done.add(path.popitem()[0])
        elif callee in path:
            functions = list(path)
            return [*functions[functions.index(callee) :], callee]
        elif callee not in done:
            path[callee] = callees(callee)
    return []


def branches_out(outline: Outline, cycle: list[CFunction]) -> bool:
    """Whether a function of a cycle needs the results of two calls in it, which no optimiser turns into a loop."""
    members = set(cycle)
    for parents in map(outline.nodes, members):
        if sum(call.function in members and not _is_returned(call, parents) for call in calls_among(parents)) > 1:
            return True
    return False


def _is_returned(node: CNode, parents: Parents) -> bool:
    while isinstance(parent := parents[node], CConditional) and parent.condition is not node:
        node = parent
    return isinstance(parent, CReturn)
