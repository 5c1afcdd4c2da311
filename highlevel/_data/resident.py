"""What `Memory` and `Image` have in common."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._contexts.context import Context
from .._errors import ArgumentError, NoRoomError, show
from .._memory import parallel
from .._memory.allocation import READ, SYNCHRONIZED, UNSYNCHRONIZED, WRITE, Allocation, enqueue
from .._memory.host import host_bytes, new_host_array
from .._streams.queue import Queue
from .._streams.recording import Recording
from .._streams.runtime import Runtime
from .._streams.scope import current_queue, current_recording, host_queue
from .._values.declarations import Defaults, native
from .._values.elements import DType, Element, HostArray
from .._values.layout import Layout, Shape
from .._values.pillow import Picture, is_picture
from .._values.reading import as_host_array
from .operators import Operators

if TYPE_CHECKING:
    from .._streams.future import Future

Self = TypeVar("Self", bound="Resident")

_numbers = itertools.count(1)


class Resident(Operators):
    """Data that stays on a device between calls."""

    _offset = 0
    _is_view = False
    _bound_array: HostArray | None = None

    def __init__(self) -> None:
        raise ArgumentError(f"use {type(self).__name__}.load or {type(self).__name__}.allocate to make one")

    def _attach(
        self, context: Context, allocation: Allocation, shape: Shape, dtype: DType, listed: bool = True
    ) -> None:
        self._context, self._allocation, self._shape, self._dtype = context, allocation, shape, dtype
        self._form = shape, dtype
        self._nbytes = math.prod(shape) * dtype.itemsize
        self._token = next(_numbers)  # Its number also stands for it where a reference would keep it alive.
        if listed:
            context._memories.add(self)

    @property
    def context(self) -> Context:
        """The context that holds it."""
        return self._context

    @property
    def shape(self) -> Shape:
        """The shape of the array that `get` returns."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The type of that array."""
        return self._dtype

    @property
    def nbytes(self) -> int:
        """The size of that array in bytes."""
        return self._nbytes

    @property
    def information(self) -> dict[str, Any]:
        """The state of both sides, under OpenCLLink's names."""
        allocation, device, is_bound = self._live(), self._context.device, self._bound_array is not None
        sharing = "SVM" if allocation.is_svm else "Bound" if is_bound else "Shared" if allocation.is_lent else "Manual"
        return {
            "ID": self._token,
            "HostStatus": allocation.host_status,
            "DeviceStatus": allocation.device_status,
            "Residence": "DeviceHost" if allocation.host_status == SYNCHRONIZED or is_bound else "DeviceOnly",
            "Sharing": sharing,
            "Type": self._dtype,
            "ByteCount": self._nbytes,
            "Dimensions": self._shape,
            "Platform": device.platform,
            "Device": device,
        }

    def get(self, out: HostArray | None = None) -> HostArray:
        """Wait for the work so far, and return the contents: as a new array, or in one of this shape and type."""
        allocation = self._allocation
        queue = host_queue(allocation.runtime, "get()")
        if out is not None and not self._can_read_into(out):
            np.copyto(out, self.get())
            return out
        array = new_host_array(self._shape, self._dtype, self._nbytes) if out is None else out
        allocation.read(queue, self._offset, array)
        if self._nbytes == allocation.nbytes and not allocation.is_bound:
            allocation.note_host_is_current()
        return array

    def fetch(self) -> Future[HostArray]:
        """What `get()` would return at this point, without waiting."""
        from .._streams.future import read_later  # Importing concurrent.futures would delay every program's start.

        allocation, array = self._allocation, new_host_array(self._shape, self._dtype, self._nbytes)
        queue = host_queue(allocation.runtime, "fetch()")
        return read_later([allocation.start_read(queue, self._offset, array, later=True)], lambda: array, self._context)

    def copy_to_host(self: Self) -> Self:
        """Bring the host side up to date. Bound memory is always written into its array."""
        allocation, bound = self._live(), self._bound_array
        queue = host_queue(allocation.runtime, "copy_to_host()")
        if bound is not None:
            np.copyto(bound, self.get())
        else:  # There is no array to fill. `get` reads the device, whose contents are final after this.
            allocation.read(queue, 0, np.empty(0))
        if self._nbytes == allocation.nbytes if bound is not None else not allocation.is_bound:
            allocation.note_host_is_current()
        return self

    def copy_to_device(self: Self) -> Self:
        """Bring the device side up to date. Bound memory always takes what its array holds now."""
        allocation = self._live()
        queue = host_queue(allocation.runtime, "copy_to_device()")
        if self._bound_array is not None:
            self._store(snapshot(self._layout(self._bound_array)))
        enqueue(queue, [(allocation, READ)], lambda: None)
        if allocation.is_lent:
            queue.finish()
        return self

    def set(self: Self, data: Any) -> Self:
        """Replace the contents with host data, which is converted, or with device data of this shape and type."""
        allocation = self._live()
        if hasattr(data, "_in_place") and (data.shape, data.dtype) == self._form:  # of `highlevel.array`
            data = (data._packed() if data._in_place(False) is None else data)._in_place(False)
        if not isinstance(data, Resident):
            host_queue(allocation.runtime, "set() with host data")
            self._store(snapshot(self._layout(data)))
        elif data._form != self._form:
            raise ArgumentError(
                f"{self._describe()} cannot be set from {data._describe()}: nothing converts on a device"
            )
        elif data._live().runtime is not allocation.runtime:
            raw = host_bytes(self._nbytes)
            data._allocation.read(host_queue(data._allocation.runtime, "set() from another context"), data._offset, raw)
            self._store(raw)
        else:
            data._queue()
            allocation.copy_from(self._queue(), self._offset, data._allocation, data._offset, self._nbytes)
        if allocation.is_bound:
            allocation.host_status = UNSYNCHRONIZED
        return self

    def unload(self) -> None:
        """Release the memory; of a view, only the view. Work that is already enqueued still finds it."""
        runtime = self._allocation.runtime
        self._allocation.settle(WRITE)
        with runtime.lock:
            if self._is_view:
                self._allocation = Allocation(runtime, 0)
            self._allocation.release()
            self._bound_array = None

    def __enter__(self: Self) -> Self:
        self._live()
        return self

    def __exit__(self, *_: object) -> None:
        self.unload()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ArgumentError("device memory cannot become an array without a copy")
        return self.get() if dtype is None else self.get().astype(dtype, copy=False)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        if copy is False:
            raise BufferError("device memory is exported as a copy on the host")
        return self.get().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # What is exported is a copy on the host.

    def __reduce__(self) -> Any:
        raise ArgumentError(f"a {type(self).__name__} cannot be pickled or copied: send the array that get() returns")

    def __repr__(self) -> str:
        state = f"on {self._context.device.name!r}" if self._is_loaded else "unloaded"
        return f"<{self._describe()} {state}>"

    @property
    def _is_loaded(self) -> bool:
        return not self._allocation.is_released and self._allocation.runtime.is_open

    def _describe(self) -> str:
        return f"{type(self).__name__} {self._dtype} {self._shape}"

    def _live(self) -> Allocation:
        allocation = self._allocation
        allocation.require()
        return allocation

    def _queue(self) -> Queue | Recording:
        """Where work on this goes. A recording makes sure, at each replay, that this is still loaded."""
        queue = current_queue(self._allocation.runtime)
        if isinstance(queue, Recording):
            queue.checks[self._live] = None
        return queue

    def _zero_in_recording(self) -> None:
        """New memory that is made inside a recording is zeros again at each replay."""
        if current_recording():
            allocation, queue = self._allocation, self._queue()
            allocation.needs_clearing = False
            allocation.made_for(queue)
            allocation.fill(queue, b"\0", 0, self._nbytes)

    def _can_read_into(self, out: Any) -> bool:
        """Whether a download can go straight into an array, which must fit in any case."""
        if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != self._form:
            raise ArgumentError(f"{self._describe()} needs an array of its shape and type as out, not {show(out)}")
        if not out.flags.writeable:
            raise ArgumentError(f"{self._describe()} cannot be read into an array that is read-only")
        return type(out) is np.ndarray and out.flags.c_contiguous

    def _layout(self, data: Any) -> Layout:
        with blamed(f"{self._describe()} cannot take this data"):
            source = array_or_pixels(data, self._dtype)
            if source.shape != self._shape:
                raise ArgumentError(f"it has the shape {source.shape}")
            return Layout(self._shape, Element(self._dtype), source)

    def _store(self, raw: HostArray) -> None:
        allocation = self._allocation
        queue = host_queue(allocation.runtime, "host data")
        queue.make_room()
        allocation.store(self._offset, raw)
        if allocation.is_lent or raw.nbytes != allocation.nbytes:
            enqueue(queue, [(allocation, READ)], lambda: None)


