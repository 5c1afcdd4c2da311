"""The elementwise functions: for each kind of dtype, their text in OpenCL C."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple, Protocol

import numpy as np

from .device import Context
from .dtypes import BOOL, FLOAT32, FLOAT64, INT8, INT64, UINT64, DType, OperandType, c_name, common_dtype, real_of
from .errors import ArrayTypeError
from .graph import Operation
from .traits import traits


class Elementwise(Protocol):
    """Something that is applied to each element, for which the operands' types choose an operation."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation: ...


class Row(NamedTuple):
    """A function's templates, which `Operation` describes. `@name` calls a function of the kind's `.cl` file.

    Where `bool` is missing, booleans become int8. Where `integer` is missing too, all become floating point.
    """

    bool: str | None = None
    integer: str | None = None
    real: str | None = None
    complex: str | None = None
    unsigned: str | None = None  # where it differs from `integer`
    result: str = "same"  # or "bool", or "real" for the dtype of a complex number's parts


REFUSED = ""
COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}


def _truth(condition: str) -> str:
    """True is 1 for scalars, and -1 for vectors."""
    return f"convert_$R({condition}) & ($R)(1)"


def _wrapping(operator: str) -> str:
    """The overflow of a signed integer is undefined in C."""
    return f"convert_$T(convert_$W($a) {operator} convert_$W($b))"


def _comparison(operator: str) -> Row:
    plain = _truth(f"$a {operator} $b")
    if operator in ("==", "!="):
        parts = f"$a.x {operator} $b.x {'&&' if operator == '==' else '||'} $a.y {operator} $b.y"
    else:  # NumPy orders by the real parts first.
        parts = f"($a.x {operator[0]} $b.x && !isnan($a.y) && !isnan($b.y)) || ($a.x == $b.x && $a.y {operator} $b.y)"
    return Row(plain, plain, plain, _truth(parts), result="bool")


def _extreme(operator: str, logical: str, builtin: str) -> Row:
    ordered = f"($a.x {operator} $b.x && !isnan($b.y)) || ($a.x == $b.x && $a.y {operator}= $b.y)"
    return Row(
        f"$a {logical} $b",
        f"{builtin}($a, $b)",
        f"$a {operator} $b || $a != $a ? $a : $b",
        f"isnan($a.x) || isnan($a.y) || {ordered} ? $a : $b",
    )


def _test(integers: int, builtin: str, both: str) -> Row:
    constant, parts = f"($R)({integers})", f"{builtin}($a.x) {both} {builtin}($a.y)"
    return Row(constant, constant, _truth(f"{builtin}($a)"), _truth(parts), result="bool")


