"""Routines whose launches are repeated, without their Python, when they are called again with the same layouts.

Inside a fused function, the first call shows whether a routine shares kernels with the work around it. One that does
not is traced at its second call.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any, TypeVar

import numpy as np

from ..._launch.written_out import compiled
from ..._memory.allocation import READ
from ..._memory.spares import supply_of
from ..._streams.scope import current_recording, deferral
from .array import Array, Scalar
from .deferred import Work, current_work
from .deferred_arrays import Deferred, DeferredScalar
from .device import choose_context
from .elements import ReadScalar
from .repeated_folds import folded
from .shapes import ALIGNMENT
from .tracing import Shifted, Trace, packing, traces
from .traits import Traits

Routine = TypeVar("Routine", bound=Callable[..., Any])

_MOST_STEPS, _MOST_LISTED = 64, 16
_ARRAYS = {Array, Scalar, Deferred, DeferredScalar}
_SETTINGS = {type(None), bool, int, str, type}  # Floats are left out, since a loop changes them in each round.
_TEMPLATE = """
def make(new, kind, dtype, shape, strides, offset, {slots}):
    def repeat(context, runtime, {arguments}):
        queue = current_queue(runtime) if diversions else runtime.default
        {body}
        x = new(kind)
        x._allocation, x._context, x._dtype, x._base = {result}, context, dtype, None
        x._shape, x._strides, x._offset, x._writable = shape, strides, offset, {writable}
        return x

    return repeat
"""


def repeatable(routine: Routine, is_fold: bool = False) -> Routine:
    """For a routine that makes one new array, and does nothing else, whatever its arrays' values and offsets are."""

    @functools.wraps(routine)
    def call(*arguments: Any, **options: Any) -> Any:
        if traces or (options and (options.get("out") is not None or options.get("device") is not None)):
            return routine(*arguments, **options)
        work = None if deferral.get() is None else current_work()
        if work is not None and work.watched is not None:
            return routine(*arguments, **options)
        # Inside a fused function, launches have other labels.
        key: list[Any] = [routine if work is None else (routine, work.function), *options]
        arrays, context = [], None
        for x in (*arguments, *options.values()) if options else arguments:
            kind = type(x)
            if kind is ReadScalar:
                kind = type(ReadScalar._moved(x))
            if kind in _ARRAYS and (context is None or x._context is context):
                context = x._context
                key += kind, x._dtype, x._shape, x._strides, x._offset % ALIGNMENT
                arrays.append(x)
            elif kind in _SETTINGS or isinstance(x, np.dtype) or (kind is tuple and {*map(type, x)} <= {int}):
                key += kind, x
            elif _is_list_of_arrays(x):
                context = context or x[0]._context
                if any(one._context is not context for one in x):
                    return routine(*arguments, **options)
                key += kind, *[(one._dtype, one._shape, one._strides, one._offset % ALIGNMENT) for one in x]
                arrays += x
            else:
                return routine(*arguments, **options)
        if context is None:
            context = choose_context(None)
        runtime = context._runtime
        plans = runtime.part(Traits).plans
        if repeat := plans[frozen := tuple(key)]:
            for x in arrays if work is not None and work.written else ():  # A launch would find that out more slowly.
                x._allocation.settle(READ)
            return repeat(context, runtime, *arrays)
        if work is not None and (repeat is False or not plans[frozen, _stands_alone]):
            is_put_off, evaluations = repeat is None and any(x._is_deferred for x in arrays), work.evaluations
            if is_fold and arrays:
                result = folded(work, frozen, arrays, routine, arguments, options)
            else:
                result = routine(*arguments, **options)
            if repeat is None:
                if _stands_alone(result, arrays) and (not is_put_off or work.evaluations > evaluations):
                    plans.put((frozen, _stands_alone), True)  # The next such call is traced.
                else:
                    plans.put(frozen, False)
            return result
        if repeat is False or current_recording() is not None:
            return routine(*arguments, **options)
        for x in arrays:  # Work that was put off is no part of the routine.
            x._allocation.settle(READ)
        result, repeat = _traced(routine if work is None else _apart_from(work, routine), arguments, options, arrays)
        plans.put(frozen, repeat)
        return result

    return call  # type: ignore[return-value]


