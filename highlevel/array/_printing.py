"""An array's values as text, as NumPy prints them."""

from __future__ import annotations

import numpy as np

from .._errors import Error
from ._core.array import Array, HostArray, routine


@routine
def as_text(x: Array, as_repr: bool) -> str:
    options = np.get_printoptions()
    summarized = x.size > options["threshold"]
    try:
        host = _edges(x, options["edgeitems"]) if summarized else x.get()
    except Error as error:  # In a fused function, a recording or a closed context.
        return f"<Array of shape {x.shape} and dtype {x.dtype}, without values: {error}>"
    threshold = 0 if summarized else None
    if not as_repr:
        return np.array2string(host, threshold=threshold) if x.ndim else str(host)
    values = np.array2string(host, separator=", ", prefix="Array(", suffix=",", threshold=threshold)
    shape = f"shape={x.shape}, " if summarized or (x.size == 0 and x.ndim > 1) else ""
    return f"Array({values}, {shape}dtype={x.dtype})"


def _edges(x: Array, count: int) -> HostArray:
    """Only the ends of long axes are downloaded, with one more element each for NumPy to leave out."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(x._shape, x._strides, strict=True):
        long = length > 2 * (count + 1)
        axes += [(2, (length - count - 1) * stride), (count + 1, stride)] if long else [(length, stride)]
    view = x._view(tuple(length for length, _ in axes), tuple(stride for _, stride in axes), x._offset)
    return view.get().reshape([min(length, 2 * (count + 1)) for length in x._shape])
