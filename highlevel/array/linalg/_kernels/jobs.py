"""From an algorithm for a team to a launch. Each operand is an array of shape (batch, rows, columns)."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...._cache import Cache
from ...._codegen.expressions import cast, variable, work_item
from ...._codegen.printer import PREAMBLE, define
from ...._codegen.types import INT, LONG, VOID, Type
from ...._streams.runtime import Runtime
from ..._algorithms.kernels import Form, build_fitting, longs, pieces
from ..._core.array import Array
from ..._core.device import Context, KernelSource
from ..._core.dtypes import DType, c_type, real_of
from ..._core.errors import ArrayValueError
from ..._core.kernels import Built, planned
from ..._core.traits import traits
from .operands import StridedOperand, in_memory, in_registers
from .team import FLAG, Team, TeamForm

SMALL = 32  # the most rows and columns of a matrix that one team holds
_LONGEST = 1 << 30  # Kernels count rows and columns in an int.
# A kernel for one size, or for half the capacity, is worth its build only for so many matrices.
_MANY = 1024
_MOST_REGISTER_BYTES = 1536  # of all operands together
_FIELDS = StridedOperand._fields[1:]
_SETTINGS = 2


class Job(NamedTuple):
    """An algorithm: a function of a team and of the operands. The first that holds no integers gives the dtype."""

    write: Callable[..., None]
    reads: int  # how many operands come before those that it writes
    can_fail: bool = False  # Then a flag follows the operands.
    unrolls_to: int = 0  # the largest size at which it may be written out
    chunk: int = 0  # If the last operand's columns are dealt out to several teams, the most that each takes.
    is_panel: bool = False  # whether it works on the operands where they lie, with the largest team
    contracts: bool = True  # whether a product and a sum may be rounded as one


class KernelCall(NamedTuple):
    kernel: Built
    groups: int
    arrays: tuple[Array, ...]
    packed: bytes


def panel_width(dtype: DType) -> int:
    """The columns that a blocked algorithm takes at a time. A row of them must fit a work-item's registers."""
    return SMALL if dtype.itemsize <= 8 else SMALL // 2


def call_of(job: Job, label: str, *arrays: Array, settings: tuple[int, ...] = ()) -> KernelCall:
    """None of the arrays is empty. One with fewer axes is a column, or one number, for each matrix."""
    operands = arrays[:-1] if job.can_fail else arrays
    context, count = operands[0].device, operands[0].shape[0]
    shapes, dtypes = tuple((*x.shape[1:], 1, 1)[:2] for x in operands), tuple(x.dtype for x in operands)
    if (size := max(map(max, shapes))) > _LONGEST:
        raise ArrayValueError(f"{label} takes matrices of at most {_LONGEST} rows and columns, not {size}")
    capacity, constants = SMALL, shapes[:0]
    if job.is_panel:
        capacity = panel_width(_entries_of(dtypes))
    elif count >= _MANY and traits(context).gpu:
        capacity = SMALL // 2 if size <= SMALL // 2 else SMALL
        if size <= job.unrolls_to and sum(x.nbytes for x in operands) <= count * _MOST_REGISTER_BYTES:
            constants = shapes
    key = job, label, dtypes, capacity, constants
    kernel, form = planned(traits(context), key, lambda: _build(context, *key))
    chunks = pieces(shapes[-1][1], min(job.chunk, capacity)) if job.chunk else 1
    layouts = [(*(*x._strides, 0, 0)[:3], *shape) for x, shape in zip(operands, shapes, strict=True)]
    settings += (0,) * (_SETTINGS - len(settings))
    packed = longs(*[x._offset for x in arrays], count, chunks, *settings, *itertools.chain(*layouts))
    return KernelCall(kernel, pieces(count, form.lanes * form.block // form.members) * chunks, arrays, packed)


def members_of(context: Context, job: Job, label: str, dtypes: tuple[DType, ...]) -> int:
    """The size of the team that a job on panels has on this device."""
    key = job, label, dtypes, panel_width(_entries_of(dtypes)), ()
    return planned(traits(context), key, lambda: _build(context, *key))[1].members


def run(job: Job, label: str, *arrays: Array) -> None:
    def plan() -> tuple[Callable[..., object], bytes]:
        kernel, groups, _, packed = call_of(job, label, *arrays)
        return kernel.launcher(groups), packed[8 * len(arrays) :]

    key = job, label, *[(x._dtype, x._shape, x._strides) for x in arrays]
    launch, packed = planned(traits(arrays[0].device), key, plan)
    launch(*[x._allocation for x in arrays], longs(*[x._offset for x in arrays]) + packed)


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
    members = form.block if job.is_panel else min(form.block, capacity * capacity // 8)
    choices = [TeamForm(1, block, 1, capacity, shapes) for block in (64, 32) if shapes and block <= form.block]
    choices += [TeamForm(members, members, 1, capacity)] * form.gpu
    for team in [*choices, TeamForm(1, 1, lanes, capacity)]:
        text, local_bytes = _write(job, dtypes, team)
        if local_bytes <= form.block * form.local_bytes:
            break
    return KernelSource(text, "linalg", label, form.options), team


def _write(job: Job, dtypes: tuple[DType, ...], form: TeamForm) -> tuple[str, int]:
    """A program, and the bytes of local memory that it takes."""
    pointers = [variable(f"data{i}", c_type(dtype).pointer(const=i < job.reads)) for i, dtype in enumerate(dtypes)]
    members = [("offsets", LONG.array(len(dtypes) + job.can_fail)), ("count", LONG), ("chunks", LONG)]
    members += [("settings", LONG.array(_SETTINGS))]
    members += [(f"{field}{i}", LONG) for i in range(len(dtypes)) for field in _FIELDS]
    values = variable("values", Type("Values", members=tuple(members)))
    team, count = Team(form, c_type(_entries_of(dtypes)), values.member("settings")), values.member("count")
    # Very many tasks are launched in several parts, each with an offset.
    task = team.let(cast(LONG, work_item("global_offset") / form.block + work_item("group_id")))
    if job.chunk and not form.shapes:
        team.chunk = team.let(cast(INT, task % values.member("chunks")))
        task = team.let(task / values.member("chunks"))
    operands = [
        StridedOperand(
            team.let(pointer + values.member("offsets")[i]), *[values.member(f"{one}{i}") for one in _FIELDS]
        )
        for i, pointer in enumerate(pointers)
    ]
    if form.shapes:
        with in_registers(team, operands, job.reads, task * form.block, count) as matrices:
            job.write(team, *matrices)
    else:
        job.write(team, *in_memory(team, operands, task * form.lanes, count))
    parameters = [*pointers, *[FLAG] * job.can_fail, values]
    kernel = define("linalg", VOID, parameters, [team.declarations, team.body], "__kernel ")
    contraction = "#pragma OPENCL FP_CONTRACT ON\n" * job.contracts
    return f"{PREAMBLE}{contraction}\n{kernel}\n", team.local_bytes
