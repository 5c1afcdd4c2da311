"""Images and samplers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rawcl import (
    CL,
    AddressingMode,
    ChannelOrder,
    ChannelType,
    CLImage,
    FilterMode,
    ImageDescription,
    ImageFormat,
    ImageInfo,
    MapFlags,
    MemoryFlags,
    MemoryObjectType,
    SamplerInfo,
    SamplerProperties,
    check,
    view,
)

FORMAT = ImageFormat(image_channel_order=ChannelOrder.Rgba, image_channel_data_type=ChannelType.Float)
SHAPE = ImageDescription(image_type=MemoryObjectType.Image2D, image_width=5, image_height=3)
PIXELS = np.arange(3 * 5 * 4, dtype=np.float32).reshape(3, 5, 4)
ORIGIN, WHOLE = (0, 0, 0), (5, 3, 1)


@pytest.fixture(autouse=True)
def _images(cl):
    cl.needs(ImageSupport=True)


def image_of(cl, pixels):
    return cl.own(CL.CreateImage(cl.context, MemoryFlags.CopyHostPtr, FORMAT, SHAPE, pixels))


def pixels_of(cl, image, like=PIXELS, region=WHOLE):
    result = np.empty_like(like)
    check(CL.EnqueueReadImage(cl.queue, image, True, ORIGIN, region, 0, 0, result))
    return result


def test_formats(cl):
    assert FORMAT in check(CL.GetSupportedImageFormats(cl.context, MemoryFlags.ReadOnly, MemoryObjectType.Image2D))


def test_create_and_query(cl):
    image = image_of(cl, PIXELS)
    assert type(image) is CLImage
    assert check(CL.GetImageInfo(image, ImageInfo.Format)) == FORMAT
    assert [check(CL.GetImageInfo(image, ImageInfo[name])) for name in ("Width", "Height", "ElementSize")] == [5, 3, 16]
    assert_array_equal(pixels_of(cl, image), PIXELS)


def test_create_with_properties(cl):
    cl.needs("clCreateImageWithProperties")
    image = cl.own(CL.CreateImageWithProperties(cl.context, None, MemoryFlags.CopyHostPtr, FORMAT, SHAPE, PIXELS))
    assert_array_equal(pixels_of(cl, image), PIXELS)


def test_the_first_versions_creators(cl):
    flat = cl.own(CL.CreateImage2D(cl.context, MemoryFlags.CopyHostPtr, FORMAT, 5, 3, 0, PIXELS))
    assert_array_equal(pixels_of(cl, flat), PIXELS)
    layers = np.stack([PIXELS, -PIXELS])
    deep = cl.own(CL.CreateImage3D(cl.context, MemoryFlags.CopyHostPtr, FORMAT, 5, 3, 2, 0, 0, layers))
    assert_array_equal(pixels_of(cl, deep, layers, (5, 3, 2)), layers)


def test_write_fill_and_copy(cl):
    image, other, expected = image_of(cl, PIXELS), image_of(cl, -PIXELS), PIXELS.copy()
    patch = np.full((2, 2, 4), 0.5, np.float32)
    check(CL.EnqueueWriteImage(cl.queue, image, True, (3, 1, 0), (2, 2, 1), 0, 0, patch))
    check(CL.EnqueueFillImage(cl.queue, image, np.array([1, 2, 3, 4], np.float32), (0, 1, 0), (2, 1, 1)))
    check(CL.EnqueueCopyImage(cl.queue, other, image, (1, 2, 0), (2, 0, 0), (3, 1, 1)))
    expected[1:, 3:], expected[1, :2], expected[0, 2:] = patch, [1, 2, 3, 4], -PIXELS[2, 1:4]
    assert_array_equal(pixels_of(cl, image), expected)


def test_copies_between_images_and_buffers(cl):
    buffer, target = cl.buffer(np.zeros_like(PIXELS)), image_of(cl, np.zeros_like(PIXELS))
    check(CL.EnqueueCopyImageToBuffer(cl.queue, image_of(cl, PIXELS), buffer, (0, 1, 0), (5, 2, 1), 0))
    assert_array_equal(cl.read(buffer, PIXELS[1:]), PIXELS[1:])
    check(CL.EnqueueCopyBufferToImage(cl.queue, buffer, target, 80, ORIGIN, (5, 1, 1)))
    assert_array_equal(pixels_of(cl, target)[0], PIXELS[2])


def test_map(cl):
    image = image_of(cl, PIXELS)
    address, row_pitch, _, event = check(
        CL.EnqueueMapImage(cl.queue, image, True, MapFlags.Read, ORIGIN, WHOLE, event=True)
    )
    assert_array_equal(np.frombuffer(view(address + 2 * row_pitch, 80), np.float32), PIXELS[2].ravel())
    check(CL.EnqueueUnmapMemObject(cl.queue, image, address, [event]))
    check(CL.ReleaseEvent(event))


def test_data_that_is_too_short_is_refused(cl):
    image, short = image_of(cl, PIXELS), bytearray(PIXELS.nbytes - 1)
    for call in [
        lambda: image_of(cl, short),
        lambda: CL.CreateImage2D(cl.context, MemoryFlags.CopyHostPtr, FORMAT, 5, 3, 96, PIXELS),
        lambda: CL.CreateImage3D(cl.context, MemoryFlags.CopyHostPtr, FORMAT, 5, 3, 2, 0, 0, PIXELS),
        lambda: CL.EnqueueReadImage(cl.queue, image, True, ORIGIN, WHOLE, 0, 0, short),
        lambda: CL.EnqueueWriteImage(cl.queue, image, True, ORIGIN, WHOLE, 96, 0, PIXELS),
        lambda: CL.EnqueueFillImage(cl.queue, image, np.float32(1), ORIGIN, WHOLE),
    ]:
        with pytest.raises(ValueError, match=r"has \d+ bytes, and the command needs \d+"):
            call()


@pytest.mark.parametrize("with_properties", [False, True])
def test_sampler(cl, with_properties):
    if with_properties:
        cl.needs("clCreateSamplerWithProperties")
        properties = {
            SamplerProperties.NormalizedCoords: False,
            SamplerProperties.AddressingMode: AddressingMode.ClampToEdge,
            SamplerProperties.FilterMode: FilterMode.Nearest,
        }
        sampler = cl.own(CL.CreateSamplerWithProperties(cl.context, properties))
    else:
        sampler = cl.own(CL.CreateSampler(cl.context, False, AddressingMode.ClampToEdge, FilterMode.Nearest))
    assert check(CL.GetSamplerInfo(sampler, SamplerInfo.AddressingMode)) is AddressingMode.ClampToEdge
    assert check(CL.GetSamplerInfo(sampler, SamplerInfo.NormalizedCoords)) is False
    source = """__kernel void beyond(read_only image2d_t image, sampler_t sampler, __global float4 *out) {
        *out = read_imagef(image, sampler, (int2)(99, 1));
    }"""
    out = cl.buffer(PIXELS[0, 0])
    cl.launch(cl.kernel(source, "beyond"), [1], image_of(cl, PIXELS), sampler, out)
    assert_array_equal(cl.read(out, PIXELS[0, 0]), PIXELS[1, -1])
