"""Kernels that a driver builds without a word, and then crashes on or runs wrongly."""

from __future__ import annotations

from .._driver import quirks
from .._errors import BuildError
from .._source import recursion, variables
from .._source.lexing import Unreadable
from . import state
from .build import Build
from .screening import recursive, undefined
from .trial import trial_binary


def check(build: Build, kernel: str) -> None:
    """Raise for a kernel that must not reach the driver."""
    if reason := reason_against(build, kernel):
        raise BuildError(f"{build.source.name}: {reason}", build.log)
    state.check(build, kernel)


def reason_against(build: Build, kernel: str) -> str:
    if len(kernel.encode()) > (longest := quirks.longest_kernel_name(build.device)):
        return f"the name of the kernel {kernel} is too long: {build.device.name} takes {longest} characters"
    try:
        if "extern" in build.scanned and build.outline:
            for name in variables.undefined_in(build.outline, kernel):
                return undefined(kernel, name)
        may_crash, may_err = (
            quirks.overlooks_recursion(build.device),
            quirks.shares_variables_between_calls(build.device),
        )
        if (may_crash or may_err) and build.outline:
            cycle = recursion.cycle_in(build.outline, kernel, only_certain=not may_crash)
            # The optimiser makes loops of some recursion, which then runs well.
            if cycle and (not trial_binary(build) if may_crash else recursion.branches_out(build.outline, cycle)):
                return recursive(kernel, cycle)
    except (Unreadable, RecursionError):
        pass  # What cannot be followed is left to the driver.
    return ""
