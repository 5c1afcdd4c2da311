"""Whoever uses the memory of a fused function, and however it is left, finds what the unfused function gives."""

import asyncio
import contextvars
import functools
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from rawcl import CL, check as outs
from tests.array.common import check
from tests.streams.common import INCREMENT, at_step, interrupted

pytestmark = pytest.mark.usefixtures("native")

HOST = np.arange(4, dtype=np.int32)


def in_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def in_inheriting_thread(action):
    return in_thread(functools.partial(contextvars.copy_context().run, action))


@pytest.mark.parametrize("elsewhere", [in_thread, in_inheriting_thread])
def test_another_thread_sees_updates_and_results(elsewhere):
    @xp.fuse
    def program(x):
        x += 1
        doubled = x + x
        seen = elsewhere(lambda: (x.get(), doubled.get(), xp.fuse(lambda: x + doubled)().get()))
        before = x + x
        elsewhere(lambda: x.__iadd__(1))
        return seen, before, x + x

    seen, before, after = program(xp.asarray(HOST))
    np.testing.assert_array_equal(seen, [HOST + 1, 2 * (HOST + 1), 3 * (HOST + 1)])
    check(before, 2 * (HOST + 1))
    check(after, 2 * (HOST + 2))


def test_threads_that_fuse_at_once_lose_no_update():
    shared, total, lock = xp.asarray(HOST), xp.asarray(HOST), threading.Lock()

    @xp.fuse
    def step():
        with lock:
            total.__iadd__(shared)
        return shared + shared

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: step(), range(100)))
    check(total, 101 * HOST)
    check(results[-1], 2 * HOST)


def test_a_task_that_outlives_the_function_is_not_fused():
    async def later(x):
        x += 1
        return x.get()

    async def main():
        return await xp.fuse(lambda x: asyncio.ensure_future(later(x)))(xp.asarray(HOST))

    np.testing.assert_array_equal(asyncio.run(main()), HOST + 1)


@pytest.mark.parametrize(
    "change", [hl.Memory.unload, lambda memory: memory.set(9 * HOST), lambda memory: memory.fill(9)]
)
def test_memory_that_changes_after_it_was_read(change):
    @xp.fuse
    def program(memory):
        result = xp.asarray(memory) + 1
        change(memory)
        return result

    check(program(hl.Memory.load(HOST)), HOST + 1)


def test_a_context_that_closes_inside():
    @xp.fuse
    def program(x):
        with hl.Context():
            lost = xp.asarray(HOST) + 1
        return lost, x + 1

    lost, result = program(xp.asarray(HOST))
    check(result, HOST + 1)
    with pytest.raises(hl.UnloadedError):
        lost.get()


def test_another_binding_sees_updates(native):
    memory, seen = hl.Memory.load(HOST), np.zeros_like(HOST)
    handle = memory.handle

    @xp.fuse
    def program(x):
        x += 1
        outs(CL.EnqueueReadBuffer(native.queue, handle, True, 0, seen))

    program(xp.asarray(memory))
    np.testing.assert_array_equal(seen, HOST + 1)


def test_source_runs_nothing_and_leaves_nothing_readable():
    increment, stored = hl.kernel(INCREMENT), []

    @xp.fuse
    def program(x):
        x += 1
        increment(x)
        uploaded = xp.asarray(HOST)
        uploaded += 1
        stored.extend([x + 1, xp.sum(x), x[x > 1], uploaded, xp.asarray(HOST)])

    x = xp.asarray(HOST)
    with hl.profile() as profile:
        assert "__kernel" in program.source(x)
    assert {record.kind for record in profile.records} <= {"build"}
    check(x, HOST)
    check(stored.pop(), HOST)
    for array in stored:
        with pytest.raises(hl.Error, match=r"source\(\)"):
            array.get()


def test_a_ctrl_c_at_any_step_leaves_arrays_right():
    @xp.fuse
    def step(x, stored):
        stored.append(x + x)
        x += 1

    step(xp.asarray(HOST), [])
    for number in itertools.count():
        x, stored = xp.asarray(HOST) + 0, []
        if not interrupted(functools.partial(step, x, stored), number):
            break
        assert x.tolist() in (HOST.tolist(), (HOST + 1).tolist())
        for doubled in stored:
            try:
                check(doubled, 2 * HOST)
            except hl.Error as error:
                assert "interrupted" in str(error)
    assert number > 50


def test_a_signal_handler_at_any_step_loses_and_repeats_no_update():
    @xp.fuse
    def step(x):
        x += 1
        return x + x

    def handler():
        x.__iadd__(1)
        other.__iadd__(1)

    step(xp.asarray(HOST))
    for number in itertools.count():
        x, other = xp.asarray(HOST) + 0, xp.asarray(HOST) + 0
        if not at_step(functools.partial(step, x), number, handler):
            break
        check(x, HOST + 2)
        check(other, HOST + 1)
    assert number > 50


def test_a_failure_spoils_only_the_results():
    unloaded = xp.asarray(memory := hl.Memory.load(HOST))
    memory.unload()
    huge = xp.broadcast_to(xp.asarray(HOST), (1 << 50, 4))
    x = xp.asarray(HOST)
    for count, (other, error) in enumerate([(unloaded, hl.UnloadedError), (huge, MemoryError)], 1):
        with pytest.raises(error) as caught:
            xp.fuse(lambda x, other: x.__iadd__(1) + other)(x, other)
        x += 1
        check(x, HOST + 2 * count)
    assert caught.value


def test_what_was_read_from_an_update_outlasts_a_later_write():
    increment = hl.kernel(INCREMENT)

    @xp.fuse
    def program(x, a):
        x[...] = a + 1
        doubled = x + x
        increment(x)
        return doubled

    check(program(xp.asarray(HOST), xp.asarray(HOST)), 2 * (HOST + 1))


def test_views_that_differ_in_their_offset_share_their_plans(native):
    rows = xp.zeros((40, 3), dtype=xp.int32)
    for count in (8, 40):
        with hl.profile() as profile:
            before = len(native._runtime.part(xp._core.traits.Traits).plans)
            for index in range(count):
                rows[index] = index
                rows[index] += 1
    assert len(native._runtime.part(xp._core.traits.Traits).plans) == before
    assert len(profile.records) == 80
    check(rows, np.repeat(np.arange(1, 41, dtype=np.int32), 3).reshape(40, 3))


def test_a_ctrl_c_loses_no_result_of_work_without_updates():
    @xp.fuse
    def step(x, kept):
        kept.append(x + 1)
        kept.append(kept[0] * 2)
        kept[0].reshape(-1)

    host = np.arange(4, dtype=np.int32)
    step(xp.asarray(host) + 0, [])
    for number in itertools.count():
        x, kept = xp.asarray(host) + 0, []
        if not interrupted(functools.partial(step, x, kept), number):
            break
        x += 100
        assert [one.tolist() for one in kept] == [[1, 2, 3, 4], [2, 4, 6, 8]][: len(kept)]
    assert number > 50
