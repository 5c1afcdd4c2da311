"""Run as a script: make each driver call of a load, a call and a transfer fail in turn.

The real driver does the work. Its dispatch table is pointed at functions that count handles, and fail on demand.
"""

import collections
import ctypes
import gc
import mmap
import re
import sys
import threading
import time

import numpy as np

import highlevel as hl
from highlevel._streams.runtime import runtimes
from rawcl import CL, check
from tests.support import ROOT

INVALID_OPERATION, OUT_OF_MEMORY, KERNEL_FAULT = -59, -4, -9999
# Each creator, and the place of its errcode_ret.
CREATORS = {"clCreateContext": 5, "clCreateCommandQueue": 3, "clCreateBuffer": 4, "clCreateSubBuffer": 4}
CREATORS |= {"clCreateImage": 5, "clCreateSampler": 4, "clCreateProgramWithSource": 4, "clCreateKernel": 2}
WITH_CODE = CREATORS | {"clEnqueueMapBuffer": 9}
# The commands that we ask for an event, and its place.
EVENTS = {"clEnqueueMarkerWithWaitList": 3, "clEnqueueNDRangeKernel": 8, "clEnqueueReadBuffer": 8}
EVENTS |= {"clEnqueueWriteBuffer": 8, "clEnqueueFillBuffer": 8, "clEnqueueCopyBuffer": 8}
ANY = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 12)


def in_background():
    """Whether this call is part of a release, or leads up to one. Nobody could be told of its failure."""
    frame = sys._getframe()
    while frame and frame.f_code.co_name not in ("tend", "_end_sweep", "_release"):
        frame = frame.f_back
    return frame is not None


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


class Driver:
    def __init__(self, platform):
        self.live, self.lock = collections.Counter(), threading.RLock()
        self.releases = []
        self.handles = ()
        self.arm(None)
        text = (ROOT / "tools/generator/dispatch_order.ini").read_text()
        names = re.findall(r"\bcl[A-Z]\w+", re.sub(r"(?m)^[#;].*", "", text))
        names = names[: names.index("clGetExtensionFunctionAddressForPlatform")]  # We use OpenCL 1.2 alone.
        address = ctypes.c_void_p.from_address(int(platform)).value
        start = address - address % mmap.PAGESIZE
        writable = mmap.PROT_READ | mmap.PROT_WRITE
        size = address + 8 * len(names) - start
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), ctypes.c_size_t(size), writable) == 0
        table = (ctypes.c_void_p * len(names)).from_address(address)
        for index, name in enumerate(names):
            if table[index] and name not in ("clGetPlatformIDs", "clUnloadCompiler"):
                hook = ANY(self._hook(name, ANY(table[index])))
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(hook))
                table[index] = ctypes.cast(hook, ctypes.c_void_p).value

    def _hook(self, name, real):
        def hook(*arguments):
            if name.startswith("clRelease"):
                self.releases.append(name)
            elif not in_background():
                with self.lock:
                    self.calls[name] += 1
                    fails = (name, self.calls[name]) == self.fail_at
                if fails:
                    self.failed = True
                    if name not in WITH_CODE:
                        return self.code
                    ctypes.c_int32.from_address(arguments[WITH_CODE[name]]).value = self.code
                    return 0
            if name.startswith(("clRelease", "clRetain")):
                self._count(arguments[0], 1 if name.startswith("clRetain") else -1)
            result = real(*arguments)
            if name in CREATORS and result:
                self._count(result, 1)
            elif name in EVENTS and arguments[EVENTS[name]]:
                self._count(ctypes.c_void_p.from_address(arguments[EVENTS[name]]).value, 1)
            return result

        return hook

    def _count(self, handle, change):
        with self.lock:
            self.live[handle] += change

    def arm(self, call, code=INVALID_OPERATION):
        """`call` is a command's name, and which of its calls from now on is to fail."""
        self.calls, self.fail_at, self.failed, self.code = collections.Counter(), call, False, code

    def leaks(self):
        return {handle: count for handle, count in self.live.items() if count}


SOURCE = """__kernel void add(__global const int *a, __global int *b, int k) {
    b[get_global_id(0)] += k * a[get_global_id(0)];
}"""
SMALL, LARGE = np.arange(2048, dtype=np.int32), np.arange(1 << 19, dtype=np.int32)


def load(add):
    assert hl.load("typedef int number; __kernel void k(number n) {}").arguments[0].dtype == np.int32


def call_on_arrays(add):
    for data in (*[SMALL[:64]] * 3, SMALL, LARGE):  # A small call that comes again keeps its buffers.
        assert np.array_equal(add(data, data, 2).b, 3 * data)


def call_on_memory(add):
    memory = hl.Memory.load(SMALL)
    add(SMALL, memory, 1)
    launch = add.bind(hl.Memory.allocate(1024, "i4").fill(1), memory[1024:], 1)
    launch()
    launch.time()
    assert np.array_equal(memory.get(), 2 * SMALL + 2 * (SMALL >= 1024))


def transfer(add):
    for data in (SMALL, LARGE):
        memory = hl.Memory.allocate(len(data), "i4").set(hl.Memory.load(data))
        assert np.array_equal(memory.copy_to_host().get(), data)
    image = hl.Image.allocate((2, 2)).copy_to_device().set(hl.Image.load(np.eye(2)).copy_to_device())
    assert np.array_equal(image.get(), np.eye(2))


