"""Distinct elements, and membership. Values come sorted; the two zeros are one value, and each NaN is its own."""

from __future__ import annotations

from typing import NamedTuple

from .._algorithms.compact import compress, coordinates
from .._algorithms.search import search
from .._core.array import Array, new_array
from .._core.assign import assign, converted
from .._core.dtypes import BOOL, INT64, promote
from .._core.operands import as_array, as_arrays
from .creation import full
from .elementwise import isnan, minimum
from .reshaping import reshape
from .sorting import sorted_rows
from .sums import any, cumulative_sum

__all__ = ["isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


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


def unique_values(x: Array, /) -> Array:
    """The distinct elements. Like all of its family, it waits for their number."""
    ordered = sorted_rows(reshape(as_array(x), (-1,)))[0]
    return compress(ordered, firsts_of(ordered))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    ordered = sorted_rows(reshape(as_array(x), (-1,)))[0]
    firsts = firsts_of(ordered)
    return UniqueCountsResult(compress(ordered, firsts), _counts(firsts))


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The distinct elements, and the indices into them that give `x` again."""
    x = as_array(x)
    ordered, order = sorted_rows(reshape(x, (-1,)), with_indices=True)
    firsts = firsts_of(ordered)
    return UniqueInverseResult(compress(ordered, firsts), reshape(_inverse(firsts, order), x.shape))


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct elements, where each occurs first, the indices that give `x` again, and how often each occurs."""
    x = as_array(x)
    ordered, order = sorted_rows(reshape(x, (-1,)), with_indices=True)
    firsts = firsts_of(ordered)
    inverse = reshape(_inverse(firsts, order), x.shape)
    return UniqueAllResult(compress(ordered, firsts), compress(order, firsts), inverse, _counts(firsts))


def unique(
    ar: Array, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Array | tuple[Array, ...]:
    """The distinct elements."""
    wanted, more = (True, return_index, return_inverse, return_counts), return_index or return_inverse or return_counts
    parts = list(unique_all(ar)) if more else [unique_values(ar)]
    if ar.dtype.kind in "fc" and (extra := int(isnan(parts[0]).sum()) - 1) > 0:  # NumPy counts all NaNs as one.
        last = parts[0].size - extra - 1
        if more:
            parts[3][last] = extra + 1
            parts[2] = minimum(parts[2], last)
        parts = [part if index == 2 else part[: last + 1] for index, part in enumerate(parts)]
    return tuple(part for part, keep in zip(parts, wanted, strict=True) if keep) if more else parts[0]


def isin(x1: Array | complex, x2: Array | complex, /, *, invert: bool = False) -> Array:
    """For each element of `x1`, whether `x2` has an equal one."""
    if type(x2) in (bool, int, float, complex):
        found = as_array(x1) == x2
    elif type(x1) in (bool, int, float, complex):
        found = any(as_array(x2) == x1)
    else:
        found = _among(*as_arrays(x1, x2))
    return ~found if invert else found


def _among(wanted: Array, known: Array) -> Array:
    if known.size == 0:
        return full(wanted.shape, False, device=wanted.device)
    dtype = promote(wanted.device, wanted.dtype, known.dtype)
    if dtype.kind == "f" and {wanted.dtype.kind, known.dtype.kind} == {"i", "u"}:
        # No dtype holds both. Equal bits are equal values unless the top one is set.
        bits = converted(wanted, INT64)
        return _among(bits, converted(known, INT64)) & (bits >= 0)
    wanted, ordered = converted(wanted, dtype), sorted_rows(reshape(converted(known, dtype), (-1,)))[0]
    # A sort takes NaNs for equal, and the last term leaves them out.
    return (search(ordered, wanted, False) != search(ordered, wanted, True)) & (wanted == wanted)


def firsts_of(ordered: Array) -> Array:
    """Which elements differ from the one before."""
    firsts = new_array(ordered.device, ordered.shape, BOOL)
    assign(firsts[:1], True)
    assign(firsts[1:], ordered[1:] != ordered[:-1])
    return firsts


def _counts(firsts: Array) -> Array:
    (starts,) = coordinates(firsts)
    ends = full(starts.shape, firsts.size, dtype=INT64, device=firsts.device)
    assign(ends[:-1], starts[1:])
    return ends - starts


def _inverse(firsts: Array, order: Array) -> Array:
    inverse = new_array(order.device, order.shape, INT64)
    inverse[order] = cumulative_sum(firsts) - 1
    return inverse
