"""One reference to an OpenCL object, released when Python's last reference to it goes.

Whoever uses a handle holds its `Owned`, so that no other thread can release it meanwhile.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any

from .driver import command, pointer


class _Release(weakref.ref):  # type: ignore[type-arg]
    """A weak reference that ctypes passes as the handle, so that its callback can be the driver's own function.

    No Python code runs at a release then. If any did, a Ctrl-C that arrived there would be swallowed.
    """

    __slots__ = ("_as_parameter_",)
    _as_parameter_: int


_live: dict[weakref.ref[Owned], _Release] = {}


class Owned:
    __slots__ = ("__weakref__", "address", "handle", "needs", "pointer")

    def __init__(self, handle: Any, release: Callable[[Any], object], needs: object = None) -> None:
        """`needs` is whatever must outlive the object."""
        self.handle = handle
        self.address = int(handle)
        self.pointer = pointer(self.address)
        self.needs = needs
        reference = _Release(self, release)
        reference._as_parameter_ = self.address
        _live[weakref.ref(self, _live.pop)] = reference


def own(handle: Any, release: str, needs: object = None) -> Owned:
    """Take over one reference, to be given back by the command of that name."""
    return Owned(handle, command(handle, release, ctypes.c_void_p), needs)


def live_count() -> int:
    return len(_live)


# Nothing is released at exit, when the driver may be gone, or in a forked child, where it would hang.
atexit.register(_live.clear)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_live.clear)