def transfer_in_chunks(add):
    data = np.arange(1 << 22, dtype=np.int32)
    assert np.array_equal(hl.Memory.load(data).copy_to_device().get(), data)


def streams(add):
    source, total = hl.Memory.load(SMALL), hl.Memory.allocate(2048, "i4")
    with hl.Stream() as stream:
        add(source, total, 1)
    hl.Stream().after(stream.mark()).synchronize()
    add(source[1:65], total[1:65], 1)
    assert np.array_equal(total.get(), SMALL + SMALL * ((SMALL >= 1) & (SMALL < 65)))


def futures(add):
    for data in (SMALL, LARGE):
        assert np.array_equal(add.submit(data, data, 2).result().b, 3 * data)
        assert np.array_equal(hl.Memory.load(data).copy_to_device().fetch().result(), data)


def replay_under_a_profile(add):
    source, total = hl.Memory.load(SMALL), hl.Memory.allocate(2048, "i4")
    with hl.record() as graph:
        add(source.copy(), total, 1)
    graph(times=2)
    with hl.profile() as profile:
        graph()
    assert [record.kind for record in profile.records] == ["copy", "kernel"]
    assert np.array_equal(total.get(), 3 * SMALL)


def attempt(driver, scenario, call):
    """The calls that the scenario made."""
    with hl.Context.from_handles(*driver.handles):
        add = hl.load(SOURCE, block=64)
        driver.arm(call)
        try:
            scenario(add)
        except hl.Error:
            assert driver.failed
        else:
            # Some questions whether work is done need no answer: they are asked again, or would only save a wait.
            excused = scenario in (futures, streams, replay_under_a_profile) and call and call[0] == "clGetEventInfo"
            assert not driver.failed or excused, f"the failure of {call} went unreported"
        calls = driver.calls
        driver.arm(None)
        assert np.array_equal(SMALL, np.arange(len(SMALL)))
        assert np.array_equal(LARGE, np.arange(len(LARGE)))
        (call_on_arrays if scenario is load else scenario)(add)
    gc.collect()
    assert until(lambda: not driver.leaks()), f"the failure of {call} leaked {driver.leaks()}"
    return calls


def each_call_fails_in_turn(driver, scenario):
    # The attempts share one cl_context, because NVIDIA's driver takes up to a second to make one.
    device = hl.current_device().handle
    context = check(CL.CreateContext(None, [device]))
    driver.handles = context, check(CL.CreateCommandQueue(context, device, 0))
    driver.live.clear()
    calls = attempt(driver, scenario, None)
    calls["clGetEventInfo"] = min(calls["clGetEventInfo"], 3)  # It is polled, as often as a wait takes.
    for name, count in calls.items():
        for number in range(count):
            attempt(driver, scenario, (name, number + 1))
    return +calls


def pools_are_given_up(driver):
    with hl.Context():
        add = hl.load(SOURCE)
        call_on_arrays(add)  # It leaves large blocks in the pools.
        driver.arm(("clCreateBuffer", 1), OUT_OF_MEMORY)
        assert np.array_equal(add(SMALL, hl.Memory.allocate(2048, "i4").copy_to_device(), 1).b.get(), SMALL)
        assert driver.failed
        return driver.calls


def releases_wait_for_idleness(driver):
    with hl.Context() as context:
        gate = check(CL.CreateUserEvent(context.handle))
        memory = hl.Memory.allocate(64, "i4")
        assert memory.handle  # Memory that was lent is not kept for reuse.
        check(CL.EnqueueBarrierWithWaitList(context.queue, [gate]))
        del memory
        assert not until(lambda: "clReleaseMemObject" in driver.releases, 0.5), "it was released under unfinished work"
        check(CL.SetUserEventStatus(gate, 0))
        assert until(lambda: "clReleaseMemObject" in driver.releases), "it was not released when the work had finished"
        return driver.releases


def wrapped_arrays_are_released_before_the_call_returns(driver):
    with hl.Context() as context:
        context._runtime._releases_wait = True  # as on a GPU that shares the host's memory
        add = hl.load(SOURCE)
        add(LARGE, LARGE, 1)
        assert driver.releases.count("clReleaseMemObject") == 2
        try:
            add(LARGE, LARGE, 0.5)
        except hl.ArgumentError:
            assert driver.releases.count("clReleaseMemObject") == 4
        return driver.releases


def a_fault_is_explained(driver):
    with hl.Context():
        add, memory = hl.load(SOURCE), hl.Memory.load(SMALL)
        add(memory, memory, 1)
        for call, action in (("clGetEventInfo", memory.get), ("clBuildProgram", lambda: hl.load(SOURCE + " "))):
            driver.arm((call, 1), KERNEL_FAULT)
            try:
                action()
            except hl.DeviceError as error:
                assert re.search(r"kernel faulted.* add\b.*restart.*sanitizer", str(error)), error
                yield call


IN_TURN = [load, call_on_arrays, call_on_memory, transfer, transfer_in_chunks, streams, futures, replay_under_a_profile]

if __name__ == "__main__":
    # The test names the device. Choosing among several would make handles before the counting starts.
    driver, scenario = Driver(hl.current_device().platform.handle), globals()[sys.argv[1]]
    assert not runtimes
    print(*sorted(each_call_fails_in_turn(driver, scenario) if scenario in IN_TURN else scenario(driver)))
