"""Running a function in a process that may crash or hang, and keeping what it had reported until then."""

from __future__ import annotations

import contextlib
import importlib
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import Error

Report = Callable[..., None]

# The child gets the parent's path, so that it finds the same package and the same driver wheels.
_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*sys.argv[1:3])"
_SHOWN_LINES = 5


class Outcome(NamedTuple):
    facts: dict[str, Any]  # the last value that was reported under each name
    death: str  # how the process ended, if not in good order
    last_words: list[str]


def isolated(function: Callable[..., None], *arguments: Any, seconds: float) -> Outcome:
    """Call `function(report, *arguments)` in a child. An exception becomes the fact `error`."""
    request = json.dumps([function.__module__, function.__name__, arguments])
    # Files, not pipes: a process that the driver started could hold a pipe open for ever.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        reports = Path(folder, "reports")
        reports.touch()
        command = [sys.executable, "-c", _START, request, str(reports), *sys.path]
        death = _wait(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output), seconds)
        whole_lines = reports.read_text().split("\n")[:-1]
        output.seek(max(output.seek(0, 2) - 2000, 0))
        last_words = output.read().decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
    facts = {name: fact for line in whole_lines for name, fact in json.loads(line).items()}
    return Outcome(facts, death or ("" if "finished" in facts else "exited with status 0"), last_words)


def serve(request: str, reports: str) -> None:
    module, name, arguments = json.loads(request)
    with open(reports, "w") as file:

        def report(**facts: Any) -> None:
            print(json.dumps(facts), file=file, flush=True)

        try:
            getattr(importlib.import_module(module), name)(report, *arguments)
        except Exception as error:
            report(error=str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}")
        report(finished=True)


def _wait(process: subprocess.Popen[bytes], seconds: float) -> str:
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        return f"gave no answer within {seconds:g} s"
    finally:
        process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # One that is stuck in a kernel module cannot be killed.
            process.wait(5)
    if status < 0:
        return f"crashed ({signal.strsignal(-status) or f'signal {-status}'})"
    return f"exited with status {status}" if status else ""
