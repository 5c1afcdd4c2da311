"""The map kernel over shapes and strides, on both sides of each vector, tile and block."""

import numpy as np
import pytest

import highlevel.array as xp
from highlevel.array._core.map import CPU_TILE, SMALL
from tests.array.common import check, sample, strided
from tests.array.limits import around, needs_gigabytes, simulated


def test_lengths(device):
    rng = np.random.default_rng(1)
    for length in [0, *around(2, 256, SMALL, SMALL + 8, 2 * SMALL, CPU_TILE)]:
        a, b = sample(rng, length + 1, "i4"), sample(rng, length + 1, "i4")
        x, y = xp.asarray(a), xp.asarray(b)
        check(x[:-1] - y[:-1], a[:-1] - b[:-1])
        check(x[1:] - y[:-1], a[1:] - b[:-1])


SHAPES = [(2, 700), (700, 2), (500, 3), (7, 9, 17), (1, 1100, 1), (200, 3, 3), (3, 2, 4, 5, 3, 4), (2,) * 11]
SHAPES += [(rows, columns) for rows in (15, 33, 129) for columns in (31, 64, 65, 260)]


@pytest.mark.parametrize("form", ["row", "column", "transpose"])
def test_matrices(device, form):
    rng = np.random.default_rng(2)
    for shape in [shape for shape in SHAPES if len(shape) < 4] + [(2, CPU_TILE + 9), (300, 300)] * (not simulated()):
        a = sample(rng, shape, "i4")
        b = sample(rng, {"row": shape[-1:], "column": (*shape[:-1], 1), "transpose": shape[::-1]}[form], "i4")
        turn = (lambda one: one.T) if form == "transpose" else (lambda one: one)
        check(xp.asarray(a) - turn(xp.asarray(b)), a - turn(b))


def test_work_items_that_take_several_turns(device, monkeypatch):
    """A GPU's do so only for millions of elements."""
    monkeypatch.setattr("highlevel.array._core.map.GPU_GROUPS", 1)
    rng = np.random.default_rng(6)
    for shape in [(9001,), (301, 33), (300, 36), (2999, 3), (3, 2999)]:
        a, b = sample(rng, shape, "i4"), sample(rng, shape[::-1], "i4")
        check(xp.asarray(a) - xp.asarray(b).T, a - b.T)
        check(xp.asarray(a) - xp.asarray(a[..., :1]), a - a[..., :1])


@pytest.mark.slow("gpu")
def test_random_views(device):
    rng = np.random.default_rng(3)
    shapes = [tuple(rng.integers(0, 6, rng.integers(0, 6))) for _ in range(30)]
    for shape in shapes + SHAPES[:8]:
        a, b = sample(rng, shape, "i4"), sample(rng, [rng.choice([1, n, n]) for n in shape], "i4")
        x = strided(rng, a)
        x -= strided(rng, b)
        check(x, a - b)


def test_an_update_leaves_the_gaps_of_a_view_alone(device):
    host = np.arange(70 * 90, dtype=np.int32).reshape(70, 90)
    x = xp.asarray(host)
    for key in (np.s_[1:-1, 4:-3], np.s_[::2, ::-2], np.s_[3:5]):
        x[key] -= x[key][:1]
        host[key] -= host[key][:1].copy()
        check(x, host)


@pytest.mark.parametrize("size", [6, 40])
def test_overlapping_operands_are_read_before_they_are_written(device, size):
    host = sample(np.random.default_rng(4), (size, size), "i4")
    x = xp.asarray(host)
    for one in (host, x):
        one -= one.T
        one[1:] -= one[:-1]
        one[:, ::-1] = one
        one -= one[2]
        one[:-1] = one[1:]
    check(x, host)


@pytest.mark.sweep("gpu")
def test_a_chain_of_mixed_dtypes(device):
    rng = np.random.default_rng(5)
    hosts = [sample(rng, shape, dtype) for shape, dtype in [((40, 33), "u1"), (33, "i2"), ((40, 1), "f4"), ((), "c8")]]

    def chain(xp, a, b, c, d):
        return xp.where(a > b, a * b, c) * d

    expected = chain(np, *hosts)
    check(chain(xp, *(strided(rng, host) for host in hosts)), expected)


def test_the_most_axes(native):
    shape = (2, 1, 1, 1, 1, 1, 1, 1) * 8
    x = xp.reshape(xp.arange(256), shape)
    assert (x.T + x.T).reshape(-1).tolist() == (2 * np.arange(256).reshape((2,) * 8).T).ravel().tolist()
    with pytest.raises(ValueError, match="at most 64 axes"):
        x[None]


@pytest.mark.slow
@pytest.mark.sweep("cpu")
@pytest.mark.once
def test_past_two_to_the_31(device):
    size = 2**31 + 1030
    needs_gigabytes(device)
    x = xp.zeros(size, dtype=xp.uint8)
    x[-3:] = 7
    x += 1
    x[[size - 5]] = 9
    assert x[-6:].tolist() == [1, 9, 1, 8, 8, 8]
    assert x[xp.asarray([0, 2**31, size - 1])].tolist() == [1, 1, 8]
    assert x[:: -(2**30)].tolist() == [8, 1, 1]
    assert x.reshape(2, -1).T[-1].tolist() == [1, 8]
