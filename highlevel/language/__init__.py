"""What a kernel that is written in Python can use beyond Python itself. `highlevel.kernel` compiles such a function.

`grid`, `private_array` and the atomics also work in plain Python, so a kernel that uses no more can be run there.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._errors import Error

__all__ = [
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_sub",
    "atomic_xor",
    "barrier",
    "global_id",
    "global_size",
    "grid",
    "group_count",
    "group_id",
    "local_array",
    "local_id",
    "local_size",
    "private_array",
]

_Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def grid(shape: _Integers, *more: SupportsIndex) -> Iterator[Any]:
    """The indices of a shape, each for a work-item of its own: integers for one axis, and tuples for several.

    No step may need the result of another. `+=` and its like on an element are safe from any step.
    """
    lengths = [*shape, *more] if isinstance(shape, Sequence) else [shape, *more]
    axes = [range(operator.index(length)) for length in lengths]
    return iter(axes[0]) if len(axes) == 1 else itertools.product(*axes)


def _only_in_kernels(name: str) -> NoReturn:
    raise Error(f"{name} has a meaning only in a kernel: make the function one with hl.kernel, and call that")


def global_id(axis: int = 0) -> int:
    """This work-item's position among all, along an axis of `threads`."""
    _only_in_kernels("global_id")


def local_id(axis: int = 0) -> int:
    """This work-item's position in its group."""
    _only_in_kernels("local_id")


def group_id(axis: int = 0) -> int:
    """The position of this work-item's group."""
    _only_in_kernels("group_id")


def global_size(axis: int = 0) -> int:
    """The number of all work-items along an axis."""
    _only_in_kernels("global_size")


def local_size(axis: int = 0) -> int:
    """The number of work-items in a group along an axis."""
    _only_in_kernels("local_size")


def group_count(axis: int = 0) -> int:
    """The number of groups along an axis."""
    _only_in_kernels("group_count")


def barrier() -> None:
    """Wait for the group's other work-items, and see what they have written. Those that pass it by take no part."""
    _only_in_kernels("barrier")


def local_array(shape: _Integers, dtype: DTypeLike) -> NDArray[Any]:
    """An array that a group shares, of a constant shape. Like `numpy.empty`, it starts with any values."""
    _only_in_kernels("local_array")


def private_array(shape: _Integers, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros of a constant shape, for one work-item."""
    return np.zeros(shape, dtype)


def _update(array: Any, index: _Integers, function: Callable[[Any, Any], Any], value: Any) -> Any:
    old = array[index]
    array[index] = function(old, value)
    return old


def atomic_add(array: Any, index: _Integers, value: Any) -> Any:
    """Add to an element in one step, and return its old value."""
    return _update(array, index, operator.add, value)


def atomic_sub(array: Any, index: _Integers, value: Any) -> Any:
    """Subtract from an element in one step, and return its old value."""
    return _update(array, index, operator.sub, value)


def atomic_min(array: Any, index: _Integers, value: Any) -> Any:
    """Replace an element by a value that is less, in one step, and return its old value."""
    return _update(array, index, min, value)


def atomic_max(array: Any, index: _Integers, value: Any) -> Any:
    """Replace an element by a value that is greater, in one step, and return its old value."""
    return _update(array, index, max, value)


def atomic_and(array: Any, index: _Integers, value: Any) -> Any:
    """`&=` on an element in one step. It returns the old value."""
    return _update(array, index, operator.and_, value)


def atomic_or(array: Any, index: _Integers, value: Any) -> Any:
    """`|=` on an element in one step. It returns the old value."""
    return _update(array, index, operator.or_, value)


def atomic_xor(array: Any, index: _Integers, value: Any) -> Any:
    """`^=` on an element in one step. It returns the old value."""
    return _update(array, index, operator.xor, value)


def atomic_exchange(array: Any, index: _Integers, value: Any) -> Any:
    """Replace an element in one step, and return its old value."""
    return _update(array, index, lambda _, new: new, value)


def atomic_compare_exchange(array: Any, index: _Integers, expected: Any, value: Any) -> Any:
    """Replace an element if it equals `expected`, in one step, and return its old value."""
    return _update(array, index, lambda old, new: new if old == expected else old, value)


# For Numba's `nanmin` and `nanmax`.
def _atomic_fmin(array: Any, index: _Integers, value: Any) -> Any:
    return _update(array, index, np.fmin, value)


def _atomic_fmax(array: Any, index: _Integers, value: Any) -> Any:
    return _update(array, index, np.fmax, value)
