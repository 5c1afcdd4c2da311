"""A context and a queue on one platform, with the chores that the tests share."""

import textwrap
import time

import numpy as np
import pytest

import rawcl
from rawcl import CL, DeviceInfo, DeviceType, MemoryFlags, PlatformInfo, check
from tests.support import run_python

SCALE = "__kernel void scale(__global float *a, float factor) { a[get_global_id(0)] *= factor; }"

_RELEASES = {
    rawcl.CLCommandQueue: CL.ReleaseCommandQueue,
    rawcl.CLContext: CL.ReleaseContext,
    rawcl.CLDevice: CL.ReleaseDevice,
    rawcl.CLEvent: CL.ReleaseEvent,
    rawcl.CLKernel: CL.ReleaseKernel,
    rawcl.CLMemoryObject: CL.ReleaseMemObject,
    rawcl.CLProgram: CL.ReleaseProgram,
    rawcl.CLSampler: CL.ReleaseSampler,
    rawcl.CLCommandBufferKhr: CL.ReleaseCommandBufferKHR,
}


def platforms():
    return CL.GetPlatformIds()[1] or []


def label(platform):
    """A short name for a driver, such as "PoCL 3.0"."""
    name = check(CL.GetPlatformInfo(platform, PlatformInfo.Name))
    device = check(CL.GetDeviceIds(platform, DeviceType.All))[0]
    version = check(CL.GetDeviceInfo(device, DeviceInfo.DriverVersion))
    version = next(word for word in version.split() if word[0].isdigit())
    short = "PoCL" if name.startswith("Portable") else name.split()[0].removesuffix("(R)")
    return f"{short} {'.'.join(version.split('-')[0].split('.')[:2])}"


def eventually(condition):
    """Wait for something that a driver's thread does."""
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


class Rig:
    def __init__(self, platform, context=None):
        self.platform = platform
        self.device = check(CL.GetDeviceIds(platform, DeviceType.All))[0]
        self.context = context or check(CL.CreateContext(None, [self.device]))
        self._owned = []
        self.queue = self.own(CL.CreateCommandQueue(self.context, self.device, 0))

    def close(self):
        check(CL.Finish(self.queue))
        for handle in reversed(self._owned):
            check(next(release for kind, release in _RELEASES.items() if isinstance(handle, kind))(handle))

    def own(self, result):
        """The handle in a result, to be released when the test ends."""
        self._owned.append(check(result))
        return self._owned[-1]

    def info(self, query):
        """A device's reply, or None if it does not know the query."""
        return CL.GetDeviceInfo(self.device, query)[1]

    def needs(self, *commands, extension=None, **queries):
        for command in commands:
            if not rawcl.supports(self.platform, command):
                pytest.skip(f"the driver has no {command}")
        if extension and extension not in self.info(DeviceInfo.Extensions).split():
            pytest.skip(f"the device has no {extension}")
        for query, bits in queries.items():
            reply = self.info(DeviceInfo[query])
            if not reply or (bits is not True and not reply & bits):
                pytest.skip(f"the device lacks {query}" + ("" if bits is True else f" {bits!r}"))

    def optional(self, result):
        """A result, unless it is the code by which a driver says that it lacks an optional feature."""
        if (result[0] if isinstance(result, tuple) else result) == rawcl.CLResultCode.InvalidOperation:
            pytest.skip("the driver answers InvalidOperation to this optional feature")
        return result

    def buffer(self, array):
        return self.own(CL.CreateBuffer(self.context, MemoryFlags.CopyHostPtr, array))

    def read(self, buffer, like):
        result = np.empty_like(like)
        check(CL.EnqueueReadBuffer(self.queue, buffer, True, 0, result))
        return result

    def program(self, source=SCALE, options=None):
        program = self.own(CL.CreateProgramWithSource(self.context, source))
        check(CL.BuildProgram(program, [self.device], options))
        return program

    def kernel(self, source=SCALE, name="scale", options=None):
        return self.own(CL.CreateKernel(self.program(source, options), name))

    def launch(self, kernel, size, *arguments):
        for index, argument in enumerate(arguments):
            check(CL.SetKernelArg(kernel, index, argument))
        check(CL.EnqueueNDRangeKernel(self.queue, kernel, None, size))

    def assert_scales(self, program):
        data = np.arange(8, dtype=np.float32)
        buffer = self.buffer(data)
        self.launch(self.own(CL.CreateKernel(program, "scale")), [8], buffer, np.float32(3))
        np.testing.assert_array_equal(self.read(buffer, data), data * 3)

    def run(self, script, **options):
        """Run a script in its own process, where `cl` is a rig on this platform."""
        prelude = f"""
            import ctypes, os, sys
            import numpy as np
            import rawcl
            from rawcl import *
            from tests.raw.rig import Rig, eventually, platforms
            cl = Rig(platforms()[{platforms().index(self.platform)}])
        """
        return run_python(textwrap.dedent(prelude) + textwrap.dedent(script), **options)

    def output(self, script, **options):
        done = self.run(script, **options)
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-200:]}{done.stderr}"
        return done.stdout
