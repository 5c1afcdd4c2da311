"""Loading the candidate libraries, and keeping the platforms that can work."""

from typing import NamedTuple

from .._faults import pocl, pocl_linker, pocl_wheel
from .._faults.pocl_workers import large_stacks, limit_heaps
from .._faults.signals import handlers_preserved, keep_division_handler
from .._generated.objects import CLPlatform
from .candidates import Candidate, candidates
from .library import Library
from .platform import Platform
from .router import Found


class DriverRecord(NamedTuple):
    library: str
    origin: str
    platforms: tuple[CLPlatform, ...]
    skipped: str | None


def search() -> Found:
    found = Found([], [], [])
    seen: set[int] = set()
    for candidate in candidates():
        try:
            _try(candidate, found, seen)
        except OSError as raised:
            # In a frozen program, PyInstaller puts an error of its own before the true one.
            error = raised.__cause__ or raised
            absent = isinstance(error, FileNotFoundError) or str(error).startswith(f"{candidate.library}: cannot open")
            if not (candidate.guessed and absent):
                reason = f"{error}. Reinstall that driver, or correct what names it ({candidate.origin})."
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
    if not pocl.is_pocl(platform.file):
        return None
    pocl.drop_empty_settings()
    pocl.keep_values_across_barriers(platform.version_text)
    keep_division_handler()
    if problem := pocl.provide_cache():
        return problem
    # PoCL takes over signals when it first lists its devices: have that happen now, while they are guarded.
    limit_heaps()
    with large_stacks():  # It starts its workers then too.
        devices = platform.devices()
    if not devices:
        return "PoCL lists no device. Check POCL_DEVICES, and run with POCL_DEBUG=err,warn to see its reason."
    if platform.is_pocl_wheel:
        problems = [pocl_wheel.name_processor(device) for device in devices]
        return next(filter(None, problems), None) or pocl_linker.provide(devices, pocl.cache_folder())
    return None
