"""Threads, forks, signals and exits. Each runs in a process of its own, under a time limit."""

import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import highlevel as hl
from tests.high.kernels import ADD, simulated
from tests.support import output_of, run_command, run_python

# `spin` runs for about the seconds that it is given, writing to its output all the while.
START = f"""
import gc, os, signal, sys, threading, time
import numpy as np, highlevel as hl
add = hl.load({ADD!r})
kernel = hl.load('''__kernel void spin(__global volatile uint *a, ulong steps) {{
    for (ulong i = 0; i < steps; i++) a[i % 1024] = a[i % 1024] * 3 + 1;
    a[0] = 77;
}}''').using(threads=1)
def rate():
    steps, launch = 1000, kernel.bind(hl.Memory.allocate(1024, "u4"), 0)
    while (seconds := launch.set(steps=steps).time()) < 0.05:
        steps *= 4
    return steps / seconds
def spinner():
    per_second = rate()
    return lambda data, seconds, **options: kernel(data, int(seconds * per_second), **options)
"""
PATHS = pytest.mark.parametrize("env", [{}, {"_HIGHLEVEL_STAGE": "1"}], ids=["direct", "staged"])


def script(text):
    return START + textwrap.dedent(text)


@PATHS
def test_eight_threads_share_one_function(env):
    text = """
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        def work(k):
            ones, total = hl.Memory.load(np.full(16, k, "f4")), hl.Memory.allocate(16, "f4")
            for i in range(100):
                add(ones, total, 8 + k)
                assert add(np.full(16, k), np.full(16, i), 16).b.tolist() == [k + i] * 16
            return total.get().tolist() == [100 * k] * (8 + k) + [0] * (8 - k)
        print(*ThreadPoolExecutor(8).map(work, range(8)))
    """
    assert output_of(script(text), env=env).split() == ["True"] * 8


@PATHS
def test_closing_and_unloading_under_other_threads(env):
    text = f"""
        sys.setswitchinterval(1e-5)
        ends = []
        def work(function, memory):
            try:
                while True:
                    function(memory, memory, 0)
                    function(np.ones(1), np.ones(1), 1)
                    memory.get()
            except hl.UnloadedError:
                ends.append("refused")
        for number in range(6):
            context = hl.Context()
            function, memory = hl.load({ADD!r}, device=context), hl.Memory.allocate(16, "f4", device=context)
            threads = [threading.Thread(target=work, args=(function, memory)) for _ in range(4)]
            [thread.start() for thread in threads]
            time.sleep(0.05)
            context.close() if number % 2 else memory.unload()
            [thread.join() for thread in threads]
        print(len(ends))
    """
    assert output_of(script(text), env=env) == "24\n"


def test_a_forked_child_is_told_to_spawn():
    text = f"""
        memory, result = hl.Memory.load([1.0], "f4"), add(np.ones(1 << 20), np.ones(1 << 20), 1, threads=1).b
        launch = add.bind(memory, memory, 1)
        add(memory, memory, 1)
        if not (child := os.fork()):
            uses = [lambda: add(memory, memory, 1), lambda: add([1], [1], 1), launch, memory.get, hl.devices]
            for use in [*uses, lambda: hl.load({ADD!r}), hl.synchronize, hl.Context]:
                try:
                    use()
                except hl.Error as error:
                    print("spawn" in str(error))
            print(not hl.available(), result[0] == 2)
            del memory, launch, uses, add
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7, launch().b.get()[0] == 4)
    """
    assert output_of(script(text)).split() == ["True"] * 12


def test_a_child_forked_before_any_use_works():
    text = f"""
        import os, highlevel as hl
        hl.load
        if not (child := os.fork()):
            print(hl.load({ADD!r})([1], [2], 1).b)
        else:
            os.waitpid(child, 0)
    """
    assert output_of(text) == "[3.]\n"


@pytest.mark.sweep("spin(np.*-direct", "spin(memory*-staged")
@PATHS
@pytest.mark.parametrize("wait", ["spin(np.zeros(1 << 19, 'u4'), 2)", "spin(memory, 2).a.get()"])
def test_ctrl_c_ends_a_wait_while_the_kernel_runs_on(env, wait):
    if simulated():
        pytest.skip("Oclgrind runs kernels inside the wait, so none runs on")
    if env and hl.current_device().platform.name == "Intel(R) OpenCL":
        pytest.skip("this CPU driver maps the pinned memory of a GPU's path only once the kernel has ended")
    text = f"""
        from rawcl import CL, CommandExecutionStatus, EventInfo, check
        context = hl.Context.from_handles(kernel.context.handle, kernel.context.queue)
        spin, memory = spinner(), hl.Memory.allocate(1024, "u4")
        spin(np.zeros(1 << 19, "u4"), 0)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {wait}
        except KeyboardInterrupt:
            marker = check(CL.EnqueueMarkerWithWaitList(context.queue, event=True))
            print(check(CL.GetEventInfo(marker, EventInfo.CommandExecutionStatus)) != CommandExecutionStatus.Complete)
        gc.collect()
        others = [add(np.zeros(1 << 19, "f4"), hl.out(1 << 19), 0).b for _ in range(2)]
        print(not any(other.any() for other in others), spin(memory, 0).a.get()[0] == 77)
    """
    assert output_of(script(text), env=env).split() == ["True"] * 3


