"""The standard's functions that make arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._contexts.context import DeviceLike
from .._data.memory import Memory
from .._errors import show
from .._streams.scope import current_recording
from .._values.hints import TypeLike
from . import _dlpack
from ._core.array import Array, describe_array, new_array, routine
from ._core.assign import copied, filled
from ._core.device import Context, choose_context, deferred_work
from ._core.dtypes import BOOL, DOUBLES, INT64, NUMBERS, UINT64, DType, as_dtype, as_number, promote
from ._core.errors import ArrayTypeError, ArrayValueError
from ._core.nodes import Node, applied, computed, counter, elements, number
from ._core.operands import as_array, as_arrays, context_of, host_array, uploaded
from ._core.shapes import Shape, as_integer, as_shape
from ._core.table import operation
from ._core.traits import traits
from ._manipulation import broadcast_to, reshape, stack


@routine
def asarray(
    obj: Any, /, *, dtype: TypeLike | None = None, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An array of anything that NumPy makes one of. An `Array` or a `Memory` is shared, where that is possible."""
    if isinstance(obj, Memory):
        obj = _over_memory(obj, copy)
    if isinstance(obj, (list, tuple)) and (inner := _first_array(obj)) is not None:
        if copy is False:
            raise ArrayValueError("a sequence cannot become an array without a copy")
        device = inner.device if device is None else device
        return stack([asarray(one, dtype=dtype, device=device) for one in obj])
    context = obj.device if device is None and isinstance(obj, Array) else choose_context(device)
    wanted = None if dtype is None else as_dtype(dtype, context)
    if isinstance(obj, Array) and obj.device is context:
        if not copy and (wanted is None or wanted == obj.dtype):
            return obj
        if copy is False:
            raise ArrayValueError(f"{obj.dtype} cannot become {wanted} without a copy")
        return copied(obj, wanted)
    if copy is False:
        raise ArrayValueError(f"{show(obj)} cannot reach {context!r} without a copy")
    host = host_array(obj, wanted)
    if wanted is None:
        if host.dtype == object:
            raise ArrayTypeError(f"{show(obj)} holds something that is no number, or an integer beyond 64 bits")
        untyped = type(obj) in (*NUMBERS, list, tuple) and host.dtype in DOUBLES
        wanted = promote(context, host.dtype) if untyped else as_dtype(host.dtype, context)
    # A kernel can be recorded or fused, and an upload cannot.
    if type(obj) in NUMBERS and (current_recording() or deferred_work()):
        return filled(context, (), obj, wanted)
    return uploaded(context, host, wanted)


asarray.__module__ = "highlevel.array"  # A pickled array names it.


def _over_memory(memory: Memory, copy: bool | None) -> Array:
    dtype = as_dtype(memory.dtype, memory.context)
    if memory._offset % dtype.itemsize:
        if not copy:
            raise ArrayValueError(
                f"{memory!r} starts at byte {memory._offset}, inside an element, so it cannot be shared: give copy=True"
            )
        memory = memory.copy()
    x = describe_array(Array, memory.context, memory.shape, dtype)
    x._allocation, x._offset = memory._live(), memory._offset // dtype.itemsize
    return x


def _first_array(items: list[Any] | tuple[Any, ...]) -> Array | None:
    kinds = set(map(type, items))  # A long list of numbers is not walked in Python.
    if any(issubclass(kind, (Array, list, tuple)) for kind in kinds):
        for item in items:
            found = _first_array(item) if isinstance(item, (list, tuple)) else item
            if isinstance(found, Array):
                return found
    return None


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array of another library's. One of ours is shared, and one on the host is uploaded."""
    return asarray(_dlpack.imported(x, device, copy), device=device, copy=copy)


def _where_and_what(device: Any, dtype: Any, default: Any = float) -> tuple[Context, DType]:
    context = choose_context(device)
    return context, as_dtype(default if dtype is None else dtype, context)


