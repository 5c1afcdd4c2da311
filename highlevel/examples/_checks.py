"""Checks of the examples' options."""

from __future__ import annotations

import numbers
import reprlib
from typing import Any

import numpy as np

from .. import _public as hl


def refusal(name: str, wanted: str, value: Any) -> hl.ArgumentError:
    try:
        shown = reprlib.repr(value)
    except ValueError:  # It holds an integer with more digits than Python prints.
        shown = "so large a number"
    return hl.ArgumentError(f"{name} must be {wanted}, not {shown}")


def whole(value: Any, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise refusal(name, f"a whole number from {least} to {most}", value)
    return int(value)


def real(value: Any, name: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value < least or not value <= most:
        raise refusal(name, f"a number from {least:g} to {most:g}", value)
    return float(value)


def several(value: Any, name: str, count: int) -> list[Any]:
    if not (isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.ndim)) or len(value) != count:
        raise refusal(name, f"{count} numbers", value)
    return list(value)


def reals(value: Any, name: str, count: int, least: float, most: float) -> tuple[float, ...]:
    return tuple(real(item, f"each number of {name}", least, most) for item in several(value, name, count))


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise refusal(name, "True or False", value)
    return bool(value)


def choice(value: Any, name: str, *choices: str) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise refusal(name, " or ".join(map(repr, choices)), value)
    return value.lower()
