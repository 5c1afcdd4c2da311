"""The short way of one elementwise operation, which finds its launch by the function and the operands' layouts.

This is the path of every small operation in a loop, so what follows from those is written out as a Python function.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..._launch.written_out import compiled
from ..._memory.spares import supply_of
from ..._streams.scope import deferral
from .array import Array, Scalar, checked_nbytes, describe_array, routine
from .deferred import current_work
from .device import Context
from .dtypes import PLAIN_NUMBERS, packer
from .elements import ReadScalar, through_elements
from .errors import ArrayOverflowError
from .graph import Choose, Layout, Operation
from .map import plan_map
from .nodes import applied_to, clashes, flatten, place_of
from .shapes import ALIGNMENT, c_strides
from .table import cast, warns
from .tracing import traces
from .traits import Traits

Shortcut = Callable[..., Array | None]  # It takes the context, the target and the operands.

_may_be_deferring = deferral.get
_TEMPLATE = """
def make(runtime, launch, pack, rest, Overflow, clashes, copying, supply, new, kind, dtype, shape, strides, {slots}):
    default = runtime.default

    def shortcut(context, result, {operands}):
        try:
            values = pack({offsets}) + rest{numbers}
        except Overflow:
            return None
{result}
        launch(memory, {allocations}values)
        return result

    return shortcut
"""
_NEW = """
        result = new(kind)
        memory = result._allocation = supply(current_queue(runtime) if diversions else default)
        result._context, result._dtype, result._offset = context, dtype, 0
        result._shape, result._strides = shape, strides
        result._writable, result._base = {writable}, None"""
_IN_PLACE = """
        memory = result._allocation
        if {clash}:
            return copying(context, result, {operands})"""


def as_chosen(
    context: Context, operation: Operation, operands: Any, target: Any, layout: Layout | None
) -> tuple[Operation, Layout]:
    """The `Choose` of a call that has been checked. Without a layout, it has a target."""
    return operation, layout or (target._shape, target._strides)


@routine
def quickly(
    choose: Choose,
    function: Any,
    operands: Sequence[Any],
    target: Array | None,
    context: Context | None,
    layout: Layout | None,
) -> Array | None:
    """The result, or None if the call must take the long way. Without a layout, one with no axes is a scalar."""
    if _may_be_deferring() is not None and (work := current_work()) is not None:
        return work.add(choose, function, operands, target, context, layout)
    if traces:
        return None
    key: tuple[Any, ...]
    if target is None:
        key = function, layout
    elif target._writable:
        context = target._context
        key = function, target._dtype, target._shape, target._strides, target._offset % ALIGNMENT == 0
    else:
        return None
    for x in operands:
        if type(x) in PLAIN_NUMBERS:
            key += (type(x),)
        elif isinstance(x, Array) and (x._context is context or context is None):
            context = x._context
            key += type(x), x._dtype, x._shape, x._strides, x._offset % ALIGNMENT == 0
        else:
            return None
    if context is None:
        return None
    plans = context._runtime.part(Traits).plans
    if (shortcut := plans[key]) is None:
        if (shortcut := _shortcut(choose, function, operands, target, context, layout)) is None:
            return None
        plans.put(key, shortcut)
    return shortcut(context, target, *operands)


def _shortcut(
    choose: Choose,
    function: Any,
    operands: Sequence[Any],
    target: Array | None,
    context: Context,
    layout: Layout | None,
) -> Shortcut | None:
    if (chosen := choose(context, function, operands, target, layout)) is None:
        return None
    operation, (shape, strides) = chosen
    if 0 in shape or warns(operation, operands, target):
        return None
    result = describe_array(context, shape, operation.dtype, strides) if target is None else target
    nbytes, runtime = checked_nbytes(result), context._runtime
    node = applied_to(operation, [x if isinstance(x, Array) else b"" for x in operands])
    places = [place_of(x, shape) for x in (result, *operands) if isinstance(x, Array)]
    plan = plan_map(context, flatten([node.to(result._dtype)])[0], shape, places)
    packers = [packer(dtype) for x, dtype in zip(operands, operation.inputs, strict=True) if not isinstance(x, Array)]
    kind = None if target is not None else Array if layout is not None or shape else Scalar
    make = _written_out(tuple([isinstance(x, Array) for x in operands]), kind)
    from_copies = functools.partial(_from_copies, operation)
    supply = None if kind is None else supply_of(runtime, nbytes)
    new = object.__new__, kind, result._dtype, shape, result._strides
    shortcut = make(runtime, *plan, ArrayOverflowError, clashes, from_copies, supply, *new, *packers)
    return functools.partial(through_elements, shortcut) if kind and ReadScalar in map(type, operands) else shortcut


@functools.cache
def _written_out(are_arrays: tuple[bool, ...], kind: type[Array] | None) -> Callable[..., Shortcut]:
    names = [f"x{index}" for index in range(len(are_arrays))]
    arrays = [name for name, is_array in zip(names, are_arrays, strict=True) if is_array]
    numbers, operands = [name for name in names if name not in arrays], ", ".join(names)
    clash = " or ".join(f"({x}._allocation is memory and {x} is not result and clashes({x}, result))" for x in arrays)
    result = _NEW if kind else _IN_PLACE
    return compiled(
        _TEMPLATE,
        len(numbers),
        operands=operands,
        offsets=", ".join(["0" if kind else "result._offset", *[f"{x}._offset" for x in arrays]]),
        numbers="".join(f" + slot{index}({x})" for index, x in enumerate(numbers)),
        result=result.format(writable=kind is Array, clash=clash or "False", operands=operands),
        allocations="".join(f"{x}._allocation, " for x in arrays),
    )


def _from_copies(operation: Operation, context: Context, target: Array, *operands: Any) -> Array | None:
    """The operation, with a copy of each operand that it would overwrite before it has read all of it."""
    copies = [
        quickly(as_chosen, cast(x._dtype, x._dtype), [x], None, context, (x._shape, c_strides(x._shape)))
        if isinstance(x, Array) and clashes(x, target)
        else x
        for x in operands
    ]
    return None if any(x is None for x in copies) else quickly(as_chosen, operation, copies, target, context, None)
