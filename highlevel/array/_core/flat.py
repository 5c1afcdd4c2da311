"""What `array.flat` gives."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .array import Array, HostArray, routines
from .assign import assign, check_writable, copied
from .errors import ArrayIndexError
from .views import flat


def _comparing(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(flat(self.base), other)


class flatiter:
    """An array's elements in C order. Indexing gives copies, and values that are assigned repeat as they must."""

    __module__ = "highlevel.array"

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The index on each axis of the element that comes next."""
        return self._coordinates(self.index)

    def copy(self) -> Array:
        """The elements as a new array with one axis."""
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> flatiter:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        if type(key) is int:
            return self.base[self._coordinates(key)]
        line = flat(self.base)
        found = line[key]
        return copied(found) if found._allocation is line._allocation else found

    def __setitem__(self, key: Any, values: Any) -> None:
        check_writable(base := self.base)
        if type(key) is int:
            base[self._coordinates(key)] = values
            return
        line = flat(base)
        if np.ndim(
            values := values if np.isscalar(values) else routines.asarray(values, base.dtype, device=base.device)
        ):
            if values.size == 0:
                return
            values = routines.resize(values, getattr(key, "shape", 0) if _is_integers(key) else line[key].shape)
        line[key] = values
        if line._allocation is not base._allocation:
            assign(base, line.reshape(base.shape))

    def _coordinates(self, index: int) -> tuple[int, ...]:
        if not -len(self) <= index < len(self):
            raise ArrayIndexError(f"index {index} is out of bounds for size {len(self)}")
        return tuple(map(int, np.unravel_index(index % len(self), self.base.shape)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return flat(self.base).__array__(dtype, copy)

    __eq__, __ne__, __lt__ = map(_comparing, (operator.eq, operator.ne, operator.lt))
    __le__, __gt__, __ge__ = map(_comparing, (operator.le, operator.gt, operator.ge))


def _is_integers(key: Any) -> bool:
    return isinstance(key, Array) and key.dtype.kind in "iu"
