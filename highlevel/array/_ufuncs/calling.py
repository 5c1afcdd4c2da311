"""A call of a ufunc with NumPy's keywords."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._errors import show
from .._core.apply import apply, check_exponent, prepared, result_strides, shape_for
from .._core.array import Array, context_of, scalar_if_no_axes
from .._core.assign import assign, check_out, converted, operate
from .._core.deferred import deferring
from .._core.device import Context
from .._core.dtypes import BOOL, DType, OperandType, as_dtype, check_cast
from .._core.errors import ArrayTypeError
from .._core.graph import Operation
from .._core.operands import array_in, operand_type
from .._core.shapes import Shape, as_order, broadcast, strides_in_order
from .._core.table import FUNCTIONS, Elementwise
from .._core.traits import traits


def as_mask(where: Any, context: Context) -> Array | None:
    """What a user gave as `where`. None stands for all elements."""
    if where is True:
        return None
    mask = array_in(context, where)
    if mask._dtype != BOOL and hasattr(where, "dtype"):
        raise ArrayTypeError(f"where must hold booleans, not {mask._dtype}")
    return converted(mask, BOOL)


def resolved(function: Elementwise, types: tuple[OperandType, ...], dtype: DType | None, context: Context) -> Operation:
    """The operation for some operands. With a dtype, it is one whose result has that."""
    fp64 = traits(context).fp64
    try:
        operation = function.resolve(types, fp64)
        if dtype is None or operation.dtype == dtype:
            return operation
    except TypeError:
        if dtype is None:
            raise
    # Of ldexp's operands, only the first has the result's dtype.
    wanted = (dtype, *types[1:]) if function is FUNCTIONS["ldexp"] else (dtype,) * len(types)
    operation = function.resolve(wanted, fp64)
    if operation.dtype != dtype:
        raise ArrayTypeError(f"{operation.name} has no form whose result is {dtype}")
    return operation


def call(
    functions: Sequence[Elementwise],
    given: Sequence[Any],
    outs: Sequence[Any],
    context: Context,
    *,
    where: Any = True,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
) -> list[Array]:
    """There is a function and an `out`, which may be None, for each result. Without subclasses, `subok` is met."""
    if signature is not None:
        raise ArrayTypeError(f"a ufunc takes no signature, such as {show(signature)}: give dtype")
    (first, operands), order = prepared(functions[0], given, context), as_order(order, default="K")
    arrays = [x for x in operands if isinstance(x, Array)]
    mask = as_mask(where, context)
    context_of([*arrays, mask, *outs])
    types = tuple(map(operand_type, operands))
    wanted = None if dtype is None else as_dtype(dtype, context)
    operations = [resolved(first, types, wanted, context)]
    operations += [resolved(other, operations[0].inputs, None, context) for other in functions[1:]]
    name, shape = operations[0].name, broadcast(*[x._shape for x in (*arrays, mask) if x is not None])
    for number, (source, target) in enumerate(zip(types, operations[0].inputs, strict=True), 1):
        if wanted is not None or casting != "same_kind":
            check_cast(source, target, casting, f"operand {number} of {name}")
    for operation, out in zip(operations, outs, strict=True):
        if out is not None:
            shape = shape_for(check_out(out), shape, name)
            check_cast(operation.dtype, out._dtype, casting, f"the result of {name}")
    if 0 not in shape:
        exponent = operands[-1]
        check_exponent(
            operations[0], exponent if mask is None or name != "pow" else apply(FUNCTIONS["where"], mask, exponent, 0)
        )
    is_fortran = order == "F" or (order == "A" and all(x._is_fortran for x in arrays))
    axes = range(len(shape))
    strides = (
        result_strides(shape, operands) if order == "K" else strides_in_order(shape, axes[::-1] if is_fortran else axes)
    )

    def results() -> list[Array]:
        """All are computed before any is written, since an `out` may be an operand too."""
        made = [operate(operation, operands, context, shape, None, strides) for operation in operations]
        return [_written(result, out, mask, shape, strides) for result, out in zip(made, outs, strict=True)]

    with deferring():
        return results()


def _written(result: Array, out: Array | None, mask: Array | None, shape: Shape, strides: Shape) -> Array:
    if mask is not None:
        dtype = (result if out is None else out)._dtype
        choice = FUNCTIONS["where"].resolve((dtype,) * 3, True)
        result = operate(choice, [mask, result, 0 if out is None else out], result._context, shape, None, strides)
    if out is None:
        return scalar_if_no_axes(result)
    assign(out, result)
    return out
