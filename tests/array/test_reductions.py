"""Reductions and running totals, against NumPy."""

import math

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._cache import Cache
from highlevel._source.private_data import estimate
from highlevel.array._algorithms import kernels
from highlevel.array._algorithms.reduce import reduce_with
from highlevel.array._algorithms.scan import scan_with
from highlevel.array._core.deferred import deferring
from highlevel.array._core.graph import Operation
from highlevel.array._core.traits import traits

from .common import check, sample, strided
from .limits import affordable, around, needs_doubles, needs_gigabytes, needs_speed

# Both sides of each vector, run, block, tile and chunk, along the lines and across them.
LENGTHS = [1, 2, 3, 5, *around(8, 16, 32, 64, 256, 512, 2048, 2816, 4096, 8192, 11264, 16384, 22528, 65536)]
LENGTHS += [3 * 65536 + 77, 2**19, 2**19 + 1, 11264 * 64, 11264 * 64 + 1, 11264 * 1500]
MATRICES = [(n, k) for n in (2, 15, 17, 87, 88, 256, 257, 513) for k in (2, 3, 16, 31, 33, 65)]
MATRICES += [(2, 4097), (3, 2049), (4097, 3), (937, 3), (938, 3), (8193, 2), (3, 65537), (65537, 9), (300, 2049)]
MATRICES += [(349, 32), (3, 8196), (1100, 3000), (696, 32), (697, 32), (2048, 33), (2049, 33)]

# x -> m * x + c modulo 2^16, as m << 16 | c. Composing such maps is associative, and not commutative.
UINT32 = np.dtype("uint32")
COMPOSE = Operation(
    "compose", (UINT32, UINT32), UINT32, lambda a, b: (a >> 16) * (b >> 16) << 16 | (a * (b >> 16) + b) & 0xFFFF
)


def small_integers(rng, shape):
    """Their sums are exact in any order."""
    return rng.integers(-3, 4, shape, np.int8).astype(np.float32)


def composed(maps, axis):
    """The running compositions, by doubling."""
    maps, distance = np.moveaxis(maps, axis, 0).copy(), 1
    while distance < len(maps):
        a, b = maps[:-distance], maps[distance:]
        maps[distance:] = (a >> 16) * (b >> 16) << 16 | (a * (b >> 16) + b) & 0xFFFF
        distance *= 2
    return np.moveaxis(maps, 0, axis)


def test_sums_on_both_sides_of_every_boundary(device):
    rng = np.random.default_rng(0)
    for shape in [*affordable(LENGTHS + MATRICES, 2900), (22530,), (350, 32)]:
        host = small_integers(rng, shape)
        x = xp.asarray(host)
        for axis in range(host.ndim):
            check(xp.sum(x, axis=axis), host.sum(axis), rtol=0)
            check(xp.cumulative_sum(x, axis=axis), host.cumsum(axis), rtol=0)


@pytest.mark.slow("gpu")
def test_an_operation_that_does_not_commute_keeps_its_order(device):
    rng = np.random.default_rng(1)
    for shape in affordable(LENGTHS[:-1] + MATRICES, 4200)[:: 3 if device.device._simulated else 1]:
        host = sample(rng, shape, "uint32") | 0x10000  # An even factor would forget what came before.
        x = xp.asarray(host)
        for axis in range(host.ndim):
            expected = composed(host, axis)
            check(scan_with(COMPOSE, x, axis), expected)
            check(reduce_with(COMPOSE, x, (axis,)), expected.take(-1, axis))
    for _ in range(5):
        host = sample(rng, (5, 3, 70), "uint32") | 0x10000
        x = strided(rng, host)
        check(reduce_with(COMPOSE, x, (2, 0)), composed(host.transpose(1, 0, 2).reshape(3, -1), 1)[:, -1])
        check(reduce_with(COMPOSE, x, (0, 1, 2)), composed(host.ravel(), 0)[-1])


