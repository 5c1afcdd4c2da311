"""Convolutions that go through transforms keep what direct sums promise. The thresholds are lowered for that."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array.fft import _convolution
from tests.array.common import check, sample
from tests.array.limits import needs_doubles, needs_speed

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def lowered(native, monkeypatch):
    needs_speed()
    needs_doubles()
    monkeypatch.setattr(_convolution, "LEAST_PRODUCTS", (1, 1))
    monkeypatch.setattr(_convolution, "LEAST_PRODUCTS_EACH", (0, 0))
    monkeypatch.setattr(_convolution, "BLOCK", (1, 1))


def transformed(function, *arguments):
    with hl.profile() as profile:
        result = function(*(xp.asarray(one) if isinstance(one, np.ndarray) else one for one in arguments))
    assert "fft" in {record.name for record in profile.records}
    return result


@pytest.mark.sweep("int64")
@pytest.mark.parametrize("dtype", ["int64", "uint64", "int32", "uint8", "int8", "bool"])
def test_integers_are_exact_and_wrap_around(dtype):
    rng = np.random.default_rng(1)
    for sizes in [(3000, 301), (200, 900), (64, 64)]:
        a, v = (rng.random(size) < 0.1 if dtype == "bool" else sample(rng, size, dtype) for size in sizes)
        for name, mode in [("convolve", "full"), ("convolve", "same"), ("correlate", "valid"), ("correlate", "same")]:
            check(transformed(getattr(xp, name), a, v, mode), getattr(np, name)(a, v, mode))


@pytest.mark.sweep("float64")
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex64", "complex128"])
def test_each_output_has_its_own_error_bound(dtype):
    rng = np.random.default_rng(2)
    loud, taps = sample(rng, 4000, dtype), sample(rng, 300, dtype)
    fading = np.logspace(0, -30, 4000).astype(loud.real.dtype)
    wide = np.result_type(dtype, np.longdouble)
    for a, v in [
        (loud, taps),
        (loud * fading, taps),
        (loud * (fading > 1e-9), taps * fading[::10][:300]),
        (taps, loud),
    ]:
        error = abs(transformed(xp.convolve, a, v).get() - np.convolve(a.astype(wide), v.astype(wide)))
        assert (error <= 16 * np.finfo(dtype).eps * np.convolve(abs(a).astype(float), abs(v))).all()


def test_whole_numbers_in_floats_are_exact():
    a, v = (np.random.default_rng(size).integers(-(10**6), 10**6, size).astype(float) for size in (3000, 500))
    check(transformed(xp.convolve, a, v), np.convolve(a, v), rtol=0)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 1e30])
def test_one_extreme_element_stays_local(value):
    a, v = np.linspace(1, 2, 3000), np.linspace(1, 2, 200)
    a[1500] = value
    check(xp.convolve(xp.asarray(a), xp.asarray(v)), np.convolve(a, v))


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_in_a_recording_and_in_a_fused_function(dtype):
    host = np.arange(700, dtype=dtype)
    x, expected = xp.asarray(host), np.convolve(host, host)
    with hl.record() as graph:
        recorded = xp.convolve(x, x)
    graph()
    check(recorded, expected, rtol=0)
    check(xp.fuse(lambda x: xp.convolve(x, x))(x), expected, rtol=0)
