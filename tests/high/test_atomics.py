"""`atomic_add_float` and `atomic_add_double`, and the advice for those who come from CUDA."""

import numpy as np
import pytest

import highlevel as hl
from highlevel._source.outline import calls_among
from highlevel._source.prelude import prepare
from highlevel._source.source import read_source

from .kernels import needs, same

DTYPES = {"float": np.float32, "double": np.float64}
COUNT = """#define PASTE(a, b) a##b
#define ADD(T) PASTE(atomic_add_, T)
__kernel void k(__global T *total, __global T *before) {
    __local T part;
    if (!get_local_id(0)) part = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    before[get_global_id(0)] = ADD(T)(total, 1);
    ADD(T)(&part, 0.25f);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!get_local_id(0)) ADD(T)(total + 1, part);
}"""


@pytest.fixture(params=DTYPES)
def real(request):
    extensions = hl.current_device().extensions
    needs(request.param == "float" or {"cl_khr_fp64", "cl_khr_int64_base_atomics"} <= {*extensions}, "64-bit atomics")
    return request.param


def test_no_addition_is_lost_and_each_returns_the_old_value(real):
    total, before = hl.load(COUNT, defines={"T": real})([0, 0], hl.out(1024), threads=1024, block=16)
    same(total, [1024, 256])
    same(np.sort(before), np.arange(1024))


def test_special_values(real):
    values = np.array([0.0, -0.0, np.nan, np.inf, -np.inf, 1.5], DTYPES[real])
    a, b = (one.ravel() for one in np.meshgrid(values, values))
    source = f"""__kernel void k(__global {real} *a, __global {real} *b) {{
        size_t i = get_global_id(0); b[i] = atomic_add_{real}(&a[i], b[i]); }}"""
    sums, old = hl.load(source)(a.copy(), b.copy())
    with np.errstate(invalid="ignore"):
        expected = a + b
    np.testing.assert_array_equal(sums, expected)
    same(np.signbit(sums[expected == 0]), np.signbit(expected[expected == 0]))
    assert old.tobytes() == a.tobytes()


@pytest.mark.parametrize(
    "own",
    [
        "void atomic_add_float(__global float *p, float x) { *p = 7; }",
        "#define atomic_add_float(p, x) (*(p) = 7)",
        "#define MAKE(T) void atomic_add_##T(__global T *p, T x) { *p = 7; }\nMAKE(float)",
        "#ifdef __OPENCL_VERSION__\nvoid atomic_add_float(__global float *p, float x) { *p = 7; }\n#endif",
        "#if 0\nvoid atomic_add_float(__global float *p, float x) { *p = 8; }\n#endif",
    ],
)
def test_a_source_keeps_its_own_definition(own):
    function = hl.load(own + "\n__kernel void k(__global float *a) { atomic_add_float(a, 2); }")
    assert function([1]).a[0] == (3 if "#if 0" in own else 7)


def test_the_source_and_its_lines_stay_the_users():
    source = "__kernel void k(__global float *a) {\n    atomic_add_float(a, 1);\n    a[0] += STEP;\n}"
    with pytest.raises(hl.BuildError, match="<source>:3:13: error"):
        hl.load(source)
    program = hl.Program(source, defines={"STEP": 4})
    assert program.source == source
    outline = program._build.outline
    assert [(one.name, one.candidates) for one in calls_among(outline.nodes(*outline.functions["k"]))] == [
        ("atomic_add_float", ())
    ]
    assert hl.load(outline.unit.reading.text())([2]).a[0] == program["k"]([2]).a[0] == 7


@pytest.mark.once
def test_a_device_without_64_bit_atomics():
    source = read_source("__kernel void k(__global double *a) { atomic_add_double(a, 1); }", None, None, None, None)
    with pytest.raises(hl.BuildError, match=r"atomic_add_double needs .* lacks cl_khr_int64_base_atomics"):
        prepare(source, "vendor", True, ["cl_khr_fp64"], None)


def test_atomic_add_on_a_real_names_the_right_function(real):
    with pytest.raises(hl.BuildError, match=rf"call atomic_add_{real}\("):
        hl.load(f"__kernel void k(__global {real} *a) {{ atomic_add(&a[0], 1.0f); }}")


@pytest.mark.parametrize("start", ["", 'extern "C" ', "#include <cuda_runtime.h>\n"])
def test_cuda_is_named_with_the_opencl_spellings(start):
    with pytest.raises(hl.BuildError, match=r"(?s)This is CUDA.*__kernel.*get_local_id.*get_global_id") as caught:
        hl.load(start + "__global__ void k(float *a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 1; }")
    assert "__shared__" not in str(caught.value)


def test_other_faults_get_no_such_advice():
    source = """#ifdef __CUDACC__\n__global__ void k(int *a) { a[threadIdx.x] = 1; }\n#endif
        __kernel void k(__global int *a) { atomic_add(a); }"""
    with pytest.raises(hl.BuildError) as caught:
        hl.load(source)
    assert "CUDA C" not in str(caught.value)
    assert "atomic_add_float" not in str(caught.value)
