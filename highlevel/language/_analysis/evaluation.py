"""The values of formulas on the host, such as the shape of a grid or the indices of some of its steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._codegen.terms import FOLDS, Carried, Formula, Given, Rounds, Whole

Inputs = Mapping[tuple[Any, ...], Any]
Divisions = Mapping[Whole, tuple[str, Whole, Whole]]
_LARGEST = (1 << 63) - 1
_ON_ARRAYS = FOLDS | {"min": np.minimum, "max": np.maximum, "<=": np.less_equal, "==": np.equal}


class Evaluation:
    """Formulas for some inputs, which may be arrays of steps, in one round of every loop. None is not known.

    `divisions` are those of `Findings`, for inputs that are single numbers.
    """

    def __init__(self, inputs: Inputs, rounds: int | None = None, divisions: Divisions | None = None) -> None:
        self._inputs, self._rounds, self._divisions = inputs, rounds, divisions or {}
        self._values: dict[Formula, Any] = {}

    def __call__(self, term: Whole) -> Any:
        if isinstance(term, int):
            return term
        if term not in self._values:
            try:
                self._values[term] = self._evaluate(term)
            except (ArithmeticError, ValueError, TypeError):  # A number is too large for NumPy, or a divisor is zero.
                self._values[term] = None
        return self._values[term]

    def _evaluate(self, term: Formula) -> Any:
        if term in self._divisions:
            name, dividend, divisor = self._divisions[term]
            # By zero NumPy gives zero. Where Python raises, the kernel does, before its first step.
            return self(divisor) and divmod(self(dividend), self(divisor))[name == "remainder"]
        if isinstance(term, Given):
            return self._inputs.get(term.key)
        if isinstance(term, Rounds):
            return self._rounds
        if isinstance(term, Carried):
            return self(term.first) if self._rounds == 0 else None
        sign, values = term.operator, list(map(self, term.operands))
        if sign == "either" and values[0] is not None and values[2] is not None:
            if np.any((values[0] != 0) & (values[2] != 0)):  # What is known of the two ways does not tell them apart.
                return None
            if np.all(values[0]) or not np.any(values[0]):
                return values[1 if np.all(values[0]) else 3]
            return None if values[1] is None or values[3] is None else np.where(values[0], values[1], values[3])
        if sign == "unknown" or any(one is None for one in values):
            return None
        a, b, are_arrays = values[0], values[-1], any(isinstance(one, np.ndarray) for one in values)
        if sign == "wrap":
            return a if are_arrays and b >= _LARGEST else (a - values[1]) % (b - values[1] + 1) + values[1]
        if sign in ("not", "and", "any"):
            return 1 * ((a == 0) if sign == "not" else (a != 0) & (b != 0) if sign == "and" else (a != 0) | (b != 0))
        if not are_arrays:
            return FOLDS[sign](a, b) if sign != "<<" or b < 64 else None
        if any(isinstance(one, int) and abs(one) >> 62 for one in (a, b)):
            a, b = np.asarray(a, object), np.asarray(b, object)
        if sign in ("/", "%"):
            rest = np.abs(a) % np.abs(b) * np.sign(a)
            return rest if sign == "%" else (a - rest) // b
        return 1 * _ON_ARRAYS[sign](a, b)
