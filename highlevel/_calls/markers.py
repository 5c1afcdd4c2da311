"""Arguments that only say how much memory a kernel is to get."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._launch.slots import Local
from .._values.counts import whole_number, whole_numbers
from .._values.declarations import Defaults, parse_type
from .._values.elements import DType
from .._values.hints import SizesLike, TypeLike


@dataclass(frozen=True)
class Out:
    shape: tuple[int, ...]
    dtype: DType | None = None

    def __repr__(self) -> str:
        return f"out({self.shape}{'' if self.dtype is None else f', {self.dtype}'})"


def out(shape: SizesLike, dtype: TypeLike | None = None) -> Out:
    """A new output, in the shape that an array would have. It starts as zeros.

    It comes back with `dtype`, or else with the kernel's type. `out(n, np.complex64)` is n elements of a `float2*`.
    """
    counts = whole_numbers(shape, "the shape of an output")
    if dtype is None:
        return Out(counts)
    element = parse_type(dtype, Defaults.of(double=True))
    return Out(counts + element.stored.shape, element.dtype)


def local(count: Any) -> Local:
    """Local memory for this many elements, in each work-group."""
    return Local(whole_number(count, "the count of local elements"))