def repeatable_fold(routine: Routine) -> Routine:
    """The same for reductions with elementwise work around them, which are repeated even on work that is put off."""
    return repeatable(routine, is_fold=True)


def _is_list_of_arrays(x: Any) -> bool:
    return type(x) in (list, tuple) and len(x) <= _MOST_LISTED and {*map(type, x)} == {Array}


def _stands_alone(result: Any, arrays: Sequence[Array]) -> bool:
    """Whether a call has all its arrays in memory, so that it has shared no kernel with the work around it."""
    return isinstance(result, Array) and not any(x._is_deferred for x in (result, *arrays))


def _apart_from(work: Work, routine: Callable[..., Any]) -> Callable[..., Any]:
    """The routine, with the kernels and labels that it has inside this work, but none of the work's own."""

    def run(*arguments: Any, **options: Any) -> Any:
        with Work(work.function):
            return routine(*arguments, **options)

    return run


def _traced(
    routine: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any], arrays: list[Array]
) -> tuple[Any, Any]:
    """The routine's result, and what repeats it or else False."""
    roots = list(map(_without_base, arrays))
    coming, trace = iter(roots), Trace(roots)

    def replaced(x: Any) -> Any:
        if _is_list_of_arrays(x):  # A call of itself would make a cycle, which keeps the arrays until it is collected.
            return type(x)(next(coming) for _ in x)
        return next(coming) if isinstance(x, Array) else x

    arguments, options = list(map(replaced, arguments)), {name: replaced(x) for name, x in options.items()}
    try:
        traces[get_ident()] = trace
        result = routine(*arguments, **options)
    finally:
        traces.pop(get_ident(), None)
    if not isinstance(result, Array):
        return result, False
    if (number := trace.number_of(result)) < 0:  # It is an argument, as `out` is, or a view of one.
        given = arrays[~number]
        result._base = given if given._base is None else given._base
        return given if result is roots[~number] else result, False
    is_sound = not trace.is_void and 0 < len(trace.steps) <= _MOST_STEPS
    return result, is_sound and _written_out(trace, len(arrays), result, number)


def _without_base(x: Array) -> Array:
    root = object.__new__(type(x))
    root._become(x)
    root._base = None
    return root


def _written_out(trace: Trace, count: int, result: Array, kept: int) -> Callable[..., Array]:
    """Memory is taken at its first use, and given back after its last."""
    fixed: list[object] = []
    runtime = result._context._runtime

    def slot(thing: object) -> str:
        fixed.append(thing)
        return f"slot{len(fixed) - 1}"

    def offset(one: Shifted | int) -> str:
        return (
            f"given{one.argument}._offset * {one.scale} + {slot(one.shift)}" if isinstance(one, Shifted) else slot(one)
        )

    last = {number: index for index, step in enumerate(trace.steps) for number in step[1] if number >= 0}
    lines, taken = [], set[int]()
    for index, (launch, buffers, offsets, rest) in enumerate(trace.steps):
        for number in sorted({number for number in buffers if number >= 0} - taken):
            lines.append(f"made{number} = {slot(supply_of(runtime, trace.sizes[number]))}(queue)")
            taken.add(number)
        names = [f"made{number}" if number >= 0 else f"given{~number}._allocation" for number in buffers]
        values = f"{slot(packing(len(offsets)))}({', '.join(map(offset, offsets))}) + {slot(rest)}"
        lines.append(f"{slot(launch)}({', '.join(names)}, {values})")
        lines += [f"del made{number}" for number, end in last.items() if end == index and number != kept]
    if kept not in taken:
        lines.append(f"made{kept} = {slot(supply_of(runtime, trace.sizes[kept]))}(queue)")
    arguments = ", ".join(f"given{index}" for index in range(count))
    parts = {
        "arguments": arguments,
        "body": "; ".join(lines),
        "result": f"made{kept}",
        "writable": str(result._writable),
    }
    layout = type(result), result._dtype, result._shape, result._strides, result._offset
    return compiled(_TEMPLATE, len(fixed), **parts)(object.__new__, *layout, *fixed)
