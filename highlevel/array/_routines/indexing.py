"""Reading and writing elements by indices and masks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy import index_exp, ndindex, s_

from ..._errors import show
from .._algorithms.compact import coordinates
from .._core.apply import apply
from .._core.array import Array, Scalar, context_of, scalar_if_no_axes
from .._core.assign import assign, check_out, converted, delivered, filled, fitted
from .._core.checks import refuse_where
from .._core.deferred import deferring
from .._core.dtypes import BOOL, INT64, NUMBERS, check_cast, promote
from .._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError
from .._core.operands import array_in, as_array, as_arrays, as_indices, as_operand, operand_type
from .._core.shapes import Shape, as_axis, as_order, as_shape, broadcast, c_strides
from .._core.table import FUNCTIONS
from .._core.views import flat, flat_or_along, stretched
from .._gather import along_axis, gather, taken
from .._ufuncs.calling import as_mask
from .creation import asarray
from .elementwise import maximum, minimum
from .joining import stack
from .ranges import arange
from .rearranging import resize
from .reshaping import broadcast_arrays
from .sums import cumsum

__all__ = [
    "choose",
    "compress",
    "copyto",
    "extract",
    "index_exp",
    "ix_",
    "ndenumerate",
    "ndindex",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "s_",
    "select",
    "take",
    "take_along_axis",
    "unravel_index",
]


def _in_range(indices: Array, length: int, mode: Any) -> Array:
    """Indices by the mode "wrap" or "clip"."""
    if mode not in ("wrap", "clip"):
        raise ArrayValueError(f"mode must be 'raise', 'wrap' or 'clip', not {show(mode)}")
    if length == 0 and indices.size:
        raise ArrayIndexError("an empty axis has no element for any index")
    indices = converted(indices, INT64)
    with deferring():
        return indices % length if mode == "wrap" else minimum(maximum(indices, 0), length - 1)


def take(a: Any, indices: Any, axis: int | None = None, out: Array | None = None, mode: str = "raise") -> Array:
    """The elements at some indices along an axis. With None they index the flattened array."""
    x, indices = as_indices(a, indices, "take")
    x, axis = flat_or_along(x, axis)
    if mode == "raise":
        found = x[(*(slice(None),) * axis, indices[...] if isinstance(indices, Scalar) else indices)]
    else:
        found = taken(x, _in_range(indices, x._shape[axis], mode), axis)
    return delivered(found, out, "unsafe")


def _lines(arr: Any, indices: Any, axis: int | None) -> tuple[Array, Array, int]:
    x, indices = as_arrays(arr, indices)
    if indices._dtype.kind not in "iu":
        raise ArrayIndexError(f"the indices must be integers, not {indices._dtype}")
    return (flat(x), indices, 0) if axis is None else (x, indices, as_axis(axis, x.ndim))


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    """For each line along an axis, its elements at the indices in the matching line of `indices`."""
    return gather(along_axis(*_lines(arr, indices, axis)))


def put_along_axis(arr: Array, indices: Any, values: Any, axis: int | None) -> None:
    """Write to the elements that `take_along_axis` reads."""
    x, indices, along = _lines(check_out(arr), indices, axis)
    along_axis(x, indices, along)  # It checks the shapes.
    if axis is None:
        arr.flat[indices] = stretched(fitted(array_in(x.device, values), indices.shape), indices.shape)
    else:
        lines = ix_(*[arange(n, device=x.device) for n in x.shape])
        x[(*lines[:along], indices, *lines[along + 1 :])] = values


def put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    """Write the values, repeated as needed, at some indices of the flattened array."""
    x, indices = as_indices(check_out(a), ind, "put")
    x.flat[flat(indices if mode == "raise" else _in_range(indices, x.size, mode))] = v


def _mask_and_values(a: Array, mask: Any, values: Any) -> tuple[Array, Array]:
    mask = converted(as_arrays(check_out(a), mask)[1], BOOL)
    if mask.size != a.size:
        raise ArrayValueError(f"the mask has {mask.size} elements, and the array {a.size}")
    if isinstance(values, (Array, np.ndarray)) and values.ndim:
        check_cast(values.dtype, a.dtype, "safe", "the array of values")
    return mask.reshape(a.shape), flat(asarray(values, a.dtype, device=a.device))


def putmask(a: Array, /, mask: Any, values: Any) -> None:
    """Where the mask is true, write the value that has the same flat index. The values repeat as needed."""
    mask, values = _mask_and_values(a, mask, values)
    if values.size:
        copyto(a, resize(values, a.shape), where=mask)


def place(arr: Array, mask: Any, vals: Any) -> None:
    """Where the mask is true, write the values one after the other. They repeat as needed."""
    mask, values = _mask_and_values(arr, mask, vals)
    if values.size == 0:
        refuse_where(mask, ArrayValueError("there are no values to place"))
    else:
        copyto(arr, taken(values, (cumsum(mask) - 1) % values.size).reshape(arr.shape), where=mask)


def copyto(dst: Array, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """Copy values to an array, where a mask is true."""
    context = context_of([check_out(dst), src, where])
    source, mask = as_operand(src, context, dst.dtype if casting == "unsafe" else None), as_mask(where, context)
    check_cast(operand_type(source), dst.dtype, casting, "the source")
    if mask is None:
        assign(dst, source)
        return
    mask = stretched(mask, dst.shape)
    source = (
        stretched(fitted(source, dst.shape), dst.shape)
        if isinstance(source, Array)
        else asarray(source, dst.dtype, device=context)
    )
    with deferring():
        assign(dst, apply(FUNCTIONS["where"], mask, converted(source, dst.dtype), dst))


def compress(condition: Any, a: Any, axis: int | None = None, out: Array | None = None) -> Array:
    """The slices along an axis for which a vector of conditions is true. It waits for their number."""
    mask, x = as_arrays(condition, a)
    if mask.ndim != 1:
        raise ArrayValueError(f"the condition must be a vector, not of shape {mask.shape}")
    return take(x, coordinates(mask)[0], axis, out)


def extract(condition: Any, arr: Any) -> Array:
    """The elements for which a condition is true, both flattened. It waits for their number."""
    mask, x = as_arrays(condition, arr)
    return compress(flat(mask), x)


def choose(a: Any, choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
    """At each position, the element of that one of the choices whose number stands there."""
    if not isinstance(choices, Array):
        if not len(choices):
            raise ArrayValueError("there must be at least one choice")
        a, *arrays = as_arrays(a, *choices)
        types = [type(one) if type(one) in NUMBERS else x.dtype for one, x in zip(choices, arrays, strict=True)]
        choices = stack(broadcast_arrays(*arrays), dtype=promote(a.device, *types), casting="unsafe")
    choices, numbers = as_indices(choices, a, "choose")
    count, shape = len(choices), broadcast(numbers.shape, choices.shape[1:])
    if mode == "raise":
        refuse_where((numbers < 0) | (numbers >= count), ArrayValueError(f"a choice is not in [0, {count})"))
    else:
        numbers = _in_range(numbers, count, mode)
    choices = choices[(slice(None), *(None,) * (len(shape) + 1 - choices.ndim))]
    return delivered(
        gather(along_axis(choices, stretched(numbers, (1, *shape)), 0, in_range=True))[0, ...], out, "unsafe"
    )


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    """At each position, the element of the first choice whose condition is true there, or else the default."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ArrayValueError(
            f"select needs as many choices as conditions, and at least one: {len(choicelist)} and {len(condlist)}"
        )
    context = context_of([*condlist, *choicelist, default])
    masks, values = (
        [array_in(context, one) for one in condlist],
        [as_operand(one, context) for one in (*choicelist, default)],
    )
    if any(mask.dtype != BOOL for mask in masks):
        raise ArrayTypeError("the conditions of select must hold booleans")
    dtype = promote(context, *map(operand_type, values))
    with deferring():
        result = converted(last, dtype) if isinstance(last := values.pop(), Array) else filled(context, (), last, dtype)
        for mask, value in zip(masks[::-1], values[::-1], strict=True):
            result = apply(FUNCTIONS["where"], mask, value, result)
    return result if result.ndim else result[...]


