"""Whole programs, as a user would write them."""

import importlib.util

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check
from tests.support import missing, output_of

CSR = """
__kernel void product(__global float *y, __global const int *starts, __global const int *columns,
                      __global const float *values, __global const float *x, int rows) {
    int row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}"""


@pytest.mark.slow
def test_k_means(native):
    def k_means(xp, points, count):
        centres = points[:count]
        for _ in range(5):
            labels = xp.argmin(xp.sum((points[:, None] - centres) ** 2, axis=-1), axis=1)
            members = (labels[:, None] == xp.arange(count)).astype(xp.float32)
            centres = members.T @ points / members.sum(axis=0)[:, None]
        return labels, centres

    rng = np.random.default_rng(1)
    points = (np.tile([[0, 0], [9, 0], [0, 9]], (40, 1)) + rng.standard_normal((120, 2))).astype(np.float32)
    for ours, expected in zip(k_means(xp, xp.asarray(points), 3), k_means(np, points, 3), strict=True):
        check(ours, expected, atol=1e-5)


def test_conjugate_gradients_around_a_sparse_kernel(native):
    n = 50
    dense = (3 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)).astype(np.float32)
    rows, columns = np.nonzero(dense)
    starts = np.searchsorted(rows, np.arange(n + 1))
    matrix = [xp.asarray(starts, dtype=xp.int32), xp.asarray(columns, dtype=xp.int32), xp.asarray(dense[rows, columns])]
    product, b = hl.load(CSR), np.random.default_rng(2).random(n, np.float32)

    @xp.fuse
    def advance(x, r, p, q, squared):
        alpha = squared / xp.sum(p * q)
        x += alpha * p
        r -= alpha * q
        new = xp.sum(r * r)
        p[...] = r + new / squared * p
        squared[...] = new

    r = xp.asarray(b)
    x, p, q, squared = xp.zeros_like(r), r.copy(), xp.empty_like(r), xp.array(xp.sum(r * r))
    with hl.record() as step:
        product(q, *matrix, p, n)
        advance(x, r, p, q, squared)
    step(times=15)
    check(x, np.linalg.solve(dense, b), rtol=1e-4)


@pytest.mark.slow
@pytest.mark.once
def test_scipy_and_scikit_learn():
    if not importlib.util.find_spec("sklearn"):
        missing("scikit-learn is not installed")
    output_of(
        """
        import numpy as np, scipy.signal, scipy.special, scipy.stats, sklearn
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import MinMaxScaler
        import highlevel.array as xp

        host = np.random.default_rng(1).standard_normal((20, 3))
        centres = [KMeans(2, random_state=0).fit(x).cluster_centers_ for x in (xp.asarray(host), host)]
        np.testing.assert_allclose(*centres)

        sklearn.set_config(array_api_dispatch=True)
        for function in (
            lambda x: scipy.special.softmax(x, axis=1),
            lambda x: scipy.signal.lfilter(x[0], x[1], x[:, 0]),
            lambda x: scipy.stats.pearsonr(x[:, 0], x[:, 1]).statistic,
            scipy.stats.zscore,
            MinMaxScaler().fit_transform,
        ):
            result = function(xp.asarray(host))
            assert isinstance(result, xp.Array)
            np.testing.assert_allclose(result.get(), function(host), atol=1e-12)
        """,
        env={"SCIPY_ARRAY_API": "1"},
    )
