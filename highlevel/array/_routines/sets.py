"""Distinct elements, and membership. Values come sorted, and the two zeros are one. All but `isin` wait for a size."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._errors import show
from .._algorithms.compact import compress, coordinates
from .._algorithms.search import search, would_round
from .._core.array import Array, HostArray, context_of, new_array
from .._core.assign import assign, converted, filled, owning
from .._core.deferred import deferring
from .._core.dtypes import BOOL, INT64, UINT64, DType, promote
from .._core.errors import ArrayOverflowError, ArrayValueError
from .._core.operands import array_in, as_array, as_arrays
from .._core.shapes import as_axis
from .._core.splitting import split
from .._core.views import flat
from .._gather import along_axis, taken
from .._scatter import scatter
from .elementwise import equal
from .joining import concatenate
from .ranges import arange
from .reshaping import moveaxis
from .searching import comparable
from .sorting import order_by, sorted_rows
from .sums import any, cumsum

__all__ = [
    "intersect1d",
    "isin",
    "setdiff1d",
    "setxor1d",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

_MOST_KEYS = 8  # for which slices are sorted key by key


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or the distinct slices along an axis. They are sorted, also where `sorted` leaves it open.

    It can add where each occurs first, the indices that give `ar` again, and how often each occurs.
    """
    x = as_array(ar)
    along = 0 if axis is None else as_axis(axis, x.ndim)
    if axis is None or x.ndim == 1:
        ordered, *more = sorted_rows(flat(x), with_indices=bool(return_index or return_inverse))
        firsts, shape = _firsts(ordered, equal_nan), x.shape
        results = [compress(ordered, firsts)]
    else:
        order, firsts = _sorted_slices(moveaxis(x, along, 0))
        results, more, shape = [taken(x, compress(order, firsts), along)], [order], order.shape
    if return_index:
        results.append(compress(more[0], firsts))
    if return_inverse:
        results.append(owning(_numbered(firsts, more[0]), shape))
    if return_counts:
        results.append(_counts(firsts))
    return tuple(results) if len(results) > 1 else results[0]


def unique_values(x: Any) -> Array:
    """The distinct elements. Here and in the rest of this family, each NaN is one of its own."""
    return unique(x, equal_nan=False)  # type: ignore[no-any-return]


def unique_counts(x: Any) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any) -> UniqueInverseResult:
    """The distinct elements, and the indices into them that give `x` again."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Any) -> UniqueAllResult:
    """The distinct elements, where each occurs first, the indices that give `x` again, and how often each occurs."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def _firsts(ordered: Array, equal_nan: bool) -> Array:
    """Which elements of sorted rows differ from the one before."""
    firsts, earlier, later = new_array(ordered.device, ordered.shape, BOOL), ordered[..., :-1], ordered[..., 1:]
    assign(firsts[..., :1], True)
    joins_nans = equal_nan and ordered.dtype.kind in "fc"  # After a NaN there are only NaNs.
    with deferring():
        assign(firsts[..., 1:], (later != earlier) & (earlier == earlier) if joins_nans else later != earlier)
    return firsts


def _counts(firsts: Array) -> Array:
    (starts,) = coordinates(firsts)
    ends = filled(firsts.device, starts.shape, firsts.size, INT64)
    assign(ends[:-1], starts[1:])
    return ends - starts


def _numbered(firsts: Array, order: Array) -> Array:
    """For each element of the rows before their sort, how many distinct ones are smaller."""
    numbers = new_array(order.device, order.shape, INT64)
    scatter(along_axis(numbers, order, order.ndim - 1, in_range=True), cumsum(firsts, -1) - 1, numbers)
    return numbers


