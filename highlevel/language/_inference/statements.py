"""Type inference for statements. A variable's type follows its assignments, and is settled anew where ways meet."""

from __future__ import annotations

import ast
import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ... import language
from ..._limits import INFERRED_STATEMENTS
from .._faults import RAISED, Refused
from .._reading import PythonSource
from .._tree import FALSE, ZERO, Expr, Stmt, constant
from . import subscripts
from .assignments import AssignmentInference
from .expressions import Names
from .inputs import KernelInputs
from .merging import merged
from .values import (
    NONE,
    Known,
    Numeric,
    Series,
    Unusable,
    describe,
    integer,
    is_none,
    type_of,
    with_numbers,
)
from .writer import Writer

_RESULT = "<result>"
_UNSET = "may have no value here, since not every way to this line gives it one: set it before the `if` or the loop"
_CARRIED = (
    "would carry a value from one step of grid to the next, and the steps run at once: "
    "set it at the start of the step, or add into an array, as in `total[0] += x`"
)
_IDLE = ("pass", "return", "return None")
_FREE_ROUNDS = 4  # After so many guesses at a loop's types, they only widen, so that they settle.
_ADVICE: dict[type[ast.AST], str] = {
    **dict.fromkeys([ast.Global, ast.Nonlocal], "a kernel cannot assign to a name outside: write into an array"),
    **dict.fromkeys([ast.Import, ast.ImportFrom], "a kernel cannot import: do that outside the function"),
    **dict.fromkeys([ast.FunctionDef, ast.ClassDef], "a kernel cannot define this: do that outside the function"),
    ast.Try: "a kernel cannot catch errors: test for the case with `if`",
    ast.Match: "a kernel has no `match`: write `if` and `elif`",
}


class Way(NamedTuple):
    """The end of some statements, which more can be added to, and the variables there."""

    body: list[Stmt]
    names: Names


@dataclass
class _OpenLoop:
    is_grid: bool = False
    breaks: list[Way] = field(default_factory=list)
    continues: list[Way] = field(default_factory=list)


