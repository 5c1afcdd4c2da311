import pytest

import highlevel as hl
from tests.support import ROOT, run_command

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("scenario", "staged", "reached"),
    [
        ("load", None, "clBuildProgram clCreateKernel clGetKernelArgInfo clGetKernelWorkGroupInfo"),
        ("call_on_arrays", None, "clCreateBuffer clSetKernelArg clEnqueueNDRangeKernel clFlush"),
        ("call_on_arrays", "1", "clEnqueueMapBuffer clEnqueueWriteBuffer clEnqueueReadBuffer"),
        ("call_on_memory", None, "clCreateSubBuffer clEnqueueFillBuffer clGetEventProfilingInfo"),
        ("transfer", None, "clEnqueueCopyBuffer clEnqueueReadBuffer clCreateImage clEnqueueCopyImage"),
        ("transfer", "1", "clEnqueueMapBuffer clEnqueueWriteBuffer"),
        ("pools_are_given_up", "1", "clCreateBuffer"),
    ],
)
def test_a_failure_is_an_error_that_leaks_and_spoils_nothing(scenario, staged, reached):
    if "libOpenCL" in hl.OpenCLLinkLibraryPath():
        pytest.skip("a loader does not take every call through the driver's table: name the driver in RAWCL_DRIVERS")
    done = run_command(ROOT / "tests/faults/failing_driver.py", scenario, env={"_HIGHLEVEL_STAGE": staged}, timeout=280)
    assert (done.returncode, done.stderr) == (0, "")
    assert set(reached.split()) <= set(done.stdout.split())
