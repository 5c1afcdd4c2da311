"""Looking at the process's own memory and libraries."""

import ctypes
import mmap
import os
import struct
import sys
from ctypes import c_char_p, c_size_t, c_void_p
from functools import cache
from typing import Any

WORD = ctypes.sizeof(c_void_p)
LOWEST_ADDRESS = 4096


class _SymbolInfo(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("base", c_void_p), ("symbol", c_char_p), ("address", c_void_p))


def word_at(address: int, index: int = 0) -> int:
    return c_size_t.from_address(address + index * WORD).value


@cache
def system_function(name: str) -> Any:
    """A function of the C library, or None where there is no such thing."""
    return None if sys.platform == "win32" else getattr(ctypes.CDLL(None), name, None)


def file_of(address: int) -> str | None:
    """The library that holds an address: "" for none, and None where the system cannot tell."""
    dladdr, info = system_function("dladdr"), _SymbolInfo()
    if dladdr is None:
        return None
    return os.fsdecode(info.file or b"") if dladdr(c_void_p(address), ctypes.byref(info)) else ""


def is_mapped(address: int) -> bool:
    """False where an address surely points to nothing."""
    mincore = system_function("mincore")
    if address < LOWEST_ADDRESS or mincore is None:
        return address >= LOWEST_ADDRESS
    page = c_void_p(address - address % mmap.PAGESIZE)
    return bool(mincore(page, c_size_t(1), ctypes.create_string_buffer(1)) == 0)


def is_truncated_library(head: bytes, size: int) -> bool:
    """Whether a file of this size, with these first 64 bytes, is an ELF library that was cut short."""
    if len(head) < 64 or not head.startswith(b"\x7fELF\x02\x01"):
        return False
    offset, entry_size, entries = struct.unpack_from("<Q10xHH", head, 40)  # The section headers come last.
    return bool(size < offset + entry_size * entries)


def immortalize(value: object) -> None:
    """Keep an object past the interpreter's end, when a driver's threads may still be using it."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
