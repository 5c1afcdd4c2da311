"""What the two renderers share: the view, and the launches that draw it. The kernels' side is scene.cl."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _public as hl
from ._checks import flag, real, reals, refusal, several, whole

Picture = NDArray[np.uint8]
Triple = Sequence[float]

BACKGROUND = (0.09, 0.10, 0.14)
_CAMERA = np.array([0.52, -0.76, 0.39])  # its direction, where none is given
_SIDE, _PIXELS, _SAMPLING = 16384, 1 << 24, 8
_FARTHEST = 1000  # in radii: beyond it single precision cannot aim a ray
_GAMMA = 2.2
_LAUNCH_SECONDS = 0.1


class Scene:
    """The checked options of a picture, in units of the radius of the shape's bounding sphere."""

    def __init__(
        self,
        radius: float,
        *,
        size: Any,
        camera: Any,
        look_at: Any,
        field_of_view: Any,
        turn: Any,
        light: Any,
        colors: tuple[Any, Any],
        background: Any,
        shadows: Any,
        floor: Any,
        multisampling: Any,
    ) -> None:
        self._width, self._height = (whole(side, "each side of size", 1, _SIDE) for side in several(size, "size", 2))
        if self._width * self._height > _PIXELS:
            raise refusal("size", f"at most {_PIXELS} pixels in all", size)
        self._sampling = whole(multisampling, "multisampling", 1, _SAMPLING)

        def position(value: Any, name: str) -> NDArray[np.float64]:
            return np.array([x / radius for x in reals(value, name, 3, -_FARTHEST * radius, _FARTHEST * radius)])

        half_angle = math.radians(real(field_of_view, "field_of_view", 0.1, 150)) / 2
        if camera is None:
            eye = _unit(_CAMERA, "") * min(1.06 / math.sin(half_angle), _FARTHEST)
        else:
            eye = position(camera, "camera")
        forward = _unit(position(look_at, "look_at") - eye, "camera and look_at must differ")
        right = _unit(np.cross(forward, (0, 0, 1)), "") if math.hypot(*forward[:2]) > 1e-9 else np.array([1.0, 0, 0])
        up = np.cross(right, forward)
        toward = 0.7 * up - 0.6 * right - 0.6 * forward if light is None else reals(light, "light", 3, -1e30, 1e30)
        pixel = 2 * math.tan(half_angle) / min(self._width, self._height)
        view = {"eye": eye, "forward": forward, "right": right * pixel, "up": up * pixel}
        view["light"] = _unit(toward, "light is a direction, and cannot be zero")
        angle = math.radians(real(turn, "turn", -1e6, 1e6))
        spin = np.array([[math.cos(angle), -math.sin(angle), 0], [math.sin(angle), math.cos(angle), 0], [0, 0, 1]])
        self._arguments: dict[str, Any] = {name: tuple(spin @ vector) for name, vector in view.items()} | {
            "color": _linear(colors[0], "color"),
            "second_color": _linear(colors[0] if colors[1] is None else colors[1], "second_color"),
            "background": _linear(background, "background"),
            "shadows": flag(shadows, "shadows"),
            "has_floor": flag(floor, "floor"),
        }

    def draw(self, program: hl.Program, shape: Sequence[float], device: Any) -> Picture:
        """`program` includes scene.cl, and `shape` is what its `trace` reads."""
        width, height, render = self._width, self._height, program["render"]
        with (
            hl.Memory.allocate((height, width, 3), np.float32, device=device) as sums,
            hl.Memory.load(shape, np.float32, device=device) as numbers,
        ):
            chosen = sums.information["Device"]
            side = min(8, math.isqrt(render.information["MaximumWorkGroupSize"]), *chosen.max_work_item_sizes[:2])
            tiles = -(-width // side) * -(-height // side)
            # With this stride any run of tiles is spread over the picture, so one launch foretells the next one's time.
            stride = next(step for step in itertools.count(int(0.618 * tiles)) if math.gcd(step, tiles) == 1)
            launch = render.using(block=(side, side), threads=(side, side)).bind(
                sums, width, height, first=0, stride=stride, within=(0, 0), shape=numbers, **self._arguments
            )
            batch = least = chosen.compute_units  # Fewer tiles would end no sooner.
            for within in itertools.product((np.arange(self._sampling) + 0.5) / self._sampling, repeat=2):
                first = 0
                while first < tiles:
                    count = min(batch, tiles - first)
                    seconds = launch.set(first=first, within=within, threads=(count * side, side)).time()
                    first += count
                    if count == batch:
                        batch = max(_next_batch(batch, seconds), least)
            picture: Picture = program["develop"](sums, self._sampling**2, hl.out(sums.shape)).picture
        return picture


def _next_batch(tiles: int, seconds: float) -> int:
    """Launches stay short, since neither Ctrl-C nor a GPU's display can interrupt one."""
    return int(tiles * min(_LAUNCH_SECONDS / max(seconds, 1e-6), 4))


def _unit(vector: Any, complaint: str) -> NDArray[np.float64]:
    length = math.hypot(*vector)
    if not length:
        raise hl.ArgumentError(complaint)
    return np.array(vector, np.float64) / length


def _linear(color: Any, name: str) -> tuple[float, ...]:
    return tuple(channel**_GAMMA for channel in reals(color, name, 3, 0, 1))
