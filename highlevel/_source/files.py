"""Finding and reading source files, on disk or among a package's resources."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path
from typing import Protocol, runtime_checkable

from .._errors import BuildError

_UNPAIRED = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # halves of characters; those between stand for stray bytes


@runtime_checkable
class Location(Protocol):
    """A file or a folder: a `Path`, or what `importlib.resources` gives, which may lie inside a zip file."""

    def joinpath(self, name: str, /) -> Location: ...
    def is_file(self) -> bool: ...
    def read_bytes(self) -> bytes: ...


def location(value: object) -> Location | None:
    if isinstance(value, (str, os.PathLike)):
        return Path(value)
    return value if isinstance(value, Location) else None


def folder_of(place: Location) -> Location | None:
    return getattr(place, "parent", None)  # Paths on disk and in zip files have one; other resources need not.


def find(folder: Location, name: str) -> Location | None:
    """The file of that name in a folder, if there is one."""
    if isinstance(folder, Path):
        return folder / name if os.path.isfile(folder / name) else None
    place: Location | None = folder
    for part in name.split("/"):  # A zip file knows neither "." nor "..".
        if place is not None and part != ".":
            place = folder_of(place) if part == ".." else place.joinpath(part)
    return place if place is not None and place.is_file() else None


def identity(file: Location) -> str:
    """The same for every way to name one file."""
    return os.path.realpath(str(file))


def read(file: Location, limit: int) -> bytes:
    try:
        if isinstance(file, Path):
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise BuildError(f"cannot read {file}: it is not a regular file")
            _check_size(file, status.st_size, limit)
        elif not file.is_file():
            raise BuildError(f"cannot read {file}: the package has no such file")
        data = file.read_bytes()
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    _check_size(file, len(data), limit)
    return data


def _check_size(file: Location, size: int, limit: int) -> None:
    if size > limit:
        raise BuildError(f"{file} has {size} bytes, and the limit is {limit}")


def decode(data: bytes, name: str) -> str:
    """A byte that is not of the file's encoding reaches the compiler as it is."""
    import json  # A program whose sources are all text need not wait for this at its start.

    try:
        return normalize(data.decode(json.detect_encoding(data), "surrogateescape"), name)
    except UnicodeDecodeError as error:
        raise BuildError(f"{name} is not source text: {error}") from None


def normalize(text: str, name: str) -> str:
    """Text with Unix line ends, without the marks that editors leave at either end."""
    text = text.lstrip("\ufeff").rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BuildError(f"{name}:{line}: a NUL character, so this is not source text")
    return _UNPAIRED.sub("?", text)
