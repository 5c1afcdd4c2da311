"""The slots of a user's kernel: for each kind of parameter, what it takes and how that is checked."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._build.signature import Parameter
from .._cache import Cache
from .._data.image import Image
from .._data.memory import Memory
from .._data.pixels import KINDS
from .._data.resident import Resident
from .._data.sampler import Sampler, Samplers
from .._data.strided import Strided
from .._driver.commands import failure, pointer
from .._driver.ownership import as_argument
from .._errors import ArgumentError, UnloadedError, show
from .._memory.allocation import MAY_WRITE, READ, WRITE
from .._memory.parts import Part
from .._memory.transfer import Staged
from .._values.conversion import pack
from .._values.counts import whole_number
from .._values.layout import Shape, stored_extent
from .kernel import NOTHING, NULL, ArgumentState, Slot

IMMUTABLE: frozenset[Any] = frozenset(
    {int, float, bool, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")}
)
_REAL = frozenset(kind for kind in IMMUTABLE if np.dtype(kind).kind in "iuf")
_REMEMBERED = 64  # shapes and types of memory, for each parameter


class Packed(bytes):
    """A value that has been converted for its parameter."""


@dataclass(frozen=True)
class Local:
    """What `hl.local` makes."""

    count: int

    def __repr__(self) -> str:
        return f"local({self.count})"


class ParameterSlot(Slot):
    """By itself, it is the slot of a parameter that takes nothing. `convert` alone is used without the lock."""

    __slots__ = ("parameter",)

    def __init__(self, state: ArgumentState, parameter: Parameter) -> None:
        super().__init__(state, parameter.index, WRITE if parameter.writable else READ)
        self.parameter = parameter

    def convert(self, value: Any) -> Any:
        """The value in a form that `send` can take without running any of the user's code."""
        return value

    def send(self, value: Any, queue: Any) -> bool:
        try:
            return self._send(value, queue)
        except (ArgumentError, UnloadedError) as error:
            raise self._blame(error) from None

    def check(self, value: Any) -> bool:
        """Raise if a converted value does not fit, and take its extent. False means that it is host data."""
        return self.send(value, None)

    def require_here(self, data: Resident) -> None:
        try:
            self._require_here(data)
        except (ArgumentError, UnloadedError) as error:
            raise self._blame(error) from None

    def prepare(self, value: Any, queue: Any) -> None:
        if isinstance(value, Resident):
            value._allocation.prepare(queue, self.access)

    def _send(self, value: Any, queue: Any) -> bool:
        raise ArgumentError("only rawcl can pass that kind of argument")

    def _blame(self, error: Exception) -> Exception:
        return self.parameter.blame(self._state.name, error)

    def failure(self, code: int) -> Exception:
        return failure(code, f"setting the argument '{self.parameter.name}'")

    def _resize(self, extent: Shape | None) -> None:
        self._state.extents = object()
        self.extent = extent

    def _require_here(self, data: Resident | Strided) -> None:
        runtime = self._state.runtime
        data._allocation.require()
        if data._allocation.runtime is not runtime:
            what, move = (repr(data), "set") if isinstance(data, Resident) else (show(data), "to_device")
            raise ArgumentError(
                f"{what} belongs to another context than the function, which is in {runtime.context()!r}: copy the "
                f"data over with {move}(), load both with the same device=, or use hl.kernel, which follows its data"
            )


