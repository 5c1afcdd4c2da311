"""All that arrays need of the runtime: memory and transfers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..._contexts.context import Context
from ..._contexts.selection import choose_context
from ..._launch.generated import KernelSource
from ..._memory import parallel
from ..._memory.allocation import Allocation
from ..._memory.host import host_address, host_bytes, new_host_array
from ..._streams.queue import Queue
from ..._streams.recording import Recording
from ..._streams.scope import (
    current_queue,
    current_recording,
    deferred_work,
    diversions,
    host_queue,
    refuse_in_recording,
)
from ..._values.elements import HostArray
from .tracing import spoil

__all__ = ["Allocation", "Context", "KernelSource", "choose_context", "deferred_work", "refuse_in_recording"]

_BYTE = np.dtype(np.uint8)


def allocate(context: Context, nbytes: int) -> Allocation:
    """Memory whose contents are undefined. It starts at a multiple of 128 bytes, and has no room beyond `nbytes`."""
    runtime = context._runtime
    return Allocation.unfilled(runtime, nbytes, current_queue(runtime) if diversions else runtime.default)


def note_empty_work(context: Context) -> None:
    """An operation on no elements launches nothing, and still counts as a recording's work."""
    current_queue(context._runtime)


def _dry_recording() -> Recording | None:
    recording = current_recording() if diversions else None
    return recording if recording is not None and recording.is_dry else None


def upload(context: Context, array: HostArray) -> Allocation:
    """The bytes of a C-contiguous array, which the caller may change at once."""
    made = Allocation(context._runtime, array.nbytes)
    if recording := _dry_recording():
        recording.hold(made)
    else:
        host_queue(made.runtime, "making an array of host data").make_room()
    snapshot = host_bytes(array.nbytes)
    parallel.copy(host_address(snapshot), host_address(array), array.nbytes)
    made.store(0, snapshot)
    return made


def download(allocation: Allocation, offset: int, nbytes: int) -> HostArray:
    """Wait, and return some bytes as a new array of uint8."""
    spoil()
    if diversions and _dry_recording():
        return np.zeros(nbytes, _BYTE)  # No kernel has run.
    queue = host_queue(allocation.runtime, "a shape that depends on an array's values")
    allocation.read(queue, offset, data := new_host_array((nbytes,), _BYTE, nbytes))
    return data


def raise_if_set(flag: Allocation, error: Callable[[bool], Exception]) -> None:
    """Wait for a flag, or in a recording have the first wait after a replay look at it. `error` is told which."""
    recording = current_recording()
    if recording is None:
        if download(flag, 0, 4).any():
            raise error(True)
        return
    seen, late = np.zeros(4, _BYTE), error(False)

    def report() -> Exception | None:
        if not seen.any():
            return None
        flag.store(0, np.zeros(4, _BYTE))
        return type(late)(*late.args)

    def after_replay(queue: Queue) -> None:
        event, _ = flag.start_read(queue, 0, seen)
        queue.hold(seen)
        queue.runtime.fault_reports.add(report, event)

    recording.afterwards.append(after_replay)


def lend(allocation: Allocation) -> int:
    """Wait for the work on some memory, and return its `cl_mem` for another library."""
    queue = host_queue(allocation.runtime, "an export through DLPack")
    address = allocation.lend(queue).owned.address
    queue.finish()
    return address
