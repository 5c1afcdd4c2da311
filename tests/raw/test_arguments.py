"""What cannot be passed safely raises, and the driver is not called."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

import rawcl
from rawcl import CL, CLBuffer, CLCommandQueue, CLContext, CLEvent, CLKernel, CLProgram, CLResultCode, MemoryFlags, c

pytestmark = pytest.mark.once

FROZEN = np.frombuffer(bytes(64), np.uint8)
OBJECTS = np.array([None, None])

CASES = [
    ("Finish(context)", TypeError, "Finish: command_queue must be a CLCommandQueue, not CLContext"),
    ("Finish(int(queue))", TypeError, "must be a CLCommandQueue, not int"),
    ("WaitForEvents(event)", TypeError, "event_list must be a sequence"),
    ("WaitForEvents([event, queue])", TypeError, "each of event_list must be a CLEvent"),
    ("CreateBuffer(context, 0, 1.5)", TypeError, "size must be a buffer object"),
    ("CreateBuffer(context, 0, -1)", OverflowError, "size must be from 0 to"),
    ("CreateBuffer(context, 1 << 64, 8)", OverflowError, "flags must be from 0 to"),
    ("CreateBuffer(context, 'ReadOnly', 8)", TypeError, "flags must be an integer, not str"),
    ("CreateBuffer(context, MemoryFlags.CopyHostPtr, 65, FROZEN)", ValueError, "has 64 bytes.*needs 65"),
    ("CreateBuffer(context, MemoryFlags.CopyHostPtr, [1, 2])", TypeError, "must be a buffer object"),
    ("CreateBuffer(context, MemoryFlags.CopyHostPtr, OBJECTS)", TypeError, "without Python objects"),
    ("CreateBuffer(context, MemoryFlags.UseHostPtr, FROZEN)", ValueError, "read-only"),
    ("CreateKernel(program, 'a\\0b')", ValueError, "NUL"),
    ("CreateKernel(program, None)", TypeError, "kernel_name must be str or bytes"),
    ("CreateProgramWithSource(context, ['a', 3])", TypeError, "each of strings"),
    ("CreateProgramWithBinary(context, [], [b'x'])", ValueError, "1 items for 0 devices"),
    ("CreateContext([1.5], [])", TypeError, "each of properties"),
    ("CreateImage(context, 0, (1, 2), None)", TypeError, "image_format must be an ImageFormat"),
    ("CompileProgram(program, None, None, [program])", ValueError, "header_include_names has 0 items, and needs 1"),
    ("BuildProgram(program, None, None, 5)", TypeError, "pfn_notify must be callable"),
    ("SetKernelArg(kernel, 0, 5)", TypeError, "must be typed"),
    ("SetKernelArg(kernel, 0, 2.5)", TypeError, "must be typed"),
    ("SetKernelArg(kernel, 0, True)", TypeError, "must be typed"),
    ("SetKernelArg(kernel, 0, 5, size=4)", TypeError, "must be typed"),
    ("SetKernelArg(kernel, 0, 100_000, size=4)", TypeError, "must be typed"),
    ("SetKernelArg(kernel, 1 << 32, buffer)", OverflowError, "arg_index must be from 0 to 4294967295"),
    ("SetKernelArg(kernel, 0, np.int32(1), size=8)", ValueError, "has 4 bytes"),
    ("SetKernelArgSVMPointer(kernel, 0, FROZEN)", TypeError, "must be an address"),
    ("SetUserEventStatus(event, 1 << 31)", OverflowError, "execution_status"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, FROZEN)", ValueError, "ptr is read-only"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, np.zeros(8)[::2])", ValueError, "not C-contiguous"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, np.zeros((2, 3)).T)", ValueError, "not C-contiguous"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, bytearray(4), size=5)", ValueError, "has 4 bytes"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, 1 << 20)", TypeError, "needs its size"),
    ("EnqueueWriteBuffer(queue, buffer, True, 0, ctypes.c_char_p(b'text'))", TypeError, "needs its size"),
    ("EnqueueReadBuffer(queue, buffer, True, 0, 16, size=4)", ValueError, "not an address"),
    ("EnqueueReadBuffer(queue, buffer, 'no', 0, bytearray(4))", TypeError, "blocking_read"),
    (
        "EnqueueWriteBufferRect(queue, buffer, True, (0, 0, 0), (1, 0, 0), (8, 4, 2), 0, 0, 0, 0, FROZEN)",
        ValueError,
        "has 64 bytes.*needs 65",
    ),
    ("EnqueueCopyImage(queue, buffer, buffer, (0, 0), (0, 0, 0), (1, 1, 1))", ValueError, "src_origin has 2 items"),
    ("EnqueueNDRangeKernel(queue, kernel, None, [8, 8], [4])", ValueError, "local_work_size has 1 items, and needs 2"),
    ("EnqueueNDRangeKernel(queue, kernel, None, [8.0])", TypeError, "each of global_work_size must be an integer"),
    ("EnqueueNDRangeKernel(queue, kernel, None, [-8])", OverflowError, "global_work_size"),
    ("EnqueueNDRangeKernel(queue, kernel, None, 8)", TypeError, "global_work_size must be a sequence"),
    ("EnqueueSVMMemcpy(queue, True, bytearray(8), FROZEN)", ValueError, "dst_ptr has 8 bytes"),
    ("EnqueueSVMMemcpy(queue, True, 1 << 20, 1 << 21)", TypeError, "needs its size"),
    ("EnqueueNativeKernel(queue, print, bytes(12), [buffer], [8])", ValueError, "within the 12 bytes"),
]


@pytest.fixture
def scene(make_recorder):
    recorder = make_recorder()
    kinds = {"context": CLContext, "queue": CLCommandQueue, "buffer": CLBuffer, "kernel": CLKernel}
    handles = {name: kind(recorder.new()) for name, kind in {**kinds, "program": CLProgram, "event": CLEvent}.items()}
    return SimpleNamespace(recorder=recorder, CL=rawcl.load(recorder.path).CL, **handles)


@pytest.mark.parametrize(("call", "error", "message"), CASES, ids=[case[0] for case in CASES])
def test_refused(scene, call, error, message):
    with pytest.raises(error, match=message):
        eval(f"CL.{call}", globals() | vars(scene))
    assert scene.recorder.calls == []


def test_a_read_only_array_may_back_a_read_only_buffer(scene):
    scene.CL.CreateBuffer(scene.context, MemoryFlags.UseHostPtr | MemoryFlags.ReadOnly, FROZEN)
    assert scene.recorder.calls[0][1][2:4] == [64, FROZEN.ctypes.data]


def test_objects_that_stand_for_a_handle(scene):
    queue, buffer = SimpleNamespace(_as_parameter_=scene.queue), SimpleNamespace(_as_parameter_=scene.buffer)
    values = []
    scene.recorder.respond = lambda name, arguments: values.append(ctypes.string_at(arguments[3], arguments[2])) or 0
    assert scene.CL.SetKernelArg(scene.kernel, 0, buffer) == 0
    scene.recorder.respond = None
    assert values == [bytes(scene.buffer)]
    assert scene.CL.Finish(queue) == 0
    assert scene.recorder.calls == [("clFinish", [int(scene.queue)])]


def test_numpy_and_ctypes_numbers(scene):
    scene.CL.EnqueueMapBuffer(scene.queue, scene.buffer, np.True_, np.uint8(3), ctypes.c_size_t(5), np.int64(1 << 40))
    assert scene.recorder.calls[0][1][2:6] == [1, 3, 5, 1 << 40]


def test_null_handles_and_empty_lists_are_codes(scene):
    assert CL.Finish(None) is CLResultCode.InvalidCommandQueue
    assert c.clFinish(None) == c.clFinish(c.cl_command_queue()) == c.clFinish(0) == c.CL_INVALID_COMMAND_QUEUE
    error = c.cl_int()
    assert not c.clCreateBuffer(None, 0, 8, None, ctypes.byref(error))
    assert error.value == c.CL_INVALID_CONTEXT
    assert CL.WaitForEvents([]) is CLResultCode.InvalidValue
    assert CL.WaitForEvents([CLEvent()]) is CLResultCode.InvalidEvent
    assert CL.CreateContext(None, []) == (CLResultCode.InvalidValue, None)
    assert CL.EnqueueMarkerWithWaitList(scene.queue, [None]) is CLResultCode.InvalidEventWaitList
    assert CL.EnqueueReadBuffer(scene.queue, scene.buffer, True, 0, None, size=4) is CLResultCode.InvalidValue
    assert scene.recorder.calls == []


def test_view():
    data = np.arange(4, dtype=np.uint8)
    rawcl.view(data.ctypes.data + 1, 2)[:] = b"\7\7"
    assert list(data) == [0, 7, 7, 3]
    assert len(rawcl.view(0, 0)) == 0
    for address, size in [(0, 4), (data.ctypes.data, -1)]:
        with pytest.raises(ValueError, match="view"):
            rawcl.view(address, size)
