"""Applying an elementwise function: broadcasting, promotion, and the short way of a call that is repeated."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._codegen.operations import COMPARISONS
from ..._streams.scope import current_queue, deferrals, diversions
from .array import Array, checked_nbytes, describe_array, routine
from .assign import check_writable, operate
from .deferred import Deferred, Work, current_work
from .device import Allocation, Context
from .dtypes import NUMBERS, DType, casts_within_kind, packer
from .errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .graph import Operation
from .map import ALIGNMENT, plan_map
from .nodes import applied_to, flatten, place_of
from .operands import as_operand, context_of, operand_type
from .shapes import Shape, broadcast
from .table import FUNCTIONS, Elementwise
from .traits import Traits, traits

_COMPARISONS = {FUNCTIONS[name] for name in COMPARISONS}
_POW = FUNCTIONS["pow"]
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
    """The function's result in a new array, or in `target`, which is then the first operand."""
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
    if context is None or (target is not None and buffers.count(buffers[0]) > 1):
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
        result, queue = _new(Array), current_queue(runtime) if diversions else runtime.default
        result._context, result._dtype, result._offset = context, dtype, 0
        result._shape, result._strides, result._allocation = shape, strides, _unfilled(runtime, nbytes, queue)
    values = pack_offsets(result._offset, *offsets) + layout
    launch(result._allocation, *buffers, values + b"".join(numbers) if numbers else values)
    return result


def _put_off(work: Work, function: Elementwise, operands: tuple[Any, ...], target: Array | None) -> Array:
    """The same short way inside `fuse`, where it does not matter yet how the operands lie in memory."""
    key: list[Any] = [None, function, target is not None and target._strides]
    context = None
    for x in operands:
        kind = type(x)
        if (kind is Deferred or kind is Array) and (x._context is context or context is None):
            context = x._context
            key += (x._dtype, x._shape)
        elif kind in _SCALARS:
            key += (None, kind)
        else:
            return _apply(function, operands, target)
    if context is None:
        return _apply(function, operands, target)
    plans = context._runtime.part(Traits).plans
    if (shortcut := plans[frozen := tuple(key)]) is None:
        if (shortcut := _shortcut(context, function, operands, target, launches=False)) is None:
            return _apply(function, operands, target)
        plans.put(frozen, shortcut)
    if packers := shortcut.packers:
        packing = iter(packers)
        try:
            return work.add(
                shortcut.operation,
                [next(packing)(x) if type(x) in _SCALARS else x for x in operands],
                context,
                shortcut.shape,
                target,
            )
        except ArrayOverflowError:
            return _apply(function, operands, target)
    return work.add(shortcut.operation, operands, context, shortcut.shape, target)


def _shortcut(
    context: Context, function: Elementwise, operands: tuple[Any, ...], target: Array | None, launches: bool
) -> Shortcut | None:
    """None where the work is no launch, or depends on a number's value."""
    operation, shape = _checked(context, function, operands, target)
    dtypes = [dtype for x, dtype in zip(operands, operation.inputs, strict=True) if not isinstance(x, Array)]
    if 0 in shape or (function is _POW and dtypes and operation.dtype.kind == "i"):
        return None
    result, plan = describe_array(Array, context, shape, operation.dtype) if target is None else target, None
    if launches:
        checked_nbytes(result)
        node = applied_to(operation, [x if isinstance(x, Array) else b"" for x in operands])
        places = [place_of(x, shape) for x in (result, *operands) if isinstance(x, Array)]
        plan = plan_map(context, flatten([node.to(result._dtype)])[0], shape, places)
    return Shortcut(operation, tuple(map(packer, dtypes)), shape, result._strides, result._dtype, result.nbytes, plan)


def _checked(context: Context, function: Elementwise, operands: Any, target: Array | None) -> tuple[Operation, Shape]:
    operation = function.resolve(tuple([operand_type(x) for x in operands]), traits(context).fp64)
    shape = broadcast(*[x._shape for x in operands if isinstance(x, Array)])
    if target is not None:
        check_writable(target)
        if shape != target._shape:
            raise ArrayValueError(
                f"the result of {operation.name} has shape {shape}, and cannot be written to shape {target._shape}"
            )
        if operation.dtype != target._dtype and not casts_within_kind(operation.dtype, target._dtype):
            raise ArrayTypeError(
                f"the result of {operation.name} is {operation.dtype}, and cannot be written to {target._dtype}"
            )
    return operation, shape


def _apply(function: Elementwise, given: tuple[Any, ...], target: Array | None) -> Array:
    context = context_of(given if target is None else (target, *given))
    operands = [x if isinstance(x, Array) else as_operand(x, context) for x in given]
    operation, shape = _checked(context, function, operands, target)
    if function is _POW and operation.dtype.kind == "i" and not isinstance(operands[1], Array) and operands[1] < 0:
        raise ArrayValueError(
            f"integers to negative integer powers are not allowed: {operation.dtype} ** {operands[1]}"
        )
    try:
        return operate(operation, operands, context, shape, target)
    except ArrayOverflowError:
        if function not in _COMPARISONS or not any(isinstance(x, Array) and x._dtype.kind in "biu" for x in operands):
            raise
        # An integer that the dtype cannot hold compares as infinity does.
        infinite = tuple((math.inf if x > 0 else -math.inf) if type(x) is int else x for x in operands)
        return _apply(function, infinite, target)


@routine
def apply_into(function: Elementwise, operands: tuple[Any, ...], target: Array) -> Array:
    """The function's result in any array."""
    return _apply(function, operands, target)
