"""What functions take for an array: ours, NumPy's, and numbers."""

from __future__ import annotations

import array
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._data.resident import Resident
from ..._errors import show
from . import device as _device
from .array import Array, context_of as context_of, describe_array, new_array, routines
from .device import Context
from .dtypes import DOUBLES, NUMBERS, UINT64, DType, OperandType, as_number, common_dtype, known_dtype
from .errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .flat import flatiter
from .nodes import computed, number
from .shapes import strides_in_order
from .traits import traits
from .views import flat


def overrides(x: Any, protocol: str) -> bool:
    """Whether an object answers NumPy's ufuncs or functions in its own way, or has set that method to None."""
    plain = getattr(np.ndarray, protocol)
    return not isinstance(x, Array) and getattr(type(x), protocol, plain) is not plain


def is_data(x: Any) -> bool:
    """Whether NumPy would make an array of an object's elements."""
    if isinstance(x, (Array, *NUMBERS, np.ndarray, np.number, np.bool_, list, tuple, range)):
        return True
    if isinstance(x, (str, bytes, dict, type, np.generic, Resident)):
        return False
    protocols = ("__array__", "__array_interface__", "__array_struct__")
    return isinstance(x, (Sequence, array.array)) or any(hasattr(x, protocol) for protocol in protocols)


def has_numbers(x: Any) -> bool:
    """Whether an array of it would have numbers, and not text, None or other objects."""
    if isinstance(x, np.ndarray):
        return x.dtype.kind in "biufc"
    if isinstance(x, (Array, Resident, flatiter)) or overrides(x, "__array_function__") or hasattr(x, "__dlpack__"):
        return True
    try:
        return (isinstance(x, (list, tuple)) and first_array(x) is not None) or has_numbers(np.asarray(x))
    except ValueError:  # Its rows differ in length.
        return False


def advice_for(x: Any) -> str:
    """The end of a message about an object that is no data, such as a set or a generator."""
    is_collection = isinstance(x, Iterable) and not isinstance(x, (str, bytes, Mapping, Resident)) and not is_data(x)
    return ": make a list() of it first" if is_collection else ""


def host_array(data: Any, dtype: DType | None = None) -> np.ndarray[Any, Any]:
    """NumPy's reading of some data, with our classes of errors."""
    if hasattr(data, "_mask") and np.ma.is_masked(data):  # `np.ma` is slow to load.
        raise ArrayValueError("the array has masked values, and a device has no masks: call filled() first")
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            host = np.asarray(data)
            if dtype is None or host.dtype == dtype:
                return host
            if host.dtype.kind == "c" and dtype.kind in "iuf" and not isinstance(data, (np.ndarray, np.generic)):
                raise TypeError(f"that would drop the imaginary parts of {host.dtype}")
            if host.dtype.kind in "SU":
                return _parsed(data, host, dtype)
            if host.dtype.kind not in "biufcO":
                raise TypeError(f"it holds {host.dtype}, not numbers")
            if isinstance(data, (np.ndarray, np.generic)) and host.dtype.kind != "O":
                return host.astype(dtype)
            if host.dtype.kind == "O" and dtype.kind in "iu" and any(one is None for one in host.flat):
                raise TypeError("None is not a number, and only floats have NaN for it")
            if dtype.kind in "iu" and host.size:  # NumPy 1 lets Python's integers wrap.
                exact = host if host.dtype.kind in "biu" else np.asarray(data, dtype=object)
                as_number(exact.min(), dtype), as_number(exact.max(), dtype)
            return np.asarray(data, dtype=dtype)
    except (TypeError, ValueError, OverflowError) as error:
        kinds = {TypeError: ArrayTypeError, ValueError: ArrayValueError, OverflowError: ArrayOverflowError}
        our_kind = next(our_kind for kind, our_kind in kinds.items() if isinstance(error, kind))
        raise our_kind(f"{show(data)} cannot become an array{f' of {dtype}' if dtype else ''}: {error}") from None


def _parsed(data: Any, text: np.ndarray[Any, Any], dtype: DType) -> np.ndarray[Any, Any]:
    """The numbers that some text spells."""
    if dtype.kind in "iu":  # As Python's integers, they are checked for their range.
        return host_array(
            np.array([int(one) for one in np.asarray(data, object).flat], object).reshape(text.shape), dtype
        )
    return np.asarray(data, dtype)


