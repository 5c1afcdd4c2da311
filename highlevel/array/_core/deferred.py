"""Putting elementwise work off, so that one kernel can do several operations.

Inside `deferring()`, a new array is only a node, and an update is only noted. Both are carried out at the end of the
block, or before anything else uses the memory concerned, so the results are always those of the program's order.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from .array import Array, new_array
from .device import Allocation, Context, KernelSource, diversions, held_back
from .dtypes import DType
from .errors import ArrayTypeError
from .graph import Dataflow
from .nodes import Node, elements, flatten, overlap, reachable, run_together, same_view
from .shapes import Shape, broadcast_strides

# What one kernel takes on. Its parameters must fit the driver's limit, and its build should stay short.
MAX_OPERATIONS, MAX_ARRAYS, MAX_NUMBERS = 128, 24, 64


class Deferred(Array):
    """An array that is still its node. It becomes a plain `Array` when its memory is asked for."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "_allocation":
            raise AttributeError(f"'Array' object has no attribute {name!r}")
        self._work.carry_out([self])
        return self._allocation


class Work:
    """All that has been put off. Each node in it reads the memory as it is now, before any of the updates."""

    def __init__(self, function: str = "", sources: list[KernelSource] | None = None) -> None:
        self.function = function  # the name of the user's fused function
        self.sources = sources  # If this is a list, kernels go into it and do not run.
        self.arrays: list[weakref.ref[Array]] = []
        self.updates: list[tuple[Array, Node]] = []
        self.leaves: dict[int, Node] = {}  # by the id of the array, which the node keeps alive
        self.operations = self.numbers = 0
        self.read: set[Allocation] = set()  # all that a node may read
        self.is_running = False

    def __enter__(self) -> None:
        self._token = held_back.set(self)
        diversions.append(self)

    def __exit__(self, *_: object) -> None:
        try:
            self.finish()
        finally:
            diversions.remove(self)
            held_back.reset(self._token)

    def label(self, label: str) -> str:
        """What a profile calls a kernel that is launched now."""
        return (self.function if self.is_running else f"{self.function}: {label}") if self.function else label

    def make_way(self) -> None:
        if self.sources is not None:
            raise ArrayTypeError(f"source() runs nothing, so {self.function} must not call kernels or use Memory")
        if not self.is_running:
            self.finish()

    def node(self, x: Array) -> Node:
        """The values that an array has at this point of the program."""
        if type(x) is Deferred:
            return x._node  # type: ignore[no-any-return]
        for target, node in self.updates:
            if target._allocation is x._allocation:
                if same_view(target, x):
                    return node
                if overlap(target, x):
                    self.carry_out()
                    break
        if (leaf := self.leaves.get(id(x))) is None:
            leaf = self.leaves[id(x)] = elements(x)
            self.read.add(x._allocation)
        return leaf

    def prepare(self, operands: Sequence[Any]) -> None:
        """Carry out now what `node` would have to, since that outdates the nodes that it has returned."""
        self.operations += 1
        if self.operations > MAX_OPERATIONS or self.numbers > MAX_NUMBERS or len(self.leaves) > MAX_ARRAYS:
            self.finish()
        for x in operands:
            if not isinstance(x, Array):
                self.numbers += 1
            elif self.updates and type(x) is Array:
                self.node(x)

    def new(self, context: Context, shape: Shape, strides: Shape, node: Node) -> Array:
        """Here and in `update`, the node must be an operation that stands for no other array."""
        x = object.__new__(Deferred)
        x._context, x._dtype, x._offset = context, node.dtype, 0
        x._shape, x._strides, x._node, x._work = shape, strides, node, self
        self.arrays.append(weakref.ref(x))
        return x

    def update(self, target: Array, node: Node) -> None:
        """`prepare` has seen the target."""
        if type(target) is Deferred:
            target._node = node
        else:
            self.updates = [pair for pair in self.updates if not same_view(pair[0], target)]
            self.updates.append((target, node))

    def before(self, buffers: Sequence[Allocation], writes: Sequence[bool]) -> None:
        """Other work is about to use this memory."""
        if self.is_running:
            return
        written = set(itertools.compress(buffers, writes)) & self.read
        if not written and not self.updates:
            return
        readers = [x for x in self._alive() if _reads(x._node, written, ())] if written else []
        if readers or any(target._allocation in buffers or _reads(node, written, ()) for target, node in self.updates):
            self.carry_out(readers)

    def finish(self) -> None:
        if (alive := self._alive()) or self.updates:
            self.carry_out(alive)
        self.leaves.clear()
        self.arrays, self.operations, self.numbers = [], 0, 0
        self.read.clear()

    def carry_out(self, wanted: Sequence[Array] = ()) -> None:
        """Make the updates, and evaluate the wanted arrays and those that need the memory as it was."""
        updates, self.updates, self.leaves = self.updates, [], {}
        arrays = list(wanted)
        if updates:
            written = {target._allocation for target, _ in updates}
            stored = {node for _, node in updates} | {x._node for x in wanted}
            arrays += [x for x in self._alive() if _reads(x._node, written, stored)]
        writes = [(new_array(x._context, x._shape, x._dtype), x._node) for x in arrays] + updates
        try:
            self.is_running = True
            run_together(writes, are_new=not updates)
        finally:
            self.is_running = False
        for target, node in writes:
            node.stored_in(target)
            self.read.add(target._allocation)
        for x, (values, _) in zip(arrays, writes, strict=False):
            x._allocation, x.__class__ = values._allocation, Array
            del x._node, x._work
        if left := self._alive():
            nodes = reachable([x._node for x in left])
            self.leaves = {id(node.leaf): node for node in nodes if isinstance(node.leaf, Array)}

    def _alive(self) -> list[Array]:
        self.arrays = [reference for reference in self.arrays if type(reference()) is Deferred]
        return [x for reference in self.arrays if (x := reference()) is not None]


def _reads(root: Node, allocations: set[Allocation], stored: Iterable[Node]) -> bool:
    """Whether a node reads any of this memory, other than through the nodes that are about to be stored."""
    stack, seen = [root] if allocations else [], set(stored)
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack += node.operands
            if isinstance(node.leaf, Array) and node.leaf._allocation in allocations:
                return True
    return False


def deferring(function: str = "") -> AbstractContextManager[object]:
    """`function` is the name of the user's fused function, if this is its block. An inner block joins the outer one."""
    return Work(function) if held_back.get() is None else nullcontext()


class Expression(NamedTuple):
    """An array for a kernel that computes its elements as it needs them."""

    shape: Shape
    graph: Dataflow
    arrays: list[Array]  # the graph's inputs, broadcast to the shape
    numbers: bytes


def expression(x: Array, dtype: DType | None = None) -> Expression:
    if (work := held_back.get()) is not None and work.updates:
        work.carry_out()
    node = x._node if type(x) is Deferred else elements(x)
    graph, inputs, numbers = flatten([node if dtype is None else node.to(dtype)])
    shape = x._shape
    arrays = [
        one
        if one._shape == shape
        else one._view(shape, broadcast_strides(one._shape, one._strides, shape), one._offset)
        for one in inputs
        if isinstance(one, Array)
    ]
    return Expression(shape, graph, arrays, numbers)
