"""Arguments that only say how much memory a kernel is to get."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._values.counts import whole_number, whole_numbers


@dataclass(frozen=True)
class Out:
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"out({self.shape})"


@dataclass(frozen=True)
class Local:
    count: int

    def __repr__(self) -> str:
        return f"local({self.count})"


def out(shape: Any) -> Out:
    """A new output of the kernel's type, in the shape that an array would have. It starts as zeros."""
    return Out(whole_numbers(shape, "the shape of an output"))


def local(count: Any) -> Local:
    """Local memory for this many elements, in each work-group."""
    return Local(whole_number(count, "the count of local elements"))
