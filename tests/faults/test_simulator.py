"""Oclgrind is not thread-safe, so one lock guards all calls of it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import highlevel as hl
from highlevel._build.cache import BuildCache
from highlevel._memory.blocks import Allocator
from highlevel._streams.marks import Mark
from highlevel._streams.queue import Queue
from tests.high.kernels import simulated


@pytest.fixture(autouse=True)
def only_on_a_simulator():
    if not simulated():
        pytest.skip("only Oclgrind has one lock for all calls")


def at_each_call(monkeypatch, owner, name, observe):
    seen, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: (seen.append(observe()), method(*given, **named))[1])
    return seen


def test_a_pool_does_not_call_the_driver_under_its_own_lock(context, monkeypatch):
    """A launch takes the simulator's lock and then the pool's, so the other order would deadlock two threads."""
    pool = context._runtime.part(Allocator).pool
    held = at_each_call(monkeypatch, Mark, "_poll", lambda: pool._lock._is_owned())
    memory = hl.Memory.load([1, 2]).copy_to_device()
    with hl.Stream():
        memory.copy()  # Its block comes back with work pending.
    assert pool.idle_bytes
    assert memory.copy().get().tolist() == [1, 2]
    assert held and not any(held)


def test_a_launch_does_not_wait_for_a_build_that_waits_for_its_lock(context):
    cache, started, lock = context._runtime.part(BuildCache), threading.Event(), context._runtime.lock

    def build():
        started.set()
        if not lock.acquire(timeout=5):
            return "deadlock"
        lock.release()
        return "built"

    with ThreadPoolExecutor() as pool, lock:
        pool.submit(cache.get, "key", build)
        started.wait()
        assert cache.get("key", build) == "built"


def test_a_launch_does_not_wait_for_an_outline(context, monkeypatch):
    """Before Python 3.12, a cached property has one lock for all objects."""
    held = at_each_call(monkeypatch, BuildCache, "get", lambda: context._runtime.lock._is_owned())
    source = """__kernel void k(__global int *a) {
    #if __OPENCL_VERSION__ >= 120
        a[get_global_id(0) + 2 * get_global_id(1)] += 1;
    #endif
    }"""
    assert hl.load(source)([[1, 2], [3, 4]]).a.tolist() == [[2, 3], [4, 5]]
    assert held and not any(held)


def test_no_thread_of_ours_enters_it_while_the_program_may_use_a_lent_queue(context, monkeypatch):
    callers = at_each_call(monkeypatch, Queue, "mark", lambda: threading.get_ident())
    with hl.Stream():
        memory = hl.Memory.load([1, 2]).copy_to_device()
    time.sleep(0.1)
    assert memory.get().tolist() == [1, 2]
    assert set(callers) <= {threading.get_ident()}
    assert list(context._runtime.queues) == [context._runtime.default]  # That wait has tidied up.
