"""Under `ulimit -v`, as on many clusters."""

import sys

import pytest

import highlevel as hl
from tests.high.kernels import needs
from tests.support import output_of

pytestmark = [pytest.mark.once, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]

START = """
import resource, time, numpy as np, highlevel as hl
def leave(mebibytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (mebibytes << 20), resource.RLIM_INFINITY))
def total(terms):
    source = "__kernel void k(__global int *a) { int x = *a; *a = x" + " + x" * (terms - 1) + "; }"
    return hl.load(source + f"__constant long uncached = {time.time_ns()};")([1]).a[0]
total(1)
"""


@pytest.fixture(autouse=True)
def _on_a_processor():
    needs("Portable" in hl.current_device().platform.name, "known need of address space")


def test_a_larger_limit_never_fails():
    script = START + "for room in (100, 390, 410, 515, 530, 700): leave(room); print(total(2))"
    assert output_of(script).split() == ["2"] * 6


@pytest.mark.slow
def test_an_expression_that_the_limit_leaves_no_stack_for():
    script = START + "leave(200)\ntry: total(50_000)\nexcept hl.DeviceError as error: print(error)\n"
    said, value = output_of(script + "leave(450); print(total(50_000))").splitlines()
    assert "ulimit" in said
    assert value == "50000"


def test_no_room_is_an_error_of_ours():
    script = """
pairs = np.broadcast_to(np.zeros(1, [("x", "f4"), ("y", "f4")]), 1 << 25)
function = hl.load("__kernel void k(__global float2 *a) {}")
leave(100)
for attempt in (lambda: function(pairs), lambda: hl.Memory.load(pairs, "Float[2]")):
    try: attempt()
    except hl.DeviceError as error: print("no room" in str(error))
"""
    assert output_of(START + script).split() == ["True", "True"]


@pytest.mark.slow
def test_the_same_for_a_limit_that_the_process_starts_with(tmp_path):
    script = """
        import resource, numpy, rawcl
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + ({} << 20),) * 2)
        import highlevel as hl
        print(hl.load("__kernel void k(__global int *a) {{ *a *= 2; }}")([3]).a[0])
    """
    needs("pyopencl" in hl.OpenCLLinkLibraryPath(), "known size")
    env = {"RAWCL_DRIVERS": hl.OpenCLLinkLibraryPath(), "POCL_MAX_PTHREAD_COUNT": 2}
    for room in (350, 400, 750, 800):
        assert output_of(script.format(room), env=env | {"POCL_CACHE_DIR": tmp_path / str(room)}) == "6\n", room
