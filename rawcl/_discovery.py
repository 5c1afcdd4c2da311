"""Loading the candidate libraries, and keeping the platforms that can work."""

import os
from typing import NamedTuple

from . import _pocl_wheel
from ._candidates import Candidate, candidates
from ._generated import constants as c
from ._generated.objects import CLPlatform
from ._library import Library
from ._platform import Platform
from ._router import Found, devices_of
from ._signals import handlers_preserved


class DriverRecord(NamedTuple):
    library: str
    origin: str
    platforms: tuple[CLPlatform, ...]
    skipped: str | None


def search() -> Found:
    found = Found()
    seen: set[int] = set()
    for candidate in candidates():
        try:
            _try(candidate, found, seen)
        except OSError as error:
            absent = candidate.guessed and str(error).startswith(candidate.library + ": cannot open")
            if not absent and not (candidate.guessed and isinstance(error, FileNotFoundError)):
                reason = f"{error}. Reinstall that driver, or remove it from {candidate.origin}."
                found.records.append(DriverRecord(candidate.library, candidate.origin, (), reason))
    return found


def _try(candidate: Candidate, found: Found, seen: set[int]) -> None:
    if candidate.problem:
        found.records.append(DriverRecord(candidate.library, candidate.origin, (), candidate.problem))
        return
    with handlers_preserved():
        library = Library.open(candidate.library)
        code, addresses = library.list_platforms()
        found.libraries.append(library)
        if not addresses and (library.is_icd or not candidate.guessed):
            reason = f"it lists no platform (code {code}). Check that its device is present and may be used."
            found.records.append(DriverRecord(candidate.library, candidate.origin, (), reason))
        for address in addresses:
            if address not in seen:
                seen.add(address)
                _record(found, Platform(address, library), candidate.origin)


def _record(found: Found, platform: Platform, origin: str) -> None:
    """Add a platform, to its driver's record if it has one already."""
    if problem := prepare(platform):
        found.records.append(DriverRecord(platform.file, origin, (), problem))
        return
    found.platforms.append(platform)
    handles: tuple[CLPlatform, ...] = (CLPlatform(platform.address),)
    if found.records and found.records[-1][:2] == (platform.file, origin):
        handles = found.records.pop().platforms + handles
    found.records.append(DriverRecord(platform.file, origin, handles, None))


def prepare(platform: Platform) -> str | None:
    """Get a platform ready for use. Returns the reason, if it cannot be used."""
    if not os.path.basename(platform.file).startswith("libpocl"):
        return None
    if platform.is_pocl_wheel and (problem := _pocl_wheel.missing_tools() or _pocl_wheel.provide_cache()):
        return problem
    # PoCL takes over signals when it first lists its devices: have that happen now, while they are guarded.
    devices = devices_of(platform, c.CL_DEVICE_TYPE_ALL)
    if platform.is_pocl_wheel:
        for device in devices:
            _pocl_wheel.name_unknown_processor(platform.file, device)
    return None
