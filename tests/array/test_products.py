"""Products of matrices, vectors and tensors, against NumPy."""

import itertools

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array._algorithms import kernels, matmul, matmul_tensor
from highlevel.array._core.device import KernelSource

from .common import check, sample, strided
from .limits import affordable, around, needs_doubles, needs_speed

# Rows, inner length and columns, on both sides of each strip, panel, slab, tile and part.
SIZES = [(n, 9, 33) for n in (1, 2, 4, 5, *around(8, 64, 128, 512))]
SIZES += [(17, 9, n) for n in (1, 3, *around(16, 32, 64, 128, 256))]
SIZES += [(17, n, 18) for n in (1, *around(8, 16, 256), 600, 40_000)]
SIZES += [(1, 700, 1), (3, 5000, 3), (257, 300, 259), (1537, 20, 1540), (17, 511, 18), (17, 512, 18)]
# A graphics card has other tiles for low and for narrow results.
SIZES += [size[::way] for size in [(16, 17, 65), (7, 600, 64), (16, 33, 63)] for way in (1, -1)]


def whole(rng, shape):
    """Sums of their products are exact in any order."""
    return rng.integers(-3, 4, shape).astype(np.float32)


@pytest.mark.slow("gpu")
def test_products_on_both_sides_of_every_boundary(device):
    rng = np.random.default_rng(0)
    for rows, inner, columns in affordable(SIZES, 10_000):
        a, b = whole(rng, (rows, inner)), whole(rng, (inner, columns))
        check(xp.asarray(a) @ xp.asarray(b), a @ b, rtol=0)
        if not device.device._simulated or rows == 8:
            check(strided(rng, a) @ strided(rng, b), a @ b, rtol=0)


@pytest.mark.slow("gpu")
def test_batches_broadcast_and_vectors_lose_their_axis(device):
    rng = np.random.default_rng(1)
    for left, right in [
        ((2, 1, 17, 4), (3, 4, 18)),
        ((17, 4), (2, 4, 18)),
        ((50, 3, 3), (50, 3, 3)),
        ((4,), (2, 4, 5)),
        ((2, 5, 4), (4,)),
        ((4,), (4,)),
        ((20, 0), (0, 20)),
        ((0, 20, 3), (3, 20)),
    ]:
        a, b = whole(rng, left), whole(rng, right)
        check(xp.matmul(strided(rng, a), strided(rng, b)), a @ b, rtol=0)


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-bool *", "cpu-int8 *", "cpu-complex64 *", "gpu-float64 *")
@pytest.mark.parametrize("dtypes", ["bool bool", "int8 int8", "uint64 uint16", "float64 int8", "complex64 complex64"])
def test_each_kind_of_dtype(device, dtypes):
    needs_doubles(dtypes)
    rng = np.random.default_rng(2)
    a, b = (sample(rng, shape, dtype) for shape, dtype in zip([(18, 5), (5, 35)], dtypes.split(), strict=True))
    expected = a @ b
    check(xp.asarray(a) @ xp.asarray(b), expected, atol=1e-5 if expected.dtype == "complex64" else 1e-12)


@pytest.mark.sweep("*")
def test_each_tile_of_doubles(device):
    needs_doubles()
    rng = np.random.default_rng(5)
    for rows, inner, columns in affordable([(9, 17, 67), (67, 17, 9), (65, 9, 67), (2817, 9, 2371)], 40_000):
        a, b = (whole(rng, shape).astype(float) for shape in [(rows, inner), (inner, columns)])
        check(xp.asarray(a) @ xp.asarray(b), a @ b, rtol=0)
        check(xp.asarray(a.T.copy()).T @ xp.asarray(b.T.copy()).T, a @ b, rtol=0)


