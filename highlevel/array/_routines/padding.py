"""Padding an array at its edges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._errors import show
from .._core.array import Array, new_array, routines
from .._core.assign import assign, converted, filled
from .._core.deferred import deferring
from .._core.dtypes import INT64, UINT64, DType, as_number
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays, first_array, host_array
from .._core.repeating import repeatable
from .._core.shapes import as_axis, strides_in_order
from .._core.traits import traits
from .._core.views import stretched
from .arithmetic import where
from .creation import asarray
from .elementwise import isnan
from .ranges import arange, linspace
from .reshaping import moveaxis
from .sums import max as largest, min as smallest, sum

__all__ = ["pad"]

# Each mode's keyword and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {} for mode in ("edge", "empty", "wrap")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in ("maximum", "mean", "median", "minimum")},
}


@repeatable
def pad(array: Any, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any) -> Array:
    """A copy with more elements before and after each axis.

    The modes are "constant" (with `constant_values`), "edge", "linear_ramp" (`end_values`), "maximum", "mean", "median"
    and "minimum" (`stat_length`), "reflect" and "symmetric" (`reflect_type`), "wrap" and "empty". A function is called
    with each line, its two widths, its axis and `kwargs`, and fills the line's ends.
    """
    x = as_array(array)
    widths = _widths(pad_width, x.ndim)
    options = [] if callable(mode) else _options(x, widths, mode, kwargs)
    shape = tuple(before + length + after for length, (before, after) in zip(x._shape, widths, strict=True))
    strides = strides_in_order(shape, range(x.ndim)[::-1]) if x._is_fortran and not x._is_contiguous else None
    result = (
        filled(x._context, shape, 0, x._dtype, strides)
        if callable(mode)
        else new_array(x._context, shape, x._dtype, strides)
    )
    middle = [slice(before, before + length) for length, (before, _) in zip(x._shape, widths, strict=True)]
    assign(result[(*middle, ...)], x)
    for axis, (before, after) in enumerate(widths):
        if callable(mode):
            lines = moveaxis(result, axis, -1)
            for index in np.ndindex(lines._shape[:-1]):
                mode(lines[(*index, ...)], (before, after), axis, kwargs)
        elif mode != "empty" and (x.size or mode == "constant"):
            # The corners come from what the earlier axes have added. The start is the end of the reversed lines.
            lines = moveaxis(result[(..., *middle[axis + 1 :])], axis, 0)
            for side, option in zip((lines[: len(lines) - after][::-1], lines[before:]), options[axis], strict=True):
                if len(side) > x._shape[axis]:
                    _extend(side, x._shape[axis], mode, option)
    return result


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {as_axis(axis, ndim): _widths(width, 1)[0] for axis, width in pad_width.items()}
        return [by_axis.get(axis, [0, 0]) for axis in range(ndim)]
    if (host := host_array(pad_width)).dtype.kind not in "iu":
        raise ArrayTypeError(f"pad_width must hold integers, not {show(pad_width)}")
    return _counts(host, ndim, "pad_width")


def _counts(host: Any, ndim: int, name: str) -> list[list[int]]:
    if host.size and host.min() < 0:
        raise ArrayValueError(f"{name} must not be negative, and is {host.tolist()}")
    return _pairs(host, ndim, name).tolist()  # type: ignore[no-any-return]


def _pairs(values: Any, ndim: int, name: str) -> Any:
    """An array, on either side, with a row for each axis."""
    try:
        values = values.reshape(()) if values.size == 1 else values
        return stretched(values, (ndim, 2)) if isinstance(values, Array) else np.broadcast_to(values, (ndim, 2))
    except ValueError:
        raise ArrayValueError(
            f"{name} must be a number, a pair, or a pair for each of the {ndim} axes, not of shape {values.shape}"
        ) from None


def _options(x: Array, widths: list[list[int]], mode: Any, given: dict[str, Any]) -> Any:
    """What a mode's keyword says for both sides of each axis."""
    if not isinstance(mode, str) or mode not in _OPTIONS:
        raise ArrayValueError(f"mode must be a function or one of {', '.join(sorted(_OPTIONS))}, not {show(mode)}")
    if strange := set(given) - set(_OPTIONS[mode]):
        raise ArrayValueError(f"the mode {mode!r} takes no {', '.join(sorted(strange))}")
    for axis, length in enumerate(x._shape):
        if not length and any(widths[axis]) and mode not in ("constant", "empty"):
            raise ArrayValueError(f"axis {axis} is empty, so only the modes 'constant' and 'empty' can extend it")
    name, value = next(iter((_OPTIONS[mode] | given).items()), ("", None))
    if name == "reflect_type" and value not in ("even", "odd"):
        raise ArrayValueError(f"reflect_type must be 'even' or 'odd', not {show(value)}")
    if name in ("", "reflect_type") or (name == "stat_length" and value is None):
        return [(value, value)] * x.ndim
    if name != "stat_length" and first_array([value]) is not None:
        return _pairs(as_arrays(x, value)[1], x.ndim, name)
    if (host := host_array(value)).dtype.kind not in "biufc":
        raise ArrayTypeError(f"{name} must hold numbers, not {show(value)}")
    if name == "stat_length":
        lengths = _counts(np.round(host).astype(INT64), x.ndim, name)
        if x.size and mode in ("maximum", "minimum") and not all(map(all, lengths)):
            raise ArrayValueError(f"a stat_length of 0 leaves no elements for the {mode}")
        return lengths
    pairs = _pairs(host, x.ndim, name).tolist()
    return [[_constant(one, x._dtype) for one in pair] for pair in pairs] if mode == "constant" else pairs


