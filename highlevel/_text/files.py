"""Reading source files in whatever encoding they were saved."""

from __future__ import annotations

import codecs
import stat
from pathlib import Path

from .._errors import BuildError

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read(path: Path, limit: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BuildError(f"cannot read {path}: it is not a regular file")
        if status.st_size > limit:
            raise BuildError(f"{path} has {status.st_size} bytes, and the limit is {limit}")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def decode(data: bytes, name: str) -> str:
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    return normalize(text, name)


def normalize(text: str, name: str) -> str:
    """Text with Unix line ends, without the marks that editors leave at either end."""
    text = text.lstrip("\ufeff").rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BuildError(f"{name}:{line}: a NUL character, so this is not source text")
    return text.encode(errors="replace").decode()


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) // 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"
