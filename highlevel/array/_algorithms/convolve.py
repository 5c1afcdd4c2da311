"""Convolution by direct sums."""

from __future__ import annotations

import functools

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.assign import assign, computable, contiguous, converted
from .._core.deferred import deferring
from .._core.device import KernelSource
from .._core.dtypes import BOOL, DType, c_type, promote
from .._core.table import operation
from .._core.views import complex_parts
from .contraction import sum_of_products
from .kernels import Form, build_fitting, longs, pieces, program
from .reduce import reduce_with

_VECTORS = 4  # of outputs, for each work-item
_FEW_OUTPUTS = 8  # Up to so many are faster as dot products.
_SHORTEST_PART = 256


def convolved(a: Array, b: Array, start: int, count: int) -> Array:
    """A stretch of the full convolution of two vectors, which are not empty."""
    signal, taps = (a, b[::-1]) if a.size >= b.size else (b, a[::-1])
    before, dtype = taps.size - 1 - start, promote(a._context, a._dtype, b._dtype)
    if before == 0 and count <= min(_FEW_OUTPUTS, signal.size - taps.size + 1):
        windows = signal._view((count, taps.size), signal._strides * 2, signal._offset)
        return sum_of_products("convolve", windows, taps)
    signal, taps = (computable(converted(x, dtype)) for x in (signal, taps))
    if dtype.kind != "c":
        return converted(_real(contiguous(signal), taps, before, count), dtype)
    result = new_array(a._context, (count,), dtype)
    (rr, ri), (ir, ii) = (
        [_real(part, other, before, count) for other in complex_parts(taps)]
        for part in map(contiguous, complex_parts(signal))
    )
    with deferring():
        assign(complex_parts(result)[0], rr - ii)
        assign(complex_parts(result)[1], ri + ir)
    return result


def _real(signal: Array, taps: Array, before: int, count: int) -> Array:
    context, dtype = signal._context, signal._dtype
    form, (kernel,) = build_fitting(context, lambda form: [_source(form, dtype)])
    tiles = pieces(count, _VECTORS * _width(form, dtype))
    part = max(pieces(taps.size, pieces(8 * form.compute_units * form.block, tiles)), _SHORTEST_PART)
    parts = pieces(taps.size, part)
    out = new_array(context, (parts, count) if parts > 1 else (count,), dtype)
    values = longs(signal._offset, signal.size, taps._offset, *taps._strides, taps.size, before, count)
    buffers = signal._allocation, taps._allocation, out._allocation
    kernel.run(pieces(tiles * parts, form.block), *buffers, values + longs(tiles, parts, part))
    if parts == 1:
        return out
    return reduce_with(operation(context, "add", dtype, dtype), out, (0,), in_order=False, label="convolve")


def _width(form: Form, dtype: DType) -> int:
    return 1 if form.gpu else form.width * 4 // max(dtype.itemsize, 4)


@functools.cache
def _source(form: Form, dtype: DType) -> KernelSource:
    width, is_real = _width(form, dtype), dtype.kind == "f"
    element, total = (c_type(dtype),) * 2 if is_real else map(unsigned, (dtype.itemsize, max(dtype.itemsize, 4)))
    lanes = [f".s{i:x}" for i in range(width)] if width > 1 else [""]
    defines = {
        "Element": element,
        "Sum": total,
        "Vector": total.vector(width),
        "WIDTH": width,
        # PoCL calls vloadn and vstoren as functions, which takes most of the time. It makes one move of these.
        "READ(from)": f"(Vector)({', '.join(f'(from)[{i}]' for i in range(width))})",
        "WRITE(Type, value, to)": ", ".join(f"(to)[{i}] = (Type)(value){lane}" for i, lane in enumerate(lanes)),
        "BOOLEAN": int(dtype == BOOL),
        "STEP": 8 if form.gpu else 1,
    }
    return KernelSource(program(form, defines, "convolve.cl"), "convolve", "convolve")
