import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import highlevel as hl
from tests.ecosystem.common import AXPY, extra

X = np.arange(1024, dtype=np.float32)


@pytest.fixture(scope="module")
def cl(tmp_path_factory):
    """PyOpenCL, whose own loader has found the current driver. With an ICD 2 driver it would crash otherwise."""
    extra("pyopencl.array")  # The PoCL wheel alone makes an empty `pyopencl`.
    pyopencl, vendors = extra("pyopencl"), tmp_path_factory.mktemp("vendors")
    (vendors / "current.icd").write_text(hl.OpenCLLinkLibraryPath() + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(vendors))
        found = [platform.int_ptr for platform in pyopencl.get_platforms()]
    if int(hl.current_device().platform.handle) not in found:
        pytest.skip("PyOpenCL had searched for drivers already, and did not find this one")
    return pyopencl


@pytest.fixture
def queue(cl):
    """PyOpenCL's own context and queue, on the current device."""
    context = cl.Context([cl.Device.from_int_ptr(int(hl.current_device().handle))])
    yield cl.CommandQueue(context)  # Intel's driver disowns a context that only its queue holds.


@pytest.fixture
def adopted(queue):
    with hl.Context.from_handles(queue.context, queue) as context:
        yield context


def adopt(array, context):
    return hl.Memory.from_handle(array.data, array.shape, array.dtype, context)


def test_our_kernel_on_its_arrays(cl, queue, adopted):
    x, y = cl.array.to_device(queue, X), cl.array.to_device(queue, X)
    ours = adopt(x, adopted), adopt(y, adopted)
    assert [int(memory.handle) for memory in ours] == [x.data.int_ptr, y.data.int_ptr]
    axpy = hl.load(AXPY)
    for turn in (1, 2):  # Neither side may keep a stale copy of what the other has changed.
        y.set(X * turn)
        assert_array_equal(ours[1].get(), X * turn)
        axpy(2, *ours)
        assert_array_equal(y.get(), X * (turn + 2))
    ours[1].set(-X)
    assert_array_equal(y.get(), -X)


@pytest.mark.filterwarnings("ignore:Non-empty compiler output")
def test_its_kernel_on_our_memory(cl, context):
    queue = cl.CommandQueue.from_int_ptr(int(context.queue))
    assert queue.context.int_ptr == int(context.handle)
    x, y = hl.Memory.load(X), hl.Memory.allocate(X.shape, X.dtype)
    buffers = [cl.Buffer.from_int_ptr(int(memory.handle)) for memory in (x, y)]
    theirs, ours = cl.Program(queue.context, AXPY).build(cache_dir=False).axpy, hl.load(AXPY)
    for turn in (1, 2):
        ours(1, x, y)
        assert_array_equal(y.get(), (3 * turn - 2) * X)
        theirs(queue, X.shape, None, np.float32(2), *buffers)
        assert_array_equal(y.get(), 3 * turn * X)


def test_a_slice_of_its_array_is_a_view_of_the_whole(cl, queue, adopted):
    whole = cl.array.to_device(queue, X)
    hl.load(AXPY)(1, X[512:], adopt(whole, adopted)[512:])
    assert_array_equal(whole.get(), np.concatenate([X[:512], 2 * X[512:]]))


def test_only_our_own_references_are_released(cl, queue):
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=X)
    before = buffer.reference_count, queue.reference_count, queue.context.reference_count
    with hl.Context.from_handles(queue.context.int_ptr, queue.int_ptr) as context:
        memory = hl.Memory.from_handle(buffer.int_ptr, X.shape, X.dtype, context)
        assert buffer.reference_count == before[0] + 1
    assert "unloaded" in repr(memory)
    assert (buffer.reference_count, queue.reference_count, queue.context.reference_count) == before
    assert_array_equal(cl.array.Array(queue, X.shape, X.dtype, data=buffer).get(), X)


def test_adopted_memory_outlives_its_maker(cl, queue, adopted):
    memory = adopt(cl.array.to_device(queue, X), adopted)
    gc.collect()
    assert_array_equal(hl.load(AXPY)(1, X, memory).y.get(), 2 * X)


def test_mistakes_are_named(cl, queue, adopted):
    array = cl.array.to_device(queue, X)
    with pytest.raises(hl.ArgumentError, match="from_handle"):
        hl.load(AXPY)(1, array, X)
    with pytest.raises(hl.ArgumentError, match="8192 bytes, and the buffer has 4096"):
        hl.Memory.from_handle(array.data, X.shape, np.int64, adopted)
    with pytest.raises(hl.ArgumentError, match="OpenCL handle"):
        hl.Memory.from_handle(array, X.shape, X.dtype, adopted)
    with pytest.raises(hl.ArgumentError, match="another context"):
        adopt(array, hl.Context())
    with pytest.raises(hl.ArgumentError, match="another context"):
        hl.Context.from_handles(hl.Context(), queue)


def test_an_out_of_order_queue_is_refused(cl, queue):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not queue.device.queue_properties & unordered:
        pytest.skip("this device has no out-of-order queues")
    with pytest.raises(hl.ArgumentError, match="out-of-order"):
        hl.Context.from_handles(queue.context, cl.CommandQueue(queue.context, properties=unordered))
