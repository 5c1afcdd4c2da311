"""How floating-point errors are treated, and what the arrays run on."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import geterr

from .._core.device import choose_context
from .._core.errors import ArrayValueError
from .._core.traits import traits

__all__ = ["errstate", "geterr", "seterr", "show_config"]


def _silent(settings: dict[str, Any]) -> dict[str, Any]:
    if refused := {key: value for key, value in settings.items() if value not in (None, "ignore", "warn")}:
        raise ArrayValueError(
            f"a device reports no floating-point errors, so it cannot do {refused}: test with isfinite"
        )
    return settings


def errstate(**kwargs: Any) -> np.errstate:
    """NumPy's, for the host. A device gives NaN or infinity in silence, so "raise" and the like are refused."""
    return np.errstate(**_silent(kwargs))


def seterr(all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None) -> Any:
    """Like `errstate`, but from now on. It returns the settings as they were."""
    return np.seterr(**_silent({"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}))


def show_config(mode: str = "stdout") -> dict[str, Any] | None:
    """Print the current device, or with "dicts" return that. `highlevel doctor` tells more."""
    if mode not in ("stdout", "dicts"):
        raise ArrayValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    context = choose_context(None)
    facts = {"device": context.device.name, "driver": context.device.platform.version, "doubles": traits(context).fp64}
    if mode == "dicts":
        return facts
    print(*(f"{key}: {value}" for key, value in facts.items()), sep="\n")
    return None
