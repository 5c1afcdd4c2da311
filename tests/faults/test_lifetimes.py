"""Finalizers, signal handlers and dropped objects, at the worst moments."""

import copy
import gc
import textwrap
import threading
import weakref

import numpy as np
import pytest

import highlevel as hl
from highlevel._contexts import programs
from highlevel._memory.blocks import Allocator
from rawcl import CL, CommandExecutionStatus, EventInfo, c, check
from tests.high.kernels import same, simulated
from tests.streams.common import INCREMENT, eventually, stalled
from tests.support import output_of

from .test_processes import PATHS

START = f"""
import gc, random, signal, sys, threading, time
import numpy as np, highlevel as hl
increment = hl.load({INCREMENT!r})
"""


def printed(text, **options):
    return output_of(START + textwrap.dedent(text), **options).split()


@PATHS
def test_a_finalizer_in_a_cycle_finds_its_memory_and_its_context(env):
    text = f"""
        class Accumulator:
            def __init__(self, device):
                self.total = hl.Memory.allocate(64, "i4", device=device)
                self.add, self.itself = hl.load({INCREMENT!r}, device=device), self
                self.add(self.total)
            def __del__(self):
                self.add(hl.Memory.allocate(64, "i4", device=self.total.context).fill(9))
                print(self.add(self.total).a.get()[0])
                revived.append(self)
        revived = []
        for device in (None, None, hl.Context()):
            Accumulator(device)
        del device
        gc.collect()
        print(*[one.total.get()[0] for one in revived])
    """
    assert printed(text, env=env) == ["2"] * 6


@PATHS
@pytest.mark.parametrize("held", ["runtime.default.mark()._owned", "runtime.default.owned", "runtime.handle"])
def test_a_context_is_released_when_a_handle_outlasts_its_closing(env, held):
    text = f"""
        from rawcl import CL, c, check
        context = hl.Context()
        handle, runtime = context.handle, context._runtime
        check(CL.RetainContext(handle))
        held = {held}  # as by another thread that is in the middle of a call
        context.close()
        time.sleep(0.1)
        del held
        deadline = time.monotonic() + 10
        while (count := check(CL.GetContextInfo(handle, c.CL_CONTEXT_REFERENCE_COUNT))) > 1:
            assert time.monotonic() < deadline, count
            time.sleep(0.01)
        print(count)
    """
    assert printed(text, env=env) == ["1"]


def test_a_view_may_be_dropped_while_its_kernel_is_queued():
    text = f"""
        for _ in range({20 if simulated() else 1500}):
            grid = hl.Memory.allocate((4, 128), "i4")
            assert grid.handle  # It is released when it is dropped, and not kept for reuse.
            increment(grid[1:3])
            grid[3].fill(7)
            assert grid.get()[:, 0].tolist() == [0, 1, 1, 7]
        print("done")
    """
    assert printed(text) == ["done"]


@pytest.mark.slow("staged")
@PATHS
def test_no_ctrl_c_is_lost(env):
    text = f"""
        lost, one, memory = [], increment.using(threads=1), hl.Memory.allocate((4, 128), "i4")
        def work():
            one(hl.out(1 << 19)), one(np.ones(4, "i4")), one(memory[1]), one(hl.Memory.allocate(4, "i4")).a.get()
        work()
        sys.unraisablehook = lambda event: lost.append((event.exc_value, event.object))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range({100 if simulated() else 1500}):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.Random(_).uniform(1e-5, 1e-3))
                while not lost:
                    work()
            except KeyboardInterrupt:
                pass
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(lost, one(hl.out(1 << 19)).a.sum(), one(hl.Memory.allocate(4, "i4")).a.get().sum())
    """
    assert printed(text, env=env) == ["[]", "1", "1"]


