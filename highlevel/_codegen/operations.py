"""NumPy's elementwise functions, each as a function of typed values. These may be scalars, or vectors of one width."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache, partial
from importlib import resources
from typing import NamedTuple

from .expressions import Needs, Value, as_value, builtin, call, convert, vector, where
from .printer import with_macros
from .types import BOOLEAN, INT, LONG, SCALARS, ULONG, Type, signed, unsigned

Rule = Callable[..., Value]
COMPARISONS: dict[str, Rule] = {"equal": operator.eq, "not_equal": operator.ne, "less": operator.lt}
COMPARISONS |= {"less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge}


class Row(NamedTuple):
    """A function's rule for each kind of operand. They all have one type, and should be variables, as they may repeat.

    Where `bool` is missing, booleans become int8. Where `integer` is missing too, all become floating point.
    """

    bool: Rule | None = None
    integer: Rule | None = None
    real: Rule | None = None
    complex: Rule | None = None
    result: str = "same"  # or "real" for the type of a complex number's parts, or the name of a dtype

    def rule(self, kind: str) -> Rule | None:
        return {"b": self.bool, "f": self.real, "c": self.complex}.get(kind, self.integer)


def by_lanes(rule: Rule, *operands: Value) -> Value:
    """A rule for scalars, applied to one lane after another."""
    if (width := operands[0].type.width) == 1:
        return rule(*operands)
    lanes = [rule(*[one.lane(lane) for one in operands]) for lane in range(width)]
    return vector(lanes[0].type.vector(width), *lanes)


def _written(name: str) -> Rule:
    """A function of integer.cl, real.cl or complex.cl."""
    return partial(by_lanes, lambda a, *rest: call(f"xp_{a.type.name}_{name}", a.type, a, *rest, needs=_file(a.type)))


@cache
def _file(type: Type) -> Needs:
    kind = {"f": "real", "c": "complex"}.get(type.kind, "integer")
    macros = {"T": type, "NAME(f)": f"xp_{type.name}_##f"}
    if kind == "complex":
        constant, limit = ("f##_F", "FLT_##f") if type.part.size == 4 else ("f", "DBL_##f")
        macros |= {"REAL": type.part, "CONSTANT(f)": constant, "LIMIT(f)": limit}
    text = resources.files(__package__).joinpath(f"{kind}.cl").read_text(encoding="utf-8")
    return ((f"{kind}.cl for {type.name}", with_macros(macros, [text], end_them=True)),)


def _truth(condition: Value) -> Value:
    """A boolean is 0 or 1, and a vector's comparison gives -1."""
    return convert(BOOLEAN, condition) & 1


def _same(a: Value) -> Value:
    return a


def _wrapping(rule: Rule) -> Rule:
    """The overflow of a signed integer is undefined in C."""
    return lambda *x: convert(x[0].type, rule(*[convert(unsigned(max(one.type.size, 4)), one) for one in x]))


def _comparison(compare: Rule) -> Row:
    def of_complex(a: Value, b: Value) -> Value:
        real, imag = compare(a.real, b.real), compare(a.imag, b.imag)
        if compare in (operator.eq, operator.ne):
            return _truth(real & imag if compare is operator.eq else real | imag)
        # NumPy orders by the real parts first.
        first = a.real < b.real if compare in (operator.lt, operator.le) else a.real > b.real
        return _truth(first & (a.imag == a.imag) & (b.imag == b.imag) | (a.real == b.real) & imag)

    def plain(a: Value, b: Value) -> Value:
        if a.type.kind == b.type.kind:
            return _truth(compare(a, b))
        # No type holds both a long and a ulong. A negative number is less than any unsigned one.
        sign, if_negative = (a, compare(-1, 0)) if a.type.kind == "i" else (b, compare(0, -1))
        bits = compare(convert(ULONG, a, "as_{}"), convert(ULONG, b, "as_{}"))
        return _truth((sign < 0) | bits if if_negative else (sign >= 0) & bits)

    return Row(plain, plain, plain, of_complex, "bool")


def _extreme(name: str, logical: Rule, beats: Rule, ties: Rule) -> Row:
    def of_complex(a: Value, b: Value) -> Value:
        wins = beats(a.real, b.real) & (b.imag == b.imag) | (a.real == b.real) & ties(a.imag, b.imag)
        return where((a.real != a.real) | (a.imag != a.imag) | wins, a, b)

    return Row(logical, partial(builtin, name), lambda a, b: where(beats(a, b) | (a != a), a, b), of_complex)


