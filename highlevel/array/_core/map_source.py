"""The text of the map kernel, which evaluates a graph at each position of a shape.

The last two axes are cut into tiles, and a work-group takes one tile. On a CPU the group is one work-item.
"""

from __future__ import annotations

from typing import NamedTuple

from .device import KernelSource
from .dtypes import DType, c_name
from .graph import Dataflow, preamble

# How an operand is reached along the last axis.
CONTIGUOUS, CONSTANT, STRIDED = "contiguous", "constant", "strided"
# An input that is its own position, and memory that the graph's operations address by themselves.
COUNTER, READ, WRITTEN = "counter", "read", "written"


class Layout(NamedTuple):
    """All that a map kernel is specialised by, besides its graph."""

    access: tuple[str, ...]  # of the outputs, then the inputs
    rank: int
    width: int  # the elements that a work-item takes at a time
    block: int
    argument_bytes: int  # the most that the device allows. Values that would pass it are given in memory.


def map_source(graph: Dataflow, layout: Layout, options: str) -> KernelSource:
    outputs, width = len(graph.results), layout.width
    dtypes = [*(graph.dtypes[result] for result in graph.results), *graph.inputs]
    names = [*(f"out{index}" for index in range(outputs)), *(f"in{index}" for index in range(len(graph.inputs)))]
    operands = list(zip(names, dtypes, layout.access, strict=True))
    writes = {name: name.startswith("out") or access == WRITTEN for name, _, access in operands if access != COUNTER}
    placed = {name: access for name, _, access in operands if access not in (READ, WRITTEN)}

    fields = [f"long {name}_offset;" for name in placed]
    fields += [f"long length[{layout.rank}], tile_rows, tile_columns, row_tiles, column_tiles, column_bits;"]
    fields += [f"long {name}_stride[{layout.rank}];" for name in placed]
    words = len(writes) + len(placed) + 5 + (1 + len(placed)) * layout.rank + 2 * len(graph.numbers)
    in_memory = 8 * words > layout.argument_bytes
    values = "__global const xp_Values *xp_values" if in_memory else "const xp_Values xp"
    parameters = [
        f"__global {'' if writes[name] else 'const '}{c_name(dtype)} *xp_{name}_data"
        for name, dtype, _ in operands
        if name in writes
    ]
    numbers = [
        f"const {c_name(dtype, width)} xp_n{index} = {value};"
        for index, (dtype, value) in enumerate(zip(graph.numbers, graph.number_values("xp"), strict=True))
    ]
    body = [_load(*operand, layout) for operand in operands[outputs:]]
    body += graph.statements(width)
    for (name, dtype, access), result in zip(operands, graph.results, strict=False):
        body.append(_store(name, dtype, access, layout, graph.name(result)))
    lanes = dict.fromkeys(c_name(dtype) for dtype in dtypes) if width > 1 else {}
    lines = [
        preamble(graph.needs_fp64) + graph.helpers() + "".join(_lane_functions(name, width) for name in lanes),
        "typedef struct {",
        *_indented([*fields, graph.number_fields()]),
        "} xp_Values;\n",
        f"__kernel void xp_map({', '.join([*parameters, values])})",
        "{",
        *_indented(["const xp_Values xp = *xp_values;" * in_memory, *numbers, *_loops(placed, layout, body)]),
        "}\n",
    ]
    return KernelSource("\n".join(lines), "xp_map", graph.label, options)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines if line]


