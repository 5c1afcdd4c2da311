"""Fourier transforms against NumPy's in double precision, within the error that the manual states."""

import math
import textwrap

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel.array import fft
from highlevel.array._core import device as memory
from highlevel.array.fft import _plans
from tests.array.common import check, sample, strided
from tests.array.limits import default_real, needs_doubles, needs_gigabytes, needs_speed
from tests.support import ROOT, run_python

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]
NORMS = [None, "backward", "ortho", "forward"]


def bound(real, lengths):
    digits = math.log10(math.prod(lengths))
    error = 2e-6 + 5e-7 * digits if real == np.float32 else 5e-15 + 5e-16 * digits
    return error * (1 if all(pow(2 * 3 * 5 * 7 * 11 * 13, 64, n) == 0 for n in lengths) else 2)


def signal(name, shape, real="float32", seed=0):
    is_real = name.startswith("rfft") or name == "ihfft"
    return sample(np.random.default_rng(seed), shape, real if is_real else np.result_type(real, np.complex64))


def compare(name, host, x=None, **options):
    x = xp.asarray(host) if x is None else x
    got = getattr(fft, name)(x, **options)
    expected = getattr(np.fft, name)(host.astype(np.result_type(host, np.float64)), **options)
    real, case = host.real.dtype, f"{name} of {host.shape} with {options}"
    assert got.shape == expected.shape, case
    assert got.dtype == (np.result_type(real, np.complex64) if expected.dtype.kind == "c" else real), case
    axes = options.get("axes") or (range(host.ndim) if name in MANY_AXES else [options.get("axis", -1)])
    lengths = options.get("s") or [options.get("n") or (host if name[0] == "r" else expected).shape[i] for i in axes]
    assert np.linalg.norm(got.get() - expected) <= bound(real, lengths) * np.linalg.norm(expected), case
    assert np.array_equal(x.get(), host), f"{case} changed its input"


