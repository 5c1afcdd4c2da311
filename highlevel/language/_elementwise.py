"""A Python function of numbers as a C function, which can be part of any kernel of the arrays."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._codegen.expressions import Value, variable
from .._codegen.operations import by_lanes
from .._codegen.printer import define
from .._codegen.statements import Instruction, assign, declare, return_
from ..array._core.dtypes import INT32, DType, OperandType, c_type
from ..array._core.graph import Operation
from ._analysis.following import Findings
from ._analysis.proofs import unproven
from ._faults import Refused
from ._inference.inputs import KernelInputs, form_in
from ._inference.statements import Inference
from ._inference.values import Numeric, Typing, describe
from ._inference.writer import Writer, cast
from ._lowering.expressions import Identifiers
from ._lowering.jumps import END, block, goto, tidied
from ._lowering.statements import StatementLowering
from ._reading import PythonSource, first_line
from ._tree import Doubt, Expr, drop_unused, statements_in

_CHECK = variable("hl_check", c_type(INT32))


class ScalarTranslation:
    """For one set of operands' types. Each result is converted to its dtype in `otypes`, unless that is None."""

    def __init__(
        self, source: PythonSource, types: Sequence[OperandType], otypes: Sequence[DType | None], typing: Typing
    ) -> None:
        self._name, line = source.name, first_line(source)
        self._inputs = tuple(one if isinstance(one, np.dtype) else typing.of_python(one) for one in types)
        operands = [
            Numeric(Expr("input", dtype, detail=("number", at)), not isinstance(types[at], np.dtype))
            for at, dtype in enumerate(self._inputs)
        ]
        out, outside = Writer(typing, line, is_kernel=False), KernelInputs(has_leaves=False)
        try:
            value = Inference(
                out, outside, source, dict(zip(source.signature.parameters, operands, strict=True))
            ).result()
            values = value if isinstance(value, tuple) else (value,)
            if len(values) != len(otypes):
                raise Refused(f"it returns {describe(value)}, and should have {len(otypes)} results: give otypes")
            self._results = [
                _result(out, out.number(x, "a result"), dtype) for x, dtype in zip(values, otypes, strict=True)
            ]
        except Refused as error:
            raise out.line.refusal(str(error)) from None
        out.emit("evaluate", *self._results)
        drop_unused(out.body)
        for statement in statements_in(out.body):
            if statement.kind in ("print", "atomic"):
                raise statement.line.refusal(
                    f"a ufunc has no effects, so it cannot have this {statement.kind}: use hl.kernel"
                )
        found = Findings(out.body, narrows=False)
        self._body, self._captures, self._doubts = out.body, outside.captures, unproven(found, found.needs, {}, None)
        self.checks = [one for one in found.needs if one in self._doubts and one.error]
        self.operations = [self._operation(one) for one in self._results]

    @property
    def is_stale(self) -> bool:
        return any(form_in(one.read(), [], one.fixed) != one.form for one in self._captures)

    @functools.cached_property
    def failure(self) -> Operation:
        """The number of the check that fails, from 1 on, or 0."""
        return self._operation(None)

    def _operation(self, result: Expr | None) -> Operation:
        lowering = _ScalarLowering(self._doubts, self.checks, self._inputs)
        body = lowering.lowered(self._body)
        returned = variable("hl_result", c_type(result.dtype)) if result else _CHECK
        body += [assign(returned, lowering.value(result))] if result else []
        declared = [declare(one, 0) for one in dict.fromkeys([_CHECK, returned])]
        statements = [declared, lowering.declarations, tidied([block(END, body), return_(returned)])]
        # Two functions in one kernel may have the same name.
        digest = hashlib.sha256(str(define("f", returned.type, lowering.parameters, statements)).encode()).hexdigest()
        made = define(f"{Identifiers().new(self._name)}{digest[:8]}", returned.type, lowering.parameters, statements)
        return Operation(
            self._name, self._inputs, result.dtype if result else INT32, functools.partial(by_lanes, made.__call__)
        )


def _result(out: Writer, number: Numeric, wanted: DType | None) -> Expr:
    if wanted is None:
        return out.held(out.converted(number, number.dtype))
    if number.whole:
        return out.held(out.from_mixture(number, out.available(wanted), lambda one, dtype: cast(one.expr, dtype)))
    return out.held(cast(number.expr, out.available(wanted)))


class _ScalarLowering(StatementLowering):
    def __init__(self, doubts: frozenset[Doubt], checks: list[Doubt], inputs: Sequence[DType]) -> None:
        super().__init__(doubts, True, Identifiers(), names_lines=False)
        self._numbers = {one: number for number, one in enumerate(checks, 1)}
        self.parameters = [variable(f"hl_operand{at}", c_type(dtype)) for at, dtype in enumerate(inputs)]

    def input(self, expr: Expr) -> Value:
        return self.parameters[int(expr.detail[1])]

    def failure(self, doubt: Doubt, value: Any, limit: Any) -> list[Instruction]:
        return [assign(_CHECK, self._numbers[doubt]), goto(END)]
