"""Shared virtual memory."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rawcl import CL, CommandType, EventInfo, KernelArgInfo, KernelExecInfo, MapFlags, SvmMemoryFlags, check, view
from tests.raw.rig import eventually

DATA = np.arange(64, dtype=np.float32)


@pytest.fixture
def svm(cl):
    """Allocates SVM that holds a copy of an array."""
    cl.needs("clSVMAlloc", SvmCapabilities=True)
    addresses = []

    def allocate(data):
        addresses.append(CL.SVMAlloc(cl.context, SvmMemoryFlags.ReadWrite, data.nbytes, 0))
        with mapped(cl, addresses[-1], data) as array:
            array[:] = data
        return addresses[-1]

    yield allocate
    check(CL.Finish(cl.queue))
    for address in addresses:
        assert CL.SVMFree(cl.context, address) is None


@contextmanager
def mapped(cl, address, like=DATA):
    check(CL.EnqueueSvmMap(cl.queue, True, MapFlags.Read | MapFlags.Write, address, like.nbytes))
    yield np.frombuffer(view(address, like.nbytes), like.dtype)
    check(CL.EnqueueSVMUnmap(cl.queue, address))


def test_a_whole_program(cl, svm):
    kernel, address = cl.kernel(options="-cl-kernel-arg-info"), svm(DATA)
    index = {check(CL.GetKernelArgInfo(kernel, index, KernelArgInfo.Name)): index for index in range(2)}
    check(CL.SetKernelArgSVMPointer(kernel, index["a"], address))
    check(CL.SetKernelArg(kernel, index["factor"], np.float32(1.5)))
    check(CL.EnqueueNDRangeKernel(cl.queue, kernel, None, [len(DATA)]))
    with mapped(cl, address) as array:
        assert_array_equal(array, DATA * 1.5)


def test_a_failed_allocation_is_zero(cl, svm):
    assert CL.SVMAlloc(cl.context, SvmMemoryFlags.ReadWrite, 0, 0) == 0


def test_fill_and_copy(cl, svm):
    first, second, result = svm(DATA), svm(DATA), np.zeros_like(DATA)
    check(CL.EnqueueSvmMemoryFill(cl.queue, first, np.float32(7), 16))
    check(CL.EnqueueSvmMemoryCopy(cl.queue, False, second + 8, first, 24))
    check(CL.EnqueueSVMMemcpy(cl.queue, False, second + 128, -DATA[:2]))
    check(CL.EnqueueSVMMemcpy(cl.queue, True, result, second))
    expected = DATA.copy()
    expected[2:8], expected[32:34] = [7, 7, 7, 7, 4, 5], -DATA[:2]
    assert_array_equal(result, expected)


def test_memory_that_is_reached_through_a_pointer(cl, svm):
    inner = svm(DATA)
    outer = svm(np.array([inner], np.uint64))
    kernel = cl.kernel("__kernel void k(__global ulong *p) { ((__global float *)*p)[3] = -1; }", "k")
    check(CL.SetKernelArgSVMPointer(kernel, 0, outer))
    check(CL.SetKernelExecInfo(kernel, KernelExecInfo.SvmPtrs, [inner]))
    cl.launch(kernel, [1])
    with mapped(cl, inner) as array:
        assert list(array[2:5]) == [2, -1, 4]


def test_migration(cl, svm):
    cl.needs("clEnqueueSVMMigrateMem")
    address = svm(DATA)
    event = cl.own(CL.EnqueueSvmMigrateMemory(cl.queue, [address], [DATA.nbytes], 0, event=True))
    kinds = (CommandType.SvmMigrateMem, CommandType.MigrateMemObjects)
    assert check(CL.GetEventInfo(event, EventInfo.CommandType)) in kinds
    with mapped(cl, address) as array:
        assert_array_equal(array, DATA)


def test_enqueued_free(cl, svm):
    addresses, calls = [CL.SVMAlloc(cl.context, SvmMemoryFlags.ReadWrite, 64, 0) for _ in range(3)], []
    check(CL.EnqueueSVMFree(cl.queue, addresses[:1]))
    check(CL.EnqueueSVMFree(cl.queue, addresses[1:], lambda *arguments: calls.append(arguments)))
    check(CL.Finish(cl.queue))
    assert eventually(lambda: calls == [(cl.queue, addresses[1:])])
    for address in addresses[1:]:
        CL.SVMFree(cl.context, address)
