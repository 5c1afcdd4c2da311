"""The stacks of a driver's threads: its compiler recurses over an expression, and its workers hold private data."""

from __future__ import annotations

import ctypes
import mmap
import sys

from rawcl import CL

from .. import _limits
from .._errors import BuildError, DeviceError
from .commands import OUT_OF_MEMORY, outs_of
from .devices import Device
from .ownership import Owned

_USUAL_BYTES = 8 << 20
_LARGEST_BYTES = 255 << 20 if sys.platform == "win32" else sys.maxsize  # There, Python refuses more.
_ROOM_FOR_A_THREAD = 400 << 20  # Beside its stack, a thread may take 64 MiB for a heap of its own.
_BYTES_PER_TERM, _SAFE_BYTES_PER_TERM = 1300, 2000  # Measured: 600 to 1,100 on the PoCL wheel, and up to 1,500 on 7.1.
_WORKERS_OWN_BYTES = 32 << 10

_wanted_bytes = 512 << 20  # Only what is used of it takes memory. It grows with the longest expression so far.
_worker_stacks: dict[Device, int] = {}


def stack_bytes() -> int:
    """The stack for a compiler's thread, or 0 where a limit on the address space leaves no room for one.

    It takes only a share of the room, so that a larger limit leaves the compiler more.
    """
    room = _room()
    return min(_wanted_bytes, _LARGEST_BYTES, room // 6) >> 20 << 20 if room >= _ROOM_FOR_A_THREAD else 0


def harmless_length() -> int:
    """The characters of a statement that surely fits. The dearest is `!`, at four terms."""
    return (stack_bytes() or _USUAL_BYTES) // (4 * _BYTES_PER_TERM)


def require_stack(terms: int) -> None:
    """See that the compiler gets the stack for an expression of so many terms, or raise."""
    global _wanted_bytes
    if terms > (most := min(_limits.EXPRESSION_TERMS, _LARGEST_BYTES // _BYTES_PER_TERM)):
        raise BuildError(f"an expression is as deep as a sum of {terms} terms, and the limit is {most}: split it")
    _wanted_bytes = max(_wanted_bytes, terms * _SAFE_BYTES_PER_TERM)
    if terms > (most := (stack_bytes() or _USUAL_BYTES) // _BYTES_PER_TERM):
        raise DeviceError(
            f"an expression of {terms} terms needs more stack than the limit on this process's memory leaves "
            f"for the compiler, which is enough for {most}: raise the limit (ulimit -v or -d), or split the expression",
            OUT_OF_MEMORY[-1],
        )


def worker_stack_bytes(context: Owned, device: Device) -> int:
    """What a CPU device's threads have for a kernel, whoever started them, or 0. One of them is asked."""

    def measure(_: int) -> None:
        system, attributes, size = ctypes.CDLL(None), ctypes.create_string_buffer(256), ctypes.c_size_t()
        system.pthread_self.restype = ctypes.c_void_p
        if hasattr(system, "pthread_get_stacksize_np"):  # macOS
            size.value = system.pthread_get_stacksize_np(ctypes.c_void_p(system.pthread_self()))
        elif not system.pthread_getattr_np(ctypes.c_void_p(system.pthread_self()), attributes):
            system.pthread_attr_getstacksize(attributes, ctypes.byref(size))
            system.pthread_attr_destroy(attributes)
        _worker_stacks[device] = max(size.value - _WORKERS_OWN_BYTES, 0)

    if device not in _worker_stacks and sys.platform in ("linux", "darwin"):
        queue = outs_of(CL.CreateCommandQueue(context.handle, device.handle, 0), "creating a queue")
        try:
            CL.EnqueueNativeKernel(queue, measure)
            CL.Finish(queue)
        finally:
            CL.ReleaseCommandQueue(queue)
    return _worker_stacks.get(device, 0)


def _room() -> int:
    room = sys.maxsize
    if sys.platform == "linux":
        import resource

        for kind, column in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                with open("/proc/self/statm") as pages:
                    room = min(room, limit - int(pages.read().split()[column]) * mmap.PAGESIZE)
    return room
