import numpy as np
import pytest

import highlevel as hl
from highlevel import symbolic as sym
from highlevel.examples import _scene, implicit_render_3d
from rawcl import CL

from .geometry import (
    HEART,
    PLAIN,
    assert_lit_like_a_sphere,
    assert_outline,
    covered,
    differing,
    linear,
    needs_speed,
    passing,
    rays,
    side,
    sphere_normals,
    unit,
)

BALL = "(x - a)^2 + (y - b)^2 + (z - c)^2 - r^2"
CAMERA = np.array([3.0, -4.0, 2.0])


def ball(size, center=(0, 0, 0), r=1, **options):
    parameters = dict(zip("abcr", (*center, r), strict=True))
    return implicit_render_3d(BALL, size=size, parameters=parameters, **PLAIN | {"camera": CAMERA} | options)


def test_the_outline_of_a_sphere(context):
    size, center, look_at = (side(93), side(58) + 3), (0.5, 0.3, -0.4), (0.1, 0.2, 0.3)
    picture = ball(size, center, 0.9, look_at=look_at, field_of_view=40)
    assert (picture.shape, picture.dtype) == ((size[1], size[0], 3), np.uint8)
    assert_outline(picture, passing(CAMERA, rays(size, CAMERA, 40, look_at), center), 0.9)
    assert (picture[~covered(picture)] == (0, 0, 255)).all()


def test_the_normals_of_a_sphere():
    size, light = (side(96),) * 2, (2, -1, 2)
    picture, directions = ball(size, light=light), rays(size, CAMERA)
    assert_lit_like_a_sphere(picture, CAMERA, directions, light, 0.01)
    halfway = (sphere_normals(CAMERA, directions) * unit(unit(light) - directions)).sum(-1)
    assert halfway.flat[picture[..., 1].argmax()] > halfway[covered(picture)].max() - 2e-3


def test_a_shadow_falls_where_the_sphere_hides_the_light():
    needs_speed()
    size, light, camera = (80, 80), unit(np.array([-0.4, 0.1, 1])), 2 * CAMERA
    lit, shaded = (ball(size, light=light, camera=camera, floor=True, shadows=shadows) for shadows in (False, True))
    directions = rays(size, camera)
    floor = camera - ((camera[2] + 2) / directions[..., 2])[..., None] * directions
    distances = passing(floor, light)
    sure = (passing(camera, directions) > 1.01) & (abs(distances - 1) > 0.01)
    assert (distances[sure] < 1).sum() > 100
    np.testing.assert_array_equal((shaded[..., 2] < lit[..., 2])[sure], distances[sure] < 1)
    assert differing(*(picture[passing(camera, directions) < 0.95] for picture in (lit, shaded))) == 0


def test_multisampling_gives_the_share_of_a_pixel_that_is_covered():
    needs_speed()
    picture = ball((24, 24), color=(0, 0, 0), light=-CAMERA, multisampling=4)
    share = (passing(CAMERA, rays((96, 96), CAMERA)) > 1).reshape(24, 4, 24, 4).mean((1, 3))
    np.testing.assert_allclose(linear(picture)[..., 2] - linear(picture)[..., 1], share, atol=0.07)


def test_from_within_the_second_color_shows():
    picture = ball((8, 8), camera=(0.1, 0, 0), second_color=(0, 1, 0), shadows=True)
    assert (picture[..., 1] > 0).all()
    assert not picture[..., ::2].any()


def test_turning_is_moving_the_camera_and_the_light():
    turned = ball((side(40),) * 2, (0.7, 0, 0), light=(1, 0, 1), turn=90)
    assert differing(turned, ball((side(40),) * 2, (0.7, 0, 0), light=(0, 1, 1), camera=(4, 3, 2))) < 0.01


def test_launches_of_any_length_give_one_picture(monkeypatch):
    needs_speed()
    whole = ball((100, 70))
    monkeypatch.setattr(_scene, "_LAUNCH_SECONDS", 0)
    np.testing.assert_array_equal(ball((100, 70)), whole)


@pytest.mark.parametrize(
    "expression",
    [
        "(x^2 + y^2 + z^2 - 1)^2",  # no change of sign
        "abs(sqrt(x^2 + y^2 + z^2) - 1) - 1e-6",  # a shell far thinner than any step
        "(x^2 + y^2 + z^2 - 1) / (x + y/2 - 1.3) * sqrt(2 - y^2)^0",  # a pole, and no value beyond two planes
    ],
)
def test_awkward_spheres(expression):
    size = (side(80),) * 2
    picture = implicit_render_3d(expression, size=size, camera=CAMERA, **PLAIN)
    assert_outline(picture, passing(CAMERA, rays(size, CAMERA)), 1)


