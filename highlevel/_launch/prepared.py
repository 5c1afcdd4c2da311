"""The prepared launch. Calls, bound launches, recordings and arrays all launch through it."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._data.resident import Resident
from .._driver import quirks
from .._streams.command import NO_COMMAND, Command
from .._streams.queue import Queue
from .._streams.scope import current_queue, running_queue
from .._streams.timing import Timing
from . import checked_mode, written_out
from .checks import Checks, Report, is_read_in_place, raise_faults
from .detours import Detour, copies_back, copies_in, ready, with_detours
from .geometry import Geometry, Options
from .kernel import Kernel

_NO_DETOURS: Sequence[Detour] = ()


class _LaunchCommand(Command):
    def __init__(self, kernel: Kernel, geometry: Geometry, checks: Checks | None, label: str) -> None:
        quirks.require_linker(kernel.runtime.device)
        sizes = [
            None if axes is None else ctypes.byref((ctypes.c_size_t * len(axes))(*axes))
            for axes in (geometry.offset, geometry.threads, geometry.block)
        ]
        self.target = kernel.with_checks(checks) if checks else None
        arguments = ((self.target and self.target.owned) or kernel.require()).pointer, len(geometry.threads), *sizes
        super().__init__(kernel.runtime.commands.launch, arguments, "kernel", kernel=label)
        self.launched, self.geometry = kernel, geometry
        if checks and self.target:
            self.arm = functools.partial(self.target.arm, checks)

    def failure(self, code: int) -> Any:
        return self.launched.explain(code, self.geometry) or super().failure(code)


class PreparedLaunch:
    """A kernel, whose slots know what it does to each argument, and a geometry. `label` names it in profiles.

    Its command is made once, and holds while the extents of the kernel's arguments stay the same.
    """

    __slots__ = ("command", "enqueue", "extents", "is_bound", "kernel", "label", "mode", "options", "selected", "send")

    def __init__(self, kernel: Kernel, options: Options, label: str = "") -> None:
        self.kernel, self.options, self.label = kernel, options, label or kernel.name
        self.send = written_out.sender(kernel.slots)
        self.is_bound = False
        self.extents: object = None  # those for which `command` was made
        self.selected: object = None  # the same, once the kernel's arguments are in the `cl_kernel` that it launches
        self.command = NO_COMMAND
        self.mode: object = None  # that of the queue for which `enqueue` was made
        self.enqueue: Callable[[], int | None] = int

    def run(
        self,
        values: Sequence[Any],
        queue: Any,
        before: Sequence[Command] = (),
        after: Sequence[Command] = (),
        enqueue_last: Callable[[Command], Any] | None = None,
        timing: Timing | None = None,
        reports: list[Report] | None = None,
    ) -> Any:
        """Launch on a queue or into a recording, between other commands. The values are converted, and on the device.

        It returns what `enqueue_last` makes of the last command, such as an event, or None if there is no command.
        `timing` is where the kernel's own time goes. A caller that will wait, and then look for a stray access itself,
        gives `reports` to be filled. Otherwise the next wait looks.
        """
        launch, given, detours = self, values, _NO_DETOURS
        if queue.records:
            launch = self._for_recording(queue, values)
        kernel = launch.kernel
        if kernel.is_sanitized:
            values, detours = with_detours(kernel, queue, given)
        while True:
            with kernel.runtime.lock:
                queue.begin(timing is not None)
                if not kernel.is_free:  # Other code has interrupted a launch of this very kernel.
                    launch = self.copy()
                    kernel = launch.kernel
                try:
                    state = kernel.state
                    kernel.is_free, state.values = False, None
                    if state.is_spent:
                        kernel.renew()
                    if launch.send(values, queue) and (not detours or ready(detours, queue)):
                        command = launch.command if launch.selected is state.extents else launch._select()
                        if queue.records and kernel.is_checked:  # Its guard zones need the host at each replay.
                            return queue.steps.append(functools.partial(launch._replay, given))
                        if detours:
                            before, after = [*before, *copies_in(detours)], [*copies_back(detours), *after]
                        elif launch.is_bound:
                            state.values = given
                        for step in before:
                            queue.enqueue(step)
                        if kernel.prints:
                            queue.prints = True
                        if (timing or kernel.is_checked) and command is not NO_COMMAND:
                            launch._run_watched(values, queue, timing)
                            command = NO_COMMAND
                        elif command.arm and reports is not None:
                            if enqueue_last and not after and is_read_in_place(kernel.runtime):
                                return queue.with_own_report(functools.partial(enqueue_last, command), reports)
                            queue.with_own_report(functools.partial(queue.enqueue, command), reports)
                            command = NO_COMMAND
                        for step in after:
                            if command is not NO_COMMAND:
                                queue.enqueue(command)
                            command = step
                        return None if command is NO_COMMAND else (enqueue_last or queue.enqueue)(command)
                finally:
                    kernel.is_free = True
            if values is given:
                values, detours = with_detours(kernel, queue, given)
            for slot, original, value in zip(kernel.slots, given, values, strict=True):
                slot.prepare(original, queue)
                if value is not original:
                    slot.prepare(value, queue)

    def caller(
        self,
        in_general: Callable[[Sequence[Any]], Any] | None = None,
        with_keywords: Callable[[list[Any], dict[str, Any]], Any] | None = None,
        outputs: Callable[[Any], Any] = tuple,
        returned: Sequence[int] = (),
    ) -> Callable[..., Any]:
        """A function of the kernel's arguments, which launches on the current stream at the least cost.

        Where all is ready on the device, it returns `outputs` of the `returned` arguments. Otherwise it passes them
        to `in_general`, which by default is `run`, or to `with_keywords` if they are not just one for each parameter.
        """
        return written_out.caller(self, in_general or self._run_here, with_keywords, outputs, tuple(returned))

    def own_caller(self) -> Callable[..., Any]:
        """The same for a kernel of ours, which takes allocations and then bytes. It returns nothing."""
        return written_out.own_caller(self, self._run_here)

    def bound(
        self, values: Sequence[Any], in_general: Callable[[Sequence[Any]], Any], outputs: Any
    ) -> Callable[[], Any]:
        """The same for fixed arguments, on a kernel that nothing else launches."""
        self.is_bound = True
        return written_out.bound(self, values, in_general, outputs)

    def copy(self) -> PreparedLaunch:
        """The same launch with arguments of its own."""
        return PreparedLaunch(self.kernel.copy(), self.options, self.label)

    def update(self) -> Command:
        """The command for the arguments that were last sent."""
        kernel = self.kernel
        if self.extents is not kernel.state.extents:
            (geometry, checks), self.mode = kernel.plan(self.options), None
            self.command = _LaunchCommand(kernel, geometry, checks, self.label) if all(geometry.threads) else NO_COMMAND
            self.extents = kernel.state.extents
        return self.command

    def aim_at(self, queue: Queue) -> None:
        self.enqueue = queue.enqueuer(self._select())
        self.mode = queue.mode

    def _select(self) -> Command:
        """The command, with the arguments in the `cl_kernel` that it launches. All of them have just been sent."""
        command, kernel = self.update(), self.kernel
        if type(command) is _LaunchCommand and command.target is not kernel.target:
            kernel.switch_to(command.target)
        self.extents = self.selected = kernel.state.extents
        return command

    def _run_here(self, values: Sequence[Any]) -> None:
        self.run(values, current_queue(self.kernel.runtime))

    def _replay(self, values: Sequence[Any]) -> None:
        self.run(values, running_queue(self.kernel.runtime))

    def _run_watched(self, values: Sequence[Any], queue: Queue, timing: Timing | None) -> None:
        command = self.command
        assert isinstance(command, _LaunchCommand)
        launch: Callable[[], object] = functools.partial(queue.enqueue_with_event, command, timing)
        if self.kernel.is_checked:
            launch = functools.partial(_run_and_look, queue, launch) if command.arm else launch
            checked_mode.between_guards(launch, self.kernel, command.geometry, queue, values, timing is not None)
        else:
            launch()
        queue.begin()  # Back from the timed queue to the one that others may know.

    def _for_recording(self, recording: Any, values: Sequence[Any]) -> PreparedLaunch:
        """A launch that keeps these arguments for every replay."""
        launch = self.copy()
        recording.hold(launch.kernel)
        recording.checks.update({value._live: None for value in values if isinstance(value, Resident)})
        return launch


def _run_and_look(queue: Queue, launch: Callable[[], object]) -> None:
    reports: list[Report] = []
    queue.with_own_report(launch, reports)
    queue.finish()
    raise_faults(reports)
