"""From an algorithm for a team to a launch. Each operand is an array of shape (batch, rows, columns)."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...._cache import Cache
from ...._codegen.expressions import Value, builtin, cast, load, target_of, variable, vector, where, work_item
from ...._codegen.printer import PREAMBLE, define
from ...._codegen.statements import Body, assign, declare, if_, return_, store
from ...._codegen.types import INT, LONG, VOID, Type
from ...._streams.runtime import Runtime
from ..._algorithms.kernels import Form, build_fitting, longs, pieces
from ..._core.array import Array
from ..._core.assign import copied
from ..._core.device import Context, KernelSource
from ..._core.dtypes import DType, c_type, real_of
from ..._core.errors import ArrayValueError
from ..._core.kernels import Built, planned
from ..._core.traits import traits
from .entries import Entry, Subscript
from .team import FLAG, Matrix, Team, TeamForm

SMALL = 32  # the most rows and columns of a matrix that one team holds
_LONGEST = 1 << 30  # Kernels count rows and columns in an int.
# A kernel for one size, or for half the capacity, is worth its build only for so many matrices.
_MANY = 1024
_MOST_REGISTER_BYTES = 1536  # of all operands together
_FIELDS = ("offset", "batch_stride", "row_stride", "column_stride", "rows", "columns")
_SETTINGS = 2


class Job(NamedTuple):
    """An algorithm: a function of a team and of the operands. The first that holds no integers gives the dtype."""

    write: Callable[..., None]
    reads: int  # how many operands come before those that it writes
    can_fail: bool = False  # Then a flag follows the operands.
    unrolls_to: int = 0  # the largest size at which it may be written out
    is_chunked: bool = False  # whether the last operand's columns are dealt out to several teams
    is_panel: bool = False  # whether it works on the operands where they lie, with the largest team


class KernelCall(NamedTuple):
    kernel: Built
    groups: int
    arrays: tuple[Array, ...]
    packed: bytes

    def run(self) -> None:
        self.kernel.run(self.groups, *[x._allocation for x in self.arrays], self.packed)


def panel_width(dtype: DType) -> int:
    """The columns that a blocked algorithm takes at a time. A row of them must fit a work-item's registers."""
    return SMALL if dtype.itemsize <= 8 else SMALL // 2


