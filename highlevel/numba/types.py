"""Numba's names for types. One converts a number, is a dtype, and makes signatures, as in `void(float32[:], int32)`."""

from ._types import NumbaType as _Type

__all__ = [
    "b1", "bool_", "boolean", "byte", "c8", "c16", "complex64", "complex128", "double", "f4", "f8", "float16",
    "float32", "float64", "i1", "i2", "i4", "i8", "int8", "int16", "int32", "int64", "int_", "intc", "intp", "u1",
    "u2", "u4", "u8", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp", "void",
]  # fmt: skip

void = _Type("void")
boolean = bool_ = b1 = _Type("bool")
int8 = i1 = _Type("int8")
int16 = i2 = _Type("int16")
int32 = i4 = intc = _Type("int32")
int64 = i8 = intp = int_ = _Type("int64")
uint8 = u1 = byte = _Type("uint8")
uint16 = u2 = _Type("uint16")
uint32 = u4 = uintc = _Type("uint32")
uint64 = u8 = uintp = _Type("uint64")
float16 = _Type("float16")
float32 = f4 = _Type("float32")
float64 = f8 = double = _Type("float64")
complex64 = c8 = _Type("complex64")
complex128 = c16 = _Type("complex128")
