"""Tests that need the sanitizer, which is set for a whole process. test_sanitizer.py runs them."""

import os
import re
import threading

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel import examples
from highlevel._cli import main
from tests.examples.geometry import HEART
from tests.high.kernels import same
from tests.streams.common import eventually

FENCE = "barrier(CLK_LOCAL_MEM_FENCE);"
OVERRUN = "__kernel void overrun(__global int *a, int step) { a[get_global_id(0) + step] = 7; }"


@pytest.mark.parametrize(
    ("line", "kind", "who"),
    [
        ("a[i + 1] = 1;", "Invalid write of size 4: out of bounds in global", "work-item (7, 0, 0)"),
        ("a[i] = input[i - 1];", "Invalid read of size 4: out of bounds in global", "work-item (0, 0, 0)"),
        ("a[i] = table[i];", "Invalid read of size 4: out of bounds in constant", "work-item (3, 0, 0)"),
        ("tile[i] = 1;", "Invalid write of size 4: out of bounds in local", "work-item (4, 0, 0)"),
        ("a[i] = given[i];", "Invalid read of size 4: out of bounds in local", "work-item (6, 0, 0)"),
        ("own[i] = 1;", "Invalid write of size 4: out of bounds in private", "work-item (2, 0, 0)"),
        ("a[i] = own[i];", "Invalid read of size 4: out of bounds in private", "work-item (2, 0, 0)"),
        ("pair.first[i] = 1;", "Index (5) exceeds static array size (5): out of bounds", "work-item (5, 0, 0)"),
        ("atomic_inc(a + i + 1);", "out of bounds in global", "work-item (7, 0, 0)"),
        ("a[0] = i;", "Write-write data race in global", "work-item (1, 0, 0)"),
        ("tile[i % 4] += 1;", "data race in local", "work-item (4, 0, 0)"),
        (f"if (i < 3) {FENCE}", "Divergent barrier", "work-group (0, 0, 0), where only 3 out of 8"),
        (f"if (i < 3) {FENCE} else {FENCE}", "Divergent barrier", "work-item (3, 0, 0)"),
        ("if (!i) *(__global int *)((__global char *)a + 1) = 1;", "not aligned", "work-item (0, 0, 0)"),
    ],
)
def test_a_fault_is_raised_at_its_line(line, kind, who, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "types.h").write_text("\n\n\ntypedef struct { int first[5], second[5]; } Pair;\n")
    (path := tmp_path / "faulty é.cl").write_text(f"""#include "types.h"
__kernel void faulty(__global int *a, __global const int *input, __constant int *table, __local int *given) {{
    __local int tile[4];
    int i = get_global_id(0), own[2]; Pair pair;
    {line}
}}""")
    function = hl.load(path, defines={"UNUSED": 1})
    with pytest.raises(hl.DeviceError) as caught:
        function([0] * 8, [0] * 8, [0] * 3, hl.local(6))
    headline, place, text, *_ = str(caught.value).splitlines()
    assert "faulty" in headline
    assert kind in headline
    assert re.match(rf"{re.escape(str(path))}:5:\d+: {re.escape(who)}", place)
    assert text.strip() == line


def test_a_fault_in_a_header_names_the_header(tmp_path):
    (tmp_path / "put.h").write_text("void put(__global int *a) {\n    a[9] = 1;\n}\n")
    function = hl.load('#include "put.h"\n__kernel void k(__global int *a) { put(a); }', include_dirs=[tmp_path])
    with pytest.raises(hl.DeviceError, match=r"put\.h:2:\d+: work-item \(0, 0, 0\)\n    a\[9\] = 1;"):
        function([0])


def test_a_race_shows_both_accesses():
    source = """__kernel void shift(__global int *a) {
        int next = a[(get_global_id(0) + 1) % 512];
        a[get_global_id(0)] = next + 1;
    }"""
    with pytest.raises(hl.DeviceError, match="Read-write data race") as caught:
        hl.load(source, block=1)(np.arange(512))
    assert sorted(re.findall(r"<source>:(\d):", str(caught.value))) == ["2", "3"]


def replayed(function, memory):
    with hl.record() as graph:
        function(memory, 1)
    graph()


def on_a_stream(function, memory):
    with hl.Stream():
        function(memory, 1)