@pytest.mark.parametrize("step", [1, 2, -1])
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_tensor_cores_take_every_layout(device, step):
    if not device._runtime.part(matmul_tensor._TensorCores).generation:
        pytest.skip("the device has no tensor cores for doubles")
    rng = np.random.default_rng(6)
    for (rows, inner, columns), start in itertools.product([(18, 1, 20), (131, 77, 259), (66, 2050, 34)], (0, 1)):
        hosts = [whole(rng, (2, 2 * n + 2, 2 * n + 2)).astype(float) for n in (max(rows, inner), max(inner, columns))]
        arrays = [xp.asarray(host) for host in hosts]
        for turns in itertools.product((False, True), repeat=2):
            a, b, x, y = (
                (one.swapaxes(1, 2) if turn else one)[:, ::step, ::step][:, start : start + m, :n]
                for one, turn, (m, n) in zip(
                    hosts + arrays, turns * 2, [(rows, inner), (inner, columns)] * 2, strict=True
                )
            )
            check(x @ y, a @ b, rtol=0)
    a, b = np.ones((17, 11)), np.ones((11, 19))
    a[16, 10] = b[10, 18] = np.inf
    check(xp.asarray(a) @ xp.asarray(b), (a[:, :, None] * b).sum(1))
    assert device._runtime.part(matmul_tensor._TensorCores).generation


@pytest.mark.slow
def test_a_driver_that_refuses_the_kernel_for_tensor_cores_gets_the_plain_one(monkeypatch):
    needs_doubles()
    needs_speed()
    monkeypatch.setenv("_HIGHLEVEL_GPU_ALGORITHMS", "1")
    monkeypatch.setattr(matmul, "tensor_source", lambda *_: KernelSource("no kernel", "matmul", "matmul"))
    a = whole(np.random.default_rng(6), (40, 40)).astype(float)
    with hl.Context() as context:
        cores = context._runtime.part(matmul_tensor._TensorCores)
        cores.generation = 9
        check(xp.asarray(a) @ xp.asarray(a), a @ a, rtol=0)
        assert cores.generation == 0 or kernels.forms_of(context)[0].block < 256


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-float32")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_large_matrix_and_a_vector(device, dtype):
    needs_doubles(dtype)
    rng = np.random.default_rng(7)
    for shape in affordable([(259, 263), (256, 512), (67, 20_001), (4099, 301), (1030, 2051)], 70_000):
        a, u, v = (whole(rng, one).astype(dtype) for one in [np.add(shape, 1), 2 * shape[0], shape[1]])
        x, y, z = xp.asarray(a)[1:, 1:], xp.asarray(u)[::-2], xp.asarray(v)
        a, u = a[1:, 1:], u[::-2]
        check(x @ z, a @ v, rtol=0)
        check(y @ x, u @ a, rtol=0)
        check(x[::-1] @ z[::-1, None], a[::-1] @ v[::-1, None], rtol=0)
        check(y[None] @ x[::-1], u[None] @ a[::-1], rtol=0)
    a = np.ones((259, 263), dtype)
    a[258, 262] = np.inf
    check(xp.asarray(a) @ xp.asarray(a[0]), a.sum(1))
    check(xp.asarray(a[:, 0]) @ xp.asarray(a), a.sum(0))


def test_infinities_stay_in_their_row_and_column(device):
    a, b = np.ones((17, 11), "f4"), np.ones((11, 19), "f4")
    a[16, 10] = b[10, 18] = np.inf
    check(xp.asarray(a) @ xp.asarray(b), (a[:, :, None] * b).sum(1))


@pytest.mark.slow
def test_a_long_inner_axis_stays_accurate(device):
    needs_speed()
    host = np.random.default_rng(3).random((300_000, 20), np.float32)
    x = xp.asarray(host)
    np.testing.assert_allclose((x.T @ x).get(), host.T.astype(float) @ host, rtol=2e-5)
    for tall in (host.reshape(-1, 64), host.reshape(64, -1).T):
        np.testing.assert_allclose(
            (x.ravel()[: len(tall)] @ xp.asarray(tall)).get(), host.ravel()[: len(tall)].astype(float) @ tall, rtol=2e-6
        )


