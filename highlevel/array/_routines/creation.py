"""Arrays from data, and arrays of one value."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._contexts.context import DeviceLike
from ..._data.memory import Memory
from ..._errors import show
from ..._streams.scope import current_recording
from ..._values.hints import TypeLike
from .. import _dlpack
from .._core.array import Array, Scalar, describe_array, new_array, routines
from .._core.assign import assign, copied, filled, memory_order, strides_for
from .._core.checks import refuse_where
from .._core.device import Context, choose_context, deferred_work
from .._core.dtypes import DOUBLES, INT64, NUMBERS, UINT64, DType, as_dtype, promote
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.flat import flatiter
from .._core.operands import advice_for, as_array, first_array, host_array, uploaded
from .._core.shapes import Shape, as_integer, as_order, as_shape, strides_in_order
from .._core.views import flat, read_only

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "copy",
    "empty",
    "empty_like",
    "from_dlpack",
    "frombuffer",
    "fromfunction",
    "fromiter",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "require",
    "zeros",
    "zeros_like",
]


def device_for(device: DeviceLike, like: Any) -> DeviceLike:
    """NumPy's `like` says whose kind of array to make. One of ours also says where."""
    if like is not None and not isinstance(like, Array):
        raise ArrayTypeError(f"like must be an array on a device, not {show(like)}")
    return like.device if device is None and like is not None else device


def context_and_dtype(device: DeviceLike, like: Any, dtype: Any, default: Any = float) -> tuple[Context, DType]:
    context = choose_context(device_for(device, like))
    return context, as_dtype(default if dtype is None else dtype, context)


