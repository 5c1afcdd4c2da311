"""The work that NumPy's LAPACK does on the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array, scalar_if_no_axes
from .._core.device import refuse_in_recording
from .._core.dtypes import DOUBLES
from .._core.operands import uploaded
from .._core.traits import traits
from ._stacks import ArrayLinAlgError


def on_host(name: str, failure: str, function: Callable[..., Any], *arrays: Array) -> list[Array]:
    """The results of a function of NumPy's arrays. `failure` is the message if it raises `LinAlgError`."""
    context, sides = arrays[0].device, " by ".join(map(str, arrays[0].shape[-2:]))
    refuse_in_recording(f"{name} for the size {sides}, which NumPy's LAPACK computes,")
    try:
        with np.errstate(all="ignore"):
            results = function(*[x.get() for x in arrays])
    except np.linalg.LinAlgError:
        raise ArrayLinAlgError(failure) from None
    hosts = [np.asarray(one) for one in (results if isinstance(results, tuple) else [results])]
    stand_ins = {} if traits(context).fp64 else DOUBLES
    return [scalar_if_no_axes(uploaded(context, host, stand_ins.get(host.dtype, host.dtype))) for host in hosts]


def finite(host: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """Some of LAPACK's iterations never end on NaN or infinity, and others give wrong numbers."""
    if not np.isfinite(host).all():
        raise np.linalg.LinAlgError
    return host
