"""`x[indices]` of a vector on a processor, where the map kernel would wait for each element in turn."""

from __future__ import annotations

import functools

from ..._codegen.types import unsigned
from .._core.array import Array, new_array
from .._core.device import KernelSource
from .._core.dtypes import UINT64, DType, c_type
from .._core.traits import traits
from .kernels import Form, build_fitting, longs, pieces, program

_PER_TASK = 1 << 14


def suits_take(x: Array, indices: Array) -> bool:
    is_plain = x.ndim == 1 and indices._is_contiguous and indices._dtype != UINT64
    return is_plain and indices.size >= _PER_TASK and not traits(x._context).gpu


def take(x: Array, indices: Array, flag: Array) -> Array:
    """An index that is out of range sets the flag."""
    _, (kernel,) = build_fitting(x._context, lambda form: [_source(form, x._dtype.itemsize, indices._dtype)])
    result, given = new_array(x._context, indices._shape, x._dtype), [x, indices, flag]
    values = longs(*x._shape, *x._strides, indices.size, _PER_TASK)
    kernel.step(pieces(indices.size, _PER_TASK), [*given, result], given, values)
    return result


@functools.cache
def _source(form: Form, itemsize: int, index: DType) -> KernelSource:
    defines = {"Element": unsigned(itemsize), "Index": c_type(index)}
    return KernelSource(program(form, defines, "fetch.cl", "take.cl"), "take", "take")
