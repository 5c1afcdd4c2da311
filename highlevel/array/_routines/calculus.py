"""Differences, derivatives and integrals of samples."""

from __future__ import annotations

import math
from typing import Any

from ..._errors import show
from .._core.array import Array, Axes, context_of, new_array
from .._core.assign import assign, converted, copied, strides_for
from .._core.deferred import deferring
from .._core.dtypes import INT64, check_cast, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays, as_operand, operand_type
from .._core.repeating import repeatable
from .._core.shapes import as_axes, as_axis, as_integer
from .._core.traits import traits
from .._core.views import flat, section, stretched
from .arithmetic import where
from .elementwise import not_equal, subtract
from .joining import concatenate
from .reshaping import moveaxis
from .sums import all, cumsum, sum

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


@repeatable
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences of neighbours along an axis, taken n times."""
    x, n = as_array(a), as_integer(n, "n")
    if n < 0:
        raise ArrayValueError(f"the order n must not be negative, and is {n}")
    if n == 0:
        return x
    axis = as_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x._shape[:axis], 1, *x._shape[axis + 1 :])
        parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
        x = concatenate([part if part.ndim else stretched(part, edge) for part in parts], axis)
    difference = not_equal if x._dtype.kind == "b" else subtract
    for _ in range(min(n, x._shape[axis] + 1)):
        x = difference(*_neighbours(x, axis))
    return x


def _neighbours(x: Array, axis: int) -> tuple[Array, Array]:
    """Views of all but the first elements along an axis, and of all but the last."""
    length = max(x._shape[axis] - 1, 0)
    return section(x, axis, 1, length), section(x, axis, 0, length)


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """The differences of neighbours in the flattened array, with some values before and after them."""
    x, before, after = (flat(one) if isinstance(one, Array) else one for one in _arrays_or_none(ary, to_begin, to_end))
    for name, ends in (("to_begin", before), ("to_end", after)):
        if ends is not None:
            check_cast(ends._dtype, x._dtype, "same_kind", name)
    parts = [part for part in (before, subtract(*_neighbours(x, 0)), after) if part is not None]
    return parts[0] if len(parts) == 1 else concatenate(parts, dtype=x._dtype)


def _arrays_or_none(first: Any, *others: Any) -> list[Any]:
    arrays = iter(as_arrays(first, *[one for one in others if one is not None]))
    return [next(arrays), *(None if one is None else next(arrays) for one in others)]


def gradient(f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each axis, by central differences, and by one-sided ones at the ends.

    `varargs` are one spacing for all axes, or for each axis a spacing or the coordinates.
    """
    context = context_of([f, *varargs])
    x = f if isinstance(f, Array) else as_arrays(f, *[one for one in varargs if isinstance(one, Array)])[0]
    axes, spacings = as_axes(axis, x.ndim), [as_operand(one, context) for one in varargs] or [1.0]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise ArrayTypeError(f"gradient needs one spacing, or one for each of {len(axes)} axes, not {len(spacings)}")
    if edge_order not in (1, 2):
        raise ArrayValueError(f"edge_order must be 1 or 2, not {show(edge_order)}")
    for along, spacing in zip(axes, spacings, strict=True):
        if getattr(spacing, "shape", ()) not in ((), (x._shape[along],)):
            raise ArrayValueError(f"coordinates of shape {spacing.shape} do not fit axis {along} of shape {x.shape}")
        if x._shape[along] <= edge_order:
            raise ArrayValueError(f"gradient needs {edge_order + 1} elements along axis {along} of shape {x.shape}")
    if x._dtype.kind == "b" and axes:
        raise ArrayTypeError("booleans have no gradient: convert them with astype()")
    results = [_derivative(x, along, spacing, edge_order) for along, spacing in zip(axes, spacings, strict=True)]
    return results[0] if len(results) == 1 else tuple(results)


def _derivative(x: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    dtype = x._dtype if x._dtype.kind in "fc" else traits(x._context).real
    result = new_array(x._context, x._shape, dtype, strides_for(x, "K"))
    f, slopes = moveaxis(x, axis, -1), moveaxis(result, axis, -1)
    steps, is_even = None, None
    if getattr(spacing, "ndim", 0):
        is_whole = spacing._dtype.kind in "biu"
        steps = converted(diff(converted(spacing, INT64)), traits(x._context).real) if is_whole else diff(spacing)
        is_even, spacing = all(steps == steps[:1]), steps[:1]

    def at(start: int | None, stop: int | None) -> Array:
        return converted(f[..., start:stop], dtype)

    def inside() -> Any:
        central = (at(2, None) - at(None, -2)) / (2.0 * spacing)
        if steps is None:
            return central
        # Even steps give the middle sample no weight, so a NaN there must not reach the result.
        left, right = steps[:-1], steps[1:]
        forward, backward = (at(2, None) - at(1, -1)) / right, (at(1, -1) - at(None, -2)) / left
        return where(is_even, central, (forward * left + backward * right) / (left + right))

    def end(line: Array, widths: Any) -> Any:
        """At the start of the line, from the slope of its first interval and the change to that of the second."""
        near, far = (widths[:1], widths[1:2]) if steps is not None else (widths, widths)
        first, second, third = (converted(line[..., index : index + 1], dtype) for index in range(3))
        slope = (second - first) / near
        return slope if edge_order == 1 else slope - ((third - second) / far - slope) * near / (near + far)

    with deferring():
        assign(slopes[..., 1:-1], inside())
    with deferring():
        assign(slopes[..., :1], end(f, spacing if steps is None else steps))
        # A minus sign alone would make -0.0 of a level end.
        assign(slopes[..., -1:], 0 - end(f[..., ::-1], spacing if steps is None else steps[::-1]))
    return result


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, of samples at the points `x` or else `dx` apart."""
    values, points = _arrays_or_none(y, x)
    along = as_axis(axis, values.ndim)
    if points is not None and points.ndim == 1:
        dx = diff(points)[(slice(None), *(None,) * (values.ndim - along - 1))]
    elif points is not None:
        dx = diff(points, axis=axis)
    later, earlier = _neighbours(values, along)
    with deferring():
        return sum((later + earlier) * as_operand(dx, values._context) / 2.0, axis)


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Array:
    """Add whole periods so that no jump between neighbours is larger than `discont`, by default half a period."""
    x = as_array(p)
    axis, period = as_axis(axis, x.ndim), as_operand(period, x._context)
    dtype, length = promote(x._context, x._dtype, operand_type(period)), max(x._shape[axis] - 1, 0)
    half = period // 2 if dtype.kind in "iu" else period / 2

    def corrections() -> Any:
        jumps = diff(x, axis=axis)
        low = -half
        least = (jumps - low) % period + low
        # A jump of just half a period keeps its direction.
        is_half = (least == low) & (jumps > 0) & (period % 2 == 0 if dtype.kind in "iu" else True)
        return where(abs(jumps) < (period / 2 if discont is None else discont), 0, where(is_half, half, least) - jumps)

    with deferring():
        totals = cumsum(corrections(), axis)
    result = copied(x, dtype, "K")
    with deferring():
        assign(section(result, axis, 1, length), section(x, axis, 1, length) + totals)
    return result
