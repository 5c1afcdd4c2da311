"""Each distribution against SciPy's, or by what is known of it where its parameters are extreme. Seeds are fixed."""

import math
import warnings
from math import inf, nan

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .limits import needs_speed

# A method, some sets of its parameters, and SciPy's distribution for them.
CASES = {
    "beta": ([(2, 3), (0.4, 0.7), (0.2, 40), (1, 3e3)], lambda s, a, b: s.beta(a, b)),
    "chisquare": ([(0.5,), (7,)], lambda s, df: s.chi2(df)),
    "exponential": ([(2.5,)], lambda s, scale: s.expon(0, scale)),
    "f": ([(1, 1), (5, 12)], lambda s, a, b: s.f(a, b)),
    "gamma": ([(0.2, 2), (1, 1), (2.5, 0.1), (900, 1), (1e6, 3)], lambda s, a, scale: s.gamma(a, 0, scale)),
    "gumbel": ([(1, 2)], lambda s, *given: s.gumbel_r(*given)),
    "laplace": ([(1, 2)], lambda s, *given: s.laplace(*given)),
    "logistic": ([(1, 2)], lambda s, *given: s.logistic(*given)),
    "lognormal": ([(1, 0.5)], lambda s, mean, sigma: s.lognorm(sigma, 0, math.exp(mean))),
    "noncentral_chisquare": ([(0.4, 1.5), (3, 0.1), (5, 80)], lambda s, *given: s.ncx2(*given)),
    "noncentral_f": ([(0.8, 6, 2), (5, 20, 9)], lambda s, *given: s.ncf(*given)),
    "pareto": ([(0.5,), (1e9,)], lambda s, a: s.lomax(a)),
    "power": ([(0.3,), (5,)], lambda s, a: s.powerlaw(a)),
    "rayleigh": ([(3,)], lambda s, scale: s.rayleigh(0, scale)),
    "standard_cauchy": ([()], lambda s: s.cauchy()),
    "standard_exponential": ([()], lambda s: s.expon()),
    "standard_gamma": ([(4,)], lambda s, a: s.gamma(a)),
    "standard_t": ([(0.7,), (5,), (1e12,)], lambda s, df: s.t(df)),
    "triangular": ([(-1, 0, 4), (0, 0, 1), (0, 2, 2)], lambda s, a, b, c: s.triang((b - a) / (c - a), a, c - a)),
    "vonmises": ([(0, 1e-12), (0, 0.5), (0, 8), (0, 1e12)], lambda s, _, kappa: s.vonmises(kappa)),
    "wald": ([(2, 3), (1e6, 0.1), (1, 1e4)], lambda s, mean, scale: s.invgauss(mean / scale, 0, scale)),
    "weibull": ([(0.4,), (3,)], lambda s, a: s.weibull_min(a)),
    "binomial": (
        [(1, 0.3), (12, 0.5), (19, 0.51), (20, 0.5), (100, 0.85), (10**12, 3e-12), (10**6, 0.3), (10**9, 1 - 2e-8)],
        lambda s, n, p: s.binom(n, p),
    ),
    "geometric": ([(0.9,), (0.02,), (1e-15,)], lambda s, p: s.geom(p)),
    "hypergeometric": (
        [(1, 1, 1), (7, 3, 8), (5, 1000, 30), (100, 200, 150), (3000, 40, 2900), (10**6, 3 * 10**6, 500)],
        lambda s, good, bad, sample: s.hypergeom(good + bad, good, sample),
    ),
    "logseries": ([(0.1,), (0.98,)], lambda s, p: s.logser(p)),
    "negative_binomial": ([(0.5, 0.3), (40, 0.1)], lambda s, n, p: s.nbinom(n, p)),
    "poisson": ([(0.001,), (0.7,), (9.9,), (10,), (33.5,), (1e4,), (3e6,)], lambda s, lam: s.poisson(lam)),
    "zipf": ([(1.7,), (4,)], lambda s, a: s.zipf(a)),
}
SIZE = 50_000


@pytest.fixture(params=["native", "single", "gpu"])
def rng(request, contexts):
    needs_speed()
    contexts(
        "cpu"
        if request.param == "native" and hl.current_device().type == "CPU"
        else request.param.replace("native", "gpu")
    )
    yield xp.random.default_rng(0)
    hl.use(None)


