"""Functions that belong to no context, and run where their data is."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._contexts.context import Context
from .._contexts.selection import choose_context
from .._data.resident import Resident
from .._data.strided import Strided
from .._launch.geometry import Options
from .._streams.runtime import Runtime
from .arguments import replaced
from .function import Function
from .loading import LoadedKernel, Recipe
from .outputs import Outputs


class _Loads:
    """One kernel in each context that it has run in. It keeps none of them alive."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._lock = threading.RLock()
        self._loaded: dict[Runtime, LoadedKernel] = {}

    def any(self) -> LoadedKernel | None:
        """For what is the same in each context, and must not cause a build."""
        return next(iter(self._loaded.values()), None)

    def within(self, runtime: Runtime) -> LoadedKernel:
        if (loaded := self._loaded.get(runtime)) is None:
            with self._lock:
                if (loaded := self._loaded.get(runtime)) is None:
                    loaded = self._recipe.load(runtime)
                    self._loaded = _still_open(self._loaded) | {runtime: loaded}
        return loaded


class Portable(Function):
    # A kernel from `hl.kernel`. Each call runs in the context of its device arguments, or else in the current one.

    def __init__(self, recipe: Recipe, loads: _Loads | None = None) -> None:
        self._given, self._loads = recipe, loads or _Loads(recipe)
        self.__call__ = functools.partial(_call, self._loads, recipe.options, {})

    def __getattr__(self, name: str) -> Any:
        if name not in ("_loaded", "_kernel", "_launch", "_context", "__signature__"):
            raise AttributeError(f"'Function' object has no attribute {name!r}")
        return getattr(self._for((), {}), name)

    @property
    def __name__(self) -> str:  # type: ignore[override]
        loaded = self._loads.any()
        return loaded.kernel.name if loaded else self._given.name or "kernel"

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        loaded = self._loads.any()
        return loaded.doc if loaded else "An OpenCL kernel, which is built at its first use."

    @property
    def name(self) -> str:
        return self._given.name or self._kernel.name

    @property
    def context(self) -> Context:
        return self._choose((), {})

    def _choose(self, values: Sequence[Any], named: Mapping[str, Any]) -> Context:
        return context_of_call(values, named)

    def _for(self, values: Sequence[Any], named: Mapping[str, Any]) -> Function:
        return self._in(self._choose(values, named))

    def _in(self, context: Context) -> Function:
        loaded = self._loads.within(context._runtime)
        return Function(loaded, loaded.launch(self._given.options, {}), context)

    def _using(self, given: dict[str, Any]) -> Function:
        return Portable(self._given._replace(options=replaced(self._given.options, given)), self._loads)

    def _recipe(self) -> Recipe:
        return self._given

    def __reduce__(self) -> Any:
        return Portable, (self._given,)

    def __repr__(self) -> str:
        return f"<Function {self._given.name or f'of {self._given.source.name}'}, which runs where its data is>"


def context_of_call(values: Sequence[Any], named: Mapping[str, Any]) -> Context:
    for value in (*values, *named.values()) if named else values:
        if isinstance(value, (Resident, Strided)):
            return value._context
    return choose_context(None)


def _call(
    loads: _Loads, options: Options, calls: dict[Runtime, Callable[..., Outputs]], /, *values: Any, **named: Any
) -> Outputs:
    context = context_of_call(values, named)
    call = calls.get(context._runtime)
    if call is None:
        loaded = loads.within(context._runtime)
        for runtime in calls.keys() - _still_open(calls).keys():
            calls.pop(runtime, None)
        call = calls[context._runtime] = loaded.caller(loaded.launch(options, {}))
    return call(*values, **named)


def _still_open(by_runtime: dict[Runtime, Any]) -> dict[Runtime, Any]:
    return {runtime: item for runtime, item in by_runtime.copy().items() if runtime.is_open}
