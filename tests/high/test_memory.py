import gc

import numpy as np
import pytest
from hypothesis import given, strategies as st

import highlevel as hl
import rawcl
from highlevel import Memory
from rawcl import CL, c, check

from .kernels import ADD, copier, needs, same, simulated

pytestmark = pytest.mark.usefixtures("context")

INCREMENT = "__kernel void increment(__global int *a) { a[get_global_id(0)] += 1; }"


def statuses(memory):
    return memory.information["HostStatus"], memory.information["DeviceStatus"]


def test_memory_is_changed_on_the_device_and_returned():
    data = np.arange(4, dtype=np.float32)
    a, b = Memory.load(data), Memory.allocate(4, "f4")
    data[:] = -1  # The snapshot is taken already.
    assert hl.load(ADD)(a, b, 4).b is b
    same(np.asarray(b), range(4))
    b.get()[:] = 9
    same(b.get(), range(4))


def test_types_of_loaded_data():
    real = np.float64 if hl.current_device().supports_double else np.float32
    cases = [([1, 2], np.int64), ([[1.5]], real), ([True], np.int64), (np.ones(1, ">i2"), np.int16), (b"a", np.uint8)]
    cases += [([np.array([np.inf, 1], "f4")], np.float32), ([np.float64(1e20), 1], real)]
    for data, dtype in cases:
        assert Memory.load(data).dtype == dtype
    assert Memory.allocate((2, 5), "Float[3]").shape == (2, 5, 4)
    same(Memory.load([[1, 2, 3]], "Float[3]").get(), [[1, 2, 3, 0]])
    for data, dtype in (([1.5], int), (["a"], None), ([2**70], None), (np.zeros(1, "M8[s]"), None), ([1], "nothing")):
        with pytest.raises(hl.ArgumentError):
            Memory.load(data, dtype)


def test_statuses():
    memory, increment = Memory.load([1, 2], "i4"), hl.load(INCREMENT)
    assert statuses(memory) == ("Synchronized", "Uninitialized")
    copier("int")(memory, hl.out(2))
    assert statuses(memory) == ("Synchronized", "Synchronized")
    for synchronize in (memory.get, memory.copy_to_host, memory.get):
        increment(memory)
        assert statuses(memory) == ("Unsynchronized", "Synchronized")
        synchronize()
        assert statuses(memory) == ("Synchronized", "Synchronized")
    same(memory.get(), [4, 5])
    assert statuses(memory.set([7, 8])) == ("Synchronized", "Unsynchronized")
    assert statuses(memory.copy_to_device()) == ("Synchronized", "Synchronized")
    assert statuses(Memory.allocate(2, int)) == ("Uninitialized", "Uninitialized")
    information = memory.information
    assert (information["Type"], information["ByteCount"], information["Dimensions"]) == (np.int32, 8, (2,))
    assert information["Device"] is hl.current_device()


def test_a_pointer_that_is_not_const_makes_the_host_stale_whatever_types_says():
    memory = Memory.load([1], "i4")
    hl.load(INCREMENT, types=[("Integer32", "Input")])(memory)
    same(memory.get(), [2])


def test_a_copy_that_is_not_needed_is_not_made():
    increment = hl.load(INCREMENT)
    with hl.profile() as profile:
        memory = Memory.load([1], "i4").set([2])
        memory.get()
        assert not profile.records
        increment(memory.copy_to_device().copy_to_device())
        same(memory.copy_to_host().copy_to_host().get(), [3])
    assert [record.kind for record in profile.records] == ["upload", "kernel", "download"]


def test_bound_memory():
    data, increment = np.zeros(4, np.int32), hl.load(INCREMENT)
    memory = Memory.load(data, bind=True)
    same(increment(memory).a.get(), [1] * 4)
    assert not data.any()
    assert memory.copy_to_host() is memory
    same(data, [1] * 4)
    data[:] = 5
    same(increment(memory.copy_to_device()).a.get(), [6] * 4)
    memory.copy_to_host()
    data[:] = 0
    memory[2:].copy_to_host()
    same(data, [0, 0, 6, 6])
    memory.copy_to_host()
    same(data, [6] * 4)
    for unbindable, dtype in (([1], None), (data[::2], None), (data, "f4"), (np.broadcast_to(data, 4), None)):
        with pytest.raises(hl.ArgumentError, match="bind=True"):
            Memory.load(unbindable, dtype, bind=True)


