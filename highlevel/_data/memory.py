"""Buffers that stay on a device."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import rawcl
from rawcl import CL, CLResultCode, c

from .._contexts.context import Context, DeviceLike
from .._contexts.selection import choose_context
from .._driver.commands import outs_of
from .._driver.devices import address_in
from .._errors import ArgumentError, DeviceError, show
from .._memory.allocation import Allocation
from .._memory.blocks import Allocator, memory_info
from .._memory.parts import Part
from .._streams.scope import diversions, host_queue, refuse_in_recording
from .._values.conversion import pack
from .._values.counts import whole_numbers
from .._values.declarations import Defaults, parse_type
from .._values.elements import DType, Element, HostArray
from .._values.hints import SizesLike, TypeLike
from .._values.layout import Layout, Shape
from .._values.reading import as_host_array
from .resident import Resident, array_or_pixels, blamed, defaults_of, natural_dtype, snapshot


class _NoSuchRow(ArgumentError, IndexError):
    """An IndexError too, since that is what ends a loop over the rows."""


class Memory(Resident):
    """An array on a device. Make one with `load`, `allocate` or `from_handle`, and pass it for a pointer."""

    __module__ = "highlevel"
    _part: Part | None = None
    _needs_part = False  # If set, it gets a sub-buffer even where its buffer has too many of them.

    @classmethod
    def load(cls, data: Any, dtype: TypeLike | None = None, *, bind: bool = False, device: DeviceLike = None) -> Memory:
        """Take a snapshot of host data, to be uploaded at first use.

        With `bind=True` the array itself is the host side, for `copy_to_host` and `copy_to_device`.
        """
        refuse_in_recording("Memory.load")
        context = choose_context(device)
        element = None if dtype is None else parse_type(dtype, defaults_of(context._runtime))
        with blamed("Memory.load cannot take this data"):
            source = array_or_pixels(data, element.dtype if element else None)
            element = element or Element(natural_dtype(data, source, defaults_of(context._runtime)))
            layout = Layout(source.shape, element, source)
        if bind:
            _check_bindable(data, source, layout)
        shape = (*layout.shape[:-1], 4) if layout.padded else layout.shape
        memory = over(context, Allocation(context._runtime, layout.nbytes), shape, layout.dtype)
        memory._store(snapshot(layout))
        if bind:
            memory._bound_array, memory._allocation.is_bound = source.view(), True  # A view keeps its present shape.
        return memory

    @classmethod
    def allocate(cls, shape: SizesLike, dtype: TypeLike, *, svm: bool = False, device: DeviceLike = None) -> Memory:
        """Zeros. A vector type adds a last axis for its components."""
        context = choose_context(device)
        shape, dtype, nbytes = _dimensions(shape, dtype, context)
        memory = over(context, Allocation(context._runtime, nbytes), shape, dtype)
        if svm:
            if not context.device.supports_svm:
                message = f"{context.device.name} has no shared virtual memory (SVM)"
                raise DeviceError(message, CLResultCode.InvalidOperation)
            memory._allocation.is_svm = True
        if diversions:
            memory._zero_in_recording()
        return memory

    @classmethod
    def from_handle(cls, address: Any, shape: SizesLike, dtype: TypeLike, context: Context) -> Memory:
        """Adopt another binding's `cl_mem`, without a copy. It is retained, and must belong to `context`."""
        if not isinstance(context, Context):
            raise ArgumentError(f"the context must be a Context (see Context.from_handles), not {show(context)}")
        if not address_in(address):
            raise ArgumentError(f"the memory must be an OpenCL handle or its address, not {show(address)}")
        runtime, address = context._runtime, address_in(address)
        shape, dtype, nbytes = _dimensions(shape, dtype, context)
        if memory_info(address, c.CL_MEM_CONTEXT) != context.handle:
            raise ArgumentError("the memory belongs to another context: adopt that one with Context.from_handles")
        if memory_info(address, c.CL_MEM_TYPE) != c.CL_MEM_OBJECT_BUFFER:
            raise ArgumentError("the handle is not that of a buffer")
        if nbytes > (size := memory_info(address, c.CL_MEM_SIZE)):
            raise ArgumentError(f"{dtype} {shape} needs {nbytes} bytes, and the buffer has {size}")
        allocation, handle = Allocation(runtime, nbytes), rawcl.CLBuffer(address)
        outs_of(CL.RetainMemObject(handle), "retaining memory")
        allocation.adopt(runtime.own(handle, "clReleaseMemObject"))
        return over(context, allocation, shape, dtype)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def handle(self) -> rawcl.CLBuffer:
        """The `cl_mem`, up to date and lent: retain it to keep it beyond this object."""
        runtime = self._context._runtime
        block = self._live().lend(host_queue(runtime, "handle"))
        if self._is_whole():
            return rawcl.CLBuffer(block.owned.address)
        alignment = runtime.part(Allocator).alignment
        if self._offset % alignment:
            raise ArgumentError(
                f"this view starts at byte {self._offset}, and on {runtime.device.name} only views with an alignment "
                f"of {alignment} bytes have a handle: lend the whole memory, or a copy() of the view"
            )
        with runtime.lock:
            self._live()
            return rawcl.CLBuffer(block.lent_part(self._offset, self._nbytes).address)

    @property
    def _as_parameter_(self) -> rawcl.CLBuffer:
        return self.handle

    def fill(self, value: Any) -> Memory:
        """Set every element to a value, or every vector along the last axis to a sequence."""
        allocation = self._live()
        with blamed(f"{self._describe()} cannot be filled with {show(value)}"):
            vector = self._dtype.kind != "V" and as_host_array(value, self._dtype).shape == self._shape[-1:] != ()
            pattern = b"".join(pack(item, Element(self._dtype)) for item in (value if vector else [value]))
        allocation.fill(self._queue(), pattern if any(pattern) else b"\0", self._offset, self._nbytes)
        return self

    def copy(self) -> Memory:
        """New memory with the same contents, copied on the device."""
        source, queue = self._live(), self._queue()
        allocation = Allocation(source.runtime, self._nbytes)
        allocation.needs_clearing, allocation.is_svm = False, source.is_svm
        allocation.made_for(queue)
        allocation.copy_from(queue, 0, source, self._offset, self._nbytes)
        return over(self._context, allocation, self._shape, self._dtype)

    def reshape(self, *shape: Any) -> Memory:
        """The same elements in another shape. One axis may be -1."""
        try:
            # NumPy works the shape out on an array that takes no memory.
            reshaped = np.empty(self._shape, np.dtype([])).reshape(*shape).shape
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{self._describe()} cannot be reshaped: {error}") from None
        return self._view(reshaped, self._dtype, 0, lambda bound: bound.reshape(reshaped))

    def view(self, dtype: TypeLike) -> Memory:
        """The same bytes as another type. The last axis changes to fit."""
        element = parse_type(dtype, defaults_of(self._allocation.runtime))
        row = self._dtype.itemsize * math.prod(self._shape[-1:])
        if row % element.size:
            raise ArgumentError(
                f"{self._describe()} has rows of {row} bytes, which {element} ({element.size}) does not divide"
            )
        last = (row // element.size,) if self._shape or row != element.size else ()
        shape = (*self._shape[:-1], *last, *element.stored.shape)
        return self._view(shape, element.dtype, 0, lambda bound: np.ndarray(shape, element.dtype, bound))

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
        return self._view(shape, self._dtype, offset, lambda bound: bound[rows, ...])

    def __len__(self) -> int:
        if not self._shape:
            raise ArgumentError("this memory has no axes")
        return self._shape[0]

    def unload(self) -> None:
        """Release the memory; of a view, only the view. Work that is already enqueued still finds it."""
        super().unload()
        with self._allocation.runtime.lock:
            self._part = None

    def _view(self, shape: Shape, dtype: DType, offset: int, of_bound: Callable[[HostArray], HostArray]) -> Memory:
        """`of_bound` makes the same view of the array that this is bound to, if there is one."""
        view = over(self._context, self._live(), shape, dtype)
        view._offset, view._is_view = self._offset + offset, True
        view._bound_array = None if self._bound_array is None else of_bound(self._bound_array)
        return view

    def _is_whole(self) -> bool:
        return self._nbytes == self._allocation.nbytes or not self._nbytes

    def _is_aligned(self, svm_alignment: int) -> bool:
        """Whether a kernel can be given this where it lies. SVM needs only the alignment of the kernel's type."""
        allocation = self._allocation
        alignment = svm_alignment if allocation.is_svm else allocation.runtime.part(Allocator).alignment
        return not self._offset % alignment or not self._nbytes

    def _lacks_part(self) -> bool:
        """Whether an aligned view is better copied for a kernel, because its buffer has too many sub-buffers."""
        block = self._allocation.block
        return not self._needs_part and block is not None and block.lacks_room_for_part(self._offset, self._nbytes)

    def _find_part(self) -> Part:
        """What a kernel is given for an aligned view. The caller holds the lock, and has used the allocation."""
        if self._part is None:
            assert self._allocation.block is not None
            self._part = self._allocation.block.part(self._offset, self._nbytes)
        return self._part


def over(context: Context, allocation: Allocation, shape: Shape, dtype: DType) -> Memory:
    """A handle for the start of an allocation."""
    memory = Memory.__new__(Memory)
    memory._attach(context, allocation, shape, dtype)
    return memory


def unlisted(context: Context, allocation: Allocation, shape: Shape, dtype: DType, offset: int) -> Memory:
    """A view for a call's own use, which is not among the context's memories."""
    view = Memory.__new__(Memory)
    view._attach(context, allocation, shape, dtype, listed=False)
    view._offset, view._is_view = offset, True
    return view


def _dimensions(shape: Any, dtype: Any, context: Context) -> tuple[Shape, DType, int]:
    is_plain = isinstance(dtype, (str, type)) or (isinstance(dtype, np.dtype) and dtype.isbuiltin == 1)
    element = (_parse_plain_type if is_plain else _parse_type)(dtype, context.device.supports_double)
    counts = whole_numbers(shape, "a shape")
    return counts + element.stored.shape, element.dtype, math.prod(counts) * element.size


def _parse_type(dtype: Any, double: bool) -> Element:
    return parse_type(dtype, Defaults.of(double))


_parse_plain_type = functools.lru_cache(maxsize=256, typed=True)(_parse_type)


def _check_bindable(data: Any, source: HostArray, layout: Layout) -> None:
    shared = isinstance(data, np.ndarray) or not (source.flags.owndata or isinstance(data, (list, tuple)))
    if not (shared and source.flags.writeable and layout.ready and layout.source is source):
        raise ArgumentError(f"bind=True needs a writable, C-contiguous array of {layout.dtype}, and got {show(data)}")
