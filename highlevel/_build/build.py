"""Building a source for a context. Equal builds are shared, through its cache."""

from __future__ import annotations

import threading
import time
from functools import cached_property, partial
from typing import Any

from rawcl import CL, CLResultCode, c

from .._cache import Cache
from .._contexts.programs import compile_program, create_program
from .._driver import quirks
from .._driver.commands import OUT_OF_MEMORY, failure, outs_of
from .._driver.devices import Device
from .._driver.ownership import Owned
from .._errors import BuildError, DeviceError
from .._streams.runtime import Runtime
from .._source import diagnostics, prelude
from .._source.advice import advise
from .._source.casts import Casts, casts_in
from .._source.options import compiler_options, define_lines, defined_by
from .._source.outline import Outline, outline_of
from .._source.parser.cursor import Dialect
from .._source.private_data import Estimate
from .._source.source import Source
from .cache import BuildCache
from .compiler import create_kernel, kernel_names
from .questions import ask_compiler
from .screening import screen

_LOG_LINES = 60  # in a message; `log` has them all


def uses_double(source: Source, device: Device) -> bool:
    if source.precision == "double" and not device.supports_double:
        raise BuildError(f'precision="double" needs double precision (cl_khr_fp64), which {device.name} lacks')
    return device.supports_double and source.precision != "single"


def prepare(source: Source, runtime: Runtime) -> tuple[str, dict[str, str]]:
    if isinstance(source.given, bytes):
        return "", {}
    device = runtime.device
    ask = partial(ask_compiler, runtime, source.flags)
    return prelude.prepare(source, device.vendor, uses_double(source, device), device.extensions, ask)


def build(source: Source, runtime: Runtime) -> Build:
    if not source.complete:  # We cannot see all its headers.
        return build_apart(source, runtime)
    text, predefined = prepare(source, runtime)
    key = text or source.given, source.flags, source.precision
    return runtime.part(BuildCache).get(key, lambda: Build(source, runtime, text, predefined), loaded=True)


def build_apart(source: Source, runtime: Runtime) -> Build:
    """A build that no cache, ours or the driver's, takes for an earlier one."""
    text, predefined = prepare(source, runtime)
    return Build(source, runtime, text and f"{text}__constant long highlevel_build = {time.time_ns()};\n", predefined)


