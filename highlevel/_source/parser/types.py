"""The types of OpenCL C."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from ... import _limits
from ..lexing import Unreadable

_Same = TypeVar("_Same", bound="CType")


class CType:
    """A type with its qualifiers. Compare two with `same_type`; for scalars and vectors, `a.plain is b.plain` will do.

    `space` is "global", "constant", "local", "private" or "generic". It is empty for a value, and for the target of a
    pointer that names none: that is private before OpenCL C 2.0, and may be any but constant from then on.
    """

    const = False
    volatile = False
    space = ""
    size: int | None = None  # in bytes, where it is known
    alignment: int | None = None
    depth = 0  # of pointers and arrays within each other

    def __init__(self) -> None:
        self.plain: CType = self  # without the qualifiers
        self._variants: dict[tuple[bool, bool, str], Any] = {}

    def qualified(self: _Same, const: bool = False, volatile: bool = False, space: str = "") -> _Same:
        """This type with further qualifiers."""
        key = const or self.const, volatile or self.volatile, space or self.space
        if key == (self.const, self.volatile, self.space):
            return self
        variant: _Same | None = self._variants.get(key)
        if variant is None:
            variant = self._copy()
            variant.const, variant.volatile, variant.space = key
            self._variants[key] = variant
        return variant

    def with_unknown_alignment(self: _Same) -> _Same:
        variant = self._copy()
        variant.alignment, variant._variants = None, {}
        return variant

    def _copy(self: _Same) -> _Same:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __repr__(self) -> str:
        return f"{self.space} {'const ' * self.const}{'volatile ' * self.volatile}{self._spelling()}".lstrip()

    def _spelling(self) -> str:
        raise NotImplementedError


class COpaque(CType):
    """`void`, an image, a sampler, an event, an atomic type, a type that only the driver knows, or `UNKNOWN`."""

    def __init__(self, name: str, size: int | None = None) -> None:
        super().__init__()
        self.name, self.size, self.alignment = name, size, size

    def _spelling(self) -> str:
        return self.name


class CScalar(CType):
    """A number. `size_t` and its like are `ulong` or `uint`, and an enum is the integer that holds it."""

    size: int

    def __init__(self, name: str, size: int, is_integer: bool, is_signed: bool) -> None:
        super().__init__()
        self.name, self.size, self.alignment = name, size, size
        self.is_integer, self.is_signed = is_integer, is_signed
        self.least = -(1 << 8 * size - 1) if is_signed else 0  # These two are of use for an integer only.
        self.most = 1 if name == "bool" else self.least + (1 << 8 * size) - 1

    def wrap(self, value: int) -> int:
        """What a conversion to this integer type makes of a value."""
        return int(value != 0) if self.most == 1 else (value - self.least) % (1 << 8 * self.size) + self.least

    def _spelling(self) -> str:
        return self.name


class CVector(CType):
    """Get one from `VECTORS`."""

    def __init__(self, item: CScalar, width: int) -> None:
        super().__init__()
        self.item, self.width, self.name = item, width, f"{item.name}{width}"
        self.size = self.alignment = item.size * (4 if width == 3 else width)

    def _spelling(self) -> str:
        return self.name


class CPointer(CType):
    """The memory that it points to is `target.space`."""

    def __init__(self, target: CType) -> None:
        super().__init__()
        self.target, self.depth = target, _deeper(target)

    def __repr__(self) -> str:
        return f"{self.target!r} *{' const' * self.const}"


class CArray(CType):
    """Its qualifiers are those of its items. `length` is None where it is not given, or not known."""

    def __init__(self, item: CType, length: int | None) -> None:
        super().__init__()
        self.item, self.length, self.depth = item, length, _deeper(item)
        self.const, self.volatile, self.space, self.alignment = item.const, item.volatile, item.space, item.alignment
        self.size = None if length is None or item.size is None else length * item.size

    def qualified(self, const: bool = False, volatile: bool = False, space: str = "") -> CArray:
        item = self.item.qualified(const, volatile, space)
        return self if item is self.item else CArray(item, self.length)

    def __repr__(self) -> str:
        return f"{self.item!r}[{'' if self.length is None else self.length}]"


class CField(NamedTuple):
    type: CType
    offset: int | None


class CStruct(CType):
    """A struct or union. `fields` is None while it is only declared, and includes those of anonymous members."""

    def __init__(self, tag: str, is_union: bool) -> None:
        super().__init__()
        self.tag, self.is_union = tag, is_union
        self.fields: dict[str, CField] | None = None
        self.holds_pointers = False  # or members of unknown type, at any depth

    def complete(self, fields: dict[str, CField], size: int | None, alignment: int | None) -> None:
        holds_pointers = any(may_hold_pointers(field.type) for field in fields.values())
        for one in (self, *self._variants.values()):
            one.fields, one.size, one.alignment, one.holds_pointers = fields, size, alignment, holds_pointers

    def _spelling(self) -> str:
        return f"{'union' if self.is_union else 'struct'} {self.tag}".rstrip()


class CSignature(CType):
    """The type of a function."""

    def __init__(self, result: CType, parameters: list[CType], is_variadic: bool) -> None:
        super().__init__()
        self.result, self.parameters, self.is_variadic, self.depth = result, parameters, is_variadic, _deeper(result)

    def _spelling(self) -> str:
        return f"{self.result!r} ({', '.join(map(repr, self.parameters))})"


def _deeper(inner: CType) -> int:
    if inner.depth >= _limits.SYNTAX_DEPTH:
        raise Unreadable(f"a type is nested deeper than {_limits.SYNTAX_DEPTH}")
    return inner.depth + 1


UNKNOWN = COpaque("unknown")  # It may be any type, also a pointer. Test with `type.plain is UNKNOWN`.
VOID = COpaque("void")
BOOL = CScalar("bool", 1, True, False)
CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG = INTEGERS = [
    CScalar(prefix + name, size, True, not prefix)
    for name, size in (("char", 1), ("short", 2), ("int", 4), ("long", 8))
    for prefix in ("", "u")
]
HALF, FLOAT, DOUBLE = REALS = [
    CScalar(name, size, False, True) for name, size in (("half", 2), ("float", 4), ("double", 8))
]
VECTORS = {(item, width): CVector(item, width) for item in (*INTEGERS, *REALS) for width in (2, 3, 4, 8, 16)}
NUMBERS: dict[str, CType] = {one.name: one for one in (*INTEGERS, *REALS)} | {one.name: one for one in VECTORS.values()}


def integer_of(size: int, is_signed: bool) -> CScalar:
    return INTEGERS[2 * (size.bit_length() - 1) + (not is_signed)]


def vector_of(item: CType, width: int | None) -> CType:
    """With a width of 1, the scalar itself."""
    plain = item.plain
    if not isinstance(plain, CScalar) or width is None:
        return UNKNOWN
    return plain if width == 1 else VECTORS.get((plain, width), UNKNOWN)


def decayed(type_: CType) -> CType:
    """The type of an object's value: no qualifiers, and a pointer for an array."""
    return CPointer(type_.item) if isinstance(type_, CArray) else type_.plain


