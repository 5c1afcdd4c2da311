"""The two sides of one allocation, and which of them is current."""

from __future__ import annotations

import ctypes
import functools

from rawcl import CL, CLResultCode, c

from .._errors import DeviceError, UnloadedError
from .._runtime import parallel
from .._runtime.context import Context, Registry
from .._runtime.driver import checked, command
from .._runtime.ownership import Owned, own
from .._runtime.pools import LARGE, host_bytes, with_room
from .._values.elements import WIDEST, Array

UNINITIALIZED, SYNCHRONIZED, UNSYNCHRONIZED = "Uninitialized", "Synchronized", "Unsynchronized"


class Storage:
    """Bytes in a buffer. Nothing is allocated or sent before the device needs it.

    `host` is a private copy that is never written to, or None. It is kept while the device lacks its contents, and
    beyond that only if it is small or was asked for.
    """

    def __init__(self, context: Context, nbytes: int) -> None:
        context._transfer.check_size(nbytes)
        self.context, self.queue, self.transfer = context, context._queue, context._transfer
        self.nbytes = nbytes
        self.host: Array | None = None
        self.host_status = self.device_status = UNINITIALIZED
        self.owned: Owned | None = None
        self.lent = False  # Another binding has the handle, so the device side can change unseen.
        self.svm = False
        self.bound = False  # The host side is the user's array, which only an explicit copy brings up to date.
        self.released = False
        self.version = 0
        self.parts = Registry()  # the sub-buffers of its views
        context._resources.add(self)

    def require(self) -> None:
        if not self.queue.is_open:
            self.queue.refuse("this memory's context")
        if self.released:
            raise UnloadedError("this memory was unloaded")

    def on_device(self) -> Owned:
        """The device's object, with its contents up to date."""
        with self.queue.lock:
            self.require()
            if self.owned is None or self.device_status != SYNCHRONIZED:
                self.owned = with_room(self._upload)
                self.device_status = SYNCHRONIZED
                if self.nbytes >= LARGE:
                    self.host = None
            return self.owned

    def written(self) -> None:
        """Note that the device side is about to change. The caller holds the lock."""
        self.host, self.host_status = None, UNSYNCHRONIZED
        self.version += 1

    def replace(self, raw: Array) -> None:
        """Take new contents, which nobody else holds."""
        with self.queue.lock:
            self.require()
            self.written()
            self.host, self.host_status = raw, SYNCHRONIZED
            self.device_status = UNINITIALIZED if self.owned is None else UNSYNCHRONIZED
            self.queue.epoch += 1
            if self.lent:
                self.on_device()

    def read(self, offset: int, nbytes: int, *, sync: bool) -> Array:
        """A new copy of some bytes. With `sync`, a read of all of them brings the host side up to date."""
        with self.queue.lock:
            self.require()
            host, owned, version = None if self.lent else self.host, self.owned, self.version
            self.queue.epoch += 1  # The next launch must report its writes again.
        raw = host_bytes(nbytes, zeroed=host is None and owned is None)
        if host is not None or owned is None:
            self.queue.finish()  # A download would wait, so this does too.
        if host is not None:
            parallel.copy(raw.ctypes.data, host.ctypes.data + offset, nbytes)
        elif owned is not None:
            self._download(owned, offset, raw)
        if sync and nbytes == self.nbytes:
            self.synchronized(version, raw.copy() if host is None and nbytes < LARGE else host)
        return raw

    def synchronized(self, version: int, host: Array | None) -> None:
        """Note that the host has these contents, unless they have changed meanwhile."""
        with self.queue.lock:
            if version == self.version and not self.released:
                self.host_status = SYNCHRONIZED
                self.host = self.host if host is None else host

    def lend(self) -> Owned:
        with self.queue.lock:
            owned = self.on_device()
            if not self.lent:
                self.queue.finish()  # The borrower may use another queue, and must find the upload done.
                self.lent = True
            return owned

    def release(self) -> None:
        with self.queue.lock:
            self.released, self.owned, self.host = True, None, None
            for part in self.parts.items():
                part.release()
            self.queue.epoch += 1

    def _upload(self) -> Owned:
        owned = self.owned or self._create()
        if self.host is None:
            self._clear(owned)
        else:
            self._write(owned, self.host)
        return owned

    def _create(self) -> Owned:
        return self.transfer.allocate(self.nbytes)

    def _clear(self, owned: Owned) -> None:
        self.transfer.fill(owned, bytes(min(self.nbytes & -self.nbytes, WIDEST)), 0, self.nbytes)

    def _write(self, owned: Owned, raw: Array) -> None:
        self.transfer.write(owned, 0, raw)

    def _download(self, owned: Owned, offset: int, raw: Array) -> None:
        self.transfer.read(owned, offset, raw)


class SharedVirtualStorage(Storage):
    """A buffer over shared virtual memory, so that pointers into it mean the same in every kernel."""

    def __init__(self, context: Context, nbytes: int) -> None:
        if not context.device.supports_svm:
            raise DeviceError(
                f"{context.device.name} has no shared virtual memory (SVM)", CLResultCode.InvalidOperation
            )
        super().__init__(context, nbytes)
        self.svm = True

    def _create(self) -> Owned:
        context, size = self.queue.context, self.nbytes or WIDEST
        address = CL.SVMAlloc(context.handle, c.CL_MEM_READ_WRITE, size, 0)
        if not address:
            raise DeviceError(f"there is no room for {size} bytes of SVM", CLResultCode.MemObjectAllocationFailure)
        queue, free = self.queue.owned, command(context.handle, "clEnqueueSVMFree")
        # It is freed through the queue, since clSVMFree does not wait for the kernels that use it.
        block = Owned(address, lambda _: free(queue.pointer, 1, _list_of(address), None, None, 0, None, None), queue)
        buffer = CL.CreateBuffer(context.handle, c.CL_MEM_USE_HOST_PTR, size, address)
        return own(checked(buffer, "making a buffer over SVM"), "clReleaseMemObject", block)


@functools.cache
def _list_of(address: int) -> ctypes.Array[ctypes.c_void_p]:
    """PoCL 3.0 reads this list only when the command runs, so it is kept. Drivers reuse addresses, so there are few."""
    return (ctypes.c_void_p * 1)(address)
