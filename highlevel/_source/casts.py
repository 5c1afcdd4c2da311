"""Whether kernels treat their pointers as other than they are declared. In doubt, they do.

Each pointer that a kernel is given is followed through casts, variables and helpers to the elements that it reaches. A
use that is not known here counts as the worst. The compiler's warnings cannot serve: they take another build, and they
miss a union, an integer and a `void *`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .lexing import Unreadable
from .objects import Parents, has_address_taken, is_set, part_used
from .outline import Outline
from .parser import tree
from .parser.tree import CExpression, CFunction, CNode, CSymbol, CVariable
from .parser.types import BOOL, UNKNOWN, VOID, CArray, CPointer, CType, may_hold_pointers, same_type, target_of

_ONLY_LOOK = re.compile(r"printf|prefetch|vload(?:_half)?\d*")
_WRITE = re.compile(r"vstore(?:_half)?\d*(?:_rt.)?|atom(?:ic)?_\w+|sincos|modf|fract|frexp|remquo|lgamma_r")
_COPY = re.compile(r"async_work_group_(?:strided_)?copy")
_TESTS = tree.CBinary, tree.CConditional, tree.CIf, tree.CLoop  # but for those that pass a pointer on


class Casts(NamedTuple):
    widens: bool = True  # It may read through a type that needs more alignment.
    drops_const: bool = True  # It may write through a pointer to const.


def casts_in(outline: Outline | None, kernels: Sequence[str]) -> Casts:
    if outline is None or not outline.functions.keys() >= {*kernels}:
        return Casts()
    try:
        return _Flow(outline).of(kernels)
    except Unreadable:
        return Casts()


class _Flow:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._widens = self._drops_const = False
        self._is_const = False  # whether the parameters that are being followed point to const
        self._followed: set[tuple[CSymbol, bool]] = set()
        self._waiting: list[tuple[CFunction, CSymbol]] = []
        self._uses: dict[CFunction, dict[CSymbol | None, list[tree.CName]]] = {}

    def of(self, kernels: Sequence[str]) -> Casts:
        for kernel in (one for name in kernels for one in self._outline.functions[name]):
            for parameter in kernel.parameters:
                target = target_of(parameter.type)
                if target and target.space not in ("local", "private"):
                    self._is_const = target.const or target.space == "constant"
                    self._follow(kernel, parameter)
                    self._finish()
        return Casts(self._widens, self._drops_const)

    def _follow(self, function: CFunction, variable: CSymbol) -> None:
        is_own = isinstance(variable, CVariable) and variable.storage in ("automatic", "parameter")
        if not is_own or not isinstance(variable.type, CPointer) or isinstance(variable.type.target, CPointer):
            self._lose()
        elif (variable, self._is_const) not in self._followed:
            self._followed.add((variable, self._is_const))
            self._waiting.append((function, variable))

    def _finish(self) -> None:
        while self._waiting:
            function, variable = self._waiting.pop()
            parents = self._outline.nodes(function)
            if function not in self._uses:
                self._uses[function] = {}
                for name in (node for node in parents if type(node) is tree.CName):
                    self._uses[function].setdefault(name.symbol, []).append(name)
            seen: set[CNode] = set()  # A long chain of choices may name the variable in each.
            for name in self._uses[function].get(variable, ()):
                pointer: CExpression | None = name
                while pointer and pointer not in seen:
                    seen.add(pointer)
                    pointer = self._step(function, pointer, parents)

    def _lose(self) -> None:
        """Anything may become of the pointer."""
        self._widens = True
        self._drops_const |= self._is_const

    def _convert(self, pointer: CExpression, into: CType) -> None:
        old, new = target_of(pointer.type), target_of(into)
        if not old or not new:
            self._lose()
        elif new.plain is not VOID and not same_type(old, new):
            self._widens |= new.alignment is None or new.alignment > (old.alignment or 1)

    def _step(self, function: CFunction, pointer: CExpression, parents: Parents) -> CExpression | None:
        """Take note of what is done with a pointer. The result is the expression that its value lives on in."""
        parent = parents[pointer]
        if isinstance(parent, (tree.CSubscript, tree.CMember)) or _is_unary(parent, "*"):
            assert isinstance(parent, CExpression)
            return self._element(parent, parents)
        if isinstance(parent, tree.CAssignment):
            if parent.source is pointer:
                target = parent.target
                self._store(function, pointer, target.symbol if isinstance(target, tree.CName) else None)
            return parent if parent.source is pointer or parent.operator != "=" else None
        if isinstance(parent, tree.CBinary) and parent.operator in ("+", "-", ","):
            if parent.operator == "," and parent.left is pointer:
                return None
            return self._as_pointer(pointer, parent)
        if isinstance(parent, tree.CConditional) and (parent.condition is not pointer or not parent.then):
            return self._as_pointer(pointer, parent)
        if isinstance(parent, (tree.CStep, tree.CSelection)):
            return self._as_pointer(pointer, parent)
        if isinstance(parent, tree.CCast):
            is_harmless = parent.type in (VOID, BOOL) or self._only_reports(parent, parents)
            return None if is_harmless else self._as_pointer(pointer, parent)
        if isinstance(parent, tree.CExpressionStatement):
            around = parents.get(parents[parent])
            return around if isinstance(around, tree.CStatementExpression) and around.result is pointer else None
        if isinstance(parent, tree.CDeclarator):
            self._store(function, pointer, parent.symbol)
        elif isinstance(parent, tree.CCall):
            self._pass(parent, pointer)
        elif not (isinstance(parent, _TESTS) or _is_unary(parent, "!")):
            self._lose()
        return None

    def _as_pointer(self, pointer: CExpression, result: CExpression) -> CExpression | None:
        self._convert(pointer, result.type)
        return result if target_of(result.type) else None

    def _element(self, element: CExpression, parents: Parents) -> CExpression | None:
        part = part_used(element, parents)
        if has_address_taken(part, parents):
            address = parents[part]
            assert isinstance(address, CExpression)
            return address
        if isinstance(part.type, CArray):
            return part
        if part.type.plain is UNKNOWN:  # It may be an array.
            self._lose()
        self._drops_const |= self._is_const and is_set(part, parents)
        return None

    def _store(self, function: CFunction, pointer: CExpression, variable: CSymbol | None) -> None:
        if variable is None:
            self._lose()
        else:
            self._convert(pointer, variable.type)
            self._follow(function, variable)

    def _pass(self, call: tree.CCall, pointer: CExpression) -> None:
        position = call.arguments.index(pointer)
        for callee in call.candidates:
            self._store(callee, pointer, callee.parameters[position] if position < len(callee.parameters) else None)
        is_copy = _COPY.fullmatch(call.name)
        if call.function:
            return
        if _WRITE.fullmatch(call.name) or (is_copy and not position):
            self._drops_const |= self._is_const
        elif not (is_copy or call.candidates or _ONLY_LOOK.fullmatch(call.name)):
            self._lose()

    def _only_reports(self, cast: tree.CCast, parents: Parents) -> bool:
        """Whether an address, as a number, goes to the host, in a source that has no way to make a pointer of one."""
        stored = parents[cast]
        if not isinstance(stored, tree.CAssignment) or not isinstance(parents[stored], tree.CExpressionStatement):
            return False
        is_element = isinstance(stored.target, tree.CSubscript) or _is_unary(stored.target, "*")
        base = stored.target.children()[0] if is_element else None
        symbol = base.symbol if isinstance(base, tree.CName) else None
        return isinstance(symbol, CVariable) and symbol.storage == "parameter" and not self._makes_pointers

    @cached_property
    def _makes_pointers(self) -> bool:
        outline = self._outline
        nodes = (node for overloads in outline.functions.values() for one in overloads for node in outline.nodes(one))
        return any(
            may_hold_pointers(node.type)
            for node in nodes
            if isinstance(node, (tree.CCast, tree.CMember, tree.CSubscript))
            or (isinstance(node, tree.CUnary) and node.operator == "*")
        )


def _is_unary(node: CNode, sign: str) -> bool:
    return isinstance(node, tree.CUnary) and node.operator == sign
