"""The variables of a source that outlive a work-item."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .objects import may_change
from .outline import Outline
from .parser.tree import CDeclarator, CFunction, CName, CNode, CVariable
from .parser.types import COpaque


class Variable(NamedTuple):
    symbol: CVariable
    owner: CFunction | None  # the function that declares it

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def is_global(self) -> bool:
        """Whether it is not in the address space __constant, where a sampler is without saying so."""
        type_ = self.symbol.type
        return type_.space != "constant" and not (isinstance(type_, COpaque) and type_.name == "sampler_t")


def variables_of(outline: Outline) -> list[Variable]:
    found = [Variable(symbol, None) for symbol in outline.unit.names.values() if isinstance(symbol, CVariable)]
    for function in _all_functions(outline):
        declared = (node.symbol for node in outline.nodes(function) if isinstance(node, CDeclarator))
        found += [Variable(one, function) for one in declared if isinstance(one, CVariable) and one.storage == "static"]
    return found


def undefined_in(outline: Outline, kernel: str) -> list[str]:
    """The data that a kernel uses, and that is only declared."""

    def lacking(nodes: Iterable[CNode]) -> list[str]:
        named = (node.symbol for node in nodes if type(node) is CName)
        return [one.name for one in named if isinstance(one, CVariable) and one.storage == "extern"]

    if not any(lacking(outline.nodes(function)) for function in outline.reached(kernel)):
        return []  # Telling live code from dead may take a build.
    return [name for function in outline.reached(kernel, outline.live) for name in lacking(outline.live(function))]


def users_of(outline: Outline, variable: Variable, kernels: list[str]) -> list[str]:
    return [name for name in kernels if any(_uses(outline, one, variable) for one in outline.reached(name))]


def may_be_written(outline: Outline, variable: Variable) -> bool:
    if variable.symbol.type.const or not variable.is_global:
        return False
    return any(
        may_change(use, outline.nodes(function))
        for function in _all_functions(outline)
        for use in _uses(outline, function, variable)
    )


def _all_functions(outline: Outline) -> list[CFunction]:
    return [function for overloads in outline.functions.values() for function in overloads]


def _uses(outline: Outline, function: CFunction, variable: Variable) -> list[CName]:
    return [node for node in outline.nodes(function) if type(node) is CName and node.symbol is variable.symbol]
