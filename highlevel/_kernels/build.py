"""Building a source for a context. Equal builds are shared while any user of them lives."""

from __future__ import annotations

import re
import time
from functools import cached_property
from typing import Any

from rawcl import CL, CLResultCode, c

from .._errors import BuildError, DeviceError
from .._runtime import quirks
from .._runtime.context import Context
from .._runtime.devices import Device
from .._runtime.driver import OUT_OF_MEMORY, checked, failure
from .._runtime.interrupts import interruptibly
from .._runtime.ownership import Owned, own
from .._text import diagnostics, prelude
from .._text.advice import advise
from .._text.lexing import mask
from .._text.options import compiler_options, define_lines, defined_by
from .._text.outline import Outline, outlines
from .._text.source import Source

_POINTER_CAST = re.compile(r"\*\s*\)")
_STACK_BYTES = 512 << 20  # Only what is used of it takes memory.
_LOG_LINES = 60  # in a message; `log` has them all


def uses_double(source: Source, device: Device) -> bool:
    if source.precision == "double" and not device.supports_double:
        raise BuildError(f'precision="double" needs double precision (cl_khr_fp64), which {device.name} lacks')
    return device.supports_double and source.precision != "single"


def prepare(source: Source, device: Device) -> tuple[str, dict[str, str]]:
    if isinstance(source.given, bytes):
        return "", {}
    return prelude.prepare(source, device.vendor, uses_double(source, device))


def build(source: Source, context: Context) -> Build:
    text, ours = prepare(source, context.device)
    if not source.complete:  # We cannot see all its headers, so no cache may take it for an earlier build.
        text += f"__constant long highlevel_build = {time.time_ns()};\n"
    key = text or source.given, source.flags, source.precision
    with context._building:
        made: Build | None = context._builds.get(key)
        if made is None:
            made = context._builds[key] = Build(source, context, text, ours)
        return made