class Inference(AssignmentInference):
    def __init__(self, out: Writer, inputs: KernelInputs, source: PythonSource, names: Names) -> None:
        super().__init__(out, inputs, source, names)
        self.is_live = True  # The next statement can be reached.
        self._returns: list[Way] = []
        self._loops: list[_OpenLoop] = []
        self._guesses: dict[object, Names] = {}  # An inner loop is read again for each guess about an outer one.

    def result(self) -> Any:
        out, tree = self.out, self.source.tree
        out.calls.append(self.source.tree)
        with self._block(self._returns):
            self._run(tree.body if isinstance(tree.body, list) else [ast.copy_location(ast.Return(tree.body), tree)])
            self.names = {_RESULT: NONE}
        out.calls.pop()
        if isinstance(value := self.names.get(_RESULT, NONE), Unusable):
            raise Refused(f"the result of {self.source.name} {value.reason}")
        return value

    def call_function(self, callee: Any, values: Sequence[Any], named: Names) -> Any:
        out, line = self.out, self.out.line
        source, signature = self._source_of(callee), getattr(callee, "_signature_", None)
        if source.tree in out.calls:
            raise Refused(
                f"{source.name} calls itself, and a kernel has no recursion: "
                "write a loop, with a private_array as its stack"
            )
        try:
            bound = source.signature.bind(*values, **named)
        except TypeError as error:
            raise Refused(f"{source.name}() cannot be called like this: {error}") from None
        names = {name: out.hold(value, name) for name, value in bound.arguments.items()}
        for name, parameter in source.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise Refused(f"{source.name} takes **{name}, and a kernel has no dictionaries: name each parameter")
            if name not in names:
                default = () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default
                names[name] = self.inputs.default(out, source, name, default)
        if signature:  # Numba's, which converts the numbers that go in and out.
            for name, dtype in zip(source.signature.parameters, signature[1:], strict=False):
                names[name] = self._declared(names[name], dtype)
        value = Inference(out, self.inputs, source, names).result()
        out.line = line
        return self._declared(value, signature[0]) if signature else value

    def _declared(self, value: Any, dtype: Any) -> Any:
        is_number = isinstance(value, Numeric) and isinstance(dtype, np.dtype)
        return self.out.hold(Numeric(self.out.stored(value, self.out.available(dtype)))) if is_number else value

    def _source_of(self, callee: Any) -> PythonSource:
        function = getattr(callee, "py_func", callee)  # of a function that Numba has compiled
        if isinstance(function, PythonSource):
            return function
        package = str(getattr(function, "__module__", "")).partition(".")[0]
        if not isinstance(function, FunctionType) or package in ("numpy", *sys.stdlib_module_names):
            name = describe(Known(callee))
            advice = {"zeros": "kl.private_array(shape, dtype)", "list": "a tuple, or kl.private_array(shape, dtype)"}
            instead = advice.get("zeros" if name in ("empty", "ones", "array") else name, "plain Python, on numbers")
            raise Refused(getattr(callee, "_refusal_", f"a kernel cannot call {name}: write it with {instead}"))
        if function.__module__ is None or not function.__module__.startswith("highlevel."):
            self.inputs.captured(self.out, function, "__code__", "attribute")  # A reloader replaces it.
        return PythonSource(function)

    def _run(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if not self.is_live:
                return
            self.go_to(node)
            self.out.statements += 1
            if self.out.statements > INFERRED_STATEMENTS:
                raise Refused("the kernel is too large, with each function counted for each call: call them from loops")
            if self.out.has_grid and not self.out.in_grid and ast.unparse(node) not in _IDLE:
                raise Refused(
                    "nothing can follow the loop over grid, whose steps run at once: put this in a second kernel"
                )
            if (method := getattr(self, f"_do_{type(node).__name__}", None)) is None:
                raise Refused(_ADVICE.get(type(node), f"a kernel has no `{ast.unparse(node).split()[0]}`"))
            method(node)

    # Ways

    def _leave(self, ways: list[Way]) -> None:
        ways.append(Way(self.out.body, self.names))
        self.is_live, self.names = False, {}

    @contextlib.contextmanager
    def _block(self, ways: list[Way]) -> Iterator[None]:
        """Its end is where these ways meet that of its own statements."""
        block = self.out.emit("block", bodies=([],))
        with self.out.inside(block.bodies[0]):
            yield
            if self.is_live:
                self._leave(ways)
        self._meet(ways)
        for way in ways:
            way.body.append(Stmt("leave", block.line, detail=block))

    def _meet(self, ways: Sequence[Way]) -> None:
        self.is_live, self.names = bool(ways), dict(ways[0].names) if len(ways) == 1 else {}
        for name in dict.fromkeys(name for way in ways for name in way.names) if len(ways) > 1 else ():
            values = [way.names.get(name) for way in ways]
            self.names[name] = made = values[0] if all(x is values[0] for x in values) else self._merged(name, values)
            for way, value in zip(ways, values, strict=True):
                if made is not value and not isinstance(made, Unusable):
                    with self.out.inside(way.body):
                        self.out.move(made, _zero_like(made) if value is None else value)

    def _merged(self, name: str, values: Sequence[Any], keeps: bool = True) -> Any:
        """None is no value. Numba allows that, and then the variable holds zero."""
        present = [one for one in values if one is not None]
        if len(present) < len(values) and not (self.out.typing.is_numbas and isinstance(present[0], Numeric)):
            return Unusable(_UNSET)
        try:
            unusable = next((one for one in present if isinstance(one, Unusable)), None)
            return unusable or merged(name, present, self.out.typing, keeps and len(present) == len(values))
        except Refused as error:
            return Unusable(str(error))

    def _do_If(self, node: ast.If) -> None:
        condition, before, ways = self.condition(node.test), self.names, list[Way]()
        if condition.kind == "constant":
            return self._run(node.body if condition.detail else node.orelse)
        self.go_to(node)
        for body, nodes in zip(
            self.out.emit("if", condition, bodies=([], [])).bodies, (node.body, node.orelse), strict=True
        ):
            self.is_live, self.names = True, dict(before)
            with self.out.inside(body):
                self._run(nodes)
                if self.is_live:
                    self._leave(ways)
        self._meet(ways)

    def _do_Return(self, node: ast.Return) -> None:
        value = self.value(node.value) if node.value else NONE
        if any(loop.is_grid for loop in self._loops):
            raise Refused("`return` would end the later steps of grid, which run at once: `continue` ends this one")
        if not is_none(value) and len(self.out.calls) == 1 and self.out.is_kernel:
            raise Refused("a kernel returns nothing: write the result into an array that it is given")
        self.names = {_RESULT: self.out.hold(value, self.source.name)}
        self._leave(self._returns)

    def _do_Break(self, node: ast.Break) -> None:
        if self._loops[-1].is_grid:
            raise Refused("`break` would end the later steps of grid, which run at once: `continue` ends this one")
        self._leave(self._loops[-1].breaks)

    def _do_Continue(self, node: ast.Continue) -> None:
        self._leave(self._loops[-1].continues)

    # Loops

    def _do_While(self, node: ast.While) -> None:
        self._loop(node, None)

    def _do_For(self, node: ast.For) -> None:
        if isinstance(call := node.iter, ast.Call) and node in getattr(self.source.tree, "body", ()):
            with self.out.inside([]):
                callee = self.value(call.func)
            if isinstance(callee, Known) and callee.value is language.grid and len(self.out.calls) == 1:
                return self._grid(node, self.values([*call.args, *(one.value for one in call.keywords)]))
        series = subscripts.series_of(self.out, self.value(node.iter))
        if (
            all(one.kind == "constant" for one in (series.start, series.stop))
            and series.start.detail == series.stop.detail
        ):
            return self._run(node.orelse)
        self._loop(node, series)

    def _loop(self, node: ast.For | ast.While, series: Series | None) -> None:
        """Guess the types at the start of a round, and read the body, until it hands on the same types."""
        out, assigned = self.out, _assigned_in(node)
        barred = {name: x for name, x in self.names.items() if name in assigned and isinstance(x, Unusable)}
        entry = {name: value for name, value in self.names.items() if name not in barred}
        ends = (
            [one.detail for one in (series.start, series.stop, series.step) if one.kind == "constant"] if series else []
        )
        surely_runs = len(ends) == 3 and ends[2] != 0 and bool(range(*ends))
        later = _read_after(self.source.tree, node) if surely_runs or out.typing.is_numbas else set()
        firsts = {name: [entry[name]] if name in entry else [] for name in assigned if name in entry or name in later}
        key = node, repr([type_of(one) for values in firsts.values() for one in values])
        head = self._guesses.get(key) or {name: self._merged(name, x, False) for name, x in firsts.items() if x}
        outer = [self._returns, *(ways for one in self._loops for ways in (one.breaks, one.continues))]
        counts = list(map(len, outer))
        for attempt in range(100):
            for ways, count in zip(outer, counts, strict=True):  # Those of a wrong guess are void.
                del ways[count:]
            head = {name: with_numbers(value, _anew) for name, value in head.items()}
            self.is_live, self.names, loop = True, {**entry, **head}, _OpenLoop()
            self.names |= {name: barred.get(name, Unusable(_UNSET)) for name in assigned if name not in entry}
            self._renewed.append(assigned)
            with out.inside([]) as statements:
                repeated = self._round(node, series, loop)
            self._renewed.pop()
            following = {}
            for name, values in firsts.items():
                values = [*values, *([self.names[name]] if name in self.names else [])]
                if values:
                    widest = [head[name]] if attempt >= _FREE_ROUNDS and name in head else []
                    following[name] = self._merged(name, [*values, *widest], False)
            if list(map(_settled, following.values())) == list(map(_settled, head.values())):
                break
            head = following
        else:
            raise Refused("the types of this loop's variables do not settle: convert them, as with np.float32(x)")
        self._guesses[key] = head
        usable = {name: value for name, value in head.items() if not isinstance(value, Unusable)}
        for name, value in usable.items():
            out.move(value, entry.get(name) or _zero_like(value))
            with out.inside(repeated.bodies[0]):
                out.move(value, self.names[name]) if self.is_live else None
        with self._block(loop.breaks):
            out.body += statements
            unset = {name: Unusable(_UNSET) for name in assigned}
            self.is_live = series is not None and (self.is_live or not surely_runs)
            self.names = {**entry, **unset, **head}
            self._run(node.orelse)

    def _round(self, node: ast.For | ast.While, series: Series | None, loop: _OpenLoop) -> Stmt:
        out = self.out
        self.go_to(node)
        if series:
            counter = Expr("variable", ZERO.dtype, detail=getattr(node.target, "id", ""))  # type: ignore[union-attr]
            doubts = out.doubt(), out.doubt()
            made = out.emit("range", counter, series.start, series.stop, series.step, bodies=([],), detail=doubts)
        else:
            made = out.emit("loop", bodies=([],))
        with out.inside(made.bodies[0]):
            if isinstance(node, ast.For):
                assert series
                self._assign(node.target, series.item(counter))
            elif (condition := self.condition(node.test)).kind != "constant" or not condition.detail:
                inside = self.names
                with out.inside(out.emit("if", condition, bodies=([], [])).bodies[1]):
                    self.names = dict(inside)
                    self._run(node.orelse)
                    if self.is_live:
                        self._leave(loop.breaks)
                self.is_live, self.names = condition.kind != "constant", inside
            self._loops.append(loop)
            with self._block(loop.continues):
                self._run(node.body)
            self._loops.pop()
        return made

    def _grid(self, node: ast.For, shape: Sequence[Any]) -> None:
        out = self.out
        if not out.is_kernel:
            raise Refused("a ufunc is one step, so it cannot use grid: use range, or hl.kernel")
        if out.effects:
            raise Refused("grid cannot follow what writes to an array, which every step would repeat: use two kernels")
        given = [*shape[0], *shape[1:]] if shape and isinstance(shape[0], tuple) else shape
        lengths = [out.held(out.index(one, "grid")) for one in given] or [constant(1)]  # No axes are one step.
        targets = node.target.elts if isinstance(node.target, ast.Tuple) else [node.target]
        names = [getattr(one, "id", "") for one in targets] if len(targets) == len(lengths) else ["step"] * len(lengths)
        indices = tuple(Expr("variable", ZERO.dtype, detail=name) for name in names)
        if out.hand_written:
            out.by_hand(out.hand_written, in_grid=True)
        out.has_grid = out.in_grid = True
        self.names |= {name: Unusable(_CARRIED) for name in _assigned_in(node)}
        self._loops.append(loop := _OpenLoop(is_grid=True))
        self._renewed.append(_assigned_in(node))
        with (
            out.inside(out.emit("grid", *lengths, bodies=([],), detail=indices).bodies[0]),
            self._block(loop.continues),
        ):
            step = tuple(map(integer, indices[: len(given)]))
            self._assign(node.target, step[0] if len(step) == 1 and not isinstance(node.target, ast.Tuple) else step)
            self._run(node.body)
        self._loops.pop()
        self._renewed.pop()
        out.in_grid, self.is_live = False, True
        self._run(node.orelse)

    # The others

    def _do_Pass(self, node: ast.Pass) -> None:
        pass

    def _do_Expr(self, node: ast.Expr) -> None:
        self.out.hold(self.value(node.value))

    def _do_Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self._check(self.condition(node.test), AssertionError, self._text(node.msg) or "an assert has failed")

    def _do_Raise(self, node: ast.Raise) -> None:
        call = node.exc if isinstance(node.exc, ast.Call) else None
        raised = getattr(self.value(call.func if call else node.exc), "value", None) if node.exc else None
        if raised not in list(RAISED):
            raise Refused(f"a kernel can raise only {', '.join(one.__name__ for one in RAISED)}")
        self._check(FALSE, raised, self._text(call.args[0] if call and call.args else None) or "it has raised this")
        self.is_live, self.names = False, {}
        self.out.emit("leave")

    def _text(self, node: ast.expr | None) -> str:
        if node is None:
            return ""
        text = node.value if isinstance(node, ast.Constant) else ast.unparse(node)
        return str(text).replace("{", "{{").replace("}", "}}")


def _anew(number: Numeric) -> Numeric:
    return number.with_parts(lambda part: Expr("merged", part.dtype, detail=part.detail))


def _zero_like(value: Any) -> Any:
    return with_numbers(value, lambda one: Numeric(constant(0, one.dtype)))


def _settled(value: Any) -> object:
    return Unusable if isinstance(value, Unusable) else type_of(value)


@functools.lru_cache(maxsize=256)
def _assigned_in(loop: ast.For | ast.While) -> list[str]:
    parts = [loop.target if isinstance(loop, ast.For) else loop.test, *loop.body]
    nodes = [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)]
    return list(dict.fromkeys(node.id for node in nodes if isinstance(node.ctx, ast.Store)))


def _read_after(function: ast.AST, loop: ast.For | ast.While) -> set[str]:
    end = loop.body[-1].end_lineno or 0
    return {
        x.id for x in ast.walk(function) if isinstance(x, ast.Name) and x.lineno > end and isinstance(x.ctx, ast.Load)
    }
