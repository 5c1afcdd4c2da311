"""The kernels and the blocked algorithms, by their residuals."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array import linalg
from highlevel.array._algorithms import kernels
from highlevel.array._core.traits import traits
from tests.array.common import sample, strided
from tests.array.limits import needs_doubles, needs_speed, simulated
from tests.array.linalg.matrices import (
    DTYPES,
    adjoint,
    alike,
    any_rank,
    assert_orthonormal,
    assert_small,
    regular,
    size,
    skip_slow_builds,
    wide,
)


def check_solve(rng, a, put):
    for columns in (3,) if simulated() else (1, 3, 70) if len(a) < 100 else (1, a.shape[-1]):
        b = (wide(a) @ sample(rng, (*a.shape[:-1], columns), a.dtype)).astype(a.dtype)
        x = alike(linalg.solve(put(a), put(b)), b)
        assert_small(wide(a) @ x - b, size(a) * size(x), a)
    x = alike(linalg.inv(put(a)), a)
    assert_small(wide(a) @ x - np.eye(a.shape[-1]), size(a) * size(x), a)


def check_det(rng, a, put):
    n, epsilon = a.shape[-1], np.finfo(a.dtype).eps
    expected = np.linalg.slogdet(a)
    sign, logarithm = alike(linalg.slogdet(put(a)), tuple(expected))
    error = 3 * n * epsilon * np.linalg.cond(wide(a))
    assert (abs(sign - expected[0]) <= error).all()
    assert (abs(logarithm - expected[1]) <= error + n * epsilon * abs(expected[1])).all()
    # Rows of very different sizes, whose product passes the range on the way.
    scales = np.float32(2) ** np.where(np.arange(n) < n // 2, 40, -40)[:, None]
    a = ((np.eye(n) + sample(rng, a.shape, a.dtype) / (4 * n)) * scales)[:, rng.permutation(n)].astype(a.dtype)
    expected = np.linalg.det(a)
    np.testing.assert_allclose(alike(linalg.det(put(a)), expected), expected, rtol=(400 + 30 * n) * epsilon)


def check_cholesky(rng, a, put):
    unread = np.triu(np.full(a.shape[-2:], np.nan, a.dtype), 1)
    lower = alike(linalg.cholesky(put(a + unread)), a)
    assert_small(lower @ adjoint(lower) - a, size(a), a)
    diagonal = lower.diagonal(axis1=1, axis2=2)
    assert not np.triu(lower, 1).any() and (diagonal.real > 0).all() and not diagonal.imag.any()
    upper = alike(linalg.cholesky(put(a + unread.T), upper=True), a)
    assert_small(adjoint(upper) @ upper - a, size(a), a)
    assert not np.tril(upper, -1).any()


def check_qr(rng, a, put):
    for mode in ("reduced", "complete")[: 1 if simulated() else 2]:
        q, r = alike(linalg.qr(put(a), mode), tuple(np.linalg.qr(a, mode)))
        assert_small(q @ r - a, size(a), a)
        assert_orthonormal(q, a)
        assert not np.tril(r, -1).any()


def check_qr_signs(rng, a, put):
    a = sample(rng, a.shape, a.dtype)
    a[0] = np.triu(a[0] + 4 * np.eye(*a.shape[1:]))
    for mode in ("r", "raw"):
        expected = np.linalg.qr(a, mode)
        for ours, theirs in zip(alike(linalg.qr(put(a), mode), expected), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=np.finfo(a.dtype).eps ** 0.5 * 10)


def check_eigh(rng, a, put):
    unread = np.triu(np.full(a.shape[-2:], np.nan, a.dtype), 1)
    expected = tuple(np.linalg.eigh(a))
    values, vectors = alike(linalg.eigh(put(a + unread)), expected)
    assert_small(wide(a) @ vectors - vectors * values[:, None], size(a), a)
    assert_orthonormal(vectors, a)
    assert (np.diff(values) >= 0).all()
    values = alike(linalg.eigvalsh(put(a + unread.T), "U"), expected[0])
    assert_small((values - expected[0])[:, None], size(a), a)


def check_svd(rng, a, put):
    least = min(a.shape[1:])
    for full in (False, True)[: 1 if simulated() else 2]:
        u, s, vh = alike(linalg.svd(put(a), full), expected := tuple(np.linalg.svd(a, full)))
        assert_small((u[:, :, :least] * s[:, None]) @ vh[:, :least] - a, size(a), a)
        assert_orthonormal(u, a)
        assert_orthonormal(adjoint(vh), a)
        assert (np.diff(s) <= 0).all() and (s >= 0).all()
    assert_small((alike(linalg.svdvals(put(a)), expected[1]) - expected[1])[:, None], size(a), a)


# Each check with its matrices, whether they are Hermitian, and whether they may be oblong.
CHECKS = {
    "solve": (check_solve, regular, False, False),
    "det": (check_det, regular, False, False),
    "cholesky": (check_cholesky, regular, True, False),
    "qr": (check_qr, any_rank, False, True),
    "signs": (check_qr_signs, regular, False, True),
    "eigh": (check_eigh, any_rank, True, False),
    "svd": (check_svd, any_rank, False, True),
}


def run(name, dtype, sizes, oblongs, count=0, put=None):
    check, make, hermitian, takes_oblongs = CHECKS[name]
    rng = np.random.default_rng(len(name))
    for shape in [*zip(sizes, sizes, strict=True), *oblongs * takes_oblongs]:
        a = make(rng, shape, dtype, hermitian)
        check(rng, np.resize(a, (count, *shape)) if count else a, put or (lambda host: strided(rng, host)))


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-float32-*", "gpu-float32-cholesky")
@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_small_matrices(device, dtype, name):
    skip_slow_builds(device, dtype)
    if simulated():
        run(name, dtype, [5], [(3, 6)])
    else:
        run(name, dtype, [1, 2, 3, 4, 7, 16, 17, 31, 32], [(1, 5), (5, 1), (3, 7), (32, 9), (20, 31)])


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-float32-*", "gpu-float32-solve", "gpu-float32-cholesky", "gpu-float32-qr")
@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_large_matrices(device, dtype, name):
    skip_slow_builds(device, dtype)
    if simulated():
        run(name, dtype, [35] * (name != "svd"), [(40, 3)])
    elif not traits(device).gpu:  # LAPACK does the work.
        run(name, dtype, [33], [(2, 40)])
    else:
        run(name, dtype, [33, 64, 101], [(33, 1), (2, 40), (70, 35), (35, 99), (300, 40)])


@pytest.mark.slow
@pytest.mark.sweep("gpu-float32-cholesky")
@pytest.mark.parametrize("name", ["solve", "cholesky"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_around_as_many_rows_as_a_team_has_members(device, dtype, name):
    needs_speed()
    skip_slow_builds(device, dtype, ["float32"])
    check, make, hermitian, _ = CHECKS[name]
    rng = np.random.default_rng(3)
    for n in (256, 257):
        check(rng, make(rng, (n, n), dtype, hermitian)[:1], xp.asarray)


@pytest.mark.sweep("cpu-float32")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_very_tall_svd(device, dtype):
    """A GPU does it in parts."""
    needs_speed()
    skip_slow_builds(device, dtype, ["float32"])
    a = any_rank(np.random.default_rng(2), (6200, 3), dtype)
    u, s, vh = alike(linalg.svd(xp.asarray(a), False), tuple(np.linalg.svd(a, False)))
    # Our kernels' errors do not grow with the rows. Those of LAPACK, which a processor uses here, do.
    like = a[:, :30] if traits(device).gpu else a[:, :600]
    assert_small((u * s[:, None]) @ vh - a, size(a), like)
    assert_orthonormal(u, like)
    assert_small((linalg.svdvals(xp.asarray(a).mT).get() - s)[:, None], size(a), like)


@pytest.mark.parametrize(
    ("name", "shape"), [("solve", (34, 34)), ("cholesky", (34, 34)), ("qr", (35, 2)), ("eigh", (3, 3)), ("svd", (3, 2))]
)
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_each_kernel_once(device, name, shape):
    """For the sanitizer, which is too slow for the tests above in every run."""
    if not simulated():
        pytest.skip("other tests do the same on a driver of ordinary speed")
    check, make, hermitian, _ = CHECKS[name]
    rng = np.random.default_rng(0)
    check(rng, make(rng, shape, "float32", hermitian)[:1], xp.asarray)


@pytest.mark.slow
@pytest.mark.sweep("gpu-float32-det-3")
@pytest.mark.parametrize("n", [3, 4, 12])
@pytest.mark.parametrize("name", [name for name in CHECKS if name != "signs"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_very_many_matrices_have_kernels_of_their_own(device, dtype, name, n):
    if n > 3 or name not in ("solve", "det"):
        needs_speed()
    skip_slow_builds(device, dtype, ["float32"] * (n == 3 or (n, name) == (12, "eigh")))
    run(name, dtype, [n], [(n, n - 1)], count=1030, put=xp.asarray)


@pytest.mark.slow
@pytest.mark.sweep("1-cholesky")
@pytest.mark.parametrize(("block", "name"), [(1, "cholesky"), (1, "solve"), (1, "qr"), (64, "solve")])
def test_a_gpu_with_small_work_groups_and_little_local_memory(monkeypatch, block, name):
    needs_speed()
    monkeypatch.setenv("_HIGHLEVEL_GPU_ALGORITHMS", "1")
    monkeypatch.setattr(hl.current_device(), "local_memory_size", 128 * block)
    with hl.Context() as context:
        assert kernels._forms(context)[0].block == block
        run(name, "float32", [5, 70], [], put=xp.asarray)


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-*", "gpu-40")
@pytest.mark.parametrize("n", [3, 40])
def test_one_bad_matrix_in_a_batch_raises(device, n):
    if n > 3:
        needs_speed()
    rng = np.random.default_rng(0)
    good = np.resize(regular(rng, (n, n), "float32", hermitian=True), (11, n, n))
    for place in (0, 10):
        singular, indefinite = good.copy(), good.copy()
        singular[place, :, 1], indefinite[place, -1, -1] = 0, -1
        for function in (linalg.inv, lambda a: linalg.solve(a, a[0, 0])):
            with pytest.raises(np.linalg.LinAlgError, match="Singular matrix") as caught:
                function(xp.asarray(singular))
            assert isinstance(caught.value, hl.Error)
        sign, logarithm = (one.get()[place] for one in linalg.slogdet(xp.asarray(singular)))
        assert (sign, logarithm, linalg.det(xp.asarray(singular)).get()[place]) == (0, -np.inf, 0)
        with pytest.raises(linalg.LinAlgError, match="not positive definite"):
            linalg.cholesky(xp.asarray(indefinite))
    assert np.isfinite(linalg.cholesky(xp.asarray(good)).get()).all()


@pytest.mark.sweep("cpu-*")
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (40, 40), (80, 3)])
def test_nan_and_infinity_end_every_iteration(device, shape):
    if shape[0] > 4:
        needs_speed()
    for bad in (np.nan, np.inf):
        host = np.resize(np.eye(*shape, dtype="f4"), (3, *shape))
        host[1, -1, 0] = bad
        a, is_square = xp.asarray(host), shape[0] == shape[1]
        for function in [linalg.svd, linalg.svdvals, *[linalg.eigh, linalg.eigvalsh, linalg.eig] * is_square]:
            with pytest.raises(linalg.LinAlgError, match="NaN or infinity"):
                function(a)
        if np.isnan(bad):  # It stays in its own matrix.
            for function in [lambda a: linalg.qr(a).R, *[linalg.inv, linalg.det] * is_square]:
                assert np.isnan(function(a).get()).reshape(3, -1).any(axis=1).tolist() == [False, True, False]
        if is_square and (np.isnan(bad) or shape[0] > 1):
            with pytest.raises(linalg.LinAlgError, match="not positive definite"):
                linalg.cholesky(a)


@pytest.mark.sweep("float32")
@pytest.mark.parametrize("dtype", DTYPES)
def test_plainly_singular_matrices_have_a_pivot_of_zero(native, dtype):
    needs_doubles(dtype)
    a = sample(np.random.default_rng(1), (20, 5, 5), dtype)
    a[:, 3] = a[:, 1]
    assert not linalg.det(xp.asarray(a)).get().any()
    for matrix in ([[1, 2], [3, 6]], [[2, 4], [3, 6]], np.arange(16).reshape(4, 4)):
        with pytest.raises(linalg.LinAlgError, match="Singular"):
            linalg.inv(xp.asarray(matrix, dtype=dtype))
