"""From checked parameters to a new array of random numbers. `state` is that of the stream, and tells the context."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import show
from .._algorithms import distributions
from .._algorithms.philox import Distribution, fill_integers, fill_reals
from .._core.array import Array, context_of, new_array, scalar_if_no_axes
from .._core.assign import assign, check_out, converted
from .._core.deferred import deferring
from .._core.dtypes import FLOAT32, FLOAT64, INT64, UINT64, DType, as_dtype
from .._core.errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .._core.operands import as_arrays
from .._core.shapes import Shape, as_shape
from .._core.traits import traits
from ._parameters import Domain, Size, on_device, real, require, shape_for, whole


def returned(result: Array, size: Size) -> Array:
    """One number that was drawn without a size is a scalar."""
    return scalar_if_no_axes(result) if size is None else result


def real_dtype(state: Array, asked: Any) -> DType:
    dtype = traits(state.device).real if asked is None else as_dtype(asked, state.device)
    if dtype not in (FLOAT32, FLOAT64):
        raise ArrayTypeError(f"these numbers are float32 or float64, not {dtype}")
    return dtype


def draw(state: Array, distribution: str, size: Size, *parameters: Any) -> Array:
    """Numbers of one of the distributions of `_algorithms.distributions`, in the device's best precision."""
    dtype = traits(state.device).real
    shape = shape_for(size, *parameters)
    result = new_array(state.device, shape, INT64 if distributions.is_discrete(distribution) else dtype)
    distributions.fill(state, result, distribution, [on_device(state, one) for one in parameters], dtype)
    return returned(result, size)


def standard(state: Array, distribution: Any, size: Size, dtype: Any, out: Array | None, *parameters: Any) -> Array:
    """For the methods that take `dtype` and `out`."""
    if out is not None:
        _check_out(state, out, size, dtype)
        size, dtype = out.shape, out.dtype
    shape, dtype = shape_for(size, *parameters), real_dtype(state, dtype)
    result = out if out is not None and out._is_contiguous else new_array(state.device, shape, dtype)
    if parameters:
        distributions.fill(state, result, distribution, [on_device(state, one) for one in parameters], dtype)
    else:
        fill_reals(state, result, distribution, 0.0, 1.0, "random" if distribution == "UNIFORM" else "standard_normal")
    if out is None:
        return returned(result, size)
    if result is not out:
        assign(out, result)
    return out


def _check_out(state: Array, out: Any, size: Size, dtype: Any) -> None:
    context_of((state, check_out(out)))
    if real_dtype(state, out.dtype if dtype is None else dtype) != out.dtype:
        raise ArrayTypeError(f"out holds {out.dtype}, and dtype is {np.dtype(dtype)}")
    if size is not None and as_shape(size) != out.shape:
        raise ArrayValueError(f"out has the shape {out.shape}, and size is {as_shape(size)}")


def scaled(state: Array, distribution: Distribution, low: Any, width: Any, size: Size, dtype: Any = None) -> Array:
    """`low` plus `width` times a standard uniform or normal number."""
    dtype = real_dtype(state, dtype)
    result = new_array(state.device, shape_for(size, low, width), dtype)
    if isinstance(low, float) and isinstance(width, float):
        fill_reals(state, result, distribution, low, width, distribution.lower())
    else:
        low, width = (converted(x, dtype) for x in as_arrays(state, low, width)[1:])
        fill_reals(state, result, distribution, 0.0, 1.0, distribution.lower())
        with deferring():
            assign(result, low + width * result)
    return returned(result, size)


def uniform(state: Array, low: Any, high: Any, size: Size, dtype: Any, in_order: bool) -> Array:
    dtype, low, high = real_dtype(state, dtype), real(state, "low", low), real(state, "high", high)
    shape_for(size, low, high)
    if isinstance(low, Array) or isinstance(high, Array):
        low, high = (converted(x, dtype) for x in as_arrays(state, low, high)[1:])
    with np.errstate(all="ignore"):
        width, most = high - low, float(np.finfo(dtype).max)
    require("high - low", width, Domain("be finite", -most, most), ArrayOverflowError)
    if in_order:
        require("high - low", width, Domain("not be negative, as it is where high is less than low", 0))
    return scaled(state, "UNIFORM", low, width, size, dtype)


def below(state: Array, shape: Shape, choices: int) -> Array:
    """Equally likely int64 from 0 to `choices` - 1. With 2**64 choices, they are all that there are."""
    result = new_array(state.device, shape, INT64)
    fill_integers(state, result, 0, (choices - 1) % 2**64)
    return result


def up_to(state: Array, shape: Shape, largest: Array, dtype: DType) -> Array:
    """Equally likely 64-bit integers from 0 to `largest`, which broadcasts."""
    result, each = new_array(state.device, shape, dtype), new_array(state.device, shape, dtype)
    assign(each, largest)
    fill_integers(state, result, 0, each)
    return result


def integers(state: Array, low: Any, high: Any, size: Size, dtype: Any, endpoint: bool) -> Array:
    dtype = as_dtype(dtype, state.device)
    if dtype.kind not in "biu":
        raise ArrayTypeError(f"integers makes integers or booleans, not {dtype}")
    low, high = (whole(state, "a bound", one) for one in ((0, low) if high is None else (low, high)))
    result = new_array(state.device, shape_for(size, low, high), dtype)
    if result.size == 0:
        return result
    _check_bounds(low, high, dtype, endpoint)
    if isinstance(low, int) and isinstance(high, int):
        fill_integers(state, result, low, high - (not endpoint) - low)
    else:  # In uint64 everything wraps around, and the final sum is right again.
        low, high = (x % 2**64 if isinstance(x, int) else converted(on_device(state, x), UINT64) for x in (low, high))
        drawn = up_to(state, result.shape, high - low - (not endpoint), UINT64)
        with deferring():
            assign(result, drawn + low)
    return returned(result, size)


def _check_bounds(low: Any, high: Any, dtype: DType, endpoint: bool) -> None:
    least, most = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    if (lowest := low if isinstance(low, int) else int(low.min())) < least:
        raise ArrayValueError(f"low is out of bounds for {dtype}: {show(lowest)}")
    if (highest := high if isinstance(high, int) else int(high.max())) - (not endpoint) > most:
        raise ArrayValueError(f"high is out of bounds for {dtype}: {show(highest)}")
    empty = low > high if endpoint else low >= high
    if empty if isinstance(empty, bool) else empty.any():
        raise ArrayValueError(f"there is no integer from low = {show(low)} to high = {show(high)}")