def assert_uniform(fractions, what=""):
    """A true sample fails each of these less than once in 10^5 times."""
    fractions = np.asarray(fractions).ravel()
    n = len(fractions)
    assert np.abs(np.sort(fractions) - (np.arange(n) + 0.5) / n).max() < 2.5 / math.sqrt(n), what
    assert_counts(np.bincount((fractions * 64).astype(int).clip(0, 63), minlength=64), np.full(64, 1 / 64), what)
    for tail in (fractions, 1 - fractions):
        assert 14 < np.count_nonzero(tail < 40 / n) < 74, what
        assert 1e-5 < tail.min() * n < 12, what
    assert abs(np.corrcoef(fractions[:-1], fractions[1:])[0, 1]) < 4.5 / math.sqrt(n), what


def assert_counts(counts, probabilities, what=""):
    """Pearson's test, with Laurent and Massart's bound for its tail."""
    expected, free = np.sum(counts) * np.asarray(probabilities), len(counts) - 1
    assert np.sum((counts - expected) ** 2 / expected) < free + 2 * math.sqrt(10 * free) + 20, what


def assert_normal(z, what=""):
    assert_uniform([math.erfc(-x / math.sqrt(2)) / 2 for x in z.tolist()], what)


def fractions_of(drawn, reference):
    """Where each number lies in a distribution. An integer lies anywhere in its step."""
    if drawn.dtype.kind == "f":
        return reference.cdf(drawn.astype(float))
    values, which = np.unique(drawn, return_inverse=True)
    return reference.cdf(values)[which] - np.random.default_rng(1).random(drawn.shape) * reference.pmf(values)[which]


