"""An elementwise function of a user's, in Python."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from ...language._elementwise import ScalarTranslation
from ...language._faults import RAISED
from ...language._inference.values import Typing
from ...language._reading import PythonSource, read_kernel, refusing_depth
from .._core.apply import apply
from .._core.checks import refuse_where
from .._core.device import Context
from .._core.dtypes import FLOAT32, FLOAT64, NUMBERS, DType, OperandType
from .._core.errors import ArrayTypeError
from .._core.graph import Operation
from .._core.operands import as_array
from .._core.table import FUNCTIONS
from .._core.traits import traits


class _Translated:
    """A function's translations, while the globals that they read stay the same."""

    def __init__(self, source: PythonSource, otypes: Sequence[DType | None]) -> None:
        self._source, self._otypes = source, otypes
        self.known: dict[object, ScalarTranslation] = {}
        self.checked, self.unchecked = (
            [_PythonResult(self, at, flag) for at in range(len(otypes))] for flag in (True, False)
        )
        self.failure = _PythonResult(self, None, True)

    def translation(self, types: Sequence[OperandType], fp64: bool) -> ScalarTranslation:
        key = fp64, *[one if isinstance(one, np.dtype) else (one,) for one in types]
        if key not in self.known:
            with refusing_depth(self._source):
                self.known[key] = ScalarTranslation(
                    self._source, types, self._otypes, Typing(fp64, FLOAT64 if fp64 else FLOAT32)
                )
        return self.known[key]


class _PythonResult:
    """One result, or with None the check that fails. Only a plain call looks for that, and so `is_checked`."""

    def __init__(self, translated: _Translated, number: int | None, is_checked: bool) -> None:
        self._translated, self._number, self._is_checked = translated, number, is_checked

    def resolve(self, types: tuple[OperandType, ...], fp64: bool) -> Operation:
        translation = self._translated.translation(types, fp64)
        for check in () if self._is_checked else translation.checks:
            assert check.error
            raise check.line.refusal(
                f"this may raise {check.error.__name__}, which reduce, accumulate and at cannot pass on: "
                "compute with NumPy's types, which wrap, and keep each index in range with %"
            )
        return translation.failure if self._number is None else translation.operations[self._number]


class PythonArithmetic:
    """It is translated for each set of operands' dtypes. `otypes` are those of its results."""

    def __init__(self, function: FunctionType | PythonSource, otypes: Sequence[DType | None] | None = None) -> None:
        self.source = source = function if isinstance(function, PythonSource) else read_kernel(function)
        if not source.signature.parameters:
            raise ArrayTypeError(f"{source.name} has no parameters, so there is nothing to apply it to")
        returned: list[object] = [one.value for one in ast.walk(source.tree) if isinstance(one, ast.Return)] or [
            source.tree.body
        ]
        self.otypes = otypes or [None] * max(len(one.elts) if isinstance(one, ast.Tuple) else 1 for one in returned)
        self.nout, self._translated = len(self.otypes), _Translated(source, self.otypes)

    def arity(self, context: Context) -> int:
        return len(self.source.signature.parameters)

    def on(self, context: Context) -> Sequence[_PythonResult]:
        if any(one.is_stale for one in list(self._translated.known.values())):
            self._translated = _Translated(self.source, self.otypes)
        return self._translated.unchecked

    def verified(self, context: Context, operands: Sequence[Any], options: dict[str, Any]) -> Sequence[_PythonResult]:
        """In place of `on`. Where Python might raise, the function first runs for the sake of its errors alone."""
        if options.get("dtype") is not None:
            raise ArrayTypeError(
                f"the types in {self.source.name} follow from its operands: convert those, or give otypes"
            )
        translated = self._translated
        types = [
            type(x) if type(x) in NUMBERS else x.dtype if hasattr(x, "dtype") else as_array(x).dtype for x in operands
        ]
        if checks := translated.translation(types, traits(context).fp64).checks:
            failed = apply(FUNCTIONS["where"], options.get("where", True), apply(translated.failure, *operands), 0)
            for number, check in enumerate(checks, 1):
                assert check.error
                message = check.message.partition(", whose length")[0].format(value="...")
                refuse_where(failed == number, RAISED[check.error](f"{self.source.name}: {message}\n{check.line}"))
        return translated.checked

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonArithmetic, (self.source, self.otypes)

    def __str__(self) -> str:
        return f"{self.source.name} in {self.source.file}"
