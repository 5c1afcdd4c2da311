"""Functions of numbers: Python's own, `math`'s and `cmath`'s, which give Python numbers, and NumPy's."""

from __future__ import annotations

import cmath
import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._codegen.expressions import builtin, vector
from ..._codegen.operations import ROWS
from ...array._core.dtypes import BOOL, INT64, DType, c_type, real_of
from ...array._core.graph import Operation
from .._faults import Refused
from .._tree import Expr
from . import subscripts
from .arithmetic import function, operate, truth
from .choices import by_cases, choose
from .values import PYTHON_TYPES, Known, Numeric, Window, integer, is_none, literal
from .writer import Writer, cast, is_numbas_type

Handler = Callable[..., Any]
# NumPy's names for those rows that have the array API's.
_ROWS = {"absolute": "abs", "power": "pow", "conjugate": "conj", "true_divide": "divide", "invert": "bitwise_invert"}
_ROWS |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")}
_ROWS |= {f"{side}_shift": f"bitwise_{side}_shift" for side in ("left", "right")}
_ROWS |= {"degrees": "rad2deg", "radians": "deg2rad"}
_OF_OPENCL = {
    "erf": "erf",
    "erfc": "erfc",
    "gamma": "tgamma",
    "lgamma": "lgamma",
    "remainder": "remainder",
    "fma": "fma",
}


def handler_for(callee: Any) -> Handler | None:
    name = getattr(callee, "__name__", None)
    if isinstance(name, str) and callee is vars(sys.modules["highlevel.array"]).get(name):
        callee = getattr(np, name, callee)  # A program may have our arrays in NumPy's place.
    if isinstance(callee, np.ufunc):
        row = _ROWS.get(callee.__name__, callee.__name__)
        return _numpys(row, callee.nin) if row in ROWS and vars(np).get(callee.__name__) in [callee] else None
    if (isinstance(callee, type) and issubclass(callee, np.generic)) or is_numbas_type(callee):
        return lambda out, x, /: _as_dtype(out, out.number(x), out.dtype(Known(callee)))
    return _HANDLERS.get(callee)


@functools.cache
def _numpys(row: str, count: int) -> Handler:
    def handler(out: Writer, *operands: Any) -> Numeric:
        if len(operands) != count:
            raise Refused(f"in a kernel, NumPy's {row} takes {count} numbers and returns one: loop over an array")
        return function(out, row, *[out.number(one, row) for one in operands])

    return handler


def _as_dtype(out: Writer, number: Numeric, dtype: DType) -> Numeric:
    if number.mixture and number.dtype.kind != "c":
        return Numeric(out.from_mixture(number, dtype, lambda one, _: _as_dtype(out, one, dtype).expr))
    if number.dtype.kind == "c" or number.is_weak:
        return Numeric(out.stored(number, dtype))
    return Numeric(cast(number.expr, dtype))


def _as_python(kind: type, out: Writer, value: Any, /) -> Numeric:
    number, dtype = out.number(value, f"{kind.__name__}()"), out.typing.of_python(kind)
    if out.typing.is_numbas and number.dtype.kind in {int: "iu", float: "f"}.get(kind, ""):
        return number
    made = out.stored(number if number.whole else Numeric(number.expr, True), dtype)
    return literal(kind(made.detail), out.typing) if made.kind == "constant" else Numeric(made, True)


def _float(out: Writer, value: Any, /) -> Numeric:
    if isinstance(value, Known) and isinstance(value.value, str):
        try:
            return literal(float(value.value), out.typing)
        except ValueError as error:
            raise Refused(str(error)) from None
    return _as_python(float, out, value)


def _complex(out: Writer, real: Any, imag: Any = None) -> Numeric:
    if imag is None:
        return _as_python(complex, out, real)
    parts = [out.number(one, "complex()") for one in (real, imag)]
    are_single = out.typing.is_numbas and all(one.dtype == "float32" for one in parts)
    dtype = np.dtype(np.complex64) if are_single else out.typing.of_python(complex)
    exprs = tuple(out.stored(one, real_of(dtype)) for one in parts)
    operation = Operation("complex", (real_of(dtype),) * 2, dtype, functools.partial(vector, c_type(dtype)))
    return Numeric(Expr("apply", dtype, exprs, operation), not are_single)


