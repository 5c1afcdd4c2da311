"""Arrays and numbers as text. NumPy writes it, and its options are ours too."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions

from .._core.array import Array
from .._printing import plain_text, representation, values_as_text

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "base_repr",
    "binary_repr",
    "format_float_positional",
    "format_float_scientific",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
]


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    formatter: Any = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    sign: str | None = None,
    floatmode: str | None = None,
    suffix: str = "",
    legacy: Any = None,
) -> str:
    """The values in brackets. Only those that are shown are downloaded. None stands for the print option."""
    options = {"formatter": formatter, "sign": sign, "floatmode": floatmode, "suffix": suffix, "legacy": legacy}
    layout = max_line_width, precision, suppress_small, separator, prefix
    return values_as_text(a, *layout, threshold=threshold, edgeitems=edgeitems, **options)


def array_repr(
    arr: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """`repr` of an array, with some options."""
    return (representation if isinstance(arr, Array) else np.array_repr)(arr, max_line_width, precision, suppress_small)


def array_str(
    a: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """`str` of an array, with some options."""
    return (plain_text if isinstance(a, Array) else np.array_str)(a, max_line_width, precision, suppress_small)


def _number(x: Any) -> Any:
    """One of our numbers as NumPy's, whose dtype decides how many digits it has."""
    return x.get()[()] if isinstance(x, Array) else x


def binary_repr(num: Any, width: int | None = None) -> str:
    """An integer's binary digits. With a `width`, a negative one is in two's complement."""
    return np.binary_repr(_number(num), width)


def base_repr(number: Any, base: int = 2, padding: int = 0) -> str:
    """An integer's digits in a base from 2 to 36, after `padding` zeros."""
    return np.base_repr(_number(number), _number(base), padding)


def format_float_positional(
    x: Any,
    precision: int | None = None,
    unique: bool = True,
    fractional: bool = True,
    trim: Any = "k",
    sign: bool = False,
    pad_left: int | None = None,
    pad_right: int | None = None,
    min_digits: int | None = None,
) -> str:
    """A real number without an exponent, by default with the fewest digits that tell it from all others."""
    return np.format_float_positional(
        _number(x), precision, unique, fractional, trim, sign, pad_left, pad_right, min_digits
    )


def format_float_scientific(
    x: Any,
    precision: int | None = None,
    unique: bool = True,
    trim: Any = "k",
    sign: bool = False,
    pad_left: int | None = None,
    exp_digits: int | None = None,
    min_digits: int | None = None,
) -> str:
    """A real number with an exponent, by default with the fewest digits that tell it from all others."""
    return np.format_float_scientific(_number(x), precision, unique, trim, sign, pad_left, exp_digits, min_digits)
