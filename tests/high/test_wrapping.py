"""OpenCL leaves two buffers over overlapping host memory undefined, so the process never has such a pair."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import highlevel as hl
from highlevel._driver import quirks
from highlevel._streams.marks import Mark
from tests.high.kernels import same
from tests.streams.common import eventually, stalled

SIZE = 1 << 16
SUM = """__kernel void sum(__global const int *a, __global const int *b, __global int *c) {
    c[get_global_id(0)] += a[get_global_id(0)] + b[get_global_id(0)];
}"""


@pytest.fixture(params=["as it is", "with copies of its own"], autouse=True)
def driver(request, monkeypatch):
    if not hl.current_device()._shares_host_memory:
        pytest.skip("a device with memory of its own wraps no array")
    if request.param != "as it is":
        monkeypatch.setattr(quirks, "writes_through", lambda device: False)


def watch(context, array, made):
    """Note the size of each buffer that the context makes, or 0 if that is not over this array."""
    commands, start = context._runtime.commands, array.ctypes.data
    create = commands.create_buffer

    def noting(handle, flags, size, address, code):
        nbytes, place = (ctypes.cast(one, ctypes.c_void_p).value or 0 for one in (size, address))
        made.append(nbytes if start <= place < start + array.nbytes else 0)
        return create(handle, flags, size, address, code)

    commands.create_buffer = noting


def test_an_array_that_is_given_twice_is_not_copied():
    data, total, made = np.arange(SIZE, dtype="i4"), np.zeros(SIZE, "i4"), []
    with hl.Context() as context:
        function = hl.load(SUM).using(inplace=True)
        watch(context, data, made)
        function(data, data, total)
    same(total, 2 * data)
    assert made == [0, data.nbytes]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_call_copies_what_overlaps_the_array_of_another_threads_call(in_place):
    data, ones, made = np.arange(2 * SIZE, dtype="i4"), np.ones(SIZE, "i4"), []
    first, second = data[:SIZE], data[SIZE - 64 : -64]
    with hl.Context() as slow, hl.Context() as quick, ThreadPoolExecutor() as threads:
        held_up, function = hl.load(SUM, device=slow), hl.load(SUM, device=quick).using(inplace=in_place)
        watch(slow, data, made)
        watch(quick, data, made)
        with stalled(slow.stream):
            earlier = threads.submit(held_up, first, first, hl.out(SIZE), threads=64)
            eventually(lambda: any(made))
            total = function(ones, ones, second).c if in_place else function(second, ones, ones).c
            assert sum(made) == first.nbytes
        same(earlier.result().c[:64], 2 * np.arange(64))
        same(second if in_place else total, np.arange(SIZE - 64, 2 * SIZE - 64) + 2)
        function(second, ones, np.zeros(SIZE, "i4"))
        assert sum(made) == first.nbytes + second.nbytes


def test_a_buffer_that_outlasts_an_interrupted_call_still_counts(monkeypatch):
    data, made = np.arange(2 * SIZE, dtype="i4"), []

    def interrupt(event):
        raise KeyboardInterrupt

    with hl.Context() as context:
        function = hl.load(SUM)
        watch(context, data, made)
        with stalled(context.stream) as go:
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(Mark, "_wait", interrupt)
                function(data[:SIZE], data[:SIZE], hl.out(SIZE))
            before = len(made)
            opener = threading.Thread(target=lambda: eventually(lambda: len(made) > before) and go())
            opener.start()
            same(function(data, data, hl.out(2 * SIZE)).c, 2 * data)
            opener.join()
    assert sum(made) == data.nbytes // 2
