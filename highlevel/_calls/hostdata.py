"""One argument that is host data: its way to the device, and the way of its result back."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._build.signature import Parameter
from .._data.image import Image
from .._data.pixels import KINDS
from .._data.resident import Resident, blamed, defaults_of, natural_dtype, snapshot
from .._errors import ArgumentError, show
from .._launch.slots import check_rank
from .._memory.blocks import check_size
from .._memory.host import new_host_array
from .._streams.marks import Mark
from .._streams.queue import Queue
from .._streams.runtime import Runtime
from .._values.conversion import copy_converted
from .._values.declarations import Direction
from .._values.elements import SCALARS, DType, Element, HostArray, describe
from .._values.layout import Layout, stored_extent
from .._values.pillow import Picture, is_picture
from .._values.reading import as_host_array, is_view_of
from .markers import Out

Read = tuple[Mark, Callable[[], object] | None]  # as `Allocation.start_read` gives it

_BYTE = Element(SCALARS["uchar"])
_PIXEL_TYPES = {"f": SCALARS["float"], "h": SCALARS["float"], "i": SCALARS["int"], "ui": SCALARS["uint"]}


class HostBuffer:
    """An array, a list, a picture or `out(...)` for a pointer. `target` is the caller's array, for a call in place."""

    __slots__ = ("given", "layout", "parameter", "picture", "returned", "staged", "target", "wanted")

    def __init__(self, parameter: Parameter, value: Any, runtime: Runtime, inplace: bool) -> None:
        self.parameter, self.given = parameter, value
        self.returned = parameter.direction is not Direction.Input
        self.picture: Picture | None = None
        self.target: HostArray | None = None
        self.wanted: DType | None = None  # the type to which the output is converted
        self.staged: Any = None
        element = parameter.element
        if element is None and parameter.reflected.base != "void":
            raise ArgumentError("the compiler could not be asked what that is: declare it in types, or pass a Memory")
        if type(value) is Out:
            if not parameter.writable:
                raise ArgumentError(f"the kernel cannot write to it, so {value} would stay zeros")
            layout = _untyped_out(value, element or _BYTE) if value.dtype is None else self._typed_out(value, element)
        else:
            source = value if type(value) is np.ndarray else self._read(value, element)
            element = element or Element(natural_dtype(value, source, defaults_of(runtime)))
            layout = Layout(source.shape, element, source)
            if inplace and self.returned:
                self.target = _writable(value, source, layout)
            if parameter.direction is Direction.Output:
                layout.source = None
        if parameter.rank is not None:
            check_rank(parameter, layout.shape, layout.extent)
        check_size(runtime.device, layout.nbytes)
        self.layout = layout

    def start_read(self, queue: Queue) -> Read | None:
        """Start the download of an output, unless that went with the launch."""
        return self.staged.start_read(queue) if self.staged.allocation else None

    def result(self) -> Any:
        """The output, in which the caller's array plays no part yet."""
        if self.target is not None and self.staged.raw is self.target:
            return self.target
        array = self.staged.result()
        if self.picture:
            return self.picture.like(array)
        return _as_wanted(np.ascontiguousarray(array) if self.layout.padded else array, self.wanted)

    def _typed_out(self, value: Out, element: Element | None) -> Layout:
        assert value.dtype is not None
        element = element or Element(value.dtype)
        if value.dtype.kind == "c" and element.as_complex is not None:
            element = Element(element.as_complex)
        elif value.dtype.kind == "V" and element.width > 1:  # PyOpenCL spells vectors as structs.
            stored_extent(value.shape, value.dtype, element)
            element = Element(value.dtype)
        layout = Layout(value.shape, element)
        kinds = layout.dtype.kind + value.dtype.kind
        if not (kinds in ("cc", "VV") or (kinds[0] in "biuf" and kinds[1] in ("f" if kinds[0] == "f" else "biuf"))):
            raise ArgumentError(f"what the kernel writes cannot come back as {describe(value.dtype)}")
        self.wanted = None if layout.dtype == value.dtype else value.dtype
        return layout

    def _read(self, value: Any, element: Element | None) -> HostArray:
        dtype = element.dtype if element else None
        if isinstance(value, (numbers.Number, np.generic, Resident)):
            raise ArgumentError(f"it takes an array, a list, out(shape) or Memory, not {show(value)}")
        if is_picture(value):
            self.picture = Picture(value, dtype)
            return self.picture.pixels
        return as_host_array(value, dtype)


