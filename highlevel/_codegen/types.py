"""The types of OpenCL C, and which of them holds each of NumPy's numbers."""

from __future__ import annotations

from typing import NamedTuple


class Type(NamedTuple):
    """A number, a vector, a pointer, an array or a struct. `Type(name)` is one of which only the name is known."""

    name: str
    kind: str = ""  # of a number or a vector, as NumPy's letter: b, i, u, f or c
    size: int = 0  # the bytes of a number, or of one lane
    width: int = 1  # the lanes of a vector
    target: Type | None = None  # the elements of a pointer or an array
    length: int = 0  # of an array
    members: tuple[tuple[str, Type], ...] = ()  # of a struct

    @property
    def lane(self) -> Type:
        return ELEMENTS[self.kind, self.size] if self.width > 1 else self

    @property
    def part(self) -> Type:
        """That of a complex number's parts. Any other type is its own."""
        return ELEMENTS["f", self.size // 2] if self.kind == "c" else self

    def vector(self, width: int) -> Type:
        return Type(f"{self.lane.name}{width}", self.kind, self.size, width) if width > 1 else self.lane

    def pointer(self, space: str = "global", const: bool = False) -> Type:
        return Type(f"__{space} {'const ' * const}{self.name} *", target=self)

    def array(self, length: int, local: bool = False) -> Type:
        return Type(f"__local {self.name}" if local else self.name, target=self, length=length)


_INTEGERS = {"char": 1, "short": 2, "int": 4, "long": 8}
SCALARS = {name: Type(name, "i", size) for name, size in _INTEGERS.items()}
SCALARS |= {f"u{name}": Type(f"u{name}", "u", size) for name, size in _INTEGERS.items()}
SCALARS |= {name: Type(name, "f", size) for name, size in {"half": 2, "float": 4, "double": 8}.items()}
WIDTHS = (1, 2, 3, 4, 8, 16)

# OpenCL's own bool has no fixed size, and may not be in memory. A complex number is two reals, and counts as one lane.
BOOLEAN = Type("uchar", "b", 1)
_COMPLEX = Type("float2", "c", 8), Type("double2", "c", 16)
ELEMENTS = {(one.kind, one.size): one for one in (BOOLEAN, *SCALARS.values(), *_COMPLEX)}  # by a dtype's kind and size

INT, UINT, LONG, ULONG = (SCALARS[name] for name in ("int", "uint", "long", "ulong"))
SIZE_T, VOID = Type("size_t", "u", 8), Type("void")  # A size_t may also be narrower.
NUMBER_NAME = rf"({'|'.join(SCALARS)})({'|'.join(map(str, WIDTHS[1:]))})?"  # a pattern, of the scalar and the width


def signed(size: int, width: int = 1) -> Type:
    return ELEMENTS["i", size].vector(width)


def unsigned(size: int, width: int = 1) -> Type:
    """Also for the 16 bytes of a complex number, which move as two lanes."""
    return ELEMENTS["u", size].vector(width) if size <= 8 else ULONG.vector(size // 8)


def values_of(integer: Type) -> range:
    count = 1 << 8 * integer.size
    return range(-count // 2, count // 2) if integer.kind == "i" else range(count)
