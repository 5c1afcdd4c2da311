"""Our arrays beside other objects: NumPy's own functions on them, and operators with a foreign operand.

Work stays on the device, goes to the library whose array is involved, or raises. Nothing downloads unasked.
"""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any

import numpy as np

from .._errors import show
from ._core.array import Array, Scalar, routine, routines, scalar_if_no_axes
from ._core.assign import filled
from ._core.dtypes import BOOL
from ._core.errors import ArrayTypeError
from ._core.operands import is_data, overrides

_OLD_NAMES = {"round_": "round", "trapz": "trapezoid"}  # by which NumPy 1.24 dispatches


def _refuse(name: str) -> ArrayTypeError:
    return ArrayTypeError(f"{name} has no counterpart on the device. For it to run on the host, pass it array.get()")


@functools.cache
def _counterpart(function: Any) -> Any:
    """Our function that has the place of one of NumPy's, or None."""
    package, *path = (getattr(function, "__module__", None) or "numpy").split(".")
    if package != "numpy" or (isinstance(function, np.ufunc) and getattr(np, function.__name__, None) is not function):
        return None
    found: Any = sys.modules[Array.__module__]
    for name in (*path, _OLD_NAMES.get(function.__name__, function.__name__)):
        found = getattr(found, name, None)
    return found if found is not function else None


@routine
def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if any(overrides(x, "__array_ufunc__") for x in (*inputs, *options.get("out", ()), options.get("where"))):
        return NotImplemented  # A library that wraps arrays, such as Dask, goes first.
    if (ours := _counterpart(ufunc)) is None or not hasattr(ours, method):
        raise _refuse(f"the ufunc {ufunc.__name__}")
    if len(options.get("out", ())) == 1:
        options = {**options, "out": options["out"][0]}
    return getattr(ours, method)(*inputs, **options)


@routine
def call_function(x: Array, function: Any, types: Any, arguments: Any, options: dict[str, Any]) -> Any:
    if not all(issubclass(kind, Array) or kind.__array_function__ is np.ndarray.__array_function__ for kind in types):
        return NotImplemented
    if (ours := _counterpart(function)) is None:
        raise _refuse(f"{function.__module__}.{function.__name__}")
    return ours(*arguments, **options, **{"like": x} if _takes_like(ours) else {})


@functools.cache
def _takes_like(function: Any) -> bool:
    """NumPy sends such a function here for the sake of its `like`, which it then leaves out."""
    return "like" in inspect.signature(function).parameters


@routine
def with_other(name: str, x: Array, other: Any, reflected: bool) -> Any:
    """An operator, whose other operand is none of the usual ones."""
    outranks = not hasattr(other, "__array_ufunc__") and getattr(other, "__array_priority__", 0) > 0
    if overrides(other, "__array_ufunc__") or outranks:
        return NotImplemented
    if name == "multiply" and isinstance(x, Scalar) and x._dtype.kind in "iu" and isinstance(other, (list, tuple)):
        return other * int(x)  # An integer repeats a list.
    if is_data(other):
        return getattr(routines, name)(*((other, x) if reflected else (x, other)))
    if name not in ("equal", "not_equal"):
        return NotImplemented
    # Python would fall back on one plain False.
    if (
        other is None
        or isinstance(other, (str, bytes))
        or inspect.getattr_static(type(other), "__eq__") is object.__eq__
    ):
        return scalar_if_no_axes(filled(x._context, x._shape, name == "not_equal", BOOL))
    if (answer := (other.__eq__ if name == "equal" else other.__ne__)(x)) is NotImplemented:
        raise ArrayTypeError(f"an array cannot be compared with {show(other)}")
    return answer
