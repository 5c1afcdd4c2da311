"""What `doctor` can tell of faults that are a driver's own. docs/troubleshooting.md has a row for each."""

from __future__ import annotations

import importlib.util
from collections.abc import Collection, Iterator

from .._driver import quirks
from .._driver.devices import Platform


def advise(platforms: Collection[Platform]) -> Iterator[str]:
    """Notes on one driver. Its trial may pass all the same."""
    for platform in platforms:
        if not platform.devices and quirks.hides_devices(platform):
            yield "rusticl lists only what RUSTICL_ENABLE names: llvmpipe for the processor, or iris or radeonsi."
        if any(map(quirks.was_renamed, platform.devices)) and importlib.util.find_spec("pyopencl"):
            yield 'If PyOpenCL fails here with "unknown target CPU", call highlevel.devices() before it builds.'
