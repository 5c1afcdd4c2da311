"""Joining arrays, and splitting them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, context_of, new_array
from .._core.assign import assign, check_out, copied
from .._core.dtypes import NUMBERS, as_dtype, check_cast, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.operands import as_array, as_arrays
from .._core.repeating import repeatable
from .._core.shapes import as_axis, as_integers, strides_like
from .._core.views import flat, section
from .creation import asarray
from .ranges import range_of
from .reshaping import atleast_3d, expand_dims, moveaxis, ndim, with_at_least

__all__ = [
    "append",
    "array_split",
    "block",
    "c_",
    "column_stack",
    "concat",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "r_",
    "row_stack",
    "split",
    "stack",
    "vsplit",
    "vstack",
]


def _several(arrays: Any) -> list[Array]:
    if not hasattr(arrays, "__getitem__") or isinstance(arrays, (str, dict)):
        raise ArrayTypeError(f"the arrays to be joined must be a list or a tuple, not {show(arrays)}")
    if not len(arrays):
        raise ArrayValueError("joining needs at least one array")
    return as_arrays(*arrays)


@repeatable
def concatenate(
    arrays: Sequence[Any] | Array,
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: TypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """The arrays joined along an axis. With None they are flattened first."""
    parts = _several(arrays)
    if axis is None:
        parts, axis = list(map(flat, parts)), 0
    first, context = parts[0], context_of([parts[0], out])
    if not first.ndim:
        if getattr(axis, "ndim", 0):
            raise ArrayTypeError("the second argument is the axis: give the arrays together, as concatenate([a, b])")
        raise ArrayValueError("arrays with no axes cannot be joined along one: stack them")
    axis = as_axis(axis, first.ndim)
    before, after = first._shape[:axis], first._shape[axis + 1 :]
    for part in parts:
        if (part.ndim, part._shape[:axis], part._shape[axis + 1 :]) != (first.ndim, before, after):
            raise ArrayValueError(f"shapes {first._shape} and {part._shape} cannot be joined along axis {axis}")
    shape, dtypes = (*before, sum(part._shape[axis] for part in parts), *after), {part._dtype for part in parts}
    if out is None:
        strides = None if first._is_contiguous else strides_like(shape, [part._strides for part in parts])
        result = new_array(
            context, shape, promote(context, *dtypes) if dtype is None else as_dtype(dtype, context), strides
        )
    elif dtype is None:
        result = check_out(out, shape)
        parts = [copied(part) if part._allocation is result._allocation else part for part in parts]
    else:
        raise ArrayTypeError("give out or dtype, not both")
    for given in dtypes:
        check_cast(given, result._dtype, casting, "an array to be joined")
    start = 0
    for part in parts:
        assign(section(result, axis, start, part._shape[axis]), part)
        start += part._shape[axis]
    return result


concat = concatenate


@repeatable
def stack(
    arrays: Sequence[Any] | Array,
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: TypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape joined along a new axis."""
    parts = _several(arrays)
    for part in parts:
        if part._shape != parts[0]._shape:
            raise ArrayValueError(f"arrays of shapes {parts[0]._shape} and {part._shape} cannot be stacked")
    axis = as_axis(axis, parts[0].ndim + 1)
    lifted = [expand_dims(part, axis) if part._shape else Array._view(part, (1,), (0,), part._offset) for part in parts]
    return concatenate(lifted, axis, out, dtype=dtype, casting=casting)


@repeatable
def vstack(tup: Sequence[Any] | Array, *, dtype: TypeLike | None = None, casting: str = "same_kind") -> Array:
    """The arrays one below the other. Vectors are rows."""
    return concatenate([with_at_least(2, x) for x in _several(tup)], dtype=dtype, casting=casting)


row_stack = vstack


@repeatable
def hstack(tup: Sequence[Any] | Array, *, dtype: TypeLike | None = None, casting: str = "same_kind") -> Array:
    """The arrays side by side. Vectors make one longer vector."""
    parts = [with_at_least(1, x) for x in _several(tup)]
    return concatenate(parts, min(parts[0].ndim - 1, 1), dtype=dtype, casting=casting)


@repeatable
def dstack(tup: Sequence[Any] | Array) -> Array:
    """The arrays joined along the third axis."""
    return concatenate([atleast_3d(x) for x in _several(tup)], 2)


@repeatable
def column_stack(tup: Sequence[Any] | Array) -> Array:
    """The arrays side by side. Vectors are columns."""
    return concatenate([x if x.ndim > 1 else with_at_least(2, x).T for x in _several(tup)], 1)


