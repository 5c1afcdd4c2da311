"""The functions that a kernel can call without their source: Python's, `math`'s, NumPy's and our own.

Each has a handler, which takes the writer and then the function's own parameters.
"""

from __future__ import annotations

import ast
import functools
import inspect
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import language
from ..._limits import PRIVATE_BYTES
from ...array._core.dtypes import INT64, DType, common_dtype
from ...array._core.graph import Operation
from .._faults import Refused
from .._tree import ZERO, Expr, Storage, constant
from . import mathematics, subscripts
from .arithmetic import checked_result, function, may_overflow, operate, provided, resolve
from .mathematics import Handler
from .values import NONE, Known, Numeric, Series, Window, describe, integer, literal
from .windows import element_of, plain, whole
from .writer import Writer, cast

_SPECIFICATION = re.compile(r"[+ ]?0?\d*(\.\d+)?[dxXeEfg]")


def handler_for(callee: Any) -> Handler | None:
    try:
        return _HANDLERS.get(callee) or mathematics.handler_for(callee)
    except TypeError:  # It cannot be hashed.
        return None


def call(out: Writer, callee: Any, handler: Handler, values: Sequence[Any], named: dict[str, Any]) -> Any:
    if reason := _misfit(handler, len(values), tuple(named)):
        raise Refused(f"in a kernel, {describe(Known(callee))}() cannot be called like this: {reason}")
    return handler(out, *values, **named)


@functools.lru_cache(maxsize=512)
def _misfit(handler: Handler, count: int, names: tuple[str, ...]) -> str:
    try:
        inspect.signature(handler).bind(*range(1 + count), **dict.fromkeys(names))
    except TypeError as error:
        return str(error)
    return ""


def _range(out: Writer, first: Any, second: Any = None, third: Any = None, /) -> Series:
    ends = [out.held(out.index(one, "range")) for one in (first, second, third) if one is not None]
    start, stop, step = [ZERO, *ends, constant(1)] if len(ends) == 1 else [*ends, constant(1)][:3]
    is_moving = function(out, "not_equal", integer(step), integer(ZERO))
    if step.kind != "constant" or not step.detail:
        step = out.held(provided(out, step, is_moving, ValueError, "the step of range is zero"))
    if step.kind != "constant" or abs(step.detail) > 1:  # The counter passes the end by less than one step.
        message, most = "range is given {value}, which is too near to the limit of 64 bits", (1 << 62) - 1
        stop, step = (
            one
            if one.kind == "constant" and abs(one.detail) <= most
            else out.held(Expr("within", INT64, (one,), (-most, most), (out.doubt(OverflowError, message),)))
            for one in (stop, step)
        )
    return Series(start, stop, step)


def _enumerate(out: Writer, iterable: Any, start: Any = None) -> Series:
    series = subscripts.counted(out, iterable)
    first = None if start is None else integer(out.held(out.index(start, "enumerate")))

    def item(at: Expr) -> Any:
        return out.hold(operate(out, "add", first, integer(at))) if first else integer(at), series.item(at)

    return Series(ZERO, series.stop, series.step, item, True)


def _zip(out: Writer, first: Any, /, *others: Any) -> Series:
    series = [subscripts.counted(out, one) for one in (first, *others)]
    stop = out.held(functools.reduce(functools.partial(plain, "minimum"), [one.stop for one in series]))
    return Series(ZERO, stop, constant(1), lambda at: tuple(one.item(at) for one in series), True)


def _reversed(out: Writer, sequence: Any, /) -> Series:
    series = subscripts.counted(out, sequence)
    return Series(
        out.held(plain("subtract", plain("maximum", series.stop, 0), 1)), constant(-1), constant(-1), series.item, True
    )


def _len(out: Writer, sized: Any, /) -> Numeric:
    if isinstance(sized, tuple):
        return literal(len(out.hold(sized)), out.typing)
    if not isinstance(sized, Window) or not sized.shape:
        raise Refused(f"{describe(sized)} has no len()")
    return integer(sized.shape[0])


def _grid(out: Writer, *_: Any) -> None:
    raise Refused(
        "grid must be the loop of the kernel's own body, inside no other statement or function: use range here"
    )


def _work_item(what: str, out: Writer, axis: Any = None) -> Numeric:
    number = 0 if axis is None else out.fixed_integer(axis, f"the axis of {what}")
    if number not in (0, 1, 2):
        raise Refused(f"the axis of {what} is 0, 1 or 2")
    out.by_hand(what)
    return integer(Expr("input", INT64, detail=(what.replace("group_count", "num_groups"), number)))


def _barrier(out: Writer) -> Known:
    out.by_hand("barrier")
    out.emit("barrier")
    return NONE


def _new_array(space: str, out: Writer, shape: Any, dtype: Any) -> Window:
    what = f"the shape of a {space} array"
    lengths = tuple(out.fixed_integer(one, what) for one in (shape if isinstance(shape, tuple) else (shape,)))
    storage = Storage(f"{space}_array", out.dtype(dtype), len(lengths), space, shape=lengths)
    if not lengths or min(lengths) < 1:
        raise Refused(f"{what} needs at least one element, and is {lengths}")
    if space == "local":
        out.by_hand("local_array")
    elif (size := math.prod(lengths) * storage.dtype.itemsize) > PRIVATE_BYTES:
        raise Refused(
            f"this private array has {size} bytes, and {PRIVATE_BYTES} are the most: pass an array to work in"
        )
    out.emit("create", detail=storage)
    return whole(storage, dtype.value if isinstance(dtype.value, np.dtype) else None)


