import numpy as np
import pytest

import highlevel as hl
from tests.high.kernels import ADD, same, simulated

POKE = "__kernel void poke(__global const int *table, __global int *data, int at) { data[at] += 1; }"


@pytest.fixture(autouse=True)
def checked(monkeypatch, context):
    monkeypatch.setenv("HIGHLEVEL_CHECK", "1")


def overruns():
    if simulated():
        pytest.skip("Oclgrind would report the overrun itself, and CI counts its reports")


def test_correct_kernels_give_the_same_results():
    add, memory, data = hl.load(ADD), hl.Memory.load(np.ones(2048, "f4")), np.ones(3, np.float32)
    same(add([1, 2], [3, 4], 2).b, [4, 6])
    same(add([], [], 0).b, np.empty(0))
    add(data, data, 3, inplace=True)
    same(data, [2, 2, 2])
    add(memory, memory, 2048)
    launch = add.bind(memory[:1024], memory[1024:], 1024)
    launch()
    assert launch.time() > 0
    same(launch().b.get(), np.full(1024, 8))


@pytest.mark.parametrize(("at", "where"), [(10, "past the end"), (5000, "past the end"), (-1, "before the start")])
def test_a_stray_write_names_the_kernel_the_parameter_and_the_offset(at, where):
    overruns()
    poke = hl.load(POKE).using(threads=1)
    data, memory = np.zeros(10, np.int32), hl.Memory.allocate(10, "i4")
    calls = [lambda: poke([0], data, at, inplace=True), lambda: poke([0], memory, at), poke.bind(None, memory, at)]
    for call in calls:
        with pytest.raises(
            hl.DeviceError, match=rf"poke wrote {where} of parameter 2 'data', at index {at} .*{4 * at}"
        ):
            call()
    same(poke([0], memory, 9).data.get(), np.arange(10) == 9)
    assert not data.any()


def test_threads_rounded_beyond_the_data():
    overruns()
    with pytest.raises(hl.DeviceError, match=r"'b', at index 10 "):
        hl.load(ADD, block=16)(np.ones(10), np.ones(10), 16)


@pytest.mark.parametrize(
    ("declaration", "options"),
    [("const int", {}), ("int", {"outputs": []}), ("int", {"types": [("Integer32", "Input")]})],
)
def test_a_write_into_an_input(declaration, options):
    scribble = hl.load(f"__kernel void k(__global {declaration} *a) {{ ((__global int *)a)[2] = 5; }}", **options)
    data, memory = np.zeros(4, np.int32), hl.Memory.allocate(4, "i4")
    for value in (data, memory):
        with pytest.raises(hl.DeviceError, match=r"input.*'a', at index 2 "):
            scribble(value, threads=1)
        assert not np.asarray(value).any()
