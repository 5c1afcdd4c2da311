"""Random numbers, made on the device. `default_rng(seed)` gives a generator like NumPy's."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from ..._contexts.context import DeviceLike
from ..._errors import show
from ..._values.hints import TypeLike
from .._algorithms.philox import Distribution, fill_integers, fill_reals
from .._core.array import Array, new_array
from .._core.assign import assign, check_writable, converted
from .._core.deferred import deferring
from .._core.device import Context, choose_context
from .._core.dtypes import FLOAT64, INT64, UINT64, DType, as_dtype, as_number
from .._core.errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .._core.operands import as_arrays, host_array, uploaded
from .._core.shapes import Shape, as_shape, broadcast
from .._core.traits import traits

__all__ = ["Generator", "default_rng"]

Size = int | tuple[int, ...] | None


class Generator:
    """A stream of random numbers on one device. Without a size, a method returns an array with no axes."""

    def __init__(self, seed: Any = None, *, device: DeviceLike = None) -> None:
        try:
            key = np.random.Philox(seed).state["state"]["key"]
        except (TypeError, ValueError) as error:
            kind = ArrayTypeError if isinstance(error, TypeError) else ArrayValueError
            raise kind(f"{show(seed)} is not a seed: {error}") from None
        self._state = uploaded(choose_context(device), np.array([*key.tolist(), 0, 0, 0], UINT64), UINT64)

    @property
    def device(self) -> Context:
        """The context of the arrays that it makes."""
        return self._state.device

    def __repr__(self) -> str:
        return f"<Generator (Philox) on {self.device.device.name!r}>"

    def random(self, size: Size = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
        """Uniform numbers in [0, 1): those of `np.random.Generator(np.random.Philox(seed))`, bit for bit."""
        return self._standard("random", "UNIFORM", size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: TypeLike | None = None, out: Array | None = None) -> Array:
        """Normal numbers with mean 0 and standard deviation 1."""
        return self._standard("standard_normal", "NORMAL", size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None, dtype: TypeLike | None = None) -> Array:
        """Uniform numbers from `low` to `high`, which may be arrays."""
        low, high = self._real("low", low), self._real("high", high)
        if isinstance(low, Array) or isinstance(high, Array):
            low, high = (converted(x, self._real_dtype(dtype)) for x in as_arrays(self._state, low, high)[1:])
        width = high - low
        if not isinstance(width, Array):
            if not np.all(np.abs(width) <= np.finfo(self._real_dtype(dtype)).max):
                raise ArrayOverflowError(f"the range from {show(low)} to {show(high)} is not finite")
            if np.any(width < 0):
                raise ArrayValueError(f"high must not be less than low, and they are {show(high)} and {show(low)}")
        return self._scaled("uniform", "UNIFORM", low, width, size, dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None, dtype: TypeLike | None = None) -> Array:
        """Normal numbers with mean `loc` and standard deviation `scale`, which may be arrays."""
        loc, scale = self._real("loc", loc), self._real("scale", scale)
        if not isinstance(scale, Array) and np.any(scale < 0):
            raise ArrayValueError(f"scale must not be negative, and is {show(scale)}")
        return self._scaled("normal", "NORMAL", loc, scale, size, dtype)

    def integers(
        self, low: Any, high: Any = None, size: Size = None, dtype: TypeLike = INT64, endpoint: bool = False
    ) -> Array:
        """Equally likely integers from `low` to `high`, which is left out unless `endpoint`. One bound is `high`.

        Bounds may be arrays, and the call then waits for their check.
        """
        dtype = as_dtype(dtype, self.device)
        if dtype.kind not in "biu":
            raise ArrayTypeError(f"integers makes integers or booleans, not {dtype}")
        low, high = (self._whole(one) for one in ((0, low) if high is None else (low, high)))
        shape = _shape(size, low, high)
        result = new_array(self.device, shape, dtype)
        if result.size == 0:
            return result
        _check_bounds(low, high, dtype, endpoint)
        if isinstance(low, int) and isinstance(high, int):
            fill_integers(self._state, result, low, high - (not endpoint) - low)
            return result
        # In uint64 everything wraps around, and the final sum is right again.
        low, high = (one % 2**64 if isinstance(one, int) else converted(one, UINT64) for one in (low, high))
        drawn = new_array(self.device, shape, UINT64)
        largest = new_array(self.device, shape, UINT64)
        assign(largest, high - low - (not endpoint))
        fill_integers(self._state, drawn, 0, largest)
        with deferring():
            assign(result, drawn + low)
        return result

    def _standard(self, label: str, distribution: Distribution, size: Size, dtype: Any, out: Array | None) -> Array:
        if out is None:
            return self._scaled(label, distribution, 0.0, 1.0, size, dtype)
        if not isinstance(out, Array):
            raise ArrayTypeError(f"out must be an array on the device, not {show(out)}")
        as_arrays(self._state, out)
        check_writable(out)
        if self._real_dtype(out.dtype if dtype is None else dtype) != out.dtype:
            raise ArrayTypeError(f"out holds {out.dtype}, and dtype is {np.dtype(dtype)}")
        if size is not None and as_shape(size) != out.shape:
            raise ArrayValueError(f"out has the shape {out.shape}, and size is {as_shape(size)}")
        if out._is_contiguous:
            fill_reals(self._state, out, distribution, 0.0, 1.0, label)
        else:
            assign(out, self._scaled(label, distribution, 0.0, 1.0, out.shape, out.dtype))
        return out

    def _scaled(self, label: str, distribution: Distribution, low: Any, width: Any, size: Size, dtype: Any) -> Array:
        dtype = self._real_dtype(dtype)
        if isinstance(low, float) and isinstance(width, float):
            result = new_array(self.device, () if size is None else as_shape(size), dtype)
            fill_reals(self._state, result, distribution, low, width, label)
            return result
        low, width = (converted(x, dtype) for x in as_arrays(self._state, low, width)[1:])
        standard = self._scaled(label, distribution, 0.0, 1.0, _shape(size, low, width), dtype)
        with deferring():
            return low + width * standard  # type: ignore[no-any-return]

    def _real_dtype(self, asked: Any) -> DType:
        dtype = traits(self.device).real if asked is None else as_dtype(asked, self.device)
        if dtype.kind != "f":
            raise ArrayTypeError(f"these numbers are float32 or float64, not {dtype}")
        return dtype

    @staticmethod
    def _real(name: str, value: Any) -> Any:
        """A float, or an array. One on the host stays there, where it can be checked without waiting."""
        if isinstance(value, numbers.Real):
            return as_number(value, FLOAT64)
        array = value if isinstance(value, Array) else host_array(value)
        if array.dtype.kind not in "biuf":
            raise ArrayTypeError(f"{name} must be real, not {show(value)}")
        return array if isinstance(array, Array) else array.astype(float)

    def _whole(self, value: Any) -> Any:
        if isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer()):
            return int(value)
        bound = as_arrays(self._state, value)[1]
        if bound.dtype.kind not in "biu":
            raise ArrayTypeError(f"the bounds must be integers, not {show(value)}")
        return bound


def default_rng(seed: Any = None, *, device: DeviceLike = None) -> Generator:
    """A new generator. The seed is anything that NumPy takes for one, and a generator is returned as it is."""
    if not isinstance(seed, Generator):
        return Generator(seed, device=device)
    if device is not None and choose_context(device) is not seed.device:
        raise ArrayValueError(f"the generator is in {seed.device!r}, and cannot move to another context")
    return seed


def _shape(size: Size, *parameters: Any) -> Shape:
    needed = broadcast(*(getattr(one, "shape", ()) for one in parameters))
    shape = needed if size is None else as_shape(size)
    if broadcast(shape, needed) != shape:
        raise ArrayValueError(f"parameters of shape {needed} do not fit the size {shape}")
    return shape


def _check_bounds(low: Any, high: Any, dtype: DType, endpoint: bool) -> None:
    least, most = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    if (lowest := low if isinstance(low, int) else int(low.min())) < least:
        raise ArrayValueError(f"low is out of bounds for {dtype}: {show(lowest)}")
    if (highest := high if isinstance(high, int) else int(high.max())) - (not endpoint) > most:
        raise ArrayValueError(f"high is out of bounds for {dtype}: {show(highest)}")
    empty = low > high if endpoint else low >= high
    if empty.any() if isinstance(empty, Array) else empty:
        raise ArrayValueError(f"there is no integer from low = {show(low)} to high = {show(high)}")
