"""An elementwise function of a user's, in OpenCL C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._driver.devices import Device
from ..._source.source import Source
from .._core.device import Context
from .._core.dtypes import OperandType, common_dtype
from .._core.errors import ArrayTypeError
from .._core.graph import Operation
from .._core.traits import traits
from .._core.user_source import read_operation


class _Typed:
    """A user's function, as one device's compiler reads it."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        name, inputs = self.operation.name, self.operation.inputs
        if len(types) != len(inputs):
            raise ArrayTypeError(f"{name} takes {len(inputs)} operands, not {len(types)}")
        for number, (given, wanted) in enumerate(zip(types, inputs, strict=True), 1):
            if common_dtype((given, wanted), fp64=True) != wanted:
                what = f"is {given}" if isinstance(given, np.dtype) else f"is a Python {given.__name__}"
                raise ArrayTypeError(
                    f"operand {number} of {name} {what}, which {wanted} cannot hold safely: convert it first, "
                    "as astype() does"
                )
        return self.operation


class SourceFunction:
    """Its source is compiled at the first use on each device."""

    nout = 1

    def __init__(self, source: Source, name: str | None) -> None:
        self._source, self._name = source, name
        self._typed: dict[tuple[Device, bool], _Typed] = {}

    def on(self, context: Context) -> tuple[_Typed]:
        if (typed := self._typed.get(key := (context.device, traits(context).fp64))) is None:
            typed = self._typed[key] = _Typed(read_operation(self._source, self._name, context))
        return (typed,)

    def verified(self, context: Context, operands: Sequence[Any], options: dict[str, Any]) -> tuple[_Typed]:
        return self.on(context)

    def arity(self, context: Context) -> int:
        return len(self.on(context)[0].operation.inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return SourceFunction, (self._source, self._name)

    def __str__(self) -> str:
        return f"{self._name or 'the last function'} in {self._source.name}"
