"""Applying an elementwise function: broadcasting, promotion, and the short way of a call that is repeated."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._codegen.operations import COMPARISONS, ROWS
from ..._errors import show
from ..._streams.scope import current_queue, deferrals, diversions
from .array import Array, Scalar, checked_nbytes, describe_array, routine, scalar_if_no_axes
from .assign import check_writable, operate
from .checks import refuse_where
from .deferred import Work, current_work
from .device import Allocation, Context
from .dtypes import NUMBERS, DType, check_cast, packer
from .errors import ArrayOverflowError, ArrayValueError, Overridden
from .graph import Operation
from .map import ALIGNMENT, plan_map
from .nodes import applied_to, flatten, place_of
from .operands import as_operand, context_of, operand_type, overrides
from .shapes import Shape, broadcast, broadcast_strides, strides_like
from .table import FUNCTIONS, Elementwise
from .traits import Traits, traits

_COMPARISONS = {FUNCTIONS[name] for name in COMPARISONS}
_SCALARS = {*NUMBERS, np.bool_, np.int32, np.int64, np.float32, np.float64, np.complex64, np.complex128}
_new, _may_be_deferring, _unfilled = object.__new__, deferrals.may_be_inside, Allocation.unfilled


class Shortcut(NamedTuple):
    """All that follows from a function and its operands' dtypes and layouts."""

    operation: Operation
    packers: tuple[Callable[[Any], bytes], ...]  # one for each operand that is a number
    shape: Shape  # of the result
    strides: Shape
    dtype: DType
    nbytes: int
    plan: Any  # None for work that is put off


@routine
def apply(function: Elementwise, *operands: Any, target: Array | None = None) -> Array:
    """The function's result in a new array or scalar, or in `target`, which is then the first operand."""
    # This is the path of every small operation in a loop, so it calls as little as it can.
    if _may_be_deferring() is not None and (work := current_work()) is not None:
        return _put_off(work, function, operands, target)
    key: list[Any] = [function, target is None]
    buffers, offsets, numbers, context = [], [], [], None
    for x in operands:
        if isinstance(x, Array) and (x._context is context or context is None):
            context = x._context
            key += (x._dtype, x._shape, x._strides, x._offset % ALIGNMENT == 0)
            buffers.append(x._allocation)
            offsets.append(x._offset)
        elif type(x) in _SCALARS:
            key += (None, type(x))
            numbers.append(x)
        else:
            return _apply(function, operands, target)
    if context is None or (target is not None and (buffers.count(buffers[0]) > 1 or not target._writable)):
        return _apply(function, operands, target)
    runtime = context._runtime
    plans = runtime.part(Traits).plans
    if (shortcut := plans[frozen := tuple(key)]) is None:
        if (shortcut := _shortcut(context, function, operands, target, launches=True)) is None:
            return _apply(function, operands, target)
        plans.put(frozen, shortcut)
    _, packers, shape, strides, dtype, nbytes, (launch, pack_offsets, layout) = shortcut
    if numbers:
        try:
            numbers = [pack(number) for pack, number in zip(packers, numbers)]  # noqa: B905
        except ArrayOverflowError:
            return _apply(function, operands, target)
    result = target
    if result is None:
        result, queue = _new(Array if shape else Scalar), current_queue(runtime) if diversions else runtime.default
        result._context, result._dtype, result._offset = context, dtype, 0
        result._writable, result._base = shape != (), None
        result._shape, result._strides, result._allocation = shape, strides, _unfilled(runtime, nbytes, queue)
    values = pack_offsets(result._offset, *offsets) + layout
    launch(result._allocation, *buffers, values + b"".join(numbers) if numbers else values)
    return result


def _put_off(work: Work, function: Elementwise, operands: tuple[Any, ...], target: Array | None) -> Array:
    """The same short way inside `fuse`, where it does not matter yet where the operands are in memory."""
    key: list[Any] = [None, function, target is None]
    context = None
    for x in operands:
        if isinstance(x, Array) and (x._context is context or context is None):
            context = x._context
            key += (x._dtype, x._shape, x._strides)
        elif type(x) in _SCALARS:
            key += (None, type(x))
        else:
            return _apply(function, operands, target)
    if context is None or not (target is None or target._writable):
        return _apply(function, operands, target)
    plans = context._runtime.part(Traits).plans
    if (shortcut := plans[frozen := tuple(key)]) is None:
        if (shortcut := _shortcut(context, function, operands, target, launches=False)) is None:
            return _apply(function, operands, target)
        plans.put(frozen, shortcut)
    operation, packers, shape, strides = shortcut[:4]
    packed: Sequence[Any] = operands
    if packers:
        packing = iter(packers)
        try:
            packed = [next(packing)(x) if type(x) in _SCALARS else x for x in operands]
        except ArrayOverflowError:
            return _apply(function, operands, target)
    result = work.add(operation, packed, context, shape, strides, target)
    return result if shape or target is not None else scalar_if_no_axes(result)


def _shortcut(
    context: Context, function: Elementwise, operands: tuple[Any, ...], target: Array | None, launches: bool
) -> Shortcut | None:
    """None where the work is no launch, or depends on a number's value."""
    operation, shape = _checked(context, function, operands, target)
    dtypes = [dtype for x, dtype in zip(operands, operation.inputs, strict=True) if not isinstance(x, Array)]
    if 0 in shape or _is_signed_power(operation) or _rounds_integers(context, function, operands):
        return None
    strides, plan = result_strides(shape, operands), None
    result = describe_array(context, shape, operation.dtype, strides) if target is None else target
    if launches:
        checked_nbytes(result)
        node = applied_to(operation, [x if isinstance(x, Array) else b"" for x in operands])
        places = [place_of(x, shape) for x in (result, *operands) if isinstance(x, Array)]
        plan = plan_map(context, flatten([node.to(result._dtype)])[0], shape, places)
    return Shortcut(operation, tuple(map(packer, dtypes)), shape, result._strides, result._dtype, result.nbytes, plan)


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
    return [x if isinstance(x, Array) else as_operand(x, context) for x in given]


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


@routine
def apply_into(function: Elementwise, operands: tuple[Any, ...], target: Array) -> Array:
    """The function's result in any array."""
    return _apply(function, operands, target)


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
