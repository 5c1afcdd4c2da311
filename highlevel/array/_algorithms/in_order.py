"""Combining elements strictly from left to right. A work-item of the map kernel takes a whole stretch of a line."""

from __future__ import annotations

import functools
import itertools

from ..._codegen.expressions import variable
from ..._codegen.printer import define
from ..._codegen.statements import assign, if_, loop, return_
from ..._codegen.types import LONG
from .._core.array import Array, new_array
from .._core.assign import assign as write
from .._core.dtypes import BOOL, INT64, c_type
from .._core.graph import Dataflow, Operation
from .._core.nodes import Node, applied, computed, counter, elements, number, pointer, run
from .._core.views import section

serials = itertools.count()  # Two functions in one kernel need two names.


def fold_stretches(
    operation: Operation, x: Array, axis: int, initial: Array, starts: Node, ends: Node, mask: Array | None = None
) -> Array:
    """Each of `initial`, combined with the elements from a start to an end, in the line where it stands.

    `initial` has the shape of `x`, but for the axis, along which the stretches lie. A mask has the shape of `x`.
    """
    if x.size == 0:
        return computed(x._context, initial._shape, elements(initial))
    lines = [node for one in ([x] if mask is None else [x, mask]) for node in _lines(one, axis)]
    folding = _folding(operation, "" if mask is None else "mask")
    return computed(x._context, initial._shape, applied(folding, elements(initial), starts, ends, *lines))


def running_totals(operation: Operation, x: Array, axis: int) -> Array:
    result = new_array(x._context, x._shape, x._dtype)
    if result.size:
        first, bounds = section(x, axis, 0, 1), (number(1, INT64), number(x._shape[axis], INT64))
        write(section(result, axis, 0, 1), first)
        lines = [*_lines(x, axis), *_lines(result, axis, written=True)]
        run(
            x._context, first._shape, [], [], [applied(_folding(operation, "totals"), elements(first), *bounds, *lines)]
        )
    return result


def _lines(x: Array, axis: int, written: bool = False) -> list[Node]:
    """An array's memory, where each line starts in it, and the stride along a line."""
    across = tuple(stride * (other != axis) for other, stride in enumerate(x._strides))
    return [pointer(x, written), counter(across, x._offset), number(x._strides[axis], INT64)]


@functools.lru_cache(256)
def _folding(operation: Operation, second: str) -> Operation:
    """`second` says what the lines of a second array are: "mask", "totals", or nothing."""
    name, dtype, i = f"xp_fold{next(serials)}", operation.dtype, variable("i", LONG)
    total, start, end = variable("total", c_type(dtype)), variable("start", LONG), variable("end", LONG)
    parameters, inputs, at = [total, start, end], [dtype, INT64, INT64], []
    for role in ["data", second][: 1 + bool(second)]:
        element = BOOL if role == "mask" else dtype
        data = variable(role, c_type(element).pointer(const=role != "totals"))
        first, stride = variable(f"{role}_start", LONG), variable(f"{role}_stride", LONG)
        parameters += data, first, stride
        inputs += element, INT64, INT64
        at.append(data[first + i * stride])
    step = assign(total, Dataflow.of(operation).function(f"{name}_step")(total, at[0]))
    body = if_(at[1] != 0, step) if second == "mask" else [step, assign(at[1], total)] if second else step
    function = define(name, total.type, parameters, [loop(i, start, end, 1, body), return_(total)], "static ")
    return Operation(
        f"{operation.name}.{'accumulate' if second == 'totals' else 'reduce'}", tuple(inputs), dtype, function.__call__
    )
