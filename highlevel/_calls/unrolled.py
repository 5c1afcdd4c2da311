"""A call on device memory, written out for each number of parameters: a loop over them would cost more than its body.

Only indices go into the code. Nothing of a user's text does.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._data.memory import Memory
from .slots import NOTHING, BufferSlot, Slot

Send = Callable[[Sequence[Any]], bool]
MakeCall = Callable[..., Callable[..., Any]]

_TEMPLATE = """
def specialize({slots}):
    def send(values):
        [{values}] = values
        return {send_each}

    def make_call(kernel, plan, with_keywords, with_host_data):
        lock, queue, shared, outputs = kernel.lock, kernel.queue, kernel.shared, kernel.outputs

        def call({parameters} *more, **named):
            if more or named or {last} is NOTHING:
                return with_keywords(plan, [value for value in ({values} *more,) if value is not NOTHING], named)
            with lock:
                if kernel.epoch != queue.epoch:
                    kernel.refresh()
                if kernel.unchecked and {send_each}:
                    if code := (plan.enqueue if plan.extents is shared.extents else plan.update(kernel))(None):
                        raise kernel.failure(code)
                    return outputs(({returned}))
            return with_host_data(kernel, plan, ({values}))

        return call

    return send, make_call
"""
_SEND_BUFFER = "(type(value{0}) is Memory and value{0}._token is slot{0}.token or slot{0}.send(value{0}))"
_SEND_OTHER = "(value{0} is slot{0}.token or slot{0}.send(value{0}))"


def specialize(slots: Sequence[Slot], returned: Sequence[int]) -> tuple[Send, MakeCall]:
    """`send` sets the arguments that have changed, and stops with False at the first that is host data.

    `make_call` makes the function that a user calls.
    """
    made: tuple[Send, MakeCall] = _compiled(tuple(type(slot) is BufferSlot for slot in slots), tuple(returned))(*slots)
    return made


@functools.lru_cache(maxsize=256)
def _compiled(buffers: tuple[bool, ...], returned: tuple[int, ...]) -> Any:
    indices = range(len(buffers))
    steps = [(_SEND_BUFFER if buffers[index] else _SEND_OTHER).format(index) for index in indices]
    code = _TEMPLATE.format(
        slots="".join(f"slot{index}, " for index in indices),
        values="".join(f"value{index}, " for index in indices),
        parameters="".join(f"value{index}=NOTHING, " for index in indices) + "/," * bool(buffers),
        last=f"value{indices[-1]}" if buffers else "None",
        returned="".join(f"value{index}, " for index in returned),
        send_each=" and ".join(steps) or "True",
    )
    names: dict[str, Any] = {"Memory": Memory, "NOTHING": NOTHING}
    exec(compile(code, f"{__file__} (written out)", "exec"), names)
    return names["specialize"]