@pytest.mark.slow("gpu")
def test_any_axes_of_any_view(device):
    rng = np.random.default_rng(2)
    shapes = [tuple(rng.choice([1, 2, 3, 7, 18, 40], rng.integers(5)).tolist()) for _ in range(80)]
    for shape in affordable([*shapes, (2,) * 8], 300):
        host = small_integers(rng, shape)
        x, keepdims = strided(rng, np.asarray(host)), bool(rng.integers(2))
        if host.ndim and rng.random() < 0.2:
            x, host = xp.broadcast_to(x[..., :1], shape), np.broadcast_to(host[..., :1], shape)
        axes = tuple(int(axis) - host.ndim for axis in rng.permutation(host.ndim)[: rng.integers(host.ndim + 1)])
        check(xp.sum(x, axis=axes, keepdims=keepdims), host.sum(axes, keepdims=keepdims), rtol=0)
        check(x.sum(), host.sum(), rtol=0)
        check(xp.cumsum(x), host.cumsum(), rtol=0)
        for axis in axes[:1]:
            check(xp.cumulative_sum(x, axis=axis), host.cumsum(axis), rtol=0)


@pytest.mark.slow("gpu-*", "*-complex*", "*-uint*")
@pytest.mark.sweep("cpu-*", "gpu-prod-complex64", "gpu-argmax-int8")
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("sum", "bool"),
        ("sum", "uint8"),
        ("prod", "int16"),
        ("prod", "complex64"),
        ("min", "uint64"),
        ("max", "int8"),
        ("mean", "int32"),
        ("var", "complex128"),
        ("std", "float64"),
        ("all", "float32"),
        ("any", "bool"),
        ("count_nonzero", "int8"),
        ("argmin", "uint64"),
        ("argmax", "int8"),
    ],
)
def test_each_function(device, name, dtype):
    needs_doubles("float64" if name == "mean" else dtype)
    host = sample(np.random.default_rng(3), (37, 35), dtype)
    host[::2, 3] = host[5, ::3] = 0
    x = xp.asarray(host)
    # A processor has a kernel for each direction, and the sums above try both.
    for axis in (1, 0) if name in ("max", "argmax", "prod") else (1,):
        expected = getattr(np, name)(host, axis=axis, keepdims=True)
        check(getattr(xp, name)(x, axis=axis, keepdims=True), expected, rtol=1e-5 if dtype == "complex64" else 1e-13)


