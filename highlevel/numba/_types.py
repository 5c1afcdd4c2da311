"""The types of a signature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class NumbaSignature(NamedTuple):
    result: NumbaType | None  # None is whatever the function returns.
    parameters: tuple[NumbaType, ...]


@dataclass(frozen=True)
class NumbaType:
    """A number's type, or with a rank an array's."""

    name: str
    rank: int | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        """The same type in NumPy, which also takes this object for it."""
        return np.dtype(self.name)

    def __call__(self, *arguments: Any) -> Any:
        if all(isinstance(one, NumbaType) for one in arguments):
            return NumbaSignature(self, arguments)
        return self.dtype.type(*arguments)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> NumbaType:
        return NumbaType(self.name, len(axes) if isinstance(axes, tuple) else 1)

    def __repr__(self) -> str:
        return self.name if self.rank is None else f"{self.name}[{', '.join(':' * self.rank)}]"
