"""Run two kernels, and check their results against NumPy."""

from __future__ import annotations

import argparse
import math

import numpy as np

from .. import _public as hl
from ..opencllink import OpenCLFunctionLoad
from .options import add_device

_VECTOR_SUM = """
__kernel void vecAdd(__global mint *A, __global mint *B, mint length) {
    int index = get_global_id(0);
    if (index < length) B[index] += A[index];
}"""

_MATRIX_PRODUCT = """
__kernel void product(__global const float *a, __global const float *b, __global float *c,
                      int rows, int inner, int columns, __local float *left, __local float *right) {
    int x = get_local_id(0), y = get_local_id(1), tile = get_local_size(0);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < inner; start += tile) {
        left[y * tile + x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        right[y * tile + x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < tile; k++) sum += left[y * tile + k] * right[k * tile + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}"""
_TILE = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device(parser)


def run(options: argparse.Namespace) -> int:
    with hl.Context(options.device) as context:
        print(f"Device: {context.device.name} ({context.device.type}, {context.device.platform.name})")
        right = [_vector_sum(), _matrix_product()]
    return 0 if all(right) else 1


def _vector_sum() -> bool:
    add = OpenCLFunctionLoad(_VECTOR_SUM, "vecAdd", [(int, None, "Input"), (int,), int], [10])
    (total,) = add([9] * 100, [4] * 100, 100)
    shown = np.array2string(total, threshold=6)
    return _report(f"vecAdd of a hundred 9s and 4s: {shown}", np.array_equal(total, np.full(100, 9) + 4))


def _matrix_product() -> bool:
    rows, inner, columns = 60, 45, 70
    random = np.random.default_rng(0)
    a, b = random.random((rows, inner), np.float32), random.random((inner, columns), np.float32)
    product = hl.load(_MATRIX_PRODUCT)
    # Apple's CPU device allows only one row in a block.
    axes = hl.current_device().max_work_item_sizes[:2]
    side = min(_TILE, math.isqrt(product.information["MaximumWorkGroupSize"]), *axes)
    tile, launch = hl.local(side * side), product.using(threads=(columns, rows), block=(side, side))
    (c,) = launch(a, b, hl.out((rows, columns)), rows, inner, columns, tile, tile)
    error = float(np.abs(c - a @ b).max())
    return _report(f"Tiled matrix product, {a.shape} by {b.shape}: largest difference {error:.1e}", error < 1e-3)


def _report(what: str, right: bool) -> bool:
    print(f"{what}, {'matches' if right else 'DIFFERS FROM'} NumPy")
    return right
