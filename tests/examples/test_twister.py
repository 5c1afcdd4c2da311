from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import highlevel as hl
from highlevel.examples import _twister, mersenne_twister
from highlevel.examples._programs import example_program
from tests.support import run_command

from .geometry import needs_speed


def assert_as_numpy(n, seed):
    found = mersenne_twister(n, seed)
    assert (found.dtype, found.shape) == (np.float64, (n,))
    assert found.tobytes() == np.random.RandomState(seed).random_sample(n).tobytes()


def test_lengths_around_a_block(context):
    for n in (0, 1, 311, 312, 313, 1000):
        assert_as_numpy(n, n)


@pytest.mark.parametrize("seed", [0, 2**32 - 1, np.uint8(7), [7], (1, 2, 3), range(700), np.array([7]), np.arange(4)])
def test_seeds(seed):
    assert_as_numpy(400, seed)


def test_no_seed_gives_new_numbers():
    one, other = mersenne_twister(1000), hl.OpenCLMersenneTwister(1000)
    assert len({*one, *other}) == 2000
    assert 0 <= one.min() < 0.1 < 0.9 < one.max() < 1


def test_opencllink_spelling():
    np.testing.assert_array_equal(hl.OpenCLMersenneTwister(9, SeedValue=4), np.random.RandomState(4).random_sample(9))


@pytest.mark.parametrize("n", [2**20, 2**20 + 1, 5 * 2**20 + 77, 2**24])
def test_several_streams(n):
    needs_speed()
    assert_as_numpy(n, 5489)


@pytest.mark.parametrize("lanes", [1, 16, 208])
def test_work_groups_of_other_devices(monkeypatch, lanes):
    if lanes > hl.current_device().max_work_group_size:
        pytest.skip("the device's work-groups are smaller")
    monkeypatch.setattr(_twister, "_lanes", lambda device: lanes)
    # Short streams have short jumps, which a simulator can follow too.
    monkeypatch.setattr(_twister, "_STREAM_DOUBLINGS", 9)
    monkeypatch.setattr(_twister, "_LAUNCH_STREAMS", 3)
    assert_as_numpy(7 * 512 - 5, 1)


def test_a_full_jump_with_the_work_groups_of_a_gpu(monkeypatch):
    needs_speed()
    if hl.current_device().max_work_group_size < 208:
        pytest.skip("the device's work-groups are smaller")
    monkeypatch.setattr(_twister, "_lanes", lambda device: 208)
    assert_as_numpy(2 * 2**20 + 1000, 2)


def test_rare_numbers_are_exact():
    """Those with many leading zeros or ones, which no seed in reach gives."""
    source = """__kernel void convert(__global ulong *k) {
        size_t i = get_global_id(0);
        k[i] = fraction(k[i] >> 26, k[i] & 0x3ffffff);
    }"""
    whole = np.array([k for bits in range(54) for k in (2**bits - 1, 2**bits % 2**53, 2**bits // 3)], np.uint64)
    found = example_program("twister.cl", None, {"LANES": 1}, source)["convert"](whole).k
    assert found.tobytes() == (whole / 2.0**53).tobytes()


def test_threads_get_their_own_numbers():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_as_numpy, [500] * 12, range(12)))


@pytest.mark.once
@pytest.mark.parametrize(
    ("n", "seed"),
    [
        (-1, 0),
        (1.5, 0),
        (2**32 + 1, 0),
        (1, -1),
        (1, 2**32),
        (1, 0.5),
        (1, "1"),
        (1, []),
        (1, [[1]]),
        (1, range(10**30)),
    ],
)
def test_refusals(n, seed):
    with pytest.raises(hl.ArgumentError, match="seed" if n == 1 else "n must"):
        mersenne_twister(n, seed)


@pytest.mark.once
def test_the_benchmark_runs():
    done = run_command("-m", "tools.benchmarks.twister", "-n", 1000, "--rounds", 2)
    assert done.returncode == 0, done.stderr
    assert "Ratio of our time" in done.stdout
