"""Functions of dtypes, and the standard's inspection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._contexts.context import DeviceLike
from ..._driver.devices import devices
from ..._errors import show
from ..._values.hints import TypeLike
from .._core.array import Array, Scalar, scalar_if_no_axes
from .._core.assign import copied
from .._core.checks import refuse_where
from .._core.device import Context, choose_context
from .._core.dtypes import (
    DOUBLES,
    DTYPES,
    FLOAT16,
    INT64,
    NUMBERS,
    DType,
    as_dtype,
    check_byte_order,
    check_cast,
    common_dtype,
    known_dtype,
    real_of,
)
from .._core.errors import ArrayValueError
from .._core.operands import as_array
from .._core.shapes import MAX_AXES, as_order
from .._core.traits import traits
from .creation import asarray

__all__ = [
    "__array_namespace_info__",
    "astype",
    "can_cast",
    "common_type",
    "finfo",
    "iinfo",
    "isdtype",
    "min_scalar_type",
    "result_type",
]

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

    def __getattr__(self, name: str) -> Any:
        """NumPy's further names, such as `resolution`."""
        if name.startswith("_") or name == "dtype":
            raise AttributeError(name)
        return getattr(np.finfo(self.dtype), name)


@dataclass(frozen=True)
class IntegerLimits:
    bits: int
    max: int
    min: int
    dtype: DType
    kind: str


def _dtype_of(value: Any) -> DType:
    return known_dtype(type(value) if type(value) in NUMBERS else value.dtype if _is_typed(value) else value)


def _is_typed(value: Any) -> bool:
    return isinstance(value, (Array, np.ndarray, np.generic))


def astype(
    x: Any,
    /,
    dtype: TypeLike,
    order: str | None = "K",
    casting: str = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: DeviceLike = None,
) -> Array:
    """`x` converted. With `copy=False` it is `x` itself, if that has the dtype, the order and the device."""
    x, order = as_array(x), as_order(order, default="K")
    if dtype is not None and known_dtype(dtype) is not dtype:
        check_byte_order(dtype)
    if casting == "same_value":
        there = copied(x, as_dtype(dtype, x.device))
        is_changed = ((there != x) | (copied(there, x.dtype) != x)) & ((x == x) | (there == there))
        refuse_where(is_changed, ArrayValueError(f"not all values of the {x.dtype} stay the same as {there.dtype}"))
    elif casting != "unsafe":
        check_cast(x.dtype, known_dtype(dtype), casting, "the array")
    if device is not None and choose_context(device) is not x.device:
        return asarray(x, known_dtype(dtype), order, device=device)
    dtype = as_dtype(float if dtype is None else dtype, x.device)
    is_in_order = order == "K" or (order != "F" and x._is_contiguous) or (order != "C" and x._is_fortran)
    if not copy and dtype == x.dtype and is_in_order:
        return x  # type: ignore[no-any-return]
    return scalar_if_no_axes(copied(x, dtype)) if isinstance(x, Scalar) else copied(x, dtype, order)


def can_cast(from_: Any, to: Any, casting: str = "safe") -> bool:
    """Whether a rule lets one dtype, or an array's, become another that the array's device has."""
    if isinstance(from_, Array) and np.dtype(to) in DOUBLES and not traits(from_.device).fp64:
        return False
    return bool(np.can_cast(from_.dtype if _is_typed(from_) else from_, to, casting))  # type: ignore[arg-type]


def common_type(*arrays: Any) -> Any:
    """The floating-point type that holds all these arrays' numbers."""
    return np.common_type(*[np.empty(0, _dtype_of(x)) for x in arrays])


def min_scalar_type(a: Any, /) -> DType:
    """The smallest dtype that holds a number, for which it waits. An array with axes gives its own dtype."""
    return (a.dtype if a.ndim else np.min_scalar_type(a.get())) if isinstance(a, Array) else np.min_scalar_type(a)


def finfo(dtype: Any) -> FloatLimits:
    """The limits of a floating-point dtype, or of an array's."""
    dtype = real_of(_dtype_of(dtype))
    if dtype.kind != "f":
        raise ArrayValueError(f"finfo needs a floating-point dtype, not {dtype}")
    limits = np.finfo(dtype)
    values = map(float, (limits.eps, limits.max, limits.min, limits.smallest_normal))
    return FloatLimits(limits.bits, *values, dtype=dtype)  # type: ignore[misc, arg-type]


def iinfo(int_type: Any) -> IntegerLimits:
    """The limits of an integer dtype, or of an array's."""
    dtype = _dtype_of(int_type)
    if dtype.kind not in "iu":
        raise ArrayValueError(f"iinfo needs an integer dtype, not {dtype}")
    limits = np.iinfo(dtype)
    return IntegerLimits(limits.bits, int(limits.max), int(limits.min), dtype, dtype.kind)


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
        present = [dtype for dtype in DTYPES if (fp64 or dtype not in DOUBLES) and dtype != FLOAT16]  # the standard's
        return {dtype.name: dtype for dtype in present if kind is None or isdtype(dtype, kind)}

    def devices(self) -> tuple[Context, ...]:
        """The current context, and the default context of each device."""
        return tuple(dict.fromkeys(map(choose_context, [None, *devices()])))


def __array_namespace_info__() -> Inspection:
    """The standard's inspection of devices, dtypes and capabilities."""
    return Inspection()
