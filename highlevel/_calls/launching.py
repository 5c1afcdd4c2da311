"""A launch in general: on any stream or into a recording, with memory in any state and views at any offset."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .._data.resident import Resident
from .._memory.allocation import READ
from .._streams.command import NO_COMMAND, Command
from .._streams.marks import Mark
from .._streams.recording import Recording
from .._streams.scope import running_queue
from .._streams.timing import Timing
from . import checked_mode
from .detours import Detour, with_detours
from .kernel import Kernel, Plan


def launch(
    kernel: Kernel,
    plan: Plan,
    queue: Any,
    values: Sequence[Any],
    downloads: Sequence[Command] = (),
    *,
    with_event: bool = False,
    timing: Timing | None = None,
) -> Mark | None:
    """Enqueue a kernel, and then the downloads of its staged arguments. The values are converted, and on the device.

    `with_event` asks for an event after all that. `timing` is where the kernel's own time goes.
    """
    if queue.records:
        kernel, plan = _for_recording(kernel, queue, values), Plan(plan.options)
    given = values
    detours: Sequence[Detour] = ()
    if kernel.is_sanitized:
        values, detours = _placed(kernel, queue, given)
    while True:
        with kernel.lock:
            queue.begin(timing is not None)
            if not kernel.is_free:  # A signal handler or a finalizer has interrupted a call of this very kernel.
                kernel, plan = kernel.twin(), Plan(plan.options)
            try:
                kernel.is_free = False
                if kernel.send(values, queue) and (not detours or all(detour.use(queue) for detour in detours)):
                    command = plan.update(kernel)
                    if queue.records and kernel.is_checked:
                        queue.steps.append(functools.partial(_replay_checked, kernel, plan, given))
                        return None
                    copies = [detour.copy(back=False) for detour in detours]
                    if detours:
                        downloads = [*[one.copy(back=True) for one in detours if one.access != READ], *downloads]
                    return _enqueue(kernel, plan, queue, values, copies, command, downloads, with_event, timing)
            finally:
                kernel.is_free = True
        if values is given:
            values, detours = _placed(kernel, queue, given)
        for value in (*given, *values) if detours else values:
            if isinstance(value, Resident):
                value._allocation.prepare(queue)


def _enqueue(
    kernel: Kernel,
    plan: Plan,
    queue: Any,
    values: Sequence[Any],
    before: Sequence[Command],
    command: Command,
    after: Sequence[Command],
    with_event: bool,
    timing: Timing | None,
) -> Mark | None:
    for step in before:
        queue.enqueue(step)
    event = None
    if kernel.prints:
        queue.prints = True
    if command is NO_COMMAND:
        pass
    elif kernel.is_checked:
        checked_mode.launch(kernel, kernel.range(plan.options), command, queue, values, timing)
    elif timing or (with_event and not after):
        event = queue.enqueue_with_event(command, timing)
    else:
        queue.enqueue(command)
    for step in after:
        event = queue.enqueue_with_event(step) if with_event and step is after[-1] else queue.enqueue(step)
    if timing:
        queue.begin()  # Back from the timed twin to the queue that others may know.
    return (event or queue.mark()) if with_event else None


def _placed(kernel: Kernel, queue: Any, values: Sequence[Any]) -> tuple[list[Any], list[Detour]]:
    """The values with their detours. Nothing may be prepared on this queue that is unloaded, or in another context."""
    for slot, value in zip(kernel.slots, values, strict=True):
        if isinstance(value, Resident):
            slot.require_here(value)
    return with_detours(kernel, queue, values)


def _for_recording(kernel: Kernel, recording: Recording, values: Sequence[Any]) -> Kernel:
    """A `cl_kernel` that keeps these arguments for every replay."""
    twin = kernel.twin()
    recording.hold(twin)
    recording.checks.update({value._live: None for value in values if isinstance(value, Resident)})
    return twin


def _replay_checked(kernel: Kernel, plan: Plan, values: Sequence[Any]) -> None:
    launch(kernel, plan, running_queue(kernel.runtime), values)
