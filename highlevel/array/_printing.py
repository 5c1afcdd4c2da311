"""An array's values as text, as NumPy prints them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._errors import Error
from ._core.array import Array, HostArray, routine


@routine
def as_text(x: Array, as_repr: bool) -> str:
    try:
        return representation(x) if as_repr else plain_text(x)
    except Error as error:  # In a fused function, a recording or a closed context.
        return f"<Array of shape {x.shape} and dtype {x.dtype}, without values: {error}>"


def plain_text(x: Array, width: int | None = None, precision: int | None = None, suppress: bool | None = None) -> str:
    return values_as_text(x, width, precision, suppress) if x.ndim else str(x.get())


def representation(
    x: Array, width: int | None = None, precision: int | None = None, suppress: bool | None = None
) -> str:
    options: Any = np.get_printoptions()
    if options.get("override_repr") is not None:
        return options["override_repr"](x)  # type: ignore[no-any-return]
    values = values_as_text(x, width, precision, suppress, ", ", "Array(", suffix=",")
    shape = f"shape={x.shape}, " if x.size > options["threshold"] or (x.size == 0 and x.ndim > 1) else ""
    return f"Array({values}, {shape}dtype={x.dtype})"


def values_as_text(x: Any, *layout: Any, threshold: Any = None, edgeitems: Any = None, **options: Any) -> str:
    """NumPy's `array2string`."""
    if isinstance(x, Array):
        usual = np.get_printoptions()
        is_summarized = x.size > (usual["threshold"] if threshold is None else threshold)
        count = usual["edgeitems"] if edgeitems is None else edgeitems
        x, threshold = (_edges(x, count), 0) if is_summarized and count >= 0 else (x.get(), threshold)
    return np.array2string(x, *layout, threshold=threshold, edgeitems=edgeitems, **options)


def _edges(x: Array, count: int) -> HostArray:
    """Only the ends of long axes are downloaded, with one more element each for NumPy to leave out."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(x._shape, x._strides, strict=True):
        long = length > 2 * (count + 1)
        axes += [(2, (length - count - 1) * stride), (count + 1, stride)] if long else [(length, stride)]
    view = x._view(tuple(length for length, _ in axes), tuple(stride for _, stride in axes), x._offset)
    return view.get().reshape([min(length, 2 * (count + 1)) for length in x._shape])
