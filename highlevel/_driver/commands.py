"""Calling the driver: result codes as exceptions, and direct function pointers for the commands of every call."""

from __future__ import annotations

import collections
import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any

import rawcl
from rawcl import CL, CLResultCode

from .._errors import DeviceError
from .quirks import KERNEL_FAULT
from .sanitizer import Reports

OUT_OF_MEMORY = (CLResultCode.MemObjectAllocationFailure, CLResultCode.OutOfResources, CLResultCode.OutOfHostMemory)

# An argument that is converted once: ctypes passes it on as it is, which saves a third of a call.
pointer: Any = ctypes.c_void_p.from_param

# The kernel of each recent command, or "" for a transfer. A fault shows only later, so its message names these.
recent_kernels: collections.deque[str] = collections.deque(maxlen=4096)
_suspects: list[str] = []  # the recent kernels when a fault first showed
_NAMED_SUSPECTS = 8

serial_lock = threading.RLock()  # One for all contexts, since Oclgrind's share tables that it does not lock.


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

    With `serial`, the driver is not safe for threads, and every function here takes one lock. With `reports`,
    a launch runs at once, and raises what the sanitizer finds.
    """

    def __init__(self, context: rawcl.CLContext, serial: bool, reports: Reports | None = None) -> None:
        self._context, self.serial, self.sanitizes = context, serial, reports is not None
        self._releases: dict[str, Any] = {}
        self.waiting_releases: collections.deque[Any] = collections.deque()  # Only a serial driver has any.
        self.CL: type[CL] = _WrappedCL(self._one_at_a_time) if serial else CL  # type: ignore[assignment]
        self.release: Callable[[Any], object] = self._one_at_a_time(_release) if serial else _release
        self.launch = self._function("clEnqueueNDRangeKernel")
        if reports is not None:
            self.launch = self._one_at_a_time(reports.watching(self.launch, self._function("clFinish")))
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

    def finalizer(self, release: Any) -> Any:
        """What makes a release with no Python code. One that needs the lock is left to the next call to make."""
        return self.waiting_releases.append if self.serial else release

    def make_waiting_releases(self) -> None:
        """The caller holds `serial_lock`, if the driver needs it."""
        while self.waiting_releases:
            _release(self.waiting_releases.popleft())

    def _one_at_a_time(self, function: Any) -> Any:
        def call(*arguments: Any) -> Any:
            with serial_lock:
                self.make_waiting_releases()
                return function(*arguments)

        return call

    def _function(self, name: str, prototype: Any = ctypes.CFUNCTYPE(ctypes.c_int32)) -> Any:  # noqa: B008
        function = prototype(self._address(name))
        return self._one_at_a_time(function) if self.serial else function

    def _address(self, name: str) -> int:
        address: int = rawcl.address_of(self._context, name)
        if not address:
            raise DeviceError(f"the driver lacks {name}; OpenCL 1.2 or later is needed", CLResultCode.InvalidOperation)
        return address


class _WrappedCL:
    def __init__(self, wrap: Callable[[Any], Any]) -> None:
        self._wrap = wrap

    def __getattr__(self, name: str) -> Any:
        return self._wrap(getattr(CL, name))


def _release(record: Any) -> None:
    record.release(record)