@pytest.mark.slow("gpu")
def test_extremes_find_the_first_one_or_the_first_nan(device):
    rng = np.random.default_rng(4)
    for (n,) in affordable([1, 40, 700, 70_000], 700):
        host = small_integers(rng, n)
        host[: n // 2] = 0
        for nans in ([], [n - 1], [n // 3, n // 2]):
            host[nans] = np.nan
            x = xp.asarray(host)
            check(xp.max(x), host.max())
            check(xp.argmax(x), np.int64(host.argmax()))
    host = small_integers(rng, (9, 50))
    check(xp.argmax(xp.asarray(host).T, keepdims=True), host.T.argmax(keepdims=True))


@pytest.mark.slow("gpu")
def test_extremes_on_both_sides_of_every_boundary(device):
    """Each line has its extreme about twice, anywhere, and in the second round NaNs too."""
    rng = np.random.default_rng(10)
    for shape in [*affordable(LENGTHS[:-1] + MATRICES, 520), (513, 9), (3, 2, 20), (16385,)]:
        for axis in range(len(shape)):
            host = small_integers(rng, shape)
            for rare in (5, np.nan):
                host[rng.random(shape) < 2 / shape[axis]] = rare
                x = xp.asarray(host) if rare == 5 or host.size > 70_000 else strided(rng, host)
                check(xp.argmax(x, axis=axis), host.argmax(axis))


@pytest.mark.sweep("*")
@pytest.mark.parametrize("dtype", ["bool", "float16", "int64", "float64", "complex64"])
def test_extremes_of_each_kind_of_dtype(device, dtype):
    needs_doubles(dtype)
    rng = np.random.default_rng(11)
    for shape in affordable([(70, 37), (600, 17), (2, 300_000)], 3000):
        host = rng.choice(sample(rng, 50, dtype), shape)
        if host.dtype.kind in "fc":
            host[1, 9::7] = np.nan
        for axis in (0, 1):
            check(xp.argmin(xp.asarray(host), axis=axis), host.argmin(axis))


@pytest.mark.sweep("cpu")
def test_running_totals_with_a_first_element_and_a_dtype(device):
    host = sample(np.random.default_rng(5), (4, 90), "int8")
    x = xp.asarray(host)
    check(
        xp.cumulative_prod(x, axis=0, include_initial=True),
        np.pad(host.cumprod(0), [(1, 0), (0, 0)], constant_values=1),
    )
    check(
        xp.cumulative_sum(x, axis=-1, dtype=xp.int8, include_initial=True),
        np.pad(host.cumsum(1, "i1"), [(0, 0), (1, 0)]),
    )
    host = sample(np.random.default_rng(5), 3000, "complex64")
    check(xp.cumulative_sum(xp.asarray(host)), host.cumsum(), atol=1e-3)


@pytest.mark.sweep("cpu")
def test_an_expression_is_reduced_without_being_stored(device):
    rng = np.random.default_rng(6)
    matrix, row = small_integers(rng, (40, 70)), small_integers(rng, 70)
    a, b = xp.asarray(matrix), xp.asarray(row)
    with deferring():
        unstored = a * b + 2
        results = xp.sum(unstored, axis=0), xp.sum(unstored, axis=1), xp.cumulative_sum(unstored, axis=1)
        assert type(unstored) is not xp.Array
        del unstored
    expected = matrix * row + 2
    for result, one in zip(results, (expected.sum(0), expected.sum(1), expected.cumsum(1)), strict=True):
        check(result, one, rtol=0)


@pytest.mark.slow("gpu")
def test_sums_are_as_accurate_as_pairwise_ones_and_the_same_each_time(device):
    needs_speed()
    # One after the other, a million times 0.1 is 1% off.
    for shape, axis in (((1 << 22,), 0), ((1 << 20, 3), 0), ((1 << 17, 40), 0), ((3, 1 << 20), 1)):
        x = xp.asarray(np.full(shape, 0.1, np.float32))
        np.testing.assert_allclose(xp.sum(x, axis=axis).get(), shape[axis] * float(np.float32(0.1)), rtol=5e-7)
    host = np.random.default_rng(7).random(1 << 21, np.float32)
    x = xp.asarray(host)
    np.testing.assert_allclose(xp.cumsum(x).get(), host.cumsum(dtype=float), rtol=2e-5)
    assert len({(xp.sum(x).get().tobytes(), xp.cumsum(x).get().tobytes()) for _ in range(4)}) == 1
    np.testing.assert_allclose(xp.var(x + 1000).get(), (host + 1000).var(dtype=float), rtol=1e-5)


def test_a_hundred_shapes_take_a_handful_of_builds(device):
    x = xp.asarray(np.ones(250, np.float32))
    with hl.profile() as profile:
        for rows in range(1, 101):
            matrix = xp.reshape(x[: 250 // rows * rows], (rows, -1))
            assert xp.sum(matrix, axis=rows % 2).tolist()[0] == matrix.shape[rows % 2]
    assert {record.name for record in profile.records if record.kind == "kernel"} == {"sum"}
    assert sum(record.kind == "build" for record in profile.records) <= 2


def test_algorithms_of_several_launches_can_be_recorded(native):
    needs_speed()
    rng, x = np.random.default_rng(9), xp.zeros((20, 70_000), dtype=xp.float32)
    with hl.record() as graph:
        results = xp.sum(x), xp.cumsum(x), xp.argmax(x, axis=1), xp.argsort(x), x @ x.T
    for _ in range(2):
        x[...] = host = small_integers(rng, x.shape)
        graph()
        expected = host.sum(), host.cumsum(), host.argmax(1), host.argsort(kind="stable"), host @ host.T
        for ours, theirs in zip(results, expected, strict=True):
            check(ours, theirs, rtol=0)


def test_no_elements(native):
    x = xp.zeros((0, 3), dtype=xp.float32)
    check(xp.sum(x, axis=0), np.zeros(3, "f4"))
    check(xp.prod(x), np.float32(1))
    check(xp.all(x, axis=0, keepdims=True), np.ones((1, 3), bool))
    check(xp.max(x, axis=1), np.zeros(0, "f4"))
    check(xp.argmin(x, axis=1), np.zeros(0, "i8"))
    check(xp.cumulative_prod(x, axis=0, include_initial=True), np.ones((1, 3), "f4"))
    with pytest.warns(RuntimeWarning, match="empty slice"):
        assert math.isnan(xp.mean(x))
    with pytest.warns(RuntimeWarning, match="freedom"):
        assert math.isnan(xp.var(xp.ones(2, dtype=xp.float32), correction=2))
    for function in (xp.max, xp.argmin):
        with pytest.raises(ValueError, match=r"no elements.*\(0, 3\)"):
            function(x, axis=0)


def test_bad_arguments(native):
    x = xp.asarray(np.ones((2, 3), "c8"))
    for call, kind, words in (
        (lambda: xp.sum(x, axis=2), IndexError, "axis 2"),
        (lambda: xp.sum(x, axis=(0, -2)), ValueError, "repeated axis"),
        (lambda: xp.argmax(x, axis=(0, 1)), TypeError, "integer"),
        (lambda: xp.cumulative_sum(x), ValueError, r"needs an axis.*\(2, 3\)"),
        (lambda: xp.std(x, correction="1"), TypeError, "correction"),
        (lambda: xp.mean("text"), TypeError, "text"),
    ):
        with pytest.raises(kind, match=words) as caught:
            call()
        assert isinstance(caught.value, hl.Error)


def test_without_double_precision_a_mean_is_single(single):
    check(xp.mean(xp.asarray([1, 2, 6])), np.float32(3))
    check(xp.bincount(xp.asarray([1, 1]), [0.5, 2.0]), np.float32([0, 2.5]))


@pytest.mark.slow("100")
@pytest.mark.parametrize("limit", [100, 1])
def test_a_kernel_that_allows_only_a_small_block_gets_another_form(contexts, monkeypatch, limit):
    def limited(context, source, make, block):
        if source.name == "matmul":  # A GPU sets private data aside for every work-item that it could hold.
            assert estimate(hl.Program(source.text, device=context)._build.outline, source.name).most <= 16 << 10
        made = built(context, source, make, block)
        monkeypatch.setattr(made.kernel, "max_block", limit)
        return made

    def launcher(self, groups):
        assert self.block <= limit
        return original(self, groups)

    built, original, context = kernels.built, kernels.Built.launcher, contexts("gpu")
    hl.use(None)
    monkeypatch.setattr(traits(context), "plans", Cache(100))
    monkeypatch.setattr(kernels, "built", limited)
    monkeypatch.setattr(kernels.Built, "launcher", launcher)
    host = small_integers(np.random.default_rng(8), (40, 60))
    x = xp.asarray(host, device=context)
    check(xp.cumsum(x), host.cumsum())
    check(xp.sort(x[:9]), np.sort(host[:9]))
    check(x @ x.T, host @ host.T)
    check(x.T @ x, host.T @ host)


@pytest.mark.slow
@pytest.mark.once
def test_past_two_to_the_31_elements(native):
    needs_gigabytes(native)
    n = 2**31 + 1000
    x = xp.zeros(n, dtype=xp.uint8)
    x[5], x[n - 3] = 1, 7
    assert (int(xp.sum(x)), int(xp.argmax(x))) == (8, n - 3)
    assert xp.sum(xp.reshape(x, (8, -1)), axis=1).tolist() == [1, 0, 0, 0, 0, 0, 0, 7]
    assert xp.cumulative_sum(x, dtype=xp.uint8)[-5:].tolist() == [1, 1, 8, 8, 8]
    assert xp.nonzero(x)[0].tolist() == [5, n - 3]
    assert xp.bincount(x).tolist() == [n - 2, 1, 0, 0, 0, 0, 0, 1]
    x = xp.sort(x)
    assert x[-3:].tolist() == [0, 1, 7]
    assert int(xp.searchsorted(x, 7)) == n - 1
