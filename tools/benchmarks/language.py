"""Is a kernel in Python as quick as the same one in OpenCL C, and on a processor as Numba's? The checks are on."""

from __future__ import annotations

import functools
import importlib.util
import itertools
import linecache
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import highlevel as hl
import highlevel.language as kl

from .harness import SOURCE as AXPY, Bench, Row

IN_C, NUMBA = "OpenCL C", "Numba, `parallel=True`"
TILE = 16
SOURCE = """
#pragma OPENCL FP_CONTRACT OFF

__kernel void add(__global float *out, __global const float *a, __global const float *b) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}

__kernel void stencil(__global float *out, __global const float *a) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1), i = y * w + x;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[i] = 0.25f * (a[i - w] + a[i + w] + a[i - 1] + a[i + 1]);
}

__kernel void mandelbrot(__global int *out, float step, int most) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    float cr = x * step - 2, ci = y * step - 1.25f, zr = 0, zi = 0;
    while (count < most && zr * zr + zi * zi <= 4) {
        float next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci, zr = next, count++;
    }
    out[y * get_global_size(0) + x] = count;
}

__kernel void histogram(__global int *out, __global const int *keys) {
    atomic_inc(&out[keys[get_global_id(0)]]);
}

__kernel void forces(__global float *out, __global const float *p) {
    int i = get_global_id(0), n = get_global_size(0);
    float x = p[3 * i], y = p[3 * i + 1], z = p[3 * i + 2], fx = 0, fy = 0, fz = 0;
    for (int j = 0; j < n; j++) {
        float dx = p[3 * j] - x, dy = p[3 * j + 1] - y, dz = p[3 * j + 2] - z;
        float squared = dx * dx + dy * dy + dz * dz + 0.01f, pull = 1 / (squared * sqrt(squared));
        fx += dx * pull, fy += dy * pull, fz += dz * pull;
    }
    out[3 * i] = fx, out[3 * i + 1] = fy, out[3 * i + 2] = fz;
}

__kernel void product(__global float *out, __global const float *a, __global const float *b) {
    __local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    int n = get_global_size(0);
    float total = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = total;
}
"""


def add(out: Any, a: Any, b: Any) -> None:
    for i in kl.grid(len(out)):
        out[i] = a[i] + b[i]


def stencil(out: Any, a: Any) -> None:
    h, w = a.shape
    for y, x in kl.grid(h, w):
        if 0 < x < w - 1 and 0 < y < h - 1:
            out[y, x] = 0.25 * (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1])


def mandelbrot(out: Any, step: Any, most: int) -> None:
    for y, x in kl.grid(out.shape):
        cr, ci, zr, zi, count = x * step - 2, y * step - 1.25, 0.0, 0.0, 0
        while count < most and zr * zr + zi * zi <= 4:
            zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
            count += 1
        out[y, x] = count


def histogram(out: Any, keys: Any) -> None:
    for i in kl.grid(len(keys)):
        out[keys[i]] += 1


