"""Show each kernel of a file, with its parameters and their directions."""

from __future__ import annotations

import argparse
from pathlib import Path

from .._build.signature import Parameter
from .._calls.function import Function
from .._errors import BuildError
from .._values.elements import fields
from .options import add_build_options, build_program


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_build_options(parser)


def run(options: argparse.Namespace) -> int:
    kernels = build_program(options.file, options).kernels
    if not kernels:
        raise BuildError(f"{options.file} has no kernel: no function in it is marked __kernel")
    # Drivers list kernels in orders of their own.
    print("\n\n".join(_describe(kernels[name]) for name in sorted(kernels)))
    return 0


def _describe(function: Function) -> str:
    parameters = function._kernel.parameters
    block = function.information["RequiredWorkGroupSize"]
    lines = [f"{function.name}, in blocks of {block}" if block else function.name]
    width = max((len(one.declaration) for one in parameters), default=0)
    lines += [f"  {one.declaration:{width}}  {_direction(one):11}  {_meaning(one)}".rstrip() for one in parameters]
    return "\n".join(lines)


def _direction(parameter: Parameter) -> str:
    return "Local" if parameter.form == "local" else str(parameter.direction.value)


def _meaning(parameter: Parameter) -> str:
    """What a typedef or a struct turned out to be."""
    element, written = parameter.element, parameter.reflected.type_name.removesuffix("*")
    if element is None or str(element) == written:
        return ""
    if element.dtype.kind != "V":
        return f"{written} is {element}"
    members = ", ".join(f"{name} at {offset}" for name, (_, offset) in fields(element.dtype).items())
    return f"{written} has {element.size} bytes" + (f": {members}" if members else "")
