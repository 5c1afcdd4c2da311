import json
import threading
import time

import numpy as np
import pytest

import highlevel as hl
from tests.high.kernels import same

from .common import INCREMENT

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize("size", [64, 1 << 19, 5 << 20])
def test_each_kind_of_work_is_recorded_on_one_time_line(context, size):
    queue, stream, data = context.queue, hl.Stream(), np.zeros(size, "i4")
    start = time.perf_counter()
    with hl.profile() as profile:
        memory = hl.load(INCREMENT)(hl.Memory.load(data), threads=1).a
        with stream:
            other = memory.copy()
            assert other[1:].fill(3).get()[0] == 3
        assert context.queue == queue
    elapsed, records = time.perf_counter() - start, profile.records
    assert [(record.kind, record.name, record.nbytes, record.stream) for record in records] == [
        ("build", "increment", 0, None),
        ("upload", "upload", 4 * size, context.stream),
        ("kernel", "increment", 0, context.stream),
        ("copy", "copy", 4 * size, stream),
        ("fill", "fill", 4 * size - 4, stream),
        ("download", "download", 4 * size - 4, stream),
    ]
    moments = [moment for record in records for moment in (record.start, record.end)]
    assert moments == sorted(moments)
    assert 0 <= moments[0] < moments[-1] <= elapsed


def test_only_the_block_is_recorded_but_of_every_thread():
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(1, "i4")
    launch = increment.bind(increment(memory).a)
    with hl.record() as graph:
        launch()
    with hl.profile() as outer:
        thread = threading.Thread(target=launch)
        thread.start()
        thread.join()
        with hl.profile() as inner:
            graph(times=3)
        launch.time()
    increment(memory)
    assert (len(outer.records), len(inner.records)) == (5, 3)
    same(memory.get(), [7])


def test_a_long_profile_keeps_every_record():
    launch = hl.load(INCREMENT).bind(hl.Memory.allocate(1, "i4").copy_to_device())
    with hl.profile() as profile:
        for _ in range(2500):
            launch()
    assert len(profile.records) == 2500


def test_the_table_and_the_trace(tmp_path):
    increment, memory = hl.load(INCREMENT), hl.Memory.allocate(256, "i4")
    with hl.profile() as profile, hl.Context():
        hl.Memory.allocate(1, "i4").copy_to_device()
        for _ in range(3):
            increment(memory)
    rows = {line.split()[0]: line.split() for line in str(profile).splitlines()}
    assert rows["increment"][1:3] == ["kernel", "3"]
    assert "1,028" in rows["fill"]
    assert "<td>increment</td>" in profile._repr_html_()
    profile.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [(event["name"], event["ts"], event["dur"]) for event in slices] == [
        (record.name, record.start * 1e6, (record.end - record.start) * 1e6) for record in profile.records
    ]
    assert len({event["pid"] for event in slices}) == 2
    assert {event["tid"] for event in slices} == {one["tid"] for one in events if one["name"] == "thread_name"}
    assert "name" in str(hl.profile())
