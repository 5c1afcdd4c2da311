"""Whole numbers that a kernel computes, as formulas. `ranges` finds out what values they can have in one launch.

The arithmetic is that of mathematics, so whoever makes a term says with `wrap` where a type cuts it. A condition is a
term that is 0 or 1. Equal formulas are one object.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any

HUGE = 1 << 200  # the limit of what has no type, such as the distance of a pointer from its buffer's start
_DEEPEST = 64  # A formula that is nested deeper is forgotten, since it is evaluated by recursion.
_CONDITIONS = frozenset({"<=", "==", "not", "and", "any"})
_ages = itertools.count(1)


class Formula:
    """`age` is that of the newest value in it that is no formula of others, and so tells what a loop cannot change."""

    __slots__ = ("age", "depth", "operands", "operator", "uses")

    def __init__(self, sign: str, operands: tuple[Whole, ...]) -> None:
        self.operator, self.operands = sign, operands
        self.age = self.depth = 0
        for one in operands:
            if isinstance(one, Formula):
                self.age, self.depth = max(self.age, one.age), max(self.depth, one.depth + 1)
        self.uses: dict[tuple[str, tuple[Whole, ...]], Formula] = {}  # the formulas that start with this one


Whole = Formula | int


class Unknown(Formula):
    """Any number from `least` to `most`, such as one from memory. Inside a loop, it is that of the current round."""

    __slots__ = ("least", "most")

    def __init__(self, least: int = -HUGE, most: int = HUGE) -> None:
        super().__init__("unknown", ())
        self.least, self.most, self.age = least, most, next(_ages)


class Given(Unknown):
    """A number that a launch can tell more about, such as an argument or an id. `key` says which."""

    __slots__ = ("key",)

    def __init__(self, key: tuple[Any, ...], least: int, most: int) -> None:
        super().__init__(least, most)
        self.key, self.age = key, 0


class Facts:
    """The conditions that hold at some place: those of `outer`, and one more."""

    __slots__ = ("condition", "depth", "outer")

    def __init__(self, outer: Facts | None = None, condition: Whole = 1) -> None:
        self.outer, self.condition = outer, condition
        self.depth: int = outer.depth + 1 if outer else 0

    def given(self, condition: Whole) -> Facts:
        if isinstance(condition, Formula) and condition.operator == "and":
            return self.given(condition.operands[0]).given(condition.operands[1])
        return self if condition == 1 else Facts(self, condition)

    def since(self, outer: Facts | None) -> list[Facts]:
        """The steps from some outer facts to these, in order."""
        steps, at = [], self
        while at is not outer and at.outer:
            steps.append(at)
            at = at.outer
        return steps[::-1]

    def shared_with(self, other: Facts) -> Facts:
        ours = self
        while ours is not other:
            ours, other = (ours, other) if ours.depth >= other.depth else (other, ours)
            assert ours.outer
            ours = ours.outer
        return ours


class Rounds(Unknown):
    """How many rounds a loop has finished. `entry` holds before it, and `again` where a round leads to another."""

    __slots__ = ("again", "entry")

    def __init__(self, entry: Facts) -> None:
        super().__init__(0, HUGE)
        self.entry, self.again = entry, entry


class Carried(Unknown):
    """A variable at the start of a round. It is `first` in the first, then what was `following` the round before."""

    __slots__ = ("first", "following", "rounds", "step")

    def __init__(self, rounds: Rounds, first: Whole, least: int, most: int) -> None:
        super().__init__(least, most)
        self.rounds, self.first = rounds, first
        self.following: Whole = Unknown(least, most)
        self.step: Whole | None = None  # what each round adds, unless that wraps around

    def close(self, following: Whole) -> None:
        self.following, self.step = following, self._step_in(following)

    def _step_in(self, term: Whole) -> Whole | None:
        if term is self or not isinstance(term, Formula):
            return 0 if term is self else None
        if term.operator == "wrap":
            return self._step_in(term.operands[0])
        if term.operator in ("+", "-"):
            for ours, other in (term.operands, term.operands[::-1])[: 1 + (term.operator == "+")]:
                if isinstance(other, int) or other.age < self.rounds.age:
                    step = self._step_in(ours)
                    return None if step is None else apply(term.operator, step, other)
        return None


def quotient(left: int, right: int) -> int:
    """C's division, which rounds towards zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": lambda left, right: left - right * quotient(left, right),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "min": min,
    "max": max,
    "<=": lambda left, right: int(left <= right),
    "==": lambda left, right: int(left == right),
}


