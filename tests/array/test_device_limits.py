"""Generated kernels fit devices that allow less than ours. A real driver's answers are lowered for that."""

import ctypes
import itertools

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._driver import quirks
from rawcl import CL, CLKernel, c, check as outs
from tests.array.common import check

ARGUMENT_BYTES = 1024  # the least that OpenCL allows


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def lowered(request):
    """A context whose device refuses a kernel with too many bytes of arguments."""
    if request.param == "cpu" and hl.current_device().type != "CPU":
        pytest.skip("the device is no CPU")
    ask, sizes = hl.Device._ask, {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("_HIGHLEVEL_GPU_ALGORITHMS", "1" * (request.param == "gpu"))
        patch.setattr(
            hl.Device,
            "_ask",
            lambda device, q: ARGUMENT_BYTES if q == c.CL_DEVICE_MAX_PARAMETER_SIZE else ask(device, q),
        )
        context = hl.Context()
        commands = context._runtime.commands
        set_argument = commands.set_argument

        def counted(kernel, index, size, data):
            sizes[kernel, index] = len(data)
            assert sum(n for (other, _), n in sizes.items() if other is kernel) <= ARGUMENT_BYTES
            return set_argument(kernel, index, size, data)

        commands.set_argument = counted
        with context:
            yield context


@pytest.mark.slow("gpu")
def test_a_fused_sum_of_many_arrays(lowered):
    hosts = [np.arange(40) * number for number in range(12)]
    total = xp.fuse(lambda *arrays: xp.sum(sum(arrays)))
    arrays = [xp.asarray(host) for host in hosts]
    assert int(total(*arrays)) == np.sum(hosts)
    with hl.record() as graph:
        recorded = total(*arrays)
    arrays[0] += 1
    graph()
    assert int(recorded) == np.sum(hosts) + 40


def test_a_stencil_of_27_points(lowered):
    def stencil(x):
        return sum(x[i : i + 3, j : j + 4, k : k + 5] for i, j, k in itertools.product(range(3), repeat=3))

    host = np.arange(5 * 6 * 7).reshape(5, 6, 7)
    check(xp.fuse(stencil)(xp.asarray(host)), stencil(host))


def test_24_inputs_and_24_outputs(lowered):
    hosts = [np.arange(9) + number for number in range(24)]
    results = xp.fuse(lambda *arrays: [x * x for x in arrays])(*map(xp.asarray, hosts))
    for result, host in zip(results, hosts, strict=True):
        check(result, host * host)


@pytest.fixture
def launches(monkeypatch):
    """A context with a GPU's algorithms, and for each of its launches the work-items and the local memory."""
    monkeypatch.setenv("_HIGHLEVEL_GPU_ALGORITHMS", "1")
    with hl.Context() as context:
        commands, seen = context._runtime.commands, []
        launch = commands.launch

        def noted(queue, kernel, rank, offset, threads, *rest):
            handle = CLKernel(ctypes.cast(kernel, ctypes.c_void_p).value)
            local = outs(CL.GetKernelWorkGroupInfo(handle, context.device.handle, c.CL_KERNEL_LOCAL_MEM_SIZE))
            seen.append((threads._obj[0], local))
            return launch(queue, kernel, rank, offset, threads, *rest)

        commands.launch = noted
        yield seen


@pytest.mark.slow
def test_a_launch_of_too_many_work_items_is_cut_into_parts(launches, monkeypatch):
    monkeypatch.setattr(quirks, "MOST_WORK_ITEMS", 1024)
    host = np.arange(2**7, dtype=np.int32).reshape((2,) * 7)
    check(xp.asarray(host).T.copy(), host.T)
    wide = np.arange(1500 * 40, dtype=np.int32).reshape(1500, 40)
    check(xp.sum(xp.asarray(wide), axis=1), wide.sum(axis=1))
    check(xp.searchsorted(xp.asarray(wide[0]), xp.asarray(wide[:30] % 50)), np.searchsorted(wide[0], wide[:30] % 50))
    assert len(launches) > 6 and max(threads for threads, _ in launches) == 1024


@pytest.mark.slow
@pytest.mark.sweep("1024")
@pytest.mark.parametrize("local_bytes", [1024, pytest.param(16 << 10, marks=pytest.mark.once)])
def test_algorithms_fit_a_small_local_memory(launches, monkeypatch, local_bytes):
    monkeypatch.setattr(hl.current_device(), "local_memory_size", local_bytes)
    host = np.random.default_rng(3).integers(0, 99, (40, 50)).astype(np.float32)
    x = xp.asarray(host)
    check(xp.sort(x), np.sort(host))
    check(x @ x.T, host @ host.T)
    check(xp.bincount(xp.asarray(host[0].astype(int))), np.bincount(host[0].astype(int)))
    assert max(local for _, local in launches) <= local_bytes
