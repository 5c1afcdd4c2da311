"""The options that several commands, and the notebook's cell, have in common."""

from __future__ import annotations

import argparse
from typing import Any

from .._calls.program import Program


def add_device(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> argparse.Action:
    return parser.add_argument("--device", help='"cpu", "gpu", "platform:device" or part of a name')


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-D", action="append", dest="defines", metavar="NAME[=VALUE]", help="define a macro")
    parser.add_argument("-I", action="append", dest="include_dirs", metavar="FOLDER", help="look for headers there")
    parser.add_argument("--options", default="", help='for the compiler, as in --options="-Werror -cl-std=CL2.0"')
    add_device(parser)


def warnings_of(program: Program) -> str:
    """The log, unless it only tells of progress, as Intel's does for every build."""
    return program.log if "warning" in program.log.lower() else ""


def build_program(source: Any, given: argparse.Namespace) -> Program:
    return Program(
        source, device=given.device, defines=given.defines, include_dirs=given.include_dirs, options=given.options
    )
