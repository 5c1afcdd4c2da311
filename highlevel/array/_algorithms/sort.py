"""A stable radix sort of rows. A short row is one task's work. A long one takes three steps for each byte: its parts
count their digits, a scan finds where each digit of each part goes, and the parts move their elements there."""

from __future__ import annotations

import functools

import numpy as np

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.assign import computable, contiguous, converted
from .._core.device import KernelSource
from .._core.dtypes import INT64, DType
from .._core.table import operation
from .kernels import Form, build_fitting, longs, pieces, program
from .scan import scan_with

_DIGITS = 256
_IN_CACHE = 1 << 16  # the longest row that one core sorts alone
_MOST_ITEMS = 17


def sort_rows(x: Array, descending: bool, with_indices: bool) -> list[Array]:
    """A real array sorted along its last axis, and if asked for, where each element was."""
    ordered, *order = _sorted(computable(x), descending, with_indices)
    return [converted(ordered, x.dtype), *order]


def _sorted(x: Array, descending: bool, with_indices: bool) -> list[Array]:
    x, context, dtype = contiguous(x), x.device, x.dtype

    def room(shape: tuple[int, ...]) -> list[Array]:
        return [new_array(context, shape, one) for one in (dtype, INT64)[: 1 + with_indices]]

    result = room(x.shape)
    if x.size == 0:
        return result
    n, rows = x.shape[-1], x.size // x.shape[-1]
    flip = key_flip(dtype, descending)

    def sources(form: Form) -> list[KernelSource]:
        names = ["sort_rows"] if n <= _longest_row(form, dtype) else ["count_digits", "move_by_digit"]
        return [_source(form, name, dtype, with_indices) for name in names]

    form, kernels = build_fitting(context, sources)
    if n <= _longest_row(form, dtype):
        if form.gpu:
            share, buffers = _longest_row(form, dtype) // n, result
        else:
            share = max(pieces(rows, 8 * form.compute_units), 4096 // n)
            buffers = [one for pair in zip(result, room((pieces(rows, share), n)), strict=True) for one in pair]
        values = longs(x._offset, rows, n, share, 1, 0, flip)
        kernels[0].run(pieces(rows, share), *[one._allocation for one in (x, *buffers)], values)
        return result

    # A core's part is long, to keep the table small, but its counts fit 32 bits.
    share = _longest_row(form, dtype) if form.gpu else min(pieces(n, pieces(4 * form.compute_units, rows)), 1 << 30)
    parts, add = pieces(n, share), operation(context, "add", INT64, INT64)
    counts = new_array(context, (rows * _DIGITS * parts,), INT64)
    # The first pass reads no indices, so any buffer will do for them.
    source, target = [x, counts][: len(result)], result
    spare = room(x.shape) if dtype.itemsize > 1 else result
    for byte in range(dtype.itemsize):
        values = longs(source[0]._offset, rows, n, share, parts, 8 * byte, flip)
        kernels[0].run(rows * parts, *[source[0]._allocation, counts._allocation], values)
        ends = scan_with(add, counts, 0, in_order=False, label="sort")
        buffers = [source[0], ends, target[0], *source[1:], *target[1:]]
        kernels[1].run(rows * parts, *[one._allocation for one in buffers], values)
        source, target, spare = target, spare, target
    return source


def _items(form: Form, dtype: DType) -> int:
    # Each item has a ticket. The counters, the block's sum and the distances take the rest.
    return form.items(_MOST_ITEMS, dtype.itemsize + 4, 44 + 8 * _DIGITS // form.block)


def _longest_row(form: Form, dtype: DType) -> int:
    return form.block * _items(form, dtype) if form.gpu else _IN_CACHE


def key_flip(dtype: DType, descending: bool = False) -> int:
    """The bits that `key_of` inverts."""
    return -descending ^ (-1 << (8 * dtype.itemsize - 1) if dtype.kind == "i" else 0)


def key_defines(dtype: DType) -> dict[str, object]:
    """The macros of sort_key.cl."""
    defines: dict[str, object] = {"Bits": unsigned(dtype.itemsize), "Key": unsigned(max(dtype.itemsize, 4))}
    if dtype.kind == "f":
        defines["INFINITY_BITS"] = hex(np.array(np.inf, dtype).view(f"u{dtype.itemsize}").item())
    return defines


@functools.cache
def _source(form: Form, name: str, dtype: DType, with_indices: bool) -> KernelSource:
    key, defines = unsigned(max(dtype.itemsize, 4)), key_defines(dtype) | {"INDICES": int(with_indices)}
    if form.gpu:
        defines["ITEMS"], files = _items(form, dtype), ["block_sum.cl", "sort_gpu.cl"]
    else:
        defines["Key16"], defines["AS_KEY16"], files = key.vector(16), f"as_{key.name}16", ["sort_cpu.cl"]
    text = program(form, defines, "sort_key.cl", "sort_parts.cl", *files)
    return KernelSource(text, name, "argsort" if with_indices else "sort")
