"""Finding the elements that a sort would put at a few places of long rows. It does not wait."""

from __future__ import annotations

import functools

from .._core.array import Array, new_array
from .._core.assign import computable, contiguous, converted, copied, filled
from .._core.device import KernelSource
from .._core.dtypes import INT64, UINT32, DType
from .._core.views import stretched
from .kernels import Form, build_fitting, longs, pieces, program
from .sort import key_defines, key_flip

_DIGITS = 256
_MOST_RANKS = 6  # Their tables fit the least local memory that a form has.
_SHORTEST_ROW = 4500  # A graphics card sorts a shorter one in a single launch.
_LISTED = 8  # A part's list has room for one in so many of its elements.


def beats_sorting(x: Array, ranks: int) -> bool:
    """Whether `select_rows` takes so many ranks in the rows of this array, and is the quicker way."""
    is_long = _SHORTEST_ROW <= x.shape[-1] < 1 << 32  # Counts have 32 bits.
    return is_long and 0 < ranks <= _MOST_RANKS and x.size > 0 and x.dtype.kind != "c" and x.itemsize > 1


def select_rows(x: Array, ranks: Array) -> Array:
    """`take_along_axis(sort(x), ranks, -1)` for ranks that are in range. A zero loses its sign."""
    given, context, n, count = x.dtype, x.device, x.shape[-1], ranks.shape[-1]
    x, rows = contiguous(computable(x)), x.size // n
    found = new_array(context, (*x.shape[:-1], count), x.dtype)
    ranks = copied(stretched(ranks, found.shape), INT64)
    form, (counting, choosing) = build_fitting(
        context, lambda form: [_source(form, name, x.dtype) for name in ("count_candidates", "choose_digit")]
    )
    share = form.block * 64 if form.gpu else max(pieces(n, pieces(4 * form.compute_units, rows)), 1 << 15)
    parts, room = pieces(n, share), min(share, n) // _LISTED
    counts, searches = filled(context, (found.size, _DIGITS), 0, UINT32), new_array(context, (found.size, 3), INT64)
    lists, lengths = new_array(context, (rows, parts, room), x.dtype), new_array(context, (rows, parts), UINT32)
    for byte in reversed(range(x.itemsize)):
        values = longs(rows, n, share, parts, room, count, 8 * byte, key_flip(x.dtype))
        counting.step(rows * parts, [x, searches, counts, lists, lengths], [x], values)
        choosing.step(pieces(found.size, form.block), [ranks, searches, counts, found], [0], values)
    return converted(found, given)


@functools.cache
def _source(form: Form, name: str, dtype: DType) -> KernelSource:
    defines = key_defines(dtype) | {"MOST_RANKS": _MOST_RANKS, "LISTED": _LISTED}
    return KernelSource(program(form, defines, "sort_key.cl", "select.cl"), name, "select")
