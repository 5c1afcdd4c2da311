"""What functions take for an array: ours, NumPy's, and numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._errors import show
from . import device as _device
from .array import Array, describe_array, new_array
from .device import Context, choose_context
from .dtypes import DOUBLES, NUMBERS, DType, OperandType, as_number, common_dtype, known_dtype
from .errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .nodes import computed, number
from .traits import traits


def context_of(operands: Iterable[Any]) -> Context:
    """The context of the arrays among some operands, or else the current one."""
    context = None
    for x in operands:
        if isinstance(x, Array) and x._context is not context:
            if context is not None:
                raise ArrayValueError(
                    f"the arrays are in two contexts, {context!r} and {x._context!r}: move one with to_device()"
                )
            context = x._context
    return context or choose_context(None)


def host_array(data: Any, dtype: DType | None = None) -> np.ndarray[Any, Any]:
    """NumPy's reading of some data, with our classes of errors."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ArrayValueError("the array has masked values, and a device has no masks: call filled() first")
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            host = np.asarray(data)
            if dtype is None or host.dtype == dtype:
                return host
            if host.dtype.kind == "c" and dtype.kind in "iuf":
                raise TypeError(f"that would drop the imaginary parts of {host.dtype}")
            if host.dtype.kind not in "biufcO":
                raise TypeError(f"it holds {host.dtype}, not numbers")
            if isinstance(data, (np.ndarray, np.generic)) and host.dtype.kind != "O":
                return host.astype(dtype)
            if host.dtype.kind == "O" and any(one is None for one in host.flat):
                raise TypeError("None is not a number")
            if dtype.kind in "iu" and host.size:  # NumPy 1 lets Python's integers wrap.
                exact = host if host.dtype.kind in "biu" else np.asarray(data, dtype=object)
                as_number(exact.min(), dtype), as_number(exact.max(), dtype)
            return np.asarray(data, dtype=dtype)
    except (TypeError, ValueError, OverflowError) as error:
        kinds = {TypeError: ArrayTypeError, ValueError: ArrayValueError, OverflowError: ArrayOverflowError}
        our_kind = next(our_kind for kind, our_kind in kinds.items() if isinstance(error, kind))
        raise our_kind(f"{show(data)} cannot become an array{f' of {dtype}' if dtype else ''}: {error}") from None


def uploaded(context: Context, host: np.ndarray[Any, Any], dtype: DType) -> Array:
    if host.size == 0:
        return new_array(context, host.shape, dtype)
    with np.errstate(over="ignore"):
        host = host.astype(dtype, order="C", copy=False)
    x = describe_array(Array, context, host.shape, dtype)
    x._allocation = _device.upload(context, host)
    return x


def operand_type(x: Any) -> OperandType:
    """Of what `as_operand` has returned."""
    return x._dtype if isinstance(x, Array) else known_dtype(x.dtype) if isinstance(x, np.generic) else type(x)


def as_operand(x: Any, context: Context) -> Any:
    """An array, a Python number or a NumPy scalar. Other data on the host is uploaded."""
    if isinstance(x, (Array, np.number, np.bool_)) or type(x) in NUMBERS:
        return x
    if isinstance(x, NUMBERS):  # of a subclass, such as an enum
        return int(x) if isinstance(x, int) else float(x) if isinstance(x, float) else complex(x)
    if not isinstance(x, (np.ndarray, list, tuple, range)):
        advice = ": xp.asarray() makes one of it" if hasattr(x, "__array__") or hasattr(x, "__dlpack__") else ""
        raise ArrayTypeError(f"expected an array or a number, not {show(x)}{advice}")
    host = host_array(x)
    dtype = known_dtype(host.dtype)
    if host.ndim == 0:
        return host[()]
    return uploaded(context, host, dtype if traits(context).fp64 else DOUBLES.get(dtype, dtype))


def as_arrays(*operands: Any) -> list[Array]:
    context = context_of(operands)
    return [x if isinstance(x, Array) else _as_array(as_operand(x, context), context) for x in operands]


def as_array(x: Any) -> Array:
    return x if isinstance(x, Array) else as_arrays(x)[0]


def _as_array(x: Any, context: Context) -> Array:
    if isinstance(x, Array):
        return x
    return computed(context, (), number(x, common_dtype((operand_type(x),), traits(context).fp64)))
