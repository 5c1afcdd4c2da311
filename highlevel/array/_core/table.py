"""NumPy's promotion: which operation, of which dtypes, an elementwise function is for some operands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np

from ..._codegen.expressions import Value, as_value, builtin, where
from ..._codegen.halves import from_half, next_half, to_half
from ..._codegen.operations import COMPARISONS, ROWS, Rule, astype, choose
from ..._data.strided import Strided
from .device import Context
from .differences import comparison, is_wide
from .dtypes import (
    BOOL,
    FLOAT16,
    FLOAT64,
    INT8,
    INT64,
    UINT64,
    DType,
    OperandType,
    c_type,
    common_dtype,
    real_of,
)
from .errors import ArrayTypeError, ComplexWarning, warn
from .graph import Operation
from .traits import traits

_NOT_FOR_BOOLEANS = ("negative", "positive", "sign", "subtract", "gcd", "lcm")


class Elementwise(Protocol):
    """Something that is applied to each element, for which the operands' types choose an operation."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation: ...


class Builtin:
    """One of NumPy's functions, or one result of a function that has two."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        return _resolve(self.name, tuple(map(_distinct, types)), fp64)


def _distinct(one: OperandType) -> OperandType | tuple[type]:
    """A dtype equals the Python type that stands for it, so a cache would confuse the two."""
    return one if isinstance(one, np.dtype) else (one,)


FUNCTIONS = {name: Builtin(name) for name in [*ROWS, "where", "clip", "float_power"]}


def operation(context: Context, name: str, *types: OperandType) -> Operation:
    return FUNCTIONS[name].resolve(types, traits(context).fp64)


@lru_cache(maxsize=4096)
def _resolve(name: str, distinct: tuple[OperandType | tuple[type], ...], fp64: bool) -> Operation:
    types = tuple(one[0] if isinstance(one, tuple) else one for one in distinct)
    if name == "where":
        return _where(common_dtype(types[1:], fp64))
    if name == "clip":
        return _clip(common_dtype(types, fp64))
    if name == "float_power":
        return _operation("pow", *[common_dtype((*types, FLOAT64), fp64)] * 2)
    if name == "ldexp":
        if (exponent := common_dtype(types[1:], fp64)).kind not in "biu" or exponent == UINT64:
            raise ArrayTypeError(f"ldexp is not defined for an exponent of {exponent}")
        adapts = types[0] is int and types[1] is not int
        return _operation(name, FLOAT16 if adapts else _resolve("fabs", distinct[:1], fp64).dtype, INT64)
    row, dtype = ROWS[name], common_dtype(types, fp64)
    dtypes = [one for one in types if isinstance(one, np.dtype)]
    if name in COMPARISONS and UINT64 in dtypes and any(one.kind == "i" for one in dtypes):
        return _operation(name, *[INT64 if one.kind == "i" else UINT64 for one in dtypes])  # No dtype holds both.
    if name in COMPARISONS and not fp64 and dtype.kind in "fc" and any(map(is_wide, types)):
        return comparison(name, *types)
    if name.startswith("logical_"):
        dtype = BOOL
    elif dtype.kind in "biu" and row.integer is None and row.real is not None:
        integers = dtypes if len(dtypes) == len(types) else [dtype]
        floats = [FLOAT64] if name == "divide" else [np.promote_types(one, FLOAT16) for one in integers]
        dtype = common_dtype((*floats, float), fp64)
    elif dtype.kind == "b" and row.bool is None and name not in _NOT_FOR_BOOLEANS:
        dtype = INT8
    if row.rule(dtype.kind) is None:
        given = " and ".join(str(one) if isinstance(one, np.dtype) else f"a Python {one.__name__}" for one in types)
        advice = ": for booleans there are ~ and ^" if dtype.kind == "b" and name in ("negative", "subtract") else ""
        raise ArrayTypeError(f"{name} is not defined for {given}{advice}")
    return _operation(name, *[dtype] * len(types))


@cache
def _operation(name: str, *inputs: DType) -> Operation:
    row, dtype = ROWS[name], inputs[0]
    rule = row.rule(dtype.kind)
    assert rule is not None
    result = dtype if row.result == "same" else real_of(dtype) if row.result == "real" else np.dtype(row.result)
    return Operation(name, inputs, result, _of_halves(name, rule, inputs, result) if dtype == FLOAT16 else rule)


def _of_halves(name: str, rule: Rule, inputs: tuple[DType, ...], result: DType) -> Rule:
    def as_floats(*operands: Value) -> Value:
        value = rule(*[from_half(x) if dtype == FLOAT16 else x for x, dtype in zip(operands, inputs, strict=True)])
        return to_half(value) if result == FLOAT16 else value

    def spacing(a: Value) -> Value:
        x, following = from_half(a), from_half(next_half(a, as_value(0x7C00, a.type)))
        return to_half(where(builtin("isinf", x), math.nan, following - x))

    return next_half if name == "nextafter" else spacing if name == "spacing" else as_floats


@cache
def _clip(dtype: DType) -> Operation:
    larger, smaller = (_operation(name, dtype, dtype).rule for name in ("maximum", "minimum"))
    return Operation("clip", (dtype,) * 3, dtype, lambda x, low, high: smaller(larger(x, low), high))


@cache
def _where(dtype: DType) -> Operation:
    return Operation("where", (BOOL, dtype, dtype), dtype, choose)


def drops_imaginary(source: DType, target: DType) -> bool:
    return source.kind == "c" and target.kind in "iuf"


def warns(operation: Operation, operands: Sequence[Any], target: Any) -> bool:
    """Whether a call loses imaginary parts. Nothing of it may be kept then, since it must warn each time."""
    pairs = zip(operands, operation.inputs, strict=True)
    casts = [(x._dtype, dtype) for x, dtype in pairs if isinstance(x, Strided)]
    casts += [] if target is None else [(operation.dtype, target._dtype)]
    return any(drops_imaginary(*pair) for pair in casts)


def cast(source: DType, target: DType) -> Operation:
    if drops_imaginary(source, target):
        warn(f"{source} becomes {target}, and loses its imaginary part", ComplexWarning)
    return _cast(source, target)


@cache
def _cast(source: DType, target: DType) -> Operation:
    if source == target:
        return Operation("copy", (source,), target, lambda a: a)

    def rule(a: Value) -> Value:
        a = from_half(a) if source == FLOAT16 else a
        return to_half(a.real if source.kind == "c" else a) if target == FLOAT16 else astype(c_type(target), a)

    return Operation("astype", (source,), target, rule)


@cache
def copy_of(dtype: DType) -> Operation:
    return _cast(dtype, dtype)


class Copy:
    """The function that changes nothing."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        dtype = common_dtype(types, fp64)
        return cast(dtype, dtype)


COPY = Copy()
