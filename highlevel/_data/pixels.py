"""An image on a device. Its contents come and go through buffers, so it needs no transfers of its own."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable

import rawcl
from rawcl import CL, CLResultCode, c

from .._driver.commands import outs_of, pointer
from .._errors import DeviceError
from .._memory.allocation import READ, SYNCHRONIZED, UNSYNCHRONIZED, WRITE, Allocation, enqueue
from .._memory.blocks import Block, create_buffer
from .._memory.pool import with_room
from .._streams.command import Command
from .._streams.marks import Mark
from .._streams.queue import Queue
from .._streams.recording import Recording
from .._streams.runtime import Runtime
from .._values.elements import HostArray
from .._values.layout import Shape

# For each type of OpenCL C: its object type, and what each of an array's axes is to it, the last first.
KINDS = {
    "image1d_t": (c.CL_MEM_OBJECT_IMAGE1D, ("width",)),
    "image2d_t": (c.CL_MEM_OBJECT_IMAGE2D, ("width", "height")),
    "image3d_t": (c.CL_MEM_OBJECT_IMAGE3D, ("width", "height", "depth")),
    "image1d_buffer_t": (c.CL_MEM_OBJECT_IMAGE1D_BUFFER, ("width",)),
    "image1d_array_t": (c.CL_MEM_OBJECT_IMAGE1D_ARRAY, ("width", "array_size")),
    "image2d_array_t": (c.CL_MEM_OBJECT_IMAGE2D_ARRAY, ("width", "height", "array_size")),
}
ORDERS = {1: c.CL_R, 2: c.CL_RG, 4: c.CL_RGBA}
_Triple = ctypes.c_size_t * 3
_ORIGIN = _Triple()


class Pixels(Allocation):
    """Here `pending` has at most one item: an `Allocation` with all the pixels, which nothing changes any more.

    The image itself is made only when a kernel needs it, since that settles its `kind`.
    """

    __slots__ = ("_region", "extent", "kind", "pixel")

    def __init__(self, runtime: Runtime, extent: Shape, pixel: tuple[int, int], pixel_size: int) -> None:
        if not runtime.device.supports_images:
            raise DeviceError(f"{runtime.device.name} has no images", CLResultCode.InvalidOperation)
        super().__init__(runtime, math.prod(extent) * pixel_size)
        self.extent, self.pixel, self.kind = extent, pixel, f"image{len(extent)}d_t"
        self._region = _Triple(*(*extent[::-1], 1, 1)[:3])
        self.pending, self.needs_clearing = [Allocation(runtime, self.nbytes)], False

    def prepare(self, queue: Queue | Recording, access: int = READ) -> None:
        if self.block is None:
            self.require()
            block = with_room(self._create)
            with self.runtime.lock:
                self.require()
                self.block = self.block or block
        for buffer in () if queue.records else self.pending.copy():
            buffer.prepare(queue)

    def store(self, offset: int, raw: HostArray) -> None:
        buffer = Allocation(self.runtime, self.nbytes)
        buffer.store(0, raw)
        with self.runtime.lock:
            super().store(0, raw)
            self.pending = [buffer]

    def start_read(
        self, queue: Queue, offset: int, raw: HostArray, *, later: bool = False
    ) -> tuple[Mark, Callable[[], object] | None]:
        return self.as_buffer(queue).start_read(queue, 0, raw)

    def read(self, queue: Queue, offset: int, raw: HostArray, *, later: bool = False) -> None:
        self.as_buffer(queue).read(queue, 0, raw)

    def fill(self, queue: Queue | Recording, pattern: bytes, offset: int, nbytes: int) -> None:
        buffer = Allocation.unfilled(self.runtime, nbytes, queue)
        buffer.fill(queue, pattern, 0, nbytes)
        self._take(queue, buffer)

    def copy_from(
        self, queue: Queue | Recording, target_offset: int, source: Allocation, offset: int, nbytes: int
    ) -> None:
        if source is self:
            return
        if not isinstance(source, Pixels):
            if offset or self.block is None:
                self._take(queue, source.copy_of(queue, offset, nbytes))
            else:
                enqueue(queue, [(source, READ), (self, WRITE)], lambda: queue.enqueue(self._copy_in(source)))
        elif self.block and source.block and (self.kind, self.pixel) == (source.kind, source.pixel):

            def command() -> None:
                arguments = source.owned.pointer, self.owned.pointer, _ORIGIN, _ORIGIN, self._region
                queue.enqueue(Command(self.runtime.commands.copy_image, arguments, "copy", nbytes))

            enqueue(queue, [(source, READ), (self, WRITE)], command)
        else:
            self._take(queue, source.as_buffer(queue))

    def as_buffer(self, queue: Queue | Recording) -> Allocation:
        """The contents as they are now, in memory that nothing changes."""
        self.require()
        with self.runtime.lock:
            if self.pending and not (queue.records or self.awaits_replay):
                self.watch_writes()
                return self.pending[0]  # type: ignore[no-any-return]
        buffer = Allocation.unfilled(self.runtime, self.nbytes, queue)

        def command() -> None:
            self.watch_writes()
            arguments = self.owned.pointer, buffer.owned.pointer, _ORIGIN, self._region, None
            queue.enqueue(Command(self.runtime.commands.copy_from_image, arguments, "copy", self.nbytes))

        enqueue(queue, [(self, READ), (buffer, WRITE)], command)
        return buffer

    def _take(self, queue: Queue | Recording, buffer: Allocation) -> None:
        """Let the contents be those of memory that nothing changes."""
        with self.runtime.lock:
            self.require()
            if self.block is None and not queue.records:
                self.pending, self.host_status, self.device_status = [buffer], UNSYNCHRONIZED, SYNCHRONIZED
                return
        enqueue(queue, [(buffer, READ), (self, WRITE)], lambda: queue.enqueue(self._copy_in(buffer)))

    def _copy_in(self, buffer: Allocation) -> Command:
        arguments = buffer.owned.pointer, self.owned.pointer, pointer(0), _ORIGIN, self._region
        return Command(self.runtime.commands.copy_to_image, arguments, "copy", self.nbytes)

    def _catch_up(self, queue: Queue, in_one_piece: bool = False) -> bool:
        self.require_contents()
        if self.block is None:
            return False
        for buffer in self.pending:
            if not buffer.use(queue, READ):
                return False
            queue.use(self.block, True)
            queue.enqueue(self._copy_in(buffer))
        self.pending, self.device_status = [], SYNCHRONIZED
        return True

    def _create(self) -> Block:
        runtime, (object_type, axes) = self.runtime, KINDS[self.kind]
        sizes = dict(zip(axes, reversed(self.extent), strict=True))
        self._check_support(object_type, sizes)
        description = rawcl.ImageDescription(
            image_type=object_type, **{f"image_{axis}": n for axis, n in sizes.items()}
        )
        backing = create_buffer(runtime, 0, self.nbytes) if self.kind == "image1d_buffer_t" else None
        if backing:
            description.buffer = rawcl.CLBuffer(backing.address)
        form = rawcl.ImageFormat(*self.pixel)
        created = runtime.commands.CL.CreateImage(runtime.handle.handle, c.CL_MEM_READ_WRITE, form, description)
        return Block(
            runtime, runtime.own(outs_of(created, "creating an image"), "clReleaseMemObject", backing), self.nbytes
        )

    def _check_support(self, object_type: int, sizes: dict[str, int]) -> None:
        device = self.runtime.device
        for axis, size in sizes.items():
            query = f"CL_DEVICE_IMAGE{3 if 'depth' in sizes else 2}D_MAX_{axis.upper()}"
            if axis == "array_size" or self.kind == "image1d_buffer_t":
                query = f"CL_DEVICE_IMAGE_MAX_{'BUFFER' if axis == 'width' else 'ARRAY'}_SIZE"
            if size > (limit := device._ask(getattr(c, query))):
                message = f"the image's {axis} is {size}, and {device.name} allows {limit}"
                raise DeviceError(message, CLResultCode.InvalidImageSize)
        listed = CL.GetSupportedImageFormats(self.runtime.handle.handle, c.CL_MEM_READ_WRITE, object_type)
        formats = {(one.image_channel_order, one.image_channel_data_type) for one in outs_of(listed, "listing formats")}
        if self.pixel not in formats:
            counts = [count for count, order in ORDERS.items() if (order, self.pixel[1]) in formats]
            message = (
                f"{device.name} has no {self.kind} with these channels; for this pixel type their counts are {counts}"
            )
            raise DeviceError(message, CLResultCode.ImageFormatNotSupported)
