"""With the extra `linker`, the PoCL wheel works on a system that has no tools for C."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from rawcl._drivers.candidates import _in_wheels
from tests.support import ROOT, missing

pytestmark = pytest.mark.once

# In a mount namespace of its own, this hides the tools, and then runs its arguments with an empty PATH.
WITHOUT_TOOLS = """
    for folder in /usr/lib/gcc /usr/include; do [ ! -d $folder ] || mount -t tmpfs none $folder; done
    for file in /usr/bin/ld /usr/bin/gcc /usr/lib*/lib[cm].so /usr/lib/*/lib[cm].so /usr/lib/*/crt?.o; do
        [ ! -f $file ] || mount --bind /dev/null $file
    done
    PATH=/nowhere exec "$@"
"""

KERNELS = r'''
import os, subprocess
import numpy as np
import highlevel as hl

def environment():
    """What a compiler that the program starts would see. PoCL sets a variable for hwloc."""
    lines = subprocess.check_output(["/bin/sh", "-c", "export -p"]).splitlines()
    return [line for line in lines if b"PATH=" in line and b"HWLOC" not in line]

before = environment()
program = hl.Program("""
    typedef struct { float values[3000]; } Block;
    __kernel void copy(__global const Block *from, __global Block *to) { to[1] = from[0]; to[0] = (Block){0}; }
    __kernel void math(__global double *x, __global half *halves) {
        int i = get_global_id(0);
        vstore_half(x[i], i, halves);
        x[i] = sin(x[i]) + pow(x[i], 1.5) + fmod(x[i], 0.3) + lgamma(x[i]) + rint(x[i]);
    }
    __kernel void say(float x) { printf("%s %.2f\\n", "printed", x); }""")
blocks = np.zeros(3, program["copy"].arguments[0].dtype)
blocks["values"] = np.arange(9000).reshape(3, 3000)
copied = program["copy"](blocks[2:], blocks[:2], threads=1).to["values"]
np.testing.assert_array_equal(copied, [np.zeros(3000), np.arange(6000, 9000)])
x = np.array([1.0, 2.0])
found, halves = program["math"](x, hl.out(2))
np.testing.assert_allclose(found, np.sin(x) + x**1.5 + np.fmod(x, 0.3) + x, atol=1e-12)
np.testing.assert_array_equal(halves, x)
program["say"](2.5, threads=1)
hl.synchronize()
assert environment() == before and os.environ["PATH"] == "/nowhere"
'''


@pytest.fixture
def slim(tmp_path):
    """Runs Python where no linker, compiler or development file can be reached, with an empty cache."""
    wheels = [candidate.library for candidate in _in_wheels() if "pocl" in candidate.origin]
    if not wheels or not importlib.util.find_spec("ziglang"):
        missing("pocl-binary-distribution or ziglang is not installed")
    alone = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a mount namespace")
    env = {"RAWCL_DRIVERS": wheels[0], "POCL_CACHE_DIR": str(tmp_path / "it's a cache"), "PYTHONPATH": str(ROOT)}

    def run(*arguments):
        command = [*alone, "sh", "-ec", WITHOUT_TOOLS, "sh", sys.executable, *arguments]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_tools_are_out_of_reach(slim):
    lacking = slim("-c", "from rawcl._faults.pocl_linker import _lacking; print(*_lacking(), sep=', ')")
    assert lacking == "the linker ld on PATH, libgcc.a, libc.so\n"


@pytest.mark.slow
def test_the_demo(slim):
    assert slim("-m", "highlevel", "demo").count("matches NumPy") == 2


@pytest.mark.slow
def test_kernels_that_copy_compute_and_print_leave_the_environment_alone(slim):
    assert slim("-c", KERNELS) == "printed 2.50\n"
