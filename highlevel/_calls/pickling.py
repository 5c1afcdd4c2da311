"""Functions that arrive from another process."""

from __future__ import annotations

import collections
import threading
from typing import Any

from .._kernels.build import Build
from .._runtime.selection import choose_context
from .function import Function, Recipe
from .outputs import Outputs
from .program import Program

# A worker drops a function after each task. Keeping the latest builds lets the next task share them.
_recent: collections.deque[Build] = collections.deque(maxlen=32)
_lock = threading.RLock()


class Pending(Function):
    """It becomes a `Function` at its first use.

    A scheduler that only passes it on then needs no device, and a failed load is raised inside the task, not inside
    the unpickling, where it would hang a pool.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self.__name__ = recipe, recipe.name
        self.__call__ = self._first_call

    def _first_call(self, /, *values: Any, **named: Any) -> Outputs:
        Pending._load(self)  # Another thread may have made it a `Function` meanwhile.
        return self(*values, **named)

    def __getattr__(self, name: str) -> Any:
        if name not in ("_loaded", "_kernel", "_plan", "_program", "__signature__"):
            raise AttributeError(name)
        Pending._load(self)
        return getattr(self, name)

    def _load(self) -> None:
        with _lock:
            if type(self) is Pending:
                recipe, program = self._recipe, Program.__new__(Program)
                program._open(recipe.source, choose_context(None))
                loaded = program._function(recipe.name, recipe.types, recipe.outputs, recipe.options)
                Function.__init__(self, loaded._loaded, loaded._plan, program)
                if program._build not in _recent:
                    _recent.append(program._build)
                self.__class__ = Function  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return Pending, (self._recipe,)

    def __repr__(self) -> str:
        return f"<Function {self._recipe.name}, to be loaded at its first use>"
