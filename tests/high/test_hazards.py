"""Ordinary kernels that some driver builds, and then crashes on or runs wrongly. Each has a process of its own."""

import sys
import textwrap

import pytest

import highlevel as hl
from tests.support import output_of

from .kernels import needs, simulated

START = "import numpy as np, highlevel as hl\n"


def said_by(code, before="", **options):
    """What the code prints, or the BuildError that it raises."""
    body = textwrap.indent(textwrap.dedent(code), "    ")
    script = f"{before}\n{START}try:\n{body}\nexcept hl.BuildError as error:\n    print('refused:', error)"
    return output_of(script, **options).strip()


MEDIAN = """
    median = hl.load('''{declaration}
        __kernel void median(__global const float *a, __global float *o, int n, int r) {{
            {variable} int i = get_global_id(0), m = 0;
            for (int d = -r; d <= r; d++) {{
                float v = a[clamp(i + d, 0, n - 1)]; int j = m++;
                while (j > 0 && W[j - 1] > v) {{ W[j] = W[j - 1]; j--; }}
                W[j] = v;
            }}
            o[i] = W[m / 2]; }}''')
    ramp = np.arange({size}, dtype=np.float32)
    print((median(ramp, hl.out({size}), {size}, 2, block={block}).o == ramp).all())
"""
LARGEST = 'median.information["MaximumWorkGroupSize"]'


@pytest.mark.parametrize(("length", "block"), [(729, None), (729, LARGEST), (20_000, LARGEST)])
def test_private_arrays(length, block):
    needs(length < 1000 or "Portable" in hl.current_device().platform.name, "trouble with large private arrays")
    size = 1024 if simulated() else 8192
    assert said_by(MEDIAN.format(declaration="", variable=f"float W[{length}];", size=size, block=block)) == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space")
@pytest.mark.parametrize(
    ("declaration", "variable"),
    [("#define N (27 * 27)", "float x = 0, W[N];"), ("typedef struct { float w[729]; } T;\n#define W t.w", "T t;")],
)
def test_private_arrays_where_the_stacks_are_ordinary(declaration, variable):
    needs("Portable" in hl.current_device().platform.name, "stacks of ours")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))"
    code = MEDIAN.format(declaration=declaration.replace("\n", "\\n"), variable=variable, size=8192 * 3, block=None)
    assert said_by(code, limit) == "True"


@pytest.mark.slow("helpers*")
@pytest.mark.parametrize(
    "helpers",
    [
        "int ways(int n) { return n < 2 ? 1 : ways(n - 1) + ways(n - 2); }",
        "int two(int); int ways(int n) { return n < 2 ? 1 : two(n); } int two(int n) { return ways(n-1) + ways(n-2); }",
        "#ifdef __OPENCL_VERSION__\n#define MAKE(f) int f(int n) { return n < 2 ? 1 : f(n-1) + f(n-2); }\n#endif\n"
        "MAKE(ways)",
    ],
)
def test_recursion(helpers):
    needs("NVIDIA" not in hl.current_device().vendor, "known answer to recursion")
    source = helpers + "\n__kernel void k(__global int *a) { *a = ways(*a); }"
    said = said_by(f"print(hl.load({source!r})([10]).a[0])")
    assert said == "89" or (
        said.startswith("refused") and "recurs" in said.lower() and ("ways" in said or "two" in said)
    )


def test_recursion_that_the_compiler_makes_a_loop_of_still_runs():
    needs("Portable" in hl.current_device().platform.name or simulated(), "known answer to recursion")
    source = (
        "int gcd(int a, int b) { return b ? gcd(b, a % b) : a; } __kernel void k(__global int *a) { *a = gcd(*a, 18); }"
    )
    assert said_by(f"print(hl.load({source!r})([12]).a[0])") == "6"


@pytest.mark.parametrize(
    "place", ["{} __kernel void k(__global float *o) {{", "__kernel void k(__global float *o) {{ {}"]
)
def test_data_that_is_defined_nowhere(place):
    source = place.format("extern __constant float table[4];") + " *o = table[1]; }"
    said = said_by(f"print(hl.load({source!r})(hl.out(1)))")
    assert said.startswith("refused")
    assert "table" in said


def test_extern_that_does_no_harm():
    source = """extern __constant float table[2], unused[2]; extern float twice(float x);
        __constant float table[2] = {1, 2}; float twice(float x) { return 2 * x; }
        __kernel void k(__global float *o) { float unused = 1; *o = twice(table[1]) + unused; }"""
    assert hl.load(source)(hl.out(1)).o[0] == 5


@pytest.mark.parametrize("length", [252, 253])
def test_a_long_name(length):
    said = said_by(f"print(hl.load('__kernel void {'a' * length}(__global int *a) {{ *a = 3; }}')([0]).a[0])")
    assert said == "3" or (length > 252 and "is too long" in said)


@pytest.fixture
def with_variables():
    """Builds a source as OpenCL C 2.0 or later."""
    needs("NVIDIA" not in hl.current_device().vendor, "variables at program scope")
    for options in ("-cl-std=CL3.0", "-cl-std=CL2.0"):
        try:
            hl.Program("__global int x = 1; __kernel void k(__global int *a) { *a = x; }", options=options)["k"]([0])
        except hl.Error:
            continue
        return lambda source, options=options: hl.Program(source, options=options)
    return needs(False, "variables at program scope")


@pytest.mark.parametrize(
    "declared",
    [
        "__global int count = 0; int up(void) { return ++count; }",
        "int up(void) { static __global int count; return ++count; }",
    ],
)
def test_each_load_has_variables_of_its_own(with_variables, declared):
    source = declared + "__kernel void next(__global int *out) { *out = up(); }"
    first, second = with_variables(source)["next"], with_variables(source)["next"]
    assert [function([0]).out[0] for function in (first, first, second, first)] == [1, 2, 1, 3]
    try:
        assert first([0], offset=1).out[0] == 4
    except hl.BuildError as error:
        assert "copy of the variable count" in str(error)


def test_a_static_variable_of_a_kernel(with_variables):
    program = with_variables("__kernel void next(__global int *out) { static __global int count = 5; *out = ++count; }")
    try:
        assert [program["next"]([0]).out[0] for _ in range(4)] == [6, 7, 8, 9]
    except hl.BuildError as error:
        assert "copy of the variable count" in str(error)


def test_kernels_share_a_variable(with_variables):
    program = with_variables("""__global int level = 5; __global int table[2] = {7, 8};
        __kernel void put(int v) { level = v; }
        __kernel void get(__global int *o) { *o = level; }
        __kernel void first(__global int *o) { *o = table[0]; }
        __kernel void second(__global int *o) { *o = table[1]; }""")
    assert [program[name]([0], threads=n).o[0] for name in ("first", "second") for n in (1, 2)] == [7, 7, 8, 8]
    try:
        program["put"](42, threads=1)
        assert program["get"]([0]).o[0] == 42
    except hl.BuildError as error:
        assert "copy of the variable level" in str(error)


def test_the_binary_for_a_later_device_of_a_context():
    needs("Portable" in hl.current_device().platform.name, "way to have two devices")
    code = """
        from rawcl import CL, check
        devices = [device.handle for device in hl.current_device().platform.devices]
        context = check(CL.CreateContext(None, devices))
        with hl.Context.from_handles(context, check(CL.CreateCommandQueue(context, devices[1], 0))):
            binary = hl.Program('__kernel void k(__global int *a) { *a = 4; }').binary
            print(hl.load(binary)([0]).a[0])
    """
    assert said_by(code, env={"POCL_DEVICES": "basic pthread"}) == "4"
