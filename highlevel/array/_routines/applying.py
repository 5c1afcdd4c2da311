"""Calling a Python function on parts of an array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.array import Array, new_array
from .._core.assign import assign, converted, filled, strides_for
from .._core.dtypes import BOOL
from .._core.errors import ArrayValueError
from .._core.operands import array_in, as_array
from .._core.shapes import as_axis, as_integers
from .reshaping import expand_dims, moveaxis
from .sums import any

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise"]


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Array:
    """Call a function with each line along an axis, one after the other. Its results' axes take the place of that."""
    x = as_array(arr)
    axis = as_axis(axis, x.ndim)
    lines, results = moveaxis(x, axis, -1), None
    for index in np.ndindex(lines._shape[:-1]):
        found = array_in(x._context, func1d(lines[(*index, ...)], *args, **kwargs))
        if results is None:
            results = new_array(x._context, (*lines._shape[:-1], *found._shape), found._dtype)
        assign(results[(*index, ...)], found)
    if results is None:
        raise ArrayValueError(f"shape {x.shape} has no line along axis {axis} to tell the shape of the result")
    own = range(x.ndim - 1, results.ndim)
    return moveaxis(results, tuple(own), tuple(range(axis, axis + len(own))))


def apply_over_axes(func: Callable[[Array, int], Any], a: Any, axes: int | Sequence[int]) -> Array:
    """Call `func(array, axis)` for each axis in turn, on the result so far. An axis that it drops is put back."""
    x = as_array(a)
    for axis in [as_axis(one, x.ndim) for one in as_integers(axes, "an axis")]:
        found = array_in(x._context, func(x, axis))
        if x.ndim - found.ndim not in (0, 1):
            raise ArrayValueError(f"the function may drop one axis, and it made shape {found.shape} of {x.shape}")
        x = found if found.ndim == x.ndim else expand_dims(found, axis)
    return x


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Where each condition holds, its number, or its function of just those elements. One more is for all the rest.

    It waits for each function's number of elements.
    """
    x = as_array(x)
    masks = converted(array_in(x._context, condlist), BOOL)
    if masks.ndim == 0 or (masks.ndim == 1 and x.ndim) or (isinstance(condlist, Array) and masks._shape == x._shape):
        masks = masks[None]
    if len(funclist) - len(masks) not in (0, 1):
        raise ArrayValueError(
            f"{len(masks)} conditions need {len(masks)} or {len(masks) + 1} functions, not {len(funclist)}"
        )
    result = filled(x._context, x._shape, 0, x._dtype, strides_for(x, "K"))
    for place, piece in enumerate(funclist):
        mask = masks[place, ...] if place < len(masks) else ~any(masks, 0)
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result
