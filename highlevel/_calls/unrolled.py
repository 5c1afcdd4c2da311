"""The loop that sends a kernel's arguments, written out, since looping would cost more than its body.

Only indices go into the code. Nothing of a user's text does.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._data.memory import Memory
from .slots import BufferSlot, Slot

Sender = Callable[[Sequence[Any]], bool]

_FACTORY = """
def factory({slots}):
    def send(values):
        [{values}] = values
        return {steps}
    return send
"""
_BUFFER = "(type(value{0}) is Memory and value{0}._token is slot{0}.token or slot{0}.send(value{0}))"
_OTHER = "(value{0} is slot{0}.token or slot{0}.send(value{0}))"


def sender(slots: Sequence[Slot]) -> Sender:
    """A function that sets the arguments that have changed. It stops with False at the first that is host data."""
    return _factory(tuple(type(slot) is BufferSlot for slot in slots))(*slots)


@functools.lru_cache(maxsize=256)
def _factory(buffers: tuple[bool, ...]) -> Callable[..., Sender]:
    code = _FACTORY.format(
        slots=", ".join(f"slot{index}" for index in range(len(buffers))),
        values=", ".join(f"value{index}" for index in range(len(buffers))),
        steps=" and ".join((_BUFFER if buffer else _OTHER).format(index) for index, buffer in enumerate(buffers))
        or True,
    )
    names: dict[str, Any] = {"Memory": Memory}
    exec(compile(code, "<highlevel: arguments>", "exec"), names)
    factory: Callable[..., Sender] = names["factory"]
    return factory
