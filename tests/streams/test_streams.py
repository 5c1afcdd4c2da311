import asyncio
import contextlib
import pickle
import threading

import numpy as np
import pytest

import highlevel as hl
from rawcl import CL, CommandExecutionStatus, EventInfo, c, check
from tests.high.kernels import same, simulated

from .common import INCREMENT, SCALE, eventually, stalled

pytestmark = pytest.mark.usefixtures("context")


def test_a_stream_is_a_queue_of_its_context(context):
    stream = hl.Stream()
    assert stream.context is context is context.stream.context is hl.current_context()
    assert context.stream is context.stream
    assert context.stream.handle == context.queue != stream.handle
    assert check(CL.GetCommandQueueInfo(stream, c.CL_QUEUE_CONTEXT)) == context.handle


def test_only_work_on_the_same_memory_is_held_up():
    increment, slow = hl.load(INCREMENT), hl.Stream()
    shared, apart = (hl.Memory.allocate(4, "i4").copy_to_device() for _ in range(2))
    hl.synchronize()
    with stalled(slow):
        with slow:
            increment(shared)
        same(increment(apart).a.get(), [1] * 4)
        later = increment(shared).a.fetch()
        with pytest.raises(TimeoutError):
            hl.current_context().stream.mark().wait(0.05)
        assert not later.done()
    same(later.result(), [2] * 4)


def test_readers_do_not_wait_for_each_other():
    scale, slow, source = hl.load(SCALE), hl.Stream(), hl.Memory.load([1, 2], "i4").copy_to_device()
    first, second = hl.Memory.allocate(2, "i4"), hl.Memory.allocate(2, "i4")
    if "3.0" not in hl.current_device().platform.version and "Portable" in hl.current_device().platform.name:
        pytest.skip("this PoCL orders all commands on one buffer itself")
    hl.synchronize()
    with stalled(slow):
        with slow:
            scale(source, first, 2)
        same(scale(source, second, 3).target.get(), [3, 6])
    same(first.get(), [2, 4])


@pytest.mark.parametrize("size", [4, 1 << 19])
def test_an_upload_overlaps_the_step_on_the_other_buffer(context, size):
    increment, side = hl.load(INCREMENT).using(threads=1), hl.Stream()
    current, upcoming = (hl.Memory.allocate(size, "i4") for _ in range(2))
    increment(upcoming)
    with side:
        current.set(np.ones(size)).copy_to_device()
    with stalled(context.stream):
        increment(current)
        with side:
            upcoming.set(np.full(size, 7)).copy_to_device()
        side.synchronize()
    assert (current.get()[0], increment(upcoming).a.get()[0]) == (2, 8)


@pytest.mark.parametrize("size", [1 << 16, 1 << 19, 1 << 22])
def test_transfers_pass_those_that_wait_on_another_stream(context, size):
    data, side = np.arange(size, dtype=np.int32), hl.Stream()
    behind = hl.Memory.allocate(1 << 16, "i4").copy_to_device()
    with side:
        passing = hl.Memory.load(-data).copy_to_device()
        same(passing.get(), -data)
    with stalled(context.stream):
        fetched = behind.set(data[: 1 << 16]).copy_to_device().fetch()
        with side:
            same(passing.set(data).copy_to_device().get(), data)
        assert not fetched.done()
    same(fetched.result(), data[: 1 << 16])


def test_fresh_memory_does_not_wait_for_another_streams_dropped_memory():
    increment, slow = hl.load(INCREMENT), hl.Stream()
    with stalled(slow):
        with slow:
            dropped = [increment(hl.Memory.allocate(64, "i4")) for _ in range(8)]
        del dropped
        same(increment(hl.Memory.allocate(64, "i4")).a.get(), [1] * 64)


def test_events():
    first, second = hl.Stream(), hl.Stream()
    with stalled(first) as go:
        event = first.mark()
        following = second.after(event).mark()
        for one in (event, following):
            assert not one.done()
            with pytest.raises(TimeoutError):
                one.wait(timeout=0.02)
        go()
        following.wait()
    assert event.done()
    assert check(CL.GetEventInfo(event.handle, EventInfo.CommandExecutionStatus)) == CommandExecutionStatus.Complete


def test_mistakes_are_named():
    stream = hl.Stream()
    with hl.Context() as other:
        event, foreign = other.stream.mark(), hl.Stream()
        with pytest.raises(hl.ArgumentError, match="another context"):
            stream.after(event)
    event.wait()
    for use in (foreign.mark, foreign.synchronize, foreign.__enter__, lambda: foreign.handle, lambda: event.handle):
        with pytest.raises(hl.UnloadedError, match="closed"):
            use()
    for wrong in (lambda: stream.after(stream), lambda: stream.mark().wait("1"), lambda: pickle.dumps(stream)):
        with pytest.raises(hl.ArgumentError):
            wrong()


@pytest.mark.parametrize("wait", ["synchronize", "close"])
def test_waiting_for_a_context_covers_a_stream_that_was_dropped(context, wait):
    stream = hl.Stream()
    with stalled(stream) as go:
        with stream:
            hl.load(INCREMENT)(hl.Memory.allocate(4, "i4"))
        marker = check(CL.EnqueueMarkerWithWaitList(stream.handle, event=True))
        del stream
        threading.Timer(0.1, go).start()
        hl.synchronize() if wait == "synchronize" else context.close()
        assert check(CL.GetEventInfo(marker, EventInfo.CommandExecutionStatus)) == CommandExecutionStatus.Complete
    check(CL.ReleaseEvent(marker))


