"""The functions beside NumPy's: their arguments, shapes, dtypes and errors."""

import importlib.util
import math

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array import linalg
from highlevel.array._core.traits import traits
from tests.array.common import sample
from tests.array.limits import default_real, needs_doubles, needs_speed
from tests.array.linalg.matrices import alike, skip_slow_builds, with_values
from tests.support import missing, output_of

NUMPY_2 = np.lib.NumpyVersion(np.__version__) >= "2.0.0"


def same(call, *hosts, tolerance=None):
    """A function of a `linalg` namespace and of arrays gives what it gives with NumPy's."""
    expected = call(np.linalg, *hosts)
    expected = tuple(map(np.asarray, expected if isinstance(expected, tuple) else [expected]))
    ours = call(linalg, *map(xp.asarray, hosts))
    found = alike(ours, expected)
    for one, other in zip(found if len(expected) > 1 else [found], expected, strict=True):
        bound = tolerance or (np.finfo(other.dtype).eps * 1000 if other.dtype.kind in "fc" else 0)
        largest = np.abs(other[np.isfinite(other)]).max(initial=0)
        np.testing.assert_allclose(one, other, rtol=0, atol=bound * largest)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture(params=["float32", "complex128"])
def dtype(request):
    needs_doubles(request.param)
    return request.param


def test_solve_broadcasts_and_takes_a_vector_as_numpy_2_does(native, rng):
    for n in (3, 34):
        a = sample(rng, (2, 1, n, n), "f4") + np.float32(n) * np.eye(n, dtype="f4")
        for shape in [(n, 2), (3, n, 1), (2, 3, n, 4)]:
            b = sample(rng, shape, "f4")
            same(lambda la, a, b: la.solve(a, b), a, b.reshape((1,) * (4 - b.ndim) + shape))
            same(lambda la, a, b: la.solve(a, b), a[0, 0], b) if NUMPY_2 else None
        b = sample(rng, n, "f4")
        np.testing.assert_allclose(linalg.solve(xp.asarray(a), b).get(), np.linalg.inv(a) @ b, atol=1e-5)


@pytest.mark.slow
def test_integers_count_as_the_widest_reals(native):
    a = xp.asarray([[2, 1], [1, 3]])
    assert linalg.det(a).dtype == linalg.norm(a > 1).dtype == default_real()
    assert float(linalg.det(a)) == 5
    x = linalg.solve(a, xp.asarray([3, 4], dtype=xp.float32))
    assert (x.dtype, x.tolist()) == (default_real(), [1, 1])
    assert linalg.matrix_power(a, 5).tolist() == np.linalg.matrix_power(a.get(), 5).tolist()


@pytest.mark.slow
def test_a_device_without_doubles_works_in_single_precision(single):
    a = xp.asarray([[2, 1], [1, 3]])
    results = [linalg.inv(a), *linalg.eigh(a), *linalg.svd(a), linalg.inv(xp.eye(40, dtype=xp.int32)), linalg.norm(a)]
    assert {x.dtype for x in results} == {np.dtype("float32")}
    assert linalg.eigvals(a).dtype == xp.complex64
    np.testing.assert_allclose(results[0].get(), [[0.6, -0.2], [-0.2, 0.4]], rtol=1e-6)
    low_rank = np.arange(12.0).reshape(3, 4)
    np.testing.assert_allclose(linalg.pinv(low_rank).get(), np.linalg.pinv(low_rank), atol=1e-5)


@pytest.mark.sweep("shape0")
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (3, 0), (2, 0, 4), (0, 40, 40)])
def test_empty_matrices_and_batches(native, shape):
    calls = [lambda la, a, mode=mode: la.qr(a, mode) for mode in ("reduced", "complete", "r", "raw")]
    calls += [lambda la, a: la.svd(a), lambda la, a: la.svd(a, False), lambda la, a: la.pinv(a)]
    if shape[-1] == shape[-2]:
        names = ["inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh"]
        calls += [lambda la, a, name=name: getattr(la, name)(a) for name in names]
        calls += [lambda la, a: la.solve(a, a), lambda la, a: la.matrix_power(a, -2)]
        assert linalg.eig(xp.zeros(shape, dtype="f4")).eigenvectors.shape == shape
    for call in calls:
        same(call, np.zeros(shape, "f4"))
    assert not linalg.matrix_rank(xp.zeros(shape, dtype="f4")).get().any()


