"""Host memory for snapshots and results."""

from __future__ import annotations

import ctypes

import numpy as np

from .. import _limits
from .._driver.commands import OUT_OF_MEMORY
from .._driver.ownership import new_life
from .._errors import DeviceError
from .._values.elements import WIDEST, DType, HostArray
from .pool import Pool, size_class

_POOLED = 1 << 20  # From here on, fresh pages cost more than the pool does.
_SMALL = 4096  # Below this, aligning an array costs more than a call's copy of it would.

_pool: Pool[HostArray] = Pool(_limits.POOL_BYTES)


def host_address(array: HostArray) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type, unused-ignore]
    except (TypeError, ValueError):  # It is read-only or empty. NumPy's own way serves any array, at thrice the cost.
        return int(array.ctypes.data)


def host_bytes(nbytes: int, *, zeroed: bool = False) -> HostArray:
    """Bytes that are aligned for any OpenCL type."""
    if nbytes < _POOLED:
        return _aligned(nbytes, zeroed)
    size, loan = size_class(nbytes), _Lent()
    block = _pool.take(size, loan.life)
    if block is None:
        block = _pool.make(size, loan.life, lambda: _aligned(size, zeroed))
    elif zeroed:
        block[:nbytes] = 0
    loan.block = block
    loan.__array_interface__ = {
        "data": (host_address(block), False),
        "shape": (nbytes,),
        "typestr": "|u1",
        "version": 3,
    }
    return np.asarray(loan)


def new_host_array(shape: tuple[int, ...], dtype: DType, nbytes: int) -> HostArray:
    """An array for a download to fill."""
    return np.empty(shape, dtype) if nbytes < _SMALL else np.ndarray(shape, dtype, host_bytes(nbytes))


class _Lent:
    """The base of an array from the pool, and so of all its views."""

    __slots__ = ("__array_interface__", "block", "life")
    __array_interface__: dict[str, object]
    block: HostArray

    def __init__(self) -> None:
        self.life = new_life()


def _aligned(nbytes: int, zeroed: bool) -> HostArray:
    try:
        block = (np.zeros if zeroed else np.empty)(nbytes + WIDEST, np.uint8)
    except MemoryError:
        raise DeviceError(f"the host has no room for {nbytes} more bytes", OUT_OF_MEMORY[-1]) from None
    start = -host_address(block) % WIDEST
    return block[start : start + nbytes]
