"""Events, ordering and event callbacks."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rawcl import (
    CL,
    CLResultCode,
    CommandExecutionStatus,
    CommandQueueProperty,
    CommandType,
    DeviceInfo,
    EventInfo,
    ProfilingInfo,
    check,
)
from rawcl._calls import events as event_callbacks
from tests.raw.rig import eventually

COMPLETE = CommandExecutionStatus.Complete


def status(event):
    return check(CL.GetEventInfo(event, EventInfo.CommandExecutionStatus))


@pytest.mark.parametrize("kind", ["Marker", "Barrier"])
def test_a_user_event_holds_back_a_wait_list(cl, kind):
    gate = cl.own(CL.CreateUserEvent(cl.context))
    event = cl.own(getattr(CL, f"Enqueue{kind}WithWaitList")(cl.queue, [gate], event=True))
    before = status(event)
    check(CL.SetUserEventStatus(gate, COMPLETE))
    check(CL.WaitForEvents([event]))
    assert before > COMPLETE
    assert status(event) is COMPLETE
    nvidias_own = 0x4003  # It gives this for both, where the specification has the two standard types.
    assert check(CL.GetEventInfo(event, EventInfo.CommandType)) in (
        CommandType.Marker,
        CommandType.Barrier,
        nvidias_own,
    )


def test_flush_starts_the_work(cl):
    event = cl.own(CL.EnqueueFillBuffer(cl.queue, cl.buffer(bytes(8)), b"x", 0, 8, event=True))
    check(CL.Flush(cl.queue))
    assert eventually(lambda: status(event) is COMPLETE)


def test_the_first_versions_marker_and_barrier(cl):
    result = bytearray(4)
    check(CL.EnqueueReadBuffer(cl.queue, cl.buffer(b"abcd"), False, 0, result))
    assert CL.EnqueueBarrier(cl.queue) is CLResultCode.Success
    assert CL.EnqueueMarker(cl.queue) is CLResultCode.Success
    check(CL.WaitForEvents([cl.own(CL.EnqueueMarker(cl.queue, event=True))]))
    assert result == b"abcd"


def test_one_queue_waits_for_anothers_events(cl):
    cl.needs("clEnqueueWaitForEvents")
    other, data = cl.own(CL.CreateCommandQueue(cl.context, cl.device, 0)), np.arange(99)
    buffer = cl.buffer(np.zeros_like(data))
    written = cl.own(CL.EnqueueWriteBuffer(other, buffer, False, 0, data, event=True))
    check(CL.Flush(other))
    check(cl.optional(CL.EnqueueWaitForEvents(cl.queue, [written])))
    assert_array_equal(cl.read(buffer, data), data)


def test_profiling(cl):
    queue = cl.own(CL.CreateCommandQueue(cl.context, cl.device, CommandQueueProperty.ProfilingEnable))
    event = cl.own(CL.EnqueueWriteBuffer(queue, cl.buffer(bytes(4096)), False, 0, bytes(4096), event=True))
    check(CL.Finish(queue))
    start = check(CL.GetEventProfilingInfo(event, ProfilingInfo.CommandStart))
    assert 0 < start <= check(CL.GetEventProfilingInfo(event, ProfilingInfo.CommandEnd))


def test_a_callback_outlives_its_last_reference_and_then_goes(cl):
    calls, gate = [], cl.own(CL.CreateUserEvent(cl.context))
    event = cl.own(CL.EnqueueMarkerWithWaitList(cl.queue, [gate], event=True))

    def note(*arguments):
        calls.append(arguments)

    watched = weakref.ref(note)
    check(CL.SetEventCallback(event, COMPLETE, note))
    del note
    gc.collect()
    early = list(calls)
    check(CL.SetUserEventStatus(gate, COMPLETE))
    check(CL.Finish(cl.queue))
    assert eventually(lambda: watched() is None)
    assert (early, calls) == ([], [(event, COMPLETE)])
    assert type(calls[0][1]) is CommandExecutionStatus


def test_a_callback_for_an_event_that_has_ended(cl):
    calls, event = [], cl.own(CL.EnqueueMarkerWithWaitList(cl.queue, event=True))
    check(CL.Finish(cl.queue))
    check(CL.SetEventCallback(event, COMPLETE, lambda *arguments: calls.append(arguments)))
    assert eventually(lambda: calls == [(event, COMPLETE)])
    assert eventually(lambda: CL.Flush(cl.queue) == 0 and CL.GetEventInfo(event, EventInfo.ReferenceCount) == (0, 1))


def test_a_refused_callback_is_let_go(cl):
    def never(*arguments):
        pass

    watched, event = weakref.ref(never), cl.own(CL.EnqueueMarkerWithWaitList(cl.queue, event=True))
    assert CL.SetEventCallback(event, 99, never) == CLResultCode.InvalidValue
    del never
    gc.collect()
    assert watched() is None


def test_a_callback_that_raises_is_reported(cl):
    done = cl.run("""
        calls = []
        event = check(CL.EnqueueMarkerWithWaitList(cl.queue, event=True))
        check(CL.SetEventCallback(event, 0, lambda *_: calls.append(1) or 1 / 0))
        check(CL.Finish(cl.queue))
        assert eventually(lambda: calls)
        cl.assert_scales(cl.program())
    """)
    assert done.returncode == 0, done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_a_failed_event_is_reported_and_leaks_nothing(cl):
    script = """
        import weakref
        statuses, data = [], np.zeros(1000)
        note = lambda event, status: statuses.append(status)
        watched = [weakref.ref(note), weakref.ref(data)]
        gate = check(CL.CreateUserEvent(cl.context))
        event = check(CL.EnqueueWriteBuffer(cl.queue, cl.buffer(data), False, 0, data, [gate], event=True))
        check(CL.SetEventCallback(event, 0, note))
        del note, data
        check(CL.SetUserEventStatus(gate, -5))
        print(CL.WaitForEvents([event]).name)
        assert eventually(lambda: CL.RetainContext(cl.context) == 0 and not any(each() is not None for each in watched))
        print([status < 0 for status in statuses])
    """
    assert cl.output(script).split() == ["ExecStatusErrorForEventsInWaitList", "[True]"]


def test_a_callback_may_call_cl_about_its_own_transfer(cl):
    script = """
        seen, gate = [], check(CL.CreateUserEvent(cl.context))
        event = check(CL.EnqueueReadBuffer(cl.queue, cl.buffer(bytes(8)), False, 0, bytearray(8), [gate], event=True))
        for status in (CommandExecutionStatus.Running, CommandExecutionStatus.Complete):
            check(CL.SetEventCallback(event, status, lambda *_: seen.append(cl.info(DeviceInfo.Available))))
        check(CL.SetUserEventStatus(gate, 0))
        check(CL.Finish(cl.queue))
        print(eventually(lambda: seen == [True, True]))
    """
    assert cl.output(script) == "True\n"


def test_transfers_and_callbacks_from_many_threads(cl):
    if "Oclgrind" in cl.info(DeviceInfo.Name):
        pytest.skip("the simulator is not thread-safe")
    ended = []

    def work(number):
        queue, data = cl.own(CL.CreateCommandQueue(cl.context, cl.device, 0)), np.full(99, number)
        buffer = cl.buffer(np.zeros_like(data))
        for step in range(50):
            event = check(CL.EnqueueWriteBuffer(queue, buffer, False, 0, data + step, event=True))
            check(CL.SetEventCallback(event, COMPLETE, lambda *_: ended.append(number)))
            check(CL.ReleaseEvent(event))
        check(CL.EnqueueReadBuffer(queue, buffer, True, 0, data))
        return set(data)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [{number + 49} for number in range(8)]
    assert eventually(lambda: sorted(ended) == sorted([*range(8)] * 50))


def test_finish_looks_only_at_the_callbacks_of_its_own_queue(cl, monkeypatch):
    gates, ended, asked = [cl.own(CL.CreateUserEvent(cl.context)) for _ in range(100)], [], []
    for gate in gates:
        check(CL.SetEventCallback(gate, COMPLETE, lambda *_: ended.append(1)))
    status_of = event_callbacks.status_of
    monkeypatch.setattr(event_callbacks, "status_of", lambda *arguments: asked.append(1) or status_of(*arguments))
    for gate in gates:
        check(CL.SetUserEventStatus(gate, COMPLETE))
        check(CL.Finish(cl.queue))
    assert len(asked) <= 2 * len(gates)
    assert eventually(lambda: len(ended) == len(gates))
