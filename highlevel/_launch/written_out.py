"""A prepared launch written out as Python code, since a loop over its slots would cost more than its body.

This is only the case in which all is ready on the device; `PreparedLaunch.run` does the rest. Nothing of a user's text
goes into the code.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._data.memory import Memory
from .._data.resident import Resident
from .._driver.commands import recent_kernels
from .._streams.scope import current_queue, diversions
from .kernel import NOTHING, Slot

_SENDER = """
def make({slots}):
    def send(values, queue):
        [{values}] = values
        span = queue.span
        return {is_sent}

    return send
"""
# The lock is taken without `with`, which costs a fifth of all this. A Ctrl-C still cannot leave it held.
_LAUNCHER = """
def make(launch, in_general, with_keywords, outputs, fixed, {slots}):
    kernel, label, note = launch.kernel, launch.label, recent_kernels.append
    runtime, state = kernel.runtime, kernel.state
    acquire, release, default = runtime.lock.acquire, runtime.lock.release, runtime.default
    {before}

    def call({parameters}):
        {first}
        queue = current_queue(runtime) if diversions else default
        try:
            acquire()
            span = queue.span
            if span is not None and {is_plain} and kernel.is_free:
                try:
                    kernel.is_free = False
                    if {is_sent}:{sends}
                        if launch.extents is not state.extents or launch.mode is not queue.mode:
                            launch.aim_at(queue)
                        note(label)
                        if code := launch.enqueue():
                            raise launch.command.failure(code)
                        return {result}
                finally:
                    kernel.is_free = True
        finally:
            try:
                release()
            except RuntimeError:  # A Ctrl-C has ended the wait for it.
                pass
        return in_general({given})

    return call
"""
_SEND = """
                        if {is_new}:
                            {slot}.sent = NOTHING
                            if code := set_argument(state.handle, {index}, {slot}.size, {argument}):
                                raise {slot}.failure(code)
                            {slot}.sent = {argument}"""
Call = Callable[..., Any]
_Shape = tuple[tuple[str, int], ...]  # for each slot, its IS_SENT and its access


def sender(slots: Sequence[Slot]) -> Callable[[Sequence[Any], Any], bool]:
    """What sets the arguments that have changed. It stops with False at the first that needs more than that."""
    return _sender(_shape_of(slots))(*slots)


def caller(launch: Any, in_general: Any, with_keywords: Any, outputs: Any, returned: tuple[int, ...]) -> Call:
    slots = launch.kernel.slots
    return _caller(_shape_of(slots), returned, launch.kernel.is_plain)(
        launch, in_general, with_keywords, outputs, None, *slots
    )


def own_caller(launch: Any, in_general: Any) -> Call:
    """For a kernel that takes some allocations, and then bytes. Its slots' work is written out too."""
    *buffers, _ = slots = launch.kernel.slots
    return _own_caller(tuple([slot.access for slot in buffers]))(launch, in_general, None, None, None, *slots)


def bound(launch: Any, values: Sequence[Any], in_general: Any, outputs: Any) -> Call:
    slots = launch.kernel.slots
    accesses = tuple(one.access if isinstance(x, Resident) else None for one, x in zip(slots, values, strict=True))
    return _bound(accesses, launch.kernel.is_plain)(launch, in_general, None, outputs, values, *slots)


def _shape_of(slots: Sequence[Slot]) -> _Shape:
    return tuple([(slot.IS_SENT, slot.access) for slot in slots])


@functools.lru_cache(maxsize=256)
def _sender(shape: _Shape) -> Callable[..., Call]:
    return compiled(_SENDER, len(shape), is_sent=_sending(shape))


@functools.lru_cache(maxsize=256)
def _caller(shape: _Shape, returned: tuple[int, ...], is_plain: bool) -> Callable[..., Call]:
    count, values = len(shape), _each("value{}, ", range(len(shape)))
    is_irregular = "more or named" + f" or value{count - 1} is NOTHING" * bool(count)
    return compiled(
        _LAUNCHER,
        count,
        is_plain=str(is_plain),
        sends="",
        before="",
        parameters=_each("value{}=NOTHING, ", range(count)) + "/, " * bool(count) + "*more, **named",
        first=f"if {is_irregular}: return with_keywords([x for x in ({values} *more,) if x is not NOTHING], named)",
        is_sent=_sending(shape),
        result=f"outputs(({_each('value{}, ', returned)}))",
        given=f"({values})",
    )


@functools.lru_cache(maxsize=256)
def _own_caller(accesses: tuple[int, ...]) -> Callable[..., Call]:
    last, values = len(accesses), _each("value{}, ", range(len(accesses) + 1))
    ready = [
        f"(value{i}.ready[{access}] is span or value{i}.use(queue, {access}))" for i, access in enumerate(accesses)
    ]
    changes = [(f"(argument := value{i}.block.argument) is not slot{i}.sent", "argument") for i in range(last)]
    changes.append((f"value{last} != slot{last}.sent", f"value{last}"))
    return compiled(
        _LAUNCHER,
        last + 1,
        is_plain="True",
        sends="".join(
            _SEND.format(is_new=is_new, slot=f"slot{i}", index=i, argument=argument)
            for i, (is_new, argument) in enumerate(changes)
        ),
        before="set_argument = runtime.commands.set_argument",
        parameters=values,
        first="",
        is_sent=" and ".join([f"slot{last}.sent is not NOTHING", *ready]),  # Only then does it know its size.
        result="None",
        given=f"({values})",
    )


@functools.lru_cache(maxsize=256)
def _bound(accesses: tuple[int | None, ...], is_plain: bool) -> Callable[..., Call]:
    ready = [f"value{i}._allocation.ready[{access}] is span" for i, access in enumerate(accesses) if access is not None]
    return compiled(
        _LAUNCHER,
        len(accesses),
        is_plain=str(is_plain),
        sends="",
        before=f"[{_each('value{}, ', range(len(accesses)))}] = fixed",
        parameters="",
        first="",
        is_sent=" and ".join(["state.values is fixed", *ready]),
        result="outputs",
        given="fixed",
    )


def _sending(shape: _Shape) -> str:
    return " and ".join(
        f"({is_sent.format(value=f'value{i}', slot=f'slot{i}', access=access)} or slot{i}.send(value{i}, queue))"
        for i, (is_sent, access) in enumerate(shape)
    ) or "True"  # fmt: skip


def _each(pattern: str, indices: Sequence[int]) -> str:
    return "".join(map(pattern.format, indices))


@functools.lru_cache(maxsize=256)
def compiled(template: str, count: int, **parts: str) -> Callable[..., Call]:
    """The function `make` that a template defines, for so many slots."""
    code = template.format(slots=_each("slot{}, ", range(count)), values=_each("value{}, ", range(count)), **parts)
    names = {"Memory": Memory, "NOTHING": NOTHING, "current_queue": current_queue, "diversions": diversions}
    names["recent_kernels"] = recent_kernels
    exec(compile(code, f"{__file__} (written out)", "exec"), names)
    return names["make"]  # type: ignore[return-value]