def test_streams_that_are_dropped_are_released(context):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(4, "i4")
    for _ in range(50):
        with hl.Stream():
            increment(memory)
    if simulated():  # It is left alone until somebody waits.
        hl.synchronize()
    assert eventually(lambda: len(context._runtime.queues) == 1)
    same(memory.get(), [50] * 4)


def test_lent_memory_is_ordered_against_the_contexts_queue(context):
    increment, memory, side = hl.load(INCREMENT), hl.Memory.allocate(2, "i4"), hl.Stream()
    handle, theirs, seen = memory.handle, np.array([10, 20], "i4"), np.zeros(2, "i4")
    with stalled(context.stream):
        check(CL.EnqueueWriteBuffer(context.queue, handle, False, 0, theirs))
        with side:
            increment(memory)
        with pytest.raises(TimeoutError):
            side.mark().wait(0.05)
    with stalled(side) as go:
        with side:
            increment(memory)
        threading.Timer(0.1, go).start()
        check(CL.EnqueueReadBuffer(context.queue, handle, True, 0, seen))
    same(seen, [12, 22])


def test_work_on_another_contexts_data_uses_its_default_stream(context):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    other = hl.Context()
    with hl.profile() as profile, hl.Stream(other):
        assert hl.current_context() is other
        increment(memory)
    assert {record.stream for record in profile.records} == {context.stream}
    with other.stream:
        kept = hl.Memory.load([1])
    same(kept.get(), [1])


def test_leaving_a_block_never_closes_a_default_context():
    with hl.Stream(hl.current_device()).context as default:
        memory = hl.Memory.load([1])
    assert memory.context is default
    same(memory.get(), [1])


def test_each_task_has_its_own_context():
    async def job(delay):
        with hl.Context() as mine:
            await asyncio.sleep(0.01)
            memory = hl.Memory.load([1])
            await asyncio.sleep(delay)
            return memory.context is mine and memory.get().tolist() == [1]

    async def main():
        return await asyncio.gather(job(0.05), job(0.02))

    assert asyncio.run(main()) == [True, True]


def test_a_task_inherits_a_block_until_it_ends_and_a_thread_does_not(context):
    other = hl.Context()

    async def child(ended):
        before = hl.current_context()
        await ended.wait()
        return before, hl.current_context()

    async def main():
        ended = asyncio.Event()
        with hl.Stream(other):
            task = asyncio.create_task(child(ended))
            in_thread = await asyncio.to_thread(hl.current_context)
        ended.set()
        return await task, in_thread

    seen, in_thread = asyncio.run(main())
    assert seen == (other, context)
    assert in_thread not in (other, context)


def test_a_context_is_closed_by_the_last_task_to_leave_it():
    shared = hl.Context()

    async def job(delay):
        with shared:
            await asyncio.sleep(delay)
            return hl.Memory.load([1]).get().tolist()

    async def main():
        return await asyncio.gather(job(0), job(0.02))

    assert asyncio.run(main()) == [[1], [1]]
    assert "closed" in repr(shared)


@pytest.mark.parametrize("profiled", [False, True])
@pytest.mark.parametrize("offset", [0, 1])
def test_lent_memory_is_in_order_whatever_else_the_call_must_do_first(context, profiled, offset):
    slowly = hl.load(
        """__kernel void k(__global int *lent, __global const int *fresh, __global volatile uint *junk) {
        for (int i = 0; i < STEPS; i++) *junk = *junk * 3 + 1;
        *lent = *fresh;
    }""",
        defines={"STEPS": 10 if simulated() else 2_000_000},
    ).using(threads=1)
    lent, side, seen = hl.Memory.allocate(2, "i4"), hl.Stream(), np.zeros(2, "i4")
    handle = lent.handle
    with hl.profile() if profiled else contextlib.nullcontext():
        for value, queue in enumerate([context.queue, side.handle], 7):
            with side:
                slowly(lent[offset:], hl.Memory.load([value], "i4"), hl.Memory.allocate(1, "u4"))
            check(CL.EnqueueReadBuffer(queue, handle, True, 0, seen))
            assert seen[offset] == value


def test_a_wrong_argument_after_a_fresh_one_is_named_and_unharmed():
    scale, foreign = hl.load(SCALE), hl.Memory.load([1], "i4", device=hl.Context())
    with pytest.raises(hl.ArgumentError, match=r"'target'.*another context"):
        scale(hl.Memory.allocate(1, "i4"), foreign, 2)
    same(hl.kernel(INCREMENT)(foreign).a.get(), [2])
    with hl.Memory.allocate(3, "i4") as gone:
        pass
    with pytest.raises(hl.UnloadedError, match="'target'"):
        scale(hl.Memory.allocate(3, "i4"), gone, 2)


def test_a_later_kernel_that_can_print_holds_up_no_earlier_event():
    tell, stream = hl.load('__kernel void tell(__global int *a) { if (*a < 0) printf("negative"); }'), hl.Stream()
    event = stream.mark()
    with stalled(stream), stream:
        tell(hl.Memory.allocate(1, "i4"))
        event.wait()
        assert not stream.mark().done()


def test_a_busy_stream_keeps_no_other_from_being_released(context):
    busy = hl.Stream()
    with stalled(busy):
        with busy:
            hl.Memory.load([1]).copy_to_device()
        for _ in range(3):
            hl.Stream()
            assert eventually(lambda: len(context._runtime.queues) == 2)
