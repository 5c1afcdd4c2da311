"""What does it cost that a kernel stays inside its buffers? Each row is the default over `checked=False`."""

from __future__ import annotations

import functools
import itertools
import math
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import highlevel as hl

from .harness import Bench, Row

PEER = "`checked=False`"
SOURCE = """
__kernel void streaming(__global const float *a, __global const float *b, __global float *out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}

__kernel void stencil(__global const float *a, __global float *out, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - w] + a[i + w]);
}

__kernel void gather(__global const float *table, __global const int *keys, __global float *out) {
    size_t i = get_global_id(0);
    out[i] = table[keys[i]];
}

__kernel void histogram(__global const int *keys, __global int *out) {
    atomic_inc(&out[keys[get_global_id(0)]]);
}

__kernel void sparse(__global const int *starts, __global const int *columns, __global const float *values,
                     __global const float *x, __global float *out) {
    int row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    out[row] = sum;
}

__kernel void tree(__global const float *a, __global float *out, __local float *sums, int n) {
    int i = get_global_id(0), l = get_local_id(0);
    sums[l] = i < n ? a[i] : 0;
    for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) sums[l] += sums[l + step];
    }
    if (l == 0) out[get_group_id(0)] = sums[0];
}

__kernel void naive(__global const float *a, __global const float *b, __global float *out, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
}

__kernel void tiled(__global const float *a, __global const float *b, __global float *out, int n,
                    __local float *left, __local float *right) {
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y * 16 + x] = a[row * n + start + x];
        right[y * 16 + x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y * 16 + k] * right[k * 16 + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}
"""


def works(bench: Bench) -> Iterator[tuple[str, str, list[Any], Any]]:
    """Each is a title, a kernel, its arguments and its block."""
    random, side = np.random.default_rng(0), 16 * bench.sized(256 if bench.gpu else 128)
    n, order = side * side, 16 * bench.sized(128 if bench.gpu else 24)
    reals, keys, rows = random.random(n, np.float32), random.integers(0, n, n, np.int32), n // 16
    zeros, square = functools.partial(np.zeros, dtype=np.float32), random.random((order, order), np.float32)
    starts = np.concatenate([[0], np.sort(random.integers(0, n, rows - 1)), [n]]).astype(np.int32)
    columns = np.clip(np.arange(n) // 16 + keys % 2000 - 1000, 0, rows - 1).astype(np.int32)  # in a band
    yield "streaming", "streaming", [reals, reals, zeros(n)], None
    yield "stencil", "stencil", [reals.reshape(side, side), zeros((side, side)), side, side], None
    yield "gather", "gather", [reals, keys, zeros(n)], None
    yield "histogram", "histogram", [keys % 4096, np.zeros(4096, np.int32)], None
    yield "sparse product", "sparse", [starts, columns, reals, reals[:rows], zeros(rows)], None
    yield "tree reduction", "tree", [reals, zeros(n // 256), hl.local(256), n], 256
    yield "naive matrix product", "naive", [square, square, zeros(square.shape), order], None
    yield "tiled matrix product", "tiled", [square, square, zeros(square.shape), order, *[hl.local(256)] * 2], (16, 16)


def repeat(launch: hl.Launch, count: int) -> None:
    for _ in range(count):
        launch()
    hl.synchronize()


def first_load(checked: bool, serial: Iterator[int]) -> None:
    """Of 100 lines that no cache has seen, up to the result of the first call."""
    lines = [f"    if (i + {at} < n) sum += a[i + {at}] * {next(serial)}.0f;" for at in range(95)]
    head = "__kernel void k(__global const float *a, __global float *out, int n) {\n    int i = get_global_id(0);"
    source = "\n".join([head, "    float sum = 0;", *lines, "    out[i] = sum;", "}"])
    hl.load(source, checked=checked)(np.ones(256, np.float32), hl.out(256), 256, threads=256)


def run(bench: Bench) -> Iterator[Row]:
    program, count, rows = hl.Program(SOURCE), 10 if bench.gpu else 2, []
    for title, name, arguments, block in works(bench):
        sides = {"ours": program[name].using(block=block), PEER: program[name].using(block=block, checked=False)}
        np.testing.assert_array_equal(*[function(*arguments).out for function in sides.values()])
        # Both get the same memory: where that lies makes a difference of its own.
        given = [hl.Memory.load(one) if isinstance(one, np.ndarray) else one for one in arguments]
        launches = {side: function.bind(*given) for side, function in sides.items()}
        assert not program[name].information["UncheckedAccesses"]
        times = bench.race({side: functools.partial(repeat, one, count) for side, one in launches.items()}, count)
        rows.append(Row(f"bounds: {title}", PEER, times["ours"], times[PEER], (1.3, 1.3)))
        yield rows[-1]
    ours = math.prod(statistics.median(row.ours) for row in rows) ** (1 / len(rows))
    theirs = math.prod(statistics.median(row.theirs) for row in rows) ** (1 / len(rows))
    yield Row("bounds: the geometric mean of those", PEER, [ours], [theirs], (1.1, 1.1))
    serial = itertools.count(time.time_ns() % 10**7)
    loads = {"ours": functools.partial(first_load, True, serial), PEER: functools.partial(first_load, False, serial)}
    times = bench.race(loads, rounds=5)
    yield Row("bounds: a first load and call, 100 lines", PEER, times["ours"], times[PEER], (1.5, 1.5))
