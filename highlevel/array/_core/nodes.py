"""Expressions over actual arrays and numbers, and their evaluation by the map kernel."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from .array import Array, new_array, routine
from .device import Context, note_empty_work
from .dtypes import INT64, DType, pack_number
from .graph import Dataflow, Operation
from .kernels import planned
from .map import MapPlan, Place, plan_map
from .map_source import COUNTER, READ, WRITTEN
from .shapes import ALIGNMENT, Shape, broadcast_strides, reach_of
from .table import cast, operation as operation_of
from .tracing import LaunchStep
from .traits import traits

_serials = itertools.count()
_AGE, _DTYPE, _LEAF = map(operator.attrgetter, ("serial", "dtype", "leaf"))


class Special(NamedTuple):
    """An input of the map kernel that is not an array's elements."""

    place: Place
    start: Array | int  # for a pointer its array, and for a counter where it starts


class Node:
    """An operation on other nodes, or else a leaf: an array, a packed number, or a special input."""

    __slots__ = ("dtype", "leaf", "operands", "operation", "serial")

    def __init__(self, dtype: DType, leaf: Any, operation: Operation | None = None, operands: Sequence[Node] = ()):
        self.dtype = dtype
        self.leaf: Array | bytes | Special | None = leaf
        self.operation = operation
        self.operands = operands
        self.serial = next(_serials)

    def to(self, dtype: DType) -> Node:
        return (
            self if dtype is self.dtype or dtype == self.dtype else Node(dtype, None, cast(self.dtype, dtype), (self,))
        )


def elements(array: Array) -> Node:
    return Node(array._dtype, array)


def number(value: Any, dtype: DType) -> Node:
    return Node(dtype, pack_number(dtype, value))


def counter(strides: Shape, offset: int = 0) -> Node:
    """At each index, the position that a view with these strides would read."""
    return Node(INT64, Special(Place(strides, True, COUNTER), offset))


def places(view: Array) -> Node:
    """At each index, the position of a view's element in its allocation."""
    return Node(INT64, Special(Place(view._strides, True, COUNTER), view))


def pointer(array: Array, written: bool = False) -> Node:
    """The start of an array's allocation."""
    return Node(array._dtype, Special(Place((), True, WRITTEN if written else READ), array))


def applied(operation: Operation, *operands: Node) -> Node:
    converted = [operand.to(dtype) for operand, dtype in zip(operands, operation.inputs, strict=True)]
    return Node(operation.dtype, None, operation, converted)


def evaluated(context: Context, name: str, *operands: Node) -> Node:
    """One of NumPy's elementwise functions of some nodes."""
    return applied(operation_of(context, name, *[operand.dtype for operand in operands]), *operands)


def applied_to(operation: Operation, operands: Sequence[Array | bytes]) -> Node:
    """An operation on arrays and packed numbers."""
    pairs = zip(operands, operation.inputs, strict=True)
    return applied(operation, *[Node(dtype, x) if isinstance(x, bytes) else elements(x) for x, dtype in pairs])


def reachable(roots: Sequence[Node]) -> list[Node]:
    """Each node once, in the order of their making, and so after its operands."""
    found, waiting = set(), list(roots)
    for node in waiting:
        if node not in found:
            found.add(node)
            waiting += node.operands
    return sorted(found, key=_AGE)


def flatten(results: Sequence[Node], effects: Sequence[Node] = ()) -> tuple[Dataflow, list[Array | Special], bytes]:
    """The graph of some nodes, its inputs and its numbers. `effects` are computed, and their values dropped."""
    inputs: list[Node] = []
    numbers: list[Node] = []
    steps: list[Node] = []
    for node in reachable([*results, *effects]):
        (steps if node.leaf is None else numbers if type(node.leaf) is bytes else inputs).append(node)
    value = dict(zip(inputs + numbers + steps, itertools.count())).__getitem__
    graph = Dataflow(
        tuple(map(_DTYPE, inputs)),
        tuple(map(_DTYPE, numbers)),
        tuple([(node.operation, tuple(map(value, node.operands))) for node in steps]),  # type: ignore[misc]
        tuple(map(value, results)),
    )
    return graph, list(map(_LEAF, inputs)), b"".join(map(_LEAF, numbers))


def run(
    context: Context, shape: Shape, outputs: Sequence[Array], results: Sequence[Node], effects: Sequence[Node] = ()
) -> None:
    """Launch one kernel. No output may overlap an input, unless it is the same view."""
    if 0 in shape:
        note_empty_work(context)
        return
    graph, inputs, numbers = flatten(results, effects)
    operands: list[Array | Special] = [*outputs, *inputs]
    key: list[Any] = [graph, shape]
    buffers: list[Any] = []
    offsets: list[Array | int] = []
    for x in operands:
        if isinstance(x, Array):
            key += (x._shape, x._strides, x._offset % ALIGNMENT == 0)
            buffers.append(x)
            offsets.append(x)
        else:
            key.append(x.place)
            (offsets if x.place.role == COUNTER else buffers).append(x.start)

    def plan() -> MapPlan:
        return plan_map(
            context,
            graph,
            shape,
            [_widened(x.place, shape) if isinstance(x, Special) else place_of(x, shape) for x in operands],
        )

    launch, _, layout = planned(traits(context), tuple(key), plan)
    LaunchStep(launch, buffers, offsets, layout + numbers).run()


def _widened(place: Place, shape: Shape) -> Place:
    """A counter with fewer axes than the shape stands still along the first ones."""
    return place._replace(strides=(0,) * (len(shape) - len(place.strides)) + place.strides)


def place_of(array: Array, shape: Shape) -> Place:
    return Place(broadcast_strides(array._shape, array._strides, shape), array._offset % ALIGNMENT == 0)


def computed(context: Context, shape: Shape, node: Node, strides: Shape | None = None) -> Array:
    """A new array with a node's values, by default in C order."""
    result = new_array(context, shape, node.dtype, strides)
    run(context, shape, [result], [node])
    return result


@routine
def packed(x: Array) -> Array:
    """A copy in C order, which is made at once even inside a fused function."""
    return computed(x._context, x._shape, elements(x))


@routine
def unpack(x: Array, copy: Array) -> None:
    run(x._context, x._shape, [x], [elements(copy)])


def same_view(a: Array, b: Array) -> bool:
    return a is b or (
        a._allocation is b._allocation
        and (a._offset, a._shape, a._strides, a._dtype) == (b._offset, b._shape, b._strides, b._dtype)
    )


def apart_from(target: Array, x: Any) -> Any:
    """An operand, or a copy of it if writing the target could change an element before that has been read."""
    return packed(x) if isinstance(x, Array) and clashes(x, target) else x


def clashes(x: Array, target: Array) -> bool:
    return not x._is_deferred and overlap(x, target) and not same_view(x, target)


def overlap(a: Array, b: Array) -> bool:
    """Whether two arrays may share memory."""
    if a._allocation is not b._allocation:
        return False
    (a_low, a_high, a_step), (b_low, b_high, b_step) = reach_of(a._shape, a._strides), reach_of(b._shape, b._strides)
    a_size, b_size, a_at, b_at = a._dtype.itemsize, b._dtype.itemsize, a._offset, b._offset
    if (a_at + a_low) * a_size >= (b_at + b_high) * b_size or (b_at + b_low) * b_size >= (a_at + a_high) * a_size:
        return False
    # Two columns of a matrix lie among each other, and never meet.
    return a_size != b_size or (step := math.gcd(a_step, b_step)) == 0 or (a_at - b_at) % step == 0
