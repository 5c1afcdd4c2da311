import numpy as np
import pytest

import highlevel as hl
from highlevel.examples import fractal_render_3d

from .geometry import (
    PLAIN,
    assert_lit_like_a_sphere,
    assert_outline,
    covered,
    differing,
    needs_speed,
    passing,
    rays,
    side,
)

CAMERA = np.array([3.0, -4.0, 2.0])


@pytest.mark.parametrize(("method", "constant"), [("triplex", (0, 0, 0)), ("quaternion", (0, 0, 0, 0))])
def test_the_julia_set_of_zero_is_the_unit_ball(method, constant):
    size, light = (side(72), side(60)), (2, -1, 2)
    options = {"method": method, "kind": "julia", "constant": constant, "iterations": 30, "precision": 1e-4}
    picture = fractal_render_3d(size=size, camera=CAMERA, light=light, **options, **PLAIN)
    assert_outline(picture, passing(CAMERA, rays(size, CAMERA)), 1)
    assert_lit_like_a_sphere(picture, CAMERA, rays(size, CAMERA), light, 0.02)


def triplex_power(z):
    r = np.linalg.norm(z, axis=0)
    polar, azimuth = 8 * np.arccos(z[2] / r), 8 * np.arctan2(z[1], z[0])
    return r**8 * np.array([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar), 0 * r])


def quaternion_square(z):
    return np.array([z[0] ** 2 - (z[1:] ** 2).sum(0), *(2 * z[0] * z[1:])])


@pytest.mark.parametrize(
    ("method", "power", "constant"),
    [
        ("triplex", triplex_power, None),
        ("triplex", triplex_power, (0.7, -0.5, 0.3)),
        ("quaternion", quaternion_square, None),
        ("quaternion", quaternion_square, (-0.5, 0.4, 0.3, -0.4)),
    ],
)
def test_the_outline_is_that_of_the_points_that_do_not_escape(method, power, constant):
    needs_speed()
    size, iterations = (40, 40), 3 if method == "triplex" else 6
    directions = rays(size, CAMERA)
    points = (CAMERA + np.linspace(3.2, 7.6, 300)[:, None, None, None] * directions).reshape(-1, 3).T
    z = np.vstack([points, np.zeros(points.shape[1])])
    c = z.copy() if constant is None else np.broadcast_to(np.array((*constant, 0)[:4])[:, None], z.shape)
    for _ in range(iterations):
        live = np.linalg.norm(z, axis=0) < 8
        z[:, live] = power(z[:, live]) + c[:, live]
    expected = (np.linalg.norm(z, axis=0) < 8).reshape(300, 40, 40).any(0)
    options = {"kind": "julia", "constant": constant} if constant else {}
    options |= {"method": method, "iterations": iterations, "precision": 1e-4, "radius": 2.2}
    picture = fractal_render_3d(size=size, camera=CAMERA, **options, **PLAIN)
    assert 0.2 < expected.mean() < 0.8
    assert (covered(picture) != expected).mean() < 0.005


@pytest.mark.parametrize("power", [8, 5])
def test_a_mandelbulb_repeats_round_its_axis(power):
    needs_speed()
    first, same, other = (
        fractal_render_3d(size=(48, 48), power=power, iterations=4, floor=True, turn=share * 360 / (power - 1))
        for share in (0, 1, 0.5)
    )
    assert differing(first, same) < 0.02
    assert differing(first, other) > 0.2


def test_shadows_and_the_floor():
    plain, floor, shaded = (
        fractal_render_3d(size=(side(40),) * 2, multisampling=1, shadows=shadows, floor=floor).astype(int)
        for shadows, floor in [(False, False), (False, True), (True, True)]
    )
    assert (floor[0] == plain[0]).all()
    assert (floor[-1, 0] > plain[-1, 0]).all()
    assert (shaded <= floor).all()
    assert differing(shaded, floor) > 0.02


def test_opencllink_spelling():
    options = {"Method": "Quaternion", "Type": "Julia", "MaxIterations": 5, "Precision": 0.01, "BoundingRadius": 1.2}
    options |= {"ImageSize": (9, 6), "Shadows": False, "Floor": True, "Multisampling": False, "Color": (0, 1, 0)}
    own = {"method": "quaternion", "kind": "julia", "iterations": 5, "precision": 0.01, "radius": 1.2, "size": (9, 6)}
    own |= {"shadows": False, "floor": True, "multisampling": 1, "color": (0, 1, 0), "second_color": None}
    np.testing.assert_array_equal(hl.OpenCLFractalRender3D(**options), fractal_render_3d(**own))
    with pytest.raises(hl.ArgumentError, match="no option Colour"):
        hl.OpenCLFractalRender3D(Colour=(1, 0, 0))
    with pytest.raises(hl.ArgumentError, match="two spellings"):
        hl.OpenCLFractalRender3D(ImageSize=8, size=(8, 8))
    with pytest.raises(hl.NoDeviceError):
        hl.OpenCLFractalRender3D(Device=99)


@pytest.mark.once
@pytest.mark.parametrize(
    "options",
    [
        {"method": "octonion"},
        {"kind": 1},
        {"power": 1},
        {"power": 2.5},
        {"iterations": 10**9},
        {"precision": 0},
        {"radius": -1},
        {"constant": (0, 0, 0)},
        {"constant": (0, 0, 0, 0), "kind": "julia"},
    ],
    ids=str,
)
def test_refusals(options):
    with pytest.raises(hl.ArgumentError, match=next(iter(options))):
        fractal_render_3d(**options)
