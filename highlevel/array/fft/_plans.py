"""Choosing the kernels of a transform, keeping them and their tables, and running them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._cache import Cache
from ..._streams.runtime import Runtime
from ..._streams.scope import run_inside
from .._algorithms.kernels import Form, build_fitting, longs, pieces
from .._algorithms.tasks import grid
from .._core.array import Array, HostArray, checked_nbytes, describe_array
from .._core.device import Allocation, Context, allocate
from .._core.dtypes import DType, c_type, real_of
from .._core.kernels import Built, built, planned
from .._core.shapes import c_strides
from .._core.traits import traits
from . import _buffers, _general, _unrolled
from ._ends import packed_values
from ._factors import even_factors
from ._passes import Chain, FourierPass, Split, Stage, in_order_of_nearness, takes_pairs
from ._tables import ChirpSpectrum, Table, Twiddles

UNROLLED_FROM = 1 << 17  # points. A smaller job on a graphics card would gain less than a launch costs.
_LONG_TABLE = 1 << 16  # entries. Only the chirps of large primes have more.


class _Step(NamedTuple):
    launch: Callable[..., object]
    nbytes: int  # of the new target, or 0 for work in place
    tables: tuple[Table, Table | None, Table | None]
    values: bytes


class _Route(NamedTuple):
    steps: list[_Step]
    as_pairs: bool
    last_new: int  # the step that makes the result's memory


class _Tables:
    """A context's tables. Plans only name them, so that the many plans do not keep much memory."""

    def __init__(self, runtime: Runtime) -> None:
        self._short: Cache[tuple[Table, DType], Allocation] = Cache(64)
        self._long: Cache[tuple[Table, DType], Allocation] = Cache(4)

    def get(self, context: Context, table: Table, dtype: DType) -> Allocation:
        kept = self._short if table.size < _LONG_TABLE else self._long
        return kept[table, dtype] or kept.put((table, dtype), _made(context, table, dtype))

    def release(self) -> None:
        self._short.clear()
        self._long.clear()


def _made(context: Context, table: Table, dtype: DType) -> Allocation:
    if not isinstance(table, ChirpSpectrum):
        return _constant(context, table.values().astype(dtype))
    signal = describe_array(context, (table.size,), dtype)
    signal._allocation = _constant(context, table.signal().astype(dtype))
    # It outlives a recording that is open now, and that may never be replayed.
    return run_inside(None, lambda: run(signal, (Stage("complex", 0, table.size, False, 1),), dtype))


def _constant(context: Context, values: HostArray) -> Allocation:
    """It is uploaded at its first use, so a recording can have it too."""
    made = Allocation(context._runtime, values.nbytes)
    made.store(0, values.view(np.uint8))
    return made


def run(x: Array, stages: tuple[Stage, ...], dtype: DType, into: Allocation | None = None) -> Allocation:
    """The result in C order. `x` is not empty, and has the complex `dtype` or that of its parts."""
    context, offset = x._context, x._offset
    key = _Route, stages, x._shape, x._strides, x._dtype, offset % 2
    steps, as_pairs, last_new = planned(traits(context), key, lambda: _route(x, stages, dtype))
    tables, source, start = context._runtime.part(_Tables), x._allocation, longs(offset >> as_pairs)
    for number, (launch, nbytes, (own, before, after), values) in enumerate(steps):
        twiddles = tables.get(context, own, dtype)
        first = twiddles if before is None else tables.get(context, before, dtype)
        last = twiddles if after is None else tables.get(context, after, dtype)
        target = into if into and number == last_new else allocate(context, nbytes) if nbytes else source
        launch(source, target, twiddles, first, last, start + values)
        source, start = target, bytes(8)
    return source


def _route(x: Array, stages: tuple[Stage, ...], dtype: DType) -> _Route:
    context, real = x._context, c_type(real_of(dtype))
    as_pairs = takes_pairs(stages[0], x._shape, x._strides, x._offset)

    def passes(split: Split) -> list[FourierPass]:
        found: list[FourierPass] = []
        shape, strides = x._shape, x._strides
        for stage in stages:
            chain, is_first = Chain(stage, shape, split), not found
            found += chain.plan(strides, is_first and x._dtype != dtype, is_first and as_pairs, not is_first)
            strides = c_strides(shape := stage.result(shape))
        checked_nbytes(describe_array(context, (max(one.new_reals for one in found),), real_of(dtype)))
        return list(map(in_order_of_nearness, found))

    def step(one: FourierPass, kernel: Built, lanes: int, table: Twiddles) -> _Step:
        values = packed_values(one, grid(one.lines, 3), table, real, lanes)
        tables = table, one.inflow.factors, one.outflow.factors
        return _Step(kernel.launcher(pieces(one.total, lanes)), one.new_reals * real.size, tables, values)

    def unrolled(form: Form, one: FourierPass) -> _Step | None:
        variant = _unrolled.variant_of(form, real, one)
        source = _unrolled.source(form, real, grid(one.lines, 3).rank, variant)
        kernel = built(context, source, lambda: source, variant.lanes * variant.workers)
        table = Twiddles(variant.radices, one.length, one.order, True)
        return step(one, kernel, variant.lanes, table) if kernel.fits else None

    def general() -> list[_Step]:
        @functools.cache
        def planned_for(form: Form) -> list[FourierPass]:
            return passes(lambda n, _: even_factors(n, _buffers.longest(form, real)))

        form, kernels = build_fitting(
            context, lambda form: [_general.source(form, real, grid(one.lines, 3).rank) for one in planned_for(form)]
        )
        steps = []
        for one, kernel in zip(planned_for(form), kernels, strict=True):
            table = Twiddles(_general.radices_of(one.length) * one.transforms, one.length, one.order, False)
            steps.append(step(one, kernel, _general.lanes_of(form, real, one), table))
        return steps

    best, _ = build_fitting(context, lambda form: [])
    tried: list[_Step | None] = [None]
    if (
        best.gpu
        and math.prod(functools.reduce(lambda shape, one: one.result(shape), stages, x._shape)) >= UNROLLED_FROM
    ):
        tried = [unrolled(best, one) for one in passes(functools.partial(_unrolled.split, best, real))]
    steps = general() if None in tried else [one for one in tried if one]
    return _Route(steps, as_pairs, max(number for number, one in enumerate(steps) if one.nbytes))
