"""What is known of particular drivers."""

from __future__ import annotations

import os
import platform
import re
import signal
import sys
from typing import Protocol

from .._errors import DeviceError

KERNEL_FAULT = -9999  # NVIDIA's code for every wait and build once a kernel has faulted
FILL_PATTERN_BYTES = 16  # NVIDIA fills at half the speed with a shorter pattern, and at a tenth with a longer one.
FILL_STEP_BYTES = 1 << 30  # Older NVIDIA drivers fail on a fill of 2 GiB.
MOST_WORK_ITEMS = 1 << 31  # AMD's driver refuses a launch of 2**32.

SIMULATOR = "Oclgrind"
_POCL = "Portable Computing Language"
_NVIDIA_NOISE = re.compile(r"^.*Warning: Function \S+ is a kernel, so overriding noinline attribute.*\n?", re.MULTILINE)


class Named(Protocol):
    name: str
    version: str


class DeviceFacts(Named, Protocol):
    """What tells one driver from another. A `Device` has it."""

    type: str
    driver_version: str
    supports_double: bool

    @property
    def platform(self) -> Named: ...


def writes_through(device: DeviceFacts) -> bool:
    """Whether a kernel writes straight into a wrapped array, so that the read that OpenCL asks for can be saved."""
    return _is_local_pocl(device)


def require_linker(device: DeviceFacts) -> None:
    """PoCL runs a linker at the first launch of each size, and aborts if it cannot learn how that ended."""
    if hasattr(signal, "SIGCHLD") and signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN and _is_local_pocl(device):
        raise DeviceError(
            "this program ignores SIGCHLD, so PoCL cannot wait for the linker that it runs. "
            "Call signal.signal(signal.SIGCHLD, signal.SIG_DFL), and wait for the program's own children instead."
        )


def runs_while_waited_for(device: DeviceFacts) -> bool:
    """Whether work runs only inside a call that waits or flushes, which then must not meet another call."""
    return device.platform.name == SIMULATOR


def starts_unasked(device: DeviceFacts) -> bool:
    """Whether work is known to start without a flush. On Mesa's rusticl, for one, it does not."""
    return device.platform.name in (_POCL, "NVIDIA CUDA")


def hides_hangs(device: DeviceFacts) -> bool:
    """Intel's GPU driver looks for a hang only inside a wait. To whoever polls, the event stays submitted for good."""
    return device.type == "GPU" and device.platform.name.startswith("Intel")


def needs_events(device: DeviceFacts) -> bool:
    """Apple's driver does not fill a buffer unless it is asked for the command's event."""
    return device.platform.name == "Apple"


def seconds_per_tick(device: DeviceFacts) -> float:
    """The unit of a device's clock. OpenCL says nanoseconds, and Apple Silicon counts the ticks of its 24 MHz timer."""
    return 125e-9 / 3 if device.platform.name == "Apple" and platform.machine() == "arm64" else 1e-9


def as_written(name: str, text: str) -> str:
    """PoCL renames built-in functions by macros, and with them a kernel or parameter called `length` or `step`."""
    return name.removeprefix("_cl_") if name.startswith("_cl_") and not re.search(rf"\b{name}\b", text) else name


def releases_at_once(device: DeviceFacts) -> bool:
    """Whether a release is known not to wait.

    NVIDIA's release of a buffer or a program returns only when the context is idle, and stalls every launch meanwhile.
    """
    return writes_through(device) or runs_while_waited_for(device)


def tangles_sub_buffers(device: DeviceFacts) -> bool:
    """NVIDIA's driver may crash over sub-buffers that overlap, unless all are released together, the newest first."""
    return device.platform.name == "NVIDIA CUDA"


def understates_blocks(device: DeviceFacts) -> bool:
    """NVIDIA's driver gives 256 as every kernel's largest work-group, and runs any that the registers suffice for."""
    return device.platform.name == "NVIDIA CUDA"


def sees_through_typedefs(device: DeviceFacts) -> bool:
    """PoCL knows an image or a sampler by its type's name, and crashes at the launch if a typedef hides that."""
    return device.platform.name != _POCL


def longest_kernel_name(device: DeviceFacts) -> int:
    """PoCL makes a file's name of it, and before version 7 aborts if that is too long."""
    return 252 if _is_pocl_before(device, 7) else sys.maxsize


def overlooks_recursion(device: DeviceFacts) -> bool:
    """Before version 7, PoCL builds a function that calls itself, and crashes at the launch."""
    return _is_pocl_before(device, 7)


def shares_variables_between_calls(device: DeviceFacts) -> bool:
    """In Oclgrind, a function that calls itself overwrites its own variables."""
    return device.platform.name == SIMULATOR


def crashes_in_a_build_on(device: DeviceFacts) -> tuple[str, ...]:
    """What a driver's compiler ends the process over."""
    known = {SIMULATOR: ("undefined data",), "rusticl": ("recursion", "program variables")}
    return known.get(device.platform.name, ())


