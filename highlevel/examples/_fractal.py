"""Pictures of Mandelbulbs and quaternion sets."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import _public as hl
from ._checks import choice, real, reals, whole
from ._programs import example_program
from ._scene import BACKGROUND, Picture, Scene, Triple

_POWERS = {"triplex": 8, "quaternion": 2}
_CONSTANTS = {"triplex": (0.7, -0.55, 0.3), "quaternion": (-0.2, 0.6, 0.2, 0.2)}


def fractal_render_3d(
    *,
    size: Sequence[int] = (512, 512),
    method: str = "triplex",
    kind: str = "mandelbrot",
    power: int | None = None,
    constant: Sequence[float] | None = None,
    iterations: int = 12,
    precision: float | None = None,
    radius: float | None = None,
    camera: Triple | None = None,
    look_at: Triple = (0, 0, 0),
    field_of_view: float = 30,
    turn: float = 0,
    light: Triple | None = None,
    color: Triple = (1.0, 0.86, 0.55),
    second_color: Triple | None = (0.75, 0.13, 0.12),
    background: Triple = BACKGROUND,
    shadows: bool = True,
    floor: bool = False,
    multisampling: int = 2,
    device: hl.Device | hl.Context | str | None = None,
) -> Picture:
    """Draw a set of z -> z^power + c, as a (height, width, 3) array of uint8.

    method: "triplex" for the Mandelbulb's numbers, or "quaternion".
    kind: "mandelbrot", or "julia" with c as `constant`: 3 numbers for a triplex, 4 for a quaternion.
    power: 2 to 16. By default it is 8 for a triplex and 2 for a quaternion.
    precision: how near to the set a ray must come. By default it is a quarter of a pixel.
    radius: the set is drawn within this distance of the origin. By default that is all of it.
    second_color: that of points whose orbit comes near zero. None is `color`.

    The other options are those of `implicit_render_3d`.
    """
    method = choice(method, "method", "triplex", "quaternion")
    julia = choice(kind, "kind", "mandelbrot", "julia") == "julia"
    power = _POWERS[method] if power is None else whole(power, "power", 2, 16)
    if constant is not None and not julia:
        raise hl.ArgumentError("only a Julia set has a constant")
    c = _CONSTANTS[method] if constant is None else reals(constant, "constant", len(_CONSTANTS[method]), -2, 2)
    radius = _extent(power, math.hypot(*c) if julia else None) if radius is None else real(radius, "radius", 0.01, 100)
    precision = 0 if precision is None else real(precision, "precision", 1e-6, 1)
    shape = [radius, whole(iterations, "iterations", 1, 200), precision, julia, *(*c, 0)[:4]]
    scene = Scene(
        radius,
        size=size,
        camera=camera,
        look_at=look_at,
        field_of_view=field_of_view,
        turn=turn,
        light=light,
        colors=(color, second_color),
        background=background,
        shadows=shadows,
        floor=floor,
        multisampling=multisampling,
    )
    program = example_program("fractal.cl", device, {"POWER": power, "QUATERNION": int(method == "quaternion")})
    return scene.draw(program, shape, device)


def _extent(power: int, constant: float | None) -> float:
    """A little more than the root of r^power - |c| = r, beyond which every orbit grows. In a Mandelbrot set |c| = r."""
    radius = 2.0
    for _ in range(40):
        radius = (radius + (radius if constant is None else constant)) ** (1 / power)
    return 1.05 * radius
