"""NumPy's own functions on our arrays. They stay on the device, or raise: none downloads unasked."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._codegen.operations import ROWS
from . import (
    _binning,
    _compound,
    _creation,
    _datatypes,
    _elementwise,
    _indexing,
    _manipulation,
    _products,
    _repeat,
    _searching,
    _sets,
    _sorting,
    _statistics,
)
from ._core.apply import apply_into
from ._core.array import Array, routine
from ._core.deferred import deferring
from ._core.errors import ArrayTypeError
from ._core.operands import as_array, as_arrays
from ._core.table import COPY

_RENAMED = {
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "power": "pow",
    "rint": "round",
    "true_divide": "divide",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
_UFUNCS: dict[tuple[str, str], Callable[..., Any]] = {
    **{(name, "__call__"): getattr(_elementwise, name) for name in ROWS},
    ("matmul", "__call__"): _products.matmul,
    ("vecdot", "__call__"): _products.vecdot,
    ("divmod", "__call__"): lambda a, b: (_elementwise.floor_divide(a, b), _elementwise.remainder(a, b)),
    ("add", "reduce"): _statistics.sum,
    ("multiply", "reduce"): _statistics.prod,
    ("maximum", "reduce"): _statistics.max,
    ("minimum", "reduce"): _statistics.min,
    ("logical_and", "reduce"): _statistics.all,
    ("logical_or", "reduce"): _statistics.any,
    ("add", "accumulate"): _statistics.cumulative_sum,
    ("multiply", "accumulate"): _statistics.cumulative_prod,
}


def _refuse(name: str, detail: str = "") -> ArrayTypeError:
    return ArrayTypeError(
        f"{name}{detail} has no counterpart on the device. For NumPy to do it on the host, pass it array.get()"
    )


@functools.cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _call(name: str, function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    options = {key: value for key, value in options.items() if value is not None or key not in ("out", "dtype")}
    out = options.pop("out", None)
    if out is not None and not isinstance(out, Array):
        raise _refuse(name, " with a result on the host")
    try:
        _signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise _refuse(name, f" with these arguments ({error})") from None
    if out is None:
        return function(*arguments, **options)
    with deferring():
        return apply_into(COPY, (function(*arguments, **options),), out)


@routine
def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if any(hasattr(x, "__array_ufunc__") and not isinstance(x, (Array, np.ndarray)) for x in inputs):
        return NotImplemented  # A library that wraps arrays, such as Dask, goes first.
    name = f"numpy.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    function = _UFUNCS.get((_RENAMED.get(ufunc.__name__, ufunc.__name__), method))
    if function is None or len(options.get("out", ())) > 1:
        raise _refuse(name)
    defaults = {} if method == "__call__" else {"axis": 0}
    return _call(name, function, inputs, {**defaults, **options, "out": options.get("out", [None])[0]})


@routine
def call_function(function: Any, types: Any, arguments: Any, options: dict[str, Any]) -> Any:
    if not all(issubclass(kind, (Array, np.ndarray)) for kind in types):
        return NotImplemented
    name = f"{function.__module__}.{function.__name__}"
    if function.__module__ != "numpy" or function.__name__ not in _FUNCTIONS:
        raise _refuse(name)
    return _call(name, _FUNCTIONS[function.__name__], arguments, options)


def _about_shape_and_type(name: str) -> Callable[..., Any]:
    """NumPy answers by itself, for a stand-in without memory."""

    def outline(x: Any) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, Array) else x

    return lambda *arguments, **options: getattr(np, name)(*map(outline, arguments), **options)


def _like(function: Callable[..., Array]) -> Callable[..., Array]:
    def call(a: Array, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Array:
        return function(a.shape if shape is None else shape, dtype=dtype or a.dtype, device=a.device)

    return call


def _moment(name: str) -> Callable[..., Any]:
    def call(
        a: Array, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, correction: float = 0
    ) -> Any:
        return getattr(a, name)(axis, dtype, ddof=ddof or correction, keepdims=keepdims)

    return call


# Each takes NumPy's arguments, in NumPy's order.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _about_shape_and_type(name) for name in ("ndim", "shape", "size", "iscomplexobj", "isrealobj")},
    **{name: _about_shape_and_type(name) for name in ("common_type", "tril_indices_from", "triu_indices_from")},
    **{name: getattr(Array, name) for name in ("sum", "prod", "min", "max", "mean", "any", "all", "argmin", "argmax")},
    **{name: getattr(_sets, name) for name in ("unique_all", "unique_counts", "unique_inverse", "unique_values")},
    **{f"{name}_like": _like(getattr(_creation, name)) for name in ("empty", "zeros", "ones")},
    **{name: _moment(name) for name in ("std", "var")},
    "allclose": _compound.allclose,
    "amax": Array.max,
    "amin": Array.min,
    "argsort": lambda a, axis=-1, kind=None, *, stable=None: _sorting.argsort(a, axis=axis),
    "around": _compound.round,
    "array_equal": _compound.array_equal,
    "astype": _datatypes.astype,
    "bincount": _binning.bincount,
    "broadcast_arrays": _manipulation.broadcast_arrays,
    "broadcast_to": _manipulation.broadcast_to,
    "can_cast": lambda from_, to, casting="safe": np.can_cast(from_.dtype, to, casting),
    "clip": _compound.clip,
    "concatenate": lambda arrays, axis=0: _manipulation.concat(arrays, axis=axis),
    "copy": Array.copy,
    "count_nonzero": lambda a, axis=None, *, keepdims=False: _searching.count_nonzero(a, axis=axis, keepdims=keepdims),
    "cumprod": _statistics.cumprod,
    "cumsum": Array.cumsum,
    "cumulative_prod": _statistics.cumulative_prod,
    "cumulative_sum": _statistics.cumulative_sum,
    "diff": lambda a, n=1, axis=-1, prepend=None, append=None: _manipulation.diff(
        a, n=n, axis=axis, prepend=prepend, append=append
    ),
    "dot": _products.dot,
    "expand_dims": _manipulation.expand_dims,
    "flip": lambda m, axis=None: _manipulation.flip(m, axis=axis),
    "full_like": lambda a, fill_value, dtype=None, order="K", *, shape=None: _creation.full(
        a.shape if shape is None else shape, fill_value, dtype=dtype or a.dtype, device=a.device
    ),
    "hstack": _manipulation.hstack,
    "imag": _elementwise.imag,
    "isclose": _compound.isclose,
    "isin": lambda element, test_elements, assume_unique=False, invert=False: _sets.isin(
        element, test_elements, invert=invert
    ),
    "linspace": lambda start, stop, num=50, endpoint=True, *, dtype=None: _creation.linspace(
        start, stop, num, dtype=dtype, endpoint=endpoint
    ),
    "matrix_transpose": _manipulation.matrix_transpose,
    "meshgrid": _creation.meshgrid,
    "moveaxis": lambda a, source, destination: _manipulation.moveaxis(a, source, destination),
    "nonzero": _searching.nonzero,
    "ravel": lambda a: _manipulation.reshape(a, -1),
    "real": _elementwise.real,
    "repeat": lambda a, repeats, axis=None: _repeat.repeat(as_arrays(a, repeats)[0], repeats, axis=axis),
    "reshape": _manipulation.reshape,
    "result_type": _datatypes.result_type,
    "roll": lambda a, shift, axis=None: _manipulation.roll(a, shift, axis=axis),
    "round": _compound.round,
    "round_": _compound.round,  # NumPy 1.24's name for it
    "searchsorted": lambda a, v, side="left", sorter=None: _searching.searchsorted(a, v, side=side, sorter=sorter),
    "sort": lambda a, axis=-1, kind=None, *, stable=None: _sorting.sort(a, axis=axis),
    "squeeze": lambda a, axis=None: _manipulation.squeeze(a, axis),
    "stack": lambda arrays, axis=0: _manipulation.stack(arrays, axis=axis),
    "swapaxes": _manipulation.swapaxes,
    "take": lambda a, indices, axis=None: _indexing.take(a, indices, axis=axis),
    "take_along_axis": lambda arr, indices, axis=-1: _indexing.take_along_axis(arr, indices, axis=axis),
    "tensordot": lambda a, b, axes=2: _products.tensordot(a, b, axes=axes),
    "tile": lambda A, reps: _manipulation.tile(A, reps),
    "transpose": lambda a, axes=None: as_array(a).T if axes is None else _manipulation.permute_dims(a, axes),
    "tril": lambda m, k=0: _creation.tril(m, k=k),
    "triu": lambda m, k=0: _creation.triu(m, k=k),
    "unique": _sets.unique,
    "unstack": _manipulation.unstack,
    "vstack": _manipulation.vstack,
    "where": lambda condition, *xy: _elementwise.where(condition, *xy) if xy else _searching.nonzero(condition),
}