def test_memory_is_never_converted():
    same(copier("float4")(Memory.load(np.arange(8, dtype="f4")), hl.out(8)).target, range(8))
    same(copier("float3")(Memory.load(np.ones((2, 4), "f4")), hl.out((2, 3))).target, np.ones((2, 3)))
    same(copier("float2")(Memory.load([1j], "c8"), hl.out(2)).target, [0, 1])
    pair = copier("pair", "typedef struct { char a; int b; } pair;")
    assert pair(Memory.load([(1, 2)], pair.arguments[0].dtype), hl.out(1)).target.tolist() == [(1, 2)]
    for function, memory in [
        (copier("float"), Memory.allocate(4, "i4")),
        (copier("float4"), Memory.allocate(6, "f4")),
        (copier("float3"), Memory.allocate((4, 3), "f4")),
        (pair, Memory.allocate(1, [("a", "i1"), ("b", "i4")])),
    ]:
        with pytest.raises(hl.ArgumentError, match=r"'source'.*never converted"):
            function(memory, None)


def test_views_share_their_memory():
    memory = Memory.allocate((4, 1024), "i4")
    hl.load(INCREMENT)(memory[1:3])
    memory[-1].view("u1").fill(1)
    expected = np.repeat([0, 1, 1, 0x01010101], 1024)
    same(memory.reshape(-1).get(), expected)
    same(memory.reshape((2, -1))[1:].get(), expected.reshape(2, -1)[1:])
    same(hl.load(INCREMENT)(memory[2:2]).a.get(), np.empty((0, 1024)))
    for wrong in (
        lambda: memory[::2],
        lambda: memory[0, 1],
        lambda: memory.reshape(5),
        lambda: memory[0][:3].view("i8"),
    ):
        with pytest.raises(hl.ArgumentError):
            wrong()
    assert len(list(memory)) == 4
    with pytest.raises(hl.ArgumentError, match="no row 4"):
        memory[4]


def test_a_view_that_is_not_aligned_has_no_handle():
    alignment = hl.current_device().information["MemBaseAddrAlign"] // 8
    view = Memory.load(np.arange(8, dtype="i4"))[1:]
    with pytest.raises(hl.ArgumentError, match=f"{alignment} bytes"):
        _ = view.handle
    same(view.get(), range(1, 8))


def test_any_sequence_of_operations_acts_as_on_an_array():
    increment = hl.load(INCREMENT, block=1)
    operations = st.sampled_from(["set", "fill", "copy", "call", "bound", "get", "to_host", "to_device"])

    @given(st.lists(st.tuples(operations, st.integers(0, 6), st.integers(0, 6), st.integers(0, 6)), max_size=12))
    def check_sequence(steps):
        model, memory = np.zeros(6, np.int32), Memory.allocate(6, "i4")
        launch = increment.bind(memory)
        for operation, start, stop, value in steps:
            rows = slice(start, stop) if value else slice(None)
            view, size = memory[rows], len(model[rows])
            if operation == "set":
                model[rows] = np.arange(size) + value
                view.set(model[rows])
            elif operation == "fill":
                model[rows] = value
                view.fill(value)
            elif operation == "copy":
                model[rows] = model[:size].copy()
                view.set(memory[:size])
            elif operation in ("call", "bound"):
                model += 1
                increment(memory) if operation == "call" else launch()
            elif operation == "get":
                same(view.get(), model[rows])
            else:
                getattr(view, f"copy_{operation}")()
        same(memory.get(), model)

    check_sequence()


def test_fill_and_set():
    same(Memory.allocate((5, 3), "i2").fill([1, 2, 3]).get(), [[1, 2, 3]] * 5)
    same(Memory.allocate(2, "c16").fill(1 + 2j).get(), [1 + 2j] * 2)
    assert Memory.allocate(2, [("a", "i1"), ("b", "i2")]).fill((1, 2)).get().tolist() == [(1, 2)] * 2
    memory = Memory.load([1, 2], "i4")
    for wrong in (0.5, [1, 2, 3], [[1], [2, 3]], None):
        with pytest.raises(hl.ArgumentError):
            memory.fill(wrong)
    for wrong in ([1], [1, 0.5], Memory.allocate(2, "f4"), Memory.allocate(3, "i4")):
        with pytest.raises(hl.ArgumentError):
            memory.set(wrong)
    same(memory.get(), [1, 2])


