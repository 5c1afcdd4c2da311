"""All that is known of a kernel for one set of dtypes and ranks, before any launch."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

from ._analysis import independence
from ._analysis.following import Findings
from ._analysis.proofs import numbers_among
from ._faults import Refused
from ._inference.inputs import KernelInputs, form_in
from ._inference.statements import Inference
from ._inference.values import Typing
from ._inference.writer import Writer
from ._reading import PythonSource, first_line
from ._tree import Stmt, Storage, drop_unused, parts_of, statements_in


class Translation:
    """`changing` are the integers outside that have had several values. `narrows` asks for 32-bit loops."""

    def __init__(
        self,
        source: PythonSource,
        values: Sequence[Any],
        typing: Typing,
        narrows: bool,
        changing: Collection[tuple[int, str]],
    ) -> None:
        self.name, self.line = source.name, first_line(source)
        for loose in (changing, ()):
            out, inputs = Writer(typing, self.line, is_kernel=True), KernelInputs(loose)
            try:
                names = {
                    name: inputs.value(out, name, x)
                    for name, x in zip(source.signature.parameters, values, strict=True)
                }
                Inference(out, inputs, source, names).result()
                break
            except Refused as error:
                if not loose:  # Otherwise, one of those integers may have to be a constant after all.
                    raise out.line.refusal(str(error)) from None
        drop_unused(out.body)
        [self.whole] = out.body  # the block that `return` leaves
        self.leaves, self.captures = inputs.leaves, inputs.captures
        self.arrays = [one for one in self.leaves if isinstance(one, Storage)]
        self.found = found = Findings(out.body, narrows)
        self.doubts = frozenset(found.needs)
        self.shared_updates, self.contested = independence.shared_updates(found), independence.contested(found)
        self.summed = [one for one in self.arrays if self._is_only_summed(one)]
        # The leaves on which the grid's shape depends, or whether its steps meet.
        self.deciding = numbers_among([*(found.lengths or ()), *independence.terms_of(found, self.contested)])
        statements = list(statements_in(out.body))
        self.own = [one.detail for one in statements if one.kind == "create"]
        self.grid: Stmt | None = next((one for one in statements if one.kind == "grid"), None)
        # The pairs of arrays for which it matters whether they share memory.
        used = [one for one in self.arrays if independence.touches_of(found, one)]
        self.rivals = [
            (one, other)
            for one, other in itertools.combinations(used, 2)
            if (one in found.written or other in found.written)
            and (self.grid or not independence.may_alias(one, other))
        ]
        self.has_loops = any(one.kind in ("range", "loop") for one in statements)
        # The variables that something reads, and the updates whose element is the same in each step.
        self.read = {x for one in statements for x in parts_of(one.values[: -1 if one.kind == "atomic" else None])}
        self.steady_updates = {
            one.statement
            for one in found.touches
            if one.how == "update" and all(isinstance(found.counted_from.get(x, x), int) for x in one.indices)
        }
        # What comes before the grid may raise, even if that has no steps.
        first = statements[: statements.index(self.grid)] if self.grid else []
        self.checks_first = any(
            x.error and x in found.needs for one in first for part in parts_of(one.values) for x in part.doubts
        )
        self.prints = any(one.kind == "print" for one in statements)
        self.is_for_one = not out.hand_written and not self.grid  # It never asks which work-item it is.
        self.needs_block = any(one.kind == "barrier" for one in statements) or self.bytes_in("local") > 0

    def bytes_in(self, space: str) -> int:
        return sum(math.prod(one.shape) * one.dtype.itemsize for one in self.own if one.space == space)

    def captured(self, leaves: list[Any], changing: set[tuple[int, str]]) -> bool:
        """Add the leaves from outside the function. False if a change there needs a new translation."""
        for capture in self.captures:
            if (form := form_in(capture.read(), leaves, capture.fixed)) != capture.form:
                if form[0] == "constant" and form[1] is not str:
                    changing.add(capture.key)
                return False
        return True

    def _is_only_summed(self, storage: Storage) -> bool:
        """Whether the grid does nothing with it but add, from any step, so that a group may add up its own share."""
        touches, dtype = independence.touches_of(self.found, storage), storage.dtype
        return (
            bool(touches)
            and dtype.kind in "iuf"
            and dtype.itemsize >= 4
            and all(one.statement in self.shared_updates and one.how == "update" for one in touches)
            and all(one.statement.detail.name in ("add", "subtract") for one in touches)
            and (dtype.kind == "f" or all(one.statement.detail.dtype.kind in "iu" for one in touches))
        )
