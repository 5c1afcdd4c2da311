"""The command line. Each command is a module with `add_arguments` and `run`, and its docstring is its help."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from .._errors import Error
from . import build, demo, devices, doctor, inspect, render

_COMMANDS = {"demo": demo, "devices": devices, "doctor": doctor, "inspect": inspect, "build": build, "render": render}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="highlevel", description="Run, inspect and check OpenCL kernels.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = _COMMANDS[options.command].run(options)
        print(end="", flush=True)
    except Error as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As after `| head`. Python flushes once more at exit, and must not complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