def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """A new array with the values after those of another. With None both are flattened first."""
    return concatenate((arr, values), axis)


def block(arrays: Any) -> Array:
    """Nested lists of arrays as one. The innermost lists are joined along the last axis, and so on outwards."""
    leaves: list[tuple[int, Any]] = []

    def visit(item: Any, depth: int) -> None:
        if isinstance(item, tuple):
            raise ArrayTypeError("block takes nested lists, and a tuple would be ambiguous")
        if not isinstance(item, list):
            leaves.append((depth, item))
        elif not item:
            raise ArrayValueError("no list of blocks may be empty")
        for one in item if isinstance(item, list) else ():
            visit(one, depth + 1)

    visit(arrays, 0)
    if len(depths := {depth for depth, _ in leaves}) > 1:
        raise ArrayValueError(f"the blocks are nested to different depths: {sorted(depths)}")
    parts = as_arrays(*[leaf for _, leaf in leaves])
    rank, coming = max(*depths, *[part.ndim for part in parts]), iter(parts)

    def joined(item: Any, left: int) -> Array:
        return (
            concatenate([joined(one, left - 1) for one in item], -left) if left else with_at_least(rank, next(coming))
        )

    return joined(arrays, *depths) if isinstance(arrays, list) else copied(parts[0])


class _Joiner:
    def __init__(self, axis: int, rank: int, place: int, summary: str) -> None:
        self._defaults, self.__doc__ = (axis, rank, place), summary

    def __getitem__(self, key: Any) -> Array:
        items, settings = list(key) if isinstance(key, tuple) else [key], self._defaults
        if items and isinstance(items[0], str):
            try:
                given = [int(word) for word in items.pop(0).split(",")]
            except ValueError:
                raise ArrayValueError(
                    f"a directive is 'axis', 'axis,ndmin' or 'axis,ndmin,place', not {show(key)}"
                ) from None
            settings = (*given, *settings[len(given) :])  # type: ignore[assignment]
        axis, rank, place = settings[:3]
        parts = as_arrays(*[range_of(item) if isinstance(item, slice) else item for item in items])
        # Python's numbers adapt to the arrays.
        types = [type(item) if type(item) in NUMBERS else part.dtype for item, part in zip(items, parts, strict=True)]
        dtype = promote(context := context_of(parts), *types)
        for index, (item, part) in enumerate(zip(items, parts, strict=True)):
            part = asarray(item if type(item) in NUMBERS else part, dtype, device=context)
            own, spare = part.ndim, rank - part.ndim
            parts[index] = with_at_least(rank, part)
            if spare > 0 and own:  # Its own axes start at `place`.
                first = place if place >= 0 else place + spare + 1
                parts[index] = moveaxis(parts[index], tuple(range(spare, rank)), tuple(range(first, first + own)))
        return concatenate(parts, axis)


r_ = _Joiner(0, 1, -1, "Indexed with arrays, numbers and slices, it joins them along the first axis.")
c_ = _Joiner(-1, 2, 0, "Indexed with arrays and slices, it joins them along the last axis. Vectors are columns.")


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of the parts between some indices along an axis, or of so many parts of nearly one length."""
    x = as_array(ary)
    length = x._shape[axis := as_axis(axis, x.ndim)]
    if ndim(indices_or_sections):
        bounds = [0, *as_integers(indices_or_sections, "an index"), length]
    elif (count := int(indices_or_sections)) > 0:
        bounds = [i * (length // count) + min(i, length % count) for i in range(count + 1)]
    else:
        raise ArrayValueError(f"the number of sections must be above 0, not {count}")
    return [x[(*(slice(None),) * axis, slice(*ends))] for ends in itertools.pairwise(bounds)]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """`array_split`, but a number of sections must divide the axis."""
    parts = array_split(ary, indices_or_sections, axis)
    if not ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ArrayValueError(f"{len(parts)} sections do not divide axis {axis} equally")
    return parts


def _split(ary: Any, indices_or_sections: Any, axis: int, least: int) -> list[Array]:
    if (x := as_array(ary)).ndim < least:
        raise ArrayValueError(f"this split needs at least {least} axes, not shape {x.shape}")
    return split(x, indices_or_sections, min(axis, x.ndim - 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` into rows."""
    return _split(ary, indices_or_sections, 0, 2)


def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` into columns, or of a vector."""
    return _split(ary, indices_or_sections, 1, 1)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return _split(ary, indices_or_sections, 2, 3)
