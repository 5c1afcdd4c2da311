"""One reference to an OpenCL object, released when Python's last reference to it goes.

Whoever uses a handle holds its `Owned`, so that no other thread can release it meanwhile.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any

from .driver import command, pointer
from .releasing import Gate, Turnstile


class _Release(weakref.ref):  # type: ignore[type-arg]
    """A weak reference that ctypes passes as the handle, so that its callback can be the driver's own function.

    No Python code runs at a release then. If any did, a Ctrl-C that arrived there would be swallowed.
    """

    __slots__ = ("_as_parameter_", "gate", "release")
    _as_parameter_: int
    gate: Gate | Turnstile | None
    release: Callable[[Any], object]


_live: dict[weakref.ref[Owned], _Release] = {}


class Owned:
    __slots__ = ("__weakref__", "address", "gate", "handle", "parent", "pointer")

    def __init__(self, handle: Any, release: Callable[[Any], object], parent: Owned | Gate | Turnstile | None) -> None:
        """`parent` must outlive the object. A context has none, or the gate through which all its releases go."""
        self.handle = handle
        self.address = int(handle)
        self.pointer = pointer(self.address)
        self.parent = parent
        self.gate: Gate | Turnstile | None = parent.gate if isinstance(parent, Owned) else parent
        reference = _Release(self, self.gate.put if self.gate else release)
        reference._as_parameter_, reference.release, reference.gate = self.address, release, self.gate
        _live[weakref.ref(self, _live.pop)] = reference


def own(handle: Any, release: str, parent: Owned | Gate | Turnstile | None) -> Owned:
    """Take over one reference, to be given back by the command of that name."""
    return Owned(handle, command(handle, release, ctypes.c_void_p), parent)


def live_count() -> int:
    return len(_live)


def abandon() -> None:
    """Release nothing more: at exit the driver may be gone, and in a forked child it would hang."""
    _live.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=abandon)
