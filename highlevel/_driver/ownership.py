"""One reference to an OpenCL object, released when Python's last reference to it goes.

Whoever uses a handle holds its `Owned`, so that no other thread can release it meanwhile.

No Python code runs when an object goes, here or anywhere in the package, because a Ctrl-C that arrived in a finalizer
would be swallowed. The callbacks of our weak references are the driver's own functions, or methods of containers.
"""

from __future__ import annotations

import ctypes
import os
import struct
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

# Makes an object that stands for the life of its one holder. In a reference cycle, Python calls weak references back
# before the finalizers that may still use the holder. An array is never part of a cycle, so it goes only after them.
new_life: Callable[[], object] = np.empty(0).view

as_argument: Callable[[int], bytes] = struct.Struct("P").pack  # a handle as `clSetKernelArg` takes it


class Watch(weakref.ref):  # type: ignore[type-arg]
    """A weak reference that is a key by itself, so that it can refer to an array."""

    __slots__ = ()
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class Release(Watch):
    """The release of one handle. ctypes passes it as the handle, so its callback can be the driver's function."""

    __slots__ = ("_as_parameter_", "parent", "release")
    _as_parameter_: int
    parent: object
    release: Callable[[Release], object]


_live: dict[Watch, object] = {}


class Owned:
    __slots__ = ("__weakref__", "address", "handle", "life", "pointer")

    def __init__(self, handle: Any, release: Any, parent: object, when_dropped: Callable[[Release], object]) -> None:
        """`when_dropped` is `release`, or puts it off. `parent` is kept until the release has been made."""
        self.handle = handle
        self.address = address = int(handle)
        self.pointer: Any = ctypes.c_void_p.from_param(address)
        self.life = life = new_life()
        record = Release(life, when_dropped)
        record._as_parameter_, record.release, record.parent = address, release, parent
        _live[Watch(life, _live.pop)] = record


class Registry:
    """Objects in the order of their making, not kept alive."""

    __slots__ = ("_references",)

    def __init__(self) -> None:
        self._references: dict[Watch, None] = {}

    def add(self, item: object) -> None:
        self._references[Watch(item, self._references.pop)] = None

    def items(self) -> list[Any]:
        return [item for reference in self._references.copy() if (item := reference()) is not None]


def live_count() -> int:
    return len(_live)


def abandon() -> None:
    """Release nothing more: at exit the driver may be gone, and in a forked child it would hang."""
    _live.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=abandon)
