"""The variables of a source that outlive a work-item."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .lexing import is_name, split
from .outline import Outline
from .syntax import Code, FunctionCode, declared_name


class Variable(NamedTuple):
    name: str
    is_defined: bool
    is_constant: bool
    is_global: bool  # and not in the address space __constant
    rank: int
    owner: FunctionCode | None  # the function that declares it


def variables_of(outline: Outline) -> list[Variable]:
    found = [one for tokens in outline.declarations for one in _declared(tokens, None)]
    for function in (one for overloads in outline.functions.values() for one in overloads):
        for at in (at for word in ("static", "extern") for at in function.places.get(word, ())):
            start = at
            while is_name(function[start - 1]):
                start -= 1
            found += _declared(split(function.tokens[start:], ";")[0], function)
    return found


def undefined_in(outline: Outline, kernel: str) -> list[str]:
    """The data that a kernel uses, and that is only declared."""
    variables = variables_of(outline)
    defined = {one.name for one in variables if one.is_defined and not one.owner}
    lacking = [one for one in variables if not one.is_defined and one.name not in defined]
    reached = outline.reached(kernel, outline.live) if lacking else []
    return [one.name for one in lacking if any(_uses(function, outline.live(function), one) for function in reached)]


def users_of(outline: Outline, variable: Variable, kernels: list[str]) -> list[str]:
    return [name for name in kernels if any(_uses(one, one, variable) for one in outline.reached(name))]


def may_be_written(outline: Outline, variable: Variable) -> bool:
    if variable.is_constant:
        return False
    for function in (one for overloads in outline.functions.values() for one in overloads):
        for at in _uses(function, function, variable):
            _, end = function.whole_object(at, at)
            if function.may_change(at) or function.tokens[at:end].count("[") < variable.rank:  # Then it is a pointer.
                return True
    return False


def _uses(function: FunctionCode, code: Code, variable: Variable) -> list[int]:
    places = code.places.get(variable.name, [])
    if variable.owner:
        return places[1:] if variable.owner is function else []
    before = code[places[0] - 1] if places else ""
    hidden = variable.name in function.parameter_names or (is_name(before) and before not in ("return", "else", "do"))
    return [] if hidden else places


def _declared(tokens: list[str], owner: FunctionCode | None) -> Iterator[Variable]:
    if "typedef" in tokens:
        return
    for declarator in split(tokens, ","):
        head, *value = split(declarator, "=")
        head = head[len(head) - head[::-1].index("}") :] if "}" in head else head  # after a struct's members
        name = declared_name(head)
        at = head.index(name) if name else 0
        is_tag, is_function = Code(head)[at - 1] in ("struct", "union", "enum"), "(" in head[:at]
        if name and not is_tag and not is_function:
            words = {token.strip("_") for token in split(tokens, "=")[0]}
            constant = "constant" in words or ("const" in words and "*" not in head)
            is_global = "constant" not in words and "sampler_t" not in words
            yield Variable(name, bool(value) or "extern" not in words, constant, is_global, head.count("["), owner)
