"""One kernel of a build, made ready for calls, and what it takes to load that again elsewhere."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from .._build.build import Build
from .._build.signature import parameters_of
from .._build.state import build_for_load
from .._cache import Cache
from .._errors import ArgumentError, BuildError, show
from .._launch.geometry import Options
from .._launch.prepared import PreparedLaunch
from .._source.source import Source
from .._streams.runtime import Runtime
from .._values.declarations import Direction
from . import hostcall
from .arguments import SWITCHES, arrange, changed
from .kernel import UserKernel
from .outputs import Outputs

_KEPT_LAUNCHES = 64
_INTEGERS = frozenset([int])


class _UnknownKernel(ArgumentError, KeyError):
    __str__ = Exception.__str__  # KeyError's would put the message in quotes.


class LoadedKernel:
    """What the functions that differ only in their launch options share. It keeps neither program nor context alive."""

    def __init__(self, build: Build, source: Source, name: str, types: Any, outputs: Any) -> None:
        self.kernel = kernel = UserKernel(build, name, parameters_of(build, name, types, outputs))
        self.source, self.types, self.outputs = source, copy.deepcopy(types), copy.copy(outputs)
        self._launches: Cache[Any, tuple[PreparedLaunch, Callable[..., Outputs]]] = Cache(_KEPT_LAUNCHES)
        self._free_options = set(Options._fields) - kernel.indices.keys()  # those that no parameter hides

    def launch(self, options: Options, given: dict[str, Any]) -> PreparedLaunch:
        """The launch for these options with some changed. Equal ones get the same launch."""
        return self._prepared(options, given)[0]

    def caller(self, launch: PreparedLaunch) -> Callable[..., Outputs]:
        return self._caller(launch, functools.partial(self._with_keywords, launch.options))

    def _caller(self, launch: PreparedLaunch, with_keywords: Any = None) -> Callable[..., Outputs]:
        kernel = self.kernel
        in_general = functools.partial(hostcall.call, kernel, launch)
        return launch.caller(in_general, with_keywords, kernel.outputs, kernel.returned)

    def _prepared(self, options: Options, given: dict[str, Any]) -> tuple[PreparedLaunch, Callable[..., Outputs]]:
        for name, value in given.items():  # True is equal to 1, and must not get the launch that 1 has.
            is_plain = type(value) is int or (type(value) is tuple and _INTEGERS.issuperset(map(type, value)))
            if not (is_plain or value is None or (type(value) is bool and name in SWITCHES)):
                return self._prepared(changed(self.kernel, options, given), {})
        key = options, *given.items()
        if found := self._launches[key]:
            return found
        launch = PreparedLaunch(self.kernel, changed(self.kernel, options, given))
        return self._launches.put(key, (launch, self._caller(launch)))

    def _with_keywords(self, options: Options, values: list[Any], named: dict[str, Any]) -> Outputs:
        if len(values) != self.kernel.arity or not named.keys() <= self._free_options:
            values, named = arrange(self.kernel, values, named)
        return self._prepared(options, named)[1](*values)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self.kernel.indices])

    @functools.cached_property
    def doc(self) -> str:
        kernel = self.kernel
        width = max(map(len, kernel.indices), default=0)
        returned = ", ".join(kernel.parameters[index].name for index in kernel.returned)
        lines = [f"{kernel.name}({', '.join(kernel.indices)}) -> ({returned})", "", "An OpenCL kernel.", ""]
        for one in kernel.parameters:
            direction = "" if one.direction is Direction.Input else f"  [{one.direction.value}]"
            lines.append(f"    {one.name:{width}}  {one.declaration}{direction}")
        return "\n".join(lines)


class Recipe(NamedTuple):
    """All that another context or process needs to load a function."""

    source: Source
    name: Any
    types: Any
    outputs: Any
    options: Options

    def load(self, runtime: Runtime) -> LoadedKernel:
        build = build_for_load(self.source, runtime)
        return LoadedKernel(build, self.source, kernel_named(build, self.source, self.name), self.types, self.outputs)


def kernel_named(built: Build, source: Source, name: Any) -> str:
    names, where = built.names, source.name
    if not names:
        looks_like_a_path = isinstance(source.given, str) and source.path is None
        hint = " (a file is a Path, or a string that ends in .cl)" if looks_like_a_path else ""
        raise BuildError(f"{where} has no kernel: no function in it is marked __kernel{hint}", built.log)
    if name is None and len(names) > 1:
        raise ArgumentError(f"{where} has several kernels, so name one of them: {', '.join(names)}")
    if name is not None and (not isinstance(name, str) or name not in names):
        raise _UnknownKernel(f"{where} has no kernel {show(name)}; it has {', '.join(names)}")
    return names[0] if name is None else str(name)
