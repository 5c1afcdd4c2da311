"""A stable radix sort of rows. A short row is one task's work. A long one takes three steps for each byte: its parts
count their digits, a scan finds where each digit of each part goes, and the parts move their elements there.

On a graphics card, those launches would take longer than the work of a middling row. Its parts are sorted and merged.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.assign import computable, contiguous, converted
from .._core.device import KernelSource
from .._core.dtypes import INT64, DType
from .._core.kernels import Built
from .._core.shapes import Shape
from .._core.table import operation
from .kernels import Form, build_fitting, longs, pieces, program
from .scan import scan_with

_DIGITS = 256
_IN_CACHE = 1 << 16  # the longest row that one core sorts alone
_MOST_ITEMS = 17
_MOST_MERGED = 1 << 19  # elements in all rows
_WAYS = 4  # how many runs a launch merges into one


def sort_rows(x: Array, descending: bool, with_indices: bool) -> list[Array]:
    """A real array sorted along its last axis, and if asked for, where each element was."""
    ordered, *order = _sorted(computable(x), descending, with_indices)
    return [converted(ordered, x.dtype), *order]


def _sorted(x: Array, descending: bool, with_indices: bool) -> list[Array]:
    x, dtype = contiguous(x), x.dtype
    if x.size == 0:
        return _room(x, x.shape, with_indices)

    def method(form: Form) -> tuple[Callable[..., list[Array]], list[str]]:
        if x.shape[-1] <= _longest_row(form, dtype):
            return _row_by_row, ["sort_rows"]
        if form.gpu and x.size <= _MOST_MERGED:
            return _by_merging, ["sort_rows", "merge_runs"]
        return _byte_by_byte, ["count_digits", "move_by_digit"]

    form, kernels = build_fitting(
        x.device, lambda form: [_source(form, name, dtype, with_indices) for name in method(form)[1]]
    )
    return method(form)[0](form, x, key_flip(dtype, descending), with_indices, *kernels)


def _room(x: Array, shape: Shape, with_indices: bool) -> list[Array]:
    return [new_array(x.device, shape, one) for one in (x.dtype, INT64)[: 1 + with_indices]]


def _in_pairs(first: list[Array], second: list[Array]) -> list[Array]:
    return [one for pair in zip(first, second, strict=True) for one in pair]


def _row_by_row(form: Form, x: Array, flip: int, with_indices: bool, sort: Built) -> list[Array]:
    n, rows, result = x.shape[-1], x.size // x.shape[-1], _room(x, x.shape, with_indices)
    if form.gpu:
        share, arrays = _longest_row(form, x.dtype) // n, result
    else:
        share = max(pieces(rows, 8 * form.compute_units), 4096 // n)
        arrays = _in_pairs(result, _room(x, (pieces(rows, share), n), with_indices))
    sort.step(pieces(rows, share), [x, *arrays], [x], longs(rows, n, share, 1, 0, flip))
    return result


def _by_merging(form: Form, x: Array, flip: int, with_indices: bool, sort: Built, merge: Built) -> list[Array]:
    n, rows, run = x.shape[-1], x.size // x.shape[-1], _longest_row(form, x.dtype)
    source, target = (_room(x, x.shape, with_indices) for _ in range(2))
    sort.step(rows * pieces(n, run), [x, *source], [x], longs(rows, n, run, pieces(n, run), 0, flip))
    while run < n:
        merge.step(pieces(x.size, form.block), _in_pairs(source, target), [0], longs(rows, n, run, 0, 0, flip))
        source, target, run = target, source, run * _WAYS
    return source


def _byte_by_byte(form: Form, x: Array, flip: int, with_indices: bool, count: Built, move: Built) -> list[Array]:
    n, rows, dtype = x.shape[-1], x.size // x.shape[-1], x.dtype
    # A core's part is long, to keep the table small, but its counts fit 32 bits.
    share = _longest_row(form, dtype) if form.gpu else min(pieces(n, pieces(4 * form.compute_units, rows)), 1 << 30)
    parts, add = pieces(n, share), operation(x.device, "add", INT64, INT64)
    counts = new_array(x.device, (rows * _DIGITS * parts,), INT64)
    # The first pass reads no indices, so any buffer will do for them.
    source, target = [x, counts][: 1 + with_indices], _room(x, x.shape, with_indices)
    spare = _room(x, x.shape, with_indices) if dtype.itemsize > 1 else target
    for byte in range(dtype.itemsize):
        values = longs(rows, n, share, parts, 8 * byte, flip)
        count.step(rows * parts, [source[0], counts], source[:1], values)
        ends = scan_with(add, counts, 0, in_order=False, label="sort")
        move.step(rows * parts, [source[0], ends, target[0], *source[1:], *target[1:]], source[:1], values)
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
        defines["ITEMS"], defines["WAYS"], files = _items(form, dtype), _WAYS, ["block_sum.cl", "sort_gpu.cl"]
    else:
        defines["Key16"], defines["AS_KEY16"], files = key.vector(16), f"as_{key.name}16", ["fetch.cl", "sort_cpu.cl"]
    text = program(form, defines, "sort_key.cl", "sort_parts.cl", *files)
    return KernelSource(text, name, "argsort" if with_indices else "sort")
