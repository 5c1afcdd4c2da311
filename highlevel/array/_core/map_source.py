"""The map kernel, which evaluates a graph at each position of a shape.

The last two axes are cut into tiles, and a work-group takes one tile. On a CPU the group is one work-item.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from ..._codegen.expressions import Value, builtin, cast, load, target_of, variable, vector, where, work_item
from ..._codegen.printer import PREAMBLE, Definition, define
from ..._codegen.statements import Body, Instructions, assign, declare, if_, loop, return_, store
from ..._codegen.types import INT, LONG, UINT, VOID, Type
from .device import KernelSource
from .dtypes import c_type
from .graph import Dataflow

# How an operand is reached along the last axis.
CONTIGUOUS, CONSTANT, STRIDED = "contiguous", "constant", "strided"
# An input that is its own position, and memory that the graph's operations address by themselves.
COUNTER, READ, WRITTEN = "counter", "read", "written"


class MapForm(NamedTuple):
    """All that a map kernel is specialised by, besides its graph."""

    access: tuple[str, ...]  # of the outputs, then the inputs
    rank: int
    width: int  # the elements that a work-item takes at a time
    block: int
    argument_bytes: int  # the most that the device allows. Values that would pass it are given in memory.


_row, _column, _left = (variable(f"xp_{name}", LONG) for name in ("row", "column", "left"))


def map_source(graph: Dataflow, layout: MapForm, options: str) -> KernelSource:
    outputs, rank, width = len(graph.results), layout.rank, layout.width
    names = [*(f"out{index}" for index in range(outputs)), *(f"in{index}" for index in range(len(graph.inputs)))]
    dtypes = [*(graph.dtypes[result] for result in graph.results), *graph.inputs]
    access = dict(zip(names, layout.access, strict=True))
    data = {
        name: variable(f"xp_{name}_data", c_type(dtype).pointer(const=index >= outputs and access[name] != WRITTEN))
        for index, (name, dtype) in enumerate(zip(names, dtypes, strict=True))
        if access[name] != COUNTER
    }
    placed = [name for name in names if access[name] not in (READ, WRITTEN)]
    members = [*((f"{name}_offset", LONG) for name in placed), ("length", LONG.array(rank))]
    members += [(name, LONG) for name in ("tile_rows", "tile_columns", "row_tiles", "column_tiles", "column_bits")]
    members += [(f"{name}_stride", LONG.array(rank)) for name in placed]
    values = parameter = variable("xp", Type("xp_Values", members=(*members, *graph.number_members())))
    body = Body()
    if 8 * (len(data) + len(placed) + 5 + (1 + len(placed)) * rank + 2 * len(graph.numbers)) > layout.argument_bytes:
        parameter = variable("xp_values", values.type.pointer(const=True))
        body.let("xp", parameter[0])
    numbers = [body.let(f"xp_n{i}", one, one.type.vector(width)) for i, one in enumerate(graph.number_values(values))]

    strides = {name: values.member(f"{name}_stride") for name in placed}
    starts = {name: body.let(f"xp_{name}_start", values.member(f"{name}_offset"), const=False) for name in placed}
    ranges = _tile(body, values, [(starts[name], strides[name]) for name in placed], layout)
    inner, at = Body(), {}
    for name in placed:
        position = starts[name] + _row * strides[name][rank - 2] if rank > 1 else starts[name]
        if access[name] != CONSTANT:
            position += _column if access[name] == CONTIGUOUS else _column * strides[name][rank - 1]
        at[name] = inner.let(f"xp_{name}_at", position)

    def read(name: str) -> Value:
        if name not in at:
            return data[name]
        if access[name] == COUNTER:
            lanes = vector(LONG.vector(width), *range(width)) * strides[name][rank - 1]
            return inner.let(f"xp_{name}", at[name] + lanes if width > 1 else at[name])
        value = _load(data[name], at[name], strides[name][rank - 1], access[name], layout)
        return inner.let(f"xp_{name}", value, value.type.vector(width))

    results = graph.compute(inner, [*map(read, names[outputs:]), *numbers], width)
    for name, result in zip(names, results, strict=False):
        inner.append(_store(result, data[name], at[name], strides[name][rank - 1], access[name], layout))
    kernel = define(
        "xp_map", VOID, [*data.values(), parameter], [body, _loops(values, ranges, layout, inner)], "__kernel "
    )
    return KernelSource(f"{PREAMBLE}\n{kernel}\n", kernel.name, graph.label, options)


def _tile(body: Body, values: Value, operands: list[tuple[Value, Value]], layout: MapForm) -> list[tuple[Value, Value]]:
    """Find this group's tile, and move each operand's start to its plane. Give its range of columns, and of rows."""
    rank, lengths = layout.rank, values.member("length")
    # Very many tiles are launched in several parts, each with an offset.
    tile = body.let("xp_tile", work_item("global_offset") / layout.block + work_item("group_id"), UINT, const=False)

    def digit(name: str, base: Value, is_last: bool) -> Value:
        if is_last:
            return tile
        found = body.let(f"xp_{name}", tile % cast(UINT, base))
        body.append(assign(tile, cast(UINT, base), "/="))
        return found

    ranges = []
    for axis, name in [(rank - 1, "column"), (rank - 2, "row")][:rank]:
        size, number = values.member(f"tile_{name}s"), digit(f"{name}_tile", values.member(f"{name}_tiles"), axis == 0)
        first = body.let(f"xp_first_{name}", number * size)
        ranges.append((first, body.let(f"xp_end_{name}", builtin("min", first + size, lengths[axis]))))
    for axis in reversed(range(rank - 2)):
        index = digit(f"index{axis}", lengths[axis], axis == 0)
        body += [assign(start, index * strides[axis], "+=") for start, strides in operands]
    return ranges


def _loops(values: Value, ranges: list[tuple[Value, Value]], layout: MapForm, body: Body) -> Instructions:
    """The work-items of a group stand in a rectangle, `across` of them in each row."""
    (first, end), width, block = ranges[0], layout.width, layout.block
    item, bits = cast(INT, work_item("local_id")), cast(INT, values.member("column_bits"))
    across = block if block == 1 or layout.rank == 1 else 1 << bits
    left = [declare(_left, end - _column, const=True)] * (width > 1)
    first = first if block == 1 else first + (item & (across - 1)) * width
    columns = loop(_column, first, end, across * width, [left, body])
    if layout.rank == 1:
        return columns
    first, end = ranges[1]
    return loop(_row, first if block == 1 else first + (item >> bits), end, 1 if block == 1 else block >> bits, columns)


def _load(data: Value, at: Value, stride: Value, access: str, layout: MapForm) -> Value:
    if (width := layout.width) == 1 or access == CONSTANT:
        return data[at]
    gather, first = _lane_functions(target_of(data), width)[0], data + at
    if access == STRIDED:
        return where(_left >= width, gather(first, stride, width), gather(first, stride, _left))
    return where(_left >= width, load(first, width, aligned=layout.block > 1), gather(first, 1, _left))


def _store(value: Value, data: Value, at: Value, stride: Value, access: str, layout: MapForm) -> Instructions:
    if (width := layout.width) == 1:
        return assign(data[at], value)
    scatter, first = _lane_functions(target_of(data), width)[1], data + at
    if access == STRIDED:
        return if_(_left >= width, scatter(value, first, stride, width), scatter(value, first, stride, _left))
    return if_(_left >= width, store(first, value, aligned=layout.block > 1), scatter(value, first, 1, _left))


@cache
def _lane_functions(scalar: Type, width: int) -> tuple[Definition, Definition]:
    """Loads and stores of a vector's lanes one by one. Lanes past the end of a row repeat its last element."""
    source, target = variable("data", scalar.pointer(const=True)), variable("data", scalar.pointer())
    value, stride, left = variable("value", scalar.vector(width)), variable("stride", LONG), variable("left", LONG)
    loads = Body()
    last = loads.let("last", where(left < width, left - 1, width - 1), INT)
    loads.append(return_(vector(value.type, *[source[builtin("min", i, last) * stride] for i in range(width)])))
    stores = [if_(left > i, assign(target[i * stride], value.lane(i))) for i in range(width)]
    return (
        define(f"xp_gather_{scalar.name}", value.type, [source, stride, left], loads, "static "),
        define(f"xp_scatter_{scalar.name}", VOID, [value, target, stride, left], stores, "static "),
    )