def _constant(value: Any, dtype: DType) -> Any:
    """Programs pad unsigned integers with -1 for all bits, which NumPy allows."""
    if dtype.kind == "u" and isinstance(value, int):
        return value % (1 << 8 * dtype.itemsize)
    return as_number(value, dtype)


def _extend(lines: Array, length: int, mode: str, option: Any) -> None:
    """Fill what follows the first `length` elements along the first axis."""
    values, rest = lines[:length], lines[length:]
    if mode == "constant":
        assign(rest, option)
    elif mode == "edge" or (length == 1 and mode in ("reflect", "symmetric", "wrap")):
        assign(rest, values[-1:])
    elif mode == "linear_ramp":
        assign(rest[::-1], _ramp(option, values[-1, ...], len(rest)))
    elif mode in ("reflect", "symmetric", "wrap"):
        while length < len(lines):  # What is there doubles each time.
            source = lines[:length] if mode == "wrap" else lines[: length - (mode == "reflect")][::-1]
            source, edge = source[: len(lines) - length], lines[length - 1 : length]
            with deferring():
                assign(lines[length : length + len(source)], 2 * edge - source if option == "odd" else source)
            length += len(source)
    else:
        assign(rest, _STATISTICS[mode](values[::-1][:option]))


def _ramp(end: Any, edge: Array, count: int) -> Array:
    """From the outermost element inwards."""
    context = edge._context
    is_whole = end._dtype.kind in "iu" if isinstance(end, Array) else isinstance(end, int)
    if edge._dtype.kind in "iu" and is_whole and not traits(context).fp64:  # Single precision would round them.
        steps = arange(count, device=context)[(slice(None), *(None,) * edge.ndim)]
        step, rest = divmod(converted(edge, INT64) - (end := asarray(end, INT64, device=context)), count)
        return end + step * steps + rest * steps // count  # type: ignore[no-any-return]
    return linspace(as_arrays(edge, end)[1], edge, count, endpoint=False, dtype=edge._dtype)  # type: ignore[no-any-return]


def _mean(x: Array) -> Array:
    """That of integers is exact, and rounded to the nearest. A half goes to the even one."""
    if x._dtype.kind not in "iu":
        return routines.mean(x, 0)
    if not (count := len(x)):
        raise ArrayValueError("a stat_length of 0 gives NaN, which integers cannot hold")
    wide = INT64 if x._dtype.kind == "i" else UINT64
    with deferring():
        shares, rests = sum(converted(x, wide) // count, 0), sum(converted(x, wide) % count, 0)
    with deferring():
        return shares + rests // count + (2 * (rests % count) + (shares + rests // count) % 2 > count)


def _median(x: Array) -> Array:
    ordered, count = routines.sort(x, axis=0), len(x)
    middle = _mean(ordered[(count - 1) // 2 : count // 2 + 1])
    return where(isnan(ordered[-1]), ordered[-1], middle) if count and x._dtype.kind in "fc" else middle


_STATISTICS: dict[str, Callable[[Array], Array]] = {
    "maximum": lambda x: largest(x, 0),
    "minimum": lambda x: smallest(x, 0),
    "mean": _mean,
    "median": _median,
}