def apply(sign: str, left: Whole, right: Whole) -> Whole:
    """One of `FOLDS`. The count of a shift is from 0 to 63. A division by zero gives any number."""
    if isinstance(left, int) and isinstance(right, int):
        return Unknown() if sign in ("/", "%") and not right else FOLDS[sign](left, right)
    if (right == 0 and sign in ("+", "-", "<<", ">>")) or (right == 1 and sign in ("*", "/")):
        return left
    if (left == 0 and sign == "+") or (left == 1 and sign == "*"):
        return right
    if sign in ("&", "|") and is_condition(left) and is_condition(right):
        return both(left, right) if sign == "&" else negation(both(negation(left), negation(right)))
    return _formula(sign, left, right)


def wrap(value: Whole, least: int, most: int) -> Whole:
    """What is left of a value in a type with this range."""
    if isinstance(value, int):
        return (value - least) % (most - least + 1) + least
    if isinstance(value, Unknown):
        own: tuple[Whole, ...] = value.least, value.most
    else:
        own = value.operands[1:] if value.operator == "wrap" else (0, 1) if is_condition(value) else (-HUGE, HUGE)
    if isinstance(own[0], int) and isinstance(own[1], int) and least <= own[0] and own[1] <= most:
        return value
    return _formula("wrap", value, least, most)


def is_condition(value: Whole) -> bool:
    return value in (0, 1) if isinstance(value, int) else value.operator in _CONDITIONS


def truth(value: Whole) -> Whole:
    return value if is_condition(value) else negation(apply("==", value, 0))


def negation(condition: Whole) -> Whole:
    if isinstance(condition, int):
        return int(not condition)
    return condition.operands[0] if condition.operator == "not" else _formula("not", truth(condition))


def both(left: Whole, right: Whole) -> Whole:
    """C's `&&` of two conditions."""
    if isinstance(left, int) or isinstance(right, int):
        return 0 if 0 in (left, right) else right if left == 1 else left
    return _formula("and", truth(left), truth(right))


def any_of(left: Whole, right: Whole) -> Whole:
    """What holds where two ways meet, given what held on each. It serves as a fact, and has no negation."""
    if isinstance(left, int) or isinstance(right, int):
        return 1 if 1 in (left, right) else right if left == 0 else left
    return 1 if negation(left) is right else _formula("any", left, right)


def either(condition: Whole, value: Whole, other_condition: Whole, other: Whole) -> Whole:
    """The value from one of two ways, on each of which its condition held."""
    if value == other or 0 in (condition, other_condition):
        return other if condition == 0 else value
    made = Formula("either", (condition, value, other_condition, other))
    made.age = next(_ages)
    return made if made.depth <= _DEEPEST else Unknown()


def choice(condition: Whole, then: Whole, otherwise: Whole) -> Whole:
    return either(condition, then, negation(condition), otherwise)


def unknowns_in(values: Iterable[Whole]) -> set[Unknown]:
    """All that some values are computed from, through the rounds of loops too."""
    waiting = [one for one in values if isinstance(one, Formula)]
    seen = set(waiting)
    while waiting:
        term = waiting.pop()
        for one in (term.first, term.following, term.rounds) if isinstance(term, Carried) else term.operands:
            if isinstance(one, Formula) and one not in seen:
                seen.add(one)
                waiting.append(one)
    return {term for term in seen if isinstance(term, Unknown)}


def unknowns_behind(values: Iterable[Whole]) -> set[Unknown]:
    """All that a proof about some values may rest on: also what decides how many rounds their loops make."""
    found, new = set[Unknown](), unknowns_in(values)
    while new:
        found |= new
        loops = [one for one in new if isinstance(one, Rounds)]
        new = unknowns_in(step.condition for one in loops for step in one.again.since(one.entry)) - found
    return found


def _formula(sign: str, *operands: Whole) -> Formula:
    uses = next(one for one in operands if isinstance(one, Formula)).uses
    if (made := uses.get((sign, operands))) is None:
        made = uses[sign, operands] = Formula(sign, operands)
    return made if made.depth <= _DEEPEST else Unknown(0, 1) if sign in _CONDITIONS else Unknown()
