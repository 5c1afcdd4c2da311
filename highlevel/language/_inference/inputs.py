"""What comes into a kernel: its arguments, and the globals, closure variables and attributes that it reads.

The *form* of such a value is all that a build depends on. Its numbers and arrays are its *leaves*, which a launch gets.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..._data.memory import Memory
from ..._data.strided import Strided
from ..._errors import show
from ...array._core.dtypes import NUMBERS, DType, known_dtype
from .._faults import Refused
from .._reading import ABSENT, contents_of
from .._tree import Expr, Storage
from .values import Known, Numeric, literal
from .windows import whole
from .writer import Writer

Shaped = (np.ndarray, Strided, Memory)
_SCALARS = (*NUMBERS, np.number, np.bool_)
_WHOLE = (int, np.integer, np.bool_)


class ByIdentity:
    """It makes any object part of a form."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def form_in(value: Any, leaves: list[Any], fixed: tuple[type, ...] = ()) -> tuple[Any, ...]:
    """It adds the value's leaves. Numbers of the `fixed` types are no leaves, but part of the form."""
    if isinstance(value, Shaped):
        leaves.append(value)
        return "array", value.dtype, len(value.shape)  # type: ignore[union-attr]
    if isinstance(value, _SCALARS) and not isinstance(value, fixed):
        leaves.append(value)
        return "number", type(value)
    if isinstance(value, (*_SCALARS, str, np.dtype)):
        return "constant", type(value), repr(value), value if value == value else None
    if isinstance(value, tuple):
        return "tuple", type(value), *[form_in(item, leaves, fixed) for item in value]
    return "known", ByIdentity(value)


class Capture(NamedTuple):
    """A name outside the function. Each call reads it again."""

    holder: Any
    name: str
    how: str  # "global", "cell" or "attribute"
    fixed: tuple[type, ...]
    form: tuple[Any, ...] = ()

    def read(self) -> Any:
        if self.how == "global":
            return self.holder.get(self.name, ABSENT)
        return contents_of(self.holder) if self.how == "cell" else getattr(self.holder, self.name, ABSENT)

    @property
    def key(self) -> tuple[int, str]:
        return id(self.holder), self.name


class KernelInputs:
    """Those of one translation.

    An integer from outside is a constant, since it may be an array's shape, unless it is known to be `changing`.
    """

    def __init__(self, changing: Collection[tuple[int, str]] = (), has_leaves: bool = True) -> None:
        self._changing, self._has_leaves = changing, has_leaves
        self.leaves: list[Storage | tuple[str, DType]] = []  # A number has its name and its dtype.
        self.captures: list[Capture] = []
        self._defaults: dict[object, dict[str, Any]] = {}
        self._captured: dict[tuple[int, str], Any] = {}

    def captured(self, out: Writer, holder: Any, name: str, how: str) -> Any:
        capture = Capture(holder, name, how, _WHOLE if self._has_leaves else _SCALARS)
        if capture.key not in self._captured:
            capture = capture._replace(fixed=()) if capture.key in self._changing else capture
            value = capture.read()
            self._captured[capture.key] = self.value(out, name, value, capture.fixed)
            self.captures.append(capture._replace(form=form_in(value, [], capture.fixed)))
        return self._captured[capture.key]

    def default(self, out: Writer, function: Any, name: str, value: Any) -> Any:
        """That of a helper's parameter."""
        return self.captured(
            out, self._defaults.setdefault((function.tree, name, id(value)), {name: value}), name, "global"
        )

    def value(self, out: Writer, name: str, value: Any, fixed: tuple[type, ...] = ()) -> Any:
        """What stands for it. Its leaves are numbered as `form_in` lists them."""
        if isinstance(value, Shaped):
            if not self._has_leaves:
                raise Refused(f"'{name}' is an array, and a ufunc gets only its operands: use a tuple, or hl.kernel")
            dtype, rank = form_in(value, [])[1:]
            storage = Storage(name, _element_dtype(out, name, dtype), rank, number=len(self.leaves))
            self.leaves.append(storage)
            return whole(storage, dtype)
        if isinstance(value, _SCALARS):
            number = literal(value, out.typing)
            dtype = number.dtype if number.is_weak else _element_dtype(out, name, number.dtype)
            if isinstance(value, fixed):
                return number
            self.leaves.append((name, dtype))
            return Numeric(Expr("input", dtype, detail=("number", len(self.leaves) - 1)), number.is_weak)
        if isinstance(value, tuple):
            return tuple.__new__(type(value), [self.value(out, name, item, fixed) for item in value])
        if isinstance(value, (list, dict, set)):
            advice = "use a tuple or an array" if isinstance(value, list) else "look values up in an array"
            raise Refused(f"'{name}' is the {type(value).__name__} {show(value)}, which a kernel cannot have: {advice}")
        return Known(value)


def native(dtype: DType) -> DType:
    """As a kernel has it. Fields keep their places."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def _element_dtype(out: Writer, name: str, dtype: DType) -> DType:
    if dtype.names is not None:
        for field in dtype.names:
            _element_dtype(out, f"{name}.{field}", dtype[field].base)
        return native(dtype)
    try:
        return out.available(known_dtype(dtype))
    except TypeError:
        raise Refused(f"'{name}' has the dtype {dtype}, and a kernel takes numbers and records of them") from None