class Build:
    """A `cl_program`, with the text that it was built from, if any."""

    def __init__(self, source: Source, context: Context, text: str, ours: dict[str, str]) -> None:
        self.source, self.context, self.text, self.ours = source, context, text, ours
        self.double = uses_double(source, context.device)
        self.options = compiler_options(source.flags)
        self.reflected: dict[str, Any] = {}  # what `reflection` has found out
        self.log = ""
        program, code = self._attempt(text, self.options)
        undescribed = bool(code and text) and quirks.chokes_on_no_parameters(self.log)
        if undescribed:
            program, code = self._attempt(text, " ".join(source.flags))
        if code:
            raise self._failure(code)
        listed = CL.GetProgramInfo(program.handle, c.CL_PROGRAM_KERNEL_NAMES)
        # Intel's driver gives this code for a program that built, and has no kernel.
        names = "" if listed[0] == CLResultCode.InvalidProgramExecutable else checked(listed, "listing kernels")
        self._symbols = {quirks.as_written(name, text): name for name in names.split(";") if name}
        self.names = list(self._symbols)
        self._owned: Owned | None = program
        self._described = self._with_dummy_parameters(program) if undescribed else {}
        context._queue.prints |= "printf" in text or (isinstance(source.given, bytes) and b"printf" in source.given)
        context._resources.add(self)

    @property
    def owned(self) -> Owned:
        if self._owned is None or not self.context._queue.is_open:
            self.context._queue.refuse("this program's context")
        return self._owned

    @cached_property
    def outlines(self) -> list[Outline]:
        known = self.text and self.source.complete
        return outlines(define_lines(defined_by(self.source.flags)) + self.text) if known else []

    @cached_property
    def casts_pointers(self) -> bool:
        """Whether a kernel may read through a wider type than its parameter's, which needs more alignment."""
        return not self.text or not self.source.complete or bool(_POINTER_CAST.search(mask(self.text)))

    def create_kernel(self, name: str, *, to_describe: bool = False) -> Owned:
        program = self._described.get(name, self.owned) if to_describe else self.owned
        return create_kernel(program, self._symbols[name])

    def extended(self, text: str) -> Owned | None:
        """The same source with more text after it, built quietly, or None if that does not compile."""
        program = self._create(self.text + text)
        flags = [flag for flag in self.source.flags if flag != "-Werror"]
        code = _compile(program, self.context.device, " ".join([*flags, "-w"]))
        if code and code != CLResultCode.BuildProgramFailure:
            raise failure(code, "asking the compiler about types")
        return None if code else program

    def release(self) -> None:
        self._owned, self._described = None, {}

    def _attempt(self, text: str, options: str) -> tuple[Owned, CLResultCode]:
        program, device = self._create(text), self.context.device
        code = _compile(program, device, options)
        log = CL.GetProgramBuildInfo(program.handle, device.handle, c.CL_PROGRAM_BUILD_LOG)
        self.log = diagnostics.rewrite(
            quirks.without_noise(log[1] or "" if code else checked(log, "reading a log")), text
        )
        return program, code

    def _with_dummy_parameters(self, program: Owned) -> dict[str, Owned]:
        """For each kernel with parameters, a build that describes them, because there no kernel is without one."""
        kernels = {name: create_kernel(program, name) for name in self.names}
        replies = {name: CL.GetKernelInfo(kernel.handle, c.CL_KERNEL_NUM_ARGS) for name, kernel in kernels.items()}
        bare = {name for name, reply in replies.items() if not checked(reply, f"describing {name}")}
        if len(bare) == len(kernels):
            return {}
        twin = self._create(define_lines({f"{name}(none)": f"{name}(int unused)" for name in bare}) + self.text)
        return {} if _compile(twin, self.context.device, self.options) else dict.fromkeys(kernels.keys() - bare, twin)

    def _create(self, text: str) -> Owned:
        context, device, given = self.context._queue.context, self.context.device, self.source.given
        if isinstance(given, str):
            result = CL.CreateProgramWithSource(context.handle, text)
        elif self.source.is_spirv:
            if device.version.startswith("OpenCL 1.") or not CL.GetDeviceInfo(device.handle, c.CL_DEVICE_IL_VERSION)[1]:
                raise BuildError(f"{device.name} takes no SPIR-V: load the source, or use a driver that does")
            result = CL.CreateProgramWithIL(context.handle, given)
        else:
            result = CL.CreateProgramWithBinary(context.handle, [device.handle], [given])[:2]
        if result[0] and isinstance(given, bytes):
            raise self._failure(result[0])
        return own(checked(result, "creating a program"), "clReleaseProgram", context)

    def _failure(self, code: CLResultCode) -> BuildError | DeviceError:
        if code in OUT_OF_MEMORY:
            return failure(code, f"building {self.source.name}")
        device, log = self.context.device, self.log
        lines = [f"{self.source.name} does not build on {device.name} ({code.name})", *log.splitlines()[:_LOG_LINES]]
        if code == CLResultCode.InvalidBuildOptions:
            lines.append(f"The options were: {' '.join(self.source.flags)}")
        elif not self.text and not self.source.is_spirv:
            lines.append(
                "Bytes must be SPIR-V, or the whole `binary` of a Program on this driver. Give source as a str."
            )
        lines.append(quirks.remedy(log, device) or advise(log, self.source))
        return BuildError("\n".join(filter(None, lines)), log)


def _compile(program: Owned, device: Device, options: str) -> CLResultCode:
    """Compilers recurse over an expression, so a long one would overflow an ordinary stack."""
    return interruptibly(lambda: CL.BuildProgram(program.handle, [device.handle], options), _STACK_BYTES)


def create_kernel(program: Owned, name: str) -> Owned:
    return own(
        checked(CL.CreateKernel(program.handle, name), f"creating the kernel {name}"), "clReleaseKernel", program
    )
