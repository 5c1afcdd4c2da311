"""The types that numbers may be given."""

from __future__ import annotations

import numbers
from typing import Any

from .._codegen.printer import spell
from .._codegen.types import ELEMENTS, SCALARS, Type, values_of
from .._errors import ArgumentError, show

REALS = ("half", "float", "Real_t", "double")  # from the narrowest to the widest
TYPES = SCALARS | {"mint": Type("mint", "i", 8), "Real_t": Type("Real_t", "f", 8)}
_OF_NUMPY = {f"{kind}{size}": one.name for (kind, size), one in ELEMENTS.items() if kind != "c"} | {"b1": "int"}


def checked(value: Any, type: object) -> tuple[int | float, str | None]:
    """A number as Python's own, and its type. A Python float has none until it is printed."""
    if getattr(value, "shape", None) == () and (own := _OF_NUMPY.get(getattr(value.dtype, "str", "")[1:])):
        value, type = value.item(), own if type is None else type
    if not isinstance(value, numbers.Real):
        hint = "; a name becomes one through variable()" if isinstance(value, str) else ""
        raise ArgumentError(f"{show(value)} is neither an expression nor a real number{hint}")
    if type is not None and not (isinstance(type, str) and type in TYPES):
        raise ArgumentError(f"the type of a literal is one of {', '.join(TYPES)}, not {show(type)}")
    if type in REALS or (type is None and not isinstance(value, numbers.Integral)):
        try:
            real = float(value)
        except OverflowError:
            raise ArgumentError(f"{show(value)} does not fit a double") from None
        spell(real, TYPES[type or "double"])
        return real, type
    for candidate in [type] if type else ["int", "long", "ulong"]:
        if isinstance(value, numbers.Integral) and int(value) in values_of(TYPES[candidate]):
            return int(value), candidate
    raise ArgumentError(f"{show(value)} does not fit {type or 'any integer type'}")
