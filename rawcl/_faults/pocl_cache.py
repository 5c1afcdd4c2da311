"""Deleting damaged files from PoCL's cache before PoCL reads them, so that it makes them anew.

A full disk or a power cut leaves files that are empty or cut short, and PoCL then aborts in every run that needs one.
A cache can be large, so a build looks only at its own program's folder. PoCL reads the bitcode there during the build,
and names the folder by a hash that only it can compute. So a note in the cache gives each source's folder.
"""

import ctypes
import os
import re
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

from .._core.native import WORD, is_truncated_library
from .pocl import cache_folder

_NOTES = "rawcl-sources"
_FOLDER = re.compile(rb"[A-P]{2}/[A-P]{36,38}")
_PROGRAM_WORDS = 96  # The pointer to the folder's name is among these first words of a program's struct.
_STRING_TABLE = 23  # the block that LLVM's bitcode has at or near its end


def build(program: int, source: bytes, call: Callable[[], int]) -> int:
    """Make a call that builds a program. `source` is all that tells this build from others."""
    if sys.platform == "win32":
        return call()
    import zlib

    cache = cache_folder()
    note = os.path.join(cache, _NOTES, f"{zlib.crc32(source):08x}{zlib.adler32(source):08x}")
    noted = ""
    with suppress(OSError):
        noted = _before(cache, note)
    code = call()
    with suppress(OSError):
        _after(cache, note, noted, _folder_of(program))
    return code


def before_unpacking(binary: memoryview) -> None:
    """PoCL unpacks a binary into the folder that it names, and keeps the files that are there already."""
    head = binary.tobytes()[:128]
    if sys.platform != "win32" and head.startswith(b"poclbin") and (folder := _FOLDER.search(head)):
        _clean(os.path.join(cache_folder(), folder[0].decode()))


def _before(cache: str, note: str) -> str:
    """Returns what the note says now: the program's folder, or until a first build returns, its process."""
    try:
        with open(note, encoding="ascii", errors="replace") as file:
            noted = file.read(64)
    except FileNotFoundError:
        if not os.path.isdir(os.path.dirname(note)):  # Nothing is known of what this cache holds.
            _clean_all(cache)
            os.makedirs(os.path.dirname(note), exist_ok=True)
        return _write(note, str(os.getpid()))
    if _FOLDER.fullmatch(noted.encode()):
        _delete_if_damaged(os.path.join(cache, noted, "program.bc"))
    elif not (noted.isdigit() and _is_running(int(noted))):
        _clean_all(cache)  # The note is damaged too, or that build died over a folder that another source shares.
    return noted


def _after(cache: str, note: str, noted: str, folder: str | None) -> None:
    if folder is None:
        os.unlink(note)
        return
    _clean(os.path.join(cache, folder))  # Its kernels are not read before their launch.
    if folder != noted:
        _write(note, folder)


def _write(note: str, text: str) -> str:
    """In one step, since other processes may be reading it."""
    draft = f"{note}.{os.urandom(4).hex()}"
    with open(draft, "w", encoding="ascii") as file:
        file.write(text)
    os.replace(draft, note)
    return text


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _folder_of(program: int) -> str | None:
    """No query tells it, and its place in the struct differs from one version to the next."""
    reading, writing = os.pipe()

    def peek(address: int, size: int) -> bytes:
        """Through the pipe, a word that is no pointer gives an error and not a crash."""
        try:
            return os.read(reading, os.write(writing, (ctypes.c_char * size).from_address(address)))
        except OSError:
            return b""

    try:
        for index in range(_PROGRAM_WORDS):
            address = int.from_bytes(peek(program + index * WORD, WORD), sys.byteorder)
            if address >> 16 and (found := _FOLDER.fullmatch(peek(address, 41).partition(b"\0")[0])):
                return found[0].decode()
        return None
    finally:
        os.close(reading)
        os.close(writing)


def _clean_all(cache: str) -> None:
    import glob

    for path in glob.iglob(os.path.join(glob.escape(cache), "[A-P][A-P]", "[A-P]" * 36 + "*", "program.bc")):
        _delete_if_damaged(path)


def _clean(folder: str) -> None:
    _delete_if_damaged(os.path.join(folder, "program.bc"))
    for parent, _, names in os.walk(folder):
        # A kernel is <name>/<sizes>/<name>.so. Any other file may be one that is being written.
        if (name := os.path.basename(os.path.dirname(parent)) + ".so") in names:
            _delete_if_damaged(os.path.join(parent, name))


def _delete_if_damaged(path: str) -> None:
    """PoCL gives a file its name only when it is whole, so one that is not will never be."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        if _is_damaged(file.fileno()):
            import fcntl

            # Another process may have deleted it too, and made a good one that it is about to load.
            with suppress(OSError):  # Some file systems have no locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                os.unlink(path)


def _is_damaged(file: int) -> bool:
    head, size = os.pread(file, 64, 0), os.fstat(file).st_size
    if len(head) < 64 or not any(head):
        return True
    if not head.startswith(b"BC\xc0\xde"):
        return is_truncated_library(head, size)
    # Bitcode is a row of blocks. Each starts with a word that has its kind, and one with its length in words.
    at, kinds = 4, set()
    while at + 8 <= size:
        start, words = struct.unpack("<II", os.pread(file, 8, at))
        if start & 3 != 1:
            break
        kinds.add(start >> 2 & 0xFF)
        at += 8 + 4 * words
    return at != size or _STRING_TABLE not in kinds
