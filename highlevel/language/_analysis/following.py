"""Formulas of the typed tree's integers: what each doubt needs, and what each access reaches."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._codegen import terms
from ..._codegen.operations import COMPARISONS
from ..._codegen.terms import Carried, Facts, Given, Rounds, Unknown, Whole, apply, both, choice, negation
from ...array._core.dtypes import INT64, DType
from .._tree import Doubt, ElementPlace, Expr, Stmt, parts_of, statements_in
from .spans import Spans

MOST_LENGTH = 1 << 48  # of an axis of an array or of the work-items
_MOST_ROUNDS = 1 << 56  # of a `while`, which no device lives to see
_NARROW = 1 << 30
_DEEPEST = 16  # Of a deeper formula only the span is kept. It is a hash, not an index, and costs the analysis dearly.
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "minimum": "min", "maximum": "max"}
_SIGNS |= {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "logical_and": "&", "logical_or": "|"}


class Touch(NamedTuple):
    """An access to an argument. `how` is "read", "store", "update" or "atomic"."""

    how: str
    location: ElementPlace
    indices: tuple[Whole, ...]
    facts: Facts
    statement: Stmt
    in_grid: bool
    is_steady: bool  # It stores the same value in each step.


class _Passage(NamedTuple):
    facts: Facts
    merged: dict[Expr, Whole]


class Findings:
    """`needs` has for each doubt the terms that must not be negative, each where some facts hold.

    It deletes the statements that cannot be reached.
    """

    def __init__(self, body: list[Stmt], narrows: bool) -> None:
        self.start = Facts()
        self.givens: dict[tuple[Any, ...], Given] = {}
        self.needs: dict[Doubt, list[tuple[Facts, Whole]]] = {}
        self.touches: list[Touch] = []
        self.lengths: tuple[Whole, ...] | None = None  # of the grid
        self.steps: tuple[Given, ...] = ()  # its indices
        self.counted_from: dict[Whole, Whole] = {}  # for an index, what was written before it counted from the end
        self.divisions: dict[Whole, tuple[str, Whole, Whole]] = {}  # for formulas that need a positive divisor
        self.counters: dict[Whole, tuple[Whole, Whole]] = {}  # each with the terms between which it stays
        self.narrow: dict[Expr, Doubt] = {}  # counters of `while` loops and their comparisons, for which 32 bits may do
        self._span = Spans(self.counters, {})
        self._narrows = narrows
        self._state: _Passage | None = _Passage(self.start, {})
        self._terms: dict[Expr, Whole] = {}
        self._leaving: dict[Stmt | None, list[_Passage]] = {}
        self._changing: set[Expr] = set()  # the variables that are set inside the grid
        self._deleted: list[Stmt] = []
        self._statement: Stmt
        self._run(body)
        # The arguments that it changes. Deleted stores count too, since a call that writes nothing need not wait.
        places = [one.location for one in self.touches if one.how != "read"]
        places += [one.values[0].detail for one in statements_in(self._deleted) if one.kind in ("store", "atomic")]
        self.written = list(dict.fromkeys(one.storage for one in places if one.storage.space == "global"))

    @property
    def _facts(self) -> Facts:
        assert self._state
        return self._state.facts

    def _given(self, key: tuple[Any, ...], least: int, most: int) -> Given:
        return self.givens.get(key) or self.givens.setdefault(key, Given(key, least, most))

    def _need(self, doubt: Doubt, *natural: Whole) -> None:
        for term in natural:
            if self._span(term)[0] < 0:
                self.needs.setdefault(doubt, []).append((self._facts, term))

    def _need_within(self, doubt: Doubt, term: Whole, least: Whole, most: Whole) -> None:
        self._need(doubt, apply("-", term, least), apply("-", most, term))

    def _wrapped(self, term: Whole, dtype: DType) -> Whole:
        (low, high), (least, most) = self._span(term), _limits(dtype)
        return term if least <= low and high <= most else terms.wrap(term, least, most)

    def _settled(self, condition: Whole) -> Whole:
        low, high = self._span(condition)
        return low if low == high else condition

    # Statements

    def _run(self, body: list[Stmt]) -> None:
        for position, statement in enumerate(body):
            if self._state is None:  # No way leads here. What is not followed must not be printed either.
                self._deleted += body[position:]
                del body[position:]
                return
            self._statement, kind = statement, statement.kind
            if kind in ("set", "store", "update", "atomic", "if", "block", "leave", "range", "loop", "grid"):
                getattr(self, f"_{kind}")(statement)
            else:
                for value in statement.values:
                    self._term(value)

    def _set(self, statement: Stmt) -> None:
        variable, term = statement.values[0], self._term(statement.values[1])
        if variable in self.narrow:
            self._need_within(self.narrow[variable], term, -_NARROW, _NARROW)
        self._assign(variable, term)

    def _assign(self, variable: Expr, term: Whole) -> None:
        assert self._state
        if not isinstance(term, int) and term.depth > _DEEPEST:
            term = Unknown(*self._span(self._wrapped(term, variable.dtype)))
        (self._state.merged if variable.kind == "merged" else self._terms)[variable] = term
        if self.steps:
            self._changing.add(variable)

    def _store(self, statement: Stmt) -> None:
        element, value = statement.values
        self._term(value)
        parts = list(parts_of([value]))
        reads_own = any(one.kind == "element" and one.detail.storage.space != "global" for one in parts)
        self._touch("store", element, statement, self._changing.isdisjoint(parts) and not reads_own)

    def _update(self, statement: Stmt) -> None:
        count = len(self.touches)
        self._run(statement.bodies[0])
        for value in statement.values[1:]:
            self._term(value)
        del self.touches[count:]
        self._touch("update", statement.values[0], statement)

    def _atomic(self, statement: Stmt) -> None:
        element, *operands, old = statement.values
        self._touch("atomic", element, statement)
        for operand in operands:
            self._term(operand)
        self._assign(old, _any(old.dtype))

    def _touch(self, how: str, element: Expr, statement: Stmt, is_steady: bool = False) -> None:
        indices = tuple(map(self._term, element.operands))
        if element.detail.storage.space == "global":
            self.touches.append(
                Touch(how, element.detail, indices, self._facts, statement, bool(self.steps), is_steady)
            )

    def _if(self, statement: Stmt) -> None:
        condition, ends = terms.truth(self._term(statement.values[0])), []
        before = self._state
        assert before
        for holds, body in zip((condition, negation(condition)), statement.bodies, strict=True):
            self._state = _Passage(before.facts.given(holds), dict(before.merged))
            self._run(body)
            ends.append(self._state)
        self._meet(ends)

    def _block(self, statement: Stmt) -> None:
        self._run(statement.bodies[0])
        self._meet([*self._leaving.pop(statement, ()), self._state])

    def _leave(self, statement: Stmt) -> None:
        assert self._state
        self._leaving.setdefault(statement.detail, []).append(self._state)
        self._state = None

    def _meet(self, ends: Sequence[_Passage | None]) -> None:
        ways = [one for one in ends if one]
        self._state = functools.reduce(_met, ways) if ways else None

    def _range(self, statement: Stmt) -> None:
        start, stop, step = map(self._term, statement.values[1:])
        is_rising, is_narrow = statement.detail
        self._need(is_rising, apply("-", step, 1))
        for end in (start, stop, step):
            self._need_within(is_narrow, end, -_NARROW, _NARROW) if self._narrows else self._need(is_narrow, -1)
        rounds, after = self._enter(statement)
        counter = apply("+", start, apply("*", rounds, step)) if step != 0 else Unknown()
        is_up, is_down = self._settled(apply("<=", 1, step)), self._settled(apply("<=", step, -1))
        lowest = start if is_up == 1 else apply("+", stop, 1) if is_down == 1 else apply("min", start, stop)
        highest = start if is_down == 1 else apply("-", stop, 1) if is_up == 1 else apply("max", start, stop)
        self.counters[counter] = lowest, highest
        self._assign(statement.values[0], counter)
        rises = both(is_up, apply("<=", apply("+", counter, 1), stop))
        falls = both(is_down, apply("<=", apply("+", stop, 1), counter))
        self._repeat(statement, rounds, after, terms.any_of(rises, falls))
        self._state = after

    def _loop(self, statement: Stmt) -> None:
        rounds, start = self._enter(statement)
        rounds.most = _MOST_ROUNDS
        for variable, term in start.merged.items() if self._narrows else ():
            if isinstance(term, Carried) and term.rounds is rounds and variable.dtype == INT64:
                self._need_within(
                    self.narrow.setdefault(variable, Doubt(statement.line)), term.first, -_NARROW, _NARROW
                )
        self._repeat(statement, rounds, start, 1)
        self._state = None

    def _enter(self, loop: Stmt) -> tuple[Rounds, _Passage]:
        """The state at the start of any round."""
        assert self._state
        rounds, merged = Rounds(self._facts), dict(self._state.merged)
        for variable in dict.fromkeys(one.values[0] for one in statements_in(loop.bodies[0]) if one.kind == "set"):
            if variable in merged and variable.dtype.kind in "biu":
                merged[variable] = Carried(rounds, merged[variable], *_limits(variable.dtype))
        return rounds, _Passage(self._facts, merged)

    def _repeat(self, loop: Stmt, rounds: Rounds, start: _Passage, goes_on: Whole) -> None:
        self._state = _Passage(start.facts.given(goes_on), dict(start.merged))
        self._run(loop.bodies[0])
        end = self._state or _Passage(start.facts.given(0), start.merged)
        rounds.again = end.facts
        for variable, term in start.merged.items():
            if isinstance(term, Carried) and term.rounds is rounds:
                term.close(end.merged[variable])

    def _grid(self, statement: Stmt) -> None:
        self.lengths = tuple(map(self._term, statement.values))
        self.steps = tuple(
            self._given(("step", axis), 0, _limits(x.dtype)[1]) for axis, x in enumerate(statement.values)
        )
        assert self._state
        facts = self._facts
        for variable, step, length in zip(statement.detail, self.steps, self.lengths, strict=True):
            self.counters[step] = 0, apply("-", length, 1)
            self._assign(variable, step)
            facts = facts.given(apply("<=", apply("+", step, 1), length))
        self._state = self._state._replace(facts=facts)
        self._run(statement.bodies[0])
        self._state = None

    # Expressions

    def _term(self, expr: Expr) -> Whole:
        """That of a number which is no integer means nothing."""
        kind, is_whole = expr.kind, expr.dtype.kind in "biu"
        if kind == "constant":
            return int(expr.detail) if is_whole else 0
        if expr.is_variable:
            known = self._terms if kind == "variable" or not self._state else self._state.merged
            return known[expr] if expr in known else _any(expr.dtype)
        if kind == "input":
            if expr.detail[0] == "number":
                return self._given(expr.detail, *_limits(expr.dtype)) if is_whole else 0
            return self._given(expr.detail, int(expr.detail[0].endswith(("size", "groups"))), MOST_LENGTH)
        if kind == "element":
            self._touch("read", expr, self._statement)
            return _any(expr.dtype)
        if kind == "after":
            state, statement = self._state, self._statement
            self._run(expr.detail)
            self._statement, self._state = (
                statement,
                self._state or (state and state._replace(facts=state.facts.given(0))),
            )
            return self._term(expr.operands[0])
        if kind == "choice":
            return self._choice(expr)
        operands = list(map(self._term, expr.operands))
        if kind == "shortcut":
            self._need_within(expr.doubts[0], operands[0], *expr.detail)
            return _any(expr.dtype)
        value, are_whole = operands[0], all(one.dtype.kind in "biu" for one in expr.operands)
        if kind == "provided":
            self._need(expr.doubts[0], apply("-", terms.truth(operands[1]), 1))
        elif kind == "within":
            self._need_within(expr.doubts[0], value, *expr.detail) if are_whole else self._need(expr.doubts[0], -1)
        elif kind == "index":
            return self._index(expr, value, operands[1])
        elif not (are_whole and is_whole):
            return _any(expr.dtype)
        elif kind == "cast":
            return terms.truth(value) if expr.dtype.kind == "b" else self._wrapped(value, expr.dtype)
        else:
            return self._apply(expr, value, operands[-1])
        return value

    def _choice(self, expr: Expr) -> Whole:
        condition, sides = terms.truth(self._term(expr.operands[0])), []
        before = self._state
        assert before
        for holds, side in zip((condition, negation(condition)), expr.operands[1:], strict=True):
            self._state = _Passage(before.facts.given(holds), dict(before.merged))
            sides.append(self._term(side))
        self._state = before
        if expr.dtype.kind == "b" and sides[1] == 0:
            return both(condition, terms.truth(sides[0]))
        if expr.dtype.kind == "b" and sides[0] == 1:
            return negation(both(negation(condition), negation(sides[1])))
        return choice(condition, *sides) if expr.dtype.kind in "biu" else 0

    def _index(self, expr: Expr, index: Whole, length: Whole) -> Whole:
        self._need(expr.doubts[0], index)
        self._need_within(expr.doubts[1], index, apply("-", 0, length), apply("-", length, 1))
        made = choice(apply("<=", 0, index), index, apply("+", index, length))
        self.counted_from[made] = index
        return made

    def _apply(self, expr: Expr, a: Whole, b: Whole) -> Whole:
        name, limits = expr.detail.name, _limits(expr.dtype)
        if name in ("floor_divide", "remainder"):
            for doubt in expr.doubts:
                self._need(doubt, a, apply("-", b, 1))
            (low, _), (least, _) = self._span(a), self._span(b)
            lift = max(-low, 0)  # C rounds towards zero, and that is down once enough of the divisor has been added.
            lifted = apply("+", a, apply("*", b, lift)) if lift else a
            made = apply("-", apply("/", lifted, b), lift) if name == "floor_divide" else apply("%", lifted, b)
            made = made if least >= 0 else choice(apply("<=", 1, b), made, _any(expr.dtype))
            if least < 1 and made not in (a, b):
                self.divisions[made] = name, a, b
            return self._wrapped(made, expr.dtype)
        if (condition := _condition(name, a, b, expr.dtype.kind == "b")) is not None:
            for term in (a, b) if name in COMPARISONS and not self.narrow.keys().isdisjoint(expr.operands) else ():
                self._need_within(self.narrow.setdefault(expr, Doubt(self._statement.line)), term, -_NARROW, _NARROW)
            return condition
        if name in _SIGNS and expr.dtype.kind != "b":
            exact = apply(_SIGNS[name], a, b)
            for doubt in expr.doubts:
                self._need_within(doubt, exact, *limits)
        elif name.endswith("_shift"):
            is_short = self._settled(both(apply("<=", 0, b), apply("<=", b, 8 * expr.dtype.itemsize - 1)))
            shifted = apply("<<" if "left" in name else ">>", a, b) if is_short != 0 else 0
            exact = choice(is_short, shifted, _any(expr.dtype))
        elif name in ("abs", "negative", "bitwise_invert", "positive"):
            opposite = apply("-", -(name == "bitwise_invert"), a)
            exact = a if name == "positive" else apply("max", a, opposite) if name == "abs" else opposite
        else:
            return _any(expr.dtype)
        return self._wrapped(exact, expr.dtype)


def _condition(name: str, a: Whole, b: Whole, is_boolean: bool) -> Whole | None:
    if name in ("equal", "not_equal"):
        return apply("==", a, b) if name == "equal" else negation(apply("==", a, b))
    if name in ("less_equal", "greater", "greater_equal", "less"):
        ordered = apply("<=", a, b) if name in ("less_equal", "greater") else apply("<=", b, a)
        return ordered if name.endswith("equal") else negation(ordered)
    if is_boolean and name in ("logical_not", "bitwise_invert"):
        return negation(a)
    if is_boolean and _SIGNS.get(name) in ("&", "|"):
        return apply(_SIGNS[name], terms.truth(a), terms.truth(b))
    return Unknown(0, 1) if is_boolean else None


def _met(first: _Passage, second: _Passage) -> _Passage:
    shared = first.facts.shared_with(second.facts)
    ways = [one.facts.since(shared) for one in (first, second)]
    held = [functools.reduce(both, [1, *(step.condition for step in way)]) for way in ways]
    merged = {
        variable: terms.either(held[0], term, held[1], second.merged[variable])
        for variable, term in first.merged.items()
        if variable in second.merged
    }
    is_split = all(len(way) == 1 for way in ways)  # as after a plain `if`, which leaves nothing to learn
    is_deep = any(not isinstance(one, int) and one.depth > _DEEPEST // 2 for one in held)
    return _Passage(shared if is_split or is_deep else shared.given(terms.any_of(*held)), merged)


def _limits(dtype: DType) -> tuple[int, int]:
    count = 2 if dtype.kind == "b" else 1 << 8 * dtype.itemsize
    return (-count // 2, count // 2 - 1) if dtype.kind == "i" else (0, count - 1)


def _any(dtype: DType) -> Whole:
    return Unknown(*_limits(dtype)) if dtype.kind in "biu" else 0
