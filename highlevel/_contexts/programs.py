"""Making and building a `cl_program`."""

from __future__ import annotations

import functools
import time

from rawcl import CL, CLResultCode, c

from .._driver import quirks, sanitizer
from .._driver.commands import failure, outs_of
from .._driver.ownership import Owned
from .._driver.stacks import require_stack, stack_bytes
from .._streams.runtime import Runtime
from .._streams.timing import Timing, collectors


def create_program(runtime: Runtime, text: str) -> Owned:
    require_stack(text)
    created = runtime.commands.CL.CreateProgramWithSource(runtime.handle.handle, text)
    return runtime.own(outs_of(created, "creating a program"), "clReleaseProgram")


def compile_program(runtime: Runtime, program: Owned, options: str, name: str = "") -> CLResultCode:
    """`name` is for profiles, which otherwise call a build by its kernels."""
    build, devices, start = runtime.commands.CL.BuildProgram, [runtime.device.handle], time.perf_counter()
    if runtime.commands.sanitizes:
        options += f" {sanitizer.BUILD_OPTION}"
    call, stack = functools.partial(build, program.handle, devices, options), stack_bytes()
    code = runtime.commands.interruptibly(call, stack) if stack else call()
    if code == quirks.KERNEL_FAULT:
        raise failure(code, "building a program")
    if collectors:
        end = time.perf_counter()
        names = "" if name or code else CL.GetProgramInfo(program.handle, c.CL_PROGRAM_KERNEL_NAMES)[1] or ""
        timing = Timing(name or ", ".join(names.removeprefix("_cl_").split(";")) or "no kernel", "build")
        timing.start, timing.end = start, end
        timing.report()
    return code
