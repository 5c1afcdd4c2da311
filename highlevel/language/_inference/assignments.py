"""Type inference for assignments: to names, to elements, and with an operator."""

from __future__ import annotations

import ast
from typing import Any

from .._faults import Refused
from .._tree import ZERO, Expr, constant
from . import subscripts
from .arithmetic import OPERATORS, function, provided, resolve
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
        out = self.out
        if target.shape and not isinstance(value, Numeric):
            items = out.hold(subscripts.items_of(out, value))
            fits = function(out, "equal", integer(target.shape[0]), integer(constant(len(items))))
            self._check(fits.expr, ValueError, f"{len(items)} values are assigned to another number of elements")
            for place, item in enumerate(items):
                self._store(subscripts.subscript(out, target, integer(constant(place))), item)
        elif target.shape:
            value, counter = out.hold(value), Expr("variable", ZERO.dtype, detail="at")
            ends, doubts = (ZERO, target.shape[0], constant(1)), (out.doubt(), out.doubt())
            with out.inside(out.emit("range", counter, *ends, bodies=([],), detail=doubts).bodies[0]):
                self._store(subscripts.subscript(out, target, integer(counter)), value)
        elif (fields := target.dtype.names) is not None:
            if isinstance(value, Window) and value.dtype.names is not None and not value.shape:
                value = tuple(subscripts.loaded(field_of(value, name)) for name in value.dtype.names)
            if not isinstance(value, tuple) or len(value) != len(fields):
                raise Refused(f"a record of {len(fields)} fields cannot be set from {describe(value)}")
            for name, item in zip(fields, out.hold(value), strict=True):
                self._store(field_of(target, name), item)
        else:
            out.emit("store", element_of(target), out.stored(out.number(value, "an element"), target.dtype))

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
        out.emit(
            "update", element_of(target), out.converted(right, operation.inputs[1]), bodies=(plain,), detail=operation
        )

    def _check(self, condition: Expr, error: type[Exception], message: str) -> None:
        self.out.emit("evaluate", provided(self.out, ZERO, Numeric(condition), error, message))
