"""Calls to a context's compiler."""

from __future__ import annotations

from collections.abc import Sequence

from rawcl import CL, CLResultCode, c

from .._contexts.programs import compile_program, create_program
from .._driver.commands import failure, outs_of
from .._driver.ownership import Owned
from .._streams.runtime import Runtime


def build_quietly(runtime: Runtime, text: str, flags: Sequence[str]) -> Owned | None:
    """A program that only serves to answer our questions, or None if it does not compile."""
    program = create_program(runtime, text)
    options = " ".join([*(flag for flag in flags if flag != "-Werror"), "-w"])
    code = compile_program(runtime, program, options, "questions to the compiler")
    if code and code not in (CLResultCode.BuildProgramFailure, CLResultCode.InvalidBuildOptions):
        raise failure(code, "asking the compiler about a source")
    return None if code else program


def kernel_names(program: Owned) -> list[str]:
    listed = CL.GetProgramInfo(program.handle, c.CL_PROGRAM_KERNEL_NAMES)
    # Intel's driver gives this code for a program that built, and has no kernel.
    names = "" if listed[0] == CLResultCode.InvalidProgramExecutable else outs_of(listed, "listing kernels")
    return [name for name in names.split(";") if name]


def create_kernel(runtime: Runtime, program: Owned, name: str) -> Owned:
    created = outs_of(runtime.commands.CL.CreateKernel(program.handle, name), f"creating the kernel {name}")
    return runtime.own(created, "clReleaseKernel", program, after_work=False)
