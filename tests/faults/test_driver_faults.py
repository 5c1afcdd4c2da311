"""Faults of PoCL that a program must not see: spoiled lanes, a wrong or damaged cache, a lost signal handler."""

import os
import sys

import numpy as np
import pytest

import highlevel as hl
import rawcl
from rawcl._faults import pocl_cache
from tests.support import output_of, run_python


@pytest.fixture
def pocl():
    """An environment in which the current device's driver, a PoCL, is the only one."""
    platform = hl.current_device().platform
    if platform.name != "Portable Computing Language" or sys.platform != "linux":
        pytest.skip("these faults are those of PoCL on Linux")
    library = next(one.library for one in rawcl.drivers() if platform.handle in one.platforms)
    return {"RAWCL_DRIVERS": library, "HIGHLEVEL_DEVICE": None}


def by_vectors(element, width, expressions, x, y):
    """Each expression of the vectors x, y and n, as an array of lanes."""
    stores = "".join(f"vstore{width}({one}, i, out + {row * len(x)});" for row, one in enumerate(expressions))
    source = f"""__kernel void k(__global {element} *out, __global const {element} *a, __global const {element} *b) {{
        int i = get_global_id(0);
        {element}{width} x = vload{width}(i, a), y = vload{width}(i, b);
        int{width} n = convert_int{width}_sat(y);
        {stores}
    }}"""
    out = hl.out(len(expressions) * len(x), x.dtype)
    return hl.load(source, options="-w")(out, x, y, threads=len(x) // width).out.reshape(-1, len(x))


@pytest.mark.parametrize("width", [3, 8])
def test_a_large_lane_leaves_the_sines_of_the_others_alone(pocl, width):
    x = np.random.default_rng(0).choice(np.float32([1e-5, -0.003, 0.7, 100, 2**23, -1e30]), 240)
    x[:48] = np.linspace(-1, 1, 48)
    wanted = {f"{prefix}{name}(x)": name for prefix in ("", "half_") for name in ("sin", "cos", "tan")}
    wanted |= {"sincos(x, &y)": "sin", "y": "cos"}
    for name, got in zip(wanted.values(), by_vectors("float", width, wanted, x, x), strict=True):
        np.testing.assert_allclose(got, getattr(np, name)(x.astype("f8")), rtol=1e-6)


def test_an_extreme_lane_leaves_the_powers_of_the_others_alone(pocl):
    rng = np.random.default_rng(0)
    x, y = rng.choice([0.5, 3, 17.25, 1e300, 1e-300], 240), rng.choice([-3.0, 1, 2, 80, 1e9], 240)
    x[:48], y[:48] = rng.uniform(0.1, 9, 48), rng.integers(1, 9, 48)
    with np.errstate(all="ignore"):
        wanted = [x**y] * 3 + [x ** (1 / y)]
    got = by_vectors("double", 8, ["pow(x, y)", "powr(x, y)", "pown(x, n)", "rootn(x, n)"], x, y)
    np.testing.assert_allclose(got, wanted, rtol=1e-12)


@pytest.mark.parametrize("option", ["-cl-std=CL1.1", "-cl-std=CL2.0", "-cl-std=CL3.0"])
def test_the_same_in_other_versions_of_the_language(pocl, option):
    if "2.0" in option and not hl.current_device().driver_version.startswith("3."):
        pytest.skip("later versions of PoCL refuse OpenCL C 2.0")
    source = """
        float4 through(float4 x, float4 *y) { return sincos(x, y); }
        __kernel void k(__global float4 *a) { float4 y; *a = through(*a, &y) + pow(y, 2); }
    """
    x = np.float32([[1e-5, 0.5, 2**23, 3]])
    program = hl.Program(source, options=[option, "-Werror"])
    np.testing.assert_allclose(program["k"](x).a, np.sin(x) + np.cos(x) ** 2, rtol=1e-5)


def test_a_source_keeps_its_own_names_and_lines(pocl):
    source = """
        #undef tan
        #define tan(x) (x + 1)
        float4 __attribute__((overloadable)) cos(float4 x) { return x * 2; }
        __kernel void k(__global float4 *a, float pow, int sin) { *a = tan(cos(*a)) + pow + sin; }
    """
    program = hl.Program(source, options="-Werror")
    assert "highlevel" not in program.source
    assert program["k"](np.float32([[1, 2, 3, 4]]), pow=10, sin=100).a.tolist() == [[113, 115, 117, 119]]
    with pytest.raises(hl.BuildError, match=r"<source>:2:11: error"):
        hl.load("__kernel void k(__global float4 *a) {\n *a = sin(nothing); }")


def test_a_kernel_that_was_cached_with_wrong_barriers_is_not_used(pocl, tmp_path):
    if not hl.current_device().driver_version.startswith(("7.0", "7.1")):
        pytest.skip("only PoCL 7.0 and 7.1 have this fault")
    script = """
        import numpy as np, highlevel as hl
        rotate = hl.load('''__kernel void k(__global int *a) {
            int i = get_global_id(0), next = a[(i + 1) % 8];
            barrier(CLK_GLOBAL_MEM_FENCE);
            a[i] = next;
        }''')
        print(rotate(np.arange(8, dtype="i4"), block=8).a.tolist())
    """
    for setting in ("1", None):
        said = output_of(script, env=pocl | {"POCL_CACHE_DIR": tmp_path, "POCL_PREGION_VALUE_REMAT": setting})
    assert said == f"{np.roll(range(8), -1).tolist()}\n"
    assert len(list(tmp_path.rglob("k.so"))) == 2


@pytest.mark.parametrize("first", ["", "faulthandler.enable()"])
def test_a_division_by_zero_survives_faulthandler(pocl, first):
    script = f"""
        import ctypes, faulthandler, resource, highlevel as hl
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        {first}
        divide = hl.load("__kernel void k(__global int *a) {{ a[0] = a[0] % a[1] + a[0] / a[1]; a[1] = 7; }}")
        for change in (faulthandler.enable, faulthandler.disable, faulthandler.enable):
            change()
            results = [divide(pair, threads=1).a[1] for pair in ([5, 0], [-2**31, -1])]
            print(*results, faulthandler.is_enabled(), flush=True)
        ctypes.string_at(0)
    """
    done = run_python(script, env=pocl)
    assert done.stdout.splitlines() == ["7 7 True", "7 7 False", "7 7 True"]
    assert done.stderr.startswith("Fatal Python error: Segmentation fault")


CACHED = """
import highlevel as hl
for number in range(2, 6):
    source = "__kernel void k(__global int *a) { *a *= %d; }" % number
    print(hl.load(source + COMMENT)([1]).a[0])
"""


@pytest.mark.slow
def test_damaged_files_in_the_cache_are_made_anew(pocl, tmp_path):
    def run(comment=""):
        return run_python(f"COMMENT = {comment!r}{CACHED}", env=pocl | {"POCL_CACHE_DIR": tmp_path})

    assert run().stdout.split() == ["2", "3", "4", "5"]
    libraries = sorted(tmp_path.rglob("k.so"))
    files = [*libraries, *(library.parents[2] / "program.bc" for library in libraries)]
    damaged = {files[0]: 0, files[1]: 0.5, files[6]: 0, files[7]: 0.5}
    whole = {path: path.stat().st_ino for path in files if path not in damaged}
    for path, part in damaged.items():
        os.truncate(path, int(part * path.stat().st_size))
    assert run().stdout.split() == ["2", "3", "4", "5"]
    assert whole == {path: path.stat().st_ino for path in whole}

    # A source that was never built can share a folder. The driver gets there first, but only once.
    os.truncate(files[4], 1000)
    assert run("// new").returncode == 0 or run("// new").stdout.split() == ["2", "3", "4", "5"]

    # Wherever a file ends early, that is seen.
    for path in (files[0], files[7]):
        size = path.stat().st_size
        for length in [size, *range(size - 1, 0, -max(size // 300, 1))]:
            os.truncate(path, length)
            with path.open("rb") as file:
                assert pocl_cache._is_damaged(file.fileno()) == (length < size)