def _extreme(name: str, out: Writer, first: Any, /, *others: Any) -> Numeric:
    """As Python's, it gives one of its operands, and the first where a NaN leaves them without an order."""
    if not (items := (first, *others) if others else subscripts.items_of(out, first)):
        raise Refused(f"{name}() is given no numbers")
    best, *rest = [out.number(one, name) for one in items]
    for other in rest:
        is_alike = (best.is_weak, best.dtype) == (other.is_weak, other.dtype)
        if is_alike and not (best.mixture or other.mixture) and best.dtype.kind in "iu":
            if best.is_weak and best.is_constant and other.is_constant:
                best = literal({"min": min, "max": max}[name](best.expr.detail, other.expr.detail), out.typing)
            else:
                made = function(out, f"{name}imum", *[Numeric(out.converted(x, x.dtype)) for x in (best, other)])
                best = Numeric(made.expr, best.is_weak)
        else:
            best, other = out.reusable(best), out.reusable(other)
            wins = operate(out, "less" if name == "min" else "greater", other, best)
            best = choose(out, wins.expr, lambda: other, lambda: best)  # noqa: B023
    return best


def _sum(out: Writer, items: Any, /, start: Any = None) -> Numeric:
    numbers = [out.number(one, "sum") for one in subscripts.items_of(out, items)]
    first = literal(0, out.typing) if start is None else out.number(start, "sum")
    return functools.reduce(functools.partial(operate, out, "add"), numbers, first)


def _divmod(out: Writer, left: Any, right: Any, /) -> tuple[Numeric, Numeric]:
    operands = [out.hold(out.number(one, "divmod")) for one in (left, right)]
    return operate(out, "floor_divide", *operands), operate(out, "remainder", *operands)


def _to_whole(row: str, out: Writer, value: Any, /) -> Numeric:
    """`round`, `math.floor` and their like give a Python int."""
    number = out.number(value, row)
    if number.whole:
        return by_cases(out, functools.partial(_to_whole, row, out), [number])
    if number.dtype.kind == "f" and number.is_constant and math.isfinite(number.expr.detail):
        return literal(getattr(math, row, round)(number.expr.detail), out.typing)
    if number.dtype.kind in "fc":
        number = function(out, row, Numeric(number.expr))
    return number if out.typing.is_numbas and row != "rint" else _as_python(int, out, number)


def _numpys_round(out: Writer, a: Any) -> Numeric:
    def rounded(number: Numeric) -> Numeric:
        return function(out, "rint", number) if number.dtype.kind in "fc" else Numeric(number.expr)

    return by_cases(out, rounded, [out.number(a, "round")])


def _pythons(row: str, kind: type, out: Writer, *values: Any) -> Numeric:
    """It computes with Python's floats or complex numbers. Numba's keeps single precision."""
    numbers = [out.number(one, row) for one in values]
    dtype = out.typing.of_python(kind)
    if out.typing.is_numbas and all(real_of(one.dtype) == "float32" for one in numbers):
        dtype = np.dtype(np.float32 if kind is float else np.complex64)
    operands = [Numeric(out.stored(one, dtype)) for one in numbers]
    if row in ROWS and row != "remainder":
        made = function(out, row, *operands).expr
    else:
        operation = Operation(row, (dtype,) * len(operands), dtype, functools.partial(builtin, _OF_OPENCL[row]))
        made = Expr("apply", dtype, tuple(one.expr for one in operands), operation)
    return Numeric(made, made.dtype == out.typing.of_python(PYTHON_TYPES[made.dtype.kind]))


def _of_module(row: str, kind: type, count: int) -> Handler:
    handlers: list[Handler] = [
        lambda out, x, /: _pythons(row, kind, out, x),
        lambda out, x, y, /: _pythons(row, kind, out, x, y),
        lambda out, x, y, z, /: _pythons(row, kind, out, x, y, z),
    ]
    return handlers[count - 1]


def _log(kind: type, out: Writer, x: Any, base: Any = None, /) -> Numeric:
    made = _pythons("log", kind, out, x)
    return made if base is None else operate(out, "divide", made, _pythons("log", kind, out, base))


def _hypot(out: Writer, first: Any, /, *others: Any) -> Numeric:
    start = first if others else _pythons("fabs", float, out, first)
    made: Numeric = functools.reduce(functools.partial(_pythons, "hypot", float, out), others, start)
    return made


def _gcd(out: Writer, a: Any, b: Any, /) -> Numeric:
    sizes = [operate(out, "abs", integer(out.index(one, "gcd"))) for one in (a, b)]
    return integer(function(out, "gcd", *[Numeric(out.converted(one, INT64)) for one in sizes]).expr)


def _lcm(out: Writer, a: Any, b: Any, /) -> Numeric:
    """In Python's integers, which raise where NumPy's wrap."""
    a, b = (integer(out.held(out.index(one, "lcm"))) for one in (a, b))
    divisor = _extreme("max", out, _gcd(out, a, b), literal(1, out.typing))
    return operate(out, "abs", operate(out, "multiply", operate(out, "floor_divide", a, divisor), b))


def _ldexp(out: Writer, x: Any, i: Any, /) -> Numeric:
    number = _pythons("positive", float, out, x)
    return Numeric(function(out, "ldexp", Numeric(number.expr), Numeric(out.index(i, "ldexp"))).expr, number.is_weak)


