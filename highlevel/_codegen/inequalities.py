"""Linear inequalities over whole numbers, and the bounds that follow from them.

An unknown is a number from 1 on. An inequality is filed under its newest unknown, and a bound is found by eliminating
the newest unknown in turn (Fourier and Motzkin's method). A bound is always true, and not always the best.
"""

from __future__ import annotations

import math

from .terms import HUGE

Linear = dict[int, int]  # the factor of each unknown, none of them zero, and under 0 the constant. It never changes.

_STEPS_FOR_A_BOUND = 200
_STEPS_FOR_A_FACT = 40
_MOST_FOR_AN_UNKNOWN = 8


def constant(value: int) -> Linear:
    return {0: value}


def value_of(form: Linear) -> int | None:
    return form[0] if len(form) == 1 else None


def scaled(form: Linear, factor: int, added: int = 0) -> Linear:
    made = {unknown: own * factor for unknown, own in form.items()} if factor else {0: 0}
    made[0] += added
    return made


def summed(left: Linear, right: Linear, factor: int = 1, added: int = 0) -> Linear:
    """`left + right * factor + added`."""
    made = left.copy()
    for unknown, own in right.items():
        if (total := made.get(unknown, 0) + own * factor) or not unknown:
            made[unknown] = total
        else:
            made.pop(unknown, None)
    made[0] += added
    return made


class Inequalities:
    """What is known at one place. A copy can learn more, and shares the unknowns with its original."""

    __slots__ = ("_born", "_definitions", "_learned", "_narrowed", "_steps", "is_empty")

    def __init__(self, original: Inequalities | None = None) -> None:
        self._born: list[tuple[int, int]] = original._born if original else [(1, 1)]  # each unknown's first range
        self._definitions: list[tuple[Linear, ...]] = original._definitions if original else [()]
        self._narrowed: dict[int, tuple[int, int]] = original._narrowed.copy() if original else {}
        self._learned: dict[int, tuple[Linear, ...]] = original._learned.copy() if original else {}
        self.is_empty: bool = original.is_empty if original else False  # Nothing satisfies them all.
        self._steps = 0

    @property
    def count(self) -> int:
        """The next unknown. All before it exist."""
        return len(self._born)

    def new(self, least: int, most: int) -> Linear:
        self._born.append((least, most))
        self._definitions.append(())
        return {0: 0, len(self._born) - 1: 1}

    def define(self, unknown: Linear, *forms: Linear) -> Linear:
        """Say of the newest unknown that some forms are not negative, wherever it is used."""
        newest = max(unknown)
        self._definitions[newest] += tuple(form for form in forms if len(form) > 2)
        for form in (form for form in forms if len(form) == 2):
            (low, high), factor = self._born[newest], form[newest]
            bound = form[0] // abs(factor)
            self._born[newest] = (max(low, -bound), high) if factor > 0 else (low, min(high, bound))
        return unknown

    def most(self, form: Linear, enough: int = -HUGE) -> int:
        """An upper bound. The search for a better one ends at `enough`."""
        self._steps = _STEPS_FOR_A_BOUND
        return self._most(form, enough)

    def least(self, form: Linear, enough: int = HUGE) -> int:
        return -self.most(scaled(form, -1), -enough)

    def span(self, form: Linear) -> tuple[int, int]:
        return self.least(form), self.most(form)

    def is_within(self, form: Linear, least: int, most: int) -> bool:
        return self.is_empty or (self.most(form, most) <= most and self.least(form, least) >= least)

    def require(self, form: Linear) -> None:
        """Learn that a form is not negative."""
        waiting = [form]
        for form in waiting:  # The list grows by what follows for older unknowns.
            low, high = self._plain_span(form)
            if low >= 0:
                continue
            if high < 0:
                self.is_empty = True
                return
            newest = max(form)
            if (common := math.gcd(*[own for unknown, own in form.items() if unknown])) > 1:
                form = {unknown: own // common for unknown, own in form.items()}
            factor, learned = form[newest], self._learned.get(newest, ())
            low, high = self._range(newest)
            if len(form) == 2:
                self._narrowed[newest] = (-form[0], high) if factor > 0 else (low, form[0])
            elif form in learned:
                continue
            else:
                self._learned[newest] = (form, *learned[: _MOST_FOR_AN_UNKNOWN - 1])
                waiting.append(_with_value(form, newest, high if factor > 0 else low))
            for other in (*learned, *self._definitions[newest]) if len(waiting) < _STEPS_FOR_A_FACT else ():
                if other[newest] * factor < 0:
                    waiting.append(summed(scaled(form, abs(other[newest])), other, abs(factor)))

    def adopt(self, cases: list[Inequalities]) -> None:
        """Learn that one of some copies holds."""
        self.is_empty = not cases
        if len(cases) == 1:
            self._narrowed, self._learned = cases[0]._narrowed, cases[0]._learned
            return
        for unknown in cases[0]._narrowed if cases else ():
            lows, highs = zip(*[case._range(unknown) for case in cases], strict=True)
            self._narrowed[unknown] = min(lows), max(highs)

    def _range(self, unknown: int) -> tuple[int, int]:
        return self._narrowed.get(unknown) or self._born[unknown]

    def _plain_span(self, form: Linear) -> tuple[int, int]:
        least = most = 0
        for unknown, factor in form.items():
            low, high = self._narrowed.get(unknown) or self._born[unknown]
            least += factor * (low if factor > 0 else high)
            most += factor * (high if factor > 0 else low)
        return least, most

    def _most(self, form: Linear, enough: int) -> int:
        best, newest, narrowed, born = 0, 0, self._narrowed, self._born
        for unknown, factor in form.items():
            best += factor * (narrowed.get(unknown) or born[unknown])[factor > 0]
            if unknown > newest and (unknown in self._learned or self._definitions[unknown]):
                newest = unknown
        if best <= enough or not newest or self._steps <= 0:
            return best
        self._steps -= 1
        for unknown in [unknown for unknown in form if unknown > newest]:  # Of these, only the range is known.
            form = _with_value(form, unknown, self._range(unknown)[form[unknown] > 0])
        factor = form[newest]
        for limit in (*self._learned.get(newest, ()), *self._definitions[newest]):
            if limit[newest] * factor < 0:
                common = math.gcd(factor, limit[newest])
                scale = abs(limit[newest]) // common
                rest = summed(scaled(form, scale) if scale > 1 else form, limit, abs(factor) // common)
                best = min(best, self._most(rest, enough * scale + scale - 1) // scale)
                if best <= enough:
                    return best
        return min(best, self._most(_with_value(form, newest, self._range(newest)[factor > 0]), enough))


def _with_value(form: Linear, unknown: int, value: int) -> Linear:
    made = form.copy()
    made[0] += made.pop(unknown) * value
    return made
