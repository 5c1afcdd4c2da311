"""The entries of matrices in a kernel that is being written, so that one algorithm serves real and complex ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...._codegen.expressions import Value, as_value, builtin, where
from ...._codegen.types import Type

Subscript = Value | int  # A Python number is known as the kernel is written.


@dataclass(frozen=True, eq=False)
class Entry:
    """A number, as its parts. Each may be a vector, with a lane for each of several matrices."""

    real: Value
    imag: Value | None = None

    @property
    def parts(self) -> tuple[Value, ...]:
        return (self.real,) if self.imag is None else (self.real, self.imag)

    def like(self, other: Entry) -> Entry:
        """With an imaginary part if the other has one."""
        return self if other.imag is None or self.imag is not None else Entry(self.real, as_value(0, self.real.type))

    def __add__(self, other: Entry) -> Entry:
        return Entry(*[a + b for a, b in zip(self.like(other).parts, other.like(self).parts, strict=True)])

    def __sub__(self, other: Entry) -> Entry:
        return Entry(*[a - b for a, b in zip(self.like(other).parts, other.like(self).parts, strict=True)])

    def __neg__(self) -> Entry:
        return Entry(*[-part for part in self.parts])

    def __mul__(self, other: Entry | Value | float) -> Entry:
        if not isinstance(other, Entry):
            return Entry(*[part * other for part in self.parts])
        if other.imag is None:
            return self * other.real
        if self.imag is None:
            return other * self.real
        return Entry(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)

    def __truediv__(self, divisor: Value) -> Entry:
        return Entry(*[part / divisor for part in self.parts])

    def conjugate(self) -> Entry:
        return self if self.imag is None else Entry(self.real, -self.imag)

    def squared(self) -> Value:
        """The square of the absolute value."""
        return self.real * self.real if self.imag is None else self.real * self.real + self.imag * self.imag

    def size(self) -> Value:
        """The larger part's absolute value, which cannot overflow."""
        sizes = [builtin("fabs", part) for part in self.parts]
        return sizes[0] if self.imag is None else builtin("fmax", *sizes)

    def is_zero(self) -> Value:
        return self.real == 0 if self.imag is None else (self.real == 0) & (self.imag == 0)


def either(condition: Value | bool, then: Entry, otherwise: Entry) -> Entry:
    if not isinstance(condition, Value):
        return then if condition else otherwise
    pairs = zip(then.like(otherwise).parts, otherwise.like(then).parts, strict=True)
    return Entry(*[where(condition, a, b) for a, b in pairs])


def either_subscript(condition: Value | bool, then: Subscript, otherwise: Subscript) -> Subscript:
    if not isinstance(condition, Value):
        return then if condition else otherwise
    return where(condition, as_value(then, condition.type), otherwise)


def smaller(a: Subscript, b: Subscript) -> Subscript:
    return either_subscript(a < b, a, b)


def limits(real: Type) -> tuple[float, float]:
    """Epsilon, and the smallest normal number."""
    found = np.finfo(np.float32 if real.size == 4 else np.float64)
    return float(found.eps), float(found.tiny)