@pytest.mark.sweep("native-*", "single-*")
@pytest.mark.parametrize("name", CASES)
def test_against_scipy(rng, name):
    stats = pytest.importorskip("scipy.stats")
    sets, reference = CASES[name]
    for given in sets:
        drawn = getattr(rng, name)(*given, size=SIZE if name != "noncentral_f" else SIZE // 5).get()
        if name == "zipf":  # SciPy would add up all terms below the largest number.
            drawn = np.minimum(drawn, 21)
            probabilities = reference(stats, *given).pmf(np.arange(1, 6))
            assert_counts(np.bincount(drawn.clip(1, 6))[1:], [*probabilities, 1 - probabilities.sum()], given)
        else:
            assert_uniform(fractions_of(drawn, reference(stats, *given)), given)


@pytest.mark.slow("gpu")
@pytest.mark.sweep("native", "gpu")
def test_against_numpy_with_arrays_for_parameters(rng):
    """All sets of parameters are drawn from in one call. This needs no SciPy."""
    theirs, n = np.random.default_rng(0), 10_001
    for name, (sets, _) in CASES.items():
        columns = [np.array(column) for column in zip(*sets, strict=True)]
        expected = getattr(theirs, name)(*columns, size=(n, len(sets)))
        drawn = getattr(rng, name)(*columns, size=(n, len(sets))).get()
        assert (drawn.shape, drawn.dtype.kind) == (expected.shape, expected.dtype.kind)
        for given, a, b in zip(sets, np.sort(drawn.T), np.sort(expected.T), strict=True):
            if (name, given) == ("wald", (1e6, 0.1)):  # An older NumPy's formula cancels there.
                continue
            distance = max(np.abs(a.searchsorted(x, "right") - b.searchsorted(x, "right")).max() for x in (a, b)) / n
            assert distance < 2.5 * math.sqrt(2 / n), (name, given)


@pytest.mark.sweep("native", "single")
def test_huge_counts_are_right_to_their_last_bit(rng):
    n, good = 2**63 - 1, 10**9 - 1
    for drawn, mean, variance in [
        (rng.poisson(2.0**40, SIZE), 2**40, 2**40),
        (rng.poisson(7 * 2.0**60, SIZE), 7 * 2**60, 7 * 2**60),
        (rng.binomial(n, 0.5, SIZE), n // 2, n / 4),
        (rng.binomial(n, 1 - 2.0**-20, SIZE), n - 2**43, 2**43),
        (rng.hypergeometric(good, good, good, SIZE), good // 2, good / 8),
    ]:
        assert_normal((drawn.get() - mean) / math.sqrt(variance), mean)
        assert_counts(np.bincount(drawn.get() % 16), [1 / 16] * 16, mean)
    assert_counts(np.bincount(rng.geometric(1e-17, SIZE).get() % 16), [1 / 16] * 16)
    # So near 1, the logarithm of a Zipf number is uniform, up to that of the largest int64.
    drawn = rng.zipf(1 + 2.0**-22, SIZE).get()
    assert_uniform((np.log2(drawn[drawn >= 2**20]) - 20) / 43)
    assert_counts(np.bincount(drawn[drawn >= 2**20] % 16), [1 / 16] * 16)


@pytest.mark.sweep("native", "single")
def test_tiny_and_huge_shapes(rng):
    limits = np.finfo(rng.random(0).dtype)
    tiny, huge = float(limits.tiny), 2.0 ** (2 * limits.nmant - 20)
    drawn = rng.beta(tiny, 3 * tiny, SIZE).get()
    assert_counts([np.sum(drawn == 0), np.sum(drawn == 1)], [0.75, 0.25])
    assert set(drawn) == {0, 1}
    # The part that does not underflow: a gamma number is below a small x with the probability x^a / gamma(1 + a).
    below = np.sum(rng.gamma(0.001, size=SIZE).get() < 1e-30)
    assert_counts([below, SIZE - below], [p := 1e-30**0.001 / math.gamma(1.001), 1 - p])
    assert_normal((rng.gamma(huge, size=SIZE).get().astype(float) - huge) / math.sqrt(huge))
    assert_normal((rng.noncentral_chisquare(0.5, huge, SIZE).get().astype(float) - huge) / math.sqrt(4 * huge))
    assert_normal(rng.standard_t(inf, SIZE).get())
    assert_normal(rng.vonmises(0, 1e30, SIZE).get() * 1e15)
    np.testing.assert_allclose(rng.beta(float(limits.max), float(limits.max), 9).get(), 0.5)


@pytest.mark.sweep("native", "single")
def test_edges_and_nans_give_what_numpy_gives(rng):
    theirs = np.random.default_rng(0)
    edges = {
        "beta": [(nan, 1), (0.5, nan)],
        "binomial": [(0, 0.5), (50, 0), (50, 1), (2**63 - 1, 1), (2.7, 1)],
        "chisquare": [(nan,), (inf,)],
        "exponential": [(0,), (nan,), (inf,)],
        "f": [(nan, 1), (1, nan)],
        "gamma": [(0,), (3, 0), (nan,), (inf,), (1, nan)],
        "geometric": [(1,), (1e-36,)],
        "gumbel": [(2, 0)],
        "hypergeometric": [(0, 0, 0), (5, 0, 3), (0, 5, 3), (40, 60, 100), (4, 6, 0)],
        "laplace": [(2, 0), (nan, 1)],
        "logseries": [(0,), (1e-30,)],
        "negative_binomial": [(3, 1)],
        "noncentral_chisquare": [(1, nan), (2, inf)],
        "poisson": [(0,), (1e-30,)],
        "standard_t": [(nan,)],
        "triangular": [(nan, 1, 2), (0, 1, nan)],
        "vonmises": [(0, nan), (nan, 1), (7, inf)],
        "wald": [(nan, 1), (1, nan)],
        "weibull": [(0,), (inf,), (nan,)],
        "zipf": [(500,)],
    }
    for name, sets in edges.items():
        for given in sets:
            expected = (
                getattr(theirs, name)(*given, size=5)
                if name != "geometric"
                else [1 if given[0] == 1 else 2**63 - 1] * 5
            )
            np.testing.assert_allclose(
                getattr(rng, name)(*given, size=5).get(), expected, 1e-6, err_msg=f"{name}{given}"
            )


@pytest.mark.parametrize("name", ["exponential", "gamma"])
def test_single_precision_on_request(native, name):
    needs_speed()
    given, out = ([1] if name == "gamma" else []), xp.zeros(SIZE + 2, dtype=xp.float32)
    getattr(xp.random.default_rng(0), f"standard_{name}")(*given, dtype=xp.float32, out=out[1:-1])
    assert_uniform(np.exp(-out.get()[1:-1].astype(float)))
    assert out.get()[[0, -1]].tolist() == [0, 0]


def test_each_family_fills_just_its_numbers_and_moves_on(device):
    """Small enough for the sanitizer. A number depends on its place in the stream, and not on how it was asked for."""
    for name, given in [("laplace", (1.0, 2.0)), ("beta", (0.5, 3.0)), ("binomial", (50, 0.4))]:
        one, other = (getattr(xp.random.default_rng(1), name) for _ in range(2))
        whole, arrays = one(*given, size=15).get(), [xp.asarray([value] * 8) for value in given]
        parts = [other(*arrays).get(), other(arrays[0][:1], arrays[1][1:]).get()]
        np.testing.assert_allclose(np.concatenate(parts), whole, rtol=1e-5)
        assert len(set(whole)) > 5


@pytest.mark.slow
@pytest.mark.sweep("native")
def test_counts_of_several_outcomes(rng):
    stats = pytest.importorskip("scipy.stats")
    p, colors = np.array([0.1, 0.0, 0.45, 0.002, 0.448, 0.0, 0.0]), [30, 0, 5, 200, 41]
    for drawn, total, weights, marginal in [
        (rng.multinomial(40, p, SIZE), 40, p, lambda w: stats.binom(40, w)),
        (rng.multinomial(10**6, xp.asarray(p.astype("f4")), SIZE), 10**6, p, lambda w: stats.binom(10**6, w)),
        (rng.multivariate_hypergeometric(colors, 90, SIZE), 90, colors, lambda w: stats.hypergeom(276, w, 90)),
    ]:
        drawn, weights = drawn.get(), np.array(weights)
        assert (drawn.sum(axis=1) == total).all()
        assert not drawn[:, weights == 0].any()
        for some in ([0], [2], [3], [0, 2], [3, 4]):
            assert_uniform(fractions_of(drawn[:, some].sum(axis=1), marginal(weights[some].sum())), some)
    assert rng.multinomial([[3], [4]], [[1, 0, 0], [0, 0, 0]]).tolist() == [
        [[3, 0, 0], [0, 0, 3]],
        [[4, 0, 0], [0, 0, 4]],
    ]
    assert rng.multinomial(5, [0.3], 2).tolist() == [[5], [5]]
    assert rng.multivariate_hypergeometric([2, 3], 5).tolist() == [2, 3]
    assert rng.multivariate_hypergeometric([], 0, 3).shape == (3, 0)


@pytest.mark.slow
@pytest.mark.sweep("native")
def test_dirichlet(rng):
    stats = pytest.importorskip("scipy.stats")
    drawn = rng.dirichlet([0.3, 0, 2, 5], SIZE).get()
    np.testing.assert_allclose(drawn.sum(axis=1), 1, rtol=1e-6)
    assert not drawn[:, 1].any()
    assert_uniform(stats.beta(0.3, 7).cdf(drawn[:, 0]))
    assert_uniform(stats.beta(2.3, 5).cdf(drawn[:, 0] + drawn[:, 2]))
    corners = rng.dirichlet([1e-37, 2e-37, 1e-37], SIZE).get()
    assert (np.sort(corners) == [0, 0, 1]).all()
    assert_counts(corners.sum(axis=0), [0.25, 0.5, 0.25])
    assert rng.dirichlet([0, 0]).tolist() == [0, 0]
    assert rng.dirichlet([], (2, 3)).shape == (2, 3, 0)


@pytest.mark.slow
@pytest.mark.sweep("native-svd")
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(rng, method):
    mean, cov = np.array([1.0, -20, 0]), np.array([[4, 1, -0.5], [1, 2, 0.3], [-0.5, 0.3, 0.25]])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        drawn = rng.multivariate_normal(mean, cov, (100, 200), method=method).get()
        assert drawn.shape == (100, 200, 3)
        assert_normal(np.linalg.solve(np.linalg.cholesky(cov), (drawn.reshape(-1, 3) - mean).T).T.ravel())
        assert rng.multivariate_normal(mean, cov, method=method).shape == (3,)
        if method == "cholesky":
            with pytest.raises(np.linalg.LinAlgError):
                rng.multivariate_normal(mean, -cov, method=method)
            return
        line = rng.multivariate_normal([0, 0, 0], np.outer([1, 2, 3], [1, 2, 3]), 50, method=method).get()
        np.testing.assert_allclose(line, line[:, :1] * [1, 2, 3], atol=0.03)
        rng.multivariate_normal(mean, -cov, check_valid="ignore", method=method)
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        rng.multivariate_normal(mean, cov - 0.2 * np.eye(3), method=method)
    with pytest.raises(ValueError, match="symmetric"):
        rng.multivariate_normal(mean, np.triu(cov), check_valid="raise", method=method)
