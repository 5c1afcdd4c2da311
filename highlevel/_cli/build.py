"""Compile files, print the diagnostics, and fail if any file does not build."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from .._errors import BuildError
from .options import add_build_options, build_program, warnings_of

_PLACED = re.compile(r"(.+?:\d+(?::\d+)?): (?:(?:fatal )?error: )?(.*)", re.DOTALL)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    add_build_options(parser)


def run(options: argparse.Namespace) -> int:
    status = 0
    for file in options.files:
        try:
            said = warnings_of(build_program(file, options))
        except BuildError as error:
            said, status = _diagnostics(file, error), 1
        if said:
            print(said, file=sys.stderr)
    return status


def _diagnostics(file: Path, error: BuildError) -> str:
    """An error in the form that editors and CI services pick up, `place: error: what`."""
    if not error.log or error.log == str(error):  # It did not get as far as the compiler.
        placed = _PLACED.fullmatch(str(error))
        return f"{placed[1]}: error: {placed[2]}" if placed else f"{file}: error: {error}"
    # The message is a summary, the start of the log, and sometimes advice.
    log = error.log.splitlines()
    summary, *rest = str(error).splitlines()
    advice = [line for line in rest if line not in log]
    return "\n".join([*log, f"{file}: error: {summary.removeprefix(f'{file} ')}", *advice])