@contextmanager
def blamed(place: str) -> Iterator[None]:
    """Put the place of a fault before the clause that conversion raises."""
    try:
        yield
    except ArgumentError as error:
        raise ArgumentError(f"{place}: {error}") from None
    except MemoryError as error:
        raise NoRoomError(place, error) from None


def snapshot(layout: Layout) -> HostArray:
    """A private, converted copy of host data, as bytes."""
    raw = host_bytes(layout.nbytes)
    with blamed(f"the data does not fit {layout.dtype}"):
        parallel.fill(layout, raw)
    return raw


def array_or_pixels(data: Any, target: DType | None) -> HostArray:
    return Picture(data, target).pixels if is_picture(data) else as_host_array(data, target)


def natural_dtype(data: Any, array: HostArray, defaults: Defaults) -> DType:
    """The type that data keeps where none is named: its own, or `mint` or `Real_t` for Python's numbers."""
    first = data
    while isinstance(first, (list, tuple, range)) and len(first):
        first = first[0]
    typed = hasattr(first, "dtype") and array.dtype.kind != "O"
    if typed or not isinstance(data, (list, tuple, range, int, float, complex)):
        return native(array.dtype)
    kind = array.dtype.kind
    if kind == "O":
        kinds = {np.dtype(type(item)).kind for item in array.flat}
        kind = "c" if "c" in kinds else "f" if "f" in kinds else "i"
    if kind not in "biufc":
        raise ArgumentError(f"{show(data)} does not hold numbers")
    return {"f": defaults.real, "c": np.dtype(f"c{2 * defaults.real.itemsize}")}.get(kind, defaults.integer)


def defaults_of(runtime: Runtime) -> Defaults:
    return Defaults.of(runtime.device.supports_double)
