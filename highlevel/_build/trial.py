"""Having PoCL compile a program to the end in another process, where a crash does no harm and a setting stays."""

from __future__ import annotations

import os
import sys

import rawcl

from .._contexts.programs import with_overloads
from .._driver import quirks
from .build import Build

# Getting a program's binary makes PoCL compile its kernels, without running any.
_SCRIPT = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.path[:], text, options = json.load(sys.stdin)
from rawcl import CL, c, check
device = check(CL.GetDeviceIds(check(CL.GetPlatformIds())[0], c.CL_DEVICE_TYPE_CPU))[0]
program = check(CL.CreateProgramWithSource(check(CL.CreateContext(None, [device])), text))
check(CL.BuildProgram(program, [device], options))
sys.stdout.buffer.write(check(CL.GetProgramInfo(program, c.CL_PROGRAM_BINARIES))[0])
"""
_SECONDS = 120


def trial_binary(build: Build, form: str = "") -> bytes:
    """The program's binary, or nothing if the process failed. `form` is PoCL's name for a launch to compile for."""
    import json  # Importing these would delay every program's start.
    import subprocess

    if build.trials[form] is None and not getattr(sys, "frozen", False):
        device = build.device
        library = next((str(one.library) for one in rawcl.drivers() if device.platform.handle in one.platforms), "")
        text, options = with_overloads(device, build.text), build.options + quirks.cache_option(device)
        try:
            done = subprocess.run(
                [sys.executable, "-c", _SCRIPT],
                input=json.dumps([list(map(str, sys.path)), text, options]).encode(),
                env={**os.environ, "RAWCL_DRIVERS": library, "POCL_BINARY_SPECIALIZE_WG": form},
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
            build.trials.put(form, done.stdout)
        except (OSError, subprocess.SubprocessError):
            build.trials.put(form, b"")
    return build.trials[form] or b""
