"""Random numbers: `random` against NumPy bit for bit, and the others by their statistics."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .common import check
from .limits import affordable, around, default_real, needs_doubles, simulated


def numpys(seed):
    return np.random.Generator(np.random.Philox(seed))


def many():
    return 2000 if simulated() else 200_000


def assert_uniform(fractions):
    """Kolmogorov and Smirnov's test, which a true sample fails once in a thousand times."""
    n = len(fractions)
    assert np.abs(np.sort(fractions) - (np.arange(n) + 0.5) / n).max() < 1.95 / math.sqrt(n)


def test_successive_calls_give_numpys_numbers(device):
    rng, ours, theirs = np.random.default_rng(0), xp.random.default_rng(42), numpys(42)
    # After an odd number of float32, NumPy keeps half a word, also across calls for float64.
    sizes = [(), 0, (3, 5), *rng.integers(1, 20, 40).tolist(), *around(1024, 2048, 4096, 8192), 100_001]
    for size in affordable(sizes, 2049):
        dtype = rng.choice(["f4", "f4", default_real()])
        check(ours.random(size, dtype), theirs.random(size, dtype), rtol=0)
    needs_doubles()
    check(ours.random(), np.float64(theirs.random()), rtol=0)
    check(ours.uniform(-3, 1e3, 50), theirs.uniform(-3, 1e3, 50), rtol=0)


@pytest.mark.parametrize("seed", [0, 2**100, [1, 2, 3], np.random.SeedSequence(5).spawn(1)[0]])
def test_seeds_are_numpys(native, seed):
    check(xp.random.default_rng(seed).random(9), numpys(seed).random(9, default_real()), rtol=0)


def test_generators_without_a_seed_differ_and_copies_agree(native):
    rng = xp.random.default_rng()
    assert rng.random(4).tolist() != xp.random.default_rng().random(4).tolist()
    assert xp.random.default_rng(rng) is rng
    twins = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng)), rng]
    assert len({tuple(one.random(4).tolist()) for one in twins}) == 1


def test_out_is_filled_in_place(native):
    needs_doubles()
    ours, theirs, x, expected = xp.random.default_rng(1), numpys(1), xp.zeros((4, 21)), np.zeros((4, 21))
    for index in (1, (slice(None), 3)):
        view = x[index]
        assert ours.random(out=view) is view
        expected[index] = theirs.random(view.shape)
    check(x, expected, rtol=0)


def test_each_replay_of_a_recording_goes_on_in_the_stream(native):
    ours, theirs, total = xp.random.default_rng(9), numpys(9), xp.zeros(7, dtype=xp.float32)
    with hl.record() as graph:
        drawn = ours.random(7, xp.float32)
        total += drawn
    graph()
    check(drawn, first := theirs.random(7, np.float32), rtol=0)
    check(ours.random(2), theirs.random(2, default_real()), rtol=0)
    graph(times=2)
    check(total, first + theirs.random(7, np.float32) + theirs.random(7, np.float32), rtol=0)


def test_streams_draw_in_the_order_of_the_program(native):
    rng, drawn = xp.random.default_rng(10), []
    for stream in [hl.Stream(), hl.Stream()] * 3:
        with stream:
            drawn.append(rng.random(50))
    np.testing.assert_array_equal([x.get() for x in drawn], numpys(10).random((6, 50), default_real()))


def test_threads_never_draw_the_same_numbers(native):
    rng = xp.random.default_rng(2)
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate([x.get() for x in list(pool.map(rng.random, [5] * 200))])
    np.testing.assert_array_equal(np.sort(drawn), np.sort(numpys(2).random(1000, default_real())))


@pytest.mark.sweep("cpu-float64", "gpu-float32")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal_numbers(device, dtype):
    needs_doubles(dtype)
    rng, n = xp.random.default_rng(3), many()
    first, second = rng.standard_normal(n + 1, dtype).get(), (rng.normal(5, 2, n, dtype).get() - 5) / 2
    assert first.dtype == second.dtype == dtype
    both = np.concatenate([first, second]).astype(float)
    assert_uniform([(1 + math.erf(x / math.sqrt(2))) / 2 for x in both])
    assert abs(np.mean(both**4) - 3) < 4 * math.sqrt(96 / len(both))
    # Numbers that share a radius, a group or a position in their call are independent.
    for lag in (1, 2, 4, 8, n + 1):
        for values in (both, both**2):
            assert abs(np.corrcoef(values[:-lag], values[lag:])[0, 1]) < 4 / math.sqrt(n)