_NEGATED = "convert_$T(-convert_$W($a))"
_SHIFT_FITS = "convert_$U($b) < ($U)(8 * sizeof($T) / vec_step($T))"
_MATH = "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 sin sinh sqrt tan tanh"
ROWS = {
    **{name: Row(real=f"{name}($a)", complex=f"@{name}($a)") for name in _MATH.split()},
    **{name: Row(real=f"{name}($a, $b)") for name in ("atan2", "copysign", "hypot")},
    **{name: Row("$a", "$a", f"{name}($a)") for name in ("ceil", "floor", "trunc")},
    **{name: _comparison(operator) for name, operator in COMPARISONS.items()},
    "abs": Row("$a", "as_$T(abs($a))", "fabs($a)", "hypot($a.x, $a.y)", result="real"),
    "add": Row("$a | $b", _wrapping("+"), "$a + $b", "$a + $b"),
    "bitwise_and": Row("$a & $b", "$a & $b"),
    "bitwise_invert": Row("$a ^ ($T)(1)", "~$a"),
    "bitwise_left_shift": Row(integer=f"{_SHIFT_FITS} ? ($T)($a << $b) : ($T)(0)"),
    "bitwise_or": Row("$a | $b", "$a | $b"),
    "bitwise_right_shift": Row(
        integer=f"{_SHIFT_FITS} ? ($T)($a >> $b) : $a < ($T)(0) ? ($T)(-1) : ($T)(0)",
        unsigned=f"{_SHIFT_FITS} ? ($T)($a >> $b) : ($T)(0)",
    ),
    "bitwise_xor": Row("$a ^ $b", "$a ^ $b"),
    "conj": Row(None, "$a", "$a", "($T)($a.x, -$a.y)"),
    "divide": Row(real="$a / $b", complex="@divide($a, $b)"),
    "floor_divide": Row(None, "@floor_divide($a, $b)", "@floor_divide($a, $b)"),
    "imag": Row("($T)(0)", "($T)(0)", "($T)(0)", "$a.y", result="real"),
    "isfinite": _test(1, "isfinite", "&&"),
    "isinf": _test(0, "isinf", "||"),
    "isnan": _test(0, "isnan", "||"),
    "logaddexp": Row(real="fmax($a, $b) + log1p(exp($a == $b ? ($T)(0) : -fabs($a - $b)))"),
    "logical_and": Row("$a & $b"),
    "logical_not": Row("$a ^ ($T)(1)"),
    "logical_or": Row("$a | $b"),
    "logical_xor": Row("$a ^ $b"),
    "maximum": _extreme(">", "|", "max"),
    "minimum": _extreme("<", "&", "min"),
    "multiply": Row("$a & $b", _wrapping("*"), "$a * $b", "@multiply($a, $b)"),
    "negative": Row(REFUSED, _NEGATED, "-$a", "-$a"),
    "nextafter": Row(real="$a == $b ? $b : nextafter($a, $b)"),  # Mesa's keeps the sign of the first zero.
    "positive": Row(REFUSED, "$a", "$a", "$a"),
    # A square is common, and `pow` is slow and may be 16 units in the last place off.
    "pow": Row(
        integer="@pow($a, $b)",
        real="$all($b == ($T)(2)) ? $a * $a : $b == ($T)(2) ? $a * $a : pow($a, $b)",
        complex="@pow($a, $b)",
    ),
    "real": Row("$a", "$a", "$a", "$a.x", result="real"),
    "reciprocal": Row(None, "abs($a) == ($U)(1) ? $a : ($T)(0)", "($T)(1) / $a", "@divide(($T)(1, 0), $a)"),
    "remainder": Row(None, "@remainder($a, $b)", "@remainder($a, $b)"),
    "round": Row(None, "$a", "rint($a)", "rint($a)"),
    "sign": Row(
        REFUSED,
        "clamp($a, ($T)(-1), ($T)(1))",
        "$a > ($T)(0) ? ($T)(1) : $a < ($T)(0) ? ($T)(-1) : fabs($a)",
        "@sign($a)",
        unsigned="min($a, ($T)(1))",
    ),
    "signbit": Row(real=_truth("signbit($a)"), result="bool"),
    "square": Row(None, _wrapping("*").replace("$b", "$a"), "$a * $a", "@multiply($a, $a)"),
    "subtract": Row(REFUSED, _wrapping("-"), "$a - $b", "$a - $b"),
}

# When PoCL's vector functions are right. Beside a lane of 2**23 or more, the sine of a small float is off by 0.01,
# and beside a lane that overflows, a power of doubles is nonsense.
_VECTORS_IF = {
    **{(name, FLOAT32): "all(fabs($a) < ($T)(0x1p23f))" for name in ("sin", "cos", "tan")},
    ("pow", FLOAT64): "all($b == ($T)(2))",
}


