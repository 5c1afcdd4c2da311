"""One converter for each parameter. Each remembers what it last sent, and does not send it again."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.image import KINDS, Image
from .._data.memory import Memory
from .._data.resident import Resident
from .._data.sampler import Sampler
from .._errors import ArgumentError, UnloadedError, show
from .._kernels.signature import Parameter
from .._runtime.context import Context
from .._runtime.driver import failure, pointer
from .._runtime.ownership import Owned
from .._runtime.transfer import Staged
from .._values.conversion import pack
from .._values.counts import whole_number
from .._values.layout import Shape, stored_extent
from .markers import Local

NOTHING = object()  # a token that no value has
IMMUTABLE: frozenset[Any] = frozenset(
    {int, float, bool, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")}
)
_REAL = frozenset(kind for kind in IMMUTABLE if np.dtype(kind).kind in "iuf")
_FORMATS = dict(zip(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"), "bBhHiIqQfd", strict=True))
_HANDLE = struct.Struct("P")
_NULL = _HANDLE.pack(0)
_REMEMBERED = 16  # memories for each parameter


class Shared:
    """What the slots of one kernel have in common. `extents` is replaced whenever that of any argument changes."""

    __slots__ = ("context", "extents", "handle", "name")

    def __init__(self, name: str, kernel: Owned, context: Context) -> None:
        self.name, self.handle, self.context = name, kernel.pointer, context
        self.extents = object()


class Slot:
    """One parameter of one `cl_kernel`. It is used only under the lock of its context's queue.

    `token` stands for the value last sent, where sending that again would change nothing. `extent` is all that the
    launch's geometry needs to know of it.
    """

    __slots__ = ("_handle", "_index", "_sent", "_set", "_shared", "_size", "extent", "parameter", "token")

    def __init__(self, parameter: Parameter, shared: Shared) -> None:
        self.parameter, self._shared = parameter, shared
        self.token: object = NOTHING
        self.extent: Shape | None = None
        self._sent: object = NOTHING
        self._set, self._handle, self._index = (
            shared.context._queue.commands.set_argument,
            shared.handle,
            parameter.index,
        )
        self._size = pointer(_HANDLE.size)

    def send(self, value: Any) -> bool:
        """Set the argument. False means that it is host data, which must be staged first."""
        try:
            return self._convert(value)
        except (ArgumentError, UnloadedError) as error:
            raise self.parameter.blame(self._shared.name, error) from None

    def forget(self) -> None:
        """Look at the next value afresh, since some memory has changed its state."""
        self.token = NOTHING

    def set_object(self, owned: Owned) -> None:
        # It is known by its `pointer` object, since a new one can inherit the address of a released one.
        if owned.pointer is not self._sent:
            self._store(_HANDLE.pack(owned.address), owned.pointer)

    def _convert(self, value: Any) -> bool:
        raise ArgumentError("only rawcl can pass that kind of argument")

    def _store(self, data: bytes | None, sent: object) -> None:
        self.token = self._sent = NOTHING
        if code := self._set(self._handle, self._index, self._size, data):
            raise self._failure(code)
        self._sent = sent

    def _failure(self, code: int) -> Exception:
        return failure(code, f"setting the argument '{self.parameter.name}'")

    def _resize(self, extent: Shape | None) -> None:
        self._shared.extents = object()
        self.extent = extent

    def _require_here(self, data: Resident) -> None:
        if data._live().context is not self._shared.context:
            raise ArgumentError(
                f"{data!r} belongs to another context than the function, which is in {self._shared.context!r}: "
                "load both with the same device=, or copy the data over with set()"
            )


class ValueSlot(Slot):
    __slots__ = ("_pack", "_plain")

    def __init__(self, parameter: Parameter, shared: Shared) -> None:
        super().__init__(parameter, shared)
        element = parameter.element
        code = _FORMATS.get(element.dtype.str[1:]) if element and element.width == 1 else None
        self._size = pointer(element.size if element else 0)
        # `struct` checks ranges as we do, and is much quicker than NumPy. What it refuses takes the long way.
        self._pack: Callable[[Any], bytes] = struct.Struct(f"={code or 'x'}").pack
        self._plain = _REAL if code else frozenset()

    def send(self, value: Any) -> bool:
        if type(value) not in self._plain:
            return super().send(value)
        try:
            data = self._pack(value)
        except (struct.error, OverflowError):
            return super().send(value)
        if data != self._sent:  # This is `_store`, written out for the scalar that changes at every call.
            self.token = self._sent = NOTHING
            if code := self._set(self._handle, self._index, self._size, data):
                raise self._failure(code)
            self._sent = data
        self.token = value
        return True

    def _convert(self, value: Any) -> bool:
        if self.parameter.element is None:
            raise ArgumentError("the compiler could not be asked what that is: declare it in types")
        if isinstance(value, Resident):
            raise ArgumentError(f"it takes a value, not {value!r}")
        if (data := pack(value, self.parameter.element)) != self._sent:
            self._store(data, data)
        self.token = value if type(value) in IMMUTABLE else NOTHING
        return True


class BufferSlot(Slot):
    __slots__ = ("_checked",)

    def __init__(self, parameter: Parameter, shared: Shared) -> None:
        super().__init__(parameter, shared)
        # The memories that were checked and uploaded, by token. A loop that swaps two buffers finds both here.
        self._checked: dict[object, tuple[bytes, object, Shape]] = {}

    def send(self, value: Any) -> bool:
        if type(value) is Memory and (known := self._checked.get(value._token)):
            data, sent, extent = known
            if sent is not self._sent:
                self._store(data, sent)
            token = value._token
        elif type(value) is Staged:
            self.set_object(value.buffer)
            token, extent = NOTHING, value.layout.extent
        else:
            return (value is None or type(value) is Memory) and super().send(value)
        if extent != self.extent:
            self._resize(extent)
        self.token = token
        return True

    def forget(self) -> None:
        self.token = NOTHING
        self._checked.clear()

    def _convert(self, value: Memory | None) -> bool:
        if value is None:
            if self._sent is not _NULL:
                self._resize(None)
                self._store(_NULL, _NULL)
            return True
        self._require_here(value)
        extent, element = value._shape, self.parameter.element
        try:
            extent = stored_extent(extent, value._dtype, element) if element else extent
        except ArgumentError as error:
            raise ArgumentError(f"Memory is never converted: {error}") from None
        check_rank(self.parameter, value._shape, extent)
        buffer = value._buffer()
        if self.parameter.writable:
            value._storage.written()
        if len(self._checked) >= _REMEMBERED:
            self._checked.clear()
        self._checked[value._token] = _HANDLE.pack(buffer.address), buffer.pointer, extent
        return self.send(value)


class LocalSlot(Slot):
    """Its extent is its size in bytes."""

    __slots__ = ()

    def _convert(self, value: Any) -> bool:
        parameter, element = self.parameter, self.parameter.element
        if not isinstance(value, Local) and not parameter.declared:
            raise ArgumentError(f"it takes local(count), not {show(value)}")
        if not element and not parameter.declared and parameter.reflected.base != "void":
            raise ArgumentError("the compiler could not be asked its size: declare it in types")
        if isinstance(value, Local):
            element = element or parameter.reflected.element
        count = value.count if isinstance(value, Local) else whole_number(value, "its count")
        nbytes, limit = max(count, 1) * (element.size if element else 1), self._shared.context.device.local_memory_size
        if nbytes > limit:
            raise ArgumentError(f"it asks for {nbytes} bytes of local memory, where the device has {limit}")
        if nbytes != self._sent:
            self._size = pointer(nbytes)
            self._resize((nbytes,))
            self._store(None, nbytes)
        self.token = value if type(value) in (Local, int) else NOTHING
        return True


class ImageSlot(Slot):
    __slots__ = ()

    def _convert(self, value: Any) -> bool:
        kind = self.parameter.reflected.base
        if kind not in KINDS:
            return super()._convert(value)
        if value is None or isinstance(value, Memory):
            raise ArgumentError(f"it takes an Image or an array of floats, not {show(value)}")
        if not isinstance(value, Image):
            return False
        self._require_here(value)
        self.set_object(value._as(kind))
        if self.parameter.writable:
            value._storage.written()
        if value._storage.extent != self.extent:
            self._resize(value._storage.extent)
        return True


class SamplerSlot(Slot):
    __slots__ = ()

    def _convert(self, value: Any) -> bool:
        if not isinstance(value, Sampler):
            raise ArgumentError(f"it takes a Sampler, not {show(value)}")
        self.set_object(value._in(self._shared.context))
        self.token = value
        return True


SLOTS: dict[str, type[Slot]] = {
    "value": ValueSlot,
    "buffer": BufferSlot,
    "local": LocalSlot,
    "image": ImageSlot,
    "sampler": SamplerSlot,
    "unsupported": Slot,
}


def check_rank(parameter: Parameter, shape: Shape, extent: Shape) -> None:
    if parameter.rank not in (None, len(shape), len(extent)):
        raise ArgumentError(f"types gives it rank {parameter.rank}, but the shape {shape} has rank {len(shape)}")