@pytest.mark.slow
def test_parameters_may_be_arrays(native):
    needs_doubles()
    rng, low = xp.random.default_rng(4), np.array([0.0, 10.0, -5.0])
    check(rng.uniform(xp.asarray(low), [[20], [30]]), numpys(4).uniform(low, [[20], [30]]))
    drawn = rng.normal(low, xp.asarray([1, 2, 3]), (600, 3)).get()
    np.testing.assert_allclose([drawn.mean(0), drawn.std(0)], [low, [1, 2, 3]], atol=0.4)
    drawn = rng.integers([-3, 0, 5], xp.asarray([-1, 1, 7]), (100, 3), endpoint=True).get()
    assert [sorted(set(column)) for column in drawn.T.tolist()] == [[-3, -2, -1], [0, 1], [5, 6, 7]]


def test_integers_are_unbiased(device):
    rng, n = xp.random.default_rng(5), many()
    counts = np.bincount(rng.integers(-3, 4, n).get() + 3)
    assert len(counts) == 7
    assert np.sum((counts - n / 7) ** 2 / (n / 7)) < 22.5  # the 99.9th percentile of chi-squared
    # Without rejection, a remainder would favour the lowest third, and a product every third number.
    drawn = rng.integers(3 << 62, size=n, dtype=xp.uint64).get()
    assert_uniform(drawn / float(3 << 62))
    assert abs(np.mean(drawn % np.uint64(3) == 0) - 1 / 3) < 2 / math.sqrt(n)
    assert_uniform(rng.integers(-(2**63), 2**63, n).get() / 2.0**64 + 0.5)


def test_integers_reach_both_ends_of_a_dtype(native):
    rng = xp.random.default_rng(6)
    assert set(rng.integers(-128, 127, 4000, xp.int8, endpoint=True).tolist()) == set(range(-128, 128))
    assert set(rng.integers(2, size=50, dtype=bool).tolist()) == {False, True}
    check(rng.integers(7, 8), np.int64(7))
    check(rng.integers(0, size=0), np.zeros(0, "i8"))


def test_without_double_precision_the_default_is_single(single):
    rng = xp.random.default_rng(7)
    check(rng.random(10), numpys(7).random(10, np.float32), rtol=0)
    with pytest.raises(TypeError, match="no double precision"):
        rng.normal(dtype=xp.float64)


def test_bad_arguments_draw_nothing(native):
    needs_doubles()
    rng = xp.random.default_rng(8)
    for call, kind, words in (
        (lambda: xp.random.default_rng(-1), ValueError, "-1 is not a seed"),
        (lambda: xp.random.default_rng(1.5), TypeError, "1.5 is not a seed"),
        (lambda: rng.random(-1), ValueError, "negative"),
        (lambda: rng.random(3, xp.int32), TypeError, "int32"),
        (lambda: rng.random(3, out=xp.zeros(4)), ValueError, r"\(4,\).*\(3,\)"),
        (lambda: rng.random(dtype=xp.float32, out=xp.zeros(4)), TypeError, "float64.*float32"),
        (lambda: rng.random(out=np.zeros(4)), TypeError, "on the device"),
        (lambda: rng.uniform(2, 1), ValueError, "less than low"),
        (lambda: rng.uniform(0, math.inf), OverflowError, "must be finite"),
        (lambda: rng.normal(0, [1, -1]), ValueError, "negative"),
        (lambda: rng.normal(10**400), OverflowError, "too large"),
        (lambda: rng.normal(1j), TypeError, "real"),
        (lambda: rng.normal([[0], [1]], size=3), ValueError, r"\(2, 1\).*\(3,\)"),
        (lambda: rng.integers(3, 3), ValueError, "no integer"),
        (lambda: rng.integers([0, 5], 5), ValueError, "no integer"),
        (lambda: rng.integers(257, dtype=xp.uint8), ValueError, "uint8: 257"),
        (lambda: rng.integers(-1, 1, dtype=xp.uint8), ValueError, "uint8: -1"),
        (lambda: rng.integers(2j), TypeError, "2j"),
        (lambda: rng.integers(2, dtype=xp.float32), TypeError, "float32"),
    ):
        with pytest.raises(kind, match=words) as caught:
            call()
        assert isinstance(caught.value, hl.Error)
    check(rng.random(3), numpys(8).random(3), rtol=0)