class Builtin:
    """One of the standard's functions."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        return _resolve(self.name, tuple(map(_distinct, types)), fp64)


def _distinct(one: OperandType) -> OperandType | tuple[type]:
    """A dtype equals the Python type that stands for it, so a cache would confuse the two."""
    return one if isinstance(one, np.dtype) else (one,)


FUNCTIONS = {name: Builtin(name) for name in [*ROWS, "where"]}


def operation(context: Context, name: str, *types: OperandType) -> Operation:
    return FUNCTIONS[name].resolve(types, traits(context).fp64)


@lru_cache(maxsize=4096)
def _resolve(name: str, distinct: tuple[OperandType | tuple[type], ...], fp64: bool) -> Operation:
    types = tuple(one[0] if isinstance(one, tuple) else one for one in distinct)
    if name == "where":
        return _where(common_dtype(types[1:], fp64))
    row, dtype = ROWS[name], common_dtype(types, fp64)
    dtypes = [one for one in types if isinstance(one, np.dtype)]
    if name in COMPARISONS and UINT64 in dtypes and any(one.kind == "i" for one in dtypes):
        return _mixed_comparison(name, dtypes[0].kind == "i")
    if name.startswith("logical_"):
        dtype = BOOL
    elif dtype.kind in "biu" and row.integer is None:
        integers = dtypes if len(dtypes) == len(types) else [dtype]
        floats = [FLOAT64] if name == "divide" else [np.promote_types(one, FLOAT32) for one in integers]
        dtype = common_dtype((*floats, float), fp64)
    elif dtype.kind == "b" and row.bool is None:
        dtype = INT8
    if (found := _operation(name, dtype, len(types))) is None:
        given = " and ".join(str(one) if isinstance(one, np.dtype) else f"a Python {one.__name__}" for one in types)
        advice = ": for booleans there are ~ and ^" if dtype.kind == "b" else ""
        raise ArrayTypeError(f"{name} is not defined for {given}{advice}")
    return found


@cache
def _operation(name: str, dtype: DType, count: int) -> Operation | None:
    row = ROWS[name]
    by_kind = {"b": row.bool, "i": row.integer, "u": row.unsigned or row.integer, "f": row.real, "c": row.complex}
    if not (template := by_kind[dtype.kind]):
        return None
    result = {"same": dtype, "bool": BOOL, "real": real_of(dtype)}[row.result]
    if "@" not in template:
        return Operation(name, (dtype,) * count, result, template, (), _VECTORS_IF.get((name, dtype), True))
    template = template.replace("@", f"xp_{dtype}_")
    return Operation(name, (dtype,) * count, result, template, (_helpers(dtype),), takes_vectors=False)


@cache
def _helpers(dtype: DType) -> str:
    """The functions of the dtype's kind, for that dtype."""
    kind = {"f": "real", "c": "complex"}.get(dtype.kind, "integer")
    macros = {"T": c_name(dtype), "NAME(name)": f"xp_{dtype}_##name"}
    if kind == "complex":
        single = real_of(dtype) == FLOAT32
        macros |= {"REAL": c_name(real_of(dtype)), "CONSTANT(name)": "name##_F" if single else "name"}
        macros |= {"LIMIT(name)": "FLT_##name" if single else "DBL_##name"}
    lines = [f"#ifndef XP_HAS_{dtype}", f"#define XP_HAS_{dtype}"]
    lines += [f"#define {macro} {value}" for macro, value in macros.items()]
    lines.append(resources.files(__package__).joinpath(f"{kind}.cl").read_text(encoding="utf-8"))
    lines += [f"#undef {macro.partition('(')[0]}" for macro in macros]
    return "\n".join([*lines, "#endif\n"])


@cache
def _where(dtype: DType) -> Operation:
    # A vector's condition must have lanes of the values' size.
    lanes = {1: "char", 2: "short", 4: "int", 8: "long"}[real_of(dtype).itemsize]
    return Operation("where", (BOOL, dtype, dtype), dtype, f"convert_{lanes}$N($a) != ({lanes}$N)(0) ? $b : $c")


@cache
def _mixed_comparison(name: str, signed_first: bool) -> Operation:
    """No dtype holds both an int64 and a uint64. A negative number is less than any unsigned one."""
    operator, signed = COMPARISONS[name], "$a" if signed_first else "$b"
    if_negative = operator == "!=" or operator[0] == ("<" if signed_first else ">")
    sign = f"{signed} < (long$N)(0) ||" if if_negative else f"{signed} >= (long$N)(0) &&"
    template = _truth(f"{sign} as_ulong$N($a) {operator} as_ulong$N($b)")
    return Operation(name, (INT64, UINT64) if signed_first else (UINT64, INT64), BOOL, template)


@cache
def cast(source: DType, target: DType) -> Operation:
    if source == target:
        return Operation("copy", (source,), target, "$a")
    if target.kind == "b":
        template = _truth("$a.x != 0 || $a.y != 0" if source.kind == "c" else "$a != ($T)(0)")
    elif source.kind == "c" and target.kind != "c":
        raise ArrayTypeError(f"{source} cannot become {target}, which would drop the imaginary part: take xp.real")
    elif target.kind == "c" and source.kind != "c":
        template = f"($R)(convert_{c_name(real_of(target))}($a), 0)"
    elif source.kind == "f" and target == UINT64:
        template = "select(convert_$R($a), as_$R(convert_long$N($a)), convert_long$N($a < ($T)(0)))"
    elif source.kind == "f" and target.kind in "iu" and target.itemsize < 8 and target != np.int32:
        # Through a wider integer, so that a value out of range wraps, as it does in NumPy.
        template = f"convert_$R(convert_{'long' if target.itemsize == 4 else 'int'}$N($a))"
    else:
        template = "convert_$R($a)"
    return Operation("astype", (source,), target, template)


class Copy:
    """The function that changes nothing."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        dtype = common_dtype(types, fp64)
        return cast(dtype, dtype)


COPY = Copy()
