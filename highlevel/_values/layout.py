"""How an array lies in a buffer of a kernel's elements."""

from __future__ import annotations

import copy
import math

import numpy as np

from .._errors import ArgumentError
from .conversion import components, copy_converted
from .elements import DType, Element, HostArray, describe, same_layout

Shape = tuple[int, ...]


class Layout:
    """Host data, or zeros, together with the form that it takes for a kernel.

    `shape` and `dtype` are those of the array that comes back. `extent` is the shape in the kernel's elements.
    """

    __slots__ = ("dtype", "extent", "nbytes", "padded", "shape", "source")

    def __init__(self, shape: Shape, element: Element, source: HostArray | None = None) -> None:
        dtype, width = element.dtype, element.width
        self.extent: Shape
        if source is not None and source.dtype is not dtype:
            if source.dtype.kind == "c" and element.as_complex is not None:
                dtype, width = element.as_complex, 1
            elif width > 1 and source.dtype.names:
                source = components(source, width)
                shape = source.shape
        elif source is None and dtype.names and element.means_complex:
            dtype = np.dtype(element.as_complex)
        if width > 1 and shape == (0,):  # An empty list has no last axis to check.
            self.extent, self.padded = shape, False
        else:
            self.extent, self.padded = shape if width == 1 else vector_extent(shape, width, width), width == 3
        self.source, self.shape, self.dtype = source, shape, dtype
        self.nbytes = math.prod(self.extent) * element.size

    @property
    def ready(self) -> bool:
        """Whether the source's bytes are already those that the kernel needs."""
        source = self.source
        return source is not None and source.dtype == self.dtype and source.flags.c_contiguous and not self.padded

    def without_source(self) -> Layout:
        bare = copy.copy(self)
        bare.source = None
        return bare

    def typed(self, raw: HostArray) -> HostArray:
        """The values in a buffer's bytes, as a view."""
        if self.padded:
            return np.ndarray((*self.shape[:-1], 4), self.dtype, raw)[..., :3]
        return np.ndarray(self.shape, self.dtype, raw)

    def fill(self, raw: HostArray) -> None:
        """Put the converted source, or the zeros, into a buffer's bytes."""
        if self.source is None or self.padded or self.dtype.names:
            raw[: self.nbytes] = 0
        if self.source is not None and self.nbytes:
            copy_converted(self.typed(raw), self.source)


def vector_extent(shape: Shape, width: int, lanes: int) -> Shape:
    """A shape in vectors, given one in components of which each vector takes `lanes`."""
    if not shape or (shape[-1] != lanes if width == 3 else shape[-1] % lanes):
        wanted = lanes if width == 3 else f"a multiple of {lanes}"
        raise ArgumentError(f"the last axis, which holds the components, must be {wanted}, but the shape is {shape}")
    return shape[:-1] if shape[-1] == lanes and len(shape) > 1 else (*shape[:-1], shape[-1] // lanes)


def stored_extent(shape: Shape, dtype: DType, element: Element) -> Shape:
    """The shape, in elements, of data that cannot be converted. It raises unless the bytes fit as they are."""
    if same_layout(dtype, element.dtype):
        return shape if element.width == 1 else vector_extent(shape, element.width, element.lanes)
    if dtype.itemsize == element.size and dtype.isnative:
        if dtype.kind == "c" and element.as_complex is not None:
            return shape
        if dtype.kind == element.dtype.kind == "V" and not (dtype.names and element.dtype.names):
            return shape  # Of one of them only the size is known.
        if (
            dtype.names
            and len(dtype.names) == element.lanes > 1
            and all(dtype[name] == element.dtype for name in dtype.names)
        ):
            return shape
    if element.dtype.kind == "c" and dtype.kind == "f" and 2 * dtype.itemsize == element.size and dtype.isnative:
        return vector_extent(shape, 2, 2)
    needed = element.dtype
    if element.as_complex is not None and (dtype.kind == "c" or element.means_complex):
        needed = element.as_complex
    raise ArgumentError(f"it got {describe(dtype)}, where it needs {describe(needed)}")
