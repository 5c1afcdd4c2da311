"""Draw a fractal or an implicit surface, as a picture or a turntable GIF."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._errors import ArgumentError, Error
from .options import add_device

_FRAMES, _FILM_PIXELS = 1000, 1 << 28
_FRAME_MILLISECONDS = 60
_TRIPLES = {
    "camera": ("XYZ", "where the camera is; z is up"),
    "look_at": ("XYZ", "the point in the middle of the picture"),
    "light": ("XYZ", "the direction toward the light"),
    "color": ("RGB", "from 0 to 1"),
    "second_color": ("RGB", "of a fractal's depths, or of a surface's negative side"),
    "background": ("RGB", "from 0 to 1"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shapes = parser.add_subparsers(dest="shape", required=True)
    fractal = shapes.add_parser("fractal", help="a Mandelbulb or a quaternion set")
    implicit = shapes.add_parser("implicit", help="where an expression in x, y and z is zero")
    implicit.add_argument("expression", help='such as "x^2 + y^2 + z^2 = 1"; put one that starts with - in parentheses')
    # Options that are left out keep the defaults of the examples.
    drawing = [one.add_argument_group("picture", argument_default=argparse.SUPPRESS) for one in (fractal, implicit)]
    own = [
        drawing[0].add_argument("--method", choices=["triplex", "quaternion"]),
        drawing[0].add_argument("--kind", choices=["mandelbrot", "julia"]),
        drawing[0].add_argument("--power", type=int, help="2 to 16"),
        drawing[0].add_argument("--constant", type=float, nargs="+", metavar="C", help="of a Julia set"),
        drawing[0].add_argument("--iterations", type=int),
        drawing[0].add_argument("--precision", type=float, help="how near to the set a ray must come"),
        drawing[1].add_argument(
            "--parameter", type=_parameter, action="append", dest="parameters", metavar="NAME=VALUE", help="repeatable"
        ),
    ]
    for shape, group in zip((fractal, implicit), drawing, strict=True):
        shape.add_argument("-o", "--output", type=Path, required=True, help="its ending decides the format")
        shape.add_argument("--frames", type=int, help="go once round the shape in this many frames of a GIF")
        own += _add_view(group)
    parser.set_defaults(keywords={action.dest for action in own})


def _add_view(group: argparse._ArgumentGroup) -> list[argparse.Action]:
    return [
        group.add_argument("--size", type=_size, default=(512, 512), metavar="WIDTHxHEIGHT"),
        group.add_argument("--radius", type=float, help="draw within this distance of the origin"),
        *(
            group.add_argument(f"--{name.replace('_', '-')}", type=float, nargs=3, metavar=tuple(letters), help=text)
            for name, (letters, text) in _TRIPLES.items()
        ),
        group.add_argument("--field-of-view", type=float, metavar="DEGREES"),
        group.add_argument("--turn", type=float, metavar="DEGREES", help="move camera and light round the z axis"),
        group.add_argument("--no-shadows", action="store_false", dest="shadows"),
        group.add_argument("--floor", action="store_true"),
        group.add_argument("--multisampling", type=int, metavar="N", help="trace N by N rays for each pixel"),
        add_device(group),
    ]


def run(options: argparse.Namespace) -> int:
    try:
        from PIL import Image
    except ImportError:
        raise Error("writing a picture needs Pillow, which is an extra: pip install pillow") from None
    from .. import examples

    given = {name: value for name, value in vars(options).items() if name in options.keywords}
    if options.shape == "implicit":
        given |= {"expression": options.expression, "parameters": dict(given.get("parameters", ()))}
    example: Callable[..., Any] = examples.implicit_render_3d
    example = example if options.shape == "implicit" else examples.fractal_render_3d
    path, count, turn = options.output, options.frames, given.pop("turn", 0)
    format = _checked_format(path, count, given["size"])

    frames = []
    for index in range(count or 1):
        frames.append(Image.fromarray(example(turn=turn + 360 * index / (count or 1), **given)))
        if count:
            ending = "\r" if sys.stderr.isatty() and index + 1 < count else "\n"
            print(f"Frame {index + 1} of {count}", end=ending, file=sys.stderr, flush=True)
    try:
        path.write_bytes(_film(frames) if count else _encoded(frames[0], format, optimize=True))
    except (OSError, ValueError) as error:
        raise Error(f"cannot write {path}: {error}") from None
    print(f"Wrote {path}")
    return 0


def _checked_format(path: Path, count: int | None, size: tuple[int, int]) -> str:
    """Whatever would keep the file from being written is best said before the drawing."""
    from PIL import Image

    format = Image.registered_extensions().get(path.suffix.lower(), "")
    try:
        _encoded(Image.new("RGB", (16, 16)), format)
    except (KeyError, OSError, ValueError):
        raise ArgumentError(f"Pillow cannot write a color picture named {path.name}; end it in .png") from None
    if not path.parent.is_dir():
        raise ArgumentError(f"cannot write {path}: there is no folder {path.parent}")
    if count is not None and format != "GIF":
        raise ArgumentError(f"--frames makes a GIF, so the name must end in .gif, and {path.name} does not")
    if count is not None and not (1 <= count <= _FRAMES and count * size[0] * size[1] <= _FILM_PIXELS):
        raise ArgumentError(f"--frames must be from 1 to {_FRAMES}, with at most {_FILM_PIXELS} pixels in all")
    return format


def _film(frames: list[Any]) -> bytes:
    from PIL import Image

    # All frames share one palette, taken from several of them, so that the colors do not flicker.
    some = frames[:: -(-len(frames) // 4)]
    strip = Image.new("RGB", (256 * len(some), 256))
    for index, frame in enumerate(some):
        strip.paste(frame.resize((256, 256), Image.Resampling.NEAREST), (256 * index, 0))
    palette = strip.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4)
    first, *rest = (frame.quantize(palette=palette) for frame in frames)
    return _encoded(first, "GIF", save_all=True, append_images=rest, duration=_FRAME_MILLISECONDS, loop=0)


def _encoded(image: Any, format: str, **options: Any) -> bytes:
    data = io.BytesIO()
    image.save(data, format, **options)
    return data.getvalue()


def _size(text: str) -> tuple[int, int]:
    width, cross, height = text.lower().partition("x")
    try:
        return int(width), int(height if cross else width)
    except ValueError:
        raise argparse.ArgumentTypeError("a size is like 640x480, or 400 for a square") from None


def _parameter(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError("a parameter is a name and a number, like r=1.5") from None
