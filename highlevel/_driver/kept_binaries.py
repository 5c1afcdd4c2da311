"""Binaries on disk, in a folder of PoCL's cache. Whatever goes wrong here only means that a source is built again."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

# A key has one place, and takes it from any other key. That bounds the size with no list to keep and none to sweep.
PLACES, LARGEST_BYTES = 4096, 256 << 10
_DIGEST_BYTES = 32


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
    """A file starts with a digest of its key and its binary, which shows both another's entry and a damaged one."""
    with suppress(OSError), open(_place(folder, key), "rb") as file:
        digest, binary = file.read(_DIGEST_BYTES), file.read(LARGEST_BYTES)
        return binary if digest == _digest(key + binary) else None
    return None


def save(folder: str, key: bytes, binary: bytes) -> None:
    if len(binary) > LARGEST_BYTES:
        return
    place = _place(folder, key)
    draft = f"{place}.new"  # One name, so that processes that are killed here leave no heap of drafts.
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_digest(key + binary) + binary)
        os.replace(draft, place)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)


def _place(folder: str, key: bytes) -> str:
    return os.path.join(folder, str(int.from_bytes(_digest(key), "little") % PLACES))


def _digest(data: bytes) -> bytes:
    import hashlib  # It loads a large library, which a program without arrays does not need.

    return hashlib.sha256(data).digest()
