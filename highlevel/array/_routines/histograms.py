"""Counting and summing by bin."""

from __future__ import annotations

import functools

from ..._codegen.expressions import Value, builtin, vector, where
from .._algorithms.bincount import count_bins
from .._algorithms.compact import compress
from .._algorithms.scan import scan_with
from .._algorithms.sort import sort_rows
from .._core.array import Array, new_array
from .._core.assign import assign, converted
from .._core.dtypes import INT64, DType
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.graph import Operation
from .._core.operands import as_array, as_arrays
from .._core.shapes import as_integer
from .._core.traits import traits
from .._core.views import complex_parts
from .creation import full
from .rearranging import roll
from .sets import firsts_of
from .sums import max, min

__all__ = ["bincount"]


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """For each number from 0 to the largest in `x`, how often it occurs, or the sum of its weights.

    It waits for the largest number. Sums have the default real dtype.
    """
    x, minlength = as_array(x) if weights is None else as_arrays(x, weights)[0], as_integer(minlength, "minlength")
    if x.ndim != 1:
        raise ArrayValueError(f"bincount needs an array with one axis, not one of shape {x.shape}")
    if x.dtype.kind not in "biu" and x.size:
        raise ArrayTypeError(f"bincount counts integers, not {x.dtype}")
    if minlength < 0:
        raise ArrayValueError(f"minlength must not be negative, and is {minlength}")
    if weights is not None:
        weights = converted(as_arrays(x, weights)[1], traits(x.device).real)
        if weights.shape != x.shape:
            raise ArrayValueError(f"the weights have the shape {weights.shape}, and the numbers {x.shape}")
    if x.size == 0:
        return full((minlength,), 0, dtype=INT64 if weights is None else weights.dtype, device=x.device)
    if x.dtype.kind == "i" and (smallest := int(min(x))) < 0:
        raise ArrayValueError(f"bincount cannot count negative numbers, such as {smallest}")
    needed = int(max(x)) + 1
    bins = needed if needed > minlength else minlength
    if weights is not None and traits(x.device).gpu:
        return _sums_by_sorting(x, weights, bins)
    return count_bins(x, weights, bins)


def _sums_by_sorting(x: Array, weights: Array, bins: int) -> Array:
    """Atomic additions of floats would round differently in each run."""
    sums = full((bins,), 0, dtype=weights.dtype, device=x.device)
    ordered, order = sort_rows(x, False, True)
    firsts = firsts_of(ordered)
    pairs = new_array(x.device, x.shape, traits(x.device).complex)
    for part, values in zip(complex_parts(pairs), (firsts, weights[order]), strict=True):
        assign(part, values)
    _, running = complex_parts(scan_with(_restarting_add(pairs.dtype), pairs, 0, label="bincount"))
    lasts = roll(firsts, -1)
    sums[converted(compress(ordered, lasts), INT64)] = compress(running, lasts)
    return sums


@functools.cache
def _restarting_add(dtype: DType) -> Operation:
    """On pairs of a flag and a sum: a sum starts again where the flag is set."""

    def add(a: Value, b: Value) -> Value:
        return vector(a.type, builtin("fmax", a.real, b.real), where(b.real != 0, b.imag, a.imag + b.imag))

    return Operation("add", (dtype, dtype), dtype, add)
