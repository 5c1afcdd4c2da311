"""What the tests of streams share."""

import contextlib
import signal
import sys
import threading
import time

import pytest

from rawcl import CL, check
from tests.high.kernels import simulated

INCREMENT = "__kernel void increment(__global int *a) { a[get_global_id(0)] += 1; }"
SCALE = """__kernel void scale(__global const int *source, __global int *target, int by) {
    target[get_global_id(0)] = by * source[get_global_id(0)];
}"""


@contextlib.contextmanager
def stalled(stream):
    """A stream's later work does not start before the block ends, or before the function that it gives is called."""
    if simulated():
        pytest.skip("Oclgrind runs kernels inside a wait, so no stream can be held back")
    gate, opened, lock = check(CL.CreateUserEvent(stream.context.handle)), [], threading.Lock()

    def go():
        with lock:  # The block may end as soon as a timer's thread has opened the gate.
            if not opened:
                opened.append(check(CL.SetUserEventStatus(gate, 0)))

    check(CL.EnqueueBarrierWithWaitList(stream.handle, [gate]))
    try:
        yield go
    finally:
        go()
        check(CL.ReleaseEvent(gate))


def eventually(condition):
    """The test's own time limit ends this if the condition never holds."""
    while not condition():
        time.sleep(0.005)
    return True


def at_step(job, step, handler):
    """Run a job, with a signal handler at this step, and say whether it got so far.

    The steps are where Python runs such handlers: the start of a function, and the return from one written in C.
    """
    steps = iter(range(step, -1, -1))

    def profile(frame, event, argument):
        code = frame.f_code  # Closing a generator counts as a call here, and is no such step.
        is_step = event in ("c_return", "call" * (code.co_name != "<genexpr>")) and "highlevel" in code.co_filename
        if is_step and next(steps, 1) == 0:
            handler()

    try:
        sys.setprofile(profile)
        job()
    finally:
        sys.setprofile(None)
    return next(steps, None) is None


def interrupted(job, step):
    """The same with a Ctrl-C."""
    try:
        return at_step(job, step, lambda: signal.default_int_handler(signal.SIGINT, None))
    except KeyboardInterrupt:
        return True