@pytest.mark.parametrize("size", [(1 << 19) - 1, (1 << 19) + 2, (1 << 22) + 2, 5 * (1 << 20) + 1])
def test_large_memory_goes_and_returns_whole(size):
    data = np.arange(size, dtype=np.int32)
    memory = hl.load(INCREMENT)(Memory.load(data), threads=1).a
    data[0] += 1
    same(memory.get(), data)
    same(memory[3:].set(data[:-3]).get(), data[:-3])


@pytest.mark.slow
@pytest.mark.once
def test_a_buffer_over_two_gibibytes():
    size = (1 << 31) + 4096
    needs(hl.current_device().max_allocation_size >= size and not simulated(), "room for it")
    last = hl.load("__kernel void k(__global uchar *a, ulong i) { a[i] = 7; }")
    same(last(Memory.allocate(size, "u1"), size - 1, threads=1).a[-2:].get(), [0, 7])


def test_too_large():
    limit = hl.current_device().max_allocation_size
    for make in (
        lambda: Memory.allocate(limit + 1, "u1"),
        lambda: Memory.load(np.broadcast_to(np.uint8(0), limit + 1)),
    ):
        with pytest.raises(hl.DeviceError, match=f"{limit + 1} bytes.* {limit}"):
            make()


def test_unloaded_memory():
    increment = hl.load(INCREMENT)
    with Memory.allocate(2048, "i4") as memory:
        view, launch = memory[1024:], increment.bind(memory)
        memory[:1].unload()
        increment(view)
        increment(memory)
    for use in (memory.get, view.get, launch, lambda: increment(memory), lambda: memory.fill(0), lambda: memory.handle):
        with pytest.raises(hl.UnloadedError, match="unloaded"):
            use()
    memory.unload()


def test_memory_dropped_after_a_call_that_did_not_wait():
    add, total = hl.load(ADD), Memory.allocate(256, "f4")
    for value in range(50):
        add(Memory.load(np.full(256, value, "f4")), total, 256)
        gc.collect(0)
    same(total.get(), np.full(256, sum(range(50))))


def test_memory_of_another_context():
    with hl.Context(hl.current_device()) as other:
        foreign = Memory.load([5], "i4")
        with pytest.raises(hl.ArgumentError, match="another context"):
            hl.load(INCREMENT, device=other.device)(foreign)
        same(Memory.allocate(1, "i4", device=other.device).set(foreign).get(), [5])


def test_handles_are_lent_and_adopted(context):
    memory = Memory.load([1, 2], "i4")
    adopted = Memory.from_handle(int(memory.handle), 2, "i4", context)
    assert check(CL.GetMemObjectInfo(memory.handle, c.CL_MEM_REFERENCE_COUNT)) >= 2
    same(memory.get(), [1, 2])
    hl.load(INCREMENT)(adopted)
    adopted.unload()
    same(memory.get(), [2, 3])
    check(CL.EnqueueWriteBuffer(context.queue, memory, True, 0, np.array([8, 9], np.int32)))
    same(memory.get(), [8, 9])
    for address, shape in ((memory.handle, 3), (0, 1), (rawcl.CLBuffer(), 1), ("a", 1)):
        with pytest.raises(hl.ArgumentError):
            Memory.from_handle(address, shape, "i4", context)


def test_svm_keeps_pointers_from_kernel_to_kernel():
    if not hl.current_device().supports_svm:
        with pytest.raises(hl.DeviceError, match="SVM"):
            Memory.allocate(4, "u8", svm=True)
        return
    program = hl.Program(
        """__kernel void link(__global ulong *a) { a[0] = (ulong)(a + 2); }
        __kernel void follow(__global ulong *a) { a[1] += *(__global ulong *)a[0]; }"""
    )
    memory = Memory.allocate(3, "u8", svm=True).set([0, 1, 41])
    program["link"](memory, threads=1)
    address = check(CL.GetMemObjectInfo(memory.handle, c.CL_MEM_HOST_PTR))
    assert program["follow"](memory, threads=1).a.get().tolist() == [address + 16, 42, 41]
