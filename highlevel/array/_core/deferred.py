"""Putting elementwise work off, so that one kernel can do several operations.

Inside `deferring()`, a new array is only a node, and an update is only noted. Both are carried out at the end of the
block. Until then the work has a claim on the memory concerned, so that anything else that uses it, in any thread, has
the work done first. So the results are always those of the program's order.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from ..._memory.allocation import READ, WRITE
from ..._streams import scope
from ..._streams.with_blocks import watched
from .array import Array, new_array
from .device import Allocation, Context
from .dtypes import DType
from .graph import Dataflow
from .nodes import MAX_INPUTS, Node, elements, flatten, launches_of, overlap, reachable, same_view
from .shapes import Shape, broadcast_strides

_Writes = list[tuple[Array, Node]]
MAX_OPERATIONS, MAX_NUMBERS = 128, 64  # of one kernel, whose build should stay short

# For all work that is put off, since one thread's may have to be done by another. It comes before any context's lock.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]


class Deferred(Array):
    """An array that is still its node. It becomes a plain `Array` when its memory is asked for."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "_allocation":
            raise AttributeError(f"'Array' object has no attribute {name!r}")
        with lock:
            if type(self) is Deferred:
                self._work.carry_out([self])
        return self._allocation


class Work:
    """All that has been put off. Each node in it reads the memory as it is now, before any of the updates.

    Those who add to it hold `lock`.
    """

    def __init__(self, function: str = "") -> None:
        self.function = function  # the name of the user's fused function
        self.arrays: list[weakref.ref[Array]] = []
        self.updates: _Writes = []
        self.leaves: dict[int, Node] = {}  # by the id of the array, which the node keeps alive
        self.operations = self.numbers = 0
        self._claims: dict[Allocation, bool] = {}  # all that a node may read, and whether an update writes it
        self._is_urgent = False  # Another binding has some of that memory, and its work would not wait for ours.
        self._recording: Any = None  # where the kernels go
        self.runner = 0  # the thread that is launching them

    def __enter__(self) -> None:
        self._block = scope.start_deferring(self)

    @watched
    def __exit__(self, *_: object) -> None:
        try:
            self.finish()
        finally:
            scope.deferrals.leave(self._block)

    def label(self, label: str) -> str:
        """What a profile calls a kernel that is launched now."""
        return (self.function if self.runner else f"{self.function}: {label}") if self.function else label

    def node(self, x: Array) -> Node:
        """The values that an array has at this point of the program."""
        if type(x) is Deferred and x._work is self:
            return x._node  # type: ignore[no-any-return]
        allocation = x._allocation
        for target, node in self.updates if self._claims.get(allocation) else ():
            if target._allocation is allocation:
                if same_view(target, x):
                    return node
                if overlap(target, x):
                    self.carry_out()
                    break
        if (leaf := self.leaves.get(id(x))) is None:
            leaf = self.leaves[id(x)] = elements(x)
            if allocation not in self._claims:
                self._claim(allocation, False)
        return leaf

    def prepare(self, operands: Sequence[Any]) -> None:
        """Carry out now what `node` would have to, since that outdates the nodes that it has returned."""
        self.operations += 1
        if self.operations > MAX_OPERATIONS or self.numbers > MAX_NUMBERS or len(self.leaves) > MAX_INPUTS:
            self.finish()
        if self.operations <= 1:
            self._recording = scope.current_recording() if scope.diversions else None
        for x in operands:
            if (kind := type(x)) is Array:
                if self.updates and self._claims.get(x._allocation):
                    self.node(x)
            elif kind is not Deferred:
                self.numbers += 1

    def new(self, context: Context, shape: Shape, strides: Shape, node: Node) -> Array:
        """Here and in `update`, the node must be an operation that stands for no other array."""
        x = object.__new__(Deferred)
        x._context, x._dtype, x._offset = context, node.dtype, 0
        x._shape, x._strides, x._node, x._work = shape, strides, node, self
        self.arrays.append(weakref.ref(x))
        if self._is_urgent:
            self.finish()
        return x

    def update(self, target: Array, node: Node) -> None:
        """`prepare` has seen the target."""
        if type(target) is Deferred and target._work is self:
            target._node = node
        else:
            if not self._claims.get(target._allocation):
                self._claim(target._allocation, True)
                self.updates.append((target, node))
            else:
                self.updates = [*[pair for pair in self.updates if not same_view(pair[0], target)], (target, node)]
        if self._is_urgent:
            self.finish()

    def settle(self, allocation: Allocation, writes: bool) -> None:
        with lock:
            written = {allocation} if writes else set()
            readers = [x for x in self._alive() if _reads(x._node, written, ())]
            if readers or any(to._allocation is allocation or _reads(node, written, ()) for to, node in self.updates):
                self.carry_out(readers)
            if writes or allocation not in self._claims:
                self.leaves = {key: leaf for key, leaf in self.leaves.items() if not _reads(leaf, written, ())}
                self._claims.pop(allocation, None)
                allocation.unclaim(self)
            else:
                self._claims[allocation] = False
                allocation.claim(self, False)

    def finish(self) -> None:
        with lock:
            if (alive := self._alive()) or self.updates:
                self.carry_out(alive)
            if self._claims:
                self._keep_claims(set())
            self.arrays, self.leaves, self._is_urgent = [], {}, False
            self.operations = self.numbers = 0

    def carry_out(self, wanted: Sequence[Array] = ()) -> None:
        """Make the updates, and evaluate the wanted arrays and those that need the memory as it was."""
        if scope.deferred_work() is self:
            self._carry_out(list(wanted))
        else:
            scope.run_inside(self._recording, lambda: self._carry_out(list(wanted)))

    def _carry_out(self, arrays: list[Array]) -> None:
        if updates := self.updates:
            written = {target._allocation for target, _ in updates}
            stored = {node for _, node in updates} | {x._node for x in arrays}
            arrays += [x for x in self._alive() if _reads(x._node, written, stored)]
        # The arrays of a context that has been closed meanwhile have no values, as they would have none unfused.
        writes = [(new_array(x._context, x._shape, x._dtype), x._node) for x in arrays if x._context._runtime.is_open]
        try:
            self.runner = threading.get_ident()
            launches = launches_of(
                [*writes, *[one for one in updates if one[0]._context._runtime.is_open]], not updates
            )
            # So far nothing has changed, so after a failed build or a Ctrl-C the work can be done when it is needed.
            try:
                self.updates = []
                while launches:
                    launches[0]()
                    del launches[0]
                self._take_results(arrays, writes, updates)
            except BaseException:
                if updates:  # They cannot be made twice, and the memory as it was may have gone.
                    for values, _ in writes if launches else ():
                        values._allocation.lose_contents()
                    self._take_results(arrays, writes, updates)
                raise
        finally:
            self.runner = 0

    def _take_results(self, arrays: list[Array], writes: _Writes, updates: _Writes) -> None:
        values = iter(writes)
        for x in arrays:
            is_open = x._context._runtime.is_open
            allocation = next(values)[0]._allocation if is_open else Allocation(x._context._runtime, 0)
            x._allocation, x.__class__, x._node, x._work = allocation, Array, None, None
        for target, node in (*writes, *updates):
            node.stored_in(target)
        nodes = reachable([x._node for x in left]) if (left := self._alive()) else ()
        self.leaves = {id(node.leaf): node for node in nodes if isinstance(node.leaf, Array)}
        read = {node.leaf._allocation for node in self.leaves.values()}  # type: ignore[union-attr]
        if scope.deferred_work() is not self:  # Its own thread may be in the middle of an operation on any of these.
            read |= {*self._claims, *(x._allocation for x in arrays)}
        self._keep_claims(read)

    def _keep_claims(self, read: set[Allocation]) -> None:
        """Claim just these, for reading."""
        for allocation in read:
            if self._claims.get(allocation) is not False:
                self._claim(allocation, False)
        for allocation in self._claims:
            if allocation not in read:
                allocation.unclaim(self)
        self._claims = dict.fromkeys(read, False)

    def _claim(self, allocation: Allocation, writes: bool) -> None:
        if allocation.claims and (len(allocation.claims) > 1 or self not in allocation.claims):
            allocation.settle(WRITE if writes else READ, but=self)
        self._claims[allocation] = writes
        allocation.claim(self, writes)
        if allocation.block is not None and allocation.block.lent and self.function:
            self._is_urgent = True

    def _alive(self) -> list[Array]:
        return [x for reference in self.arrays if type(x := reference()) is Deferred]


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
    return Work(function) if scope.deferred_work() is None else nullcontext()


class UnstoredArray(NamedTuple):
    """An array for a kernel that computes its elements as it needs them."""

    shape: Shape
    graph: Dataflow
    arrays: list[Array]  # the graph's inputs, broadcast to the shape
    numbers: bytes


def expression(x: Array, dtype: DType | None = None) -> UnstoredArray:
    with lock:
        if (work := scope.deferred_work()).updates:
            work.carry_out()
        node = x._node if type(x) is Deferred and x._work is work else elements(x)
        graph, inputs, numbers = flatten([node if dtype is None else node.to(dtype)])
    shape = x._shape
    arrays = [
        one
        if one._shape == shape
        else one._view(shape, broadcast_strides(one._shape, one._strides, shape), one._offset)
        for one in inputs
        if isinstance(one, Array)
    ]
    return UnstoredArray(shape, graph, arrays, numbers)
