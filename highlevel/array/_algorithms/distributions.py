"""Drawing from the distributions beyond uniform and normal numbers. One kernel serves a whole family of them."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Sequence

from .._core.array import Array, new_array
from .._core.assign import assign, contiguous, converted
from .._core.device import KernelSource
from .._core.dtypes import FLOAT32, INT64, DType
from .kernels import Form, build_fitting, longs, pieces, program
from .philox import draw_and_advance

# An integer or an array of integers is given to the kernel as such, and all else as reals.
Parameter = int | float | Array

FAMILIES = {
    "inverted": "CAUCHY EXPONENTIAL GUMBEL LAPLACE LOGISTIC PARETO POWER RAYLEIGH TRIANGULAR WEIBULL",
    "reals": "BETA CHISQUARE FISHER GAMMA LOG_GAMMA STUDENT VON_MISES WALD",
    "counts": "BINOMIAL GEOMETRIC HYPERGEOMETRIC LOGSERIES POISSON ZIPF",
}
LOG_UNIT = 2.0**64  # LOG_GAMMA gives the logarithm of a gamma number, over this.

_NUMBERED = {name: (family, at) for family, names in FAMILIES.items() for at, name in enumerate(names.split())}
_CPU_GROUPS, _GPU_GROUPS = 512, 4  # for a work-item


def is_discrete(distribution: str) -> bool:
    return _NUMBERED[distribution][0] == "counts"


def fill(state: Array, result: Array, distribution: str, parameters: Sequence[Parameter], real: DType) -> None:
    """`result` is contiguous, and of int64 or of `real`, in which the kernel computes. Parameters broadcast to it."""
    if result.size == 0:
        return
    family, number = _NUMBERED[distribution]
    form, (draw,) = build_fitting(state.device, lambda form: [_source(form, family, real)])
    arrays, offsets, steps, wholes, reals = [state] * 3, [0] * 3, [-1] * 3, [0] * 3, [0.0] * 4
    for k, value in enumerate(parameters):
        if isinstance(value, Array):
            arrays[k] = _laid_out(value, result, real if value.dtype.kind == "f" else INT64)
            offsets[k], steps[k] = arrays[k]._offset, value.size > 1
        elif isinstance(value, int):
            wholes[k] = value
        else:
            reals[k] = value
    groups = pieces(result.size, 4) if family == "inverted" else result.size
    request = longs(result.size, number, *offsets, *steps, *wholes) + struct.pack(f"4{real.char}", *reals)
    tasks = pieces(groups, form.block * _groups(form))
    draw_and_advance(state, draw, tasks, [*arrays, result], longs(result._offset, 4 * groups, False, True), request)


def _laid_out(value: Array, result: Array, dtype: DType) -> Array:
    """One element, or one for each of the result's in the same order, and in other memory."""
    if value._allocation is not result._allocation:
        if value.size == 1:
            return converted(value, dtype)
        if value.size == result.size:
            return contiguous(value, dtype)
    repeated = new_array(value.device, result.shape, dtype)
    assign(repeated, value)
    return repeated


def _groups(form: Form) -> int:
    return _GPU_GROUPS if form.gpu else _CPU_GROUPS


def _stirling_error(y: int) -> float:
    return math.lgamma(y) - ((y - 0.5) * math.log(y) - y + math.log(2 * math.pi) / 2)


@functools.cache
def _source(form: Form, family: str, real: DType) -> KernelSource:
    name, limits, suffix = ("float", "FLT", "f") if real == FLOAT32 else ("double", "DBL", "")
    defines = {
        **{distribution: at for at, distribution in enumerate(FAMILIES[family].split())},
        **{f"Real{lanes}": f"{name}{lanes}" for lanes in ("", 2, 4)},
        "Lanes": "Real4" if family == "inverted" else "Real",
        "TO_REAL4": f"convert_{name}4",
        "REAL(x)": f"x##{suffix}" if suffix else "x",
        "REAL_MAX": f"{limits}_MAX",
        "REAL_EPSILON": f"{limits}_EPSILON",
        "LOG_UNIT": f"{LOG_UNIT.hex()}{suffix}",
        "TRUSTED_BITS": 14 if real == FLOAT32 else 43,
        "STIRLING_ERRORS": ", ".join(f"{_stirling_error(y)!r}{suffix}" for y in range(1, 16)),
        "GROUPS": _groups(form),
    }
    text = program(form, defines, "philox.cl", "distributions.cl", f"distributions_{family}.cl")
    return KernelSource(text, "draw", f"random.{family}", form.options)