def asarray(
    a: Any,
    dtype: TypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """An array of anything that NumPy makes one of. An `Array` or a `Memory` is shared, where that is possible."""
    if type(a) is Array and dtype is order is device is like is None and not copy:
        return a
    device, order = device_for(device, like), as_order(order, default="K")
    a = _over_memory(a, copy) if isinstance(a, Memory) else flat(a.base) if isinstance(a, flatiter) else a
    if isinstance(a, (list, tuple)) and (inner := first_array(a)) is not None:
        if copy is False:
            raise ArrayValueError("a sequence cannot become an array without a copy")
        parts = [one if _fits(one, dtype, device) else asarray(one, dtype, device=device or inner.device) for one in a]
        return asarray(routines.stack(parts), order="F" if order == "F" else "C")
    context = a.device if device is None and isinstance(a, Array) else choose_context(device)
    wanted = None if dtype is None else as_dtype(dtype, context)
    if isinstance(a, Array) and a.device is context:
        is_in_order = {"C": a._is_contiguous, "F": a._is_fortran}.get(order, True) and not isinstance(a, Scalar)
        if not copy and is_in_order and (wanted is None or wanted == a.dtype):
            return a
        if copy is False:
            raise ArrayValueError(f"a scalar, another dtype or another order needs a copy, and this is {a.dtype}")
        return copied(a, wanted, order)
    if copy is False:
        raise ArrayValueError(f"{show(a)} cannot reach {context!r} without a copy")
    host = host_array(a, wanted)
    if wanted is None:
        if host.dtype == object and (advice := advice_for(a)):
            raise ArrayTypeError(f"{show(a)} is no sequence{advice}")
        if host.dtype.kind in "SU":
            raise ArrayTypeError(f"arrays cannot hold text such as {show(a)}: with a dtype, it is read as numbers")
        if host.dtype == object:
            raise ArrayTypeError(f"{show(a)} holds something that is no number, or an integer beyond 64 bits")
        untyped = type(a) in (*NUMBERS, list, tuple) and host.dtype in DOUBLES
        wanted = promote(context, host.dtype) if untyped else as_dtype(host.dtype, context)
    # A kernel can be recorded or fused, and an upload cannot.
    if type(a) in NUMBERS and (current_recording() or deferred_work()):
        return filled(context, (), a, wanted)
    return uploaded(context, host, wanted, order)


asarray.__module__ = "highlevel.array"  # A pickled array names it.
asanyarray = asarray


def _fits(part: Any, dtype: Any, device: Any) -> bool:
    return isinstance(part, Array) and dtype is None and device is None


def _over_memory(memory: Memory, copy: bool | None) -> Array:
    dtype = as_dtype(memory.dtype, memory.context)
    if memory._offset % dtype.itemsize:
        if not copy:
            raise ArrayValueError(
                f"{memory!r} starts at byte {memory._offset}, inside an element, so it cannot be shared: give copy=True"
            )
        memory = memory.copy()
    x = describe_array(memory.context, memory.shape, dtype)
    x._allocation, x._offset = memory._live(), memory._offset // dtype.itemsize
    return x


def array(
    object: Any,
    dtype: TypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: Any = None,
    device: DeviceLike = None,
) -> Array:
    """Like `asarray`, but by default a copy. `ndmin` adds axes in front, and `ndmax` limits their number."""
    x = asarray(object, dtype, order, device=device, copy=copy, like=like)
    if ndmax and x.ndim > as_integer(ndmax, "ndmax"):
        raise ArrayValueError(f"the data has {x.ndim} axes, and ndmax is {ndmax}")
    return x[(*(None,) * extra, ...)] if (extra := as_integer(ndmin, "ndmin") - x.ndim) > 0 else x


def ascontiguousarray(a: Any, dtype: TypeLike | None = None, *, like: Any = None) -> Array:
    """`asarray` in C order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


def asfortranarray(a: Any, dtype: TypeLike | None = None, *, like: Any = None) -> Array:
    """`asarray` in Fortran order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


def asarray_chkfinite(a: Any, dtype: TypeLike | None = None, order: str | None = None) -> Array:
    """`asarray`, which raises at a NaN or an infinity. It waits for that check."""
    x = asarray(a, dtype, order)
    if x.dtype.kind in "fc":
        refuse_where(~routines.isfinite(x), ArrayValueError("the array must not contain infinities or NaNs"))
    return x


def require(a: Any, dtype: TypeLike | None = None, requirements: Any = None, *, like: Any = None) -> Array:
    """`asarray`, with a copy if that is needed for the flags "C", "F", "W" or "O". "A" and "E" always hold."""
    names = ["C_CONTIGUOUS", "CONTIGUOUS", "F_CONTIGUOUS", "FORTRAN", "ALIGNED", "WRITEABLE", "OWNDATA", "ENSUREARRAY"]
    letters = {key: name[0] for name in names for key in (name, name[0])}
    wanted = {letters[one.upper()] for one in requirements or ()}
    if {"C", "F"} <= wanted:
        raise ArrayValueError("an array cannot be required to be in both C and Fortran order")
    x = asarray(a, dtype, order := "C" if "C" in wanted else "F" if "F" in wanted else "A", like=like)
    return (
        copied(x, None, order) if ("W" in wanted and not x._writable) or ("O" in wanted and x.base is not None) else x
    )


def copy(a: Any, order: str | None = "K", subok: bool = False) -> Array:
    """A new array with the same values."""
    return asarray(a, order=order, copy=True)


def asnumpy(a: Any, stream: None = None, order: str = "C", out: Any = None) -> np.ndarray[Any, Any]:
    """Wait, and return the values as a NumPy array, as CuPy's function does. Data on the host is taken too."""
    if stream is not None:
        raise ArrayValueError("asnumpy takes no stream: call it inside `with stream:`")
    host = np.asarray(a.__array__(copy=True) if isinstance(a, Array) else a, order=as_order(order))  # type: ignore[call-overload]
    if out is None:
        return host  # type: ignore[no-any-return]
    if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (host.shape, host.dtype):
        raise ArrayValueError(f"out must be a NumPy array of shape {host.shape} and dtype {host.dtype}")
    out[...] = host
    return out


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array of another library's. One of ours is shared, and one on the host is uploaded."""
    return asarray(_dlpack.imported(x, device, copy), device=device, copy=copy)


def frombuffer(
    buffer: Any, dtype: TypeLike | None = None, count: int = -1, offset: int = 0, *, like: Any = None
) -> Array:
    """The bytes of a buffer as elements. The array is read-only, since a write would not reach the buffer."""
    context, wanted = context_and_dtype(None, like, dtype)
    return read_only(uploaded(context, np.frombuffer(buffer, float if dtype is None else dtype, count, offset), wanted))  # type: ignore[arg-type]


def fromiter(iter: Iterable[Any], dtype: TypeLike, count: int = -1, *, like: Any = None) -> Array:
    """An array of the numbers that an iterable gives, or of the first `count`."""
    host = np.fromiter(iter, dtype, count)  # type: ignore[arg-type]
    return asarray(host, dtype if dtype in (float, complex) else None, like=like)


def fromfunction(
    function: Callable[..., Any], shape: Shape, *, dtype: TypeLike = float, like: Any = None, **kwargs: Any
) -> Any:
    """What a function makes of the coordinates of all elements, with an array for each axis."""
    return function(*routines.indices(shape, dtype, device=device_for(None, like)), **kwargs)


def _strides(shape: Shape, order: str | None) -> Shape | None:
    return None if order == "C" or as_order(order, "CF") == "C" else strides_in_order(shape, range(len(shape))[::-1])


def empty(
    shape: int | Shape,
    dtype: TypeLike | None = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """An array whose values are undefined."""
    (context, dtype), shape = context_and_dtype(device, like, dtype), as_shape(shape)
    return new_array(context, shape, dtype, _strides(shape, order))


def full(
    shape: int | Shape,
    fill_value: Any,
    dtype: TypeLike | None = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """An array with one value everywhere."""
    shape = as_shape(shape)
    return _full(shape, fill_value, dtype, _strides(shape, order), device_for(device, like))


def _full(shape: Shape, value: Any, dtype: Any, strides: Shape | None, device: DeviceLike) -> Array:
    if type(value) not in NUMBERS and not isinstance(value, (np.number, np.bool_)):
        value = value if _fits(value, dtype, device) else asarray(value, dtype, device=device)
        assign(result := new_array(value.device, shape, value.dtype, strides), value)
        return result
    default: Any = float if isinstance(value, float) else type(value)
    if default is int:
        default = UINT64 if value >= 2**63 else INT64
    context, dtype = context_and_dtype(device, None, dtype, default)
    return filled(context, shape, value, dtype, strides)


def zeros(
    shape: int | Shape,
    dtype: TypeLike | None = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """An array of zeros."""
    return full(shape, 0.0, dtype, order, device=device, like=like)


def ones(
    shape: int | Shape,
    dtype: TypeLike | None = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """An array of ones."""
    return full(shape, 1.0, dtype, order, device=device, like=like)


def _like(
    a: Any, dtype: Any, order: str | None, shape: Any, device: DeviceLike
) -> tuple[Shape, Any, Shape, DeviceLike]:
    x, order = as_array(a), as_order(order, default="K")
    shape = x.shape if shape is None else as_shape(shape)
    dtype, device = x._dtype if dtype is None else dtype, x._context if device is None else device
    if shape == x._shape:
        return shape, dtype, strides_for(x, order), device
    axes = memory_order(x, order)
    if len(shape) != x.ndim:
        is_fortran = order == "F" or (order == "A" and axes != sorted(axes))
        axes = sorted(range(len(shape)), reverse=is_fortran)
    return shape, dtype, strides_in_order(shape, axes), device


def empty_like(
    prototype: Any,
    /,
    dtype: TypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: int | Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`empty` with the shape, dtype, order and device of another array."""
    shape, dtype, strides, device = _like(prototype, dtype, order, shape, device)
    context, dtype = context_and_dtype(device, None, dtype)
    return new_array(context, shape, dtype, strides)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: TypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: int | Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`full` with the shape, dtype, order and device of another array."""
    shape, dtype, strides, device = _like(a, dtype, order, shape, device)
    return _full(shape, fill_value, dtype, strides, device)


def zeros_like(
    a: Any,
    dtype: TypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: int | Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`zeros` with the shape, dtype, order and device of another array."""
    return full_like(a, 0, dtype, order, subok, shape, device=device)


def ones_like(
    a: Any,
    dtype: TypeLike | None = None,
    order: str | None = "K",
    subok: bool = True,
    shape: int | Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`ones` with the shape, dtype, order and device of another array."""
    return full_like(a, 1, dtype, order, subok, shape, device=device)
