"""Functions that call themselves. OpenCL C forbids that, and not every driver says so."""

from __future__ import annotations

import re

from .lexing import CONTINUATION, IDENTIFIER, mask
from .outline import Outline

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:define[ \t]+(\w+)(?:\([^)]*\))?)?(.*)", re.MULTILINE)
_STATEMENT = re.compile(r"\s*(?:[({]|(?:do|if|for|while|switch)\b)")
_MARK = re.compile(r"\b(\w+)\s*\(|[{};]")


def may_recurse(text: str) -> bool:
    """A quick look at all branches at once: a cycle needs a call of some function that is not complete yet."""
    code = mask(CONTINUATION.sub("", text))
    macros = [(name, body) for name, body in _DIRECTIVE.findall(code) if name]
    if any("##" in body or ("{" in body and not _STATEMENT.match(body)) for _, body in macros):
        return True  # It may make functions, or their names.
    used = {word for name, body in macros for word in (name, *IDENTIFIER.findall(body))} - {"__attribute__"}
    heads: set[str] = set()
    depth = 0
    for match in _MARK.finditer(_DIRECTIVE.sub("", code)):
        if match[1]:
            (used if depth else heads).add(match[1])
        depth += (match[0] == "{") - (match[0] == "}")
        if not depth and not match[1]:
            if match[0] == "}" and heads & used:
                return True
            heads.clear()
    return depth != 0


def cycle_in(outline: Outline, kernel: str) -> list[str]:
    """The names along one cycle of calls that a kernel reaches, the first again at the end. Overloads count as one."""
    done: set[str] = set()

    def search(path: list[str]) -> list[str]:
        for function in outline.functions.get(path[-1], ()):
            for name in outline.callees(function):
                if name in path:
                    return [*path[path.index(name) :], name]
                if name not in done and (cycle := search([*path, name])):
                    return cycle
        done.add(path[-1])
        return []

    return search([kernel])


def branches_out(outline: Outline, cycle: list[str]) -> bool:
    """Whether a function of a cycle needs the results of two calls in it, which no optimiser turns into a loop."""
    if any(len(outline.functions[name]) > 1 for name in cycle):
        return False  # It may be one overload that calls another.
    for (function,) in (outline.functions[name] for name in cycle):
        calls = [at for name in {*cycle} for at in function.places.get(name, ()) if function[at + 1] == "("]
        last = [
            at
            for at in calls
            if function[at - 1] in ("return", "?", ":") and function[function.partner[at + 1] + 1] in (";", ":")
        ]
        if len(calls) - len(last) > 1:
            return True
    return False