def empty(shape: int | Shape, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """An array whose values are undefined."""
    context, dtype = _where_and_what(device, dtype)
    return new_array(context, as_shape(shape), dtype)


def full(shape: int | Shape, fill_value: Any, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """An array with one value everywhere."""
    if type(fill_value) not in NUMBERS and not isinstance(fill_value, (np.number, np.bool_)):
        return copied(broadcast_to(asarray(fill_value, dtype=dtype, device=device), as_shape(shape)))
    default: Any = float if isinstance(fill_value, float) else type(fill_value)
    if default is int:
        default = UINT64 if fill_value >= 2**63 else INT64
    context, dtype = _where_and_what(device, dtype, default)
    return filled(context, as_shape(shape), fill_value, dtype)


def zeros(shape: int | Shape, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """An array of zeros."""
    return full(shape, 0.0, dtype=dtype, device=device)


def ones(shape: int | Shape, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """An array of ones."""
    return full(shape, 1.0, dtype=dtype, device=device)


def _like(x: Array, dtype: Any, device: Any) -> dict[str, Any]:
    return {"dtype": x.dtype if dtype is None else dtype, "device": x.device if device is None else device}


def empty_like(x: Any, /, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """`empty` with the shape, dtype and device of `x`."""
    x = as_array(x)
    return empty(x.shape, **_like(x, dtype, device))


def full_like(x: Any, /, fill_value: Any, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """`full` with the shape, dtype and device of `x`."""
    x = as_array(x)
    return full(x.shape, fill_value, **_like(x, dtype, device))


def zeros_like(x: Any, /, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """`zeros` with the shape, dtype and device of `x`."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Any, /, *, dtype: TypeLike | None = None, device: DeviceLike = None) -> Array:
    """`ones` with the shape, dtype and device of `x`."""
    return full_like(x, 1, dtype=dtype, device=device)


def _python_number(value: Any, name: str, kinds: tuple[type, ...]) -> Any:
    if isinstance(value, (Array, np.ndarray, np.generic)) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, kinds):
        raise ArrayTypeError(f"{name} must be a {'' if complex in kinds else 'real '}number, not {show(value)}")
    return value


def _line(context: Context, start: Any, step: Any, dtype: DType) -> Node:
    """`start + step * i` at index i."""
    steps = applied(operation(context, "multiply", dtype, dtype), counter((1,)), number(step, dtype))
    return applied(operation(context, "add", dtype, dtype), steps, number(start, dtype))


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: TypeLike | None = None, device: DeviceLike = None
) -> Array:
    """The numbers from `start` up to but not including `stop`, `step` apart."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (_python_number(one, "each argument of arange", (int, float)) for one in given)
    whole = all(isinstance(one, int) for one in (start, stop, step))
    context, dtype = _where_and_what(device, dtype, INT64 if whole else float)
    if step == 0 or not (whole or math.isfinite((stop - start) / step)):
        raise ArrayValueError(f"arange cannot go from {start} to {stop} in steps of {step}")
    count = max(-((start - stop) // step) if whole else math.ceil((stop - start) / step), 0)
    if dtype == BOOL and count > 2:
        raise ArrayTypeError(f"a range of {count} values cannot be of dtype bool")
    if count == 0:
        return new_array(context, (0,), dtype)
    if dtype.kind in "biu":
        first = int(as_number(start, dtype).real)
        step = int(start + step) - first
        as_number(first + step * (count - 1), dtype)
        line = _line(context, first % 2**64, step % 2**64, UINT64)
    else:  # NumPy's step is the difference of its first two values.
        line = _line(context, start, (start + step) - start if count > 1 else 0, traits(context).real)
    return computed(context, (count,), line.to(dtype))


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: TypeLike | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`."""
    context = context_of([start, stop]) if device is None else choose_context(device)
    start, stop = (_python_number(one, "each end of linspace", (int, float, complex)) for one in (start, stop))
    (count,) = as_shape(as_integer(num, "num"))
    wide = promote(context, float, type(start + stop))
    dtype = wide if dtype is None else as_dtype(dtype, context)
    intervals = max(count - bool(endpoint), 1)
    line = _line(context, start, (stop - start) / intervals, wide)
    # The ends are exact, also where the step is not finite.
    for index, value in [(0, start), (intervals, stop)]:
        there = applied(operation(context, "equal", INT64, INT64), counter((1,)), number(index, INT64))
        line = applied(operation(context, "where", BOOL, wide, wide), there, number(value, wide), line)
    if dtype.kind in "iu" and wide.kind == "f":
        line = applied(operation(context, "floor", wide), line)
    return computed(context, (count,), line.to(dtype))


def _beside_diagonal(context: Context, comparison: str, shape: Shape, k: Any) -> Node:
    """Compare each element's diagonal, which is its column less its row, with k."""
    k = max(-shape[-2], min(as_integer(k, "k"), shape[-1]))
    diagonal = counter((0,) * (len(shape) - 2) + (-1, 1))
    return applied(operation(context, comparison, INT64, INT64), diagonal, number(k, INT64))


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: TypeLike | None = None, device: DeviceLike = None
) -> Array:
    """A matrix with ones on diagonal k, and zeros elsewhere."""
    context, dtype = _where_and_what(device, dtype)
    shape = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    return computed(context, shape, _beside_diagonal(context, "equal", shape, k).to(dtype))


def _triangle(x: Any, comparison: str, k: int) -> Array:
    x = as_array(x)
    if x.ndim < 2:
        raise ArrayValueError(f"a triangle needs a matrix or a stack of them, not shape {x.shape}")
    keep = _beside_diagonal(x.device, comparison, x.shape, k)
    choice = operation(x.device, "where", BOOL, x.dtype, x.dtype)
    return computed(x.device, x.shape, applied(choice, keep, elements(x), number(0, x.dtype)))


def tril(x: Any, /, *, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal k."""
    return _triangle(x, "less_equal", k)


def triu(x: Any, /, *, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal k."""
    return _triangle(x, "greater_equal", k)


def meshgrid(*arrays: Any, indexing: str = "xy") -> tuple[Array, ...]:
    """For each vector, its coordinate at every point of their grid."""
    if indexing not in ("xy", "ij"):
        raise ArrayValueError(f"indexing must be 'xy' or 'ij', not {show(indexing)}")
    vectors = [reshape(x, -1) for x in as_arrays(*arrays)]
    axes = list(range(len(vectors)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    shape = tuple(vectors[axis].size for axis in axes)
    return tuple(
        copied(x._view(shape, tuple(x._strides[0] * (other == axis) for other in range(len(axes))), x._offset))
        for x, axis in zip(vectors, axes, strict=True)
    )
