"""What `Memory` and `Image` have in common."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from .._errors import ArgumentError, UnloadedError, show
from .._runtime import parallel
from .._runtime.context import Context
from .._runtime.ownership import Owned
from .._runtime.pools import host_bytes
from .._runtime.releasing import settle
from .._values.declarations import Defaults, native
from .._values.elements import Array, DType, Element
from .._values.layout import Layout, Shape
from .._values.pillow import Picture, is_picture
from .._values.reading import as_array
from .storage import SYNCHRONIZED, UNSYNCHRONIZED, Storage

Self = TypeVar("Self", bound="Resident")

_numbers = itertools.count(1)


class Resident:
    """Data that stays on a device between calls."""

    def __init__(self) -> None:
        raise ArgumentError(f"use {type(self).__name__}.load or {type(self).__name__}.allocate to make one")

    def _attach(self, storage: Storage, shape: Shape, dtype: DType, offset: int = 0, is_view: bool = False) -> None:
        self._storage, self._shape, self._dtype, self._offset, self._is_view = storage, shape, dtype, offset, is_view
        self._nbytes = math.prod(shape) * dtype.itemsize
        self._token = object()  # stands for this object where a reference would keep it alive
        self._number = next(_numbers)
        self._bound: Array | None = None
        self._unloaded = False
        storage.context._memories.add(self)

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def nbytes(self) -> int:
        return self._nbytes

    @property
    def information(self) -> dict[str, Any]:
        """The state of both sides, under OpenCLLink's names."""
        storage = self._live()
        device = storage.context.device
        on_host = storage.host_status == SYNCHRONIZED or self._bound is not None
        sharing = (
            "SVM" if storage.svm else "Bound" if self._bound is not None else "Shared" if storage.lent else "Manual"
        )
        return {
            "ID": self._number,
            "HostStatus": storage.host_status,
            "DeviceStatus": storage.device_status,
            "Residence": "DeviceHost" if on_host else "DeviceOnly",
            "Sharing": sharing,
            "Type": self._dtype,
            "ByteCount": self._nbytes,
            "Dimensions": self._shape,
            "Platform": device.platform,
            "Device": device,
        }

    def get(self) -> Array:
        """Wait for the work so far, and return the contents as a new array."""
        return self._typed(self._live().read(self._offset, self._nbytes, sync=not self._storage.bound))

    def copy_to_host(self: Self) -> Self:
        """Bring the host side up to date. Bound memory is always written into its array."""
        storage = self._live()
        version = storage.version
        if self._bound is not None:
            np.copyto(self._bound, self._typed(storage.read(self._offset, self._nbytes, sync=False)))
            if self._nbytes == storage.nbytes:
                storage.synchronized(version, None)
        elif storage.host_status != SYNCHRONIZED or storage.lent:
            raw = storage.read(0, storage.nbytes, sync=False)
            if not storage.bound:
                storage.synchronized(version, raw)
        return self

    def copy_to_device(self: Self) -> Self:
        """Bring the device side up to date. Bound memory always takes what its array holds now."""
        storage = self._live()
        if self._bound is not None:
            self._store(snapshot(self._layout(self._bound)))
        self._on_device()
        if storage.lent:
            storage.queue.finish()
        return self

    def set(self: Self, data: Any) -> Self:
        """Replace the contents with host data, which is converted, or with those of another handle of this type."""
        storage = self._live()
        if not isinstance(data, Resident):
            self._store(snapshot(self._layout(data)))
        elif (type(data), data._shape, data._dtype) != (type(self), self._shape, self._dtype):
            raise ArgumentError(
                f"{self._describe()} cannot be set from {data._describe()}: nothing converts on a device"
            )
        elif data._live().context is not storage.context:
            self._store(data._storage.read(data._offset, data._nbytes, sync=False))
        else:
            with storage.queue.lock:
                self._copy_from(data)
        if storage.bound:
            storage.host_status = UNSYNCHRONIZED
        return self

    def unload(self) -> None:
        """Release the memory; of a view, only the view. Work that is already enqueued still finds it."""
        storage = self._storage
        with storage.queue.lock:
            self._unloaded, self._bound = True, None
            storage.queue.epoch += 1
            if not self._is_view:
                storage.release()
        if storage.queue.gate:  # An idle device has its memory back when this returns. A busy one is not waited for.
            settle(0.005, storage.queue.gate)

    def __enter__(self: Self) -> Self:
        self._live()
        return self

    def __exit__(self, *_: object) -> None:
        self.unload()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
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
        state = f"on {self._storage.context.device.name!r}" if self._is_loaded else "unloaded"
        return f"<{self._describe()} {state}>"

    @property
    def _is_loaded(self) -> bool:
        return not self._unloaded and not self._storage.released

    def _describe(self) -> str:
        return f"{type(self).__name__} {self._dtype} {self._shape}"

    def _live(self) -> Storage:
        self._storage.require()
        if self._unloaded:
            raise UnloadedError("this view was unloaded")
        return self._storage

    def _on_device(self) -> Owned:
        return self._live().on_device()

    def _typed(self, raw: Array) -> Array:
        return np.ndarray(self._shape, self._dtype, raw)

    def _layout(self, data: Any) -> Layout:
        with blamed(f"{self._describe()} cannot take this data"):
            source = host_array(data, self._dtype)
            if source.shape != self._shape:
                raise ArgumentError(f"it has the shape {source.shape}")
            return Layout(self._shape, Element(self._dtype), source)

    def _store(self, raw: Array) -> None:
        self._storage.replace(raw)

    def _copy_from(self, other: Any) -> None:
        raise NotImplementedError


@contextmanager
def blamed(place: str) -> Iterator[None]:
    """Put the place of a fault before the clause that conversion raises."""
    try:
        yield
    except ArgumentError as error:
        raise ArgumentError(f"{place}: {error}") from None


def snapshot(layout: Layout) -> Array:
    """A private, converted copy of host data, as bytes."""
    raw = host_bytes(layout.nbytes)
    with blamed(f"the data does not fit {layout.dtype}"):
        parallel.fill(layout, raw)
    return raw


def host_array(data: Any, target: DType | None) -> Array:
    return Picture(data, target).pixels if is_picture(data) else as_array(data, target)


def natural_dtype(data: Any, array: Array, defaults: Defaults) -> DType:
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


def defaults_of(context: Context) -> Defaults:
    return Defaults.of(context.device.supports_double)
