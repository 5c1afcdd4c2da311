"""Asking the device's compiler for the values of constant expressions.

Each three of them make the `reqd_work_group_size` of a tiny kernel. The driver reports that back, so one build answers
everything and nothing is launched.
"""

from __future__ import annotations

from collections.abc import Sequence

from rawcl import CL, c

from .._driver.commands import outs_of
from .._streams.runtime import Runtime
from .cache import BuildCache
from .compiler import build_quietly, create_kernel

# Some drivers keep such a size in 16 bits. It holds this many of a value, and one that says whether there are more.
_BITS = 14


def compiled_values(runtime: Runtime, flags: Sequence[str], text: str, expressions: Sequence[str]) -> list[int] | None:
    """What expressions that are not negative come to after a text, or None if that does not compile."""
    names = [f"highlevel_value_{index}" for index in range(len(expressions))]
    text += "".join(f"\nenum {{ {name} = {one} }};" for name, one in zip(names, expressions, strict=True))
    values = [0] * len(names)
    for shift in range(0, 64, _BITS):  # Only a large value takes another build.
        parts = [f"((unsigned long){name} >> {shift})" for name in names]
        found = _sizes(runtime, flags, text, [f"({x} & {(1 << _BITS) - 1}) * 2 + ({x} >> {_BITS} != 0)" for x in parts])
        if found is None:
            return None
        values = [value + (part >> 1 << shift) for value, part in zip(values, found, strict=True)]
        if not any(part & 1 for part in found):
            break
    return values


def ask_compiler(runtime: Runtime, flags: tuple[str, ...], text: str, conditions: Sequence[str]) -> list[bool] | None:
    """Which conditions hold after a text."""
    bits = [f"(({condition}) ? {1 << index % _BITS} : 0)" for index, condition in enumerate(conditions)]
    sums = ["+".join(bits[at : at + _BITS]) for at in range(0, len(bits), _BITS)]
    key = "conditions", flags, text, *conditions
    words = runtime.part(BuildCache).get(key, lambda: compiled_values(runtime, flags, text, sums) or [])
    return [bool(words[at // _BITS] >> at % _BITS & 1) for at in range(len(bits))] if words else None


def _sizes(runtime: Runtime, flags: Sequence[str], text: str, expressions: list[str]) -> list[int] | None:
    starts, padded = range(0, len(expressions), 3), [f"1 + {one}" for one in (*expressions, "0", "0")]
    for start in starts:  # NVIDIA refuses a kernel without a parameter and a store.
        text += f"\n__kernel __attribute__((reqd_work_group_size({', '.join(padded[start : start + 3])})))\n"
        text += f"void highlevel_probe_{start}(__global int *highlevel_out) {{ *highlevel_out = 0; }}\n"
    program = build_quietly(runtime, text, flags)
    if program is None:
        return None
    sizes: list[int] = []
    for start in starts:
        kernel = create_kernel(runtime, program, f"highlevel_probe_{start}")
        reply = CL.GetKernelWorkGroupInfo(kernel.handle, runtime.device.handle, c.CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        sizes += outs_of(reply, "asking the compiler about a source")
    return [size - 1 for size in sizes[: len(expressions)]]
