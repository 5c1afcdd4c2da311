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
from .._errors import ArgumentError, show
from .._kernels.signature import Parameter
from .._runtime.context import Context
from .._runtime.driver import failure, pointer
from .._runtime.ownership import Owned
from .._runtime.transfer import Staged
from .._values.conversion import pack, whole_number
from .._values.layout import Shape, stored_extent
from .markers import Local

NOTHING = object()  # a token that no value has
IMMUTABLE: frozenset[Any] = frozenset(
    {int, float, bool, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")}
)
_FORMATS = {
    "i1": "b",
    "u1": "B",
    "i2": "h",
    "u2": "H",
    "i4": "i",
    "u4": "I",
    "i8": "q",
    "u8": "Q",
    "f4": "f",
    "f8": "d",
}
_HANDLE = struct.Struct("P")
_NULL = _HANDLE.pack(0)


class Slot:
    """One parameter of one `cl_kernel`. It is used only under the lock of its context's queue.

    `token` stands for the value last sent, where sending that again would change nothing. `extent` is all that the
    launch's geometry needs to know of it.
    """

    __slots__ = ("_bytes", "_handle", "_set", "_size", "context", "extent", "parameter", "token")

    def __init__(self, parameter: Parameter, kernel: Owned, context: Context) -> None:
        self.parameter, self.context = parameter, context
        self.token: object = NOTHING
        self.extent: Shape | None = None
        self._bytes: object = NOTHING
        self._handle, self._set = kernel.pointer, context._queue.commands.set_argument
        self._size = pointer(_HANDLE.size)

    def send(self, value: Any) -> bool:
        """Set the argument. False means that it is host data, which must be staged first."""
        raise ArgumentError("only rawcl can pass that kind of argument")

    def set(self, data: bytes | None) -> None:
        self.token = self._bytes = NOTHING
        if code := self._set(self._handle, self.parameter.index, self._size, data):
            raise failure(code, f"setting the argument '{self.parameter.name}'")
        self._bytes = data

    def set_object(self, owned: Owned) -> None:
        # Not by its address, which a new object can inherit from a released one.
        if owned.pointer is not self._bytes:
            self.set(_HANDLE.pack(owned.address))
            self._bytes = owned.pointer

    def _require_here(self, data: Resident) -> None:
        if data._live().context is not self.context:
            raise ArgumentError(
                f"{data!r} belongs to another context than the function, which is in {self.context!r}: "
                "load both with the same device=, or copy the data over with set()"
            )


class ValueSlot(Slot):
    __slots__ = ("_pack", "_plain")

    def __init__(self, parameter: Parameter, kernel: Owned, context: Context) -> None:
        super().__init__(parameter, kernel, context)
        element = parameter.element
        code = _FORMATS.get(element.dtype.str[1:]) if element and element.width == 1 else None
        self._size = pointer(element.size if element else 0)
        # `struct` checks ranges as we do, and is much quicker than NumPy. What it refuses takes the long way.
        self._pack: Callable[[Any], bytes] = struct.Struct(f"={code or 'x'}").pack
        self._plain = frozenset(kind for kind in IMMUTABLE if code and np.dtype(kind).kind in "iuf")

    def send(self, value: Any) -> bool:
        kind = type(value)
        try:
            data = self._pack(value) if kind in self._plain else self._convert(value)
        except (struct.error, OverflowError):
            data = self._convert(value)
        if data != self._bytes:
            self.set(data)
        self.token = value if kind in IMMUTABLE else NOTHING
        return True

    def _convert(self, value: Any) -> bytes:
        if self.parameter.element is None:
            raise ArgumentError("the compiler could not be asked what that is: declare it in types")
        if isinstance(value, Resident):
            raise ArgumentError(f"it takes a value, not {value!r}")
        return pack(value, self.parameter.element)


class BufferSlot(Slot):
    __slots__ = ("_fitted",)

    def __init__(self, parameter: Parameter, kernel: Owned, context: Context) -> None:
        super().__init__(parameter, kernel, context)
        self._fitted: tuple[object, Shape] = (NOTHING, ())  # the last shape and type that fitted, and their extent

    def send(self, value: Any) -> bool:
        if type(value) is Staged:
            self.set_object(value.buffer)
            self.token, self.extent = NOTHING, value.layout.extent
        elif isinstance(value, Memory):
            self._require_here(value)
            if (value._shape, value._dtype) != self._fitted[0]:
                self._fitted = (value._shape, value._dtype), self._extent_of(value)
            self.set_object(value._buffer())
            if self.parameter.writable:
                value._storage.written()
            self.token, self.extent = value._token, self._fitted[1]
        elif value is None:
            self.set(_NULL)
            self.token = self.extent = None
        else:
            return False
        return True

    def _extent_of(self, memory: Memory) -> Shape:
        element = self.parameter.element
        try:
            extent = stored_extent(memory._shape, memory._dtype, element) if element else memory._shape
        except ArgumentError as error:
            raise ArgumentError(f"Memory is never converted: {error}") from None
        check_rank(self.parameter, memory._shape, extent)
        return extent


class LocalSlot(Slot):
    """Its extent is its size in bytes."""

    __slots__ = ()

    def send(self, value: Any) -> bool:
        if not isinstance(value, Local) and not self.parameter.declared:
            raise ArgumentError(f"it takes local(count), not {show(value)}")
        element = self.parameter.element
        if not element and not self.parameter.declared and self.parameter.reflected.base != "void":
            raise ArgumentError("the compiler could not be asked its size: declare it in types")
        if isinstance(value, Local):
            element = element or self.parameter.reflected.element
        count = value.count if isinstance(value, Local) else whole_number(value, "its count")
        nbytes, limit = max(count, 1) * (element.size if element else 1), self.context.device.local_memory_size
        if nbytes > limit:
            raise ArgumentError(f"it asks for {nbytes} bytes of local memory, where the device has {limit}")
        if (nbytes,) != self.extent:
            self.extent, self._size = None, pointer(nbytes)
            self.set(None)
            self.extent = (nbytes,)
        self.token = value if type(value) in (Local, int) else NOTHING
        return True


class ImageSlot(Slot):
    __slots__ = ()

    def send(self, value: Any) -> bool:
        kind = self.parameter.reflected.base
        if kind not in KINDS:
            return super().send(value)
        if value is None or isinstance(value, Memory):
            raise ArgumentError(f"it takes an Image or an array of floats, not {show(value)}")
        if not isinstance(value, Image):
            return False
        self._require_here(value)
        self.set_object(value._as(kind))
        if self.parameter.writable:
            value._storage.written()
        self.token, self.extent = NOTHING, value._storage.extent
        return True


class SamplerSlot(Slot):
    __slots__ = ()

    def send(self, value: Any) -> bool:
        if not isinstance(value, Sampler):
            raise ArgumentError(f"it takes a Sampler, not {show(value)}")
        self.set_object(value._in(self.context))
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
