"""Helpers that tests of both packages share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run_command(*arguments, env=None, timeout=120, **options):
    """Run this interpreter in a process of its own. A None in `env` removes the variable."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    merged = {**os.environ, "PYTHONPATH": path, **(env or {})}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )


def run_python(script, **options):
    """Run a script in a process of its own, under a time limit."""
    return run_command("-c", textwrap.dedent(script), **options)


def output_of(script, **options):
    """What a script prints. It must succeed."""
    done = run_python(script, **options)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def missing(reason):
    """Skip for want of a tool, except in the project's CI, which installs them all."""
    import pytest

    if os.environ.get("RAWCL_TEST_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)
