"""Selection, histograms and sets beyond the lines in `cases`: long rows, each form of device, and recordings."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .common import check, sample, strided
from .limits import affordable, default_real, needs_doubles, needs_speed, simulated
from .test_sorting import with_ties


def layouts(rng, shape, dtype):
    """Candidates that are soon few, that never are, and that are few but all in one part of a row."""
    spread = sample(rng, shape, dtype)
    return spread, with_ties(rng, shape, dtype), np.sort(spread), np.full(shape, spread.flat[0])


@pytest.mark.slow("gpu-*", "cpu-int16")
@pytest.mark.sweep("*-float32", "cpu-float64", "cpu-int16")
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int64", "uint32", "float16"])
def test_selection_finds_what_a_sort_does(device, dtype):
    needs_doubles(dtype)
    needs_speed()
    rng = np.random.default_rng(0)
    for shape in [(3, 4531), (2, 16385), (1, 100_003)]:
        for host in layouts(rng, shape, dtype):
            x, n = xp.asarray(host)[..., 1:], shape[-1] - 1
            for shares in ([0.5], [0, 0.9, 1]):
                ranks = np.floor((n - 1) * np.array(shares)).astype(int)
                expected = np.sort(host[..., 1:])[:, ranks].T
                if host.dtype.kind == "f":
                    expected[:, np.isnan(host[..., 1:]).any(1)] = np.nan
                check(xp.quantile(x, shares, 1, method="lower"), expected, rtol=0)


@pytest.mark.slow("gpu")
def test_medians_of_long_rows(device):
    rng = np.random.default_rng(1)
    for shape in affordable([(1, 4502), (3, 40_001)], 5000):
        host = sample(rng, shape, "float32")
        check(xp.median(strided(rng, host), 1), np.median(host, 1))
        line, on_device = host.ravel(), xp.asarray(host.ravel())
        for part in (slice(-1), slice(1, None), slice(-1))[: 1 if simulated() else 3]:  # A call is repeated.
            on_device += 1
            check(xp.median(on_device[part]), np.median((line := line + 1)[part]))
        host[rng.random(shape) < 0.3] = np.nan
        check(xp.nanmedian(xp.asarray(host), 1), np.nanmedian(host, 1))


@pytest.mark.slow
@pytest.mark.sweep("cpu-float64")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_partitions_of_long_rows(device, dtype):
    needs_doubles(dtype)
    needs_speed()
    host = with_ties(np.random.default_rng(2), (2, 9000), dtype)
    x, ordered = xp.asarray(host), np.sort(host)
    for kth in ([4000], [-1, 3, 4500]):  # The last element is a NaN.
        order = xp.argpartition(x, kth).get()
        np.testing.assert_array_equal(np.sort(order), np.indices(host.shape)[1])
        for parted in (np.take_along_axis(host, order, 1), xp.partition(x.T, kth, 0).get().T):
            cuts = sorted(rank % 9000 + step for rank in kth for step in (0, 1))
            np.testing.assert_array_equal(np.hstack([np.sort(part) for part in np.split(parted, cuts, 1)]), ordered)


def on_and_around(edges):
    return np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])


@pytest.mark.slow("gpu")
def test_values_on_edges_have_numpys_bins(device):
    needs_doubles()
    rng = np.random.default_rng(3)
    for n, bins in affordable([(100, 10), (140_000, 77), (40_000, 5000)], 1000):
        edges = np.histogram_bin_edges(np.ones(1, "f4"), bins, (-1.3, 2.9))
        host = np.concatenate([on_and_around(edges), with_ties(rng, n, "float32")])
        for given in ((bins, (-1.3, 2.9)), (edges**3,)):
            for ours, expected in zip(
                xp.histogram(strided(rng, host), *given), np.histogram(host, *given), strict=True
            ):
                check(ours, expected, rtol=0)


@pytest.mark.slow
@pytest.mark.sweep("cpu-complex64", "gpu-int64")
@pytest.mark.parametrize("dtype", ["int64", "complex64"])
def test_weights_give_the_same_bits_each_time(device, dtype):
    needs_speed()
    rng = np.random.default_rng(4)
    host, weights = sample(rng, 140_000, "float32"), sample(rng, 140_000, dtype)
    edges = np.linspace(-2, 5, 301, dtype="f4")
    expected, inside = np.zeros(300, "D" if dtype == "complex64" else dtype), (host >= -2) & (host < 5)
    np.add.at(expected, np.searchsorted(edges, host[inside], "right") - 1, weights[inside])
    x, edges, weights = map(xp.asarray, (host, edges, weights))
    check(first := xp.histogram(x, edges, weights=weights)[0], expected.astype(dtype), atol=1e-4)
    with hl.record() as graph:
        again = xp.histogram(x, edges, weights=weights)[0]
    graph(times=2)
    assert first.tobytes() == again.tobytes()


@pytest.mark.slow
@pytest.mark.slow("gpu")
def test_weights_in_few_bins_and_in_many(device):
    """A GPU has a table in local memory for up to 2,048, and sorts for more."""
    rng = np.random.default_rng(5)
    for bins, n in [(1, 700), (300, 1), (2048, 9001), (2049, 9001)][: 1 if simulated() else None]:
        keys, weights = rng.integers(0, bins, n), rng.integers(-99, 99, n).astype("f4")
        found = xp.bincount(strided(rng, keys), strided(rng, weights), bins)
        np.testing.assert_array_equal(found.get(), np.bincount(keys, weights, bins))


def test_without_doubles_integers_are_compared_exactly(single):
    numbers = [-(2**63), -(2**24) - 1, -1, 0, 2**24, 2**24 + 1, 2**62, 2**62 + 1, 2**63 - 1, 2**63, 2**64 - 1]
    lists = {
        "int64": [one for one in numbers if one < 2**63],
        "uint64": [one for one in numbers if one >= 0 and one != 2**62],
        "float32": [-np.inf, -(2.0**63), -(2.0**24), -0.5, 2.0**24, 2.0**62, 2.0**63, 2.0**64],
    }
    arrays = {name: xp.asarray(values, name) for name, values in lists.items()}
    for one, other in [("int64", "uint64"), ("uint64", "int64"), ("uint64", "float32"), ("float32", "int64")]:
        known, wanted, a, b = lists[one], lists[other], arrays[one], arrays[other]
        assert xp.searchsorted(a, b).tolist() == [sum(k < w for k in known) for w in wanted]
        assert xp.digitize(b, a).tolist() == [sum(k <= w for k in known) for w in wanted]
        assert xp.isin(b, a).tolist() == [w in known for w in wanted]
    signed, unsigned = arrays["int64"], arrays["uint64"]
    a, b = set(lists["int64"]), set(lists["uint64"])
    assert xp.intersect1d(unsigned, signed).tolist() == sorted(a & b)
    assert xp.setdiff1d(signed, unsigned).tolist() == sorted(a - b)
    assert xp.union1d(signed, unsigned[:-2]).tolist() == sorted(a)
    assert xp.setxor1d(signed[3:], unsigned).tolist() == [2**62, 2**63, 2**64 - 1]
    with pytest.raises(OverflowError, match="holds both"):
        xp.union1d(signed, unsigned)
    assert [int(xp.searchsorted(signed, one)) for one in (2.0**24 + 0.5, 2.0**24 + 1, np.nan)] == [5, 5, 9]
    assert [int(xp.isin(signed, one).sum()) for one in (2.0**24 + 0.5, 2.0**24 + 1)] == [0, 1]


@pytest.mark.slow
def test_without_doubles_statistics_lose_no_integers(single):
    host = np.array([3, 1, 2, 2, 1000], "i4") + 2**26
    x = xp.asarray(host)
    check(xp.var(x[:4]), np.float32(host[:4].var()))
    check(xp.cov(x[:4]), np.cov(host[:4]).astype("f4"))
    check(xp.mean(x, dtype="i8"), host.mean(dtype="i8"))
    check(xp.quantile(x, 0.25, method="lower"), np.int32(2**26 + 2))
    check(xp.histogram(x, 2)[0], np.histogram(host, 2)[0])
    check(xp.histogram(x, 2, (2**26 + 2, 2**26 + 999))[0], np.array([3, 0]))


def test_without_doubles_edges_are_still_numpys(single):
    host = on_and_around(np.arange(11, dtype="f4") / np.float32(10))
    for ours, expected in zip(xp.histogram(xp.asarray(host), 10, (0, 1)), np.histogram(host, 10, (0, 1)), strict=True):
        check(ours, expected, rtol=0)


@pytest.mark.slow
@pytest.mark.sweep("bins")
@pytest.mark.parametrize(
    "work",
    [
        lambda lib, m: (
            lib.mean(m),
            lib.var(m),
            lib.median(m),
            lib.average(m, weights=m),
            lib.argmax(m),
            lib.argmin(m),
        ),
        lambda lib, m: (lib.count_nonzero(m), lib.flatnonzero(m), lib.argsort(m, kind="stable"), lib.lexsort([m, m])),
        lambda lib, m: (*lib.unique(m, True, True, True), lib.isin(m, m[:2]), lib.searchsorted(lib.sort(m), m)),
        lambda lib, m: (lib.bincount(m), lib.bincount(m, m), lib.digitize(m, [0.5, 1.5]), lib.setxor1d(m, m[:1])),
    ],
    ids=["statistics", "searching", "sets", "bins"],
)
def test_any_byte_but_zero_is_true(native, work):
    needs_doubles()
    raw = np.array([1, 255, 0, 2, 0, 128, 7], "u1")
    for ours, expected in zip(work(xp, xp.asarray(raw).view(bool)), work(np, raw != 0), strict=True):
        check(ours, expected)


def without_a_wait(lib, x, weights):
    return [
        *(function(x, 0) for function in (lib.mean, lib.var, lib.ptp, lib.argmax, lib.median, lib.sort)),
        *(function(x, 1) for function in (lib.nansum, lib.nanmax, lib.nanstd, lib.nanmedian)),
        lib.percentile(x, 30),
        lib.nanquantile(x, weights[1] / 4, method="higher"),
        lib.average(x, 0, weights),
        lib.cov(x[:, :9]),
        lib.lexsort(x),
        lib.partition(x, 5)[:, 5],
        lib.isin(x[0], x[1]),
        lib.searchsorted(weights, x[0]),
        lib.digitize(x[0], weights),
        lib.histogram(x, 8, (-4, 4), weights=x)[0],
        lib.histogram2d(x[0], x[1], [weights, weights])[0],
    ]


@pytest.mark.slow
def test_what_has_a_known_shape_can_be_recorded(native):
    needs_doubles()
    needs_speed()
    rng, weights = np.random.default_rng(5), np.array([1.0, 2.0, 3.0])
    x, on_device = xp.zeros((3, 5000), default_real()), xp.asarray(weights)
    with hl.record() as graph:
        results = without_a_wait(xp, x, on_device)
    for _ in range(2):
        x[...] = host = rng.integers(-400, 400, x.shape) / 64
        graph()
        for ours, expected in zip(results, without_a_wait(np, host, weights), strict=True):
            check(ours, expected, rtol=1e-12)


def test_warnings_that_shapes_decide(native):
    x = xp.zeros((2, 0), "f4")
    for call, words in [
        (lambda: xp.median(x, 1), "empty slice"),
        (lambda: xp.nanmean(x), "empty slice"),
        (lambda: xp.std(xp.ones(2, "f4"), ddof=2), "freedom"),
        (lambda: xp.cov(xp.ones((2, 1), "f4")), "freedom"),
    ]:
        for _ in range(2):  # The second call may only repeat the launches of the first.
            with pytest.warns(RuntimeWarning, match=words) as caught:
                assert np.isnan(call().get()).all()
            assert caught[0].filename == __file__
