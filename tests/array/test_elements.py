"""An element that is read keeps its value, though it stays in its array until that is written."""

import contextlib
import functools
import gc
import itertools
import threading

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._memory.blocks import Allocator
from highlevel.array._core.deferred import deferring
from highlevel.array._core.deferred_arrays import lock
from rawcl import CL, check as outs
from tests.array.common import check
from tests.streams.common import INCREMENT, at_step, interrupted

pytestmark = pytest.mark.usefixtures("native")

HOST = np.array([5, 6, 7, 8], np.int32)


def on_device(host=HOST):
    return xp.asarray(host) + 0


def replayed(x):
    with hl.record() as graph:
        x += 1
    graph()


def on_a_stream(x):
    with hl.Stream():
        x += 1


def by_another_binding(x):
    handle, queue = x._in_place(True).handle, x.device.queue
    outs(CL.EnqueueWriteBuffer(queue, handle, True, 0, HOST + 1))


WRITES = {
    "operator": lambda x: x.__iadd__(1),
    "kernel": lambda x: hl.kernel(INCREMENT)(x),
    "fused": xp.fuse(lambda x: x.__iadd__(1)),
    "replay": replayed,
    "stream": on_a_stream,
    "upload": lambda x: x.__setitem__(..., HOST + 1),
    "scatter": lambda x: x.put([0, 1, 2, 3], HOST + 1),
    "binding": by_another_binding,
}


@pytest.mark.parametrize("write", WRITES)
def test_it_outlasts_a_write(write):
    x = on_device()
    first, second = x[1], x[2]
    WRITES[write](x)
    check(x, HOST + 1)
    assert (int(first), int(second + 0)) == (6, 7)


def test_memory_that_another_binding_has_is_read_at_once():
    x = on_device()
    by_another_binding(x)
    x += 0
    first = x[1]
    outs(CL.EnqueueWriteBuffer(x.device.queue, x._in_place(True).handle, True, 0, HOST))
    assert int(first) == 7


def test_it_outlasts_its_memory():
    x = xp.asarray(memory := hl.Memory.load(HOST))
    x += 0
    element = x[1]
    memory.unload()
    assert int(element) == 6


def test_it_may_be_written_to_its_own_array():
    def program(x):
        x[0], x[1] = x[1], x[0]
        x[1:] -= x[0]
        x *= x[2] + x[0]
        x -= x[3]
        kept = x[0]
        x[0] = x[0]
        x[0] += kept
        return x + kept

    check(program(on_device()), program(HOST.copy()))


def test_a_recording_keeps_the_value_of_one_from_before():
    x, total = on_device(), on_device()
    element = x[1]
    with hl.record() as graph:
        total += element
        total += x[0]
    x += 100
    graph()
    check(total, HOST + 6 + 105)


def test_a_recording_keeps_the_value_of_one_that_no_variable_names():
    x = on_device()
    x + x[0]
    kept = iter([x[1], x[2]])
    with hl.record() as graph:
        total = x + next(kept)
    with hl.record() as resetting:
        x[2] = next(kept)
    x += 100
    graph()
    resetting()
    check(total, HOST + 106)
    assert int(x[2]) == 7


def test_it_is_its_own_real_part():
    assert (int(on_device()[1].real), int(xp.real(on_device()[2]))) == (6, 7)


@pytest.mark.parametrize("kind", ["element", "deferred"])
def test_a_launch_that_waits_for_its_memory_lets_other_threads_work(native, kind):
    """Work that is put off takes its own lock and then the context's. The other order would hang both threads."""
    add = hl.kernel("__kernel void add(__global const int *x, __global int *y) { y[get_global_id(0)] += *x; }")
    x, y = on_device(), on_device(HOST[:1])
    for _ in range(2):
        add(x[0], y)
    with contextlib.nullcontext() if kind == "element" else deferring():
        thread = threading.Thread(target=add, args=(x[0] if kind == "element" else x[0] + 0, y))
        with lock:
            thread.start()
            thread.join(0.1)
            if is_free := native._runtime.lock.acquire(timeout=1):
                native._runtime.lock.release()
        thread.join()
    assert is_free
    check(y, HOST[:1] * 4)


def test_reading_takes_no_launch():
    x = on_device()
    x[0] += x[1]
    with hl.profile() as profile:
        x += 0
        x[0] += x[1]
        assert int(x[0]) == 17
    assert [record.name for record in profile.records if record.kind != "build"] == ["add", "add", "copy", "download"]


def test_kept_elements_do_not_keep_their_arrays(native):
    big = xp.zeros(1 << 19, xp.int32)
    kept = [(big + number)[7] for number in range(60)]
    gc.collect()
    assert native._runtime.part(Allocator).pool._lent_bytes < 16 * big.nbytes
    assert list(map(int, kept)) == list(range(60))


def test_another_thread_may_write_while_it_is_used():
    x, wrong = on_device(), []

    def use(element, value):
        wrong.extend(found for found in [int(element + 0), int(element), int(element * 1)] if found != value)

    for step in range(100):
        x += 0
        thread = threading.Thread(target=use, args=(x[0], 5 + step))
        thread.start()
        x += 1
        thread.join()
    assert not wrong


@pytest.mark.parametrize("by", ["handler", "ctrl-c"])
def test_an_interruption_at_any_step(by):
    def job(x, kept):
        kept.append(x[0])
        kept.append(kept[0] + 0)
        x[1] = kept[0]
        kept.append(xp.zeros_like(x[2:3]).__iadd__(kept[0])[0])
        x += 1

    job(on_device(), [])
    for number in itertools.count():
        x, kept = on_device(), []
        run = functools.partial(job, x, kept)
        if not (interrupted(run, number) if by == "ctrl-c" else at_step(run, number, lambda x=x: x.__iadd__(10))):
            break
        x += 100
        assert len(set(map(int, kept))) <= 1
        assert all(int(one) in (5, 15) for one in kept)
    assert number > 50
