"""The parameters of distributions. Those on the host stay there until they are checked, which then needs no wait."""

from __future__ import annotations

import functools
import numbers
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from ..._codegen.expressions import Value
from ..._errors import show
from .._core.array import Array, context_of
from .._core.assign import converted
from .._core.checks import Alarm
from .._core.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType, as_number, known_dtype
from .._core.errors import ArrayTypeError, ArrayValueError
from .._core.graph import Operation
from .._core.nodes import applied, elements, number, run
from .._core.operands import host_array, uploaded
from .._core.shapes import Shape, as_shape, broadcast
from .._core.traits import traits

Size = int | tuple[int, ...] | None


class Domain(NamedTuple):
    """What a parameter may be: from `least` to `most`, but not `excluded`."""

    demand: str  # It follows "must" in a message.
    least: float = -inf
    most: float = inf
    excluded: float = nan
    takes_nan: bool = False  # As in NumPy, most real distributions do, and then give NaN.


NOT_NEGATIVE = Domain("not be negative", 0, takes_nan=True)
POSITIVE = Domain("be positive", 0, excluded=0, takes_nan=True)
PROBABILITY = Domain("be from 0 to 1", 0, 1)


def real(state: Array, name: str, value: Any, domain: Domain | None = None) -> Any:
    """A float, or an array of reals on the host or in the context of `state`."""
    if isinstance(value, numbers.Real):
        value = as_number(value, FLOAT64)
    else:
        array = _array(state, name, value, "biuf", "real")
        if isinstance(array, Array):
            value = array if array.dtype in (FLOAT32, FLOAT64) else converted(array, traits(state.device).real)
        else:
            value = array.astype(float) if array.ndim else float(array)
    if domain is not None:
        require(name, value, domain)
        if domain.excluded in (0, 1) and not traits(state.device).fp64 and not isinstance(value, Array):
            with np.errstate(over="ignore"):
                require(f"{name}, rounded to float32 for this device,", np.asarray(value).astype(FLOAT32), domain)
    return value


def whole(state: Array, name: str, value: Any) -> Any:
    """An int, or an array of integers. As in NumPy, a Python number loses its fraction."""
    if isinstance(value, (int, np.integer)):
        return int(value)
    if isinstance(value, (float, np.floating)):
        return int(value) if np.isfinite(value) else as_number(value, INT64)  # which raises
    if isinstance(value, (list, tuple)) and host_array(value).dtype.kind in "fO":
        value = host_array(value, INT64)
    array = _array(state, name, value, "biu", "an integer")
    return array if isinstance(array, Array) or array.ndim else int(array)


def count(state: Array, name: str, value: Any, domain: Domain = NOT_NEGATIVE) -> Any:
    """An int that fits int64, or an array of that."""
    value = whole(state, name, value)
    if isinstance(value, int):
        value = as_number(value, INT64)
    else:  # What is too large becomes negative.
        value = converted(value, INT64) if isinstance(value, Array) else value.astype(INT64)
    require(name, value, domain)
    return value


def _array(state: Array, name: str, value: Any, kinds: str, words: str) -> Any:
    array = value if isinstance(value, Array) else host_array(value)
    if array.dtype.kind not in kinds:
        raise ArrayTypeError(f"{name} must be {words}, not {show(value)}")
    context_of((state, array))
    return array


def on_device(state: Array, value: Any) -> Any:
    """A number as it is, or an array in the context of `state`."""
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    if isinstance(value, np.generic) or value.ndim == 0:
        return value.item()
    dtype = traits(state.device).real if value.dtype.kind == "f" else known_dtype(value.dtype)
    return uploaded(state.device, value, dtype)


def shape_for(size: Size, *parameters: Any) -> Shape:
    needed = broadcast(*(getattr(one, "shape", ()) for one in parameters))
    shape = needed if size is None else as_shape(size)
    if broadcast(shape, needed) != shape:
        raise ArrayValueError(f"parameters of shape {needed} do not fit the size {shape}")
    return shape


def require(name: str, value: Any, domain: Domain, kind: type[Exception] = ArrayValueError) -> None:
    """Refuse a value outside the domain. For an array on the device this waits, or a replay's first wait tells."""
    message = f"{name} must {domain.demand}"
    if isinstance(value, Array):
        if value.size:
            _alarm_outside(value, domain).wait(lambda _: kind(message))
    elif isinstance(value, (np.ndarray, np.generic)):
        if (bad := np.asarray(value)[_is_outside(value, *domain[1:4], not domain.takes_nan)]).size:
            raise kind(f"{message}, and has {bad[0]}")
    elif _is_outside(value, *domain[1:4], not domain.takes_nan):
        raise kind(f"{message}, and is {show(value)}")


def _is_outside(x: Any, least: Any, most: Any, excluded: Any, refuses_nan: Any) -> Any:
    """For numbers, NumPy's arrays and a kernel's values alike."""
    return (x < least) | (x > most) | (x == excluded) | ((x != x) & refuses_nan)


@functools.cache
def _test(dtype: DType) -> Operation:
    def is_outside(x: Value, least: Value, most: Value, excluded: Value, refuses_nan: Value) -> Any:
        return _is_outside(x, least, most, excluded, refuses_nan != 0)

    return Operation("random.check", (dtype, dtype, dtype, dtype, BOOL), BOOL, is_outside)


def _alarm_outside(x: Array, domain: Domain) -> Alarm:
    """The domain's limits are the kernel's arguments, so one kernel checks every parameter."""
    alarm, dtype = Alarm(x.device), traits(x.device).real
    limits = [*(number(limit, dtype) for limit in domain[1:4]), number(not domain.takes_nan, BOOL)]
    run(x.device, x.shape, [], [], [alarm.set_by(applied(_test(dtype), elements(x), *limits))])
    return alarm
