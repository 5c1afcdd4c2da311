"""Calling the driver: result codes as exceptions, and direct function pointers for the commands of every call."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import rawcl
from rawcl import CL, CLResultCode, c

from .._errors import DeviceError
from .interrupts import interruptibly
from .ownership import Owned
from .quirks import KERNEL_FAULT
from .reentry import Lock

Result = TypeVar("Result")

OUT_OF_MEMORY = (CLResultCode.MemObjectAllocationFailure, CLResultCode.OutOfResources, CLResultCode.OutOfHostMemory)

# An argument that is converted once: ctypes passes it on as it is, which saves a third of a call.
pointer: Any = ctypes.c_void_p.from_param

# The kernel of each recent command, or "" for a transfer. A fault shows only later, so its message names these.
recent_kernels: collections.deque[str] = collections.deque(maxlen=4096)
_suspects: list[str] = []  # the recent kernels when a fault first showed
_NAMED_SUSPECTS = 8

_STATUS, _FOUR = c.CL_EVENT_COMMAND_EXECUTION_STATUS, pointer(4)
_NAP_SHARE, _LONGEST_NAP = 1 / 64, 1e-3  # A wait looks again after this share of its time so far.
_MAIN_THREAD = threading.main_thread().ident
_yield = getattr(os, "sched_yield", lambda: time.sleep(0))


def failure(code: int, doing: str) -> DeviceError:
    code = CLResultCode(code)
    message = f"the driver failed while {doing}: {code.name} ({int(code)})"
    if code == KERNEL_FAULT or (_suspects and code == CLResultCode.InvalidCommandQueue):
        if not _suspects:
            _suspects.extend([*filter(None, dict.fromkeys(reversed(recent_kernels.copy())))][:_NAMED_SUSPECTS])
        message += (
            ". A kernel faulted, most likely by reaching outside its memory. The recent kernels, the last first: "
            f"{', '.join(_suspects) or 'none of ours'}. The whole process has lost the device, so restart it. "
            "To find the fault, run under the sanitizer (HIGHLEVEL_SANITIZE=1, with the extra `oclgrind`), "
            "or with HIGHLEVEL_CHECK=1"
        )
    elif code in OUT_OF_MEMORY:
        message += (
            ". The device is out of memory, or an earlier kernel reached outside its buffers (try HIGHLEVEL_CHECK=1)"
        )
    return DeviceError(message, code)


def outs_of(result: Any, doing: str) -> Any:
    """The outs of a `CL` call."""
    try:
        return rawcl.check(result)
    except rawcl.CLError as error:
        raise failure(error.code, doing) from None


class Commands:
    """One context's way to its driver. Pointers and sizes are given to the direct functions as `pointer(...)`.

    `simulator` and `hangs` extend it for drivers that need more care.
    """

    def __init__(self, context: rawcl.CLContext) -> None:
        self._context, self.sanitizes = context, False
        self._releases: dict[str, Any] = {}
        self.left_over: collections.deque[Any] = collections.deque()  # releases that wait for `catch_up`
        self.lock = Lock()  # the context's
        self.spin_seconds = 0.0  # how long a wait polls before it starts to sleep
        self.CL: type[CL] = CL
        self.release: Callable[[Any], object] = lambda record: record.release(record)
        self.launch = self._function("clEnqueueNDRangeKernel")
        self.read = self._function("clEnqueueReadBuffer")
        self.write = self._function("clEnqueueWriteBuffer")
        self.fill = self._function("clEnqueueFillBuffer")
        self.copy = self._function("clEnqueueCopyBuffer")
        self.copy_image = self._function("clEnqueueCopyImage")
        self.copy_to_image = self._function("clEnqueueCopyBufferToImage")
        self.copy_from_image = self._function("clEnqueueCopyImageToBuffer")
        self.marker = self._function("clEnqueueMarkerWithWaitList")
        self.barrier = self._function("clEnqueueBarrierWithWaitList")
        self.flush = self._function("clFlush")
        self.wait = self._function("clWaitForEvents")
        self.event_info = self._function("clGetEventInfo")
        self.release_event = self._function("clReleaseEvent")
        self.create_buffer = self._function("clCreateBuffer", ctypes.CFUNCTYPE(ctypes.c_void_p))
        self.create_sub_buffer = self._function("clCreateSubBuffer", ctypes.CFUNCTYPE(ctypes.c_void_p))
        # It neither blocks nor runs a callback, so the GIL is kept.
        self.set_argument = self._function("clSetKernelArg", ctypes.PYFUNCTYPE(ctypes.c_int32))

    @functools.cached_property
    def set_svm_argument(self) -> Any:
        return self._function("clSetKernelArgSVMPointer", ctypes.PYFUNCTYPE(ctypes.c_int32))

    def release_function(self, name: str) -> Any:
        if name not in self._releases:
            self._releases[name] = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(self._address(name))
        return self._releases[name]

    def status(self, event: Any) -> int:
        """0 if a `cl_event` is complete, above if not yet, and below for an error."""
        reply = ctypes.c_int32(1)
        return self.event_info(event, _STATUS, _FOUR, ctypes.byref(reply), None) or reply.value

    def wait_for(self, event: ctypes.c_void_p, timeout: float = math.inf) -> int:
        """Its last status. The main thread polls, since Ctrl-C could not end a wait inside the driver."""
        start = 0.0
        while (status := self.status(event)) > 0:
            if not start:
                if timeout == math.inf and threading.get_ident() != _MAIN_THREAD:
                    return int(self.wait(1, ctypes.byref(event)))
                start = time.perf_counter()
            waited = time.perf_counter() - start
            if waited >= timeout:
                raise TimeoutError(f"the device has not finished after {timeout} seconds")
            if waited < self.spin_seconds:
                _yield()
            else:
                time.sleep(min(waited * _NAP_SHARE, _LONGEST_NAP))
        return status

    def drive(self, event: Owned, then_sweep: bool = False) -> None:
        """Have the work up to an event done, if the driver would not do it by itself."""

    def finalizer(self, release: Any) -> Any:
        """What makes a release with no Python code, or leaves it for `catch_up`."""
        return release

    def catch_up(self) -> None:
        """Make the releases that finalizers have left."""

    def sweep_in_waits(self, sweep: Callable[[], object]) -> bool:
        """True if the service must keep out of this driver, and so each wait will call `sweep`."""
        return False

    def interruptibly(self, call: Callable[[], Result], stack_bytes: int = 0) -> Result:
        """Make a long call of the driver, such that Ctrl-C ends the wait for it."""
        return interruptibly(call, stack_bytes)

    def turn_at(self, lock: Lock) -> contextlib.AbstractContextManager[Any]:
        """A lock whose holder may call the driver, or nothing where waiting for it could never end."""
        return lock

    def before_launches(self, work: Callable[[], object]) -> None:
        """Do now what a launch would do under the context's lock, if there it could not wait for another thread."""

    def _function(self, name: str, prototype: Any = ctypes.CFUNCTYPE(ctypes.c_int32)) -> Any:  # noqa: B008
        return prototype(self._address(name))

    def _address(self, name: str) -> int:
        address: int = rawcl.address_of(self._context, name)
        if not address:
            raise DeviceError(f"the driver lacks {name}; OpenCL 1.2 or later is needed", CLResultCode.InvalidOperation)
        return address
