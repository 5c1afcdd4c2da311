"""NumPy's promotion: which operation, of which dtypes, an elementwise function is for some operands."""

from __future__ import annotations

from functools import cache, lru_cache, partial
from typing import Protocol

import numpy as np

from ..._codegen.operations import COMPARISONS, ROWS, astype, choose
from .device import Context
from .dtypes import BOOL, FLOAT32, FLOAT64, INT8, INT64, UINT64, DType, OperandType, c_type, common_dtype, real_of
from .errors import ArrayTypeError
from .graph import Operation
from .traits import traits

_NOT_FOR_BOOLEANS = ("negative", "positive", "sign", "subtract")


class Elementwise(Protocol):
    """Something that is applied to each element, for which the operands' types choose an operation."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation: ...


class Builtin:
    """One of the standard's functions."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        return _resolve(self.name, tuple(map(_distinct, types)), fp64)


def _distinct(one: OperandType) -> OperandType | tuple[type]:
    """A dtype equals the Python type that stands for it, so a cache would confuse the two."""
    return one if isinstance(one, np.dtype) else (one,)


FUNCTIONS = {name: Builtin(name) for name in [*ROWS, "where"]}


def operation(context: Context, name: str, *types: OperandType) -> Operation:
    return FUNCTIONS[name].resolve(types, traits(context).fp64)


@lru_cache(maxsize=4096)
def _resolve(name: str, distinct: tuple[OperandType | tuple[type], ...], fp64: bool) -> Operation:
    types = tuple(one[0] if isinstance(one, tuple) else one for one in distinct)
    if name == "where":
        return _where(common_dtype(types[1:], fp64))
    row, dtype = ROWS[name], common_dtype(types, fp64)
    dtypes = [one for one in types if isinstance(one, np.dtype)]
    if name in COMPARISONS and UINT64 in dtypes and any(one.kind == "i" for one in dtypes):
        return _operation(name, *[INT64 if one.kind == "i" else UINT64 for one in dtypes])  # No dtype holds both.
    if name.startswith("logical_"):
        dtype = BOOL
    elif dtype.kind in "biu" and row.integer is None:
        integers = dtypes if len(dtypes) == len(types) else [dtype]
        floats = [FLOAT64] if name == "divide" else [np.promote_types(one, FLOAT32) for one in integers]
        dtype = common_dtype((*floats, float), fp64)
    elif dtype.kind == "b" and row.bool is None and name not in _NOT_FOR_BOOLEANS:
        dtype = INT8
    if row.rule(dtype.kind) is None:
        given = " and ".join(str(one) if isinstance(one, np.dtype) else f"a Python {one.__name__}" for one in types)
        advice = ": for booleans there are ~ and ^" if dtype.kind == "b" else ""
        raise ArrayTypeError(f"{name} is not defined for {given}{advice}")
    return _operation(name, *[dtype] * len(types))


@cache
def _operation(name: str, *inputs: DType) -> Operation:
    row, dtype = ROWS[name], inputs[0]
    rule = row.rule(dtype.kind)
    assert rule is not None
    return Operation(name, inputs, {"same": dtype, "bool": BOOL, "real": real_of(dtype)}[row.result], rule)


@cache
def _where(dtype: DType) -> Operation:
    return Operation("where", (BOOL, dtype, dtype), dtype, choose)


@cache
def cast(source: DType, target: DType) -> Operation:
    if source == target:
        return Operation("copy", (source,), target, lambda a: a)
    if source.kind == "c" and target.kind not in "bc":
        raise ArrayTypeError(f"{source} cannot become {target}, which would drop the imaginary part: take xp.real")
    return Operation("astype", (source,), target, partial(astype, c_type(target)))


class Copy:
    """The function that changes nothing."""

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        dtype = common_dtype(types, fp64)
        return cast(dtype, dtype)


COPY = Copy()
