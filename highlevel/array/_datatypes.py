"""The standard's functions of dtypes, and its inspection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._contexts.context import DeviceLike
from .._driver.devices import devices
from .._errors import show
from .._values.hints import TypeLike
from ._core.array import Array, routine
from ._core.assign import copied
from ._core.device import Context, choose_context
from ._core.dtypes import DOUBLES, DTYPES, INT64, NUMBERS, DType, as_dtype, common_dtype, known_dtype, real_of
from ._core.errors import ArrayValueError
from ._core.operands import as_array
from ._core.shapes import MAX_AXES
from ._core.traits import traits
from ._creation import asarray

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatLimits:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerLimits:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(value: Any) -> DType:
    return known_dtype(value.dtype if isinstance(value, (Array, np.ndarray, np.generic)) else value)


@routine
def astype(x: Any, dtype: TypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """`x` converted. With `copy=False` it is `x` itself, if that has the dtype and the device."""
    x = as_array(x)
    if device is not None and choose_context(device) is not x.device:
        return asarray(x, dtype=known_dtype(dtype), device=device)
    dtype = as_dtype(dtype, x.device)
    return copied(x, dtype) if copy or dtype != x.dtype else x


def can_cast(from_: Any, to: Any, /) -> bool:
    """Whether promotion leads from one dtype, or an array's, to another that the array's device has."""
    source, target = _dtype_of(from_), known_dtype(to)
    if target in DOUBLES and isinstance(from_, Array) and not traits(from_.device).fp64:
        return False
    return bool(np.can_cast(source, target))


def finfo(type: Any, /) -> FloatLimits:
    """The limits of a floating-point dtype, or of an array's."""
    dtype = real_of(_dtype_of(type))
    if dtype.kind != "f":
        raise ArrayValueError(f"finfo needs a floating-point dtype, not {dtype}")
    limits = np.finfo(dtype)
    values = map(float, (limits.eps, limits.max, limits.min, limits.smallest_normal))
    return FloatLimits(limits.bits, *values, dtype=dtype)  # type: ignore[misc, arg-type]


def iinfo(type: Any, /) -> IntegerLimits:
    """The limits of an integer dtype, or of an array's."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise ArrayValueError(f"iinfo needs an integer dtype, not {dtype}")
    limits = np.iinfo(dtype)
    return IntegerLimits(limits.bits, int(limits.max), int(limits.min), dtype)


def isdtype(dtype: TypeLike, kind: Any) -> bool:
    """Whether a dtype is a given one, is of a kind such as "real floating", or is any in a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return known_dtype(dtype) == known_dtype(kind)
    if kind not in _KINDS:
        raise ArrayValueError(f"{show(kind)} is no kind of dtype. The kinds are {', '.join(map(repr, _KINDS))}")
    return known_dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that promotion gives for arrays, dtypes and Python numbers."""
    if not arrays_and_dtypes:
        raise ArrayValueError("result_type needs at least one array or dtype")
    types = tuple(type(one) if type(one) in NUMBERS else _dtype_of(one) for one in arrays_and_dtypes)
    dtype = common_dtype(types, fp64=True)
    if dtype not in DOUBLES:
        return dtype
    contexts = [one.device for one in arrays_and_dtypes if isinstance(one, Array)] or [choose_context(None)]
    return dtype if traits(contexts[0]).fp64 else DOUBLES[dtype]


class Inspection:
    """What the namespace and its devices can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Context:
        return choose_context(None)

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        known = traits(choose_context(device))
        return {"real floating": known.real, "complex floating": known.complex, "integral": INT64, "indexing": INT64}

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, DType]:
        fp64 = traits(choose_context(device)).fp64
        present = [dtype for dtype in DTYPES if fp64 or dtype not in DOUBLES]
        return {dtype.name: dtype for dtype in present if kind is None or isdtype(dtype, kind)}

    def devices(self) -> tuple[Context, ...]:
        """The current context, and the default context of each device."""
        return tuple(dict.fromkeys(map(choose_context, [None, *devices()])))


def __array_namespace_info__() -> Inspection:
    """The standard's inspection of devices, dtypes and capabilities."""
    return Inspection()
