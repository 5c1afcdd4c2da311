"""What a source says that no driver reports: the axes that a kernel uses, and the members of its types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from .branches import AskCompiler, undefine
from .constants import evaluate
from .deadcode import TAKE_AN_AXIS, LiveCode, constants_in
from .lexing import Unreadable, split
from .preprocessor import read
from .syntax import Code, FunctionCode, declared_name, top_level
from .type_shapes import TypeShapes

_COMPOUND = {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}


class Usage(NamedTuple):
    """How a kernel and its helpers ask for their place in the launch, and whether they may print."""

    dimensions: int | None = None
    reads_global_size: bool = False
    prints: bool = True


class Outline:
    """The functions, declarations and types of a source."""

    def __init__(self, text: str, ask_compiler: AskCompiler, may_ask: bool) -> None:
        self._text, self._ask_compiler = text, ask_compiler
        self.reading = read(text, ask_compiler if may_ask else None)
        self.macros = self.reading.macros
        tokens = [part for one in self.reading.tokens for part in ((one[:-1], "=") if one in _COMPOUND else (one,))]
        self.shapes = TypeShapes()
        self.functions: dict[str, list[FunctionCode]] = {}  # Overloads share a name.
        self.declarations: list[list[str]] = []
        self._usages: dict[str, Usage] = {}
        self._live: dict[FunctionCode, Code] = {}
        for item in top_level(tokens):
            if isinstance(item, FunctionCode):
                self.functions.setdefault(item.name, []).append(item)
            else:
                self.declarations.append(item)
                with suppress(Unreadable, RecursionError):
                    self.shapes.declare(item)

    def usage(self, kernel: str) -> Usage:
        if kernel not in self._usages:
            self._usages[kernel] = self._usage(kernel) if kernel in self.functions else Usage()
        return self._usages[kernel]

    def reached(
        self, name: str, code_of: Callable[[FunctionCode], Code] = lambda function: function
    ) -> list[FunctionCode]:
        """The definitions of a function, and of all that it may call."""
        found = list(self.functions.get(name, ()))
        names = {name}
        for function in found:  # The list grows meanwhile.
            for called in self.callees(code_of(function)):
                found += [] if called in names else self.functions[called]
                names.add(called)
        return found

    def callees(self, code: Code) -> list[str]:
        named = (name for name in code.places if name in self.functions)
        # A variable may have a function's name. The function itself is followed by its arguments.
        return [name for name in named if any(_is_called(code, at) for at in code.places[name])]

    def live(self, function: FunctionCode) -> Code:
        """A function without the code that constants rule out. It raises `Unreadable` where that cannot be told."""
        if function not in self._live:
            outer = [tokens for tokens in self.declarations if "typedef" not in tokens and "enum" not in tokens]
            fixed = [tokens for tokens in outer if {"const", "constant", "__constant"} & {*tokens}]
            constants = constants_in(Code([token for tokens in fixed for token in (*tokens, ";")]), {})
            variables = [declared_name(part) for tokens in outer for part in split(tokens, ",")]
            wanted = {*TAKE_AN_AXIS, *self.functions, *variables}
            self._live[function] = Code(LiveCode(function, constants, variables, wanted, self._holds).tokens)
        return self._live[function]

    def _usage(self, kernel: str) -> Usage:
        dimensions = None
        names = {"printf"}
        with suppress(Unreadable, RecursionError):
            reached = self.reached(kernel)
            names = {name for function in reached for name in function.places}
            dimensions = 1 if _dimensions(reached) == 1 else self._live_dimensions(kernel)
        return Usage(dimensions, "get_global_size" in names, "printf" in names)

    def _live_dimensions(self, kernel: str) -> int | None:
        reached = self.reached(kernel, self.live)
        most = _dimensions(map(self.live, reached))

        def of_all_overloads(name: str, callers: frozenset[str]) -> int:
            """The dimensions that are used whichever overloads the compiler chooses."""
            if name not in least and name not in callers:
                least[name] = min(
                    max(
                        [_dimensions([code]) or 1]
                        + [of_all_overloads(one, callers | {name}) for one in self.callees(code)]
                    )
                    for code in map(self.live, self.functions[name])
                )
            return least.get(name, 1)

        least: dict[str, int] = {}
        return most if of_all_overloads(kernel, frozenset()) == most else None

    def _holds(self, condition: list[str]) -> bool:
        answers = self._ask_compiler(f"{self._text}\n\n{undefine(self.macros)}", [" ".join(condition)])
        if answers is None:
            raise Unreadable
        return answers[0]


def outline_of(text: str, ask_compiler: AskCompiler, may_ask: bool = True) -> Outline | None:
    """None, where the source cannot be followed. `may_ask` lets the compiler decide its #if directives."""
    try:
        return Outline(text, ask_compiler, may_ask)
    except (Unreadable, RecursionError):
        return None


def may_use_rows(text: str) -> bool:
    """A quick look for any axis but a plain 0."""
    return re.search(rf"\b(?:{'|'.join(TAKE_AN_AXIS)})\b(?!\s*\(\s*0\s*\))", text) is not None


def _is_called(code: Code, index: int) -> bool:
    return code[code.whole_object(index, index)[1] + 1] == "("


def _dimensions(codes: Iterable[Code]) -> int | None:
    axes = {0}
    for code in codes:
        if "get_work_dim" in code.places:
            return None
        for at in (at for name in TAKE_AN_AXIS for at in code.places.get(name, ())):
            try:
                (argument,) = code.arguments(at)
                axes.add(evaluate(argument))
            except (Unreadable, ValueError):
                return None
    return max(axes) + 1 if axes <= {0, 1, 2} else None
