"""Launches that some drivers understate or mishandle."""

import numpy as np
import pytest

import highlevel as hl
from highlevel._driver import quirks
from rawcl import CLResultCode

from .kernels import needs, same

SIZES = """__kernel void sizes(__global int *a) {
    a[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_size(0) * get_local_size(1); }"""


@pytest.mark.parametrize("block", [(32, 16), (1024, 1)])
def test_the_devices_largest_blocks_run(block):
    needs(hl.current_device().max_work_group_size >= 1024, "work-groups of 1,024")
    result = hl.load(SIZES, block=block)(hl.out((16, 1024)), threads=(1024, 16)).a
    same(result, np.full((16, 1024), block[0] * block[1]))


def test_a_block_that_the_kernels_registers_do_not_allow():
    needs(quirks.understates_blocks(hl.current_device()), "blocks that only a launch shows to be too large")
    count = 200
    loads = "".join(f"float v{k} = a[(i + {k}) % 1024];" for k in range(count))
    steps = "".join(f"v{k} = v{k} * v{(k + 1) % count} + 1;" for k in range(count))
    heavy = hl.load(f"""__kernel void heavy(__global const float *a, __global float *b, int n) {{
        int i = get_global_id(0); {loads} for (int k = 0; k < n; k++) {{ {steps} }}
        b[i] = {"+".join(f"v{k}" for k in range(count))}; }}""")
    with pytest.raises(hl.ArgumentError, match="1024 threads"):
        heavy(np.ones(1024), hl.out(1024), 0, block=1024)
    same(heavy(np.ones(1024), hl.out(1024), 0, block=128).b, np.full(1024, count))


def test_a_buffer_after_an_svm_pointer(context):
    """The driver is given NVIDIA's fault: an argument that has had an SVM pointer takes no buffer again."""
    needs(context.device.supports_svm, "SVM")
    commands, had_pointer = context._runtime.commands, []
    set_pointer, set_buffer = commands.set_svm_argument, commands.set_argument

    def pointer(kernel, index, address):
        had_pointer.append((kernel, index))
        return set_pointer(kernel, index, address)

    def buffer(kernel, index, *rest):
        is_spoilt = any(one is kernel and at == index for one, at in had_pointer)
        return CLResultCode.InvalidKernelArgs if is_spoilt else set_buffer(kernel, index, *rest)

    commands.set_svm_argument, commands.set_argument = pointer, buffer
    add = hl.load("__kernel void add(__global const int *a, __global int *sum) { *sum += a ? *a : 1000; }")
    shared, total = hl.Memory.allocate(256, "i4", svm=True).set(range(256)), hl.Memory.allocate(1, "i4")
    inputs = [shared[128:], hl.Memory.load([7], "i4"), shared[3:], None, shared[5:], shared, shared[9:]]
    launch = add.bind(None, total, threads=1)
    for given in inputs:
        add(given, total, threads=1)
        launch.set(a=given)()
    add([20], total, threads=1)
    assert had_pointer and total.get()[0] == 2 * (128 + 7 + 3 + 1000 + 5 + 0 + 9) + 20
