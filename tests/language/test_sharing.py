"""Barriers and atomics. The sanitizer runs these too."""

import numpy as np
import pytest

import highlevel as hl
import highlevel.language as kl
from tests.language.common import check, define, needs_doubles

BLOCK = 16


def test_a_tree_reduction(forms):
    @hl.kernel
    def total(out, a):
        sums, i, own = kl.local_array(BLOCK, a.dtype), kl.global_id(), kl.local_id()
        sums[own] = a[i] if i < len(a) else 0
        step = kl.local_size() // 2
        while step > 0:
            kl.barrier()
            if own < step:
                sums[own] += sums[own + step]
            step //= 2
        if own == 0:
            kl.atomic_add(out, 0, sums[0])

    a = np.arange(75, dtype=np.float32)
    assert total(np.zeros(1, np.float32), a, threads=75, block=BLOCK).out[0] == a.sum()
    assert "hl_votes" not in total.source(np.zeros(1, np.float32), a, threads=75, block=BLOCK)
    with pytest.raises(hl.BoundsError, match="'sums', whose length is 16"):
        total(np.zeros(1, np.float32), a, threads=75, block=2 * BLOCK)


def test_barriers_that_only_part_of_a_group_reaches():
    @hl.kernel
    def passing(out, rounds, n):
        """Each work-item that is still in the loop takes its neighbour's value."""
        values, i, own = kl.local_array(BLOCK, np.int32), kl.global_id(), kl.local_id()
        values[own] = i
        if i >= n:
            return
        for turn in range(rounds[i]):
            kl.barrier()
            if turn == 1 and own % 3 == 0:
                continue
            taken = values[(own + 1) % BLOCK]
            if taken % 7 == 6:
                break
            kl.barrier()
            values[own] = taken + 1
        if own % 2:
            kl.barrier()
            out[i] = values[own - 1]

    n, rounds = 27, np.arange(32, dtype=np.int32) * 5 % 4
    values, active = np.arange(32), np.arange(32) < n
    own = values % BLOCK
    for turn in range(3):
        taken = np.roll(values.reshape(2, BLOCK), -1, axis=1).ravel()
        taking = active & (turn < rounds) & ~((turn == 1) & (own % 3 == 0))
        active = active & ~(taking & (taken % 7 == 6))
        values = np.where(taking & active, taken + 1, values)
    found = passing(np.zeros(n, np.int32), rounds, n, threads=n, block=BLOCK).out
    np.testing.assert_array_equal(found, np.where(own % 2, np.roll(values, 1), 0)[:n])


@pytest.mark.parametrize(
    "dtype", ["int32", "uint32", "int64", "uint64", "float32", "float64", "int8", "uint16", "float16"]
)
@pytest.mark.sweep("int32", "float32", "int8")
def test_atomics(dtype):
    if np.dtype(dtype).itemsize == 8 and "cl_khr_int64_extended_atomics" not in hl.current_device().extensions:
        pytest.skip("the device has no atomics of 64 bits")
    needs_doubles() if dtype == "float64" else None
    bits = "kl.atomic_and(out, (4, 0), ~a[i]); kl.atomic_or(out, (5, 0), a[i]); kl.atomic_xor(out, (6, 0), a[i])"
    function = define(
        f"""
        def kernel(out, a, tickets, swapped):
            for i in kl.grid(len(a)):
                tickets[i] = kl.atomic_add(out, (0, 0), 1)
                kl.atomic_sub(out[1], i % 4, a[i])
                kl.atomic_min(out, (2, i % 4), a[i])
                kl.atomic_max(out, (3, -1), a[i])
                {bits if np.dtype(dtype).kind != "f" else "pass"}
                swapped[i] = kl.atomic_exchange(out, (7, 0), 1) + kl.atomic_compare_exchange(out, (7, 1), 9, 2)
        """
    )
    a, wanted = (np.arange(40) * 7 % 13).astype(dtype), [np.full((8, 4), 9, dtype), *np.zeros((2, 40), dtype)]
    found = hl.kernel(function)(wanted[0].copy(), a, *np.zeros((2, 40), dtype))
    with np.errstate(over="ignore"):
        function(wanted[0], a, *wanted[1:])
    np.testing.assert_array_equal(found.out, wanted[0])
    assert sorted(found.tickets) == sorted(wanted[1]) and found.swapped.sum() == wanted[2].sum()


@pytest.mark.parametrize("count", [30, 3000])
def test_adding_from_any_step_gives_the_loops_result(forms, count):
    def kernel(total, counts, table, keys):
        for i in kl.grid(len(keys)):
            total[0] += keys[i] * np.float32(0.5)
            counts[keys[i]] += 1
            counts[-1] -= 2
            table[keys[i] % 2, i % 3] += keys[i]

    keys = (np.arange(count) * 5 % 7).astype(np.int16)
    outputs = np.ones(1, np.float32), np.ones(8, np.int64), np.zeros((2, 3), np.int32)
    check(kernel, *outputs, keys)
    keys[17] = 8
    with pytest.raises(
        hl.BoundsError, match="index 8 is out of bounds for axis 0 of 'counts', whose length is 8, in step 17"
    ):
        hl.kernel(kernel)(*outputs, keys)


def test_other_updates_from_any_step():
    def kernel(product, flags, small, z, keys):
        for i in kl.grid(len(keys)):
            product[keys[i] % 2] *= 2 * keys[i] + 1
            flags[keys[i]] |= i == 11
            small[keys[i]] += 100
            z[0] += np.complex64(keys[i]) * 1j + 1

    outputs = np.ones(2, np.uint32), np.zeros(8, bool), np.zeros(8, np.uint8), np.zeros(1, np.complex64)
    check(kernel, *outputs, (np.arange(50) * 5 % 7).astype(np.uint8))
