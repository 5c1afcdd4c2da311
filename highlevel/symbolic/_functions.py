"""Kernels, and the helper functions that they call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._errors import ArgumentError, show
from . import _limits
from ._expressions import Expression, expression, fold, name_of
from ._listing import INDENT, lines_of, wrapped
from ._names import declarator, identifier, type_name
from ._statements import Statement, sequence


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Function:
    """What `kernel` and `function` make. `str()` gives its C, after that of all the functions that it calls."""

    name: str
    _returns: str
    _parameters: tuple[tuple[str, str], ...]
    _text: str
    _needed: tuple[tuple[str, str], ...]  # the names and texts of the functions it calls, each after its own needs
    _depth: int  # of the deepest expression, in those too

    def __call__(self, *arguments: Any) -> Expression:
        if len(arguments) != len(self._parameters):
            raise ArgumentError(f"{self.name} takes {len(self._parameters)} arguments, not {len(arguments)}")
        return Expression("call", self.name, tuple(map(expression, arguments)), _helper=self)

    def _opencl_source_(self) -> str:
        if self._depth > _limits.LOADED_DEPTH:
            raise ArgumentError(
                f"{self.name} has an expression too deep for compilers, which are safe up to about "
                f"{_limits.LOADED_DEPTH} terms in a row or {_limits.LOADED_DEPTH // _limits.NESTED_COST} levels of "
                "nesting: compute it in a variable, with several statements"
            )
        return f"{self}\n"

    def __str__(self) -> str:
        return "\n\n".join([*(text for _, text in self._needed), self._text])

    def __repr__(self) -> str:
        return f"<symbolic Function {self.name}({', '.join(declarator(*pair) for pair in self._parameters)})>"


def kernel(name: str, parameters: Any, body: Any = None) -> Function:
    """`__kernel void name(parameters) { body }`. A parameter is a (type, name) pair. No body gives a prototype."""
    return function("__kernel void", name, parameters, body)


def function(returns: str, name: str, parameters: Any, body: Any = None) -> Function:
    """A helper function. Call it like a Python function, and it becomes part of the source of its caller."""
    returns, name, pairs = type_name(returns), identifier(name), _pairs(parameters)
    head = f"{declarator(returns, name)}({', '.join(declarator(*pair) for pair in pairs) or 'void'})"
    if body is None:
        return Function(name, returns, pairs, "\n".join(wrapped(f"{head};", "")), (), 0)
    statements = sequence(body)
    lines = lines_of(statements, {variable: type for type, variable in pairs}, returns, INDENT)
    text = "\n".join([*wrapped(f"{head} {{", ""), *lines, "}"])
    roots = _expressions_in(statements)
    helpers = _called_in(roots)
    depth = max([0, *(root._depth for root in roots), *(helper._depth for helper in helpers)])
    return Function(name, returns, pairs, text, _needed(name, helpers), depth)


def _pairs(parameters: Any) -> tuple[tuple[str, str], ...]:
    if not isinstance(parameters, (list, tuple)):
        raise ArgumentError(f"the parameters are a list of (type, name) pairs, not {show(parameters)}")
    types: dict[str, str] = {}
    for pair in parameters:
        if not isinstance(pair, (list, tuple)) or len(pair) != 2:
            raise ArgumentError(f"a parameter is a (type, name) pair, not {show(pair)}")
        if (name := name_of(pair[1])) in types:
            raise ArgumentError(f"two parameters are named {name}")
        types[name] = type_name(pair[0])
    return tuple((type, name) for name, type in types.items())


def _expressions_in(body: Statement) -> list[Expression]:
    found: list[Expression] = []
    stack = [body]
    while stack:
        statement = stack.pop()
        stack.extend(reversed(statement._parts))
        found.extend(root for root in statement._expressions if root is not None)
    return found


def _called_in(roots: list[Expression]) -> list[Function]:
    helpers: list[Function | None] = []
    for root in roots:
        fold(root, lambda node, _: helpers.append(node._helper))
    return list(dict.fromkeys(filter(None, helpers)))


def _needed(caller: str, helpers: list[Function]) -> tuple[tuple[str, str], ...]:
    texts: dict[str, str] = {}
    for helper in helpers:
        for name, text in (*helper._needed, (helper.name, helper._text)):
            if name == caller or texts.setdefault(name, text) != text:
                raise ArgumentError(f"two different functions are named {name}")
    return tuple(texts.items())
