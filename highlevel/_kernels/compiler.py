"""Calls to a context's compiler."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from rawcl import CL, CLResultCode, c

from .._runtime.context import Context
from .._runtime.driver import checked, failure
from .._runtime.ownership import Owned, own
from .._runtime.programs import compile_program, create_program


def build_quietly(context: Context, text: str, flags: Sequence[str]) -> Owned | None:
    """A program that only serves to answer our questions, or None if it does not compile."""
    program = create_program(context, text)
    options = " ".join([*(flag for flag in flags if flag != "-Werror"), "-w"])
    code = compile_program(context, program, options)
    if code and code not in (CLResultCode.BuildProgramFailure, CLResultCode.InvalidBuildOptions):
        raise failure(code, "asking the compiler about a source")
    return None if code else program


def kernel_names(program: Owned) -> list[str]:
    listed = CL.GetProgramInfo(program.handle, c.CL_PROGRAM_KERNEL_NAMES)
    # Intel's driver gives this code for a program that built, and has no kernel.
    names = "" if listed[0] == CLResultCode.InvalidProgramExecutable else checked(listed, "listing kernels")
    return [name for name in names.split(";") if name]


def create_kernel(program: Owned, name: str) -> Owned:
    created = checked(CL.CreateKernel(program.handle, name), f"creating the kernel {name}")
    return own(created, "clReleaseKernel", program)


def judge(context: Context, flags: tuple[str, ...], conditions: Collection[str]) -> dict[str, bool] | None:
    """Which #if conditions hold under the driver's own macros. Each that does leaves a kernel in a tiny program."""
    known = context._conditions.setdefault(tuple(flag for flag in flags if not flag.startswith("-I")), {})
    if new := sorted(set(conditions) - known.keys()):
        kernel = "__kernel void holds_{}(__global int *out) {{ *out = 0; }}"
        text = "".join(f"#if {condition}\n{kernel.format(index)}\n#endif\n" for index, condition in enumerate(new))
        program = build_quietly(context, text + kernel.format("always"), flags)
        if program is None:
            return None
        names = kernel_names(program)
        known |= {condition: f"holds_{index}" in names for index, condition in enumerate(new)}
    return {condition: known[condition] for condition in conditions}