def _atomic(name: str, out: Writer, array: Any, index: Any, value: Any, expected: Any = None) -> Numeric:
    target = subscripts.subscript(out, array, index)
    if not isinstance(target, Window) or target.shape or target.dtype.names is not None:
        raise Refused(f"an atomic changes one number of an array, and this index gives {describe(target)}")
    dtype, number = target.dtype, out.number(value, "an atomic")
    if dtype.kind == "c" and name not in ("add", "subtract"):
        raise Refused("the only atomics on complex numbers are atomic_add and atomic_sub")
    if name in ("add", "subtract", "fmin", "fmax") or name.startswith("bitwise"):
        if out.typing.is_numbas:
            number = Numeric(cast(number.expr, dtype))
        operation = resolve(out, name, (dtype, number.operand_type))
        out.stored(Numeric(constant(0, operation.dtype)), dtype)
        operands = [out.converted(number, operation.inputs[1])]
        if may_overflow(out, operation, dtype):
            operands = [out.held(operands[0])]
    else:
        operands = [out.stored(number, dtype)]
        if name in ("minimum", "maximum"):  # A value that has wrapped would compare wrongly.
            operands = [out.fitted(number, dtype)]
        elif expected is not None:
            operands.insert(0, _expected(out, out.number(expected, "an atomic"), dtype))
        operation = Operation(name, (dtype,) * (1 + len(operands)), dtype, lambda old, *_: old)
    out.emit("atomic", element_of(target), *operands, old := Expr("variable", dtype, detail=""), detail=operation)
    if may_overflow(out, operation, dtype):
        out.emit("evaluate", checked_result(out, operation, old, operands[0]))
    return Numeric(old)


def _expected(out: Writer, number: Numeric, dtype: DType) -> Expr:
    """It is converted to the element's type, which must not make it equal to another value."""
    made = out.fitted(number, dtype)
    is_exact = made.kind == "constant" and made.detail == number.expr.detail
    is_exact |= number.dtype.kind in "biu" and dtype.kind in "iu"
    if not (is_exact or out.typing.is_numbas or common_dtype((dtype, number.operand_type), True) == dtype):
        raise Refused(f"{describe(number)} cannot be compared with {dtype} in one step: convert it first")
    return made


def _atomic_handler(name: str) -> Handler:
    return lambda out, array, index, value: _atomic(name, out, array, index, value)


def _compare_exchange(out: Writer, array: Any, index: Any, expected: Any, value: Any) -> Numeric:
    return _atomic("compare_exchange", out, array, index, value, expected)


def print_(out: Writer, node: ast.Call, evaluate: Callable[[Sequence[ast.expr]], list[Any]]) -> Known:
    """The statement gets a list of pieces: text, or for each value how to format it, which is "" as `str` does."""
    options, pieces, exprs = {"sep": " ", "end": "\n"}, list[str | tuple[str]](), list[Expr]()
    for keyword in node.keywords:
        [value] = evaluate([keyword.value])
        if keyword.arg not in options or not isinstance(value, Known) or not isinstance(value.value, str):
            raise Refused("in a kernel, print takes no keyword but sep and end, each with fixed text")
        options[keyword.arg] = value.value

    def add(value: Any, specification: str = "") -> None:
        if isinstance(value, Known) and not specification:
            pieces.append(str(value.value))
        elif isinstance(value, tuple) and not specification:
            for place, item in enumerate(value):
                pieces.append(", " if place else "(")
                add(item)
            pieces.append(",)" if len(value) == 1 else ")" if value else "()")
        else:
            number = out.number(value, "print")
            kinds = "biu" if specification[-1:] in "dxX" else "biuf"
            if specification and (not _SPECIFICATION.fullmatch(specification) or number.dtype.kind not in kinds):
                raise Refused(f"a kernel cannot format {describe(number)} by {specification!r}: use one like 5d or .3f")
            is_real = specification[-1:] in tuple("eEfg") and number.dtype.kind != "f"
            exprs.append(out.held(out.converted(number, out.typing.real if is_real else number.dtype)))
            pieces.append((specification,))

    for number, argument in enumerate(node.args):
        pieces.append(options["sep"] * bool(number))
        for part in argument.values if isinstance(argument, ast.JoinedStr) else [argument]:
            if isinstance(part, ast.FormattedValue):
                texts = part.format_spec.values if isinstance(part.format_spec, ast.JoinedStr) else []
                specification = "".join(str(x.value) if isinstance(x, ast.Constant) else "{}" for x in texts)
                add(evaluate([part.value])[0], specification)
            else:
                for place, value in enumerate(evaluate([part])):
                    pieces.append(options["sep"] * bool(place))
                    add(value)
    out.emit("print", *exprs, detail=[*pieces, options["end"]])
    return NONE


_ATOMICS = {"add": "add", "sub": "subtract", "min": "minimum", "max": "maximum", "exchange": "exchange"}
_ATOMICS |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
_WORK_ITEMS = ("global_id", "local_id", "group_id", "global_size", "local_size", "group_count")


_HANDLERS: dict[Any, Handler] = {
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    len: _len,
    subscripts.conjugate: subscripts.conjugate,
    language.grid: _grid,
    language.barrier: _barrier,
    language.local_array: functools.partial(_new_array, "local"),
    language.private_array: functools.partial(_new_array, "private"),
    language._atomic_fmin: _atomic_handler("fmin"),
    language._atomic_fmax: _atomic_handler("fmax"),
    language.atomic_compare_exchange: _compare_exchange,
    **{getattr(language, name): functools.partial(_work_item, name) for name in _WORK_ITEMS},
    **{getattr(language, f"atomic_{name}"): _atomic_handler(row) for name, row in _ATOMICS.items()},
}
