"""`numpy.testing`, whose assertions here download the arrays that they are given."""

from __future__ import annotations

import functools
from typing import Any

import numpy.testing

from ._core.array import Array, Scalar


def _on_the_host(x: Any) -> Any:
    if isinstance(x, Array):
        return x.get()[()] if isinstance(x, Scalar) else x.get()
    if type(x) is dict:
        return {key: _on_the_host(value) for key, value in x.items()}
    return type(x)(map(_on_the_host, x)) if type(x) in (list, tuple) else x


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    found = getattr(numpy.testing, name)
    if not name.startswith("assert_") or name.startswith(("assert_raises", "assert_warns", "assert_no_")):
        return found  # These call a function, which should get the arrays as they are.
    return functools.wraps(found)(
        lambda *arguments, **options: found(*_on_the_host(arguments), **_on_the_host(options))
    )
