"""Finding the function to call for a command and a handle."""

import ctypes
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from .._core import process
from .._core.base import Handle
from .._core.native import WORD, file_of, is_mapped, word_at
from .._faults import pocl, pocl_wheel
from .._faults.signals import keep_division_handler
from .._generated import constants as c
from .._generated.commands import COMMANDS
from .._generated.objects import CLMutableCommandKhr, CLPlatform
from . import stubs
from .library import Library, prototype
from .platform import CORE_KINDS, Platform, slot, walk_to_platform

# All of memory as one array: indexing it is the quickest way to read a handle's first word.
_WORDS = (ctypes.c_size_t * (sys.maxsize // WORD)).from_address(0)


class Found(NamedTuple):
    """The result of a search for drivers."""

    libraries: list[Library]
    platforms: list[Platform]
    records: list[Any]


def _address_in(handle: Any) -> int:
    """The address that ctypes would pass for a handle."""
    while hasattr(handle, "_as_parameter_"):
        handle = handle._as_parameter_
    if handle is None or isinstance(handle, int):
        return handle or 0
    if isinstance(handle, ctypes.c_void_p):
        return handle.value or 0
    raise TypeError(f"expected an OpenCL handle, not {type(handle).__name__}")


class Router:
    """Routes by the dispatch table that a handle's first word points to.

    A closed router reaches only the platforms that its search finds. An open one also follows other bindings' handles.
    """

    def __init__(self, search: Callable[[], Found], closed: bool = False) -> None:
        self._search = search
        self._closed = closed
        self._lock = threading.RLock()
        self._found: Found | None = None
        self._functions: dict[int, dict[str, Any]] = {}  # table -> command -> function
        self._platforms: dict[int, Platform] = {}
        self._by_table: dict[int, list[Platform]] = {}
        self._owners: dict[int, Platform] = {}  # of handles that need not start with a table
        self._tableless: Platform | None = None
        self._listing = stubs.listing(lambda: [platform.address for platform in self.found().platforms])
        process.caches.add(self)
        self._must_search = closed or sys.platform == "darwin"
        if self._must_search:
            # Handles may not be pointers, so the quick way, which looks inside them, waits for the search.
            self.find = self._find_slowly  # type: ignore[method-assign]

    def found(self) -> Found:
        """Search for drivers, once."""
        process.use()
        with self._lock:
            if self._found is None:
                self._register(found := self._search())
                self._found = found
            return self._found

    def forget_functions(self) -> None:
        self._functions.clear()

    def _register(self, found: Found) -> None:
        by_table: dict[int, list[Platform]] = {}
        for platform in found.platforms:
            self._platforms[platform.address] = platform
            if platform.table:
                by_table.setdefault(platform.table, []).append(platform)
            else:
                self._tableless = self._tableless or platform
                for address in [platform.address, *platform.devices()]:
                    self._owners[address] = platform
        self._by_table = by_table
        self.forget_functions()
        if self._tableless or (self._closed and not by_table):
            self.find = self._find_slowly  # type: ignore[method-assign]
        elif "find" in vars(self):
            del self.find

    def find(self, name: str, handle: Any) -> Any:
        """The function for a command whose first handle is this one. Every call comes through here."""
        try:
            return self._functions[_WORDS[handle.value // WORD]][name]
        except (AttributeError, LookupError, TypeError):
            return self._find_slowly(name, handle)

    def _find_slowly(self, name: str, handle: Any) -> Any:
        process.use()
        command, address = COMMANDS[name], _address_in(handle)
        assert command.owner
        platform = self.platform_of(address, command.owner, name)
        if platform is None:
            if address and self._is_bare():
                return _bind(name, self.locate_anywhere(name))
            unowned = address and command.owner not in CORE_KINDS
            return stubs.failing(name, c.CL_INVALID_OPERATION if unowned else command.owner._invalid)
        function = _bind(name, platform.locate(name))
        if not command.core:
            function = self._noting_owner(name, function, platform)
        # Platforms that share a table share its slots, but not their extensions.
        same_for_all = len(self._by_table.get(platform.table, ())) == 1 or (command.core and not platform.is_icd2)
        if same_for_all and platform.table and command.owner in CORE_KINDS:
            self._functions.setdefault(word_at(address), {})[name] = function
        return function

    def _is_bare(self) -> bool:
        """Whether this router is for a library that lists no platform, and so is called as it is."""
        return self._closed and not self.found().platforms and not self.found().libraries[0].is_icd

    def _noting_owner(self, name: str, function: Any, platform: Platform) -> Any:
        """An extension's objects need not have a dispatch table, so remember who made them."""
        command = COMMANDS[name]
        creates = command.outcome == "errcode_ret" and issubclass(command.result, Handle)
        creates = creates and command.result not in CORE_KINDS
        records = command.arguments[-1:] == [ctypes.POINTER(CLMutableCommandKhr)]
        if not creates and not records:
            return function

        def call(*arguments: Any) -> Any:
            result = function(*arguments)
            made = int(result) if creates else 0 if result else _first_item(arguments[-1])
            if made:
                self._owners[made] = platform
            return result

        return call

    def platform_of(self, address: int, kind: type, name: str = "") -> Platform | None:
        """The platform of a handle, or None if it is not a valid one."""
        if not address:
            return None
        if self._must_search:
            self.found()
        if (kind not in CORE_KINDS or self._tableless) and address in self._owners:
            return self._owners[address]
        if not self._by_table and self._tableless:
            return self._tableless
        if self._is_bare() or not is_mapped(address):
            return None
        table = word_at(address)
        known = self._by_table.get(table, [])
        if len(known) == 1:
            return known[0]
        if kind not in CORE_KINDS:
            candidates = known or list(self._platforms.values())
            return next((platform for platform in candidates if name and platform.locate(name)), None)
        if known:
            return self._platforms.get(walk_to_platform(address, kind, known[0].locate_query))
        return self._tableless or self._adopt(address, kind, table)

    def _adopt(self, address: int, kind: type, table: int) -> Platform | None:
        """The platform of a handle whose table no search has shown us."""
        # A released handle's first word is whatever the allocator left there.
        if table % WORD or not is_mapped(table) or not is_mapped(table + 64 * WORD):
            return None
        if file_of(slot(table, "clGetPlatformInfo")) == "":
            if word_at(table) == c.CL_ICD2_TAG_KHR and self._found is None:
                self.found()
                return self.platform_of(address, kind)
            return None
        owner = walk_to_platform(address, kind, lambda name: slot(table, name))
        if owner and owner not in self._platforms and not self._closed:
            platform = self._platforms.setdefault(owner, Platform(owner))
            if pocl.is_pocl(platform.file):  # What a search would have done, and can still be done.
                pocl.keep_values_across_barriers(platform.version_text)
                keep_division_handler()
                for device in platform.devices() if platform.is_pocl_wheel else ():
                    pocl_wheel.name_processor(device)
        return self._platforms.get(owner)

    def locate(self, name: str, address: int, kind: type) -> int:
        """The address of the function for a command and a handle, or 0. Nothing is remembered."""
        process.use()
        platform = self.platform_of(address, kind, name)
        return platform.locate(name) if platform else 0

    def locate_anywhere(self, name: str) -> int:
        found = self.found()
        for library in found.libraries:
            if address := library.lookup(name):
                return address
        return next(filter(None, (platform.locate(name) for platform in found.platforms)), 0)

    def find_anywhere(self, name: str) -> Any:
        """The function for a command that takes no handle."""
        self.found()
        if name in ("clGetPlatformIDs", "clIcdGetPlatformIDsKHR") and not self._is_bare():
            return self._listing
        if name == "clGetExtensionFunctionAddress" and not self._closed:
            return self._extension_address
        return _bind(name, self.locate_anywhere(name))

    def _extension_address(self, name: Any) -> Any:
        getter = "clGetExtensionFunctionAddress"
        addresses = filter(None, (library.symbol(getter) for library in self.found().libraries))
        return next(filter(None, (prototype(getter)(address)(name) for address in addresses)), None)

    def find_by_list(self, name: str, count: Any, handles: Any) -> Any:
        process.use()
        if not count or not _pointer(handles):
            return stubs.failing(name, c.CL_INVALID_VALUE)
        return self.find(name, ctypes.c_void_p(_first_item(handles)))

    def find_by_properties(self, name: str, properties: Any, device_type: Any = c.CL_DEVICE_TYPE_ALL) -> Any:
        """By the platform that a context's properties name, or else the first with a device of the type."""
        start, index = _pointer(properties), 0
        while start and (key := word_at(start, index)):
            if key == c.CL_CONTEXT_PLATFORM:
                return self.find(name, CLPlatform(word_at(start, index + 1)))
            index += 2
        platforms = self.found().platforms
        for platform in [each for each in platforms if each.devices(device_type)] or platforms:
            return self.find(name, CLPlatform(platform.address))
        return self.find_anywhere(name) if self._is_bare() else stubs.failing(name, c.CL_INVALID_PLATFORM)


@cache
def _bind(name: str, address: int) -> Any:
    return prototype(name)(address) if address else stubs.failing(name, c.CL_INVALID_OPERATION)


def _pointer(argument: Any) -> int:
    """The address that ctypes passes for a typed pointer, which takes a lone value by reference."""
    if isinstance(argument, ctypes._SimpleCData):
        return ctypes.addressof(argument)
    if isinstance(argument, int | bytes | str):
        raise TypeError(f"expected a ctypes array or pointer, not {type(argument).__name__}")
    return ctypes.cast(argument, ctypes.c_void_p).value or 0


def _first_item(argument: Any) -> int:
    start = _pointer(argument)
    return start and word_at(start)
