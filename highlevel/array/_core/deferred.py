"""Putting elementwise work off, so that one kernel can do several operations.

Inside `deferring()`, a new array is only a node, and an update is only noted. Both are carried out at the end of the
block. Until then the work has a claim on the memory concerned, so that anything else that uses it, in any thread, has
the work done first. So the results are always those of the program's order.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import get_ident
from typing import Any, NamedTuple

from ..._errors import Error
from ..._memory.allocation import READ, WRITE
from ..._streams import scope
from ..._streams.with_blocks import watched
from .array import Array, Scalar, new_array
from .device import Allocation, Context
from .dtypes import DType
from .graph import Dataflow, Operation
from .nodes import MAX_INPUTS, Node, elements, flatten, launches_of, overlap, reachable, same_view
from .shapes import Shape, broadcast_strides

_Writes = list[tuple[Array, Node]]
MAX_OPERATIONS, MAX_NUMBERS = 128, 64  # of one kernel, whose build should stay short

# For all work that is put off, since one thread's may have to be done by another. It comes before any context's lock.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


class Deferred(Array):
    """An array that is still its node. It becomes a plain `Array` when its memory is asked for."""

    __slots__ = ()
    _is_deferred = True

    def __getattr__(self, name: str) -> Any:
        if name != "_allocation":
            raise AttributeError(f"'Array' object has no attribute {name!r}")
        if (work := self._work) is not None:
            work.evaluate(self)
        return self._allocation

    def _freeze(self) -> None:
        with _lock:  # Another thread may be evaluating it.
            self.__class__, self._writable = DeferredScalar if self._is_deferred else Scalar, False  # type: ignore[assignment]


class DeferredScalar(Deferred, Scalar):
    __slots__ = ()


class Work:
    """All that has been put off. Each node in it reads the memory as it is now, before any of the updates.

    While a thread is inside one of its methods, it is the `runner`. A signal handler or a finalizer that interrupts it
    there has its own operations run at once, as if it had come before all that is put off.
    """

    def __init__(self, function: str = "") -> None:
        self.function = function  # the name of the user's fused function
        self.runner = 0
        self._arrays: list[weakref.ref[Array]] = []
        self._updates: _Writes = []
        self._leaves: dict[int, Node] = {}  # by the id of the array, which the node keeps alive
        self._operations = self._numbers = 0
        self._claims: dict[Allocation, bool] = {}  # all that a node may read, and whether an update writes it
        self._is_urgent = False  # Another binding has some of that memory, and its work would not wait for ours.
        self._is_launching = False
        self._recording: Any = None  # where the kernels go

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
        return (self.function if self._is_launching else f"{self.function}: {label}") if self.function else label

    def add(
        self,
        operation: Operation,
        operands: Sequence[Any],
        context: Context,
        shape: Shape,
        strides: Shape,
        target: Array | None,
    ) -> Array:
        """Put off an operation on arrays and packed numbers. Its result is a new array, or goes into `target`."""
        with _lock:
            try:
                self.runner = get_ident()
                self._operations += 1
                if self._operations > MAX_OPERATIONS or self._numbers > MAX_NUMBERS or len(self._leaves) > MAX_INPUTS:
                    self._finish()
                if not self._claims:
                    self._recording = scope.current_recording() if scope.diversions else None
                for x in (*operands, target) if self._updates else ():
                    if isinstance(x, Array) and not x._is_deferred and self._claims.get(x._allocation):
                        self._node(x)  # This may carry out the updates, which would outdate the nodes taken below.
                nodes = []
                for x, dtype in zip(operands, operation.inputs):  # noqa: B905
                    if type(x) is bytes:
                        self._numbers += 1
                        nodes.append(Node(dtype, x))
                    else:
                        node = self._node(x)
                        nodes.append(node if node.dtype is dtype else node.to(dtype))
                node = Node(operation.dtype, None, operation, nodes)
                if target is None:
                    target = object.__new__(Deferred)
                    target._context, target._dtype, target._offset = context, node.dtype, 0
                    target._shape, target._strides, target._node, target._work = shape, strides, node, self
                    target._writable, target._base = True, None
                    self._arrays.append(weakref.ref(target))
                else:
                    self._update(target, node.to(target._dtype))
                if self._is_urgent:
                    self._finish()
                return target
            finally:
                self.runner = 0

    def finish(self) -> None:
        self._as_runner(self._finish)

    def evaluate(self, x: Array) -> None:
        if self.runner == get_ident():
            raise Error("a signal handler or a finalizer used a result of the fused call that it had interrupted")
        self._as_runner(lambda: self._carry_out([x]) if x._is_deferred else None)

    def settle(self, allocation: Allocation, writes: bool) -> None:
        def settle() -> None:
            written = {allocation} if writes else set()
            if any(to._allocation is allocation or _reads(node, written, ()) for to, node in self._updates):
                self._carry_out([x for x in self._alive() if _reads(x._node, written, ())])
            if readers := [x for x in self._alive() if _reads(x._node, written, ())]:  # An update may have made more.
                self._carry_out(readers)
            self._renew_claims()

        self._as_runner(settle)

    def unstored(self, x: Array, dtype: DType) -> tuple[Dataflow, list[Any], bytes]:
        """As `flatten` gives it, how to compute an array from the memory as it is afterwards."""

        def flattened() -> Any:
            if self._updates:
                self._carry_out([])
            return flatten([(x._node if x._is_deferred and x._work is self else elements(x)).to(dtype)])

        return self._as_runner(flattened)  # type: ignore[no-any-return]

    def _as_runner(self, action: Callable[[], Any]) -> Any:
        if self.runner == get_ident():
            return None
        with _lock:
            try:
                self.runner = get_ident()
                return action()
            finally:
                self.runner = 0

    def _node(self, x: Array) -> Node:
        """The values that an array has at this point of the program."""
        if x._is_deferred and x._work is self:
            return x._node  # type: ignore[no-any-return]
        allocation = x._allocation
        for target, node in self._updates if self._claims.get(allocation) else ():
            if target._allocation is allocation:
                if same_view(target, x):
                    return node
                if overlap(target, x):
                    self._carry_out([])
                    break
        if (leaf := self._leaves.get(id(x))) is None:
            if allocation not in self._claims:
                self._claim(allocation, False)
            leaf = self._leaves[id(x)] = Node(x._dtype, x)
        return leaf

    def _update(self, target: Array, node: Node) -> None:
        if target._is_deferred and target._work is self:
            target._node = node
        elif self._claims.get(target._allocation):
            self._updates = [*[pair for pair in self._updates if not same_view(pair[0], target)], (target, node)]
        else:
            self._claim(target._allocation, True)
            self._updates.append((target, node))

    def _finish(self) -> None:
        if (alive := self._alive()) or self._updates:
            self._carry_out(alive)
        else:
            self._renew_claims()
        self._arrays, self._is_urgent, self._operations, self._numbers = [], False, 0, 0

    def _carry_out(self, arrays: list[Array]) -> None:
        """Make the updates, and evaluate these arrays and those that need the memory as it was."""
        if updates := self._updates:
            written = {target._allocation for target, _ in updates}
            stored = {node for _, node in updates} | {x._node for x in arrays}
            arrays += [x for x in self._alive() if _reads(x._node, written, stored)]
        try:
            self._is_launching = True
            if scope.deferred_work() is self:
                self._launch(arrays, updates)
            else:
                scope.run_inside(self._recording, lambda: self._launch(arrays, updates))
        except Exception:  # It would only fail again. The results are lost, and the updates get a try without them.
            for x in (lost := self._alive()):
                _store(x, None)
            with suppress(Error):
                if lost and self._updates:
                    self._carry_out([])
            self._updates = []
            raise
        finally:
            self._is_launching = False
            self._renew_claims()

    def _launch(self, arrays: list[Array], updates: _Writes) -> None:
        for x in [x for x in arrays if not x._context._runtime.is_open]:  # Unfused, it would have no values either.
            arrays.remove(_store(x, None))
        results = [(new_array(x._context, x._shape, x._dtype, x._strides), x._node) for x in arrays]
        writes = results + [pair for pair in updates if pair[0]._context._runtime.is_open]
        launches = launches_of(writes, not updates)

        def take_results() -> None:
            for target, node in writes:
                node.stored_in(target)
            for x, (values, _) in zip(arrays, results, strict=True):
                _store(x, values._allocation)

        # So far nothing has changed, so after a Ctrl-C in a build the work is done when it is needed.
        try:
            self._updates = []
            while launches:
                launches[0]()
                del launches[0]
            take_results()
        except BaseException:
            if updates or not launches:  # Updates cannot be made twice, and the memory as it was may have gone.
                for values, _ in results if launches else ():
                    values._allocation.lose_contents()
                take_results()
            raise

    def _renew_claims(self) -> None:
        """Keep just the leaves and the claims that the work still needs."""
        self._leaves, needed = {}, {}
        if roots := [x._node for x in self._alive()] + [node for _, node in self._updates]:
            self._leaves = {id(node.leaf): node for node in reachable(roots) if isinstance(node.leaf, Array)}
            needed = {node.leaf._allocation: False for node in self._leaves.values()}  # type: ignore[union-attr]
            needed |= {target._allocation: True for target, _ in self._updates}
        for allocation, writes in needed.items():
            if self._claims.get(allocation) is not writes:
                allocation.claim(self, writes)
        for allocation in self._claims:
            if allocation not in needed:
                allocation.unclaim(self)
        self._claims = needed

    def _claim(self, allocation: Allocation, writes: bool) -> None:
        if allocation.claims:
            allocation.settle(WRITE if writes else READ)
        if allocation.ready[READ] is False:  # The error belongs to this operation, and not to the whole kernel.
            allocation.require() if self._recording else allocation.require_contents()
        self._claims[allocation] = writes
        allocation.claim(self, writes)
        if allocation.block is not None and allocation.block.lent and self.function:
            self._is_urgent = True

    def _alive(self) -> list[Array]:
        return [x for reference in self._arrays if (x := reference()) is not None and x._is_deferred]


def _store(x: Array, allocation: Allocation | None) -> Array:
    """Make a deferred array a plain one. Without an allocation, every use of it raises."""
    if allocation is None:
        allocation = Allocation(x._context._runtime, 0)
        allocation.lose_contents()
    x._allocation, x.__class__ = allocation, Scalar if isinstance(x, Scalar) else Array
    x._node = x._work = None
    return x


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


def current_work() -> Work | None:
    """What takes this thread's array operations."""
    work: Work | None = scope.deferred_work()
    return None if work is None or work.runner == get_ident() else work


def deferring(function: str = "") -> AbstractContextManager[object]:
    """`function` is the name of the user's fused function, if this is its block. An inner block joins the outer one."""
    return Work(function) if current_work() is None else nullcontext()


class UnstoredArray(NamedTuple):
    """An array for a kernel that computes its elements as it needs them."""

    shape: Shape
    graph: Dataflow
    arrays: list[Array]  # the graph's inputs, broadcast to the shape
    numbers: bytes


def expression(work: Work, x: Array, dtype: DType) -> UnstoredArray:
    graph, inputs, numbers = work.unstored(x, dtype)
    shape = x._shape
    arrays = [
        one
        if one._shape == shape
        else Array._view(one, shape, broadcast_strides(one._shape, one._strides, shape), one._offset)
        for one in inputs
        if isinstance(one, Array)
    ]
    return UnstoredArray(shape, graph, arrays, numbers)
