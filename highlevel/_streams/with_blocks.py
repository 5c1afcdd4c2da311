"""`with` blocks that end whenever the program leaves them, even if a Ctrl-C has cut `__enter__` or `__exit__` short.

A `with` statement looks `__exit__` up first, and holds what it gets for just as long as its block runs. So a block
is open while a weak reference to that lives, and no Python code has to run to end it.
"""

from __future__ import annotations

import contextvars
import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar, cast

from .._driver.ownership import Watch

Value = TypeVar("Value")
Method = TypeVar("Method", bound=Callable[..., Any])

_latest = threading.local()  # `exit` refers to the `__exit__` that this thread has just looked up.


class _WatchedExit:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __get__(self, manager: object, owner: object = None) -> Any:
        if manager is None:
            return self._function
        method = partial(self._function, manager)  # Python 3.14 would take a bound method apart as it calls it.
        _latest.exit = weakref.ref(method)
        return method


def watched(exit_method: Method) -> Method:
    """The decorator for the `__exit__` of each class that makes a `WithBlock`."""
    return cast(Method, _WatchedExit(exit_method))


class WithBlock(Watch, Generic[Value]):
    """One block, which `start` makes. `value` is what it selects."""

    __slots__ = ("_among", "_kept", "outer", "thread", "value")
    _among: set[Any]
    _kept: object
    outer: WithBlock[Value] | None
    thread: int
    value: Value

    @staticmethod
    def start(manager: object, value: Value, among: set[Any]) -> WithBlock[Value]:
        """For `manager.__enter__`. The block is in the set `among` while it is open."""
        method, kept = vars(_latest).pop("exit", type(None))(), None
        if method is None or method.args[0] is not manager:  # No `with` statement has called, so only `end` ends it.
            method = kept = partial(id, manager)
        block: WithBlock[Value] = WithBlock(method, among.discard)
        block._among, block._kept, block.outer, block.thread, block.value = (
            among,
            kept,
            None,
            threading.get_ident(),
            value,
        )
        among.add(block)
        return block

    @property
    def is_open(self) -> bool:
        return self in self._among

    def end(self) -> None:
        self._among.discard(self)
        self._kept = self.value = None  # type: ignore[assignment]


class Nesting(Generic[Value]):
    """The blocks of one kind around the running code. A task inherits its creator's, until they end."""

    def __init__(self, name: str) -> None:
        self._latest: contextvars.ContextVar[WithBlock[Value] | None] = contextvars.ContextVar(name, default=None)
        self.may_be_inside = self._latest.get  # It is quick, and gives None only where there is no block.

    def enter(self, manager: object, value: Value, among: set[Any]) -> WithBlock[Value]:
        block = WithBlock.start(manager, value, among)
        block.outer = self.innermost()
        self._latest.set(block)
        return block

    def leave(self, block: WithBlock[Value]) -> None:
        block.end()
        if self._latest.get() is block:
            self._latest.set(block.outer)

    def innermost(self) -> WithBlock[Value] | None:
        block = self._latest.get()
        while block is not None and block not in block._among:
            block = block.outer
        return block


class Inside(Generic[Value]):
    """A block that does nothing but select a value."""

    def __init__(self, nesting: Nesting[Value], value: Value, among: set[Any]) -> None:
        self._nesting, self._value, self._among = nesting, value, among

    def __enter__(self) -> None:
        self._block = self._nesting.enter(self, self._value, self._among)

    @watched
    def __exit__(self, *exception: object) -> None:
        self._nesting.leave(self._block)
