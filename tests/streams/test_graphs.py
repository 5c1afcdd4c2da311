import contextvars
import gc
import threading

import numpy as np
import pytest

import highlevel as hl
from tests.high.kernels import same

from .common import INCREMENT, SCALE, stalled

pytestmark = pytest.mark.usefixtures("context")


@pytest.fixture(params=["plain", "checked"])
def either_mode(request, monkeypatch):
    monkeypatch.setenv("HIGHLEVEL_CHECK", "1" if request.param == "checked" else "")


@pytest.mark.usefixtures("either_mode")
def test_work_is_recorded_and_not_run():
    scale, increment = hl.load(SCALE), hl.load(INCREMENT)
    a, b, c = hl.Memory.load([1, 2, 3], "i4"), hl.Memory.allocate(3, "i4"), hl.Memory.allocate((2, 3), "i4")
    launch = scale.bind(b, a, 1)
    with hl.record() as graph:
        assert scale(a, b, 2).target is b
        increment(b[1:])
        launch()
        c.fill([7, 8, 9])[0].set(a)
    launch.set(by=100)
    scale(hl.Memory.allocate(3, "i4"), hl.Memory.allocate(3, "i4"), 5)
    same(a.get(), [1, 2, 3])
    graph(times=0)
    graph(times=3)
    same(c.get(), [[8, 23, 31], [7, 8, 9]])
    a.set([0, 0, 0])
    graph()
    same(a.get(), [0, 1, 1])


def test_a_long_replay_does_not_wait(context):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    with hl.record() as graph:
        increment(memory)
        increment(memory)
    with hl.Stream() as stream, stalled(stream):
        graph(times=100)
    graph(times=1100)
    same(memory.get(), [2400])


@pytest.mark.usefixtures("either_mode")
def test_memory_made_inside_is_rewritten_by_each_replay():
    increment, source = hl.load(INCREMENT), hl.Memory.load([5], "i4")
    with hl.record() as graph:
        copied, fresh = increment(source.copy()).a, increment(hl.Memory.allocate(1, "i4")).a
    for early in (copied.get, fresh.fetch, lambda: increment(fresh)):
        with pytest.raises(hl.Error, match="inside a recording"):
            early()
    del source
    gc.collect()
    graph(times=3)
    assert (copied.get()[0], fresh.get()[0]) == (6, 1)


def test_images_in_a_recording():
    double = hl.load("""__kernel void k(read_only image2d_t a, write_only image2d_t b) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(b, at, 2 * read_imagef(a, at));
    }""")
    memory, first = hl.Memory.load(np.eye(2), "f4"), hl.Image.allocate((2, 2))
    with hl.record() as graph:
        memory.set(double(first.set(memory), hl.Image.allocate((2, 2))).b)
        first.fill(3)
    graph(times=2)
    same(memory.get(), 4 * np.eye(2))
    same(first.get(), np.full((2, 2), 3))


def test_what_needs_the_host_is_refused_and_spoils_nothing(context):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    launch, event = increment.bind(memory), context.stream.mark()
    refused = [lambda: increment([1]), lambda: increment(hl.out(1)), lambda: memory.set([1]), lambda: memory.handle]
    refused += [memory.get, memory.fetch, memory.copy_to_host, memory.copy_to_device, launch.time, hl.synchronize]
    refused += [lambda: hl.Memory.load([1]), lambda: increment.submit(memory), lambda: increment.starmap([])]
    refused += [context.stream.mark, context.stream.synchronize, event.wait, lambda: np.asarray(memory)]
    with hl.record() as graph:
        increment(memory)
        for action in refused:
            with pytest.raises(hl.Error, match="host"):
                action()
        with pytest.raises(hl.ArgumentError, match="never converted"):
            increment(hl.Memory.allocate(1, "f4"))
    graph()
    same(memory.get(), [1])


def test_nesting_and_other_contexts_are_refused():
    increment, memory = hl.kernel(INCREMENT), hl.Memory.allocate(1, "i4")
    foreign = hl.Memory.allocate(1, "i4", device=hl.Context())
    with hl.record() as empty:
        increment(memory, threads=0)
    with hl.record() as graph:
        increment(memory)
        for action, message in [(hl.record().__enter__, "nested"), (empty, "nested"), (graph, "nested")]:
            with pytest.raises(hl.Error, match=message):
                action()
        with pytest.raises(hl.Error, match="one context"):
            increment(foreign)
    empty()
    graph()
    assert (memory.get()[0], foreign.get()[0]) == (1, 0)


def test_what_cannot_be_replayed_says_why(context):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(2, "i4")
    with pytest.raises(ZeroDivisionError), hl.record() as failed:
        increment(memory)
        _ = 1 / 0
    view = memory[1:]
    with hl.record() as on_view:
        increment(view)
    with hl.record() as graph:
        memory.fill(1)
    for action, message in [(failed, "ZeroDivisionError"), (hl.record(), "nothing"), (lambda: graph(-1), "times")]:
        with pytest.raises(hl.Error, match=message):
            action()
    for unloaded, replay in ((view, on_view), (memory, graph)):
        same(memory.get(), [0, 0])
        unloaded.unload()
        with pytest.raises(hl.UnloadedError):
            replay()


def test_other_threads_are_not_recorded():
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    with hl.record() as graph:
        increment(memory)
        thread = threading.Thread(target=contextvars.Context().run, args=(increment, memory))
        thread.start()
        thread.join()
    same(memory.get(), [1])
    graph(times=2)
    same(memory.get(), [3])
