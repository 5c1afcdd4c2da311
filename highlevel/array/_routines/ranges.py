"""Evenly spaced numbers, and grids of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._contexts.context import DeviceLike
from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, context_of, new_array
from .._core.assign import assign, converted, copied
from .._core.checks import refuse_where
from .._core.device import Context, choose_context
from .._core.dtypes import BOOL, INT64, NUMBERS, UINT64, DType, as_dtype, as_number, promote
from .._core.errors import ArrayTypeError, ArrayValueError, ZeroStepError
from .._core.nodes import Node, computed, counter, evaluated, number
from .._core.operands import as_arrays, as_operand, operand_type
from .._core.repeating import repeatable
from .._core.shapes import Shape, as_integer, as_shape
from .._core.traits import traits
from .._core.views import flat
from .creation import asarray, context_and_dtype
from .elementwise import floor, log10, power, sign
from .reshaping import broadcast_arrays, expand_dims, moveaxis

__all__ = ["arange", "geomspace", "indices", "linspace", "logspace", "meshgrid", "mgrid", "ogrid"]


def _real_number(value: Any) -> int | float:
    if isinstance(value, (Array, np.ndarray, np.generic)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (int, float)):
        raise ArrayTypeError(f"each argument of arange must be a real number, not {show(value)}")
    return value


def _line(context: Context, start: Any, step: Any, dtype: DType) -> Node:
    """`start + step * i` at index i."""
    steps = evaluated(context, "multiply", counter((1,)).to(dtype), number(step, dtype))
    return evaluated(context, "add", steps, number(start, dtype))


@repeatable
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: TypeLike | None = None,
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """The numbers from `start` up to but not including `stop`, `step` apart. One number alone is `stop`."""
    given = (0, start) if stop is None else (0 if start is None else start, stop)
    if device is None and like is None:
        device = context_of([start, stop, step])
    start, stop, step = map(_real_number, (*given, 1 if step is None else step))
    whole = all(isinstance(one, int) for one in (start, stop, step))
    context, dtype = context_and_dtype(device, like, dtype, INT64 if whole else float)
    if step == 0:
        raise ZeroStepError(f"arange cannot go from {start} to {stop} in steps of 0")
    if not (whole or math.isfinite((stop - start) / step)):
        raise ArrayValueError(f"arange cannot go from {start} to {stop} in steps of {step}")
    count = max(-((start - stop) // step) if whole else math.ceil((stop - start) / step), 0)
    if dtype == BOOL and count > 2:
        raise ArrayTypeError(f"a range of {count} values cannot be of dtype bool")
    if count == 0:
        return new_array(context, (0,), dtype)
    if dtype.kind in "biu":  # As in NumPy, only the first two values must fit, and later ones wrap.
        first = int(as_number(start, dtype).real)
        step = int(as_number(start + step, dtype).real) - first if count > 1 else 0
        line = _line(context, first % 2**64, step % 2**64, UINT64)
    else:  # NumPy's step is the difference of its first two values.
        line = _line(context, start, (start + step) - start if count > 1 else 0, traits(context).real)
    return computed(context, (count,), line.to(dtype))


@repeatable
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: TypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`, which may be arrays. With `retstep`, also the step."""
    context = context_of([start, stop]) if device is None else choose_context(device)
    start, stop, (count,) = as_operand(start, context), as_operand(stop, context), as_shape(as_integer(num, "num"))
    wide = promote(context, float, operand_type(start), operand_type(stop))
    dtype, intervals = wide if dtype is None else as_dtype(dtype, context), count - bool(endpoint)
    if isinstance(start, Array) or isinstance(stop, Array):
        start, stop = (asarray(one, wide, device=context) for one in (start, stop))
        step = (stop - start) / max(intervals, 1)
        values = expand_dims(arange(count, dtype=wide, device=context), tuple(range(1, step.ndim + 1))) * step + start
        if endpoint and count > 1:
            values[-1] = stop
        values = converted(floor(values) if dtype.kind in "iu" and wide.kind == "f" else values, dtype)
    else:
        start, stop = (one if type(one) in NUMBERS else one.item() for one in (start, stop))
        step = wide.type((stop - start) / max(intervals, 1))
        values = computed(context, (count,), _spaced(context, start, stop, max(intervals, 1), wide, dtype).to(dtype))
    values = moveaxis(values, 0, axis) if axis != 0 else values
    if not retstep:
        return values
    return values, math.nan if intervals <= 0 else step if isinstance(step, Array) else asarray(step, device=context)[
        ()
    ]


