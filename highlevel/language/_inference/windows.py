"""Indexing an array: rows, slices, fields and elements."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ...array._core.dtypes import INT64, DType
from ...array._core.shapes import c_strides
from ...array._core.table import FUNCTIONS
from .._faults import PythonLine, Refused
from .._tree import ZERO, Doubt, ElementPlace, Expr, Storage, constant
from .values import Run, Window

_FOLDS: dict[str, Callable[[int, int], int]] = {"add": operator.add, "subtract": operator.sub, "less": operator.lt}
_FOLDS |= {"multiply": operator.mul, "floor_divide": operator.floordiv, "minimum": min, "maximum": max}


def plain(name: str, left: Expr | int, right: Expr | int) -> Expr:
    """Arithmetic on positions and lengths, which cannot overflow."""
    a, b = (one if isinstance(one, Expr) else constant(one) for one in (left, right))
    operation = FUNCTIONS[name].resolve((INT64, INT64), True)
    if a.kind == b.kind == "constant":
        return constant(_FOLDS[name](a.detail, b.detail), operation.dtype)
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "floor_divide": 1}.get(name)
    if b.kind == "constant" and b.detail == neutral:
        return a
    if a.kind == "constant" and a.detail == neutral and name in ("add", "multiply"):
        return b
    return Expr("apply", operation.dtype, (a, b), operation)


def whole(storage: Storage, given: DType | None = None) -> Window:
    lengths = [constant(one) for one in storage.shape] or [
        Expr("input", INT64, detail=("length", storage.number, axis)) for axis in range(storage.rank)
    ]
    return Window(storage, storage.dtype, tuple(Run(ZERO, 1, length) for length in lengths), given=given)


def element_of(window: Window) -> Expr:
    location = ElementPlace(window.storage, window.byte, window.strides)
    return Expr("element", window.dtype, tuple(run.start for run in window.runs), location)


def at(run: Run, index: Expr, line: PythonLine, where: str) -> Run:
    assert run.length
    return Run(
        plain("add", run.start, plain("multiply", checked_index(index, run.length, line, where), run.step)), 1, None
    )


def checked_index(index: Expr, length: Expr, line: PythonLine, where: str) -> Expr:
    message = f"index {{value}} is out of bounds for {where}, whose length is {{limit}}"
    if index.kind == length.kind == "constant" and -length.detail <= index.detail < length.detail:
        return constant(index.detail % length.detail)
    return Expr("index", INT64, (index, length), None, (Doubt(line), Doubt(line, IndexError, message)))


def sliced(run: Run, start: Expr | None, stop: Expr | None, step: int) -> Run:
    """As `slice.indices` does it. The ends may be used several times."""
    assert run.length
    length: Expr = run.length
    low, high = (ZERO, length) if step > 0 else (constant(-1), plain("subtract", length, 1))

    def clamped(end: Expr) -> Expr:
        from_the_end, from_the_start = plain("maximum", plain("add", end, length), low), plain("minimum", end, high)
        if end.kind == "constant":
            return from_the_end if end.detail < 0 else from_the_start
        return Expr("choice", INT64, (plain("less", end, 0), from_the_end, from_the_start))

    first = clamped(start) if start else low if step > 0 else high
    last = clamped(stop) if stop else high if step > 0 else low
    if start or stop or abs(step) > 1:
        distance = plain("maximum", plain("subtract", *((last, first) if step > 0 else (first, last))), 0)
        length = plain("floor_divide", plain("add", distance, abs(step) - 1), abs(step))
    return Run(plain("add", run.start, plain("multiply", first, run.step)), run.step * step, length)


def field_of(window: Window, name: str) -> Window:
    fields: dict[str, Any] = dict(window.dtype.fields or {})
    if name not in fields:
        has = f"its fields are {', '.join(fields)}" if fields else "it is not structured"
        raise Refused(f"'{window.storage.name}' has no field {name!r}: {has}")
    dtype, byte = fields[name][:2]
    runs = tuple(Run(ZERO, 1, constant(length)) for length in dtype.shape)
    strides = tuple(one * dtype.base.itemsize for one in c_strides(dtype.shape))
    given = window.python_dtype[name].base
    return Window(window.storage, dtype.base, window.runs + runs, window.byte + byte, window.strides + strides, given)
