"""C functions that change an element in one step."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._codegen.expressions import Value, call, variable, where
from ..._codegen.printer import Definition, define
from ..._codegen.statements import Body, return_
from ...array._core import table
from ...array._core.dtypes import DType, c_type, real_of
from ...array._core.graph import Operation
from .._faults import Refused

_NATIVE = {"add": "add", "subtract": "sub", "minimum": "min", "maximum": "max", "exchange": "xchg"}
_NATIVE |= {"compare_exchange": "cmpxchg", "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
EXTENSIONS = ("cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics")
_ENABLE = (("64-bit atomics", "\n".join(f"#pragma OPENCL EXTENSION {one} : enable" for one in EXTENSIONS)),)
# It compares bits, since a NaN equals nothing. An element of less than 4 bytes is changed within its word.
_EXCHANGING = """    const uint shift = {shift};
    volatile {space} {word} *word = (volatile {space} {word} *)((volatile {space} uchar *)place - shift / 8);
    {word} seen = {guess};
    while (true) {{
        const {word} expected = seen, mask = ({word})({bits})-1 << shift;
        const {type} old = as_{type}(({bits})(expected >> shift));
        const {word} wanted = (expected & ~mask) | ({word})as_{bits}({combined}(old, {operands})) << shift;
        if ({is_done}(seen = {exchange}(word, expected, wanted)) == expected) return old;
    }}"""
_PLAIN = """    const {type} old = *place;
    *place = {combined}(old, {operands});
    return old;"""
_IN_HALVES = """    volatile {space} uint *halves = (volatile {space} uint *)place;
    const ulong amount = {sign}(ulong)a;
    const uint low = atomic_add(halves, (uint)amount);
    atomic_add(halves + 1, (uint)(amount >> 32) + (low + (uint)amount < low));
    return 0;"""
_NVIDIAS = """    {type} old;
    asm volatile("atom.global.add.f{width} %0, [%1], %2;" : "={code}"(old) : "l"(place), "{code}"({sign}a) : "memory");
    return old;"""


class AtomicTraits(NamedTuple):
    has_64_bits: bool
    is_nvidias: bool
    is_sanitized: bool


def atomic(operation: Operation, dtype: DType, space: str, device: AtomicTraits, needs_old: bool = True) -> Definition:
    """Of a pointer to an element and the operation's other operands. It returns the old value."""
    name, inputs, type = operation.name, operation.inputs, c_type(dtype)
    title = "_".join(["hl", space, name, *dict.fromkeys(one.name for one in (dtype, *inputs))])
    operands = [variable(letter, c_type(one)) for letter, one in zip("ab", inputs[1:], strict=False)]
    parts = {"space": f"__{space}", "type": type.name, "sign": "-" * (name == "subtract")}
    parts["operands"] = ", ".join(one.value for one in operands)
    is_sum, is_wide = name in ("add", "subtract"), dtype.itemsize == 8
    needs, prefix = _ENABLE * (is_wide and device.has_64_bits), "atom" if is_wide else "atomic"
    if space == "private":
        needs = (combined := _combining(operation, dtype, title)).needs
        text = _PLAIN.format(**parts, combined=combined.name)
    elif dtype.kind == "c":
        if not is_sum:
            raise Refused("several steps of grid may change this complex number, which only += and -= can do safely")
        part = atomic(table.FUNCTIONS[name].resolve((real_of(dtype),) * 2, True), real_of(dtype), space, device)
        calls = [f"{part.name}((volatile __{space} {type.part.name} *)place + {at}, a.s{at})" for at in (0, 1)]
        needs, text = part.needs, f"    return ({type.name})({', '.join(calls)});"
    elif is_wide and not device.has_64_bits:
        if needs_old or not is_sum or {one.kind for one in (dtype, *inputs)} - {"i", "u"}:
            raise Refused(f"this device has no atomics of 64 bits, so it cannot share an element of {dtype}: use 32")
        text = _IN_HALVES.format(**parts)
    elif name in _NATIVE and dtype.itemsize >= 4 and all(one.kind in "iu" for one in (dtype, *inputs)):
        converted = ", ".join(f"({type.name}){one.value}" for one in operands)
        text = f"    return {prefix}_{_NATIVE[name]}(place, {converted});"
    elif is_sum and device.is_nvidias and space == "global" and dtype.char in "fd" and set(inputs) == {dtype}:
        text = _NVIDIAS.format(**parts, width=8 * dtype.itemsize, code=dtype.char)
    else:
        combined, bits = _combining(operation, dtype, title), c_type(np.dtype(f"u{dtype.itemsize}")).name
        needs += combined.needs
        text = _EXCHANGING.format(
            **parts,
            shift="(size_t)place % 4 * 8" if dtype.itemsize < 4 else "0",
            word="ulong" if is_wide else "uint",
            bits=bits,
            guess="0" if device.is_sanitized else "*word",  # To the simulator, a plain read is a race.
            is_done="" if device.is_sanitized else "wanted == expected || ",
            combined=combined.name,
            exchange=f"{prefix}_cmpxchg",
        )
    pointer = variable("place", type.pointer(space))
    listed = ", ".join([f"volatile {pointer.type.name}place", *(f"{one.type.name} {one.value}" for one in operands)])
    title += "_blindly" * (is_wide and not device.has_64_bits)
    return Definition(
        title, type, (pointer, *operands), (*needs, (title, f"{type.name} {title}({listed}) {{\n{text}\n}}"))
    )


def _combining(operation: Operation, dtype: DType, title: str) -> Definition:
    """The new value, from the old one and the operands."""
    old, body, name = variable("old", c_type(dtype)), Body(), operation.name
    operands = [variable(letter, c_type(one)) for letter, one in zip("ab", operation.inputs[1:], strict=False)]
    widened: Any = table.cast(dtype, operation.inputs[0]).rule(_as_truth(old))
    value = body.let("value", widened, c_type(operation.inputs[0]))

    def holds(comparison: str, left: Value, right: Value) -> Value:
        return table.FUNCTIONS[comparison].resolve((dtype, dtype), True).rule(left, right) != 0  # type: ignore[return-value]

    if name in ("minimum", "maximum"):
        new = where(holds("less" if name == "minimum" else "greater", operands[0], value), operands[0], value)
    elif name.endswith("exchange"):
        new = operands[0] if name == "exchange" else where(holds("equal", value, operands[0]), operands[1], value)
    else:
        result = body.let("result", operation.rule(value, *operands), c_type(operation.dtype))  # type: ignore[arg-type]
        new = table.cast(operation.dtype, dtype).rule(result)  # type: ignore[assignment]
    return define(f"{title}_value", old.type, [old, *operands], [body, return_(new)])


def _as_truth(value: Value) -> Value:
    return call("min", value.type, value, Value("literal", 1, value.type)) if value.type.kind == "b" else value
