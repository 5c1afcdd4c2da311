"""Results with no axes, beside kernels, recordings and fused functions. `cases/indexing.txt` has the rest."""

import copy
import pickle

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from tests.array.common import check

HOST = np.array([[3, 1], [7, 2], [0, 5]], np.int32)


def bump_the_best_row(np, m):
    total = first = m.sum()
    total += 1
    row = m[m[:, 0].argmax()]
    row += 1
    m[m[:, 1].argmax()] *= 2
    m[m[:, 0].argmin()][0] -= 1
    return first, total


def test_a_fused_function_has_the_same_scalars(native):
    m, host = xp.asarray(HOST), HOST.copy()
    for ours, theirs in zip(xp.fuse(bump_the_best_row)(xp, m), bump_the_best_row(np, host), strict=True):
        assert xp.isscalar(ours) and ours.item() == theirs
    check(m, host)


def test_a_recording_finds_the_row_anew_in_each_replay(native):
    m, host = xp.asarray(HOST), HOST.copy()
    with hl.record() as step:
        bump_the_best_row(xp, m)
    step(times=3)
    for _ in range(3):
        bump_the_best_row(np, host)
    check(m, host)


def test_a_recording_refuses_to_count_in_a_scalar(native):
    total = xp.sum(HOST)
    with pytest.raises(hl.Error, match=r"total.*scalar"):
        with hl.record() as step:
            total += 1
        step(times=2)


def test_a_recording_says_how_to_write_to_part_of_a_chosen_row(native):
    m = xp.asarray(HOST)
    with hl.record() as step:
        best = m[:, 0].argmax()
        with pytest.raises(ValueError, match="one index"):
            m[best][1:] += 1
        m[best, 1:] += 1
    step()
    assert m.tolist() == [[3, 1], [7, 3], [0, 5]]


def test_a_kernel_may_read_a_scalar_but_not_write_it(native):
    scale = hl.load("__kernel void k(__global int *x, __global const int *by) { x[get_global_id(0)] *= *by; }")
    x, largest = xp.asarray(HOST), xp.max(HOST)
    scale(x.ravel(), largest, threads=6)
    check(x, HOST * 7)
    for fixed in (largest, xp.diagonal(x), xp.broadcast_to(x, x.shape)):
        with pytest.raises(hl.ArgumentError, match="cannot be written"):
            scale(fixed, largest, threads=1)
    assert largest == 7


def test_copies_of_a_scalar_are_scalars(native):
    total = xp.sum(HOST)
    for one in (copy.copy(total), copy.deepcopy(total), pickle.loads(pickle.dumps(total))):
        assert xp.isscalar(one) and {18: "found"}[one] == "found"