def _test(name: str, of_integers: int, both: Rule) -> Row:
    def of_complex(a: Value) -> Value:
        return _truth(both(builtin(name, a.real), builtin(name, a.imag)))

    constant: Rule = lambda a: as_value(of_integers, BOOLEAN.vector(a.type.width))  # noqa: E731
    return Row(constant, constant, lambda a: _truth(builtin(name, a)), of_complex, "bool")


def _shift(shift: Rule, a: Value, b: Value) -> Value:
    """C takes the count modulo the number of bits."""
    beyond = where(a < 0, as_value(-1, a.type), 0) if shift is operator.rshift and a.type.kind == "i" else 0
    return where(convert(unsigned(b.type.size), b) < 8 * a.type.size, shift(a, b), beyond)


def _power(a: Value, b: Value) -> Value:
    """A square is common, and `pow` is slow and may be 16 units in the last place off."""
    each = where(b == 2, a * a, builtin("pow", a, b))
    return where(call("all", INT, b == 2), a * a, each) if a.type.width > 1 else each


def _logaddexp(a: Value, b: Value) -> Value:
    return builtin("fmax", a, b) + builtin("log1p", builtin("exp", where(a == b, 0, -builtin("fabs", a - b))))


def _logaddexp2(a: Value, b: Value) -> Value:
    rest = builtin("log1p", builtin("exp2", where(a == b, 0, -builtin("fabs", a - b))))
    return builtin("fmax", a, b) + rest * math.log2(math.e)


def _without_nan(row: Row) -> Row:
    """`fmax` of the row of `maximum`."""

    def of_complex(a: Value, b: Value) -> Value:
        assert row.complex
        a_lacks, b_lacks = ((z.real != z.real) | (z.imag != z.imag) for z in (a, b))
        return where(b_lacks, a, where(a_lacks, b, row.complex(a, b)))

    def of_reals(a: Value, b: Value) -> Value:
        assert row.real
        return where(b != b, a, where(a != a, b, row.real(a, b)))

    return row._replace(real=of_reals, complex=of_complex)


def _ldexp(a: Value, b: Value) -> Value:
    """A larger exponent has the same effect, and some drivers' functions overflow on it."""
    exponent = convert(INT, builtin("clamp", b, -2200, 2200))
    return by_lanes(lambda x, n: call("ldexp", x.type, x, n), a, exponent)


def _spacing(a: Value) -> Value:
    return builtin("nextafter", a, where(a < 0, as_value(-math.inf, a.type), math.inf)) - a


