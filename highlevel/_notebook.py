"""The `%%opencl` cell of IPython and Jupyter."""

from __future__ import annotations

import argparse
import keyword
import shlex
import sys
from typing import Any, NoReturn

from ._cli.options import add_build_options, build_program, warnings_of
from ._errors import ArgumentError, BuildError, Error


class _CellOptions(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ArgumentError(f"{message}\n{self.format_usage().strip()}")


def register(shell: Any) -> None:
    def opencl(line: str, cell: str) -> None:
        """Build the cell as OpenCL C, and define each of its kernels as a function.

        %%opencl [-D NAME[=VALUE]] [-I FOLDER] [--options=OPTIONS] [--device DEVICE]
        """
        try:
            shell.push(_kernels(line, cell))
        except Error as error:
            # IPython shows this in place of a traceback, whose frames would all be ours.
            shown = f"{type(error).__name__}: {error}".splitlines()
            vars(error)["_render_traceback_"] = shown.copy
            raise

    shell.register_magic_function(opencl, "cell")


def _kernels(line: str, cell: str) -> dict[str, Any]:
    parser = _CellOptions(prog="%%opencl", add_help=False)
    add_build_options(parser)
    try:
        words = shlex.split(line)
    except ValueError as error:
        parser.error(f"the options cannot be split into words: {error}")
    # The first line of the cell is the magic's own, and errors should count it as the editor does.
    program = build_program("\n" + cell, parser.parse_args(words))
    if warnings := warnings_of(program):
        print(warnings, file=sys.stderr)
    if not program.kernels:
        raise BuildError("the cell has no kernel: no function in it is marked __kernel")
    return {name + "_" * keyword.iskeyword(name): function for name, function in program.kernels.items()}
