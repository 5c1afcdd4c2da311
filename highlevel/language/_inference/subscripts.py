"""Items and attributes of arrays, tuples and numbers, and what a loop can run over."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from ...array._core.dtypes import real_of
from ...array._core.graph import Operation
from .._faults import Refused
from .._tree import ZERO, Expr, constant
from . import windows
from .arithmetic import function
from .choices import by_cases, choose
from .values import Known, Numeric, Series, Window, describe, integer, is_none, literal
from .windows import plain
from .writer import Writer

_MOST_ITEMS = 64  # of an array that is unpacked, or of a tuple that a variable indexes


@dataclasses.dataclass
class BoundMethod:
    function: Known
    owner: Any


def loaded(out: Writer, value: Any) -> Any:
    """An element stands for its number. A record stays a view, as in NumPy."""
    if isinstance(value, Window) and len(value.shape) == 1:
        value.storage.row_line = value.storage.row_line or out.line
    if isinstance(value, Window) and not value.shape and value.dtype.names is None:
        return Numeric(windows.element_of(value))
    return value


def subscript(out: Writer, owner: Any, key: Any) -> Any:
    if isinstance(owner, tuple):
        return _of_tuple(out, owner, key)
    if not isinstance(owner, Window):
        raise Refused(f"{describe(owner)} cannot be indexed")
    if isinstance(key, Known) and isinstance(key.value, str):
        return windows.field_of(owner, key.value)
    keys = list(key) if isinstance(key, tuple) else [key]
    free = [axis for axis, run in enumerate(owner.runs) if run.length is not None]
    for place, one in enumerate(keys):
        if isinstance(one, Known) and one.value is ...:
            keys[place : place + 1] = [slice(None)] * (len(free) - len(keys) + 1)
            break
    if len(keys) > len(free):
        raise Refused(f"{describe(owner)} has {len(free)} axes, and gets {len(keys)} indices")
    runs = list(owner.runs)
    for axis, one in zip(free, keys, strict=False):
        if isinstance(one, slice):
            start, stop, step = (None if is_none(part) else part for part in (one.start, one.stop, one.step))
            step = out.fixed_integer(step, "a slice's step") if step else 1
            if not 0 < abs(step * runs[axis].step) < 1 << 62:  # Positions must not overflow.
                raise Refused(f"a slice's step cannot be {step}")
            runs[axis] = windows.sliced(runs[axis], *[x and out.index(x, "a slice") for x in (start, stop)], step)  # type: ignore[call-arg, arg-type]
        else:
            runs[axis] = windows.at(runs[axis], _index(out, one), out.line, f"axis {axis} of '{owner.storage.name}'")
    made = dataclasses.replace(owner, runs=tuple(runs))
    return out.hold(made) if made.shape or made.dtype.names is not None else made


def _index(out: Writer, key: Any) -> Expr:
    number = out.number(key, "an index")
    if number.dtype.kind == "b":
        raise Refused("to NumPy a boolean index is a mask, which a kernel cannot have: write int() around it")
    return number.expr if number.dtype == "uint64" else out.index(number, "an index")


def _of_tuple(out: Writer, items: tuple[Any, ...], key: Any) -> Any:
    items = out.hold(items)
    if isinstance(key, slice):
        parts = [
            None if x is None or is_none(x) else out.fixed_integer(x, "a tuple's slice")
            for x in (key.start, key.stop, key.step)
        ]
        if parts[2] == 0:
            raise Refused("a slice's step cannot be zero")
        return items[slice(*parts)]
    index = out.index(key, "an index")
    if not items or (index.kind == "constant" and not -len(items) <= index.detail < len(items)):
        raise Refused(f"this index is out of range for {describe(items)}")
    return _picked(out, items, out.held(windows.checked_index(index, constant(len(items)), out.line, "a tuple")))


def _picked(out: Writer, items: tuple[Any, ...], index: Expr, first: int = 0) -> Any:
    if index.kind == "constant" or len(items) == 1:
        return items[index.detail if len(items) > 1 else 0]
    if len(items) > _MOST_ITEMS:
        raise Refused(f"a variable cannot index a tuple of more than {_MOST_ITEMS}: make it an array")
    half = len(items) // 2
    sides = [(items[:half], index, first), (items[half:], index, first + half)]
    return choose(out, plain("less", index, first + half), *[functools.partial(_picked, out, *side) for side in sides])


def attribute(out: Writer, owner: Any, name: str) -> Any:
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        return getattr(out.hold(owner), name)
    if isinstance(owner, Window):
        lengths = [integer(one) for one in owner.shape]
        size = functools.reduce(functools.partial(plain, "multiply"), owner.shape, constant(1))
        facts = {"shape": tuple(lengths), "size": integer(size), "dtype": Known(owner.python_dtype)}
        facts |= {"ndim": literal(len(lengths), out.typing), "itemsize": literal(owner.dtype.itemsize, out.typing)}
        is_numbas_field = out.typing.is_numbas and not owner.shape and name in (owner.dtype.names or ())
        if name in facts and not is_numbas_field:
            return facts[name]
        if owner.dtype.names is not None:
            return windows.field_of(owner, name)
        owner = loaded(out, owner)
    if isinstance(owner, Numeric):
        if name == "dtype" and not owner.is_weak:
            dtypes = [one.dtype for one in owner.cases if not one.is_weak]
            if len(dtypes) > 1:
                raise Refused("the dtype of this number depends on the way that it came: take that of an array")
            return Known(dtypes[0])
        if name in ("real", "imag"):
            return part_of(out, owner, name)
        if name in ("conjugate", "conj"):
            return BoundMethod(Known(conjugate), out.hold(owner))
    advice = ": loop over its elements" if isinstance(owner, Window) else ""
    raise Refused(f"in a kernel, {describe(owner)} has no attribute '{name}'{advice}")


def part_of(out: Writer, number: Numeric, name: str) -> Numeric:
    if number.mixture and (number.dtype.kind == "c" or name == "imag"):
        return by_cases(out, lambda one: part_of(out, one, name), [number])
    if number.is_weak and number.is_constant:
        return literal(getattr(number.expr.detail, name), out.typing)
    if number.dtype.kind != "c":
        return number if name == "real" else Numeric(constant(0, out.hold(number).dtype), number.is_weak)
    dtype = real_of(number.dtype)
    made = Expr("apply", dtype, (number.expr,), Operation(name, (number.dtype,), dtype, lambda z: getattr(z, name)))
    return Numeric(made, number.is_weak)


def conjugate(out: Writer, number: Numeric) -> Numeric:
    if number.dtype.kind != "c":
        return number
    if number.mixture:
        return by_cases(out, functools.partial(conjugate, out), [number])
    return Numeric(function(out, "conj", Numeric(number.expr)).expr, number.is_weak)


def items_of(out: Writer, value: Any) -> tuple[Any, ...]:
    """For unpacking, where their number must be known."""
    if isinstance(value, tuple):
        return value
    if isinstance(value, Window) and value.shape:
        length = value.shape[0]
        if length.kind != "constant" or length.detail > _MOST_ITEMS:
            raise Refused(f"the length of {describe(value)} is not known when the kernel is built: index each element")
        return tuple(loaded(out, subscript(out, value, integer(constant(at)))) for at in range(length.detail))
    raise Refused(f"{describe(value)} cannot be unpacked")


def series_of(out: Writer, value: Any) -> Series:
    if isinstance(value, Series):
        return value
    value = out.hold(value)
    if isinstance(value, tuple):
        return Series(ZERO, constant(len(value)), constant(1), lambda index: _picked(out, value, index))
    if isinstance(value, Window) and value.shape:
        return Series(
            ZERO, value.shape[0], constant(1), lambda index: loaded(out, subscript(out, value, integer(index)))
        )
    raise Refused(f"a kernel loops over a range, a tuple or an array, and this is {describe(value)}")


def counted(out: Writer, value: Any) -> Series:
    """The same items, for the numbers from 0 on."""
    series = series_of(out, value)
    start, stop, step = series.start, series.stop, series.step
    if start is ZERO and step.kind == "constant" and step.detail == 1:
        return series
    # In 64 bits that wrap, since the ends of a range may be anywhere.
    distance = function(out, "subtract", Numeric(start), Numeric(stop))
    count = function(out, "negative", function(out, "floor_divide", distance, Numeric(step)))

    def item(at: Expr) -> Any:
        passed = function(out, "multiply", Numeric(at), Numeric(step))
        return series.item(out.held(function(out, "add", Numeric(start), passed).expr))

    return Series(ZERO, out.held(count.expr), constant(1), item)