def test_tensordot_vecdot_and_dot(native):
    rng = np.random.default_rng(4)
    a, b = whole(rng, (6, 4, 3)), whole(rng, (4, 3, 6))
    x, y = strided(rng, a), strided(rng, b)
    for axes in (0, 2, ([0, -1], [2, 1]), (1, 0), (np.array([1]), np.array([0])), ([], [])):
        check(xp.tensordot(x, y, axes=axes), np.tensordot(a, b, axes))
    for left, right in ((a, b), (a, b[0]), (a, b[0, :, 0]), (a[0, 0], a[1, 0]), (a, np.float32(2))):
        check(xp.dot(xp.asarray(left), xp.asarray(right)), np.dot(left, right))
    check(xp.dot(np.float32(2), x), 2 * a)
    check(xp.vecdot(x, x[0, :, :1], axis=-2), (a * a[0, :, :1]).sum(-2))
    z = sample(rng, (2, 40), "complex64")
    check(xp.vecdot(xp.asarray(z), xp.asarray(z[0])), (z.conj() * z[0]).sum(-1), atol=1e-4)


def test_bad_arguments(native):
    x = xp.asarray(np.ones((2, 3, 4), "f4"))
    for call, kind, words in (
        (lambda: x @ x, ValueError, r"\(2, 3, 4\).*4 is not 3"),
        (lambda: x[0, 0] @ x[0, 0, :1], ValueError, r"\(4,\) and \(1,\)"),
        (lambda: x @ np.ones((5, 4, 1), "f4"), ValueError, r"\(2, 3, 4\) and \(5, 4, 1\)"),
        (lambda: xp.matmul(x, x[0, 0, 0]), ValueError, "at least one axis"),
        (lambda: xp.vecdot(x, x[..., :1]), ValueError, "equal lengths"),
        (lambda: xp.tensordot(x, x), ValueError, "do not match"),
        (lambda: xp.tensordot(x, x, axes=4), ValueError, "4 axes"),
        (lambda: xp.tensordot(x, x, axes=([0, 0], [0, 0])), ValueError, "twice"),
        (lambda: xp.tensordot(x, x, axes=1.5), TypeError, "1.5"),
    ):
        with pytest.raises(kind, match=words) as caught:
            call()
        assert isinstance(caught.value, hl.Error)


@pytest.mark.slow("gpu")
def test_einsum_through_tiles_and_reductions(device):
    rng = np.random.default_rng(5)
    lengths = dict(zip("abijkl", (2, 3, 17, 5, 18, 4), strict=True))
    for subscripts in ["ij,jk->ki", "aij,ajk->iak", "ibjl,ljk->kbi", "iij,jk,kl,b->il", "ij,kj,ik->", "aj,bj,ij->aib"]:
        hosts = [whole(rng, [lengths[letter] for letter in word]) for word in subscripts.split("->")[0].split(",")]
        check(xp.einsum(subscripts, *[strided(rng, host) for host in hosts]), np.einsum(subscripts, *hosts), rtol=0)


@pytest.mark.slow
@pytest.mark.sweep("0")
@pytest.mark.parametrize("seed", range(5))
def test_einsum_with_random_subscripts(native, seed):
    needs_speed()
    rng = np.random.default_rng(seed)
    for _ in range(8):
        lengths = dict(zip("abcdE", rng.integers(1, 7, 5), strict=True))
        words = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(rng.integers(1, 8))]
        letters = sorted(set("".join(words)))
        subscripts = f"{','.join(words)}->{''.join(rng.permutation(letters)[: rng.integers(4)])}"
        hosts = [rng.integers(-3, 4, [lengths[letter] for letter in word]) for word in words]
        check(xp.einsum(subscripts, *map(xp.asarray, hosts)), np.einsum(subscripts, *hosts))


def test_einsum_finds_a_cheap_order_by_itself(native):
    """From left to right, the first product would have 10^12 elements."""
    needs_speed()
    host = whole(np.random.default_rng(7), 10**6)
    x = xp.asarray(host)
    check(xp.einsum("i,j,j->i", x, x, x), host * (host @ host))
    host = host[:300].reshape(100, 3)
    x = xp.asarray(host)
    check(xp.einsum("ia,ja,ka->ijk", x, x, x, optimize=("greedy", 10)), np.einsum("ia,ja,ka->ijk", host, host, host))


def test_einsum_takes_integers_beside_floats_without_doubles(single):
    counts, weights = np.arange(3), np.array([0.5, 1.5, 2.5], np.float32)
    assert xp.einsum("i,i->i", xp.asarray(counts), xp.asarray(weights)).tolist() == (counts * weights).tolist()
