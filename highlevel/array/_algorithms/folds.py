"""What a reduction or a scan combines, and the kernel's text that reads those elements for patch.cl."""

from __future__ import annotations

import functools
from typing import NamedTuple

from .._core.array import Array
from .._core.deferred import expression
from .._core.device import Allocation, KernelSource, held_back
from .._core.dtypes import DType, c_name
from .._core.graph import Dataflow, Operation, preamble
from .._core.nodes import Node, applied, flatten
from .._core.shapes import Shape
from .._core.table import cast, operation
from .kernels import Form, program, vector_defines
from .patches import MOST_LINES
from .tasks import task_defines


class Fold(NamedTuple):
    """All that a kernel is specialised by, but for the layout."""

    label: str
    operation: Operation  # associative
    graph: Dataflow  # gives the elements, in the operation's dtype
    in_order: bool  # Otherwise the operation is commutative too.
    positions: bool = False  # If so, an element counts as its position where it is true, and else as the largest int64.

    def of_totals(self) -> Fold:
        dtype = self.operation.dtype
        return Fold(self.label, self.operation, stored(dtype, dtype), self.in_order)

    @property
    def vectorizes(self) -> bool:
        return self.graph.vectorizes and Dataflow.of(self.operation).vectorizes


class Inputs(NamedTuple):
    """What the graph reads in one launch."""

    buffers: list[Allocation]
    offsets: list[int]
    numbers: bytes = b""

    @property
    def aligned(self) -> tuple[bool, ...]:
        """Which inputs start at a whole vector of 4."""
        return tuple([offset % 4 == 0 for offset in self.offsets])


def read(x: Array, dtype: DType, factor: Array | None = None) -> tuple[Dataflow, tuple[Shape, ...], Inputs]:
    """How a kernel gets the elements of `x` as a dtype, and its inputs' strides. A deferred `x` is not evaluated.

    A factor has the same shape. Deferring the product would do too, and take longer than a short sum does.
    """
    if held_back.get() is not None:
        _, graph, arrays, numbers = expression(x if factor is None else x * factor, dtype)
    elif factor is None:
        return stored(x._dtype, dtype), (x._strides,), Inputs([x._allocation], [x._offset])
    else:
        graph = _product(operation(x._context, "multiply", dtype, dtype), x._dtype, factor._dtype)
        arrays, numbers = [x, factor], b""
    inputs = Inputs([one._allocation for one in arrays], [one._offset for one in arrays], numbers)
    return graph, tuple(one._strides for one in arrays), inputs


@functools.cache
def stored(source: DType, dtype: DType) -> Dataflow:
    """The graph that only converts an array's elements."""
    return Dataflow((source,), (), (), (0,)) if source == dtype else Dataflow.of(cast(source, dtype))


@functools.cache
def _product(multiply: Operation, *dtypes: DType) -> Dataflow:
    return flatten([applied(multiply, *(Node(dtype, "an array") for dtype in dtypes))])[0]


@functools.lru_cache(256)
def fold_source(form: Form, fold: Fold, file: str, name: str, rank: int, width: int, **more: object) -> KernelSource:
    """On a graphics card, a width above 1 needs aligned vectors along the lines."""
    graph, combine = fold.graph, Dataflow.of(fold.operation)
    numbered, here = list(enumerate(graph.inputs)), "task.at[FIRST_POSITION] + (position)"
    text = [preamble(graph.needs_fp64 or combine.needs_fp64)]
    text += [graph.function("xp_element", 1), combine.function("xp_combine", 1)]
    element = graph.call("xp_element", [f"input{i}[OFFSET({i}, line, position)]" for i, _ in numbered], "v")
    defines = {
        "Total": c_name(graph.dtype),
        "Totals": c_name(graph.dtype, width),
        "combine": "xp_combine",
        "INPUTS": len(numbered),
        "INPUT_PARAMETERS": "".join(f"__global const {c_name(dtype)} *input{i}, " for i, dtype in numbered),
        "NUMBER_FIELDS": graph.number_fields(),
        **task_defines(form, rank, len(numbered) + 4, 3 * len(numbered) + 14 + 2 * len(graph.numbers)),
        "MOST_LINES": MOST_LINES,
        "ELEMENT(line, position)": f"({element} ? {here} : LONG_MAX)" if fold.positions else element,
        **vector_defines(width),
        **more,
    }
    if width == 1:
        defines |= {"combine_vectors": "combine", "ELEMENTS_ALONG": "ELEMENT", "ELEMENTS_ACROSS": "ELEMENT"}
    else:
        defines["combine_vectors"] = "xp_combine_vectors"
        text += [graph.function("xp_elements", width), combine.function("xp_combine_vectors", width)]
        text += dict.fromkeys(_vector_reader(dtype, width, form.gpu) for dtype in graph.inputs)
        for way, lanes in (("along", ", ".join(map(str, range(width)))), ("across", "0")):
            loads = [
                f"xp_read_{c_name(dtype)}(input{i} + OFFSET({i}, line, position), v.{way}[{i}])"
                for i, dtype in numbered
            ]
            elements = graph.call("xp_elements", loads, "v")
            if fold.positions:
                elements = f"({elements} != 0 ? {here} + (Totals)({lanes}) : (Totals)LONG_MAX)"
            defines[f"ELEMENTS_{way.upper()}(line, position)"] = elements
    whole = program(form, defines, "tasks.cl", "patch.cl", file, before="\n".join(text))
    return KernelSource(whole, name, fold.label, form.options)


def _vector_reader(dtype: DType, width: int, aligned: bool) -> str:
    """The strides are the same all through a launch, so these branches cost next to nothing."""
    scalar, vector = c_name(dtype), c_name(dtype, width)
    lines = [f"if (stride == 0) return ({vector})*first;"]
    if aligned:
        lines.append(f"return *(__global const {vector} *)first;")
    else:
        lines.append(f"if (stride == 1) return vload{width}(0, first);")
        lines += [f"if (stride == {stride}) {{ {_picked(vector, width, stride)} }}" for stride in (2, 3)]
        lines.append(f"return ({vector})({', '.join(f'first[{i} * stride]' for i in range(width))});")
    body = "".join(f"    {line}\n" for line in lines)
    return f"static inline {vector} xp_read_{scalar}(__global const {scalar} *first, long stride) {{\n{body}}}"


def _picked(vector: str, width: int, stride: int) -> str:
    """Picks elements out of whole vectors, which overlap by one so that the last does not reach too far."""
    loads = ", ".join(f"part{i} = vload{width}(0, first + {i * (width - 1)})" for i in range(stride))
    parts = [min(i * stride // (width - 1), stride - 1) for i in range(width)]
    lanes = ", ".join(f"part{part}.s{i * stride - part * (width - 1):x}" for i, part in enumerate(parts))
    return f"const {vector} {loads}; return ({vector})({lanes});"
