"""Binaries on disk, in a folder of PoCL's cache. Whatever goes wrong here only means that a source is built again."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress

# A key may be in one of a few places, where it replaces the oldest. That bounds the size with no list to keep or sweep.
PLACES, LARGEST_BYTES = 4096, 256 << 10
_CHOICES = 4
_DIGEST_BYTES = 32
_ABANDONED_SECONDS = 60  # A draft of this age is that of a process that was killed.


def folder() -> str | None:
    """It is made at need. None if PoCL's cache is switched off, or if this is not the user's alone to write to."""
    if not os.environ.get("POCL_KERNEL_CACHE", "1").startswith("1"):
        return None
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = os.path.join(os.environ.get("POCL_CACHE_DIR") or os.path.join(home, "pocl", "kcache"), "highlevel-binaries")
    with suppress(OSError):
        os.mkdir(path, 0o700)
    with suppress(OSError):
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return path
    return None


def load(folder: str, key: bytes) -> bytes | None:
    """A file has a digest of its key, one of its binary, and that binary."""
    name = _digest(key)
    for place in _places(folder, name):
        with suppress(OSError), open(place, "rb") as file:
            if file.read(_DIGEST_BYTES) == name:
                digest, binary = file.read(_DIGEST_BYTES), file.read(LARGEST_BYTES)
                return binary if digest == _digest(name + binary) else None
    return None


def save(folder: str, key: bytes, binary: bytes) -> None:
    if len(binary) > LARGEST_BYTES:
        return
    name = _digest(key)
    place = min(_places(folder, name), key=lambda place: _worth(place, name))
    draft = f"{place}.new"  # One name, so that processes that are killed here leave no heap of drafts.
    with suppress(OSError):
        if abs(time.time() - os.stat(draft).st_mtime) > _ABANDONED_SECONDS:
            os.unlink(draft)
    with suppress(OSError):  # Another process may be writing that draft.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(name + _digest(name + binary) + binary)
        os.replace(draft, place)


def _places(folder: str, name: bytes) -> list[str]:
    numbers = (int.from_bytes(name[4 * choice : 4 * choice + 4], "little") for choice in range(_CHOICES))
    return [os.path.join(folder, str(number % PLACES)) for number in numbers]


def _worth(place: str, name: bytes) -> float:
    """Least for this key's own entry, which has just failed. Then comes an empty place, and then the oldest entry."""
    with suppress(OSError), open(place, "rb") as file:
        return -1 if file.read(_DIGEST_BYTES) == name else os.fstat(file.fileno()).st_mtime
    return 0


def _digest(data: bytes) -> bytes:
    import hashlib  # It loads a large library, which a program without arrays does not need.

    return hashlib.sha256(data).digest()