class ValueSlot(ParameterSlot):
    __slots__ = ("_is_watched", "_least", "_most", "_pack", "_plain")

    def __init__(self, state: ArgumentState, parameter: Parameter) -> None:
        super().__init__(state, parameter)
        element = parameter.element
        code = element.dtype.char if element and element.width == 1 and element.dtype.char in "bBhHiIlLqQfd" else None
        self.size = pointer(element.size if element else 0)
        # `struct` checks ranges as we do, and is much quicker than NumPy. What it refuses takes the long way.
        # It checks a float's range only in its standard mode, and agrees on an `l` only in its native one.
        self._pack: Callable[[Any], bytes] = struct.Struct(f"{'=' * (code == 'f')}{code or 'x'}").pack
        self._plain = _REAL if code else frozenset()
        self._is_watched, self._least, self._most = False, 1, 0

    def watch(self, value: int, least: int, most: int) -> None:
        """Have launches planned anew for any value outside this range. It is empty if each change counts."""
        if self._least <= value <= self._most:  # Plans from before may still be in use.
            least, most = max(least, self._least), min(most, self._most)
        self._is_watched, self._least, self._most = True, least, most

    def convert(self, value: Any) -> Any:
        if type(value) in IMMUTABLE or type(value) is Packed:
            return value
        try:
            return Packed(self._bytes_of(value))
        except ArgumentError as error:
            raise self._blame(error) from None

    def send(self, value: Any, queue: Any) -> bool:
        if type(value) not in self._plain:
            return super().send(value, queue)
        try:
            data = self._pack(value)
        except (struct.error, OverflowError):
            return super().send(value, queue)
        if data != self.sent:  # This is `_store`, written out for the scalar that changes at every call.
            self.token = self.sent = NOTHING
            if self._is_watched and not self._least <= value <= self._most:
                self._state.extents = object()
            if code := self._set(self._state.handle, self._index, self.size, data):
                raise self.failure(code)
            self.sent = data
        self.token = value
        return True

    def _send(self, value: Any, queue: Any) -> bool:
        if type(value) is not Packed and type(value) not in IMMUTABLE:
            return False
        if (data := value if type(value) is Packed else self._bytes_of(value)) != self.sent:
            if self._is_watched:
                self._state.extents = object()
            self._store(data, data)
        self.token = value
        return True

    def _bytes_of(self, value: Any) -> bytes:
        if self.parameter.element is None:
            raise ArgumentError("the compiler could not be asked what that is: declare it in types")
        if isinstance(value, Resident):
            raise ArgumentError(f"it takes a value, not {value!r}")
        return pack(value, self.parameter.element)


class BufferSlot(ParameterSlot):
    __slots__ = ("_extents", "_runtime", "_svm", "_took_svm", "alignment", "nbytes")
    IS_SENT = (
        "type({value}) is Memory and {value}._token is {slot}.token and {value}._allocation.ready[{access}] is span"
    )

    def __init__(self, state: ArgumentState, parameter: Parameter, may_write_const: bool) -> None:
        super().__init__(state, parameter)
        if not parameter.writable and may_write_const:
            self.access = MAY_WRITE
        self.alignment = parameter.element.alignment if parameter.element else 1
        self._runtime = state.runtime
        self.nbytes: int | None = None  # of the view. For a `void *`, its extent does not tell.
        self._extents: Cache[object, Shape] = Cache(_REMEMBERED)  # by the shapes and types that have been found to fit

    def forget(self) -> None:
        super().forget()
        self._took_svm = False
        self._svm: tuple[object, int] = None, 0  # the last SVM pointer, after what `sent` has for it

    def send(self, value: Any, queue: Any) -> bool:
        token: object
        nbytes: int | None
        if type(value) is Memory:
            allocation, extent = value._allocation, self._extents[value._form]
            if extent is None or allocation.runtime is not self._runtime:
                extent = self.extent_of(value)
            if allocation.ready[self.access] is not queue.span:
                try:
                    if not allocation.use(queue, self.access):
                        return False
                except UnloadedError as error:
                    raise self._blame(error) from None
            if value._nbytes == allocation.nbytes or not value._nbytes:
                argument = allocation.block.argument  # type: ignore[union-attr]
            elif not value._is_aligned(self.alignment) or value._lacks_part():
                return False
            elif (argument := (part := value._part or value._find_part()).argument) is not self.sent and part.is_svm:
                self._store_svm(part)
            token, nbytes = value._token, value._nbytes
        elif type(value) is Staged:
            nbytes = value.layout.nbytes
            if value.argument is self.sent and value.extent == self.extent and nbytes == self.nbytes:
                return True
            argument, extent, token = value.argument, value.extent, NOTHING
            if value.allocation is not None:
                if not value.allocation.use(queue, self.access):
                    return False
                argument = value.allocation.block.argument  # type: ignore[union-attr]
        elif value is None:
            argument, extent, token, nbytes = NULL, None, NOTHING, None
        elif isinstance(value, Strided):
            if value._awaits_memory:
                return False
            memory = value._in_place(self.access == WRITE)
            if memory is None or self._extents[memory._form] is None or memory._allocation.runtime is not self._runtime:
                self.extent_of(value)
            return memory is not None and self.send(memory, queue)
        else:
            return False
        if argument is not self.sent:
            if self._took_svm:  # On NVIDIA, an argument that has had an SVM pointer never takes a buffer again.
                self._state.is_spent = True
                return False
            self._store(argument, argument)
        if extent != self.extent or nbytes != self.nbytes:
            self._resize(extent)
            self.nbytes = nbytes
        self.token = token
        return True

    def check(self, value: Any) -> bool:
        if value is not None and not isinstance(value, (Memory, Strided)):
            return False
        self.token = NOTHING
        self._resize(None if value is None else self.extent_of(value))
        self.nbytes = None if value is None else math.prod(value._shape) * value._dtype.itemsize
        return True

    def send_again(self) -> None:
        if self.sent is self._svm[0]:
            self._set_svm(self._svm[1])
        else:
            super().send_again()

    def extent_of(self, memory: Memory | Strided) -> Shape:
        """Its shape in the kernel's elements. It raises unless the memory fits."""
        extent, element = memory._shape, self.parameter.element
        try:
            self._require_here(memory)
            dtype = memory._dtype
            if dtype.kind == "b" and element and element.dtype.kind in "iu" and element.dtype.itemsize == 1:
                dtype = element.dtype  # OpenCL has no buffers of bool, so a kernel takes them as bytes.
            try:
                extent = stored_extent(extent, dtype, element) if element else extent
            except ArgumentError as error:
                what = "Memory" if isinstance(memory, Memory) else "an array on the device"
                raise ArgumentError(f"{what} is never converted: {error}") from None
            check_rank(self.parameter, memory._shape, extent)
        except (ArgumentError, UnloadedError) as error:
            raise self._blame(error) from None
        return self._extents.put((memory._shape, memory._dtype), extent)

    def _store_svm(self, part: Part) -> None:
        self.token = self.sent = NOTHING
        self._took_svm, self._svm = True, (part.argument, part.address)
        self._set_svm(part.address)
        self.sent = part.argument

    def _set_svm(self, address: int) -> None:
        if code := self._runtime.commands.set_svm_argument(self._state.handle, self._index, pointer(address)):
            raise self.failure(code)


