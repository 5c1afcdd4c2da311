"""`load` and `kernel`: from a source in OpenCL C or in Python to a function."""

from __future__ import annotations

import copy
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

from ._calls.arguments import replaced
from ._calls.function import Function
from ._calls.loading import Recipe
from ._calls.portable import Portable
from ._calls.program import Program
from ._contexts.context import Context, DeviceLike
from ._contexts.selection import choose_context
from ._errors import ArgumentError, show
from ._launch.geometry import Options
from ._source.source import read_source
from ._values.hints import CompilerOptions, Declarations, Defines, Folders, Names, Precision, SizesLike, SourceLike


def load(
    source: SourceLike | Callable[..., None],
    name: str | None = None,
    types: Declarations = None,
    block: SizesLike | None = None,
    *,
    outputs: Names = None,
    device: DeviceLike = None,
    defines: Defines = None,
    include_dirs: Folders = (),
    options: CompilerOptions = (),
    precision: Precision = None,
    checked: bool = True,
) -> Function:
    """Build a source, and return one of its kernels as a function.

    source: text, a file, the bytes of SPIR-V or of a device's binary, a symbolic function, or a Python function.
    name: the kernel, where there are several.
    types: OpenCLLink's list of argument types. It is needed only where the driver cannot tell them.
    block: the size of a work-group.
    outputs: the parameters to return; all others become inputs.
    device: a Device, a Context, "cpu", "gpu", "platform:device" or part of a name.
    defines, include_dirs, options: macros by name, folders of headers, and options for the compiler.
    precision: "single" makes Real_t a float, where it would be a double.
    checked: False runs the source as it is, with nothing to keep it inside its buffers.
    """
    if isinstance(source, FunctionType):
        of_text = {"name": name, "types": types, "outputs": outputs, "defines": defines, "include_dirs": include_dirs}
        return _of_python(source, of_text, block, options, precision, checked, choose_context(device))
    program = Program(
        cast(SourceLike, source),
        device=device,
        defines=defines,
        include_dirs=include_dirs,
        options=options,
        precision=precision,
        checked=checked,
    )
    return program._function(name, types, outputs).using(block=block)


def kernel(
    source: SourceLike | Callable[..., None],
    name: str | None = None,
    types: Declarations = None,
    block: SizesLike | None = None,
    *,
    outputs: Names = None,
    defines: Defines = None,
    include_dirs: Folders = (),
    options: CompilerOptions = (),
    precision: Precision = None,
    checked: bool = True,
) -> Function:
    """Like `load`, for a function that runs in the context of its device arguments, or else in the current one.

    The source is read now. No driver is loaded until it is used, and it is built once in each context.
    As a decorator, it makes a kernel of a Python function.
    """
    if isinstance(source, FunctionType):
        of_text = {"name": name, "types": types, "outputs": outputs, "defines": defines, "include_dirs": include_dirs}
        return _of_python(source, of_text, block, options, precision, checked, None)
    if not isinstance(name, (str, type(None))):
        raise ArgumentError(f"a kernel's name is text, not {show(name)}")
    found = read_source(source, defines, include_dirs, options, precision)
    launch = replaced(Options(), {"block": block, "checked": checked})
    return Portable(Recipe(found, name, copy.deepcopy(types), copy.copy(outputs), launch))


def _of_python(
    function: FunctionType,
    of_text: dict[str, Any],
    block: SizesLike | None,
    options: CompilerOptions,
    precision: Precision,
    checked: bool,
    context: Context | None,
) -> Function:
    from .language._calling.function import (
        python_kernel,
    )  # A program with no such kernel starts sooner without the compiler.

    for name in [name for name, value in of_text.items() if value is not None and value != ()]:
        raise ArgumentError(f"{name} is for a source in OpenCL C, and {function.__name__} is a Python function")
    read = read_source("", None, (), options, precision)
    if read.defines or read.include_dirs:
        raise ArgumentError("a Python function has neither macros nor headers: use globals and helper functions")
    launch = replaced(Options(), {"block": block, "checked": checked})
    return python_kernel(function, launch, " ".join(read.flags), read.precision, context)
