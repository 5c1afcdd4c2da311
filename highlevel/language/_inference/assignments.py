"""Type inference for assignments: to names, to elements, and with an operator."""

from __future__ import annotations

import ast
from typing import Any

from ...array._core.dtypes import DType
from .._faults import Refused
from .._tree import ZERO, Expr, constant
from . import subscripts
from .arithmetic import OPERATORS, checked_result, function, may_overflow, provided, resolve
from .expressions import ExpressionInference, has_call
from .values import Numeric, Window, describe, integer
from .windows import element_of, field_of


class AssignmentInference(ExpressionInference):
    def _do_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        value = self.out.hold(value) if len(node.targets) > 1 else value
        for target in node.targets:
            self._assign(target, value)

    def _do_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self.value(node.value))

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            if isinstance(value, Window) and value.storage.name == f"{value.storage.space}_array":
                value.storage.name = target.id  # Errors call an array of the kernel's own by its first name.
            self.names[target.id] = self.out.hold(value, target.id)
        elif isinstance(target, (ast.Tuple, ast.List)):
            items = subscripts.items_of(self.out, value)
            if len(items) != len(target.elts) or any(isinstance(one, ast.Starred) for one in target.elts):
                raise Refused(f"{len(items)} values need as many names, without a star")
            items = tuple(
                self.out.hold(item, getattr(one, "id", "")) for one, item in zip(target.elts, items, strict=True)
            )
            for one, item in zip(target.elts, items, strict=True):
                self._assign(one, item)
        else:
            value = self.out.hold_loads(value) if has_call(target) else value
            self._store(self._target(target), value)

    def _target(self, node: ast.expr) -> Window:
        if isinstance(node, ast.Subscript):
            owner, key = self.values([node.value, node.slice])
            found = subscripts.subscript(self.out, owner, key) if isinstance(owner, Window) else None
        else:
            assert isinstance(node, ast.Attribute)
            owner = self.value(node.value)
            found = field_of(owner, node.attr) if isinstance(owner, Window) else None
        if not isinstance(found, Window):
            raise Refused(f"a kernel can assign only into an array, and this is {describe(owner)}")
        return found

    def _store(self, target: Window, value: Any) -> None:
        rows = [one for one in value if isinstance(one, Window) and one.shape] if isinstance(value, tuple) else []
        if rows and len(value) > 1 and len(rows[0].shape) + 1 == len(target.shape):
            for row, item in zip(self._rows(target, len(value)), self.out.hold(value), strict=True):
                self._store(row, item)  # NumPy takes such arrays in turn, so one may have been overwritten.
        elif target.shape or target.dtype.names is not None:
            self._broadcast(target, self._copied(value, target.dtype))
        else:
            self.out.emit(
                "store", element_of(target), self.out.stored(self.out.number(value, "an element"), target.dtype)
            )

    def _rows(self, target: Window, count: int) -> list[Window]:
        fits = function(self.out, "equal", integer(target.shape[0]), integer(constant(count)))
        self._check(fits.expr, ValueError, f"{count} values are assigned to another number of elements")
        return [subscripts.subscript(self.out, target, integer(constant(place))) for place in range(count)]

    def _copied(self, value: Any, dtype: DType) -> Any:
        """All its numbers, read before any is overwritten. An axis becomes a list, and a record a tuple."""
        out, fields = self.out, dtype.names
        if (isinstance(value, Window) and value.shape) or (isinstance(value, tuple) and fields is None):
            return [self._copied(item, dtype) for item in subscripts.items_of(out, value)]
        if fields is None:
            return out.hold(out.number(value, "an element"))
        if isinstance(value, Window) and value.dtype.names is not None:
            value = tuple(field_of(value, name) for name in value.dtype.names)
        if not isinstance(value, tuple) or len(value) != len(fields):
            raise Refused(f"a record of {len(fields)} fields cannot be set from {describe(value)}")
        return tuple(self._copied(item, dtype[name].base) for name, item in zip(fields, value, strict=True))

    def _broadcast(self, target: Window, value: Any) -> None:
        """As in NumPy, the last axes match, and a missing axis or one of length 1 is repeated."""
        out, rank = self.out, len(_shape_of(value))
        if rank > len(target.shape):
            raise Refused(f"values on {rank} axes cannot be assigned to {describe(target)}")
        if rank and rank == len(target.shape) and len(value) != 1:
            for row, item in zip(self._rows(target, len(value)), value, strict=True):
                self._broadcast(row, item)
        elif target.shape:
            counter, item = Expr("variable", ZERO.dtype, detail="at"), value[0] if rank == len(target.shape) else value
            ends, doubts = (ZERO, target.shape[0], constant(1)), (out.doubt(), out.doubt())
            with out.inside(out.emit("range", counter, *ends, bodies=([],), detail=doubts).bodies[0]):
                self._broadcast(subscripts.subscript(out, target, integer(counter)), item)
        elif target.dtype.names is not None:
            for name, item in zip(target.dtype.names, value, strict=True):
                self._broadcast(field_of(target, name), item)
        else:
            self._store(target, value)

    def _do_AugAssign(self, node: ast.AugAssign) -> None:
        out = self.out
        if isinstance(node.target, ast.Name):
            if isinstance(left := self.value(node.target), Window):
                raise Refused(f"'{node.target.id}' is an array: index the element to change, as in {node.target.id}[i]")
            return self._assign(node.target, self.operator(node.op, left, self.value(node.value)))
        target = out.hold(self._target(node.target))
        old, effects, start = out.number(target), out.effects, len(out.body)
        right = out.hold(out.number(self.value(node.value)))
        if out.effects > effects:  # Python reads the element before the call that may change it.
            with out.inside([]) as reading:
                old = out.hold(old)
            out.body[start:start] = reading
        with out.inside([]) as plain:
            self._store(target, self.operator(node.op, old, right))
        if not out.in_grid or target.storage.space != "global":
            out.body += plain
            return
        operation = resolve(out, OPERATORS[type(node.op)][0], (target.dtype, right.operand_type))
        values = [element_of(target), out.converted(right, operation.inputs[1])]
        if may_overflow(out, operation, target.dtype):
            seen = Expr("variable", target.dtype, detail="old")
            values += [seen, checked_result(out, operation, seen, values[1])]
        out.emit("update", *values, bodies=(plain,), detail=operation)

    def _check(self, condition: Expr, error: type[Exception], message: str) -> None:
        self.out.emit("evaluate", provided(self.out, ZERO, Numeric(condition), error, message))


def _shape_of(value: Any) -> tuple[int, ...]:
    if not isinstance(value, list):
        return ()
    if len(shapes := set(map(_shape_of, value))) > 1:
        raise Refused("the rows that are assigned here have different lengths")
    return len(value), *(shapes.pop() if shapes else ())
