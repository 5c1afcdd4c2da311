"""Making and building a `cl_program`."""

from __future__ import annotations

import functools
import time

from rawcl import CL, CLResultCode, c

from .._driver import one_copy, quirks, sanitizer, short_header
from .._driver.commands import failure, outs_of
from .._driver.devices import Device
from .._driver.ownership import Owned
from .._driver.stacks import harmless_length, require_stack, stack_bytes
from .._source.branches import AskCompiler
from .._source.lanes import overloads_for
from .._source.nesting import depth_of
from .._streams.runtime import Runtime
from .._streams.timing import Timing, collectors
from .slow_builds import told_if_slow


def create_program(runtime: Runtime, text: str, scanned: str = "", ask_compiler: AskCompiler | None = None) -> Owned:
    """`scanned` is the text with the defines of its options."""
    require_stack(depth_of(scanned or text, ask_compiler, harmless_length()))
    return _created(runtime, with_overloads(runtime.device, text))


def _created(runtime: Runtime, text: str) -> Owned:
    created = runtime.commands.CL.CreateProgramWithSource(runtime.handle.handle, text)
    return runtime.own(outs_of(created, "creating a program"), "clReleaseProgram")


def build_generated(
    runtime: Runtime, text: str, options: str, name: str, lone_items: bool = False
) -> tuple[Owned, CLResultCode]:
    """Build a source whose program no user sees, by the quickest way. `lone_items` is for work-groups of one."""
    require_stack(depth_of(text, None, harmless_length()))
    text = with_overloads(runtime.device, text)
    if (short := short_header.shortened(runtime.device, text)) is not None:
        quick = f"{options} {short_header.options()}"
        if lone_items:
            short, quick = one_copy.compiled_once(short), f"{quick} {one_copy.OPTIONS}"
        program = _created(runtime, short)
        if not (code := compile_program(runtime, program, quick, name)):
            return program, code
    program = _created(runtime, text)
    return program, compile_program(runtime, program, options, name)


def with_overloads(device: Device, text: str) -> str:
    return overloads_for(text, quirks.spoils_lanes_of(device)) + text


def compile_program(
    runtime: Runtime, program: Owned, options: str, name: str = "", source_name: str = ""
) -> CLResultCode:
    """`name` is for profiles, which otherwise call a build by its kernels. The user knows it by `source_name`."""
    build, devices, start = runtime.commands.CL.BuildProgram, [runtime.device.handle], time.perf_counter()
    options += quirks.cache_option(runtime.device) + quirks.inlining_option(runtime.device)
    if runtime.commands.sanitizes:
        options += f" {sanitizer.BUILD_OPTION}"
    call, stack = functools.partial(build, program.handle, devices, options), stack_bytes()
    with told_if_slow(name or source_name or "a program", runtime.device.name):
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
