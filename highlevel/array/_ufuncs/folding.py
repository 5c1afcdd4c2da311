"""`reduce`, `accumulate` and `reduceat`. Only what is known to be associative is regrouped."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._algorithms.in_order import fold_stretches, running_totals
from .._algorithms.reduce import reduce_with
from .._algorithms.scaled import scaling
from .._algorithms.scan import scan_with
from .._core.apply import apply, check_exponent
from .._core.array import Array, routines
from .._core.assign import converted, copied, filled, operate, owning, reshaped
from .._core.deferred import deferring
from .._core.dtypes import INT64, DType, as_number
from .._core.errors import ArrayValueError
from .._core.graph import Operation
from .._core.nodes import elements, number
from .._core.shapes import Shape
from .._core.table import FUNCTIONS
from .._core.views import section, stretched, with_last

_BLOCK = 128  # A long stretch takes its whole blocks from their totals.


class Folding(NamedTuple):
    """How to combine some elements."""

    operation: Operation  # of two values of its result's type
    dtype: DType  # of the result, which for halves is not the operation's
    identity: Any
    is_associative: bool
    is_commutative: bool
    label: str

    @property
    def scales(self) -> bool:
        return self.is_commutative and self.operation.name == "multiply" and self.dtype.kind in "fc"


def reduce(
    how: Folding, x: Array, axes: Shape, keepdims: bool, initial: Any = None, mask: Array | None = None
) -> Array:
    if initial is not None and not isinstance(initial, Array):
        initial = as_number(initial, how.dtype)
    if mask is not None and initial is None and how.identity is None:
        raise ArrayValueError(f"{how.label} has no identity, so with `where` it needs `initial`")
    if not how.is_associative:
        result = _in_order(how, x, axes, initial, mask)
        shape = tuple(1 if i in axes else n for i, n in enumerate(x._shape) if keepdims or i not in axes)
        return converted(owning(result, shape), how.dtype)
    if initial is None and mask is None:
        return converted(_regrouped(how, x, axes, keepdims, how.identity), how.dtype)
    if mask is not None and how.identity is None and not how.is_commutative:
        return reduce(how._replace(is_associative=False), x, axes, keepdims, initial, mask)
    context, dtype = x._context, how.operation.dtype
    neutral = initial if how.identity is None else how.identity  # A maximum may meet its initial value many times.
    if 0 in x._shape and initial is not None:
        shape = _regrouped(how, x, axes, keepdims, 0)._shape
        return (
            copied(stretched(initial, shape), how.dtype)
            if isinstance(initial, Array)
            else filled(context, shape, initial, how.dtype)
        )
    with deferring():
        choice = FUNCTIONS["where"].resolve((dtype,) * 3, True)
        result = _regrouped(
            how,
            x if mask is None else operate(choice, [mask, x, neutral], context, x._shape),
            axes,
            keepdims,
            how.identity,
        )
    if initial is not None:
        result = operate(how.operation, [initial, result], context, result._shape)
    return converted(result, how.dtype)


def _regrouped(how: Folding, x: Array, axes: Shape, keepdims: bool, identity: Any) -> Array:
    options: dict[str, Any] = {"in_order": not how.is_commutative, "label": how.label}
    if not how.scales or 0 in x._shape:
        return reduce_with(how.operation, x, axes, keepdims, identity, **options)
    scale, multiply, unscale = scaling(how.operation.dtype)
    with deferring():
        totals = reduce_with(multiply, operate(scale, [x], x._context, x._shape), axes, keepdims, **options)
    return operate(unscale, [totals], x._context, totals._shape)


def _in_order(how: Folding, x: Array, axes: Shape, initial: Any, mask: Array | None) -> Array:
    dtype = how.operation.dtype
    lines = with_last(converted(x, dtype), sorted(axes))
    last, length = lines.ndim - 1, lines._shape[-1]
    if initial is None and (mask is not None or length == 0):
        if how.identity is None:
            raise ArrayValueError(
                f"{how.label} of no elements has no value: the shape is {x.shape}, and the axes {axes}"
            )
        initial = how.identity
    skipped, shape = int(initial is None), (*lines._shape[:-1], 1)
    check_exponent(how.operation, section(lines, last, skipped, length - skipped))
    if initial is None:
        initial = section(lines, last, 0, 1)
    else:
        initial = stretched(
            converted(initial, dtype) if isinstance(initial, Array) else filled(x._context, (), initial, dtype), shape
        )
    mask = None if mask is None else with_last(mask, sorted(axes))
    return fold_stretches(how.operation, lines, last, initial, number(skipped, INT64), number(length, INT64), mask)


def accumulate(how: Folding, x: Array, axis: int) -> Array:
    options: dict[str, Any] = {"in_order": not how.is_commutative, "label": how.label}
    if not how.is_associative:
        check_exponent(how.operation, section(x, axis, 1, max(x._shape[axis] - 1, 0)))
        result = running_totals(how.operation, converted(x, how.operation.dtype), axis)
    elif how.scales and x.size:
        scale, multiply, unscale = scaling(how.operation.dtype)
        with deferring():
            totals = scan_with(multiply, operate(scale, [x], x._context, x._shape), axis, **options)
        result = operate(unscale, [totals], x._context, x._shape)
    else:
        result = scan_with(how.operation, x, axis, **options)
    return converted(result, how.dtype)


def reduceat(how: Folding, x: Array, indices: Array, axis: int) -> Array:
    """The indices have one axis, and are in range."""
    x, along = converted(x, how.operation.dtype), (-1, *(1,) * (x.ndim - axis - 1))
    ends = routines.concatenate([indices[1:], filled(x._context, (min(indices.size, 1),), x._shape[axis], INT64)])
    starts, ends = (reshaped(one, (indices.size, *along[1:])) for one in (indices + 1, ends))
    firsts = x[(*(slice(None),) * axis, indices)]
    return converted(_continued(how, x, axis, firsts, starts, ends), how.dtype)


def _continued(how: Folding, x: Array, axis: int, totals: Array, starts: Array, ends: Array) -> Array:
    """The totals, combined with the elements from each start to its end."""
    if (count := x._shape[axis] // _BLOCK) > 4 and how.is_associative and not how.scales:
        (before, after), strides = (x._shape[:axis], x._shape[axis + 1 :]), x._strides
        split = x._view(
            (*before, count, _BLOCK, *after), (*strides[:axis], _BLOCK * strides[axis], *strides[axis:]), x._offset
        )
        blocks = _regrouped(how, split, (axis + 1,), False, None)
        first, last = (starts + (_BLOCK - 1)) // _BLOCK, ends // _BLOCK
        head_ends = apply(FUNCTIONS["minimum"], first * _BLOCK, ends)
        totals = fold_stretches(how.operation, x, axis, totals, elements(starts), elements(head_ends))
        totals = _continued(how, blocks, axis, totals, first, last)
        starts = apply(FUNCTIONS["maximum"], first, last) * _BLOCK
    return fold_stretches(how.operation, x, axis, totals, elements(starts), elements(ends))
