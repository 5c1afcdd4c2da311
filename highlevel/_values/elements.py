"""The type of a value or of what a pointer points to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .._codegen import types

HostArray: TypeAlias = "np.ndarray[Any, Any]"
DType: TypeAlias = "np.dtype[Any]"

SCALARS: dict[str, DType] = {name: np.dtype(f"{one.kind}{one.size}") for name, one in types.SCALARS.items()}
WIDEST = 128  # the size and alignment of double16
_NAMES = {dtype: name for name, dtype in SCALARS.items()}
_BUILTIN = re.compile(types.NUMBER_NAME)


@dataclass(frozen=True)
class Element:
    """A scalar, a vector or a struct. `dtype` is that of one component, or of the whole struct."""

    dtype: DType
    width: int = 1
    struct_alignment: int = WIDEST

    @cached_property
    def lanes(self) -> int:
        """The components that an element has room for: a 3-vector takes the room of four."""
        return 4 if self.width == 3 else self.width

    @cached_property
    def size(self) -> int:
        return self.dtype.itemsize * self.lanes

    @cached_property
    def alignment(self) -> int:
        return self.struct_alignment if self.dtype.kind == "V" else self.size

    @cached_property
    def stored(self) -> DType:
        """The dtype of one whole element in memory."""
        return np.dtype((self.dtype, (self.lanes,))) if self.width > 1 else self.dtype

    @cached_property
    def as_complex(self) -> DType | None:
        """The complex dtype with this layout, for a type that is two reals."""
        if self.dtype.kind == "c":
            return self.dtype
        kinds = {dtype for _, dtype in leaves(self.dtype)}
        real = kinds.pop()
        two_reals = not kinds and real.kind == "f" and real.itemsize > 2 and self.size == 2 * real.itemsize
        filled = self.width == 2 or _covers(self.dtype)
        return np.dtype(f"c{self.size}") if two_reals and filled else None

    @cached_property
    def means_complex(self) -> bool:
        """Whether the type itself says that it is a complex number, as PyOpenCL's does, and not just any pair."""
        starts = {name: start for name, (_, start) in fields(self.dtype).items()}
        return (starts.get("real"), starts.get("imag")) == (0, self.size // 2) and self.as_complex is not None

    def __str__(self) -> str:
        return _NAMES.get(self.dtype, str(self.dtype)) + (str(self.width) if self.width > 1 else "")


def builtin(name: str) -> Element | None:
    """The element that one of OpenCL C's own type names stands for."""
    match = _BUILTIN.fullmatch(name.replace("unsigned ", "u"))
    return Element(SCALARS[match[1]], int(match[2] or 1)) if match else None


def fields(dtype: DType) -> dict[str, tuple[DType, int]]:
    """The dtype and offset of each field. Unlike NumPy's own table, it leaves titles out."""
    table = dtype.fields or {}  # type: ignore[var-annotated, unused-ignore]
    return {name: (table[name][0], table[name][1]) for name in dtype.names or ()}


def leaves(dtype: DType, offset: int = 0) -> Iterator[tuple[int, DType]]:
    """The offset and the scalar dtype of each innermost field. An array counts once."""
    if not dtype.base.names:
        yield offset, dtype.base
    for member, start in fields(dtype.base).values():
        yield from leaves(member, offset + start)


def describe(dtype: DType) -> str:
    """A dtype as an error message names it. A struct has each field beside its type and offset."""
    if dtype.subdtype:
        return describe(dtype.base) + "".join(f"[{length}]" for length in dtype.shape)
    members = ", ".join(f"{name}: {describe(member)} at {start}" for name, (member, start) in fields(dtype).items())
    return f"{{{members}}} of {dtype.itemsize} bytes" if members else str(dtype)


def same_layout(left: DType, right: DType) -> bool:
    """Whether the same bytes mean the same values in both."""
    if left == right:
        return True
    left_fields, right_fields = fields(left), fields(right)
    if not left_fields or left.itemsize != right.itemsize or left_fields.keys() != right_fields.keys():
        return False
    return all(
        start == right_fields[name][1] and _same_member(member, right_fields[name][0])
        for name, (member, start) in left_fields.items()
    )


def _same_member(left: DType, right: DType) -> bool:
    padded = left.shape[:-1] == right.shape[:-1] and {*left.shape[-1:], *right.shape[-1:]} == {3, 4}
    return (left.shape == right.shape or padded) and same_layout(left.base, right.base)


def _covers(dtype: DType) -> bool:
    """Whether a struct's members reach to its end, so that its second half is not padding."""
    return any(start + member.itemsize == dtype.itemsize for member, start in fields(dtype).values())