class HostImage:
    """An array or `out(...)` for an image of one channel, or a picture. `used` are the kernel's functions for it."""

    def __init__(self, parameter: Parameter, value: Any, runtime: Runtime, inplace: bool, used: frozenset[str]) -> None:
        self.parameter, self.given = parameter, value
        self.returned = parameter.direction is not Direction.Input
        self.target: HostArray | None = None
        self.wanted: DType | None = value.dtype if type(value) is Out else None
        self._picture = Picture(value, None) if is_picture(value) and value.mode != "F" else None
        source = (
            None if type(value) is Out else self._picture.channels() if self._picture else as_host_array(value, None)
        )
        shape, given = (value.shape, self.wanted) if source is None else (source.shape, source.dtype)
        if source is None and not parameter.writable:
            raise ArgumentError(f"the kernel cannot write to it, so {value} would stay zeros")
        dtype, rank = _pixel_type(used, given), len(KINDS[parameter.reflected.base][1])
        channels = shape[-1] if self._picture and len(shape) == 3 else 1
        is_unclear = dtype.kind == "f" and given is not None and given.kind != "f" and not self._picture
        if len(shape) - (channels > 1) != rank or is_unclear:
            raise ArgumentError(
                f"it takes {'floats' if dtype.kind == 'f' else 'integers'} of rank {rank}, not {show(value)}: "
                "for other pixels or several channels use Image.load(array, channels=..., normalized=...)"
            )
        if source is not None and inplace and self.returned:
            self.target = _writable(value, source, Layout(shape, Element(dtype), source))
        if self._picture and source is not None and dtype.kind == "f" and source.dtype.kind == "u":
            self._picture = Picture(value, dtype)  # from 0 to 1
            source = self._picture.channels()
        self.staged = Image.allocate(shape, dtype, channels=channels, normalized=False, device=runtime.context())
        if source is not None and parameter.direction is not Direction.Output:
            with blamed(f"its pixels are {dtype}{' for ' * bool(used)}{' and '.join(sorted(used))}"):
                self.staged._store(snapshot(Layout(shape, Element(dtype), source)))

    def start_read(self, queue: Queue) -> Read | None:
        image = self.staged
        self._array = new_host_array(image.shape, image.dtype, image.nbytes)
        return image._allocation.start_read(queue, 0, self._array)

    def result(self) -> Any:
        return self._picture.like(self._array) if self._picture else _as_wanted(self._array, self.wanted)


def _pixel_type(used: frozenset[str], given: DType | None) -> DType:
    """The type that the kernel's functions take. Of several, the kind of the data chooses."""
    taken = {_PIXEL_TYPES[name.partition("image")[2]] for name in used} or {SCALARS["float"]}
    preferred = {"f": "fiu", "i": "iuf"}.get("f" if given is None else given.kind, "uif")
    return min(taken, key=lambda dtype: preferred.index(dtype.kind))


def _untyped_out(value: Out, element: Element) -> Layout:
    try:
        return Layout(value.shape, element)
    except ArgumentError as error:
        advice = ". hl.out(shape, dtype) with a complex dtype counts whole elements" * (element.as_complex is not None)
        raise ArgumentError(f"{error}{advice}") from None


def _as_wanted(array: HostArray, dtype: DType | None) -> HostArray:
    if dtype is None or dtype == array.dtype:
        return array
    converted = np.zeros(array.shape, dtype)
    copy_converted(converted, array)
    return converted


def _writable(value: Any, source: HostArray, layout: Layout) -> HostArray:
    if isinstance(value, (list, tuple, range)) or is_picture(value) or (source is not value and source.flags.owndata):
        raise ArgumentError(f"inplace=True needs an array to write into, not a {type(value).__name__}")
    if not is_view_of(value, source):
        raise ArgumentError(f"inplace=True needs an array to write into, and this {type(value).__name__} gives a copy")
    if not source.flags.writeable:
        raise ArgumentError("inplace=True needs a writable array, and this one is read-only")
    if source.dtype != layout.dtype:
        raise ArgumentError(f"inplace=True needs an array of {layout.dtype}, not {source.dtype}")
    if any(stride == 0 and size > 1 for stride, size in zip(source.strides, source.shape, strict=True)) and source.size:
        raise ArgumentError("inplace=True cannot write into a broadcast, whose elements share their memory")
    return source