def _loops(placed: dict[str, str], layout: Layout, body: list[str]) -> list[str]:
    """Run `body` over this group's tile. There `xp_NAME_at` is each operand's position, and `xp_left` what is left."""
    rank, width, block = layout.rank, layout.width, layout.block
    row, column = rank - 2, rank - 1
    # Very many tiles are launched in several parts, each with an offset.
    lines = [f"uint xp_tile = get_global_offset(0) / {block} + get_group_id(0);"]
    lines += [f"long xp_{name}_start = xp.{name}_offset;" for name in placed]

    def digit(base: str) -> str:
        return f"xp_digit = xp_tile % (uint){base}; xp_tile /= (uint){base};"

    if rank == 1:
        lines.append("const long xp_first_column = xp_tile * xp.tile_columns;")
    else:
        lines += [
            "uint xp_digit;",
            digit("xp.column_tiles"),
            "const long xp_first_column = xp_digit * xp.tile_columns;",
        ]
        lines += [digit("xp.row_tiles"), "const long xp_first_row = xp_digit * xp.tile_rows;"]
        for axis in reversed(range(row)):
            lines.append(digit(f"xp.length[{axis}]") if axis else "xp_digit = xp_tile;")
            lines += [f"xp_{name}_start += xp_digit * xp.{name}_stride[{axis}];" for name in placed]
        lines.append(f"const long xp_end_row = min(xp_first_row + xp.tile_rows, xp.length[{row}]);")
    lines.append(f"const long xp_end_column = min(xp_first_column + xp.tile_columns, xp.length[{column}]);")

    # The work-items of a group stand in a rectangle, `across` of them in each row.
    item, bits = "(int)get_local_id(0)", "(int)xp.column_bits"
    across = "1" if block == 1 else str(block) if rank == 1 else f"(1 << {bits})"
    first_column = "" if block == 1 else f" + ({item} & ({across} - 1)) * {width}"
    first_row, down = ("", "1") if block == 1 else (f" + ({item} >> {bits})", f"{block} >> {bits}")
    positions = []
    for name, access in placed.items():
        along = {CONTIGUOUS: " + xp_column", CONSTANT: ""}.get(access, f" + xp_column * xp.{name}_stride[{column}]")
        above = f" + xp_row * xp.{name}_stride[{row}]" if rank > 1 else ""
        positions.append(f"const long xp_{name}_at = xp_{name}_start{above}{along};")
    loop = [
        f"for (long xp_column = xp_first_column{first_column}; xp_column < xp_end_column; "
        f"xp_column += {across} * {width}) {{",
        *_indented(["const long xp_left = xp_end_column - xp_column;" * (width > 1), *positions, *body]),
        "}",
    ]
    if rank > 1:
        loop = [f"for (long xp_row = xp_first_row{first_row}; xp_row < xp_end_row; xp_row += {down})", *_indented(loop)]
    return lines + loop


def _load(name: str, dtype: DType, access: str, layout: Layout) -> str:
    width, scalar, vector = layout.width, c_name(dtype), c_name(dtype, layout.width)
    pointer, stride = f"xp_{name}_data + xp_{name}_at", f"xp.{name}_stride[{layout.rank - 1}]"
    if access in (READ, WRITTEN):
        return f"__global {'const ' * (access == READ)}{scalar} *xp_{name} = xp_{name}_data;"
    if access == COUNTER:
        steps = f" + ({vector})({', '.join(map(str, range(width)))}) * {stride}" if width > 1 else ""
        value = f"xp_{name}_at{steps}"
    elif width == 1 or access == CONSTANT:
        value = f"xp_{name}_data[xp_{name}_at]"
    elif access == STRIDED:
        gather = f"xp_gather_{scalar}({pointer}, {stride}"
        value = f"xp_left >= {width} ? {gather}, {width}) : {gather}, xp_left)"
    else:  # A GPU loads a vector at once only through a pointer that says it is aligned.
        whole = f"vload{width}(0, {pointer})" if layout.block == 1 else f"*(__global const {vector} *)({pointer})"
        value = f"xp_left >= {width} ? {whole} : xp_gather_{scalar}({pointer}, 1, xp_left)"
    return f"const {vector} xp_{name} = {value};"


def _store(name: str, dtype: DType, access: str, layout: Layout, value: str) -> str:
    width, scalar, vector = layout.width, c_name(dtype), c_name(dtype, layout.width)
    pointer, stride = f"xp_{name}_data + xp_{name}_at", f"xp.{name}_stride[{layout.rank - 1}]"
    if width == 1:
        return f"xp_{name}_data[xp_{name}_at] = {value};"
    if access == STRIDED:
        scatter = f"xp_scatter_{scalar}({value}, {pointer}, {stride}"
        return f"if (xp_left >= {width}) {scatter}, {width}); else {scatter}, xp_left);"
    whole = (
        f"vstore{width}({value}, 0, {pointer})" if layout.block == 1 else f"*(__global {vector} *)({pointer}) = {value}"
    )
    return f"if (xp_left >= {width}) {whole}; else xp_scatter_{scalar}({value}, {pointer}, 1, xp_left);"


def _lane_functions(scalar: str, width: int) -> str:
    """Loads and stores of a vector's lanes one by one. Lanes past the end of a row repeat its last element."""
    loads = ", ".join(f"data[min({lane}, last) * stride]" for lane in range(width))
    stores = "".join(f"    if (left > {lane}) data[{lane} * stride] = value.s{lane:x};\n" for lane in range(width))
    return (
        f"static {scalar}{width} xp_gather_{scalar}(__global const {scalar} *data, long stride, long left)\n{{\n"
        f"    const int last = left < {width} ? left - 1 : {width - 1};\n    return ({scalar}{width})({loads});\n}}\n"
        f"static void xp_scatter_{scalar}({scalar}{width} value, __global {scalar} *data, long stride, long left)\n{{\n"
        f"{stores}}}\n"
    )
