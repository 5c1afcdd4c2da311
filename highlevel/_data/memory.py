"""Buffers that stay on a device."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

import rawcl
from rawcl import CL, c

from .._errors import ArgumentError, show
from .._runtime.context import Context
from .._runtime.devices import address_in
from .._runtime.driver import checked
from .._runtime.ownership import Owned, own
from .._runtime.pools import with_room
from .._runtime.selection import choose_context
from .._values.conversion import pack
from .._values.counts import whole_numbers
from .._values.declarations import parse_type
from .._values.elements import WIDEST, Array, DType, Element
from .._values.layout import Layout, Shape
from .._values.reading import as_array
from .resident import Resident, blamed, defaults_of, host_array, natural_dtype, snapshot
from .storage import SYNCHRONIZED, SharedVirtualStorage, Storage


class _NoSuchRow(ArgumentError, IndexError):
    """An IndexError too, since that is what ends a loop over the rows."""


class Memory(Resident):
    """An array on a device. Make one with `load`, `allocate` or `from_handle`, and pass it for a pointer."""

    __module__ = "highlevel"
    _part: _Part | None = None

    @classmethod
    def load(cls, data: Any, dtype: Any = None, *, bind: bool = False, device: Any = None) -> Memory:
        """Take a snapshot of host data, to be uploaded at first use.

        With `bind=True` the array itself is the host side, for `copy_to_host` and `copy_to_device`.
        """
        context = choose_context(device)
        element = None if dtype is None else parse_type(dtype, defaults_of(context))
        with blamed("Memory.load cannot take this data"):
            source = host_array(data, element.dtype if element else None)
            element = element or Element(natural_dtype(data, source, defaults_of(context)))
            layout = Layout(source.shape, element, source)
        if bind:
            _check_bindable(data, source, layout)
        shape = (*layout.shape[:-1], 4) if layout.padded else layout.shape
        memory = _new(Storage(context, layout.nbytes), shape, layout.dtype)
        memory._storage.replace(snapshot(layout))
        if bind:
            memory._bound, memory._storage.bound = source.view(), True  # A view keeps the shape that it has now.
        return memory

    @classmethod
    def allocate(cls, shape: Any, dtype: Any, *, svm: bool = False, device: Any = None) -> Memory:
        """Zeros. A vector type adds a last axis for its components."""
        context = choose_context(device)
        shape, dtype, nbytes = _dimensions(shape, dtype, context)
        return _new((SharedVirtualStorage if svm else Storage)(context, nbytes), shape, dtype)

    @classmethod
    def from_handle(cls, address: Any, shape: Any, dtype: Any, context: Context) -> Memory:
        """Adopt another binding's `cl_mem`, without a copy. It is retained, and must belong to `context`."""
        if not isinstance(context, Context):
            raise ArgumentError(f"the context must be a Context (see Context.from_handles), not {show(context)}")
        if not address_in(address):
            raise ArgumentError(f"the memory must be an OpenCL handle or its address, not {show(address)}")
        handle, owner = rawcl.CLBuffer(address_in(address)), context._queue.context
        shape, dtype, nbytes = _dimensions(shape, dtype, context)
        if _ask(handle, c.CL_MEM_CONTEXT) != owner.handle:
            raise ArgumentError("the memory belongs to another context: adopt that one with Context.from_handles")
        if _ask(handle, c.CL_MEM_TYPE) != c.CL_MEM_OBJECT_BUFFER:
            raise ArgumentError("the handle is not that of a buffer")
        if nbytes > (size := _ask(handle, c.CL_MEM_SIZE)):
            raise ArgumentError(f"{dtype} {shape} needs {nbytes} bytes, and the buffer has {size}")
        storage = Storage(context, nbytes)
        checked(CL.RetainMemObject(handle), "retaining memory")
        storage.owned = own(handle, "clReleaseMemObject", owner)
        storage.lent, storage.device_status = True, SYNCHRONIZED
        storage.written()
        return _new(storage, shape, dtype)

    @property
    def handle(self) -> rawcl.CLBuffer:
        """The `cl_mem`, up to date and lent: retain it to keep it beyond this object."""
        self._live().lend()
        return rawcl.CLBuffer(self._buffer().address)

    @property
    def _as_parameter_(self) -> rawcl.CLBuffer:
        return self.handle

    def fill(self, value: Any) -> Memory:
        """Set every element to a value, or every vector along the last axis to a sequence."""
        storage = self._live()
        with blamed(f"{self._describe()} cannot be filled with {show(value)}"):
            vector = self._dtype.kind != "V" and as_array(value, self._dtype).shape == self._shape[-1:] != ()
            pattern = b"".join(pack(item, Element(self._dtype)) for item in (value if vector else [value]))
        if not any(pattern):
            pattern = bytes(math.gcd(self._offset, self._nbytes, WIDEST))
        size = len(pattern)
        with storage.queue.lock:
            buffer = storage.on_device()
            storage.written()
            if size <= WIDEST and not size & (size - 1) and not self._offset % size:
                storage.transfer.fill(buffer, pattern, self._offset, self._nbytes)
            else:  # OpenCL fills only with patterns the size of its own types.
                storage.transfer.write(
                    buffer, self._offset, np.tile(np.frombuffer(pattern, np.uint8), self._nbytes // size)
                )
        return self

    def reshape(self, *shape: Any) -> Memory:
        """The same elements in another shape. One axis may be -1."""
        try:
            # NumPy works the shape out on an array that takes no memory.
            reshaped = np.empty(self._shape, np.dtype([])).reshape(*shape).shape
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{self._describe()} cannot be reshaped: {error}") from None
        return self._view(reshaped, self._dtype, 0, None if self._bound is None else self._bound.reshape(reshaped))

    def view(self, dtype: Any) -> Memory:
        """The same bytes as another type. The last axis changes to fit."""
        element = parse_type(dtype, defaults_of(self._storage.context))
        row = self._dtype.itemsize * math.prod(self._shape[-1:])
        if row % element.size:
            raise ArgumentError(
                f"{self._describe()} has rows of {row} bytes, which {element} ({element.size}) does not divide"
            )
        last = (row // element.size,) if self._shape or row != element.size else ()
        shape = (*self._shape[:-1], *last, *element.stored.shape)
        return self._view(
            shape, element.dtype, 0, None if self._bound is None else np.ndarray(shape, element.dtype, self._bound)
        )

    def __getitem__(self, rows: int | slice) -> Memory:
        """A view of one row, or of a range of them."""
        length, inner = len(self), self._shape[1:]
        try:
            chosen = range(length)[rows if isinstance(rows, slice) else operator.index(rows)]
        except IndexError:
            raise _NoSuchRow(f"{self._describe()} has no row {show(rows)}") from None
        except (TypeError, ValueError):
            chosen = None
        if chosen is None or (isinstance(chosen, range) and chosen.step != 1):
            raise ArgumentError(f"a view takes neighbouring rows, as in memory[a:b], and [{show(rows)}] does not")
        start, shape = (chosen.start, (len(chosen), *inner)) if isinstance(chosen, range) else (chosen, inner)
        offset = start * math.prod(inner) * self._dtype.itemsize
        return self._view(shape, self._dtype, offset, None if self._bound is None else self._bound[rows, ...])

    def __len__(self) -> int:
        if not self._shape:
            raise ArgumentError("this memory has no axes")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True

    def unload(self) -> None:
        """Release the memory; of a view, only the view. Work that is already enqueued still finds it."""
        with self._storage.queue.lock:
            self._unloaded, self._part = True, None
            self._storage.queue.epoch += 1
        super().unload()

    def _view(self, shape: Shape, dtype: DType, offset: int, bound: Array | None) -> Memory:
        view = Memory.__new__(Memory)
        view._attach(self._live(), shape, dtype, self._offset + offset, is_view=True)
        view._bound = bound
        return view

    def _buffer(self) -> Owned:
        """What a kernel is given: the buffer, or for a view of a part of it a sub-buffer."""
        storage = self._storage
        with storage.queue.lock:
            whole = self._on_device()
            if not self._nbytes or self._nbytes == storage.nbytes:
                return whole
            if self._part is None or self._part.owned is None:
                self._part = _Part(storage, whole, self._offset, self._nbytes)
            assert self._part.owned is not None
            return self._part.owned

    def _store(self, raw: Array) -> None:
        storage = self._storage
        if self._nbytes == storage.nbytes:
            storage.replace(raw)
            return
        with storage.queue.lock:
            buffer = storage.on_device()
            storage.written()
            storage.transfer.write(buffer, self._offset, raw)

    def _copy_from(self, other: Memory) -> None:
        transfer, size = self._storage.transfer, self._nbytes
        source, offset, target = other._on_device(), other._offset, self._on_device()
        self._storage.written()
        if source.address == target.address and abs(offset - self._offset) < size:  # OpenCL refuses an overlap.
            between = with_room(lambda: transfer.allocate(size))
            transfer.copy(between, 0, source, offset, size)
            source, offset = between, 0
        transfer.copy(target, self._offset, source, offset, size)


class _Part:
    """A sub-buffer. It goes with the storage that it is a part of."""

    def __init__(self, storage: Storage, whole: Owned, offset: int, nbytes: int) -> None:
        device = storage.context.device
        alignment = device._ask(c.CL_DEVICE_MEM_BASE_ADDR_ALIGN) // 8
        if offset % alignment:
            raise ArgumentError(
                f"this view starts at byte {offset}, and on {device.name} a kernel can be given only views with an "
                f"alignment of {alignment} bytes: pass the whole memory and an offset, or set() a new one from the view"
            )
        parent = rawcl.CLBuffer(whole.address)
        if outer := _ask(parent, c.CL_MEM_ASSOCIATED_MEMOBJECT):  # An adopted sub-buffer cannot have its own.
            parent, offset = rawcl.CLBuffer(int(outer)), offset + _ask(parent, c.CL_MEM_OFFSET)
        created = CL.CreateSubBuffer(parent, 0, c.CL_BUFFER_CREATE_TYPE_REGION, c.cl_buffer_region(offset, nbytes))
        self.owned: Owned | None = own(checked(created, "making a view"), "clReleaseMemObject", whole)
        storage.parts.add(self)

    def release(self) -> None:
        self.owned = None


def _new(storage: Storage, shape: Shape, dtype: DType) -> Memory:
    memory = Memory.__new__(Memory)
    memory._attach(storage, shape, dtype)
    return memory


def _ask(handle: rawcl.CLBuffer, query: int) -> Any:
    return checked(CL.GetMemObjectInfo(handle, query), "describing memory")


def _dimensions(shape: Any, dtype: Any, context: Context) -> tuple[Shape, DType, int]:
    element = parse_type(dtype, defaults_of(context))
    counts = whole_numbers(shape, "a shape")
    return (*counts, *element.stored.shape), element.dtype, math.prod(counts) * element.size


def _check_bindable(data: Any, source: Array, layout: Layout) -> None:
    shared = isinstance(data, np.ndarray) or not (source.flags.owndata or isinstance(data, (list, tuple)))
    if not (shared and source.flags.writeable and layout.ready and layout.source is source):
        raise ArgumentError(f"bind=True needs a writable, C-contiguous array of {layout.dtype}, and got {show(data)}")
