"""A scalar that is read from an array. It stays where it is until that is written, so most need no launch of their own.

Only the host, and elementwise operations with a new result, read it there. Any other use, and any in a
recording, moves it first.
"""

from __future__ import annotations

import collections
import weakref
from collections.abc import Callable, Collection
from typing import Any

from ..._driver.ownership import Watch, new_life
from ..._memory.allocation import READ, Allocation
from ..._streams.runtime import Runtime
from ..._streams.scope import current_recording, deferral, diversions, running_queue
from .array import Array, Scalar, describe_array
from .deferred_arrays import lock, set_allocation
from .nodes import same_view
from .tracing import traces

# An element keeps its array alive. So only the latest few stay there, and in no array above this share of the device.
_LATEST, _SHARE = 8, 128
_new, _may_be_deferring = object.__new__, deferral.get
_moves = [object()]  # It is replaced whenever an element moves.


class _Claim(Watch):
    """An element's claim on its array's memory, which ends by itself when the element goes."""

    __slots__ = ("__weakref__", "view")
    runner = 0
    written: Collection[Allocation] = ()
    view: Array  # where the value is now

    def settle(self, allocation: Allocation, writes: bool = True) -> None:
        """Copy the value to memory of its own. That is never part of a recording."""
        with lock:
            if self in (allocation.claims or ()):
                view, runtime = self.view, allocation.runtime
                if runtime.is_open:
                    size, copy = view._dtype.itemsize, describe_array(view._context, (), view._dtype)
                    copy._allocation = allocation.copy_of(running_queue(runtime), view._offset * size, size)
                    if self.view is view:  # A signal handler may have been quicker, and have written since.
                        self.view, _moves[0] = copy, object()
                allocation.unclaim(self)


class ReadScalar(Scalar):
    """It becomes a plain `Scalar` when its memory is asked for."""

    __slots__ = ()
    _awaits_memory = True
    _node: _Claim

    def __new__(cls, value: Any = 0) -> Any:
        """For code that makes a number by calling another's type."""
        return Scalar(value)

    @property
    def _allocation(self) -> Allocation:  # type: ignore[override]
        return ReadScalar._moved(self)._allocation

    def _moved(self) -> Scalar:
        with lock:
            claim = self._node
            claim.settle(claim.view._allocation)
            set_allocation(self, claim.view._allocation)
            self.__class__ = Scalar  # type: ignore[assignment]
        return self

    def _freeze(self) -> None:
        """It is a scalar already."""

    def _number(self) -> Any:
        claim = self._node
        number = (view := claim.view)._number()
        return number if claim.view is view else claim.view._number()  # Another thread has written meanwhile.


class _Latest(collections.deque[Callable[[], _Claim | None]]):
    """Weak references to the claims of a context's latest elements."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__([type(None)] * _LATEST)
        self.largest = runtime.device.global_memory_size // _SHARE

    def release(self) -> None:
        """It holds nothing."""


def element_at(view: Array) -> Array | None:
    """The scalar of a view that has no axes, or None if it has to be copied at once."""
    allocation = view._allocation
    runtime = allocation.runtime
    latest = runtime.part(_Latest)
    if traces or _may_be_deferring() is not None or allocation.nbytes > latest.largest:
        return None
    if diversions and current_recording() is not None:
        return None
    x = _new(ReadScalar)
    x._context, x._dtype, x._offset = view._context, view._dtype, 0
    x._shape = x._strides = ()
    x._writable, x._base, x._work = False, None, new_life()
    with runtime.lock:
        # Writes by another binding, or by the host to shared memory, would not wait for the claim.
        if allocation.ready[READ] is not runtime.span or allocation.block.lent or allocation.is_svm:  # type: ignore[union-attr]
            return None
        if (claims := allocation.claims) is None:
            claims = allocation.claims = set()
        claim = x._node = _Claim(x._work, claims.discard)
        claim.view = view
        allocation.claim(claim)
    latest.append(weakref.ref(claim))
    if (oldest := latest.popleft()()) is not None:
        oldest.settle(oldest.view._allocation)
    return x


def is_seen_by(x: Array, view: Array) -> bool:
    """Whether a view shows just the elements that an array or a scalar has, where they lie."""
    if type(x) is ReadScalar:
        return not (diversions and current_recording()) and same_view(x._node.view, view)
    return not x._is_deferred and same_view(x, view)


def through_elements(shortcut: Callable[..., Any], context: Any, _: None, *operands: Any) -> Any:
    """A new result, from each element where it lies. If one has moved meanwhile, its place may have been written."""
    if diversions and current_recording():  # A replay would find whatever lies there by then.
        return shortcut(context, None, *operands)
    moves = _moves[0]
    result = shortcut(context, None, *[x._node.view if type(x) is ReadScalar else x for x in operands])
    return result if moves is _moves[0] else shortcut(context, None, *operands)
