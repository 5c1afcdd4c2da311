"""Shapes, axes and strides. Strides count elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..._errors import show
from .errors import ArrayTypeError, ArrayValueError, AxisError

Shape = tuple[int, ...]
MAX_AXES = 64
ALIGNMENT = 4  # the elements of a GPU's vector


def as_integer(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    try:
        if not isinstance(value, (bool, np.bool_)):
            return operator.index(value)
    except TypeError:
        pass
    raise ArrayTypeError(f"{name} must be an integer, not {show(value)}")


def as_integers(value: Any, name: str) -> tuple[int, ...]:
    """One integer, or a sequence of them."""
    if type(value) is int:
        return (value,)
    if type(value) is tuple and {*map(type, value)} <= {int}:
        return value
    if getattr(value, "ndim", 0) == 1:
        value = value.tolist()
    return tuple(as_integer(one, name) for one in (value if isinstance(value, (tuple, list, range)) else [value]))


def as_shape(value: Any) -> Shape:
    shape = as_integers(value, "the length of an axis")
    if shape and min(shape) < 0:
        raise ArrayValueError(f"negative dimensions are not allowed: {shape}")
    return shape


def as_axis(axis: Any, ndim: int) -> int:
    number = as_integer(axis, "an axis")
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim)
    return number % ndim


def as_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes in the order given. None is all of them."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple(as_axis(one, ndim) for one in as_integers(axis, "an axis"))
    if len(set(axes)) < len(axes):
        raise ArrayValueError(f"repeated axis in {show(axis)}")
    return axes


@lru_cache(maxsize=1024)
def c_strides(shape: Shape) -> Shape:
    strides, step = [], 1
    for length in reversed(shape):
        strides.append(step)
        step *= length or 1
    return tuple(reversed(strides))


@lru_cache(maxsize=4096)
def reach_of(shape: Shape, strides: Shape) -> tuple[int, int, int]:
    """From a view's offset: its lowest element, the end of its highest, and a number that divides each distance."""
    if 0 in shape:
        return 0, 0, 0
    spans = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    step = math.gcd(*[stride for length, stride in zip(shape, strides, strict=True) if length > 1])
    return sum(span for span in spans if span < 0), sum(span for span in spans if span > 0) + 1, step


def strides_in_order(shape: Shape, order: Sequence[int]) -> Shape:
    """Without gaps, and with the axes from the slowest to the fastest."""
    steps = dict(zip(order, c_strides(tuple(shape[axis] for axis in order)), strict=True))
    return tuple(steps[axis] for axis in range(len(shape)))


def strides_like(shape: Shape, operands: Sequence[Shape]) -> Shape:
    """Those of a result that lies as its operands do, given their strides. Where they disagree, it is in C order."""

    def is_faster(axis: int, other: int) -> bool | None:
        votes = [abs(one[axis]) < abs(one[other]) for one in operands if one[axis] and one[other]]
        return all(votes) if votes and shape[axis] > 1 and shape[other] > 1 else None

    order: list[int] = []
    for axis in reversed(range(len(shape))):
        place = 0
        for index, other in enumerate(order):
            if (faster := is_faster(axis, other)) is False:
                break
            place = index + 1 if faster else place
        order.insert(place, axis)
    return strides_in_order(shape, order)


def overlaps_itself(shape: Shape, strides: Shape) -> bool:
    """Whether two elements of a view may have one place in memory."""
    reach = 0
    for stride, length in sorted((abs(stride), length) for stride, length in zip(strides, shape, strict=True)):
        if length > 1 and stride <= reach:
            return 0 not in shape
        reach += stride * (length - 1)
    return False


def as_order(order: Any, allowed: str = "CFAK", default: str = "C") -> str:
    letter = default if order is None else order.upper() if isinstance(order, str) else None
    if letter is None or letter not in list(allowed):
        kind = ArrayTypeError if letter is None else ArrayValueError
        raise kind(f"order must be one of {', '.join(map(repr, allowed))}, not {show(order)}")
    return letter


def broadcast(*shapes: Shape) -> Shape:
    result: Shape = ()
    for shape in shapes:
        if not result:
            result = shape
        elif shape and shape != result:
            extra = len(shape) - len(result)
            pairs = list(zip((1,) * extra + result, (1,) * -extra + shape, strict=True))
            if any(a != b and a != 1 and b != 1 for a, b in pairs):
                listed = " ".join(map(str, shapes))
                raise ArrayValueError(f"operands could not be broadcast together with shapes {listed}")
            result = tuple(b if a == 1 else a for a, b in pairs)
    return result


def broadcast_strides(shape: Shape, strides: Shape, to: Shape) -> Shape:
    if shape == to:
        return strides
    extra = len(to) - len(shape)
    if extra < 0 or any(length not in (1, wanted) for length, wanted in zip(shape, to[extra:], strict=True)):
        raise ArrayValueError(f"could not broadcast an array from shape {shape} into shape {to}")
    return (0,) * extra + tuple(0 if length == 1 else stride for length, stride in zip(shape, strides, strict=True))


def merge_axes(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """The same elements in the same order with the fewest axes, for several arrays of one shape."""
    lengths: list[int] = []
    kept: list[int] = []
    for axis, length in enumerate(shape):
        if length == 1:
            continue
        if kept and all(one[kept[-1]] == one[axis] * length for one in strides):
            lengths[-1] *= length
            kept[-1] = axis
        else:
            lengths.append(length)
            kept.append(axis)
    return tuple(lengths), [tuple(one[axis] for axis in kept) for one in strides]


@lru_cache(maxsize=1024)
def reshaped_strides(shape: Shape, strides: Shape, to: Shape) -> Shape | None:
    """The strides of a view with another shape of the same size, if there can be one."""
    if 0 in shape:
        return c_strides(to)
    lengths, (steps,) = merge_axes(shape, [strides])
    runs = list(zip(lengths, steps, strict=True))
    result, left, stride = [], 1, 1
    for length in reversed(to):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        result.append(stride)
        left, stride = left // length, stride * length
    return tuple(reversed(result))
