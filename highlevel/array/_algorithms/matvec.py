"""A large matrix of floats or doubles times a vector. A reduction does that for all others, and more slowly."""

from __future__ import annotations

import functools

from .._core.array import Array, new_array
from .._core.assign import copied
from .._core.device import KernelSource
from .._core.dtypes import FLOAT32, FLOAT64, DType, c_type
from .._core.table import operation
from .folds import dense_reader
from .kernels import Form, build_fitting, longs, pieces, program, vector_defines
from .patches import MOST_LINES
from .reduce import reduce_with

_LEAST_ELEMENTS = 1 << 16
_LEAST_LINES, _LEAST_LENGTH = 64, 256
_PER_TASK = 1 << 18  # elements, on a processor
_IN_A_ROW = 1 << 10  # Only so many terms are added one after the other, which keeps rounding errors small.
_CPU_LINES, _GPU_LINES = 4, 2  # of a work-item at a time


def suits_matvec(matrix: Array, vector: Array) -> bool:
    if not (matrix.ndim == 2 and vector.ndim == 1 and matrix._dtype == vector._dtype in (FLOAT32, FLOAT64)):
        return False
    lines, n = matrix._shape
    is_large = lines >= _LEAST_LINES and vector.size == n >= _LEAST_LENGTH and lines * n >= _LEAST_ELEMENTS
    return is_large and not matrix._is_deferred and 1 in matrix._strides


def matvec(label: str, matrix: Array, vector: Array) -> Array:
    context, dtype, (lines, n) = matrix._context, matrix._dtype, matrix._shape
    along = matrix._strides[1] == 1
    form, (kernel,) = build_fitting(context, lambda form: [_source(form, label, dtype, along)])
    if along and not form.gpu and vector._strides != (1,):
        vector = copied(vector)
    task_lines, part = (_gpu_share if form.gpu else _cpu_share)(form, lines, n, along)
    bundles, parts = pieces(lines, task_lines), pieces(n, part)
    sums = new_array(context, (parts, lines) if parts > 1 else (lines,), dtype)
    values = longs(lines, n, task_lines, part, bundles, *matrix._strides, *vector._strides)
    kernel.step(bundles * parts, [matrix, vector, sums], [matrix, vector], values)
    if parts == 1:
        return sums
    return reduce_with(operation(context, "add", dtype, dtype), sums, (0,), in_order=False, label=label)


def _cpu_share(form: Form, lines: int, n: int, along: bool) -> tuple[int, int]:
    """A task's lines, and how much of their length it takes."""
    part = min(n, 8 * _IN_A_ROW)
    if along:
        return pieces(_PER_TASK, _CPU_LINES * part) * _CPU_LINES, part
    # Long runs are read fastest. But parts take a second launch, so the lines are shared out first.
    tasks = min(form.compute_units, pieces(lines * n, _PER_TASK))
    bundles = max(pieces(lines, MOST_LINES), min(tasks, lines // 256))
    return pieces(lines, 16 * bundles) * 16, min(part, pieces(n, pieces(tasks, bundles)))


def _gpu_share(form: Form, lines: int, n: int, along: bool) -> tuple[int, int]:
    if along:  # Short lines leave too little for each of a whole block's work-items.
        abreast = 1 if n >= 4096 else 2 if n >= 1024 else 4
    elif lines >= 64 * form.compute_units:  # Wider bundles are read faster, if there are still enough of them.
        abreast = 16
    else:
        abreast = 8
    parts = 1
    if lines < _GPU_LINES * abreast * form.compute_units and n * abreast > 128 * form.block:
        abreast = abreast if along else 32
        enough = pieces(6 * form.compute_units, pieces(lines, _GPU_LINES * abreast))
        parts = min(enough, n * abreast // (32 * form.block))
    return _GPU_LINES * abreast, min(pieces(n, parts), _IN_A_ROW * form.block // abreast)


@functools.cache
def _source(form: Form, label: str, dtype: DType, along: bool) -> KernelSource:
    real = c_type(dtype)
    defines: dict[str, object] = {"Real": real}
    if form.gpu:
        name = "matvec"
        defines["LINES"] = _GPU_LINES
    else:
        name, width = "matvec_along" if along else "matvec_across", form.width * 4 // dtype.itemsize
        defines |= {"Reals": real.vector(width), "READ": dense_reader(real.pointer(const=True), width)}
        defines |= {"LINES": _CPU_LINES, "MOST_LINES": MOST_LINES, **vector_defines(width)}
    return KernelSource(program(form, defines, "matvec.cl"), name, label)