def heart(x, y, z):
    return (x * x + 9 / 4 * y * y + z * z - 1) ** 3 - (x * x + 9 / 80 * y * y) * z**3


def barth(x, y, z):
    p = (1 + 5**0.5) / 2
    xx, yy, zz = x * x, y * y, z * z
    return 4 * (p * p * xx - yy) * (p * p * yy - zz) * (p * p * zz - xx) - (1 + 2 * p) * (xx + yy + zz - 1) ** 2


@pytest.mark.slow("heart-*")
@pytest.mark.parametrize(("function", "camera"), [(heart, (0, -7, 0)), (heart, (4, -5, 3)), (barth, (4, -5, 3))])
def test_no_holes(function, camera):
    """Every ray along which the sign changes is a hit, and hardly any other is."""
    needs_speed()
    size, camera = (91, 91), np.array(camera)  # An odd height puts a row in the heart's singular plane.
    picture = implicit_render_3d(function(*sym.variables("x y z")), size=size, camera=camera, **PLAIN)
    directions = rays(size, camera)
    half = np.sqrt(np.maximum(4 - passing(camera, directions) ** 2, 0))
    signs = [
        function(*np.moveaxis(camera + (share * half - directions @ camera)[..., None] * directions, -1, 0)) > 0
        for share in np.linspace(-1, 1, 700)
    ]
    crossing = np.any(signs, 0) & ~np.all(signs, 0)
    assert crossing.mean() > 0.15
    assert covered(picture)[crossing].all()
    assert (covered(picture) & ~crossing).mean() < 0.003


def test_the_heart_is_symmetric():
    needs_speed()
    picture = implicit_render_3d(HEART, size=(64, 64), camera=(0, -6, 1), light=(0, -1, 1), floor=True)
    assert differing(picture, picture[:, ::-1], 3) < 0.005
    assert differing(picture, picture[::-1]) > 0.2


def test_text_trees_sympy_and_opencllink_agree():
    sympy = pytest.importorskip("sympy")
    size, (u, v, w, r) = (side(32),) * 2, sympy.symbols("u v w r")
    x, y, z = sym.variables("x y z")
    options = PLAIN | {"size": size, "camera": CAMERA}
    for picture in (
        implicit_render_3d("x^2 + y^2 + z^2 = 1", **options),
        implicit_render_3d(x**2 + y**2 + z**2 == 1, **options),
        hl.OpenCLImplicitRender3D(
            u**2 + v**2 + w**2 - r,
            [u, v, w],
            2,
            ImageSize=size[0],
            Color=(1, 0, 0),
            Multisampling=False,
            Shadows=False,
            Floor="Automatic",
            parameters={r: 1},
            camera=CAMERA,
            background=(0, 0, 1),
        ),
    ):
        assert differing(picture, ball(size), 2) < 0.003


def test_only_a_new_expression_or_context_builds(monkeypatch):
    builds, build = [], CL.BuildProgram
    monkeypatch.setattr(CL, "BuildProgram", lambda *arguments: builds.append(1) or build(*arguments))
    for _ in range(2):
        with hl.Context() as context:
            builds.clear()
            large = ball((8, 8))
            assert builds
            builds.clear()
            small = ball((8, 8), r=0.5, camera=(1, 5, 1), radius=1.5, shadows=True, device=context)
            assert not builds
            assert covered(large).sum() > covered(small).sum() > 0
            assert context.memory_usage == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"expression": "x + w"}, "no parameter gives w"),
        ({"parameters": {"y": 1}}, "no parameter y"),
        ({"expression": "x - a", "parameters": {"a": np.nan}}, "parameter a"),
        ({"parameters": [1]}, "parameters"),
        ({"expression": "x" + "*x" * 1001}, "limit is 1000"),
        ({"expression": "x * 1e300"}, "does not fit a float"),
        ({"variables": ["x", "x", "y"]}, "three different"),
        ({"radius": 0}, "radius"),
        ({"size": 64}, "size"),
        ({"size": (0, 4)}, "size"),
        ({"size": (10**5000, 4)}, "size"),
        ({"size": (16384, 16384)}, "pixels in all"),
        ({"camera": (0, 0, 0)}, "must differ"),
        ({"camera": (0, np.inf, 0)}, "camera"),
        ({"light": (0, 0, 0)}, "cannot be zero"),
        ({"color": (255, 0, 0)}, "color"),
        ({"background": "red"}, "background"),
        ({"field_of_view": 180}, "field_of_view"),
        ({"multisampling": 9}, "multisampling"),
        ({"shadows": "no"}, "shadows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(options, words):
    with pytest.raises(hl.ArgumentError, match=words):
        implicit_render_3d(**{"expression": "x"} | options)
