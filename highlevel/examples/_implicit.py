"""Pictures of implicit surfaces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _public as hl, symbolic as sym
from ._checks import real, refusal
from ._programs import example_program
from ._scene import BACKGROUND, Picture, Scene, Triple
from ._surface import names_in, surface_source


def implicit_render_3d(
    expression: Any,
    radius: float = 2,
    *,
    size: Sequence[int] = (512, 512),
    parameters: Mapping[Any, float] | None = None,
    variables: Sequence[Any] = ("x", "y", "z"),
    camera: Triple | None = None,
    look_at: Triple = (0, 0, 0),
    field_of_view: float = 30,
    turn: float = 0,
    light: Triple | None = None,
    color: Triple = (0.92, 0.25, 0.27),
    second_color: Triple | None = (1.0, 0.82, 0.45),
    background: Triple = BACKGROUND,
    shadows: bool = True,
    floor: bool = False,
    multisampling: int = 2,
    device: hl.Device | hl.Context | str | None = None,
) -> Picture:
    """Draw where an expression is zero, within `radius` of the origin, as a (height, width, 3) array of uint8.

    expression: text, or a symbolic or SymPy expression, in the three `variables`. The third is up.
    size: (width, height).
    parameters: the values of its other names. Changing them, or any option below, builds nothing anew.
    camera, look_at: positions. By default all of the sphere is in view.
    field_of_view: in degrees, across the shorter side.
    turn: degrees by which the camera and the light go round the z axis.
    light: the direction toward it. By default it is behind the camera's left shoulder.
    color, second_color: red, green and blue from 0 to 1, for the positive and the negative side. None is `color`.
    multisampling: the rays along each side of a pixel.
    """
    formula, radius = sym.formula(expression), real(radius, "radius", 1e-6, 1e6)
    axes = [_name(axis) for axis in variables] if isinstance(variables, (list, tuple)) else []
    if len(axes) != 3 or len(set(axes)) != 3:
        raise refusal("variables", "a list of three different names", variables)
    values = _values(parameters, names_in(formula), axes)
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
    program = example_program("implicit.cl", device, appended=surface_source(formula, axes, list(values)))
    return scene.draw(program, [radius, *values.values()], device)


def _values(parameters: Any, used: set[str], axes: list[str]) -> dict[str, float]:
    """The value of each parameter, in the order of their names."""
    if parameters is not None and not isinstance(parameters, Mapping):
        raise refusal("parameters", "a dict of names and numbers", parameters)
    given = {_name(key): value for key, value in (parameters or {}).items()}
    needed = used - set(axes)
    if missing := sorted(needed - set(given)):
        raise hl.ArgumentError(f"the expression is in {', '.join(axes)}, and no parameter gives {', '.join(missing)}")
    if unused := sorted(set(given) - needed):
        raise hl.ArgumentError(f"the expression has no parameter {', '.join(unused)}")
    return {name: real(given[name], f"the parameter {name}", -3e38, 3e38) for name in sorted(needed)}


def _name(symbol: Any) -> str:
    node = sym.formula(symbol)
    if node.kind != "variable":
        raise refusal("a variable or a parameter", "a name", symbol)
    return str(node.value)