def _sorted_slices(x: Array) -> tuple[Array, Array]:
    """The indices that sort the slices along the first axis, and which in that order differ from the one before."""
    n = len(x)
    rows = x.reshape(n, math.prod(x.shape[1:]))
    keys = rows.T
    while len(keys) > _MOST_KEYS and 0 < n < 1 << 31:  # Two keys become one, so that launches stay few.
        ordered, order = sorted_rows(keys, with_indices=True)
        numbers = _numbered(_firsts(ordered, True), order)
        keys = numbers[::2] * n
        keys[: len(numbers) // 2] += numbers[1::2]
    order = order_by(list(keys)[::-1]) if rows.size else arange(n, device=x.device)
    ordered, firsts = taken(rows, order), filled(x.device, (n,), True, BOOL)
    with deferring():
        assign(firsts[1:], any(ordered[1:] != ordered[:-1], 1))
    return order, firsts


def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> Array:
    """For each element, whether `test_elements` has an equal one. `assume_unique` and `kind` never change that."""
    if kind not in (None, "sort", "table"):
        raise ArrayValueError(f"kind must be None, 'sort' or 'table', not {show(kind)}")
    wanted, known = comparable(context_of([element, test_elements]), element, test_elements)
    if kind == "table" and not {wanted.dtype.kind, known.dtype.kind} <= set("biu"):
        raise ArrayValueError(f"the kind 'table' is for booleans and integers, not {wanted.dtype} and {known.dtype}")
    with deferring():
        return owning(~_among(wanted, known) if invert else _among(wanted, known), wanted.shape)


def _among(wanted: Array | HostArray, known: Array | HostArray) -> Array:
    """It has one axis. The two are `comparable`."""
    if not isinstance(known, Array):
        assert isinstance(wanted, Array)
        whole, _, side = split(known, wanted.dtype)
        if known.size == 1:  # A number needs no upload, and so can be recorded.
            return equal(flat(wanted), known.item())
        return _among(wanted, array_in(wanted.device, whole[side == 0]))
    if not isinstance(wanted, Array):
        whole, _, side = split(wanted, known.dtype)
        return _among(array_in(known.device, whole), known) & flat(array_in(known.device, side == 0))
    wanted, known, context = flat(wanted), flat(known), wanted.device
    if _are_of_both_signs(wanted, known):  # Equal bits are equal values unless the top one is set.
        bits = converted(wanted, INT64)
        return _among(bits, converted(known, INT64)) & (bits >= 0)
    if known.size == 0:
        return filled(context, wanted.shape, False, BOOL)
    if would_round(context, wanted.dtype, known.dtype):
        ordered = sorted_rows(known)[0]
        return search(ordered, wanted, False) != search(ordered, wanted, True)
    if known.size == 1:
        return wanted == known
    if wanted.size == 1:
        return any(wanted == known, keepdims=True)
    ordered = sorted_rows(known)[0]
    return taken(ordered, search(ordered[:-1], wanted, False)) == wanted


def _are_of_both_signs(a: Array, b: Array) -> bool:
    """Whether both have integers, and no dtype of integers holds the two."""
    return {a.dtype.kind, b.dtype.kind} == {"i", "u"} and UINT64 in (a.dtype, b.dtype)


def _joined(a: Array, b: Array) -> Array:
    """The elements of both. In place of single precision, integers get a dtype that holds those that there are."""
    if not (_are_of_both_signs(a, b) and would_round(a.device, a.dtype, b.dtype)):
        return concatenate([a, b], None)
    signed, unsigned = (a, b) if a.dtype.kind == "i" else (b, a)
    is_large = bool(any(unsigned >= 1 << 63))
    if is_large and any(signed < 0):
        raise ArrayOverflowError(
            f"no dtype of {a.device.device.name} holds both negative integers and those from 2**63 on"
        )
    return concatenate([a, b], None, dtype=UINT64 if is_large else INT64, casting="unsafe")


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The distinct elements that both have, and with `return_indices` where each occurs first in either."""
    context = context_of([ar1, ar2])
    a, b = comparable(context, ar1, ar2)
    is_exact = _are_of_both_signs(a, b) and would_round(context, a.dtype, b.dtype)
    dtype = INT64 if is_exact else promote(context, a.dtype, b.dtype)
    if not isinstance(a, Array) or not isinstance(b, Array):
        return _intersect_doubles(a, b, dtype, return_indices)
    values, *places = unique(a, True) if return_indices else [unique(a)]
    in_both = _among(values, b)
    common = compress(values, in_both)
    if not return_indices:
        return converted(common, dtype)
    others, other_places = unique(b, True)
    # Among integers of both signs, each dtype holds all that are common.
    matches = search(others, converted(common, b.dtype) if _are_of_both_signs(a, b) else common, False)
    return converted(common, dtype), compress(places[0], in_both), taken(other_places, matches)


def _intersect_doubles(a: Any, b: Any, dtype: DType, return_indices: bool) -> Any:
    """One has doubles on the host, of which only the whole ones count."""
    x, doubles = (a, b.ravel()) if isinstance(a, Array) else (b, a.ravel())
    whole, _, side = split(doubles, x.dtype)
    common, places, kept = intersect1d(x, whole[side == 0], return_indices=True)
    others = taken(array_in(x.device, np.flatnonzero(side == 0)), kept)
    results = converted(common, dtype), *((places, others) if x is a else (others, places))
    return results if return_indices else results[0]


def union1d(ar1: Any, ar2: Any) -> Array:
    """The distinct elements that either has."""
    return unique(_joined(*as_arrays(ar1, ar2)))  # type: ignore[no-any-return]


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The distinct elements of the first that the second lacks. With `assume_unique` they keep their order."""
    a, b = comparable(context_of([ar1, ar2]), ar1, ar2)
    if not isinstance(a, Array):
        values = a.ravel() if assume_unique else np.unique(a)
        return compress(array_in(b.device, values), ~_among(values, b))
    values = flat(a) if assume_unique else unique(a)
    return compress(values, ~_among(values, b))


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The distinct elements that just one of the two has."""
    ordered = sorted_rows(_joined(*[x if assume_unique else unique(x) for x in as_arrays(ar1, ar2)]))[0]
    is_alone = _firsts(ordered, False)
    is_alone[:-1] &= is_alone[1:]
    return compress(ordered, is_alone)
