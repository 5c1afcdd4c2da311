"""How many work-items a launch has, and in what blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._errors import ArgumentError
from .._values.counts import whole_numbers

Sizes = tuple[int, ...]


class Options(NamedTuple):
    threads: Sizes | None = None
    block: Sizes | None = None
    offset: Sizes | None = None
    inplace: bool = False
    checked: bool = True


class Limits(NamedTuple):
    """What the device and the kernel allow of a block."""

    total: int
    axes: Sizes
    required: Sizes | None


class Geometry(NamedTuple):
    """The sizes of a launch, all with the same number of axes."""

    threads: Sizes
    block: Sizes | None
    offset: Sizes | None
    asked: Sizes  # the threads before rounding


def sizes(value: Any, what: str) -> Sizes | None:
    if value is None:
        return None
    found = whole_numbers(value, what)
    if not 1 <= len(found) <= 3:
        raise ArgumentError(f"{what} has 1 to 3 dimensions, not {len(found)}")
    return found


def check_block(block: Sizes, limits: Limits) -> None:
    if 0 in block:
        raise ArgumentError(f"the block {block} is empty")
    if limits.required and _padded(block, 3, 1) != limits.required:
        raise ArgumentError(f"the block is {block}, and the kernel requires {limits.required}")
    if math.prod(block) > limits.total:
        raise ArgumentError(
            f"the block {block} has {math.prod(block)} threads, and this kernel may have {limits.total}"
        )
    if any(size > most for size, most in zip(block, limits.axes, strict=False)):
        raise ArgumentError(f"the block is {block}, and the device allows {limits.axes} along its axes")


def block_of(options: Options, limits: Limits) -> Sizes | None:
    return options.block or (limits.required and _trimmed(limits.required))


def geometry_of(threads: Sizes, options: Options, limits: Limits) -> Geometry:
    block = block_of(options, limits)
    count = max(len(threads), len(block or ()), len(options.offset or ()))
    threads = rounded = _padded(threads, count, 1)
    if block:
        block = _padded(block, count, 1)
        check_block(block, limits)
        rounded = tuple(-(-size // step) * step for size, step in zip(threads, block, strict=True))
    offset = options.offset and _padded(options.offset, count, 0)
    if max(math.prod(rounded), *rounded) + max(offset or (0,)) >= 1 << 62:
        raise ArgumentError("the threads and their offset are beyond what OpenCL can count")
    return Geometry(rounded, block, offset, threads)


def block_within(threads: Sizes, most: int, limits: Limits) -> Sizes:
    """A block of at most this many work-items that divides the threads, so that none is added."""
    block = []
    for size, allowed in zip(threads, limits.axes, strict=False):
        block.append(next(step for step in range(min(size, allowed, most), 0, -1) if not size % step))
        most //= block[-1]
    return tuple(block)


def threads_by_shape(extents: Sequence[Sizes], block: Sizes | None, dimensions: Callable[[], int | None]) -> Sizes:
    """One for each element of the largest array. `dimensions` reads the source, so it is asked only if needed."""
    shape = max(extents, key=lambda extent: (len(extent), math.prod(extent)))
    if len(shape) <= 1 or 0 in shape:  # Further axes would all be 1.
        return (math.prod(shape),)
    used = dimensions()
    if used is None and block is None:
        raise ArgumentError(
            f"the source does not tell how many dimensions the kernel uses, and an argument has the shape {shape}, "
            "so say how many work-items to run with threads="
        )
    count = len(block or ()) if used is None else max(used, len(_trimmed(block or (1,))))
    if count == 1:
        return (math.prod(shape),)
    if count == 2 and len(shape) == 3:
        shape = shape[:2]  # an image, with its channels last
    if len(shape) > count:
        raise ArgumentError(f"the shape {shape} does not map to {count} dimensions, so give threads=")
    return _padded(shape[::-1], count, 1)


def _padded(values: Sizes, count: int, filler: int) -> Sizes:
    return values + (filler,) * (count - len(values))


def _trimmed(block: Sizes) -> Sizes:
    while len(block) > 1 and block[-1] == 1:
        block = block[:-1]
    return block