def test_a_build_that_runs_on_after_ctrl_c_keeps_its_program(monkeypatch):
    builds = []

    def interrupted(call, stack_bytes):
        builds.append(call)
        raise KeyboardInterrupt

    with hl.Context() as context:
        program = programs.create_program(context._runtime, INCREMENT)
        monkeypatch.setattr(type(context._runtime.commands), "interruptibly", staticmethod(interrupted))
        with pytest.raises(KeyboardInterrupt):
            programs.compile_program(context._runtime, program, "")
        monkeypatch.undo()
        held = weakref.ref(program)
        del program
        gc.collect()
        assert held() is not None
        builds.clear()
        gc.collect()
        assert held() is None


@pytest.mark.sweep("state*-staged", "add*-direct", "side*-direct")
@pytest.mark.slow("s*")
@PATHS
@pytest.mark.parametrize("handler", ["state.get()", "add(other, 1)", "side(lambda: add(other, 1).a.get())"])
def test_a_signal_handler_may_interrupt_a_call_at_any_line(env, handler):
    text = f"""
        add = hl.load("__kernel void add(__global int *a, int by) {{ a[get_global_id(0)] += by; }}")
        state, other, stream = hl.Memory.allocate(4, "i4").copy_to_device(), hl.Memory.allocate(8, "i4"), hl.Stream()
        def side(action):
            with stream:
                action()
        def trace(frame, event, argument):  # It stands for a signal that arrives at one line after another.
            global lines
            lines += 1
            if lines == calls:
                {handler}
            return trace
        calls = lines = 0
        while lines >= calls:
            calls, lines = calls + 1, 0
            sys.settrace(trace)
            add(state, 2), add(state[1:], 1)
            sys.settrace(None)
            assert state.get().tolist() == [2 * calls] + [3 * calls] * 3
        print(calls > 50, other.get().tolist() in ([0] * 8, [calls - 1] * 8))
    """
    assert printed(text, env=env) == ["True", "True"]


@pytest.mark.parametrize("size", [8, 1 << 19])
def test_get_reads_what_a_kernel_wrote_through_a_cast(context, size):
    scribble = hl.load("__kernel void k(__global const int *a) { *(__global int *)a += 1; }").using(threads=1)
    memory = hl.Memory.load(np.zeros(size, "i4"))
    for count in (1, 2):
        scribble(memory)
        scribble(memory[1:])
        same(memory.get()[:2], [count, count])


def test_a_value_is_converted_while_other_threads_can_work(context):
    scale = hl.load("__kernel void scale(__global int *a, int by) { *a *= by; }")

    class Lazy:
        def __array__(self, dtype=None, copy=None):
            results = []
            thread = threading.Thread(target=lambda: results.append(scale([2], 3).a[0]), daemon=True)
            thread.start()
            thread.join()
            return np.asarray(results[0])

    memory = scale(hl.Memory.load([1], "i4"), Lazy()).a
    assert scale([1], Lazy()).a[0] == memory.get()[0] == 6
    assert scale.bind(memory, Lazy()).set(by=Lazy())().a.get()[0] == 36


@pytest.mark.parametrize("wait", [lambda launch, memory: launch.time(), lambda launch, memory: memory.handle])
def test_a_thread_that_waits_holds_up_no_other(context, wait):
    increment, memory, side = hl.load(INCREMENT), hl.Memory.allocate(1, "i4"), hl.Stream()
    waiter = threading.Thread(target=wait, args=(increment.bind(memory), memory))
    with stalled(context.stream):
        waiter.start()
        waiter.join(0.1)
        with side:
            same(increment([1]).a, [2])
        assert waiter.is_alive()
    waiter.join()


def test_a_copied_launch_is_independent(context):
    put = hl.load("__kernel void put(__global int *a, int x) { *a = x; }")
    a, b = hl.Memory.allocate(1, "i4"), hl.Memory.allocate(1, "i4")
    first = put.bind(a, 1)
    first()
    second = copy.copy(first).set(a=b, x=2)
    assert (second().a.get()[0], first().a.get()[0], b.get()[0]) == (2, 1, 2)


def test_a_snapshot_goes_when_the_device_is_done_though_nobody_waits(context):
    if simulated():
        pytest.skip("Oclgrind runs kernels only inside a wait")
    hl.load(INCREMENT)(hl.Memory.load([1], "i4"))
    assert eventually(lambda: not context._runtime.default.held)


