"""One argument that is host data: its way to the device, and the way of its result back."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from .._data.image import KINDS, Image
from .._data.resident import Resident, defaults_of, natural_dtype
from .._errors import ArgumentError, show
from .._kernels.signature import Parameter
from .._runtime.context import Context
from .._runtime.transfer import Staged, Transfer
from .._values.declarations import Direction
from .._values.elements import SCALARS, Array, Element
from .._values.layout import Layout
from .._values.pillow import Picture, is_picture
from .._values.reading import as_array
from .markers import Out
from .slots import check_rank

_BYTE = Element(SCALARS["uchar"])


class HostBuffer:
    """An array, a list, a picture or `out(...)` for a pointer. `target` is the caller's array, for a call in place."""

    __slots__ = ("given", "layout", "parameter", "picture", "returned", "staged", "target")

    def __init__(self, parameter: Parameter, value: Any, context: Context, inplace: bool) -> None:
        self.parameter, self.given = parameter, value
        self.returned = parameter.direction is not Direction.Input
        self.picture: Picture | None = None
        self.target: Array | None = None
        self.staged: Any = None
        element = parameter.element
        if element is None and parameter.reflected.base != "void":
            raise ArgumentError("the compiler could not be asked what that is: declare it in types, or pass a Memory")
        if type(value) is Out:
            if not parameter.writable:
                raise ArgumentError(f"the kernel cannot write to it, so {value} would stay zeros")
            layout = Layout(value.shape, element or _BYTE)
        else:
            source = value if type(value) is np.ndarray else self._read(value, element)
            element = element or Element(natural_dtype(value, source, defaults_of(context)))
            layout = Layout(source.shape, element, source)
            if inplace and self.returned:
                self.target = _writable(value, source, layout)
            if parameter.direction is Direction.Output:
                layout.source = None
        if parameter.rank is not None:
            check_rank(parameter, layout.shape, layout.extent)
        context._transfer.check_size(layout.nbytes)
        self.layout = layout

    def _read(self, value: Any, element: Element | None) -> Array:
        dtype = element.dtype if element else None
        if isinstance(value, (numbers.Number, np.generic, Resident)):
            raise ArgumentError(f"it takes an array, a list, out(shape) or Memory, not {show(value)}")
        if is_picture(value):
            self.picture = Picture(value, dtype)
            return self.picture.pixels
        return as_array(value, dtype)

    def result(self, transfer: Transfer) -> Any:
        """The output, in which the caller's array plays no part yet."""
        staged: Staged = self.staged
        if self.target is not None and staged.raw is self.target:
            return self.target
        array = transfer.collect(staged)
        if self.picture:
            return self.picture.like(array)
        return np.ascontiguousarray(array) if self.layout.padded else array


class HostImage:
    """An array of floats or `out(...)` for an image of one channel."""

    def __init__(self, parameter: Parameter, value: Any, context: Context, inplace: bool) -> None:
        self.parameter, self.given = parameter, value
        self.returned = parameter.direction is not Direction.Input
        self.target: Array | None = None
        source = None if type(value) is Out else as_array(value, SCALARS["float"])
        shape, rank = value.shape if source is None else source.shape, len(KINDS[parameter.reflected.base][1])
        if source is None and not parameter.writable:
            raise ArgumentError(f"the kernel cannot write to it, so {value} would stay zeros")
        if len(shape) != rank or (source is not None and source.dtype.kind != "f"):
            raise ArgumentError(
                f"it takes floats of rank {rank}, not {show(value)}: "
                "for integer pixels or several channels use Image.load(array, channels=..., normalized=...)"
            )
        if source is not None and inplace and self.returned:
            self.target = _writable(value, source, Layout(shape, Element(SCALARS["float"]), source))
        self.staged = Image.allocate(shape, np.float32, device=context)
        if source is not None and parameter.direction is not Direction.Output:
            self.staged.set(source)

    def result(self, transfer: Transfer) -> Any:
        return self.staged.get()


def _writable(value: Any, source: Array, layout: Layout) -> Array:
    if isinstance(value, (list, tuple, range)) or is_picture(value) or (source is not value and source.flags.owndata):
        raise ArgumentError(f"inplace=True needs an array to write into, not a {type(value).__name__}")
    if not source.flags.writeable:
        raise ArgumentError("inplace=True needs a writable array, and this one is read-only")
    if source.dtype != layout.dtype:
        raise ArgumentError(f"inplace=True needs an array of {layout.dtype}, not {source.dtype}")
    if any(stride == 0 and size > 1 for stride, size in zip(source.strides, source.shape, strict=True)) and source.size:
        raise ArgumentError("inplace=True cannot write into a broadcast, whose elements share their memory")
    return source
