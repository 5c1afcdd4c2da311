"""A `cl_kernel`, with a slot for each parameter that remembers what the driver was last sent."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

from rawcl import CL

from .._driver.commands import failure, outs_of, pointer
from .._driver.ownership import Owned, as_argument
from .._memory.allocation import READ
from .._streams.runtime import Runtime
from .checks import CheckedKernel, Checks
from .geometry import Geometry, Options

Self = TypeVar("Self", bound="Kernel")

NOTHING = object()  # a token that no value has
NULL = as_argument(0)


class ArgumentState:
    """What the slots of one kernel share. They do not refer to the kernel, so that it goes as soon as it is dropped."""

    __slots__ = ("extents", "handle", "is_spent", "name", "runtime", "values")

    def __init__(self, runtime: Runtime, name: str, handle: Any) -> None:
        self.runtime, self.name, self.handle = runtime, name, handle
        self.extents = object()  # It is replaced whenever the extent of any argument changes, or a watched value.
        self.values: object = None  # those of a bound launch, while the driver has just these
        self.is_spent = False  # The next arguments need a new `cl_kernel`.


class Slot:
    """One parameter. It is used under the context's lock.

    `token` stands for the value last sent, where sending that again would change nothing. `extent` is all that the
    launch's geometry needs to know of it.
    """

    __slots__ = ("_index", "_set", "_state", "access", "extent", "sent", "size", "token")

    # For the written-out launch: what holds of `{value}` if `send` has nothing to do.
    IS_SENT = "{value} is {slot}.token"

    def __init__(self, state: ArgumentState, index: int, access: int = READ) -> None:
        self._state, self._index, self.access = state, index, access
        self._set, self.size = state.runtime.commands.set_argument, pointer(len(NULL))
        self.extent: tuple[int, ...] | None = None
        self.forget()

    def send(self, value: Any, queue: Any) -> bool:
        """Set the argument, for the next command of a queue that has begun.

        False means that the value must first be converted, staged or prepared, none of which is done under the lock.
        """
        raise NotImplementedError

    def prepare(self, value: Any, queue: Any) -> None:
        """Do for a value on the device what `send` could not. The lock is not held."""

    def forget(self) -> None:
        self.token: object = NOTHING
        self.sent: object = NOTHING

    def set_object(self, argument: bytes) -> None:
        # It is known by this very object, since a new one can inherit the address of a released one.
        if argument is not self.sent:
            self._store(argument, argument)

    def send_again(self) -> None:
        """Give what was last sent to another `cl_kernel`."""
        if code := self._set(
            self._state.handle, self._index, self.size, self.sent if type(self.sent) is not int else None
        ):
            raise self.failure(code)

    def _store(self, data: bytes | None, sent: object) -> None:
        self.token = self.sent = NOTHING
        if code := self._set(self._state.handle, self._index, self.size, data):
            raise self.failure(code)
        self.sent = sent

    def failure(self, code: int) -> Exception:
        return failure(code, f"setting argument {self._index + 1} of {self._state.name}")


class Kernel:
    """The base of users' kernels and of those that we generate."""

    owned: Owned | None
    state: ArgumentState
    slots: Sequence[Slot]
    target: object  # See `switch_to`.
    checked_kernels: dict[object, CheckedKernel]  # by their builds' keys
    prints = False  # It may reach printf.
    is_checked = False  # It runs between guard zones.
    is_sanitized = False  # Each view is copied into a buffer of its own, whose ends the simulator knows.

    def __init__(self, runtime: Runtime, name: str) -> None:
        self.runtime, self.name = runtime, name
        self._open()

    @property
    def is_plain(self) -> bool:
        """Whether a launch is just one command."""
        return not (self.is_checked or self.is_sanitized or self.prints)

    def plan(self, options: Options) -> tuple[Geometry, Checks | None]:
        """The sizes of a launch with the arguments that were last sent, and the checks that it needs."""
        assert options.threads
        return Geometry(options.threads, options.block, options.offset, options.threads), None

    def with_checks(self, checks: Checks) -> CheckedKernel:
        raise NotImplementedError

    def switch_to(self, target: CheckedKernel | None) -> None:
        """Send all arguments, now and from now on, to a checked build's kernel, or with None to the own one."""
        self.target, self.state.extents = NOTHING, object()
        self.state.handle = ((target and target.owned) or self.require()).pointer
        for slot in self.slots:
            slot.send_again()
        self.target = target

    def explain(self, code: int, geometry: Geometry) -> Exception | None:
        """A better error than the driver's code, for a launch that was refused."""
        return None

    def copy(self: Self) -> Self:
        """The same kernel with arguments of its own."""
        self.require()
        made = copy.copy(self)
        made._open()
        return made

    def renew(self) -> None:
        """Go on with a new `cl_kernel`. Work that is enqueued keeps the old one."""
        for slot in self.slots:
            slot.forget()
        state, owned, self.target, self.checked_kernels = self.state, self._create(), None, {}
        self.owned, state.handle, state.extents, state.is_spent = owned, owned.pointer, object(), False

    def ask(self, query: int) -> Any:
        reply = CL.GetKernelWorkGroupInfo(self.require().handle, self.runtime.device.handle, query)
        return outs_of(reply, f"describing {self.name}")

    def require(self) -> Owned:
        if self.owned is None or not self.runtime.is_open:
            self.runtime.refuse(f"the context of {self.name}")
        return self.owned

    def release(self) -> None:
        self.owned = None
        for checked in self.checked_kernels.values():
            checked.owned = None

    def _create(self) -> Owned:
        raise NotImplementedError

    def _make_slots(self) -> Sequence[Slot]:
        raise NotImplementedError

    def _open(self) -> None:
        self.owned = owned = self._create()
        self.state = ArgumentState(self.runtime, self.name, owned.pointer)
        self.slots = self._make_slots()
        self.target, self.checked_kernels = None, {}
        self.is_free = True  # False from the first argument of a launch until that is enqueued
        self.runtime.resources.add(self)
