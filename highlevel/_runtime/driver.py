"""Calling the driver: result codes as exceptions, and direct function pointers for the commands of every call."""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Callable
from typing import Any

import rawcl
from rawcl import CLResultCode, c

from .._errors import DeviceError

FORKED = (
    "OpenCL cannot be used in a child that was forked after its parent had used it. "
    'Start the process with spawn instead: multiprocessing.get_context("spawn")'
)
OUT_OF_MEMORY = (CLResultCode.MemObjectAllocationFailure, CLResultCode.OutOfResources, CLResultCode.OutOfHostMemory)

# An argument that is converted once: ctypes passes it on as it is, which saves a third of a call.
pointer: Any = ctypes.c_void_p.from_param

_STATUS, _FOUR = c.CL_EVENT_COMMAND_EXECUTION_STATUS, pointer(4)
_yield: Callable[[], None] = getattr(os, "sched_yield", lambda: time.sleep(0))


def failure(code: int, doing: str) -> DeviceError:
    code = CLResultCode(code)
    hint = ""
    if code in OUT_OF_MEMORY:
        hint = ". The device is out of memory, or an earlier kernel reached outside its buffers (try HIGHLEVEL_CHECK=1)"
    return DeviceError(f"the driver failed while {doing}: {code.name} ({int(code)}){hint}", code)


def checked(result: Any, doing: str) -> Any:
    """The outs of a `CL` call."""
    try:
        return rawcl.check(result)
    except rawcl.CLError as error:
        raise failure(error.code, doing) from None


def command(handle: Any, name: str, *argtypes: Any, returns: Any = ctypes.c_int32, keep_gil: bool = False) -> Any:
    """The driver's own function. Without `argtypes`, pointers and sizes must be given as `pointer(...)`."""
    prototype = ctypes.PYFUNCTYPE if keep_gil else ctypes.CFUNCTYPE
    address = rawcl.address_of(handle, name)
    if not address:
        raise DeviceError(f"the driver lacks {name}; OpenCL 1.2 or later is needed", CLResultCode.InvalidOperation)
    return prototype(returns, *argtypes)(address)


class Commands:
    """What a call or a transfer needs of one context's driver."""

    def __init__(self, context: rawcl.CLContext) -> None:
        self.launch = command(context, "clEnqueueNDRangeKernel")
        self.flush = command(context, "clFlush")
        self.marker = command(context, "clEnqueueMarkerWithWaitList")
        self.wait = command(context, "clWaitForEvents")
        self.event_info = command(context, "clGetEventInfo")
        self.release_event = command(context, "clReleaseEvent")
        self.read = command(context, "clEnqueueReadBuffer")
        self.write = command(context, "clEnqueueWriteBuffer")
        self.create_buffer = command(context, "clCreateBuffer", returns=ctypes.c_void_p)
        self.release_memory = command(context, "clReleaseMemObject", ctypes.c_void_p)
        # It neither blocks nor runs a callback, so the GIL is kept.
        self.set_argument = command(context, "clSetKernelArg", keep_gil=True)

    def poll(self, event: ctypes.c_void_p, seconds: float) -> int:
        """An event's status, after waiting at most this long: 0 if complete, above if not yet, below for an error."""
        status = ctypes.c_int32()
        reply, deadline = ctypes.byref(status), time.perf_counter() + seconds
        while not (code := self.event_info(event, _STATUS, _FOUR, reply, None)):
            if status.value <= 0 or time.perf_counter() >= deadline:
                return status.value
            _yield()
        return int(code)


class _Process:
    """Whether this process may call a driver at all."""

    used = False
    forked = False

    def enter(self) -> None:
        if self.forked:
            raise DeviceError(FORKED)
        self.used = True

    def after_fork(self) -> None:
        self.forked = self.used


process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=process.after_fork)
