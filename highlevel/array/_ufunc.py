"""`ufunc`: an elementwise operation from a function in OpenCL C."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._driver.devices import Device
from .._errors import show
from .._source.source import Source, read_source
from .._values.hints import Defines, SourceLike
from ._algorithms.reduce import reduce_with
from ._algorithms.scan import scan_with
from ._core.apply import apply
from ._core.array import Array, Axes
from ._core.device import Context
from ._core.dtypes import NUMBERS, OperandType, as_number, common_dtype
from ._core.errors import ArrayTypeError
from ._core.graph import Operation
from ._core.operands import as_array, context_of
from ._core.shapes import as_axes, as_axis
from ._core.traits import traits
from ._core.user_source import read_operation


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


class Ufunc:
    """An elementwise operation of your own. Its source is compiled at the first use on each device."""

    def __init__(self, source: Source, name: str | None, identity: Any) -> None:
        self._source, self._name, self.identity = source, name, identity
        self._typed: dict[tuple[Device, bool], _Typed] = {}

    def _in(self, context: Context) -> _Typed:
        if (typed := self._typed.get(key := (context.device, traits(context).fp64))) is None:
            typed = self._typed[key] = _Typed(read_operation(self._source, self._name, context))
        return typed

    def __call__(self, *operands: Any) -> Array:
        return apply(self._in(context_of(operands)), *operands)

    def _combining(self, x: Array) -> Operation:
        typed = self._in(x.device)
        operation = typed.operation
        if operation.inputs != (operation.dtype, operation.dtype):
            raise ArrayTypeError(
                f"reduce and accumulate need a function of two values of its result's type, and {operation.name} "
                f"makes {operation.dtype} of {', '.join(map(str, operation.inputs))}"
            )
        return typed.resolve((x.dtype, x.dtype), fp64=True)

    def reduce(self, x: Any, /, axis: Axes = 0, *, keepdims: bool = False) -> Array:
        """Combine the elements along some axes, in their order. None is all axes. The function must be associative."""
        x = as_array(x)
        operation = self._combining(x)
        identity = None if self.identity is None else as_number(self.identity, operation.dtype)
        return reduce_with(operation, x, as_axes(axis, x.ndim), keepdims, identity)

    def accumulate(self, x: Any, /, axis: int = 0) -> Array:
        """Each element combined with all before it along an axis. The function must be associative."""
        x = as_array(x)
        return scan_with(self._combining(x), x, as_axis(axis, x.ndim))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ufunc, (self._source, self._name, self.identity)

    def __repr__(self) -> str:
        return f"<ufunc {self._name or 'of the last function'} in {self._source.name}>"


def ufunc(source: SourceLike, name: str | None = None, *, identity: Any = None, defines: Defines = None) -> Ufunc:
    """An operation from an OpenCL C function of numbers, by default the last one in the source.

    `identity` is what `reduce` gives for no elements. `source` and `defines` are as for `highlevel.load`.
    """
    if not isinstance(name, (str, type(None))):
        raise ArrayTypeError(f"name must be that of a function in the source, not {show(name)}")
    if not isinstance(identity, (*NUMBERS, np.number, np.bool_, type(None))):
        raise ArrayTypeError(f"identity must be a number or None, not {show(identity)}")
    read = read_source(source, defines, (), (), None)
    if isinstance(read.given, bytes):
        raise ArrayTypeError("a ufunc needs source text, since it becomes part of other kernels")
    return Ufunc(read, name, identity)
