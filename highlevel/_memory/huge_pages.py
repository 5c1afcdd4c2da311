"""Huge pages for a CPU device's large buffers. NumPy asks Linux for them too: they are quicker to touch and to read."""

from __future__ import annotations

import ctypes
import mmap

from rawcl import CLBuffer, c

from .._driver import quirks
from .._driver.commands import outs_of
from .._driver.ownership import Owned
from .._driver.process import c_library
from .._streams.runtime import Runtime

_LEAST_BYTES = 4 << 20  # A smaller buffer need not hold a whole one.


def ask_for_huge_pages(runtime: Runtime, buffer: Owned, nbytes: int) -> None:
    """For a new buffer in host memory. It is only advice, which Linux may ignore. Nothing here waits."""
    advice = getattr(mmap, "MADV_HUGEPAGE", None)
    if nbytes < _LEAST_BYTES or advice is None or not quirks.writes_through(runtime.device):
        return
    CL, queue, handle = runtime.commands.CL, runtime.spare_queue().handle, CLBuffer(buffer.address)
    doing = f"allocating {nbytes} bytes"
    address = outs_of(CL.EnqueueMapBuffer(queue, handle, False, c.CL_MAP_READ, 0, nbytes), doing)
    outs_of(CL.EnqueueUnmapMemObject(queue, handle, address), doing)
    skipped = -address % mmap.PAGESIZE
    c_library().madvise(ctypes.c_void_p(address + skipped), ctypes.c_size_t(nbytes - skipped), advice)
