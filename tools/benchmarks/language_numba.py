"""The works of `language`, as one would best write them for Numba on a processor."""

from __future__ import annotations

from typing import Any

import numba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np

nb: Any = numba
compiled = nb.njit(parallel=True, error_model="numpy")
prange, threads = nb.prange, nb.get_num_threads


def _add(out: Any, a: Any, b: Any) -> None:
    for i in prange(len(out)):
        out[i] = a[i] + b[i]


def _stencil(out: Any, a: Any) -> None:
    for y in prange(1, a.shape[0] - 1):
        for x in range(1, a.shape[1] - 1):
            out[y, x] = np.float32(0.25) * (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1])


def _mandelbrot(out: Any, step: Any, most: int) -> None:
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            cr, ci = np.float32(x) * step - np.float32(2), np.float32(y) * step - np.float32(1.25)
            zr, zi, count = np.float32(0), np.float32(0), 0
            while count < most and zr * zr + zi * zi <= np.float32(4):
                zr, zi = zr * zr - zi * zi + cr, np.float32(2) * zr * zi + ci
                count += 1
            out[y, x] = count


def _histogram(out: Any, keys: Any) -> None:
    count = threads()
    own = np.zeros((count, len(out)), out.dtype)
    for thread in prange(count):
        for key in keys[thread * len(keys) // count : (thread + 1) * len(keys) // count]:
            own[thread, key] += 1
    for thread in range(count):
        for key in range(len(out)):
            out[key] += own[thread, key]


def _forces(out: Any, p: Any) -> None:
    for i in prange(len(p)):
        x, y, z, fx, fy, fz = p[i, 0], p[i, 1], p[i, 2], np.float32(0), np.float32(0), np.float32(0)
        for j in range(len(p)):
            dx, dy, dz = p[j, 0] - x, p[j, 1] - y, p[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + np.float32(0.01)
            pull = np.float32(1) / (squared * np.sqrt(squared))
            fx, fy, fz = fx + dx * pull, fy + dy * pull, fz + dz * pull
        out[i, 0], out[i, 1], out[i, 2] = fx, fy, fz


def _product(out: Any, a: Any, b: Any) -> None:
    """Tiles in local memory are no use to a processor. This order of the loops lets it use its vectors."""
    for row in prange(len(a)):
        out[row] = 0
        for k in range(len(b)):
            factor = a[row, k]
            for column in range(b.shape[1]):
                out[row, column] += factor * b[k, column]


add, stencil, mandelbrot, histogram, forces, product = map(
    compiled, (_add, _stencil, _mandelbrot, _histogram, _forces, _product)
)
