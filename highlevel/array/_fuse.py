"""`fuse`: a Python function's elementwise work in one kernel."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

from .._errors import show
from .._launch.generated import GeneratedKernel
from .._memory.allocation import Allocation
from .._streams import scope
from .._streams.recording import Recording
from .._streams.scope import deferral
from ._core.deferred import Work, current_work
from ._core.errors import ArrayTypeError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Fused(Generic[Parameters, Result]):
    """The function runs at every call, with its array work put off. So nothing that it reads can be stale."""

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._name: str = getattr(function, "__name__", "a function")

    def __call__(self, *arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        if (outer := deferral.get()) is not None and current_work() is not None:
            return self._function(*arguments, **options)
        work = Work(self._name)
        try:  # `with work:` would take as long as a small kernel does.
            work.blocks.add(self)
            deferral.set(work)
            return self._function(*arguments, **options)
        finally:
            work.blocks.clear()  # No Ctrl-C can come before this.
            deferral.set(outer)
            work.finish()

    def source(self, *arguments: Parameters.args, **options: Parameters.kwargs) -> str:
        """The OpenCL C of the kernels that a call would run.

        None runs, so no argument changes, and an array that the function makes and stores raises when it is used.
        """
        if scope.deferred_work() is not None:
            raise ArrayTypeError("source() cannot be called inside a fused function")
        recording = Recording(is_dry=True)
        try:
            scope.run_inside(recording, lambda: self(*arguments, **options))
        finally:
            for uploaded in recording.kept:
                if isinstance(uploaded, Allocation) and recording.uses.get(uploaded):
                    uploaded.lose_contents()
        return "\n".join(dict.fromkeys(one.source.text for one in recording.kept if isinstance(one, GeneratedKernel)))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """A decorated function's name now means this object, so pickle cannot find the function by it."""
        if self.__module__ != "__main__" and getattr(sys.modules.get(self.__module__), self._name, None) is self:
            return self._name
        return Fused, (self._function,)

    def __repr__(self) -> str:
        return f"<fused {self._name}>"


def fuse(function: Callable[Parameters, Result], /) -> Fused[Parameters, Result]:
    """Make one kernel of a function's elementwise operations and in-place updates. Reductions take further ones."""
    if not callable(function):
        raise ArrayTypeError(f"fuse takes a function, not {show(function)}")
    return Fused(function)
