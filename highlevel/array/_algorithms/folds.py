"""What a reduction or a scan combines, and the code that reads those elements for patch.cl."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from ..._codegen.expressions import Value, call, load, variable, vector
from ..._codegen.printer import Definition, define
from ..._codegen.statements import Body, if_, return_
from ..._codegen.types import INT, LONG, Type
from .._core.array import Array
from .._core.assign import converted
from .._core.deferred import current_work
from .._core.device import KernelSource
from .._core.dtypes import DType, c_type
from .._core.graph import Dataflow, Operation
from .._core.nodes import Node, applied, flatten
from .._core.repeated_folds import note_fold
from .._core.shapes import Shape
from .._core.sketches import Derivation
from .._core.table import cast, operation
from .._core.tracing import LaunchStep
from .kernels import Form, program, vector_defines
from .patches import MOST_LINES
from .tasks import task_defines

_CHEAP = ("astype", "multiply")


class Fold(NamedTuple):
    """All that a kernel is specialised by, but for the layout."""

    label: str
    operation: Operation  # associative
    graph: Dataflow  # gives the elements, in the operation's dtype
    in_order: bool  # Otherwise the operation is commutative too.

    def of_totals(self) -> Fold:
        dtype = self.operation.dtype
        return Fold(self.label, self.operation, stored(dtype, dtype), self.in_order)

    @property
    def is_cheap(self) -> bool:
        """Whether an element costs little more than reading it does."""
        return self.vectorizes and not self.in_order and all(one.name in _CHEAP for one, _ in self.graph.steps)

    @property
    def vectorizes(self) -> bool:
        return self.graph.vectorizes and Dataflow.of(self.operation).vectorizes


class Inputs(NamedTuple):
    """What the graph reads in one launch."""

    arrays: list[Array]
    numbers: bytes = b""
    derivation: Derivation | None = None  # where they are in work that is put off

    @property
    def aligned(self) -> tuple[bool, ...]:
        """Which inputs start at a whole vector of 4."""
        return tuple([x._offset % 4 == 0 for x in self.arrays])

    def run(self, sequence: Callable[..., object], *results: Array) -> None:
        """Launch a sequence that takes `Operands.given`."""
        LaunchStep(functools.partial(sequence, self.numbers), [*results, *self.arrays], self.arrays, b"").run()
        if self.derivation is not None:
            note_fold(sequence, self.derivation, results)


def read(x: Array, dtype: DType, factor: Array | None = None) -> tuple[Dataflow, tuple[Shape, ...], Inputs]:
    """How a kernel gets the elements of `x` as a dtype, and its inputs' strides. A deferred `x` is not evaluated.

    A factor has the same shape. Deferring the product would do too, and take longer than a short sum does.
    """
    if (work := current_work()) is not None:
        plans, sketch, (value,), given = work.read([x if factor is None else converted(x, dtype) * factor])
        found = plans[sketch, value, dtype] or plans.put((sketch, value, dtype), sketch.derivation(value, dtype))
        arrays, numbers = [given[one] for one in found.arrays], b"".join([given[one] for one in found.numbers])
        return found.graph, found.strides, Inputs(arrays, numbers, found)
    if factor is None:
        return stored(x._dtype, dtype), (x._strides,), Inputs([x])
    graph = _product(operation(x._context, "multiply", dtype, dtype), x._dtype, factor._dtype)
    return graph, (x._strides, factor._strides), Inputs([x, factor])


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
    graph, combine, total = fold.graph, Dataflow.of(fold.operation), c_type(fold.operation.dtype)
    inputs = [variable(f"input{i}", c_type(dtype).pointer(const=True)) for i, dtype in enumerate(graph.inputs)]
    # These are patch.cl's.
    strides = LONG.array(len(inputs) + 2)
    values = variable("v", Type("Values", members=(("along", strides), ("across", strides), *graph.number_members())))
    line, position = variable("line", INT), variable("position", INT)
    offsets = [call("OFFSET", LONG, i, line, position) for i in range(len(inputs))]
    functions = {lanes: graph.function(f"xp_elements{lanes}", lanes) for lanes in (1, width)}

    def elements(lanes: int, way: str) -> Value:
        loads = [
            _reader(data.type, lanes, form.gpu)(data + at, values.member(way)[i]) if lanes > 1 else data[at]
            for i, (data, at) in enumerate(zip(inputs, offsets, strict=True))
        ]
        return functions[lanes](*loads, *graph.number_values(values))

    steps_by_one = " && ".join(f"v.along[{i}] == 1" for i in range(len(inputs)))
    starts = [data + call("OFFSET", LONG, i, line, 0) + position for i, data in enumerate(inputs)]
    dense = [dense_reader(data.type, width)(start) for data, start in zip(inputs, starts, strict=True)]
    defines = {
        "Total": total,
        "Totals": total.vector(width),
        "combine": combine.function("xp_combine1"),
        "combine_vectors": combine.function(f"xp_combine{width}", width),
        "INPUTS": len(inputs),
        "INPUT_PARAMETERS": inputs,
        "NUMBER_FIELDS": dict(graph.number_members()),
        **task_defines(form, rank, len(inputs) + 4, 3 * len(inputs) + 14 + 2 * len(graph.numbers)),
        "MOST_LINES": MOST_LINES,
        "ELEMENT(line, position)": elements(1, "along"),
        "ELEMENTS_ALONG(line, position)": elements(width, "along"),
        "ELEMENTS_ACROSS(line, position)": elements(width, "across"),
        "DENSE_ELEMENTS(line, position)": functions[width](*dense, *graph.number_values(values)),
        "FETCH_RUNS(line, at)": " ".join(
            f"FETCH_RUN(input{i} + OFFSET({i}, line, 0) + at)" for i in range(len(inputs))
        ),
        "ARE_DENSE": f"({steps_by_one})" if inputs and fold.is_cheap else 0,
        **vector_defines(width),
        **more,
    }
    return KernelSource(
        program(form, defines, "tasks.cl", "fetch.cl", "patch.cl", file), name, fold.label, form.options
    )


@functools.cache
def dense_reader(pointer: Type, width: int) -> Definition:
    """PoCL makes one move of this. Of `vloadn` it may make several narrow ones, and narrow arithmetic too."""
    first = variable("first", pointer)
    lanes = vector(first[0].type.vector(width), *[first[i] for i in range(width)]) if width > 1 else first[0]
    return define(f"xp_read_dense_{lanes.type.name}", lanes.type, [first], return_(lanes), "static inline ")


@functools.cache
def _reader(pointer: Type, width: int, aligned: bool) -> Definition:
    """The strides are the same all through a launch, so these branches cost next to nothing."""
    first, stride = variable("first", pointer), variable("stride", LONG)
    type = first[0].type.vector(width)
    body = [if_(stride == 0, return_(vector(type, first[0])))]
    if aligned:
        body.append(return_(load(first, width, aligned)))
    else:
        # The rare strides have a function of their own, which leaves this one small enough to be inlined.
        rare = [if_(stride == step, _picked(first, width, step)) for step in (2, 3)]
        rare.append(return_(vector(type, *[first[i * stride] for i in range(width)])))
        spread = define(f"xp_read_spread_{type.name}", type, [first, stride], rare, "__attribute__((noinline)) static ")
        body += [if_(stride == 1, return_(dense_reader(pointer, width)(first))), return_(spread(first, stride))]
    return define(f"xp_read_{type.name}", type, [first, stride], body, "static inline ")


def _picked(first: Value, width: int, stride: int) -> Body:
    """Picks elements out of whole vectors, which overlap by one so that the last does not reach too far."""
    body = Body()
    loads = [body.let(f"part{i}", load(first + i * (width - 1), width)) for i in range(stride)]
    parts = [min(i * stride // (width - 1), stride - 1) for i in range(width)]
    lanes = [loads[part].lane(i * stride - part * (width - 1)) for i, part in enumerate(parts)]
    body.append(return_(vector(loads[0].type, *lanes)))
    return body
