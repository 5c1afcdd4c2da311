"""Dtypes: their types in C, NumPy 2's promotion, and numbers as a kernel takes them."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..._codegen.halves import HALF
from ..._codegen.types import ELEMENTS, Type
from ..._errors import show
from .device import Context
from .errors import ArrayOverflowError, ArrayTypeError, ArrayValueError
from .traits import traits

DType = np.dtype[Any]
Number = bool | int | float | complex
# The type of an operand. A Python number has its class here: it is "weak", and adapts to the other operands.
OperandType = DType | type

BOOL: DType = np.dtype("bool")
INT8: DType = np.dtype("int8")
INT16: DType = np.dtype("int16")
INT32: DType = np.dtype("int32")
INT64: DType = np.dtype("int64")
UINT8: DType = np.dtype("uint8")
UINT16: DType = np.dtype("uint16")
UINT32: DType = np.dtype("uint32")
UINT64: DType = np.dtype("uint64")
FLOAT16: DType = np.dtype("float16")
FLOAT32: DType = np.dtype("float32")
FLOAT64: DType = np.dtype("float64")
COMPLEX64: DType = np.dtype("complex64")
COMPLEX128: DType = np.dtype("complex128")

_INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)
DTYPES = (BOOL, *_INTEGERS, FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)
DOUBLES = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}  # and what stands in for each without fp64
NUMBERS = (bool, int, float, complex)
PLAIN_NUMBERS = {*NUMBERS, np.bool_, np.int32, np.int64, np.float32, np.float64, np.complex64, np.complex128}
_CANONICAL = {dtype: dtype for dtype in DTYPES}  # `longlong` equals `int64`, and is another object.
_NAMED: dict[Any, DType] = {**_CANONICAL, **{dtype.type: dtype for dtype in DTYPES}, int: INT64, float: FLOAT64}
_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def c_type(dtype: DType, width: int = 1) -> Type:
    """A float16 is only its bits. A row of numbers, which only our own kernels use, is a vector that has no lanes."""
    if dtype.names:
        return Type(c_type(dtype[0], len(dtype.names)).name)
    return (HALF if dtype == FLOAT16 else ELEMENTS[dtype.kind, dtype.itemsize]).vector(width)


def computed_as(dtype: DType) -> DType:
    return FLOAT32 if dtype == FLOAT16 else dtype


def real_of(dtype: DType) -> DType:
    """The dtype of a complex number's parts. Any other dtype is its own."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(dtype, dtype)


def known_dtype(value: Any) -> DType:
    """What a user gave as a dtype, which must be one of ours."""
    if isinstance(value, (np.dtype, type)) and (found := _NAMED.get(value)) is not None:
        return found
    try:  # NumPy would take None for float64, and an array for its dtype.
        dtype = np.dtype(value) if isinstance(value, (np.dtype, type, str)) else None
    except (TypeError, ValueError):
        dtype = None
    if dtype is None:
        raise ArrayTypeError(f"{show(value)} is not a dtype")
    if (found := _CANONICAL.get(dtype if dtype.isnative else dtype.newbyteorder())) is None:
        raise ArrayTypeError(
            f"arrays cannot hold {dtype}: keep such data in NumPy. Their dtypes are {', '.join(map(str, DTYPES))}"
        )
    return found


def as_dtype(value: Any, context: Context) -> DType:
    """What a user gave as a dtype, which the device must have. Python's `float` and `complex` are its defaults."""
    dtype = known_dtype(value)
    if dtype in DOUBLES and not traits(context).fp64:
        if value is float or value is complex:
            return DOUBLES[dtype]
        raise ArrayTypeError(
            f"{context.device.name} has no double precision, so it cannot hold {dtype}: give dtype=xp.{DOUBLES[dtype]}"
        )
    return dtype


def check_byte_order(dtype: Any) -> None:
    """Where the bytes are the point, another order than the device's cannot be taken for that."""
    if isinstance(dtype, (str, np.dtype)) and not np.dtype(dtype).isnative:
        raise ArrayTypeError(f"arrays cannot hold {np.dtype(dtype)}, whose bytes are in reverse order: see byteswap()")


def promote(context: Context, *types: OperandType) -> DType:
    return common_dtype(types, traits(context).fp64)


def common_dtype(types: tuple[OperandType, ...], fp64: bool) -> DType:
    """NumPy 2's result for these operands, whichever NumPy is installed."""
    strong = [one for one in types if isinstance(one, np.dtype)]
    level = max((NUMBERS.index(one) for one in types if not isinstance(one, np.dtype)), default=0)
    dtype = _CANONICAL[np.result_type(BOOL, *strong)]
    if level > _LEVELS[dtype.kind]:
        dtype = COMPLEX64 if dtype in (FLOAT16, FLOAT32) else (BOOL, INT64, FLOAT64, COMPLEX128)[level]
    return dtype if fp64 else DOUBLES.get(dtype, dtype)


def check_cast(source: OperandType, target: DType, casting: Any, what: str) -> None:
    """Raise unless one of NumPy's rules, such as "same_kind", allows a conversion. `what` names the source."""
    if casting not in ("no", "equiv", "safe", "same_kind", "unsafe"):
        raise ArrayValueError(f"casting must be 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not {show(casting)}")
    if not isinstance(source, np.dtype):
        source = common_dtype((source, target), fp64=True)
    if not np.can_cast(source, target, casting):
        raise ArrayTypeError(f"{what} is {source}, and cannot be cast to {target} by the rule {casting!r}")


def as_number(value: Any, dtype: DType) -> Number:
    """A number converted as an assignment converts it."""
    number: Any = value.item() if isinstance(value, np.generic) else value
    if dtype.kind == "b":
        return bool(number)
    if isinstance(number, complex) and dtype.kind != "c":
        raise ArrayTypeError(f"the complex number {number} cannot become {dtype}")
    if dtype.kind in "iu":
        if number != number:
            raise ArrayValueError(f"NaN cannot become {dtype}")
        limits = np.iinfo(dtype)
        if number in (math.inf, -math.inf) or not limits.min <= int(number) <= limits.max:
            raise ArrayOverflowError(f"{show(number)} is out of bounds for {dtype}")
        return int(number)
    try:
        with np.errstate(over="ignore"):
            return dtype.type(complex(number) if dtype.kind == "c" else float(number)).item()  # type: ignore[no-any-return]
    except OverflowError:
        raise ArrayOverflowError(f"{show(number)} is too large for {dtype}") from None


@cache
def packer(dtype: DType) -> Callable[[Any], bytes]:
    """What turns a number into a field of a kernel's struct: 8 bytes, or 16 for a complex128."""
    pack = struct.Struct(real_of(dtype).char * (1 + (dtype.kind == "c")) + "x" * (8 - dtype.itemsize)).pack

    def pack_real(value: Any) -> bytes:
        try:
            return pack(value)
        except (struct.error, OverflowError, TypeError):
            return pack(as_number(value, dtype))

    def pack_complex(value: Any) -> bytes:
        number = as_number(value, dtype)
        return pack(number.real, number.imag)

    return pack_complex if dtype.kind == "c" else pack_real


def pack_number(dtype: DType, value: Any) -> bytes:
    return packer(dtype)(as_number(value, dtype) if isinstance(value, np.generic) else value)
