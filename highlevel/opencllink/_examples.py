"""OpenCLLink's names for the examples.

`from highlevel import *` loads this module, so it imports `highlevel.examples` only at a call.
"""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._errors import ArgumentError
from ._core import _device

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_OF_PICTURES = {"ImageSize": "size", "Shadows": "shadows", "Floor": "floor", "Multisampling": "multisampling"}
_OF_PICTURES |= {"Color": "color"}
_OF_FRACTALS = {"Method": "method", "Type": "kind", "MaxIterations": "iterations", "Precision": "precision"}
_OF_FRACTALS |= {"BoundingRadius": "radius"}


def OpenCLFractalRender3D(**options: Any) -> NDArray[np.uint8]:
    """`examples.fractal_render_3d`.

    Options: Method, Type, ImageSize, MaxIterations, Precision, BoundingRadius, Shadows, Floor, Multisampling, Color,
    Platform and Device, and those of the example itself.
    """
    from ..examples import fractal_render_3d as render

    return render(**_translated("OpenCLFractalRender3D", render, _OF_PICTURES | _OF_FRACTALS, options))


def OpenCLImplicitRender3D(polynomial: Any, variables: Any, radius: float, **options: Any) -> NDArray[np.uint8]:
    """`examples.implicit_render_3d`.

    Options: ImageSize, Shadows, Floor, Multisampling, Color, Platform and Device, and those of the example itself.
    """
    from ..examples import implicit_render_3d as render

    given = _translated("OpenCLImplicitRender3D", render, _OF_PICTURES, options)
    return render(polynomial, radius, variables=variables, **given)


def OpenCLMersenneTwister(n: int, SeedValue: Any = None, **options: Any) -> NDArray[np.float64]:
    """`examples.mersenne_twister`. Options: Platform and Device."""
    from ..examples import mersenne_twister as generate

    seed = None if _is_automatic(SeedValue) else SeedValue
    return generate(n, seed, **_translated("OpenCLMersenneTwister", generate, {}, options))


def _translated(face: str, example: Callable[..., Any], names: dict[str, str], options: dict[str, Any]) -> Any:
    """The options under the example's names. One that is "Automatic" is left out."""
    own = [name for name, one in inspect.signature(example).parameters.items() if one.kind is one.KEYWORD_ONLY]
    device = _device(options.pop("Platform", None), options.pop("Device", None))
    given: dict[str, Any] = {} if device is None else {"device": device}
    for option, value in options.items():
        if option not in names and option not in own:
            raise ArgumentError(f"{face} has no option {option}; it has {', '.join([*names, 'Platform', 'Device'])}")
        if (name := names.get(option, option)) in given:
            raise ArgumentError(f"{face} got the option {name} in two spellings")
        if option == "ImageSize" and isinstance(value, numbers.Integral):
            value = (value, value)
        elif option == "Multisampling" and isinstance(value, bool):
            value = 3 if value else 1
        if not _is_automatic(value):
            given[name] = value
    if "Color" in options:  # OpenCLLink's pictures are of one color.
        given.setdefault("second_color", None)
    return given


def _is_automatic(value: Any) -> bool:
    return isinstance(value, str) and value == "Automatic"
