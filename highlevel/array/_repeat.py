"""`repeat`, which takes a scan and a search where the counts differ."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._core.array import Array
from ._core.assign import converted, copied
from ._core.dtypes import INT64
from ._core.errors import ArrayValueError
from ._core.operands import as_array
from ._core.shapes import as_shape
from ._creation import arange
from ._indexing import take, with_indices
from ._manipulation import flat_or_along, repeated
from ._searching import searchsorted
from ._statistics import cumulative_sum, min as smallest


def repeat(x: Any, repeats: Any, /, *, axis: int | None = None) -> Array:
    """Each element along an axis, so many times. With None the array is flattened first."""
    x, axis = flat_or_along(as_array(x), axis)
    if not isinstance(repeats, (int, np.integer)):
        x, repeats = with_indices(x, repeats, "repeat")
        if repeats.ndim > 1 or repeats.size not in (1, x._shape[axis]):
            raise ArrayValueError(f"repeats of shape {repeats._shape} do not match axis {axis} of shape {x._shape}")
        if repeats.size != 1:
            return _repeat_each(x, converted(repeats, INT64), axis)
        repeats = repeats.item()
    return repeated(x, (1,) * x.ndim, as_shape([repeats if one == axis else 1 for one in range(x.ndim)]))


def _repeat_each(x: Array, repeats: Array, axis: int) -> Array:
    if repeats.size == 0:
        return copied(x)
    if (least := int(smallest(repeats))) < 0:
        raise ArrayValueError(f"repeats must not be negative, and one is {least}")
    ends = cumulative_sum(repeats)
    return take(x, searchsorted(ends, arange(int(ends[-1]), device=x.device), side="right"), axis=axis)
