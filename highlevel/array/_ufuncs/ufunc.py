"""`ufunc`: an elementwise operation, which is one of NumPy's or a user's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._errors import show
from ..._source.source import read_source
from ..._values.hints import Defines, SourceLike, TypeLike
from .._core.apply import apply, refuse_overrides
from .._core.array import Array, Axes, context_of
from .._core.assign import check_out, converted, delivered
from .._core.checks import refuse_where
from .._core.device import Context
from .._core.dtypes import INT64, NUMBERS, UINT64, DType, as_dtype, as_number, computed_as, promote
from .._core.errors import ArrayIndexError, ArrayTypeError, ArrayValueError, Overridden
from .._core.operands import array_in, as_array, as_arrays, as_indices, overrides
from .._core.shapes import as_axes
from .._core.splitting import operand_pair
from .._core.table import FUNCTIONS, Elementwise, drops_imaginary
from .._core.views import stretched
from . import folding
from .at import update_at
from .calling import as_mask, call, resolved
from .from_source import SourceFunction

_WIDENED = {"b": INT64, "i": INT64, "u": UINT64}


class Arithmetic(Protocol):
    """What a ufunc computes."""

    def on(self, context: Context) -> Sequence[Elementwise]:
        """A function for each result."""

    def verified(self, context: Context, operands: Sequence[Any], options: dict[str, Any]) -> Sequence[Elementwise]:
        """The same for one call, after raising any error that the operands' values lead to."""

    def arity(self, context: Context) -> int: ...

    @property
    def nout(self) -> int: ...


class _OfNumPy(NamedTuple):
    functions: tuple[Elementwise, ...]
    operands: int

    def on(self, context: Context) -> Sequence[Elementwise]:
        return self.functions

    def verified(self, context: Context, operands: Sequence[Any], options: dict[str, Any]) -> Sequence[Elementwise]:
        return self.functions

    def arity(self, context: Context) -> int:
        return self.operands

    @property
    def nout(self) -> int:
        return len(self.functions)


