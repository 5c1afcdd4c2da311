"""What `doctor` can tell of faults that are a driver's own. docs/troubleshooting.md has a row for each."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Collection, Iterator

from .. import _public as hl


def advise(platforms: Collection[hl.Platform]) -> Iterator[str]:
    """Notes on one driver. Its trial may pass all the same."""
    for platform in platforms:
        if platform.name == "rusticl" and not platform.devices and not os.environ.get("RUSTICL_ENABLE"):
            yield "rusticl lists only what RUSTICL_ENABLE names: llvmpipe for the processor, or iris or radeonsi."
        if platform.name == "Portable Computing Language":
            yield from _about_pocl(platform.devices)


def _about_pocl(devices: Collection[hl.Device]) -> Iterator[str]:
    # These are the names that rawcl gives to a processor that the wheel does not know.
    renamed = any(one.driver_version == "3.0-rc2" and one.version.endswith(("-skx", "-haswell")) for one in devices)
    if renamed and importlib.util.find_spec("pyopencl"):
        yield 'If PyOpenCL fails here with "unknown target CPU", call highlevel.devices() before it builds.'
