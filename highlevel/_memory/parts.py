"""The sub-buffers through which a kernel gets a view."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from rawcl import c

from .._cache import Cache
from .._driver import quirks
from .._driver.commands import failure, pointer
from .._driver.ownership import Owned, Registry, as_argument
from .._streams.runtime import Runtime

_MOST_KEPT = 1024  # of one buffer


class Part:
    """Some bytes of a buffer, as a kernel's argument: a sub-buffer that `owned` keeps alive, or an address in SVM."""

    __slots__ = ("__weakref__", "address", "argument", "is_svm", "owned")

    def __init__(self, address: int, owned: Owned | None, is_svm: bool = False) -> None:
        self.address, self.owned, self.is_svm = address, owned, is_svm
        self.argument = as_argument(address)


class Parts:
    """The sub-buffers of one buffer, kept for reuse. They are used under the context's lock.

    Where a driver cannot release them one by one, all stay until the buffer goes. Once there are many, `is_full` asks
    callers to do without another.
    """

    def __init__(self, runtime: Runtime, whole: Owned, parent: int, start: int) -> None:
        """`whole` begins `start` bytes into the buffer `parent`."""
        self._runtime, self._whole, self._parent, self._start = runtime, whole, pointer(parent), start
        self._go_together = quirks.tangles_sub_buffers(runtime.device)
        self._kept: Cache[tuple[int, int], Part] = Cache(sys.maxsize if self._go_together else _MOST_KEPT)
        self._lent: dict[tuple[int, int], Part] = {}
        self._live = Registry()
        self._handles: list[Any] = []  # of those that go together, oldest first
        self._owner_of_all: Owned | None = None
        self.is_full = False

    def has(self, offset: int, nbytes: int) -> bool:
        return (offset, nbytes) in self._kept

    def get(self, offset: int, nbytes: int) -> Part:
        part = self._kept[offset, nbytes]
        if part is None:
            part = self._kept.put((offset, nbytes), self._create(offset, nbytes))
            self.is_full = len(self._handles) >= _MOST_KEPT
        return part

    def lend(self, offset: int, nbytes: int) -> Part:
        if (offset, nbytes) not in self._lent:
            self._lent[offset, nbytes] = self.get(offset, nbytes)
        return self._lent[offset, nbytes]

    def release(self) -> None:
        for part in self._live.items():
            part.owned = None

    def _create(self, offset: int, nbytes: int) -> Part:
        code, region = ctypes.c_int32(), ctypes.byref(c.cl_buffer_region(self._start + offset, nbytes))
        create = self._runtime.commands.create_sub_buffer
        handle = create(self._parent, None, c.CL_BUFFER_CREATE_TYPE_REGION, region, ctypes.byref(code))
        if not handle:
            raise failure(code.value, "making a view")
        part = Part(handle, self._own(handle))
        self._live.add(part)
        return part

    def _own(self, handle: int) -> Owned:
        # PoCL 7 crashes if a sub-buffer is released while a kernel that has it is queued.
        runtime, handles = self._runtime, self._handles
        release = runtime.commands.release_function("clReleaseMemObject")
        if not self._go_together:
            return runtime.own(handle, release, self._whole, after_work=True)

        def release_newest_first(_: object) -> None:
            while handles:
                release(handles.pop())

        handles.append(handle)
        self._owner_of_all = self._owner_of_all or runtime.own(
            handle, release_newest_first, self._whole, after_work=True
        )
        return self._owner_of_all
