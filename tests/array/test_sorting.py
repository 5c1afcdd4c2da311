"""Sorting, searching, masks, sets and bins, against NumPy."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array._algorithms import sort

from .common import check, sample, strided
from .limits import affordable, around, default_real, needs_doubles

# Both sides of a vector, of the rows that are compared in pairs, of each device's tile, and of a core's own rows.
LENGTHS = [1, 2, *around(16, 96, 256, 2304, 4352, 65536), 3 * 4352 + 5, 200_001]
# And of the runs that a graphics card merges at once, and of all that it merges.
LENGTHS += [*around(4 * 4352), 2**19, 2**19 + 1]
ROWS = [
    (700, 2),
    (2177, 2),
    (1500, 3),
    (70, 17),
    (45, 97),
    (3, 1152),
    (3, 2177),
    (3, 4353),
    (2, 65537),
    (40, 4500),
    (120, 4500),
]
SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1e-45, 1.5]


def with_ties(rng, shape, dtype):
    values = sample(rng, 40, dtype)
    if values.dtype.kind in "fc":
        values.real[: len(SPECIAL)] = SPECIAL
    if values.dtype.kind == "c":
        values.real[20:], values.imag[5:25:2] = values.real[:20], np.nan
    return np.where(rng.random(shape) < 0.5, rng.choice(values, shape), sample(rng, shape, dtype))


def same_bits(ours, expected):
    check(ours, expected)
    assert ours.get().tobytes() == expected.tobytes()


@pytest.mark.slow("gpu")
def test_sorts_on_both_sides_of_every_boundary(device):
    rng = np.random.default_rng(0)
    for shape in affordable(LENGTHS + ROWS, 2305):
        host = with_ties(rng, shape, "float32")
        x = xp.asarray(host)
        check(xp.argsort(x), np.argsort(host, kind="stable"))
        same_bits(xp.sort(x), np.sort(host, kind="stable"))


@pytest.mark.slow("gpu")
def test_the_passes_of_long_rows_at_a_size_that_a_simulator_can_run(device, monkeypatch):
    monkeypatch.setattr(sort, "_MOST_MERGED", 0)
    host = with_ties(np.random.default_rng(10), 4357, "int8")
    check(xp.argsort(xp.asarray(host)), np.argsort(host, kind="stable"))


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-bool", "cpu-uint16", "cpu-float64", "gpu-int32")
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "float64"])
def test_each_width_in_both_directions(device, dtype):
    needs_doubles(dtype)
    rng = np.random.default_rng(1)
    for shape in affordable([(3, 30), 300, *[70_000, (8, 66_000)] * (dtype in ("int8", "float64"))], 100):
        host = with_ties(rng, shape, dtype)
        x = xp.asarray(host)
        check(xp.argsort(x), np.argsort(host, kind="stable"))
        # Equal elements keep their order, and NaNs stay last.
        check(xp.argsort(x, descending=True), np.argsort(-host if dtype == "float64" else ~host, kind="stable"))


def test_any_axis_of_a_view(device):
    rng = np.random.default_rng(2)
    host = with_ties(rng, (5, 6, 7), "float32")
    for axis in (0, -2, 2, None):
        same_bits(xp.sort(strided(rng, host), axis=axis), np.sort(host, axis, kind="stable"))
    check(xp.sort(xp.asarray(host)[2:], descending=True), -np.sort(-host[2:]))


def test_complex_numbers_have_numpys_order(native):
    rng = np.random.default_rng(3)
    host, wanted = with_ties(rng, 200, "complex64"), with_ties(rng, 50, "complex64")
    check(xp.argsort(xp.asarray(host)), np.argsort(host, kind="stable"))
    host, wanted = np.sort(host), np.concatenate([wanted, host])
    check(xp.searchsorted(xp.asarray(host), xp.asarray(wanted)), np.searchsorted(host, wanted))


def test_searchsorted(device):
    rng = np.random.default_rng(4)
    for n, count in [(0, 3), (1, 31), (2, 32), (7, 33), (8, 256), (1000, 257), (5, 0)]:
        both = with_ties(rng, n + count, "float32")
        host, wanted = np.sort(both[:n]), both[n:]
        for side in ("left", "right"):
            check(
                xp.searchsorted(strided(rng, host), xp.asarray(wanted), side=side), np.searchsorted(host, wanted, side)
            )


def test_searchsorted_takes_numbers_and_a_sorter(native):
    x = xp.asarray([3, 1, 2], dtype=xp.int8)
    check(xp.searchsorted(x, [[2.5], [0.0]], sorter=xp.asarray([1, 2, 0])), np.array([[2], [0]]))
    assert [int(xp.searchsorted(xp.sort(x), number)) for number in (2, 2.5, 300, -300)] == [1, 2, 3, 0]
    tenth = np.array([0.1], "f4")
    expected = np.searchsorted(tenth, np.array([0.1], default_real()), side="right")
    check(xp.searchsorted(xp.asarray(tenth), 0.1, side="right"), expected[0])


@pytest.mark.slow("gpu")
def test_masks_on_both_sides_of_every_boundary(device):
    rng = np.random.default_rng(5)
    for (n,) in affordable([1, *around(31, 1024, 256 * 31, 65536), 300_000], 8000):
        host = sample(rng, n, "float32")
        for share in (0.5, 1, 0.001, 0)[: 2 if device.device._simulated and n > 2000 else 4]:
            mask = rng.random(n) < share
            check(xp.asarray(host)[xp.asarray(mask)], host[mask])
            check(xp.nonzero(xp.asarray(mask))[0], np.flatnonzero(mask))


@pytest.mark.slow("gpu-*")
@pytest.mark.sweep("cpu-complex128", "gpu-int8")
@pytest.mark.parametrize("dtype", ["int8", "complex128"])
def test_masks_and_nonzero_of_views(device, dtype):
    needs_doubles(dtype)
    rng = np.random.default_rng(6)
    mask = rng.random((4, 1, 9, 5)) < 0.4
    host = sample(rng, mask.shape, dtype) * (rng.random(mask.shape) < 0.5)
    check(strided(rng, host)[strided(rng, mask)], host[mask])
    for ours, expected in zip(xp.nonzero(strided(rng, host)), np.nonzero(host), strict=True):
        check(ours, expected)


@pytest.mark.sweep("cpu")
def test_unique(device):
    rng = np.random.default_rng(7)
    for shape in [(), (0, 2), (20, 15)]:
        host = with_ties(rng, shape, "float32")
        x = xp.asarray(host)
        values, indices, inverse, counts = np.unique(host.ravel(), True, True, True, equal_nan=False)
        expected = {"values": values, "indices": indices, "inverse_indices": inverse.reshape(shape), "counts": counts}
        check(xp.unique_values(x), values)
        for result in (xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x)):
            for name, ours in result._asdict().items():
                check(ours, expected[name])


def test_isin(native):
    rng = np.random.default_rng(8)
    wanted, known = with_ties(rng, (2, 6, 30), "float32")
    check(xp.isin(xp.asarray(wanted), xp.asarray(known)), np.isin(wanted, known))
    check(xp.isin(xp.asarray(wanted), known[:0], invert=True), np.ones(wanted.shape, bool))
    check(xp.isin(xp.asarray(wanted), 1.5), wanted == 1.5)
    assert bool(xp.isin(0.0, xp.asarray([-0.0], dtype=xp.float32)))
    # As floats, the first three would all be 2^62.
    signed, unsigned = xp.asarray([2**62, 2**62 + 1, -1]), xp.asarray([2**62 + 1, 2**64 - 1], dtype=xp.uint64)
    assert (xp.isin(signed, unsigned).tolist(), xp.isin(unsigned, signed).tolist()) == (
        [False, True, False],
        [True, False],
    )


@pytest.mark.slow("gpu")
def test_bincount(device):
    rng = np.random.default_rng(9)
    for n, bins in [(1, 1), (600, 7), (900, 9000), (32769, 4097), (140_000, 50)][
        : 3 if device.device._simulated else 5
    ]:
        host, weights = rng.integers(bins, size=n), rng.integers(-9, 9, n).astype(default_real())
        host[n // 3 :] = np.sort(host[n // 3 :]) // 500 * 500
        check(xp.bincount(strided(rng, host), minlength=9), np.bincount(host, minlength=9))
        if n < 2000 or bins == 50:
            check(
                xp.bincount(xp.asarray(host), strided(rng, weights)),
                np.bincount(host, weights).astype(weights.dtype),
                rtol=0,
            )
    check(xp.bincount(xp.asarray([], dtype=xp.int64), minlength=2), np.zeros(2, "i8"))


def test_no_elements(native):
    x = xp.zeros((3, 0), dtype=xp.float32)
    for axis in (0, 1):
        check(xp.argsort(x, axis=axis), np.zeros((3, 0), "i8"))
    assert [one.shape for one in xp.nonzero(x)] == [(0,), (0,)]


def test_bad_arguments(native):
    x, matrix = xp.asarray([1, -2, 3]), xp.asarray([[1, 2]])
    for call, kind, words in (
        (lambda: xp.sort(x, axis=1), IndexError, "axis 1"),
        (lambda: xp.nonzero(x[0]), ValueError, "at least one axis"),
        (lambda: xp.searchsorted(matrix, x), ValueError, r"\(1, 2\)"),
        (lambda: xp.searchsorted(x, x, side="up"), ValueError, "'up'"),
        (lambda: xp.searchsorted(x, x, sorter=x[:2]), ValueError, r"\(2,\).*\(3,\)"),
        (lambda: xp.searchsorted(x, x, sorter=[0.0, 1.0, 2.0]), TypeError, "integers"),
        (lambda: xp.bincount(x), ValueError, "negative.*-2"),
        (lambda: xp.bincount(matrix), ValueError, r"\(1, 2\)"),
        (lambda: xp.bincount([1.5]), TypeError, "float"),
        (lambda: xp.bincount(x[:1], [1, 2]), ValueError, r"\(2,\).*\(1,\)"),
        (lambda: xp.bincount(x[:1], minlength=-1), ValueError, "minlength"),
    ):
        with pytest.raises(kind, match=words) as caught:
            call()
        assert isinstance(caught.value, hl.Error)
