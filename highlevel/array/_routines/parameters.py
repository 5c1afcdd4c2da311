"""Arguments such as edges and shares, which may be on the host, where they can be checked without a wait."""

from __future__ import annotations

from typing import Any

from ..._errors import show
from .._core.array import Array
from .._core.checks import refuse_where
from .._core.device import Context
from .._core.errors import ArrayTypeError
from .._core.operands import array_in, first_array, host_array

__all__: list[str] = []


def on_either_side(context: Context, given: Any) -> Any:
    """Our array, or NumPy's for what is on the host."""
    if isinstance(given, Array) or (isinstance(given, (list, tuple)) and first_array(given) is not None):
        return array_in(context, given)
    if (host := host_array(given)).dtype.kind not in "biufc":
        raise ArrayTypeError(f"expected numbers, not {show(given)}")
    return host


def refuse_if(is_bad: Any, error: Exception) -> None:
    """`refuse_where` for an array on either side."""
    if isinstance(is_bad, Array):
        refuse_where(is_bad, error)
    elif is_bad.any():
        raise error
