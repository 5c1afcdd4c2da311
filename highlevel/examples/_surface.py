"""The functions that implicit.cl needs, generated from a formula."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .. import _public as hl, symbolic as sym

OPERATIONS = 1000
_AXES = sym.variables("x y z")
_SHAPE = sym.variable("shape")
_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("add", lambda a, b: a + b),
    "-": ("subtract", lambda a, b: a - b),
    "*": ("multiply", lambda a, b: a * b),
    "/": ("divide", lambda a, b: a / b),
}


class _SurfaceValue(NamedTuple):
    code: sym.Expression
    is_range: bool


def names_in(formula: sym.Expression) -> set[str]:
    """Its variables. It refuses a formula that is too long to compile in reasonable time."""
    nodes: list[sym.Expression] = []
    sym.fold(formula, lambda node, _: nodes.append(node))
    if (count := sum(bool(node.operands) for node in nodes)) > OPERATIONS:
        raise hl.ArgumentError(f"the expression has {count} operations, and the limit is {OPERATIONS}")
    return {node.value for node in nodes if node.kind == "variable"}


def surface_source(formula: sym.Expression, axes: Sequence[str], parameters: Sequence[str]) -> str:
    """The parameters are read from `shape`, after the radius, so that their values are no part of the source."""

    def generate(returns: str, name: str, formulas: list[sym.Expression]) -> str:
        ranges = returns == "Range"
        inputs = {axis: _SurfaceValue(name_in_kernel, ranges) for axis, name_in_kernel in zip(axes, _AXES, strict=True)}
        inputs |= {parameter: _SurfaceValue(_SHAPE[place], False) for place, parameter in enumerate(parameters, 1)}
        steps = _Steps(inputs)
        values = [sym.fold(one, steps.visit) for one in formulas]
        codes = [_as_range(value) if ranges else value.code for value in values]
        result = codes[0] if len(codes) == 1 else sym.vector(returns, *codes)
        signature = [*(("Range" if ranges else "float", axis) for axis in _AXES), ("__constant float *", _SHAPE)]
        return str(sym.function(returns, name, signature, [steps.statements, sym.return_(result)]))

    gradient = [sym.derivative(formula, axis) for axis in axes]
    return "\n\n".join(
        [
            generate("float", "surface_value", [formula]),
            generate("float3", "surface_gradient", gradient),
            generate("Range", "surface_range", [formula]),
        ]
    )


class _Steps:
    """Declares a variable for each operation, and only one for equal operations."""

    def __init__(self, inputs: dict[str, _SurfaceValue]) -> None:
        self.statements: list[sym.Statement] = []
        self._inputs = inputs
        self._known: dict[str, _SurfaceValue] = {}

    def visit(self, node: sym.Expression, operands: list[_SurfaceValue]) -> _SurfaceValue:
        if node.kind == "variable":
            return self._inputs[node.value]
        if node.kind == "literal":
            return _SurfaceValue(node, False)
        is_range = any(operand.is_range for operand in operands)
        code = _on_ranges(node, operands) if is_range else _on_floats(node, [operand.code for operand in operands])
        if (text := str(code)) not in self._known:
            name = sym.variable(f"t{len(self._known)}")
            self.statements.append(sym.declare("Range" if is_range else "float", name, code))
            self._known[text] = _SurfaceValue(name, is_range)
        return self._known[text]


def _on_floats(node: sym.Expression, operands: list[sym.Expression]) -> sym.Expression:
    if node.kind == "call":
        return sym.call("whole_power" if node.value == "pown" else node.value, *operands)
    return -operands[0] if node.kind == "unary" else _OPERATORS[node.value][1](*operands)


def _on_ranges(node: sym.Expression, operands: list[_SurfaceValue]) -> sym.Expression:
    if node.value in ("pown", "pow") and not operands[1].is_range:
        name = "range_pown" if node.value == "pown" else "range_pow_constant"
        return sym.call(name, operands[0].code, operands[1].code)
    name = node.value if node.kind == "call" else "negative" if node.kind == "unary" else _OPERATORS[node.value][0]
    return sym.call(f"range_{name}", *map(_as_range, operands))


def _as_range(value: _SurfaceValue) -> sym.Expression:
    return value.code if value.is_range else sym.call("range_constant", value.code)
