"""The thread count of a call that gives none, and what an error says of it."""

from __future__ import annotations

from collections.abc import Callable

from .._bounds.accesses import Arguments
from .._bounds.counts import Count, CountQuestion
from .._build.bounds import KernelBounds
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
        found = bounds.count(CountQuestion(axes, by_shape, shapes, block, offset, has_images), arguments)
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


def _shown(sizes: Sizes) -> object:
    return sizes[0] if len(sizes) == 1 else sizes