@pytest.mark.parametrize("limit", [0, 3])
def test_idle_memory_is_bounded_though_nobody_calls(monkeypatch, limit):
    monkeypatch.setenv("HIGHLEVEL_IDLE_MEMORY_MB", str(limit))
    with hl.Context() as context:
        kept = [hl.Memory.allocate(1 << 20, "u1").copy_to_device() for _ in range(8)]
        pool = context._runtime.part(Allocator).pool
        del kept
        assert eventually(lambda: pool.idle_bytes == limit << 20)
    monkeypatch.setenv("HIGHLEVEL_IDLE_MEMORY_MB", "lots")
    with hl.Context(), pytest.raises(hl.ArgumentError, match=r"HIGHLEVEL_IDLE_MEMORY_MB.*'lots'"):
        hl.Memory.allocate(1, "u1").copy_to_device()


def test_a_block_is_reused_unless_it_was_lent(context):
    def address(lend):
        memory = hl.Memory.allocate(100, "i4").copy_to_device()
        return int(memory.handle) if lend else memory._allocation.owned.address

    assert address(lend=False) == address(lend=False)
    memory = hl.Memory.load(np.arange(100), "i4")
    handle, seen = memory.handle, np.zeros(100, "i4")
    assert check(CL.GetMemObjectInfo(handle, c.CL_MEM_SIZE)) == 400
    check(CL.RetainMemObject(handle))
    del memory
    gc.collect()
    assert address(lend=False) != int(handle)
    check(CL.EnqueueReadBuffer(context.queue, handle, True, 0, seen))
    check(CL.ReleaseMemObject(handle))
    same(seen, range(100))


@pytest.mark.once
def test_synchronize_while_another_thread_makes_contexts():
    text = """
        sys.setswitchinterval(1e-5)
        maker = threading.Thread(target=lambda: [hl.Context().close() for _ in range(rounds)])
        rounds = 300 if hl.current_device().type == "CPU" else 10
        maker.start()
        while maker.is_alive():
            hl.synchronize()
        print("done")
    """
    assert printed(text) == ["done"]


def test_work_starts_though_nobody_waits(context):
    if simulated():
        pytest.skip("Oclgrind runs kernels only inside a wait")
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    marker = check(CL.EnqueueMarkerWithWaitList(context.queue, event=True))
    increment(memory)
    status = EventInfo.CommandExecutionStatus
    assert eventually(lambda: check(CL.GetEventInfo(marker, status)) == CommandExecutionStatus.Complete)
    check(CL.ReleaseEvent(marker))


def test_only_a_kernel_that_can_print_makes_a_call_wait(context):
    program = hl.Program("""// no printf here
        __kernel void add(__global const int *a, __global int *b) { *b += *a; }
        __kernel void tell(__global int *a) { if (*a < 0) printf("negative"); }""")
    memory = program["tell"](hl.Memory.allocate(1, "i4")).a
    with stalled(context.stream):
        program["add"]([2], memory)
    same(memory.get(), [2])


def test_a_dropped_function_is_not_built_again(context):
    hl.load(INCREMENT)
    gc.collect()
    with hl.profile() as profile:
        hl.load(INCREMENT)
    assert not profile.records


def test_after_a_fault_on_nvidia_each_error_explains_it():
    if hl.current_device().platform.name != "NVIDIA CUDA":
        pytest.skip("only a GPU survives a stray access, and only NVIDIA's codes are known")
    text = """
        stray = hl.load("__kernel void stray(__global int *a) { a[1L << 40] = 1; }", checked=False)
        memory = hl.Memory.allocate(1, "i4")
        future = stray.submit(memory)
        for action in (future.result, memory.get, hl.synchronize, hl.Context, lambda: hl.load("__kernel void k() {}")):
            try:
                action()
            except hl.DeviceError as error:
                print(all(word in str(error) for word in ("kernel faulted", ": stray", "restart", "sanitizer")))
    """
    assert printed(text) == ["True"] * 5
