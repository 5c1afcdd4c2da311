"""Programs with variables of their own, which OpenCL C has from version 2.0 on."""

from __future__ import annotations

from collections.abc import Callable

from rawcl import CL, CLResultCode, c

from .._driver import quirks
from .._driver.commands import outs_of
from .._errors import BuildError
from .._streams.runtime import Runtime
from .._source import variables
from .._source.lexing import Unreadable
from .._source.options import asks_for_opencl_2
from .._source.source import Source
from .._source.variables import Variable
from .build import Build, build, build_apart


def build_for_load(source: Source, runtime: Runtime) -> Build:
    """Equal loads share a build, unless each must start with variables of its own."""
    shared = build(source, runtime)
    return build_apart(source, runtime) if source.complete and has_variables(shared) else shared


def check(built: Build, kernel: str) -> None:
    """Raise for a kernel whose variable this driver would not keep as one."""
    for variable, users in _copied(built, kernel).items():
        if len(users) > 1:
            raise _refusal(built, variable, f"{' and '.join(users)} are separate kernels")
        if variable.owner and variable.owner.name == kernel:  # It is taken for local memory.
            raise _refusal(built, variable, f"{kernel} runs in work-groups")


def launch_check(built: Build, kernel: str) -> Callable[[object], None] | None:
    """For a kernel that keeps its variables only while its launches are alike: a check of each one's form."""
    copied = list(_copied(built, kernel))

    def check_form(form: object) -> None:
        if built.first_launches.setdefault(kernel, form) != form:
            raise _refusal(built, copied[0], f"{kernel} has launches of different sizes")

    return check_form if copied else None


def _copied(built: Build, kernel: str) -> dict[Variable, list[str]]:
    written = _written(built) if quirks.copies_program_variables(built.device) else None
    return {variable: users for variable, users in (written or {}).items() if kernel in users}


def _refusal(built: Build, variable: Variable, conflict: str) -> BuildError:
    return BuildError(
        f"{built.source.name}: {conflict}, and {built.device.name} would give each its own copy of the variable "
        f"{variable.name}: pass it as an argument, or use a newer PoCL"
    )


def has_variables(built: Build) -> bool:
    device = built.device
    if not device.version.startswith("OpenCL 1.") and not quirks.copies_program_variables(device):
        query = c.CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
        reply = CL.GetProgramBuildInfo(built.owned.handle, device.handle, query)
        size = 0 if reply[0] == CLResultCode.InvalidValue else outs_of(reply, "describing a program")
        if size and not _has_only_constants(built):  # Intel counts those too.
            return True
    return _written(built) != {}  # Some drivers build such variables, and do not count them.


def _has_only_constants(built: Build) -> bool:
    if asks_for_opencl_2(built.source.flags) or built.outline is None:
        return False
    try:
        return not any(variables.variables_of(built.outline))
    except Unreadable:
        return False


def _written(built: Build) -> dict[Variable, list[str]] | None:
    """Each variable that some function may write, with the kernels that use it. None, where that cannot be told."""
    if not asks_for_opencl_2(built.source.flags):
        return {}
    if (outline := built.outline) is None:
        return None
    try:
        written = [one for one in variables.variables_of(outline) if variables.may_be_written(outline, one)]
        return {one: users for one in written if (users := variables.users_of(outline, one, built.names))}
    except Unreadable:
        return None