class LocalSlot(ParameterSlot):
    """Its extent is its size in bytes."""

    __slots__ = ()

    def convert(self, value: Any) -> Any:
        if type(value) is Local:
            return value
        try:
            if not self.parameter.declared:
                raise ArgumentError(f"it takes local(count), not {show(value)}")
            return whole_number(value, "its count")
        except ArgumentError as error:
            raise self._blame(error) from None

    def _send(self, value: Any, queue: Any) -> bool:
        parameter, element = self.parameter, self.parameter.element
        if type(value) is not Local and not (type(value) is int and value >= 0 and parameter.declared):
            return False
        if not element and not parameter.declared and parameter.reflected.base != "void":
            raise ArgumentError("the compiler could not be asked its size: declare it in types")
        count: Any = value
        if type(value) is Local:
            count, element = value.count, element or parameter.reflected.element
        nbytes, limit = max(count, 1) * (element.size if element else 1), self._state.runtime.device.local_memory_size
        if nbytes > limit:
            raise ArgumentError(f"it asks for {nbytes} bytes of local memory, where the device has {limit}")
        if nbytes != self.sent:
            self.size = pointer(nbytes)
            self._resize((nbytes,))
            self._store(None, nbytes)
        self.token = value
        return True


class ImageSlot(ParameterSlot):
    __slots__ = ("_functions",)

    def __init__(self, state: ArgumentState, parameter: Parameter, functions: frozenset[str]) -> None:
        super().__init__(state, parameter)
        self._functions = functions  # those with which the kernel reads and writes it

    def _send(self, value: Any, queue: Any) -> bool:
        kind = self.parameter.reflected.base
        if kind not in KINDS:
            return super()._send(value, queue)
        if value is None or type(value) is Memory:
            raise ArgumentError(f"it takes an Image or an array of floats, not {show(value)}")
        if type(value) is not Image:
            return False
        self._require_here(value)
        value._settle_kind(kind)
        pixels, used = value._allocation, self._functions
        if used and not any(name.endswith("i") == value._has_integers for name in used):
            kinds = "reals, and it got integers" if value._has_integers else "integers, and it got reals"
            raise ArgumentError(
                f"{' and '.join(sorted(used))} must have {kinds}: integer pixels count as reals if normalized=True"
            )
        if pixels.extent != self.extent:
            self._resize(pixels.extent)
        if queue is not None:
            if not pixels.use(queue, self.access):
                return False
            assert pixels.block is not None
            self.set_object(pixels.block.argument)
        return True


class SamplerSlot(ParameterSlot):
    __slots__ = ()

    def _send(self, value: Any, queue: Any) -> bool:
        if not isinstance(value, Sampler):
            raise ArgumentError(f"it takes a Sampler, not {show(value)}")
        self.set_object(as_argument(self._state.runtime.part(Samplers).of(value).address))
        self.token = value
        return True


def check_rank(parameter: Parameter, shape: Shape, extent: Shape) -> None:
    if parameter.rank not in (None, len(shape), len(extent)):
        raise ArgumentError(f"types gives it rank {parameter.rank}, but the shape {shape} has rank {len(shape)}")
