"""The least and the most that a formula can be, by plain interval arithmetic.

It knows no conditions, and takes a hundredth of the range analysis's time. Most doubts need no more.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._codegen.terms import FOLDS, HUGE, Formula, Given, Unknown, Whole

Span = tuple[int, int]
Bounds = Mapping[tuple[Any, ...], Span]  # of some inputs, by their keys


class Spans:
    """`counters` has for each loop's counter the terms between which it stays."""

    def __init__(self, counters: Mapping[Whole, tuple[Whole, Whole]], known: Bounds) -> None:
        self._counters, self._known = counters, known
        self._found: dict[Formula, Span] = {}

    def __call__(self, term: Whole) -> Span:
        if isinstance(term, int):
            return term, term
        if (span := self._found.get(term)) is None:
            span = self._found[term] = self._span(term)
        return span

    def _span(self, term: Formula) -> Span:
        if ends := self._counters.get(term):
            return self(ends[0])[0], max(self(ends[0])[0], self(ends[1])[1])
        if isinstance(term, Unknown):
            return self._known.get(term.key if isinstance(term, Given) else (), (term.least, term.most))
        sign, spans = term.operator, list(map(self, term.operands))
        (low, high), (least, most) = spans[0], spans[-1]
        if sign == "wrap":
            return spans[0] if spans[1][0] <= low and high <= most else (spans[1][0], most)
        if sign == "either":
            possible = [value for way, value in (spans[:2], spans[2:]) if way != (0, 0)] or [spans[1]]
            return min(one[0] for one in possible), max(one[1] for one in possible)
        if sign == "<=":
            return int(high <= least), int(low <= most)
        if sign == "==":
            return int(low == high == least == most), int(low <= most and least <= high)
        if sign == "not":
            return int(low == high == 0), int(low <= 0 <= high)
        if sign in ("and", "any"):
            pick = min if sign == "and" else max
            return pick(low, least), pick(high, most)
        if sign == "%" and least > 0:
            return min(max(low, 1 - most), 0), max(min(high, most - 1), 0)
        if sign == "&" and max(low, least) >= 0:
            return 0, min(one[1] for one in spans if one[0] >= 0)
        if sign in ("&", "|", "^"):
            top = 1 << max(end.bit_length() for span in spans for end in span)
            return 0 if min(low, least) >= 0 else -top, top - 1
        if (sign in ("/", "%") and least <= 0) or (sign in ("<<", ">>") and not 0 <= least <= most < 64):
            return -HUGE, HUGE
        corners = [FOLDS[sign](one, other) for one in (low, high) for other in (least, most)]
        return min(corners), max(corners)
