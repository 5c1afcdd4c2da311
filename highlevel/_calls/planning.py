"""Deciding on a launch of a user's kernel: how many threads it has if none are given, and what must be checked."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from rawcl import c

from .._bounds.accesses import Arguments
from .._bounds.counts import Count, Question
from .._bounds.proof import Grid
from .._build.bounds import CheckedBuild, KernelBounds
from .._build.reflection import AddressQualifier
from .._build.signature import Parameter
from .._driver import quirks
from .._driver.devices import Device
from .._errors import ArgumentError
from .._launch.geometry import Geometry, Options, Sizes, threads_by_shape

_ASK = "so say how many work-items to run with threads="
_EXAMPLES = ("", "(x, y)", "(x, y, z)")


def default_threads(
    bounds: KernelBounds,
    options: Options,
    arguments: Arguments,
    shapes: dict[int, Sizes],
    dimensions: Callable[[], int | None],
) -> tuple[Sizes, Sizes | None]:
    """The count, and where the arrays disagree about it, the one that fits them all. `shapes` include the images'."""
    survey, extents = bounds.survey, list(shapes.values())
    if not shapes:
        raise ArgumentError(f"no argument is an array, {_ASK}")
    if survey is None and len(set(extents)) > 1:
        listed = " and ".join(map(str, dict.fromkeys(extents)))
        raise ArgumentError(f"its source cannot be followed, and its arrays have the shapes {listed}, {_ASK}")
    axes = None
    if survey and not survey.computes_axes:
        axes = dimensions() if any(len(key) == 2 and key[0] != "is_null" and key[1] for key in survey.givens) else 1
    if axes is None:
        return threads_by_shape(extents, options.block, dimensions), None
    by_shape: Sizes | None
    try:
        by_shape = (*threads_by_shape(extents, None, lambda: axes), 1, 1)[:axes]
    except ArgumentError:
        by_shape = None
    found = Count(by_shape)
    if by_shape is None or all(by_shape):
        block, offset = (
            options.block and (*options.block, 1, 1)[:axes],
            options.offset and (*options.offset, 0, 0)[:axes],
        )
        has_images = bool(shapes.keys() - arguments.sizes.keys())
        found = bounds.count(Question(axes, by_shape, shapes, block, offset, has_images), arguments)
    if found.threads is None:
        raise ArgumentError(f"its guards and its arrays do not settle the thread count, {_ASK}{_EXAMPLES[axes - 1]}")
    return found.threads, found.fitting


def advice_for(options: Options, geometry: Geometry, fitting: Sizes | None) -> str:
    """What a BoundsError says of a thread count that the user did not give as it ran."""
    lines = []
    if not options.threads:
        what = f"threads={_shown(fitting)} fits every array" if fitting else "If that is not meant, give threads="
        lines.append(f"No thread count was given, so {_shown(geometry.asked)} was chosen from the arguments. {what}")
    if geometry.block and geometry.threads != geometry.asked:
        lines.append(
            f"The threads {_shown(geometry.asked)} were rounded up to {_shown(geometry.threads)} to fit the block "
            f"{_shown(geometry.block)}. Guard the kernel, as with `if (i < n)`, or give a block that divides them"
        )
    return "\n".join(lines)


def checked_build_for(
    bounds: KernelBounds,
    geometry: Geometry,
    arguments: Arguments,
    parameters: Sequence[Parameter],
    device: Device,
    promised_block: int | None,
) -> CheckedBuild | None:
    """None where the user's own kernel runs. `promised_block` is None if that requires its block."""
    accesses = bounds.unproven(Grid(geometry.threads, geometry.block, geometry.offset), arguments)
    if not accesses:
        return None
    threads, understates = math.prod(geometry.block or ()), quirks.understates_blocks(device)
    is_large = understates and promised_block is not None and threads > promised_block
    build = bounds.checked_build(accesses, geometry.block if is_large else None)
    if build is None:
        return None
    local_bytes = build.local_bytes + sum(arguments.sizes[one.index] or 0 for one in parameters if one.form == "local")
    constants = sum(one.reflected.address is AddressQualifier.Constant for one in parameters)
    argument_bytes = sum(-(-len(arguments.values.get(one.index, b"?")) // 8) * 8 for one in parameters)
    lacking = {
        "local memory": local_bytes > device.local_memory_size,
        "work-items in a block": threads > build.max_block and not understates,
        "arguments": argument_bytes + 8 * (2 + len(build.limits)) > device._ask(c.CL_DEVICE_MAX_PARAMETER_SIZE),
        "constant arguments": constants and constants >= device._ask(c.CL_DEVICE_MAX_CONSTANT_ARGS),
    }
    for what in filter(lacking.get, lacking):
        bounds.note_gap(f"a launch ran without checks, which would have passed the device's limit on {what}")
        return None
    return build


def _shown(sizes: Sizes) -> object:
    return sizes[0] if len(sizes) == 1 else sizes
