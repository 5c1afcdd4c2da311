"""Kernels, and the helper functions that they call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .. import _limits
from .._codegen.expressions import variable
from .._codegen.printer import Definition, Printer, define
from .._codegen.types import Type
from .._errors import ArgumentError, show
from ._expressions import Expression, expression, name_of
from ._names import identifier, type_name
from ._statements import instructions, sequence


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Function:
    """What `kernel` and `function` make. `str()` gives its C, after that of all the functions that it calls."""

    name: str
    _definition: Definition
    _depth: int  # of the deepest expression, in the functions that it calls too

    def __call__(self, *arguments: Any) -> Expression:
        if len(arguments) != (count := len(self._definition.parameters)):
            raise ArgumentError(f"{self.name} takes {count} arguments, not {len(arguments)}")
        operands = tuple(map(expression, arguments))
        return Expression("call", self.name, operands, _helper=self._definition, _deepest=self._depth)

    def _opencl_source_(self) -> str:
        if self._depth > _limits.LOADED_DEPTH:
            raise ArgumentError(
                f"{self.name} has an expression too deep for compilers, which are safe up to about "
                f"{_limits.LOADED_DEPTH} terms in a row or {_limits.LOADED_DEPTH // _limits.NESTED_COST} levels of "
                "nesting: compute it in a variable, with several statements"
            )
        return f"{self}\n"

    def __str__(self) -> str:
        return str(self._definition)

    def __repr__(self) -> str:
        listed = ", ".join(Printer().declaration(one.type, one.value) for one in self._definition.parameters)
        return f"<symbolic Function {self.name}({listed})>"


def kernel(name: str, parameters: Any, body: Any = None) -> Function:
    """`__kernel void name(parameters) { body }`. A parameter is a (type, name) pair. No body gives a prototype."""
    return function("__kernel void", name, parameters, body)


def function(returns: str, name: str, parameters: Any, body: Any = None) -> Function:
    """A helper function. Call it like a Python function, and it becomes part of the source of its caller."""
    returns, name, types = type_name(returns), identifier(name), _types(parameters)
    declared = [variable(key, Type(type)) for key, type in types.items()]
    statements = sequence(() if body is None else body)
    typed = None if body is None else instructions(statements, types, returns)
    return Function(name, define(name, Type(returns), declared, typed), statements._deepest)


def _types(parameters: Any) -> dict[str, str]:
    if not isinstance(parameters, (list, tuple)):
        raise ArgumentError(f"the parameters are a list of (type, name) pairs, not {show(parameters)}")
    types: dict[str, str] = {}
    for pair in parameters:
        if not isinstance(pair, (list, tuple)) or len(pair) != 2:
            raise ArgumentError(f"a parameter is a (type, name) pair, not {show(pair)}")
        if (name := name_of(pair[1])) in types:
            raise ArgumentError(f"two parameters are named {name}")
        types[name] = type_name(pair[0])
    return types
