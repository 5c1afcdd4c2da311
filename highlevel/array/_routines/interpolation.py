"""Linear interpolation."""

from __future__ import annotations

import functools
from typing import Any

from ..._codegen.expressions import Value, builtin, where
from .._algorithms.search import search
from .._core.array import Array, context_of, new_array, routines, scalar_if_no_axes
from .._core.assign import converted, copied
from .._core.dtypes import INT64, DType, check_cast
from .._core.errors import ArrayValueError
from .._core.graph import Operation
from .._core.nodes import applied, elements, number, pointer, run
from .._core.operands import array_in
from .._core.traits import traits
from .._core.views import complex_parts
from .._gather import taken
from .joining import concatenate

__all__ = ["interp"]


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Array:
    """At each `x`, the straight line between the nearest samples `fp`, which lie at the rising positions `xp`.

    Beyond the ends it is `left` and `right`, by default the first and last sample. With a `period` there are no ends.
    """
    context = context_of([x, xp, fp, left, right])
    x, xp, fp = (array_in(context, one) for one in (x, xp, fp))
    real = traits(context).real
    dtype = traits(context).complex if fp._dtype.kind == "c" else real
    if xp.ndim != 1 or xp._shape != fp._shape or not xp.size:
        raise ArrayValueError(f"xp and fp must be vectors of one length, and not empty: {xp.shape} and {fp.shape}")
    for name, one in (("x", x), ("xp", xp)):
        check_cast(one._dtype, real, "same_kind", name)
    x, xp, fp = converted(x, real), converted(xp, real), converted(fp, dtype)
    if period is not None:
        if not (period := abs(float(period))):
            raise ArrayValueError("the period must not be 0")
        x, order = x % period, routines.argsort(xp := xp % period)
        xp, fp, left, right = taken(xp, order), taken(fp, order), None, None
        xp, fp = concatenate([xp[-1:] - period, xp, xp[:1] + period]), concatenate([fp[-1:], fp, fp[:1]])
    result = new_array(context, x._shape, dtype)
    if not x.size:
        return result
    ends = [fp[at, ...] if end is None else array_in(context, end) for at, end in ((0, left), (-1, right))]
    for name, end in zip(("left", "right"), ends, strict=True):
        check_cast(end._dtype, dtype, "same_kind", name)
        if end.ndim:
            raise ArrayValueError(f"{name} must be one number, not of shape {end.shape}")
    places, positions = search(xp, x, right=True), pointer(_from_the_start(xp))
    arrays = [result, fp, *(converted(end, dtype) for end in ends)]
    for target, samples, *outside in zip(*map(complex_parts, arrays), strict=True) if dtype != real else [arrays]:
        table = positions, pointer(_from_the_start(samples)), number(xp.size - 1, INT64)
        value = applied(_between(real), elements(x), elements(places), *table, *map(elements, outside))
        run(context, x._shape, [target], [value])
    return scalar_if_no_axes(result)


def _from_the_start(x: Array) -> Array:
    """A vector that a pointer to its memory can index."""
    return x if x._is_contiguous and not x._offset else copied(x)


@functools.cache
def _between(real: DType) -> Operation:
    def rule(x: Value, place: Value, xs: Value, ys: Value, last: Value, left: Value, right: Value) -> Value:
        """`place` counts the samples at or before x."""
        before, after = builtin("max", place - 1, 0), builtin("min", place, last)
        x0, x1, y0, y1 = xs[before], xs[after], ys[before], ys[after]
        slope = (y1 - y0) / (x1 - x0)
        forward, backward = slope * (x - x0) + y0, slope * (x - x1) + y1
        # Beside an infinity, one way may give NaN where the other does not.
        line = where(forward == forward, forward, where((backward != backward) & (y0 == y1), y0, backward))
        inside = where((x == x0) | (last == 0), y0, where(x == x, line, x))
        return where(place == 0, left, where(x > xs[last], right, inside))

    return Operation("interp", (real, INT64, real, real, INT64, real, real), real, rule)