def profiled(function, memory):
    with hl.profile():
        function(memory, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda function, memory: function(memory, 1),
        lambda function, memory: function(memory[:32], 1),
        lambda function, memory: function(memory[32:], -1),
        lambda function, memory: function(memory[3:9], 1),
        lambda function, memory: function(hl.out(5), 1),
        lambda function, memory: function(np.zeros(8, np.int32)[:4], 1, inplace=True),
        lambda function, memory: function.bind(memory, 0).set(step=1)(),
        lambda function, memory: function.bind(memory, 1).time(),
        lambda function, memory: function.submit([0], 1).result(),
        lambda function, memory: list(function.starmap([([0], 0), ([0], 1)])),
        lambda function, memory: hl.kernel(OVERRUN)(memory, 1),
        replayed,
        on_a_stream,
        profiled,
    ],
)
def test_every_way_to_launch_is_checked_and_the_context_goes_on(call):
    function, memory = hl.load(OVERRUN), hl.Memory.allocate(64, np.int32)
    function(memory, 0)
    with pytest.raises(hl.DeviceError, match=r"overrun\. Invalid write"):
        call(function, memory)
    memory.set(np.zeros(64, np.int32))
    function(memory[32:], 0)
    same(memory.get(), [0] * 32 + [7] * 32)


def test_views_that_overlap_stay_the_same_memory():
    function = hl.load("__kernel void k(__global int *a, __global int *b) { a[32] = 5; b[1] = b[0]; }")
    memory = hl.Memory.allocate(96, np.int32)
    function(memory[:64], memory[32:], threads=1)
    same(memory.get()[32:34], [5, 5])


def test_faults_are_seen_after_thousands_of_others_and_in_each_context():
    for _ in range(2):
        with hl.Context():
            for threads in (3000, 2):
                with pytest.raises(hl.DeviceError, match=r"work-item \(\d+, 0, 0\)"):
                    hl.load(OVERRUN)([0], 0, threads=threads)
            same(hl.load(OVERRUN)([0], 0).a, [7])


def test_a_fault_goes_to_the_thread_that_made_it():
    function, raised = hl.load(OVERRUN), {0: 0, 1: 0}

    def work(step):
        for _ in range(30):
            try:
                function([0, 0], step)
            except hl.DeviceError:
                raised[step] += 1

    threads = [threading.Thread(target=work, args=[step]) for step in raised]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert raised == {0: 0, 1: 30}


def test_checked_mode_does_not_hide_a_read(monkeypatch):
    monkeypatch.setenv("HIGHLEVEL_CHECK", "1")
    with pytest.raises(hl.DeviceError, match="Invalid read"):
        hl.load("__kernel void k(__global int *a) { a[0] = a[1]; }")([0])


def test_every_selector_gets_the_simulator(cl_device):
    assert hl.devices() == [cl_device]
    assert hl.Context("gpu").device is cl_device
    assert cl_device.platform.name == "Oclgrind"
    assert not os.environ.keys() & {"OCLGRIND_LOG", "OCLGRIND_DATA_RACES", "OCLGRIND_LOCAL_MEM_SIZE"}


def test_correct_kernels_raise_nothing():
    total = hl.load(f"""__kernel void total(__global const int *a, __global int *sum, __global int *seen) {{
        __local int part[256];
        int i = get_local_id(0);
        part[i] = a[get_global_id(0)];
        for (int step = get_local_size(0) / 2; step; step /= 2) {{
            {FENCE}
            if (i < step) part[i] += part[i + step];
        }}
        if (!i) atomic_add(sum, part[0]);
        *seen = 1;
    }}""")
    same(total(np.arange(1024), [0], [0]).sum, [np.arange(1024).sum()])


def test_our_own_kernels_raise_nothing(monkeypatch):
    assert main(["demo"]) == 0
    options = {"size": (9, 7), "floor": True, "multisampling": 1}
    assert examples.fractal_render_3d(iterations=2, **options).std() > 10
    assert examples.implicit_render_3d(HEART, 1.5, **options).std() > 10
    # A GPU's form of the generator, with two streams, so that the jump between them runs too.
    monkeypatch.setattr("highlevel.examples._twister._lanes", lambda device: 208)
    monkeypatch.setattr("highlevel.examples._twister._STREAM_DOUBLINGS", 9)
    same(examples.mersenne_twister(700, seed=5), np.random.RandomState(5).random_sample(700))


def test_a_closed_context_keeps_no_file():
    before = len(os.listdir("/dev/fd"))
    for _ in range(5):
        hl.Context().close()
    eventually(lambda: len(os.listdir("/dev/fd")) <= before)  # The service may hold a context for a moment longer.


def test_an_array_is_checked_to_its_own_ends():
    whole = xp.zeros(64, dtype=xp.int32)
    for array in (whole, whole[:32], whole[::2]):
        with pytest.raises(hl.DeviceError, match="Invalid write"):
            hl.load(OVERRUN)(array, 1)


def test_a_ufunc_is_checked():
    pick = xp.ufunc("int pick(int i) {\n    int table[2] = {1, 2};\n    return table[i];\n}")
    same(pick(xp.asarray([1, 0], dtype=xp.int32)).get(), [2, 1])
    with pytest.raises(hl.DeviceError, match=r":3:\d+: work-item .*\n    return table\[i\];"):
        pick(xp.asarray([2], dtype=xp.int32)).get()
