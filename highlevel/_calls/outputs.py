"""What a call returns."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any


class Outputs(tuple[Any, ...]):
    """A kernel's outputs in the order of its parameters. Each is also an attribute, under its parameter's name."""

    __module__ = "highlevel"
    __slots__ = ()
    _names_: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Outputs({', '.join(f'{name}={item!r}' for name, item in zip(type(self)._names_, self, strict=False))})"

    def __reduce__(self) -> Any:
        return _rebuild, (type(self)._names_, tuple(self))

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


@functools.lru_cache(maxsize=256)
def outputs_class(names: tuple[str, ...]) -> type[Outputs]:
    # A parameter may hide `count` or `index`, but nothing that Python or this class needs.
    free = [(index, name) for index, name in enumerate(names) if not name.startswith("__") and name != "_names_"]
    items = {name: property(operator.itemgetter(index)) for index, name in free}
    return type("Outputs", (Outputs,), {**items, "__slots__": (), "__module__": "highlevel", "_names_": names})


def _rebuild(names: tuple[str, ...], items: tuple[Any, ...]) -> Outputs:
    return outputs_class(names)(items)
