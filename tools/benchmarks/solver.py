"""A real loop: 1,000 steps of heat diffusion on a 256 by 256 grid, with two kernels in each step."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import highlevel as hl

from .harness import Bench, Row

N = 256
SOURCE = """
__kernel void diffuse(__global const float *old, __global float *next, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) next[i] = 0.25f * (old[i - 1] + old[i + 1] + old[i - n] + old[i + n]);
}
__kernel void heat(__global float *grid, float temperature) { grid[get_global_id(0)] = temperature; }
"""


def run(bench: Bench) -> Iterator[Row]:
    temperatures = np.linspace(1, 2, bench.sized(1000), dtype=np.float32).tolist()
    zeros, results = np.zeros((N, N), np.float32), {}
    program = hl.Program(SOURCE)
    diffuse, heat = program["diffuse"], program["heat"].using(threads=N)
    their_diffuse = bench.kernel(SOURCE, "diffuse", [None, None, np.int32])
    their_heat = bench.kernel(SOURCE, "heat", [None, np.float32])

    def ours() -> None:
        old, new = hl.Memory.load(zeros), hl.Memory.load(zeros)
        for temperature in temperatures:
            diffuse(old, new, N)
            heat(new, temperature)
            old, new = new, old
        results["ours"] = old.get()

    def theirs() -> None:
        old, new, queue = bench.buffer(zeros), bench.buffer(zeros), bench.queue
        for temperature in temperatures:
            their_diffuse(queue, (N, N), None, old, new, N)
            their_heat(queue, (N,), None, new, temperature)
            old, new = new, old
        results["theirs"] = bench.read(old, (N, N))

    times = bench.race({"ours": ours, "theirs": theirs})
    for result in results.values():
        np.testing.assert_allclose(result, _with_numpy(temperatures), atol=1e-4)
    yield Row("Stencil solver, 1,000 steps", "PyOpenCL after `set_scalar_arg_dtypes`", times["ours"], times["theirs"])


def _with_numpy(temperatures: list[float]) -> Any:
    grid = np.zeros((N, N))
    for temperature in temperatures:
        grid[1:-1, 1:-1] = 0.25 * (grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1])
        grid[0] = temperature
    return grid