class Build:
    """A `cl_program`, with the text that it was built from, if any."""

    def __init__(self, source: Source, runtime: Runtime, text: str, predefined: dict[str, str]) -> None:
        self.source, self.text, self.predefined = source, text, predefined
        self.runtime, self.device = runtime, runtime.device
        self.double = uses_double(source, self.device)
        self._ask_compiler = partial(ask_compiler, runtime, source.flags)
        self.options = compiler_options(source.flags)
        self.reflected: dict[str, Any] = {}  # what `reflection` has found out
        self.reflecting = threading.RLock()
        self.trials: Cache[str, bytes] = Cache(16)  # what `trial` has compiled
        self.private_data: dict[str, Estimate] = {}  # of each kernel
        self.first_launches: dict[str, object] = {}  # of the kernels that must keep their sizes
        self.bounds: dict[str, Any] = {}  # what `bounds` keeps for each kernel
        self.log = ""
        screen(source, self.device, lambda: self.outline)
        program, code = self._attempt(text, self.options)
        undescribed = bool(code and text) and quirks.chokes_on_no_parameters(self.log)
        if undescribed:
            program, code = self._attempt(text, " ".join(source.flags))
        if code:
            raise self._failure(code)
        self.symbols = {quirks.as_written(name, text): name for name in kernel_names(program)}
        self.names = list(self.symbols)
        self._owned: Owned | None = program
        self._described = self._with_dummy_parameters(program) if undescribed else {}
        runtime.resources.add(self)

    @property
    def owned(self) -> Owned:
        if self._owned is None or not self.runtime.is_open:
            self.runtime.refuse("this program's context")
        return self._owned

    @cached_property
    def scanned(self) -> str:
        """The whole source with the defines of its options, or nothing where we do not have it all."""
        return define_lines(defined_by(self.source.flags)) + self.text if self.text and self.source.complete else ""

    @cached_property
    def quick_outline(self) -> Outline | None:
        """The outline, if that takes no further build."""
        return outline_of(self.scanned, self._ask_compiler, False, self.dialect) if self.scanned else None

    @cached_property
    def outline(self) -> Outline | None:
        return self.quick_outline or (outline_of(self.scanned, self._ask_compiler, True, self.dialect) if self.scanned else None)

    @cached_property
    def casts(self) -> Casts:
        return casts_in(self.outline, self.names)

    @cached_property
    def dialect(self) -> Dialect:
        bits = outs_of(CL.GetDeviceInfo(self.device.handle, c.CL_DEVICE_ADDRESS_BITS), "describing a device")
        return Dialect(bits, self.device.supports_double and "-cl-single-precision-constant" not in self.source.flags)

    def create_kernel(self, name: str, *, to_describe: bool = False) -> Owned:
        program = self._described.get(name, self.owned) if to_describe else self.owned
        return create_kernel(self.runtime, program, self.symbols[name])

    def can_print(self, name: str) -> bool:
        """Whether a kernel may reach printf."""
        if isinstance(self.source.given, bytes):
            return b"printf" in self.source.given
        if "printf" not in self.scanned:
            return not self.scanned  # A header that we have not seen may have it.
        return self.outline.usage(name).prints if self.outline else True

    def release(self) -> None:
        self._owned, self._described = None, {}

    def _attempt(self, text: str, options: str) -> tuple[Owned, CLResultCode]:
        program, device = self._create(text), self.device
        code = compile_program(self.runtime, program, options, source_name=self.source.name)
        log = CL.GetProgramBuildInfo(program.handle, device.handle, c.CL_PROGRAM_BUILD_LOG)
        self.log = diagnostics.rewrite(
            quirks.without_noise(log[1] or "" if code else outs_of(log, "reading a log")), text
        )
        return program, code

    def _with_dummy_parameters(self, program: Owned) -> dict[str, Owned]:
        """For each kernel with parameters, a build that describes them, because there no kernel is without one."""
        kernels = {name: create_kernel(self.runtime, program, name) for name in self.names}
        replies = {name: CL.GetKernelInfo(kernel.handle, c.CL_KERNEL_NUM_ARGS) for name, kernel in kernels.items()}
        bare = {name for name, reply in replies.items() if not outs_of(reply, f"describing {name}")}
        if len(bare) == len(kernels):
            return {}
        padded = self._create(define_lines({f"{name}(none)": f"{name}(int unused)" for name in bare}) + self.text)
        failed = compile_program(self.runtime, padded, self.options)
        return {} if failed else dict.fromkeys(kernels.keys() - bare, padded)

    def _create(self, text: str) -> Owned:
        context, device, given = self.runtime.handle, self.device, self.source.given
        if isinstance(given, str):
            return create_program(self.runtime, text, self.scanned, self._ask_compiler)
        if self.source.is_spirv:
            if device.version.startswith("OpenCL 1.") or not CL.GetDeviceInfo(device.handle, c.CL_DEVICE_IL_VERSION)[1]:
                raise BuildError(f"{device.name} takes no SPIR-V: load the source, or use a driver that does")
            result = self.runtime.commands.CL.CreateProgramWithIL(context.handle, given)
        else:
            result = self.runtime.commands.CL.CreateProgramWithBinary(context.handle, [device.handle], [given])[:2]
        if result[0]:
            raise self._failure(result[0])
        return self.runtime.own(outs_of(result, "creating a program"), "clReleaseProgram")

    def _failure(self, code: CLResultCode) -> BuildError | DeviceError:
        if code in OUT_OF_MEMORY:
            return failure(code, f"building {self.source.name}")
        device, log = self.device, self.log
        lines = [f"{self.source.name} does not build on {device.name} ({code.name})", *log.splitlines()[:_LOG_LINES]]
        if code == CLResultCode.InvalidBuildOptions or quirks.refuses_options(log):
            lines.append(f"The options were: {' '.join(self.source.flags)}")
        elif not self.text and not self.source.is_spirv:
            lines.append(
                "Bytes must be SPIR-V, or the whole `binary` of a Program on this driver. Give source as a str."
            )
        lines.append(quirks.remedy(log, device) or advise(log, self.source, lambda: self.outline))
        return BuildError("\n".join(filter(None, lines)), log)
