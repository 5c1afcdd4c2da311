"""Random orders and choices. An order is that of random keys, which a sort finds in parallel."""

from __future__ import annotations

import math
import numbers
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms.search import search
from .._algorithms.sort import sort_rows
from .._core.apply import apply
from .._core.array import Array, context_of
from .._core.assign import assign, check_out, check_writable, converted, copied, delivered, reshaped
from .._core.dtypes import INT64, check_cast
from .._core.errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .._core.operands import as_arrays, host_array
from .._core.shapes import Shape, as_axis, as_shape
from .._core.table import FUNCTIONS
from .._core.views import flat, with_axes
from .._gather import along_axis, gather, taken
from ._drawing import below, draw, returned, up_to
from ._multivariate import rounding_of
from ._parameters import Domain, Size, on_device, real, require


def _orders(state: Array, shape: Shape) -> Array:
    """Each row has its own indices in a random order. Two keys tie once in 2**64 times, and then keep their order."""
    return sort_rows(below(state, shape, 2**64), False, True)[1]


def _items(state: Array, x: Any) -> Array:
    """What is to be chosen from."""
    array = x if isinstance(x, Array) else host_array(x)
    if array.dtype.kind not in "biufc":
        raise ArrayTypeError(
            f"arrays hold only numbers, unlike {show(x)}: draw indices, and take its items on the host"
        )
    return as_arrays(state, array)[1]


def as_length(x: Any) -> int | None:
    """The number that stands for its `arange`, if that is what was given."""
    is_integer = isinstance(x, (Array, np.ndarray)) and x.ndim == 0 and x.dtype.kind in "iu"
    return max(int(x), 0) if is_integer or isinstance(x, numbers.Integral) else None


def permutation(state: Array, x: Any, axis: int) -> Array:
    if (n := as_length(x)) is not None:
        as_axis(axis, 1)
        return _orders(state, (n,))
    x = _items(state, x)
    axis = as_axis(axis, x.ndim)
    return taken(x, _orders(state, (x.shape[axis],)), axis)


def shuffle(state: Array, x: Any, axis: int) -> None:
    if not isinstance(x, (Array, np.ndarray, MutableSequence)) or getattr(x, "ndim", 1) == 0:
        raise ArrayTypeError(f"only an array with an axis or a list can be shuffled in place, not {show(x)}")
    axis = as_axis(axis, getattr(x, "ndim", 1))
    if isinstance(x, Array):
        check_writable(x)
        assign(x, permutation(state, x, axis))
    elif isinstance(x, np.ndarray):  # The order is drawn on the device, and data of the host is moved where it is.
        if not x.flags.writeable:
            raise ArrayValueError("the array is read-only, so it cannot be shuffled in place: use permutation()")
        x[...] = x.take(_orders(state, (x.shape[axis],)).get(), axis)
    else:
        for at, item in enumerate([x[index] for index in _orders(state, (len(x),)).tolist()]):
            x[at] = item


def permuted(state: Array, x: Any, axis: int | None, out: Array | None) -> Array:
    x = _items(state, x)
    if x.ndim == 0 and axis is None:
        raise ArrayTypeError("an array with no axes cannot be permuted")
    if out is not None:
        context_of((state, check_out(out, x.shape)))
        check_cast(x.dtype, out.dtype, "safe", "x")
    if axis is None:
        result = reshaped(permutation(state, flat(x), 0), x.shape)
    else:
        axis = as_axis(axis, x.ndim)
        rows = _orders(state, (*x.shape[:axis], *x.shape[axis + 1 :], x.shape[axis]))
        indices = with_axes(rows, [*range(axis), x.ndim - 1, *range(axis, x.ndim - 1)])
        result = gather(along_axis(x, indices, axis, in_range=True))
    return delivered(result, out)


def choice(state: Array, a: Any, size: Size, replace: bool, p: Any, axis: int) -> Array:
    items = None
    if (n := as_length(a)) is None:
        if (items := _items(state, a)).ndim == 0:
            raise ArrayValueError(f"a must be an integer or have an axis, and is {show(a)}")
        n = items.shape[axis := as_axis(axis, items.ndim)]
    elif n > 2**63:
        raise ArrayOverflowError(f"the integers below {show(n)} do not all fit int64")
    else:
        as_axis(axis, 1)
    shape = () if size is None else as_shape(size)
    wanted = math.prod(shape)
    if wanted > n and (n == 0 or not replace):
        raise ArrayValueError(f"{wanted} cannot be chosen from {n}" + (" without replacement" if n else ""))
    if p is not None:
        p = _probabilities(state, p, n)
    if wanted == 0 or (p is None and (replace or wanted == 1)):
        indices = below(state, shape, n)
    elif replace:
        indices = _weighted(state, p, shape)
    else:
        first = _distinct(state, n, wanted) if p is None else _weighted_distinct(state, p, wanted)
        indices = reshaped(first, shape)
    return returned(indices if items is None else taken(items, indices, axis), size)


def _probabilities(state: Array, given: Any, n: int) -> Any:
    p = real(state, "p", given, Domain("not be negative or NaN", 0))
    if np.ndim(p) == 0:
        raise ArrayTypeError(f"p must be a sequence, not {show(given)}")
    if p.shape != (n,):
        raise ArrayValueError(f"p must have a probability for each of the {n} items, and has the shape {p.shape}")
    slack = math.sqrt(rounding_of(given, p))
    require("sum(p)", p.sum(), Domain("be 1", 1 - slack, 1 + slack))
    return p


def _weighted(state: Array, p: Any, shape: Shape) -> Array:
    """As integers the weights add up exactly, so a tiny one keeps its chance, and 0 gets none."""
    ends = on_device(state, (p * 2.0**62).astype(INT64)).cumsum()
    return search(ends[:-1], up_to(state, shape, ends[-1:].reshape(()) - 1, INT64), right=True)


def _weighted_distinct(state: Array, p: Any, wanted: int) -> Array:
    """With Gumbel's noise on their logarithms, the weights fall into the order of successive choices."""
    require("the number of nonzero entries of p", (p > 0).sum(), Domain(f"be at least the size, {wanted}", wanted))
    with np.errstate(divide="ignore"):
        logs = apply(FUNCTIONS["log"], p) if isinstance(p, Array) else np.log(p)
    return copied(sort_rows(draw(state, "GUMBEL", None, logs, 1.0), True, True)[1][:wanted])


def _distinct(state: Array, n: int, wanted: int) -> Array:
    """The work grows with `wanted`, however large `n` is."""
    if n <= 8 * wanted + 64:
        return copied(_orders(state, (n,))[:wanted])
    # Draw with replacement, and keep the first that are new. Seven in eight are, so that there are too few of them
    # has a probability below 10^-40.
    drawn = 2 * wanted + 64
    values, turns = sort_rows(below(state, (drawn,), n), False, True)
    turns[1:] += converted(values[1:] == values[:-1], INT64) * drawn
    return taken(values, sort_rows(turns, False, True)[1][:wanted])
