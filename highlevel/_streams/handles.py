"""The first layer of a context's inside: its way to the driver, and the references to OpenCL objects that it owns."""

from __future__ import annotations

import collections
import os
from collections.abc import Callable
from typing import Any, NoReturn

import rawcl

from .._driver import quirks
from .._driver.commands import Commands, outs_of
from .._driver.devices import Device
from .._driver.hangs import WatchfulCommands
from .._driver.ownership import Owned, Registry, Release, Watch
from .._driver.process import FORKED, process
from .._driver.sanitizer import SimulatorLog
from .._driver.simulator import SimulatorCommands
from .._errors import DeviceError, UnloadedError
from . import service

_SPIN_SECONDS = {"CPU": 300e-6, "GPU": 2e-3}  # Spinning takes a core from a CPU device, so it stops early there.


class Handles:
    """`lock` is held from the first argument of a command to its enqueueing. Work waits for nothing while it has it."""

    def __init__(self, device: Device, handle: rawcl.CLContext, reports: SimulatorLog | None) -> None:
        """It takes over one reference to the context."""
        self.device = device
        # Tests set this variable to take the paths of a discrete GPU on a CPU device.
        self.is_discrete = bool(os.environ.get("_HIGHLEVEL_STAGE")) or not device._shares_host_memory
        if quirks.runs_while_waited_for(device):
            self.commands: Commands = SimulatorCommands(handle, reports)
        else:
            self.commands = WatchfulCommands(handle) if quirks.hides_hangs(device) else Commands(handle)
        self.commands.spin_seconds = _SPIN_SECONDS.get(device.type, 0)
        self.lock = self.commands.lock
        self.context: Callable[[], Any] = lambda: None  # It gives the `Context`, while that lives.
        self.is_open = True
        self.futures: dict[Callable[[], None], None] = {}  # what completes each future that is not done
        self.resources = Registry()  # all that holds a handle, and gives it up in `release`
        if reports is not None:
            self.resources.add(reports)
        self._is_tended = False
        self._dropped: collections.deque[Release] = collections.deque()  # releases that wait for the work so far
        self._reminders: dict[Watch, service.Reminder] = {}
        self._releases_wait = self.is_discrete or not quirks.releases_at_once(device)
        self._spare_queue: Owned | None = None
        self._handle: Owned | None = None
        self._handle = self.own(handle, "clReleaseContext")
        self._handle_gone = self.tend_after(self._handle.life)

    @property
    def handle(self) -> Owned:
        return self._handle or self.refuse()

    def require_open(self, what: str = "the context") -> None:
        if not self.is_open:
            self.refuse(what)

    def refuse(self, what: str = "the context") -> NoReturn:
        raise DeviceError(FORKED) if process.forked else UnloadedError(f"{what} was closed")

    def own(self, handle: Any, release: Any, parent: object = None, *, after_work: bool | None = None) -> Owned:
        """Take over one reference, to be given back by the command of that name, or by a function.

        With `after_work` that is put off until the work so far is done. By default it is where a release would wait.
        """
        function = self.commands.release_function(release) if isinstance(release, str) else release
        waits = self._releases_wait if after_work is None else after_work
        when_dropped = self._dropped.append if waits else self.commands.finalizer(function)
        owned = Owned(handle, function, (parent, self._handle), when_dropped)
        if when_dropped is not function:  # The release is put off, and the context may make no further call.
            self.tend_after(owned.life)
        return owned

    def create_queue(self, properties: int = 0) -> Owned:
        created = self.commands.CL.CreateCommandQueue(self.handle.handle, self.device.handle, properties)
        return self.own(outs_of(created, "creating a queue"), "clReleaseCommandQueue")

    def spare_queue(self) -> Owned:
        """A queue that is always idle, for the blocking commands that set up new memory."""
        with self.lock:
            self._spare_queue = self._spare_queue or self.create_queue()
            return self._spare_queue

    def tend(self) -> float | None:
        """The service's chore, which makes the releases that are put off here."""
        raise NotImplementedError

    def tend_soon(self) -> None:
        if not self._is_tended:
            self._is_tended = True
            service.remind(self)

    def tend_after(self, life: object) -> service.Reminder:
        """Have the service look at this context when an object goes. From then on, calling the result gives None."""
        reminder = service.Reminder(life, service.remind)
        reminder.tend = self.tend
        self._reminders[Watch(life, self._reminders.pop)] = reminder
        return reminder