def _spaced(context: Context, start: Any, stop: Any, intervals: int, wide: DType, dtype: DType) -> Node:
    index, is_whole = counter((1,)), dtype.kind in "iu" and wide.kind == "f"
    if is_whole and not traits(context).fp64 and float(start).is_integer() and float(stop).is_integer():
        # Single precision would round such integers.
        step, rest = divmod(int(stop) - int(start), intervals)
        share = evaluated(context, "floor_divide", _line(context, 0, rest, UINT64), number(intervals, UINT64))
        return evaluated(context, "add", _line(context, int(start) % 2**64, step % 2**64, UINT64), share)
    line = _line(context, start, (stop - start) / intervals, wide)
    for place, value in [(0, start), (intervals, stop)]:  # The ends are exact, also where the step is not finite.
        line = evaluated(
            context, "where", evaluated(context, "equal", index, number(place, INT64)), number(value, wide), line
        )
    return evaluated(context, "floor", line) if is_whole else line


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: TypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    if np.ndim(base):
        start, stop, base = broadcast_arrays(start, stop, base)
        base = expand_dims(base, axis)
    powers: Array = power(base, linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else powers.astype(dtype, copy=False)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: TypeLike | None = None, axis: int = 0
) -> Array:
    """`num` numbers from `start` to `stop`, each the same multiple of the one before."""
    start, stop = as_arrays(start, stop)
    refuse_where((start == 0) | (stop == 0), ArrayValueError("a geometric sequence cannot include zero"))
    context = start.device
    wanted = None if dtype is None else as_dtype(dtype, context)
    wide = promote(context, start.dtype, stop.dtype, traits(context).real, *[wanted] * (wanted is not None))  # type: ignore[arg-type]
    start, stop = converted(start, wide), converted(stop, wide)
    direction = sign(start)  # Turned to the positive axis, the start has a real logarithm.
    values = logspace(log10(start / direction), log10(stop / direction), num, endpoint) * direction
    values[:1] = start
    if endpoint and num > 1:
        values[-1] = stop
    return converted(moveaxis(values, 0, axis), wanted or wide)


def _along_axes(vectors: list[Array], axes: list[int]) -> list[Array]:
    """Each vector as a view along its own axis."""
    return [
        flat(x)[tuple(slice(None) if other == axis else None for other in range(len(axes)))]
        for x, axis in zip(vectors, axes, strict=True)
    ]


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    """For each vector, its coordinate at every point of their grid. `sparse` leaves the repeats to broadcasting."""
    if indexing not in ("xy", "ij"):
        raise ArrayValueError(f"indexing must be 'xy' or 'ij', not {show(indexing)}")
    axes = list(range(len(xi)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    lines = _along_axes(as_arrays(*xi), axes)
    return tuple(copied(x) if copy else x for x in (lines if sparse else broadcast_arrays(*lines)))


def indices(dimensions: Shape, dtype: TypeLike = int, sparse: bool = False, *, device: DeviceLike = None) -> Any:
    """For each axis of a shape, the index on it of every element."""
    context, dtype = context_and_dtype(device, None, dtype)
    return _grid(
        context, [converted(arange(n, device=context), dtype) for n in as_shape(tuple(dimensions))], dtype, sparse
    )


def _grid(context: Context, vectors: list[Array], dtype: DType, sparse: bool) -> Any:
    lines = _along_axes(vectors, list(range(len(vectors))))
    if sparse:
        return tuple(converted(line, dtype) for line in lines)
    grid = new_array(context, (len(vectors), *(x.size for x in vectors)), dtype)
    for axis, line in enumerate(lines):
        assign(grid[axis], line)
    return grid


def range_of(item: slice) -> Array:
    """The numbers of a slice. An imaginary step is their count, and then the end is among them."""
    start, step = 0 if item.start is None else item.start, 1 if item.step is None else item.step
    if isinstance(step, (complex, np.complexfloating)):
        return linspace(start, item.stop, int(abs(complex(step))))  # type: ignore[no-any-return]
    return arange(start, item.stop, step)


class _SliceGrid:
    def __init__(self, sparse: bool, summary: str) -> None:
        self.sparse, self.__doc__ = sparse, summary

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return range_of(key)
        if not isinstance(key, tuple) or not all(isinstance(item, slice) for item in key):
            raise ArrayTypeError(f"a grid is indexed with slices, not {show(key)}")
        context = context_of(vectors := list(map(range_of, key)))
        return _grid(context, vectors, promote(context, int, *[x.dtype for x in vectors]), self.sparse)


mgrid = _SliceGrid(False, "Indexed with slices, it gives each one's numbers at every point of their grid.")
ogrid = _SliceGrid(True, "Indexed with slices, it gives each one's numbers along an axis of its own.")