@pytest.mark.slow
@pytest.mark.sweep("float32")
def test_norms(native, rng, dtype):
    x = sample(rng, (3, 4, 5), dtype)
    x[0, 1] = 0
    same(lambda la, x: la.norm(x), x)
    with np.errstate(divide="ignore"):
        for order in (None, 0, 1, 2, 3, -1.5, math.inf, -math.inf):
            same(lambda la, x, order=order: la.norm(x, order, 1, True), x)
    for order in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        same(lambda la, x, order=order: la.norm(x, order, (2, 0)), x)
        same(lambda la, x, order=order: la.norm(x[1], order, keepdims=True), x)
    if NUMPY_2:
        same(lambda la, x: la.vector_norm(x, axis=(2, 0), ord=1, keepdims=True), x)
        same(lambda la, x: la.vector_norm(x[0, 0, 0]), x)
        same(lambda la, x: la.matrix_norm(x, ord=1), x)
    for order in (1, 2, math.inf):
        assert float(linalg.norm(xp.zeros((0, 3), dtype=dtype), order)) == 0


@pytest.mark.slow
@pytest.mark.sweep("cpu-float32-shape0")
@pytest.mark.parametrize("shape", [(7, 4), (4, 6), (90, 5), (40, 34)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_least_squares_rank_and_pseudo_inverse(device, rng, dtype, shape):
    needs_doubles(dtype)
    skip_slow_builds(device, dtype, ["float32"])
    n, b = min(shape), sample(rng, (shape[0], 2), dtype)
    for rank in (n, n - 2, 0):
        a = with_values(rng, shape, rng.uniform(1, 3, n) * (np.arange(n) < rank), dtype).astype(dtype)
        same(lambda la, a, b: la.lstsq(a, b, 1e-4), a, b)
        same(lambda la, a, b: la.lstsq(a, b[:, 0], 1e-4), a, b)
        same(lambda la, a: la.pinv(a, 1e-4), a)
        assert int(linalg.matrix_rank(xp.asarray(a))) == int(linalg.lstsq(xp.asarray(a), b)[2]) == rank


@pytest.mark.slow
@pytest.mark.sweep("float32")
def test_the_default_pseudo_inverse_of_exactly_dependent_rows(native, dtype):
    for host in (np.ones((3, 3)), np.arange(12).reshape(3, 4), np.arange(1, 10).reshape(3, 3), [[1, 2], [2, 4]]):
        same(lambda la, a: la.pinv(a), np.asarray(host, dtype))


@pytest.mark.slow
@pytest.mark.sweep("float32")
def test_tolerances_and_hermitian_matrices(native, rng, dtype):
    a = np.array([with_values(rng, (4, 4), [-5, 3, 0.1, -0.01], dtype, hermitian=True) for _ in range(2)], dtype)
    limits = np.array([0.05, 1], "f4")
    same(lambda la, a, limits: la.matrix_rank(a, limits, hermitian=True), a, limits)
    same(lambda la, a, limits: la.pinv(a, limits / 5, hermitian=True), a, limits)
    assert linalg.matrix_rank(xp.asarray(a), rtol=0.01).tolist() == [3, 3]
    assert int(linalg.matrix_rank(xp.asarray(a[0, 0]))) == 1
    u, s, vh = (x.get() for x in linalg.svd(xp.asarray(a), hermitian=True))
    np.testing.assert_allclose((u * s[:, None]) @ vh, a, atol=1e-5)
    np.testing.assert_allclose(s, [[5, 3, 0.1, 0.01]] * 2, atol=1e-5)


@pytest.mark.slow
@pytest.mark.sweep("cpu-float32-3")
@pytest.mark.parametrize("n", [3, 33])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_condition_numbers(device, rng, dtype, n):
    needs_doubles(dtype)
    skip_slow_builds(device, dtype, ["float32"])
    a = np.array([with_values(rng, (n, n), np.linspace(1, 9, n), dtype), np.zeros((n, n))], dtype)
    for order in (None, -2, 1, -1, math.inf, "fro", "nuc"):
        expected = [np.linalg.cond(a[0], order).real, math.inf]
        np.testing.assert_allclose(linalg.cond(xp.asarray(a), order).get(), expected, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.sweep("float32")
def test_powers_and_tensors(native, rng, dtype):
    a = with_values(rng, (6, 6), np.linspace(0.8, 1.2, 6), dtype).astype(dtype)
    for power in (0, 1, 2, 11, -1, -6):
        same(lambda la, a, power=power: la.matrix_power(a, power), np.array([a, a.T]))
    same(lambda la, a: la.tensorinv(a.reshape(2, 3, 6)), a)
    same(lambda la, a: la.tensorinv(a.reshape(6, 3, 2), ind=1), a)
    same(lambda la, a: la.tensorsolve(a.reshape(2, 3, 3, 2), a[0].reshape(2, 3)), a)
    same(lambda la, a: la.tensorsolve(a.reshape(3, 2, 6), a[0], axes=(1, 0)), a)


def test_eig_is_always_complex(native, rng):
    for a in (sample(rng, (2, 4, 4), "f4"), np.diag(np.float32([3, 1, 2]))):
        found = linalg.eig(xp.asarray(a))
        values, vectors = found.eigenvalues.get(), found.eigenvectors.get()
        assert values.dtype == vectors.dtype == np.complex64
        np.testing.assert_allclose(a @ vectors, vectors * values[..., None, :], atol=1e-5)
        np.testing.assert_allclose(linalg.eigvals(xp.asarray(a)).get(), values, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda a: linalg.inv(a), linalg.LinAlgError, r"square, and the shape is \(2, 3\)"),
        (lambda a: linalg.svd(a[0]), linalg.LinAlgError, "at least two dimensions"),
        (lambda a: linalg.solve(a[:, :2], a[0]), ValueError, "with 2 rows"),
        (lambda a: linalg.solve(a[:, :2], a[0, 0]), ValueError, "with 2 rows"),
        (lambda a: linalg.qr(a, "full"), ValueError, "the mode of qr"),
        (lambda a: linalg.eigh(a[:, :2], "X"), ValueError, "UPLO"),
        (lambda a: linalg.lstsq(a, a[0]), linalg.LinAlgError, "as many rows"),
        (lambda a: linalg.norm(a, 3), ValueError, "matrix norm"),
        (lambda a: linalg.norm(a[0], "fro"), ValueError, "vector norm"),
        (lambda a: linalg.norm(a[None], 2), ValueError, "one axis or two"),
        (lambda a: linalg.norm(a, axis=(0, 0)), ValueError, "repeated axis"),
        (lambda a: linalg.pinv(a, 0.1, rtol=0.1), ValueError, "not both"),
        (lambda a: linalg.matrix_rank(a, 0.1, rtol=0.1), ValueError, "not both"),
        (lambda a: linalg.matrix_power(a[:, :2], 1.5), TypeError, "the exponent must be an integer"),
        (lambda a: linalg.cond(a[:0]), linalg.LinAlgError, "empty"),
        (lambda a: linalg.cond(a, 1), linalg.LinAlgError, "square"),
        (lambda a: linalg.tensorsolve(a, a[:, 0]), linalg.LinAlgError, "as many equations"),
        (lambda a: linalg.tensorinv(a, 0), ValueError, "positive"),
        (lambda a: linalg.det("text"), TypeError, "expected an array"),
    ],
)
def test_errors(native, call, kind, words):
    with pytest.raises(kind, match=words) as caught:
        call(xp.asarray(np.ones((2, 3), "f4")))
    assert isinstance(caught.value, hl.Error)


@pytest.mark.sweep("cpu")
def test_kernels_can_be_recorded_and_a_failure_comes_at_the_next_wait(device, rng):
    for n in (3, 40) if traits(device).gpu else (3,):
        host = sample(rng, (n, n), "f4") + np.float32(n) * np.eye(n, dtype="f4")
        a = xp.asarray(host)
        with hl.record() as step:
            inverse, (q, r) = linalg.inv(a), linalg.qr(a)
        for factor in (2, 0, 3):
            a[...] = xp.asarray(host * np.float32(factor))
            step()
            if not factor:
                with pytest.raises(linalg.LinAlgError, match="Singular"):
                    hl.synchronize()
                continue
            np.testing.assert_allclose(inverse.get() @ host * factor, np.eye(n), atol=1e-5)
            np.testing.assert_allclose(q.get() @ r.get(), host * factor, atol=1e-3)


def test_lapack_shows_in_a_profile_and_cannot_be_recorded(native):
    a = xp.asarray(np.eye(40, dtype="f4"))
    for function in (linalg.eig, linalg.eigh, linalg.svd):
        with pytest.raises(hl.Error, match=r"size 40 by 40, which NumPy's LAPACK.*cannot be recorded"), hl.record():
            function(a)
    a = a.copy()
    with hl.profile() as profile:
        linalg.eigvalsh(a).copy()
    assert "download" in str(profile) and "upload" in str(profile)


@pytest.mark.slow
def test_inside_a_fused_function(native, rng):
    needs_speed()
    host = sample(rng, (5, 3, 3), "f4")
    fused = xp.fuse(lambda a: linalg.solve(a * a + 9 * xp.eye(3, dtype="f4"), -a) + linalg.norm(a))
    expected = np.linalg.solve(host * host + 9 * np.eye(3), -host) + np.linalg.norm(host)
    np.testing.assert_allclose(fused(xp.asarray(host)).get(), expected, rtol=1e-5)


@pytest.mark.slow
def test_polynomials_of_matrices_and_fits_that_are_not_determined(native, rng):
    a = sample(rng, (4, 4), "f4")
    ours = xp.poly(xp.asarray(a))
    assert ours.dtype == xp.float32
    np.testing.assert_allclose(ours.get(), np.poly(a), atol=1e-5)
    with pytest.warns(UserWarning if not NUMPY_2 else np.exceptions.RankWarning, match="poorly conditioned"):
        fitted = xp.polyfit([0, 1, 1], [1, 3, 3], 2)
    np.testing.assert_allclose(np.polyval(fitted.get(), [0, 1]), [1, 3], atol=1e-5)


def test_multi_dot_takes_the_cheapest_order(native):
    needs_speed()
    column = xp.broadcast_to(xp.asarray(np.float32([[1]])), (1 << 20, 1))
    # From the left, the first product would take four terabytes.
    assert linalg.multi_dot([column, column.T, column])[-1].tolist() == [1 << 20]


@pytest.mark.slow
@pytest.mark.once
def test_scikit_learn():
    if not importlib.util.find_spec("sklearn"):
        missing("scikit-learn is not installed")
    output_of(
        """
        import numpy as np, sklearn
        from sklearn.decomposition import PCA
        from sklearn.linear_model import Ridge
        import highlevel.array as xp

        sklearn.set_config(array_api_dispatch=True)
        rng = np.random.default_rng(1)
        host = rng.standard_normal((30, 4)) * [5, 3, 2, 1]
        for fit in (
            lambda x: PCA(2, svd_solver="full").fit_transform(x),
            lambda x: PCA(2, svd_solver="covariance_eigh").fit_transform(x),
            lambda x: Ridge(solver="svd").fit(x, x[:, 0] - x[:, 1] + 1).predict(x),
        ):
            result = fit(xp.asarray(host))
            assert isinstance(result, xp.Array)
            np.testing.assert_allclose(result.get(), fit(host), atol=1e-10)
        """,
        env={"SCIPY_ARRAY_API": "1"},
    )
