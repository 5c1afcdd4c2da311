"""Memory that is kept for reuse, because fresh pages and fresh device buffers cost more than filling them."""

from __future__ import annotations

import collections
import contextlib
import itertools
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .._driver.commands import OUT_OF_MEMORY
from .._driver.ownership import Registry, Watch
from .._driver.reentry import within_reach
from .._errors import DeviceError, Error
from .._streams import service
from .._streams.runtime import runtimes

Item = TypeVar("Item")

_MOST_IDLE = 1 << 16  # items. However small, each takes a few KiB of the host's memory.
_RECENT = 8  # So many of the items that have just come back are looked at before the idle ones.
_PASSED_OVER = 4  # So many of the latest idle items are looked at, and the oldest.
_TRIM_SECONDS = 0.1


class _Loan(Watch):
    """It joins the returned ones when the borrower's life ends."""

    __slots__ = ("item", "size")
    item: Any
    size: int


class Pool(Generic[Item]):
    """Items that are lent for the life of an object, and then lie idle by size. The longest idle is dropped first.

    The idle ones are kept to `limit` bytes, or to as many as are lent if that is more, but never beyond `ceiling`.
    """

    def __init__(self, limit: int, ceiling: int = 0, discard: Callable[[Item], object] = lambda item: None) -> None:
        self.limit, self._ceiling, self._discard = limit, max(limit, ceiling), discard
        self._lock = threading.RLock()
        self._lent: dict[int, _Loan] = {}  # by the item's id
        self._returned: collections.deque[_Loan] = collections.deque()
        # Oldest first. A plain dictionary would get slower to start on with each entry that is taken from its front.
        self._idle: collections.OrderedDict[_Loan, None] = collections.OrderedDict()
        self._by_size: dict[int, collections.OrderedDict[_Loan, None]] = {}
        self._idle_bytes = self._lent_bytes = 0
        self._largest = 0  # No idle item is larger.
        self._come_back = self._returned.append
        self._is_tended = False
        pools.add(self)

    @property
    def idle_bytes(self) -> int:
        with self._lock:
            self._collect()
            return self._idle_bytes

    def take(
        self, size: int, life: object, prefer: Callable[[Item, Any], bool] | None = None, purpose: object = None
    ) -> Item | None:
        """Lend an idle item, if there is one: the latest for which `prefer(item, purpose)` holds.

        Without a purpose the caller can wait, so where several are idle and none is preferred, it gets the oldest.
        `prefer` runs outside the pool's lock, so it may call a driver.
        """
        returned, looked = self._returned, 0
        # In a loop, what has just come back is nearly always what is wanted next. Whoever pops it has it, with no lock.
        while looked < len(returned) and looked < _RECENT:
            try:
                loan = returned.pop()
            except IndexError:
                break
            item: Item = loan.item
            if loan.size == size and (prefer is None or prefer(item, purpose)):
                loan = self._lent[id(item)] = _Loan(life, self._come_back)
                loan.item, loan.size = item, size
                return item
            returned.appendleft(loan)
            looked += 1
        takes_any = prefer is not None and purpose is None
        with self._lock:
            if takes_any or len(returned) > looked:
                self._collect()
            if not (loans := self._by_size.get(size)):
                return None
            try:
                latest, oldest = [*itertools.islice(reversed(loans), _PASSED_OVER)], next(iter(loans))
            except (RuntimeError, StopIteration):  # A signal handler or a finalizer has used the pool meanwhile.
                return None
        chosen = next((one for one in (*latest, oldest) if prefer is None or prefer(one.item, purpose)), None)
        if chosen is None and takes_any and len(latest) == _PASSED_OVER:
            chosen = oldest
        with self._lock:
            if chosen is None or not self._claim(chosen):
                return None
            self._lend(item := chosen.item, size, life)
            return item

    def make(self, size: int, life: object, create: Callable[[], Item]) -> Item:
        """Lend a new item."""
        self.trim()
        item = with_room(create)
        with self._lock:
            self._lend(item, size, life)
            if not self._is_tended and self._may_overflow():
                self._is_tended = True
                service.remind(self)
        return item

    def give_away(self, item: Item) -> None:
        """Forget a lent item, so that it is not reused when its borrower goes."""
        with self._lock:
            if loan := self._lent.pop(id(item), None):
                self._lent_bytes -= loan.size

    def trim(self, everything: bool = False) -> None:
        with self._lock:
            self._collect()
            limit = -1 if everything else min(max(self.limit, self._lent_bytes), self._ceiling)
            if self._largest > limit:  # What could never stay goes first, or it would take all the others with it.
                for size in [size for size in self._by_size.copy() if size > limit]:
                    for loan in [*self._by_size.get(size, ())]:
                        self._drop(loan)
                self._largest = limit
            while self._idle and (self._idle_bytes > limit or len(self._idle) > _MOST_IDLE):
                self._drop(next(iter(self._idle)))

    def tend(self) -> float | None:
        """The service's chore, while items that come back could pass the limit. No code runs when they do."""
        with self._lock:
            self.trim()
            self._is_tended = self._may_overflow()
            return _TRIM_SECONDS if self._is_tended else None

    def release(self) -> None:
        self.trim(everything=True)
        with self._lock:
            self._lent.clear()
            self._lent_bytes = 0

    def _may_overflow(self) -> bool:
        return self._idle_bytes + self._lent_bytes > self.limit or len(self._idle) + len(self._lent) > _MOST_IDLE

    def _lend(self, item: Item, size: int, life: object) -> None:
        loan = self._lent[id(item)] = _Loan(life, self._come_back)
        loan.item, loan.size = item, size
        self._lent_bytes += size

    def _collect(self) -> None:
        while self._returned:
            try:
                loan = self._returned.popleft()
            except IndexError:
                return
            if self._lent.pop(id(loan.item), None) is loan:
                self._lent_bytes -= loan.size
                self._by_size.setdefault(loan.size, collections.OrderedDict())[loan] = self._idle[loan] = None
                self._idle_bytes += loan.size
                self._largest = max(self._largest, loan.size)

    def _claim(self, loan: _Loan) -> bool:
        """False if another borrower was quicker."""
        is_ours = self._idle.pop(loan, False) is None
        if (loans := self._by_size.get(loan.size)) is not None:
            loans.pop(loan, None)
            if not loans:
                self._by_size.pop(loan.size, None)
        if is_ours:
            self._idle_bytes = self._idle_bytes - loan.size if self._idle else 0
        return is_ours

    def _drop(self, loan: _Loan) -> None:
        if self._claim(loan):
            self._discard(loan.item)


pools = Registry()  # all that keep memory for reuse, and have `trim`


def size_class(nbytes: int) -> int:
    """A size that is at most a sixteenth larger, so that similar requests share a block."""
    step = 1 << max(nbytes.bit_length() - 5, 7)
    return max(-(-nbytes // step), 1) * step


def with_room(allocate: Callable[[], Item]) -> Item:
    """Allocate; and where memory runs out, give up what finished work and the pools hold, and try once more."""
    try:
        return allocate()
    except DeviceError as error:
        if error.code not in OUT_OF_MEMORY:
            raise
    reachable = within_reach(list(runtimes), lambda runtime: runtime.lock)
    for _ in range(3):  # What work held goes to the pools, from there to the releases, and parents follow their parts.
        for pool in pools.items():
            pool.trim(everything=True)
        for runtime in reachable:
            with contextlib.suppress(Error):
                runtime.release_now()
    return allocate()
