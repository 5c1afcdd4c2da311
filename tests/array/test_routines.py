"""What the lines in `cases` cannot show of calculus, padding, windows and polynomials: sizes, devices and recording."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp

from .common import check, sample, strided
from .limits import affordable, around, needs_doubles, needs_speed

# The two lengths, on both sides of a work-item's outputs, a turn of its loop, a run and a part of the taps.
LENGTHS = [(n, 3) for n in (3, 4, 10, 11, *around(32, 64), 1030)] + [(70, m) for m in (1, *around(8), 69, 70, 71)]
LENGTHS += [(20_000, m) for m in around(256)] + [(600, 520), (5000, 4990), (3000, 9000), (300_000, 5)]


@pytest.mark.slow("gpu")
def test_convolutions_on_both_sides_of_every_boundary(device):
    rng = np.random.default_rng(0)
    for lengths in affordable(LENGTHS, 1000):
        a, v = (rng.integers(-3, 4, length).astype("f4") for length in lengths)
        for mode in ("full", "same", "valid"):
            check(xp.convolve(xp.asarray(a), xp.asarray(v), mode), np.convolve(a, v, mode), rtol=0)
        check(xp.correlate(strided(rng, a), strided(rng, v), "same"), np.correlate(a, v, "same"), rtol=0)


@pytest.mark.slow
@pytest.mark.sweep("gpu-int8")
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float64", "complex64"])
def test_convolutions_of_each_kind_of_dtype(device, dtype):
    needs_doubles(dtype)
    rng = np.random.default_rng(1)
    a, v = sample(rng, 150, dtype), sample(rng, 3 if dtype == "bool" else 11, dtype)
    check(xp.correlate(xp.asarray(a), xp.asarray(v), "full"), np.correlate(a, v, "full"), atol=1e-5)


def test_an_infinite_tap_spoils_only_the_sums_that_have_it(device):
    a, v = np.ones(100, "f4"), np.array([np.inf, 1, 1, 1, 1], "f4")
    check(xp.convolve(xp.asarray(a), xp.asarray(v)), np.convolve(a, v))


@pytest.mark.slow
def test_a_long_convolution_stays_accurate(device):
    needs_speed()
    a, v = (np.random.default_rng(2).random(length, "f4") for length in (301_000, 300_000))
    got = xp.correlate(xp.asarray(a), xp.asarray(v)).get()
    np.testing.assert_allclose(got, np.correlate(a.astype(float), v), rtol=3e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_i0_over_its_whole_range(native, dtype):
    needs_doubles(dtype)
    x = np.concatenate(
        [np.linspace(-30, 30, 1201), np.linspace(30, 88 if dtype == "float32" else 709, 99)], dtype=dtype
    )
    check(xp.i0(xp.asarray(x)), np.i0(x.astype(float)).astype(dtype))


@pytest.mark.slow
@pytest.mark.sweep("gpu")
def test_larger_arrays(device):
    needs_speed()
    rng = np.random.default_rng(3)
    host = rng.integers(-99, 100, (301, 203)).astype("f4")
    x, positions = strided(rng, host), np.arange(203, dtype="f4") ** 2 - 99
    check(xp.pad(x, ((700, 1), (2, 500)), "reflect"), np.pad(host, ((700, 1), (2, 500)), "reflect"))
    check(xp.gradient(x, axis=0), np.gradient(host, axis=0))
    check(xp.trapezoid(x), np.trapezoid(host) if hasattr(np, "trapezoid") else np.trapz(host))
    check(xp.packbits(x > 0, 1), np.packbits(host > 0, 1))
    check(xp.unpackbits(xp.packbits(x > 0), count=x.size), (host > 0).ravel().astype("u1"))
    np.testing.assert_allclose(xp.interp(x, positions, x[0]).get(), np.interp(host, positions, host[0]), atol=1e-4)


@pytest.mark.slow
def test_integers_stay_exact_without_doubles(single):
    host = np.array([123_456_789, 987_654_321, 1_000_000_006, 555_555_555])
    x = xp.asarray(host)
    for mode in ("mean", "median", "linear_ramp"):
        check(xp.pad(x, 4, mode), np.pad(host, 4, mode))
    check(xp.unwrap(x, period=100_000_007), np.unwrap(host, period=100_000_007))
    check(xp.polyval(x, 3), np.polyval(host, 3))
    check(xp.polyder(x), np.polyder(host))
    check(xp.convolve(x, x), np.convolve(host, host))
    check(xp.einsum("i,i", x, x), host @ host)


@pytest.mark.slow
@pytest.mark.sweep(every=5)
@pytest.mark.parametrize(
    "call",
    [
        lambda np, x: np.gradient(x, x + 10**9),
        lambda np, x: np.interp(x / 2, x, x * x, right=0.5),
        lambda np, x: np.i0(x),
        lambda np, x: np.sinc(x / 3),
        lambda np, x: np.unwrap(x * 2),
        lambda np, x: np.kaiser(9, 100),
        lambda np, x: np.hanning(5),
        lambda np, x: np.polyval([0.5, 1], x),
        lambda np, x: np.polyint(x),
        lambda np, x: np.polydiv(x, [2, 1])[0],
        lambda np, x: np.dot(x, 0.5),
        lambda np, x: np.pad(x / 2, 2, "linear_ramp", end_values=0.5),
    ],
)
def test_reals_are_single_without_doubles(single, call):
    host = np.array([1, 2, 4, 7])
    check(call(xp, xp.asarray(host)), call(np, host).astype("f4"), atol=1e-6)


def without_waits(np, x):
    v, bits = x[0], np.packbits(x > 2)
    yield from (x @ x, np.dot(x, 2), np.vdot(x, x), np.inner(x, x), np.outer(v, v), np.kron(x, x), np.cross(x, v))
    yield from (np.tensordot(x, x), np.einsum("ij,jk,kk->i", x, x, x), np.convolve(v, v), np.correlate(v, v))
    yield from (np.diff(x, prepend=0), np.ediff1d(x, 1.0), np.gradient(x, np.cumsum(v), axis=0), np.unwrap(x * 3))
    yield from (np.interp(x, np.cumsum(v), v, 0), np.interp(x, v, v, period=4), bits, np.unpackbits(bits))
    yield from (np.pad(x, 4, mode) for mode in ("constant", "edge", "linear_ramp", "mean", "median", "reflect"))
    yield from (np.pad(x, 1, constant_values=x.max()), np.piecewise(x, [x > 2], [1, 2]), np.nan_to_num(x))
    yield from (np.apply_along_axis(np.sum, 0, x), np.apply_over_axes(np.sum, x, 0), np.angle(x), np.sinc(x), np.i0(x))
    yield from (np.kaiser(5, 2), np.polyval([1, 2], x), np.polyadd(v, v[1:]), np.polyder(v), np.polyint(v, k=2))


@pytest.mark.slow
def test_what_needs_no_wait_can_be_recorded_and_fused(native):
    needs_doubles()
    needs_speed()
    host = np.array([[1.0, 2, 3.5], [2, 0, 1], [4, 1, 3]])
    x = xp.ones((3, 3))
    with hl.record() as step:
        recorded = list(without_waits(xp, x))
    x[...] = host
    step()
    fused = xp.fuse(lambda x: list(without_waits(xp, x + 0)))(x)
    for *results, expected in zip(recorded, fused, without_waits(np, host), strict=True):
        for result in results:
            check(result, expected, atol=1e-14)


def test_numpys_own_functions_stay_on_the_device(native):
    host = np.arange(4, dtype="f4")
    for call in (lambda x: np.pad(x, 1), lambda x: np.einsum("i,i", x, x), lambda x: np.matmul(x, x), np.gradient):
        check(call(xp.asarray(host)), call(host))
