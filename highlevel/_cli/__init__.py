"""The command line. Each command is a module with `add_arguments` and `run`, and its docstring is its help."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._errors import Error
from . import demo

_COMMANDS = {"demo": demo}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="highlevel", description="Run, inspect and check OpenCL kernels.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    options = parser.parse_args(arguments)
    try:
        status: int = _COMMANDS[options.command].run(options)
    except Error as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
