"""The short way of one elementwise operation, which finds its launch by the function and the operands' layouts.

This is the path of every small operation in a loop, so it calls as little as it can.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._streams.scope import current_queue, deferrals, diversions
from .array import Array, Scalar, checked_nbytes, describe_array, scalar_if_no_axes
from .deferred import Work, current_work
from .device import Allocation, Context
from .dtypes import NUMBERS, DType, packer
from .errors import ArrayOverflowError
from .graph import Operation
from .map import ALIGNMENT, plan_map
from .nodes import applied_to, flatten, overlap, place_of, same_view
from .shapes import Shape, c_strides
from .table import cast, drops_imaginary
from .tracing import traces
from .traits import Traits

_SCALARS = {*NUMBERS, np.bool_, np.int32, np.int64, np.float32, np.float64, np.complex64, np.complex128}
_new, _may_be_deferring, _unfilled = object.__new__, deferrals.may_be_inside, Allocation.unfilled

Layout = tuple[Shape, Shape]  # a shape and its strides
# It checks a call, and gives its operation and its result's layout; or None, if the call depends on a number's value.
Choose = Callable[[Context, Any, Sequence[Any], Array | None, Any], tuple[Operation, Layout] | None]


class Shortcut(NamedTuple):
    """All that follows from a function and its operands' dtypes and layouts."""

    operation: Operation
    packers: tuple[Callable[[Any], bytes], ...]  # one for each operand that is a number
    shape: Shape  # of the result
    strides: Shape
    dtype: DType
    nbytes: int
    plan: Any  # None for work that is put off


def as_chosen(
    context: Context, operation: Operation, operands: Any, target: Any, layout: Layout
) -> tuple[Operation, Layout]:
    """The `Choose` of a call that has been checked."""
    return operation, layout


def quickly(
    choose: Choose,
    function: Any,
    operands: Sequence[Any],
    target: Array | None,
    context: Context | None,
    layout: Layout | None,
) -> Array | None:
    """The result, or None if the call must take the long way. Without a layout, one with no axes is a scalar."""
    if target is None:
        key: list[Any] = [function, layout]
    elif target._writable:
        context = target._context
        key = [function, target._dtype, target._shape, target._strides, target._offset % ALIGNMENT == 0]
    else:
        return None
    arrays, numbers = [], []
    for x in operands:
        if isinstance(x, Array) and (x._context is context or context is None):
            context = x._context
            key += x._dtype, x._shape, x._strides, x._offset % ALIGNMENT == 0
            arrays.append(x)
        elif type(x) in _SCALARS:
            key += None, type(x)
            numbers.append(x)
        else:
            return None
    if context is None:
        return None
    work = None if _may_be_deferring() is None else current_work()
    if work is not None:
        key.append(None)
    elif traces:
        return None
    runtime = context._runtime
    plans = runtime.part(Traits).plans
    if (shortcut := plans[frozen := tuple(key)]) is None:
        if (chosen := choose(context, function, operands, target, layout)) is None or 0 in chosen[1][0]:
            return None
        if _warns(chosen[0], operands, target):
            return None
        shortcut = plans.put(frozen, _shortcut(context, *chosen, operands, target, launches=work is None))
    _, packers, shape, strides, dtype, nbytes, plan = shortcut
    if numbers:
        try:
            numbers = [packers[0](numbers[0])] if len(numbers) == 1 else [pack(x) for pack, x in zip(packers, numbers)]  # noqa: B905
        except ArrayOverflowError:
            return None
    if work is not None:
        return _put_off(work, shortcut, context, operands, numbers, target, layout is None)
    launch, pack_offsets, rest = plan
    if target is None:
        queue, is_array = current_queue(runtime) if diversions else runtime.default, layout is not None or shape != ()
        target = _new(Array if is_array else Scalar)
        target._context, target._dtype, target._offset, target._writable = context, dtype, 0, is_array
        target._shape, target._strides, target._base = shape, strides, None
        memory = target._allocation = _unfilled(runtime, nbytes, queue)
    else:
        memory = target._allocation
        for x in arrays:
            if x._allocation is memory and not same_view(x, target) and overlap(x, target):
                copy = quickly(as_chosen, cast(x._dtype, x._dtype), [x], None, context, (x._shape, c_strides(x._shape)))
                copies = [copy if one is x else one for one in operands]
                return quickly(choose, function, copies, target, context, layout)
    if numbers:
        rest += b"".join(numbers)
    if len(arrays) == 2:
        a, b = arrays
        launch(memory, a._allocation, b._allocation, pack_offsets(target._offset, a._offset, b._offset) + rest)
    elif len(arrays) == 1:
        launch(memory, arrays[0]._allocation, pack_offsets(target._offset, arrays[0]._offset) + rest)
    else:
        launch(
            memory, *[x._allocation for x in arrays], pack_offsets(target._offset, *[x._offset for x in arrays]) + rest
        )
    return target


def _warns(operation: Operation, operands: Sequence[Any], target: Array | None) -> bool:
    """Whether imaginary parts are lost, of which only the long way warns each time."""
    casts = [(x._dtype, dtype) for x, dtype in zip(operands, operation.inputs, strict=True) if isinstance(x, Array)]
    casts += [] if target is None else [(operation.dtype, target._dtype)]
    return any(drops_imaginary(*pair) for pair in casts)


def _put_off(
    work: Work,
    shortcut: Shortcut,
    context: Context,
    operands: Sequence[Any],
    numbers: list[bytes],
    target: Array | None,
    makes_scalars: bool,
) -> Array:
    if numbers:
        coming = iter(numbers)
        operands = [x if isinstance(x, Array) else next(coming) for x in operands]
    result = work.add(shortcut.operation, operands, context, shortcut.shape, shortcut.strides, target)
    return scalar_if_no_axes(result) if makes_scalars and target is None and not shortcut.shape else result


def _shortcut(
    context: Context,
    operation: Operation,
    layout: Layout,
    operands: Sequence[Any],
    target: Array | None,
    launches: bool,
) -> Shortcut:
    dtypes = [dtype for x, dtype in zip(operands, operation.inputs, strict=True) if not isinstance(x, Array)]
    shape, plan = layout[0], None
    result = describe_array(context, shape, operation.dtype, layout[1]) if target is None else target
    places = [place_of(x, shape) for x in (result, *operands) if isinstance(x, Array)]
    if launches:
        checked_nbytes(result)
        node = applied_to(operation, [x if isinstance(x, Array) else b"" for x in operands])
        plan = plan_map(context, flatten([node.to(result._dtype)])[0], shape, places)
    return Shortcut(operation, tuple(map(packer, dtypes)), shape, result._strides, result._dtype, result.nbytes, plan)
