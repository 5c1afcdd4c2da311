"""The type that each operator gives, and its value for integer constants."""

from __future__ import annotations

import operator
from collections.abc import Callable

from ..._codegen.terms import FOLDS
from .tree import CExpression, CName
from .types import (
    INT,
    UNKNOWN,
    VOID,
    CArray,
    CPointer,
    CScalar,
    CStruct,
    CType,
    CVector,
    decayed,
    integer_of,
    same_type,
    target_of,
    vector_of,
)

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_TESTS = {*COMPARISONS, "&&", "||"}


def promoted(type_: CType) -> CType:
    plain = type_.plain
    if isinstance(plain, CScalar):
        return INT if plain.is_integer and plain.size < 4 else plain
    return plain if isinstance(plain, CVector) else UNKNOWN


def common_type(left: CType, right: CType) -> CType:
    """What the usual arithmetic conversions make of two operands."""
    left, right = promoted(left), promoted(right)
    if left is right:
        return left
    if isinstance(left, CScalar) and isinstance(right, CScalar):
        if left.is_integer != right.is_integer:
            return right if left.is_integer else left
        if left.size != right.size:
            return left if left.size > right.size else right
        return right if left.is_signed else left
    return left if isinstance(right, CScalar) else right if isinstance(left, CScalar) else UNKNOWN


def truth_type(compared: CType) -> CType:
    """That of a test of values of this type."""
    if isinstance(compared, CVector):
        return vector_of(integer_of(compared.item.size, True), compared.width)
    return UNKNOWN if compared.plain is UNKNOWN else INT


def binary_type(sign: str, left: CType, right: CType, difference: CType) -> CType:
    """`difference` is `ptrdiff_t`."""
    if isinstance(left, (CPointer, CArray)) or isinstance(right, (CPointer, CArray)):
        if sign in _TESTS:
            return INT
        if sign == "+":
            return decayed(left if target_of(left) else right)
        if sign == "-" and target_of(right):
            return difference
        return decayed(left) if sign == "-" and isinstance(right, CScalar) else UNKNOWN
    if sign in ("<<", ">>"):
        return promoted(left)
    common = common_type(left, right)
    return truth_type(common) if sign in _TESTS else common


def binary_value(sign: str, left: CExpression, right: CExpression, type_: CType) -> int | None:
    """None also where C leaves it undefined: a division by zero, or the overflow of a signed type."""
    a, b = left.value, right.value
    if a is None or isinstance(type_, CVector):
        return None
    if sign in ("&&", "||"):
        if bool(a) == (sign == "||"):  # An operand of unknown type may be a vector, and then so is the result.
            return int(bool(a)) if type_ is INT else None
        return None if b is None else int(bool(b))
    common = common_type(left.type, right.type) if sign in COMPARISONS else type_
    if b is None or not isinstance(common, CScalar):
        return None
    if sign in ("<<", ">>"):  # OpenCL takes the count modulo the width.
        count = b % (8 * common.size)
        return common.wrap(a << count if sign == "<<" else a >> count)
    a, b = common.wrap(a), common.wrap(b)
    if sign in COMPARISONS:
        return int(COMPARISONS[sign](a, b))
    return None if sign in "/%" and not b else _fitted(FOLDS[sign](a, b), common)


def _fitted(value: int, type_: CScalar) -> int | None:
    return value if type_.least <= value <= type_.most else None if type_.is_signed else type_.wrap(value)


def unary(sign: str, operand: CExpression) -> tuple[CType, int | None]:
    value = operand.value
    if sign == "*":
        return target_of(operand.type) or UNKNOWN, None
    if sign == "&":
        return CPointer(operand.type), None
    if sign == "!":
        return truth_type(operand.type), None if value is None else int(not value)
    type_ = promoted(operand.type)
    if value is None or not isinstance(type_, CScalar):
        return type_, None
    return type_, _fitted(-value if sign == "-" else ~value if sign == "~" else value, type_)


def converted(value: int | None, type_: CType) -> int | None:
    return type_.wrap(value) if value is not None and isinstance(type_, CScalar) and type_.is_integer else None


def conditional_type(condition: CType, then: CExpression, otherwise: CExpression) -> CType:
    left, right = decayed(then.type), decayed(otherwise.type)
    if isinstance(left, CPointer) and _is_null(otherwise):
        return left
    if isinstance(right, CPointer) and _is_null(then):
        return right
    if isinstance(left, CPointer) and isinstance(right, CPointer):
        one, other = left.target, right.target
        if one.space == other.space and same_type(one, other):
            return CPointer(one.qualified(other.const, other.volatile))
        return UNKNOWN
    if left is right and (left is VOID or isinstance(left, (CStruct, CVector))):
        return left
    common = common_type(left, right)
    if isinstance(common, CScalar) and (isinstance(condition, CVector) or condition.plain is UNKNOWN):
        # A vector of conditions makes a vector of two scalars, without promoting them.
        return vector_of(left, condition.width) if isinstance(condition, CVector) and left is right else UNKNOWN
    return common


def _is_null(node: CExpression) -> bool:
    return node.value == 0 or (isinstance(node, CName) and node.name == "NULL" and not node.symbol)


def member_type(owner: CType, name: str) -> CType:
    """That of a struct's member, or of some components of a vector."""
    found: CType = UNKNOWN
    if isinstance(owner, CStruct) and owner.fields and name in owner.fields:
        found = owner.fields[name].type
    elif isinstance(owner, CVector):
        halves = name in ("lo", "hi", "even", "odd")
        found = vector_of(owner.item, (owner.width + 1) // 2 if halves else len(name) - (name[0] in "sS"))
    return found.qualified(owner.const, owner.volatile, owner.space)


def element_type(base: CType) -> CType:
    """That of `base[index]`."""
    if isinstance(base, CVector):
        return base.item.qualified(base.const, base.volatile, base.space)
    return target_of(base) or UNKNOWN
