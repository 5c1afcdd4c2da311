"""`ufunc.at`. The updates are sorted by their place, and one work-item makes all of a place's, in NumPy's order."""

from __future__ import annotations

import functools
import math
from typing import Any

from ..._codegen.expressions import variable
from ..._codegen.printer import define
from ..._codegen.statements import Body, Instruction, assign, if_, loop, return_
from ..._codegen.types import LONG, VOID
from .._algorithms.in_order import serials
from .._algorithms.sort import sort_rows
from .._core.apply import check_exponent
from .._core.array import Array
from .._core.assign import check_writable, copied, fitted, operate, reshaped
from .._core.dtypes import BOOL, INT64, UINT16, UINT32, DType, c_type
from .._core.graph import Operation
from .._core.nodes import Node, applied, computed, counter, evaluated, flatten, number, pointer, run
from .._core.shapes import c_strides
from .._core.views import flat, stretched, with_axes
from .._gather import check_indices, located
from .._keys import parse_key, selection_of


def update_at(operation: Operation, x: Array, key: Any, values: list[Array]) -> None:
    """`values` has the further operand, if there is one."""
    check_writable(x)
    parsed, context = parse_key(x, key), x._context
    selection = selection_of(parsed) if parsed.arrays else None
    view = parsed.view if selection is None else selection.view
    values = [stretched(fitted(one, view._shape), view._shape) for one in values]
    if values and view.size:
        check_exponent(operation, values[0])
    if selection is None:
        operate(operation, [view, *values], context, view._shape, view)
        return
    check_indices(selection)
    if view.size == 0:
        return
    shape, lengths = selection.index_shape, tuple(index.length for index in selection.indices)
    count, places = math.prod(shape), math.prod(lengths)
    # A bad index, which only a replay can meet, gives a negative place. Those are sorted to the end.
    place = located(selection.indices, c_strides(lengths))
    place = evaluated(
        context, "where", evaluated(context, "less", place, number(0, INT64)), number(places, INT64), place
    )
    narrow = UINT16 if places < 1 << 16 else UINT32 if places < 1 << 32 else INT64
    order = sort_rows(flat(computed(context, shape, place.to(narrow))), False, True)[1]
    shifts = flat(computed(context, shape, located(selection.indices, [one.stride for one in selection.indices])))

    indexed, others = ([axis for axis, n in enumerate(shape) if (n > 1) == wanted] for wanted in (True, False))
    rest = with_axes(view, others)
    operands = [pointer(x, written=True), counter((0, *rest._strides), rest._offset), pointer(order), pointer(shifts)]
    operands += counter((1, *(0,) * rest.ndim)), number(count, INT64)
    for one in values:
        one = reshaped(with_axes(one, indexed + others), (count, *rest._shape))
        one = copied(one) if one._allocation is x._allocation else one
        operands += pointer(one), counter((0, *one._strides[1:]), one._offset), number(one._strides[0], INT64)
    updating = _updating(operation, x._dtype, *[one._dtype for one in values])
    run(context, (count, *rest._shape), [], [], [applied(updating, *operands)])


@functools.lru_cache(256)
def _updating(operation: Operation, dtype: DType, *others: DType) -> Operation:
    name, i = f"xp_at{next(serials)}", variable("i", LONG)
    data, order, shifts = (
        variable(one, c_type(element).pointer(const=one != "data"))
        for one, element in [("data", dtype), ("order", INT64), ("shifts", INT64)]
    )
    start, first, count, values_start, stride = (
        variable(one, LONG) for one in ("start", "first", "count", "at", "stride")
    )
    parameters, inputs, operands = [data, start, order, shifts, first, count], [dtype, *[INT64] * 5], []
    for other in others:
        values = variable("values", c_type(other).pointer(const=True))
        parameters += values, values_start, stride
        inputs += other, INT64, INT64
        operands.append(values[values_start + order[i] * stride])
    graph = flatten([applied(operation, *[Node(one, "an array") for one in (dtype, *others)]).to(dtype)])[0]
    body = Body()
    shift = body.let("shift", shifts[order[first]])
    body.append(if_((start + shift < 0) | (first > 0) & (shifts[order[first - 1]] == shift), return_()))
    total = body.let("total", data[start + shift], const=False)
    step = [
        if_(shifts[order[i]] != shift, Instruction("break")),
        assign(total, graph.function(f"{name}_step")(total, *operands)),
    ]
    body += loop(i, first, count, 1, step), assign(data[start + shift], total)
    function = define(name, VOID, parameters, body, "static ")
    return Operation(
        f"{operation.name}.at", tuple(inputs), BOOL, lambda *given: Instruction("call", (function(*given),))
    )