def compare_length(n, real="float32", names=("fft", "rfft", "irfft"), lines=3):
    for name in names:
        compare(name, signal(name, (lines, n // 2 + 1 if name in ("irfft", "hfft") else n), real, n), n=n)


@pytest.fixture
def unrolled(contexts, monkeypatch):
    """A GPU's kernels for large jobs, at any size."""
    monkeypatch.setattr(_plans, "UNROLLED_FROM", 0)
    yield contexts("gpu")
    hl.use(None)


@pytest.mark.sweep("*-float32-1", "cpu-float32-41", "cpu-float64-1", "cpu-float64-481")
@pytest.mark.parametrize("first", range(1, 600, 40))
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_every_length(real, first, device):
    needs_doubles(real)
    for n in range(first, first + 40):
        compare_length(n, real, ONE_AXIS)


@pytest.mark.slow("gpu-*")
@pytest.mark.parametrize("n", [4096, 2**14, 3**9, 5**6, 7**5, 2 * 3**9, 29 * 31 * 31, 10007, 2 * 10007])
def test_long_lines(device, n):
    compare_length(n, default_real(), lines=2)
    compare("ifft", signal("ifft", (n, 2)), axis=0)


@pytest.mark.slow
@pytest.mark.sweep("1048576-float64")
@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("n", [2**20, 3**13, 5**9, 7**7, 1000003, 2**26])
def test_millions_of_points(native, n, real):
    needs_speed()
    needs_doubles(real)
    if n == 2**26:
        needs_gigabytes(native)
    compare_length(n, real, ("fft",) if n == 2**26 else ("fft", "rfft", "irfft"), lines=1)


def test_each_way_to_read_and_write(device):
    """It is small enough for the sanitizer."""
    for name, shape, options in [
        ("fft", (3, 120), {}),
        ("ifft", (14, 3), {"axis": 0, "n": 21}),
        ("rfft", (3, 16), {}),
        ("rfft", (2, 9), {"n": 12}),
        ("ihfft", (2, 9), {}),
        ("irfft", (2, 5), {"n": 12}),
        ("hfft", (2, 4), {"n": 7}),
        ("rfft", (74,), {}),
        ("irfft", (38,), {}),
    ]:
        compare(name, signal(name, shape), **options)


@pytest.mark.slow("general", "unrolled")
@pytest.mark.parametrize(
    ("local_bytes", "lengths", "unrolled_from"),
    [(1024, (130, 135), math.inf), (8192, (1080,), math.inf), (8192, (120, 2160), 0)],
    ids=["none", "general", "unrolled"],
)
def test_several_passes_in_a_small_memory(monkeypatch, local_bytes, lengths, unrolled_from):
    monkeypatch.setenv("_HIGHLEVEL_GPU_ALGORITHMS", "1")
    monkeypatch.setattr(hl.current_device(), "local_memory_size", local_bytes)
    monkeypatch.setattr(_plans, "UNROLLED_FROM", unrolled_from)
    with hl.Context():
        for n in lengths:
            compare_length(n, names=("rfft", "irfft"), lines=2)


@pytest.mark.parametrize("name", [*ONE_AXIS, *MANY_AXES])
def test_axes_lengths_norms_and_strides(device, name):
    rng = np.random.default_rng(len(name))
    for turn in range(25):
        shape = tuple(rng.choice([2, 3, 4, 6, 8, 9, 12, 37], int(rng.integers(2, 4))).tolist())
        host = signal("rfft" if turn % 4 == 0 else name, shape, seed=turn)
        options = {"norm": NORMS[int(rng.integers(4))]}
        if name in ONE_AXIS:
            options |= {
                "axis": int(rng.integers(-len(shape), len(shape))),
                "n": [None, int(rng.integers(1, 50))][turn % 2],
            }
        else:
            axes = (rng.permutation(len(shape))[: rng.integers(1, 4)] - len(shape) * int(rng.integers(2))).tolist()
            options |= {"axes": axes, "s": [None, rng.integers(1, 20, len(axes)).tolist()][turn % 2]}
        compare(name, host, strided(rng, host) if turn % 3 else None, **options)


def test_defaults_of_several_axes(native):
    for name in MANY_AXES:
        compare(name, signal(name, (3, 4, 5)))
    host = signal("fft", (3, 4, 5))
    x = xp.asarray(host)
    for ours, theirs in [
        (fft.fftn(x, (6, 2)), np.fft.fftn(host, (6, 2), (1, 2))),
        (fft.fftn(x, (-1, 7), (0, 2)), np.fft.fftn(host, (3, 7), (0, 2))),
        (fft.irfftn(x, (None, -1), (0, 2)), np.fft.irfftn(host, (3, 5), (0, 2))),
        (fft.fftn(x, axes=(1, 1)), np.fft.fftn(host, axes=(1, 1))),
        (fft.fftn(x, axes=()), host),
    ]:
        np.testing.assert_allclose(ours.get(), theirs, atol=1e-4)


def test_views_that_repeat_and_have_many_axes(native):
    host = signal("fft", (2,) * 14)
    order = (*range(0, 14, 2), *range(13, 0, -2))
    compare("fft", host.transpose(order), xp.permute_dims(xp.asarray(host), order), axis=5)
    for shape in [(1, 12), (5, 1)]:
        host = signal("rfft", shape)
        compare("rfft", np.broadcast_to(host, (5, 12)), xp.broadcast_to(xp.asarray(host), (5, 12)))


UNROLLED = {
    "rows": ("fft", (5, 512), {}),
    "columns": ("ifft", (60, 19), {"axis": 0}),
    "real": ("rfft", (3, 360), {}),
    "hermitian": ("irfft", (3, 51), {}),
    "short-real": ("rfft", (5, 256), {}),
    "short": ("fft", (7, 40), {"axis": 0}),
    "padded": ("ihfft", (9, 21), {"n": 48}),
    "real-columns": ("rfft", (68, 5), {"axis": 0}),
    "odd": ("hfft", (3, 12), {"n": 35}),
    "prime": ("rfft", (2, 37), {}),
    "twice-a-prime": ("irfft", (2, 42), {}),
    "untangled": ("rfft", (2, 74), {}),
    "passes": ("fft", (2, 9000), {}),
    "real-passes": ("rfft", (2**15,), {}),
    "hermitian-passes": ("irfft", (2**14 + 1,), {}),
    "three-passes": ("ifft", (2**19,), {}),
    "plane": ("fft2", (1080, 12), {}),
    "largest": ("fft", (2, 8192), {}),
}


@pytest.mark.slow(*(f"float32-{case}" for case in list(UNROLLED)[3:]))
@pytest.mark.sweep(*(f"float32-{case}" for case in [*list(UNROLLED)[:7], "prime"]))
@pytest.mark.parametrize("case", UNROLLED)
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_the_kernels_of_large_jobs(unrolled, real, case):
    needs_doubles(real)
    name, shape, options = UNROLLED[case]
    if math.prod(shape) > 2**15:
        needs_speed()
    compare(name, signal(name, shape, real), **options)


@pytest.mark.sweep("1")
@pytest.mark.parametrize("first", range(1, 600, 10))
def test_the_kernels_of_large_jobs_at_every_length(unrolled, first):
    if unrolled.device.type == "CPU":
        pytest.skip("a CPU driver takes a second to build each of these")
    for n in range(first, first + 10):
        name = ONE_AXIS[n // 2 % 6]
        compare(name, signal(name, (n + 1, 33) if n % 5 == 0 else (33, n)), n=n, axis=0 if n % 5 == 0 else 1)


def test_a_new_length_needs_no_build(device):
    fft.fft(xp.asarray(signal("fft", 8)))
    with hl.profile() as profile:
        for n in (77, 101, 9000):
            compare_length(n)
    assert {row.kind for row in profile.records} >= {"kernel"} and "build" not in {row.kind for row in profile.records}


def test_what_is_exact_in_numpy_is_exact(native):
    ones = xp.asarray(np.ones(12, np.float32))
    assert fft.fft(ones).tolist() == [12] + [0] * 11
    if native.device.platform.name != "rusticl":  # Its compiler drops the addition of zero that clears the sign.
        assert not np.signbit(fft.ifft(ones).get().imag).any()
    for n in (12, 15, 37, 74, 2**15):
        spectrum = fft.rfft(xp.asarray(signal("rfft", n))).get()
        assert spectrum[0].imag == 0 and (n % 2 or spectrum[-1].imag == 0)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_nan_stays_in_its_line(device, name):
    for n in (16, 15, 37):
        host = signal(name, (5, n))
        host[2, 3] = np.nan
        assert np.isnan(getattr(fft, name)(xp.asarray(host)).get()).any(axis=1).tolist() == [0, 0, 1, 0, 0]


def test_the_imaginary_parts_that_a_real_signal_cannot_have_are_ignored(device):
    for n, columns in [(8, False), (8, True), (74, False), (2**14, False)]:
        host = signal("irfft", (2, n // 2 + 1))
        spoilt = host.copy()
        spoilt.imag[:, [0, -1]] = np.nan
        pair = [
            fft.irfft(xp.asarray(one.T if columns else one), axis=0 if columns else 1).get() for one in (host, spoilt)
        ]
        assert np.array_equal(*pair)


def test_dtypes(native):
    needs_doubles()
    for dtype, name, result in [("int8", "fft", "c16"), ("bool", "rfft", "c16"), ("float32", "irfft", "f4")]:
        host = np.arange(6).astype(dtype)
        check(getattr(fft, name)(xp.asarray(host)), getattr(np.fft, name)(host).astype(result), atol=1e-6)
    check(fft.fft([1.0, 2, 3]), np.fft.fft([1.0, 2, 3]))


def test_without_double_precision(single):
    check(fft.fft(xp.arange(37)), np.fft.fft(np.arange(37)).astype(np.complex64), atol=1e-4)
    check(fft.fftfreq(5), np.fft.fftfreq(5).astype(np.float32))


def test_empty_input(native):
    def empty(*shape):
        return xp.empty(shape, dtype=xp.float32)

    check(fft.rfft(empty(0, 6)), np.zeros((0, 4), np.complex64))
    check(fft.irfft2(empty(0, 3, 3)), np.zeros((0, 3, 4), np.float32))
    check(fft.fft(empty(2, 0), 3), np.zeros((2, 3), np.complex64))


def test_out(native):
    host = signal("fft", (6, 6))
    expected = np.fft.fft2(host).astype(np.complex64)
    x, wide = xp.asarray(host), xp.asarray(np.zeros((7, 6), np.complex64))
    for out in [xp.empty_like(x), wide[1:], wide[:6], wide[:6].T, x]:
        assert fft.fft2(x, out=out) is out
        check(out, expected, atol=1e-5)
    real = xp.empty((6, 10), dtype=xp.float32)
    check(fft.irfft2(x, out=real), np.fft.irfft2(expected).astype(np.float32), atol=1e-5)


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda x: fft.fft(x, 0), ValueError, "number of FFT data points"),
        (lambda x: fft.fft(x[:, :0]), ValueError, "number of FFT data points"),
        (lambda x: fft.irfft(x[:, :1]), ValueError, "number of FFT data points"),
        (lambda x: fft.fft(x, 2.0), TypeError, "integer"),
        (lambda x: fft.fft(x, 2**50), MemoryError, "too large"),
        (lambda x: fft.fft(x, 2**61 - 1), MemoryError, "too large"),
        (lambda x: fft.fft(x, axis=2), IndexError, "axis 2"),
        (lambda x: fft.fft(x[0, 0]), IndexError, "axis -1"),
        (lambda x: fft.fft2(x[0]), IndexError, "axis -2"),
        (lambda x: fft.fft(x, norm="both"), ValueError, "norm"),
        (lambda x: fft.fft(x, norm=[]), ValueError, "norm"),
        (lambda x: fft.rfft(x), TypeError, "complex64"),
        (lambda x: fft.irfftn(x, axes=()), IndexError, "one axis"),
        (lambda x: fft.fftn(x, (2, 2), (0,)), ValueError, "differ in length"),
        (lambda x: fft.fft(x, out=x.T), ValueError, "shape"),
        (lambda x: fft.fft(x, out=np.ones((2, 4), complex)), TypeError, "out"),
        (lambda x: fft.fft(x, out=xp.empty((2, 4), dtype=xp.float32)), TypeError, "float32"),
        (lambda x: fft.fft(x, out=xp.broadcast_to(x[0], (2, 4))), ValueError, "read-only"),
        (lambda x: fft.fftfreq(2.5), ValueError, "integer"),
        (lambda x: fft.fftfreq(4, dtype=xp.int32), TypeError, "dtype"),
        (lambda x: fft.fftshift(x, 2), IndexError, "axis 2"),
    ],
)
def test_bad_input(native, action, kind, words):
    with pytest.raises(kind, match=words) as caught:
        action(xp.asarray(np.ones((2, 4), np.complex64)))
    assert isinstance(caught.value, hl.Error)


def test_frequencies_and_shifts(native):
    for n in (1, 2, 7, 10):
        check(fft.fftfreq(n, 0.1), np.fft.fftfreq(n, 0.1).astype(default_real()))
        check(fft.rfftfreq(n, d=3, dtype=xp.float32), np.fft.rfftfreq(n, 3).astype(np.float32))
    host = np.arange(30, dtype=np.float32).reshape(5, 6)
    for axes in (None, 0, (-1,), (0, 0), ()):
        check(fft.fftshift(xp.asarray(host), axes), np.fft.fftshift(host, axes))
        check(fft.ifftshift(xp.asarray(host), axes=axes), np.fft.ifftshift(host, axes))


@pytest.mark.parametrize("n", [90, 643])
def test_a_recording_of_a_new_length(device, n):
    host = signal("rfft", (3, n))
    x = xp.asarray(host)
    with hl.record():  # Tables that were made for a recording must not wait for its replay.
        fft.fft(x)
    compare("fft", host)
    with hl.record() as step:
        fft.irfft(fft.rfft(x), n, norm="forward", out=x)
    step(times=2)
    np.testing.assert_allclose(x.get() / n**2, host, atol=1e-5)


def test_inside_a_fused_function(native):
    def smooth(lib, x, out):
        x += x
        out += out
        lib.fft(x, out=out)
        return lib.ifft(out + out) + x

    host = signal("fft", (4, 41))
    x, out = xp.asarray(host), xp.asarray(host)
    fused = xp.fuse(lambda x, out: smooth(fft, x, out))
    assert "__kernel void fft" in fused.source(x, out)
    check(fused(x, out), 6 * host, atol=1e-4)
    check(out, np.fft.fft(2 * host).astype(np.complex64), atol=1e-4)


def test_tables_serve_other_streams(native):
    host = signal("fft", (2, 709))
    for _ in range(2):
        with hl.Stream():
            compare("fft", host)


@pytest.mark.slow("gpu")
def test_the_working_memory_is_at_most_twice_the_data(device, monkeypatch):
    needs_speed()
    sizes = []

    def allocate(context, nbytes):
        sizes.append(nbytes)
        return memory.allocate(context, nbytes)

    monkeypatch.setattr(_plans, "allocate", allocate)
    for name in [*ONE_AXIS, *MANY_AXES[:4]]:
        for shape in [(8, 64), (2**15,), (3**9,), (2**13, 4)]:
            x, sizes[:] = xp.asarray(signal(name, shape)), []
            result = getattr(fft, name)(x, shape[-1]) if name in ONE_AXIS else getattr(fft, name)(x, shape)
            assert sum(sizes) - result.nbytes <= 2 * max(x.nbytes, result.nbytes), (name, shape)


@pytest.mark.slow
@pytest.mark.once
def test_scipy_takes_these_arrays():
    pytest.importorskip("scipy", "1.17")
    needs_doubles()
    script = """
        import numpy as np, highlevel.array as xp
        from scipy import fft, signal
        host = np.random.default_rng(0).standard_normal((3, 500))
        for work in [
            lambda x: fft.ifft(fft.fft(x, 77), norm="ortho"),
            lambda x: fft.irfftn(fft.rfftn(x), x.shape),
            lambda x: fft.fftshift(fft.hfft(fft.ihfft(x))),
            lambda x: signal.fftconvolve(x, x[:2, :30], "same"),
        ]:
            got = work(xp.asarray(host))
            assert isinstance(got, xp.Array)
            np.testing.assert_allclose(got.get(), work(host), atol=1e-11)
        np.testing.assert_allclose(*(np.asarray(signal.welch(x, nperseg=100)[1]) for x in (xp.asarray(host), host)))"""
    done = run_python(textwrap.dedent(script), env={"SCIPY_ARRAY_API": "1"})
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.once
def test_the_flow_of_the_manual_is_numpys(native, tmp_path, monkeypatch):
    pytest.importorskip("PIL")
    needs_doubles()
    monkeypatch.chdir(tmp_path)
    code = (ROOT / "docs" / "fft.md").read_text().split("```python")[-1].partition("```")[0]
    ours, theirs = {}, {}
    exec(code, ours)
    exec(code.replace("import highlevel.array as np", "import numpy as np"), theirs)
    check(ours["vorticity"], theirs["vorticity"], atol=1e-11)


def test_few_tables_are_kept(native):
    needs_speed()
    x = xp.asarray(signal("fft", 8))
    for n in range(700, 900):
        fft.fft(x, n)
    assert len(native._runtime.part(_plans._Tables)._short) <= 64
