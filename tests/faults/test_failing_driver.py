import pytest

import highlevel as hl
from tests.support import ROOT, run_command

pytestmark = pytest.mark.once


@pytest.mark.slow("*-1-clEnqueue*", "futures-*", "load-*", "replay_*", "streams-*")
@pytest.mark.parametrize(
    ("scenario", "staged", "reached"),
    [
        ("load", None, "clBuildProgram clCreateKernel clGetKernelArgInfo clGetKernelWorkGroupInfo"),
        ("call_on_arrays", None, "clCreateBuffer clSetKernelArg clEnqueueNDRangeKernel clFlush"),
        ("call_on_arrays", "1", "clEnqueueMapBuffer clEnqueueWriteBuffer clEnqueueReadBuffer"),
        ("call_on_memory", None, "clCreateSubBuffer clEnqueueFillBuffer clGetEventProfilingInfo"),
        ("transfer", None, "clEnqueueCopyBuffer clEnqueueReadBuffer clCreateImage clEnqueueCopyImage"),
        ("transfer", "1", "clEnqueueMapBuffer clEnqueueWriteBuffer"),
        ("transfer_in_chunks", "1", "clEnqueueMapBuffer clEnqueueWriteBuffer clEnqueueReadBuffer clWaitForEvents"),
        ("streams", None, "clCreateCommandQueue clEnqueueBarrierWithWaitList clEnqueueCopyBuffer"),
        ("futures", None, "clEnqueueNDRangeKernel clEnqueueReadBuffer"),
        ("futures", "1", "clEnqueueWriteBuffer clEnqueueCopyBuffer"),
        ("replay_under_a_profile", None, "clCreateKernel clGetEventProfilingInfo"),
        ("releases_wait_for_idleness", "1", "clReleaseMemObject"),
        ("wrapped_arrays_are_released_before_the_call_returns", None, "clReleaseMemObject"),
        ("a_fault_is_explained", None, "clGetEventInfo clBuildProgram"),
        ("pools_are_given_up", "1", "clCreateBuffer"),
    ],
)
def test_a_failure_is_an_error_that_leaks_and_spoils_nothing(scenario, staged, reached):
    if "libOpenCL" in hl.OpenCLLinkLibraryPath():
        pytest.skip("a loader does not take every call through the driver's table: name the driver in RAWCL_DRIVERS")
    device = hl.current_device()
    if scenario.startswith("wrapped") and device.type != "CPU":
        pytest.skip("a discrete GPU wraps no array")
    place = f"{hl.platforms().index(device.platform)}:{device.platform.devices.index(device)}"
    env = {"_HIGHLEVEL_STAGE": staged, "HIGHLEVEL_DEVICE": place}
    done = run_command(ROOT / "tests/faults/failing_driver.py", scenario, env=env, timeout=280)
    assert (done.returncode, done.stderr) == (0, "")
    assert set(reached.split()) <= set(done.stdout.split())
