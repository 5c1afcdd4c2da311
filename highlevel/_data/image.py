"""OpenCL images."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import rawcl
from rawcl import CL, CLResultCode, c

from .._errors import ArgumentError, DeviceError, show
from .._runtime.context import Context
from .._runtime.driver import checked
from .._runtime.ownership import Owned, own
from .._runtime.selection import choose_context
from .._values.counts import whole_number, whole_numbers
from .._values.declarations import Defaults, parse_type
from .._values.elements import SCALARS, Array, DType, Element
from .._values.layout import Layout, Shape
from .resident import Resident, blamed, host_array, natural_dtype, snapshot
from .storage import Storage

# For each type of OpenCL C: its object type, and what each of an array's axes is to it, the last first.
KINDS = {
    "image1d_t": (c.CL_MEM_OBJECT_IMAGE1D, ("width",)),
    "image2d_t": (c.CL_MEM_OBJECT_IMAGE2D, ("width", "height")),
    "image3d_t": (c.CL_MEM_OBJECT_IMAGE3D, ("width", "height", "depth")),
    "image1d_buffer_t": (c.CL_MEM_OBJECT_IMAGE1D_BUFFER, ("width",)),
    "image1d_array_t": (c.CL_MEM_OBJECT_IMAGE1D_ARRAY, ("width", "array_size")),
    "image2d_array_t": (c.CL_MEM_OBJECT_IMAGE2D_ARRAY, ("width", "height", "array_size")),
}
_ORDERS = {1: c.CL_R, 2: c.CL_RG, 4: c.CL_RGBA}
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
_ORIGIN = (0, 0, 0)


class Image(Resident):
    """An OpenCL image. It is like `Memory`, for parameters such as `image2d_t`."""

    __module__ = "highlevel"
    _storage: _ImageStorage

    @classmethod
    def load(cls, array: Any, *, channels: int = 1, normalized: bool | None = None, device: Any = None) -> Image:
        """Take a snapshot of pixels, to be uploaded at first use. Several channels take the last axis.

        Integer pixels need `normalized`: True for `read_imagef`, False for `read_imagei` and `read_imageui`.
        """
        with blamed("Image.load cannot take this data"):
            source = host_array(array, None)
            dtype = natural_dtype(array, source, _DEFAULTS)
        dtype = np.dtype(f"{dtype.kind}4") if dtype.kind in "iuf" and dtype.itemsize == 8 else dtype
        image = cls.allocate(source.shape, dtype, channels=channels, normalized=normalized, device=device)
        image._storage.replace(snapshot(Layout(source.shape, Element(dtype), source)))
        return image

    @classmethod
    def allocate(
        cls,
        shape: Any,
        dtype: Any = "float32",
        *,
        channels: int = 1,
        normalized: bool | None = None,
        device: Any = None,
    ) -> Image:
        """Zeros, in the shape that `get()` returns."""
        shape, dtype = whole_numbers(shape, "a shape"), parse_type(dtype, _DEFAULTS).stored
        channels = whole_number(channels, "channels")
        if channels not in _ORDERS:
            raise ArgumentError(f"an image has 1, 2 or 4 channels, not {channels}: pad RGB pixels with a fourth")
        if channels > 1 and shape[-1:] != (channels,):
            raise ArgumentError(f"{channels} channels take the last axis, but the shape is {shape}")
        extent = shape[:-1] if channels > 1 else shape
        if not 1 <= len(extent) <= 3 or 0 in extent:
            raise ArgumentError(f"an image has 1 to 3 axes of pixels, none of them empty, not {extent}")
        pixel = _ORDERS[channels], _channel_type(dtype, normalized)
        image = cls.__new__(cls)
        image._attach(_ImageStorage(choose_context(device), extent, pixel, channels * dtype.itemsize), shape, dtype)
        return image

    @property
    def handle(self) -> rawcl.CLImage:
        """The `cl_mem`, up to date and lent: retain it to keep it beyond this object."""
        return rawcl.CLImage(self._live().lend().address)

    @property
    def _as_parameter_(self) -> rawcl.CLImage:
        return self.handle

    def fill(self, value: Any) -> Image:
        """Set every channel to a value, or every pixel to a sequence, in the numbers that `get()` returns."""
        with blamed(f"{self._describe()} cannot be filled with {show(value)}"):
            pixel = host_array(value, self._dtype)
            if pixel.shape not in ((), self._shape[len(self._storage.extent) :]):
                raise ArgumentError("that is not one pixel")
        return self.set(np.broadcast_to(pixel, self._shape))

    def _as(self, kind: str) -> Owned:
        """The image, for a parameter of this type. Its first use settles whether it is, say, 3-D or an array of 2-D."""
        storage = self._storage
        if storage.owned is None and len(KINDS[kind][1]) == len(storage.extent):
            storage.kind = kind
        if storage.kind != kind:
            raise ArgumentError(f"it got an {storage.kind} of the shape {self._shape}")
        return self._on_device()

    def _copy_from(self, other: Image) -> None:
        ours, theirs = self._storage, other._storage
        if ours is theirs:
            return
        if (ours.kind, ours.pixel, ours.extent) != (theirs.kind, theirs.pixel, theirs.extent) or None in (
            ours.owned,
            theirs.owned,
        ):
            ours.replace(theirs.read(0, theirs.nbytes, sync=False))
            return
        source, target = theirs.on_device(), ours.on_device()
        ours.written()
        copied = CL.EnqueueCopyImage(
            ours.queue.owned.handle, source.handle, target.handle, _ORIGIN, _ORIGIN, ours.region
        )
        checked(copied, "copying an image")


class _ImageStorage(Storage):
    def __init__(self, context: Context, extent: Shape, pixel: tuple[int, int], pixel_size: int) -> None:
        if not context.device.supports_images:
            raise DeviceError(f"{context.device.name} has no images", CLResultCode.InvalidOperation)
        super().__init__(context, math.prod(extent) * pixel_size)
        self.extent, self.pixel, self.kind = extent, pixel, f"image{len(extent)}d_t"
        self.region = (*extent[::-1], 1, 1)[:3]

    def _create(self) -> Owned:
        context, (object_type, axes) = self.queue.context, KINDS[self.kind]
        sizes = dict(zip(axes, reversed(self.extent), strict=True))
        self._check_support(object_type, sizes)
        description = rawcl.ImageDescription(
            image_type=object_type, **{f"image_{axis}": n for axis, n in sizes.items()}
        )
        backing = self.transfer.allocate(self.nbytes) if self.kind == "image1d_buffer_t" else None
        if backing:
            description.buffer = rawcl.CLBuffer(backing.address)
        created = CL.CreateImage(context.handle, c.CL_MEM_READ_WRITE, rawcl.ImageFormat(*self.pixel), description)
        return own(checked(created, "creating an image"), "clReleaseMemObject", backing or context)

    def _check_support(self, object_type: int, sizes: dict[str, int]) -> None:
        device = self.context.device
        for axis, size in sizes.items():
            query = f"CL_DEVICE_IMAGE{3 if 'depth' in sizes else 2}D_MAX_{axis.upper()}"
            if axis == "array_size" or self.kind == "image1d_buffer_t":
                query = f"CL_DEVICE_IMAGE_MAX_{'BUFFER' if axis == 'width' else 'ARRAY'}_SIZE"
            if size > (limit := device._ask(getattr(c, query))):
                message = f"the image's {axis} is {size}, and {device.name} allows {limit}"
                raise DeviceError(message, CLResultCode.InvalidImageSize)
        listed = CL.GetSupportedImageFormats(self.queue.context.handle, c.CL_MEM_READ_WRITE, object_type)
        formats = {(one.image_channel_order, one.image_channel_data_type) for one in checked(listed, "listing formats")}
        if self.pixel not in formats:
            counts = [count for count, order in _ORDERS.items() if (order, self.pixel[1]) in formats]
            message = (
                f"{device.name} has no {self.kind} with these channels; for this pixel type their counts are {counts}"
            )
            raise DeviceError(message, CLResultCode.ImageFormatNotSupported)

    def _clear(self, owned: Owned) -> None:
        self._write(owned, np.zeros(self.nbytes, np.uint8))

    def _write(self, owned: Owned, raw: Array) -> None:
        self.queue.make_room()
        try:
            written = CL.EnqueueWriteImage(
                self.queue.owned.handle, owned.handle, False, _ORIGIN, self.region, 0, 0, raw.ctypes.data
            )
        finally:
            self.queue.hold(raw, raw.nbytes)
        checked(written, "uploading an image")

    def _download(self, owned: Owned, offset: int, raw: Array) -> None:
        self.queue.finish()
        with self.queue.lock:
            read = CL.EnqueueReadImage(
                self.queue.owned.handle, owned.handle, True, _ORIGIN, self.region, 0, 0, raw.ctypes.data
            )
        checked(read, "downloading an image")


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
