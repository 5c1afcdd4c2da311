"""The array's operators. Most operations of a loop come through these, so they call as little as they can."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._data.strided import Strided
from ..._streams.scope import deferral
from .dtypes import PLAIN_NUMBERS
from .shapes import ALIGNMENT
from .table import FUNCTIONS
from .tracing import traces
from .traits import Traits

_PLAIN = {*PLAIN_NUMBERS, np.ndarray}
_latest_work = deferral.get


def operators(routines: Any, name: str) -> tuple[Callable[[Any, Any], Any], ...]:
    """The plain, the reflected and the in-place operator of an elementwise function.

    The first two do the start of `quickly` themselves, and find a shortcut by its key. That saves a tenth of a call.
    """
    function = FUNCTIONS[name]

    def plain(a: Any, b: Any, /) -> Any:
        kind = type(b)
        if kind not in _PLAIN and not isinstance(b, Strided):
            return routines.with_other(name, a, b, False)
        if (work := _latest_work()) is not None:
            result = work.add(routines.choose_operation, function, (a, b), None, None, None)
        elif traces:
            result = None
        else:
            context = a._context
            key = (
                (function, None, type(a), a._dtype, a._shape, a._strides, a._offset % ALIGNMENT == 0, kind)
                if kind in _PLAIN
                else (
                    function, None, type(a), a._dtype, a._shape, a._strides, a._offset % ALIGNMENT == 0,
                    b._context is context and kind, b._dtype, b._shape, b._strides, b._offset % ALIGNMENT == 0,
                )
            )  # fmt: skip
            shortcut = context._runtime.part(Traits).plans[key]
            result = shortcut and shortcut(context, None, a, b)
        return routines.apply(function, a, b) if result is None else result

    def reflected(b: Any, a: Any, /) -> Any:
        kind = type(a)
        if kind not in _PLAIN and not isinstance(a, Strided):
            return routines.with_other(name, b, a, True)
        if (work := _latest_work()) is not None:
            result = work.add(routines.choose_operation, function, (a, b), None, None, None)
        elif traces:
            result = None
        else:
            key = function, None, kind, type(b), b._dtype, b._shape, b._strides, b._offset % ALIGNMENT == 0
            shortcut = b._context._runtime.part(Traits).plans[key]
            result = shortcut and shortcut(b._context, None, a, b)
        return routines.apply(function, a, b) if result is None else result

    def in_place(a: Any, b: Any, /) -> Any:
        if a._writable and (type(b) in _PLAIN or isinstance(b, Strided)):
            run = routines.quickly if (work := _latest_work()) is None else work.add
            result = run(routines.choose_operation, function, (a, b), a, None, None)
            return routines.apply(function, a, b, target=a) if result is None else result
        return a._update(name, b)

    return plain, reflected, in_place
