"""The values that terms can have in one launch.

With the arguments known, most indices are linear in ids and in the rounds of loops. Each part that is not becomes a
new unknown, with a range and with what inequalities hold of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .inequalities import Inequalities, Linear, constant, scaled, summed, value_of
from .terms import FOLDS, HUGE, Carried, Facts, Formula, Given, Unknown, Whole, apply, negation, quotient, unknowns_in

_NESTED_GUESSES = 3  # about variables of loops, each tried while the ones before are supposed
_MOST_DRIFT = 1 << 20
_Case = Sequence[tuple[Whole, bool]]  # conditions, each with its outcome


class TooHard(Exception):
    """The work that was allowed has been spent."""


class _Shared:
    """What all the regions of one launch have in common."""

    def __init__(self, work: int) -> None:
        self.work = work
        self.unknowns: dict[Unknown, Linear] = {}
        self.wrapped: dict[int, tuple[Linear, int]] = {}  # of an unknown: what it is left of, and modulo what


class Region(Inequalities):
    """The work-items and rounds for which some facts hold. The outermost is told what is given."""

    __slots__ = ("_facts", "_forms", "_guesses", "_inner", "_outer", "_shared", "_solved", "ignores", "wraps")

    def __init__(self, facts: Facts, outer: Region | None = None, work: int = 0) -> None:
        super().__init__(outer)
        self._facts, self._outer = facts, outer
        self._shared: _Shared = outer._shared if outer else _Shared(work)
        self._forms: dict[object, Linear] = outer._forms.copy() if outer else {}  # by term, and by operation
        self._guesses: int = outer._guesses if outer else 0
        self._inner: dict[Facts, Region] = {}
        self._solved: dict[Carried, tuple[Linear, int]] = {}  # each with the most rounds that its loop finishes
        # These two serve estimates, which prove nothing: wide types that never wrap, and conditions that are left out.
        self.wraps: bool = outer.wraps if outer else True
        self.ignores: Callable[[Formula], bool] | None = outer.ignores if outer else None
        self._spend(1 + len(self._forms) // 64)

    def give(self, given: Given, form: Linear) -> None:
        self._shared.unknowns[given] = form

    def copy(self) -> Region:
        return Region(self._facts, self)

    def where(self, facts: Facts) -> Region:
        """The part in which some inner facts hold. Evaluate in a copy: what is found here, its parts inherit."""
        region = self
        for step in facts.since(self._facts):
            if region.is_empty:
                break
            if (inner := region._inner.get(step)) is None:
                inner = Region(step, region)
                inner.assume(step.condition, True)
                region._inner[step] = inner
            region = inner
        return region

    def release(self) -> None:
        """Regions refer to each other. This spares the garbage collector the work."""
        waiting = [self]
        while waiting:
            region = waiting.pop()
            waiting += region._inner.values()
            region._inner = {}

    def form(self, term: Whole) -> Linear:
        if isinstance(term, int):
            return {0: term}
        if (form := self._forms.get(term)) is None:
            self._spend(1)
            form = self._forms[term] = self._evaluate(term)
        return form

    def assume(self, condition: Whole, outcome: bool) -> None:
        if isinstance(condition, int):
            self.is_empty |= bool(condition) != outcome
            return
        if self.is_empty:
            return
        sign, operands = condition.operator, condition.operands
        if sign == "not":
            self.assume(operands[0], not outcome)
        elif sign == "and" and outcome:
            self.assume(operands[0], True)
            self.assume(operands[1], True)
        elif sign == "and":
            self._assume_one([(operands[0], False)], [(operands[0], True), (operands[1], False)])
        elif sign == "any":
            self._assume_one([(operands[0], True)], [(operands[1], True)])
        elif self.ignores and self.ignores(condition):
            return
        elif sign == "<=":
            room = summed(self.form(operands[1]), self.form(operands[0]), -1)
            self._learn(room if outcome else scaled(room, -1, -1))
        elif sign == "==":
            self._assume_equal(operands[0], operands[1], outcome)
        else:
            self._assume_equal(condition, 0, not outcome)

    def _spend(self, work: int) -> None:
        self._shared.work -= work
        if self._shared.work < 0:
            raise TooHard

    def _case(self, case: _Case) -> Region:
        region = self.copy()
        for condition, outcome in case:
            region.assume(condition, outcome)
        return region

    def _assume_one(self, *cases: _Case) -> None:
        possible = [region for region in map(self._case, cases) if not region.is_empty]
        self.adopt([*possible])
        if len(possible) == 1:
            self._forms = possible[0]._forms

    def _assume_equal(self, left: Whole, right: Whole, outcome: bool) -> None:
        if isinstance(left, Formula) and left.operator == "either" and right == 0:  # a flag that was set on two ways
            ways = left.operands[:2], left.operands[2:]
            self._assume_one(*[[(way, True), (apply("==", value, 0), outcome)] for way, value in ways])
        difference = summed(self.form(left), self.form(right), -1)
        for side in (difference, scaled(difference, -1)):
            if outcome:
                self._learn(side)
            elif self.least(side, 0) >= 0:
                self._learn(scaled(side, 1, -1))

    def _learn(self, form: Linear) -> None:
        self.require(form)
        for unknown in form.keys() & self._shared.wrapped.keys():  # `(uint)x < n` says that x did not wrap.
            whole, modulus = self._shared.wrapped[unknown]
            left = {0: 0, unknown: 1}
            (low, high), (least, most) = self.span(whole), self.span(left)
            if (turns := (high - least) // modulus) == -((most - low) // modulus):
                difference = summed(whole, left, -1, -turns * modulus)
                self.require(difference)
                self.require(scaled(difference, -1))

    def _evaluate(self, term: Formula) -> Linear:
        sign, operands = term.operator, term.operands
        if sign == "wrap":
            value, least, most = operands
            assert isinstance(least, int) and isinstance(most, int)
            return self._wrapped(self.form(value), least, most)
        if sign in ("+", "-"):
            return summed(self.form(operands[0]), self.form(operands[1]), 1 if sign == "+" else -1)
        if isinstance(term, Carried):
            return self._carried(term)
        if isinstance(term, Unknown):
            known = self._shared.unknowns
            return known.get(term) or known.setdefault(term, self.new(term.least, term.most))
        if sign == "either":
            return self._either(operands)
        if sign in ("<=", "==", "not", "and"):
            possible = [outcome for outcome in (False, True) if not self._case([(term, outcome)]).is_empty]
            return constant(int(possible[0])) if len(possible) == 1 else self.new(0, 1)
        return self.operation(sign, self.form(operands[0]), self.form(operands[1]))

    def operation(self, sign: str, left: Linear, right: Linear) -> Linear:
        if len(left) == 1 and sign in ("*", "&", "|", "^"):
            left, right = right, left
        if len(right) == 1:
            if sign == "*":
                return scaled(left, right[0])
            if (sign in ("/", "%") and not right[0]) or (sign in ("<<", ">>") and not 0 <= right[0] < 64):
                return self.new(-HUGE, HUGE)
            if len(left) == 1:
                return constant(FOLDS[sign](left[0], right[0]))
        sides = [frozenset(left.items()), frozenset(right.items())]
        key = sign, frozenset(sides) if sign == "*" else tuple(sides)
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = self._new_operation(sign, left, right)
        return form

    def _new_operation(self, sign: str, left: Linear, right: Linear) -> Linear:
        if sign in ("min", "max"):
            return self._extreme(left, right, 1 if sign == "max" else -1)
        if sign == "*":
            for one, other in ((left, right), (right, left)):
                if (common := math.gcd(*one.values())) > 1:
                    return scaled(self.operation("*", {x: own // common for x, own in one.items()}, other), common)
        if (fixed := value_of(right)) is not None and (form := self._by_constant(sign, left, fixed)):
            return form
        (low, high), (least, most) = self.span(left), self.span(right)
        if sign in ("&", "|", "^"):
            return self._bits(sign, left, right, (low, high), (least, most))
        if (sign in ("/", "%") and least <= 0 <= most) or (sign in ("<<", ">>") and not 0 <= least <= most < 64):
            return self.new(-HUGE, HUGE)
        if sign == "%":
            largest = max(most, -least) - 1
            made = self.new(max(min(low, 0), -largest), min(max(high, 0), largest))
            limits = [summed(left, made, -1)] * (low >= 0) + [summed(right, made, -1, -1)] * (least > 0)
            return self.define(made, *limits)
        if least > most or low > high:  # The region is empty after all.
            return self.new(-HUGE, HUGE)
        corners = [FOLDS[sign](one, other) for one in (low, high) for other in (least, most)]
        made = self.new(min(corners), max(corners))
        if low >= 0 and least >= 0 and sign != "<<":
            if sign != "*":
                return self.define(made, summed(left, made, -1))
            self.define(made, summed(made, left, -least), summed(made, right, -low))
            self.define(made, summed(scaled(left, most), made, -1), summed(scaled(right, high), made, -1))
        return made

    def _by_constant(self, sign: str, left: Linear, right: int) -> Linear | None:
        if sign == "<<":
            return scaled(left, 1 << right)
        if sign == ">>":
            return self._divided(left, 1 << right)[0]
        if sign == "&" and right >= 0 and not right & (right + 1):
            return self._divided(left, right + 1)[1]
        if sign == "&" and right and not (ends := right + (right & -right)) & (ends - 1) and ends >= 0:  # a run of ones
            kept = self._divided(left, ends)[1] if ends else left
            return scaled(self._divided(kept, right & -right)[0], right & -right)
        if sign in ("/", "%") and right > 0 and self.least(left, 0) >= 0:
            return self._divided(left, right)[sign == "%"]
        if sign == "/" and right > 0:
            made = self.new(*[quotient(end, right) for end in self.span(left)])
            rest = summed(left, made, -right)
            return self.define(made, scaled(rest, 1, right - 1), scaled(rest, -1, right - 1))
        return None

    def _divided(self, form: Linear, divisor: int) -> tuple[Linear, Linear]:
        """The quotient, rounded down, and the remainder."""
        whole = {unknown: own // divisor for unknown, own in form.items() if not own % divisor or not unknown}
        rest = summed(form, whole, -divisor)
        key = frozenset(rest.items()), divisor
        low, high = self.span(rest)
        if (key, "/") not in self._forms:
            if low // divisor == high // divisor:
                return scaled(whole, 1, low // divisor), scaled(rest, 1, -(low // divisor) * divisor)
            times = self._forms[key, "/"] = self.new(low // divisor, high // divisor)
            left = summed(rest, times, -divisor)
            self.define(times, left, scaled(left, -1, divisor - 1))
            remainder = self._forms[key, "%"] = self.new(0, divisor - 1)
            self.define(remainder, summed(left, remainder, -1), summed(remainder, left, -1))
        return summed(whole, self._forms[key, "/"]), self._forms[key, "%"]

    def _bits(self, sign: str, left: Linear, right: Linear, *spans: tuple[int, int]) -> Linear:
        natural = [(form, span[1]) for form, span in zip((left, right), spans, strict=True) if span[0] >= 0]
        if sign == "&" and natural:
            made = self.new(0, min(most for _, most in natural))
            return self.define(made, *[summed(form, made, -1) for form, _ in natural])
        top = 1 << max(end.bit_length() for span in spans for end in span)
        if len(natural) < 2:
            return self.new(-top, top - 1)
        total = summed(left, right)
        for (_, most), other in zip(natural, (right, left), strict=True):
            if not math.gcd(*other.values()) % (1 << most.bit_length()):  # They have no bit in common.
                return total
        made = self.new(0, top - 1)
        return self.define(made, summed(total, made, -1))

    def _extreme(self, left: Linear, right: Linear, direction: int) -> Linear:
        lead = scaled(summed(left, right, -1), direction)
        if self.least(lead, 0) >= 0:
            return left
        if self.most(lead, 0) <= 0:
            return right
        made = self.new(*map(max if direction > 0 else min, self.span(left), self.span(right)))
        return self.define(made, *[scaled(summed(made, one, -1), direction) for one in (left, right)])

    def _wrapped(self, form: Linear, least: int, most: int) -> Linear:
        modulus, wrapped = most - least + 1, self._shared.wrapped
        if len(form) == 1:
            return constant((form[0] - least) % modulus + least)
        if self.is_within(form, least, most):
            return form
        for unknown in form.keys() & wrapped.keys():  # What a type at least as wide has cut off makes no difference.
            if unknown in form and not wrapped[unknown][1] % modulus:
                form = summed(form, summed(wrapped[unknown][0], {unknown: 1}, -1), form[unknown])
        nearest = {unknown: (own + modulus // 2) % modulus - modulus // 2 for unknown, own in form.items()}
        form = {unknown: own for unknown, own in nearest.items() if own or not unknown}
        if not self.wraps and modulus >> 32 and len(form) > 1:
            return form
        key = frozenset(form.items()), least, most
        if (made := self._forms.get(key)) is None:
            low, high = self.span(form)
            if (turns := (low - least) // modulus) == (high - least) // modulus:
                return scaled(form, 1, -turns * modulus)
            made = self._forms[key] = self.new(least, most)
            wrapped[max(made)] = form, modulus
        return made

    def _either(self, operands: tuple[Whole, ...]) -> Linear:
        known = self.count
        ways = [(self._case([(operands[at], True)]), operands[at + 1]) for at in (0, 2)]
        found = [(region, region.form(value)) for region, value in ways if not region.is_empty]
        if len(found) < 2:
            return found[0][1] if found else constant(0)
        if found[0][1] == found[1][1]:
            return found[0][1]
        lows, highs = zip(*[region.span(form) for region, form in found], strict=True)
        made = self.new(min(lows), max(highs))
        if 0 < max(base := found[1][1]) < known:  # What was made on one way has no meaning on the other.
            low, high = found[0][0].span(summed(found[0][1], base, -1))
            self.define(made, summed(made, base, -1, -min(low, 0)), summed(base, made, -1, max(high, 0)))
        return made

    def _carried(self, term: Carried) -> Linear:
        entry: Region | None = self
        while entry and not (entry._facts is term.rounds.entry and entry._is_general()):
            entry = entry._outer
        if entry is None or entry._guesses >= _NESTED_GUESSES:
            return self.new(term.least, term.most)
        if term not in entry._solved:
            entry._solved[term] = entry._solve(term)
        form, rounds = entry._solved[term]
        if rounds < HUGE:
            self.require(scaled(self.form(term.rounds), -1, rounds))
        return form

    def _is_general(self) -> bool:
        """Whether it knows only its facts, and guesses for all rounds. A plain copy may know of one round alone."""
        outer = self._outer
        return outer is None or outer._facts is not self._facts or outer._guesses < self._guesses

    def _solve(self, term: Carried) -> tuple[Linear, int]:
        """By induction: a guess holds in each round if it does in the first, and each round hands it on."""
        before = self.copy()
        first = before.form(term.first)
        return before._stepping(term, first) or before._drifting(term, first) or (before._confined(term, first), HUGE)

    def _stepping(self, term: Carried, first: Linear) -> tuple[Linear, int] | None:
        """Guess that each round adds the same."""
        if term.step is None or len(step := self.form(term.step)) > 1:
            return None
        amount = step[0] if term.most == HUGE else self._wrapped(step, *_signed(term))[0]
        rounds = self.form(term.rounds)
        guess = summed(first, rounds, amount)
        last = self._round_of_equality(term, guess)
        end, following = self._after_a_round(term, guess, last)
        if end.is_empty:
            return first, 0
        most = end.most(rounds) + 1
        if following != scaled(guess, 1, amount) or most > last < HUGE:
            return None
        return guess, min(max(most, 0), HUGE)

    def _round_of_equality(self, term: Carried, guess: Linear) -> int:
        """For a loop that goes on while `a != b`, a guess at the round in which they meet."""
        steps = term.rounds.again.since(term.rounds.entry)
        test = negation(steps[0].condition) if steps else 0
        if not isinstance(test, Formula) or test.operator != "==":
            return HUGE
        start, rounds = self._supposing(term, guess), max(self.form(term.rounds))
        start.wraps = False
        gap = summed(start.form(test.operands[0]), start.form(test.operands[1]), -1)
        is_closing = gap.keys() == {0, rounds} and gap[0] * gap[rounds] <= 0 and not gap[0] % gap[rounds]
        return -gap[0] // gap[rounds] if is_closing else HUGE

    def _drifting(self, term: Carried, first: Linear) -> tuple[Linear, int] | None:
        """Guess that each round adds an amount within some small range, as with a counter in an inner loop."""
        if term not in unknowns_in([term.following]):
            return None
        end, following = self._after_a_round(term, guess := self.new(term.least, term.most), wraps=False)
        low, high = end.span(summed(following, guess, -1))
        if end.is_empty or not -_MOST_DRIFT <= low <= high <= _MOST_DRIFT:
            return None
        rounds = self.form(term.rounds)
        floor, ceiling = summed(first, rounds, low), summed(first, rounds, high)
        guess = self.new(term.least, term.most)
        self.define(guess, summed(guess, floor, -1), summed(ceiling, guess, -1))
        end, following = self._after_a_round(term, guess)
        if end.least(summed(following, floor, -1), low) < low or end.most(summed(following, ceiling, -1), high) > high:
            return None
        most = min(max(end.most(rounds) + 1, 0), HUGE)
        return (guess, most) if most < _MOST_DRIFT else None

    def _confined(self, term: Carried, first: Linear) -> Linear:
        """Guess that it stays on one side of where it starts, or of zero."""
        low, high = self.span(first)
        floor = 0 if low >= 0 else term.least
        ranges = (low, high), (low, term.most), (floor, high), (term.least, high), (floor, term.most)
        for least, most in dict.fromkeys(ranges):
            end, following = self._after_a_round(term, guess := self.new(least, most))
            if end.is_empty:
                return first
            if end.is_within(following, least, most):
                change, (least, most) = summed(following, guess, -1), end.span(following)
                made = self.new(min(low, least), max(high, most))
                rising = [summed(made, first, -1)] * (end.least(change, 0) >= 0)
                return self.define(made, *rising, *[summed(first, made, -1)] * (end.most(change, 0) <= 0))
        return self.new(term.least, term.most)

    def _supposing(self, term: Carried, guess: Linear) -> Region:
        start = self.copy()
        start._guesses += 1
        start._forms[term] = guess
        return start

    def _after_a_round(
        self, term: Carried, guess: Linear, last: int = HUGE, wraps: bool = True
    ) -> tuple[Region, Linear]:
        start = self._supposing(term, guess)
        start.wraps &= wraps
        if last < HUGE:
            start.require(scaled(self.form(term.rounds), -1, last))
        if term.most < HUGE and start.wraps:
            start.require(scaled(guess, 1, -term.least))
            start.require(scaled(guess, -1, term.most))
        end = start.where(term.rounds.again).copy()
        following = guess if end.is_empty else end.form(term.following)
        start.release()
        return end, following


def _signed(term: Unknown) -> tuple[int, int]:
    half = (term.most - term.least + 1) // 2
    return -half, half - 1