def ix_(*args: Any) -> tuple[Array, ...]:
    """Vectors of indices or masks, each along an axis of its own, so that together they index their whole grid."""
    lines = []
    for axis, (given, x) in enumerate(zip(args, as_arrays(*args), strict=True)):
        if x.ndim != 1:
            raise ArrayValueError(f"each index of ix_ must be a vector, not of shape {x.shape}")
        x = coordinates(x)[0] if x.dtype == BOOL else x if x.size or hasattr(given, "dtype") else converted(x, INT64)
        lines.append(x[(*(None,) * axis, slice(None), *(None,) * (len(args) - axis - 1))])
    return tuple(lines)


def _steps(shape: Shape, order: Any) -> Shape:
    if math.prod(shape) >> 63:
        raise ArrayValueError(f"an array of shape {shape} has too many elements for an index")
    return c_strides(shape) if as_order(order, "CF") == "C" else c_strides(shape[::-1])[::-1]


def ravel_multi_index(multi_index: Any, dims: Shape, mode: Any = "raise", order: str = "C") -> Array:
    """Flat indices of an index for each axis. The mode may be one for each axis."""
    shape, arrays = as_shape(dims), as_arrays(*multi_index)
    modes = list(mode) if isinstance(mode, (tuple, list)) else [mode] * len(shape)
    if not len(arrays) == len(modes) == len(shape):
        raise ArrayValueError(f"shape {shape} needs {len(shape)} indices and modes, not {len(arrays)} and {len(modes)}")
    total = filled(context_of(arrays), (), 0, INT64)
    for x, length, step, how in zip(arrays, shape, _steps(shape, order), modes, strict=True):
        x = converted(as_indices(x, x, "ravel_multi_index")[1], INT64)
        if how == "raise" or not length:
            refuse_where((x < 0) | (x >= length), ArrayValueError(f"an index is out of bounds for shape {shape}"))
        total = total + (x if how == "raise" else _in_range(x, length, how)) * step
    return scalar_if_no_axes(total)


def unravel_index(indices: Any, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """An index for each axis of some flat indices."""
    x, lengths = as_array(indices), as_shape(shape)
    x, steps = converted(as_indices(x, x, "unravel_index")[1], INT64), _steps(lengths, order)
    refuse_where((x < 0) | (x >= math.prod(lengths)), ArrayValueError(f"an index is out of bounds for shape {lengths}"))
    with deferring():
        return tuple(x // step % length for length, step in zip(lengths, steps, strict=True))


def ndenumerate(arr: Any) -> Iterator[tuple[Shape, Array]]:
    """Each index in C order, with its element."""
    x = as_array(arr)
    return ((index, x[index]) for index in np.ndindex(x.shape))
