"""`highlevel.numba`. The expected values are NumPy's, and for the types those that Numba's manual gives."""

import ast
import math
import pickle

import numpy as np
import pytest

import highlevel as hl
from highlevel.numba import cuda, float32, int32, void
from tests.language.common import define, needs_doubles
from tests.support import output_of

TILE = 4


@cuda.jit("float32(float32, float32)", device=True)
def times(a, b):
    return a * b


@cuda.jit(void(float32[:, :], float32[:, :], float32[:, ::1]))
def product(a, b, out):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array(shape=(TILE, TILE), dtype=np.float32)
    (x, y), tx, ty = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for tile in range(cuda.gridDim.x):
        left[ty, tx], right[ty, tx] = a[y, tile * TILE + tx], b[tile * TILE + ty, x]
        cuda.syncthreads()
        for k in range(TILE):
            total += times(left[ty, k], right[k, tx])
        cuda.syncthreads()
    out[y, x] = total


def test_a_tiled_product_on_a_stream():
    a, stream = np.arange(64, dtype=np.float32).reshape(8, 8), cuda.stream()
    with stream.auto_synchronize():
        on_device, out = cuda.to_device(a, stream), cuda.device_array_like(a, stream=stream)
        pickle.loads(pickle.dumps(product))[(2, 2), [TILE, TILE], stream](on_device, a + 1, out)
    np.testing.assert_array_equal(out.copy_to_host(), a @ (a + 1))
    with pytest.raises(hl.ArgumentError, match=r"takes \(float32\[:, :\]"):
        product[1, 1](a.astype(np.int32), a, a)


def test_literals_have_numbas_types():
    needs_doubles()

    @cuda.jit
    def kernel(out, small, single, records):
        if small[0]:
            maybe = 5
        out[0], out[1], out[2] = small[0] + small[0], single[0] * 0.1, math.sqrt(single[0])
        out[3], out[4] = int32(small[0] * 2**31 + 1), maybe
        out[5:] = ~(small[0] > 0), ~small[0], float(single[0]) * single[0], np.sqrt(small[0]), records[0].size

    out, single = np.zeros(10), np.float32([0.3])
    kernel[1, 1](out, np.uint8([201]), single, np.array([(7,)], [("size", "i4")]))
    np.testing.assert_allclose(out[:5], [402, float(single[0]) * 0.1, np.sqrt(single[0]), 1 - 2**31, 5], rtol=1e-15)
    assert out[5:].tolist() == [0, 54, single[0] * single[0], np.sqrt(np.float32(201)), 7]


def test_atomics_votes_and_memory_of_all_kinds():
    weights = np.int32([1, 10, 100])

    @cuda.jit
    def kernel(counts, extremes, values):
        table, own = cuda.const.array_like(weights), cuda.local.array(2, int32)
        odd = cuda.syncthreads_count(cuda.threadIdx.x % 2) + cuda.syncthreads_and(cuda.threadIdx.x)
        for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
            own[1] = table[i % 3]
            cuda.atomic.add(counts, 0, own[1])
            cuda.atomic.max(counts, 1, odd + cuda.blockIdx.x * cuda.blockDim.x)
            cuda.atomic.inc(counts, 2, 6)
            cuda.atomic.dec(counts, 3, 6)
            cuda.atomic.compare_and_swap(counts[4:], 0, 9)
            cuda.atomic.nanmax(extremes, 0, values[i])

    counts, extremes = cuda.to_device(np.zeros(5, np.int32)), cuda.to_device(np.float32([np.nan]))
    kernel.forall(9, tpb=8)(counts, extremes, np.float32([*range(29), np.nan]))
    cuda.synchronize()
    assert (counts.copy_to_host().tolist(), extremes[0]) == ([1110, 12, 30 % 7, -30 % 7, 9], 28)