@pytest.mark.sweep("staged")
@PATHS
def test_no_finalizer_waits_for_a_kernel(env):
    if simulated():
        pytest.skip("Oclgrind runs kernels inside the wait, so none runs on")
    text = """
        from rawcl import CL, CommandExecutionStatus, EventInfo, check
        spin, memory = spinner(), hl.Memory.allocate(1024, "u4")
        spin(memory, 2)
        marker = check(CL.EnqueueMarkerWithWaitList(kernel.context.queue, event=True))
        CL.Flush(kernel.context.queue)
        hl.Memory.allocate(1, int).copy_to_device().unload()
        del memory, spin, kernel, add
        gc.collect()
        print(check(CL.GetEventInfo(marker, EventInfo.CommandExecutionStatus)) != CommandExecutionStatus.Complete)
        hl.synchronize()
    """
    assert output_of(script(text), env=env) == "True\n"


@pytest.mark.parametrize(
    "last",
    [
        "memory = hl.Memory.load([1.0], 'f4'); launch = add.bind(memory, memory, 1); launch()",
        "spinner()(hl.Memory.allocate(1024, 'u4'), 1000)",
        "hl.load('__kernel void k(__global float *a) { *a = sin(*a + %d); }' % os.getpid())"
        "(hl.Memory.allocate(1, 'f4'))",
        "spin = spinner()\nthreading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "try: spin(np.zeros(1 << 22, 'u4'), 1000)\nexcept KeyboardInterrupt: pass",
        "threading.Thread(target=spinner(), args=(np.zeros(1 << 22, 'u4'), 1000), daemon=True).start()\n"
        "time.sleep(0.3)",
    ],
    ids=["live objects", "long kernel", "still compiling", "interrupted", "daemon thread"],
)
def test_exit_with_work_queued_is_silent(last):
    done = run_python(script(f"{last}\nprint('bye')\nsys.exit(5)"), timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (5, "bye\n", "")


@pytest.mark.slow
def test_many_processes_build_one_source_at_once(tmp_path):
    text = f"import highlevel as hl; print(hl.load({ADD!r})([1], [2], 1).b)"
    env = {"POCL_CACHE_DIR": tmp_path, "CUDA_CACHE_PATH": tmp_path}
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: output_of(text, env=env, timeout=280), range(6))) == ["[3.]\n"] * 6


@pytest.mark.slow
@PATHS
def test_a_short_soak(env):
    done = run_command("-m", "tools.soak", "--operations", 2000 if simulated() else 20_000, env=env, timeout=280)
    assert "live handles: 0" in done.stdout, done.stderr
    assert done.stderr == ""


def test_svm_dropped_under_a_running_kernel():
    if not hl.current_device().supports_svm:
        pytest.skip("the device has no SVM")
    text = """
        import ctypes
        spin, last = spinner(), hl.Memory.allocate(1024, "u4", svm=True)
        for _ in range(10):
            spin(hl.Memory.allocate(1024, "u4", svm=True), 0.01)
            litter = [ctypes.c_void_p(8) for _ in range(100)]  # over whatever the release has left behind
        print(spin(last, 0).a.get()[0])
    """
    assert output_of(script(text)) == "77\n"


@PATHS
@pytest.mark.parametrize("size", [1 << 20, 1 << 22])
def test_a_download_is_not_torn_by_another_threads_kernel(env, size):
    text = f"""
        ends = hl.load("__kernel void k(__global int *a, int last) {{ a[0]++; a[last]++; }}").using(threads=1)
        memory, stop = hl.Memory.allocate({size}, "i4"), threading.Event()
        def count():
            while not stop.is_set():
                for _ in range(20):
                    ends(memory, len(memory) - 1)
                    time.sleep(1e-4)
                hl.synchronize()  # A device that is slower than this loop would fall ever further behind.
        threading.Thread(target=count).start()
        print({{int(result[0] - result[-1]) for result in (memory.get() for _ in range(20))}})
        stop.set()
    """
    assert output_of(script(text), env=env) == "{0}\n"


@PATHS
def test_a_dropped_context_lets_go_of_what_its_queue_held(env):
    text = """
        from highlevel._driver.ownership import live_count
        before = live_count()
        for _ in range(5):
            hl.Memory.load(np.ones(1000), device=hl.Context()).copy_to_device()
        while live_count() > before:  # The time limit of this process ends it otherwise.
            time.sleep(0.01)
        print("released")
    """
    assert output_of(script(text), env=env, timeout=60) == "released\n"
