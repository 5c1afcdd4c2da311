"""Driver calls that Ctrl-C can leave. Python runs no signal handler while its main thread is inside a driver."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

running: set[object] = set()  # one item for each call that has not returned
_starting = threading.Lock()


def interruptibly(call: Callable[[], Result], stack_bytes: int = 0) -> Result:
    """Make a call in a thread of its own, which runs on after a Ctrl-C."""
    pending, outcome, done = [call], dict[str, Any](), threading.Event()

    def run() -> None:
        running.add(done)
        try:
            outcome["result"] = pending.pop()()  # Popped, so that this thread holds nothing of it afterwards.
        except Exception as error:
            outcome["error"] = error
        running.discard(done)
        done.set()

    try:
        _start(threading.Thread(target=run, name="highlevel", daemon=True), stack_bytes)
    except RuntimeError:  # Python is exiting, or may have no more threads.
        return call()
    while not done.wait(0.1):  # With a limit, since the signal may go to one of the driver's threads.
        pass
    if "error" in outcome:
        raise outcome.pop("error")
    result: Result = outcome["result"]
    return result


def _start(thread: threading.Thread, stack_bytes: int) -> None:
    if not stack_bytes:
        thread.start()
        return
    with _starting:  # The size is a setting of the whole process.
        usual = threading.stack_size(stack_bytes)
        try:
            thread.start()
        finally:
            threading.stack_size(usual)
