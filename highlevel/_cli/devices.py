"""List the devices, and mark the one that would be used."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from .._contexts.selection import current_device
from .._driver.devices import Device, by_selector
from .._errors import NoDeviceError

_ATTRIBUTES = (
    "name",
    "type",
    "vendor",
    "version",
    "driver_version",
    "compute_units",
    "global_memory_size",
    "local_memory_size",
    "max_allocation_size",
    "max_work_group_size",
    "max_work_item_sizes",
    "supports_double",
    "supports_images",
    "supports_svm",
    "extensions",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list, with each device's limits")


def run(options: argparse.Namespace) -> int:
    current = None
    try:
        current = current_device()
    except NoDeviceError as error:
        print(f"NoDeviceError: {error}", file=sys.stderr)
    found = [_record(selector, device, current) for selector, device in by_selector().items()]
    if options.json:
        print(json.dumps(found, indent=2))
    else:
        for one in found:
            size = f"{one['compute_units']} compute units, {one['global_memory_size'] / 2**30:.1f} GiB"
            print(f"{'*' if one['current'] else ' '} {one['selector']}  {one['name']}")
            print(f"       {one['type']}, {size}, {one['platform']}, {' '.join(one['version'].split()[:2])}")
    return 0 if current else 1


def _record(selector: str, device: Device, current: Device | None) -> dict[str, Any]:
    place = {"selector": selector, "current": device is current, "platform": device.platform.name}
    return place | {name: getattr(device, name) for name in _ATTRIBUTES}
