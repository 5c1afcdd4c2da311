"""OpenCL images."""

from __future__ import annotations

from typing import Any

import numpy as np

import rawcl
from rawcl import c

from .._contexts.context import DeviceLike
from .._contexts.selection import choose_context
from .._errors import ArgumentError, show
from .._streams.scope import host_queue, refuse_in_recording
from .._values.conversion import copy_converted
from .._values.counts import whole_number, whole_numbers
from .._values.declarations import Defaults, parse_type
from .._values.elements import SCALARS, DType, Element
from .._values.hints import SizesLike, TypeLike
from .._values.layout import Layout
from .._values.pillow import Picture, is_picture
from .pixels import KINDS, ORDERS, Pixels
from .resident import Resident, array_or_pixels, blamed, natural_dtype, snapshot

_CHANNEL_TYPES = {  # by dtype, and whether it is normalized
    ("f4", False): c.CL_FLOAT,
    ("f2", False): c.CL_HALF_FLOAT,
    ("i1", False): c.CL_SIGNED_INT8,
    ("i2", False): c.CL_SIGNED_INT16,
    ("i4", False): c.CL_SIGNED_INT32,
    ("u1", False): c.CL_UNSIGNED_INT8,
    ("u2", False): c.CL_UNSIGNED_INT16,
    ("u4", False): c.CL_UNSIGNED_INT32,
    ("i1", True): c.CL_SNORM_INT8,
    ("i2", True): c.CL_SNORM_INT16,
    ("u1", True): c.CL_UNORM_INT8,
    ("u2", True): c.CL_UNORM_INT16,
}
_DEFAULTS = Defaults(SCALARS["int"], SCALARS["float"])  # No pixel has 64 bits.


class Image(Resident):
    """An OpenCL image. It is like `Memory`, for parameters such as `image2d_t`."""

    __module__ = "highlevel"
    _allocation: Pixels

    @classmethod
    def load(cls, array: Any, *, channels: int = 1, normalized: bool | None = None, device: DeviceLike = None) -> Image:
        """Take a snapshot of pixels, to be uploaded at first use. Several channels take the last axis.

        Integer pixels need `normalized`: True for `read_imagef`, False for `read_imagei` and `read_imageui`.
        A Pillow image's bands are its channels, and three get an opaque fourth.
        """
        refuse_in_recording("Image.load")
        with blamed("Image.load cannot take this data"):
            source = Picture(array, None).channels() if is_picture(array) else array_or_pixels(array, None)
            if is_picture(array) and source.ndim == 3 and channels in (1, len(array.getbands())):
                channels = source.shape[-1]
            dtype = natural_dtype(array, source, _DEFAULTS)
        dtype = np.dtype(f"{dtype.kind}4") if dtype.kind in "iuf" and dtype.itemsize == 8 else dtype
        image = cls.allocate(source.shape, dtype, channels=channels, normalized=normalized, device=device)
        image._store(snapshot(Layout(source.shape, Element(dtype), source)))
        return image

    @classmethod
    def allocate(
        cls,
        shape: SizesLike,
        dtype: TypeLike = "float32",
        *,
        channels: int = 1,
        normalized: bool | None = None,
        device: DeviceLike = None,
    ) -> Image:
        """Zeros, in the shape that `get()` returns."""
        shape, dtype = whole_numbers(shape, "a shape"), parse_type(dtype, _DEFAULTS).stored
        channels = whole_number(channels, "channels")
        if channels not in ORDERS:
            raise ArgumentError(f"an image has 1, 2 or 4 channels, not {channels}: pad RGB pixels with a fourth")
        if channels > 1 and shape[-1:] != (channels,):
            raise ArgumentError(f"{channels} channels take the last axis, but the shape is {shape}")
        extent = shape[:-1] if channels > 1 else shape
        if not 1 <= len(extent) <= 3 or 0 in extent:
            raise ArgumentError(f"an image has 1 to 3 axes of pixels, none of them empty, not {extent}")
        pixel = ORDERS[channels], _channel_type(dtype, normalized)
        image, context = cls.__new__(cls), choose_context(device)
        image._attach(context, Pixels(context._runtime, extent, pixel, channels * dtype.itemsize), shape, dtype)
        image._zero_in_recording()
        return image

    @property
    def handle(self) -> rawcl.CLImage:
        """The `cl_mem`, up to date and lent: retain it to keep it beyond this object."""
        return rawcl.CLImage(self._live().lend(host_queue(self._context._runtime, "handle")).owned.address)

    @property
    def _as_parameter_(self) -> rawcl.CLImage:
        return self.handle

    def fill(self, value: Any) -> Image:
        """Set every channel to a value, or every pixel to a sequence, in the numbers that `get()` returns."""
        with blamed(f"{self._describe()} cannot be filled with {show(value)}"):
            pixel = array_or_pixels(value, self._dtype)
            if pixel.shape not in ((), self._shape[len(self._allocation.extent) :]):
                raise ArgumentError("that is not one pixel")
            pattern = np.empty(pixel.shape, self._dtype)
            copy_converted(pattern, pixel)
        self._live().fill(self._queue(), pattern.tobytes(), 0, self._nbytes)
        return self

    @property
    def _has_integers(self) -> bool:
        """Whether a kernel sees its pixels as integers."""
        return self._dtype.kind != "f" and self._allocation.pixel[1] == _CHANNEL_TYPES[self._dtype.str[1:], False]

    def _layout(self, data: Any) -> Layout:
        return super()._layout(Picture(data, self._dtype).channels() if is_picture(data) else data)

    def _settle_kind(self, kind: str) -> None:
        """Its first use for a parameter decides whether it is, say, 3-D or an array of 2-D."""
        pixels = self._allocation
        if pixels.block is None and len(KINDS[kind][1]) == len(pixels.extent):
            pixels.kind = kind
        if pixels.kind != kind:
            raise ArgumentError(f"it got an {pixels.kind} of the shape {self._shape}")


def _channel_type(dtype: DType, normalized: bool | None) -> int:
    if normalized is None and dtype.kind in "iu":
        raise ArgumentError(
            f"say how the kernel reads these {dtype} pixels: normalized=True for read_imagef, "
            "or normalized=False for read_imagei and read_imageui"
        )
    key = dtype.str[1:], bool(normalized) and dtype.kind != "f"
    if key not in _CHANNEL_TYPES:
        raise ArgumentError(f"OpenCL has no {'normalized ' * key[1]}pixels of {dtype}")
    return _CHANNEL_TYPES[key]
