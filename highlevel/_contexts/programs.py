"""Making and building a `cl_program`."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

import rawcl
from rawcl import CL, CLResultCode, c, check

from .._driver import kept_binaries, one_copy, quirks, sanitizer, short_header, wheel_binary
from .._driver.commands import failure, outs_of
from .._driver.devices import Device
from .._driver.ownership import Owned
from .._driver.stacks import harmless_length, require_stack, stack_bytes
from .._errors import DeviceError
from .._source.branches import AskCompiler
from .._source.lanes import overloads_for
from .._source.nesting import depth_of
from .._streams.runtime import Runtime
from .._streams.timing import Timing, collectors
from .slow_builds import told_if_slow

# A stack this large shows that memory is not tightly limited. For a binary, the wheel takes 256 MiB without a check.
_STACK_WITH_ROOM = 256 << 20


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
    # Our macros nest little, and those of a user's function were measured when it was built alone.
    if len(text) > (harmless := harmless_length()):
        require_stack(depth_of(text, None, harmless))
    text = with_overloads(runtime.device, text)
    if quirks.is_the_wheel(runtime.device):
        quick = f"{options} {short_header.options()}"
        if lone_items:
            program = _kept_or_built(runtime, one_copy.compiled_once(text), f"{quick} {one_copy.OPTIONS}", name)
        else:
            program = _built(runtime, short_header.shortened(text), quick, name)
        if program is not None:
            return program, CLResultCode.Success
    program = _created(runtime, text)
    return program, compile_program(runtime, program, options, name)


def _built(runtime: Runtime, text: str, options: str, name: str) -> Owned | None:
    program = _created(runtime, text)
    return None if compile_program(runtime, program, options, name) else program


def _kept_or_built(runtime: Runtime, text: str, options: str, name: str) -> Owned | None:
    """For the wheel, and kernels whose parameters are only buffers and values."""
    folder, key = kept_binaries.folder(), wheel_binary.key_of(runtime.device, text, _all_options(runtime, options))
    if folder and key and (binary := kept_binaries.load(folder, key)):
        code, handle, _ = CL.CreateProgramWithBinary(runtime.handle.handle, [runtime.device.handle], [binary])
        if not code and not compile_program(runtime, kept := runtime.own(handle, "clReleaseProgram"), options, name):
            return kept
    text = short_header.shortened(text)
    program = _created(runtime, text)

    def keep() -> None:
        if folder and key and (binary := _binary_of(runtime, program, text, options)):
            kept_binaries.save(folder, key, binary)

    return None if compile_program(runtime, program, options, name, then=keep) else program


def _binary_of(runtime: Runtime, program: Owned, text: str, options: str) -> bytes | None:
    if (stack := stack_bytes()) < _STACK_WITH_ROOM:
        return None
    with suppress(DeviceError, rawcl.CLError):
        compiled, devices = _created(runtime, text), [runtime.device.handle]
        options = _all_options(runtime, options)
        check(runtime.commands.interruptibly(lambda: CL.CompileProgram(compiled.handle, devices, options), stack))
        return wheel_binary.joined(program.handle, compiled.handle, runtime.device)
    return None


def _all_options(runtime: Runtime, options: str) -> str:
    options += quirks.cache_option(runtime.device) + quirks.inlining_option(runtime.device)
    return f"{options} {sanitizer.BUILD_OPTION}" if runtime.commands.sanitizes else options


def with_overloads(device: Device, text: str) -> str:
    return overloads_for(text, quirks.spoils_lanes_of(device)) + text


def compile_program(
    runtime: Runtime,
    program: Owned,
    options: str,
    name: str = "",
    source_name: str = "",
    then: Callable[[], None] | None = None,
) -> CLResultCode:
    """`name` is for profiles, which otherwise call a build by its kernels. The user knows it by `source_name`.

    `then` is done after a build that succeeds, and counts as part of it.
    """
    build, devices, start = runtime.commands.CL.BuildProgram, [runtime.device.handle], time.perf_counter()
    options, stack = _all_options(runtime, options), stack_bytes()

    def call() -> CLResultCode:
        """It holds the program, which must not be released while a build runs on after a Ctrl-C."""
        return build(program.handle, devices, options)

    with told_if_slow(name or source_name or "a program", runtime.device.name):
        code = runtime.commands.interruptibly(call, stack) if stack else call()
        if then and not code:
            then()
    if code == quirks.KERNEL_FAULT:
        raise failure(code, "building a program")
    if collectors:
        end = time.perf_counter()
        names = "" if name or code else CL.GetProgramInfo(program.handle, c.CL_PROGRAM_KERNEL_NAMES)[1] or ""
        timing = Timing(name or ", ".join(names.removeprefix("_cl_").split(";")) or "no kernel", "build")
        timing.start, timing.end = start, end
        timing.report()
    return code