class ufunc:
    """An elementwise operation. `ufunc(source)` makes one of a function of numbers: in Python, or the last in a C text.

    `identity` is what `reduce` gives for no elements. With `associative`, `reduce` and `accumulate` may regroup the
    elements, and so run in parallel. `source` and `defines` are as for `highlevel.load`.
    """

    __module__ = "highlevel.array"
    _plain: Any = None  # NumPy's operations with one result have its function here, and `_arity` its operands.
    _arity = -1

    def __init__(
        self,
        source: SourceLike | Callable[..., Any],
        name: str | None = None,
        *,
        identity: Any = None,
        defines: Defines = None,
        associative: bool = False,
    ) -> None:
        if not isinstance(name, (str, type(None))):
            raise ArrayTypeError(f"name must be that of a function in the source, not {show(name)}")
        if not isinstance(identity, (*NUMBERS, np.number, np.bool_, type(None))):
            raise ArrayTypeError(f"identity must be a number or None, not {show(identity)}")
        self._arithmetic: Arithmetic
        if isinstance(source, FunctionType):
            from .from_python import PythonArithmetic  # Other programs start sooner without the compiler.

            if name or defines:
                raise ArrayTypeError(f"name and defines are for OpenCL C, and {source.__name__} is a Python function")
            self._arithmetic, name = PythonArithmetic(source), source.__name__
        elif isinstance((read := read_source(source, defines, (), (), None)).given, bytes):
            raise ArrayTypeError("a ufunc needs source text, since it becomes part of other kernels")
        else:
            self._arithmetic = SourceFunction(read, name)
        self.__name__, self.identity, self._is_associative = name or "ufunc", identity, bool(associative)

    @property
    def nin(self) -> int:
        """The number of operands."""
        return self._arithmetic.arity(context_of(())) if self._arity < 0 else self._arity

    @property
    def nout(self) -> int:
        """The number of results."""
        return self._arithmetic.nout

    @property
    def nargs(self) -> int:
        """The number of operands and results."""
        return self.nin + self.nout

    signature = None

    def __call__(self, /, *operands: Any, **options: Any) -> Array:
        """The operands, and then perhaps `out`. The keywords are `out`, `where`, `casting`, `order` and `dtype`."""
        try:
            if not options and len(operands) == self._arity and self._plain is not None:
                return apply(self._plain, *operands)
            if len(options) == 1 and type(options.get("out")) is Array and len(operands) == self._arity and self._plain:
                return apply(self._plain, *operands, target=options["out"])
            return self._call(operands, dict(options))  # type: ignore[no-any-return]
        except Overridden:
            if not isinstance(self._arithmetic, _OfNumPy):
                raise
            return getattr(np, self.__name__)(*operands, **options)  # type: ignore[no-any-return]

    def _call(self, given: tuple[Any, ...], options: dict[str, Any]) -> Any:
        out = options.pop("out", None)
        outs = out if isinstance(out, tuple) else () if out is None else (out,)
        refuse_overrides([*given, *outs, options.get("where")])
        context = context_of([*given, *outs, options.get("where")])
        functions, count = self._arithmetic.on(context), self._arithmetic.arity(context)
        if not count <= len(given) <= count + len(functions) * (not outs):
            raise ArrayTypeError(f"{self.__name__} takes {count} operands, and then perhaps out, not {len(given)}")
        if outs and len(outs) != len(functions):
            kind = ArrayValueError if isinstance(out, tuple) else ArrayTypeError
            raise kind(f"out must be a tuple with an array for each of the {len(functions)} results of {self.__name__}")
        if outs and outs[0] is Ellipsis:  # It asks for arrays in place of scalars.
            result = self._call(given, options)
            return tuple(one[...] for one in result) if isinstance(result, tuple) else result[...]
        operands, outs = given[:count], (*outs, *given[count:], *[None] * len(functions))[: len(functions)]
        functions = self._arithmetic.verified(context, operands, options)
        if len(functions) == 1 and not options:
            return apply(functions[0], *operands, target=None if outs[0] is None else check_out(outs[0]))
        results = call(functions, operands, outs, context, **options)
        return results[0] if len(results) == 1 else tuple(results)

    def _defers(self, *given: Any) -> bool:
        """Whether another library's array is among these. NumPy's own ufunc then gives the call to that."""
        if not isinstance(self._arithmetic, _OfNumPy):
            refuse_overrides(given)
        return any(overrides(x, "__array_ufunc__") for x in given)

    def _folding(self, x: Array, dtype: Any, out: Any, label: str) -> folding.Folding:
        context, is_numpys = x._context, isinstance(self._arithmetic, _OfNumPy)
        function, *others = self._arithmetic.on(context)
        if others or self._arithmetic.arity(context) != 2:
            raise ArrayValueError(f"{label} needs a function of two operands with one result")
        wanted: DType | None = None if dtype is None else as_dtype(dtype, context)
        given = x._dtype if wanted is None else wanted
        if wanted is None and is_numpys:
            widens = self.__name__ in ("add", "multiply")
            if out is not None:
                given = promote(context, given, check_out(out)._dtype)
            elif widens:
                given = _WIDENED.get(given.kind, given)
        operation = resolved(function, (given, given), wanted, context)
        if operation.inputs != (result := operation.dtype, result):
            raise ArrayTypeError(
                f"{label} needs a function of two values of its result's type, and {operation.name} "
                f"makes {result} of {', '.join(map(str, operation.inputs))}"
            )
        if self._is_associative:  # Halves are rounded once, at the end.
            operation = resolved(function, (computed_as(result),) * 2, None, context)
        identity = self.identity
        if identity is not None:
            is_all_bits = is_numpys and identity == -1 and result.kind == "u"
            identity = np.iinfo(result).max if is_all_bits else as_number(identity, result)
        return folding.Folding(
            operation, result, identity, self._is_associative, self._is_associative and is_numpys, label
        )

    def reduce(
        self,
        array: Any,
        /,
        axis: Axes = 0,
        dtype: TypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """Combine the elements along some axes, in their order. None is all axes."""
        if (type(array) is not Array or out is not None or where is not True) and self._defers(
            array, _only(out), where
        ):
            options = {"initial": initial} if initial is not None else {}
            options |= {"where": where} if where is not True else {}
            return getattr(np, self.__name__).reduce(array, axis, dtype, _only(out), keepdims, **options)  # type: ignore[no-any-return]
        return reduced(self, f"{self.__name__}.reduce", array, axis, dtype, out, keepdims, initial, where)

    def accumulate(
        self, array: Any, /, axis: int = 0, dtype: TypeLike | None = None, out: Array | None = None
    ) -> Array:
        """Each element combined with all before it along an axis."""
        if self._defers(array, _only(out)):
            return getattr(np, self.__name__).accumulate(array, axis, dtype, _only(out))  # type: ignore[no-any-return]
        return accumulated(self, f"{self.__name__}.accumulate", array, axis, dtype, out)

    def reduceat(
        self, array: Any, /, indices: Any, axis: int = 0, dtype: TypeLike | None = None, out: Array | None = None
    ) -> Array:
        """Combine the elements from each index to the next. Where that is not larger, it gives the one element."""
        if self._defers(array, indices, _only(out)):
            return getattr(np, self.__name__).reduceat(array, indices, axis, dtype, _only(out))  # type: ignore[no-any-return]
        x, indices = as_indices(array, indices, "reduceat")
        if indices.ndim != 1:
            raise ArrayValueError(f"the indices of reduceat must have one axis, not shape {indices.shape}")
        axis, how = _only_axis(x, axis, "reduceat"), self._folding(x, dtype, out, f"{self.__name__}.reduceat")
        indices, length = converted(indices, INT64), x._shape[axis]
        refuse_where(
            (indices < 0) | (indices >= length), ArrayIndexError(f"an index of reduceat is not in [0, {length})")
        )
        return delivered(folding.reduceat(how, _narrowed(x, how.dtype), indices, axis), _only(out), "unsafe")

    def outer(self, A: Any, B: Any, /, **options: Any) -> Any:
        """The operation on each pair of an element of A and one of B."""
        out = options.get("out")
        if self._defers(A, B, *(out if isinstance(out, tuple) else [out]), options.get("where")):
            return getattr(np, self.__name__).outer(A, B, **options)
        if self.nin != 2:
            raise ArrayValueError(f"{self.__name__}.outer needs a function of two operands")
        context = context_of([A, B])
        a, b = (x if isinstance(x, np.ndarray) else array_in(context, x) for x in operand_pair(context, A, B))
        return self(a[(..., *(None,) * b.ndim)] if a.ndim else a, b, **options)

    def at(self, a: Array, indices: Any, b: Any = None, /) -> None:
        """Like `a[indices] = f(a[indices], b)`, but an index that repeats counts each time, in its order."""
        given = [] if b is None else [b]
        if self._defers(a, indices, b):
            return getattr(np, self.__name__).at(a, indices, *given)  # type: ignore[no-any-return]
        context = check_out(a)._context
        function, *others = self._arithmetic.on(context)
        if others or self._arithmetic.arity(context) != 1 + len(given):
            raise ArrayValueError(f"{self.__name__}.at needs a function with one result, and a value for each operand")
        if type(b) in NUMBERS and not isinstance(self._arithmetic, _OfNumPy):
            given = [function.resolve((a._dtype, type(b)), True).inputs[1].type(b)]
        values = as_arrays(a, *given)[1:]
        update_at(resolved(function, tuple(x._dtype for x in (a, *values)), None, context), a, indices, values)

    def __reduce__(self) -> Any:
        return self.__name__ if isinstance(self._arithmetic, _OfNumPy) else super().__reduce__()

    def __repr__(self) -> str:
        return f"<ufunc {repr(self.__name__) if isinstance(self._arithmetic, _OfNumPy) else self._arithmetic}>"


def numpys(name: str, arity: int, summary: str, *rows: str, identity: Any = None, associative: bool = False) -> ufunc:
    """One of NumPy's ufuncs. The rows of `_codegen.operations` for its results are by default that of its name."""
    made, functions = object.__new__(ufunc), tuple(FUNCTIONS[row] for row in rows or [name])
    made._arithmetic, made._arity, made._plain = (
        _OfNumPy(functions, arity),
        arity,
        functions[0] if len(functions) == 1 else None,
    )
    made.__name__, made.__doc__, made.identity, made._is_associative = name, summary, identity, associative
    return made


def reduced(
    function: ufunc,
    label: str,
    a: Any,
    axis: Axes,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """`function.reduce`, under the name that errors and profiles give it."""
    x, out = as_array(a), _only(out)
    axes = () if not x._shape and axis in (0, -1) else as_axes(axis, len(x._shape))
    how = function._folding(x, dtype, out, label)
    if len(axes) > 1 and not how.is_associative and isinstance(function._arithmetic, _OfNumPy):
        raise ArrayValueError(f"{label} depends on the order of the elements, so it takes only one axis")
    if (
        initial is not None
        and not isinstance(initial, (*NUMBERS, np.generic))
        and (initial := as_arrays(x, initial)[1]).ndim
    ):
        raise ArrayValueError(f"initial must be one number, not of shape {initial.shape}")
    mask = None if (mask := as_mask(where, x._context)) is None else stretched(mask, x._shape)
    return delivered(folding.reduce(how, _narrowed(x, how.dtype), axes, bool(keepdims), initial, mask), out, "unsafe")


def accumulated(function: ufunc, label: str, a: Any, axis: Any, dtype: Any, out: Any) -> Array:
    x, out = as_array(a), _only(out)
    axis, how = _only_axis(x, axis, label), function._folding(x, dtype, out, label)
    return delivered(folding.accumulate(how, _narrowed(x, how.dtype), axis), out, "unsafe")


def _narrowed(x: Array, dtype: DType) -> Array:
    """The kernels convert as they read, but for a result in halves they compute in floats, and they cannot warn."""
    return x if computed_as(dtype) == dtype and not drops_imaginary(x._dtype, dtype) else converted(x, dtype)


def _only(out: Any) -> Any:
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out


def _only_axis(x: Array, axis: Any, label: str) -> int:
    if not x.ndim:
        raise ArrayTypeError(f"{label} needs an array with an axis")
    if len(axes := as_axes(axis, x.ndim)) != 1:
        raise ArrayValueError(f"{label} takes exactly one axis, not {show(axis)} of shape {x.shape}")
    return axes[0]
