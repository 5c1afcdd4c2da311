"""Kernels that a driver builds without a word, and then crashes on or runs wrongly."""

from __future__ import annotations

import os
import re
import sys

import rawcl

from .._driver import quirks
from .._errors import BuildError
from .._source import recursion, variables
from .._source.lexing import Unreadable, mask
from . import state
from .build import Build
from .screening import recursive, undefined

# Getting a program's binary makes PoCL compile its kernels to the end, without running any.
_TRIAL = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.path[:], text, options = json.load(sys.stdin)
from rawcl import CL, c, check
device = check(CL.GetDeviceIds(check(CL.GetPlatformIds())[0], c.CL_DEVICE_TYPE_ALL))[0]
program = check(CL.CreateProgramWithSource(check(CL.CreateContext(None, [device])), text))
check(CL.BuildProgram(program, [device], options))
check(CL.GetProgramInfo(program, c.CL_PROGRAM_BINARIES))
"""
_TRIAL_SECONDS = 120


def check(build: Build, kernel: str) -> None:
    """Raise for a kernel that must not reach the driver."""
    if reason := reason_against(build, kernel):
        raise BuildError(f"{build.source.name}: {reason}", build.log)
    state.check(build, kernel)


def reason_against(build: Build, kernel: str) -> str:
    """Each check first takes a quick look at the text, so that an ordinary source is not scanned for it."""
    if len(kernel.encode()) > (longest := quirks.longest_kernel_name(build.device)):
        return f"the name of the kernel {kernel} is too long: {build.device.name} takes {longest} characters"
    try:
        if "extern" in build.scanned and re.search(r"\bextern\b", mask(build.scanned)) and build.outline:
            for name in variables.undefined_in(build.outline, kernel):
                return undefined(kernel, name)
        may_crash, may_err = (
            quirks.overlooks_recursion(build.device),
            quirks.shares_variables_between_calls(build.device),
        )
        if (may_crash or may_err) and build.may_recurse and build.outline:
            cycle = recursion.cycle_in(build.outline, kernel)
            if cycle and (not _survives(build) if may_crash else recursion.branches_out(build.outline, cycle)):
                return recursive(kernel, cycle)
    except (Unreadable, RecursionError):
        pass  # What cannot be followed is left to the driver.
    return ""


def _survives(build: Build) -> bool:
    """The optimiser makes loops of some recursion, which then runs well. Only another process can safely find out."""
    import json  # Importing these would delay every program's start.
    import subprocess

    if build.survives_recursion is None:
        platform = build.device.platform.handle
        library = next((str(one.library) for one in rawcl.drivers() if platform in one.platforms), "")
        try:
            build.survives_recursion = (
                not getattr(sys, "frozen", False)
                and not subprocess.run(
                    [sys.executable, "-c", _TRIAL],
                    input=json.dumps([list(map(str, sys.path)), build.text, build.options]).encode(),
                    env={**os.environ, "RAWCL_DRIVERS": library},
                    capture_output=True,
                    timeout=_TRIAL_SECONDS,
                    check=False,
                ).returncode
            )
        except (OSError, subprocess.TimeoutExpired):
            build.survives_recursion = False
    return build.survives_recursion