def test_arrays_on_the_device():
    host = np.arange(12, dtype=np.float32).reshape(3, 4)
    array, out = cuda.to_device(host), np.empty_like(host)
    array[1] = 7
    host[1] = 7
    assert (array.shape, array.dtype, array.strides, len(array), array[2, 1]) == ((3, 4), np.float32, (16, 4), 3, 9)
    assert array.copy_to_host(out) is out and (out == host).all() and (np.asarray(array[1:]) == host[1:]).all()
    records = np.array([(1, 2.5), (3, 4.5)], [("n", "i4"), ("x", "f4")])
    assert cuda.to_device(records)[1] == records[1] and cuda.device_array(3, float32).copy_to_host().dtype == np.float32
    with pytest.raises(hl.ArgumentError, match="shape"):
        array.copy_to_device(host[1:])


@pytest.mark.slow
def test_reduce():
    add, values, result = cuda.reduce(lambda a, b: a + b), np.arange(1000, dtype=np.int32), cuda.device_array(1, int32)
    assert add(values) == values.sum() and add(cuda.to_device(values), 10, init=5) == 50 and add(values[:0]) == 0
    assert add(values, res=result) is None and result[0] == values.sum()


@pytest.mark.once
@pytest.mark.parametrize(
    "use", ["cuda.shfl_sync(-1, 1, 0)", "cuda.laneid", "cuda.cg.this_grid().sync()", "cuda.libdevice.sin(1)"]
)
def test_what_opencl_lacks_is_refused_by_name(use):
    with pytest.raises(hl.BuildError, match=rf"(?s)cuda\.{use[5:7]}\w* is not supported, since.*out\[0\] = cuda"):
        cuda.jit(define(f"def kernel(out):\n    out[0] = {use}", cuda=cuda))[1, 1](np.zeros(1, np.int32))


@pytest.mark.once
def test_wrong_uses():
    for call, words in [
        (lambda: cuda.jit(link=["a.cu"]), "link= needs CUDA"),
        (lambda: cuda.jit("void(text)"), "no signature"),
        (lambda: product(1, 2, 3), r"product\[grid, block\]"),
        (lambda: product[1, 1, 0, 64], "dynamic shared memory"),
        (lambda: times[1, 1], "device function"),
        (lambda: cuda.to_device([1], np.zeros(2)), "a stream is 0"),
    ]:
        with pytest.raises(hl.Error, match=words):
            call()


@pytest.mark.once
def test_it_is_imported_past_the_hook_of_nvidias_package():
    script = """
        import sys
        class Hook:
            def find_spec(self, name, path, target=None):
                assert "numba.cuda" not in name and name != "numba"
        sys.meta_path.insert(0, Hook())
        from highlevel.numba.cuda import jit, float32
        print(float32)"""
    assert output_of(script) == "float32\n"


@pytest.mark.slow
def test_random_streams_are_numbas():
    needs_doubles()
    draws = "[xoroshiro128p_uniform_float64, xoroshiro128p_uniform_float32, xoroshiro128p_normal_float64]"
    pytest.importorskip("numba")
    script = f"""
        from numba.cuda.random import *
        states = create_xoroshiro128p_states(7, 42, 3).copy_to_host()
        print([[float(draw(states, i)) for draw in {draws}] for i in range(7)])"""
    wanted = ast.literal_eval(output_of(script, env={"NUMBA_ENABLE_CUDASIM": 1, "NUMBA_DISABLE_JIT": 1}))

    @cuda.jit
    def kernel(out, states):
        i = cuda.grid(1)
        out[i, 0] = cuda.random.xoroshiro128p_uniform_float64(states, i)
        out[i, 1] = cuda.random.xoroshiro128p_uniform_float32(states, i)
        out[i, 2] = cuda.random.xoroshiro128p_normal_float64(states, i)
        out[i, 3] = cuda.random.xoroshiro128p_normal_float32(states, i)

    kernel[1, 7](out := np.zeros((7, 4)), cuda.random.create_xoroshiro128p_states(7, 42, 3))
    np.testing.assert_array_equal(out[:, :2], np.array(wanted)[:, :2])
    np.testing.assert_allclose(out[:, 2], np.array(wanted)[:, 2], atol=1e-6)  # Numba's starts from single precision.
    assert 0 < abs(out[:, 3]).max() < 5
