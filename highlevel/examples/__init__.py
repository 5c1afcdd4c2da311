"""Three programs written with `highlevel`'s public names: two ray tracers and a random number generator."""

from ._fractal import fractal_render_3d
from ._implicit import implicit_render_3d
from ._twister import mersenne_twister

__all__ = ["fractal_render_3d", "implicit_render_3d", "mersenne_twister"]