def _modf(out: Writer, x: Any, /) -> tuple[Numeric, ...]:
    number = out.hold(out.number(x, "modf"))
    return tuple(_pythons(row, float, out, number) for row in ("fraction", "whole"))


def _frexp(out: Writer, x: Any, /) -> tuple[Numeric, ...]:
    number = out.hold(_pythons("positive", float, out, x))
    exponent = function(out, "exponent", Numeric(number.expr))
    return _pythons("mantissa", float, out, number), Numeric(cast(exponent.expr, INT64), True)


def _phase(out: Writer, z: Any, /) -> Numeric:
    number = out.hold(out.number(z, "phase"))
    return _pythons("atan2", float, out, *[subscripts.part_of(out, number, part) for part in ("imag", "real")])


def _polar(out: Writer, z: Any, /) -> tuple[Numeric, Numeric]:
    number = out.hold(out.number(z, "polar"))
    return _pythons("abs", complex, out, number), _phase(out, number)


def _rect(out: Writer, r: Any, phi: Any, /) -> Numeric:
    r, phi = out.hold((_pythons("positive", float, out, r), out.number(phi, "rect")))
    return _complex(out, *[operate(out, "multiply", r, _pythons(row, float, out, phi)) for row in ("cos", "sin")])


def _angle(out: Writer, z: Any) -> Numeric:
    number = out.hold(out.number(z, "angle"))
    return function(out, "atan2", *[subscripts.part_of(out, number, part) for part in ("imag", "real")])


def _where(out: Writer, condition: Any, x: Any, y: Any, /) -> Numeric:
    return function(out, "where", Numeric(truth(out, condition)), out.number(x, "where"), out.number(y, "where"))


def _clip(out: Writer, a: Any, a_min: Any, a_max: Any) -> Numeric:
    number = out.number(a, "clip")
    for row, end in (("maximum", a_min), ("minimum", a_max)):
        if not is_none(end):
            number = function(out, row, number, out.number(end, "clip"))
    return number


def _limits(query: Callable[[Any], Any], out: Writer, dtype: Any, /) -> Known:
    if isinstance(dtype, Numeric) and dtype.mixture and not dtype.is_weak:
        dtype = subscripts.attribute(out, dtype, "dtype")
    try:
        return Known(query(dtype.dtype if isinstance(dtype, (Numeric, Window)) else out.dtype(dtype)))
    except ValueError as error:
        raise Refused(str(error)) from None


_BOTH = "acos acosh asin asinh atan atanh cos cosh exp log10 sin sinh sqrt tan tanh isfinite isinf isnan"
_OF_MATH = dict.fromkeys(f"{_BOTH} cbrt degrees erf erfc exp2 expm1 fabs gamma lgamma log1p log2 radians".split(), 1)
_OF_MATH |= dict.fromkeys(["atan2", "copysign", "fmod", "nextafter", "pow", "remainder"], 2) | {"fma": 3}
_HANDLERS: dict[Any, Handler] = {
    **{
        getattr(math, x, None): _of_module(_ROWS.get(x, x), float, count)
        for x, count in _OF_MATH.items()
        if hasattr(math, x)
    },
    **{getattr(cmath, name): _of_module(name, complex, 1) for name in _BOTH.split()},
    **{getattr(math, name): functools.partial(_to_whole, name) for name in ("ceil", "floor", "trunc")},
    math.gcd: _gcd,
    math.lcm: _lcm,
    math.log: functools.partial(_log, float),
    math.hypot: _hypot,
    math.ldexp: _ldexp,
    math.modf: _modf,
    math.frexp: _frexp,
    cmath.log: functools.partial(_log, complex),
    cmath.phase: _phase,
    cmath.polar: _polar,
    cmath.rect: _rect,
    abs: lambda out, x, /: operate(out, "abs", out.number(x, "abs")),
    pow: lambda out, base, exp: operate(out, "pow", out.number(base, "pow"), out.number(exp, "pow")),
    min: functools.partial(_extreme, "min"),
    max: functools.partial(_extreme, "max"),
    sum: _sum,
    divmod: _divmod,
    round: functools.partial(_to_whole, "rint"),
    bool: lambda out, x, /: Numeric(cast(truth(out, x), BOOL), True),
    int: functools.partial(_as_python, int),
    float: _float,
    complex: _complex,
    np.angle: _angle,
    np.around: _numpys_round,
    np.round: _numpys_round,
    np.clip: _clip,
    np.where: _where,
    np.real: lambda out, val: subscripts.part_of(out, out.number(val, "real"), "real"),
    np.imag: lambda out, val: subscripts.part_of(out, out.number(val, "imag"), "imag"),
    np.finfo: functools.partial(_limits, np.finfo),
    np.iinfo: functools.partial(_limits, np.iinfo),
}
