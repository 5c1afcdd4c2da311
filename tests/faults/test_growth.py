"""Ten times as many objects take ten times as many steps."""

import sys

import numpy as np
import pytest

import highlevel as hl
from highlevel._memory.blocks import Allocator
from highlevel._memory.pool import Pool
from tests.high.kernels import simulated
from tests.streams.common import stalled


def steps_of(work):
    """The lines of Python that this thread runs."""
    count, before = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


class Size(int):
    """It makes each comparison a step, also in the loop of a built-in function."""

    def __gt__(self, other):
        return int(self) > other

    __hash__ = int.__hash__


def test_a_pool_drops_items_of_many_sizes():
    def steps(count):
        pool, life = Pool(limit=1 << 40), np.empty(0)
        for size in range(count):
            pool.make(Size(size), life, object)
        del life
        steps = steps_of(lambda: pool.trim(everything=True))
        assert pool.idle_bytes == 0
        return steps

    assert steps(1000) < 11 * steps(100)


def test_a_queue_lets_go_of_what_many_commands_held():
    def steps(count):
        with hl.Context() as context:
            queue, marks = context._runtime.default, []
            with stalled(context.stream), queue.lock:  # The lock keeps the service from marks of its own.
                for _ in range(count):
                    queue.hold(object())
                    marks.append(queue.mark())
                steps = steps_of(lambda: [queue.reach(mark._number) for mark in marks[:-1]])
                assert len(queue.held) == 1
            return steps

    assert steps(500) < 11 * steps(50)


def test_many_small_buffers_are_all_used_again(monkeypatch):
    if simulated():
        pytest.skip("the sanitizer keeps little idle memory")
    made, make = [], Allocator.make
    monkeypatch.setattr(Allocator, "make", lambda *arguments: made.append(1) or make(*arguments))
    with hl.Context() as context:
        for _ in range(2):
            alive = [hl.Memory.allocate(4, "i4").copy_to_device() for _ in range(5000)]
            alive.clear()
            context._runtime.part(Allocator).pool.trim()
    assert len(made) == 5000
