"""One call of a CL method: its outs and callbacks, the call itself, and its result."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from .._core.native import WORD
from .._drivers.stubs import failing
from .._faults import guards
from .._generated import constants as c
from .._generated.commands import COMMANDS
from .._generated.enums import CLResultCode
from .._generated.objects import CLEvent
from .._generated.queries import REPLIES
from . import callbacks, events, lifetimes
from .convert import Converter, is_null
from .extents import extent
from .host import Host
from .replies import decode

_CODES = {int(code): code for code in CLResultCode}
_NO_STATUS = 1

# Queries whose reply is as long as the caller makes room for, so that drivers do not answer a call for its size.
_SUB_GROUP_SIZES = {c.CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: 3 * WORD}


class Call(Converter):
    """Generated methods convert each argument with this, and then pass them by C name, in C's order, to a runner."""

    def __init__(self, api: Any, name: str) -> None:
        super().__init__(name)
        self._api = api
        self._outs: list[Callable[[int], Any]] = []
        self._event: CLEvent | None = None
        self._errcode: ctypes.c_int32 | None = None
        self._created: Any = None
        self._callback: Callable[..., object] | None = None
        self._number = 0

    # Outs

    def errcode(self, created: type) -> Any:
        self._created, self._errcode = created, ctypes.c_int32()
        return self._errcode

    def event(self, wanted: Any) -> Any:
        if not self.boolean(wanted, "event"):
            return None
        event = self._event = CLEvent()
        self._outs.append(lambda code: None if code and not event else event)
        return event

    def out(self, kind: Any, decoded: type) -> Any:
        cell = kind()
        self._outs.append(lambda code: None if code else decoded(cell.value or 0))
        return ctypes.byref(cell)

    def out_array(self, kind: Any, like: Any) -> Any:
        cells = (kind * self.count(like))()
        self._outs.append(lambda code: None if code else _copies(cells))
        return cells or None

    def statuses(self, like: Any) -> Any:
        cells = (ctypes.c_int32 * self.count(like))(*[_NO_STATUS] * self.count(like))

        def read(code: int) -> Any:
            if code and all(cell == _NO_STATUS for cell in cells):
                return None
            return [CLResultCode(code if cell == _NO_STATUS else cell) for cell in cells]

        self._outs.append(read)
        return cells

    # Callbacks

    def callback(self, function: Any, name: str, nullable: bool = False) -> Any:
        if nullable and is_null(function):
            return None
        if not callable(function):
            raise self.wrong(name, "callable", function)
        self._callback = function
        return callbacks.trampoline(self.name)

    def user_data(self) -> int:
        """Replaced once all arguments have converted, so that a bad one leaves no callback registered."""
        return 0

    def native_block(self, arguments: Any) -> Host:
        given = b"" if arguments is None else self._buffer(arguments, "args").memory
        return Host.of(memoryview(bytearray(callbacks.NATIVE_HEADER) + bytes(given or b"")))

    def native_offsets(self, offsets: Any, block: Host, like: Any) -> Any:
        start, room = block._as_parameter_ + callbacks.NATIVE_HEADER, self.size(block) - callbacks.NATIVE_HEADER
        places = self.array(() if offsets is None else offsets, "args_mem_loc", ctypes.c_size_t, like)
        if any(offset + WORD > room for offset in places or ()):
            raise self.unfit("args_mem_loc", f"must be offsets of pointers within the {room} bytes of args")
        return places and (ctypes.c_void_p * len(places))(*(start + offset for offset in places))

    # Runners

    def run(self, **arguments: Any) -> Any:
        """Call a command once."""
        if arguments.get("svm_pointers"):
            # The specification has the driver copy this list, but PoCL 3 reads it when the command runs.
            self.hosts.append(memoryview(arguments["svm_pointers"]))
        in_flight = bool(self.hosts) and _returns_early(arguments)
        if not self.refusal:
            self._prepare(arguments)
        if (in_flight or self.name == "clEnqueueMarker") and self._event is None:
            arguments["event"] = CLEvent()
        try:
            if self.name in guards.WATCHED_COMMANDS:
                result = guards.watch(self._api, self.name, arguments, lambda: self._function()(*arguments.values()))
            else:
                result = self._function()(*arguments.values())
        finally:
            # Also after Ctrl-C, which is raised once the driver has taken the data.
            if in_flight and arguments["event"]:
                self._hold_transfer(arguments)
        prototype = COMMANDS[self.name]
        if prototype.outcome == "none":
            return result or (0 if prototype.result else None)
        code = result if self._errcode is None else self._errcode.value
        self._follow_up(arguments, code, result)

        outs = [read(code) for read in self._outs]
        if self._errcode is not None:
            # Of what fails, only a link leaves an object, for its log.
            made = result and (not code or self.name == "clLinkProgram")
            outs.insert(0, self._created(result) if made else None)
        return (_code(code), *outs) if outs else _code(code)

    def listing(self, kind: Any, **arguments: Any) -> Any:
        """Call a command for its count, and again for its items."""
        function, count = self._function(), ctypes.c_uint32()
        code = function(*arguments.values(), 0, None, count)
        items = (kind * (0 if code else count.value))()
        if items:
            code = function(*arguments.values(), len(items), items, count)
        return _code(code), None if code else _copies(items)[: count.value]

    def query(self, group: str | None, raw: bool, **arguments: Any) -> Any:
        """Call a command for the size of its reply, and again for the reply."""
        query = arguments.get("param_name", 0)
        reply = REPLIES.get(group or "", {}).get(query)
        if (self.name, query) == ("clGetProgramInfo", c.CL_PROGRAM_BINARIES):
            return self._binaries(arguments["program"], raw)
        if (self.name, query) == ("clGetProgramInfo", c.CL_PROGRAM_KERNEL_NAMES):
            counted = self.query(group, False, program=arguments["program"], param_name=c.CL_PROGRAM_NUM_KERNELS)
            if not counted[1]:  # NVIDIA's driver crashes if it is asked for no names.
                return counted if counted[0] else (CLResultCode.Success, b"\0" if raw else "")
        function, size = self._function(), ctypes.c_size_t()
        if group == "cl_kernel_sub_group_info" and reply:
            code, size.value = 0, _SUB_GROUP_SIZES.get(query, WORD)
        else:
            code = function(*arguments.values(), 0, None, size)
        data = bytearray(0 if code else size.value)
        if data:
            code = function(*arguments.values(), len(data), ctypes.byref(ctypes.c_char.from_buffer(data)), size)
        if code:
            return _code(code), None
        _tidy()
        answer = bytes(data[: size.value])
        return CLResultCode.Success, answer if raw or reply is None else decode(reply, answer)

    def _binaries(self, program: Any, raw: bool) -> Any:
        """The one query for which the caller provides a buffer for each item."""
        code, sizes = self.query("cl_program_info", False, program=program, param_name=c.CL_PROGRAM_BINARY_SIZES)
        if code:
            return code, None
        buffers = [ctypes.create_string_buffer(size) for size in sizes]
        pointers = (ctypes.c_void_p * len(sizes))(*(ctypes.addressof(each) if len(each) else None for each in buffers))
        if any(sizes):
            code = self._function()(program, c.CL_PROGRAM_BINARIES, ctypes.sizeof(pointers), pointers, None)
        binaries = [buffer.raw for buffer in buffers]
        return _code(code), None if code else b"".join(binaries) if raw else binaries

    # Steps of a call

    def _function(self) -> Any:
        return failing(self.name, self.refusal) if self.refusal else getattr(self._api, self.name)

    def _prepare(self, arguments: dict[str, Any]) -> None:
        if self.hosts and (needed := extent(self._api, arguments)):
            self.require(arguments[needed[0]], *needed)
        if self.name in guards.GUARDED_COMMANDS:
            self.refusal = guards.refusal(self._api, self.name, arguments, self.hosts)
        if self._callback is None:
            return
        if self.name == "clSetEventCallback":
            awaited = arguments["command_exec_callback_type"]
            self._number = events.watch(self._api, arguments["event"], awaited, self._callback)
        else:
            self._number = callbacks.register(self._callback, once=not self.name.startswith("clCreateContext"))
        if "user_data" in arguments:
            arguments["user_data"] = self._number
        else:
            ctypes.c_size_t.from_buffer(arguments["args"].memory).value = self._number

    def _hold_transfer(self, arguments: dict[str, Any]) -> None:
        if self._event is not None:
            self._api.clRetainEvent(self._event)
        lifetimes.hold_until_done(self._api, int(arguments["command_queue"]), CLEvent(arguments["event"]), self.hosts)

    def _follow_up(self, arguments: dict[str, Any], code: int, result: Any) -> None:
        if code:
            callbacks.forget(self._number)
            events.unwatch(self._number)
        elif self.hosts and "host_ptr" in arguments and arguments["flags"] & c.CL_MEM_USE_HOST_PTR:
            lifetimes.hold_until_destroyed(self._api, result, self.hosts)
        elif self._number and self.name.startswith("clCreateContext"):
            lifetimes.forget_with_context(self._api, result, self._number)
        elif self.name == "clSetEventCallback":
            events.notify_overdue([self._number], completed_too=True)
        elif self.name == "clEnqueueMarker" and self._event is None:
            self._api.clReleaseEvent(arguments["event"])
        if code == c.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
            _tidy(events.failing_with(None))
        elif arguments.get("execution_status", 0) < 0:
            _tidy(events.failing_with(int(arguments["event"] or 0)))
        else:
            _tidy(events.of_queue(int(arguments["command_queue"] or 0)) if self.name == "clFinish" else ())


def _tidy(overdue: Sequence[int] = ()) -> None:
    """Let go of what the drivers have finished with, after the callbacks that they may have forgotten."""
    if not callbacks.is_inside():
        if overdue:
            events.notify_overdue(overdue)
        events.release_ended()
        lifetimes.release_finished()


def _returns_early(arguments: dict[str, Any]) -> bool:
    """Whether the driver uses host data after the call has returned. Most commands copy what they are given."""
    return "svm_pointers" in arguments or any(
        name.startswith("blocking") and not value for name, value in arguments.items()
    )


def _code(code: int) -> CLResultCode:
    return _CODES[code] if code in _CODES else CLResultCode(code)


def _copies(array: Any) -> list[Any]:
    """The items of a C array, sharing no memory with it."""
    return [item if isinstance(item, int) else type(item).from_buffer_copy(item) for item in array]
