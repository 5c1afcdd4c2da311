"""Samplers: how a kernel reads between and beyond an image's pixels."""

from __future__ import annotations

from dataclasses import dataclass

from rawcl import CL, c

from .._errors import ArgumentError, show
from .._runtime.context import Context
from .._runtime.driver import checked
from .._runtime.ownership import Owned, own

_MODES = {
    "addressing": {
        "none": c.CL_ADDRESS_NONE,
        "clamp_to_edge": c.CL_ADDRESS_CLAMP_TO_EDGE,
        "clamp": c.CL_ADDRESS_CLAMP,
        "repeat": c.CL_ADDRESS_REPEAT,
        "mirrored_repeat": c.CL_ADDRESS_MIRRORED_REPEAT,
    },
    "filter": {"nearest": c.CL_FILTER_NEAREST, "linear": c.CL_FILTER_LINEAR},
}


@dataclass(frozen=True)
class Sampler:
    """The value for a `sampler_t` parameter, on any device.

    `normalized` coordinates run from 0 to 1. `addressing` is "clamp_to_edge", "clamp", "repeat", "mirrored_repeat" or
    "none", and `filter` is "nearest" or "linear". The members of rawcl's enums do as well.
    """

    normalized: bool = False
    addressing: str = "clamp_to_edge"
    filter: str = "nearest"

    def __post_init__(self) -> None:
        if self.normalized not in (True, False):
            raise ArgumentError(f"a sampler's normalized is True or False, not {show(self.normalized)}")
        for field, modes in _MODES.items():
            given = getattr(self, field)
            names = [name for name, code in modes.items() if isinstance(given, (str, int)) and given in (name, code)]
            if not names:
                raise ArgumentError(f"a sampler's {field} is one of {', '.join(modes)}, not {show(given)}")
            object.__setattr__(self, field, names[0])
        if self.addressing.endswith("repeat") and not self.normalized:
            raise ArgumentError(f"OpenCL has {self.addressing} only for normalized coordinates: add normalized=True")

    def _in(self, context: Context) -> Owned:
        """The sampler's object in a context. The caller holds the lock of its queue."""
        if self not in context._kept:
            owner = context._queue.context
            modes = _MODES["addressing"][self.addressing], _MODES["filter"][self.filter]
            created = checked(CL.CreateSampler(owner.handle, bool(self.normalized), *modes), "creating a sampler")
            context._kept[self] = own(created, "clReleaseSampler", owner)
        return context._kept[self]
