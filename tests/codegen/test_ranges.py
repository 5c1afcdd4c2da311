"""The range analysis against brute force: no value that a program really takes lies outside the bounds found for it."""

import itertools
import random

import pytest

from highlevel._codegen import terms
from highlevel._codegen.inequalities import constant
from highlevel._codegen.ranges import Region
from highlevel._codegen.terms import Carried, Facts, Given, Rounds, apply, both, choice, negation, wrap

pytestmark = pytest.mark.once

TYPES = [(-8, 7), (0, 15), (-128, 127), (0, 255), (-(2**31), 2**31 - 1), (0, 2**32 - 1)]
# Written anew, so as to share nothing with what is tested.
OPERATIONS = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: -(-a // b) if a * b < 0 else a // b,
    "%": lambda a, b: a % abs(b) if a >= 0 else -(-a % abs(b)),
    "<<": lambda a, b: a * 2**b,
    ">>": lambda a, b: a // 2**b,
    "&": lambda a, b: a & b,
    "|": lambda a, b: a | b,
    "^": lambda a, b: a ^ b,
    "min": min,
    "max": max,
}


class Maker:
    """It makes each term together with a function that computes it from the values of the variables."""

    def __init__(self, seed, variables):
        self.random = random.Random(seed)
        self.made = [(one, lambda values, one=one: values[one]) for one in variables]

    def number(self, depth):
        pick = self.random.choice
        if not depth:
            fixed = pick([-4, -1, 0, 1, 1, 2, 3, 4, 6, 7, 8, 12])
            return pick(self.made) if self.random.random() < 0.65 else (fixed, lambda values: fixed)
        (left, first), (right, second) = self.number(depth - 1), self.number(self.random.randrange(depth))
        sign = pick([*OPERATIONS, "+", "+", "-", "choice", "condition"])
        if sign in ("choice", "condition"):
            test, holds = self.condition(depth - 1)
            if sign == "condition":
                return test, lambda values: int(holds(values))
            return choice(test, left, right), lambda values: first(values) if holds(values) else second(values)
        count, (least, most) = (3 if sign in ("<<", ">>") else -1), pick(TYPES)

        def compute(values):
            one, other = first(values), second(values) & count
            exact = 5 if sign in "/%" and not other else OPERATIONS[sign](one, other)  # That may give anything.
            return (exact - least) % (most - least + 1) + least

        self.made.append((wrap(apply(sign, left, apply("&", right, count)), least, most), compute))
        return self.made[-1]

    def sometimes_more(self, variable):
        (test, holds), (step, by) = self.condition(0), self.number(0)
        more = wrap(apply("+", variable, step), variable.least, variable.most)
        return choice(test, more, variable), lambda values: values[variable] + by(values) * holds(values)

    def condition(self, depth):
        (left, first), (right, second) = self.number(depth), self.number(self.random.randrange(depth + 1))
        kind = self.random.randrange(7 if depth else 5)
        if kind >= 5:
            (one, holds), (other, also) = self.condition(depth - 1), self.condition(depth - 1)
            test, compute = both(one, other), lambda values: holds(values) and also(values)
        elif kind:
            test, compute = apply("<=", left, right), lambda values: first(values) <= second(values)
        else:
            test, compute = apply("==", left, right), lambda values: first(values) == second(values)
        return (test, compute) if self.random.random() < 0.5 else (negation(test), lambda values: not compute(values))


def check_program(seed):
    """A guarded loop that changes two variables, with a guarded index inside. It counts the values seen."""
    x, y, n = (Given((name,), -(2**31), 2**31 - 1) for name in "xyn")
    maker, start = Maker(seed, [x, y, n]), Facts()
    pick = maker.random.choice
    guard, passes = maker.condition(1)
    firsts, types = [maker.number(pick([0, 1])) for _ in range(2)], [pick(TYPES), pick(TYPES)]
    steps = [maker.number(0), maker.number(0)]
    rounds = Rounds(start.given(guard))
    carried = [Carried(rounds, wrap(first, *kind), *kind) for (first, _), kind in zip(firsts, types, strict=True)]
    maker.made += [(one, lambda values, one=one: values[one]) for one in carried] * 2
    limit, limit_of = maker.number(0)
    up_to = apply("<=", carried[0], limit), lambda values: values[carried[0]] <= limit_of(values)
    until = negation(apply("==", carried[0], limit)), lambda values: values[carried[0]] != limit_of(values)
    goes_on, continues = pick([maker.condition(1), up_to, until])
    (inner, is_reached), (index, index_of) = maker.condition(1), maker.number(2)
    following = [
        pick(
            [
                maker.number(1),
                maker.sometimes_more(one),
                (apply("+", one, step), lambda values, one=one, by=by: values[one] + by(values)),
            ]
        )
        for one, (step, by) in zip(carried, steps, strict=True)
    ]
    rounds.again, tests_first = rounds.entry.given(goes_on), pick([True, True, False])
    for one, (term, _) in zip(carried, following, strict=True):
        one.close(wrap(term, one.least, one.most))

    launch, low, fixed = Region(start, work=10**6), pick([0, 0, -3]), pick([0, 1, 5, 8, 20])
    launch.give(x, launch.new(low, low + 9))
    launch.give(y, launch.new(0, 3))
    launch.give(n, constant(fixed))
    region = launch.where((rounds.again if tests_first else rounds.entry).given(inner)).copy()
    least, most = (1, 0) if region.is_empty else region.span(region.form(index))

    seen = 0
    for at in itertools.product(range(low, low + 10), range(4)):
        values, sources = {x: at[0], y: at[1], n: fixed}, firsts
        for _ in range(20 * passes(values)):
            values |= {c: wrap(get(values), c.least, c.most) for c, (_, get) in zip(carried, sources, strict=True)}
            if is_reached(values) and (continues(values) or not tests_first):
                assert least <= index_of(values) <= most, seed
                seen += 1
            if not continues(values):
                break
            sources = following
    return seen


@pytest.mark.sweep("0")
@pytest.mark.parametrize("batch", range(40))
def test_every_value_lies_within_its_bounds(batch):
    assert sum(map(check_program, range(300 * batch, 300 * batch + 300))) > 10_000


def test_the_bounds_of_a_tiled_index_are_the_best():
    group, local, width = (Given((name,), 0, 2**32 - 1) for name in ("group", "local", "width"))
    item, start = wrap(apply("+", apply("*", group, 16), local), 0, 2**32 - 1), Facts()
    transposed = apply("+", apply("*", apply("%", item, width), 10), apply("/", item, width))
    launch = Region(start, work=1000)
    launch.give(group, launch.new(0, 4))
    launch.give(local, launch.new(0, 15))
    launch.give(width, constant(7))
    region = launch.where(start.given(negation(apply("<=", 70, item))))
    assert region.span(region.form(transposed)) == (0, 69)
    assert launch.span(launch.form(terms.wrap(apply("-", item, 1), 0, 2**32 - 1))) == (0, 2**32 - 1)
