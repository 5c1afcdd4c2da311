"""`vectorize`: NumPy's way to make a ufunc of a Python function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any

from ..._errors import show
from .._core.dtypes import known_dtype
from .._core.errors import ArrayTypeError, ArrayValueError
from .ufunc import ufunc

__all__ = ["vectorize"]


class vectorize(ufunc):
    """A ufunc of a Python function of numbers, which is compiled as a kernel is. `otypes` are its results' dtypes.

    The `excluded` parameters must be given numbers. Without the function, it is a decorator.
    """

    __module__ = "highlevel.array"

    def __new__(cls, pyfunc: Any = None, *more: Any, **options: Any) -> Any:
        return functools.partial(cls, **options) if pyfunc is None and options else super().__new__(cls)

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Collection[str | int] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        from .from_python import PythonArithmetic  # A program with no such function starts sooner without the compiler.

        if not isinstance(pyfunc, FunctionType):
            raise ArrayTypeError(f"vectorize compiles a function that is written in Python, and this is {show(pyfunc)}")
        if signature is not None:
            raise ArrayValueError(
                "vectorize takes no signature, since its function gets numbers: use hl.kernel for rows"
            )
        self._arithmetic = arithmetic = PythonArithmetic(
            pyfunc, None if otypes is None else list(map(known_dtype, otypes))
        )
        self.__name__, self.__doc__, self.identity, self._is_associative = (
            pyfunc.__name__,
            doc or pyfunc.__doc__,
            None,
            False,
        )
        self._parameters, self._excluded = arithmetic.source.signature, set(excluded or ())

    def __call__(self, /, *operands: Any, **options: Any) -> Any:
        """The function's own arguments, by position or by name, and the keywords of any ufunc."""
        names = self._parameters.parameters
        named = {name: options.pop(name) for name in names if name in options}
        try:
            bound = self._parameters.bind(*operands, **named)
        except TypeError as error:
            raise ArrayTypeError(f"{self.__name__} takes ({', '.join(names)}): {error}") from None
        bound.apply_defaults()
        for place, (name, value) in enumerate(bound.arguments.items()):
            has_axes = isinstance(value, (list, tuple)) or getattr(value, "shape", ()) != ()
            if has_axes and {place, name} & self._excluded:
                raise ArrayValueError(
                    f"'{name}' is excluded, and is no number: read it as a global tuple, or use hl.kernel"
                )
        return super().__call__(*bound.arguments.values(), **options)
