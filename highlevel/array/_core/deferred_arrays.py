"""The results of work that is put off: arrays that have no memory yet."""

from __future__ import annotations

import os
import threading

from ..._data.strided import Strided
from .array import Array, Scalar
from .device import Allocation

# For all work that is put off, since one thread's may have to be done by another. It comes before any context's lock.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]

set_allocation = vars(Strided)["_allocation"].__set__  # the slot itself, where a class has a property of that name


class Deferred(Array):
    """An array that is still a value of its work. It becomes a plain `Array` when its memory is asked for."""

    __slots__ = ()
    _is_deferred = _awaits_memory = True

    @property
    def _allocation(self) -> Allocation:  # type: ignore[override]
        if (work := self._work) is not None:
            work.evaluate(self)
        return self._allocation

    def _freeze(self) -> None:
        with lock:  # Another thread may be evaluating it.
            self.__class__, self._writable = DeferredScalar if self._is_deferred else Scalar, False  # type: ignore[assignment]


class DeferredScalar(Deferred, Scalar):
    __slots__ = ()


def store(x: Array, allocation: Allocation | None) -> None:
    """Make a deferred array a plain one. Without an allocation, every use of it raises."""
    if allocation is None:
        allocation = Allocation(x._context._runtime, 0)
        allocation.lose_contents()
    set_allocation(x, allocation)
    x.__class__, x._work = Array if type(x) is Deferred else Scalar, None
