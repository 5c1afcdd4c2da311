"""A parsed source, with what no driver reports: which functions a kernel reaches, and the axes that they use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from .branches import AskCompiler, undefine
from .deadcode import LiveCode
from .lexing import Unreadable
from .parser.cursor import Dialect
from .parser.library import AXIS_FUNCTIONS
from .parser.tree import CCall, CExpression, CFunction, CNode
from .parser.unit import parse
from .parser.walking import parents_in
from .preprocessor import read


class Usage(NamedTuple):
    """How a kernel and its helpers ask for their place in the launch, and whether they may print."""

    dimensions: int | None = None
    reads_global_size: bool = False
    prints: bool = True


class Outline:
    """Each method but `usage` raises `Unreadable` if it meets a function whose body cannot be followed."""

    def __init__(self, text: str, ask_compiler: AskCompiler, may_ask: bool, dialect: Dialect) -> None:
        self._text, self._ask_compiler = text, ask_compiler
        self.unit = parse(read(text, ask_compiler if may_ask else None), dialect)
        self.functions = self.unit.functions  # Overloads share a name.
        self._usages: dict[str, Usage] = {}
        self._parents: dict[CFunction, dict[CNode, CNode]] = {}
        self._live: dict[CFunction, LiveCode] = {}

    def usage(self, kernel: str) -> Usage:
        if kernel not in self._usages:
            self._usages[kernel] = self._usage(kernel) if kernel in self.functions else Usage()
        return self._usages[kernel]

    def parameter_tokens(self, name: str) -> list[list[str]]:
        """Those of each parameter of the last function of this name."""
        definition = self.functions[name][-1].definition if name in self.functions else None
        parameters = definition.declarator.parameters if definition else ()
        return [self.unit.reading.tokens[one.start : one.end] for one in parameters]

    def nodes(self, function: CFunction) -> dict[CNode, CNode]:
        """Each node within a function's body, with the one that it is directly inside."""
        if function not in self._parents:
            self._parents[function] = parents_in(function.body.block)
        return self._parents[function]

    def live(self, function: CFunction) -> Iterable[CNode]:
        """Its nodes without those that constants rule out."""
        return self._live_code(function).nodes

    def reached(self, name: str, nodes_of: Callable[[CFunction], Iterable[CNode]] | None = None) -> list[CFunction]:
        """The definitions of a function, and of all that it may call."""
        found = list(self.functions.get(name, ()))
        seen = set(found)
        for function in found:  # The list grows meanwhile.
            for callee in (one for call in calls_among((nodes_of or self.nodes)(function)) for one in call.candidates):
                if callee.definition and callee not in seen:
                    seen.add(callee)
                    found.append(callee)
        return found

    def _live_code(self, function: CFunction) -> LiveCode:
        if function not in self._live:
            self._live[function] = LiveCode(function, self.nodes(function), self.unit.reading.tokens, self._holds)
        return self._live[function]

    def _usage(self, kernel: str) -> Usage:
        dimensions, names = None, {"printf"}
        with suppress(Unreadable, RecursionError):
            calls = [call for function in self.reached(kernel) for call in calls_among(self.nodes(function))]
            names = {call.name for call in calls}
            dimensions = 1 if _dimensions(calls, lambda axis: axis.value) == 1 else self._live_dimensions(kernel)
        return Usage(dimensions, "get_global_size" in names, "printf" in names)

    def _live_dimensions(self, kernel: str) -> int | None:
        reached = self.reached(kernel, self.live)
        calls = {function: calls_among(self.live(function)) for function in reached}
        own = {one: _dimensions(calls[one], self._live_code(one).value) or 0 for one in reached}
        if not all(own.values()):
            return None
        # Those that each function uses whichever overloads the compiler chooses. Callees mostly come last.
        surely, earlier = own, None
        while surely != earlier:
            surely, earlier = dict(surely), surely
            for function in reversed(reached):
                for call in calls[function]:
                    least = min((surely.get(one, 1) for one in call.candidates), default=1)
                    surely[function] = max(surely[function], least)
        most = max(own.values())
        return most if surely[reached[0]] == most else None

    def _holds(self, condition: str) -> bool:
        answers = self._ask_compiler(f"{self._text}\n\n{undefine(self.unit.reading.macros)}", [condition])
        if answers is None:
            raise Unreadable(f"the compiler does not say whether {condition}")
        return answers[0]


def outline_of(
    text: str, ask_compiler: AskCompiler, may_ask: bool = True, dialect: Dialect | None = None
) -> Outline | None:
    """None, where the source cannot be followed. `may_ask` lets the compiler decide its #if directives."""
    try:
        return Outline(text, ask_compiler, may_ask, dialect or Dialect())
    except (Unreadable, RecursionError):
        return None


def calls_among(nodes: Iterable[CNode]) -> list[CCall]:
    return [node for node in nodes if type(node) is CCall]


def _dimensions(calls: Iterable[CCall], value_of: Callable[[CExpression], int | None]) -> int | None:
    most = 0
    for call in calls:
        if call.name == "get_work_dim":
            return None
        if call.name in AXIS_FUNCTIONS:
            axis = value_of(call.arguments[0]) if len(call.arguments) == 1 else None
            if axis is None or not 0 <= axis < 3:
                return None
            most = max(most, axis)
    return most + 1
