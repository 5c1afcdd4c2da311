"""The way to a driver that is not safe for threads, and runs work only inside a call that waits: Oclgrind.

Every call takes one lock, which is also the lock of all its contexts, since they share tables. So a thread that holds
it must not wait for another that needs the driver.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable
from typing import Any

import rawcl
from rawcl import CL

from .commands import Commands, Result
from .ownership import Owned
from .reentry import Lock
from .sanitizer import SimulatorLog

_lock = Lock()


class SimulatorCommands(Commands):
    def __init__(self, context: rawcl.CLContext, reports: SimulatorLog | None) -> None:
        """With `reports`, a launch runs at once, and raises what the sanitizer finds."""
        super().__init__(context)
        self.lock, self.sanitizes = _lock, reports is not None
        self._sweep: Callable[[], object] = lambda: None
        self.CL = _LockedCL(self._locked)  # type: ignore[assignment]
        self.release = self._locked(self.release)
        self.flush = lambda queue: 0  # It would run all the work, deaf to Ctrl-C.
        if reports is not None:
            self.launch = self._locked(reports.watching(self.launch, self._function("clFinish")))

    def finalizer(self, release: Any) -> Any:
        return self.left_over.append  # A release needs the lock, so it is left to the next call.

    def catch_up(self) -> None:
        with _lock:
            while self.left_over:
                record = self.left_over.popleft()
                record.release(record)

    def sweep_in_waits(self, sweep: Callable[[], object]) -> bool:
        self._sweep = sweep  # The service could meet the program's own call on a lent handle, which takes no lock.
        return True

    def drive(self, event: Owned, then_sweep: bool = False) -> None:
        if self.status(event.pointer) > 0:
            self.interruptibly(lambda: self.wait(1, ctypes.byref(ctypes.c_void_p(event.address))))
        if then_sweep:
            self._sweep()

    def interruptibly(self, call: Callable[[], Result], stack_bytes: int = 0) -> Result:
        return super().interruptibly(call, stack_bytes) if _lock.may_wait() else call()

    def turn_at(self, lock: Lock) -> contextlib.AbstractContextManager[Any]:
        return lock if _lock.may_wait() else contextlib.nullcontext()

    def before_launches(self, work: Callable[[], object]) -> None:
        work()

    def _function(self, name: str, *prototype: Any) -> Any:
        return self._locked(super()._function(name, *prototype))

    def _locked(self, function: Any) -> Any:
        return functools.partial(self._call, function)

    def _call(self, function: Any, *arguments: Any) -> Any:
        with _lock:
            self.catch_up()
            return function(*arguments)


class _LockedCL:
    def __init__(self, locked: Callable[[Any], Any]) -> None:
        self._locked = locked

    def __getattr__(self, name: str) -> Any:
        return self._locked(getattr(CL, name))
