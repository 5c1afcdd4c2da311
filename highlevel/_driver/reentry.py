"""Locks that know what to do when a signal handler or a finalizer uses the package in the middle of one of its calls.

Python runs those in the thread that they interrupt, so they get past a reentrant lock that it holds. The interrupted
call cannot go on before they return. So they must neither wait for a thread that needs that lock, nor change what the
call has looked at. They are known by entering the package in a thread that already holds one of these locks.
"""

from __future__ import annotations

import _thread
from collections.abc import Callable
from typing import TypeVar

from .._errors import Error

Result = TypeVar("Result")


class Lock(_thread.RLock):  # type: ignore[misc, unused-ignore]
    """`with lock:` runs no Python code, so it is quick, and a Ctrl-C cannot leave it held."""

    def may_wait(self) -> bool:
        """Whether this thread may wait for another that needs the lock."""
        return not self._is_owned()  # type: ignore[attr-defined, unused-ignore]

    def between_calls(self, action: Callable[[], object]) -> None:
        """Do something that would upset a call of this thread, unless it is in the middle of one."""
        if self.may_wait():
            action()

    def if_free_within(self, seconds: float, action: Callable[[], Result]) -> Result | None:
        """Do something under the lock, or give None if another thread keeps that for so long."""
        if not self.acquire(timeout=seconds):
            return None
        try:
            return action()
        finally:
            self.release()


class UploadLock(Lock):  # type: ignore[misc, unused-ignore]
    """One large upload at a time. Whoever needs memory that is being uploaded waits here."""

    def __init__(self) -> None:
        self._targets: set[object] = set()

    def run(self, target: object, upload: Callable[[], object]) -> None:
        """The caller holds this lock."""
        try:
            self._targets.add(target)
            upload()
        finally:
            self._targets.discard(target)

    def refuse_endless_wait(self, target: object, holds_context: bool) -> None:
        if target in self._targets and (holds_context or not self.may_wait()):
            raise Error("a signal handler or a finalizer used memory whose upload it had interrupted")


def within_reach(owners: list[Result], lock_of: Callable[[Result], Lock]) -> list[Result]:
    """Those whose locks this thread may take. Two threads that each hold one must not ask for the other's."""
    return [owner for owner in owners if not lock_of(owner).may_wait()] or owners
