"""Applying an elementwise function: broadcasting, promotion, and NumPy's errors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._codegen.operations import COMPARISONS, ROWS
from ..._errors import show
from .array import Array, routine, scalar_if_no_axes
from .assign import check_writable, operate
from .checks import refuse_where
from .device import Context
from .differences import SplitComparison
from .dtypes import check_cast, common_dtype
from .errors import ArrayValueError, Overridden
from .graph import Layout, Operation
from .operands import as_operand, context_of, operand_type, overrides
from .shapes import Shape, broadcast, broadcast_strides, strides_like
from .shortcuts import quickly
from .splitting import dtype_of, operand_pair, split
from .table import FUNCTIONS, Elementwise
from .traits import traits

_COMPARISONS: dict[Elementwise, str] = {FUNCTIONS[name]: name for name in COMPARISONS}
_SPLIT = {(name, flag): SplitComparison(name, flag) for name in COMPARISONS for flag in (False, True)}


@routine
def apply(function: Elementwise, *operands: Any, target: Array | None = None) -> Array:
    """The function's result in a new array or scalar, or in `target`."""
    result = quickly(choose_operation, function, operands, target, None, None)
    return _apply(function, operands, target) if result is None else result


@routine
def choose_operation(
    context: Context, function: Elementwise, operands: Sequence[Any], target: Array | None, _: None
) -> tuple[Operation, Layout] | None:
    operation, shape = _checked(context, function, operands, target)
    if _is_signed_power(operation) or _rounds_integers(context, function, operands):
        return None
    return operation, (shape, result_strides(shape, operands))


def result_strides(shape: Shape, operands: Sequence[Any]) -> Shape:
    arrays = [x for x in operands if isinstance(x, Array)]
    return strides_like(shape, [broadcast_strides(x._shape, x._strides, shape) for x in arrays])


def _checked(context: Context, function: Elementwise, operands: Any, target: Array | None) -> tuple[Operation, Shape]:
    operation = function.resolve(tuple([operand_type(x) for x in operands]), traits(context).fp64)
    shape = broadcast(*[x._shape for x in operands if isinstance(x, Array)])
    if target is not None:
        check_writable(target)
        check_cast(operation.dtype, target._dtype, "same_kind", f"the result of {operation.name}")
        shape = shape_for(target, shape, operation.name)
    return operation, shape


def shape_for(target: Array, shape: Shape, name: str) -> Shape:
    if broadcast(shape, target._shape) != target._shape:
        raise ArrayValueError(f"the result of {name} has shape {shape}, and cannot be written to shape {target._shape}")
    return target._shape


def prepared(function: Elementwise, given: Sequence[Any], context: Context) -> tuple[Elementwise, list[Any]]:
    """The function and the operands that compute a call. A comparison with data of the host may need others."""
    refuse_overrides(given)
    if (name := _COMPARISONS.get(function)) is None:
        return function, [as_operand(x, context) for x in given]
    a, b = operand_pair(context, *given)
    a, b = _within_reach(a, b), _within_reach(b, a)
    if not isinstance(a, np.ndarray) and not isinstance(b, np.ndarray):
        return function, [a, b]
    x, doubles = (b, a) if isinstance(a, np.ndarray) else (a, b)
    whole, _, side = split(doubles, dtype_of(x))
    return _SPLIT[name, x is b], [x, as_operand(whole, context), as_operand(side, context)]


def _within_reach(x: Any, other: Any) -> Any:
    """A Python integer that the other operand's integers cannot hold compares as infinity does."""
    if type(x) is not int or not isinstance(other, (Array, np.generic)) or other.dtype.kind not in "biu":
        return x
    limits = np.iinfo(common_dtype((dtype_of(other), int), True))
    return x if limits.min <= x <= limits.max else math.inf if x > 0 else -math.inf


def refuse_overrides(given: Sequence[Any]) -> None:
    for x in given:
        if overrides(x, "__array_ufunc__"):
            raise Overridden(f"{show(x)} is another library's array: xp.asarray() makes one of ours of it")


def _apply(function: Elementwise, given: tuple[Any, ...], target: Array | None) -> Array:
    context = context_of(given if target is None else (target, *given))
    function, operands = prepared(function, given, context)
    operation, shape = _checked(context, function, operands, target)
    if 0 not in shape:
        check_exponent(operation, operands[-1])
    result = operate(operation, operands, context, shape, target, result_strides(shape, operands))
    return scalar_if_no_axes(result) if target is None else result


def _is_signed_power(operation: Operation) -> bool:
    return operation.rule is ROWS["pow"].integer and operation.dtype.kind == "i"


def check_exponent(operation: Operation, exponent: Any) -> None:
    """NumPy refuses integers to negative powers. For an array of signed exponents, this waits."""
    if _is_signed_power(operation):
        message = f"integers to negative integer powers are not allowed: convert the {operation.dtype} to floats"
        if not isinstance(exponent, Array):
            if exponent < 0:
                raise ArrayValueError(message)
        elif exponent._dtype.kind == "i":
            refuse_where(apply(FUNCTIONS["less"], exponent, 0), ArrayValueError(message))


def _rounds_integers(context: Context, function: Elementwise, operands: Sequence[Any]) -> bool:
    """Whether this compares integers with a double of the host, which a device without doubles would round."""
    if function not in _COMPARISONS or traits(context).fp64:
        return False
    has_integers = any(isinstance(x, Array) and x._dtype.kind in "biu" for x in operands)
    return has_integers and any(isinstance(x, (float, complex)) for x in operands)