def call_of(job: Job, label: str, *arrays: Array, settings: tuple[int, ...] = ()) -> KernelCall:
    """None of the arrays is empty."""
    operands, flag = (arrays[:-1], arrays[-1:]) if job.can_fail else (arrays, ())
    context, count = operands[0].device, operands[0].shape[0]
    shapes, dtypes = tuple(x.shape[1:] for x in operands), tuple(x.dtype for x in operands)
    if (size := max(map(max, shapes))) > _LONGEST:
        raise ArrayValueError(f"{label} takes matrices of at most {_LONGEST} rows and columns, not {size}")
    capacity, constants = SMALL, shapes[:0]
    if job.is_panel:
        capacity = panel_width(_entries_of(dtypes))
    elif count >= _MANY and traits(context).gpu:
        capacity = SMALL // 2 if size <= SMALL // 2 else SMALL
        is_tiny = size <= job.unrolls_to and sum(x.nbytes for x in operands) <= count * _MOST_REGISTER_BYTES
        if is_tiny and all(map(_is_packed, operands[job.reads :])):
            constants, operands = shapes, tuple(x if _is_packed(x) else copied(x) for x in operands)
    key = job, label, dtypes, capacity, constants
    kernel, form = planned(traits(context), key, lambda: _build(context, *key))
    chunks = pieces(shapes[-1][1], capacity) if job.is_chunked else 1
    fields = [field for x in operands for field in (x._offset, *x._strides, *x.shape[1:])]
    packed = longs(count, chunks, *settings, *[0] * (_SETTINGS - len(settings)), *fields)
    groups = pieces(count, form.lanes * form.block // form.members) * chunks
    return KernelCall(kernel, groups, (*operands, *flag), packed)


class _Scripts(Cache[object, list[tuple[Built, int, list[int], bytes]]]):
    """The launches of the latest blocked algorithms. Each has hundreds, so few are kept."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(64)

    def release(self) -> None:
        self.clear()


def run_all(algorithm: Callable[..., Iterable[KernelCall]], *arrays: Array) -> None:
    """Launch what an algorithm yields. It uses only views of these arrays, which share no memory.

    Working the launches out takes Python longer than the device needs for them, so they are kept for the next time.
    """
    scripts, allocations = arrays[0].device._runtime.part(_Scripts), [x._allocation for x in arrays]
    key = algorithm, *[(x.dtype, x.shape, x._strides, x._offset) for x in arrays]
    if (script := scripts[key]) is None:
        script = [
            (kernel, groups, [allocations.index(x._allocation) for x in used], packed)
            for kernel, groups, used, packed in algorithm(*arrays)
        ]
        scripts.put(key, script)
    for kernel, groups, used_ones, packed in script:
        kernel.run(groups, *[allocations[index] for index in used_ones], packed)


def _entries_of(dtypes: tuple[DType, ...]) -> DType:
    return next(dtype for dtype in dtypes if dtype.kind in "fc")


def _is_packed(x: Array) -> bool:
    """Whether each matrix is in C order, and starts where the vectors that move it are aligned."""
    _, rows, columns = x.shape
    in_order = (rows == 1 or x._strides[1] == columns) and (columns == 1 or x._strides[2] == 1)
    alignment = math.gcd(rows * columns * x.dtype.itemsize, 16)
    return in_order and not any(one * x.dtype.itemsize % alignment for one in (x._offset, x._strides[0]))


def _build(
    context: Context,
    job: Job,
    label: str,
    dtypes: tuple[DType, ...],
    capacity: int,
    shapes: tuple[tuple[int, ...], ...],
) -> tuple[Built, TeamForm]:
    form, (kernel,) = build_fitting(context, lambda form: [source(job, label, dtypes, form, capacity, shapes)[0]])
    team = source(job, label, dtypes, form, capacity, shapes)[1]
    return kernel._replace(block=team.block), team


@functools.lru_cache(64)
def source(
    job: Job, label: str, dtypes: tuple[DType, ...], form: Form, capacity: int, shapes: tuple[tuple[int, ...], ...]
) -> tuple[KernelSource, TeamForm]:
    lanes = form.width * 4 // real_of(_entries_of(dtypes)).itemsize if form.has_stacks else 1
    alone = TeamForm(1, 1, lanes, capacity)
    if shapes:
        best = TeamForm(1, min(form.block, 64), 1, capacity, shapes)
    else:
        members = form.block if job.is_panel else min(form.block, capacity * capacity // 8)
        best = TeamForm(members, members, 1, capacity) if form.gpu else alone
    text, local_bytes = _write(job, dtypes, best)
    if local_bytes > form.block * form.local_bytes:
        text, best = _write(job, dtypes, alone)[0], alone
    return KernelSource(text, "linalg", label, form.options), best


def _write(job: Job, dtypes: tuple[DType, ...], form: TeamForm) -> tuple[str, int]:
    """A program, and the bytes of local memory that it takes."""
    pointers = [variable(f"data{i}", c_type(dtype).pointer(const=i < job.reads)) for i, dtype in enumerate(dtypes)]
    members = [("count", LONG), ("chunks", LONG), ("settings", LONG.array(_SETTINGS))]
    members += [(f"{field}{i}", LONG) for i in range(len(dtypes)) for field in _FIELDS]
    values = variable("values", Type("Values", members=tuple(members)))
    team, count, ending = (
        Team(form, c_type(_entries_of(dtypes)), values.member("settings")),
        values.member("count"),
        Body(),
    )
    if form.shapes:
        task = team.let(cast(LONG, work_item("global_id")))
        team.body.append(if_(task >= count, return_()))
    else:  # Very many tasks are launched in several parts, each with an offset.
        task = team.let(cast(LONG, work_item("global_offset") / form.block + work_item("group_id")))
        if job.is_chunked:
            team.chunk = team.let(cast(INT, task % values.member("chunks")))
            task = team.let(task / values.member("chunks"))
    # Lanes beyond the batch repeat its last matrix.
    matrices = [team.let(builtin("min", task * form.lanes + lane, count - 1)) for lane in range(form.lanes)]
    operands = []
    for i, pointer in enumerate(pointers):
        offset, batch_stride, *layout = (values.member(f"{field}{i}") for field in _FIELDS)
        starts = [team.let(pointer + (offset + matrix * batch_stride)) for matrix in matrices]
        if form.shapes:
            operands.append(_in_registers(team, starts[0], form.shapes[i], None if i < job.reads else ending))
        else:
            operands.append(_in_memory(team, starts, *layout))
    job.write(team, *operands)
    parameters = [*pointers, *[FLAG] * job.can_fail, values]
    kernel = define("linalg", VOID, parameters, [team.declarations, team.body, ending], "__kernel ")
    # A product and a sum may be rounded as one, as in every LAPACK.
    return f"{PREAMBLE}#pragma OPENCL FP_CONTRACT ON\n\n{kernel}\n", team.local_bytes


def _in_memory(team: Team, starts: list[Value], down: Value, across: Value, rows: Value, columns: Value) -> Matrix:
    """An operand with any strides, with a start for each lane."""
    element, lanes = target_of(starts[0]), len(starts)

    def places(i: Subscript, j: Subscript) -> list[Value]:
        at = i * down + j * across
        at = team.let(at) if lanes > 1 else at
        return [start[at] for start in starts]

    def read(i: Subscript, j: Subscript) -> Entry:
        each = [(one.real, one.imag) if element.kind == "c" else (one,) for one in places(i, j)]
        parts = zip(*each, strict=True)
        return team.let(Entry(*[vector(element.part.vector(lanes), *one) if lanes > 1 else one[0] for one in parts]))

    def write(i: Subscript, j: Subscript, value: Entry) -> None:
        parts = team.let(value).parts
        for lane, place in enumerate(places(i, j)):
            own = [part.lane(lane) if lanes > 1 else part for part in parts]
            team.body.append(assign(place, vector(element, *[*own, 0][:2]) if element.kind == "c" else own[0]))

    # PoCL builds twice as fast when it can see that the loops around barriers run at least once.
    height, width = (team.let(cast(INT, one)) for one in (rows, columns))
    return Matrix(team.let(where(height > 1, height, 1)), team.let(where(width > 1, width, 1)), read, write)


def _in_registers(team: Team, start: Value, shape: tuple[int, ...], ending: Body | None) -> Matrix:
    """A packed operand, which is moved whole in wide vectors: now, or at the kernel's `ending` if it is written."""
    (rows, columns), real = shape, target_of(start).part
    parts = target_of(start).size // real.size
    length = rows * columns * parts
    width, held = math.gcd(length, 16 // real.size), variable(f"{start.value}_held", real.array(length))
    team.declarations.append(declare(held))
    for first in range(0, length, width):
        lanes = [held[first + lane] for lane in range(width)]
        pointer = cast(real.pointer(const=ending is None), start) + first
        if ending is None:
            moved = team.let(load(pointer, width, aligned=True))
            team.body += [assign(one, moved.lane(lane) if width > 1 else moved) for lane, one in enumerate(lanes)]
        else:
            ending.append(store(pointer, vector(real.vector(width), *lanes) if width > 1 else lanes[0], aligned=True))

    def place(i: Subscript, j: Subscript) -> Entry:
        return Entry(*[held[(i * columns + j) * parts + part] for part in range(parts)])

    return Matrix(rows, columns, place, lambda i, j, value: team.set(place(i, j), value))
