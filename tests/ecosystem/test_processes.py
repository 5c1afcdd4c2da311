"""Functions that are sent to other processes."""

import copy
import multiprocessing
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import highlevel as hl
from tests.ecosystem.common import AXPY, extra
from tests.support import output_of

X = np.arange(64, dtype=np.int32)

builds = []  # in a worker, once `count_builds` has run there


@pytest.fixture
def scale(tmp_path):
    """x * 3 + 5, from files that are gone by the time it is used."""
    folder = tmp_path / "kernels"
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "factor.h").write_text("#define FACTOR 3\n")
    (folder / "beside.h").write_text("#include <factor.h>\nint scaled(int x) { return x * FACTOR + SHIFT; }\n")
    (folder / "scale.cl").write_text(
        '#include "beside.h"\n'
        "__kernel void scale(__global int *a) { a[get_global_id(0)] = scaled(a[get_global_id(0)]); }"
    )
    function = hl.load(folder / "scale.cl", include_dirs=[folder / "include"], defines={"SHIFT": 5})
    shutil.rmtree(folder)
    return function


def count_builds():
    from highlevel._build.build import Build

    original = Build.__init__

    def counted(*arguments):
        builds.append(None)
        original(*arguments)

    Build.__init__ = counted


def builds_so_far():
    return len(builds)


def test_launch_options_types_and_outputs_travel(context):
    source = "__kernel void f(__global int *a, __global int *b) { b[get_global_id(0)] += get_local_size(0); }"
    function = hl.load(source, None, [None, ("Integer32", "Output")], 2, outputs=["b"]).using(threads=4)
    arrived = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))))
    results = pickle.loads(pickle.dumps(arrived([0], [7] * 6)))
    assert len(results) == 1
    assert_array_equal(results.b, [2, 2, 2, 2, 0, 0])
    assert isinstance(arrived, hl.Function)


def test_what_lives_on_a_device_refuses_to_travel():
    for thing in (hl.Memory.allocate(1, int), hl.Context(), hl.Program(AXPY)):
        for send in (pickle.dumps, copy.deepcopy):
            with pytest.raises(hl.ArgumentError, match="cannot be pickled"):
                send(thing)


def test_a_pool_of_spawned_processes(scale):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        results = pool.map_async(scale, np.split(X, 4), chunksize=1).get(timeout=200)
    assert_array_equal(np.concatenate([result.a for result in results]), X * 3 + 5)


@pytest.mark.once
def test_a_worker_without_a_device_fails_its_task_and_not_the_pool(scale, monkeypatch):
    monkeypatch.setenv("HIGHLEVEL_DEVICE", "abacus")
    with multiprocessing.get_context("spawn").Pool(1) as pool, pytest.raises(hl.NoDeviceError, match="abacus"):
        pool.apply_async(scale, [X]).get(timeout=200)


@pytest.mark.once
def test_a_function_loads_on_the_receivers_device(scale, two_devices, tmp_path):
    (tmp_path / "sent").write_bytes(pickle.dumps(scale))
    script = """
        import pickle
        import highlevel as hl

        function = pickle.load(open("sent", "rb"))
        hl.use("0:1")
        print(function([1]).a[0], hl.devices().index(function.information["Device"]))
    """
    assert output_of(script, env=two_devices, cwd=tmp_path).split() == ["8", "1"]


@pytest.mark.slow
@pytest.mark.once
def test_dask_builds_once_for_each_worker(scale, tmp_path):
    dask_array, distributed = extra("dask.array"), extra("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, processes=True, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(count_builds)
        blocks = dask_array.from_array(X, chunks=4)
        for turn in (1, 2):  # The second graph arrives after the first one's functions are gone.
            scaled = (blocks * turn).map_blocks(lambda block: scale(block).a, meta=X[:0])
            assert_array_equal(scaled.compute(), X * turn * 3 + 5)
        for worker in client.nthreads():  # The scheduler need not have given work to both.
            assert client.submit(scale, [0], workers=[worker], pure=False).result().a[0] == 5
        assert list(client.run(builds_so_far).values()) == [1, 1]
