"""A kernel's translations: one for each set of forms of its arguments and of what it reads from outside."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

from ..._cache import Cache
from ..._errors import BuildError
from ..._streams.runtime import Runtime
from ...array._core.dtypes import FLOAT32
from ...array._core.traits import Traits
from .._inference.values import Typing
from .._reading import PythonSource
from .._translation import Translation
from .plans import LaunchPlanner

_KEPT_FORMS = 128
_KEPT_TRANSLATIONS = 8  # for one set of arguments' forms, which differ in what they read from outside
_Planners = dict[Runtime, LaunchPlanner]


class Translations:
    """All that the functions of one Python kernel share. It keeps no context alive."""

    def __init__(
        self, source: PythonSource, flags: str = "", precision: str | None = None, is_numbas: bool = False
    ) -> None:
        self.source, self.flags, self.precision, self.is_numbas = source, flags, precision, is_numbas
        self._known: Cache[object, list[tuple[Translation, _Planners]]] = Cache(_KEPT_FORMS)
        self._changing: set[tuple[int, str]] = set()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Translations, (self.source, self.flags, self.precision, self.is_numbas)

    def find(
        self, runtime: Runtime, values: Sequence[Any], forms: tuple[Any, ...], leaves: list[Any]
    ) -> tuple[Translation, LaunchPlanner]:
        """It adds the leaves that come from outside the function."""
        traits, count = runtime.part(Traits), len(leaves)
        with self._lock:
            known = self._known[key := (forms, traits.fp64, traits.gpu)] or self._known.put(key, [])
            for translation, planners in known:  # noqa: B007
                if translation.captured(leaves, self._changing):
                    break
                del leaves[count:]
            else:
                if self.precision == "double" and not traits.fp64:
                    raise BuildError(f'precision="double" needs double precision, which {runtime.device.name} lacks')
                typing = Typing(traits.fp64, FLOAT32 if self.precision == "single" else traits.real, self.is_numbas)
                translation, planners = Translation(self.source, values, typing, traits.gpu, self._changing), {}
                known[:] = [(translation, planners), *known[: _KEPT_TRANSLATIONS - 1]]
                if not translation.captured(leaves, self._changing):
                    raise BuildError(f"{self.source.name}: something that it reads from outside changes as it is read")
            if runtime not in planners:
                for closed in [one for one in planners if not one.is_open]:
                    del planners[closed]
                planners[runtime] = LaunchPlanner(runtime, translation, self.flags)
            return translation, planners[runtime]
