"""Driver calls in threads of their own. Python runs no signal handler while its main thread is inside a driver."""

from __future__ import annotations

import _thread  # `threading` takes locks in Python code, which a Ctrl-C can leave held.
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

running: set[object] = set()  # one item for each thread that may be inside a driver
_starting = _thread.allocate_lock()


def in_background(work: Callable[[], object], stack_bytes: int = 0) -> None:
    """Start work that raises nothing. Where no thread can start, as when Python is exiting, it is done here."""
    token = object()

    def run() -> None:
        running.add(token)
        try:
            work()
        finally:
            running.discard(token)

    try:
        _start(run, stack_bytes)
    except RuntimeError:
        work()


def interruptibly(call: Callable[[], Result], stack_bytes: int = 0) -> Result:
    """Make a call in a thread of its own, which runs on after a Ctrl-C."""
    pending, outcome, done = [call], dict[str, Any](), _thread.allocate_lock()

    def run() -> None:
        try:
            outcome["result"] = pending.pop()()  # Popped, so that this thread holds nothing of it afterwards.
        except Exception as error:
            outcome["error"] = error
        done.release()

    done.acquire()
    in_background(run, stack_bytes)
    while not done.acquire(timeout=0.1):  # With a limit, since the signal may go to one of the driver's threads.
        pass
    if "error" in outcome:
        raise outcome.pop("error")
    result: Result = outcome.pop("result")
    return result


def _start(run: Callable[[], None], stack_bytes: int) -> None:
    if not stack_bytes:
        _thread.start_new_thread(run, ())
        return
    with _starting:  # The size is a setting of the whole process.
        usual = _thread.stack_size(stack_bytes)
        try:
            _thread.start_new_thread(run, ())
        finally:
            _thread.stack_size(usual)
