"""A replay does what the block would do again, or it is refused."""

import asyncio
import contextlib
import functools
import itertools
import types

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._streams import scope, timing
from tests.high.kernels import same

from .common import INCREMENT, SCALE, interrupted

increment, scale = hl.kernel(INCREMENT), hl.kernel(SCALE)
field = None


def zeros():
    return hl.Memory.allocate(2, "i4")


def next_of(memory):
    return increment(memory.copy()).a


def variable():
    x = zeros()
    with hl.record() as graph:
        x = next_of(x)
    return graph


def array():
    x = xp.asarray(zeros())
    with hl.record() as graph:
        x = x + x
    return graph


def swap():
    a, b = zeros(), zeros()
    with hl.record() as graph:
        scale(a, b, 2)
        a, b = b, a
    return graph


def attribute():
    class Solver:
        __slots__ = ("state",)

        def step(self):
            self.state["u"][0] = next_of(self.state["u"][0])

    solver = Solver()
    solver.state = {"u": [zeros()]}
    step = solver.step
    with contextlib.ExitStack() as stack:
        graph = stack.enter_context(hl.record())
        step()
    return graph


def a_tuple():
    state = (0.0, types.SimpleNamespace(x=zeros()))
    with hl.record() as graph:
        state = (0.0, types.SimpleNamespace(x=next_of(state[1].x)))
    return graph


def a_global():
    global field
    field = zeros()

    @xp.fuse
    def step():
        global field
        field = next_of(field)

    with hl.record() as graph:
        step()
    return graph


def history():
    states = [zeros()]
    with hl.record() as graph:
        states.append(next_of(states[-1]))
    return graph


def behind_a_condition(reset=False):
    @contextlib.contextmanager
    def recording():
        with hl.record() as graph:
            yield graph

    x = zeros()
    with recording() as graph:
        if reset:
            x = zeros()
        x = next_of(increment(x).a)
    return graph


@pytest.mark.parametrize("record", [variable, array, swap, attribute, a_tuple, a_global, history, behind_a_condition])
def test_a_block_that_rebinds_its_input_is_replayed_only_once(record):
    graph = record()
    with pytest.raises(hl.Error, match="in place"):
        graph(times=10)
    graph()
    with pytest.raises(hl.Error, match="in place"):
        graph()


def test_rebinding_that_changes_no_replay_is_allowed():
    a, b, item, result = zeros().fill(1), zeros(), None, zeros()
    item = a
    with hl.record() as graph:
        for _ in range(2):
            scale(a, b, 2)
            a, b = b, a
        for item in (a, b):
            result = next_of(item)
    graph(times=3)
    same(a.get(), [64, 64])
    same(result.get(), [33, 33])


def test_a_block_may_store_its_new_data_back():
    x = state = zeros()
    y, variables = zeros(), locals()
    with hl.record() as graph:
        x = next_of(x)
        state.set(x)
        y = increment(y.reshape(1, 2), threads=2).a
    graph(times=10)
    same(state.get(), [10, 10])
    same(y.get(), [[10, 10]])
    assert "state" in variables


def test_one_object_may_have_nested_blocks():
    with hl.Context() as context:
        with context:
            memory = zeros()
        same(increment(memory).a.get(), [1, 1])


def test_a_rebound_input_may_be_given_new_data():
    x = given = zeros()
    with hl.record() as graph:
        x = next_of(x)
    for value in range(3):
        given.fill(value)
        graph()
        same(x.get(), [value + 1] * 2)


def test_the_tasks_of_a_block_are_recorded():
    async def step(memory):
        await asyncio.sleep(0)
        increment(memory)

    async def main(memory):
        with hl.record() as graph:
            await asyncio.gather(step(memory), step(memory))
            later = asyncio.ensure_future(step(memory))
        await later
        same(memory.get(), [1, 1])
        graph(times=10)

    asyncio.run(main(memory := zeros()))
    same(memory.get(), [21, 21])


def test_work_that_a_block_would_get_in_part_is_refused():
    async def forever(memory):
        while True:
            increment(memory)
            await asyncio.sleep(0)

    async def main(memory):
        with pytest.raises(hl.Error, match="ended before a task"), hl.record() as graph:
            task = asyncio.ensure_future(forever(memory))
            await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(hl.Error, match="ended before a task"):
            graph()
        with pytest.raises(hl.Error, match="thread"), hl.record():
            await asyncio.to_thread(increment, memory)

    asyncio.run(main(memory := zeros()))
    same(memory.get(), [0, 0])


def test_an_empty_recording_raises_and_work_on_no_elements_does_not():
    with pytest.raises(hl.Error, match="no work"), hl.record():
        pass
    x = xp.zeros(0)
    with hl.record() as graph:
        x += 1
    graph()
    assert x.get().shape == (0,)


@pytest.mark.parametrize("kind", ["record", "stream", "context", "profile"])
def test_a_ctrl_c_at_any_step_ends_a_block(kind):
    memory, outer, stream = zeros(), hl.current_context(), hl.Stream()
    other = hl.Context()
    make = {"record": hl.record, "stream": lambda: stream, "context": lambda: other.stream, "profile": hl.profile}[kind]

    def job(block):
        with block:
            increment(memory)

    job(make())
    for step in itertools.count():
        if not interrupted(functools.partial(job, make()), step):
            break
        assert hl.current_context() is outer and not scope.diversions and not timing.collectors
        same(increment(memory.set([1, 2])).a.get(), np.array([2, 3]))
    assert step > 10
