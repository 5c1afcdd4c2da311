"""Permutations and choices."""

import collections
import itertools

import numpy as np
import pytest

import highlevel.array as xp

from .limits import needs_speed
from .test_distributions import assert_counts, assert_uniform


def assert_tuples(rows, probabilities):
    counts = collections.Counter(map(tuple, rows))
    assert counts.keys() <= probabilities.keys()
    assert_counts([counts[key] for key in probabilities], list(probabilities.values()))


def test_all_orders_are_equally_likely(native):
    needs_speed()
    rng, orders = xp.random.default_rng(0), dict.fromkeys(itertools.permutations(range(4)), 1 / 24)
    rows = xp.asarray(np.tile(np.arange(4), (5000, 1)))
    assert_tuples(rng.permuted(rows, axis=1).tolist(), orders)
    assert_tuples(rng.permuted(rows.T, axis=0).get().T.tolist(), orders)
    long = rng.permutation(30_000).get()
    np.testing.assert_array_equal(np.sort(long), np.arange(30_000))
    assert_uniform((np.diff(long) % 30_000) / 30_000)


def test_slices_stay_whole_and_only_shuffle_writes(native):
    host = np.arange(60).reshape(3, 5, 4)
    for axis in (0, 1, -1):
        order = xp.random.default_rng(9).permutation(host.shape[axis]).tolist()
        assert order != sorted(order)
        x, on_host, expected = xp.asarray(host), host.copy(), host.take(order, axis).tolist()
        assert xp.random.default_rng(9).permutation(x, axis).tolist() == expected
        assert xp.random.default_rng(9).permutation(host, axis).tolist() == expected
        assert x.tolist() == host.tolist()
        for one in (x, on_host):
            assert xp.random.default_rng(9).shuffle(one, axis) is None
        assert x.tolist() == on_host.tolist() == expected
    words, x = list("abcd"), xp.asarray(np.arange(8))
    xp.random.default_rng(9).shuffle(words)
    xp.random.default_rng(9).shuffle(x[::-2])
    assert words == ["abcd"[at] for at in order]
    assert x.tolist()[::2] == [0, 2, 4, 6]
    assert x.tolist()[::-2] == [7 - 2 * at for at in order]
    rng, x = xp.random.default_rng(4), xp.asarray(host)
    assert rng.permuted(x, out=x) is x
    assert sorted(x.get().ravel()) == list(range(60))
    assert x.get()[0].max() > 20


@pytest.mark.slow
def test_choices_with_replacement(native):
    needs_speed()
    rng, p = xp.random.default_rng(1), np.array([0, 0.5, 0, 0.001, 0.499, 0])
    assert_counts(np.bincount(rng.choice(7, 20_000).get()), [1 / 7] * 7)
    for given in (p, p.tolist(), xp.asarray(p.astype("f4"))):
        counts = np.bincount(rng.choice(np.arange(6) * 2, 20_000, p=given).get() // 2, minlength=6)
        assert not counts[p == 0].any()
        assert_counts(counts[p > 0], p[p > 0])
    # These are finer than a float32's steps near 1.
    drawn = rng.choice(300_000, 20_000, p=np.full(300_000, 1 / 300_000, "f4")).get()
    assert_uniform((drawn + 0.5) / 300_000)


@pytest.mark.slow
def test_choices_without_replacement(native):
    needs_speed()
    rng, p = xp.random.default_rng(2), [0.5, 0.0, 0.3, 0.2]
    pairs = {(a, b): p[a] * p[b] / (1 - p[a]) for a, b in itertools.permutations([0, 2, 3], 2)}
    assert_tuples([rng.choice(4, 2, replace=False, p=p).tolist() for _ in range(400)], pairs)
    assert sorted(rng.choice(4, 3, replace=False, p=xp.asarray(p)).tolist()) == [0, 2, 3]
    # Both ways of doing it: from an order of all, and from draws that may repeat.
    for n in (5000, 40_064, 40_065, 2**63):
        drawn = rng.choice(n, 5000, replace=False).get()
        assert len(set(drawn.tolist())) == 5000
        assert_uniform((drawn + 0.5) / n)


def test_shapes_are_numpys(native):
    ours, theirs, a = xp.random.default_rng(5), np.random.default_rng(5), np.arange(24).reshape(2, 3, 4)
    for call in (
        lambda rng: rng.choice(a),
        lambda rng: rng.choice(a, (5, 2), axis=1),
        lambda rng: rng.choice(a, (1, 2), replace=False, axis=-1, shuffle=False),
        lambda rng: rng.choice([4, 5], ()),
        lambda rng: rng.choice(0, 0),
        lambda rng: rng.choice(a[:0], (0, 2), replace=False),
        lambda rng: rng.permutation(0),
        lambda rng: rng.permutation(a[:, :0], 1),
        lambda rng: rng.permuted(a[:0], axis=2),
        lambda rng: rng.permuted(range(3)),
    ):
        assert call(ours).shape == call(theirs).shape
    rows = ours.choice(a, 9, axis=1).get()
    np.testing.assert_array_equal(rows, a[:, rows[0, :, 0] // 4])
