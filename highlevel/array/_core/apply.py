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
from .dtypes import check_cast
from .errors import ArrayOverflowError, ArrayValueError, Overridden
from .graph import Operation
from .operands import as_operand, context_of, operand_type, overrides
from .shapes import Shape, broadcast, broadcast_strides, strides_like
from .shortcuts import Layout, quickly
from .table import FUNCTIONS, Elementwise
from .traits import traits

_COMPARISONS = {FUNCTIONS[name] for name in COMPARISONS}


@routine
def apply(function: Elementwise, *operands: Any, target: Array | None = None) -> Array:
    """The function's result in a new array or scalar, or in `target`."""
    result = quickly(_choose, function, operands, target, None, None)
    return _apply(function, operands, target) if result is None else result


def _choose(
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


def as_operands(given: Sequence[Any], context: Context) -> list[Any]:
    refuse_overrides(given)
    return [as_operand(x, context) for x in given]


def refuse_overrides(given: Sequence[Any]) -> None:
    for x in given:
        if overrides(x, "__array_ufunc__"):
            raise Overridden(f"{show(x)} is another library's array: xp.asarray() makes one of ours of it")


def _apply(function: Elementwise, given: tuple[Any, ...], target: Array | None) -> Array:
    context = context_of(given if target is None else (target, *given))
    operands = as_operands(given, context)
    if _rounds_integers(context, function, operands):
        operands = _with_whole_bound(function, operands)
    operation, shape = _checked(context, function, operands, target)
    if 0 not in shape:
        check_exponent(operation, operands[-1])
    try:
        result = operate(operation, operands, context, shape, target, result_strides(shape, operands))
    except ArrayOverflowError:
        if function not in _COMPARISONS or not any(isinstance(x, Array) and x._dtype.kind in "biu" for x in operands):
            raise
        # An integer that the dtype cannot hold compares as infinity does.
        infinite = tuple((math.inf if x > 0 else -math.inf) if type(x) is int else x for x in operands)
        return _apply(function, infinite, target)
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
    """Whether this compares an array of integers with a float, on a device that would do that in single precision."""
    if function not in _COMPARISONS or traits(context).fp64:
        return False
    has_integers = any(isinstance(x, Array) and x._dtype.kind in "iu" for x in operands)
    return has_integers and any(isinstance(x, (float, np.floating)) for x in operands)


def _with_whole_bound(function: Elementwise, operands: Sequence[Any]) -> list[Any]:
    """An integer that gives the same comparisons as the float."""
    place = int(isinstance(operands[0], Array))
    bound = float(operands[place])
    if math.isfinite(bound) and not bound.is_integer() and function in (FUNCTIONS["equal"], FUNCTIONS["not_equal"]):
        bound = math.nan
    rounds_up = (function in (FUNCTIONS["less"], FUNCTIONS["greater_equal"])) == bool(place)
    whole = (math.ceil if rounds_up else math.floor)(bound) if math.isfinite(bound) else bound
    return [whole if index == place else x for index, x in enumerate(operands)]