_MATH = "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 sin sinh sqrt tan tanh"
ROWS = {
    **{name: Row(real=partial(builtin, name), complex=_written(name)) for name in _MATH.split()},
    **{name: Row(real=partial(builtin, name)) for name in ("atan2", "cbrt", "copysign", "fabs", "hypot")},
    **{name: Row(integer=_written(name)) for name in ("gcd", "lcm")},
    **{name: Row(_same, _same, partial(builtin, name)) for name in ("ceil", "floor", "trunc")},
    **{name: Row(None, _written(name), _written(name)) for name in ("floor_divide", "remainder")},
    **{name: _comparison(compare) for name, compare in COMPARISONS.items()},
    "abs": Row(
        _same,
        lambda a: convert(a.type, builtin("abs", a), "as_{}"),
        partial(builtin, "fabs"),
        lambda a: builtin("hypot", a.real, a.imag),
        "real",
    ),
    "add": Row(operator.or_, _wrapping(operator.add), operator.add, operator.add),
    "bitwise_and": Row(operator.and_, operator.and_),
    "bitwise_count": Row(
        integer=lambda a: convert(SCALARS["uchar"], builtin("popcount", builtin("abs", a))), result="uint8"
    ),
    "bitwise_invert": Row(lambda a: a ^ 1, operator.invert),
    "bitwise_left_shift": Row(integer=partial(_shift, operator.lshift)),
    "bitwise_or": Row(operator.or_, operator.or_),
    "bitwise_right_shift": Row(integer=partial(_shift, operator.rshift)),
    "bitwise_xor": Row(operator.xor, operator.xor),
    "conj": Row(None, _same, _same, lambda a: vector(a.type, a.real, -a.imag)),
    "deg2rad": Row(real=lambda a: a * math.radians(1)),
    "divide": Row(real=operator.truediv, complex=_written("divide")),
    "exp2": Row(real=partial(builtin, "exp2"), complex=_written("exp2")),
    "exponent": Row(real=lambda a: convert(INT, _written("exponent")(a)), result="int32"),  # of frexp
    "fmod": Row(None, _written("fmod"), partial(by_lanes, partial(builtin, "fmod"))),
    "fraction": Row(  # of modf
        real=lambda a: builtin("copysign", where(builtin("isinf", a), 0, a - builtin("trunc", a)), a)
    ),
    "heaviside": Row(real=lambda a, b: where(a == 0, b, where(a > 0, 1, where(a < 0, 0, a)))),
    "isfinite": _test("isfinite", 1, operator.and_),
    "isinf": _test("isinf", 0, operator.or_),
    "isnan": _test("isnan", 0, operator.or_),
    "ldexp": Row(real=_ldexp),  # Its second operand is a long.
    "logaddexp": Row(real=_logaddexp),
    "logaddexp2": Row(real=_logaddexp2),
    "logical_and": Row(operator.and_),
    "logical_not": Row(lambda a: a ^ 1),
    "logical_or": Row(operator.or_),
    "logical_xor": Row(operator.xor),
    "mantissa": Row(real=_written("mantissa")),  # of frexp
    "maximum": _extreme("max", operator.or_, operator.gt, operator.ge),
    "minimum": _extreme("min", operator.and_, operator.lt, operator.le),
    "multiply": Row(operator.and_, _wrapping(operator.mul), operator.mul, _written("multiply")),
    "negative": Row(None, _wrapping(operator.neg), operator.neg, operator.neg),
    # Mesa's keeps the sign of the first zero.
    "nextafter": Row(real=lambda a, b: where(a == b, b, builtin("nextafter", a, b))),
    "positive": Row(None, _same, _same, _same),
    "pow": Row(None, _written("pow"), _power, _written("pow")),
    "rad2deg": Row(real=lambda a: a * math.degrees(1)),
    "reciprocal": Row(
        None,
        lambda a: where(builtin("abs", a) == 1, a, 0),
        lambda a: 1 / a,
        lambda a: _written("divide")(as_value(1, a.type), a),
    ),
    "rint": Row(real=partial(builtin, "rint"), complex=partial(builtin, "rint")),
    "sign": Row(
        None,
        lambda a: builtin("clamp", a, -1 if a.type.kind == "i" else 0, 1),
        lambda a: where(a > 0, 1, where(a < 0, -1, builtin("fabs", a))),
        _written("sign"),
    ),
    "signbit": Row(real=lambda a: _truth(builtin("signbit", a)), result="bool"),
    "spacing": Row(real=_spacing),
    "square": Row(None, _wrapping(lambda a: a * a), lambda a: a * a, lambda a: _written("multiply")(a, a)),
    "subtract": Row(None, _wrapping(operator.sub), operator.sub, operator.sub),
    "whole": Row(real=partial(builtin, "trunc")),  # of modf
}
ROWS |= {"fmax": _without_nan(ROWS["maximum"]), "fmin": _without_nan(ROWS["minimum"])}


def choose(condition: Value, then: Value, otherwise: Value) -> Value:
    """NumPy's `where`. A vector's condition must have lanes of the values' size."""
    return where(convert(signed(then.type.part.size), condition) != 0, then, otherwise)


def astype(target: Type, a: Value) -> Value:
    """A complex number that becomes a real one loses its imaginary part."""
    if target.kind == "b":
        return _truth((a.real != 0) | (a.imag != 0) if a.type.kind == "c" else a != 0)
    if a.type.kind == "c" and target.kind != "c":
        a = a.real
    if target.kind == "c" and a.type.kind != "c":
        return vector(target, convert(target.part, a), 0)
    if a.type.kind == "f" and target == ULONG:
        plain, wrapped = convert(ULONG, a), convert(ULONG, convert(LONG, a), "as_{}")
        return call("select", plain.type, plain, wrapped, convert(LONG, a < 0))
    if a.type.kind == "f" and target.kind in "iu" and target not in (INT, LONG):
        # Through a wider integer, so that a value out of range wraps, as it does in NumPy.
        a = convert(LONG if target.size == 4 else INT, a)
    return convert(target, a)