def target_of(type_: CType) -> CType | None:
    """What a pointer points to, or an array holds."""
    return type_.target if isinstance(type_, CPointer) else type_.item if isinstance(type_, CArray) else None


def innermost(type_: CType) -> CType:
    """The items of an array of any rank, or else the type itself."""
    while isinstance(type_, CArray):
        type_ = type_.item
    return type_


def may_hold_pointers(type_: CType) -> bool:
    item = innermost(type_)
    return item.holds_pointers if isinstance(item, CStruct) else isinstance(item, CPointer) or item.plain is UNKNOWN


def same_type(left: CType, right: CType) -> bool | None:
    """Whether two types are the same but for their own qualifiers. None, where that cannot be told."""
    answer: bool | None = True
    while type(left) is type(right) and (inner := target_of(left)) and (other := target_of(right)):
        if isinstance(left, CArray) and isinstance(right, CArray):
            if left.length is None or right.length is None:
                answer = None
            elif left.length != right.length:
                return False
        elif (inner.const, inner.volatile) != (other.const, other.volatile):
            return False
        elif inner.space != other.space:
            if {inner.space, other.space} not in ({"", "private"}, {"", "generic"}):
                return False
            answer = None  # It depends on the version of the language.
        left, right = inner, other
    if left.plain is UNKNOWN or right.plain is UNKNOWN or isinstance(left, CSignature):
        return None
    return answer if left.plain is right.plain else False
