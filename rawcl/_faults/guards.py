"""Calls over which some drivers end the process, or take its signals."""

from collections.abc import Callable
from typing import Any

from .._drivers.platform import ask
from .._generated import constants as c
from .._generated.objects import CLContext, CLProgram
from . import nvidia, pocl, pocl_cache, pocl_wheel
from .signals import handlers_preserved

GUARDED_COMMANDS = pocl.GUARDED_COMMANDS | {"clCreateProgramWithBinary", "clCreateProgramWithBuiltInKernels"}
GUARDED_COMMANDS |= nvidia.GUARDED_COMMANDS
# Intel's driver takes over signals at its first context, and PoCL on Arm at its first build.
WATCHED_COMMANDS = {"clCreateContext", "clCreateContextFromType", "clBuildProgram", "clCompileProgram", "clLinkProgram"}


def refusal(api: Any, name: str, arguments: dict[str, Any], hosts: list[memoryview]) -> int:
    """The code to give instead of calling the driver, or 0."""
    if name == "clCreateProgramWithBinary":
        for binary in hosts:
            pocl_cache.before_unpacking(binary)
        return c.CL_INVALID_BINARY if any(map(pocl.is_truncated, hosts)) else 0
    platform = api._router.platform_of(int(arguments["context"]), CLContext)
    if platform is None:
        return 0
    if name == "clCreateProgramWithBuiltInKernels":
        # Intel's CPU driver does refuse an unknown name, but then aborts at exit.
        getter, devices = platform.locate("clGetDeviceInfo"), arguments["device_list"] or ()
        replies = [ask(getter, "clGetDeviceInfo", int(device), c.CL_DEVICE_BUILT_IN_KERNELS) for device in devices]
        unknown = _names(arguments["kernel_names"]) - _names(b";".join(replies))
        return c.CL_INVALID_VALUE if unknown and any(replies) else 0
    if name in nvidia.GUARDED_COMMANDS:
        return nvidia.refusal(platform, name, arguments) if platform.is_nvidia else 0
    return pocl.refusal(arguments) if platform.is_old_pocl else 0


def watch(api: Any, name: str, arguments: dict[str, Any], call: Callable[[], Any]) -> Any:
    """Make the call of a watched command."""
    program = int(arguments.get("program") or 0)
    platform = api._router.platform_of(program, CLProgram)
    with handlers_preserved():
        if platform is None or not pocl.is_pocl(platform.file):
            return call()
        getter = platform.locate("clGetProgramInfo")
        source = ask(getter, "clGetProgramInfo", program, c.CL_PROGRAM_SOURCE)
        if not source:  # Even an empty one has its NUL, so the program is not valid or memory has run out.
            code = api.clGetProgramInfo(arguments["program"], c.CL_PROGRAM_SOURCE, 0, None, None)
            return code or c.CL_OUT_OF_HOST_MEMORY
        if source == b"\0":
            source = ask(getter, "clGetProgramInfo", program, c.CL_PROGRAM_IL)
            if not source and pocl_wheel.is_wheel(platform.file):  # A binary's folder was checked when it was unpacked.
                return call()
        settings = f"{platform.file} {name} {arguments['options']!r}".encode(errors="replace")
        return pocl_cache.build(program, source + settings, call)


def _names(listed: bytes) -> set[bytes]:
    return {name.strip(b" \0") for name in listed.split(b";")} - {b""}
