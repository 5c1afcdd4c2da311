"""The keywords of NumPy's ufuncs that work on whole vectors or matrices, whose axes are called core axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._errors import show
from .._core.array import Array, context_of
from .._core.assign import check_out, converted, copied, delivered
from .._core.dtypes import as_dtype, check_cast, promote
from .._core.errors import ArrayTypeError, ArrayValueError, AxisError
from .._core.operands import array_in, overrides
from .._core.shapes import Shape, as_axes, as_order
from .._core.views import stretched, with_axes


def call_on_core_axes(
    name: str,
    compute: Callable[[Array, Array], Array],
    counts: Callable[[Array, Array], tuple[int, int, int]],
    given: tuple[Any, Any],
    out: Any,
    axes: Any,
    keepdims: bool,
    casting: str,
    order: str | None,
    dtype: Any,
    signature: Any,
) -> Array:
    """`compute` has the core axes last. `counts` tells how many of them each operand and the result have."""
    out, order = out[0] if isinstance(out, tuple) and len(out) == 1 else out, as_order(order, default="K")
    # NumPy's own ufunc gives the call to another library's array.
    if any(overrides(x, "__array_ufunc__") for x in (*given, out)) and hasattr(np, name):
        options = {"out": out, "axes": axes, "dtype": dtype, "signature": signature, "keepdims": keepdims or None}
        options |= {"casting": None if casting == "same_kind" else casting, "order": None if order == "K" else order}
        return getattr(np, name)(*given, **{key: one for key, one in options.items() if one is not None})  # type: ignore[no-any-return]
    if signature is not None:
        raise ArrayTypeError(f"{name} takes no signature, such as {show(signature)}: give dtype")
    context = context_of([*given, out])
    x1, x2 = array_in(context, given[0]), array_in(context, given[1])
    count1, count2, count = counts(x1, x2)
    if x1.ndim < count1 or x2.ndim < count2:
        raise ArrayValueError(
            f"{name} needs at least one axis for a vector and two for a matrix, and the shapes are {x1.shape} and "
            f"{x2.shape}"
        )
    is_fortran = order == "F" or (order == "A" and x1._is_fortran and x2._is_fortran)
    if dtype is not None or casting != "same_kind":
        wanted = promote(context, x1._dtype, x2._dtype) if dtype is None else as_dtype(dtype, context)
        for number, x in enumerate((x1, x2), 1):
            check_cast(x._dtype, wanted, casting, f"operand {number} of {name}")
        x1, x2 = converted(x1, wanted), converted(x2, wanted)
    if axes is not None:
        if not isinstance(axes, list):
            raise ArrayTypeError(f"axes must be a list with the core axes of each array, not {show(axes)}")
        if len(axes) != 3 and (len(axes) != 2 or count):
            raise ArrayValueError(f"axes needs an entry for both operands of {name} and for its result: {show(axes)}")
        x1, x2 = with_axes(x1, _core_last(axes[0], count1, x1)), with_axes(x2, _core_last(axes[1], count2, x2))
    result = compute(x1, x2)
    if keepdims:
        result, count = result[..., None], 1
    if isinstance(out, Array) and out is not given[0]:  # As with any ufunc, `out` may have more batches. `@=` may not.
        result = _with_batches(result, count, check_out(out), None if axes is None else axes[2:])
    if axes is not None and len(axes) == 3:
        places = _core_last(axes[2], count, result)
        result = with_axes(result, sorted(range(result.ndim), key=places.__getitem__))
    if out is not None and out is not Ellipsis:
        return delivered(result, out, casting)
    if order != "K" and not (result._is_fortran if is_fortran else result._is_contiguous):
        result = copied(result, None, "F" if is_fortran else "C")
    return result if out is Ellipsis else delivered(result)


def _core_last(entry: Any, count: int, x: Array) -> Shape:
    if entry is None or isinstance(entry, list):
        raise ArrayTypeError(f"each entry of axes must be a tuple or an integer, not {show(entry)}")
    if len(core := as_axes(entry, x.ndim)) != count:
        raise AxisError(f"the array of shape {x.shape} has {count} core axes, and axes gives it {show(entry)}")
    return (*(axis for axis in range(x.ndim) if axis not in core), *core)


def _with_batches(result: Array, count: int, out: Array, entries: Sequence[Any] | None) -> Array:
    shape = with_axes(out, _core_last(entries[0], count, out))._shape if entries else out._shape
    if len(shape) < count or shape[len(shape) - count :] != result._shape[result.ndim - count :]:
        raise ArrayValueError(f"the result has shape {result.shape}, and out has shape {out.shape}")
    return result if shape == result._shape else stretched(result, shape)
