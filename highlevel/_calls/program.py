"""Programs, and loading a function from one."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import rawcl
from rawcl import CL, c

from .._build import refusals
from .._build.build import prepare
from .._build.state import build_for_load
from .._contexts.context import Context, DeviceLike
from .._contexts.selection import choose_context
from .._driver.commands import outs_of
from .._errors import ArgumentError, BuildError
from .._launch.geometry import Options
from .._source.source import read_source
from .._values.hints import CompilerOptions, Defines, Folders, Precision, SourceLike
from .arguments import replaced
from .function import Function
from .loading import LoadedKernel, kernel_named


class Program:
    """A built source, with a `Function` for each of its kernels. The arguments are those of `load`."""

    __module__ = "highlevel"

    def __init__(
        self,
        source: SourceLike,
        *,
        device: DeviceLike = None,
        defines: Defines = None,
        include_dirs: Folders = (),
        options: CompilerOptions = (),
        precision: Precision = None,
        checked: bool = True,
    ) -> None:
        self._options = replaced(Options(), {"checked": checked})
        self._source = read_source(source, defines, include_dirs, options, precision)
        self._context = context = choose_context(device)
        self._build = build_for_load(self._source, context._runtime)
        self._loaded: dict[str, LoadedKernel] = {}
        # Weak, because a function keeps its program alive.
        self._functions: weakref.WeakValueDictionary[str, Function] = weakref.WeakValueDictionary()
        context._programs.add(self)

    @property
    def context(self) -> Context:
        """The context that it was built in."""
        return self._context

    @property
    def kernels(self) -> Mapping[str, Function]:
        """Its functions by name."""
        return _Kernels(self)

    @property
    def source(self) -> str | None:
        """The text that was given, or None for SPIR-V and binaries. `prepare_program` gives the compiler's."""
        return self._source.given if isinstance(self._source.given, str) else None

    @property
    def log(self) -> str:
        """The compiler's warnings, with the user's own files and lines."""
        return self._build.log

    @property
    def handle(self) -> rawcl.CLProgram:
        """The `cl_program`, lent: retain it to keep it beyond this object."""
        return rawcl.CLProgram(self._build.owned.address)

    @property
    def _as_parameter_(self) -> rawcl.CLProgram:
        return self.handle

    @property
    def binary(self) -> bytes:
        """The driver's own form of the program, which `load` takes on the same driver and device."""
        owned = self._build.owned
        for name in self._build.names:  # The driver may compile them all for this.
            if reason := refusals.reason_against(self._build, name):
                raise BuildError(f"{self._source.name}: {reason}", self.log)
        binaries = outs_of(CL.GetProgramInfo(owned.handle, c.CL_PROGRAM_BINARIES), "getting a binary")
        # It was built for one device. For the context's others, a driver lists an empty binary or none.
        return bytes(max(binaries, key=len))

    def __getitem__(self, name: str) -> Function:
        name = kernel_named(self._build, self._source, name)
        function = self._functions.get(name)
        if function is None:
            if name not in self._loaded:
                self._loaded[name] = LoadedKernel(self._build, self._source, name, None, None)
            loaded = self._loaded[name]
            function = self._functions[name] = Function(loaded, loaded.launch(self._options, {}), self._context, self)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(self._build.names)

    def __reduce__(self) -> Any:
        raise ArgumentError("a Program cannot be pickled or copied: send its functions")

    def __repr__(self) -> str:
        return f"<Program {self._source.name} ({', '.join(self._build.names)}) on {self._build.device.name!r}>"

    def _function(self, name: Any, types: Any, outputs: Any) -> Function:
        loaded = LoadedKernel(self._build, self._source, kernel_named(self._build, self._source, name), types, outputs)
        return Function(loaded, loaded.launch(self._options, {}), self._context, self)


class _Kernels(Mapping[str, Function]):
    """A program's functions by name, each made when it is asked for."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def __getitem__(self, name: str) -> Function:
        return self._program[name]

    def __contains__(self, name: object) -> bool:
        return name in self._program._build.names

    def __iter__(self) -> Iterator[str]:
        return iter(self._program)

    def __len__(self) -> int:
        return len(self._program._build.names)

    def __repr__(self) -> str:
        return f"<kernels {', '.join(self)}>"


def prepare_program(
    source: SourceLike,
    *,
    device: DeviceLike = None,
    defines: Defines = None,
    include_dirs: Folders = (),
    options: CompilerOptions = (),
    precision: Precision = None,
) -> str:
    """The text that the compiler gets: the definitions, then the source with its headers in place."""
    found = read_source(source, defines, include_dirs, options, precision)
    if isinstance(found.given, bytes):
        raise ArgumentError(f"{found.name} is compiled already, and has no text")
    return prepare(found, choose_context(device)._runtime)[0]