def copies_program_variables(device: DeviceFacts) -> bool:
    """PoCL 3 compiles a kernel anew for each size of work-group, each time with the program's variables."""
    return _is_pocl_before(device, 4)


def specialization(threads: tuple[int, ...], block: tuple[int, ...] | None, offset: tuple[int, ...] | None) -> object:
    """What two launches must have in common for PoCL to run them with one compiled kernel."""
    return (*(block or threads), 1, 1)[:3], bool(block), any(offset or ()), max(threads) < 65535


def stacks_private_data(device: DeviceFacts) -> bool:
    """PoCL keeps the private data of a whole work-group on one stack, and chooses a block without regard to that."""
    return device.type == "CPU" and device.platform.name == _POCL


def runs_loops_best(device: DeviceFacts) -> bool:
    """PoCL compiles a kernel anew for each size of work-group, and makes no better loop of one than we can write."""
    return device.type == "CPU" and device.platform.name == _POCL


def takes_ptx(device: DeviceFacts) -> bool:
    """NVIDIA's devices add a float in one step and have tensor cores. OpenCL C can ask for these only in assembly."""
    return device.platform.name == "NVIDIA CUDA"


def spoils_lanes_of(device: DeviceFacts) -> tuple[str, ...]:
    """On PoCL, a large float spoils the sines of its vector's other lanes. On the wheel, a double can spoil powers."""
    return ("float", "double")[: 1 + _is_pocl_before(device, 4)] if _is_local_pocl(device) else ()


def cache_option(device: DeviceFacts) -> str:
    """PoCL 7.0 and 7.1 miscompile barriers without a setting that rawcl makes, and their cache takes no note of it.

    It does of the options, so this one keeps our kernels apart from those that were compiled without the setting.
    """
    setting = os.environ.get("POCL_PREGION_VALUE_REMAT")
    return " -DHIGHLEVEL_KEEPS_VALUES" if setting == "0" and device.platform.name == _POCL else ""


def is_the_wheel(device: DeviceFacts) -> bool:
    return _is_local_pocl(device) and "PoCL 3.0" in device.platform.version


def clang_options(*words: str) -> str:
    """For the wheel alone. It takes only OpenCL's options, but gives Clang what follows a macro's name after tabs."""
    return "\t".join(["-DHIGHLEVEL_WHEEL", *words])


def inlining_option(device: DeviceFacts) -> str:
    """The wheel's built-in functions are compiled with a hint that Intel's processors copy strings quickly.

    LLVM inlines none of them into a kernel without that hint, so on AMD's even `min` and `vload8` would be calls.
    """
    return (
        " " + clang_options("-target-feature", "+ermsb") if is_the_wheel(device) and "-znver" in device.version else ""
    )


def _is_pocl_before(device: DeviceFacts, version: int) -> bool:
    found = re.search(r"\bpocl (\d+)\.", device.platform.version, re.IGNORECASE)
    return found is not None and int(found[1]) < version


def chokes_on_no_parameters(log: str) -> bool:
    """Asked to describe a kernel that has no parameters, NVIDIA's compiler writes what its assembler refuses."""
    return "ptxas" in log and "Parsing error near '}'" in log


def refuses_options(log: str) -> bool:
    """rusticl reports an option that it does not know as a failed build, and does not name it."""
    return "Couldn't create Clang invocation" in log


def hides_devices(platform: Named) -> bool:
    return platform.name == "rusticl" and not os.environ.get("RUSTICL_ENABLE")


def was_renamed(device: DeviceFacts) -> bool:
    """Whether this is the PoCL wheel, with a name that `rawcl` gives to a processor that the wheel does not know."""
    is_wheel = device.platform.name == _POCL and device.driver_version == "3.0-rc2"
    return is_wheel and device.version.endswith(("-skx", "-haswell"))


def without_noise(log: str) -> str:
    return _NVIDIA_NOISE.sub("", log)


def remedy(log: str, device: DeviceFacts) -> str:
    """Advice for a build that failed through no fault of its syntax."""
    if "unknown target CPU" in log:
        return (
            "This driver is older than the processor and cannot compile for it. Install a newer one: "
            "pocl-cpu from conda-forge, or your distribution's pocl-opencl-icd."
        )
    if not device.supports_double and re.search(r"\bdouble|fp64", log):
        return f"{device.name} has no double precision (cl_khr_fp64). Real_t is float there, and double elsewhere."
    return ""


def _is_local_pocl(device: DeviceFacts) -> bool:
    """A remote device has the type, the name and the version of the real one. Only the version's end tells."""
    driver = device.version.rpartition("HSTR: ")[2]
    return device.platform.name == _POCL and driver.startswith(("cpu-", "pthread-", "basic-"))
