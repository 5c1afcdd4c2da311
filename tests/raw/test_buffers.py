"""Buffers, and the host data that goes in and out of them."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rawcl import (
    CL,
    BufferCreateType,
    CLBuffer,
    CLResultCode,
    CommandType,
    DeviceInfo,
    EventInfo,
    MapFlags,
    MemoryFlags,
    MemoryMigrationFlags,
    MemoryObjectInfo,
    MemoryObjectType,
    PipeInfo,
    c,
    check,
    view,
)
from tests.raw.rig import eventually

DATA = np.arange(1024, dtype=np.int32)
BOX = np.arange(4 * 6 * 8, dtype=np.uint8).reshape(4, 6, 8)


@pytest.mark.parametrize("size", [64, np.int64(64), np.uint8(64)], ids=repr)
def test_an_integer_is_a_size(cl, size):
    buffer = cl.own(CL.CreateBuffer(cl.context, MemoryFlags.ReadOnly, size))
    assert type(buffer) is CLBuffer
    assert check(CL.GetMemObjectInfo(buffer, MemoryObjectInfo.Size)) == 64
    assert check(CL.GetMemObjectInfo(buffer, MemoryObjectInfo.Type)) is MemoryObjectType.Buffer
    assert check(CL.GetMemObjectInfo(buffer, MemoryObjectInfo.Flags)) is MemoryFlags.ReadOnly


@pytest.mark.parametrize(
    "data",
    [b"abcd", bytearray(b"abcd"), array.array("h", [1, 2]), (ctypes.c_int * 2)(1, 2), BOX, np.float32(2)],
    ids=lambda data: type(data).__name__,
)
def test_any_buffer_object_is_data(cl, data):
    expected = memoryview(data).tobytes()
    result = bytearray(len(expected))
    check(CL.EnqueueReadBuffer(cl.queue, cl.buffer(data), True, 0, result))
    assert result == expected


def test_size_and_data(cl):
    buffer = cl.own(CL.CreateBuffer(cl.context, MemoryFlags.CopyHostPtr, 16, DATA))
    assert check(CL.GetMemObjectInfo(buffer, MemoryObjectInfo.Size)) == 16
    assert_array_equal(cl.read(buffer, DATA[:4]), DATA[:4])


def test_buffer_with_properties(cl):
    cl.needs("clCreateBufferWithProperties")
    buffer = cl.own(CL.CreateBufferWithProperties(cl.context, None, MemoryFlags.CopyHostPtr, DATA))
    assert_array_equal(cl.read(buffer, DATA), DATA)


def test_what_the_driver_refuses_is_a_code(cl):
    assert CL.CreateBuffer(cl.context, 0, 0) == (CLResultCode.InvalidBufferSize, None)
    result = CL.EnqueueReadBuffer(cl.queue, cl.buffer(DATA), True, 4, DATA.copy(), event=True)
    assert result == (CLResultCode.InvalidValue, None)


def test_write_and_read_at_offsets_and_by_address(cl):
    buffer, result = cl.buffer(DATA), np.zeros(4, np.int32)
    patch = np.array([-1, -2], np.int32)
    check(CL.EnqueueWriteBuffer(cl.queue, buffer, True, 8, patch.ctypes.data, size=8))
    check(CL.EnqueueReadBuffer(cl.queue, buffer, True, 4, result, size=12))
    assert_array_equal(result, [1, -1, -2, 0])


def test_fill_and_copy(cl):
    source, target, expected = cl.buffer(DATA), cl.buffer(DATA), DATA.copy()
    check(CL.EnqueueFillBuffer(cl.queue, target, np.array([7, 9], np.int32), 8, 16))
    check(CL.EnqueueCopyBuffer(cl.queue, source, target, 400, 40, 12))
    expected[2:6], expected[10:13] = [7, 9, 7, 9], DATA[100:103]
    assert_array_equal(cl.read(target, DATA), expected)


def test_rectangles(cl):
    buffer, other, part = cl.buffer(BOX), cl.buffer(np.zeros_like(BOX)), np.zeros((2, 4, 5), np.uint8)
    check(CL.EnqueueReadBufferRect(cl.queue, buffer, True, (1, 2, 1), (2, 1, 0), (3, 3, 2), 8, 48, 5, 20, part))
    assert_array_equal(part[:, 1:, 2:], BOX[1:3, 2:5, 1:4])

    expected = np.zeros_like(BOX)
    check(CL.EnqueueWriteBufferRect(cl.queue, other, True, (0, 1, 2), (0, 0, 0), (5, 4, 2), 8, 48, 0, 0, part))
    check(CL.EnqueueCopyBufferRect(cl.queue, buffer, other, (1, 1, 3), (6, 0, 0), (2, 3, 1), 8, 48, 8, 48))
    expected[2:, 1:5, :5], expected[0, :3, 6:] = part, BOX[3, 1:4, 1:3]
    assert_array_equal(cl.read(other, BOX), expected)


def test_map_and_unmap(cl):
    buffer, expected = cl.buffer(DATA), DATA.copy()
    address = check(CL.EnqueueMapBuffer(cl.queue, buffer, True, MapFlags.Read | MapFlags.Write, 16, 32))
    mapped = np.frombuffer(view(address, 32), np.int32)
    assert_array_equal(mapped, DATA[4:12])
    mapped[:] = expected[4:12] = -1
    check(CL.EnqueueUnmapMemoryObject(cl.queue, buffer, address))
    assert_array_equal(cl.read(buffer, DATA), expected)


def test_sub_buffer(cl):
    start, parent = cl.info(DeviceInfo.MemBaseAddrAlign) // 8, cl.buffer(DATA)
    for region in [(start, 64), c.cl_buffer_region(origin=start, size=64)]:
        part = cl.own(CL.CreateSubBuffer(parent, 0, BufferCreateType.Region, region))
        assert check(CL.GetMemObjectInfo(part, MemoryObjectInfo.AssociatedMemobject)) == parent
        assert_array_equal(cl.read(part, DATA[:16]), DATA[start // 4 :][:16])


def test_migration_keeps_the_contents(cl):
    buffer = cl.buffer(DATA)
    event = cl.own(CL.EnqueueMigrateMemoryObjects(cl.queue, [buffer], MemoryMigrationFlags.Host, event=True))
    assert check(CL.GetEventInfo(event, EventInfo.CommandType)) is CommandType.MigrateMemObjects
    assert_array_equal(cl.read(buffer, DATA), DATA)


def test_destructor_callback(cl):
    buffer, destroyed = check(CL.CreateBuffer(cl.context, 0, 8)), []
    check(CL.SetMemoryObjectDestructorCallback(buffer, destroyed.append))
    assert destroyed == []
    check(CL.ReleaseMemoryObject(buffer))
    assert eventually(lambda: destroyed == [buffer])


def test_used_host_data_lives_as_long_as_its_buffer(cl):
    data = DATA.copy()
    watched, address = weakref.ref(data), data.ctypes.data
    buffer = check(CL.CreateBuffer(cl.context, MemoryFlags.UseHostPtr, data))
    del data
    gc.collect()
    assert watched() is not None
    assert check(CL.GetMemObjectInfo(buffer, MemoryObjectInfo.HostPtr)) == address
    assert_array_equal(cl.read(buffer, DATA), DATA)
    check(CL.ReleaseMemObject(buffer))
    assert eventually(lambda: watched() is None)


@pytest.mark.parametrize("event", [False, True])
def test_the_data_of_a_transfer_lives_until_it_ends(cl, event):
    buffer, gate, data = cl.buffer(np.zeros_like(DATA)), cl.own(CL.CreateUserEvent(cl.context)), DATA.copy()
    watched = weakref.ref(data)
    written = check(CL.EnqueueWriteBuffer(cl.queue, buffer, False, 0, data, [gate], event=event))
    if event:
        check(CL.ReleaseEvent(written))
    del data
    gc.collect()
    alive = watched() is not None
    check(CL.SetUserEventStatus(gate, 0))
    check(CL.Finish(cl.queue))
    assert alive
    assert watched() is None
    assert_array_equal(cl.read(buffer, DATA), DATA)


def test_pipe(cl):
    cl.needs("clCreatePipe", PipeSupport=True)
    pipe = cl.own(CL.CreatePipe(cl.context, 0, 4, 16))
    assert check(CL.GetPipeInfo(pipe, PipeInfo.PacketSize)) == 4
    assert check(CL.GetPipeInfo(pipe, PipeInfo.MaxPackets)) == 16
    source = """
        __kernel void put(write_only pipe int p) { int n = 1 + get_global_id(0); write_pipe(p, &n); }
        __kernel void take(read_only pipe int p, __global int *out) { read_pipe(p, out + get_global_id(0)); }
    """
    program, out = cl.program(source, "-cl-std=CL2.0"), cl.buffer(DATA[:8])
    cl.launch(cl.own(CL.CreateKernel(program, "put")), [8], pipe)
    cl.launch(cl.own(CL.CreateKernel(program, "take")), [8], pipe, out)
    assert sorted(cl.read(out, DATA[:8])) == list(range(1, 9))