def forces(out: Any, p: Any) -> None:
    for i in kl.grid(len(p)):
        x, y, z, fx, fy, fz = p[i, 0], p[i, 1], p[i, 2], 0.0, 0.0, 0.0
        for j in range(len(p)):
            dx, dy, dz = p[j, 0] - x, p[j, 1] - y, p[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + 0.01
            pull = 1 / (squared * np.sqrt(squared))
            fx, fy, fz = fx + dx * pull, fy + dy * pull, fz + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = fx, fy, fz


def product(out: Any, a: Any, b: Any) -> None:
    left, right = kl.local_array((TILE, TILE), np.float32), kl.local_array((TILE, TILE), np.float32)
    x, y, column, row = kl.local_id(0), kl.local_id(1), kl.global_id(0), kl.global_id(1)
    total = 0.0
    for start in range(0, len(b), TILE):
        left[y, x] = a[row, start + x]
        right[y, x] = b[start + y, column]
        kl.barrier()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        kl.barrier()
    out[row, column] = total


def axpy(x: Any, y: Any, a: float, n: int) -> None:
    for i in kl.grid(n):
        y[i] += a * x[i]


def works(bench: Bench) -> Iterator[tuple[str, Callable[..., None], list[Any], dict[str, Any]]]:
    """Each is a title, a kernel, its arguments, and how the one in C is launched."""
    random, zeros = np.random.default_rng(0), functools.partial(np.zeros, dtype=np.float32)
    side, order = (16 * bench.sized(count) for count in ((512, 128) if bench.gpu else (128, 24)))
    image, bodies = random.random((side, side), np.float32), 128 * bench.sized(512 if bench.gpu else 16)
    flat, square, small = image.ravel(), random.random((order, order), np.float32), side // (2 if bench.gpu else 4)
    yield "`a + b`", add, [zeros(flat.size), flat, flat[::-1].copy()], {"threads": flat.size}
    yield "stencil", stencil, [zeros(image.shape), image], {"threads": image.shape}
    counts = np.zeros((small, small), np.int32)
    yield "Mandelbrot set", mandelbrot, [counts, np.float32(2.5 / small), 200], {"threads": counts.shape}
    keys = random.integers(0, 256, flat.size, np.int32)
    yield "histogram", histogram, [np.zeros(256, np.int32), keys], {"threads": keys.size}
    yield "all-pairs forces", forces, [zeros((bodies, 3)), random.random((bodies, 3), np.float32)], {"threads": bodies}
    tiles = {"threads": square.shape, "block": (TILE, TILE)}
    yield "tiled matrix product", product, [zeros(square.shape), square, square.T.copy()], tiles


def repeat(function: Callable[..., object], arguments: list[Any], count: int) -> None:
    for _ in range(count):
        function(*arguments)
    hl.synchronize()


def kernels(bench: Bench) -> Iterator[Row]:
    # It rounds a division and a root as NumPy does, and so as ours must.
    rounds_exactly = int(bench.ours.device.information["SingleFpConfig"]) & 0x80
    program = hl.Program(SOURCE, options="-cl-fp32-correctly-rounded-divide-sqrt" if rounds_exactly else ())
    count, with_numba = 10 if bench.gpu else 2, list[Row]()
    has_numba = not bench.gpu and bench.scale >= 0.1 and importlib.util.find_spec("numba")  # It compiles for 10 s.
    for title, function, arguments, launch in works(bench):
        ours, in_c = hl.kernel(function), program[function.__name__].using(**launch)
        ours = ours.using(**launch) if "block" in launch else ours
        expected = in_c(*arguments).out
        np.testing.assert_allclose(ours(arguments[0].copy(), *arguments[1:]).out, expected, rtol=1e-4, atol=1e-2)
        given = [hl.Memory.load(one) if isinstance(one, np.ndarray) else one for one in arguments]
        sides = {
            "ours": functools.partial(repeat, ours, given, count),
            IN_C: functools.partial(repeat, in_c, given, count),
        }
        if has_numba:
            from . import language_numba

            sides[NUMBA] = functools.partial(
                repeat, peer := getattr(language_numba, function.__name__), arguments, count
            )
            peer(*arguments)
            np.testing.assert_allclose(arguments[0], expected, rtol=1e-4, atol=1e-2)
        times = bench.race(sides, count)
        yield Row(f"Python kernel: {title}", IN_C, times["ours"], times[IN_C], (1.15, 1.15))
        with_numba += [Row(f"Python kernel: {title}", NUMBA, times["ours"], times[NUMBA])] if has_numba else []
    yield from with_numba
    if with_numba:
        means = [
            statistics.geometric_mean(map(statistics.median, side))
            for side in zip(*[(x.ours, x.theirs) for x in with_numba], strict=True)
        ]
        yield Row("Python kernel: the geometric mean of those", NUMBA, means[:1], means[1:], (1.0, 1.0))


def translate(serial: Iterator[int], arguments: list[Any]) -> None:
    """50 lines that nothing has seen, from the function to the text of its kernels."""
    lines = [
        "def steps(out, a, b, scale):",
        "    h, w = out.shape",
        "    for y, x in kl.grid(h, w):",
        "        total = 0.0",
    ]
    for at in range(9):
        lines += [f"        for k in range(max(x - {at}, 0), min(x + {at + 1}, w)):"]
        lines += [f"            weight = math.exp(-abs(k - x) / {next(serial)})", "            if b[y, k] > 0:"]
        lines += [
            "                total += weight * a[(y + k) % h, k]",
            f"        total = min(total, scale * {at + 1})",
        ]
    text, names = "\n".join([*lines, "        out[y, x] = total\n"]), {"kl": kl, "math": math}
    file = f"<steps {next(serial)}>"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec(compile(text, file, "exec"), names)
    hl.kernel(names["steps"]).source(*arguments)


def run(bench: Bench) -> Iterator[Row]:
    yield from kernels(bench)
    arguments, count = [*(hl.Memory.allocate(256, np.float32) for _ in "xy"), 2.0, 256], bench.sized(2000)
    sides = {"ours": hl.load(axpy), IN_C: hl.load(AXPY)}
    times = bench.race({name: functools.partial(repeat, one, arguments, count) for name, one in sides.items()}, count)
    yield Row("Python kernel: a warm call", IN_C, times["ours"], times[IN_C], (1.3, 1.3))
    arguments = [*(hl.Memory.allocate((64, 64), np.float32) for _ in range(3)), 0.5]
    times = bench.race({"ours": functools.partial(translate, itertools.count(1), arguments)})
    yield Row("Python kernel: translating 50 lines", "50 ms", times["ours"], [0.05] * len(times["ours"]), (1.0, 1.0))
