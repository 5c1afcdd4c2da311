"""One OpenCL library: a driver, a loader, or whatever a resolver stands for."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from .._core.base import FUNCTION
from .._core.native import is_truncated_library
from .._generated.commands import COMMANDS
from .._generated.objects import CLPlatform


@cache
def prototype(name: str) -> Any:
    """The ctypes function type of a command."""
    return FUNCTION(COMMANDS[name].result, *COMMANDS[name].arguments)


class Library:
    def __init__(self, name: str, resolve: Callable[[str], Any], is_resolver: bool = False) -> None:
        self.name = name
        self.is_resolver = is_resolver
        self._resolve = resolve

    @classmethod
    def open(cls, path: str) -> "Library":
        """Load a library by path or by name. Raises OSError."""
        _check_file(path)
        if sys.platform == "win32":
            return cls.of(ctypes.WinDLL(path))
        return cls.of(ctypes.CDLL(path))

    @classmethod
    def of(cls, loaded: ctypes.CDLL) -> "Library":
        return cls(str(loaded._name), lambda name: getattr(loaded, name, None))

    def symbol(self, name: str) -> int:
        """The address of an exported function, or 0."""
        found = self._resolve(name)
        return found if isinstance(found, int) else ctypes.cast(found, ctypes.c_void_p).value or 0

    def lookup(self, name: str) -> int:
        """The address of a function that needs no platform, exported or not, or 0."""
        if address := self.symbol(name):
            return address
        getter = self.symbol("clGetExtensionFunctionAddress")
        return (getter and prototype("clGetExtensionFunctionAddress")(getter)(name.encode())) or 0

    @property
    def is_icd(self) -> bool:
        """Whether this is a driver that is called through dispatch tables, and not through what it exports."""
        if self.is_resolver and self.symbol("clGetPlatformIDs"):
            return False
        return bool(self.lookup("clIcdGetPlatformIDsKHR"))

    def list_platforms(self) -> tuple[int, list[int]]:
        """The result code, and the platforms' addresses. Raises OSError if this is not an OpenCL library."""
        address = self.lookup("clIcdGetPlatformIDsKHR") if self.is_icd else self.symbol("clGetPlatformIDs")
        if not address:
            raise OSError(f"{self.name} is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR or clGetPlatformIDs")
        function, count = prototype("clGetPlatformIDs")(address), ctypes.c_uint32()
        code = function(0, None, count)
        if code or not count.value:
            return code, []
        platforms = (CLPlatform * count.value)()
        code = function(count, platforms, None)
        return code, [] if code else [int(platform) for platform in platforms if platform]


def _check_file(path: str) -> None:
    """Refuse what the dynamic linker would hang or crash on: a pipe, or a library that was cut short."""
    if not path or "\0" in path:
        raise OSError(f"{path!r} is not a library's name")
    if not os.path.dirname(path) or not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise OSError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        if is_truncated_library(file.read(64), os.path.getsize(path)):
            raise OSError(f"{path} is truncated")