def uploaded(context: Context, host: np.ndarray[Any, Any], dtype: DType, order: Any = "C") -> Array:
    if host.size == 0:
        return new_array(context, host.shape, dtype)
    with np.errstate(over="ignore"):
        host = host.astype(dtype, order=order, copy=False)
    axes = list(range(host.ndim))
    if not host.flags.c_contiguous:
        host = host if host.flags.f_contiguous else host.copy(order)
        axes.sort(key=lambda axis: -host.strides[axis])
    x = describe_array(context, host.shape, dtype, strides_in_order(host.shape, axes))
    x._allocation = _device.upload(context, host.transpose(axes))
    return x


def first_array(items: Any) -> Array | None:
    """Among nested lists and tuples."""
    kinds = set(map(type, items))  # A long list of numbers is not walked in Python.
    if any(issubclass(kind, (Array, list, tuple)) for kind in kinds):
        for item in items:
            found = first_array(item) if isinstance(item, (list, tuple)) else item
            if isinstance(found, Array):
                return found
    return None


def operand_type(x: Any) -> OperandType:
    """Of what `as_operand` has returned."""
    return x._dtype if isinstance(x, Array) else known_dtype(x.dtype) if isinstance(x, np.generic) else type(x)


def as_operand(x: Any, context: Context, assigned_to: DType | None = None) -> Any:
    """An array, a Python number or a NumPy scalar. Other data on the host is uploaded.

    What is `assigned_to` a dtype may also be text or another object that converts to it. And where the device has no
    doubles, those for integers do not pass through single precision.
    """
    if isinstance(x, (Array, np.number, np.bool_)) or type(x) in NUMBERS:
        return x
    if isinstance(x, flatiter):
        return flat(x.base)
    if isinstance(x, NUMBERS):  # of a subclass, such as an enum
        return int(x) if isinstance(x, int) else float(x) if isinstance(x, float) else complex(x)
    if assigned_to is not None and (x is None or isinstance(x, (str, bytes, numbers.Number))):
        return host_array(x, assigned_to)[()]
    if not is_data(x) or overrides(x, "__array_function__"):
        advice = ": xp.asarray() makes one of it" if hasattr(x, "__array__") or hasattr(x, "__dlpack__") else ""
        raise ArrayTypeError(f"expected an array or a number, not {show(x)}{advice or advice_for(x)}")
    if isinstance(x, (list, tuple)) and (inner := first_array(x)) is not None:
        return routines.asarray(x, device=inner._context)
    host = host_array(x)
    if assigned_to is not None and host.dtype.kind in "OSU":
        host = host_array(x, assigned_to)
    dtype = known_dtype(host.dtype)
    if host.ndim == 0:
        return host[()]
    if dtype in DOUBLES and not traits(context).fp64:
        dtype = assigned_to if assigned_to is not None and assigned_to.kind in "biu" else DOUBLES[dtype]
    return uploaded(context, host, dtype, "K")


def as_arrays(*operands: Any) -> list[Array]:
    context = context_of(operands)
    return [array_in(context, x) for x in operands]


def as_array(x: Any) -> Array:
    return x if isinstance(x, Array) else as_arrays(x)[0]


def as_indices(x: Any, indices: Any, name: str) -> tuple[Array, Array]:
    """An array, and integers beside it."""
    if isinstance(indices, (list, tuple, range)) and not indices:
        indices = np.empty(0, np.int64)
    x, indices = as_arrays(x, indices)
    if indices._dtype.kind not in "biu":
        raise ArrayTypeError(f"the indices of {name} must be integers, not {indices._dtype}")
    return x, indices.astype(np.int64) if indices._dtype.kind == "b" else indices


def array_in(context: Context, x: Any) -> Array:
    """An array as it is, and anything else as an array in the context."""
    if isinstance(x := as_operand(x, context), Array):
        return x
    kind = UINT64 if type(x) is int and x >= 1 << 63 else operand_type(x)
    return computed(context, (), number(x, common_dtype((kind,), traits(context).fp64)))
