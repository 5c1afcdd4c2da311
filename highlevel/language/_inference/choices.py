"""Values that are computed in one of several ways: by a condition, or by the types that their operands have."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ...array._core.dtypes import BOOL, INT32
from .._faults import Refused
from .._tree import FALSE, ZERO, Expr
from .merging import merged, united
from .values import Case, Mixture, Numeric, literal
from .writer import Writer, cast, has_case

Cases = tuple[Case, ...]  # one for each operand


def choose(out: Writer, condition: Expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """The value of one of two expressions. Only that one is evaluated."""
    if condition.kind == "constant":
        return then() if condition.detail else otherwise()
    ways, effects = [], out.effects
    for side in (then, otherwise):
        with out.inside([]) as body:
            ways.append((body, side()))
    try:
        made = merged("", [value for _, value in ways], out.typing, keeps=False)
    except Refused as error:
        raise Refused(f"this {error}") from None
    if isinstance(made, Numeric) and not made.mixture and effects == out.effects:
        sides = [(body, out.converted(value, made.dtype)) for body, value in ways]
        exprs = [Expr("after", expr.dtype, (expr,), body) if body else expr for body, expr in sides]
        return made.being(Expr("choice", made.dtype, (condition, *exprs)))
    for body, value in ways:
        with out.inside(body):
            out.move(made, value)
    out.emit("if", condition, bodies=(ways[0][0], ways[1][0]))
    return made


def by_cases(
    out: Writer,
    compute: Callable[..., Numeric],
    operands: Sequence[Numeric],
    at_once: Callable[..., Numeric] | None = None,
    agrees: Callable[[Cases], Case | None] = lambda _: None,
) -> Numeric:
    """`compute` gets numbers of one type each, and is written out for each set of types that the operands may have.

    `at_once` takes the operands as they are. It serves all the sets for which `agrees` gives the result's type.
    """
    if not any(one.mixture for one in operands):
        return compute(*operands)
    results = [(cases, agrees(cases)) for cases in itertools.product(*[one.cases for one in operands])]
    shared, apart = [(x, y) for x, y in results if y], [x for x, y in results if not y]
    operands = [out.reusable(one) for one in operands] if apart else operands
    refusals: list[Refused] = []

    def alone(cases: Cases) -> Numeric:
        try:
            with out.inside([]) as body:
                made = compute(*map(functools.partial(_in_case, out), operands, cases))
                made = made.being(out.converted(made, made.dtype))
        except Refused as error:  # Python raises it only if it comes this way.
            refusals.append(error)
            kind = OverflowError if "does not fit" in str(error) else TypeError
            doubt = out.doubt(kind, str(error).replace("{", "{{").replace("}", "}}"))
            out.emit("evaluate", Expr("provided", ZERO.dtype, (ZERO, FALSE), None, (doubt,)))
            return Numeric(FALSE, True, ())
        out.body += body
        return made

    def onwards(start: int) -> Any:
        if start == len(apart):
            assert at_once
            return _tagged(out, at_once(*operands), operands, shared)
        if start + 1 == len(apart) and not shared:
            return alone(apart[start])
        return choose(out, _have(operands, apart[start]), lambda: alone(apart[start]), lambda: onwards(start + 1))

    made: Numeric = onwards(0)
    if len(refusals) == len(results):
        raise refusals[-1]
    return made


def _in_case(out: Writer, number: Numeric, case: Case) -> Numeric:
    """A Python number that can have only one value becomes a constant, which costs nothing to compute with."""
    if number.mixture and case.is_weak and case.literals and len(case.literals) == 1:
        return literal(case.literals[0], out.typing)
    return out.narrowed(number, case)


def _have(operands: Sequence[Numeric], cases: Cases) -> Expr:
    tests = [has_case(one, case) for one, case in zip(operands, cases, strict=True) if one.mixture]
    return functools.reduce(lambda left, right: Expr("choice", BOOL, (left, right, FALSE)), tests)


def _tagged(out: Writer, made: Numeric, operands: Sequence[Numeric], results: Sequence[tuple[Cases, Case]]) -> Numeric:
    """One value for several sets of types, with the type that it has for each."""
    cases = united(result for _, result in results)
    if len(cases) == 1:
        return Numeric(cast(made.expr, cases[0].dtype), cases[0].is_weak, cases[0].literals)
    tag = usual = results[-1][1].code
    for given, result in results:
        if (code := result.code).detail != usual.detail:
            tag = Expr("choice", INT32, (_have(operands, given), code, tag))
    are_weak = all(one.is_weak for one in cases)
    promoted = Case(made.dtype, are_weak).operand_type
    return Numeric(made.expr, are_weak, None, Mixture(cases, out.held(tag), promoted))
